import random
from dataclasses import replace

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.formats.labels.pins import Settings, as_pins
from chordpath.formats.labels.reader import read_label_file, read_settings
from chordpath.formats.midi.writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.music.label import Key, Mark
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import NOTE, TEMPO, UNSPELLED
from chordpath.music.symbols import parse_symbol

C, G = Key(0, False), Key(1, False)
V7 = parse_numeral("V7", C)


def random_mark(rng, onset):
    end = rng.choice([None, onset + rng.choice([1 / 3, 1, 6])])
    key = Key(rng.randrange(-6, 7), rng.random() < 0.5)
    label = parse_numeral(rng.choice(["I", "IV/5", "V65/V", "Ger65", "Vsus4", "Cad64", "IVdom7"]), key)
    chord = parse_symbol(rng.choice(["C", "F#m7b5", "G13", "F/G", "Bb6/9"]))
    return rng.choice(
        [
            Mark(onset, key, label, end=end, cadence=rng.choice([None, "PAC", ""])),
            Mark(onset, key, end=end),
            Mark(onset, rng.choice([key, None]), chord=chord, end=end),
            Mark(onset, None, cadence=rng.choice(["HC", ""])),
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_any_pins_read_back(write, piece, seed):
    rng = random.Random(seed)
    marks = [random_mark(rng, third / 3) for third in sorted(rng.sample(range(54), 12))]
    read = read_label_file(write("a.tsv", as_pins(piece, marks, pop=seed % 2)), piece).marks
    assert [(*mark[1:4], mark.cadence) for mark in read] == [(*mark[1:4], mark.cadence) for mark in marks]
    assert [(m.onset, m.end or -1) for m in read] == [
        pytest.approx((m.onset, m.end or -1), abs=1e-5) for m in marks
    ]


def test_a_key_a_chord_and_a_cadence_may_share_a_moment(write, piece):
    marks = [Mark(1, C, end=17), Mark(1, C, V7, parse_symbol("G13"), 3), Mark(1, None, cadence="HC")]
    assert read_label_file(write("a.tsv", as_pins(piece, marks)), piece).marks == marks


def test_settings_read_back_without_the_piece_or_any_pin(write, piece):
    settings = Settings("a b.mid", "pop", "3/4", 1.5, ('Flûte "2", left', "3"))
    path = write("a.tsv", as_pins(piece, [], settings))
    assert (read_settings(path), read_label_file(path, piece).marks) == (settings, [])
    assert read_settings(write("b.csv", "# style: late\nbar,key\n1,C")) == Settings()


def test_a_pin_of_version_one_holds_only_its_moment(write, piece):
    path = write("pins.tsv", "onset\tmeasure\tbeat\tkey\tnumeral\n1\t1\t1\tC\tV7\n5\t2\t1\tG\t\n")
    assert read_label_file(path, piece).marks == [Mark(1, C, V7), Mark(5, G)]


@pytest.mark.parametrize(
    "text",
    [
        "bar,key,numeral\n2-3,C,V7",
        "bar,end bar,key,numeral\n2,3,C,V7",
        "bar,beat,end bar,end beat,key,numeral\n2,1,4,1,C,V7",
        "bar,beat,duration,key,numeral\n2,1,8,C,V7",
        "onset,end,key,numeral\n5,13,C,V7",
        "seconds,length,key,numeral\n2.5,4,C,V7",
        "time,end,key,numeral\n0:02.51,0:06.5,C,V7",
    ],
)
def test_ways_to_give_a_span(write, piece, text):
    assert read_label_file(write("a.csv", text), piece).marks == [Mark(5, C, V7, end=13)]


def test_another_pieces_pins_are_refused_but_a_renamed_or_edited_piece_keeps_its_own(write, piece):
    path = write("a.tsv", as_pins(piece, [Mark(1, C)], Settings("hymn.mid")))
    other = piece.transposed(2)
    with pytest.raises(InputError, match=r"belongs to hymn\.mid, not to waltz\.mid"):
        read_label_file(path, other, "waltz.mid")
    assert read_label_file(path, piece, "renamed.mid").notices == []
    assert "other notes" in read_label_file(path, other, "hymn.mxl").notices[0]


def test_a_later_version_is_refused(write, piece):
    with pytest.raises(InputError, match="has version 3"):
        read_label_file(write("a.tsv", as_pins(piece, []).replace("pins: 2", "pins: 3")), piece)


def test_pins_follow_their_seconds_when_the_beats_are_found_anew(write, piece):
    def played(seconds_per_quarter):
        onsets = np.array([0, 0.9, 2.1, 3.3]) / seconds_per_quarter
        notes = np.array([(onset, 1, 60, UNSPELLED, 0) for onset in onsets], NOTE)
        return replace(piece, notes=notes, tempos=np.array([(0, seconds_per_quarter)], TEMPO))

    path = write("a.tsv", as_pins(played(0.5), [Mark(1.8, C, V7, end=4.2), Mark(4.2, G)]))
    file = read_label_file(path, played(0.3))
    assert [(mark.onset, mark.end) for mark in file.marks] == [
        pytest.approx((3, 7)),
        (pytest.approx(7), None),
    ]
    assert "by their seconds" in file.notices[0]


def test_pins_of_version_one_stay_on_their_notes_when_a_midi_file_gets_new_bars(write, bars, tmp_path):
    notes = np.array([(onset, 1, 60 + onset, UNSPELLED, 0) for onset in range(12)], NOTE)
    write_piece(replace(bars((4, 1), (4, 2), (4, 3)), notes=notes), tmp_path / "a.mid")
    path = write("pins.tsv", "onset\tmeasure\tbeat\tkey\tnumeral\n4\t2\t1\tC\tV7\n")
    file = read_label_file(path, read_piece(tmp_path / "a.mid", meter="3/4", pickup=0), tmp_path / "a.mid")
    assert file.marks == [Mark(4, C, V7)]


def test_movements(write, bars):
    piece = replace(bars((4, 1), (4, 2), (4, 1), (4, 2)), movements=(0, 2))
    for name, text in ("a.csv", "movement,bar,key\n2,2,G"), ("a.txt", "Movement: 2\nm2 G:"):
        assert read_label_file(write(name, text), piece).marks == [Mark(12, G)]
    with pytest.raises(InputError, match="no measure 2 in movement 3"):
        read_label_file(write("a.csv", "movement,bar,key\n3,2,G"), piece)
    assert read_label_file(write("a.txt", "Movement: 3\nm2 G:"), bars((4, 1), (4, 2))).marks == [Mark(4, G)]
