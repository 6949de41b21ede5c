"""Programs and files of 0.1.0 go on working. That release wrote those in release-0.1.0: never renew them."""

import csv
import re
from pathlib import Path

import pytest
from lxml import etree

import chordpath
from chordpath import Model, numeral
from chordpath.corpora import store
from chordpath.oom import OOM
from chordpath.report import corpus_statistics
from chordpath.workflow import config

OLD = Path(__file__).with_name("release-0.1.0")
HYMN = OLD / "hymn.abc"
PAGES = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (OLD / "examples.md").read_text(), re.M | re.S))


def stored_rows(name):
    return list(csv.DictReader((OLD / name).read_text().splitlines(), delimiter="\t"))


def in_words(spans):
    return [(span.onset, str(span.label.key), numeral(span.label)) for span in spans]


def stored_words(name):
    return [(float(row["onset"]), row["key"], row["numeral"]) for row in stored_rows(name)]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_its_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, examples = {}, re.findall(r"^```python\n(.*?)^```", PAGES[page], re.M | re.S)
    assert examples
    for example in examples:
        exec(compile(example, page, "exec"), namespace)


@pytest.mark.parametrize("kind", ["paper", "full"])
def test_a_model_gives_the_same_analysis_also_once_saved_again(kind, request, tmp_path):
    path = OLD / "paper.model" if kind == "paper" else request.getfixturevalue("first_full_model")
    Model.load(path).save(tmp_path / "again.model")
    confidences = [float(row["confidence"]) for row in stored_rows(f"{kind}.tsv")]
    for model in path, tmp_path / "again.model":
        spans = chordpath.analyze(HYMN, model=model).spans
        assert in_words(spans) == stored_words(f"{kind}.tsv")
        assert [span.confidence for span in spans] == pytest.approx(confidences, abs=0.002)


@pytest.mark.parametrize("name", ["full.tsv", "full.json"])
def test_an_analysis_reads_as_labels(name):
    assert in_words(chordpath.read_labels(OLD / name, chordpath.read_piece(HYMN))) == stored_words("full.tsv")


def test_an_analysis_is_counted_in_statistics():
    pieces = corpus_statistics({"hymn": OLD / "full.tsv"})["pieces"]
    assert pieces[["piece", "key", "labels"]].to_numpy().tolist() == [["hymn", "G", 19]]


def test_a_labelled_score_gets_new_labels_in_place_of_its_own():
    score = etree.fromstring((analysis := chordpath.analyze(OLD / "full.musicxml")).render("musicxml"))
    assert len(score.xpath("//harmony")) == len(analysis.spans)


def test_results_are_known_as_results(tmp_path):
    for name in "full.tsv", "full.json", "full.musicxml":
        (tmp_path / name.replace("full", "hymn")).write_bytes((OLD / name).read_bytes())
    (outcome,) = chordpath.analyze_files(chordpath.find_pieces([HYMN]), tmp_path, ["tsv", "json", "musicxml"])
    assert [path.stem for path in outcome.written] == ["hymn"] * 3


def test_pins_hold_at_their_moments():
    analysis = chordpath.analyze(HYMN, pins=OLD / "pins.tsv")
    assert [(pin.onset, str(pin.key), pin.end) for pin in analysis.pins] == [(4, "G", None), (13, "D", None)]
    assert (4, "G", "vi") in in_words(analysis.spans)
    assert analysis.unmet_pins == []


def test_a_stored_corpus_opens_whole():
    (stored,), piece = store.load(OLD / "corpus.parquet"), chordpath.read_piece(HYMN)
    assert (stored.name, stored.collection, stored.split) == ("hymns/hymn", "hymns", "test")
    assert stored.piece.title == "Hymn"
    for table in "notes", "measures", "tempos":
        assert getattr(stored.piece, table).tolist() == getattr(piece, table).tolist()
    assert stored.spans == chordpath.read_labels(OLD / "hymn.rntxt", piece)


def test_an_oom_gives_the_same_probabilities():
    model = OOM.load(OLD / "oom.json")
    assert (model.dim, model.probability("aab")) == (3, pytest.approx(0.11158722267563667))


def test_a_config_keeps_its_settings():
    settings = config.load(OLD / "config.yaml")
    assert settings["corpora"][0]["music21"] == ["bach", "monteverdi"]
    assert (settings["split"]["test"], settings["train"]["rounds"], settings["shard_size"]) == (0.2, 10, 100)
    assert settings["oom"]["lengths"] == [1000, 5000, 25000]
