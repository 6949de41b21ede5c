"""The tracker's network, and its fit by likelihood. Only this module needs torch."""

import hashlib
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from chordpath.music.piece import Piece
from chordpath.optimisers import has_bfloat16, optimisers_of, resume, save_checkpoint, scheduled
from chordpath.rhythm.dataset import Annotated, performed, sequenced, targets_of, varied
from chordpath.rhythm.inputs import CHANNELS, inputs_of
from chordpath.rhythm.outputs import GROUP, PHASES, SIZES, TEMPOS

WIDTH = 128
DILATIONS = (1, 2, 3, 4, 8, 6, 12, 16, 24, 1)  # Notes come in twos and threes.
CONTEXT_BEFORE = (4, 7, 9)  # These blocks first hear the mean of a long stretch.
CONTEXT = 33  # Groups of onsets in that stretch.
WINDOW, BATCH = 384, 3072  # Onsets.
RATE, DROPOUT = 3e-3, 0.08
SCORES = 900  # Drawn for each epoch.
MOST_WINDOWS = 4, 3  # Taken in an epoch from one performance, and from one score.
ON_GRID, FREELY, METER_GIVEN = 0.3, 0.02, 0.15  # Shares of the examples.
LOSS_WEIGHTS = (2.0, 3.0, 0.7, 0.5, 1.0, 0.2)

Window = tuple[np.ndarray, np.ndarray, float]  # Inputs, targets, and the weight of each onset.

logger = logging.getLogger(__name__)


class Block(nn.Module):
    def __init__(self, dilation: int, context: bool) -> None:
        super().__init__()
        self.dilation, self.norm = dilation, nn.LayerNorm(WIDTH)
        self.mix, self.out = nn.Linear(3 * WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)
        self.context = nn.Linear(WIDTH, WIDTH, bias=False) if context else None

    def forward(self, hidden: Tensor, present: Tensor) -> Tensor:
        rows = self.norm(hidden) * present
        padded = functional.pad(rows, (0, 0, self.dilation, self.dilation))
        mixed = self.mix(
            torch.cat([padded[:, : -2 * self.dilation], rows, padded[:, 2 * self.dilation :]], 2)
        )
        if self.context is not None:
            mean = _pooled(rows) / (_pooled(present) + 1e-3)
            grouped = mixed.reshape(rows.shape[0], -1, GROUP, WIDTH) + self.context(mean)[:, :, None]
            mixed = grouped.flatten(1, 2)
        return hidden + self.out(functional.relu(mixed))


def _pooled(rows: Tensor) -> Tensor:
    groups = rows.reshape(rows.shape[0], -1, GROUP, rows.shape[2]).mean(dim=2).transpose(1, 2)
    return functional.avg_pool1d(groups, CONTEXT, 1, CONTEXT // 2).transpose(1, 2)


class Network(nn.Module):
    """From inputs [batch, onsets, CHANNELS], padded with zeros to whole groups, to the outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(CHANNELS, WIDTH)
        self.layers = nn.ModuleList(Block(step, n in CONTEXT_BEFORE) for n, step in enumerate(DILATIONS))
        self.norm, self.heads = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, sum(SIZES))

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        hidden = self.stem(inputs)
        present = inputs[:, :, :1].to(hidden.dtype)
        for layer in self.layers:
            hidden = layer(hidden, present)
        beat, downbeat, *classes = self.heads(self.norm(hidden)).float().split(SIZES, dim=2)
        return beat[:, :, 0], downbeat[:, :, 0], *(scores.log_softmax(dim=2) for scores in classes)

    def to_onnx(self) -> bytes:
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.eval(),
                (torch.zeros(1, 4 * GROUP, CHANNELS),),
                file,  # type: ignore[arg-type]
                input_names=["inputs"],
                dynamic_axes={"inputs": {1: "onsets"}},
                opset_version=17,
                dynamo=False,
            )
        return file.getvalue()


def loss_of(outputs: Sequence[Tensor], targets: Tensor) -> Tensor:
    """The negative log likelihood at each onset. Phase and tempo are shared between two bins."""
    beat, downbeat, phase, tempo, place, unit = outputs

    def chosen(scores: Tensor, index: Tensor) -> Tensor:
        return -scores.gather(2, index.long().clamp(min=0)[:, :, None])[:, :, 0] * (index >= 0)

    def between(scores: Tensor, at: Tensor, size: int) -> Tensor:
        return chosen(scores, at.floor() % size).lerp(chosen(scores, at.ceil() % size), at.frac())

    losses = (
        functional.binary_cross_entropy_with_logits(beat, targets[:, :, 0], reduction="none"),
        functional.binary_cross_entropy_with_logits(downbeat, targets[:, :, 1], reduction="none"),
        between(phase, targets[:, :, 2] * PHASES, PHASES),
        between(tempo, targets[:, :, 3], TEMPOS),
        chosen(place, targets[:, :, 4]),
        chosen(unit, targets[:, :, 5]),
    )
    return torch.stack(losses, dim=2) @ torch.tensor(LOSS_WEIGHTS)


def fit_network(
    performances: Sequence[Annotated],
    scores: Sequence[Piece],
    checkpoint: Path,
    *,
    epochs: int,
    seed: int = 0,
    code: str = "",
) -> bytes:
    """The fitted network as ONNX. A stopped fit of the same data and `code` goes on from `checkpoint`."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = Network()
    optimisers = optimisers_of(network)
    digest = hashlib.sha256(repr((epochs, seed, code)).encode())
    for array in (*(each.played.onsets for each in performances), *(each.notes for each in scores)):
        digest.update(array.tobytes())
    halved = has_bfloat16()
    for epoch in range(resume(checkpoint, digest.hexdigest(), network, optimisers), epochs):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(2**31)))
        batches, losses = _batches([*_windows(performances, scores, random)], random), []
        for step, batch in enumerate(batches):
            inputs, targets, weights = _stacked(batch)
            # Dropout takes a channel away from a whole window, or its neighbours would stand in for it.
            inputs[:, :, 1:] *= functional.dropout(torch.ones(len(inputs), 1, CHANNELS - 1), DROPOUT)
            progress = (epoch + step / len(batches)) / epochs
            network.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=halved):
                outputs = network(inputs)
            loss = (loss_of(outputs, targets) * weights).sum() / BATCH
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = scheduled(RATE, progress)
                with torch.autocast("cpu", torch.bfloat16, enabled=halved):
                    optimiser.step()
            losses.append(loss.item())
        save_checkpoint(checkpoint, digest.hexdigest(), epoch + 1, network, optimisers)
        logger.info("epoch %d of %d: loss %.3f", epoch + 1, epochs, np.mean(losses))
    return network.to_onnx()


def _windows(
    performances: Sequence[Annotated], scores: Sequence[Piece], random: np.random.Generator
) -> Iterator[Window]:
    """An epoch: parts of every performance, and of some scores, each as it has not been heard before."""
    examples = [(varied(each, random), MOST_WINDOWS[0]) for each in performances]
    chances = np.array([len(piece.notes) for piece in scores]) ** -0.4  # Short scores cost little.
    for index in random.choice(len(scores), min(SCORES, len(scores)), False, chances / chances.sum()):
        draw, piece = random.random(), scores[index]
        made = (
            sequenced(piece, random) if draw < ON_GRID else performed(piece, random, freely=draw > 1 - FREELY)
        )
        examples.append((made, MOST_WINDOWS[1]))
    for (played, beats), most in examples:
        meter = beats.meters[0]
        given = random.random() < METER_GIVEN and (beats.meters == meter).all()
        times, inputs = inputs_of(played, tuple(meter) if given else None)
        targets = targets_of(times, beats)
        count = -(-len(times) // WINDOW)
        starts = np.linspace(0, max(len(times) - WINDOW, 0), count).astype(int)
        starts[1:-1] += random.integers(-WINDOW // 2, WINDOW // 2, len(starts[1:-1]))
        # A short piece matters as much as a long one, so its onsets count for more.
        weight = np.sqrt(2 * WINDOW / np.clip(len(times), WINDOW / 2, most * WINDOW))
        for start in random.permutation(starts.clip(min=0))[:most]:
            yield inputs[start : start + WINDOW].astype(np.float16), targets[start : start + WINDOW], weight


def _batches(windows: list[Window], random: np.random.Generator) -> list[list[Window]]:
    """Windows of like length go together, so that little of a batch is padding."""
    by_size: dict[int, list[Window]] = {}
    for index in random.permutation(len(windows)):
        by_size.setdefault(_padded_size(windows[index]), []).append(windows[index])
    batches = [
        alike[start : start + BATCH // size]
        for size, alike in sorted(by_size.items())
        for start in range(0, len(alike), BATCH // size)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def _padded_size(window: Window) -> int:
    return -(-len(window[0]) // 128) * 128


def _stacked(batch: list[Window]) -> tuple[Tensor, ...]:
    shape = len(batch), _padded_size(batch[0])
    stacks = [np.zeros((*shape, *np.shape(part)[1:]), np.float32) for part in batch[0]]
    for row, window in enumerate(batch):
        for stack, part in zip(stacks, window, strict=True):
            stack[row, : len(window[0])] = np.asarray(part)
    return tuple(map(torch.from_numpy, stacks))
