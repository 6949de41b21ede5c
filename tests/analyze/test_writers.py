import csv
import json
import re
from dataclasses import replace
from io import BytesIO
from itertools import groupby

import mido
import mir_eval
import pytest
from lxml import etree
from music21 import converter
from pandas import DataFrame

from benchmarks.analyze import musicxml_schema
from chordpath import InputError, analyze, numeral
from chordpath.formats.chord_symbols import CHORDS_TRACK
from chordpath.formats.labels.reader import read_labels
from chordpath.formats.midi import smf
from chordpath.formats.pieces import read_piece
from chordpath.music.label import ADDED_TONES
from chordpath.music.pitch import pitch_class
from chordpath.report.statistics import corpus_statistics

PLACES = [(0, 3), (1, 1), (1, 2.5), (2, 1), (2, 3), (3, 1), (3, 3), (4, 4)]


def test_tsv_json_and_frame_hold_the_same_rows(awkward):
    header, *lines = awkward.render("tsv").decode().splitlines()
    assert header.split()[:7] == ["onset", "duration", "key", "tonicized_key", "root", "quality", "bass"]
    assert header.split()[7:13] == ["measure", "beat", "seconds", "numeral", "symbol", "confidence"]
    assert header.split()[13:] == ["cadence", "phrase_end", "movement", "cadence_confidence"]
    assert lines[3].split("\t")[13:] == ["PAC", "1", "1", "0.82"]
    assert lines[6].replace("\t", ",") == "8.0,3.5,a,d,A,dom7,C#,3,3.0,4.0,V65/iv,A7b9/C#,0.9,,,1,"
    document = json.loads(awkward.render("json"))
    assert [label.pop("runners_up") for label in document["labels"]][2] == [
        {"key": "C", "numeral": "V42", "symbol": "G7/F", "confidence": 0.25}
    ]
    assert awkward.to_frame().equals(DataFrame(document["labels"]))
    assert [(label["measure"], label["beat"]) for label in document["labels"]] == PLACES
    assert (document["version"], document["style"]) == (2, "classical")


def test_table_by_bar_marks_doubt_and_names_each_key_once(awkward):
    assert str(awkward).startswith("awkward.xml: mostly in A minor, classical style\n")
    assert [" ".join(line.split()) for line in str(awkward).splitlines()[3:7]] == [
        "0 C 3: V (G)",
        "1 1: I (C) 2.5: viiø43? (Bm7b5/F)",
        "2 1: I (C) PAC 82% ||",
        "a 3: V (E)",
    ]


def in_music21(score):
    """Each change of numeral or key, with its offset."""
    chords = score.parts[0].flatten().getElementsByClass("RomanNumeral")
    runs = groupby(chords, lambda chord: (chord.key.tonicPitchNameWithCase, chord.figure))
    return [(round(float(next(run).offset), 3), *name) for name, run in runs]


def in_words(spans, start=0):
    return [(round(span.onset - start, 3), str(span.label.key), numeral(span.label)) for span in spans]


@pytest.mark.parametrize("seed", range(12))
def test_music21_and_chordpath_read_romantext_at_our_offsets(ragged, seed, tmp_path):
    analysis = ragged(seed)
    path = analysis.write(tmp_path / "labels.rntxt")
    assert in_music21(converter.parse(path.read_text("utf-8"), format="romantext")) == in_words(
        analysis.spans
    )
    assert not re.search(r"^m\w+$", path.read_text("utf-8"), re.MULTILINE)
    assert in_words(read_labels(path, analysis.piece)) == in_words(analysis.spans)


def test_romantext_leaves_no_gap_in_the_numbers_for_music21_to_fill(awkward):
    awkward.piece.measures["number"][4:] += 3
    text = awkward.render("romantext").decode()
    assert in_music21(converter.parse(text, format="romantext")) == in_words(awkward.spans)
    assert "m2 I || b3 a: V\nNote: PAC on b1 (82%)\n" in text


def test_movements_are_told_apart(two_movements):
    opus = converter.parse(two_movements.render("romantext").decode(), format="romantext")
    spans = two_movements.spans
    assert [in_music21(score) for score in opus.scores] == [in_words(spans[:2]), in_words(spans[2:], 8)]
    assert two_movements.to_frame()["movement"].tolist() == [1, 1, 2, 2]
    assert "Movement 2: mostly in C major\n Bar" in str(two_movements)
    assert b"Movement: 2\nKey: C major\nTime: 3/4\n\n| F     | C |\n  C: IV" in two_movements.render("chart")
    assert b"Movement 2, C: IV (F)" in two_movements.render("midi")
    assert b'text="C: IV"' in two_movements.render("musicxml")
    assert [row["movement"] for row in table(two_movements, "dcml")] == ["1", "1", "2", "2"]


def test_pop_gets_its_own_numerals_where_music21_need_not_read_them(every_quality):
    pop = replace(every_quality, style="pop")
    for name in "table", "tsv", "json", "chart", "midi", "musicxml":
        assert b"Vsus4" in pop.render(name)
        assert b"Vsus4" not in every_quality.render(name)
    assert b"Vsus4" not in pop.render("romantext")


def table(analysis, name):
    return list(csv.DictReader(analysis.render(name).decode().splitlines(), delimiter="\t"))


def test_beats_follow_the_meter_and_the_pickup(awkward):
    beats = [(2 * float(row["seconds"]), row["mark"]) for row in table(awkward, "beats")]
    assert [time for time, _ in beats] == [0, 1, 2, 3, 4, 5, 6, 7, 7.5, 8, 8.5, 9.5, 10.5, 11.5]
    assert [time for time, mark in beats if mark == "db"] == [1, 4, 7, 8.5]


def test_a_clock_is_not_passed_off_as_bars(awkward):
    live = replace(awkward, piece=replace(awkward.piece, live=True))
    assert table(live, "beats") == []
    assert b"0:03.0   a      V (E)" in live.render("table")
    assert b"0:03.0" in live.render("chart")
    assert b"only a clock" in live.render("romantext")


def test_mir_eval_reads_lab(every_quality, tmp_path):
    late = replace(every_quality, spans=every_quality.spans[1:])
    intervals, labels = mir_eval.io.load_labeled_intervals(str(late.write(tmp_path / "out.lab")))
    assert (labels[0], intervals[0].tolist()) == ("N", [0, 1])
    assert intervals[1:].tolist() == [[span.onset / 2, span.end / 2] for span in late.spans]
    for text, span in zip(labels[1:], late.spans, strict=True):
        root, tones, bass = mir_eval.chord.encode(text, reduce_extended_chords=True)
        expected = {
            *span.label.tones,
            span.label.bass,
            *(span.label.root + ADDED_TONES[n] for n in span.added),
        }
        assert set((tones.nonzero()[0] + root) % 12) == set(map(pitch_class, expected)), text
        assert (root + bass) % 12 == pitch_class(span.label.bass)


def test_dcml_is_in_the_standard_syntax(awkward, every_quality):
    rows = table(awkward, "dcml")
    labels = "C.V{ I vii%43 I|PAC} vi.V i V65(+9)/iv Ger"
    assert [row["label"] for row in rows] == labels.split()
    assert [rows[4][name] for name in ("mc", "mn", "mc_onset", "mn_onset")] == ["4", "2", "0", "1/2"]
    assert (rows[-1]["chord_tones"], rows[-1]["relativeroot"]) == ("-4, 0, -3, 6", "V")
    assert {"V(4)", "V7(4)", "I(^2)", "I(+6)", "V(64)", "V[IV]"} < {
        r["label"] for r in table(every_quality, "dcml")
    }


def test_a_chart_has_four_bars_to_a_line_and_numerals_beneath(awkward):
    assert awkward.render("chart").decode().splitlines()[2:11] == [
        "Key: A minor",
        "Time: 3/4",
        "Pickup: 1",
        "",
        "| G             |",
        "  C: V",
        "",
        "| C /_Bm7b5/F / | C            / E    | 3/8 Am / A7b9/C# | 4/4 A7b9/C# / / F7    |",
        "  I viiø43?       I PAC 82% //   a: V       i    V65/iv        V65/iv      Ger65",
    ]


@pytest.mark.parametrize("name", ["labels.rntxt", "labels.tsv"])
def test_results_read_back_as_labels(awkward, tmp_path, name):
    spans = read_labels(awkward.write(tmp_path / name), awkward.piece)
    assert [(span.onset, span.label) for span in spans] == [
        (span.onset, span.label) for span in awkward.spans
    ]


def test_musicxml_has_each_label_at_its_time_and_keeps_the_score(awkward, tmp_path):
    path = awkward.write(tmp_path / "out.musicxml")
    found = converter.parse(path, forceSource=True).parts[1].flatten().getElementsByClass("ChordSymbol")
    assert [(h.offset, h.romanNumeral.figure) for h in found] == [
        (at, n) for at, _, n in in_words(awkward.spans)
    ]
    assert not found.getElementsByClass("NoChord")
    score = etree.parse(path)
    assert score.xpath("//harmony/kind[last()]/@text")[3:6] == ["I", "a: V", "i"]  # What MuseScore shows.
    assert score.xpath("//direction//words/text()") == ["PAC 82% ||"]
    assert score.xpath("//offset/text()") == ["3", "2", "6"]  # MuseScore reads only whole numbers.
    assert score.xpath("//measure/*/@id") == []  # MusicXML 3.0 has none.
    assert b"<!-- mine -->" in path.read_bytes()
    assert read_piece(path).notes.tolist() == awkward.piece.notes.tolist()


def test_music21_reads_the_chord_symbols_and_numerals_of_every_quality(every_quality):
    score = converter.parse(every_quality.render("musicxml", symbols=True), format="musicxml")
    found = score.flatten().getElementsByClass("ChordSymbol")
    symbols, numerals = ([h for h in found if h.placement == side] for side in ("above", "below"))
    assert [h.romanNumeral.figure for h in numerals] == [numeral(span.label) for span in every_quality.spans]
    for chord, span in zip(symbols, every_quality.spans, strict=True):
        expected = {
            *span.label.tones,
            span.label.bass,
            *(span.label.root + ADDED_TONES[n] for n in span.added),
        }
        assert chord.offset == span.onset
        if span.label.quality not in ("it6", "other"):  # Their symbols name a fifth.
            assert set(chord.pitchClasses) == set(map(pitch_class, expected)), chord


def test_musicxml_is_valid(awkward, every_quality, shared):
    for analysis in awkward, every_quality:
        musicxml_schema(shared / "schemas").assertValid(
            etree.fromstring(analysis.render("musicxml", symbols=True))
        )


def test_midi_key_signatures_stay_within_seven(awkward):
    awkward.piece.measures["signature"] = [8, -9, 7, -7, 0, 14]
    conductor = mido.MidiFile(file=BytesIO(awkward.render("midi"))).tracks[0]
    assert [m.key for m in conductor if m.type == "key_signature"] == ["Ab", "A", "C#", "Cb", "C", "D"]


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
    assert chords.name == CHORDS_TRACK
    assert markers[3:6] == [(4, "I (C) PAC 82% ||"), (6, "a: V (E)"), (7, "i (Am)")]
    assert (sounding[8][0], set(sounding[8])) == (1, {9, 1, 4, 7, 10})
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
