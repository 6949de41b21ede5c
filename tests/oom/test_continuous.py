import numpy as np
import pytest
from scipy.stats import norm

from chordpath.files import InputError
from chordpath.oom import ContinuousOOM, binned, equivalent, to_bins, validity
from chordpath.oom.sources import paper_example

TELEGRAPH = ContinuousOOM.from_rates([[0, 2], [1, 0]], np.eye(2), symbols="ab")
NOISY = ContinuousOOM.from_rates([[0, 2, 1], [1, 0, 0], [0, 3, 0]], [[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])


def test_a_two_state_process_has_its_closed_form():
    assert TELEGRAPH.probability([(0.2, "a"), (0.7, "a")]) == pytest.approx((1 + 2 * np.exp(-1.5)) / 9)


def test_proposition_1():
    assert NOISY.operator({0, 1}, 0.4) == pytest.approx(NOISY.operator(0, 0.4) + NOISY.operator(1, 0.4))
    assert NOISY.operator(1, 0.7) == pytest.approx(NOISY.operator(1, 0.4) @ NOISY.operator(None, 0.3))
    assert NOISY.operator(None, 0.9) @ NOISY.instant.initial == pytest.approx(NOISY.instant.initial)


def test_sampling_and_back():
    model = NOISY.sampled(0.25)
    assert validity(model)
    assert model.probability([0, None, 1]) == pytest.approx(NOISY.probability([(0, 0), (0.5, 1)]))
    assert equivalent(ContinuousOOM.from_sampled(model, 0.25).sampled(0.1), NOISY.sampled(0.1))


def test_impossible_times_are_refused():
    with pytest.raises(InputError, match="backwards"):
        NOISY.probability([(1, 0), (0.5, 1)])
    with pytest.raises(InputError, match="eigenvalue"):
        ContinuousOOM.from_sampled(paper_example())


def test_binned_values_match_a_simulation():
    source, edges = paper_example(), [-0.5, 1.0]
    model = binned(source, {"a": norm(0).cdf, "b": norm(2).cdf}, edges)
    values = np.random.default_rng(0).normal(2.0 * (np.array(source.sample(100_000)) == "b"))
    bins = np.array(to_bins(values, edges))
    assert np.mean((bins[:-1] == 2) & (bins[1:] == 1)) == pytest.approx(model.probability([2, 1]), abs=0.004)
    assert to_bins([-0.5, np.nan, 7], edges) == [0, None, 2]
