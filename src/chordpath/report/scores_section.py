"""The report's section on scores: the systems side by side, the learning curve, and the mistakes."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordpath.harmony.metrics import METRICS, Evaluation
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.states import states_of
from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import numeral
from chordpath.report.scores import COMPARED, Row, Scores, main_metric
from chordpath.report.section import Section

SYSTEMS = {
    "adapted": "the full model after training on this corpus",
    "full": "the full model that it started from",
    "paper": "the paper's twelve weights, trained here; it names triads in root position only",
    "untrained": "the random start of those weights",
    "music21": "music21's key finder and chord names, with no training",
}
CAPTIONS = {
    "folds": "Cross-validation: each piece but the test pieces, by the model that did not train on it.",
    "test": "On the test pieces.",
    "validation": "The points of the sweep, on the validation pieces.",
    "folds_seen": "Cross-validation on music that the starting model was trained on, which flatters it.",
    "test_seen": "On the test pieces whose music a model was trained on. That model's scores are too high.",
    "validation_seen": "The sweep, on validation pieces whose music a model was trained on.",
}
CURVE = "pieces="
SHOWN_LABELS = 18
PLAIN, RIGHT, NEAR, WRONG = "#e3e7ee", "#b7dfb9", "#f7e3a1", "#f1b3ad"


def scores_section(scores: Scores, pieces: Mapping[str, LabelledPiece]) -> Section:
    section = Section("Scores", summary=scores.summary())
    if not scores.pooled:
        section.text("Set `split.test` or `split.folds` in config.yaml to hold pieces out.")
        return section
    pooled = pd.DataFrame(scores.pooled)
    on_curve = pooled["settings"].str.startswith(CURVE)
    section.text(
        " ".join(f"“{name}” is {SYSTEMS[name]}." for name in SYSTEMS if name in set(pooled["system"]))
    )
    section.text(
        "Scores are percent of the labelled time, with 95% intervals over pieces. rn needs the key, the "
        "tonicized key, the root, the quality and the bass all right; chord needs the root and the quality. "
        "A gain is over “full” on the same pieces."
    )
    for held_out, caption in CAPTIONS.items():
        if len(rows := pooled[(pooled["held_out"] == held_out) & ~on_curve]):
            section.table(_headline(rows), caption)
    shown = next(filter(scores.best, ("test", "folds", "test_seen", "folds_seen")), None)
    if shown is None:
        return section
    rows = pooled[(pooled["held_out"] == shown) & (pooled["settings"] == "")]
    others = [name for name in (*METRICS, "calibration_error") if name not in COMPARED]
    section.table(
        rows[[*_varying(rows), *others]].dropna(axis=1, how="all"),
        f"The other metrics. {CAPTIONS[shown]} The errors are the paper's: pitch "
        "classes in only one of the two chords, or scales. results/scores.tsv has every interval.",
    )
    _add_cadences(section, scores, shown)
    if on_curve.any():
        _add_curve(section, pooled[pooled["whole"]])
    _add_pieces(section, scores, shown, pieces)
    return section


def _varying(rows: pd.DataFrame) -> list[str]:
    several = ["corpus"] * (rows["corpus"].nunique() > 1)
    return [*["settings"] * bool(rows["settings"].any()), "system", *several, "pieces"]


def _headline(rows: pd.DataFrame) -> pd.DataFrame:
    table, gain = rows[_varying(rows)].copy(), f"{main_metric(rows.iloc[0].to_dict())}_gain"
    for name in (*COMPARED, gain):
        if rows[name].notna().any():
            three = rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            table[name] = [
                _with_interval(value, low, high, "+" * (name == gain)) for value, low, high in three
            ]
    return table


def _with_interval(value: float, low: float, high: float, sign: str) -> str:
    interval = f" ({low:{sign}.1f} to {high:{sign}.1f})" * (not math.isnan(low))
    return "" if math.isnan(value) else f"{value:{sign}.1f}{interval}"


def _add_cadences(section: Section, scores: Scores, shown: str) -> None:
    rows = [
        {"kind": "any cadence" if name == "cadence" else name.replace("_", " "), "system": each.system} | row
        for each in scores.scored
        if each.whole and each[:2] == (shown, "") and each.system in ("adapted", "full")
        for name, row in each.evaluation.cadences().items()
    ]
    if rows:
        section.table(
            pd.DataFrame(rows),
            f"Cadences and phrase ends. {CAPTIONS[shown]} Precision is the percent of those found that the "
            "references have, recall the percent of theirs that were found, and count how many they have.",
        )


def _add_curve(section: Section, pooled: pd.DataFrame) -> None:
    points = pooled[pooled["settings"].str.startswith(CURVE)]
    held_out = min(points["held_out"], key=len)  # Unseen music, if there is any.
    rows = pooled[pooled["held_out"] == held_out]
    start, points = rows[rows["system"] == "full"].iloc[0].to_dict(), points[points["held_out"] == held_out]
    name, sizes = main_metric(start), points["settings"].str.removeprefix(CURVE).astype(int).tolist()
    section.heading("What more labels would be worth")
    if len(sizes) > 1:
        rise = points[name].iloc[-1] - points[name].iloc[-2]
        section.text(
            f"Going from {sizes[-2]:,} to {sizes[-1]:,} labelled pieces changed {name} by {rise:+.1f} "
            f"points, or {rise / math.log2(sizes[-1] / sizes[-2]):+.1f} for each doubling. The next doubling "
            "usually brings less than the last."
        )
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    margins = (points[f"{name}_gain_high"] - points[f"{name}_gain"]).fillna(0)
    axes.errorbar(sizes, points[name], margins, marker="o", capsize=3, label="trained")
    axes.axhline(start[name], color="grey", linestyle="--", label="starting model")
    axes.set(xscale="log", xlabel="labelled pieces", ylabel=f"{COMPARED[name]}, % right")
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    section.figure(figure, f"The learning curve, with the 95% interval of each gain. {CAPTIONS[held_out]}")
    table = _headline(points).drop(columns=["system", "pieces"]).assign(settings=sizes)
    section.table(table.rename(columns={"settings": "labelled pieces"}), "The same as a table.")


def _add_pieces(section: Section, scores: Scores, shown: str, pieces: Mapping[str, LabelledPiece]) -> None:
    best: Row = scores.best(shown) or {}
    system, name, part = best["system"], main_metric(best), shown.removesuffix("_seen")
    rows = pd.DataFrame(scores.by_piece).query("settings == ''")
    rows = rows[rows["held_out"].str.startswith(part)]
    table = rows[rows["system"] == system].set_index("piece").sort_index()
    rivals = rows[rows["system"].isin({"full", "paper", "music21"} - {system})]
    listed = table[list(COMPARED)].join(
        rivals.pivot(index="piece", columns="system", values=name).add_prefix(f"{name} of ")
    )
    if (seen := table["held_out"] != part).any():
        listed["trained on"] = seen.map({True: "yes", False: ""})
    section.heading("Piece by piece")
    section.table(
        listed.dropna(axis=1, how="all"),
        f"The scores of “{system}”." + " A name opens its analysis beside the reference." * (part == "test"),
        [f"pages/{piece}.html" for piece in listed.index] if part == "test" else (),
    )

    found = {each.system: each for each in scores.scored if each.whole and each[:2] == (shown, "")}
    ranked = table[table["held_out"] == shown][name].dropna().sort_values(kind="stable").index
    typical = pieces[ranked[len(ranked) // 2]]
    if name == "rn":
        analyses = {key: each.analyses[typical.name] for key, each in found.items() if key != "untrained"}
        section.figure(
            comparison_figure(typical, analyses),
            f"The opening of {typical.name}, the median piece. Green is right, yellow has the right root and "
            "quality, red has not.",
        )
    _add_mistakes(section, system, found[system].evaluation, pieces)


def _add_mistakes(
    section: Section, system: str, evaluation: Evaluation, pieces: Mapping[str, LabelledPiece]
) -> None:
    section.heading(f"Where “{system}” goes wrong")
    for by, caption in (
        ("numeral", "Numerals confused where the key is right."),
        ("key", "Keys confused, as degrees of the reference's key."),
    ):
        if confusion := evaluation.confusion(by=by):
            section.table(pd.DataFrame(confusion), caption)
    passages = []
    for passage in evaluation.worst_passages():
        piece = pieces[passage["piece"]].piece
        index, _ = piece.locate(np.array([passage.pop("onset"), passage.pop("end") - 0.01]))
        bars = piece.measures["number"][index]
        passages.append({"piece": passage["piece"], "bars": f"{bars[0]} to {bars[1]}"} | passage)
    if passages:
        section.table(pd.DataFrame(passages), "The longest passages with no numeral right.")


def comparison_figure(labelled: LabelledPiece, analyses: Mapping[str, list[Span]]) -> Figure:
    reference, notes, measures = labelled.spans[:SHOWN_LABELS], labelled.piece.notes, labelled.piece.measures
    start, end = reference[0].onset, reference[-1].end
    figure = Figure(figsize=(10, 2.6 + 0.5 * len(analyses)), layout="constrained")
    roll, rows = figure.subplots(2, sharex=True, height_ratios=[4, 1 + len(analyses)])

    notes = notes[(notes["onset"] < end) & (notes["onset"] + notes["duration"] > start)]
    roll.barh(
        notes["pitch"], notes["duration"], 0.9, notes["onset"], color="#41598a", edgecolor="white", lw=0.4
    )
    roll.set(ylabel="MIDI pitch")
    roll.grid(axis="x", color=PLAIN)
    roll.set_axisbelow(True)

    for row, spans in enumerate([reference, *analyses.values()]):
        shown = [span for span in spans if span.onset < end and span.end > start]
        _draw_row(rows, row, shown, reference if row else [], start, end)
    # A bar that a repeat sign splits is stored as two.
    measures = measures[(measures["onset"] < end) & (np.diff(measures["number"], prepend=np.inf) != 0)]
    rows.set_xticks(measures["onset"], list(map(str, measures["number"])))
    rows.set_yticks(range(len(analyses) + 1), ["reference", *analyses])
    rows.set(xlim=(start, end), ylim=(len(analyses) + 0.5, -0.5), xlabel="bar")
    return figure


def _draw_row(
    axes: Axes, row: int, spans: list[Span], reference: list[Span], start: float, end: float
) -> None:
    onsets, ends = times_of(spans)
    axes.barh(row, ends - onsets, 0.9, onsets, color=PLAIN)
    if reference:
        ours, theirs, length = overlaps(onsets, ends, *times_of(reference))
        guess, truth = (states_of(span.label for span in side) for side in (spans, reference))
        guess, truth, chord = guess[ours], truth[theirs], ["root", "quality"]
        colours = np.select([guess == truth, guess[chord] == truth[chord]], [RIGHT, NEAR], WRONG)
        axes.barh(row, length, 0.9, np.maximum(onsets[ours], times_of(reference)[0][theirs]), color=colours)
    axes.vlines(onsets, row - 0.45, row + 0.45, "white")
    key = None
    for span in spans:
        text = f"{span.label.key}:\n" * (span.label.key != key) + numeral(span.label)
        key, left, right = span.label.key, max(span.onset, start), min(span.end, end)
        narrow = (right - left) / (end - start) < 0.008 * len(numeral(span.label))
        axes.text((left + right) / 2, row, text, ha="center", va="center", size=8, rotation=90 * narrow)
