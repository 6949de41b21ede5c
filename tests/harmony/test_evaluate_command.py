import json
import subprocess
import sys

import mir_eval
import pytest
from typer.testing import CliRunner

import chordpath
from chordpath.cli import app
from chordpath.corpora.music21_works import write_pairs
from chordpath.files import InputError
from chordpath.formats.labels.reader import read_labels

REFERENCE = """onset duration key tonicized_key root quality bass
0 3 C C C maj C
3 1 C C G dom7 B
""".replace(" ", "\t")
ANALYSIS = """onset key tonicized_key root quality bass
1 C C C maj C
3 C C G maj B
""".replace(" ", "\t")


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)])


def scores(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


@pytest.fixture
def folders(tmp_path):
    for name, text in {"truth/a": REFERENCE, "truth/b": REFERENCE, "guess/a": ANALYSIS}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.tsv").write_text(text)
    return tmp_path / "truth", tmp_path / "guess"


def test_time_and_pieces_with_no_analysis_are_wrong(folders):
    result = scores(*folders)
    assert (result["pieces"], result["missing"], result["rn"], result["root"]) == (2, 1, 25, 37.5)
    shown = run(*folders, "--by-piece")
    assert ["rn", "25.0", "0.0", "to", "50.0"] in map(str.split, shown.stdout.splitlines())
    assert "b has no analysis" in shown.stderr


def test_two_files_or_a_list_choose_the_pieces(folders, tmp_path):
    truth, guess = folders
    assert scores(truth / "b.tsv", guess / "a.tsv")["rn"] == 50
    (tmp_path / "names").write_text("a\n\n")
    assert scores(*folders, "--only", tmp_path / "names")["rn"] == 50


def test_a_bad_file_is_named_and_the_rest_are_scored(folders):
    (folders[1] / "b.tsv").write_text(ANALYSIS.replace("G", "H"))
    result = run(*folders, "--json")
    assert result.exit_code == 1
    assert "b.tsv: line 3: 'H' is not a pitch" in result.stderr
    assert json.loads(result.stdout)["rn"] == 25


def test_a_spreadsheets_copy_reads_the_same(folders, tmp_path):
    header, first, second = REFERENCE.replace("\t", ";").splitlines()
    (tmp_path / "copy.csv").write_text(f"Sonata\n{header.upper()}\n{second}\n\n0,0{first[1:]}\n", "utf-8-sig")
    assert read_labels(tmp_path / "copy.csv") == read_labels(folders[0] / "a.tsv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ANALYSIS.replace("1", "nan"), "onset 'nan'"),
        (ANALYSIS.replace("maj", "sus"), "quality 'sus'"),
        ("", "header"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    (tmp_path / "a.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "a.tsv")


@pytest.mark.parametrize("model", ["paper", "music21"])
def test_a_model_is_scored_on_a_corpus(tmp_path, model):
    write_pairs(["bach/001"], tmp_path)
    result = scores(tmp_path, "--model", model)
    assert [row["piece"] for row in result["by_piece"]] == ["bach/001"]
    assert min(result["key"], result["root"]) > 70


def test_it_agrees_with_the_benchmarks_scorer(shared):
    folders = shared / "benchmark/reference/test", shared / "benchmark/augmentednet"
    command = [sys.executable, shared / "benchmark/score.py", *folders, "--json"]
    theirs, ours = json.loads(subprocess.check_output(command)), scores(*folders)
    assert {name: round(ours[name], 1) for name in theirs} == theirs


def written(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("_", ".")).write_text(text)
    return [folder / name.replace("_", ".") for name in texts]


def test_a_corrected_numeral_counts(tmp_path):
    table = "onset,duration,key,tonicized_key,root,quality,bass,numeral,symbol\n"
    table += "0,3,C,C,C,maj,C,I,C\n3,1,C,C,G,maj,G,V,G\n"
    assert scores(*written(tmp_path, a_csv=table.replace(",I,", ",vi,"), b_csv=table))["rn"] == 25


def test_labels_by_bar_need_their_piece(tmp_path):
    files = written(tmp_path, a_rntxt="m1 C: I\nm2 V", b_tsv=ANALYSIS)
    with pytest.raises(InputError, match="give --piece"):
        chordpath.evaluate(*files)
    (tune,) = written(tmp_path, tune_abc="X:1\nM:3/4\nL:1/4\nK:C\nCEG|GBd|")
    assert scores(*files, "--piece", tune)["root"] == pytest.approx(500 / 6)
    tune.rename(tmp_path / "a.abc")
    assert chordpath.evaluate(*files).pooled()["root"] == pytest.approx(500 / 6)


def test_lab_files_get_the_measures_of_mir_eval(tmp_path):
    files = written(
        tmp_path,
        a_lab="0 1 N\n1 3 C:maj\n3 4 A:min7/b3\n4 5 E:5\n5 6 X\n6 8 G:7",
        b_lab="0 0.5 N\n0.5 3.5 C:maj\n3.5 6.5 A:min\n6.5 7.5 G:maj",
    )
    theirs = mir_eval.chord.evaluate(
        *(part for file in files for part in mir_eval.io.load_labeled_intervals(str(file)))
    )
    ours = scores(*files)
    assert ours["mir_eval"] == pytest.approx({name: 100 * score for name, score in theirs.items()})
    assert (ours["root"], ours["key"], ours["rn"], ours["unit"]) == (
        pytest.approx(350 / 6),
        None,
        None,
        "seconds",
    )
    assert "majmin" in run(*files).stdout


def test_a_model_never_sees_the_chord_symbols(tmp_path):
    tune = "X:1\nM:4/4\nL:1/4\nK:C\n{}[C,EGc]4|{}[F,FAc]4|{}[G,DGB]4|{}[C,EGc]4|"
    written(tmp_path, a_abc=tune.format(*['"F#m"'] * 4))
    result = chordpath.evaluate(tmp_path)
    assert result.pooled()["root"] == 0
    assert "took its chord symbols as the labels" in result.notices[0]


def test_seen_and_unseen_pieces_are_given_apart(tmp_path, monkeypatch):
    write_pairs(["bach/001", "bach/002"], tmp_path)
    monkeypatch.setattr(chordpath.Model, "seen", lambda _, labelled: labelled.name == "bach/001")
    result = scores(tmp_path, "--model", "paper")
    assert [result[group]["rn"] for group in ("seen", "unseen")] == [row["rn"] for row in result["by_piece"]]
    assert run(tmp_path, "--model", "paper").stdout.startswith("Unseen")


def test_analyses_of_one_performance_with_other_beats_are_compared_in_seconds(tmp_path):
    table = "onset,seconds,key,numeral\n0,0.4,C,I\n{},1.3,C,V\n{},2.9,C,I\n"
    result = chordpath.evaluate(*written(tmp_path, a_csv=table.format(1, 3), b_csv=table.format(2, 6)))
    assert (result.unit, result.pooled()["rn"]) == ("seconds", 100)


def test_a_linked_folder_is_scored_and_a_broken_link_is_named(tmp_path):
    for folder in "kept", "reference", "analysis":
        (tmp_path / folder).mkdir()
    (tmp_path / "kept/song.lab").write_text("0 2 C:maj\n2 4 G:maj\n")
    for folder in "reference", "analysis":
        (tmp_path / folder / "songs").symlink_to(tmp_path / "kept")
    (tmp_path / "reference/gone").symlink_to(tmp_path / "nowhere")
    result = chordpath.evaluate(tmp_path / "reference", tmp_path / "analysis")
    assert (result.names, result.pooled()["chord"]) == (["songs/song"], 100)
    assert [line for line in result.notices if "gone: skipped" in line]
