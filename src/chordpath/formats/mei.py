"""MEI in common notation to a Piece.

The reader is our own because music21 drops the notes of endings and tremolos, and ignores key signatures.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lxml import etree

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.score import Bar, Score, dotted, transposition, written_meter
from chordpath.formats.xml_files import Element, open_xml
from chordpath.music.piece import Piece
from chordpath.music.pitch import midi_pitch, signature_alter, spelling_of

_ID = "{http://www.w3.org/XML/1998/namespace}id"
_LONG_VALUES = {"maxima": 32.0, "long": 16.0, "breve": 8.0}
_SHORTHAND = "mRpt", "mRpt2", "multiRpt", "halfmRpt", "beatRpt"


@dataclass
class _Staff:
    part: int
    sharps: int = 0
    semitones: int = 0
    fifths: int = 0
    percussion: bool = False


def read(path: Path) -> Piece:
    root = open_xml(path, ".mei")
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "mei":
        raise InputError(f"is not MEI: its root element is <{root.tag}>")
    reader = _Reader(Score(title=" ".join(root.findtext(".//titleStmt/title", "").split())))
    for music in root.iterfind("music//score"):
        _choose_readings(music)
        reader.tied_ids = {tie.get("startid", "").lstrip("#") for tie in music.iter("tie")}
        for element in music.iter("scoreDef", "staffDef", "measure"):
            try:
                (reader.measure if element.tag == "measure" else reader.define)(element)
            except InputError:
                raise
            except (ValueError, ArithmeticError) as error:
                raise InputError(
                    f"line {element.sourceline}: <{element.tag}> has an unusable value"
                ) from error
    return reader.score.piece()


def _choose_readings(music: Element) -> None:
    """Keep the editor's preferred reading of each passage, and refuse notes that are only implied."""
    for options in list(music.iter("app", "choice")):
        options[:] = options.xpath("lem | corr | reg")[:1] or options[:1]
    etree.strip_elements(music, "del")
    for element in [
        *music.iter(*_SHORTHAND),
        *music.xpath(".//*[@copyof][not(*)][ancestor-or-self::measure]"),
    ]:
        raise InputError(f"line {element.sourceline}: <{element.tag}> repeats other notes; write them out")


class _Reader:
    def __init__(self, score: Score) -> None:
        self.score = score
        self.staves: dict[str, _Staff] = {}
        self.next_bar = Bar()
        self.sharps = 0
        self.tied_ids: set[str] = set()
        self.tied_over: dict[tuple[int, str, int], int] = {}  # The alteration that a tie carries on.

    def staff(self, number: str) -> _Staff:
        if number not in self.staves:
            self.staves[number] = _Staff(len(self.score.parts), self.sharps)
            self.score.parts.append("")
        return self.staves[number]

    def define(self, definition: Element) -> None:
        def setting(attribute: str, child: str) -> str:
            return definition.get(attribute) or definition.xpath(f"string({child})")

        meter = setting("meter.count", ".//meterSig/@count"), setting("meter.unit", ".//meterSig/@unit")
        self.next_bar.meter = written_meter([meter]) or self.next_bar.meter
        if rate := definition.get("midi.bpm"):
            self.score.tempos.append((len(self.score.bars), 0.0, float(rate)))
        staves = list(self.staves.values())
        if definition.tag == "staffDef":
            staves = [staff := self.staff(definition.get("n", "1"))]
            self.score.parts[staff.part] = setting("label", "label") or self.score.parts[staff.part]
            if shape := setting("clef.shape", "clef/@shape"):
                staff.percussion = shape == "perc"
            if semitones := definition.get("trans.semi"):
                staff.semitones, staff.fifths = transposition(semitones, definition.get("trans.diat"))
        if key := re.fullmatch(
            r"(\d+)([sf]?)", definition.get("keysig") or setting("key.sig", "keySig/@sig")
        ):
            sharps = -int(key[1]) if key[2] == "f" else int(key[1])
            self.sharps = sharps if definition.tag == "scoreDef" else self.sharps
            self.next_bar.signature = sharps + (staves[0].fifths if staves else 0)
            for staff in staves:
                staff.sharps = sharps

    def measure(self, measure: Element) -> None:
        bars = self.score.bars
        ending = re.search("[1-9]", measure.xpath("string(ancestor::ending/@n | ancestor::ending/@label)"))
        bar = replace(self.next_bar, number=measure.get("n", ""), ending=int(ending[0]) if ending else 0)
        self.next_bar = Bar()
        spans = {span.get("startid", "").lstrip("#"): span for span in measure.iter("tupletSpan")}
        for written in measure.iter("staff"):
            staff, notes = self.staff(written.get("n", "1")), []
            for layer in written.iter("layer"):
                cursor = 0.0
                for event, length in _in_tuplet_spans(_events(layer, 1.0), spans):
                    notes += [
                        (cursor, length, note, event) for note in event.iter("note") if note.get("pname")
                    ]
                    cursor += length
                bar.length = max(bar.length, cursor)
            if not staff.percussion:
                self._add(sorted(notes, key=lambda note: note[0]), staff)
        self.score.tempos += [(len(bars), 0.0, float(rate)) for rate in measure.xpath("tempo/@midi.bpm")]
        count = int(measure.xpath("string(.//multiRest/@num)") or 1)
        check_size(notes=len(self.score.notes), measures=len(bars) + count)
        bars += [bar, *(Bar(ending=bar.ending) for _ in range(count - 1))]

    def _add(self, notes: list[tuple[float, float, Element, Element]], staff: _Staff) -> None:
        """An accidental lasts through its bar, and through a tie into the next."""
        in_force: dict[tuple[int, str, int], int] = {}
        for onset, length, note, event in notes:
            letter, octave = note.get("pname"), int(note.get("oct.ges") or note.get("oct", 4))
            place = staff.part, letter, octave
            signs = {**note.attrib, **next((accid.attrib for accid in note.iter("accid")), {})}
            if "accid" in signs:
                in_force[place] = _alteration(signs["accid"])
            carried = self.tied_over.pop(place, in_force.get(place, signature_alter(letter, staff.sharps)))
            sign = signs.get("accid.ges") or signs.get("accid")
            alter = _alteration(sign) if sign else carried
            tied = any(
                holder.get(_ID) in self.tied_ids or re.search("[im]", holder.get("tie", ""))
                for holder in (note, event)
            )
            if tied:
                self.tied_over[place] = alter
            spelling = spelling_of(letter, alter)
            sound = midi_pitch(spelling, octave) + staff.semitones, spelling + staff.fifths
            self.score.notes.append((len(self.score.bars), onset, length, *sound, staff.part, tied))


def _alteration(sign: str) -> int:
    return {"ts": 3, "tf": -3}.get(sign, sign.count("s") + 2 * sign.count("x") - sign.count("f"))


def _events(parent: Element, scale: float) -> Iterator[tuple[Element, float]]:
    """The notes, chords and rests inside beams, tuplets and the like, with their lengths."""
    for child in parent:
        if child.tag in ("note", "chord", "rest", "space"):
            timed = next((holder for holder in child.iter() if holder.get("dur")), child)
            value = timed.get("dur", "4")
            length = dotted(_LONG_VALUES.get(value) or 4 / abs(int(value)), int(timed.get("dots", 0)))
            yield child, 0.0 if child.get("grace") else length * scale
        else:
            factor = (
                _ratio(child) if child.tag == "tuplet" else {"graceGrp": 0, "fTrem": 0.5}.get(child.tag, 1)
            )
            yield from _events(child, scale * factor)


def _in_tuplet_spans(
    events: Iterator[tuple[Element, float]], spans: dict[str, Element]
) -> Iterator[tuple[Element, float]]:
    open_spans: list[Element] = []
    for event, length in events:
        ids = [holder.get(_ID) for holder in event.iter()] if spans else []
        open_spans += [spans[name] for name in ids if name in spans]
        for span in open_spans:
            length *= _ratio(span)
        yield event, length
        open_spans = [span for span in open_spans if span.get("endid", "").lstrip("#") not in ids]


def _ratio(tuplet: Element) -> float:
    count = int(tuplet.get("num", 3))
    return abs(int(tuplet.get("numbase", 1 << (count - 1).bit_length() - 1)) / count)
