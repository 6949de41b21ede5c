import numpy as np
import pytest
from typer.testing import CliRunner

import chordpath
from chordpath.cli import app
from chordpath.report.search import _places

PIECE = "C: I ii65 V7 I!PAC vi ii6 Cad64 V V7 I6!IAC V7/V V!HC c: N6 V i G: ii7 V7=D9 I ii65 C: V7 I V ; I"
TUNE = "X:1\nM:4/4\nL:1/4\nK:C\n[C,EGc]2 [F,FAc]2 | [G,DGB]2 [G,DFB]2 | [C,EGc]4 |]\n"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("ii65 V7 I", ["ii65 V7 I"]),
        ("ii65 - V7, | I", ["ii65 V7 I"]),
        ("ii65-V7->I-PAC", ["ii65 V7 I"]),
        ("D-7/F-G7-C", ["ii65 V7 I"]),
        ("ii* V* I*", ["ii65 V7 I", "ii7 V7 I"]),
        ("ii7* ? I", ["ii65 V7 I", "ii7 V7 I"]),
        ("vi * I6", ["vi ii6 Cad64 V V7 I6"]),
        ("ii6 I64 V* I*", ["ii6 Cad64 V V7 I6"]),
        ("ii6 I*", []),
        ("bII6 V i", ["N6 V i"]),
        ("N6|iv V I|i", ["N6 V i"]),
        ("V*/V V", ["V7/V V"]),
        ("V7 I PAC", ["V7 I"]),
        ("V7 IAC", ["V7 I6"]),
        ("cadence", ["I", "I6", "V"]),
        ("PAC * HC", ["I vi ii6 Cad64 V V7 I6 V7/V V"]),
        ("Dm7/F G7 C", ["ii65 V7 I"]),
        ("Am7/C G7 C", ["ii65 C: V7 I"]),
        ("D7 G", ["V7/V V", "V7 I"]),
        ("D9 G", ["V7 I"]),
        ("C#* G", ["N6 V"]),
        ("I V I", []),
    ],
)
def test_what_a_pattern_finds(saved, pattern, expected):
    assert chordpath.search(pattern, saved(PIECE))["numerals"].tolist() == expected


def test_matches_have_their_place_and_may_overlap(saved):
    found = chordpath.search("I V I", [saved("F: IV I V I V I")])
    assert found[["piece", "bar", "beat", "key"]].values.tolist() == [
        ["piece", 1, 2, "F"],
        ["piece", 1, 4, "F"],
    ]
    assert len(chordpath.search("I V", saved("F: I6 V65"), any_inversion=True)) == 1


def shortest(kinds, takes, joined, row, first=True):
    if not kinds:
        return row
    stops = [shortest(kinds[1:], takes[1:], joined, row, False)] * (kinds[0] == "*")
    while row < len(joined) and takes[0][row] and (first or joined[row]):
        row, first = row + 1, False
        stops.append(shortest(kinds[1:], takes[1:], joined, row, False))
        if kinds[0] == "?":
            break
    return min(stops, default=np.inf)


def test_the_matcher_agrees_with_brute_force():
    random = np.random.default_rng(0)
    for _ in range(300):
        kinds = ["?", *random.choice(["numeral", "?", "*"], random.integers(4)).tolist()]
        takes = [random.random(12) < (0.6 if kind == "numeral" else 1) for kind in kinds]
        joined = np.r_[False, random.random(11) < 0.85]
        stops = {row: shortest(kinds, takes, joined, row) for row in range(12)}
        expected = [(row, stop) for row, stop in stops.items() if stop < np.inf]
        if "*" in kinds:
            expected = [(row, stop) for stop, row in {stop: row for row, stop in expected}.items()]
        assert list(_places(kinds, takes, joined)) == expected


def test_a_correction_saved_by_a_spreadsheet_counts(saved):
    path = saved("C: I IV V I")
    text = path.read_text().replace("\tIV\t", "\tii6\t").replace("\t", ";").replace(".", ",")
    path.write_text(f"My analysis\r\n\r\n{text}", encoding="utf-16")
    assert chordpath.search("Dm/F G", path)[["numerals", "seconds"]].values.tolist() == [["ii6 V", 0.5]]


def test_a_folder_counts_each_piece_once_and_a_bad_file_stops_nothing(tmp_path):
    for name in ("a.abc", "b.abc"):
        (tmp_path / name).write_text(TUNE)
    for suffix in ("tsv", "json"):
        chordpath.analyze(tmp_path / "a.abc").write(tmp_path / f"a.{suffix}")
    (tmp_path / "composers.csv").write_text("piece,composer\na,me\n")
    (tmp_path / "empty.mid").touch()
    with pytest.warns(UserWarning, match=r"empty\.mid: is empty"):
        found = chordpath.search("IV V* I", tmp_path)
    assert found[["piece", "bar", "beat"]].values.tolist() == [["a", 1, 3], ["b", 1, 3]]
    assert len(chordpath.search("IV V* I", tmp_path / "a.json")) == 1


def test_labels_beside_a_piece_stand_for_it(tmp_path):
    (tmp_path / "a.abc").write_text(TUNE)
    (tmp_path / "a.rntxt").write_text("m1 C: I b3 ii65\nm2 V\nm3 I\n")
    for path in (tmp_path, tmp_path / "a.rntxt"):
        assert chordpath.search("ii65 V", path)[["bar", "beat"]].values.tolist() == [[1, 3]]
    (tmp_path / "a.abc").unlink()
    with pytest.warns(UserWarning, match="has no piece beside it"):
        assert chordpath.search("ii65 V", tmp_path).empty


def test_the_command(saved):
    path = str(saved("C: I ii65 V7 I!PAC", "=1+1.tsv"))
    table = CliRunner().invoke(app, ["search", "ii65 V7 I", path])
    assert table.stdout.splitlines()[1].split()[:4] == ["=1+1", "1", "2", "C"] and table.exit_code == 0
    assert "1 match in 1 of 1 pieces" in table.stderr
    assert CliRunner().invoke(app, ["search", "I", path, "-f", "tsv"]).stdout.splitlines()[1][:5] == "'=1+1"
    missing = CliRunner().invoke(app, ["search", "I", path, "nowhere.tsv"])
    assert missing.exit_code == 1 and "error: nowhere.tsv: No such file" in missing.stderr


@pytest.mark.parametrize(("pattern", "message"), [("I H7", "'H7' is not"), (" * ", "needs"), ("I|C", "all")])
def test_a_wrong_pattern_is_named(pattern, message):
    with pytest.raises(chordpath.InputError, match=message):
        chordpath.search(pattern, [])
