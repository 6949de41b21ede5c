from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.harmony.model import Model
from chordpath.workflow import selection, trials
from chordpath.workflow.config import load
from chordpath.workflow.full_model import no_worse
from chordpath.workflow.scoring import repeated_in_training


def trials_with(tmp_path, **settings):
    return trials.trials_of(load(tmp_path / "config.yaml", {"corpora": [], **settings}))


@pytest.fixture
def inputs(finished):
    results = finished.folder / "results"
    tables = {name: results / f"corpus/{name}.tsv" for name in ("catalogue", "same_music")}
    return SimpleNamespace(**tables, shards=list(results.glob("shards/*/*/pieces.parquet")))


def test_folds_sweeps_and_the_curve_cover_fine_tuning(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "find_spec", lambda name: True)
    full, sweep = {"fine_tune": True, "learning_curve": [9]}, {"full": {"epochs": [3]}}
    found = trials_with(tmp_path, split={"folds": 2}, full=full, sweep=sweep)
    assert {name: (each.held_out, each.full["epochs"] == 3, each.size) for name, each in found.items()} == {
        "models": ("test", False, None),
        "curve/9/test": ("test", False, 9),
        **{f"folds/fold{n}": (f"fold{n}", False, None) for n in (1, 2)},
        **{f"sweep/full.epochs=3/fold{n}": (f"fold{n}", True, None) for n in (1, 2)},
    }
    assert all(each.full["fine_tune"] and "adapted" in each.systems for each in found.values())


@pytest.mark.parametrize(
    "settings", [{"full": {"fine_tune": True}}, {"sweep": {"full": {"fine_tune": [True]}}}]
)
def test_fine_tuning_without_torch_is_refused_with_the_command(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(trials, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'chordpath\[train\]'"):
        trials_with(tmp_path, **settings)


@pytest.mark.parametrize(
    ("held_out", "size", "count"), [("test", None, 5), ("validation", None, 4), ("test", 3, 3)]
)
def test_a_trial_validates_on_pieces_that_it_neither_trains_nor_is_scored_on(inputs, held_out, size, count):
    training, validation = selection.divided(inputs, held_out, size)
    names = {each.name for each in training + validation}
    assert training and validation and len(training + validation) == len(names) == count
    assert not names & {each.name for each in selection.pieces(inputs, held_out)}


def test_training_that_does_worse_on_validation_is_not_kept(inputs):
    good, validation = Model.load("full"), selection.pieces(inputs, "validation")
    bad = replace(good, weights=-9 * good.weights, by_style={})
    for loss in ("numeral", "symmetric_difference"):
        kept = no_worse(good, [(good, bad)], validation, loss)
        assert np.array_equal(kept.weights, good.weights) and kept.card["validation"]["share"] is None
    assert no_worse(bad, [(bad, good)], validation, "numeral").weights == pytest.approx(good.weights)
    assert no_worse(good, [(replace(good), bad)], validation, "numeral").card["validation"]["share"] == 0


def test_ldp_alone_is_kept_where_fine_tuning_does_worse(inputs):
    start, validation = Model.load("full"), selection.pieces(inputs, "validation")
    tuned = replace(start, weights=-9 * start.weights, by_style={}, card={"fine_tuned": {}})
    kept = no_worse(start, [(tuned, tuned), (start, replace(start, card={}))], validation, "numeral")
    assert list(kept.card) == ["validation"] and kept.card["validation"]["share"] == 1


def test_a_held_out_piece_whose_duplicate_is_trained_on_counts_as_seen():
    splits = {"a": "training", "b": "test", "c": "test", "d": "test"}
    pieces = {name: SimpleNamespace(split=split) for name, split in splits.items()}
    pairs = [dict(enumerate(pair)) for pair in ("ba", "cd", "cx")]
    assert repeated_in_training(pieces, pairs) == {"b"}
