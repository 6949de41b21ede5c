"""The voices of a MuseScore staff as the text of MusicXML notes, at concert pitch."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import prod

from chordpath.formats.limits import check_size
from chordpath.formats.musescore import signs
from chordpath.formats.musescore.staves import OCTAVE_LINES, Item, StaffBar, bars_of, lines_of, span
from chordpath.formats.score import (
    ACCIDENTALS,
    IMPOSSIBLE_LENGTH,
    IMPOSSIBLE_PITCH,
    NOTE_VALUES,
    Score,
    transposition,
)
from chordpath.formats.xml_files import Element
from chordpath.music.meter import bar_length
from chordpath.music.piece import EPSILON
from chordpath.music.pitch import letter_and_alter, nearest_spelling, signature_alter

_HEADS = {"slash": "slash", "cross": "x", "diamond": "diamond"}


class Lines:
    """The numbers that tell apart the slurs, or the hairpins, that are open in one part."""

    def __init__(self) -> None:
        self.open: dict[object, int] = {}

    def number(self, line: object) -> int:
        """The same number for both ends of a line."""
        if line in self.open:
            return self.open.pop(line)
        if len(self.open) >= 6:  # Some have lost their other end.
            del self.open[next(iter(self.open))]
        return self.open.setdefault(line, min(set(range(1, 7)) - set(self.open.values())))


class StaffWriter:
    def __init__(
        self,
        staff: Element,
        number: int,
        count: int,
        divisions: int,
        lines: dict[str, Lines],
        shown_at_pitch: Callable[[], bool],
        score: Score,
    ) -> None:
        """It is staff `number` of the `count` of its part. `score` is told of impossible notes."""
        self.bars, self.number, self.count, self.divisions = bars_of(staff), number, count, divisions
        self.lines, self.shown_at_pitch, self.score = lines, shown_at_pitch, score
        self.octave_lines = lines_of(self.bars, "Ottava")
        self.octave_starts = [start for start, _, _ in self.octave_lines]
        self.fifths = self.sharps = self.index = self.voice = self.cursor = self.notes = 0
        self.percussion, self.sung = False, staff.find(".//Lyrics") is not None
        self.altered: dict[tuple[str, int], int] = {}

    def play(self, instrument: Element | None) -> None:
        if instrument is not None:
            self.percussion = instrument.findtext("useDrumset") == "1"
            semitones, steps = map(instrument.findtext, ("transposeChromatic", "transposeDiatonic"))
            self.fifths = transposition(semitones or "0", steps)[1]

    def bar(self, index: int, header: dict[str, str]) -> Iterator[str]:
        """From the start of the bar to its end. The clef and key at its start go into `header`."""
        bar, self.index, self.cursor, self.altered = self.bars[index], index, 0, {}
        sounding = sum(any(item.element.tag == "Chord" for item in voice) for voice in bar.voices)
        for number, voice in enumerate(bar.voices):
            self.voice = number
            stem = ("up", "down")[number % 2] * (sounding > 1)
            timed = [item for item in voice if item.length > 0]
            marks = {
                id(item): rest
                for item, *rest in zip(timed, _beams(timed, bar), _brackets(timed), strict=True)
            }
            fermata = ""
            yield self._move(0.0) if timed else ""
            for item in voice:
                if item.length < 0:
                    self.score.leave_out(
                        index, None, IMPOSSIBLE_LENGTH, which=f"line {item.element.sourceline}"
                    )
                elif item.fields:
                    beam, notations = marks.get(id(item), ("", ""))
                    yield self._move(item.onset)
                    yield from self._chord(item, stem, beam, notations + fermata)
                    fermata = ""
                elif item.element.tag == "Fermata":
                    fermata = "<fermata/>"
                else:
                    yield self._sign(item, header)
        yield self._move(bar.length)
        check_size(notes=self.notes)

    def _ticks(self, time: float) -> int:
        return round(time * self.divisions)

    def _move(self, time: float) -> str:
        distance, self.cursor = self._ticks(time) - self.cursor, self._ticks(time)
        tag = "forward" if distance > 0 else "backup"
        return f"<{tag}><duration>{abs(distance)}</duration></{tag}>" if distance else ""

    def _to_concert(self) -> int:
        """Chord symbols and older key signatures are stored as they are shown."""
        return 0 if not self.fifths or self.shown_at_pitch() else self.fifths

    def _sign(self, item: Item, header: dict[str, str]) -> str:
        element, offset = item.element, self._ticks(item.onset) - self.cursor
        place = f"<offset>{offset}</offset>" * bool(offset) + f"<staff>{self.number}</staff>"
        match element.tag:
            case "Harmony":
                return signs.harmony(element, self._to_concert(), place)
            case "Spanner":
                return self._line(item, place)
            case "InstrumentChange":
                self.play(element.find("Instrument"))
            case "KeySig" if item.onset < self.bars[self.index].length - EPSILON:
                concert, shown = element.findtext("concertKey"), element.findtext("accidental")
                sharps = int(concert) if concert else int(shown) + self._to_concert() if shown else 0
                self.sharps = sharps if abs(sharps) <= 7 else nearest_spelling(7 * sharps, 0)
                header.setdefault("key", f"<key><fifths>{self.sharps}</fifths></key>" * (not self.percussion))
            case "Clef":
                name = "PERC" if self.percussion else element.findtext("concertClefType", "G")
                clef = signs.clef(name, self.number)
                if item.onset:
                    return f"<attributes>{clef}</attributes>"
                header[f"clef{self.number}"] = clef
        return signs.text_direction(element, place, sung=self.sung)

    def _line(self, item: Item, place: str) -> str:
        kind, ends = item.element.get("type"), span(item.element, self.index, item.onset)
        starts = item.element.find("next") is not None
        if kind == "HairPin":
            subtype = int(item.element.findtext("HairPin/subtype") or 0)
            way = ("crescendo", "diminuendo")[subtype % 2] if starts else "stop"
            number = self.lines["wedge"].number((ends, self.number))
            return signs.direction(f'<wedge type="{way}" number="{number}"/>', place, below=not self.sung)
        if kind == "Ottava" and (shift := self._octaves(ends[0])):
            way = "stop" if not starts else "down" if shift > 0 else "up"
            sign = f'<octave-shift type="{way}" size="{abs(shift) // 12 * 7 + 1}" number="{self.number}"/>'
            return signs.direction(sign, place, below=shift < 0)
        return ""

    def _octaves(self, place: tuple[int, float]) -> int:
        """The semitones that an octave line adds there."""
        if (index := bisect_right(self.octave_starts, place) - 1) < 0 or place >= self.octave_lines[index][1]:
            return 0
        return OCTAVE_LINES.get(self.octave_lines[index][2].findtext("subtype", "8va"), 0)

    def _chord(self, item: Item, stem: str, beam: str, notations: str) -> Iterator[str]:
        chord, fields = item.element, item.fields
        voice = f"<voice>{4 * self.number - 3 + self.voice}</voice>"
        ticks = 0 if item.grace else max(self._ticks(item.onset + item.length) - self.cursor, 1)
        self.cursor += ticks
        duration = f"<duration>{ticks}</duration>" * bool(ticks)
        value, dots = fields.get("durationType"), min(int(fields.get("dots") or 0), 4)
        shown = f"<type>{value}</type>{'<dot/>' * dots}" * (value in NOTE_VALUES)
        ratio = _ratio(item) if shown and ticks else ""
        staff = f"<staff>{min(max(self.number + int(fields.get('staffMove') or 0), 1), self.count)}</staff>"
        for slur in chord.iterfind("Spanner[@type='Slur']") if "Spanner" in fields else ():
            way = "stop" if slur.find("next") is None else "start"
            # Slurs of one length in several voices differ in the voice where they start.
            away = [int(slur.findtext(f"prev/location/{name}") or 0) for name in ("staves", "voices")]
            start = self.number + away[0], self.voice + away[1]
            number = self.lines["slur"].number((span(slur, self.index, item.onset), start))
            notations += f'<slur type="{way}" number="{number}"/>'
        notations += "".join(signs.notations(chord))
        notes = [each for note in chord.iterchildren("Note") if (each := self._note(note, item))]
        self.notes += len(notes)
        if not notes and ticks:
            hidden = ' print-object="no"' * (fields.get("visible") == "0")
            whole = ' measure="yes"' * (not shown)
            notations = notations and f"<notations>{notations}</notations>"
            yield f"<note{hidden}><rest{whole}/>{duration}{voice}{shown}{ratio}{staff}{notations}</note>"
        grace = "<grace" + ' slash="yes"' * (item.grace == "acciaccatura") + "/>" if item.grace else ""
        stem = "none" if "noStem" in fields else fields.get("StemDirection") or stem
        stem = f"<stem>{stem}</stem>" * (stem in ("up", "down", "none"))
        words = "".join(signs.lyrics(chord)) if "Lyrics" in fields else ""
        for index, (own, pitch, accidental, ties) in enumerate(notes):
            is_cue = own.get("play") == "0" and ("small" in own or "small" in fields)
            tie, tied = ("".join(f'<{tag} type="{way}"/>' for way in ties) for tag in ("tie", "tied"))
            head = f"<notehead>{_HEADS[own['head']]}</notehead>" if own.get("head") in _HEADS else ""
            hidden, marks = ' print-object="no"' * (own.get("visible") == "0"), tied + notations
            yield (
                f"<note{hidden}>{grace}{'<cue/>' * is_cue}{'<chord/>' * bool(index)}{pitch}{duration}"
                f"{tie * (not is_cue)}{voice}{shown}{accidental}{ratio}{stem}{head}{staff}{beam}"
                f"{marks and f'<notations>{marks}</notations>'}{words}</note>"
            )
            beam, words, notations = "", "", "<arpeggiate/>" * ("<arpeggiate/>" in notations)

    def _note(self, note: Element, item: Item) -> tuple[dict[str, str], str, str, list[str]] | None:
        """The text of each of its children; its pitch, its accidental, and the ends of its ties."""
        own = {child.tag: child.text for child in note}
        pitch, spelling = -1, -99
        with suppress(ValueError, TypeError, KeyError):
            pitch = int(own["pitch"]) + (self._octaves((self.index, item.onset)) if self.octave_lines else 0)
            spelling = int(own["tpc"]) - signs.TPC_OF_C
        if not 0 <= pitch < 128:
            self.score.leave_out(self.index, None, IMPOSSIBLE_PITCH, which=f"line {note.sourceline}")
            return None
        if self.percussion:
            return own, "<unpitched/>", "", []
        if not -23 < spelling < 27 or (7 * spelling - pitch) % 12:
            spelling = nearest_spelling(pitch, self.sharps + 2)
        ends = note.iterfind("Spanner[@type='Tie']") if "Spanner" in own else ()
        ties = sorted({"stop" if end.find("Tie") is None else "start" for end in ends}, reverse=True)
        letter, alter = letter_and_alter(spelling)
        octave = (pitch - alter) // 12 - 1
        shown = "Accidental" in own
        if self.fifths and "stop" not in ties:  # Those in the file may be for the written pitch.
            shown = alter != self.altered.get((letter, octave), signature_alter(letter, self.sharps))
            self.altered[letter, octave] = alter
        text = f"<pitch><step>{letter}</step><alter>{alter}</alter><octave>{octave}</octave></pitch>"
        return own, text, f"<accidental>{ACCIDENTALS[alter]}</accidental>" * shown, ties


def _ratio(item: Item) -> str:
    """Of a tuplet, or of a note in a tremolo between two, which is written at the length of both."""
    if not item.tuplets and "duration" not in item.fields:
        return ""
    actual, normal = (
        prod(abs(int(each.findtext(name))) for each in item.tuplets)
        for name in ("actualNotes", "normalNotes")
    )
    actual *= 1 + ("duration" in item.fields and item.element.tag == "Chord")
    counts = f"<actual-notes>{actual}</actual-notes><normal-notes>{normal}</normal-notes>"
    return f"<time-modification>{counts}</time-modification>"


def _brackets(items: list[Item]) -> Iterator[str]:
    """The ends of each tuplet and of each tremolo between two notes."""
    around = [(), *(item.tuplets for item in items), ()]
    strokes = 0
    for item, before, after in zip(items, around, around[2:], strict=False):
        marks = f'<ornaments><tremolo type="stop">{strokes}</tremolo></ornaments>' * bool(strokes)
        kind = "duration" in item.fields and item.element.xpath("string((Tremolo | TremoloTwoChord)/subtype)")
        if strokes := {"c8": 1, "c16": 2, "c32": 3, "c64": 4}.get(kind or "", 0):
            marks += f'<ornaments><tremolo type="start">{strokes}</tremolo></ornaments>'
        for depth, tuplet in enumerate(item.tuplets[:6], 1):
            is_hidden = tuplet not in before and (
                tuplet.findtext("visible") == "0" or tuplet.findtext("numberType") == "2"
            )
            look = ' bracket="no" show-number="none"' * is_hidden
            marks += f'<tuplet type="start" number="{depth}"{look}/>' * (tuplet not in before)
            marks += f'<tuplet type="stop" number="{depth}"/>' * (tuplet not in after)
        yield marks


def _beams(items: list[Item], bar: StaffBar) -> Iterator[str]:
    """The file has only the exceptions to beaming by the beat."""
    count, unit = bar.meter
    beat = 12 / unit if count % 3 == 0 and unit >= 8 else max(4 / unit, 1)
    lacking = max(bar_length(bar.meter) - bar.length, 0)
    joined, last = [], None  # Whether each is beamed to the one before.
    for item in items:
        mode = item.fields.get("BeamMode")
        is_short = item.element.tag == "Chord" and NOTE_VALUES.get(item.fields.get("durationType", ""), 1) < 1
        on_beat = (item.onset + lacking + EPSILON) % beat < 2 * EPSILON
        inside = bool(last and item.tuplets and item.tuplets == last.tuplets)
        goes_on = mode in ("mid", "end", "begin16", "begin32", "begin64") or (
            mode != "begin" and (inside or not on_beat)
        )
        joined.append(is_short and mode != "no" and last is not None and goes_on)
        last = item if is_short and mode not in ("no", "end") else None
    for to_last, to_next in zip(joined, [*joined[1:], False], strict=False):
        kind = ("continue" if to_next else "end") if to_last else "begin" * to_next
        yield kind and f'<beam number="1">{kind}</beam>'
