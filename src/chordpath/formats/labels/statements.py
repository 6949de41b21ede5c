"""What a label file says, whatever its format, and how that becomes labelled spans or pins."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from chordpath.files import InputError
from chordpath.formats.labels.timeline import ROUNDING
from chordpath.music.degrees import TYPED, Dialect
from chordpath.music.label import Chord, Key, Label, Mark, Span
from chordpath.music.labelled import merged
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import EPSILON
from chordpath.music.pitch import parse_pitch
from chordpath.music.symbols import applied, in_key, parse_harte, parse_symbol

_KEY = re.compile(
    r"(?P<letter>[A-Ga-g])(?:[ -]?(?P<word>(?i:flat|sharp))|(?P<signs>[#b♯♭-]{0,3}))"
    r"[ -]?(?:(?P<major>M|(?i:maj(?:or|\.)?))|(?P<minor>m|(?i:min(?:or|\.)?)))?:?"
)


class Statement(NamedTuple):
    """What a file says from one moment on. The first six fields are those of a `Mark`."""

    onset: float
    key: Key | None = None
    label: Label | None = None
    chord: Chord | None = None
    end: float | None = None
    cadence: str | None = None
    phrase_end: bool = False
    no_chord: bool = False  # Unlabelled time starts here.
    confidence: float = math.nan
    text: str = ""  # A Harte label as it was written.

    def with_chord(self, chord: Label | Chord | None) -> Statement:
        """None says that there is no chord."""
        if isinstance(chord, Label):
            return self._replace(label=chord)
        return self._replace(chord=chord, no_chord=not chord)

    @property
    def is_chord(self) -> bool:
        return bool(self.label or self.chord)

    @property
    def is_key(self) -> bool:
        """Whether it gives a key and nothing else."""
        return bool(self.key) and not self.is_chord and not self.no_chord

    @property
    def is_pin(self) -> bool:
        return self.is_chord or self.is_key or self.cadence is not None


@dataclass
class LabelFile:
    """The statements of a file, with a line for each thing that reading it guessed or left out."""

    statements: list[Statement]
    notices: list[str] = field(default_factory=list)
    end: float = math.inf  # The piece's, where that is known.
    seconds: list[float] = field(default_factory=list)  # The starts, if it has them beside quarter notes.

    def __post_init__(self) -> None:
        self.statements.sort(key=lambda statement: round(statement.onset / EPSILON))

    @property
    def stated_end(self) -> float:
        """The latest time that the file itself names."""
        return max((each.end or each.onset for each in self.statements), default=0.0)

    @property
    def marks(self) -> list[Mark]:
        """The statements as pins. Of a pivot chord's two readings, the second counts."""
        marks: list[Mark] = []
        for each in self.statements:
            if each.is_pin:
                mark = Mark(*each[:6])
                if marks and _replaces(mark, marks[-1]):
                    earlier = marks.pop().cadence
                    mark = mark._replace(cadence=mark.cadence or earlier) if earlier else mark
                marks.append(mark)
        return marks

    @property
    def spans(self) -> list[Span]:
        """Each label until its own end or else the next label, and the last until the piece ends."""
        return merged(self._spans(held=False))

    @property
    def analysis(self) -> list[Span]:
        """The spans as an analysis is scored: each lasts until the next, with its confidence or else NaN."""
        return self._spans(held=True)

    def _spans(self, *, held: bool) -> list[Span]:
        starts = self._starts()
        spans = []
        for this, following in zip(starts, [*starts[1:], None], strict=False):
            stop = following.onset if following else self.end
            # A printed end is rounded: it ends a label only if it leaves a real gap.
            if this.end is not None and this.end < stop - ROUNDING and (this.text or not held):
                stop = this.end
            if not this.no_chord:
                spans.append(_span(this, stop, following, this.confidence if held else 1.0))
        return self._with_cadences([span for span in spans if span.duration > EPSILON])

    def _starts(self) -> list[Statement]:
        """The statements that start a span or a gap.

        A key that only announces the chords after it leaves the chord before it sounding.
        """
        stated = [each for each in self.statements if each.key or each.is_chord or each.no_chord]
        return [
            this
            for this, following in pairwise([*stated, Statement(math.inf)])
            if not this.is_key or this.end is not None or following.key != this.key or following.is_key
        ]

    def _with_cadences(self, spans: list[Span]) -> list[Span]:
        """Each cadence and phrase end on the span that starts with it. One inside a span splits that."""
        arrivals = [each for each in reversed(self.statements) if each.cadence or each.phrase_end]
        result = []
        for span in spans:
            result.append(span)
            while arrivals and arrivals[-1].onset < span.end - EPSILON:
                arrival, last = arrivals.pop(), result[-1]
                if arrival.onset > last.onset + EPSILON:
                    result[-1] = last._replace(duration=arrival.onset - last.onset)
                    last = span._replace(onset=arrival.onset, duration=span.end - arrival.onset)
                    result.append(last)
                if arrival.onset > last.onset - EPSILON:
                    cadence, ends = arrival.cadence or last.cadence, arrival.phrase_end or last.phrase_end
                    result[-1] = last._replace(cadence=cadence, phrase_end=ends)
        return result


def _replaces(mark: Mark, earlier: Mark) -> bool:
    """At one moment, a chord replaces another chord, and a key replaces another that has no span."""
    if mark.onset - earlier.onset > EPSILON:
        return False
    if (mark.label or mark.chord) and (earlier.label or earlier.chord):
        return bool(mark.key) or not earlier.key
    return bool(mark.key and earlier.key) and mark.end is None and earlier.end is None


def _span(this: Statement, stop: float, following: Statement | None, confidence: float) -> Span:
    """Where the file gives no key, the chord stands as a tonic. Where it gives no chord, the tonic does."""
    chord, key = this.chord, this.key
    given: Literal["all", "chord", "key"] = "all"
    if this.label:
        label = this.label
    elif chord and key:
        after = following.label or following.chord if following else None
        label = applied(in_key(chord, key), after) if after else in_key(chord, key)
    elif chord:
        label, given = in_key(chord, Key(chord.root, "min" in chord.quality)), "chord"
    elif key:
        label, given = Label(key, key, key.tonic, "min" if key.minor else "maj", key.tonic), "key"
    added = chord.added if chord else ()
    return Span(this.onset, stop - this.onset, label, confidence, added=added, given=given)


@lru_cache(maxsize=1 << 10)
def parse_key(text: str) -> Key:
    """`Bb`, `f#`, `F# minor`, `Am`, `E flat major`. Without a word for the mode, lower case is minor."""
    match = _KEY.fullmatch(" ".join(text.split()))
    if not match:
        raise InputError(f"{text[:40]!r} is not a key such as Bb, f# or F# minor")
    signs = {"flat": "b", "sharp": "#"}[match["word"].lower()] if match["word"] else match["signs"]
    minor = bool(match["minor"]) or (match["letter"].islower() and not match["major"])
    return Key(parse_pitch(match["letter"] + signs), minor)


@lru_cache(maxsize=1 << 16)
def parse_chord(text: str, key: Key | None, dialect: Dialect = TYPED) -> Label | Chord | None:
    """A Roman numeral as a `Label`, a chord symbol or Harte label as a `Chord`, or None for `N.C.`."""
    if not (key and text in ("N", "X")):  # In a key, N is the Neapolitan.
        for parse in parse_symbol, parse_harte:
            with suppress(InputError):
                return parse(text)
    try:
        label = parse_numeral(text, key or Key(0, False), dialect)
    except InputError as error:
        raise InputError(f"{error}, nor a chord symbol such as F#m7 or G7/B") from None
    if not key:
        raise InputError(f"has no key for {text!r}, and no row above gives one")
    return label
