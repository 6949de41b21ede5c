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
from chordpath.ldp import total_loss
from chordpath.music.labelled import LabelledPiece

CONFIG = Path(__file__).parents[1] / "config.yaml"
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
    seeds = range(settings["seed"], settings["seed"] + settings["restarts"])
    restarts = {seed: train_paper(scorer, features, seed=seed, **options) for seed in seeds}
    seed, best = min(restarts.items(), key=lambda restart: restart[1].loss)

    losses = "; ".join(f"{each.history[0].loss:,.0f} to {each.loss:,.0f}" for each in restarts.values())
    yield Figure(
        "Random start's loss over trained loss", best.history[0].loss / best.loss, at_least=4, beside=losses
    )
    examples = examples_of(scorer, features)
    starts = np.array([total_loss(examples, random_weights(seed)) for seed in range(100)]) / best.loss
    spread = f"{starts.min():.1f} to {starts.max():.1f}; {np.sum(starts >= 4)} are 4 or more"
    yield Figure("The same, median of 100 random starts", float(np.median(starts)), at_least=4, beside=spread)
    again = train_paper(scorer, features, seed=seed, **options)
    yield Figure(
        "Change in the weights when a seed is run again", np.abs(again.theta - best.theta).max(), at_most=0
    )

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
