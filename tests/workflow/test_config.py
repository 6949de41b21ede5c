import subprocess
import sys

import pytest
import yaml

from chordpath.files import InputError
from chordpath.workflow import ROOT
from chordpath.workflow.config import load
from chordpath.workflow.sources import sources_of, user_files
from chordpath.workflow.trials import trials_of
from chordpath.workflow.unlabelled import groups_of, unlabelled_shards

NOTHING = "corpora: []\n"


@pytest.fixture
def checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def checked(text, encoding="utf-8", **overrides):
        (tmp_path / "config.yaml").write_text(text, encoding=encoding)
        config = load(tmp_path / "config.yaml", overrides)
        for check in (sources_of, trials_of, user_files):
            check(config)
        groups_of(unlabelled_shards(config["analyze"]), config["analyze"])
        return config

    return checked


def test_the_default_config_shows_every_default(checked):
    text = (ROOT / "config.yaml").read_text(encoding="utf-8")
    config, defaults, shown = checked(text), checked(NOTHING), yaml.safe_load(text)
    assert config | {"corpora": []} == defaults
    assert set(shown) == set(defaults)
    assert all(set(shown[key]) == set(defaults[key]) for key in ("split", "train", "full", "analyze"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflow/configs/*.yaml")), ids=lambda path: path.name)
def test_the_other_configs_are_valid(path):
    assert load(ROOT / "config.yaml", yaml.safe_load(path.read_bytes())) != load(ROOT / "config.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no `key: value`"),
        ("train: {}", "'corpora' is a required"),
        (NOTHING + "trian: {}", "unknown key 'trian' .did you mean 'train'"),
        (NOTHING + "train: {level: bar}", "train.level: 'bar' is not one of"),
        (NOTHING + "train: {rounds: 2.5}", "train.rounds: 2.5 is not of type 'integer'"),
        (NOTHING + "split:\n  test: 0,2", "split.test: '0,2' is not"),
        (NOTHING + "split: {test: .nan}", "split.test"),
        (NOTHING + "split: {folds: 1}", "split.folds: expected 0, or from 2"),
        (NOTHING + "sweep: {level: [beat, bar]}", "sweep.level.2: 'bar'"),
        (NOTHING + "train: {seed: 1}\ntrain: {rounds: 2}", "line 3: 'train' is set twice"),
        (NOTHING + "train:\n\tseed: 1", "line 3: "),
        (NOTHING + "train: {level: }", "yaml: train.level: has no value$"),
        (NOTHING + "version: 2", "version: 2 is not one of"),
        (NOTHING + "train: {loss: mine.py:f}", "there is no file mine.py"),
        (NOTHING + "full: {model: mine.model}", "there is no file mine.model"),
        (NOTHING + "full: {model: results/models/adapted.model}", "the run would replace"),
        (NOTHING + "analyze: {model: results/models/adapted.model}", "with no corpus"),
        (NOTHING + "full: {fine_tune: true, fit_scorer: true}", "`fit_scorer: true` rules out"),
        (NOTHING + "sweep: {full: {epochs: [1]}}", "nothing without `fine_tune"),
        ("corpora: [{music21: [bach]}]\nfull: {favour: [nonsense]}", "full.favour: 'nonsense' matches no"),
        (NOTHING + "analyze: {folder: nowhere}", "nowhere is not a folder"),
        (NOTHING + "analyze: {folder: .}", "overlaps results/"),
        (NOTHING + "split: {folds: 1000}\ntrain: {restarts: 1000}", "more than 20,000 training jobs"),
        (NOTHING + "a: &a [*a]", "nested more than 20 deep"),
        ("corpora: [{folder: nowhere}]", "nowhere: is not a folder"),
        ("corpora: [{folder: .}]", "holds no piece"),
        ("corpora: [{folder: a, music21: [bach]}]", "corpora.1: expected exactly one of"),
        ("corpora: [{git: a, commit: main}]", "40 digits of a commit, not 'main'"),
        ("corpora: [{music21: [bach], test: [bach/099]}]", "test: 'bach/099' matches no piece"),
        ("corpora: [{music21: [bach], test: [bach], validation: [bach/001]}]", "under both"),
        ("corpora: [{music21: [bach]}, {music21: [bach]}]", "two corpora are named"),
    ],
)
def test_a_fault_is_named(checked, text, message):
    with pytest.raises(InputError, match=message):
        checked(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_values_as_people_type_them(checked, encoding):
    text = "corpora:\r\ntrain: {level: Measure, seed: 010, rounds: '3'}\r\nsplit: {test: 1e-1}\r\nsweep:\r\n"
    config = checked(text + "analyze: {formats: HTML}\r\nfull: {enabled: No}", encoding)
    assert [config["train"][key] for key in ("level", "seed", "rounds")] == ["measure", 10, 3]
    assert (config["split"]["test"], config["analyze"]["formats"], config["full"]["enabled"]) == (
        0.1,
        ["html"],
        False,
    )


def test_the_command_line_changes_only_what_it_names(checked):
    train = checked(NOTHING + "train: {rounds: 3}", train={"seed": "7"})["train"]
    assert (train["rounds"], train["seed"]) == (3, 7)


def test_a_corpus_in_the_working_folder_takes_no_piece_from_the_results(checked, tmp_path):
    (tmp_path / "results").mkdir()
    for name in ("song.mid", "results/other.mid"):
        (tmp_path / name).touch()
    (source,) = sources_of(checked("corpora: [{folder: .}]")).values()
    assert [str(shard) for shard in source.shards.values()] == ["song"]


def test_groups_come_from_subfolders_or_from_a_table_as_people_save_it(checked, tmp_path):
    for name in ("old/bach/001.mid", "old/bach/late/air.mid", "old/liszt/air.krn", "old/other.mid"):
        (tmp_path / "music" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "music" / name).touch()
    (tmp_path / "list.csv").write_text(
        "My list\nFile;Year of Birth\n1;1685\nLiszt\\air.krn;1811\nlate/air;1685\n"
    )

    def groups(settings):
        analyze = checked(NOTHING + f"analyze: {{folder: music, {settings}}}")["analyze"]
        shards = unlabelled_shards(analyze)
        return [groups_of(shards, analyze)[job.name] for job in sorted(shards["s"].items)]

    assert groups("") == ["bach", "bach", "liszt", "(no folder)"]
    assert groups("table: list.csv, group_by: Year of birth") == ["1685", "1685", "1811", "(not listed)"]
    with pytest.raises(InputError, match=r"list\.csv: .*composer"):
        groups("table: list.csv, group_by: composer")


def test_init_writes_the_commented_config_and_never_over_one(tmp_path):
    command, path = (
        [sys.executable, "-m", "chordpath", "init", tmp_path / "new"],
        tmp_path / "new/config.yaml",
    )
    subprocess.run(command, check=True)
    assert path.read_bytes() == (ROOT / "config.yaml").read_bytes()
    path.write_text("mine")
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 1 and "exists already" in again.stderr and path.read_text() == "mine"
