import subprocess
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from chordpath.corpora import store
from chordpath.corpora.fetch import fetch
from chordpath.files import InputError


def contents(labelled):
    piece = {
        name: getattr(value, "tolist", lambda v=value: v)() for name, value in vars(labelled.piece).items()
    }
    return vars(labelled) | {"piece": piece}


@pytest.mark.parametrize("count", [0, 1, 25])
def test_the_store_gives_back_what_it_took(default_corpus, tmp_path, count):
    store.save(default_corpus[:count], tmp_path / "a.parquet")
    assert list(map(contents, store.load(tmp_path / "a.parquet"))) == list(
        map(contents, default_corpus[:count])
    )


def test_the_store_loads_by_name_and_refuses_other_files(default_corpus, tmp_path):
    path = tmp_path / "a.parquet"
    store.save(default_corpus[:3], path)
    assert [each.name for each in store.load(path, {"bach/002"})] == ["bach/002"]
    pq.write_table(pq.read_table(path).replace_schema_metadata({"chordpath.corpus": "0"}), path)
    with pytest.raises(InputError, match="ingest it again"):
        store.load(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cut short"):
        store.load(path)


@pytest.fixture
def repository(tmp_path):
    """A URL and its two commits, each with one file."""
    folder = tmp_path / "a repository"
    folder.mkdir()

    def git(*arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    commits = []
    for name in "old", "new":
        git("rm", "--ignore-unmatch", "old")
        (folder / name).write_text(name)
        git("add", name)
        git("commit", "-m", name)
        commits.append(git("rev-parse", "HEAD"))
    return folder.as_uri(), *commits


def test_fetch_gives_the_pinned_commit(repository, tmp_path):
    url, *commits = repository
    for commit, name in zip(commits, ("old", "new"), strict=True):
        fetch(url, commit, tmp_path / "corpus")
        assert [path.read_text() for path in (tmp_path / "corpus").glob("[!.]*")] == [name]


def test_a_failed_fetch_loses_nothing(repository, tmp_path):
    url, old, _ = repository
    fetch(url, old, tmp_path / "corpus")
    for source, commit in (url, "0" * 40), (url, "main"), (url + "-missing", "1" * 40):
        with pytest.raises(InputError):
            fetch(source, commit, tmp_path / "corpus")
    assert (tmp_path / "corpus/old").exists()
    with pytest.raises(InputError, match="holds other files"):
        fetch(url, old, tmp_path)


def test_the_store_keeps_cadences_added_tones_and_partial_labels(default_corpus, tmp_path):
    each = default_corpus[0]
    marks = [{"cadence": "HC"}, {"phrase_end": True}, {"added": ("b9", "13")}, {"given": "key"}]
    spans = [span._replace(**mark) for span, mark in zip(each.spans, marks, strict=False)]
    piece = replace(each.piece, movements=(0, 4), notices=("a guess",), drum_kit=True)
    store.save([marked := replace(each, spans=spans, piece=piece)], tmp_path / "a.parquet")
    assert store.load(tmp_path / "a.parquet")[0].piece.drum_kit
    assert list(map(contents, store.load(tmp_path / "a.parquet"))) == [contents(marked)]
