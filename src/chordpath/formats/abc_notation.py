"""One ABC tune to a Piece, by the standard of 2.1.

The reader is our own: music21 misreads interleaved voices, overlays, and accidentals and ties in chords.
"""

import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from chordpath.files import InputError
from chordpath.formats.limits import check_size, read_bytes
from chordpath.formats.score import Bar, Score, transposition, written_meter
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import Piece
from chordpath.music.pitch import midi_pitch, parse_pitch, signature_alter, spelling_of

MAX_MEGABYTES = 5
_MODES = {"m": -3, "min": -3, "aeo": -3, "mix": -1, "dor": -2, "phr": -4, "lyd": 1, "loc": -5}
_SIGNS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
_LENGTH = r"\d{0,4}/{0,6}\d{0,4}"
_NOTE = re.compile(rf"(\^\^?|__?|=)?([A-Ga-g])([,']{{0,8}})({_LENGTH})(-?)")
_ORNAMENT = re.compile(r'"[^"]*"|![^!|\s]*!|\+[^+|\s]*\+|%.*')  # Also chord symbols and comments.
_TOKEN = re.compile(
    rf"""\[(?P<field>[A-Za-z]:[^\[\]]*)\] | (?:\[|(?<=[|:]))(?P<ending>[1-9])[\d,-]* | (?P<bar>[|:][|:\]]*)
    | \((?P<tuplet>[2-9](?::\d?){{0,2}}) | \{{(?P<grace>[^{{}}]*)\}} | (?P<chord>\[[^\[\]|]*\]{_LENGTH})
    | (?P<note>{_NOTE.pattern}) | [zx](?P<rest>{_LENGTH}) | [ZX](?P<silence>\d{{0,6}})
    | (?P<broken>>{{1,3}}|<{{1,3}}) | (?P<tie>-) | (?P<overlay>&)""",
    re.VERBOSE,
)


@dataclass
class _Event:
    length: float
    notes: list[tuple[str, ...]] = field(default_factory=list)  # The groups of `_NOTE`.
    tied: bool = False


@dataclass
class _Voice:
    part: int = -1
    unit: float = 0.0
    meter: Meter | None = None
    key: dict[str, int] = field(default_factory=dict)  # The alteration of each letter.
    semitones: int = 0
    octaves: int = 0
    percussion: bool = False
    bar: int = 0
    ending: int = 0
    layers: list[list[_Event]] = field(default_factory=lambda: [[]])  # Of the bar being read.
    scales: list[float] = field(default_factory=list)  # Of the coming notes, in a tuplet or broken rhythm.
    tied_over: dict[tuple[str, int], int] = field(default_factory=dict)


def read(path: Path) -> Piece:
    text = read_bytes(path, MAX_MEGABYTES).decode("utf-8-sig", "replace")
    if (tunes := len(re.findall(r"(?m)^X:", text))) > 1:
        raise InputError(f"holds {tunes} tunes; save each in a file of its own")
    reader, past_the_tune = _Reader(), False
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        # An empty line ends a tune, and prose may follow. But typed tunes often go on after one.
        past_the_tune = (past_the_tune or not line) and "|" not in line
        try:
            if re.match(r"[A-Za-z+]:(?![|:])", line):
                reader.field(line.partition("%")[0])
            elif reader.in_body and not (past_the_tune and re.search("[h-t]", line)):
                for token in _TOKEN.finditer(_ORNAMENT.sub("", line)):
                    reader.token(token.lastgroup or "", token[token.lastgroup or 0])
        except (ZeroDivisionError, OverflowError) as error:
            raise InputError(f"line {number}: has an unusable length") from error
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.score = Score()
        self.header = self.voice = _Voice()
        self.declared: list[str] = []  # V: fields of the header, which wait for its key.
        self.voices: dict[str, _Voice] = {}
        self.in_body = False

    def finish(self) -> Piece:
        if not self.in_body:
            raise InputError("is not ABC: it has no K: line")
        for voice in [self.header, *self.voices.values()]:
            self.voice = voice
            self._close_bar()
        while self.score.bars and not self.score.bars[-1].length:
            self.score.bars.pop()
        piece = self.score.piece()
        piece.measures["number"] = np.cumsum(piece.measures["offset"] == 0)
        return piece

    def field(self, text: str) -> None:
        name, value, voice = text[0], text[2:].strip(), self.voice
        if name == "T":
            self.score.title = self.score.title or value
        elif name == "L" and (unit := re.match(r"\d{1,4}(/\d{1,4})?", value)):
            voice.unit = 4 * float(Fraction(unit[0]))
        elif name == "M":
            beats, _, note = {"C": "4/4", "C|": "2/2"}.get(value, value).partition("/")
            voice.meter = self._bar().meter = written_meter([(beats, note)])
        elif name == "Q" and (tempo := re.search(r"(\d{1,4}/\d{1,4})\s*=\s*(\d{1,4})", value)):
            self.score.tempos.append((voice.bar, 0.0, 4 * float(Fraction(tempo[1])) * int(tempo[2])))
        elif name == "K":
            self._key(value)
        elif name == "V" and not self.in_body:
            self.declared.append(value)
        elif name == "V":
            self._switch(value)

    def token(self, kind: str, text: str) -> None:
        voice = self.voice
        layer = voice.layers[-1]
        if kind == "field":
            self.field(text)
        elif kind == "note":
            self._play(_NOTE.findall(text), 1.0)
        elif kind == "chord":
            self._play(_NOTE.findall(text), _multiple(text.partition("]")[2]))
        elif kind == "rest":
            self._play([], _multiple(text))
        elif kind == "grace":
            layer += [_Event(0.0, [note]) for note in _NOTE.findall(text)]
        elif kind == "silence":
            for _ in range(int(text or 1)):
                self._close_bar()
                voice.layers = [[_Event(bar_length(voice.meter or (4, 4)))]]
        elif kind == "tuplet":
            count, time, notes = [*text.split(":"), "", ""][:3]
            compound = voice.meter is not None and voice.meter[0] in (6, 9, 12)
            usual = 3 if count in "248" or (count in "579" and compound) else 2
            voice.scales = [int(time or usual) / int(count)] * int(notes or count)
        elif kind == "broken" and (last := next((event for event in reversed(layer) if event.length), None)):
            moved = (1 - 0.5 ** len(text)) * (1 if text[0] == ">" else -1)
            last.length *= 1 + moved
            voice.scales[:1] = [(1 - moved) * next(iter(voice.scales), 1)]
        elif kind == "tie" and layer:
            layer[-1].tied = True
        elif kind == "overlay":
            voice.layers.append([])
        elif kind == "ending":
            voice.ending = int(text)
        elif kind == "bar":
            self._close_bar()
            voice.ending = voice.ending if text == "|" else 0

    def _bar(self) -> Bar:
        check_size(notes=len(self.score.notes), measures=self.voice.bar)
        self.score.bars += [Bar() for _ in range(self.voice.bar + 1 - len(self.score.bars))]
        return self.score.bars[self.voice.bar]

    def _key(self, value: str) -> None:
        voice = self.voice
        if key := re.match(r"([A-G][#b]?)\s*([A-Za-z]{0,3})|none", value):
            sharps = parse_pitch(key[1]) + _MODES.get(key[2].lower(), 0) if key[1] else 0
            self._bar().signature = sharps
            voice.key = {letter: signature_alter(letter, sharps) for letter in "abcdefg"}
            voice.key |= {
                letter.lower(): _SIGNS[sign]
                for sign, letter in re.findall(r"\s([_^]{1,2}|=)(\w)", value)
                if sign in _SIGNS
            }
        self._options(value)
        if not self.in_body:
            self.in_body = True
            voice.unit = voice.unit or (0.25 if voice.meter and bar_length(voice.meter) < 3 else 0.5)
            for declaration in [*self.declared, *self.declared[:1]]:
                self._switch(declaration)

    def _switch(self, value: str) -> None:
        name = next(iter(value.split()), "")
        if name not in self.voices:
            fresh = replace(
                self.header, part=len(self.score.parts), bar=0, layers=[[]], scales=[], tied_over={}
            )
            self.voices[name] = fresh
            self.score.parts.append(next(iter(re.findall(r'name="([^"]*)"', value)), name))
        self.voice = self.voices[name]
        self._options(value)

    def _options(self, value: str) -> None:
        voice = self.voice
        voice.percussion |= re.search(r"\bperc\b", value) is not None
        if shift := re.search(r"transpose=([+-]?\d{1,2})", value):
            voice.semitones = int(shift[1])
        if shift := re.search(r"octave=([+-]?\d)|[a-z]\d?([+-])8", value):
            voice.octaves = int(shift[1] or shift[2] + "1")

    def _play(self, notes: list[tuple[str, ...]], multiple: float) -> None:
        voice = self.voice
        multiple *= (_multiple(notes[0][3]) if notes else 1) * (voice.scales.pop(0) if voice.scales else 1)
        voice.layers[-1].append(_Event(voice.unit * multiple, notes))

    def _close_bar(self) -> None:
        voice = self.voice
        if not any(event.length for layer in voice.layers for event in layer):
            return
        if voice.part < 0:
            voice.part = len(self.score.parts)
            self.score.parts.append("")
        bar, key = self._bar(), dict(voice.key)
        semitones, fifths = transposition(str(voice.semitones), None)
        for layer in voice.layers:
            cursor = 0.0
            for event in layer:
                for sign, name, marks, _, tie in [] if voice.percussion else event.notes:
                    letter = name.lower()
                    octave = 4 + name.islower() + marks.count("'") - marks.count(",") + voice.octaves
                    alter = voice.tied_over.pop((letter, octave), key.get(letter, 0))
                    if sign:
                        alter = key[letter] = _SIGNS[sign]
                    if tied := event.tied or bool(tie):
                        voice.tied_over[letter, octave] = alter
                    spelling = spelling_of(letter, alter)
                    sound = midi_pitch(spelling, octave) + semitones, spelling + fifths
                    self.score.notes.append((voice.bar, cursor, event.length, *sound, voice.part, tied))
                cursor += event.length
            bar.length = max(bar.length, cursor)
        bar.ending = bar.ending or voice.ending
        voice.bar, voice.layers = voice.bar + 1, [[]]


def _multiple(text: str) -> float:
    """`3`, `3/2`, `/` (a half) or `//` (a quarter)."""
    above, slash, below = text.partition("/")
    divisor = int(below.strip("/") or 2) * 2 ** below.count("/") if slash else 1
    return int(above or 1) / divisor
