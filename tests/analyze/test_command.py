import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from music21 import corpus
from typer.testing import CliRunner

import chordpath
from chordpath.cli import app
from chordpath.formats.labels.pins import Settings, as_pins


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)


def test_bad_files_are_named_and_stop_nothing(chorale, tmp_path):
    pieces, out = tmp_path / "pieces", tmp_path / "out"
    (pieces / "nothing").mkdir(parents=True)
    shutil.copy(chorale, pieces / "good.mxl")
    (pieces / "cut.mxl").write_bytes(chorale.read_bytes()[:500])
    (pieces / "empty.mid").touch()
    (pieces / "text.mid").write_text("not music")
    run = python("-m", "chordpath", "analyze", pieces, pieces / "nothing", "absent.mid", "--out", out)
    assert run.returncode == 1
    assert [path.name for path in out.iterdir()] == ["good.tsv"]
    for cause in "cut.mxl: is cut short", "empty.mid: is empty", "text.mid: is not", "absent.mid: No such":
        assert cause in run.stderr
    assert "nothing: holds no files" in run.stderr
    assert "Analysed 1 of 6 files" in run.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--format", "pdf"], "not a format"),
        (["--format", "midi"], "add --out"),
        (["--key", "H"], "not a key"),
        (["--without", "Tuba"], "has no part 'Tuba'"),
        (["--model", "absent"], "absent"),
        (["--style", "baroque"], "not a style"),
        (["--meter", "waltz"], "such as 3/4"),
        (["--chords", "C | H"], "not a chord symbol"),
        (["--pin", "absent.txt"], "absent.txt"),
        (["other.mid", "--pin", "pins.txt"], "corrects one piece"),
    ],
)
def test_bad_options_name_their_cause(chorale, options, cause):
    run = CliRunner().invoke(app, ["analyze", str(chorale), *options])
    assert run.exit_code == 1
    assert cause in run.output + str(run.exception)


def test_steering(chorale, tmp_path):
    def table(**options):
        return chordpath.analyze(chorale, **options).to_frame()

    assert set(table(key="D major")["key"]) == {"D"}
    assert set(table(level="measure")["beat"][1:]) == {1}
    assert set(chordpath.analyze(chorale, without_parts=["alto", 4]).piece.notes["part"]) == {0, 2}
    (pins := tmp_path / "pins.csv").write_text("measure,beat,key,numeral\n2,1,A,ii6\n3,1,Eb,I\n")
    run = CliRunner().invoke(
        app, ["analyze", str(chorale), "--pin", str(pins), "--key", "A", "-f", "romantext"]
    )
    assert "m2 ii6" in run.stdout
    assert "the pin Eb: I at bar 3, beat 1 could not be met" in run.stderr


def test_a_stream_is_analysed_like_its_file(chorale):
    of_stream, of_file = chordpath.analyze(corpus.parse("bach/bwv66.6")), chordpath.analyze(chorale)
    assert [span.label for span in of_stream.spans] == [span.label for span in of_file.spans]
    assert of_stream._repr_html_().startswith('<iframe srcdoc="&lt;!doctype html&gt;')


def command(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)])


def numerals(analysis):
    return " ".join(analysis.to_frame()["numeral"])


@pytest.fixture
def lead_sheet(tmp_path):
    path = tmp_path / "song.abc"
    path.write_text('X:1\nM:4/4\nL:1/2\nK:C\n"C"EG|"Am"Ec|"F"Ac|"G"GB|"Am"cE|"Dm7"FA|"G7"BF|"C"c2|')
    return path


def test_chord_symbols_decide_unless_they_are_ignored(lead_sheet):
    run = command(lead_sheet, "--format", "chart")
    assert numerals(chordpath.analyze(lead_sheet)) == "I vi IV V vi ii7 V7 I"
    assert (run.stderr.count("\n"), "--ignore-symbols" in run.stderr) == (1, True)
    bare = lead_sheet.with_name("bare.abc")
    bare.write_text(re.sub('"[^"]*"', "", lead_sheet.read_text()))
    ignored = command(lead_sheet, "--ignore-symbols", "--format", "tsv")
    assert (ignored.stdout, ignored.stderr) == (command(bare, "--format", "tsv").stdout, "")
    assert ignored.stdout != command(lead_sheet, "--format", "tsv").stdout


def test_a_pin_overrules_a_symbol(lead_sheet):
    chord = chordpath.parse_numeral("ii", key := chordpath.Key.parse("C"))
    pins = [chordpath.Mark(10, key, chord), chordpath.Mark(16, key, chord, end=18)]
    analysis = chordpath.analyze(lead_sheet, pins=pins, key="C")
    assert numerals(analysis) == "I vi IV ii V ii vi ii7 V7 I"
    assert (list(analysis.pins), len(analysis.notices)) == (pins, 1)


def test_each_tune_of_a_book_has_its_own_result(tmp_path):
    tunes = {1: "K:C\nCEGc|", 2: "K:C\nz4|", 7: "K:G\nGBdg|"}
    (book := tmp_path / "book.abc").write_text(
        "\n\n".join(f"X:{x}\nM:4/4\nL:1/4\n{t}" for x, t in tunes.items())
    )
    run = command(book, "--out", tmp_path, "--jobs", 1)
    assert sorted(path.name for path in tmp_path.glob("*.tsv")) == ["book.1.tsv", "book.7.tsv"]
    assert (run.exit_code, f"error: {book}: tune 2: has no pitched notes\n" in run.stderr) == (1, True)
    assert command(book, "--tune", 7).stdout.startswith("book.abc, tune 7: mostly in G major")
    assert command(book, "--tune", 7, "-f", "chart").stdout.startswith("Title: book, tune 7\n")
    assert "tune '9'" in command(book, "--tune", 9).stderr


def test_typed_chords_are_pop_and_take_a_meter_and_a_pickup(tmp_path):
    options = "--chords", "G7 | C | Bb F | C", "--meter", "3/4", "--pickup", 1
    run = command(*options, "--out", tmp_path, "--format", "beats,json")
    document = json.loads((tmp_path / "chords.json").read_bytes())
    places = [(label["measure"], label["beat"], label["symbol"]) for label in document["labels"]]
    assert places == [(0, 3, "G7"), (1, 1, "C"), (2, 1, "Bb"), (2, 3, "F"), (3, 1, "C")]
    assert (document["style"], "(pop style)" in run.stderr) == ("pop", True)
    assert (tmp_path / "chords.beats").read_text().split()[3::2][:5] == ["b", "db", "b", "b", "db"]


def test_a_pins_file_brings_its_settings(chorale, tmp_path):
    settings = Settings(style="pop", without_parts=("Alto",))
    piece = chordpath.read_piece(chorale, without_parts=["Alto"])
    (pins := tmp_path / "pins.tsv").write_text(as_pins(piece, [], settings))
    analysis = chordpath.analyze(chorale, pins=pins)
    assert (analysis.style, set(analysis.piece.notes["part"])) == ("pop", {0, 2, 3})
    assert analysis.notices == [f"took from {pins}: style pop, without Alto"]
    assert chordpath.analyze(chorale, pins=pins, style="chorale").style == "chorale"


@pytest.mark.parametrize("module", ["analysis", "batch", "music.label"])
def test_the_examples_in_the_docstrings(module):
    failed, tried = doctest.testmod(import_module(f"chordpath.{module}"))
    assert (failed, tried > 0) == (0, True)
