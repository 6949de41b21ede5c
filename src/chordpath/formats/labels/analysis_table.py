"""An analysis as rows: TSV and JSON for programs, a table by bar for people."""

import json
from bisect import bisect_right
from functools import lru_cache
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from chordpath.music.label import Key, Label, Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import pitch_name

VERSION = 2
DOUBTFUL = 0.4  # A label with less confidence is marked wherever people read it.
COLUMNS = 4  # Labels to a line of the table by bar.
LEGEND = "Lower-case keys are minor. A question mark follows a doubtful label."
CADENCE_LEGEND = "A cadence, with its confidence, follows the chord on which it arrives. || ends a phrase."


class Row(NamedTuple):
    onset: float
    duration: float
    key: str
    tonicized_key: str
    root: str
    quality: str
    bass: str
    measure: int
    beat: float
    seconds: float
    numeral: str
    symbol: str
    confidence: float
    cadence: str
    phrase_end: bool
    movement: int
    cadence_confidence: float | None


def rows(piece: Piece, spans: list[Span], style: str = "") -> list[Row]:
    onsets = np.array([span.onset for span in spans])
    index, beats = piece.locate(onsets)
    movements = np.searchsorted(piece.movements, index, side="right")
    places = (
        each.tolist() for each in (piece.measures["number"][index], beats, piece.seconds(onsets), movements)
    )
    return [
        Row(
            _rounded(span.onset, 6),
            _rounded(span.duration, 6),
            *_names(span.label),
            measure,
            _rounded(beat, 4),
            _rounded(seconds, 3),
            numeral(span.label, style == "pop"),
            symbol(span.label, span.added),
            round(float(span.confidence), 3),
            span.cadence,
            bool(span.phrase_end),
            movement,
            round(float(span.cadence_confidence), 3) if span.cadence else None,
        )
        for span, measure, beat, seconds, movement in zip(spans, *places, strict=True)
    ]


@lru_cache(maxsize=1 << 12)  # Times recur, and rounding them is most of the work of a row.
def _rounded(number: float, places: int) -> float:
    return round(float(number), places)


@lru_cache(maxsize=1 << 16)
def _names(label: Label) -> tuple[str, str, str, str, str]:
    return str(label.key), str(label.tonicized), pitch_name(label.root), label.quality, pitch_name(label.bass)


def as_tsv(piece: Piece, spans: list[Span], style: str = "") -> str:
    line = "\t".join(["%s"] * len(Row._fields)) + "\n"
    return line % Row._fields + "".join(
        line % (*row[:-3], "1" * row.phrase_end, row.movement, row.cadence_confidence if row.cadence else "")
        for row in rows(piece, spans, style)
    )


def as_json(piece: Piece, spans: list[Span], title: str, style: str, notices: list[str]) -> str:
    def runner_up(label: Label, chance: float) -> dict[str, object]:
        names = {"key": str(label.key), "numeral": numeral(label, style == "pop"), "symbol": symbol(label)}
        return names | {"confidence": round(chance, 3)}

    labels = [
        row._asdict() | {"runners_up": [runner_up(*each) for each in span.runners_up]}
        for row, span in zip(rows(piece, spans, style), spans, strict=True)
    ]
    about = {"analyst": "chordpath", "version": VERSION, "title": title, "style": style, "live": piece.live}
    return json.dumps(about | {"notices": notices, "labels": labels}, indent=1, ensure_ascii=False) + "\n"


def as_bar_table(piece: Piece, spans: list[Span], title: str, style: str = "") -> str:
    """A line for each bar in which the harmony changes. Where the bars are only a clock it has times."""
    lines = [f"{title}: mostly in {key_in_words(main_key(spans))}" + f", {style} style" * bool(style), ""]
    for number, of_movement in by_movement(piece, spans).items():
        if piece.movements[1:]:
            lines.append(f"Movement {number}: mostly in {key_in_words(main_key(of_movement))}")
        lines += [*_bar_lines(piece, of_movement, style), ""]
    return "\n".join([*lines, LEGEND, *[CADENCE_LEGEND] * any(map(ending_text, spans)), ""])


def _bar_lines(piece: Piece, spans: list[Span], style: str) -> list[str]:
    lines, key, bar = [], "", ""
    for (new_bar, new_key), group in groupby(
        zip(rows(piece, spans, style), spans, strict=True),
        lambda pair: (clock(pair[0].seconds) if piece.live else str(pair[0].measure), pair[0].key),
    ):
        cells = [
            f"{round(row.beat, 2):g}: " * (not piece.live)
            + f"{row.numeral}{'?' * (row.confidence < DOUBTFUL)} ({row.symbol}) {ending_text(span)}".rstrip()
            for row, span in group
        ]
        for start in range(0, len(cells), COLUMNS):
            lines.append(
                [new_bar * (new_bar != bar), new_key * (new_key != key), *cells[start : start + COLUMNS]]
            )
            key, bar = new_key, new_bar
    widths = [max(4, *map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    header = ["Time", "Key", "Numeral (chord)"] if piece.live else ["Bar", "Key", "Beat: numeral (chord)"]
    return [
        "   ".join([place.rjust(widths[0]), *map(str.ljust, cells, widths[1:], strict=False)]).rstrip()
        for place, *cells in [header, *lines]
    ]


def by_movement(piece: Piece, spans: list[Span]) -> dict[int, list[Span]]:
    """The labels of each movement that has any, by its number from 1."""
    movements: dict[int, list[Span]] = {}
    measures, _ = piece.locate(np.array([span.onset for span in spans]))
    for span, measure in zip(spans, measures.tolist(), strict=True):
        movements.setdefault(bisect_right(piece.movements, measure), []).append(span)
    return movements


def with_gaps(spans: list[Span]) -> list[Span]:
    """The labels, and in each gap between two a span that gives only the key."""
    filled = spans[:1]
    for before, span in pairwise(spans):
        if (gap := span.onset - before.end) > EPSILON:
            filled.append(Span(before.end, gap, before.label, given="key"))
        filled.append(span)
    return filled


def main_key(spans: list[Span]) -> Key:
    """The key that lasts longest."""
    lengths: dict[Key, float] = {}
    for span in spans:
        lengths[span.label.key] = lengths.get(span.label.key, 0) + span.duration
    return max(lengths, key=lengths.__getitem__)


def key_in_words(key: Key) -> str:
    return f"{pitch_name(key.tonic)} {'minor' if key.minor else 'major'}"


def ending_text(span: Span) -> str:
    """The cadence and the phrase end on a label, if any, as in `PAC 82% ||`."""
    cadence = [span.cadence, f"{span.cadence_confidence:.0%}"] if span.cadence else []
    return " ".join(cadence + ["||"] * bool(span.phrase_end))


def printable(text: str) -> str:
    """One line without control characters, which XML forbids and a terminal obeys."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"
