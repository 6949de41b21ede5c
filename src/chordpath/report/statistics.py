"""What analyses hold: their keys, numerals, progressions, modulations, cadences and harmonic rhythm."""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chordpath.files import InputError, reading
from chordpath.formats.labels.analysis_table import DOUBTFUL
from chordpath.music.degrees import degree_name
from chordpath.music.label import Key
from chordpath.report.analyses import Rows, read_analysis

if TYPE_CHECKING:
    from pandas import DataFrame

# For each table, what its rows tell apart and what they add up.
TABLES = {
    "keys": (["key"], "quarters"),
    "numerals": (["mode", "numeral"], "quarters"),
    "progressions": (["mode", "numeral", "to"], "count"),
    "modulations": (["mode", "to"], "count"),
    "cadences": (["cadence"], "count"),
    "harmonic_rhythm": (["length"], "count"),
}
EDGES = (0.99, 1.99, 3.99, 7.99)  # In quarter notes, a little short for the rounding of durations.
LENGTHS = ("under 1", "1 to under 2", "2 to under 4", "4 to under 8", "8 or more")
MODES = ("major", "minor")

OF_PIECE = (
    "key labels quarters modulations confidence doubtful_percent chords cadences minor_percent"
    " quarters_per_chord"  # A chord lasts until the root changes.
)
OF_GROUP = "pieces chords minor_percent quarters_per_chord modulations_per_100_chords cadences_per_100_chords"

type Row = dict[str, Any]
type Counts = dict[str, Counter]  # For each of TABLES, the amount of each kind.


def corpus_statistics(
    tables: Mapping[str, str | Path],
    groups: Mapping[str, str] | None = None,
    *,
    on_error: Callable[[InputError], None] | None = None,
) -> "dict[str, DataFrame]":
    """Count what saved analyses hold, in all and by group.

    Parameters
    ----------
    tables : mapping
        The TSV or JSON analysis of each piece, by the piece's name.
    groups : mapping, optional
        Each piece's group, such as its composer.
    on_error : callable, optional
        Is given the error of a file that cannot be read, which is then left out. By default it is raised.

    Returns
    -------
    dict of DataFrame
        `pieces` has a row for each piece. `keys` and `numerals` are shares of time. `progressions`,
        `modulations`, `cadences` and `harmonic_rhythm` (how many quarter notes a root lasts) are shares of a
        count. Tables with a `mode` give shares of that mode, and a modulation's goal is a degree of the key
        that it leaves. With `groups` there are also `groups`, `keys_by_group`, `numerals_by_group` and so on.

    Examples
    --------
    >>> tables = corpus_statistics({"a": "a.tsv", "b": "b.tsv"}, {"a": "Bach", "b": "Chopin"})
    >>> tables["cadences_by_group"].pivot(index="group", columns="cadence", values="percent")
    """
    from pandas import DataFrame

    found = defaultdict(list)
    for table, row in statistics_rows(tables, groups or {}, on_error):
        found[table].append(row)
    return {
        table: DataFrame(found[table], columns=names) for table, names in columns_of(bool(groups)).items()
    }


def columns_of(grouped: bool) -> dict[str, list[str]]:
    """The columns of each table, with groups or without."""
    shares = {table: [*by, amount, "pieces", "percent"] for table, (by, amount) in TABLES.items()}
    columns = {"pieces": ["piece", *["group"] * grouped, *OF_PIECE.split()], **shares}
    by_group = {f"{table}_by_group": ["group", *names] for table, names in shares.items()}
    return columns | by_group | {"groups": ["group", *OF_GROUP.split()]} if grouped else columns


def statistics_rows(
    tables: Mapping[str, str | Path], groups: Mapping[str, str], on_error: Callable[[InputError], None] | None
) -> Iterator[tuple[str, Row]]:
    """Each row with the name of its table. Only the sums of one group and of the whole are held at a time."""
    whole, notation = _Sums(), dict[tuple[bool, str], str]()
    members = defaultdict(list)
    for name in tables:
        members[groups.get(name, "")].append(name)
    for group in sorted(members):
        own = _Sums()
        for name in members[group]:
            try:
                with reading(path := Path(tables[name])):
                    counts = _counts(rows := read_analysis(path), notation)
                    row = _of_piece(rows, counts)
            except InputError as error:
                if on_error is None:
                    raise
                on_error(error)
                continue
            yield "pieces", {"piece": name, "group": group} | row
            for sums in (whole, own) if groups else (whole,):
                sums.add(counts)
        if own.size:
            yield "groups", _rounded({"group": group, "pieces": own.size} | _totals(own.amounts), 2)
            yield from ((f"{table}_by_group", {"group": group} | row) for table, row in own.shares())
    yield from whole.shares()


class _Sums:
    """The amount of each kind in some pieces, and how many of them have it."""

    def __init__(self) -> None:
        self.size = 0
        self.amounts: Counts = defaultdict(Counter)
        self.pieces: Counts = defaultdict(Counter)

    def add(self, counts: Counts) -> None:
        self.size += 1
        for table, counted in counts.items():
            self.amounts[table].update(counted)
            self.pieces[table].update(counted.keys())

    def shares(self) -> Iterator[tuple[str, Row]]:
        """The commonest rows come first. A table with a mode gives shares of that mode."""
        for table, (by, unit) in TABLES.items():
            amounts, modal, wholes = self.amounts[table], by[0] == "mode", Counter[tuple[str, ...]]()
            for kind, amount in amounts.items():
                wholes[kind[:modal]] += amount
            for kind, amount in sorted(amounts.items(), key=lambda pair: (-pair[1], pair[0])):
                share = round(100 * amount / (wholes[kind[:modal]] or 1), 2)
                row = {unit: round(amount, 2), "pieces": self.pieces[table][kind], "percent": share}
                yield table, dict(zip(by, kind, strict=True)) | row


def _counts(rows: Rows, notation: dict[tuple[bool, str], str]) -> Counts:
    """Styles write one chord differently, as `I6` and `I/3`. `notation` keeps the way that came first."""
    numerals = {
        chord: notation.setdefault((chord.label.key.minor, chord.classical), chord.numeral)
        for chord in dict.fromkeys(rows.chords)
    }
    counts: dict[str, Any] = {table: Counter() for table in TABLES}
    if not 0 < sum(durations := rows.numbers("duration")) < math.inf:
        raise InputError("has durations that add up to no length")
    for chord, duration in zip(rows.chords, durations, strict=True):
        counts["keys"][chord.key,] += duration
        counts["numerals"][MODES[chord.label.key.minor], numerals[chord]] += duration
    counts["cadences"].update((chord.cadence,) for chord in rows.chords if chord.cadence)
    for start, stop in rows.movements():
        chords = rows.chords[start:stop]
        for (this, following), count in Counter(pairwise(chords)).items():
            mode = MODES[this.label.key.minor]
            if this.key != following.key:
                counts["modulations"][mode, _degree(following.label.key, this.label.key)] += count
            elif numerals[this] != numerals[following]:
                counts["progressions"][mode, numerals[this], numerals[following]] += count
        roots = zip((chord.label.root % 12 for chord in chords), durations[start:stop], strict=True)
        lengths = (sum(length for _, length in run) for _, run in groupby(roots, lambda pair: pair[0]))
        counts["harmonic_rhythm"].update((LENGTHS[bisect(EDGES, length)],) for length in lengths)
    return counts


@cache
def _degree(goal: Key, start: Key) -> str:
    return degree_name(goal.tonic, start, lower_case=goal.minor)


def _of_piece(rows: Rows, counts: Counts) -> Row:
    rated = list(zip(rows.numbers("confidence"), rows.numbers("duration"), strict=True))
    totals = _totals(counts)
    doubtful = sum(length for confidence, length in rated if confidence < DOUBTFUL)
    own = {
        "key": counts["keys"].most_common(1)[0][0][0],
        "labels": len(rows.chords),
        "confidence": sum(confidence * length for confidence, length in rated) / totals["quarters"],
        "doubtful_percent": 100 * doubtful / totals["quarters"],
    }
    return _rounded(own | totals, 3)


def _totals(counts: Counts) -> Row:
    """What a piece and a group both report."""
    quarters, chords = counts["keys"].total(), counts["harmonic_rhythm"].total()
    minor = sum(length for (mode, _), length in counts["numerals"].items() if mode == "minor")
    events = {name: counts[name].total() for name in ("modulations", "cadences")}
    return {
        "quarters": quarters,
        "chords": chords,
        "minor_percent": 100 * minor / quarters,
        "quarters_per_chord": quarters / chords,
        **events,
        **{f"{name}_per_100_chords": 100 * count / chords for name, count in events.items()},
    }


def _rounded(row: Row, places: int) -> Row:
    return {name: round(value, places) if isinstance(value, float) else value for name, value in row.items()}
