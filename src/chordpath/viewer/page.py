"""Put the labels and key bands under the lines, and fill in the page."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from chordpath.formats.labels.analysis_table import DOUBTFUL, clock, key_in_words, main_key, rows
from chordpath.formats.midi.chords import voicing
from chordpath.formats.musicxml.scores import score_of
from chordpath.music.label import Key, Label, Mark, Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import EPSILON, Piece
from chordpath.viewer.line import (
    NUMERAL_SIZE,
    SYMBOL_SIZE,
    WIDTH,
    Line,
    key_name,
    numeral_parts,
    room_for,
    with_signs,
)
from chordpath.viewer.roll import roll_lines
from chordpath.viewer.score import score_lines

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def as_html(source: Path | None, piece: Piece, spans: list[Span], title: str, pins: Sequence[Mark]) -> str:
    """A score is engraved. MIDI, which has no spelling, is drawn as a piano roll."""
    lines: list[Line] = []
    glyphs = ""
    if piece.spelled:
        score = score_of(source, piece, spans, title)
        if score.find(".//note/type") is None:  # Durations alone, which verovio would draw as bare heads.
            score = score_of(None, piece, spans, title)
        lines, glyphs = score_lines(score, piece, spans)
    lines = lines or list(roll_lines(piece, spans))
    home, data = main_key(spans), _script_data(piece, spans, lines, pins)
    overview = [
        _band(key, home, *(WIDTH / data["end"] * piece.seconds(np.array(ends))))
        for key, *ends in _keys(spans)
    ]
    return TEMPLATES.get_template("page.html").render(
        title=title,
        home=_words(home),
        doubtful=sum(span.confidence < DOUBTFUL for span in spans),
        overview=overview,
        lanes=[_lane(line, spans, home) for line in lines],
        glyphs=glyphs,
        data=data,
        sizes={"width": WIDTH, "numeral": NUMERAL_SIZE, "symbol": SYMBOL_SIZE},
    )


def _script_data(piece: Piece, spans: list[Span], lines: list[Line], pins: Sequence[Mark]) -> dict[str, Any]:
    """What playback and the panel of readings need."""

    def seconds(times: Any) -> Any:
        return piece.seconds(np.array(times)).round(3).tolist()

    def pin_row(onset: float, key: Key, label: Label | None) -> list[Any]:
        index, beat = piece.locate(np.array(onset))
        place = [round(onset, 6), int(piece.measures["number"][index]), round(float(beat), 4)]
        return [*place, str(key), numeral(label) if label else ""]

    notes = piece.notes[piece.notes["duration"] > 0]
    starts, stops = seconds(notes["onset"]), seconds(notes["onset"] + notes["duration"])
    return {
        "end": max(seconds(max(piece.end, spans[-1].end)), 0.001),
        "notes": list(zip(starts, stops, notes["pitch"].tolist(), strict=True)),
        "lines": [{"seconds": seconds(line.times), "xs": line.xs} for line in lines],
        "pins": [pin_row(*pin[:3]) for pin in pins],
        "labels": [
            {
                "seconds": row.seconds,
                "end": seconds(span.end),
                "pin": [row.onset, row.measure, row.beat],
                "place": clock(row.seconds) if piece.live else f"Bar {row.measure}, beat {row.beat:.3g}",
                "pitches": voicing(span.label),
                "readings": [_reading(*pair) for pair in [(span.label, span.confidence), *span.runners_up]],
            }
            for row, span in zip(rows(piece, spans), spans, strict=True)
        ],
    }


def _lane(line: Line, spans: list[Span], home: Key) -> dict[str, Any]:
    first = bisect_right(spans, line.times[0] + EPSILON, key=lambda span: span.end)
    here = spans[first : bisect_left(spans, line.times[-1] - EPSILON, key=lambda span: span.onset)]
    bands = [
        _band(key, home, line.x(start) - 4, line.x(stop) - 4 * (stop < line.times[-1] - EPSILON))
        for key, start, stop in _keys(here)
    ]
    return {"svg": line.svg, "bands": bands, "labels": list(_labels(line, here, first))}


def _words(key: Key) -> str:
    return with_signs(key_in_words(key))


def _reading(label: Label, confidence: float) -> dict[str, Any]:
    return {
        "key": str(label.key),
        "numeral": numeral(label),
        "shown": [with_signs(numeral(label)), _words(label.key), with_signs(symbol(label))],
        "percent": round(100 * confidence),
    }


def _keys(spans: list[Span]) -> Iterator[tuple[Key, float, float]]:
    for key, group in groupby(spans, lambda span: span.label.key):
        run = list(group)
        yield key, run[0].onset, run[-1].end


def _band(key: Key, home: Key, left: float, right: float) -> dict[str, Any]:
    """The home key is blue. Hue follows the circle of fifths, and minor keys are darker."""
    hue = (210 - 67 * (key.tonic - home.tonic)) % 360
    return {
        "name": next((name for name in (_words(key), key_name(key)) if 6 + 7 * len(name) < right - left), ""),
        "words": _words(key),
        "left": round(left, 1),
        "width": round(right - left, 1),
        "colour": f"hsl({hue} {'38% 78%' if key.minor else '75% 87%'})",
    }


def _labels(line: Line, spans: list[Span], first: int) -> Iterator[dict[str, Any]]:
    """Each label at its notes, nudged aside if its neighbour or the page's edge is too close."""
    xs, rooms = [line.x(span.onset) for span in spans], [room_for(span) for span in spans]
    if spans and spans[0].onset < line.times[0] - EPSILON and len(spans) > 1 and xs[1] - xs[0] < rooms[0]:
        yield from _labels(line, spans[1:], first + 1)  # No room to repeat the chord held from the last line.
        return
    for i in range(1, len(xs)):
        xs[i] = max(xs[i], xs[i - 1] + rooms[i - 1] - 3)
    limit: float = WIDTH
    for i in reversed(range(len(xs))):
        limit = xs[i] = min(xs[i], limit - rooms[i] + 3)
    for index, (span, x, right) in enumerate(zip(spans, xs, [*xs[1:], WIDTH], strict=False), first):
        doubtful = span.confidence < DOUBTFUL
        rival = span.runners_up[0][0] if doubtful and span.runners_up else None
        yield {
            "index": index,
            "left": round(x, 1),
            "room": round(right - x - 3, 1),
            "numeral": numeral_parts(numeral(span.label)),
            "symbol": with_signs(symbol(span.label)),
            "held": span.onset < line.times[0] - EPSILON,
            "doubtful": doubtful,
            "rival": rival
            and f"{key_name(rival.key)}: " * (rival.key != span.label.key) + with_signs(numeral(rival)),
        }
