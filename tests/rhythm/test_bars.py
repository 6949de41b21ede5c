"""MIDI files whose bars are missing, wrong or right, read with the shipped tracker."""

import io

import mido
import numpy as np
import pytest

import chordpath
from chordpath import InputError, read_piece
from chordpath.corpora import asap
from chordpath.formats.midi.smf import file_bytes, meta, track_bytes
from chordpath.formats.midi.writer import write_piece
from chordpath.rhythm.beats import Beats, beats_of, on_beats
from chordpath.rhythm.weights import f_measure

CHORDS = [
    (48, 55, 64),
    (41, 57, 65),
    (43, 59, 65),
    (48, 55, 64),
    (45, 57, 64),
    (50, 57, 65),
    (43, 59, 62),
    (36, 55, 64),
] * 2


def dance(beats):
    """A bass on each downbeat, chords on the other beats, and a tune that begins with an upbeat."""
    notes = [(0, 1, 67)]
    for bar, (bass, *upper) in enumerate(CHORDS):
        start = 1 + bar * beats
        notes += [
            (start, 1, bass),
            (start, beats - 1, upper[1] + 12),
            (start + beats - 1, 0.5, upper[0] + 12),
        ]
        notes += [(start + beats - 0.5, 0.5, upper[1] + 12)]
        notes += [(start + beat, 1, pitch) for beat in range(1, beats) for pitch in upper]
    return np.array(sorted(notes), float)


def in_seconds(quarters):
    return 1.3 + 0.43 * quarters + 0.25 * np.sin(quarters / 5)


def played(notes):
    """In the quarter notes of a file at 120 a minute."""
    onsets = in_seconds(notes[:, 0]) + np.random.default_rng(0).uniform(-0.012, 0.012, len(notes))
    return np.column_stack([2 * onsets, 0.75 * notes[:, 1], notes[:, 2]])


@pytest.fixture
def save(tmp_path):
    def save(notes, numerator=4, delay=0.0):
        events = [(0, meta(0x58, bytes([numerator, 2, 24, 8])))]
        for onset, length, pitch in notes.tolist():
            events.append((round(960 * (onset + delay + length)), bytes([0x80, int(pitch), 0])))
            events.append((round(960 * (onset + delay)), bytes([0x90, int(pitch), 80])))
        (tmp_path / "piece.mid").write_bytes(file_bytes([track_bytes(events)], 960))
        return tmp_path / "piece.mid"

    return save


def bars(piece):
    """The meters, and the beat of the first note."""
    return set(piece.measures[["numerator", "denominator"]].tolist()), piece.locate(piece.notes["onset"][:1])[
        1
    ][0]


def test_right_bars_stay_without_a_word(save):
    piece = read_piece(save(dance(4), delay=3))
    assert (*bars(piece), piece.notes["onset"][0], piece.notices) == ({(4, 4)}, 4, 3, ())


def test_a_player_who_is_always_late_keeps_the_files_bars(save):
    piece = read_piece(save(dance(4), delay=3.05))
    assert (*bars(piece), piece.notes["onset"][0], piece.notices) == ({(4, 4)}, 4, 3, ())


def test_a_waltz_stamped_four_four_is_in_three(save):
    piece = read_piece(save(dance(3)))
    assert bars(piece) == ({(3, 4)}, 3)
    assert piece.notices == (
        "replaced a meter of 4/4 that the notes contradict: guessed 3/4 with a pickup of 1 beat; "
        "--meter and --pickup overrule this",
    )


@pytest.mark.parametrize("delay", [0.6, 1.31, 5.94])
def test_a_shifted_grid_is_moved_to_the_notes(save, delay):
    notes = dance(4)
    piece = read_piece(save(notes, delay=delay))
    assert bars(piece) == ({(4, 4)}, 4)
    assert piece.notes["onset"].tolist() == notes[:, 0].tolist()
    np.testing.assert_allclose(piece.seconds(piece.notes["onset"]), (notes[:, 0] + delay) / 2, atol=0.002)
    assert piece.notices[0].startswith("shifted the grid")


def test_an_exact_grid_after_silence_is_kept_with_advice_that_works(save):
    path = save(dance(4), delay=2)
    assert bars(read_piece(path)) == ({(4, 4)}, 3)
    assert read_piece(path).notices[0].endswith("--pickup 1 moves them")
    assert bars(read_piece(path, pickup=1)) == ({(4, 4)}, 4)


def test_live_playing_becomes_its_score_and_keeps_its_seconds(save):
    notes = dance(3)
    piece = read_piece(save(played(notes)))
    assert (*bars(piece), piece.live) == ({(3, 4)}, 3, False)
    assert piece.notes["onset"].tolist() == notes[:, 0].tolist()
    np.testing.assert_allclose(piece.seconds(piece.notes["onset"]), in_seconds(notes[:, 0]), atol=0.013)


def test_midi_output_puts_the_chords_where_they_were_played(save, tmp_path):
    analysis = chordpath.analyze(save(played(dance(3))))
    seconds = analysis.piece.seconds(np.array([span.onset for span in analysis.spans]))
    messages = [*mido.MidiFile(file=io.BytesIO(analysis.render("midi")))]
    times = np.cumsum([message.time for message in messages])
    np.testing.assert_allclose(times[[each.type == "marker" for each in messages]], seconds, atol=0.002)
    assert seconds[0] == pytest.approx(1.3, abs=0.013)

    write_piece(analysis.piece, tmp_path / "again.mid")
    again = read_piece(tmp_path / "again.mid")
    assert bars(again) == bars(analysis.piece)
    np.testing.assert_allclose(
        again.seconds(again.notes["onset"]),
        analysis.piece.seconds(again.notes["onset"]) - seconds[0],
        atol=0.002,
    )


@pytest.mark.parametrize("performance", [np.asarray, played], ids=["on a grid", "live"])
@pytest.mark.parametrize(
    ("meter", "pickup", "expected"),
    [
        ("3/4", 0, ({(3, 4)}, 1)),
        (None, 2, ({(3, 4)}, 2)),
        ("6/8", 0.5, ({(6, 8)}, 2.5)),
        ((5, 4), 1, ({(5, 4)}, 5)),
    ],
)
def test_meter_and_pickup_overrule_the_guess(save, performance, meter, pickup, expected):
    piece = read_piece(save(performance(dance(3))), meter=meter, pickup=pickup)
    assert bars(piece) == expected
    assert bool(piece.notices) == (meter is None)


@pytest.mark.parametrize("performance", [np.asarray, played], ids=["on a grid", "live"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"meter": "3/5"}, "'3/5' is not one such as"),
        ({"meter": "3/4", "pickup": 3}, "has 3 beats"),
        ({"pickup": -1}, "not fit"),
    ],
)
def test_an_impossible_meter_or_pickup_is_refused(save, performance, options, cause):
    with pytest.raises(InputError, match=cause):
        read_piece(save(performance(dance(3))), **options)


@pytest.mark.parametrize("seed", range(3))
def test_free_playing_keeps_to_times_unless_a_meter_is_given(save, seed):
    random = np.random.default_rng(seed)
    onsets = np.cumsum(random.lognormal(-0.3, 0.7, 150))
    path = save(np.column_stack([onsets, random.uniform(0.3, 2, 150), random.integers(40, 85, 150)]))
    piece = read_piece(path)
    assert piece.live
    assert piece.notices[0].startswith("found no steady beat")
    np.testing.assert_allclose(piece.notes["onset"], onsets, atol=0.001)
    assert bars(read_piece(path, meter="3/4"))[0] == {(3, 4)}


@pytest.mark.parametrize("seed", range(3))
def test_an_even_stream_of_notes_without_accents_keeps_its_beats(save, seed):
    random = np.random.default_rng(seed)
    onsets = np.cumsum(random.lognormal(-1.65, 0.1, 400))
    pitches = 60 + np.cumsum(random.integers(-3, 4, 400)) % 19
    assert not read_piece(save(np.column_stack([onsets, np.full(400, 0.2), pitches]))).live


@pytest.mark.parametrize("seed", range(25))
def test_any_notes_on_any_beats_make_a_sound_piece(save, seed):
    random = np.random.default_rng(seed)
    size = int(random.choice([1, 2, 3, 9, 60]))
    onsets = np.cumsum(random.exponential(random.choice([0.05, 0.5, 20]), size))
    path = save(np.column_stack([onsets, random.exponential(1, size) + 0.01, random.integers(30, 90, size)]))
    beats = Beats(np.cumsum(random.uniform(0.2, 2, 6)), np.arange(6) % 2, np.tile((6, 8), (6, 1)))
    laid = on_beats(chordpath.formats.midi.reader.read(path, guess=False), beats)
    for piece in (laid, read_piece(path), read_piece(path, meter="3/4", pickup=1.5)):
        starts, lengths = piece.measures["onset"], piece.measures["duration"]
        np.testing.assert_allclose([0, *(starts + lengths)[:-1]], starts, atol=1e-6)
        assert piece.end <= starts[-1] + lengths[-1] + 1e-6
        assert len(piece.notes) == size
        assert (piece.notes["duration"] > 0).all()
        assert (np.diff(piece.seconds(np.linspace(0, piece.end, 200))) > 0).all()


def test_a_score_keeps_its_bars(tmp_path):
    (tmp_path / "tune.abc").write_text("X:1\nM:4/4\nL:1/4\nK:C\nCDEF|G4|")
    piece = read_piece(tmp_path / "tune.abc", meter="3/4")
    assert (bars(piece)[0], len(piece.notices)) == ({(4, 4)}, 1)


def test_real_performances_are_tracked(shared):
    entries = asap.performances(shared / "corpora/asap/validation")[:16]
    scores = []
    for entry in entries:
        piece = read_piece(entry.files[0])
        scores.append(
            f_measure(asap.read_beats(entry.files[1]).seconds, piece.seconds(beats_of(piece).seconds))
        )
    assert np.mean(scores) > 0.7
