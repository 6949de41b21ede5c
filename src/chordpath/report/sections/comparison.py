"""A piano roll over rows of labels: the reference, then each analysis coloured by how right it is."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.states import states_of
from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import numeral

SHOWN_LABELS = 18
PLAIN, RIGHT, NEAR, WRONG = "#e3e7ee", "#b7dfb9", "#f7e3a1", "#f1b3ad"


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
