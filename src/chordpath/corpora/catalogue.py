"""Decide what each piece is for: its split and fold, or why it is left out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from chordpath.corpora import splits
from chordpath.corpora.duplicates import Pair, same_music
from chordpath.files import reading

type Row = dict[str, Any]
COLUMNS = (
    *("name", "corpus", "collection", "split", "fold", "fault", "reason", "alignment", "bar"),
    *("measures", "notes", "labels", "shard", "notices"),
)
HELD_OUT = ("validation", "test")


def catalogue(
    records: Iterable[Row], lists: Mapping[str, Mapping[str, list[str]]], settings: Mapping[str, Any]
) -> tuple[list[Row], list[Pair]]:
    """A row for each piece, with an empty split if it is left out, and the pairs that hold the same music.

    `records` describe the pieces as read. `lists` has each corpus's patterns for validation and test;
    `settings` is the `split` of config.yaml.
    """
    rows, signatures = {}, {}
    for record in records:
        record.pop("files", None)
        if "signature" in record:
            signatures[record["name"]] = np.frombuffer(bytes.fromhex(record.pop("signature")), "<u4")
        rows[record["name"]] = record
    rows = dict(sorted(rows.items()))
    for corpus, patterns in lists.items():
        members = {name.partition("/")[2]: row for name, row in rows.items() if row["corpus"] == corpus}
        _divide(members, patterns, settings)
    _leave_none_empty(list(rows.values()), settings)
    pairs = same_music(signatures)
    if not settings["keep_duplicates"]:
        _drop_leaks(rows, pairs)
    if settings["folds"]:
        pool = [name for name, row in rows.items() if row["split"] not in ("", "test")]
        with reading("split.folds"):
            for name, fold in splits.folds(pool, settings["folds"], pairs, settings["seed"]).items():
                rows[name]["fold"] = f"fold{fold + 1}"
    return list(rows.values()), pairs


def _divide(rows: dict[str, Row], patterns: Mapping[str, list[str]], settings: Mapping[str, Any]) -> None:
    """Split one corpus. A split that config.yaml or the corpus itself names pieces for gets none by hash."""
    own = {name: row["own_split"] for name, row in rows.items()}
    own |= {name: split for split in HELD_OUT for name in splits.matching(rows, patterns[split], split)}
    validation, test = (0 if split in own.values() else settings[split] for split in HELD_OUT)
    for name, split in splits.assign(own, validation=validation, test=test, seed=settings["seed"]).items():
        row = rows[name]
        row["drawn"] = not own[name]
        # A test set that was given stays whole, or its scores could not be compared with anyone's.
        kept = "fault" not in row or (row["fault"] == "misaligned" and own[name] == "test")
        row["split"] = split if kept else ""


def _leave_none_empty(rows: list[Row], settings: Mapping[str, Any]) -> None:
    """In a corpus of a few pieces the hash split can miss a split. It then gets one from the largest."""
    seed = settings["seed"]
    for split in ("training", *(split for split in ("test", "validation") if settings[split])):
        sizes = Counter(row["split"] for row in rows)
        spare = [row for row in rows if row["drawn"] and row["split"] and sizes[row["split"]] > 1]
        if spare and not sizes[split]:
            chosen = min(spare, key=lambda row: (-sizes[row["split"]], splits.hash_split(row["name"], seed)))
            chosen["split"] = split


def _drop_leaks(rows: dict[str, Row], pairs: list[Pair]) -> None:
    given = {name: row["split"] for name, row in rows.items()}
    for name, twin in splits.leaks(given, pairs).items():
        reason = f"holds the music of {twin} ({given[twin]})"
        rows[name] |= {"split": "", "fault": "duplicate", "reason": reason}
