"""The network, in torch. The analyser runs its ONNX export.

Every pitch class passes through the same layers and sees the others by their interval from it, so what is
learned in one key holds in all twelve. A label's probability is that of its key, times that of its function
in that key, times that of its inversion.

The larger layers get plain matrices, on which onnxruntime adds their bias without another pass.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from chordpath.harmony.fitting.repertoires import ROTATIONS, Classifier
from chordpath.harmony.full.inputs import BASS, FRAME_CHANNELS, PITCH_CHANNELS, SOUNDING, TOP
from chordpath.harmony.full.vocabulary import BASS_INTERVALS, INVERSIONS, Vocabulary
from chordpath.music.label import CADENCES

STRIDE = 4  # The layers that hear the wider context take this many frames at a step.
DROPOUT = 0.12
WIDE_DROPOUT = 2 * DROPOUT
CHANGES = 4  # From the frame before: nothing, the inversion, the chord, the key.
INNER_LAYERS = ("early", "context", "late", "in_key", "phrases.read", "phrases.times")
PHRASE_WIDTH = 64
OUTER_PARTS = [SOUNDING, BASS, TOP]
INTERVALS = ROTATIONS.argsort(dim=1).flatten()  # From each pitch class to each.


class Shape(NamedTuple):
    """The sizes of a network. A model file records them."""

    width: int = 48  # For each frame and pitch class.
    shared: int = 6  # Of those, what the other pitch classes see.
    context_width: int = 64
    context_dilations: tuple[int, ...] = (2, 4)
    summary: int = 16  # What the function's head sees of each pitch class.
    function_width: int = 128
    repertoires: int = 1


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Drop a channel in all pitch classes at once, an eighth of a window at a time."""
    if not training:
        return x
    kept = functional.dropout(x.new_ones(len(x), 8, 1, 1, x.shape[-1]), rate)
    return (x.unflatten(1, (8, -1)) * kept).flatten(1, 2)


def zeroed(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer that adds nothing until it has learned to."""
    layer = nn.Linear(inputs, outputs, bias)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def along_time(x: Tensor, layer: Any, reach: int) -> Tensor:
    """`layer` on [batch, time, any, width] at each time and `reach` before and after it."""
    kernel = layer.weight.unflatten(1, (3, 1, -1)).permute(0, 3, 1, 2)
    moved = functional.conv2d(x.permute(0, 3, 1, 2), kernel, layer.bias, 1, (reach, 0), (reach, 1))
    return moved.permute(0, 2, 3, 1)


def from_tonic(x: Tensor, tonic: Tensor) -> Tensor:
    """[M, K, 12 * width] the pitch classes of [M, 12, width], counted from each of [M, K] tonics."""
    rows = 12 * torch.arange(x.shape[0], device=x.device)[:, None, None] + ROTATIONS.to(x.device)[tonic]
    return functional.embedding(rows, x.flatten(0, 1)).flatten(2)


class Block(nn.Module):
    """A residual layer over [batch, time, 12, width]: its past and future, and the other pitch classes."""

    def __init__(self, width: int, dilation: int, shared: int, rate: float) -> None:
        super().__init__()
        self.dilation, self.rate = dilation, rate
        self.time = nn.Linear(3 * width, width)
        self.share = nn.Linear(width, shared)
        self.intervals = nn.Linear(12 * shared, width, bias=False)
        self.out = zeroed(width, width)

    def forward(self, x: Tensor) -> Tensor:
        width = self.out.out_features  # Not from `x`, so that the export has a constant matrix of intervals.
        by_interval = self.intervals.weight.unflatten(1, (12, -1)).index_select(1, INTERVALS.to(x.device))
        circulant = by_interval.reshape(width, 12, -1).transpose(0, 1).flatten(0, 1)
        shared = self.share(x.reshape(-1, width)).reshape(-1, self.intervals.in_features)
        along = along_time(x, self.time, self.dilation).reshape(-1, 12 * width)
        hidden = torch.relu(torch.addmm(along, shared, circulant.T))
        if self.training:  # The export is faster without this change of shape.
            hidden = dropout(hidden.reshape_as(x), self.rate, self.training)
        return x + self.out(hidden.reshape(-1, width)).reshape_as(x)


class Context(nn.Module):
    """The long view that keys need, at a quarter of the frame rate."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.context_width
        self.down = nn.Linear(shape.width, width)
        self.before = Block(width, 1, 8, WIDE_DROPOUT)
        self.memory = nn.LSTM(width, width // 2, bidirectional=True)
        self.after = nn.Sequential(
            *(Block(width, reach, 8, WIDE_DROPOUT) for reach in shape.context_dilations)
        )
        self.up = nn.Linear(width, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        batch = x.shape[0]
        steps = x.reshape(batch, -1, STRIDE, 12, self.up.out_features)
        coarse = self.before(self.down(steps.mean(dim=2)))
        remembered, _ = self.memory(coarse.transpose(0, 1).flatten(1, 2))
        remembered = remembered.reshape(-1, batch, 12, self.up.in_features).transpose(0, 1)
        coarse = self.after(coarse + dropout(remembered, WIDE_DROPOUT, self.training))
        return (steps + self.up(coarse)[:, :, None]).flatten(1, 2)


class Phrases(nn.Module):
    """The output head for cadences and phrase ends. It hears the music from its likeliest tonic."""

    def __init__(self, summary: int) -> None:
        super().__init__()
        self.read = nn.Linear(12 * (summary + len(OUTER_PARTS)) + FRAME_CHANNELS + 1, PHRASE_WIDTH)
        self.times = nn.ModuleList(nn.Linear(3 * PHRASE_WIDTH, PHRASE_WIDTH) for _ in range(5))
        self.marks = zeroed(PHRASE_WIDTH, len(CADENCES) + 1)

    def forward(self, summary: Tensor, key: Tensor, pitches: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of no cadence and each of CADENCES, [M, 7], and of a phrase end, [M]."""
        heard = torch.cat([summary, pitches[..., OUTER_PARTS].flatten(0, 1).to(summary.dtype)], dim=-1)
        given = [from_tonic(heard, key // 2)[:, 0], frames.flatten(0, 1), (key % 2).float()]
        x = self.read(torch.cat(given, dim=1)).reshape(frames.shape[0], -1, 1, PHRASE_WIDTH)
        for level, layer in enumerate(self.times):
            x = x + dropout(torch.relu(along_time(x, layer, 2**level)), WIDE_DROPOUT, self.training)
        logits = self.marks(x).flatten(0, 2).float() - 5  # Both are rare.
        return functional.pad(logits[:, :-1], (1, 0)), logits[:, -1]


class Scores(NamedTuple):
    """Logits for each of M frames, and what the heads that depend on a key or a chord go on from."""

    key: Tensor  # [M, KEYS]
    tonicized: Tensor  # [M, KEYS]
    chord: Tensor  # [M, 12 * qualities]
    change: Tensor  # [M, CHANGES]
    bass: Tensor  # [M, 12]
    summary: Tensor  # [M, 12, summary]
    hidden: Tensor  # [M * 12, width]


class Network(nn.Module):
    chord_of: Tensor
    tonicized_of: Tensor
    bass_of: Tensor
    impossible: Tensor

    def __init__(self, vocabulary: Vocabulary, styles: int, shape: Shape) -> None:
        super().__init__()
        width, self.qualities, self.count = shape.width, vocabulary.qualities, vocabulary.functions.shape[1]
        self.read_pitches = nn.Linear(PITCH_CHANNELS, width)
        self.read_frames = nn.Linear(FRAME_CHANNELS, width)
        self.early = nn.Sequential(*(Block(width, reach, shape.shared, DROPOUT) for reach in (1, 2)))
        self.classifier = Classifier(shape.repertoires, styles)
        self.read_repertoire = zeroed(shape.repertoires, width, bias=False)
        self.read_style = zeroed(1 + styles, width, bias=False)  # Whether it is favoured, and its style.
        self.context = Context(shape)
        self.late = nn.Sequential(*(Block(width, reach, shape.shared, DROPOUT) for reach in (4, 1)))
        self.sizes = [2, 2, self.qualities, CHANGES, 1, shape.summary]
        self.heads = nn.Linear(width, sum(self.sizes))
        self.inversion = nn.Linear(width, self.qualities * INVERSIONS)
        self.in_key = nn.Linear(12 * shape.summary, shape.function_width)
        self.mode = nn.Parameter(torch.zeros(2, shape.function_width))
        self.function = nn.Linear(shape.function_width, 2 * self.count)
        self.phrases = Phrases(shape.summary)

        states, intervals = vocabulary.states[..., 0], torch.tensor(BASS_INTERVALS[: self.qualities])
        for name, table in {
            "chord_of": torch.tensor(vocabulary.chords),
            "tonicized_of": torch.tensor(2 * states["tonicized"] + states["tonicized_minor"]).long(),
            "bass_of": ((torch.arange(12)[:, None, None] + intervals) % 12).flatten(0, 1),
            "impossible": -30.0 * (intervals < 0).repeat(12, 1),
        }.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, pitches: Tensor, frames: Tensor, mixture: Tensor) -> Scores:
        """A batch of windows with M frames in all, each frame in a `mixture` of the repertoires."""
        style = mixture @ torch.cat([self.classifier.favoured[:, None], self.classifier.styles], dim=1)
        if self.training:  # So that what a style's repertoires share is learned once.
            mixture = mixture * (torch.rand_like(mixture[:, :1, :1]) > DROPOUT)
        general = self.read_frames(frames) + self.read_style(style) + self.read_repertoire(mixture)
        own = functional.linear(pitches, self.read_pitches.weight)
        x = self.early(own + (general + self.read_pitches.bias)[:, :, None])
        hidden = self.late(self.context(x)).reshape(-1, self.heads.in_features)
        *logits, summary = self.heads(hidden).reshape(-1, 12, sum(self.sizes)).split(self.sizes, dim=-1)
        key, tonicized, chord, change, bass = (each.float() for each in logits)
        return Scores(
            key.flatten(1),
            tonicized.flatten(1),
            chord.flatten(1),
            change.mean(dim=1),
            bass[..., 0],
            summary,
            hidden,
        )

    def functions(self, scores: Scores, keys: Tensor) -> Tensor:
        """[M, K, F] logits of each function, supposing each of the [M, K] keys."""
        minor = keys.flatten() % 2
        heard = from_tonic(scores.summary, keys // 2).reshape(-1, self.in_key.in_features)
        hidden = torch.relu(self.in_key(heard) + functional.embedding(minor, self.mode))
        both = self.function(hidden).float().reshape(-1, self.count)
        own = functional.embedding(2 * torch.arange(minor.shape[0], device=keys.device) + minor, both)
        chord = scores.chord.gather(1, self.chord_of[keys].flatten(1))
        tonicized = scores.tonicized.gather(1, self.tonicized_of[keys].flatten(1))
        return (own + (chord + tonicized).reshape(-1, self.count)).reshape(-1, keys.shape[1], self.count)

    def inversions(self, scores: Scores) -> Tensor:
        """[M, 12 * qualities, INVERSIONS] logits of each chord's inversions."""
        bias = self.inversion.bias + self.impossible[: self.qualities].flatten()
        own = functional.linear(scores.hidden, self.inversion.weight, bias).reshape(
            -1, 12 * self.inversion.out_features
        )
        bass = functional.one_hot(self.bass_of.flatten(), 12).float()
        return torch.addmm(own, scores.bass, bass.T).reshape(-1, 12 * self.qualities, INVERSIONS)

    def inversions_of(self, scores: Scores, chord: Tensor) -> Tensor:
        """[M, INVERSIONS] the same for just one chord a frame, which is all that training needs."""
        frame = torch.arange(len(chord), device=chord.device)
        at_root = functional.embedding(12 * frame + chord // self.qualities, scores.hidden)
        own = self.inversion(at_root).float().unflatten(1, (-1, INVERSIONS))[frame, chord % self.qualities]
        return own + scores.bass.gather(1, self.bass_of[chord]) + self.impossible[chord]
