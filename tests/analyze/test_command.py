import os
import shutil
import subprocess
import sys

import pytest
from music21 import corpus
from typer.testing import CliRunner

import chordpath
from chordpath.cli import app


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
