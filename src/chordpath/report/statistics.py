"""What analyses hold: their keys, numerals, progressions, modulations, cadences and harmonic rhythm."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from chordpath.files import InputError
from chordpath.formats.labels.analysis_table import DOUBTFUL
from chordpath.music.degrees import degree_name
from chordpath.music.label import Key
from chordpath.report.analyses import Rows, read_analysis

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


class Totals(NamedTuple):
    key: str
    labels: int
    quarters: float
    modulations: int
    confidence: float
    doubtful_percent: float
    chords: int  # A chord lasts until the root changes.
    cadences: int
    minor_percent: float


def corpus_statistics(
    tables: Mapping[str, str | Path],
    groups: Mapping[str, str] | None = None,
    *,
    on_error: Callable[[InputError], None] | None = None,
) -> dict[str, pd.DataFrame]:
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
    amounts: dict[str, Any] = defaultdict(Counter)  # Only sums are kept, so a corpus may be of any size.
    pieces: dict[str, Any] = defaultdict(Counter)
    notation: dict[tuple[bool, str], str] = {}
    totals = {}
    for name, path in tables.items():
        try:
            rows = read_analysis(Path(path))
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)
            continue
        counts = _counts(rows, notation)
        totals[name] = _totals(rows, counts)
        for table, counted in counts.items():
            found = {((groups or {}).get(name, ""), *kind): amount for kind, amount in counted.items()}
            amounts[table].update(found)
            pieces[table].update(found.keys())

    each = pd.DataFrame([(name, *row) for name, row in totals.items()], columns=["piece", *Totals._fields])
    result = {"pieces": each.assign(quarters_per_chord=each["quarters"] / each["chords"]).round(3)}
    for table, (by, amount) in TABLES.items():
        sums = [(*kind, total, pieces[table][kind]) for kind, total in amounts[table].items()]
        frame = pd.DataFrame(sums, columns=["group", *by, amount, "pieces"])
        result[table] = _shares(frame, by, amount)
        if groups:
            result[f"{table}_by_group"] = _shares(frame, ["group", *by], amount)
    if groups:
        result["pieces"].insert(1, "group", [groups.get(name, "") for name in totals])
        result["groups"] = _groups(result["pieces"])
    return result


def _counts(rows: Rows, notation: dict[tuple[bool, str], str]) -> dict[str, Counter]:
    """Styles write one chord differently, as `I6` and `I/3`. `notation` keeps the way that came first."""
    numerals = {
        chord: notation.setdefault((chord.label.key.minor, chord.classical), chord.numeral)
        for chord in dict.fromkeys(rows.chords)
    }
    counts: dict[str, Any] = {table: Counter() for table in TABLES}
    durations = rows.numbers("duration")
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


def _totals(rows: Rows, counts: dict[str, Counter]) -> Totals:
    rated = list(zip(rows.numbers("confidence"), rows.numbers("duration"), strict=True))
    quarters = counts["keys"].total()
    return Totals(
        key=counts["keys"].most_common(1)[0][0][0],
        labels=len(rows.chords),
        quarters=quarters,
        modulations=counts["modulations"].total(),
        confidence=sum(confidence * length for confidence, length in rated) / quarters,
        doubtful_percent=100
        * sum(length for confidence, length in rated if confidence < DOUBTFUL)
        / quarters,
        chords=counts["harmonic_rhythm"].total(),
        cadences=counts["cadences"].total(),
        minor_percent=100
        * sum(n for (mode, _), n in counts["numerals"].items() if mode == "minor")
        / quarters,
    )


def _shares(frame: pd.DataFrame, by: list[str], amount: str) -> pd.DataFrame:
    """The commonest rows come first, within each group."""
    table = frame.groupby(by, as_index=False)[[amount, "pieces"]].sum()
    within = [name for name in ("group", "mode") if name in by]
    whole = table.groupby(within)[amount].transform("sum") if within else table[amount].sum()
    table["percent"] = 100 * table[amount] / whole
    table = table.sort_values(amount, ascending=False, kind="stable")
    return table.sort_values(["group"] * ("group" in by), kind="stable").reset_index(drop=True).round(2)


def _groups(pieces: pd.DataFrame) -> pd.DataFrame:
    weighted = pieces.assign(minor=pieces["minor_percent"] * pieces["quarters"], pieces=1)
    counted = ["pieces", "quarters", "minor", "chords", "modulations", "cadences"]
    sums = weighted.groupby("group")[counted].sum()
    rates: dict[str, Any] = {
        "minor_percent": sums["minor"] / sums["quarters"],
        "quarters_per_chord": sums["quarters"] / sums["chords"],
        **{
            f"{name}_per_100_chords": 100 * sums[name] / sums["chords"]
            for name in ("modulations", "cadences")
        },
    }
    return sums[["pieces", "chords"]].assign(**rates).reset_index().round(2)
