"""Fit a new network to labelled pieces by likelihood."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from chordpath.files import InputError
from chordpath.harmony.fitting.dataset import Sample
from chordpath.harmony.fitting.descent import run_epoch
from chordpath.harmony.fitting.export import to_onnx
from chordpath.harmony.fitting.network import INNER_LAYERS, Network, Shape, zeroed
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.full.vocabulary import Vocabulary
from chordpath.music.labelled import LabelledPiece
from chordpath.music.signatures import signature
from chordpath.optimisers import optimisers_of, resume, save_checkpoint

log = logging.getLogger(__name__)

LEARNING_RATE = 3e-3
PLAIN_STYLE = "classical"
EXCERPT = 384  # Frames of each piece from which its style is learned.
MOST_PIECES = 6000


def fit_scorer(
    pieces: Sequence[LabelledPiece],
    checkpoint: Path,
    *,
    epochs: int,
    exercises: Sequence[LabelledPiece] = (),
    seed: int = 0,
    threads: int = 1,
    code: str = "",
) -> NetworkScorer:
    """Fit a network, going on from `checkpoint` if that holds an unfinished fit of the same data and `code`.

    The network learns the `style` of each piece, which is `PLAIN_STYLE` where none is given.
    It learns from `exercises` too, but does not list them as music that it has seen.
    """
    if not (pieces := [each for each in pieces if each.spans]):
        raise InputError("there are no labelled pieces to fit the scorer on")
    named = [each.style or PLAIN_STYLE for each in (*pieces, *exercises)]
    styles = tuple(sorted(set(named), key=lambda style: (style != PLAIN_STYLE, style)))
    samples = [
        Sample(each, styles.index(style)) for each, style in zip((*pieces, *exercises), named, strict=True)
    ]
    vocabulary = Vocabulary.commonest([sample.functions for sample in samples])
    torch.manual_seed(seed)
    network = Network(vocabulary, len(styles), Shape()).to(device_for(threads))
    optimisers, job = optimisers_of(network, INNER_LAYERS), digest(samples, [epochs, seed, code])
    for epoch in range(resume(checkpoint, job, network, optimisers), epochs):
        loss = run_epoch(network, optimisers, samples, vocabulary, LEARNING_RATE, (epoch, epochs), seed)
        save_checkpoint(checkpoint, job, epoch + 1, network, optimisers)
        log.info("epoch %d of %d: loss %.3f", epoch + 1, epochs, loss)
    fit_style(network, samples[:MOST_PIECES], vocabulary, seed)
    fitted_on = {each.name: signature(each.piece) for each in pieces}
    return NetworkScorer(to_onnx(network), vocabulary, fitted_on, styles, Shape()._asdict())


def fit_style(network: Network, samples: Sequence[Sample], vocabulary: Vocabulary, seed: int) -> None:
    """Fit the style's output head again, on whole pieces. Frame by frame it favours the commonest style."""
    random, rows, device = np.random.default_rng(seed), [], network.mode.device
    with torch.no_grad():
        for sample in samples:
            frames = sample.frames(vocabulary, random)
            given = (
                torch.tensor(frames[name][None, :EXCERPT], device=device) for name in ("pitches", "frames")
            )
            rows.append(network.eval().before_style(*given).mean(dim=(0, 1, 2)))
    heard, styles = torch.stack(rows), torch.tensor([sample.style for sample in samples], device=device)
    weights = heard.new_tensor([max(sample.labelled.weight, 1) for sample in samples])
    centre, spread = heard.mean(dim=0), heard.std(dim=0, correction=0) + 1e-3
    head = zeroed(*network.style.weight.shape[::-1]).to(device)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=500, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = cross_entropy(head((heard - centre) / spread), styles, reduction="none")
        total = errors @ weights + head.weight.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    weight = head.weight.detach() / spread
    network.style.load_state_dict({"weight": weight, "bias": head.bias.detach() - weight @ centre})


def device_for(threads: int) -> str:
    """A GPU where torch has one, and else so many threads of the processor."""
    torch.set_num_threads(threads)
    return "cuda" if torch.cuda.is_available() else "cpu"


def digest(samples: Sequence[Sample], settings: list[object]) -> str:
    """A hash of all that a fit depends on, which tells its checkpoint from another's."""
    found = hashlib.sha256(repr(settings).encode())
    for sample in samples:
        labelled = sample.labelled
        found.update(repr([labelled.spans, labelled.weight, sample.style]).encode())
        found.update(labelled.piece.notes.tobytes() + labelled.piece.measures.tobytes())
    return found.hexdigest()
