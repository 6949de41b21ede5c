import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.confidence import calibrate, fit_calibration, span_beliefs
from chordpath.harmony.full.adaptation import adapt
from chordpath.harmony.full.candidates import NODES, likeliest
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.model import SHIPPED, Model


@pytest.mark.parametrize("name", SHIPPED)
def test_a_model_is_saved_whole(name, chorale, tmp_path):
    model = Model.load(name)
    model.save(tmp_path / "copy.model")
    (copy := Model.load(tmp_path / "copy.model")).save(tmp_path / "again.model")
    assert (tmp_path / "again.model").read_bytes() == (tmp_path / "copy.model").read_bytes()
    assert label_piece(chorale, copy) == label_piece(chorale, model)
    assert SHIPPED[name].stat().st_size <= 8_000_000


def test_a_newer_or_damaged_model_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer.model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 99}))
    (tmp_path / "cut.model").write_bytes(SHIPPED["full"].read_bytes()[:5000])
    for name, cause in {"newer": "format 99", "cut": "damaged", "absent": "No such file"}.items():
        with pytest.raises(InputError, match=f"{name}.model: .*{cause}"):
            Model.load(tmp_path / f"{name}.model")


def test_analysing_and_adapting_need_no_torch():
    program = """import sys
import chordpath.harmony.full.adaptation
from music21 import corpus
chordpath.analyze(corpus.getWork("bach/bwv66.6"))
sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_adapting_learns_a_habit_and_carries_it_to_another_piece(full, realise):
    def in_root_position(labelled):
        spans = [span._replace(label=span.label._replace(bass=span.label.root)) for span in labelled.spans]
        return replace(labelled, spans=spans)

    def accuracy(model):
        return evaluate({"": new.spans}, {"": label_piece(new.piece, model)}).pooled()["rn"]

    habit = [in_root_position(realise(key, "I V6 I IV6 V I6 ii6 V65 I " * 4)) for key in ("C", "E", "Ab")]
    new = in_root_position(realise("G", "I I6 V6 I IV6 I6 ii6 V I"))
    full = replace(full, scorer=replace(full.scorer, margin=1))  # The habit goes against the network.
    adapted = adapt(full, habit)
    assert accuracy(adapted) > accuracy(full) + 30
    assert adapted.seen(habit[0]) and not full.seen(habit[0])


def test_the_candidates_are_the_best_of_all_labels():
    random = np.random.default_rng(0)
    keys = np.array([random.permutation(24)[:3] for _ in range(5)])
    key, function = random.dirichlet(np.ones(3), (2, 5)), random.dirichlet(np.ones(7), (2, 5, 3))
    chord, logits = random.dirichlet(np.ones(144), 5), random.normal(size=(2, 5, 144, 4))
    chord_of = random.integers(144, size=(24, 7))
    nodes, key_chance, in_key, _ = likeliest(keys, key, function, chord, logits, chord_of, 5)
    for frame in range(5):
        odds = np.exp(logits[:, frame, chord_of[keys[frame]]])
        given_key = function[:, frame, :, :, None] * odds / odds.sum(axis=-1, keepdims=True)
        merit = np.sqrt(key[:, frame].sum(axis=0))[:, None, None] * given_key.sum(axis=0)
        k, f, i = np.unravel_index(np.argsort(-merit, axis=None)[:NODES], merit.shape)
        states = ((keys[frame, k] + 10) % 24 * 7 + f) * 4 + i
        ours, theirs = np.argsort(nodes[frame]), np.argsort(states)
        assert nodes[frame, ours].tolist() == states[theirs].tolist()
        assert np.allclose(in_key[frame, ours].T, given_key[:, k, f, i][:, theirs])
        assert np.allclose(key_chance[frame, ours].T, key[:, frame, k][:, theirs])


def test_a_span_s_belief_is_the_mean_over_its_time(full, chorale):
    lattice = full.scorer.lattice(chorale)
    starts = np.arange(0, len(lattice.nodes), 5)
    states, belief = span_beliefs(lattice, starts, lattice.nodes[starts, 0])
    for start, ranked, found in zip(starts, states, belief, strict=True):
        lengths = np.diff(lattice.bounds)[start : start + 5, None]
        mass = lattice.belief[start : start + 5] * lengths / lengths.sum()
        expected = np.bincount(lattice.nodes[start : start + 5].ravel(), mass.ravel())
        others = np.sort(np.delete(expected, ranked[0]))[::-1]
        assert found == pytest.approx([expected[ranked[0]], *others[:2]], abs=1.1e-3)


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(1)
    chance = random.uniform(0.1, 0.9, 20_000)
    boast = chance**2 / (chance**2 + (1 - chance) ** 2)
    curve = fit_calibration(boast, random.random(len(chance)) < chance, np.ones(len(chance)))
    assert calibrate(boast[:, None], curve)[:, 0] == pytest.approx(chance, abs=0.02)
