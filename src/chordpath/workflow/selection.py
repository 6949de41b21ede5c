"""Load a part of the corpus from its shards, as the catalogue divides it.

A part is `training`, `validation`, `test`, `fold2`, `not fold2` (the other folds) or `not test`.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from chordpath.corpora import splits, store
from chordpath.corpora.duplicates import Pair
from chordpath.files import InputError
from chordpath.music.labelled import LabelledPiece
from chordpath.workflow.shards import Named
from chordpath.workflow.tables import Row, read_tsv

VALIDATION_FOLDS = 8
ENOUGH_FOR_VALIDATION = 8


def pieces(inputs: Any, split: str | None = None, corpus: str | None = None) -> list[LabelledPiece]:
    """The labelled pieces of a job whose input is `unpack(corpus)`."""
    rows = _rows(inputs.catalogue, split, corpus)
    return [
        replace(each, split=rows[each.name]["split"]) for each in _stored(rows, inputs.shards, store.load)
    ]


def named(inputs: Any, names: Iterable[str]) -> list[LabelledPiece]:
    rows = _rows(inputs.catalogue, None)
    return _stored({name: rows[name] for name in names}, inputs.shards, store.load)


def needed[Item: Named](
    catalogue: str, shards: Iterable[str], load: Callable[[str], list[Item]], part: str
) -> list[Item]:
    """What `load` finds in the shards of a part that must not be empty."""
    if rows := _rows(catalogue, part):
        return _stored(rows, shards, load)
    reasons = [row["reason"] for row in read_tsv(catalogue) if not row["split"]]
    hint = "add pieces, or change `split`"
    if reasons:
        hint = f"{len(reasons)} were left out, the first because {reasons[0]}"
    raise InputError(f"the corpus has no {part} pieces: {hint} (see {catalogue})")


def needed_pieces(inputs: Any, part: str) -> list[LabelledPiece]:
    return needed(inputs.catalogue, inputs.shards, store.load, part)


def divided(
    inputs: Any, held_out: str, size: int | None = None, seed: int = 0
) -> tuple[list[LabelledPiece], list[LabelledPiece]]:
    """The training and validation pieces of a trial: all outside `held_out` and the test, or `size` of them.

    If the catalogue leaves it too few validation pieces, and for a `size`, an eighth are set aside for that.
    """
    pool = needed_pieces(inputs, "training" if held_out == "validation" else f"not {held_out}")
    chosen = set() if size else _rows(inputs.catalogue, "validation").keys() & {each.name for each in pool}
    if size:  # Each size holds the pieces of the smaller ones.
        if size > len(pool):
            raise InputError(f"full.learning_curve: {size} is more than the {len(pool)} pieces to train on")
        pool = sorted(pool, key=lambda each: splits.hash_split(f"curve {each.name}", seed))[:size]
    if len(chosen) == len(pool):
        chosen = set()
    if len(chosen) < min(ENOUGH_FOR_VALIDATION, len(pool) / VALIDATION_FOLDS):
        pairs = [Pair(*row.values()) for row in read_tsv(inputs.same_music)]
        for count in range(VALIDATION_FOLDS, 1, -1):
            with suppress(InputError):  # Too few different pieces for so many.
                folds = splits.folds([each.name for each in pool], count, pairs, seed)
                chosen |= {name for name, fold in folds.items() if fold == 1}
                break
        else:
            return pool, pool
    return [each for each in pool if each.name not in chosen], [each for each in pool if each.name in chosen]


def _rows(catalogue: str, part: str | None, corpus: str | None = None) -> dict[str, Row]:
    rows = (row for row in read_tsv(catalogue) if row["split"] and corpus in (None, row["corpus"]))
    return {row["name"]: row for row in rows if part is None or _belongs(row, part)}


def _stored[Item: Named](
    rows: dict[str, Row], shards: Iterable[str], load: Callable[[str], list[Item]]
) -> list[Item]:
    """In order of name, so that no result depends on the sharding."""
    wanted = {(row["corpus"], row["shard"]) for row in rows.values()}
    found = (item for path in shards if Path(path).parts[-3:-1] in wanted for item in load(path))
    return sorted((item for item in found if item.name in rows), key=lambda item: item.name)


def _belongs(row: Row, part: str) -> bool:
    if part.startswith("not "):
        return row["split"] != "test" and row["fold"] != part.removeprefix("not ")
    return part in (row["split"], row["fold"])
