from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from chordpath.harmony.analyser import label_piece, style_of  # noqa: E402
from chordpath.harmony.fitting import dataset, fine_tuning, fit, repertoires  # noqa: E402
from chordpath.harmony.fitting.export import restored, to_onnx  # noqa: E402
from chordpath.harmony.fitting.network import Network, Shape  # noqa: E402
from chordpath.harmony.full.inputs import FRAME_CHANNELS, PITCH_CHANNELS  # noqa: E402
from chordpath.harmony.model import Model  # noqa: E402
from chordpath.harmony.states import states_of  # noqa: E402
from chordpath.music.label import Key  # noqa: E402
from chordpath.optimisers import Muon  # noqa: E402


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(dataset, "BATCH", 2)
    monkeypatch.setattr(dataset, "WINDOW", 64)


@pytest.fixture(scope="module")
def pieces(realise):
    minor = replace(realise("d", "i iv V i VI iv V7 i " * 3), style="lament")
    return [realise("C", "I IV V7 I vi ii6 V I " * 3), minor]


def stopping_after(module, monkeypatch, epoch):
    """Make the fit in `module` stop once, just after it saves that epoch. Gives the epochs saved."""
    save, saved = module.save_checkpoint, []

    def save_and_stop_once(path, job, epochs, *state):
        save(path, job, epochs, *state)
        saved.append(epochs)
        if len(saved) == epoch:
            raise KeyboardInterrupt

    monkeypatch.setattr(module, "save_checkpoint", save_and_stop_once)
    return saved


def test_a_fitted_scorer_labels_its_music_in_another_key(pieces, realise, chorale, tmp_path):
    fitted = fit.fit_scorer(pieces, tmp_path / "checkpoint", epochs=80)
    model, moved = Model(fitted, fitted.likelihood_weights), realise("F#", "I IV V7 I vi ii6 V I " * 3)
    assert {span[:3] for span in label_piece(moved.piece, model)} >= {span[:3] for span in moved.spans[1:7]}
    assert model.styles == ("classical", "lament")
    assert fitted.seen(pieces[0])
    assert not fitted.seen(type(moved)("chorale", chorale, []))


def test_the_statistics_of_a_piece_are_the_same_in_every_key():
    torch.manual_seed(0)
    pitches, frames = torch.rand(8, 12, PITCH_CHANNELS), torch.rand(8, FRAME_CHANNELS)
    plain, moved = (repertoires.statistics(pitches.roll(shift, 1), frames) for shift in (0, 5))
    assert plain.shape == (repertoires.STATISTICS,) and np.allclose(plain, moved, atol=1e-5)
    assert not np.allclose(plain, repertoires.statistics(pitches.flip(1), frames), atol=1e-3)


def test_favour_decides_between_like_repertoires_but_not_between_styles():
    known = [("classical", True, "a"), ("classical", False, "b"), ("pop", False, "c")]
    classifier = repertoires.Classifier(3, 2)
    classifier.describe([repertoires.Repertoire(*each) for each in known], ["classical", "pop"])
    classical, pop = found = torch.rand(2, repertoires.STATISTICS)
    classifier.fit(found[[0, 0, 1]], torch.eye(3))
    (_, doubted), (styles, sure) = (classifier(each, torch.zeros(2)) for each in (classical, pop))
    assert doubted[0] / doubted[1] == pytest.approx(np.exp(repertoires.FAVOUR), rel=0.01)
    assert styles.argmax() == 1 and sure.tolist() == [0, 0, 1]
    assert classifier(classical, torch.tensor([0, 1]))[1].tolist() == [0, 0, 1]


def test_a_stopped_fit_resumes_to_the_same_network(pieces, tmp_path, monkeypatch):
    whole = fit.fit_scorer(pieces, tmp_path / "whole", epochs=3)
    saved = stopping_after(fit, monkeypatch, 2)
    with pytest.raises(KeyboardInterrupt):
        fit.fit_scorer(pieces, tmp_path / "stopped", epochs=3)
    assert fit.fit_scorer(pieces, tmp_path / "stopped", epochs=3).onnx == whole.onnx
    assert saved == [1, 2, 3]
    fit.fit_scorer(pieces, tmp_path / "stopped", epochs=3, code="changed")
    assert saved == [1, 2, 3, 1, 2, 3]


@pytest.fixture(scope="module", params=["shipped", "0.1.0"])
def start(request, full):
    return full if request.param == "shipped" else Model.load(request.getfixturevalue("first_full_model"))


def test_a_network_is_read_back_from_its_model_file(start, chorale):
    scorer = start.scorer
    shape = Shape(**scorer.shape) if scorer.shape else fine_tuning.format_1.SHAPE
    vocabulary = scorer.vocabulary.extended([])
    network = restored(scorer, vocabulary, max(len(scorer.styles), 1), shape)
    again = replace(scorer, onnx=to_onnx(network), vocabulary=vocabulary)
    before, after = (
        label_piece(chorale, Model(replace(each, margin=1), scorer.likelihood_weights))
        for each in (scorer, again)
    )
    assert [span[:3] for span in after] == [span[:3] for span in before]


def test_fine_tuning_adds_a_chord_and_resumes(full, realise, tmp_path, monkeypatch):
    training, validation, test = ([realise(key, "I IV iiø7/bVI V I " * 6)] for key in ("C", "E", "Ab"))
    new = test[0].spans[2].label
    assert full.scorer.vocabulary.index(states_of([new])) == -1
    assert new not in [span.label for span in label_piece(test[0].piece, full)]
    saved, options = stopping_after(fine_tuning, monkeypatch, 2), {"checkpoint": tmp_path / "c", "epochs": 30}
    with pytest.raises(KeyboardInterrupt):
        fine_tuning.fine_tune(full, training, validation, **options)
    fine_tuning.fine_tune(full, training, validation, **options).save(tmp_path / "tuned.model")
    tuned = Model.load(tmp_path / "tuned.model")
    assert new in [span.label for span in label_piece(test[0].piece, tuned)]
    assert saved[:4] == [1, 2, 3, 4] and tuned.seen(training[0])


def test_fine_tuning_adds_a_style_and_keeps_the_others(full, realise, chorale):
    blues = replace(relabelled(realise("C", "I IV I IV " * 8), "all", seventh), style="blues")
    tuned = fine_tuning.fine_tune(full, [blues], [blues], epochs=5)
    assert [style_of(piece, tuned) for piece in (blues.piece.transposed(2), chorale)] == ["blues", "chorale"]


def seventh(label):
    return label._replace(quality="dom7")


def relabelled(labelled, given, change):
    return replace(labelled, spans=[s._replace(label=change(s.label), given=given) for s in labelled.spans])


@pytest.mark.parametrize(
    ("given", "change", "field"),
    [
        ("key", lambda label: label._replace(key=Key(label.key.tonic + 3, True)), "key"),
        ("chord", lambda label: label._replace(key=Key(6, True), quality="maj7"), "quality"),
    ],
)
def test_fine_tuning_learns_from_keys_alone_and_from_chords_alone(full, realise, given, change, field):
    one, two, new = (relabelled(realise(key, "I IV I IV " * 8), given, change) for key in ("C", "D", "Bb"))
    spans = label_piece(new.piece, fine_tuning.fine_tune(full, [one], [two], epochs=15))
    assert {getattr(span.label, field) for span in spans} == {getattr(new.spans[0].label, field)}
    assert given == "key" or spans[0].label.key != Key(6, True)


def test_fine_tuning_that_does_harm_keeps_the_start(full, realise):
    right = realise("C", "I IV V7 I vi ii6 V I " * 3)
    wrong = relabelled(right, "all", lambda label: label.transposed(6))
    assert fine_tuning.fine_tune(full, [wrong], [right], epochs=2) is full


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
    network = Network(full.scorer.vocabulary, 2, Shape()).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.05)
    pitches, frames = torch.rand(1, 8, 12, PITCH_CHANNELS), torch.rand(1, 8, FRAME_CHANNELS)
    with torch.no_grad():
        plain, moved = (network(pitches.roll(shift, 2), frames, torch.ones(1, 1, 1)) for shift in (0, 5))
        keys, chords = torch.arange(24).expand(8, 24), torch.randint(12 * network.qualities, (8,))
        assert np.allclose(moved.key, plain.key.roll(10, 1), atol=1e-5)
        assert np.allclose(
            network.functions(moved, keys), network.functions(plain, keys).roll(10, 1), atol=1e-5
        )
        every = network.inversions(plain)
        assert np.allclose(network.inversions(moved), every.roll(5 * network.qualities, 1), atol=1e-5)
        assert np.allclose(network.inversions_of(plain, chords), every[torch.arange(8), chords], atol=1e-5)
