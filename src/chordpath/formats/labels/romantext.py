"""RomanText, as in Tymoczko, Gotham, Cuthbert and Ariza, "The RomanText Format" (ISMIR 2019)."""

import re
from bisect import bisect_left
from typing import NamedTuple

from chordpath.files import InputError, reading
from chordpath.formats.labels.statements import LabelFile, Statement, parse_key
from chordpath.formats.labels.timeline import ANY_BEAT, Bar, Place, Timeline, exact_beat
from chordpath.music.degrees import MINOR_RULES, ROMANTEXT, Dialect
from chordpath.music.label import CADENCES, Label
from chordpath.music.numeral import parse_numeral, symbol
from chordpath.music.piece import EPSILON, MAX_MEASURES, Piece
from chordpath.music.symbols import NO_CHORD

MAX_WORDS = 2_000_000  # With repeated measures written out.

SLIPS = 0.03  # Published analyses forget a beat now and then. With more than this share, a file is refused.
PHRASE_END = "||"
_MEASURE = r"(?i:mm?|measures?|bars?)\.? ?"
_RANGE = r"(\d{1,6})([a-h]?)(?: ?[-\u2013] ?m?(\d{1,6})([a-h]?))?"
_REPEAT = re.compile(rf"{_MEASURE}{_RANGE}\s*=\s*(?:{_MEASURE})?{_RANGE}")
# What stands before a colon in a line of labels that is not written as one: a key, after a place or alone.
_NO_TAG = re.compile(r"(?:.*\d\S* (?:.* )?)?[A-Ga-g][#b-]?")
MEASURE_LINE = re.compile(_MEASURE + r"(\d{1,6})([a-h]?)(\s*var\w*)?(?=[\s:=\u2013-]|$)")
_CADENCE = re.compile(rf"Note: ?({'|'.join(CADENCES)})(?: on b(\d{{1,3}}(?:\.\d+)?))(?: \(\d+%\))?")
_WORD = re.compile(r"(?<![:|])\|\|(?![:|])|[^\s:|]+ ?:(?!\|)|[^\s:|]+")
_BEAT = re.compile(r"[bB](\d{1,3}(?:[.,]\d+)?)(\.\d+)?")
_METER = re.compile(r"(?:(slow|fast) )?([1-9]\d{0,2}) ?/ ?([1-9]\d{0,2})")

type Words = list[tuple[float, str]]  # Each key or numeral with its beat.


class Meter(NamedTuple):
    numerator: int
    denominator: int
    slow: bool = False  # A compound meter counted in its written unit, not in dotted beats.

    @property
    def length(self) -> float:
        return 4 * self.numerator / self.denominator


class Line(NamedTuple):
    number: int
    bar: Bar
    words: Words
    meter: Meter | None
    dialect: Dialect
    repeated: bool = False


def read(texts: list[str], piece: Piece) -> LabelFile:
    lines = _measure_lines(texts, len(piece.movements))
    usual = {None, *(4 * piece.measures["numerator"] / piece.measures["denominator"]).tolist()}
    named = [
        (line.bar, beat if (line.meter and line.meter.length) in usual else ANY_BEAT)
        for line in lines
        for beat, _ in line.words or [(ANY_BEAT, "")]
    ]
    timeline = Timeline(piece, named)
    places = []
    for line in lines:
        with reading(f"line {line.number}"):
            places.append(_as_counted(timeline.place(line.bar), line.meter))
    # Analysts also set `||` at a double bar, so only beside cadences is it sure to end a phrase.
    has_phrases = any(_CADENCE.match(text) or text.startswith("Analyst: chordpath") for text in texts)
    key, clashes = None, []
    doubts: dict[str, str] = {}  # Numerals that a pop musician would mean otherwise.
    statements: list[Statement] = []
    taken: dict[tuple[Place, float], tuple[Line, Label]] = {}
    for line, place, beat_length in zip(lines, places, _beat_lengths(lines, places), strict=True):
        with reading(f"line {line.number}"):
            for beat, word in line.words:
                onset = timeline.time(place, beat, beat_length)
                if word in CADENCES:
                    statements.append(Statement(onset, cadence=word))
                elif word == PHRASE_END:
                    if has_phrases and statements:
                        statements[-1] = statements[-1]._replace(phrase_end=True)
                elif word.endswith(":"):
                    key = parse_key(word.rstrip(" ;:"))
                    statements.append(Statement(onset, key))
                elif key is None:
                    raise InputError(f"{word[:40]!r} comes before any key: write one first, as in 'm1 C: I'")
                elif word.lower() in NO_CHORD:
                    statements.append(Statement(onset, key, no_chord=True))
                else:
                    label = parse_numeral(word, key, line.dialect)
                    if clash := _clash(line, label, beat, *taken.get((place, beat), (line, label))):
                        clashes.append(clash)
                    if label != parse_numeral(word, key, line.dialect._replace(pop_forms=True)):
                        doubt = f"line {line.number}: read {word} in {key} as {symbol(label)}"
                        doubts.setdefault(word, doubt)
                    taken[place, beat] = line, label
                    statements.append(Statement(onset, key, label))
    if len(clashes) > SLIPS * len(taken):
        raise InputError(f"{clashes[0]}: give each chord a beat of its own, as in 'm1 I b3 V'")
    slips = [f"{each}, so the last counts" for each in clashes]
    return LabelFile(statements, [*timeline.notices, *slips, *doubts.values()])


def _as_counted(place: Place, meter: Meter | None) -> Place:
    """A bar that the analysis gives a meter of just its length counts its beats from its own start."""
    first = place[0]
    if not meter or abs(place[-1].reach - first.offset - meter.length) > EPSILON:
        return place
    signature = {"numerator": meter.numerator, "denominator": meter.denominator}
    return tuple(half._replace(offset=half.offset - first.offset, **signature) for half in place)


def _clash(line: Line, label: Label, beat: float, earlier: Line, other: Label) -> str:
    """A beat has one chord, which its line may read in two keys. A line may overrule a repeated measure."""
    if other == label or earlier.repeated or line.repeated:
        return ""
    if earlier is not line:
        return f"line {line.number}: gives another chord for the measure and beat of line {earlier.number}"
    return f"line {line.number}: has two chords on beat {beat:g}" * (other.key == label.key)


def _beat_lengths(lines: list[Line], places: list[Place]) -> list[float]:
    """Dotted in 3/8, 6/8 and the like, unless the analysis says `slow` or counts past the dotted beats."""
    played = [Meter(place[0].numerator, place[0].denominator) for place in places]
    meters = [line.meter or meter for line, meter in zip(lines, played, strict=True)]
    clashes = [(a, b) for a, b in zip(meters, played, strict=True) if a[0] * b[1] != a[1] * b[0]]
    if 2 * len(clashes) > len(lines):
        (a, b, _), (c, d, _) = clashes[0]
        raise InputError(f"is in {a}/{b} where the piece is in {c}/{d}")
    slow = {
        meter
        for meter, line in zip(meters, lines, strict=True)
        if meter.slow or any(beat >= meter.numerator / 3 + 1 for beat, _ in line.words)
    }
    return [(12 if _compound(meter) and meter not in slow else 4) / meter.denominator for meter in meters]


def _compound(meter: Meter) -> bool:
    return meter.numerator % 3 == 0 and (meter.numerator > 3 or meter.denominator >= 8)


class _Lines:
    """The lines of measures so far, and the key and numeral in force at the end of each."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._words: dict[Bar, Words] = {}
        self._in_force = [("", "")]
        self._size = 0

    def add(self, line: Line) -> None:
        key, chord = self._in_force[-1]
        for _, word in line.words:
            if word not in (*CADENCES, PHRASE_END):
                key, chord = (word, chord) if word.endswith(":") else (key, word)
        self.lines.append(line)
        self._words[line.bar] = line.words
        self._in_force.append((key, chord))
        self._size += 1 + len(line.words)
        if self._size > MAX_WORDS:
            raise InputError(f"has more than {MAX_WORDS:,} labels")

    def repeat(self, line: Line, targets: list[Bar], sources: list[Bar]) -> None:
        if len(targets) != len(sources):
            raise InputError("the two ranges of measures differ in length")
        if sources[0].number >= targets[0].number and sources[0] not in self._words:
            raise InputError(f"repeats measure {sources[0]}, which has not been analysed yet")
        for target, source in zip(targets, sources, strict=True):
            words = self._words.get(source) or self._words.get(source._replace(ending="a"), [])
            if target == targets[0] and not any(beat == 1 and word != PHRASE_END for beat, word in words):
                # The repeat opens with a chord held from before it.
                place = source.movement, source.number
                index = bisect_left(self.lines, place, key=lambda old: (old.bar.movement, old.bar.number))
                key, held = self._in_force[index]
                if key and held and held != self._in_force[-1][1]:
                    words = [(1, key), (1, held), *words]
            self.add(line._replace(bar=target, words=words, repeated=True))


def _measure_lines(texts: list[str], movements: int) -> list[Line]:
    """The lines of measures, with repeats written out and variant readings left out."""
    analysis, meter, dialect, movement = _Lines(), None, ROMANTEXT, 0
    for number, written in enumerate(texts, 1):
        text = " ".join(written.split())
        with reading(f"line {number}"):
            if repeat := _REPEAT.fullmatch(text.rstrip(" |:")):
                targets, sources = (_bars(movement, *repeat.groups()[at : at + 4]) for at in (0, 4))
                analysis.repeat(Line(number, targets[0], [], meter, dialect), targets, sources)
            elif measure := MEASURE_LINE.match(text):
                rest = text[measure.end() :]
                if not measure[3] and not re.match(r"[-\u2013]\d+var", rest):
                    bar = Bar(int(measure[1]), measure[2], movement)
                    analysis.add(Line(number, bar, _words(rest), meter, dialect))
            elif (cadence := _CADENCE.fullmatch(text)) and analysis.lines:
                analysis.lines[-1].words.append((exact_beat(float(cadence[2])), cadence[1]))
            elif heading := re.fullmatch(r"(?i:movement) ?: ?(\d{1,4})", text):
                # A file of one movement often gives its number in the whole work.
                movement = int(heading[1]) * (movements > 1)
            else:
                meter, dialect = _header(text, meter, dialect, started=bool(analysis.lines))
    return [line for line in analysis.lines if line.words or line.bar.ending]


def _header(
    text: str, meter: Meter | None, dialect: Dialect, *, started: bool
) -> tuple[Meter | None, Dialect]:
    tag, _, value = text.lower().partition(":")
    tag, value = tag.replace(" ", ""), value.strip(" ?")
    if tag == "timesignature":
        match = _METER.fullmatch({"c": "4/4", "common": "4/4", "cut": "2/2", "c|": "2/2"}.get(value, value))
        if not match:
            raise InputError(f"{value[:40]!r} is not a time signature such as 3/4")
        meter = Meter(int(match[2]), int(match[3]), match[1] == "slow")
    elif tag in ("sixthminor", "seventhminor"):
        harmonic = "flat" if tag == "sixthminor" else "sharp"
        rule = {"courtesy": "cautionary", "harmonic": harmonic}.get(value, value)
        if rule not in MINOR_RULES:
            raise InputError(f"{value[:40]!r} is none of {', '.join(MINOR_RULES)}")
        dialect = dialect._replace(sixth=rule) if tag == "sixthminor" else dialect._replace(seventh=rule)
    elif tag.startswith(("note", "pedal", "form")):
        pass
    elif re.match(r"\W?m\d", tag) or _is_stray(text, started):
        raise InputError(
            f"{text[:40]!r} is neither a measure such as 'm1 C: I' nor a tag such as 'Note: ...'"
        )
    return meter, dialect


def _is_stray(text: str, started: bool) -> bool:
    """Whether a line that is neither a measure nor a known tag looks like labels, which must not be lost."""
    tag, colon, _ = text.partition(":")
    if text.startswith(("# ", "##", "%", "//")) or not re.search(r"\w", text):
        return False
    return bool(_NO_TAG.fullmatch(tag.strip())) or (started and tag[:1].isdigit()) if colon else started


def _bars(
    movement: int, first: str, first_ending: str, last: str | None, last_ending: str | None
) -> list[Bar]:
    count = int(last or first) - int(first) + 1
    if not 0 < count <= MAX_MEASURES:
        raise InputError(f"m{first}-{last} is not a range of at most {MAX_MEASURES:,} measures")
    bars = [
        Bar(int(first) + step, first_ending if first_ending == last_ending else "") for step in range(count)
    ]
    bars[-1] = Bar(bars[-1].number, last_ending or "")
    bars[0] = Bar(int(first), first_ending)
    return [bar._replace(movement=movement) for bar in bars]


def _words(text: str) -> Words:
    words, beat = [], 1.0
    for word in _WORD.findall(text):
        if match := _BEAT.fullmatch(word):
            beat = exact_beat(float(match[1].replace(",", ".")))
            if match[2]:  # b1.66.5 is halfway through the third that starts at b1.66.
                beat += float(match[2]) / (3 if round(beat * 3, 6) % 1 == 0 else 2)
        elif not word.startswith("?") and word not in ("=", "(", ")"):  # `?(G:` only offers a key.
            words.append((beat, word))
    return words
