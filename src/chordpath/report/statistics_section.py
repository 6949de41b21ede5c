"""The report's section on a folder of unlabelled music, with plots that compare its groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordpath.files import counted
from chordpath.music.label import CADENCES
from chordpath.report.section import Section
from chordpath.report.statistics import LENGTHS, MODES, Row, columns_of

COMMONEST = 12
MOST_GROUPS = 12  # In a plot.
MOST_PIECES = 200  # In the report. results/statistics/pieces.tsv has them all.
CAPTIONS = {
    "keys": "The commonest keys, by time.",
    "numerals": "The commonest numerals of each mode, by time.",
    "progressions": "The commonest steps from one chord to the next.",
    "modulations": "Where changes of key go, as a degree of the key that they leave.",
    "cadences": "The cadences.",
    "harmonic_rhythm": "Harmonic rhythm: how many quarter notes pass before the root changes.",
}
PLOTTED = ("numerals", "cadences", "harmonic_rhythm")


class Excerpt(NamedTuple):
    """The part of the statistics that the report shows. Its size does not depend on the number of pieces."""

    pieces: int
    tables: dict[str, pd.DataFrame]


def excerpt(rows: Iterable[tuple[str, Row]], groups: Mapping[str, str]) -> Excerpt:
    """From `statistics_rows`. It has the least sure pieces, and the shares of the largest groups."""
    largest, kept, count = dict(Counter(groups.values()).most_common(MOST_GROUPS)), defaultdict(list), 0
    for table, row in rows:
        name = table.removesuffix("_by_group")
        if name == table or (name in PLOTTED and row["group"] in largest):
            kept[table].append(row)
        if table == "pieces" and (count := count + 1) > MOST_PIECES:
            kept[table] = sorted(kept[table], key=lambda row: row["confidence"])[:MOST_PIECES]
    columns = columns_of(bool(groups))
    return Excerpt(count, {table: pd.DataFrame(kept[table], columns=columns[table]) for table in columns})


def analyses_section(shown: Excerpt, errors: list[str], notices: list[str], kept: list[str]) -> Section:
    """`kept` are the user's files that stand in the place of an analysis."""
    section, (count, statistics) = Section("Analyses"), shown
    section.summary.append(
        f"The run analysed {counted(count, 'piece')} into results/analyses"
        + f", and could not use {len(errors):,} more" * bool(errors)
        + "."
    )
    section.text("The tables below show the commonest rows. The whole tables are in results/statistics.")
    if errors:
        section.table(pd.DataFrame({"file and cause": errors}), "Files that could not be used.")
    if kept:
        caption = "Your own or corrected files, which were kept and counted. Delete one to get it anew."
        section.table(pd.DataFrame({"file": kept}), caption)
    if notices:
        section.listing("\n".join(notices), f"What was guessed or left out ({len(notices):,})")
    if not count:
        return section
    if "groups" in statistics:
        section.table(statistics["groups"], "The groups. A chord lasts until the root changes.")
    _add_plots(section, count, statistics)
    for name, caption in CAPTIONS.items():
        if len(table := statistics[name]) and "mode" in table:
            section.table(table.groupby("mode").head(COMMONEST).sort_values("mode", kind="stable"), caption)
        elif len(table):
            section.table(table.head(COMMONEST), caption)
    least_sure = f"The {MOST_PIECES} pieces of which the model is least sure. pieces.tsv has all."
    section.table(
        statistics["pieces"].drop(columns=["labels", "quarters", "chords", "minor_percent"]),
        least_sure if count > MOST_PIECES else "Each piece, with its main key and how sure the model is.",
    )
    return section


def _add_plots(section: Section, count: int, statistics: Mapping[str, pd.DataFrame]) -> None:
    sizes = pd.Series({"all": count})
    if "groups" in statistics:
        largest = statistics["numerals_by_group"]["group"].unique()
        sizes = statistics["groups"].set_index("group")["pieces"][largest]
    which = f" These are the {len(sizes)} largest groups." * (len(statistics.get("groups", ())) > len(sizes))

    def percents(name: str, column: str, order: Sequence[str], mode: str = "") -> pd.DataFrame:
        table = statistics.get(f"{name}_by_group", statistics[name].assign(group="all"))
        table = table[table["mode"] == mode] if mode else table
        wide = table.pivot(index="group", columns=column, values="percent")
        wide = wide.reindex(index=sizes.index, columns=order).fillna(0)
        return wide.set_axis([f"{group[:30]} ({size:,})" for group, size in sizes.items()])

    numerals = statistics["numerals"]
    modes = [mode for mode in MODES if mode in set(numerals["mode"])]
    for mode, axes in zip(modes, _panels(len(modes), len(sizes), 0.8), strict=True):
        table = percents("numerals", "numeral", numerals["numeral"][numerals["mode"] == mode].tolist(), mode)
        _grid(axes, table[table.sum().nlargest(COMMONEST).index], f"Numerals in {mode} keys, % of the time")
    section.figure(axes.figure, f"The commonest numerals of each group, with its number of pieces.{which}")

    bars = {
        "Quarter notes until the root changes, % of chords": percents("harmonic_rhythm", "length", LENGTHS)
    }
    if len(statistics["cadences"]):
        bars["Cadences, % of all"] = percents("cadences", "cadence", CADENCES)
    for (title, table), axes, palette in zip(
        bars.items(), _panels(len(bars), len(sizes), 1.1), ("Blues", "Set2"), strict=False
    ):
        _stacked(axes, table, title, palette)
    section.figure(axes.figure, f"Harmonic rhythm{' and cadences' * (len(bars) > 1)} of each group.{which}")


def _panels(count: int, rows: int, margin: float) -> list[Axes]:
    figure = Figure(figsize=(9, count * (margin + 0.3 * rows)), layout="constrained")
    return list(figure.subplots(count, squeeze=False)[:, 0])


def _grid(axes: Axes, table: pd.DataFrame, title: str) -> None:
    values = table.to_numpy(float)
    axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=1.8 * values.max() or 1)
    for row, cells in enumerate(values):
        for column, value in enumerate(cells):
            text = f"{value:.0f}" if value else ""
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=9, in_layout=False)
    axes.set_xticks([column + 0.5 for column in range(table.shape[1])], table.columns)
    _name_rows(axes, table, title, 0.5)


def _stacked(axes: Axes, table: pd.DataFrame, title: str, palette: str) -> None:
    lefts, colours = table.cumsum(axis=1) - table, colormaps[palette].resampled(8)
    for number, name in enumerate(table):
        axes.barh(range(len(table)), table[name], left=lefts[name], label=name, color=colours(number + 1))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=table.shape[1], frameon=False)
    axes.set_xlim(0, 100)
    _name_rows(axes, table, title, 0, pad=28)


def _name_rows(axes: Axes, table: pd.DataFrame, title: str, shift: float, pad: float = 6) -> None:
    axes.set_yticks([row + shift for row in range(len(table))], table.index, parse_math=False)
    axes.set_title(title, loc="left", size=11, pad=pad)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
