"""The paper's model: what training gains on the default corpus, and the paper's experiment on mazurkas."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from benchmarks import data
from benchmarks.figures import Figure
from chordpath import corpora
from chordpath.corpora import music21_works
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.baseline import music21_analysis
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.model import Model
from chordpath.harmony.paper import PaperScorer
from chordpath.harmony.paper import training as experiment
from chordpath.harmony.paper.features import extract
from chordpath.harmony.paper.training import examples_of, train_paper
from chordpath.harmony.paper.weights import random_weights
from chordpath.ldp import Example, Training, total_loss, train
from chordpath.ldp.example import pack
from chordpath.ldp.space import Space
from chordpath.ldp.steps import smooth_optimum
from chordpath.music.labelled import LabelledPiece

CONFIG = Path(__file__).parents[1] / "config.yaml"
STARTS = 100
COMPARED = 4  # Block training on all eleven mazurkas would take minutes.


def run() -> Iterator[Figure]:
    yield from default_training()
    yield from mazurkas()


def default_corpus(config: dict) -> tuple[list[LabelledPiece], list[LabelledPiece]]:
    """The training and the test pieces of `make run`, read back from MIDI."""
    (corpus,) = config["corpora"]
    with TemporaryDirectory() as folder:
        music21_works.write_pairs(music21_works.works(), Path(folder))
        pieces = [corpora.load(entry) for entry in corpora.find("pairs", folder)]
    training = [piece for piece in pieces if piece.name not in corpus["validation"] + corpus["test"]]
    return training, [piece for piece in pieces if piece.name in corpus["test"]]


def default_training() -> Iterator[Figure]:
    config = yaml.safe_load(CONFIG.read_bytes())
    settings, (training, test) = config["train"], default_corpus(config)
    scorer = PaperScorer(level=settings["level"])
    features = [extract(piece, scorer.level) for piece in training]
    options = {
        "search": settings["search"],
        "directions": settings["directions"],
        "sweeps": settings["rounds"],
    }
    best = train_paper(scorer, features, seed=0, threads=1, **options)
    again = train_paper(scorer, features, seed=0, threads=2, **options)
    yield Figure("Change in the weights on two threads", np.abs(again.theta - best.theta).max(), at_most=0)
    yield from dependability(examples_of(scorer, features), best)

    references = {each.name: each.spans for each in test}
    ours, theirs = (
        evaluate(references, {each.name: analyse(each.piece) for each in test}).pooled()
        for analyse in (lambda piece: label_piece(piece, Model(scorer, best.theta)), music21_analysis)
    )
    both = {name: f"{ours[name]:.2f}, music21 {theirs[name]:.2f}" for name in ours}
    ratio = (theirs["chord_errors"] + theirs["scale_errors"]) / (ours["chord_errors"] + ours["scale_errors"])
    beside = f"chord {both['chord_errors']}; scale {both['scale_errors']}"
    yield Figure("music21's errors a measure over ours, on the test pieces", ratio, at_least=1, beside=beside)
    for name in ("key", "root", "quality"):
        yield Figure(f"Points of `{name}` above music21", ours[name] - theirs[name], beside=both[name])


def dependability(examples: list[Example], trained: Training) -> Iterator[Figure]:
    """No step raises the loss, so a training ends no higher than its first step, which is all that is run."""
    packs, firsts = pack(examples), []
    for seed in range(STARTS):
        start = random_weights(seed)
        space = Space([example.trellis for example in examples], start, None, ())
        firsts.append(
            total_loss(packs, smooth_optimum(packs, start, space, np.random.default_rng(seed), map))
        )
    assert firsts[0] == trained.history[1].loss
    best = min(train(examples, trained.theta, threads=1).loss, *firsts)
    beside = f"best {best:,.0f}; jumps {min(firsts):,.0f} to {max(firsts):,.0f}; default {trained.loss:,.0f}"
    near = np.count_nonzero(np.array(firsts) <= 1.05 * best)
    yield Figure(
        f"Of {STARTS} random starts, those that end within 5% of the best loss", near, 95, beside=beside
    )


def mazurkas() -> Iterator[Figure]:
    pieces = [
        corpora.load(entry) for entry in corpora.find("dcml", data.folder("corpora/dcml-chopin-mazurkas"))
    ]
    for labels, published in experiment.PUBLISHED.items():
        title = f"Mazurkas, {labels} label set"
        trials = pd.DataFrame(experiment.trials(pieces, labels, "beam"))  # The paper's method.
        for name, figure in zip(experiment.FIGURES, published, strict=True):
            paper = "" if np.isnan(figure) else f"; the paper has {figure} on other pieces, two waltzes"
            beside = f"mean of {len(trials)} pairs{paper}"
            yield Figure(
                f"{title}: {name.replace('_', ' ')} errors a measure", trials[name].mean(), beside=beside
            )
        for method in experiment.METHODS:
            mean = pd.DataFrame(experiment.trials(pieces, labels, method, count=COMPARED)).mean(
                numeric_only=True
            )
            beside = f"from {mean['start_loss']:.0f} in {mean['seconds']:.2f} s, mean of {COMPARED} pieces"
            yield Figure(f"{title}: loss after {method} training", mean["final_loss"], beside=beside)
