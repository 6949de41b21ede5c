"""A MusicXML score made from a Piece, for input that has no MusicXML of its own."""

from collections.abc import Iterator
from itertools import chain, groupby
from statistics import fmean

import numpy as np
from lxml import etree

from chordpath.formats.labels.analysis_table import printable
from chordpath.formats.musicxml.hands import MIDDLE_C, legato, right_hand
from chordpath.formats.musicxml.notation import (
    TICKS,
    VALUES,
    Beats,
    Pitch,
    Written,
    beamed,
    voices_of,
    written_measures,
)
from chordpath.formats.score import ACCIDENTALS
from chordpath.music.piece import Piece
from chordpath.music.pitch import letter_and_alter

CLEFS = {"G": "<sign>G</sign><line>2</line>", "F": "<sign>F</sign><line>4</line>"}


def engrave(piece: Piece, *, played: bool) -> etree._Element:
    """The score of a spelled piece. `played` notes, as in MIDI, are moved to a simple grid."""
    beats = Beats(piece)
    root = etree.Element("score-partwise", version="4.0")
    etree.SubElement(etree.SubElement(root, "work"), "work-title").text = printable(piece.title)
    part_list = etree.SubElement(root, "part-list")
    parts = np.unique(piece.notes["part"]).tolist()
    if len(parts) > 1:
        group = etree.SubElement(part_list, "part-group", type="start")
        etree.SubElement(group, "group-symbol").text = "brace" if len(parts) == 2 else "bracket"
        etree.SubElement(group, "group-barline").text = "yes"
    for part in parts:
        name = piece.parts[part] if part < len(piece.parts) and len(parts) > 2 else ""
        listed = etree.SubElement(part_list, "score-part", id=f"P{part + 1}")
        etree.SubElement(listed, "part-name").text = printable(name)
        instrument = etree.SubElement(listed, "score-instrument", id=f"P{part + 1}-I1")  # For MuseScore.
        etree.SubElement(instrument, "instrument-name").text = printable(name) or "Piano"
        notes = piece.notes[piece.notes["part"] == part]
        staves = _staves(notes, beats, alone=len(parts) == 1, played=played)
        if piece.performed:
            staves = [legato(staff, beats) for staff in staves]
        measures = "".join(_measures(piece, staves, beats, played=played, top=part == parts[0]))
        root.append(etree.fromstring(f'<part id="P{part + 1}">{measures}</part>'))
    if len(parts) > 1:
        etree.SubElement(part_list, "part-group", type="stop")
    etree.indent(root)
    return root


def _staves(notes: np.ndarray, beats: Beats, *, alone: bool, played: bool) -> list[np.ndarray]:
    low, high = np.percentile(notes["pitch"], [2, 98] if alone and played else [10, 90])
    if low < MIDDLE_C - 5 and high > MIDDLE_C + (4 if alone else 14):
        upper = right_hand(notes, beats) if played else notes["pitch"] >= MIDDLE_C
        return [staff for staff in (notes[upper], notes[~upper]) if len(staff)]
    return [notes]


def _measures(
    piece: Piece, staves: list[np.ndarray], beats: Beats, *, played: bool, top: bool
) -> Iterator[str]:
    voices = [
        [written_measures(voice, beats) for voice in voices_of(s, beats, played=played)] for s in staves
    ]
    clefs = ["G" if np.median(staff["pitch"]) >= MIDDLE_C else "F" for staff in staves]
    bounds = np.append(piece.measures["onset"], beats.barlines[-1] / TICKS)
    tempos = np.rint(60 * np.diff(bounds) / np.maximum(np.diff(piece.seconds(bounds)), 1e-3))
    if piece.performed:  # Rubato is not written down.
        tempos[:] = np.rint(np.median(tempos))
    endings = [0, *piece.measures["ending"], 0]
    in_force: list[str] = []
    for index, measure in enumerate(piece.measures):
        length = beats.barlines[index + 1] - beats.barlines[index]
        streams: list[str] = []
        for staff, of_staff in enumerate(voices):
            first, *others = (next(voice) for voice in of_staff)
            shown = {0: first} | {n: voice for n, voice in enumerate(others, 1) if any(_pitches(voice))}
            clefs[staff] = _clef([*chain(*map(_pitches, shown.values()))], clefs[staff])
            streams += _staff(shown, staff + 1, int(measure["signature"]))
        state = [
            f"<divisions>{TICKS}</divisions>",
            f"<key><fifths>{measure['signature']}</fifths></key>",
            f"<time><beats>{measure['numerator']}</beats><beat-type>{measure['denominator']}</beat-type></time>",
            f"<staves>{len(staves)}</staves>",
            *(f'<clef number="{staff}">{CLEFS[clef]}</clef>' for staff, clef in enumerate(clefs, 1)),
        ]
        changes, in_force = "".join(item for item in state if item not in in_force), state
        implicit = ' implicit="yes"' if measure["offset"] else ""
        yield f'<measure number="{measure["number"]}"{implicit}>'
        before, ending, after = endings[index : index + 3]
        bracket = f'<barline location="{{}}"><ending number="{ending}" type="{{}}"/></barline>'
        if top and ending not in (0, before):
            yield bracket.format("left", "start")
        if changes:
            yield f"<attributes>{changes}</attributes>"
        if top and (index == 0 or tempos[index] != tempos[index - 1]):
            yield f'<sound tempo="{tempos[index]:g}"/>'
        yield f"<backup><duration>{length}</duration></backup>".join(streams)
        if top and ending not in (0, after):
            yield bracket.format("right", "stop")
        elif index == len(piece.measures) - 1:
            yield "<barline><bar-style>light-heavy</bar-style></barline>"
        yield "</measure>"


def _pitches(voice: list[Written]) -> Iterator[int]:
    return (number for written in voice for number, _ in written.chord.pitches)


def _clef(pitches: list[int], clef: str) -> str:
    """Keep the clef until the notes stray far from it."""
    if pitches and fmean(pitches) > MIDDLE_C + 7 and min(pitches) >= MIDDLE_C - 5:
        return "G"
    return "F" if pitches and fmean(pitches) < MIDDLE_C - 6 and max(pitches) <= MIDDLE_C + 5 else clef


def _staff(voices: dict[int, list[Written]], staff: int, signature: int) -> Iterator[str]:
    """The XML of each voice in one measure of a staff."""
    accidentals = _accidentals([*chain(*voices.values())], signature)
    heights = {number: fmean([*_pitches(voice)] or [0]) for number, voice in voices.items()}
    for number, voice in voices.items():
        stem = "<stem>up</stem>" if heights[number] == max(heights.values()) else "<stem>down</stem>"
        place = f"<voice>{4 * staff - 3 + number}</voice>", f"<staff>{staff}</staff>"
        if not heights[number]:
            length = sum(written.ticks for written in voice)
            yield f'<note><rest measure="yes"/><duration>{length}</duration>{"".join(place)}</note>'
            continue
        stem, notes = stem * (len(voices) > 1), zip(voice, _beams(voice), _brackets(voice), strict=True)
        each = (_notes(note, place, accidentals, stem, beam, mark, number > 0) for note, beam, mark in notes)
        yield "".join(chain.from_iterable(each))


def _beams(voice: list[Written]) -> Iterator[str]:
    for run in beamed(voice):
        kinds = ["begin", *["continue"] * (len(run) - 2), "end"]
        yield from (f'<beam number="1">{kind}</beam>' for kind in kinds) if len(run) > 1 else [""]


def _brackets(voice: list[Written]) -> Iterator[str]:
    for (_, ratio), group in groupby(voice, lambda written: (written.beat, written.tuplet)):
        marks = ["" for _ in group]
        if ratio != 1 and len(marks) > 1:
            marks[0], marks[-1] = '<tuplet type="start"/>', '<tuplet type="stop"/>'
        yield from marks


def _position(pitch: Pitch) -> tuple[str, int, int]:
    """Letter, octave and alteration."""
    letter, alter = letter_and_alter(pitch[1])
    return letter, (pitch[0] - alter) // 12 - 1, alter


def _accidentals(values: list[Written], signature: int) -> set[tuple[int, Pitch]]:
    """The notes of a measure that need an accidental, with their starts."""
    needed = set()
    altered: dict[tuple[str, int], int] = {}
    for written in sorted(values, key=lambda written: written.start):
        chord = written.chord
        for pitch in chord.graces + chord.pitches if written.start == chord.start else ():
            letter, octave, alter = _position(pitch)
            in_signature = signature - 1 <= pitch[1] <= signature + 5
            if altered.get((letter, octave), alter if in_signature else None) != alter:
                needed.add((written.start, pitch))
            altered[letter, octave] = alter
    return needed


def _notes(
    written: Written,
    place: tuple[str, str],
    accidentals: set[tuple[int, Pitch]],
    stem: str,
    beam: str,
    bracket: str,
    hide_rest: bool,
) -> Iterator[str]:
    def sounding(pitch: Pitch) -> tuple[str, str]:
        letter, octave, alter = _position(pitch)
        shown = (written.start, pitch) in accidentals and alter in ACCIDENTALS
        return (
            f"<pitch><step>{letter}</step><alter>{alter}</alter><octave>{max(octave, 0)}</octave></pitch>",
            f"<accidental>{ACCIDENTALS[alter]}</accidental>" if shown else "",
        )

    chord, ratio, (voice, staff) = written.chord, written.tuplet, place
    name, dotted = VALUES[written.value]
    duration, value = f"<duration>{written.ticks}</duration>", f"<type>{name}</type>{'<dot/>' * dotted}"
    tuplet = (ratio != 1) * (
        f"<time-modification><actual-notes>{ratio.numerator}</actual-notes>"
        f"<normal-notes>{ratio.denominator}</normal-notes></time-modification>"
    )
    if not chord.pitches:
        hidden, notations = ' print-object="no"' * hide_rest, bracket and f"<notations>{bracket}</notations>"
        yield f"<note{hidden}><rest/>{duration}{voice}{value}{tuplet}{staff}{notations}</note>"
    for pitch, accidental in map(sounding, chord.graces if written.start == chord.start else []):
        yield f'<note><grace slash="yes"/>{pitch}{voice}<type>eighth</type>{accidental}{staff}</note>'
    ties = ["stop"] * (written.start > chord.start) + ["start"] * (written.start + written.ticks < chord.end)
    tie, tied = ("".join(f'<{tag} type="{kind}"/>' for kind in ties) for tag in ("tie", "tied"))
    for index, (pitch, accidental) in enumerate(map(sounding, sorted(set(chord.pitches)))):
        marks = tied if index else tied + bracket
        yield (
            f"<note>{'<chord/>' if index else ''}{pitch}{duration}{tie}{voice}{value}{accidental}{tuplet}"
            f"{stem}{staff}{'' if index else beam}{marks and f'<notations>{marks}</notations>'}</note>"
        )
