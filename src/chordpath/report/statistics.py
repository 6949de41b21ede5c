"""What a corpus of analyses holds: its keys, numerals, progressions and modulations."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from chordpath.formats.labels.analysis_table import DOUBTFUL, Row
from chordpath.music.degrees import degree_name
from chordpath.music.label import Key
from chordpath.report.section import Section

COLUMNS = {name: Row.__annotations__[name] for name in ("duration", "key", "numeral", "confidence")}
COMMONEST = 12
CAPTIONS = {
    "keys": "The commonest keys, by time.",
    "numerals": "The commonest numerals of each mode, by time.",
    "progressions": "The commonest steps from one chord to the next.",
    "modulations": "Where changes of key go, as a degree of the key that they leave.",
}


def corpus_statistics(tables: Mapping[str, str | Path]) -> dict[str, pd.DataFrame]:
    """Five tables from the analysis TSV of each named piece. All but `pieces` have the commonest rows first.

    `keys` and `numerals` are shares of time, `progressions` and `modulations` shares of a count. Those with a
    `mode` are shares of that mode. A modulation's goal is a degree of the key it leaves.
    """
    frames = [
        pd.read_csv(path, sep="\t", usecols=list(COLUMNS), dtype=COLUMNS).assign(piece=name)
        for name, path in tables.items()
    ]
    empty = pd.DataFrame(columns=[*COLUMNS, "piece"]).astype(COLUMNS)
    labels = pd.concat(frames or [empty], ignore_index=True).rename(columns={"duration": "quarters"})
    labels["mode"] = ["minor" if Key.parse(key).minor else "major" for key in labels["key"]]
    following = labels.groupby("piece")[["key", "numeral"]].shift(-1)
    labels["modulates"] = following["key"].notna() & (following["key"] != labels["key"])
    steps = labels.assign(to=following["numeral"], count=1)
    moves = steps[labels["modulates"]]
    goals = [_degree(*pair) for pair in zip(following["key"][moves.index], moves["key"], strict=True)]
    return {
        "pieces": _pieces(labels),
        "keys": _shares(labels, ["key"], "quarters"),
        "numerals": _shares(labels, ["mode", "numeral"], "quarters"),
        "progressions": _shares(steps[following["key"] == labels["key"]], ["mode", "numeral", "to"], "count"),
        "modulations": _shares(moves.assign(to=goals), ["mode", "to"], "count"),
    }


def _degree(goal: str, start: str) -> str:
    key = Key.parse(goal)
    return degree_name(key.tonic, Key.parse(start), lower_case=key.minor)


def _pieces(labels: pd.DataFrame) -> pd.DataFrame:
    quarters = labels["quarters"]
    weighted = labels.assign(
        confidence=labels["confidence"] * quarters,
        doubtful_percent=100 * (labels["confidence"] < DOUBTFUL) * quarters,
    )
    pieces = weighted.groupby("piece", sort=False).agg(
        labels=("key", "size"),
        quarters=("quarters", "sum"),
        modulations=("modulates", "sum"),
        confidence=("confidence", "sum"),
        doubtful_percent=("doubtful_percent", "sum"),
    )
    means = ["confidence", "doubtful_percent"]
    pieces[means] = pieces[means].div(pieces["quarters"], axis=0)
    by_key = labels.groupby(["piece", "key"], sort=False, as_index=False)["quarters"].sum()
    pieces.insert(
        0, "key", by_key.loc[by_key.groupby("piece")["quarters"].idxmax()].set_index("piece")["key"]
    )
    return pieces.reset_index().round(3)


def _shares(labels: pd.DataFrame, by: list[str], amount: str) -> pd.DataFrame:
    table = labels.groupby(by, as_index=False).agg(**{amount: (amount, "sum")}, pieces=("piece", "nunique"))
    whole = table.groupby("mode")[amount].transform("sum") if "mode" in by else table[amount].sum()
    table["percent"] = 100 * table[amount] / whole
    return table.sort_values(amount, ascending=False, kind="stable", ignore_index=True).round(2)


def analyses_section(statistics: Mapping[str, pd.DataFrame], errors: list[str]) -> Section:
    section = Section("Analyses")
    section.text(
        f"Analysed into results/analyses: {len(statistics['pieces']):,} of "
        f"{len(statistics['pieces']) + len(errors):,} files. The whole tables are in results/statistics."
    )
    if errors:
        section.table(pd.DataFrame({"file and cause": errors}), "Files that could not be analysed.")
    section.table(statistics["pieces"], "Each piece, with its main key and how sure the model is.")
    for name, caption in CAPTIONS.items():
        table = statistics[name]
        if table.empty:
            continue
        if "mode" in table:
            section.table(table.groupby("mode").head(COMMONEST).sort_values("mode", kind="stable"), caption)
        else:
            section.table(table.head(COMMONEST), caption)
    return section
