"""Fit a new network to labelled pieces by likelihood."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from chordpath.files import InputError
from chordpath.harmony.fitting.dataset import Sample, repeated
from chordpath.harmony.fitting.descent import run_epoch
from chordpath.harmony.fitting.export import to_onnx
from chordpath.harmony.fitting.network import INNER_LAYERS, Network, Shape
from chordpath.harmony.fitting.repertoires import Repertoire, statistics
from chordpath.harmony.full.scorer import STRETCH, NetworkScorer
from chordpath.harmony.full.vocabulary import Vocabulary
from chordpath.music.labelled import LabelledPiece
from chordpath.music.signatures import signature
from chordpath.optimisers import optimisers_of, resume, save_checkpoint

log = logging.getLogger(__name__)

LEARNING_RATE = 3e-3
PLAIN_STYLE = "classical"
FORMS = 4  # Of each piece, from which the classifier learns.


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
    named = [Repertoire(e.style or PLAIN_STYLE, e.favoured, e.collection) for e in (*pieces, *exercises)]
    repertoires = sorted(set(named), key=lambda each: (each.style != PLAIN_STYLE, each))
    styles = tuple(dict.fromkeys(each.style for each in repertoires))
    shape = Shape(repertoires=len(repertoires))
    samples = [
        Sample(each, [own == other for other in repertoires])
        for each, own in zip((*pieces, *exercises), named, strict=True)
    ]
    vocabulary = Vocabulary.commonest([sample.functions for sample in samples])
    torch.manual_seed(seed)
    network = Network(vocabulary, len(styles), shape).to(device_for(threads))
    network.classifier.describe(repertoires, styles)
    optimisers, job = optimisers_of(network, INNER_LAYERS), digest(samples, [epochs, seed, code])
    for epoch in range(resume(checkpoint, job, network, optimisers), epochs):
        loss = run_epoch(network, optimisers, samples, vocabulary, LEARNING_RATE, (epoch, epochs), seed)
        save_checkpoint(checkpoint, job, epoch + 1, network, optimisers)
        log.info("epoch %d of %d: loss %.3f", epoch + 1, epochs, loss)
    fit_classifier(network, samples, vocabulary, seed)
    fitted_on = {each.name: signature(each.piece) for each in pieces}
    return NetworkScorer(to_onnx(network), vocabulary, fitted_on, styles, shape._asdict())


def statistics_of(sample: Sample, vocabulary: Vocabulary, random: Generator | None) -> Tensor:
    """Of the piece's first stretch, from which the analyser chooses its style."""
    frames = sample.frames(vocabulary, random)
    return statistics(*(torch.from_numpy(frames[name][:STRETCH]) for name in ("pitches", "frames")))


def fit_classifier(network: Network, samples: Sequence[Sample], vocabulary: Vocabulary, seed: int) -> None:
    """Teach the network's classifier the mixture of each sample, from a few forms of its piece."""
    random, device = np.random.default_rng(seed), network.mode.device
    shares = np.array([min(each.labelled.weight, 1) for each in samples])
    drawn = [samples[index] for index in repeated(FORMS * shares, random)]
    found = torch.stack([statistics_of(sample, vocabulary, random) for sample in drawn])
    mixtures = torch.tensor(np.array([each.mixture for each in drawn]))
    network.classifier.fit(found.to(device), mixtures.to(device))


def device_for(threads: int) -> str:
    """A GPU where torch has one, and else so many threads of the processor."""
    torch.set_num_threads(threads)
    return "cuda" if torch.cuda.is_available() else "cpu"


def digest(samples: Sequence[Sample], settings: list[object]) -> str:
    """A hash of all that a fit depends on, which tells its checkpoint from another's."""
    found = hashlib.sha256(repr(settings).encode())
    for sample in samples:
        labelled = sample.labelled
        emphasis = labelled.weight, labelled.style, labelled.favoured, labelled.collection
        found.update(repr([labelled.spans, *emphasis]).encode())
        found.update(labelled.piece.notes.tobytes() + labelled.piece.measures.tobytes())
    return found.hexdigest()
