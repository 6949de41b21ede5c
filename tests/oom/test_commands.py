import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from chordpath.cli.oom import app
from chordpath.files import InputError
from chordpath.oom import OOM, text
from chordpath.oom.model import summing_basis
from chordpath.oom.sources import random_oom
from chordpath.oom.symbols import START
from chordpath.oom.text import read_text


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def read(tmp_path, content, reader=read_text, **options):
    (tmp_path / "in.txt").write_bytes(content.encode())
    coded = reader([tmp_path / "in.txt"], **options).coded
    return " ".join(
        str(coded.symbols[code]) if code >= 0 else "|" if code == START else "?" for code in coded.codes
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("I V I\nii V\n", "| I V I | ii V"),
        ('\ufeff\r\n"I","V",I,,\r\n,,,\r\n\r\nii;\tV', "| I V I | ii V"),
        ("I,,V ? I", "| I ? V ? I"),
        ("up\ndown\n\nup\nup\n", "| up down up up"),
        ("Weather log\n\nday\n" + "up\nNaN\n" * 30, "|" + " up ?" * 30),
        ("abba\n", "| a b b a"),
        (">chr1 A. thaliana\r\nACgt\r\nNNa\r\n\r\n>chr2\r\nT\r\n", "| A C G T ? ? A | T"),
        ("; comment\n>protein\nMNLX\n", "| M N L ?"),
    ],
)
def test_text_as_people_save_it(tmp_path, content, expected):
    assert read(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('to\r\n\r\n"a"\r\n""\r\n', "| t o END | a END | END"),
        ("I V\nI\n", "| I V END | I END"),
        ("3 2\n2 1 0\n0\n1 1\n", "| 1 0 END | END | 1 END"),
        (">one\nAC\nG\n>two\nt\n", "| A C G END | T END"),
    ],
)
def test_whole_strings_as_people_save_them(tmp_path, content, expected):
    assert read(tmp_path, content, text.read_strings) == expected


def test_whole_words_are_fitted_sampled_and_scored(tmp_path):
    data, model = tmp_path / "words.txt", tmp_path / "model.json"
    data.write_text("the\ncat\nthe\n" * 200)
    assert "1,800 characters in 600 whole strings" in command("fit", data, "--whole", "--out", model).stdout
    assert float(command("score", model, data).stdout.split()[4]) == pytest.approx(0.918 / 4, abs=0.01)
    drawn = command("sample", model, "-n", 30).stdout
    assert len(drawn.splitlines()) == 30 and set(drawn.splitlines()) == {"the", "cat"}
    data.write_text(drawn)
    assert command("score", model, data).stdout.split()[5:7] == ["120", "0"]


def test_samples_are_utf_8_in_any_locale(tmp_path):
    replace(random_oom(2, 2), symbols=("B♭", "é")).save(tmp_path / "model.json")
    arguments = [sys.executable, "-m", "chordpath", "oom", "sample", tmp_path / "model.json"]
    output = subprocess.check_output(arguments, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert set(output.decode().split()) == {"B♭", "é"}


def test_ambiguous_lines_need_a_unit(tmp_path):
    with pytest.raises(InputError, match="--unit"):
        read(tmp_path, "abb\nba\n")
    assert read(tmp_path, "abb\nba\n", unit="characters") == "| a b b | b a"


def test_blocks_do_not_cut_words(tmp_path, monkeypatch):
    content = "one two,,three four\n" * 40
    whole = read(tmp_path, content)
    for size in range(100, 120):
        monkeypatch.setattr(text, "CHUNK", size)
        assert read(tmp_path, content) == whole


def test_sample_fit_score_plot(tmp_path):
    source, data, model = tmp_path / "source.json", tmp_path / "data.txt", tmp_path / "model.json"
    random_oom(12, 3).save(source)
    data.write_text(command("sample", source, "-n", 20_000).stdout)
    assert "20,000 words in 1 sequence" in command("fit", data, "--out", model).stdout
    true, learned = (float(command("score", path, data).stdout.split()[4]) for path in (source, model))
    assert learned == pytest.approx(true, abs=0.01)
    command("plot", model, data, "--out", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_scoring_goes_on_after_a_bad_file(tmp_path):
    random_oom(2, 2).save(tmp_path / "model.json")
    (tmp_path / "good.txt").write_text("0 1 1 0")
    result = command("score", tmp_path / "model.json", tmp_path / "absent.txt", tmp_path / "good.txt")
    assert result.exit_code == 1 and "absent.txt" in result.stderr and "good.txt" in result.stdout


@pytest.mark.parametrize("out", ["data.txt", "more.txt", "notes.json"])
def test_only_an_earlier_result_is_replaced(tmp_path, out):
    for name in ("data.txt", "more.txt", "notes.json"):
        (tmp_path / name).write_text("a b a")
    for _ in range(2):
        assert "as it is" in command("fit", tmp_path / "data.txt", "--out", tmp_path / out).stderr
    assert (tmp_path / out).read_text() == "a b a"
    (written,) = tmp_path.glob("*.oom*")
    assert OOM.load(written).symbols == ("a", "b")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not an OOM file"),
        ("[]", "not an OOM file"),
        ("[" * 100_000, "not an OOM file"),
        ('{"initial": [1]}', "no 'operators'"),
        ('{"operators": [[[1]]], "initial": [1], "version": 3}', "version 3"),
        ('{"operators": [[[1, 0]]], "initial": [1]}', "must be"),
        ('{"operators": [[[NaN]]], "initial": [1]}', "finite"),
        ('{"operators": [[[0.5]]], "initial": [1]}', "sum to 1"),
    ],
    ids=range(8),
)
def test_bad_model_files_are_named(tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(InputError, match=f"bad.json: .*{cause}"):
        OOM.load(tmp_path / "bad.json")


@pytest.mark.parametrize("weights", [[2, 3, 4], [1, 0, 0], [-1, 2, 0.5]])
def test_a_file_may_have_any_sum(tmp_path, weights):
    source = random_oom(2, 3)
    moved = source.transformed(np.linalg.inv(summing_basis(np.array(weights, float))))
    content = {"operators": moved.operators.tolist(), "initial": moved.initial.tolist(), "sum": weights}
    (tmp_path / "model.json").write_text(json.dumps(content))
    expected = weights @ moved.operators[1] @ moved.operators[0] @ moved.initial
    assert OOM.load(tmp_path / "model.json").probability([0, 1]) == pytest.approx(expected)
