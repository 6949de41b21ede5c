"""A score of MuseScore 3 or 4 (.mscx, or .mscz with one inside) to a Piece.

The file holds concert pitches, without what octave lines add. Its excerpts repeat the score.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path

from chordpath.files import InputError
from chordpath.formats.limits import check_size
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
    harmonic,
    meter_of,
    transposition,
    written_meter,
)
from chordpath.formats.xml_files import Element, open_xml
from chordpath.music.meter import bar_length
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import nearest_spelling, pitch_name

TPC_OF_C = 14  # MuseScore's tonal pitch classes are spellings counted from F double flat, which is -1.
_OCTAVE_LINES = {"8va": 12, "8vb": -12, "15ma": 24, "15mb": -24, "22ma": 36, "22mb": -36}
_GRACES = frozenset(
    (
        "acciaccatura",
        "appoggiatura",
        "grace4",
        "grace16",
        "grace32",
        "grace8after",
        "grace16after",
        "grace32after",
    )
)
_EVENTS = (
    *("Chord", "Rest", "location", "Tuplet", "endTuplet", "Spanner", "Harmony", "FretDiagram", "TimeSig"),
    *("KeySig", "Tempo", "BarLine", "InstrumentChange", "RepeatMeasure", "MeasureRepeat"),
)
_UNUSABLE = ValueError, TypeError, ArithmeticError, AttributeError


def read(path: Path) -> Piece:
    root = open_xml(path, ".mscx")
    music = root.find("Score")
    version = root.get("version", "").partition(".")[0]
    if root.tag == "museScore" and version in ("1", "2"):
        raise InputError(f"was saved by MuseScore {version}; open it in MuseScore 3 or 4 and save it again")
    if root.tag != "museScore" or music is None:
        raise InputError(f"is not a MuseScore score: its root element is <{root.tag}>, with no <Score> in it")
    score = Score(title=_title(music))
    shown_at_pitch = cache(lambda: _shows_concert_pitch(music, path))
    staves = [
        (index, part, staff)
        for index, part in enumerate(music.iterfind("Part"))
        for staff in part.iterfind("Staff")
    ]
    check_size(parts=len(staves))
    score.parts = [_name(part) for part in music.iterfind("Part")]
    copies = _linked_copies([staff for _, _, staff in staves])
    for number, ((index, part, definition), staff) in enumerate(
        zip(staves, music.iterfind("Staff"), strict=False)
    ):
        if number not in copies:
            _StaffReader(score, index, part, definition, shown_at_pitch).read(staff)
    return score.piece()


def _text(element: Element | None) -> str:
    """Without its formatting and its musical symbols, but for flats and sharps."""
    if element is None:
        return ""
    signs = {"accidentalFlat": "♭", "accidentalSharp": "♯"}
    pieces = element.xpath(".//text()")
    return "".join(
        signs.get(text, "") if text.is_text and text.getparent().tag == "sym" else text for text in pieces
    )


def _title(music: Element) -> str:
    tags = {tag.get("name"): (tag.text or "").strip() for tag in music.iterfind("metaTag")}
    printed = music.xpath("Staff[1]/VBox[1]/Text[style='title' or style='Title']/text")
    work = tags.get("workTitle", "").removeprefix("Untitled score")
    return work or tags.get("movementTitle") or _text(next(iter(printed), None))


def _name(part: Element) -> str:
    names = map(part.find, ("Instrument/longName", "trackName", "Instrument/trackName"))
    return next(filter(None, map(_text, names)), "")


def _linked_copies(staves: list[Element]) -> set[int]:
    """Staves that show another's notes, as a tablature may. Links give a staff's number, or lately its id."""
    ids = {staff.findtext("eid"): index for index, staff in enumerate(staves)}
    return {
        index
        for index, staff in enumerate(staves)
        for link in staff.xpath("linkedTo/text()")
        if ids.get(link, index) != index or (link.isdecimal() and int(link[:9]) <= index)
    }


def _shows_concert_pitch(music: Element, path: Path) -> bool:
    """MuseScore 4 keeps the style in a file of its own, in the archive or beside the score."""
    if music.find("Style") is None:
        with suppress(InputError, OSError):
            music = open_xml(
                path if path.suffix.lower() == ".mscz" else path.with_name("score_style.mss"), ".mss"
            )
    return music.findtext("Style/concertPitch") == "1"


def _quarters(fraction: str | None) -> float:
    above, _, below = (fraction or "0").partition("/")
    return 4 * int(above) / int(below or 1)


@dataclass
class _StaffReader:
    score: Score
    part: int
    instrument: Element
    definition: Element
    shown_at_pitch: Callable[[], bool]
    bar: int = 0
    full_bar: float = 4.0
    stretch: float = 1.0  # Under a time signature of its own, a staff's notes are longer or shorter.
    firsts: list[int] = field(default_factory=list)  # Where the notes of each bar start in `score.notes`.
    octave_lines: list[tuple[int, float, int, float, int]] = field(default_factory=list)
    after_graces: list[Element] = field(default_factory=list)  # They are stored before their chord.
    voltas: list[tuple[int, int, int]] = field(default_factory=list)
    repeats: dict[int, int] = field(default_factory=dict)  # The bar that each bar repeats.

    def read(self, staff: Element) -> None:
        def is_set(*paths: str) -> bool:
            return any(self.definition.findtext(path) == "1" for path in paths)

        self.ossia = is_set("cutaway") and is_set("small", "StaffType/small")
        self._change_to(self.instrument.find("Instrument"))
        self.percussion |= self.definition.find("StaffType[@group='percussion']") is not None
        lays_out, number, opens = not self.score.bars, 0, False
        for element in staff.iterchildren("Measure", "VBox", "HBox", "TBox"):
            # A multi-measure rest is stored beside the measures that it covers.
            if element.tag == "Measure" and element.find("multiMeasureRest") is None:
                try:
                    if lays_out:
                        number = (not element.findtext("irregular", "0").strip("0")) + number * (not opens)
                        number += int(element.findtext("noOffset") or 0)
                        self.score.bars.append(Bar(number=str(number), opens_movement=opens))
                        opens = False
                    if self.bar < len(self.score.bars):
                        self._measure(element, self.score.bars[self.bar])
                except InputError:
                    raise
                except _UNUSABLE as error:
                    raise InputError(
                        f"line {element.sourceline}: this measure has an unusable value"
                    ) from error
                check_size(notes=len(self.score.notes), measures=self.bar)
            for cut in element.iterchildren("LayoutBreak") if lays_out else ():
                # The break before a coda goes on counting the bars.
                opens |= cut.findtext("subtype") == "section" and cut.findtext("startWithMeasureOne") != "0"
        self._finish()

    def _change_to(self, instrument: Element | None) -> None:
        setting = (lambda _: None) if instrument is None else instrument.findtext
        self.percussion = setting("useDrumset") == "1"
        self.fifths = 0
        with suppress(*_UNUSABLE):
            self.fifths = transposition(setting("transposeChromatic") or "0", setting("transposeDiatonic"))[1]

    def _to_concert(self) -> int:
        """Chord symbols and older key signatures are stored as they are shown."""
        return 0 if not self.fifths or self.shown_at_pitch() else self.fifths

    def _measure(self, measure: Element, bar: Bar) -> None:
        self.firsts.append(len(self.score.notes))
        for voice in measure.iterchildren("voice"):
            cursor, ratios = 0.0, [1.0]
            for element in voice.iterchildren(*_EVENTS):
                match element.tag:
                    case "Chord" | "Rest":
                        cursor += self._chord(element, cursor, ratios[-1] / self.stretch)
                    case "location":
                        cursor = max(cursor + _quarters(element.findtext("fractions")), 0.0)
                    case "Tuplet":
                        normal, actual = (
                            int(element.findtext(name)) for name in ("normalNotes", "actualNotes")
                        )
                        ratios.append(ratios[-1] * normal / actual)
                    case "endTuplet":
                        ratios = ratios[:-1] or ratios
                    case _:
                        self._marking(element, measure, bar, cursor)
        bar.length = bar.length or (_quarters(measure.get("len")) or self.full_bar)
        if not bar.length > 0:
            raise ValueError
        if bar.final and measure.find("Marker") is not None:
            bar.final = False
        self.bar += 1

    def _chord(self, chord: Element, onset: float, scale: float) -> float:
        """Add the notes of a chord, and return the time that it or a rest takes."""
        fields = {child.tag: child.text for child in chord}
        try:
            if "duration" in fields:  # Of a bar's rest, or of one half of a tremolo.
                length = scale * _quarters(fields["duration"])
            else:
                length = scale * dotted(NOTE_VALUES[fields["durationType"]], int(fields.get("dots", 0)))
        except (*_UNUSABLE, KeyError):
            length = -1.0
        if not _GRACES.isdisjoint(fields):
            length = 0.0
            if any(name.endswith("after") for name in fields):
                self.after_graces.append(chord)
                return 0.0
        elif self.after_graces and not self.percussion:
            waiting, self.after_graces = self.after_graces, []
            for note in (note for grace in waiting for note in grace.iterchildren("Note")):
                self._note(note, onset + max(length, 0.0), 0.0, small=False)
        if "Note" in fields and not self.percussion:
            first, diamonds = len(self.score.notes), []
            for note in chord.iterchildren("Note"):
                if self._note(note, onset, length, "small" in fields) == "diamond":
                    diamonds.append(self.score.notes[-1])
            if diamonds:
                self.score.notes[first:] = _sounded(self.score.notes[first:], diamonds)
        return max(length, 0.0)

    def _note(self, note: Element, onset: float, length: float, small: bool) -> str | None:
        """Add a note, if it sounds, and return the shape of its head."""
        fields = {child.tag: child.text for child in note}
        head = fields.get("head")
        if fields.get("play") == "0" and (small or "small" in fields):
            return None  # A cue note.
        why = (
            OSSIA
            if self.ossia
            else NO_PITCH
            if head in ("slash", "cross")
            else IMPOSSIBLE_LENGTH * (length < 0)
        )
        try:
            pitch = int(fields.get("pitch"))
            spelling = int(fields.get("tpc", -99)) - TPC_OF_C
        except _UNUSABLE:
            why = IMPOSSIBLE_PITCH
        if why:
            self.score.leave_out(self.bar, self.part, why)
            return None
        if not -16 < spelling < 20 or (7 * spelling - pitch) % 12:
            spelling = nearest_spelling(pitch, 2)
        tied = 0
        for tie in note.iterfind("Spanner[@type='Tie']") if "Spanner" in fields else ():
            tied |= TIE_STOPS if tie.find("Tie") is None else TIE_STARTS
        self.score.notes.append((self.bar, onset, length, pitch, spelling, self.part, tied))
        return head

    def _marking(self, element: Element, measure: Element, bar: Bar, onset: float) -> None:
        text = element.findtext
        match element.tag:
            case "Spanner" if element.get("type") in ("Ottava", "Volta") and element.find("next") is not None:
                last = self.bar + int(text("next/location/measures") or 0)
                end = onset + _quarters(text("next/location/fractions"))
                if ending := re.search("[1-9]", text("Volta/endings") or text("Volta/beginText") or ""):
                    self.voltas.append((self.bar, last + (end > EPSILON), int(ending[0])))
                elif element.get("type") == "Ottava":
                    shift = _OCTAVE_LINES.get(text("Ottava/subtype", "8va"), 0)
                    self.octave_lines.append((self.bar, onset, last, end, shift))
            case "Harmony" | "FretDiagram":
                for harmony in element.iter("Harmony"):
                    self._harmony(harmony, onset)
            case "TimeSig" if meter := written_meter([(text("sigN", ""), text("sigD", ""))]):
                self.stretch = abs(int(text("stretchN", "1")) / int(text("stretchD", "1")))
                self.full_bar = bar_length(meter) / self.stretch
                # A signature at a bar's end only announces the next.
                if onset < EPSILON and (bar.meter is None or self.stretch == 1):
                    bar.meter = meter if self.stretch == 1 else meter_of(self.full_bar)
            case "KeySig" if bar.signature is None and not self.percussion and text("mode") != "none":
                if concert := text("concertKey"):
                    bar.signature = int(concert)
                elif written := text("accidental"):
                    bar.signature = int(written) + self._to_concert()
            case "Tempo":
                self.score.tempos.append((self.bar, onset, 60 * float(text("tempo") or 0)))
            case "BarLine" if len(self.score.bars) == self.bar + 1:
                bar.final = text("subtype") == "end"
            case "InstrumentChange":
                self._change_to(element.find("Instrument"))
            case "RepeatMeasure" | "MeasureRepeat":
                # The sign for several bars stands in one of them, and each says which of them it is.
                count = min(int(text("subtype") or 1), 64)
                first = self.bar - int(measure.findtext("measureRepeatCount") or 1) + 1
                self.repeats |= {index: index - count for index in range(max(first, count), first + count)}

    def _harmony(self, harmony: Element, onset: float) -> None:
        """A symbol is stored as a root, the rest of its name, and a bass. A numeral is a name alone."""
        inside = next(harmony.iterchildren("harmonyInfo"), harmony)
        root, bass = (
            pitch_name(int(tpc[:3]) - TPC_OF_C) if tpc else ""
            for tpc in (inside.findtext("root"), inside.findtext("bass") or inside.findtext("base"))
        )
        name, kind = (inside.findtext("name") or "").strip(), harmony.findtext("harmonyType", "0")
        rest = name.removeprefix("=") + f"/{bass}" * bool(bass)
        if kind == "0" and self.score.add_symbol(self.bar, onset, root + rest, self._to_concert()):
            return
        # Older DCML corpora hold their labels as symbols, where the b of bVII or of b.i became a root.
        is_lower = harmony.findtext("rootCase") == "1" or (
            root == "B" and name.startswith(("I", "V", "i", "v"))
        )
        if root + rest and kind != "2":  # 2 is a Nashville number.
            self.score.numerals.append((self.bar, onset, (root.lower() if is_lower else root) + rest))

    def _finish(self) -> None:
        """Apply what reaches over several voices or bars."""
        notes, firsts = self.score.notes, [*self.firsts, len(self.score.notes)]
        for first, stop, ending in self.voltas:
            for bar in self.score.bars[first : max(stop, first + 1)]:
                bar.ending = ending
        moved = (-1, 0.0)  # Where the line before ended. Lines do not add up.
        for first, onset, last, end, shift in sorted(self.octave_lines):
            start, stop = max((first, onset - EPSILON), moved), (last, end - EPSILON)
            for index in range(firsts[min(start[0], self.bar)], firsts[max(min(last + 1, self.bar), 0)]):
                if start <= (note := notes[index])[:2] < stop:
                    notes[index] = (*note[:3], note[3] + shift, *note[4:])
            moved = max(moved, stop)
        heard = [notes[first:stop] for first, stop in pairwise(firsts)] if self.repeats else []
        for index, source in sorted(self.repeats.items()):
            if source < index < len(heard):
                self.score.repeat(heard[source], source, index)
                heard[index] = heard[source]
                check_size(notes=len(notes))


def _sounded(chord: list[Note], diamonds: list[Note]) -> list[Note]:
    """A chord in which a diamond above a note marks an artificial harmonic, as it sounds."""
    for touched in diamonds if len(chord) <= 4 else ():
        below = [note for note in chord if note[3] < touched[3] and note not in diamonds]
        if below and (overtone := harmonic((stopped := max(below))[3], touched[3])):
            sound = (*stopped[:3], stopped[3] + overtone[0], stopped[4] + overtone[1], *stopped[5:])
            chord = [note for note in chord if note not in (stopped, touched) and note[3] != sound[3]] + [
                sound
            ]
    return chord
