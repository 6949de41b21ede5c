import os
import shutil
from pathlib import Path

import pytest

from chordpath import batch
from chordpath.batch import analyze_files, find_pieces
from chordpath.files import ResultWriter


def names(*paths):
    return [job.name for job in find_pieces(paths)]


def test_namesakes_are_told_apart():
    assert names("a.mid", "b.mid", "./a.mid") == ["a", "b"]
    assert names("a.mid", "A.krn") == ["a.mid", "A"]
    assert names("a.krn", "a.musicxml", "a.xml") == ["a.krn", "a", "a.xml"]
    assert names("x/one/score.mxl", "x/two/score.mxl") == ["one_score", "two_score"]
    assert len(set(names("one/a.mid", "two/a.mid", "one_a.mid", "one/a.MID", "a.mid.xml"))) == 5


def test_folders_are_searched_for_music_alone(tmp_path):
    for name in "a.MID", "deep/b.krn", "notes.txt", "._a.mid", ".git/c.mid":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert names(tmp_path) == ["a", "b"]


def test_results_beside_their_input_replace_nothing_but_earlier_results(chorale, tmp_path):
    (tmp_path / "song.tsv").write_text("my own labels")
    shutil.copy(chorale, tmp_path / "song.musicxml")
    for _ in range(2):
        formats = ["table", "tsv", "json", "romantext", "musicxml", "midi", "html"]
        (outcome,) = analyze_files(find_pieces([tmp_path], out=tmp_path), tmp_path, formats)
    new = "txt", "analysis.tsv", "json", "rntxt", "analysis.musicxml", "mid", "html"
    assert {path.name for path in tmp_path.iterdir()} == {f"song.{end}" for end in ("tsv", "musicxml", *new)}
    assert (tmp_path / "song.tsv").read_text() == "my own labels"
    assert (tmp_path / "song.musicxml").read_bytes() == chorale.read_bytes()
    assert len(outcome.notices) == 2


def test_a_rerun_loses_no_edit(chorale, tmp_path):
    def rerun():
        (outcome,) = analyze_files(find_pieces([chorale]), tmp_path, ["romantext"])
        return outcome

    (result,) = rerun().written
    fresh = result.read_bytes()
    edits = {fresh + b"Note: mine\n", fresh + b"Note: mine too\n"}
    for edited in edits:
        result.write_bytes(edited)
        assert "is kept as" in rerun().notices[0]
        assert result.read_bytes() == fresh
    assert not rerun().notices
    assert {path.read_bytes() for path in (tmp_path / ".replaced").iterdir()} == edits


def test_an_earlier_result_is_spared_when_it_is_an_input(awkward, tmp_path):
    midi, pins = awkward.write(tmp_path / "song.mid"), awkward.write(tmp_path / "song.tsv")
    (outcome,) = analyze_files(find_pieces([midi]), tmp_path, ["tsv", "midi"], pins=pins)
    assert [path.name for path in outcome.written] == ["song.analysis.tsv", "song.analysis.mid"]


@pytest.mark.skipif(not batch.FORK, reason="the workers must inherit the fault")
def test_a_batch_outlives_its_workers(awkward, tmp_path, monkeypatch):
    def fragile(path, analyze=batch.analyze, **options):
        stem = getattr(path, "stem", "a piece to warm up with")
        if stem in "bc":
            os._exit(1)
        return analyze(path, **options) if stem != "e" else 1 / 0

    monkeypatch.setattr(batch, "analyze", fragile)
    paths = [shutil.copy(awkward.source, tmp_path / f"{name}.xml") for name in "abcdef"]
    outcomes = list(analyze_files(find_pieces(paths), tmp_path / "out", workers=2))
    assert [outcome.job.name for outcome in outcomes if outcome.error] == ["b", "c", "e"]
    assert "died" in outcomes[1].error
    assert sorted(path.name for path in Path(tmp_path, "out").glob("[!.]*")) == ["a.tsv", "d.tsv", "f.tsv"]


def test_a_search_follows_links_and_names_what_it_skips(tmp_path, monkeypatch):
    for name in "songs/a.mid", "songs/locked/b.mid", "elsewhere/c.mid":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for name, target in {"more": "../elsewhere", "loop": ".", "gone": "absent"}.items():
        (tmp_path / "songs" / name).symlink_to(target)

    def scandir(path, listed=os.scandir):  # Permissions do not stop the superuser.
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return listed(path)

    monkeypatch.setattr(os, "scandir", scandir)
    jobs = find_pieces([tmp_path / "songs"], warn=(lines := []).append)
    assert [job.name for job in jobs] == ["a", "locked", "c"]
    assert [Path(line.partition(": skipped")[0]).name for line in lines] == ["gone", "loop"]
    assert next(analyze_files(jobs[1:2], None)).error.endswith("locked: Permission denied")


def test_a_result_without_a_signature_replaces_only_its_unedited_self(tmp_path):
    writer, path = ResultWriter(), tmp_path / "song.lab"
    assert [writer.write(path, content) for content in (b"first", b"second")] == [(path, [])] * 2
    path.write_bytes(b"mine")
    for content in b"third", b"fourth":
        assert writer.write(path, content).notices == ["wrote song.analysis.lab, to leave song.lab as it is"]
    assert {file.read_bytes() for file in tmp_path.glob("*.lab")} == {b"mine", b"fourth"}
