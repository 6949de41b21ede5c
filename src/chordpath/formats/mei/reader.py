"""MEI in common notation to a Piece.

The reader is our own because music21 drops the notes of endings and tremolos, and ignores key signatures.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from chordpath.formats.limits import check_size
from chordpath.formats.mei.document import ID, open_music, target
from chordpath.formats.mei.rhythm import Event, Layer, share_out, total
from chordpath.formats.score import (
    IMPOSSIBLE_LENGTH,
    IMPOSSIBLE_PITCH,
    NO_PITCH,
    OSSIA,
    Bar,
    Note,
    Place,
    Score,
    dotted,
    transposition,
    written_meter,
)
from chordpath.formats.xml_files import Element, refusing
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import midi_pitch, signature_alter, spelling_of

# The other accidentals follow from their letters.
_ALTERATIONS = {"ts": 3, "tf": -3, "1qs": 0, "1qf": 0, "sd": 0, "fu": 0}
_DEFAULTS = ("dur.default", "oct.default", "num.default", "numbase.default")


def read(path: Path) -> Piece:
    root = open_music(path)
    score = Score(title=root.findtext(".//titleStmt/title", ""))
    parts: dict[tuple[int, str], int] = {}
    readers: list[_Reader] = []
    for movement in root.xpath("descendant-or-self::music//mdiv[score or parts]"):
        first = len(score.bars)
        for number, music in enumerate(movement.findall("score") or movement.findall("parts/part")):
            # A score that defines no staves goes on with those of the movement before it.
            if not readers or music.tag == "part" or music.find("scoreDef/staffGrp") is not None:
                readers.append(_Reader(score, parts, number))
            readers[-1].read(music, first)
        if 0 < first < len(score.bars):
            score.bars[first].opens_movement = True
    return score.piece()


@dataclass
class _Staff:
    part: int
    sharps: int = 0
    own_key: bool = False  # Whether its signature was given for it alone.
    defaults: dict[str, str] = field(default_factory=dict)
    key: dict[str, int] = field(default_factory=dict)  # A signature that is not a number of sharps.
    semitones: int = 0
    fifths: int = 0
    percussion: bool = False
    tied_over: dict[tuple[str, int], int] = field(default_factory=dict)  # The alterations that ties carry on.
    layers: dict[str, Layer] = field(default_factory=dict)
    # Its notes by layer and bar, and by bar the indices of those that an octave line may still move.
    heard: dict[tuple[str, int], list[Note]] = field(default_factory=lambda: defaultdict(list))
    written: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))


class _Reader:
    """Reads one score, or one of the parts that are given in its place."""

    def __init__(self, score: Score, parts: dict[tuple[int, str], int], number: int) -> None:
        self.score, self.parts, self.number = score, parts, number
        self.staves: dict[str, _Staff] = {}
        self.next_bar = Bar()
        self.bar, self.sharps = 0, 0
        self.meter: Meter = (4, 4)
        self.metered = self.numbered = False
        self.defaults: dict[str, str] = {}
        self.places: dict[str, tuple[Place, _Staff]] = {}  # Of each event that has an id.
        self.filled: set[tuple[int, str]] = set()  # The bars and staves that a repeat sign has filled.
        self.label = ""
        self.tied_ids: set[str] = set()
        self.spans: dict[str, Element] = {}

    def read(self, music: Element, first: int) -> None:
        self.bar, self.label = first, music.get("label", "") * (music.tag == "part")
        self.tied_ids = {target(tie, "startid") for tie in music.iter("tie")}
        self.spans |= {
            target(span, "startid"): span for span in music.iter("tupletSpan") if span.get("endid")
        }
        self.numbered = music.find(".//measure[@n]") is not None
        marks = []
        # Unmeasured music has its staves directly in a section.
        for element in music.xpath(".//scoreDef | .//staffDef | .//measure | .//section[staff]"):
            with refusing(element):
                if element.tag in ("scoreDef", "staffDef"):
                    self._define(element)
                else:
                    found = element.iter("harm", "tempo", "octave", "cpMark")
                    marks += [(self.bar, 4 / self.meter[1], mark) for mark in found]
                    self._measure(element)
        for bar, beat, mark in marks:
            with refusing(mark):
                self._mark(mark, bar, beat)

    def _staff(self, number: str) -> _Staff:
        if number not in self.staves:
            part = self.parts.setdefault((self.number, number), len(self.score.parts))
            self.score.parts += [self.label] * (part == len(self.score.parts))
            self.staves[number] = _Staff(part, self.sharps, defaults=dict(self.defaults))
            check_size(parts=len(self.score.parts))
        return self.staves[number]

    def _define(self, definition: Element) -> None:
        def setting(attribute: str, child: str) -> str:
            return definition.get(attribute) or definition.xpath(f"string({child})")

        self._set_meter(definition)
        self._tempo(definition, (self.bar, 0.0))
        defaults = {
            name: value
            for holder in (definition, *definition.findall("layerDef"))
            for name in _DEFAULTS
            if (value := holder.get(name))
        }
        signature = definition.get("keysig") or setting("key.sig", "keySig/@sig")
        if definition.tag == "scoreDef":
            self.defaults |= defaults
            for staff in self.staves.values():
                staff.defaults |= defaults
            if (sharps := _sharps(signature)) is not None:
                self._set_concert_key(sharps)
            return
        staff = self._staff(definition.get("n") or definition.getparent().get("n", "1"))
        staff.defaults |= defaults
        name = definition.get("label") or definition.xpath("string(label)")
        self.score.parts[staff.part] = (
            name or self.score.parts[staff.part] or definition.xpath("string(parent::staffGrp/label)")
        )
        if shape := setting("clef.shape", "clef/@shape"):
            staff.percussion = shape == "perc"
        if semitones := definition.get("trans.semi"):
            staff.semitones, staff.fifths = transposition(semitones, definition.get("trans.diat"))
        self._set_key(staff, signature, definition.find("keySig"))

    def _set_meter(self, definition: Element) -> None:
        group = definition.find("meterSigGrp")
        signs = definition.findall("meterSig") or definition.findall("meterSigGrp/meterSig")
        signs = signs if group is not None and group.get("func") == "mixed" else signs[:1]
        written = [tuple(definition.get(f"meter.{name}", "") for name in ("count", "unit", "sym"))]
        written += [tuple(sign.get(name, "") for name in ("count", "unit", "sym")) for sign in signs]
        usual = {"common": ("4", "4"), "cut": ("2", "2")}
        fractions = [
            (count, unit) if count else usual.get(symbol, ("", "")) for count, unit, symbol in written
        ]
        if meter := written_meter(fractions[:1]) or written_meter(fractions[1:]):
            self.meter = self.next_bar.meter = meter
            self.metered = True

    def _set_concert_key(self, sharps: int) -> None:
        """A staff with a signature of its own keeps it apart: a clarinet's moves along, a horn's stays."""
        for staff in self.staves.values():
            if staff.own_key and staff.fifths and (staff.sharps + staff.fifths - self.sharps) % 12 == 0:
                staff.sharps += sharps - self.sharps
            elif not staff.own_key or (not staff.fifths and sharps != self.sharps):
                staff.sharps, staff.key, staff.own_key = sharps, {}, False
        self.sharps = self.next_bar.signature = sharps

    def _set_key(self, staff: _Staff, signature: str, sign: Element | None) -> None:
        accidentals = [] if sign is None else sign.findall("keyAccid")
        if (sharps := _sharps(signature)) is not None or accidentals:
            staff.sharps, staff.own_key = sharps or 0, True
            staff.key = {each.get("pname"): _alteration(each.get("accid", "n")) for each in accidentals}
            is_concert = not staff.fifths or all(other.fifths for other in self.staves.values())
            if not staff.percussion and is_concert and (self.next_bar.signature is None or not staff.fifths):
                self.next_bar.signature = staff.sharps + staff.fifths

    def _measure(self, measure: Element) -> None:
        for layer in measure.xpath(".//layer[meterSig or meterSigGrp]"):
            self._set_meter(layer)
        for ossia in measure.xpath("parent::ossia | .//ossia"):
            for _ in range(int(ossia.get("others"))):
                self.score.leave_out(self.bar, None, OSSIA)
        count, length = int(measure.xpath("string(.//multiRest/@num)") or 1), 0.0
        for written, layers in zip(measure.iter("staff"), self._layers(measure), strict=True):
            length = max(length, self._staff_in_bar(self._staff(written.get("n", "1")), layers))
            count = max(count, self._repeat_bars(written, measure))
        # A measure that holds several whole bars has lost its bar lines. They share its number.
        full = bar_length(self.meter)
        joined = self.metered and length > full + EPSILON and abs(math.remainder(length, full)) < EPSILON
        if joined:
            count, length = round(length / full), full
            self.score.guesses.add("measures that hold several whole bars were divided by their meter")
        check_size(notes=len(self.score.notes), measures=self.bar + count)
        bars = self.score.bars
        if self.bar < len(bars):  # An earlier part has laid it out.
            bars[self.bar].length = max(bars[self.bar].length, length)
        for step in range(len(bars) - self.bar, count):
            bars.append(self._bar(measure, length, step, joined))
        self.bar, self.next_bar = self.bar + count, Bar()

    def _bar(self, measure: Element, length: float, step: int, joined: bool) -> Bar:
        """The bar of a measure, or the one that is `step` further in a measure that stands for several."""
        number = measure.get("n") or "" if self.numbered else str(self.bar + 1)
        ending = re.search("[1-9]", measure.xpath("string(ancestor::ending/@n | ancestor::ending/@label)"))
        bar = Bar() if step else replace(self.next_bar, length=length)
        bar.number = str(int(number[:9]) + step) if number.isdecimal() and not joined else number
        bar.ending = int(ending[0]) if ending else 0
        if measure.get("right") == "end" and not joined:
            bar.final = "fine" not in "".join(measure.xpath("dir//text() | repeatMark/@func")).lower()
        return bar

    def _layers(self, measure: Element) -> list[dict[str, list[Event]]]:
        """The events of each staff of a measure, by layer."""
        full = bar_length(self.meter)
        staves: list[dict[str, list[Event]]] = []
        for written in measure.iter("staff"):
            staff = self._staff(written.get("n", "1"))
            staves.append({})
            for number, layer in enumerate(written.iter("layer"), 1):
                name = layer.get("n", str(number))
                state = staff.layers.setdefault(name, Layer(self.spans, staff.defaults))
                staves[-1][name] = state.events(layer, full, 4 / self.meter[1])
        layers = [events for staff in staves for events in staff.values()]
        known = [total(events) for events in layers if not any(event.is_guess for event in events)]
        for events in layers:
            share_out(events, min(max(known, default=0) or full, full))
        return staves

    def _staff_in_bar(self, staff: _Staff, layers: dict[str, list[Event]]) -> float:
        """Add its notes, and return the time that they need. Rests and spaces do not stretch a bar."""
        full, length = bar_length(self.meter), 0.0
        timed: list[tuple[float, str, Event]] = []
        for name, events in layers.items():
            cursor = 0.0
            for event in events:
                timed.append((cursor, name, event))
                cursor += max(event.length, 0)
                is_silent = event.element.tag in ("rest", "space") and self.metered
                if len(events) > 1 or not is_silent or event.length != 4:  # A whole rest is that of any bar.
                    length = max(length, min(cursor, full) if is_silent else cursor)
        in_force: dict[tuple[str, int], int] = {}
        octaves: dict[str, str] = {}
        for onset, name, event in sorted(timed, key=lambda each: each[0]):
            element, heard = event.element, staff.heard[name, self.bar]
            self.places |= {
                each.get(ID): ((self.bar, onset), staff)
                for each in element.iter("note", "chord", "rest", "space")
            }
            if element.tag == "keySig":
                self._set_key(staff, element.get("sig", ""), element)
                in_force.clear()
            elif element.tag == "clef":
                staff.percussion = element.get("shape") == "perc"
            elif element.tag in ("halfmRpt", "beatRpt"):
                before, start = (heard, onset) if onset else (staff.heard[name, self.bar - 1], full)
                notes = [note for note in before if note[1] > start - event.length - EPSILON]
                self._repeat(heard, notes, self.bar, self.bar, onset - start + event.length)
            for note in () if staff.percussion else element.iter("note"):
                octaves[name] = note.get("oct") or octaves.get(name) or staff.defaults.get("oct.default", "4")
                if note.get("pname") or note.get("pname.ges"):
                    heard += self._note(note, event, onset, staff, octaves[name], in_force)
        return length

    def _note(
        self,
        note: Element,
        event: Event,
        onset: float,
        staff: _Staff,
        octave: str,
        in_force: dict[tuple[str, int], int],
    ) -> list[Note]:
        """An accidental lasts through its bar, and through a tie into the next."""
        letter = note.get("pname") or note.get("pname.ges")
        sounding = note.get("oct.ges") or octave
        why = NO_PITCH if note.get("head.shape") in ("slash", "x") else IMPOSSIBLE_LENGTH * (event.length < 0)
        if not re.fullmatch(r"[a-g] \d \d", f"{letter} {octave} {sounding}"):
            why = IMPOSSIBLE_PITCH
        if why:
            self.score.leave_out(
                self.bar, staff.part, why, which=f"line {note.sourceline}" * (why != NO_PITCH)
            )
            return []
        place = letter, int(octave)
        signs = {**note.attrib, **next((accid.attrib for accid in note.iter("accid")), {})}
        if "accid" in signs:
            in_force[place] = _alteration(signs["accid"])
        by_key = staff.key.get(letter, 0) if staff.key else signature_alter(letter, staff.sharps)
        carried = staff.tied_over.pop(place, in_force.get(place, by_key))
        sign = signs.get("accid.ges") or signs.get("accid")
        alter = _alteration(sign) if sign else carried
        tied = any(
            holder.get(ID) in self.tied_ids or re.search("[im]", holder.get("tie", ""))
            for holder in (note, event.element)
        )
        if tied:
            staff.tied_over[place] = alter
        spelling = spelling_of(letter, alter)
        if "oct.ges" not in note.attrib:
            staff.written[self.bar].append(len(self.score.notes))
        sound = midi_pitch(spelling, int(sounding)) + staff.semitones, spelling + staff.fifths
        self.score.notes.append((self.bar, onset, event.length, *sound, staff.part, tied))
        return self.score.notes[-1:]

    def _repeat(
        self, heard: list[Note], notes: list[Note], source: int, bar: int, later: float = 0.0
    ) -> None:
        first = len(self.score.notes)
        self.score.repeat(notes, source, bar, later)
        heard += self.score.notes[first:]
        check_size(notes=len(self.score.notes))

    def _repeat_bars(self, written: Element, measure: Element) -> int:
        """Play what a repeat sign stands for, and return how many bars its measure element takes.

        A sign for several bars may be followed by empty measures, or stand for them too.
        """
        name = written.get("n", "1")
        staff = self._staff(name)
        signs = list(written.iter("mRpt", "mRpt2", "multiRpt"))
        if not signs or (self.bar, name) in self.filled:
            return 1
        count = {"mRpt": 1, "mRpt2": 2}.get(signs[0].tag) or int(signs[0].get("num", 1))
        check_size(measures=self.bar + count)
        with_notes = {
            layer.get("n", str(n))
            for n, layer in enumerate(written.iter("layer"), 1)
            if layer.find(".//note") is not None
        }
        for bar in range(self.bar, self.bar + count):
            self.filled.add((bar, name))
            for layer in set(staff.layers) - with_notes:
                self._repeat(staff.heard[layer, bar], staff.heard[layer, bar - count], bar - count, bar)
        after = measure.xpath("following::measure[1]/staff[@n=$n]", n=name) if count > 1 else []
        return 1 if after and not after[0].xpath(".//note | .//rest | .//mRest | .//mRpt") else count

    def _tempo(self, element: Element, place: Place) -> None:
        unit = 4 / float(element.get("mm.unit") or self.meter[1])
        rate = float(element.get("mm") or 0) * dotted(unit, int(element.get("mm.dots", 0)))
        if microseconds := float(element.get("midi.mspb") or 0):
            rate = 60e6 / microseconds
        self.score.tempos.append((*place, float(element.get("midi.bpm") or rate)))

    def _mark(self, mark: Element, bar: int, beat: float) -> None:
        """What stands beside the staves, at a note or at a beat."""
        named = [self.staves[number] for number in mark.get("staff", "").split() if number in self.staves]
        start, staff = self.places.get(target(mark, "startid"), (None, None))
        start = start or (bar, max(float(mark.get("tstamp") or 1) - 1, 0) * beat)
        staves = named or ([staff] if staff else [])
        if mark.tag == "tempo":
            self._tempo(mark, start)
        elif mark.tag == "cpMark":
            self.score.leave_out(bar, None, "to copy other notes", "instruction")
        elif mark.tag == "harm" and mark.find("fb") is None and (text := mark.xpath("normalize-space()")):
            if not self.score.add_symbol(*start, text, staves[0].fifths if staves else 0):
                self.score.numerals.append((*start, text))
        elif mark.tag == "octave" and mark.get("coll") is None:
            stop, _ = self.places.get(target(mark, "endid"), (None, None))
            bars, _, last = mark.get("tstamp2", "1").rpartition("m+")
            stop = stop or (bar + int(bars or 0), (float(last) - 1) * beat)
            shift = 12 * (int(mark.get("dis", 8)) // 7) * (-1 if mark.get("dis.place") == "below" else 1)
            for staff in staves:
                self._move(staff, (start[0], start[1] - EPSILON), (stop[0], stop[1] + EPSILON), shift)

    def _move(self, staff: _Staff, start: Place, stop: Place, semitones: int) -> None:
        notes = self.score.notes
        for bar in range(start[0], min(stop[0], self.bar) + 1):
            under = {index for index in staff.written[bar] if start <= notes[index][:2] <= stop}
            staff.written[bar] = [index for index in staff.written[bar] if index not in under]
            for index in under:
                notes[index] = (*notes[index][:3], notes[index][3] + semitones, *notes[index][4:])


def _sharps(signature: str) -> int | None:
    """Of `3s`, `2f` or `0`."""
    key = re.match(r"(\d\d?)([sf]?)", signature)
    return None if key is None else -int(key[1]) if key[2] == "f" else int(key[1])


def _alteration(sign: str) -> int:
    return _ALTERATIONS.get(sign, sign.count("s") + 2 * sign.count("x") - sign.count("f"))
