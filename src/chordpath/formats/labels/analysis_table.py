"""An analysis as rows: TSV and JSON for programs, a table by bar for people."""

import json
from itertools import groupby, zip_longest
from typing import NamedTuple

import numpy as np

from chordpath.music.label import Key, Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import Piece
from chordpath.music.pitch import pitch_name

VERSION = 1
DOUBTFUL = 0.4  # A label with less confidence is marked wherever people read it.
COLUMNS = 4  # Labels to a line of the table by bar.
LEGEND = "Lower-case keys are minor. A question mark follows a doubtful label."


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


HEADER = "\t".join(Row._fields)


def rows(piece: Piece, spans: list[Span]) -> list[Row]:
    onsets = np.array([span.onset for span in spans])
    index, beats = piece.locate(onsets)
    places = zip(
        piece.measures["number"][index].tolist(), beats.tolist(), piece.seconds(onsets).tolist(), strict=True
    )
    names = {
        label: (
            (
                str(label.key),
                str(label.tonicized),
                pitch_name(label.root),
                label.quality,
                pitch_name(label.bass),
            ),
            (numeral(label), symbol(label)),
        )
        for label in {span.label for span in spans}
    }
    return [
        Row(
            round(float(span.onset), 6),
            round(float(span.duration), 6),
            *names[span.label][0],
            measure,
            round(beat, 4),
            round(seconds, 3),
            *names[span.label][1],
            round(float(span.confidence), 3),
        )
        for span, (measure, beat, seconds) in zip(spans, places, strict=True)
    ]


def as_tsv(piece: Piece, spans: list[Span]) -> str:
    return "\n".join([HEADER, *("\t".join(map(str, row)) for row in rows(piece, spans)), ""])


def as_json(piece: Piece, spans: list[Span], title: str) -> str:
    labels = [
        row._asdict()
        | {
            "runners_up": [
                {
                    "key": str(label.key),
                    "numeral": numeral(label),
                    "symbol": symbol(label),
                    "confidence": round(p, 3),
                }
                for label, p in span.runners_up
            ]
        }
        for row, span in zip(rows(piece, spans), spans, strict=True)
    ]
    document = {
        "analyst": "chordpath",
        "version": VERSION,
        "title": title,
        "live": piece.live,
        "labels": labels,
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def main_key(spans: list[Span]) -> Key:
    """The key that lasts longest."""
    lengths: dict[Key, float] = {}
    for span in spans:
        lengths[span.label.key] = lengths.get(span.label.key, 0) + span.duration
    return max(lengths, key=lengths.__getitem__)


def key_in_words(key: Key) -> str:
    return f"{pitch_name(key.tonic)} {'minor' if key.minor else 'major'}"


def printable(text: str) -> str:
    """One line without control characters, which XML forbids and a terminal obeys."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"


def as_bar_table(piece: Piece, spans: list[Span], title: str) -> str:
    """A line for each bar in which the harmony changes. A live performance has times in place of bars."""
    lines, key, bar = [], "", ""
    for (new_bar, new_key), group in groupby(
        rows(piece, spans), lambda row: (clock(row.seconds) if piece.live else str(row.measure), row.key)
    ):
        cells = [
            f"{round(row.beat, 2):g}: " * (not piece.live)
            + f"{row.numeral}{'?' * (row.confidence < DOUBTFUL)} ({row.symbol})"
            for row in group
        ]
        for start in range(0, len(cells), COLUMNS):
            lines.append([new_bar * (new_bar != bar), new_key * (new_key != key), *cells[start:][:COLUMNS]])
            key, bar = new_key, new_bar
    widths = [max(4, *map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    header = ["Time", "Key", "Numeral (chord)"] if piece.live else ["Bar", "Key", "Beat: numeral (chord)"]
    table = [
        "   ".join([place.rjust(widths[0]), *map(str.ljust, cells, widths[1:])]).rstrip()
        for place, *cells in [header, *lines]
    ]
    return "\n".join([f"{title}: mostly in {key_in_words(main_key(spans))}", "", *table, "", LEGEND, ""])
