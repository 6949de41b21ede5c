"""Train a model's network further on a corpus, for as long as that helps on validation pieces."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from chordpath.files import InputError
from chordpath.harmony.fitting import format_1
from chordpath.harmony.fitting.dataset import Sample
from chordpath.harmony.fitting.descent import expected_accuracy, run_epoch
from chordpath.harmony.fitting.export import restored, to_onnx
from chordpath.harmony.fitting.fit import device_for, digest, fit_classifier, statistics_of
from chordpath.harmony.fitting.network import INNER_LAYERS, Network, Shape
from chordpath.harmony.fitting.repertoires import Repertoire
from chordpath.harmony.full.features import FEATURES
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.model import Model, Tuning
from chordpath.music.labelled import LabelledPiece
from chordpath.music.signatures import signature
from chordpath.optimisers import optimisers_of, resume, save_checkpoint

log = logging.getLogger(__name__)

LEARNING_RATE = 2e-3
EPOCH_NOTES = 60_000  # An epoch goes over a small corpus several times, up to so many notes,
MOST_PASSES = 6  # but no more often than this.
PATIENCE = 8  # Epochs without a gain on the validation pieces.


def fine_tune(
    model: Model,
    training: Sequence[LabelledPiece],
    validation: Sequence[LabelledPiece],
    *,
    checkpoint: str | Path | None = None,
    epochs: int = 20,
    seed: int = 0,
    threads: int = 1,
    code: str = "",
) -> Model:
    """The model with its network trained further. Needs the `train` extra, and uses a GPU if torch has one.

    Chords that `training` uses and the model lacks are added. Labels may be chords alone or keys alone.
    Follow it with `adapt` on pieces outside `training`, to set the weights and confidences anew.

    Parameters
    ----------
    validation
        Pieces that choose the best epoch. If none is better than the start, `model` is returned as it is.
    checkpoint
        A file that keeps the progress, so that a stopped call goes on where it was.
    code
        Any text. A checkpoint is used only with the same text, pieces and settings.

    Examples
    --------
    >>> better = adapt(fine_tune(Model.load("full"), training, validation), validation)  # doctest: +SKIP
    """
    start = model.scorer
    if not isinstance(start, NetworkScorer):
        raise InputError("a model of the paper's kind has no network to fine-tune")
    training, validation = ([each for each in part if each.spans] for part in (training, validation))
    if not training or not validation:
        raise InputError("fine-tuning needs labelled pieces both to train on and to validate on")
    styles = tuple(dict.fromkeys([*start.styles, *(each.style for each in training if each.style)]))
    added = [Repertoire(style, False, "") for style in styles[len(start.styles) :]]
    shape = Shape(**start.shape) if start.shape else format_1.SHAPE
    shape = shape._replace(repertoires=max(shape.repertoires * bool(start.styles) + len(added), 1))
    passes = np.clip(EPOCH_NOTES / sum(len(each.piece.notes) for each in training), 1, MOST_PASSES)
    samples = [Sample(replace(each, weight=each.weight * passes)) for each in training]
    held_out = [Sample(each) for each in validation]
    vocabulary = start.vocabulary.extended([each.functions for each in samples])
    torch.manual_seed(seed)
    network = restored(start, vocabulary, max(len(styles), 1), shape).to(device_for(threads))
    network.classifier.describe(added, styles)
    for sample in samples + held_out:
        named, piece = sample.labelled.style, sample.labelled.piece
        style = named if named in styles else start.style_of(piece)
        sample.mixture = _mixture(network, statistics_of(sample, vocabulary, None), styles, style)
    if any(each.style for each in training):
        fit_classifier(network, samples * int(passes), vocabulary, seed)
    state = nn.ModuleDict({"network": network, "best": copy.deepcopy(network)})
    state.register_buffer("accuracy", accuracy := torch.zeros(epochs + 1))
    accuracy[0] = expected_accuracy(network, held_out, vocabulary)
    optimisers = optimisers_of(network, INNER_LAYERS)
    job = digest([*samples, *held_out], [epochs, seed, code, start.onnx])
    for epoch in range(resume(Path(checkpoint), job, state, optimisers) if checkpoint else 0, epochs):
        if epoch - accuracy.argmax() >= PATIENCE:
            break
        run_epoch(network, optimisers, samples, vocabulary, LEARNING_RATE, (epoch, epochs), seed)
        accuracy[epoch + 1] = expected_accuracy(network, held_out, vocabulary)
        if accuracy.argmax() == epoch + 1:
            state["best"].load_state_dict(network.state_dict())
        if checkpoint:
            save_checkpoint(Path(checkpoint), job, epoch + 1, state, optimisers)
        log.info("epoch %d of %d: expected accuracy %.1f", epoch + 1, epochs, 100 * accuracy[epoch + 1])
    if not (best := int(accuracy.argmax())):
        return model
    network.load_state_dict(state["best"].state_dict())
    fitted_on = start.fitted_on | {each.name: signature(each.piece) for each in training}
    scorer = NetworkScorer(to_onnx(network), vocabulary, fitted_on, styles, shape._asdict())

    def carried(tuning: Tuning) -> Tuning:
        by_name = dict(zip(start.feature_names, tuning.weights, strict=True))
        return tuning._replace(weights=np.array([by_name.get(name, 0) for name in FEATURES]))

    card = model.card | {"fine_tuned": {"pieces": len(training), "epochs": best, "seed": seed}}
    by_style = {style: carried(tuning) for style, tuning in model.by_style.items()}
    weights = carried(model.tuning("")).weights
    return replace(model, scorer=scorer, weights=weights, card=card, by_style=by_style)


def _mixture(network: Network, statistics: Tensor, styles: Sequence[str], style: str) -> np.ndarray:
    """The repertoires of `style` that the piece is like. A network without styles has just one."""
    one_hot = network.mode.new_tensor([name == style for name in styles or [style]])
    return network.classifier(statistics.to(one_hot.device), one_hot)[1].numpy(force=True)
