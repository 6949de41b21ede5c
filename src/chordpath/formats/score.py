"""What the readers share: bars laid end to end, notes placed in them, and ties joined."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from chordpath.files import InputError, counted
from chordpath.formats.chord_symbols import SYMBOLS_PART, held, voiced
from chordpath.formats.limits import check_size
from chordpath.music.label import Chord, Mark
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import EPSILON, MEASURE, NOTE, TEMPO, Piece
from chordpath.music.pitch import nearest_spelling
from chordpath.music.symbols import parse_symbol

DECIMALS = 9  # Rounding here makes sums of tuplets equal.
SLACK = 0.02  # Rounded tuplets may end this far from the bar line, or from the note they are tied to.
MAX_TIED_GAP = 4.0
MIN_MOVEMENT = 4  # Bars, where nothing but a final bar line and a time signature sets a movement apart.
# Why a note is left out.
IMPOSSIBLE_PITCH, IMPOSSIBLE_LENGTH = "with an impossible pitch", "with an impossible length"
NO_PITCH, OSSIA = "whose slash or cross marks a rhythm, not a pitch", "of an ossia or other alternative"
_ALTERNATIVE = re.compile(r"(?<=.)(\s*\([A-G].*|[;,\s].*)")  # As in G(Em).
_LIKE_A_SYMBOL = re.compile(r"[A-G][#b]?(?:[\d+/(-]|m(?![a-z])|maj|min|dim|aug|sus|add)\S{0,20}")
_SHORT_VALUES = ("eighth", "16th", "32nd", "64th", "128th", "256th", "512th", "1024th")
NOTE_VALUES = {
    name: 16 / 2**halvings
    for halvings, name in enumerate(("long", "breve", "whole", "half", "quarter", *_SHORT_VALUES))
}
_ALTERED = ("triple-flat", "flat-flat", "flat", "natural", "sharp", "double-sharp", "triple-sharp")
ACCIDENTALS = dict(enumerate(_ALTERED, -3))  # MusicXML's names, by semitones.

type Place = tuple[int, float]  # A bar's index, and the quarter notes into it.
# Bar, onset, duration, pitch, spelling, part, and the sum of its `TIE_STARTS` and `TIE_STOPS`.
type Note = tuple[int, float, float, int, int, int, int]
TIE_STARTS, TIE_STOPS = 1, 2


@dataclass
class Bar:
    """A bar as its file describes it. A meter or signature of None continues the one before."""

    length: float = 0.0  # Zero for a bar with nothing in it, which lasts as its meter says.
    number: str = ""
    meter: Meter | None = None
    signature: int | None = None
    ending: int = 0
    final: bool = False  # It ends with a final bar line, and is not the Fine of a da capo.
    opens_movement: bool = False


@dataclass
class Score:
    """A score being read. Places are a bar's index and the quarter notes into that bar."""

    bars: list[Bar] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    tempos: list[tuple[int, float, float]] = field(default_factory=list)  # Bar, onset, quarters a minute.
    parts: list[str] = field(default_factory=list)
    title: str = ""
    # By bar and onset. None is N.C.
    symbols: dict[int, dict[float, Chord | None]] = field(default_factory=dict)
    numerals: list[tuple[int, float, str]] = field(default_factory=list)
    repeated: dict[int, int] = field(default_factory=dict)  # The bar that each bar-repeat sign stands for.
    omissions: dict[tuple[str, str], list[tuple[int, str]]] = field(default_factory=dict)
    guesses: set[str] = field(default_factory=set)  # Each is a notice.

    def leave_out(self, bar: int, part: int | None, why: str, thing: str = "note", which: str = "") -> None:
        """Count something towards a notice, which says where the first of its kind is."""
        where = f" of {self.parts[part]}" if part is not None and self.parts[part] else ""
        self.omissions.setdefault((thing, why), []).append((bar, where + f" ({which[:40]})" * bool(which)))

    def add_chord(self, bar: int, onset: float, chord: Chord | None, fifths: int = 0) -> None:
        """`fifths` is the transposition of its part. Of the symbols at one time, the first counts."""
        sounding = chord and chord.transposed(fifths)
        self.symbols.setdefault(bar, {}).setdefault(round(onset, DECIMALS), sounding)

    def add_symbol(self, bar: int, onset: float, text: str, fifths: int = 0) -> bool:
        """Whether the text is meant as a chord symbol. One that cannot be read still ends the one before."""
        for wording in (text, _ALTERNATIVE.sub("", text[:100])):
            with suppress(InputError):
                self.add_chord(bar, onset, parse_symbol(wording), fifths)
                return True
        if meant := is_meant_as_symbol(text):
            self.add_chord(bar, onset, None)
            self.leave_out(bar, None, "that cannot be read", "chord symbol", text)
        return meant

    def repeat(self, notes: Iterable[Note], source: int, bar: int, later: float = 0.0) -> None:
        """Play again, in `bar` and `later` by some quarter notes, notes of the bar `source`."""
        self.notes += [(bar, note[1] + later, *note[2:]) for note in notes]
        if source < bar:
            self.repeated[bar] = source

    def piece(self, *, count_bars: bool = False) -> Piece:
        """`count_bars` is for a format that does not number them."""
        check_size(notes=len(self.notes), measures=len(self.bars), parts=len(self.parts))
        if not self.bars:
            raise InputError("has no pitched notes")
        movements = self._movements()
        measures = lay_out(self.bars)
        if count_bars:
            measures["number"] = np.cumsum(measures["offset"] == 0)
        starts = measures["onset"].tolist()
        notes, parts = self._notes(measures), part_names(self.parts)
        symbols = self._symbols(notes, measures, movements)
        if symbols and not notes["duration"].any():
            notes, parts = voiced(symbols, len(parts)), (*parts, SYMBOLS_PART)
        notices = tuple(self._notice(*kind, places, measures) for kind, places in self.omissions.items())
        if not notes["duration"].any():
            raise InputError("; ".join(["has no pitched notes", *notices[:1]]))
        tempos = tempo_map(
            (starts[bar] + at, 60 / rate) for bar, at, rate in self.tempos if rate > 0 and bar < len(starts)
        )
        numerals = [(round(starts[bar] + at, DECIMALS), text) for bar, at, text in self.numerals]
        return Piece(
            notes,
            measures,
            tempos,
            parts,
            title=" ".join(self.title.split()),
            movements=movements,
            symbols=symbols,
            notices=(*notices, *sorted(self.guesses)),
            numerals=tuple(sorted(numerals, key=lambda each: each[0])),
        )

    def _notes(self, measures: np.ndarray) -> np.ndarray:
        rows = np.fromiter(chain.from_iterable(self.notes), float).reshape(-1, 7)
        rows = rows[rows[:, 0] < len(measures)]  # Grace notes may follow the last bar line.
        possible = (rows[:, 3] >= 0) & (rows[:, 3] < 128) & (abs(rows[:, 4]) < 100)
        for index, part in rows[~possible, ::5].astype(int).tolist():
            self.leave_out(index, part, IMPOSSIBLE_PITCH)
        bar, onset, duration, pitch, spelling, part, tied = rows[possible].T
        notes = np.empty(len(bar), NOTE)
        notes["onset"] = (measures["onset"][bar.astype(int)] + onset).round(DECIMALS)
        notes["duration"], notes["pitch"], notes["spelling"], notes["part"] = duration, pitch, spelling, part
        check_size(quarters=(notes["onset"] + duration).max(initial=0))
        return _join_ties(notes, tied.astype(int))

    def _movements(self) -> tuple[int, ...]:
        """Those that the file marks, and those that start afresh after a final bar line."""
        firsts = [0]
        for index, (before, bar) in enumerate(pairwise(self.bars), 1):
            renumbered = bar.number in ("0", "1") and before.number.isdecimal() and int(before.number[:9]) > 1
            far_enough = firsts[-1] + MIN_MOVEMENT <= index <= len(self.bars) - MIN_MOVEMENT
            restated = bar.meter is not None
            bar.opens_movement |= (renumbered and (before.final or restated)) or (
                before.final and restated and far_enough
            )
            firsts += [index] * bar.opens_movement
        return tuple(firsts)

    def _symbols(
        self, notes: np.ndarray, measures: np.ndarray, movements: tuple[int, ...]
    ) -> tuple[Mark, ...]:
        if not self.symbols:
            return ()
        for bar, source in sorted(self.repeated.items()):
            self.symbols.setdefault(bar, self.symbols.get(source, {}))
        lines = np.append(measures["onset"], measures["onset"][-1] + measures["duration"][-1])
        starts = {
            round(float(lines[min(bar, len(measures))]) + max(onset, 0), DECIMALS): chord
            for bar, chords in sorted(self.symbols.items())
            for onset, chord in chords.items()
        }
        # A second ending does not follow the first, so the first's last chord does not reach it.
        endings = measures["ending"]
        later_endings = 1 + np.flatnonzero((endings[:-1] > 0) & (endings[1:] > endings[:-1]))
        stops = np.unique(lines[[*movements[1:], *later_endings, -1]])
        return tuple(held(starts, notes, measures, stops))

    @staticmethod
    def _notice(thing: str, why: str, places: list[tuple[int, str]], measures: np.ndarray) -> str:
        bar, where = min(places, key=lambda place: place[0])
        number = measures["number"][min(bar, len(measures) - 1)]
        first = "the first " * (len(places) > 1)
        line = f"left out {counted(len(places), thing)} {why}, {first}in bar {number}{where}"
        return " ".join(line.split())


def is_meant_as_symbol(text: str) -> bool:
    """Whether text that cannot be read as a chord is a try at one, and not words such as `Coda` or `D.C.`."""
    return _LIKE_A_SYMBOL.fullmatch(text) is not None


def part_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) or f"Part {number}" for number, name in enumerate(names, 1))


def tempo_map(changes: Iterable[tuple[float, float]]) -> np.ndarray:
    """From (onset, seconds a quarter). The last change at an onset wins; the start is 120 a minute."""
    return np.array(sorted({0.0: 0.5, **dict(changes)}.items()), TEMPO)


def dotted(length: float, dots: int) -> float:
    return length * (2 - 0.5**dots)


def whole_alter(alter: float) -> int:
    """A microtone goes to the nearest semitone, and a quarter tone toward the natural."""
    return round(alter * 0.999)


def transposition(semitones: str, steps: str | None) -> tuple[int, int]:
    """A transposing instrument's interval as written in a file, in semitones and in fifths."""
    size = round(float(semitones))
    if steps and abs(fifths := 7 * size - 12 * int(steps)) <= 12:
        return size, fifths
    return size, nearest_spelling(size, 0)


def meter_of(length: float, denominator: int = 4) -> Meter:
    """The meter of a bar of this length, with at least this denominator, rounded up to a 64th."""
    while denominator < 64 and abs(length * denominator / 4 - round(length * denominator / 4)) > EPSILON:
        denominator *= 2
    return max(1, int(np.ceil(length * denominator / 4 - EPSILON))), denominator


def written_meter(fractions: Iterable[tuple[str, str]]) -> Meter | None:
    """The sum of time signatures such as ("3+2", "8"), or None if they give no usable length."""
    parsed = [(sum(map(int, re.findall(r"\d+", beats))), unit.strip()) for beats, unit in fractions]
    usable = [(beats, int(unit)) for beats, unit in parsed if unit.isdecimal() and 0 < int(unit) <= 1024]
    denominator = max((unit for _, unit in usable), default=4)
    numerator = round(sum(beats * denominator / unit for beats, unit in usable))
    return (numerator, denominator) if 0 < numerator <= 1024 else None


def lay_out(bars: list[Bar]) -> np.ndarray:
    """The measures of a Piece. A bar numbered like `X1` takes the number of the one before."""
    rows, onset, number, meter, signature = [], 0.0, 0, None, 0
    for bar in bars:
        meter = bar.meter or meter
        signature = signature if bar.signature is None else bar.signature
        full = bar_length(meter or (4, 4))
        length = full if not bar.length or abs(bar.length - full) < SLACK else round(bar.length, 12)
        printed = bar.number and re.match(r"\s*(\d{1,9})", bar.number)
        number = int(printed[1]) if printed else number
        shown = meter or meter_of(min(length, 256))
        rows.append(
            (round(onset, DECIMALS), length, number, bar.ending, *shown, 0.0, max(-14, min(signature, 14)))
        )
        onset += length
    check_size(quarters=onset)
    measures = np.array(rows, MEASURE)
    if measures["number"][:2].tolist() == [0, 2]:  # Some converters lose the first bar's number.
        measures["number"][0] = 1
    firsts = [index for index, bar in enumerate(bars) if bar.opens_movement or not index]
    for first, stop in pairwise([*firsts, len(bars)]):
        _mark_upbeats(measures[first:stop])
    return measures


def _mark_upbeats(measures: np.ndarray) -> None:
    """Set the offset of each short bar that lacks its first beats, not its last."""
    lengths, offsets = measures["duration"], measures["offset"]
    lacking = 4 * measures["numerator"] / measures["denominator"] - lengths
    short = lacking > EPSILON
    for index in short.nonzero()[0].tolist():
        follows_half = index > 0 and short[index - 1] and not offsets[index - 1]
        completes = follows_half and abs(lengths[index - 1] - lacking[index]) < EPSILON
        leads_on = index + 1 < len(measures) and not short[index + 1] and not measures["ending"][index]
        if (index == 0 and len(measures) > 1) or completes or (leads_on and lengths[index] < lacking[index]):
            offsets[index] = lacking[index]


def _join_ties(notes: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Join each tied note to the next of its pitch and part, if that starts where it stops.

    The notes of a broken chord are also tied to the whole chord, over the time that the others take.
    """
    order = np.lexsort((notes["duration"], notes["onset"], notes["pitch"], notes["part"]))
    notes, tied = notes.take(order), tied[order]
    if not tied.any():
        return notes
    strings = (notes["part"].astype(int) * 128 + notes["pitch"]).tolist()
    onsets, ends = notes["onset"].tolist(), (notes["onset"] + notes["duration"]).tolist()
    stopping = {
        index: (strings[index] // 128, onsets[index]) for index in np.flatnonzero(tied & TIE_STOPS).tolist()
    }
    together = Counter(stopping.values())
    gaps = {index: MAX_TIED_GAP for index, place in stopping.items() if together[place] > 1}
    first_of: dict[int, int] = {}
    for index in np.flatnonzero(tied & TIE_STARTS).tolist():
        for later in range(index + 1, min(index + 64, len(notes))):
            if strings[later] != strings[index] or onsets[later] > ends[index] + gaps.get(later, SLACK):
                break
            if onsets[later] >= ends[index] - SLACK and later not in first_of:
                first = first_of[later] = first_of.get(index, index)
                notes["duration"][first] = ends[later] - onsets[first]
                break
    return np.delete(notes, list(first_of))
