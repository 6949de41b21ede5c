"""An analysis as RomanText, with the score's own bar numbers, which music21 reads at the same offsets."""

from collections.abc import Iterator
from itertools import groupby

from chordpath.formats.labels.analysis_table import by_movement, with_gaps
from chordpath.formats.labels.printed_bars import PrintedBar, in_bars, printed_bars
from chordpath.music.label import Span
from chordpath.music.numeral import numeral
from chordpath.music.piece import EPSILON, Piece


def as_romantext(piece: Piece, spans: list[Span], title: str, style: str = "") -> str:
    lines = [f"Title: {title}", "Analyst: chordpath", *[f"Note: The style is {style}."] * bool(style)]
    if piece.live:
        lines.append("Note: The bars are only a clock. They say nothing of the meter.")
    movements = by_movement(piece, spans)
    for number, bars in groupby(printed_bars(piece), lambda bar: bar.movement):
        if number in movements:
            lines += ["", *[f"Movement: {number}"] * bool(piece.movements[1:])]
            lines += _lines(list(bars), with_gaps(movements[number]), is_last=number == max(movements))
    return "\n".join(lines) + "\n"


def _as_music21_counts(bars: list[PrintedBar], is_last: bool) -> Iterator[PrintedBar]:
    """music21 gives each bar its meter's length, but for an opening pickup. It fills gaps in the numbers."""
    skipped = 0
    for index, bar in enumerate(bars):
        jump = bar.number - bars[index - 1].number - 1 if index else 0
        skipped += max(jump, 0) if bar.letter else jump  # A second ending goes back to its first's number.
        lacking = 4 * bar.meter[0] / bar.meter[1] - bar.length
        may_be_short = bar.number == bar.onset == 0 if bar.offset else is_last and bar is bars[-1]
        is_regular = abs(lacking) < EPSILON or (lacking > 0 and may_be_short)
        yield (bar if is_regular else bar.fitted())._replace(number=bar.number - skipped)


def _lines(printed: list[PrintedBar], spans: list[Span], *, is_last: bool) -> Iterator[str]:
    bars = list(_as_music21_counts(printed, is_last))
    if renumbered := [bar.number for bar in bars] != [bar.number for bar in printed]:
        yield "Note: The score skips or repeats some bar numbers. Here the bars are counted straight on."
    key, held, meter = spans[0].label.key, "NC", ""
    for index, (bar, inside) in enumerate(zip(bars, in_bars(bars, [s.onset for s in spans]), strict=True)):
        meter, before = _meter(bar), meter
        if meter != before:
            yield f"Time Signature: {meter}"
        words, notes = [], []
        if not index and (not inside or spans[0].onset > bar.onset + EPSILON):
            words += [_beat(bar, bar.onset), f"{key}:", held]
        for at in inside:
            span = spans[at]
            is_new = span.label.key != key or not (index or words)
            key, held = span.label.key, "NC" if span.given == "key" else numeral(span.label)
            words += [_beat(bar, span.onset), f"{key}:" * is_new, held, "||" * bool(span.phrase_end)]
            if span.cadence:
                place = _beat(bar, span.onset) or "b1"
                notes.append(f"Note: {span.cadence} on {place} ({span.cadence_confidence:.0%})")
        # music21 holds a chord through the bars that are left out, in the meter of that chord.
        numbers = [other.number for other in bars[max(index - 1, 0) : index + 2]]
        is_plain = numbers == [bar.number - 1, bar.number, bar.number + 1] and not (bar.letter or renumbered)
        if words or meter != before or not is_plain:
            yield " ".join(filter(None, [f"m{bar.number}{bar.letter}", *(words or [held])]))
        yield from notes


def _meter(bar: PrintedBar) -> str:
    """To music21, 3/8 is one beat unless it is called slow."""
    numerator, denominator = bar.meter
    is_compound = numerator % 3 == 0 and (numerator > 3 or denominator > 4)
    return f"{'slow ' * (is_compound and bar.beat_length == 4 / denominator)}{numerator}/{denominator}"


def _beat(bar: PrintedBar, time: float) -> str:
    beat = 1 + (time - bar.onset + bar.offset) / bar.beat_length
    return f"b{beat:.4f}".rstrip("0").rstrip(".") * (beat > 1 + EPSILON)
