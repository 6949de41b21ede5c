"""MusicXML and .mxl to a Piece: sounding pitches, without percussion or cue notes."""

import math
import re
from functools import lru_cache
from pathlib import Path

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.musicxml.document import NOTE_VALUES, Element, Event, open_score, walk
from chordpath.formats.score import Bar, Score, dotted, transposition, whole_alter, written_meter
from chordpath.music.meter import bar_length
from chordpath.music.piece import Piece
from chordpath.music.pitch import midi_pitch, spelling_of


def read(path: Path) -> Piece:
    root = open_score(path)
    title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    score = Score(title=" ".join(title.split()))
    names = {entry.get("id"): entry.findtext("part-name") for entry in root.iterfind("part-list/score-part")}
    for part in root.iterfind("part"):
        _PartReader(score, names.get(part.get("id")) or "").read(part)
    return score.piece()


class _PartReader:
    """Adds one part to a score, keeping track of what its attributes have said so far."""

    def __init__(self, score: Score, name: str) -> None:
        self.score = score
        self.index = len(score.parts)
        score.parts.append(name)
        self.transpositions: dict[str | None, tuple[int, int]] = {}  # Semitones and fifths, by staff.
        self.percussion: set[str] = set()  # Staves with a percussion clef.
        self.ending = 0
        self.full_bar = math.inf

    def read(self, part: Element) -> None:
        bars = self.score.bars
        for index, (measure, events, _) in enumerate(walk(part)):
            if index == len(bars):
                bars.append(Bar(number=measure.get("number", str(index + 1))))
            check_size(notes=len(self.score.notes), measures=index + 1, parts=self.index + 1)
            self._measure(index, bars[index], events)

    def _measure(self, index: int, bar: Bar, events: list[Event]) -> None:
        bar.ending = bar.ending or self.ending
        for tag, element, onset, duration, fields in events:
            try:
                if "step" in fields and "cue" not in fields:
                    sound = _written(fields["step"], fields.get("alter"), fields.get("octave", ""))
                    if self.transpositions or self.percussion:
                        sound = self._sounding(sound, element.findtext("staff", "1"))
                    if sound:
                        note = index, onset, duration, sound[0], sound[1], self.index, "tie" in fields
                        self.score.notes.append(note)
                elif tag == "attributes":
                    self._attributes(element, bar)
                elif tag == "ending":
                    self._ending(element, bar)
                elif (tag == "sound" and element.get("tempo")) or tag == "metronome":
                    self.score.tempos.append((index, onset, _tempo(element)))
            except (ValueError, TypeError, AttributeError, OverflowError) as error:
                raise InputError(f"line {element.sourceline}: <{tag}> has an unusable value") from error
            if (end := onset + duration) > bar.length and tag in ("note", "forward"):
                # A whole rest in 3/4, or a forward past the bar line, does not stretch the bar.
                is_filler = tag == "forward" or (not onset and "step" not in fields)
                bar.length = max(bar.length, min(end, self.full_bar)) if is_filler else end

    def _sounding(self, written: tuple[int, ...], staff: str) -> tuple[int, ...]:
        """Pitch and spelling, or nothing on a percussion staff."""
        semitones, fifths = self._transposition(staff)
        return () if staff in self.percussion else (written[0] + semitones, written[1] + fifths)

    def _transposition(self, staff: str) -> tuple[int, int]:
        return self.transpositions.get(staff) or self.transpositions.get(None, (0, 0))

    def _attributes(self, attributes: Element, bar: Bar) -> None:
        for transpose in attributes.iterfind("transpose"):
            self.transpositions[transpose.get("number")] = _interval(transpose)
        for clef in attributes.iterfind("clef"):
            change = self.percussion.add if clef.findtext("sign") == "percussion" else self.percussion.discard
            change(clef.get("number", "1"))
        if (time := attributes.find("time")) is not None:
            meter = written_meter(
                zip(time.xpath("beats/text()"), time.xpath("beat-type/text()"), strict=False)
            )
            self.full_bar = bar_length(meter) if meter else math.inf
            bar.meter = bar.meter or meter
        _, fifths = self._transposition("1")
        if (sharps := attributes.findtext("key/fifths")) and not self.percussion and bar.signature is None:
            bar.signature = int(sharps) + fifths

    def _ending(self, ending: Element, bar: Bar) -> None:
        number = re.search(r"[1-9]", ending.get("number") or ending.text or "")
        self.ending = int(number[0]) if number and ending.get("type") == "start" else 0
        bar.ending = self.ending or bar.ending


@lru_cache(maxsize=4096)
def _written(step: str, alter: str | None, octave: str) -> tuple[int, ...]:
    """Pitch and spelling."""
    spelling = spelling_of(step.strip(), whole_alter(float(alter or 0)))
    return midi_pitch(spelling, int(octave)), spelling


def _interval(transpose: Element) -> tuple[int, int]:
    semitones, fifths = transposition(transpose.findtext("chromatic") or "0", transpose.findtext("diatonic"))
    return semitones + 12 * int(transpose.findtext("octave-change") or 0), fifths


def _tempo(element: Element) -> float:
    """Quarter notes a minute of a `sound` or `metronome`, or 0 if it gives none."""
    number = re.search(r"\d+(\.\d+)?", element.get("tempo") or element.findtext("per-minute") or "")
    unit = NOTE_VALUES.get(element.findtext("beat-unit", "quarter"), 0)
    return float(number[0]) * dotted(unit, len(element.findall("beat-unit-dot"))) if number else 0
