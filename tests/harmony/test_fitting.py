import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from chordpath.harmony.analyser import label_piece  # noqa: E402
from chordpath.harmony.full import fitting, lessons  # noqa: E402
from chordpath.harmony.full.inputs import FRAME_CHANNELS, PITCH_CHANNELS  # noqa: E402
from chordpath.harmony.full.network import Network  # noqa: E402
from chordpath.harmony.model import Model  # noqa: E402
from chordpath.optimisers import Muon  # noqa: E402


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(lessons, "BATCH", fitting.PARTS)
    monkeypatch.setattr(lessons, "WINDOW", 64)


@pytest.fixture(scope="module")
def pieces(realise):
    return [realise("C", "I IV V7 I vi ii6 V I " * 3), realise("d", "i iv V i VI iv V7 i " * 3)]


def test_a_fitted_scorer_labels_its_music_in_another_key(pieces, realise, chorale, tmp_path):
    scorer = fitting.fit_scorer(pieces, tmp_path / "checkpoint", epochs=100)
    moved = realise("F#", "I IV V7 I vi ii6 V I " * 3)
    spans = label_piece(moved.piece, Model(scorer, scorer.likelihood_weights))
    assert {span[:3] for span in spans} >= {span[:3] for span in moved.spans[1:7]}
    assert scorer.seen(pieces[0])
    assert not scorer.seen(type(moved)("chorale", chorale, []))


def test_a_stopped_fit_resumes_to_the_same_network(pieces, tmp_path, monkeypatch):
    whole = fitting.fit_scorer(pieces, tmp_path / "whole", epochs=3, favour=["C"])
    save, saved = fitting.save_checkpoint, []

    def save_and_stop_once(path, job, epochs, *state):
        save(path, job, epochs, *state)
        saved.append(epochs)
        if saved == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "save_checkpoint", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        fitting.fit_scorer(pieces, tmp_path / "stopped", epochs=3, favour=["C"])
    assert fitting.fit_scorer(pieces, tmp_path / "stopped", epochs=3, favour=["C"]).onnx == whole.onnx
    assert saved == [1, 2, 3]
    fitting.fit_scorer(pieces[:1], tmp_path / "stopped", epochs=3, favour=["C"])
    assert saved == [1, 2, 3, 1, 2, 3]


def test_threads_do_not_change_the_network(pieces, tmp_path):
    one, two = (fitting.fit_scorer(pieces, tmp_path / str(n), epochs=3, threads=n) for n in (1, 2))
    assert one.onnx == two.onnx


@pytest.mark.parametrize("shape", [(6, 48), (48, 6), (16, 16)])
def test_muon_moves_as_torchs_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (start.clone().requires_grad_() for _ in range(2))
    both = Muon([ours], {"lr": 0.1}), torch.optim.Muon([theirs], 0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(5, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in both:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()


def test_the_network_treats_all_keys_alike(full):
    torch.manual_seed(0)
    network = Network(full.scorer.vocabulary).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.05)
    pitches, frames = torch.rand(1, 8, 12, PITCH_CHANNELS), torch.rand(1, 8, FRAME_CHANNELS)
    with torch.no_grad():
        plain, moved = (
            network.scores(network(pitches.roll(shift, 2), frames), torch.ones(1, 1, 1, 1))
            for shift in (0, 5)
        )
        keys = torch.arange(24).expand(8, 24)
        assert np.allclose(moved.key, plain.key.roll(10, 1), atol=1e-5)
        assert np.allclose(
            network.functions(moved, keys), network.functions(plain, keys).roll(10, 1), atol=1e-5
        )
