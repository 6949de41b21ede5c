"""An analysis as a chart for a band: `| G | Em C |`, with the keys and numerals beneath."""

from collections.abc import Iterator
from itertools import groupby, zip_longest
from math import gcd

import numpy as np

from chordpath.formats.labels.analysis_table import (
    DOUBTFUL,
    as_bar_table,
    by_movement,
    ending_text,
    key_in_words,
    main_key,
    with_gaps,
)
from chordpath.formats.labels.printed_bars import PrintedBar, in_bars, printed_bars
from chordpath.music.label import Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import EPSILON, Piece

BARS_TO_A_LINE = 4
ALIGNED_WIDTH = 20  # Only a bar that is wider than this moves the bar lines after it.
BAR_LINE, NO_CHORD = ("|", ""), ("N.C.", "")
COST_OF_A_PART = 0.04  # The beats by which a label would rather move than divide its beat once more.
TICKS = 24  # To a beat.
LEGEND = (
    "Note: A slash holds a chord for a beat, and _ joins the parts of one beat. // ends a phrase.\n"
    "Note: Lower-case keys are minor. A question mark follows a doubtful label."
)

type Cell = tuple[str, str]  # Some chords, and what stands beneath them.


def as_chart(piece: Piece, spans: list[Span], title: str, style: str = "") -> str:
    """Four bars to a line, with the numerals beneath. Where the bars are only a clock, a table by time."""
    if piece.live:
        return as_bar_table(piece, spans, title, style)
    lines = [f"Title: {title}", *[f"Style: {style}"] * bool(style)]
    movements = by_movement(piece, spans if piece.spelled else _on_the_beat(piece, spans))
    for number, bars in groupby(printed_bars(piece), lambda bar: bar.movement):
        if number in movements:
            lines += ["", f"Movement: {number}"] * bool(piece.movements[1:])
            sounding = [bar for bar in bars if bar.onset < movements[number][-1].end - EPSILON]
            lines += _movement(sounding, with_gaps(movements[number]), style == "pop")
    return "\n".join([*lines, "", LEGEND, ""])


def _on_the_beat(piece: Piece, spans: list[Span]) -> list[Span]:
    """MIDI is seldom exact. Each label moves to the simplest place near it, and the last there stays."""
    onsets = np.array([span.onset for span in spans])
    index, beats = piece.locate(onsets)
    parts = np.arange(1, 5)[:, None]
    moves = np.round(beats * parts) / parts - beats
    onsets += np.choose(np.argmin(abs(moves) + COST_OF_A_PART * parts, 0), moves) * piece.beat_lengths[index]
    onsets = np.maximum.accumulate(onsets.clip(0))
    lengths = np.diff(onsets, append=max(spans[-1].end, onsets[-1] + 2 * EPSILON))
    moved = zip(spans, onsets.tolist(), lengths.tolist(), strict=True)
    return [span._replace(onset=at, duration=length) for span, at, length in moved if length > EPSILON]


def _movement(bars: list[PrintedBar], spans: list[Span], pop: bool) -> Iterator[str]:
    has_pickup = bars[0].offset > 0 and len(bars) > 1
    meter = bars[0].meter
    yield f"Key: {key_in_words(main_key(spans))}"
    yield "Time: {}/{}".format(*meter)
    if has_pickup:
        yield f"Pickup: {bars[0].length / bars[0].beat_length:.4g}"
    written = []
    for bar, cells in zip(bars, _cells(bars, spans, pop), strict=True):
        may_be_short = (has_pickup and bar is bars[0]) or (bar is bars[-1] and len(cells) == 1)
        if bar.fitted().meter != meter and not may_be_short:
            meter = bar.fitted().meter
            cells.insert(0, ("{}/{}".format(*meter), ""))
        written.append(_side_by_side(cells))
    lines = [written[:1]] * has_pickup + [
        written[start : start + BARS_TO_A_LINE] for start in range(has_pickup, len(written), BARS_TO_A_LINE)
    ]
    columns = zip_longest(*lines, fillvalue=("", ""))
    widths = [min(max(len(chords) for chords, _ in column), ALIGNED_WIDTH) for column in columns]
    for line in lines:
        padded = [
            (chords.ljust(width), beneath) for (chords, beneath), width in zip(line, widths, strict=False)
        ]
        chords, numerals = _side_by_side([cell for bar in padded for cell in (BAR_LINE, bar)] + [BAR_LINE])
        yield from ("", chords, numerals.rstrip())


def _cells(bars: list[PrintedBar], spans: list[Span], pop: bool) -> Iterator[list[Cell]]:
    """The chords of each bar, which share it evenly, or else its beats. Each bar names its first chord."""
    held, key = NO_CHORD, None
    for bar, inside in zip(bars, in_bars(bars, [span.onset for span in spans]), strict=True):
        beats, changes = bar.slashes, {0: held}
        for span in (spans[at] for at in inside):
            chord = symbol(span.label, span.added), numeral(span.label, pop)
            held = NO_CHORD if span.given == "key" else chord
            beneath = [f"{span.label.key}:" * (span.label.key != key)]
            beneath += [held[1] + "?" * (span.confidence < DOUBTFUL), ending_text(span).replace("||", "//")]
            place = min(round((span.onset - bar.onset) / bar.length * beats * TICKS), beats * TICKS - 1)
            changes[place], key = (held[0], " ".join(filter(None, beneath))), span.label.key
        if beats % len(changes) == 0 and not any(at % (beats // len(changes) * TICKS) for at in changes):
            yield list(changes.values())
        else:
            yield [_beat(changes, start) for start in range(0, beats * TICKS, TICKS)]


def _beat(changes: dict[int, Cell], start: int) -> Cell:
    step = gcd(TICKS, *(at for at in range(TICKS) if start + at in changes))
    above, beneath = zip(*(changes.get(start + at, ("/", "")) for at in range(0, TICKS, step)), strict=True)
    return "_".join(above), " ".join(filter(None, beneath))


def _side_by_side(cells: list[Cell]) -> Cell:
    widths = [max(map(len, cell)) for cell in cells]
    above, beneath = (" ".join(map(str.ljust, row, widths, strict=True)) for row in zip(*cells, strict=True))
    return above, beneath
