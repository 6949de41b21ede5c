"""The works that music21 ships, read as files, as streams, and back from MIDI."""

import mido
import numpy as np
import pytest
from music21 import chord, corpus, harmony, instrument, meter, note, stream

from chordpath.formats.midi.writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.music.performance import as_if_played

WORKS = [
    "bach/bwv66.6",
    "bach/bwv269",
    "bach/bwv347",
    "monteverdi/madrigal.3.1.mxl",
    "schumann_clara/polonaise_op1n1",
]


def heard(piece):
    return np.array(sorted(np.array(piece.notes[["onset", "pitch", "duration"]].tolist()).round(4).tolist()))


@pytest.fixture(scope="module")
def chorale():
    return read_piece(corpus.getWork(WORKS[0]))


@pytest.mark.parametrize("work", WORKS[:3])
def test_a_stream_reads_like_its_file(work):
    ours, theirs = read_piece(corpus.getWork(work)), read_piece(corpus.parse(work, forceSource=True))
    np.testing.assert_array_equal(heard(ours), heard(theirs))
    for field in ("onset", "offset", "numerator", "signature"):
        np.testing.assert_array_equal(ours.measures[field], theirs.measures[field])
    assert ours.parts == theirs.parts


def test_a_stream_without_measures_keeps_its_offsets():
    music = stream.Stream([meter.TimeSignature("3/4")])
    music.insert(0, harmony.ChordSymbol("F#7"))
    music.append([chord.Chord("C4 E4", quarterLength=4), note.Unpitched(), note.Note("G4")])
    piece = read_piece(music)
    assert heard(piece).tolist() == [[0, 60, 4], [0, 64, 4], [5, 67, 1]]
    assert piece.measures[["onset", "number"]].tolist() == [(0, 1), (3, 2)]


def test_a_stream_is_read_at_sounding_pitch_and_left_alone():
    part = stream.Part([instrument.Clarinet(), note.Note("D5")])
    part.atSoundingPitch = False
    assert read_piece(stream.Score([part])).notes["pitch"].tolist() == [72]
    assert part.notes[0].nameWithOctave == "D5"


@pytest.mark.parametrize("work", WORKS)
def test_midi_keeps_notes_bars_and_tempo(work, tmp_path):
    piece = read_piece(corpus.getWork(work))
    write_piece(piece, tmp_path / "piece.mid")
    back = read_piece(tmp_path / "piece.mid")
    np.testing.assert_allclose(heard(back), heard(piece))
    for field in ("onset", "number", "offset", "numerator", "denominator", "signature"):
        np.testing.assert_allclose(back.measures[field], piece.measures[field][: len(back.measures)])
    assert (back.parts, back.title) == (piece.parts, piece.title)
    seconds = piece.seconds(np.array([piece.end]))
    assert back.seconds(np.array([back.end])) == pytest.approx(seconds, rel=1e-5)
    assert [mido.MidiFile(tmp_path / "piece.mid").length] == pytest.approx(seconds, rel=1e-5)


def test_a_performance_follows_its_warp_and_reads_back_live(chorale, tmp_path):
    played, warp = as_if_played(chorale, seed=3)
    errors = np.sort(played.notes["onset"]) - warp(chorale.notes["onset"])
    assert 0.02 < played.seconds(errors).std() < 0.04
    assert np.diff(warp(np.arange(36))).std() > 0.03
    assert not played.spelled
    np.testing.assert_array_equal(played.notes, as_if_played(chorale, seed=3)[0].notes)
    write_piece(played, tmp_path / "played.mid")
    assert read_piece(tmp_path / "played.mid").performed
