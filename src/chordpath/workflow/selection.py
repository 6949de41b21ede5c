"""Load a part of the corpus from its shards, as the catalogue divides it.

A part is `training`, `validation`, `test`, `fold2`, `not fold2` (the other folds) or `not test`.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from chordpath.corpora import store
from chordpath.files import InputError
from chordpath.music.labelled import LabelledPiece
from chordpath.workflow.shards import Item
from chordpath.workflow.tables import Row, read_tsv


def pieces(inputs: Any, split: str | None = None, corpus: str | None = None) -> list[LabelledPiece]:
    """The labelled pieces of a job whose input is `unpack(corpus)`."""
    rows = _rows(inputs.catalogue, split, corpus)
    return [
        replace(each, split=rows[each.name]["split"]) for each in _stored(rows, inputs.shards, store.load)
    ]


def named(inputs: Any, names: Iterable[str]) -> list[LabelledPiece]:
    rows = _rows(inputs.catalogue, None)
    return _stored({name: rows[name] for name in names}, inputs.shards, store.load)


def needed(catalogue: str, shards: Iterable[str], load: Callable[[str], list[Item]], part: str) -> list[Item]:
    """What `load` finds in the shards of a part that must not be empty."""
    if rows := _rows(catalogue, part):
        return _stored(rows, shards, load)
    reasons = [row["reason"] for row in read_tsv(catalogue) if not row["split"]]
    hint = (
        f"{len(reasons)} were left out, the first because {reasons[0]}"
        if reasons
        else "add pieces, or change `split`"
    )
    raise InputError(f"the corpus has no {part} pieces: {hint} (see {catalogue})")


def needed_pieces(inputs: Any, part: str) -> list[LabelledPiece]:
    return needed(inputs.catalogue, inputs.shards, store.load, part)


def _rows(catalogue: str, part: str | None, corpus: str | None = None) -> dict[str, Row]:
    rows = (row for row in read_tsv(catalogue) if row["split"] and corpus in (None, row["corpus"]))
    return {row["name"]: row for row in rows if part is None or _belongs(row, part)}


def _stored(rows: dict[str, Row], shards: Iterable[str], load: Callable[[str], list[Item]]) -> list[Item]:
    """In order of name, so that no result depends on the sharding."""
    wanted = {(row["corpus"], row["shard"]) for row in rows.values()}
    found = (item for path in shards if Path(path).parts[-3:-1] in wanted for item in load(path))
    return sorted((item for item in found if item.name in rows), key=lambda item: item.name)


def _belongs(row: Row, part: str) -> bool:
    if part.startswith("not "):
        return row["split"] != "test" and row["fold"] != part.removeprefix("not ")
    return part in (row["split"], row["fold"])
