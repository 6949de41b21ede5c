"""The first training stage: fit the network by likelihood. Needs torch, from the `train` extra."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from chordpath.files import InputError
from chordpath.harmony.full.export import to_onnx
from chordpath.harmony.full.gate import fit_gate
from chordpath.harmony.full.lessons import UNKNOWN, Batch, Lesson, batches
from chordpath.harmony.full.network import Network
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.full.vocabulary import Vocabulary
from chordpath.music.fingerprint import signature
from chordpath.music.labelled import LabelledPiece
from chordpath.optimisers import optimisers_of, resume, save_checkpoint

log = logging.getLogger(__name__)

LEARNING_RATE = 4e-3
PARTS = 3  # Of a batch, for threads to share.
# The chord and the tonicized key follow from the function, but asking for them too speeds learning.
LOSS_WEIGHTS = {"key": 1.0, "function": 1.0, "inversion": 1.0, "change": 0.5, "chord": 0.3, "tonicized": 0.3}


def fit_scorer(
    pieces: Sequence[LabelledPiece],
    checkpoint: Path,
    *,
    epochs: int,
    seed: int = 0,
    threads: int = 1,
    favour: Sequence[str] = (),
) -> NetworkScorer:
    """Fit a network, going on from `checkpoint` if that holds an unfinished fit of the same job.

    Annotators differ in their habits. The network learns one voice from all the pieces, and a second from
    those whose names match a pattern in `favour`. LDP then sets how far the analyser follows
    the second on music like theirs.
    """
    if not pieces:
        raise InputError("there are no labelled pieces to fit the scorer on")
    favoured = [any(fnmatchcase(each.name, pattern) for pattern in favour or ["*"]) for each in pieces]
    if not any(favoured):
        raise InputError(f"no training piece has a name like {' or '.join(favour)}")
    lessons = [Lesson(*pair) for pair in zip(pieces, favoured, strict=True)]
    vocabulary = Vocabulary.commonest(lesson.states for lesson in lessons)
    if not all(favoured):
        lessons += [lesson for lesson in lessons if lesson.favoured]  # Once for each of the network's voices.
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = Network(vocabulary)
    optimisers = optimisers_of(network)
    job = _job(lessons, [epochs, seed, favoured])
    for epoch in range(resume(checkpoint, job, network, optimisers), epochs):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(2**31)))
        steps = (((epoch + share) / epochs, batch) for share, batch in batches(lessons, vocabulary, random))
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            loss = _epoch(network, optimisers, steps, pool.map if threads > 1 else map)
        save_checkpoint(checkpoint, job, epoch + 1, network, optimisers)
        log.info("epoch %d of %d: loss %.3f", epoch + 1, epochs, loss)
    network.eval()
    onnx = to_onnx(network, fit_gate(network, lessons[: len(pieces)], vocabulary, seed))
    return NetworkScorer(onnx, vocabulary, {each.name: signature(each.piece) for each in pieces})


def _job(lessons: Sequence[Lesson], settings: list[object]) -> str:
    """A digest of all that a fit depends on, this package's code included."""
    digest = hashlib.sha256(repr(settings).encode())
    for module in ("fitting", "inputs", "lessons", "network", "vocabulary"):
        digest.update(Path(__file__).with_stem(module).read_bytes())
    for lesson in lessons:
        for array in (lesson.piece.notes, lesson.piece.measures, lesson.states, lesson.times):
            digest.update(array.tobytes())
    return digest.hexdigest()


def _loss(network: Network, batch: Batch) -> Tensor:
    given = {name: torch.from_numpy(values) for name, values in batch.items()}
    target = {name: given[name].flatten() for name in (*LOSS_WEIGHTS, "weight")}
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16"))):
        hidden = network(given["pitches"], given["frames"])
        scores = network.scores(hidden, given["favoured"].reshape(1, -1, 1, 1))
        logits = scores._asdict() | {"function": network.functions(scores, target["key"][:, None])[:, 0]}
    logits["inversion"] = scores.inversion[torch.arange(len(scores.key)), target["chord"].clamp(0)]
    total = torch.zeros(())
    for name, share in LOSS_WEIGHTS.items():
        errors = cross_entropy(logits[name], target[name], ignore_index=UNKNOWN, reduction="none")
        total = (
            total
            + share * (errors * ((target["weight"] > 0) / 2 if name == "change" else target["weight"])).mean()
        )
    return total


def _backward(network: Network, batch: Batch, mapper: Callable) -> float:
    """Set the parameters' gradients, and return the loss.

    The parts of the batch go forward in turn, as they draw random numbers, and backward across threads.
    So the number of threads changes nothing.
    """
    parameters = list(network.parameters())
    parts = ({name: values[part::PARTS] for name, values in batch.items()} for part in range(PARTS))
    shares = (_loss(network, part) / PARTS for part in parts)
    losses, gradients = zip(
        *mapper(lambda loss: (loss.item(), torch.autograd.grad(loss, parameters)), shares), strict=True
    )
    for parameter, *terms in zip(parameters, *gradients, strict=True):
        parameter.grad = torch.stack(terms).sum(dim=0)
    return sum(losses)


def _epoch(
    network: Network,
    optimisers: list[torch.optim.Optimizer],
    steps: Iterable[tuple[float, Batch]],
    mapper: Callable,
) -> float:
    """Take `steps`, each with the share of the whole fit that is done. Returns the mean loss."""
    losses = []
    for progress, batch in steps:
        losses.append(_backward(network, batch, mapper))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        rate = LEARNING_RATE * min(0.05 + 50 * progress, 1, (1 - progress) / 0.7)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
    return float(np.mean(losses))
