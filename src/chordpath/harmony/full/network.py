"""The network, in torch. Only fitting imports this: the analyser runs its ONNX export.

Every pitch class passes through the same layers and sees the others by their interval from it, so what is
learned in one key holds in all twelve. A label's probability is that of its key, times that of its function
in that key, times that of its inversion.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from chordpath.harmony.full.inputs import FRAME_CHANNELS, PITCH_CHANNELS
from chordpath.harmony.full.vocabulary import BASS_INTERVALS, CHORD_QUALITIES, INVERSIONS, Vocabulary

WIDTH = 48
WIDE = 80
STRIDE = 4  # The layers that hear the wider context take this many frames at a step.
SUMMARY = 16
DROPOUT = 0.12
WIDE_DROPOUT = 0.3
CHANGES = 4  # From the frame before: nothing, the inversion, the chord, the key.
ROTATIONS = (torch.arange(12)[:, None] + torch.arange(12)) % 12


def thinned(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout of a channel in all pitch classes at once, an eighth of a window at a time."""
    if not training:
        return x
    stretches = x.unflatten(1, (8, -1))
    kept = functional.dropout(x.new_ones(len(x), 8, 1, 1, x.shape[-1]), rate)
    return (stretches * kept).flatten(1, 2)


class Block(nn.Module):
    """A residual layer over [batch, time, 12, width]: its past and future, and the other pitch classes."""

    def __init__(self, width: int, dilation: int, shared: int, dropout: float) -> None:
        super().__init__()
        self.dilation, self.dropout = dilation, dropout
        self.time = nn.Linear(3 * width, width)
        self.share = nn.Linear(width, shared)
        self.intervals = nn.Linear(12 * shared, width, bias=False)
        self.out = nn.Linear(width, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor) -> Tensor:
        reach, width = self.dilation, x.shape[-1]
        padded = functional.pad(x, (0, 0, 0, 0, reach, reach))
        along = self.time(torch.cat([padded[:, : -2 * reach], x, padded[:, 2 * reach :]], dim=-1))
        by_interval = self.intervals.weight.unflatten(1, (12, -1))
        circulant = torch.cat([by_interval.roll(shift, 1).flatten(1) for shift in range(12)])
        across = functional.linear(self.share(x).flatten(2), circulant).unflatten(2, (12, width))
        return x + self.out(thinned(torch.relu(along + across), self.dropout, self.training))


class Context(nn.Module):
    """The long view that keys need, at a quarter of the frame rate."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Linear(WIDTH, WIDE)
        self.before = Block(WIDE, 1, 8, WIDE_DROPOUT)
        self.memory = nn.LSTM(WIDE, WIDE // 2, bidirectional=True)
        self.after = nn.Sequential(Block(WIDE, 2, 8, WIDE_DROPOUT), Block(WIDE, 4, 8, WIDE_DROPOUT))
        self.up = nn.Linear(WIDE, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        batch = x.shape[0]
        steps = x.reshape(batch, -1, STRIDE, 12, WIDTH)
        coarse = self.before(self.down(steps.mean(dim=2)))
        remembered, _ = self.memory(coarse.transpose(0, 1).flatten(1, 2))
        remembered = remembered.reshape(-1, batch, 12, WIDE).transpose(0, 1)
        coarse = self.after(coarse + thinned(remembered, WIDE_DROPOUT, self.training))
        return (steps + self.up(coarse)[:, :, None]).flatten(1, 2)


class Scores(NamedTuple):
    """Logits for each of M frames."""

    key: Tensor  # [M, KEYS]
    tonicized: Tensor  # [M, KEYS]
    chord: Tensor  # [M, 12 * CHORD_QUALITIES]
    inversion: Tensor  # [M, 12 * CHORD_QUALITIES, INVERSIONS]
    change: Tensor  # [M, CHANGES]
    summary: Tensor  # [M, 12, SUMMARY], for `Network.functions`


class Network(nn.Module):
    chord_of: Tensor
    tonicized_of: Tensor
    impossible: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.count = vocabulary.functions.shape[1]
        self.read_pitches = nn.Linear(PITCH_CHANNELS, WIDTH)
        self.read_frames = nn.Linear(FRAME_CHANNELS, WIDTH)
        self.layers = nn.Sequential(
            Block(WIDTH, 1, 6, DROPOUT),
            Block(WIDTH, 2, 6, DROPOUT),
            Context(),
            Block(WIDTH, 4, 6, DROPOUT),
            Block(WIDTH, 1, 6, DROPOUT),
        )
        self.sizes = [2, 2, CHORD_QUALITIES, CHORD_QUALITIES * INVERSIONS, CHANGES, SUMMARY]
        self.heads = nn.Linear(WIDTH, sum(self.sizes))
        self.habits = nn.Linear(WIDTH, sum(self.sizes))
        self.in_key = nn.Linear(12 * SUMMARY, 128)
        self.mode = nn.Embedding(2, 128)
        self.function = nn.Linear(128, 2 * self.count)
        for weight in (self.mode.weight, self.habits.weight, self.habits.bias):
            nn.init.zeros_(weight)

        states = vocabulary.states[..., 0]
        self.register_buffer("chord_of", torch.tensor(vocabulary.chords))
        self.register_buffer(
            "tonicized_of", torch.tensor(2 * states["tonicized"] + states["tonicized_minor"]).long()
        )
        self.register_buffer(
            "impossible", torch.tensor(-30.0 * (BASS_INTERVALS[:CHORD_QUALITIES] < 0)).float()
        )

    def forward(self, pitches: Tensor, frames: Tensor) -> Tensor:
        """The last layer, [M, 12, WIDTH], of a batch of windows with M frames in all."""
        return self.layers(self.read_pitches(pitches) + self.read_frames(frames)[:, :, None]).flatten(0, 1)

    def scores(self, hidden: Tensor, favoured: Tensor) -> Scores:
        """In the voice of all annotators where `favoured` is 0, and of the favoured ones where it is 1.

        It is [V, M or 1, 1, 1], for V voices one after the other.
        """
        heads = (self.heads(hidden) + favoured.to(hidden.dtype) * self.habits(hidden)).flatten(0, 1).float()
        key, tonicized, chord, inversion, change, summary = heads.split(self.sizes, dim=-1)
        inversion = (inversion + self.impossible.flatten()).reshape(-1, 12 * CHORD_QUALITIES, INVERSIONS)
        return Scores(
            key.flatten(1), tonicized.flatten(1), chord.flatten(1), inversion, change.mean(dim=1), summary
        )

    def functions(self, scores: Scores, keys: Tensor) -> Tensor:
        """[M, K, F] logits of each function, supposing each of the [M, K] keys."""
        tonic, minor = keys // 2, keys % 2
        rows = 12 * torch.arange(keys.shape[0])[:, None, None] + ROTATIONS[tonic]
        from_tonic = functional.embedding(rows, scores.summary.reshape(-1, SUMMARY)).flatten(2)
        both = self.function(torch.relu(self.in_key(from_tonic) + self.mode(minor))).float()
        own = torch.where(minor[..., None] == 1, both[..., self.count :], both[..., : self.count])
        chord = scores.chord.gather(1, self.chord_of[keys].flatten(1))
        tonicized = scores.tonicized.gather(1, self.tonicized_of[keys].flatten(1))
        return own + (chord + tonicized).reshape(own.shape)
