from itertools import pairwise

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.harmony.lattice import Lattice
from chordpath.harmony.losses import named_loss, node_loss
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Span
from chordpath.music.numeral import parse_numeral

LABELS = [
    parse_numeral(text, Key.parse(key))
    for key in ("C", "a", "F#", "Gb")
    for text in ("I", "ii6", "V7/V", "Ger65")
]
LABELS.append(LABELS[0]._replace(quality="other"))


def random_case(seed):
    rng = np.random.default_rng(seed)
    bounds = np.cumsum([0, *rng.uniform(0.2, 2, 12)])
    lattice = Lattice(bounds, states_of(LABELS), rng.integers(len(LABELS), size=(12, 5)), None, None)
    cuts = np.sort(rng.uniform(0, bounds[-1], 15))
    spans = [
        Span(a, b - a, LABELS[rng.integers(len(LABELS))]) for a, b in pairwise(cuts) if rng.random() < 0.7
    ]
    return lattice, spans, rng.integers(5, size=12)


@pytest.mark.parametrize("seed", range(10))
def test_a_paths_loss_is_what_the_metrics_report(seed):
    lattice, reference, path = random_case(seed)
    chosen = lattice.nodes[np.arange(12), path]
    analysis = [Span(a, b - a, LABELS[i]) for (a, b), i in zip(pairwise(lattice.bounds), chosen, strict=True)]
    pooled = evaluate({"x": reference}, {"x": analysis}).pooled()
    expected = {
        "numeral": 1 - pooled["rn"] / 100,
        "symmetric_difference": pooled["chord_errors"] + pooled["scale_errors"],
    }
    for name, mean in expected.items():
        total = node_loss(lattice, reference, named_loss(name))[np.arange(12), path].sum()
        assert total == pytest.approx(mean * sum(span.duration for span in reference))


def test_unlabelled_time_costs_nothing():
    assert not node_loss(random_case(0)[0], [], named_loss("numeral")).any()


@pytest.mark.parametrize("source", ["{folder}/own_loss.py", "own_loss"])
def test_a_users_function_sees_labels_that_are_equal_when_they_sound_equal(tmp_path, monkeypatch, source):
    (tmp_path / "own_loss.py").write_text("def cost(a, b):\n    return a != b or a.quality == 'other'\n")
    monkeypatch.syspath_prepend(tmp_path)
    lattice, reference, _ = random_case(1)
    own = node_loss(lattice, reference, named_loss(source.format(folder=tmp_path) + ":cost"))
    assert own == pytest.approx(node_loss(lattice, reference, named_loss("numeral")))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def cost(a, b): return None", "finite number, not None"),
        ("def cost(a, b): return float('nan')", "finite number, not nan"),
        ("def cost(a, b): return a.rot", "cost raised AttributeError"),
        ("def price(a, b): return 0", "no function named 'cost'"),
        ("def cost(", "loss.py: cannot load"),
    ],
)
def test_a_faulty_function_is_named(tmp_path, code, message):
    (tmp_path / "loss.py").write_text(code)
    lattice, reference, _ = random_case(0)
    with pytest.raises(InputError, match=message):
        node_loss(lattice, reference, named_loss(f"{tmp_path}/loss.py:cost"))


def test_an_unknown_loss_lists_the_choices():
    with pytest.raises(InputError, match="numeral, symmetric_difference"):
        named_loss("numerals")
