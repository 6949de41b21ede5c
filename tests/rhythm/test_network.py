import numpy as np
import pytest

from chordpath import read_piece
from chordpath.rhythm.dataset import Music, performed, sequenced, targets_of
from chordpath.rhythm.inputs import CHANNELS, _decayed, _last_as_low, inputs_of
from chordpath.rhythm.tracker import Tracker
from chordpath.rhythm.weights import weighted_tracker


@pytest.fixture
def jig(tmp_path):
    (tmp_path / "jig.abc").write_text(
        "X:1\nM:6/8\nL:1/8\nQ:3/8=70\nK:G\nD3|" + "G2B d2B|cAF D2F|GBd g3|fed G3|" * 4
    )
    return read_piece(tmp_path / "jig.abc")


def test_the_kernels_agree_with_their_definitions():
    random = np.random.default_rng(0)
    times, values, line = np.cumsum(random.random(30)), random.normal(size=(30, 2)), random.integers(0, 9, 30)
    rate, distances = -0.5 + 3j, times[:, None] - times
    before, after = _decayed(values, times, np.array([rate]))
    np.testing.assert_allclose(before[:, 0], (np.exp(rate * distances) * (distances > 0)) @ values, atol=1e-4)
    np.testing.assert_allclose(after[:, 0], (np.exp(-rate * distances) * (distances < 0)) @ values, atol=1e-4)
    expected = [max(np.flatnonzero(line[:index] <= value), default=index) for index, value in enumerate(line)]
    assert _last_as_low(line).tolist() == expected


@pytest.mark.parametrize("rendered", [sequenced, performed])
def test_a_rendered_score_has_its_own_beats_as_targets(jig, rendered):
    played, beats = rendered(jig, np.random.default_rng(0))
    times, inputs = inputs_of(played)
    assert inputs.shape == (len(jig.notes), CHANNELS)
    places = jig.locate(jig.notes["onset"])[1]
    on_beat, on_downbeat, phase = targets_of(times, beats).T[:3]
    assert on_beat.tolist() == (places % 1 == 0).tolist()
    assert on_downbeat.tolist() == (places == 1).tolist()
    np.testing.assert_allclose(phase, places % 1, atol=0.15)


def test_a_stopped_fit_goes_on_to_the_same_tracker(jig, tmp_path, monkeypatch):
    network = pytest.importorskip("chordpath.rhythm.network")
    music = Music([performed(jig, np.random.default_rng(0))], [jig])
    whole = network.fit_network(*music, tmp_path / "whole", epochs=2)

    def save_and_stop(*arguments, save=network.save_checkpoint):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(network, "save_checkpoint", save_and_stop)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            network.fit_network(*music, tmp_path / "stopped", epochs=2)
    assert network.fit_network(*music, tmp_path / "stopped", epochs=2) == whole

    tracker = weighted_tracker(whole, music, music, rounds=1)
    tracker.save(tmp_path / "rhythm.model")
    loaded = Tracker.load(tmp_path / "rhythm.model")
    assert loaded.onnx == whole
    np.testing.assert_equal(loaded.weights, tracker.weights)
