"""The report's section on scores: the systems side by side, and the mistakes of the first."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordpath.harmony.metrics import ACCURACIES, ERRORS, METRICS, Evaluation
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.states import states_of
from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import numeral
from chordpath.report.section import Section

SYSTEMS = {
    "adapted": "the full model with weights set on this corpus",
    "full": "the full model before that (see its section for the pieces that it has seen)",
    "paper": "the paper's twelve weights, trained here; it names triads in root position only",
    "untrained": "their random start",
    "music21": "music21's key finder and chord names, with no training",
}
HEADLINE = ("key", "root", "quality", "rn", *ERRORS)
CAPTIONS = {
    "folds": "Cross-validation: each piece outside the test split, scored by the model that did not train "
    "on it.",
    "validation": "The points of the sweep, on the validation pieces.",
}
SHOWN_LABELS = 18
PLAIN, RIGHT, NEAR, WRONG = "#e3e7ee", "#b7dfb9", "#f7e3a1", "#f1b3ad"


def scores_section(
    pooled: list[dict[str, Any]],
    by_piece: list[dict[str, Any]],
    on_test: Mapping[str, tuple[Mapping[str, list[Span]], Evaluation]],
    pieces: Mapping[str, LabelledPiece],
) -> Section:
    scores, each_piece = pd.DataFrame(pooled), pd.DataFrame(by_piece).query("held_out == 'test'")
    test = scores[scores["held_out"] == "test"]
    section = Section("Scores")
    section.text("The systems: " + " ".join(f"“{name}” is {SYSTEMS[name]}." for name in on_test))
    section.text(
        "Accuracies are percent of the labelled time; rn needs key, tonicized key, root, quality and bass "
        "all right. The errors are the paper's: pitch classes in only one of the two chords, or scales, a "
        "measure."
    )
    section.table(_headline(test), "On the test pieces, with 95% bootstrap intervals over pieces.")
    others = [name for name in ACCURACIES if name not in HEADLINE] + ["calibration_error"]
    section.table(
        test[[*_varying(test), *others]], "The other metrics. results/scores.tsv has every interval."
    )
    for held_out, caption in CAPTIONS.items():
        if len(rows := scores[scores["held_out"] == held_out]):
            section.table(_headline(rows), caption)
    columns = ["piece", "system", *(name for name in METRICS if name in HEADLINE)]
    section.table(each_piece.sort_values("piece", kind="stable")[columns], "By test piece.")

    best = next(iter(on_test))
    ranked = each_piece[each_piece["system"] == best].sort_values("rn", kind="stable")["piece"]
    typical = pieces[ranked.iloc[len(ranked) // 2]]
    shown = {
        name: on_test[name][0][typical.name] for name in ("adapted", "paper", "music21") if name in on_test
    }
    section.heading("An analysis beside its reference")
    section.figure(
        comparison_figure(typical, shown),
        f"The opening of {typical.name}, the median test piece. Green is right, yellow has the right root "
        "and quality, red has not.",
    )
    _add_mistakes(section, best, on_test[best][1], pieces)
    return section


def _varying(rows: pd.DataFrame) -> list[str]:
    several = ["corpus"] * (rows["corpus"].nunique() > 1)
    return [*["settings"] * bool(rows["settings"].any()), "system", *several, "pieces"]


def _headline(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows[_varying(rows)].copy()
    for name in HEADLINE:
        form = "{:.2f} ({:.2f} to {:.2f})" if name in ERRORS else "{:.1f} ({:.0f} to {:.0f})"
        table[name] = [
            form.format(*three) for three in rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
    return table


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
        bars = piece.measures["number"][
            piece.locate(np.array([passage.pop("onset"), passage.pop("end") - 0.01]))[0]
        ]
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
    measures = measures[measures["onset"] < end]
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
