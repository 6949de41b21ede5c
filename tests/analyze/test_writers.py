import json
from dataclasses import replace

import mido
import pytest
from lxml import etree
from music21 import converter

from chordpath import InputError, analyze
from chordpath.formats.labels.reader import read_labels
from chordpath.formats.midi import smf
from chordpath.formats.midi.chords import TRACK_NAME
from chordpath.formats.pieces import read_piece
from chordpath.report.statistics import corpus_statistics

PLACES = [(0, 3), (1, 1), (1, 2.5), (2, 1), (2, 3), (3, 1), (3, 3), (4, 4)]
NUMERALS = ["V", "I", "viiø43", "I", "V", "i", "V65/iv", "Ger65"]


def test_tsv_json_and_frame_hold_the_same_rows(awkward):
    header, *lines = awkward.render("tsv").decode().splitlines()
    assert header.split()[:7] == ["onset", "duration", "key", "tonicized_key", "root", "quality", "bass"]
    assert header.split()[7:] == ["measure", "beat", "seconds", "numeral", "symbol", "confidence"]
    assert lines[6].replace("\t", " ") == "8.0 3.5 a d A dom7 C# 3 3.0 4.0 V65/iv A7/C# 0.9"
    labels = json.loads(awkward.render("json"))["labels"]
    assert [label.pop("runners_up") for label in labels][2] == [
        {"key": "C", "numeral": "V42", "symbol": "G7/F", "confidence": 0.25}
    ]
    assert labels == awkward.to_frame().to_dict("records")
    assert [(label["measure"], label["beat"]) for label in labels] == PLACES


def test_table_by_bar_marks_doubt_and_names_each_key_once(awkward):
    assert [" ".join(line.split()) for line in str(awkward).splitlines()[3:7]] == [
        "0 C 3: V (G)",
        "1 1: I (C) 2.5: viiø43? (Bm7b5/F)",
        "2 1: I (C)",
        "a 3: V (E)",
    ]


def test_music21_reads_romantext_at_the_same_bars_and_beats(awkward):
    score = converter.parse(awkward.render("romantext").decode(), format="romantext")
    chords = [chord for chord in score.recurse().getElementsByClass("RomanNumeral") if chord.lyric]
    assert [(chord.measureNumber, chord.beat) for chord in chords] == PLACES
    assert [chord.key.tonicPitchNameWithCase for chord in chords] == list("CCCCaaaa")
    assert [chord.bass().name for chord in chords] == ["G", "C", "F", "C", "E", "A", "C#", "F"]


@pytest.mark.parametrize("name", ["labels.rntxt", "labels.tsv"])
def test_results_read_back_as_labels(awkward, tmp_path, name):
    spans = read_labels(awkward.write(tmp_path / name), awkward.piece)
    assert [(span.onset, span.label) for span in spans] == [
        (span.onset, span.label) for span in awkward.spans
    ]


def test_musicxml_has_each_label_at_its_time_and_keeps_the_score(awkward, tmp_path):
    path = awkward.write(tmp_path / "out.musicxml")
    found = converter.parse(path, forceSource=True).parts[1].flatten().getElementsByClass("ChordSymbol")
    assert [(h.offset, h.chordKindStr) for h in found if h.chordKindStr.endswith(":")] == [
        (0, "C:"),
        (6, "a:"),
    ]
    assert [h.offset for h in found if not h.chordKindStr.endswith(":")] == [s.onset for s in awkward.spans]
    score = etree.parse(path)
    assert score.xpath("//function/text()") == NUMERALS
    assert score.xpath("//offset/text()") == ["3", "2", "6"]  # MuseScore reads only whole numbers.
    assert b"<!-- mine -->" in path.read_bytes()
    assert read_piece(path).notes.tolist() == awkward.piece.notes.tolist()


def test_labelling_a_result_again_replaces_its_labels(awkward, tmp_path):
    for suffix in ".musicxml", ".mid":
        first = awkward.write(tmp_path / f"first{suffix}")
        assert replace(awkward, source=first).render(suffix) == first.read_bytes()
    assert len(analyze(first).piece.notes) == len(awkward.piece.notes)


def test_midi_has_a_track_of_chords_and_markers(awkward, tmp_path):
    midi = mido.MidiFile(awkward.write(tmp_path / "out.mid"))
    *music, chords = midi.tracks
    ticks, markers, sounding = 0, [], {}
    for message in chords:
        ticks += message.time
        if message.type == "marker":
            markers.append((ticks / midi.ticks_per_beat, message.text))
        elif message.type == "note_on":
            sounding.setdefault(ticks / midi.ticks_per_beat, []).append(message.note % 12)
    assert chords.name == TRACK_NAME
    assert markers[3:6] == [(4, "I (C)"), (6, "a: V (E)"), (7, "i (Am)")]
    assert (sounding[8][0], set(sounding[8])) == (1, {9, 1, 4, 7})
    channels = [{m.channel for m in track if m.type == "note_on"} for track in (*music, chords)]
    assert channels[-1].isdisjoint({9}.union(*channels[:-1]))


@pytest.mark.parametrize(("layout", "channels"), [(1, [0]), (2, [0]), (1, range(16))])
def test_midi_input_sounds_as_before(tmp_path, layout, channels):
    original = mido.MidiFile(type=layout)
    for pitch in 60, 64, 67:
        track = original.add_track()
        track.extend(mido.Message("note_on", note=pitch, channel=n, velocity=33) for n in channels)
        track.extend(mido.Message("note_off", note=pitch, channel=n, time=960 * (n == 0)) for n in channels)
    original.save(tmp_path / "in.mid")
    out = analyze(tmp_path / "in.mid").write(tmp_path / "out.mid")
    before, after = (smf.open_midi(path).tracks for path in (tmp_path / "in.mid", out))
    assert [track.messages.tolist() for track in after[:-1]] == [track.messages.tolist() for track in before]


def test_write_spares_its_source_and_notices_a_changed_one(awkward, tmp_path):
    with pytest.raises(InputError, match="is the file that was analysed"):
        awkward.write(awkward.source)
    with pytest.raises(InputError, match="not a format"):
        awkward.write(tmp_path / "out.pdf")
    awkward.source.write_text("<score-partwise/>")
    with pytest.raises(InputError, match="has changed"):
        awkward.write(tmp_path / "out.musicxml")


def test_corpus_statistics(awkward, tmp_path):
    short = replace(awkward, spans=awkward.spans[:2]).write(tmp_path / "short.tsv")
    tables = corpus_statistics({"whole": awkward.write(tmp_path / "whole.tsv"), "short": short})
    pieces = tables["pieces"][["piece", "key", "labels", "modulations", "doubtful_percent"]]
    assert pieces.to_numpy().tolist() == [["whole", "a", 8, 1, 12], ["short", "C", 2, 0, 0]]
    assert tables["keys"].to_numpy().tolist() == [["C", 8.5, 2, 56.67], ["a", 6.5, 1, 43.33]]
    assert tables["numerals"].iloc[0].tolist() == ["major", "I", 5, 2, 58.82]
    assert tables["progressions"].iloc[0].tolist() == ["major", "V", "I", 2, 2, 50]
    assert tables["progressions"]["count"].sum() == 7  # None across a change of key, or from piece to piece.
    assert tables["modulations"].to_numpy().tolist() == [["major", "vi", 1, 1, 100]]
    assert all(table.empty for table in corpus_statistics({}).values())
