"""Humdrum **kern to a Piece.

The reader is our own because music21 silently loses the notes of nested spine splits. In kern a row is a
moment, so following the splits needs only a list of the open spines.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from chordpath.files import InputError
from chordpath.formats.limits import check_size, read_bytes
from chordpath.formats.score import Bar, Score, dotted, written_meter
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import midi_pitch, spelling_of

MAX_MEGABYTES = 20
MAX_SPINES = 500
_RHYTHM = re.compile(r"(\d{1,6})(?:%(\d{1,6}))?")
_PITCH = re.compile(r"([a-gA-G])\1*")


@dataclass
class _Spine:
    part: int | None  # None unless it holds **kern.
    percussion: bool = False
    busy_until: float = 0.0  # In the current bar.


def read(path: Path) -> Piece:
    reader = _Reader()
    for number, line in enumerate(
        read_bytes(path, MAX_MEGABYTES).decode("utf-8-sig", "replace").splitlines(), 1
    ):
        try:
            reader.add(line.rstrip())
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.score = Score(bars=[Bar(number="0")])
        self.spines: list[_Spine] = []
        self.now = 0.0
        self.section = ""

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
        elif line.startswith("="):
            self._barline(line)
        else:
            self._notes(tokens)

    def finish(self) -> Piece:
        if self.spines:
            raise InputError("is cut short: its spines are not closed with *-")
        bars = self.score.bars
        if len(bars) > 1 and not bars[-1].length:
            bars.pop()
        if len(bars) > 1 and bars[0].number == "0" and bars[1].number.isdecimal():
            bars[0].number = str(max(int(bars[1].number[:9]) - 1, 0))
        if not any(bar.number for bar in bars[1:]):
            for index, bar in enumerate(bars):
                bar.number = str(index + (bars[0].number != "0"))
        # Grace notes may follow the last barline.
        self.score.notes = [note for note in self.score.notes if note[0] < len(bars)]
        return self.score.piece()

    def _start(self, tokens: list[str]) -> None:
        if self.score.parts:
            raise InputError("a second piece starts here; save each in a file of its own")
        if "**kern" not in tokens:
            raise InputError("is not Humdrum: a row with **kern must come first")
        # The lowest staff is on the left, but parts are counted from the top.
        count = tokens.count("**kern")
        self.score.parts = [""] * count
        parts = reversed(range(count))
        self.spines = [_Spine(next(parts) if token == "**kern" else None) for token in tokens]

    def _interpret(self, tokens: list[str]) -> None:
        for spine, token in zip(self.spines, tokens, strict=True):
            if spine.part is not None:
                self._setting(spine, spine.part, token)
            elif token == "**kern":
                spine.part = len(self.score.parts)
                self.score.parts.append("")
        spines: list[_Spine] = []
        for token, pairs in groupby(zip(tokens, self.spines, strict=True), key=lambda pair: pair[0]):
            group = [spine for _, spine in pairs]
            if token == "*^":
                spines += [replace(spine) for spine in group for _ in range(2)]
            elif token == "*+":
                spines += [added for spine in group for added in (spine, _Spine(None))]
            elif token == "*v":
                spines.append(max(group, key=lambda spine: spine.busy_until))
            elif token != "*-":
                spines += group
        if tokens.count("*x") == 2 and len(spines) == len(tokens):
            left, right = (index for index, token in enumerate(tokens) if token == "*x")
            spines[left], spines[right] = spines[right], spines[left]
        if len(spines) > MAX_SPINES:
            raise InputError(f"has more than {MAX_SPINES} spines")
        self.spines = spines

    def _setting(self, spine: _Spine, part: int, token: str) -> None:
        bar = self.score.bars[-1]
        if meter := re.match(r"\*M([\d+]+)/(\d+)", token):
            bar.meter = written_meter([(meter[1], meter[2])])
        elif tempo := re.match(r"\*MM(\d+(\.\d+)?)", token):
            self.score.tempos.append((len(self.score.bars) - 1, self.now, float(tempo[1])))
        elif token.startswith("*k["):
            bar.signature = token.count("#") - token.count("-")
        elif token.startswith("*clef"):
            spine.percussion = token.startswith("*clefX")
        elif token.startswith('*I"') or (re.match(r"\*I[a-z]", token) and not self.score.parts[part]):
            self.score.parts[part] = token[2:].lstrip('"')
        elif token.startswith("*>") and "[" not in token:
            # By convention the endings of section A are called A1 and A2.
            name = token[2:]
            is_ending = name[-1:] in ("1", "2", "3") and name[:-1] == self.section
            bar.ending = int(name[-1]) if is_ending else 0
            self.section = self.section if is_ending else name

    def _barline(self, line: str) -> None:
        bars = self.score.bars
        if bars[-1].length:
            for spine in self.spines:
                spine.busy_until -= self.now
            bars.append(Bar(ending=bars[-1].ending))
            check_size(notes=len(self.score.notes), measures=len(bars) - 1)
        number = re.match(r"=+(\d+)", line)
        bars[-1].number = number[1] if number else "1" if len(bars) == 1 else ""
        self.now = 0.0

    def _notes(self, tokens: list[str]) -> None:
        timed = False
        for spine, token in zip(self.spines, tokens, strict=True):
            if spine.part is None or token == ".":
                continue
            length, notes = _chord(token)
            if length:
                timed, spine.busy_until = True, self.now + length
            if not spine.percussion:
                bar = len(self.score.bars) - 1
                for duration, pitch, spelling, tied in notes:
                    self.score.notes.append((bar, self.now, duration, pitch, spelling, spine.part, tied))
        if timed:
            # The next row comes when the first of the sounding notes ends.
            self.now = min(spine.busy_until for spine in self.spines if spine.busy_until > self.now + EPSILON)
            self.score.bars[-1].length = self.now


@lru_cache(maxsize=8192)
def _chord(token: str) -> tuple[float, list[tuple[float, int, int, bool]]]:
    """The time a token takes, and the duration, pitch, spelling and tie of each note in it."""
    lengths: list[float] = []
    notes = []
    for text in token.split():
        lengths.append(0.0 if "q" in token.lower() else _length(text) or (lengths[0] if lengths else 0.0))
        if (letters := _PITCH.search(text)) and "r" not in text:
            spelling = spelling_of(letters[1], text.count("#") - text.count("-"))
            octave = 3 + len(letters[0]) if letters[1].islower() else 4 - len(letters[0])
            notes.append((lengths[-1], midi_pitch(spelling, octave), spelling, "[" in text or "_" in text))
    return lengths[0] if lengths else 0.0, notes


def _length(text: str) -> float:
    """`4` is a quarter, `0` a breve, `00` a long, and `3%2` two thirds of a whole note."""
    if not (rhythm := _RHYTHM.search(text)):
        return 0.0
    wholes = int(rhythm[2] or 1) / int(rhythm[1]) if int(rhythm[1]) else 2 ** len(rhythm[1])
    length = dotted(4 * wholes, text.count("."))
    return length if length > 2 * EPSILON else 0.0
