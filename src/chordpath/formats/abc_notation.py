"""The tunes of an ABC file to Pieces, by the standard of 2.1 and the transpositions of 2.2.

The reader is our own: music21 misreads interleaved voices, overlays, and accidentals and ties in chords.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from chordpath.files import InputError
from chordpath.formats.limits import check_size, read_bytes, text_of
from chordpath.formats.score import (
    IMPOSSIBLE_LENGTH,
    NO_PITCH,
    Bar,
    Score,
    transposition,
    whole_alter,
    written_meter,
)
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import midi_pitch, parse_pitch, signature_alter, spelling_of

MAX_MEGABYTES = 20
MAX_EVENTS = 256  # More than a bar with a meter has.
MAX_LINES = 1_000_000
MAX_TUNE_LENGTH = 1_000_000
MAX_TUNES = 50_000
type Lines = list[tuple[int, str]]  # Each with its number in the file.

_MODES = {"m": -3, "min": -3, "aeo": -3, "mix": -1, "dor": -2, "phr": -4, "lyd": 1, "loc": -5}
_KEY_NAMES = {"HP": "D", "Hp": "D", "H": "B", "Es": "Eb", "As": "Ab", "none": "C"}  # Bagpipes, and German.
_KEY = re.compile(
    r"(H[Pp]?|[EA]s(?![a-z])|none|[A-G][#b]?|[a-g][#b]?(?=m?(?: |$)|maj|min|mix|dor))\s*([A-Za-z]{0,3})"
)
_CLEF = re.compile(r"(?:clef\s*=\s*([A-Za-z]+)|\b(treble|alto|tenor|bass|perc))\d?([+-](?:8|15))?")
_OPTION = re.compile(r"\b(clef|middle|transpose|octave|style|sound|shift|instrument|score|[tm])\s*=\s*(\S+)")
_INSTRUCTION = re.compile(r"(?:MIDI[ =]\s*)?(transpose|octave|clef)[ =]\s*(\S+)")
_METER = re.compile(r"([\d+() ]{1,40})/ ?(\d{1,4})")
_TEMPO = re.compile(r"([\d/ ]{0,40}=|^)\s*(\d{1,4})(?![\d/])")
_SIGN = r"[_^]\d?/\d{0,2}|\^\^?|__?|="
_LENGTH = r"\d{0,4}/{0,6}\d{0,4}"
_NOTE = re.compile(rf"({_SIGN})?([A-Ga-g])([,']{{0,8}})({_LENGTH})(-?)")
_FIELD = re.compile(r"(?![A-Ga-gXZxyz]:[|:])[A-Za-z+]:")  # But `G:|` is a note and a repeat sign.
_TEXT = r"""(?<!\\)%.* | "[^"]*" | ![^!|\s]*! | \+[^+|\s]*\+"""  # Comments, annotations and decorations.
_TOKEN = re.compile(
    rf"""(?P<note>{_NOTE.pattern}) | (?:\[|(?<=[|:]))(?P<ending>[1-9])[\d,-]* | (?P<bar>[|:][|:\]]*)
    | \+(?P<old_chord>(?!f+\+)(?:[_^=]?[A-Ga-g][,']*\d?){{2,12}})\+ | (?P<text>{_TEXT} | "[^\s|]*)
    | \[(?P<field>[A-Za-z]:[^\[\]]*)\] | \((?P<tuplet>[2-9](?::\d{{0,2}}){{0,2}}) | \{{(?P<grace>[^{{}}]*)\}}
    | (?P<chord>\[[^\[\]|]*\]{_LENGTH}) | [zx](?P<rest>{_LENGTH}) | [ZX](?P<silence>\d{{0,6}})
    | (?P<broken>>{{1,3}}|<{{1,3}}) | (?P<tie>-) | (?P<overlay>&)""",
    re.VERBOSE,
)
_NOT_NOTES = re.compile(rf"{_TEXT} | \[[A-Za-z]:[^\[\]]*\]", re.VERBOSE)


def tune_names(path: Path) -> list[str]:
    return list(_tunes(path)[1])


def read(path: Path, tune: str | None = None) -> Piece:
    """`tune` is one of `tune_names`, and may be left out if there is only one."""
    header, tunes = _tunes(path)
    if tune is None and len(tunes) > 1:
        raise InputError(
            f"holds {len(tunes):,} tunes; choose one by its X: number, such as {next(iter(tunes))}"
        )
    if tune is not None and tune not in tunes:
        raise InputError(f"has no tune {tune!r}; its X: numbers start with {', '.join(list(tunes)[:3])}")
    try:
        return _Reader().read(header + tunes[tune or next(iter(tunes))])
    except InputError as error:
        raise InputError(f"tune {tune}: " * (len(tunes) > 1) + str(error)) from error


def _tunes(path: Path) -> tuple[Lines, dict[str, Lines]]:
    status = path.stat()
    # A small file is known by its contents, since two quick saves may get the same time.
    contents = read_bytes(path, MAX_MEGABYTES) if status.st_size < 10_000 else b""
    return _split(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns, contents))


@lru_cache(maxsize=2)
def _split(path: Path, version: object) -> tuple[Lines, dict[str, Lines]]:
    """The fields before the first tune, which hold for all, and each tune's lines by its number.

    It is cached by the `version` of the file, since a book's tunes are asked for one by one.
    """
    text = text_of(read_bytes(path, MAX_MEGABYTES)).replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"has more than {MAX_LINES:,} lines")
    header: Lines = []
    tunes: dict[str, Lines] = {}
    lines, uses, in_text = header, Counter[str](), False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("X:"):
            in_text = False
            name = next(iter(re.findall(r"\d{1,9}", line.partition("%")[0])), str(len(tunes) + 1))
            uses[name] += 1
            lines = tunes[name if uses[name] == 1 else f"{name}-{uses[name]}"] = []
            if len(tunes) > MAX_TUNES:
                raise InputError(f"has more than {MAX_TUNES:,} tunes")
        elif line.startswith(("%%begin", "%%end")):
            in_text = line.startswith("%%begin")
        elif not in_text:
            lines.append((number, "I:" + line[2:] if line.startswith("%%") else line))
    if not tunes:
        return [], {"1": header}
    settings = {
        line[:2] + "".join(line[2:].split()[:1]) * (line[0] == "I"): (number, line)
        for number, line in header
        if line.startswith(("L:", "M:", "I:"))
    }
    return list(settings.values())[:100], tunes


class _Note(NamedTuple):
    letter: str
    octave: int
    alter: int | None  # None without an accidental.
    multiple: float  # Of the unit length.
    tie: bool


@dataclass(slots=True)
class _Event:
    length: float
    notes: list[tuple[str, int, int, int, int]]  # Letter, octave, alteration, sounding pitch and spelling.
    tied: Sequence[int] = ()  # Which of them.
    texts: Sequence[str] = ()  # Those that may be chord symbols.


@dataclass
class _Voice:
    part: int = -1
    unit: float = 0.0
    meter: Meter | None = None
    key: dict[str, int] = field(default_factory=dict)  # The alteration of each letter.
    reach: str = "pitch"  # Of an accidental in its bar: every octave, its own `octave`, or `not` at all.
    semitones: int = 0
    fifths: int = 0
    octaves: int = 0
    clef_octaves: int = 0
    percussion: bool = False
    slashes: bool = False
    bar: int = 0
    ending: int = 0
    layers: list[list[_Event]] = field(default_factory=lambda: [[]])  # Of the bar being read.
    accidentals: dict[tuple[str, int], int] = field(default_factory=dict)
    scales: list[float] = field(default_factory=list)  # Of the coming notes, in a tuplet or broken rhythm.
    last: _Event | None = None  # The latest that takes time.


class _Reader:
    def __init__(self) -> None:
        self.score = Score()
        self.header = self.voice = _Voice()
        self.declared: list[str] = []  # V: fields of the header, which wait for its key.
        self.voices: dict[str, _Voice] = {}
        self.in_body = False
        self.texts: list[str] = []  # Those before the next note.
        self.slash = False  # Whether the next note is one.

    def read(self, lines: Lines) -> Piece:
        if sum(len(line) for _, line in lines) > MAX_TUNE_LENGTH:
            raise InputError(f"has a tune of more than {MAX_TUNE_LENGTH:,} characters")
        past_the_tune = False
        for number, line in lines:
            # An empty line ends a tune, and prose may follow. But typed tunes often go on after one.
            past_the_tune = (past_the_tune or not line) and "|" not in line
            try:
                if _FIELD.match(line):
                    self._field(re.split(r"(?<!\\)%", line)[0] if "%" in line else line)
                elif not self.in_body:
                    continue
                elif "|" in line or len(re.findall("[h-t]", _NOT_NOTES.sub("", line))) < 2 - past_the_tune:
                    for token in _TOKEN.finditer(line):
                        if token.lastgroup == "note":
                            self._play([_note(token[0])])
                        else:
                            self._token(token)
                    self._end_line(line)
                elif not past_the_tune:
                    self.score.leave_out(self.voice.bar, None, "of words", "line", line)
            except ArithmeticError as error:
                raise InputError(f"line {number}: has an unusable length") from error
        if not self.in_body:
            raise InputError("is not ABC: it has no K: line")
        for voice in [self.header, *self.voices.values()]:
            self.voice = voice
            self._close_bar()
        while self.score.bars and not self.score.bars[-1].length:
            self.score.bars.pop()
        return self.score.piece(count_bars=True)

    def _end_line(self, line: str) -> None:
        """Many collections leave out the bar line at the end of a line, and some have none at all."""
        voice = self.voice
        if voice.meter and not line.endswith("\\"):
            excess = sum(event.length for event in voice.layers[-1][-MAX_EVENTS:]) - bar_length(voice.meter)
            if abs(excess) < EPSILON:
                self._close_bar()
            elif excess > 0:
                voice.accidentals = {}

    def _field(self, text: str) -> None:
        name, value, voice = text[0], text[2:].strip(), self.voice
        if name == "T":
            self.score.title = self.score.title or value
        elif name == "L" and (unit := re.match(r"\d{1,4}(\s*/\s*\d{1,4})?", value)):
            voice.unit = 4 * _multiple(unit[0].replace(" ", ""))
        elif name == "M":
            written = _METER.findall({"C": "4/4", "C|": "2/2"}.get(value.upper(), value))
            voice.meter = self._bar().meter = written_meter(written[:1])
        elif name == "Q" and (tempo := _TEMPO.search(re.sub('"[^"]*"', "", value).strip())):
            beat = sum(4 * _multiple(each) for each in re.findall(r"\d{1,4}/\d{1,4}", tempo[1]))
            self.score.tempos.append((voice.bar, 0.0, (beat or voice.unit or 1) * int(tempo[2])))
        elif name == "K":
            self._key(value)
        elif name == "V" and not self.in_body:
            self.declared.append(value)
        elif name == "V":
            self._switch(value)
        elif name == "I" and (reach := re.match(r"propagate-accidentals\s+(not|octave|pitch)", value)):
            for each in (self.header, *self.voices.values()):
                each.reach = reach[1]
        elif name == "I" and (option := _INSTRUCTION.match(value)):
            self._options(f"{option[1]}={option[2]}")
        elif name == "I" and re.match(r"MIDI[ =]\s*channel\s+10\b", value) and self.in_body:
            voice.percussion = True

    def _token(self, token: re.Match[str]) -> None:
        kind, voice = token.lastgroup, self.voice
        text = token[kind or 0]
        if kind == "bar":
            self._close_bar()
            voice.ending = voice.ending if text == "|" else 0
        elif kind == "text":
            self._text(text)
        elif kind == "field":
            self._field(text)
        elif kind in ("chord", "old_chord"):
            notes, _, length = text.partition("]")
            for inside in _NOT_NOTES.findall(notes):
                self._text(inside)
            if found := _notes(_NOT_NOTES.sub("", notes)):
                self._play(found, _multiple(length))
        elif kind == "rest":
            self._play([], _multiple(text))
        elif kind == "grace":
            voice.layers[-1] += [self._event(0.0, [note]) for note in _notes(_NOT_NOTES.sub("", text))]
        elif kind == "silence":
            for _ in range(int(text or 1)):
                self._close_bar()
                self._play([], bar_length(voice.meter or (4, 4)) / voice.unit)
        elif kind == "tuplet":
            count, time, notes = [*text.split(":"), "", ""][:3]
            compound = voice.meter is not None and voice.meter[0] in (6, 9, 12)
            usual = 3 if count in "248" or (count in "579" and compound) else 2
            self._scale(int(notes or count), int(time or usual) / int(count))
        elif kind == "broken" and voice.last and voice.layers[-1]:
            moved = (1 - 0.5 ** len(text)) * (1 if text[0] == ">" else -1)
            voice.last.length *= 1 + moved
            self._scale(1, 1 - moved)
        elif kind == "tie" and voice.last:
            voice.last.tied = range(len(voice.last.notes))
        elif kind == "overlay":
            voice.layers.append([])
        elif kind == "ending":
            voice.ending = int(text)

    def _text(self, text: str) -> None:
        """Quoted text is a chord symbol unless it starts with a sign that places it."""
        if text[0] == '"' and text[1:2] not in '^_<>@"':
            self.texts.append(text.strip('" '))
        self.slash |= text in ("!style=rhythm!", "!style=x!")

    def _scale(self, count: int, factor: float) -> None:
        scales = self.voice.scales
        scales[:count] = [scale * factor for scale in (scales + [1.0] * count)[:count]]

    def _bar(self) -> Bar:
        bars, index = self.score.bars, self.voice.bar
        if index >= len(bars):
            check_size(notes=len(self.score.notes), measures=index)
            bars += [Bar() for _ in range(index + 1 - len(bars))]
        return bars[index]

    def _key(self, value: str) -> None:
        voice, sharps = self.voice, None
        if key := _KEY.match(value):
            mode = key[2].lower()
            is_explicit = mode == "exp" or " exp" in value
            sharps = 0 if is_explicit else parse_pitch(_KEY_NAMES.get(key[1], key[1])) + _MODES.get(mode, 0)
            voice.key = {letter: signature_alter(letter, sharps) for letter in "abcdefg"}
            voice.accidentals = {}
        signs = re.findall(rf"({_SIGN})([A-Ga-g])", _OPTION.sub("", value))
        voice.key = voice.key | {letter.lower(): _alteration(sign) for sign, letter in signs}
        self._options(value)
        if sharps is not None and not voice.percussion and (voice.part <= 0 or self._bar().signature is None):
            self._bar().signature = sharps + voice.fifths
        if not self.in_body:
            self.in_body = True
            voice.unit = voice.unit or (0.25 if voice.meter and bar_length(voice.meter) < 3 else 0.5)
            for declaration in [*self.declared, *self.declared[:1]]:
                self._switch(declaration)

    def _switch(self, value: str) -> None:
        name = next(iter(value.split()), "")
        header = self.header
        if self.voice is header and header.last:  # What comes before any V: field is voice 1.
            self.voices["1"], self.header = header, _new_voice(header)
        if name not in self.voices:
            self.voices[name] = _new_voice(self.header, len(self.score.parts))
            self.score.parts.append(name)
            check_size(parts=len(self.score.parts))
        self.voice = self.voices[name]
        if shown := re.search(r'\b(?:name|nm)\s*=\s*(?:"([^"]*)"|(\S+))', value):
            self.score.parts[self._part()] = (shown[1] or shown[2] or name).replace("\\n", " ")
        self._options(value[len(name) :])

    def _options(self, value: str) -> None:
        voice, value = self.voice, re.sub('"[^"]*"', "", value)
        if clef := _CLEF.search(value):
            voice.percussion = (clef[1] or clef[2]) in ("perc", "P")
            voice.clef_octaves = {"+8": 1, "-8": -1, "+15": 2, "-15": -2}.get(clef[3], 0)
        options = dict(_OPTION.findall(value))
        if "style" in options:
            voice.slashes = options["style"] in ("rhythm", "x")
        if shift := re.match(r"[+-]?\d", options.get("octave", "")):
            voice.octaves = int(shift[0])
        if shift := re.match(r"[+-]?\d\d?", options.get("transpose") or options.get("t", "")):
            voice.semitones, voice.fifths = transposition(shift[0], None)
        # `sound=c_B` gives the interval by two notes, and `instrument=_B` by what a written c sounds as.
        if instrument := options.get("instrument"):
            options["sound"] = "c" + instrument.rpartition("/")[2]
        if len(notes := _notes(options.get("sound") or options.get("shift", ""))) == 2:
            start, stop = (_sound(note.letter, note.octave, note.alter or 0) for note in notes)
            voice.semitones, voice.fifths = stop[0] - start[0], stop[1] - start[1]

    def _part(self) -> int:
        if self.voice.part < 0:
            self.voice.part = len(self.score.parts)
            self.score.parts.append("")
        return self.voice.part

    def _play(self, notes: list[_Note], multiple: float = 1.0) -> None:
        voice = self.voice
        multiple *= (notes[0].multiple if notes else 1) * (voice.scales.pop(0) if voice.scales else 1)
        if notes and (voice.slashes or self.slash):
            self.score.leave_out(voice.bar, self._part(), NO_PITCH)
            notes, multiple = [], multiple or 1 / voice.unit  # A slash of no length is a beat without a stem.
        elif notes and not multiple > 0:
            self.score.leave_out(voice.bar, self._part(), IMPOSSIBLE_LENGTH)
            return
        voice.last = event = self._event(voice.unit * multiple, notes)
        if self.texts or self.slash:
            event.texts, self.texts, self.slash = self.texts, [], False
        voice.layers[-1].append(event)

    def _event(self, length: float, notes: list[_Note]) -> _Event:
        """An accidental lasts to the end of its bar, and through a tie into the next."""
        voice, event = self.voice, _Event(length, [])
        last, shift = voice.last, voice.semitones + 12 * (voice.octaves + voice.clef_octaves)
        for letter, octave, alter, _, tie in () if voice.percussion else notes:
            place = letter, octave if voice.reach == "octave" else 0
            if alter is None:
                alter = voice.accidentals[place] if place in voice.accidentals else voice.key.get(letter, 0)
                if last and last.tied:
                    tied = {last.notes[index][:2]: last.notes[index][2] for index in last.tied}
                    alter = tied.get((letter, octave), alter)
            elif voice.reach != "not":
                voice.accidentals[place] = alter
            if tie:
                event.tied = (*event.tied, len(event.notes))
            pitch, spelling = _sound(letter, octave, alter)
            event.notes.append((letter, octave, alter, pitch + shift, spelling + voice.fifths))
        return event

    def _close_bar(self) -> None:
        voice, notes = self.voice, self.score.notes
        if not any(event.length for layer in voice.layers for event in layer):
            return
        bar, index, part = self._bar(), voice.bar, self._part()
        for layer in voice.layers:
            cursor = 0.0
            for event in layer:
                for number, (_, _, _, pitch, spelling) in enumerate(event.notes):
                    notes.append((index, cursor, event.length, pitch, spelling, part, number in event.tied))
                for text in event.texts:
                    self.score.add_symbol(index, cursor, text, voice.fifths)
                cursor += event.length
            bar.length = max(bar.length, cursor)
        bar.ending = bar.ending or voice.ending
        voice.bar, voice.layers, voice.accidentals = index + 1, [[]], {}


def _new_voice(header: _Voice, part: int = -1) -> _Voice:
    return replace(header, part=part, bar=0, ending=0, layers=[[]], accidentals={}, scales=[], last=None)


def _notes(text: str) -> list[_Note]:
    return [_note(match[0]) for match in _NOTE.finditer(text)]


@lru_cache(maxsize=4096)
def _note(text: str) -> _Note:
    sign, name, marks, length, tie = _NOTE.findall(text)[0]
    octave = 4 + name.islower() + marks.count("'") - marks.count(",")
    return _Note(name.lower(), octave, _alteration(sign) if sign else None, _multiple(length), bool(tie))


@lru_cache(maxsize=1024)
def _sound(letter: str, octave: int, alter: int) -> tuple[int, int]:
    spelling = spelling_of(letter, alter)
    return midi_pitch(spelling, octave), spelling


def _alteration(sign: str) -> int:
    """`^^`, `=`, `_`, or a microtone such as `^3/2`."""
    size = min(_multiple(sign.lstrip("^_=")), 2) if "/" in sign else 1
    return whole_alter((sign.count("^") - sign.count("_")) * size)


@lru_cache(maxsize=1024)
def _multiple(text: str) -> float:
    """`3`, `3/2`, `/` (a half) or `//` (a quarter). Zero for what would divide by it."""
    above, slash, below = text.partition("/")
    divisor = int(below.strip("/") or 2) * 2 ** below.count("/") if slash else 1
    return int(above or 1) / divisor if divisor else 0.0
