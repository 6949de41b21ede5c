"""Humdrum **kern to a Piece.

The reader is our own because music21 silently loses the notes of nested spine splits. In kern a row is a
moment, so following the splits needs only a list of the open spines.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from chordpath.files import InputError
from chordpath.formats.limits import check_size, read_bytes, text_of
from chordpath.formats.musicxml.symbols import DEGREES, chord_of_kind
from chordpath.formats.score import NO_PITCH, OSSIA, TIE_STARTS, TIE_STOPS, Bar, Score, dotted, written_meter
from chordpath.music.meter import Meter
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import midi_pitch, parse_pitch, spelling_of
from chordpath.music.symbols import parse_harte

MAX_MEGABYTES = 20
MAX_SPINES = 500
SYMBOL_SPINES = ("**mxhm", "**jazz", "**harte", "**chord", "**chords")
_RHYTHM = re.compile(r"(\d{1,6})(?:%(\d{1,6}))?")
_PITCH = re.compile(r"([a-gA-G])\1*")


@dataclass
class _Spine:
    part: int | None  # None unless it holds **kern.
    kind: str = "**kern"
    percussion: bool = False
    silent: str = ""  # Why its notes are left out.
    busy_until: float = 0.0  # In the current bar.


def read(path: Path) -> Piece:
    reader = _Reader()
    for number, line in enumerate(re.split(r"\r\n?|\n", text_of(read_bytes(path, MAX_MEGABYTES))), 1):
        try:
            reader.add(line.rstrip())
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.score = Score(bars=[Bar(number="0")])
        self.spines: list[_Spine] = []
        self.now = self.before = 0.0  # The times of the next row, and of the last that took any.
        self.between: list[list[tuple[str, str]]] = []  # The chord symbols of the rows since then.
        self.next_bar = Bar()  # A signature in the middle of a bar is that of the next.
        self.first = 0  # The first bar of this movement.
        self.section, self.ending = "", 0

    def add(self, line: str) -> None:
        if line.startswith("!!!OTL") and not self.score.title:
            self.score.title = line.partition(":")[2].strip()
        if not line or line.startswith("!"):
            return
        tokens = re.split("\t+", line)
        if not self.spines:
            self._start(tokens)
        elif len(tokens) != len(self.spines):
            raise InputError(f"has {len(tokens)} columns where {len(self.spines)} spines are open")
        elif line.startswith("*"):
            self._interpret(tokens)
        elif line.startswith("=") or ("\t=" in line and all(token[0] in ".=" for token in tokens)):
            self._barline(line[line.index("=") :])
        else:
            self._notes(tokens)

    def finish(self) -> Piece:
        if self.spines:
            raise InputError("is cut short: its spines are not closed with *-")
        self._close_movement()
        return self.score.piece()

    def _close_movement(self) -> None:
        self._place_symbols()
        if len(self.score.bars) > 1 and not self.score.bars[-1].length:
            self.score.bars.pop()
        bars = self.score.bars[self.first :]
        if len(bars) > 1 and bars[0].number == "0" and bars[1].number.isdecimal():
            bars[0].number = str(max(int(bars[1].number[:9]) - 1, 0))
        if not any(bar.number for bar in bars[1:]):
            for index, bar in enumerate(bars):
                bar.number = str(index + (bars[0].number != "0"))

    def _start(self, tokens: list[str]) -> None:
        """Spines that open after all have closed are the next movement."""
        if "**kern" not in tokens and "**jazz" not in tokens:
            raise InputError("is not Humdrum: a row with **kern must come first")
        if self.score.bars[0].length:
            self._close_movement()
            self.first, self.now = len(self.score.bars), 0.0
            self.score.bars.append(Bar(number="0", signature=0, opens_movement=True))
        # The lowest staff is on the left, but parts are counted from the top.
        count = tokens.count("**kern")
        self.score.parts += [""] * (count - len(self.score.parts))
        parts = reversed(range(count))
        self.spines = [_Spine(next(parts) if token == "**kern" else None, token) for token in tokens]

    def _interpret(self, tokens: list[str]) -> None:
        readings = set()  # The parts whose first of several readings has been met.
        for spine, token in zip(self.spines, tokens, strict=True):
            if token.startswith("**") and spine.part is None:
                spine.kind = token
                if token == "**kern":
                    spine.part = len(self.score.parts)
                    self.score.parts.append("")
            elif token.startswith(("*S/", "*S-", "*Xstrophe")):
                spine.silent = (
                    OSSIA if spine.part in readings and token[2] == "/" and token != "*S/fin" else ""
                )
                readings.add(spine.part)
            elif token != "*" and (spine.part is not None or spine.kind == "**jazz"):
                self._setting(spine, token)
        spines: list[_Spine] = []
        for token, pairs in groupby(zip(tokens, self.spines, strict=True), key=lambda pair: pair[0]):
            group = [spine for _, spine in pairs]
            if token == "*^":
                spines += [replace(spine) for spine in group for _ in range(2)]
            elif token == "*+":
                spines += [added for spine in group for added in (spine, _Spine(None, ""))]
            elif token == "*v":
                spines.append(replace(group[0], busy_until=max(spine.busy_until for spine in group)))
            elif token != "*-":
                spines += group
        if tokens.count("*x") == 2 and len(spines) == len(tokens):
            left, right = (index for index, token in enumerate(tokens) if token == "*x")
            spines[left], spines[right] = spines[right], spines[left]
        if len(spines) > MAX_SPINES:
            raise InputError(f"has more than {MAX_SPINES} spines")
        self.spines = spines

    def _setting(self, spine: _Spine, token: str) -> None:
        bar = self.next_bar if self.now else self.score.bars[-1]
        if meter := re.match(r"\*M([\d+]{1,40})/(\d{1,4})(?:%(\d{1,4}))?", token):
            bar.meter = _meter(*meter.groups("1"))
        elif tempo := re.match(r"\*MM=?(\d{1,4}(\.\d+)?)", token):
            self.score.tempos.append((len(self.score.bars) - 1, self.now, float(tempo[1])))
        elif token.startswith("*k["):
            bar.signature = token.count("#") - token.count("-")
        elif token.startswith("*clef"):
            spine.percussion = token.startswith("*clefX")
        elif token.startswith("*head:"):
            spine.silent = NO_PITCH if token[6:] in ("slash", "x") else ""
        elif token.startswith("*>") and "[" not in token:
            # By convention the endings of section A are called A1 and A2.
            name = token[2:]
            is_ending = name[-1:] in ("1", "2", "3") and name[:-1] == self.section
            bar.ending = self.ending = int(name[-1]) if is_ending else 0
            self.section = self.section if is_ending else name
        elif spine.part is not None and (
            token.startswith('*I"') or (re.match(r"\*I[a-z]", token) and not self.score.parts[spine.part])
        ):
            self.score.parts[spine.part] = token[2:].lstrip('"')

    def _barline(self, line: str) -> None:
        self._place_symbols()
        bars = self.score.bars
        if bars[-1].length:
            for spine in self.spines:
                spine.busy_until -= self.now
            bars[-1].final = line.startswith("==") and ":" not in line
            bars.append(replace(self.next_bar, ending=self.ending))
            self.next_bar = Bar()
            check_size(notes=len(self.score.notes), measures=len(bars) - 1)
        number = re.match(r"=+(\d+)", line)
        bars[-1].number = number[1] if number else "1" if len(bars) == self.first + 1 else ""
        self.now = self.before = 0.0

    def _notes(self, tokens: list[str]) -> None:
        timed, symbols, bar = False, [], len(self.score.bars) - 1
        for spine, token in zip(self.spines, tokens, strict=True):
            if token == "." or token[:1] == "=":
                continue
            if spine.part is None:
                symbols += [(spine.kind, token)] * (spine.kind in SYMBOL_SPINES)
                length = _length(re.split("[A-Gr]", token)[0]) if spine.kind == "**jazz" else 0.0
            else:
                length, notes = _chord(token)
                for duration, pitch, spelling, tied in () if spine.percussion else notes:
                    if spine.silent:
                        self.score.leave_out(bar, spine.part, spine.silent)
                    else:
                        self.score.notes.append((bar, self.now, duration, pitch, spelling, spine.part, tied))
            if length:
                timed, spine.busy_until = True, self.now + length
        if timed:
            self._place_symbols()
            for kind, token in symbols:
                self._symbol(self.now, kind, token)
            # The next row comes when the first of the sounding notes ends.
            self.before = self.now
            self.now = min(spine.busy_until for spine in self.spines if spine.busy_until > self.now + EPSILON)
            self.score.bars[-1].length = self.now
        elif symbols:
            self.between.append(symbols)

    def _place_symbols(self) -> None:
        """Rows in which no note starts share the time evenly with the row before them."""
        if self.between:
            step = (self.now - self.before) / (len(self.between) + 1)
            for row, symbols in enumerate(self.between, 1):
                for kind, token in symbols:
                    self._symbol(self.before + row * step, kind, token)
            self.between = []

    def _symbol(self, onset: float, kind: str, token: str) -> None:
        """`B- dominant/F` in **mxhm, `2B-:maj7/F` in **jazz, or else as Harte writes it or as people do."""
        bar = len(self.score.bars) - 1
        if kind == "**jazz":
            token = re.sub(r"^[\d.%]*|[:;]|\([A-G].*", "", token).replace("h7", "m7b5").replace("h", "m7b5")
            token = "N.C." if token == "r" else re.sub("(?<=[A-G])-", "b", token)
        with suppress(InputError):
            if kind == "**harte":
                return self.score.add_chord(bar, onset, parse_harte(token))
            named = re.fullmatch(r"([A-G][#-]{0,2}) +([\w-]+) ?(?:/ ?([A-G][#-]{0,2}))?", token)
            if named and named[2] in (*DEGREES, "none"):
                chord = chord_of_kind(parse_pitch(named[1]), named[2], parse_pitch(named[3] or named[1]))
                return self.score.add_chord(bar, onset, chord)
        self.score.add_symbol(bar, onset, re.sub("(?<=[A-G])-", "b", token) if kind == "**mxhm" else token)
        return None


def _meter(beats: str, unit: str, wholes: str) -> Meter | None:
    """The unit is a rhythm: in `3/3%2` it is two thirds of a whole note, and in `2/0` a breve."""
    if not (written := written_meter([(beats, unit if int(unit) else "1")])):
        return None
    count = written[0] * (int(wholes) if int(unit) else 2 ** len(unit))
    common = math.gcd(count, written[1]) if wholes != "1" else 1
    return written_meter([(str(count // common), str(written[1] // common))])


@lru_cache(maxsize=8192)
def _chord(token: str) -> tuple[float, list[tuple[float, int, int, int]]]:
    """The time a token takes, and the duration, pitch, spelling and tie of each note in it.

    `r` marks a rest and `R` a note without pitch, whatever line they stand on.
    """
    lengths: list[float] = []
    notes = []
    for text in token.split():
        lengths.append(0.0 if "q" in token.lower() else _length(text) or (lengths[0] if lengths else 0.0))
        if (letters := _PITCH.search(text)) and "r" not in text and text.count("R") != 1:
            spelling = spelling_of(letters[1], text.count("#") - text.count("-"))
            octave = 3 + len(letters[0]) if letters[1].islower() else 4 - len(letters[0])
            ties = TIE_STARTS * ("[" in text or "_" in text) + TIE_STOPS * ("]" in text or "_" in text)
            notes.append((lengths[-1], midi_pitch(spelling, octave), spelling, ties))
    return lengths[0] if lengths else 0.0, notes


def _length(text: str) -> float:
    """`4` is a quarter, `0` a breve, `00` a long, and `3%2` two thirds of a whole note."""
    if not (rhythm := _RHYTHM.search(text)):
        return 0.0
    wholes = int(rhythm[2] or 1) / int(rhythm[1]) if int(rhythm[1]) else 2 ** len(rhythm[1])
    length = dotted(4 * wholes, text.count("."))
    return length if length > 2 * EPSILON else 0.0
