"""References and analyses in the benchmark's form, which needs no score: each row has its onset and chord."""

import math
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

from chordpath.files import InputError, reading
from chordpath.formats.labels.delimited import Row, read_rows
from chordpath.music.label import QUALITIES, Key, Label, Span
from chordpath.music.pitch import parse_pitch

FIELDS = ("key", "tonicized_key", "root", "quality", "bass")
_fields = itemgetter(*FIELDS)


def read_reference(path: Path) -> list[Span]:
    """Each row lasts for its `duration`. A row with no label is unlabelled time."""
    rows = _read(path, "duration")
    return [Span(onset, duration, label) for onset, label, duration in rows if label]


def read_analysis(path: Path) -> list[Span]:
    """Each row lasts until the next, and the last for ever. Without a `confidence`, that is NaN."""
    rows = _read(path, "confidence")
    ends = [*(row[0] for row in rows[1:]), math.inf]
    return [
        Span(onset, end - onset, label, confidence)
        for (onset, label, confidence), end in zip(rows, ends, strict=False)
        if label
    ]


def _read(path: Path, extra: str) -> list[tuple[float, Label | None, float]]:
    """The onset, the label and one more number of each row, in order of onset."""
    needed, rows = {"onset", *FIELDS, extra} - {"confidence"}, []
    with reading(path):
        for line, row in read_rows(path, [needed]):
            try:
                number = _number(row, extra) if extra in needed or row.get(extra) else math.nan
                rows.append((_number(row, "onset"), _label(*_fields(row)), number))
            except InputError as error:
                raise InputError(f"line {line}: {error}") from error
    return sorted(rows, key=itemgetter(0))


def _number(row: Row, name: str) -> float:
    try:
        number = float(row[name].replace(",", "."))
    except ValueError:
        number = math.nan
    most = 1 if name == "confidence" else 1e9
    if not 0 <= number <= most:
        raise InputError(f"the {name} {row[name][:40]!r} is not a number from 0 to {most:,.0f}")
    return number


@lru_cache(maxsize=1 << 16)
def _label(key: str, tonicized: str, root: str, quality: str, bass: str) -> Label | None:
    if not (key or tonicized or root or quality or bass):
        return None
    if quality.lower() not in QUALITIES:
        raise InputError(f"the quality {quality[:40]!r} is none of {', '.join(QUALITIES)}")
    return Label(Key.parse(key), Key.parse(tonicized), parse_pitch(root), quality.lower(), parse_pitch(bass))
