"""How much a piece is like those of the favoured annotators, whose habits should apply only to such."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from chordpath.harmony.full.inputs import FRAME_CHANNELS
from chordpath.harmony.full.lessons import Lesson
from chordpath.harmony.full.network import STRIDE, WIDTH, Network
from chordpath.harmony.full.vocabulary import Vocabulary

EXCERPT = 512  # Frames.
GUISES = 2  # Excerpts of each piece.
SHRINKAGE = 4.0


def character(hidden: Tensor, frames: Tensor) -> Tensor:
    """A piece in a few numbers, from its [M, 12, WIDTH] last layer and [M, FRAME_CHANNELS] inputs."""
    return torch.cat([hidden.mean(dim=1), hidden.amax(dim=1), frames], dim=1).mean(dim=0)


def fit_gate(network: Network, lessons: Sequence[Lesson], vocabulary: Vocabulary, seed: int) -> nn.Linear:
    """A logistic regression from `character` to the odds of a favoured piece, were both kinds as common."""
    gate = nn.Linear(2 * WIDTH + FRAME_CHANNELS, 1)
    nn.init.zeros_(gate.weight)
    nn.init.zeros_(gate.bias)
    favoured = torch.tensor([float(lesson.favoured) for lesson in lessons] * GUISES)
    if favoured.all():
        return gate
    random = np.random.default_rng(seed)
    rows = torch.stack([_of_excerpt(network, lesson, vocabulary, random) for lesson in [*lessons] * GUISES])
    centre, spread = rows.mean(dim=0), rows.std(dim=0) + 1e-3
    balance = 0.5 / torch.where(favoured > 0, favoured.mean(), 1 - favoured.mean())
    optimiser = torch.optim.LBFGS(gate.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = gate((rows - centre) / spread)[:, 0]
        errors = binary_cross_entropy_with_logits(logits, favoured, balance, reduction="sum")
        total = errors + SHRINKAGE * gate.weight.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    with torch.no_grad():
        gate.weight.div_(spread)
        gate.bias.sub_(gate.weight @ centre)
    return gate


@torch.no_grad()
def _of_excerpt(
    network: Network, lesson: Lesson, vocabulary: Vocabulary, random: np.random.Generator
) -> Tensor:
    given = lesson.frames(vocabulary, random)
    count = len(given["frames"])
    length = min(count + -count % STRIDE, EXCERPT)
    rows = np.arange(length) + random.integers(max(count - length, 0) + 1)
    pitches, frames = (torch.tensor(given[name].take(rows, 0, mode="clip")) for name in ("pitches", "frames"))
    return character(network(pitches[None], frames[None]), frames)
