"""MusicXML and .mxl to a Piece: sounding pitches, without percussion or cue notes."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from lxml import etree

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.musicxml.document import Element, Event, open_score, walk
from chordpath.formats.musicxml.symbols import chord_in, numeral_in
from chordpath.formats.score import (
    IMPOSSIBLE_LENGTH,
    IMPOSSIBLE_PITCH,
    NO_PITCH,
    NOTE_VALUES,
    OSSIA,
    TIE_STARTS,
    TIE_STOPS,
    Bar,
    Note,
    Score,
    dotted,
    transposition,
    whole_alter,
    written_meter,
)
from chordpath.music.meter import bar_length
from chordpath.music.piece import Piece
from chordpath.music.pitch import midi_pitch, spelling_of

_UNUSABLE = ValueError, TypeError, AttributeError, OverflowError
# By the semitones from the stopped to the touched note, the semitones and fifths from it to the harmonic.
_OVERTONES = {12: "12 0", 7: "19 1", 5: "24 0", 4: "28 4", 9: "28 4", 3: "31 1"}
_RHYTHM_HEADS = ("slash", "x")
_ENDS_A_DA_CAPO = etree.XPath(
    "boolean(.//sound[@fine or @dacapo or @dalsegno]"
    " | .//words[contains(translate(., 'FINE', 'fine'), 'fine')])"
)


def read(path: Path) -> Piece:
    return piece_of(open_score(path), Score())


def piece_of(root: Element, score: Score) -> Piece:
    """`score` is empty, but for what it has been told to give notice of."""
    score.title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    entries = {entry.get("id"): entry for entry in root.iterfind("part-list/score-part")}
    for part in root.iterfind("part"):
        _PartReader(score, entries.get(part.get("id"), part)).read(part)
    return score.piece()


@dataclass
class _Staff:
    """What the attributes have said of a staff so far."""

    semitones: int = 0
    fifths: int = 0
    doubling: int = 0  # Semitones to the octave at which it is doubled.
    percussion: bool = False
    alternative: bool = False
    slashes_except: tuple[str, ...] | None = None  # In slash notation, the voices that keep their notes.
    repeats: int = 0  # Under a bar-repeat sign, how many bars it repeats.


class _PartReader:
    def __init__(self, score: Score, entry: Element) -> None:
        self.score = score
        self.index = len(score.parts)
        score.parts.append(entry.findtext("part-name") or "")
        sounds = entry.findall("midi-instrument")
        self.drums = bool(sounds) and all(sound.find("midi-unpitched") is not None for sound in sounds)
        self.default = _Staff(alternative=score.parts[-1].strip().casefold() == "ossia")
        self.staves: dict[str, _Staff] = {}  # Those that differ from the default.
        self.is_plain = False  # Spares most notes a search for their staff.
        self.has_repeats = False
        self.ending = 0
        self.full_bar = math.inf
        self.heard: list[dict[str, list[Note]]] = []  # By bar and staff, in a part with repeat signs.

    def read(self, part: Element) -> None:
        bars = self.score.bars
        self.has_repeats = next(part.iter("measure-repeat"), None) is not None
        self._set(None)
        for index, (measure, events, divisions) in enumerate(walk(part)):
            if index == len(bars):
                bars.append(Bar(number=measure.get("number", str(index + 1))))
            check_size(notes=len(self.score.notes), measures=index + 1, parts=self.index + 1)
            self.heard.append(defaultdict(list))
            self._measure(index, bars[index], _sounded_harmonics(events), divisions)
            if self.has_repeats:
                self._repeat(index)

    def _measure(self, index: int, bar: Bar, events: list[Event], divisions: float) -> None:
        bar.ending = bar.ending or self.ending
        for tag, element, onset, duration, fields in events:
            if "step" in fields:
                if "cue" not in fields:
                    self._note(index, element, onset, duration, fields)
            elif tag != "note":
                try:
                    self._direction(index, bar, element, onset, divisions)
                except _UNUSABLE as error:
                    raise InputError(f"line {element.sourceline}: <{tag}> has an unusable value") from error
            if (end := onset + duration) > bar.length and tag in ("note", "forward"):
                # A whole rest in 3/4, or a forward past the bar line, does not stretch the bar.
                is_filler = tag == "forward" or (not onset and "step" not in fields)
                bar.length = max(bar.length, min(end, self.full_bar)) if is_filler else end

    def _note(self, bar: int, note: Element, onset: float, duration: float, fields: dict[str, str]) -> None:
        sound = _written(fields["step"], fields.get("alter"), fields.get("octave"))
        ties = TIE_STARTS * ("tie" in fields) + TIE_STOPS * ("tie-stop" in fields)
        if self.is_plain and sound and "notehead" not in fields and "impossible" not in fields:
            self.score.notes.append((bar, onset, duration, sound[0], sound[1], self.index, ties))
            return
        number = note.findtext("staff", "1").strip()
        staff = self.staves.get(number, self.default)
        slashed = staff.slashes_except is not None and note.findtext("voice", "1") not in staff.slashes_except
        if staff.percussion or self.drums:
            return
        if staff.alternative:
            self.score.leave_out(bar, self.index, OSSIA)
        elif slashed or (fields.get("notehead") or "").strip() in _RHYTHM_HEADS:
            self.score.leave_out(bar, self.index, NO_PITCH)
        elif not sound or "impossible" in fields:
            name = f"{fields['step']}{fields.get('octave')}, line {note.sourceline}"
            self.score.leave_out(
                bar, self.index, IMPOSSIBLE_LENGTH if sound else IMPOSSIBLE_PITCH, which=name
            )
        else:
            semitones, fifths = map(int, fields.get("overtone", "0 0").split())
            pitch, spelling = sound[0] + staff.semitones + semitones, sound[1] + staff.fifths + fifths
            for octave in {0, staff.doubling}:
                self.score.notes.append((bar, onset, duration, pitch + octave, spelling, self.index, ties))
                self.heard[bar][number].append(self.score.notes[-1])

    def _repeat(self, bar: int) -> None:
        """The standard has the notes written out under a bar-repeat sign, but exporters leave them out."""
        for number in {"1", *self.staves}:
            source = bar - self.staves.get(number, self.default).repeats
            if 0 <= source < bar and not self.heard[bar][number]:
                self.heard[bar][number] = self.heard[source][number]
                self.score.repeat(self.heard[bar][number], source, bar)

    def _direction(self, index: int, bar: Bar, element: Element, onset: float, divisions: float) -> None:
        match element.tag:
            case "attributes":
                self._attributes(element, bar)
            case "harmony":
                self._harmony(index, element, onset + float(element.findtext("offset") or 0) / divisions)
            case "ending":
                number = re.search(r"[1-9]", element.get("number") or element.text or "")
                self.ending = int(number[0]) if number and element.get("type") == "start" else 0
                bar.ending = self.ending or bar.ending
            case "barline" if not self.index and element.findtext("bar-style") == "light-heavy":
                bar.final = element.find("repeat") is None and not _ENDS_A_DA_CAPO(element.getparent())
            case "sound" | "metronome":
                self.score.tempos.append((index, onset, _tempo(element)))

    def _harmony(self, bar: int, harmony: Element, onset: float) -> None:
        if not math.isfinite(onset):
            return
        fifths = self.staves.get(harmony.findtext("staff", "1").strip(), self.default).fifths
        if text := numeral_in(harmony):
            self.score.numerals.append((bar, onset, text))
        elif text := harmony.xpath("string(self::*[root/root-step/@text = '']/kind[. = 'none']/@text)"):
            # MuseScore exports in this way what it does not take for a chord.
            if not self.score.add_symbol(bar, onset, text, fifths):
                self.score.numerals.append((bar, onset, text))
        elif harmony.find("root") is not None and harmony.get("type") != "alternate":
            try:
                self.score.add_chord(bar, onset, chord_in(harmony), fifths)
            except _UNUSABLE:
                self.score.add_chord(bar, onset, None)
                self.score.leave_out(bar, self.index, "that cannot be read", "chord symbol")

    def _set(self, number: str | None, **settings: Any) -> None:
        """A setting without a number is for every staff."""
        if number:
            self.staves[number] = replace(self.staves.get(number, self.default), **settings)
        else:
            self.default = replace(self.default, **settings)
            self.staves = {number: replace(staff, **settings) for number, staff in self.staves.items()}
        self.is_plain = not (self.drums or self.has_repeats) and all(
            staff == _Staff() for staff in (self.default, *self.staves.values())
        )
        check_size(parts=len(self.staves))

    def _attributes(self, attributes: Element, bar: Bar) -> None:
        for child in attributes.iterchildren("transpose", "clef", "staff-details", "measure-style"):
            number = child.get("number")
            if child.tag == "transpose":
                semitones, fifths = _interval(child)
                double = child.find("double")
                doubling = 0 if double is None else 12 if double.get("above") == "yes" else -12
                self._set(number, semitones=semitones, fifths=fifths, doubling=doubling)
            elif child.tag == "clef":
                self._set(number or "1", percussion=child.findtext("sign") == "percussion")
            elif kind := child.findtext("staff-type"):
                self._set(number or "1", alternative=kind.strip() != "regular")
            elif (slash := child.find("slash")) is not None:
                voices = tuple(slash.xpath("except-voice/text()"))
                self._set(number, slashes_except=voices if slash.get("type") == "start" else None)
            elif (sign := child.find("measure-repeat")) is not None:
                self._set(number, repeats=int(sign.text or 1) * (sign.get("type") == "start"))
        if (time := attributes.find("time")) is not None:
            meter = written_meter(
                zip(time.xpath("beats/text()"), time.xpath("beat-type/text()"), strict=False)
            )
            self.full_bar = bar_length(meter) if meter else math.inf
            bar.meter = bar.meter or meter
        top = self.staves.get("1", self.default)
        if (sharps := attributes.findtext("key/fifths")) and not top.percussion and bar.signature is None:
            bar.signature = int(sharps) + top.fifths


def _sounded_harmonics(events: list[Event]) -> list[Event]:
    """Of the notes that show how to play a harmonic, keep one: that which sounds, or else the stopped one.

    The stopped note gets the field `overtone`: the semitones and fifths from it to the sound.
    """
    if not any("harmonic" in fields or fields.get("notehead") == "diamond" for *_, fields in events):
        return events
    chords: list[list[Event]] = []
    for event in events:
        if "chord" in event[4] and chords:
            chords[-1].append(event)
        else:
            chords.append([event])
    return [event for chord in chords for event in _sounded(chord)]


def _sounded(chord: list[Event]) -> list[Event]:
    def marked(role: str) -> list[Event]:
        return [event for event in chord if event[1].find(f"notations/technical/harmonic/{role}") is not None]

    touched = marked("touching-pitch") or [event for event in chord if event[4].get("notehead") == "diamond"]
    if (sounding := marked("sounding-pitch")) and (shown := touched + marked("base-pitch")):
        return [event for event in chord if event in sounding or event not in shown]
    sounds = [_written(fields.get("step"), fields.get("alter"), fields.get("octave")) for *_, fields in chord]
    for event in touched if all(sounds) and len(chord) <= 4 else ():
        touch = sounds[chord.index(event)][0]
        below = [
            (sound[0], n) for n, sound in enumerate(sounds) if sound[0] < touch and chord[n] not in touched
        ]
        if below and (overtone := _OVERTONES.get(touch - max(below)[0])):
            chord[max(below)[1]][4].update(overtone=overtone, notehead="normal")
            event[4]["cue"] = ""
    return chord


@lru_cache(maxsize=4096)
def _written(step: str | None, alter: str | None, octave: str | None) -> tuple[int, ...]:
    """Pitch and spelling, or nothing if there is no such note."""
    try:
        spelling = spelling_of((step or "").strip() or "?", whole_alter(float(alter or 0)))
        pitch = midi_pitch(spelling, int(octave or ""))
    except _UNUSABLE:
        return ()
    return (pitch, spelling) if 0 <= pitch < 128 else ()


def _interval(transpose: Element) -> tuple[int, int]:
    semitones, fifths = transposition(transpose.findtext("chromatic") or "0", transpose.findtext("diatonic"))
    return semitones + 12 * int(transpose.findtext("octave-change") or 0), fifths


def _tempo(element: Element) -> float:
    """Quarter notes a minute of a `sound` or `metronome`, or 0 if it gives none."""
    number = re.search(r"\d+(\.\d+)?", element.get("tempo") or element.findtext("per-minute") or "")
    unit = NOTE_VALUES.get(element.findtext("beat-unit", "quarter"), 0)
    return float(number[0]) * dotted(unit, len(element.findall("beat-unit-dot"))) if number else 0
