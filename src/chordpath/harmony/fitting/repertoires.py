"""Which of the repertoires that a network has learned a piece is like, and so its style.

A repertoire is a collection of pieces in one style. Each has its own idiom, and its annotators have their own
habits, so a network that is told the repertoire need not settle on an average of them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from chordpath.harmony.full.inputs import (
    BASS,
    FINAL_BASS,
    FRAME_CHANNELS,
    GENERAL,
    PITCH_CHANNELS,
    SOUNDING,
    TOP,
)

FAVOUR = 2.0  # Added to the log odds of a favoured repertoire against the others of its style.
PENALTY = 6.0  # On the squared change of the classifier's weights.
LENGTHS = 15  # Bins of the frames' lengths.
STATISTICS = PITCH_CHANNELS**2 + (FRAME_CHANNELS + 1) ** 2 + 12 * 6 * 6 + LENGTHS
ROTATIONS = (torch.arange(12)[:, None] + torch.arange(12)) % 12  # The pitch classes, counted from each.


class Repertoire(NamedTuple):
    style: str
    favoured: bool
    collection: str


def statistics(pitches: Tensor, frames: Tensor) -> Tensor:
    """[STATISTICS] how often the inputs of a piece go together. They are the same in every key."""
    outer = pitches[:, :, [BASS, TOP]]
    parts = torch.cat([pitches[:, :, [SOUNDING, FINAL_BASS]], outer, torch.cat([outer[:1], outer[:-1]])], 2)
    cells, rows, parts = pitches.flatten(0, 1), functional.pad(frames, (1, 0), value=1.0), parts.flatten(1)
    pairs = (parts.T @ parts).reshape(12, 6, 12, 6).transpose(1, 2).flatten(0, 1)
    by_interval = pairs[ROTATIONS + 12 * torch.arange(12)[:, None]].sum(0)
    bins = torch.linspace(-1.5, 2, LENGTHS, device=frames.device)
    lengths = torch.relu(1 - 4 * (frames[:, GENERAL, None] - bins).abs()).sum(dim=0)
    sums = [(rows.T @ rows).flatten(), (cells.T @ cells).flatten(), by_interval.flatten(), lengths]
    means = torch.cat(sums) / sums[0][0]
    return means.sign() * means.abs().sqrt()


class Classifier(nn.Module):
    """A logistic regression from the `statistics` of a piece to its repertoire."""

    def __init__(self, repertoires: int, styles: int) -> None:
        super().__init__()

        def fixed(*shape: int) -> nn.Parameter:  # Only `fit` moves these, not the descent of the network.
            return nn.Parameter(torch.zeros(shape), requires_grad=False)

        self.styles, self.favoured = fixed(repertoires, styles), fixed(repertoires)
        self.centre, self.scale = fixed(STATISTICS), fixed(STATISTICS)
        self.weight, self.bias = fixed(repertoires, STATISTICS), fixed(repertoires)

    def describe(self, repertoires: Sequence[Repertoire], styles: Sequence[str]) -> None:
        """Say what the last repertoires are."""
        for row, each in enumerate(repertoires, len(self.styles) - len(repertoires)):
            self.styles[row, styles.index(each.style)], self.favoured[row] = 1, each.favoured

    def standardised(self, found: Tensor) -> Tensor:
        return ((found - self.centre) * self.scale).clamp(-4, 4)

    def forward(self, found: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        """The chance of each style, and the mixture of repertoires in `style`: one-hot, or 0 to choose."""
        logits = functional.linear(self.standardised(found)[None], self.weight, self.bias)
        chances = (logits.softmax(dim=1) @ self.styles)[0]
        style = style + (1 - style.sum()) * (chances == chances.amax())
        allowed = 1e4 * ((self.styles * style).sum(dim=1) - 1)
        return chances, (logits[0] + FAVOUR * self.favoured + allowed).softmax(dim=0)

    def fit(self, found: Tensor, mixtures: Tensor) -> None:
        """Move the weights as little as will give these [pieces, STATISTICS] these mixtures."""
        if is_new := not self.scale.any():
            self.centre[:], self.scale[:] = found.mean(dim=0), 1 / (found.std(dim=0, correction=0) + 0.01)
        given = self.standardised(found)
        before = functional.linear(given, self.weight, self.bias)
        weight, bias = (torch.zeros_like(each, requires_grad=True) for each in (self.weight, self.bias))
        # Later the bias stays, or a corpus in one style would give that style to all music.
        moved = [weight, bias] if is_new else [weight]
        optimiser = torch.optim.LBFGS(moved, max_iter=150, history_size=20, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            logits = before + functional.linear(given, weight, bias)
            total = functional.cross_entropy(logits, mixtures, reduction="sum")
            total += PENALTY * weight.square().sum()
            total.backward()
            return total

        optimiser.step(loss)
        self.weight.add_(weight.detach())
        self.bias.add_(bias.detach())
