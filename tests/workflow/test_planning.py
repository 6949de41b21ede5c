import re
from typing import NamedTuple

import numpy as np
import pytest

from chordpath.corpora.catalogue import catalogue
from chordpath.workflow import ROOT
from chordpath.workflow.hashes import PACKAGE, dependencies, own_code
from chordpath.workflow.shards import plan
from chordpath.workflow.tables import read_tsv, write_tsv

SPLIT = {"test": 0.2, "validation": 0.1, "folds": 0, "keep_duplicates": False, "seed": 0}


class Item(NamedTuple):
    name: str


def shards(count):
    planned = plan((Item(f"piece {n}") for n in range(count)), lambda item: [], 8)
    return {name: {item.name for item in shard.items} for name, shard in planned.items()}


def test_a_new_piece_changes_only_the_shard_that_it_falls_in():
    for count in range(1, 200):
        before, after = shards(count), shards(count + 1)
        assert sum(map(len, after.values())) == count + 1 and max(map(len, after.values())) <= 8
        assert sum(after.get(name) != members for name, members in before.items()) <= 1


def test_imports_are_followed_through_modules_and_into_functions(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import json\ndef f():\n    from chordpath.music import label\n")
    files, libraries = dependencies(script)
    assert files == {script, PACKAGE / "music/label.py", PACKAGE / "music/pitch.py", PACKAGE / "files.py"}
    assert libraries == {"numpy"}


def test_a_name_of_a_lazy_package_is_followed_to_its_module(tmp_path):
    (script := tmp_path / "script.py").write_text("from chordpath import numeral")
    files, _ = dependencies(script)
    assert PACKAGE / "music/numeral.py" in files and PACKAGE / "analysis.py" not in files


def test_a_loss_changes_with_every_file_of_the_users_that_it_reaches(tmp_path):
    sources = {
        "loss.py": "import numpy\nfrom helpers.costs import table",
        "helpers/__init__.py": "",
        "helpers/costs.py": "def table():\n    from . import deep",
        "helpers/deep.py": "",
        "unused.py": "",
    }
    (tmp_path / "helpers").mkdir()
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    for name, text in sources.items():
        before = own_code(tmp_path / "loss.py")
        (tmp_path / name).write_text(f"{text}\nCHANGED = True")
        assert (own_code(tmp_path / "loss.py") != before) == (name != "unused.py")


def test_ingestion_depends_on_every_reader_and_on_no_training():
    files, _ = dependencies(ROOT / "scripts/ingest.py")
    readers = (
        "formats/midi/reader",
        "formats/musicxml/reader",
        "formats/kern",
        "corpora/pairs",
        "corpora/dcml",
    )
    assert {PACKAGE / f"{reader}.py" for reader in readers} <= files
    assert PACKAGE / "ldp/training.py" not in files


def test_no_module_is_imported_by_a_computed_name_which_hashes_would_miss():
    hidden = re.compile(r"import_module\(f?[\"']")
    assert [path for path in PACKAGE.rglob("*.py") if hidden.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflow/rules/*.smk")), ids=lambda path: path.name)
def test_every_rule_has_a_log_resources_and_the_hash_of_its_own_script(path):
    for rule in re.split(r"^ *(?:rule|checkpoint) ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[
        1:
    ]:
        if "output:" in rule:
            script = re.search(r'scripts/(\w+)\.py"', rule)[1]
            assert all(
                word in rule for word in ("log:", "threads:", "mem_mb=", "runtime=", f'code("{script}"')
            ), rule


def splits_of(records, test=(), **settings):
    def record(name, music=None, own_split="", **fault):
        tune = np.random.default_rng(list((music or name).encode())).integers(2**32, size=50, dtype="<u4")
        known = {"signature": np.sort(tune).tobytes().hex(), "own_split": own_split}
        return {"name": f"c/{name}", "corpus": "c", "files": {}, **known, **fault}

    found = [record(name, **details) for name, details in records.items()]
    rows, _ = catalogue(found, {"c": {"validation": [], "test": test}}, SPLIT | settings)
    return {row["name"][2:]: row["split"] for row in rows}


@pytest.mark.parametrize("seed", range(10))
def test_three_pieces_fill_the_three_splits(seed):
    splits = splits_of({name: {} for name in "abc"}, seed=seed)
    assert sorted(splits.values()) == ["test", "training", "validation"]


def test_a_listed_test_set_gets_no_other_piece_and_loses_none():
    records = {f"p{n}": {} for n in range(40)} | {
        name: {"fault": "misaligned"} for name in ("listed", "other")
    }
    splits = splits_of(records, ["listed"])
    assert [name for name, split in splits.items() if split == "test"] == ["listed"] and not splits["other"]


def test_the_music_of_a_test_piece_is_kept_out_of_training_and_validation():
    records = {split: {"own_split": split, "music": "one"} for split in ("training", "validation", "test")}
    assert splits_of(records) == {"training": "", "validation": "", "test": "test"}
    assert all(splits_of(records, keep_duplicates=True).values())


def test_a_name_is_no_formula_in_a_spreadsheet(tmp_path):
    write_tsv([{"name": "=1+1", "score": -0.5}], ["name", "score"], tmp_path / "table.tsv")
    assert read_tsv(tmp_path / "table.tsv") == [{"name": "'=1+1", "score": "-0.5"}]
