"""A music21 stream to a Piece, on the stream's own offsets."""

from bisect import bisect
from itertools import accumulate

from music21 import clef, harmony, key, meter, note, repeat, spanner, stream, tempo
from music21.pitch import Pitch

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.musicxml.symbols import DEGREES, chord_of_kind
from chordpath.formats.score import NO_PITCH, TIE_STARTS, TIE_STOPS, Bar, Score, whole_alter
from chordpath.music.label import Chord
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import midi_pitch, spelling_of
from chordpath.music.symbols import chord_of

_TIES = {"start": TIE_STARTS, "stop": TIE_STOPS, "continue": TIE_STARTS + TIE_STOPS}


def piece_of(music: stream.Stream) -> Piece:
    """The stream is left as it was."""
    if not isinstance(music, stream.Stream):
        raise TypeError(f"expected a path or a music21 stream, not {type(music).__name__}")
    if isinstance(music, stream.Opus):
        raise InputError(f"holds {len(music.scores)} pieces; pass one at a time")
    check_size(quarters=music.highestTime)
    if any(player.transposition for player in music.getInstruments(returnDefault=False)):
        music = music.toSoundingPitch()
    parts: list[stream.Stream] = list(music.getElementsByClass(stream.Part))
    if sum(len(part[note.NotRest]) for part in parts) < len(music[note.NotRest]):
        parts = [music]  # Some notes are in no part.
    title = (music.metadata and music.metadata.bestTitle) or ""
    score = Score(bars=_bars(max(parts, key=lambda part: part.highestTime, default=music)), title=title)
    for part in parts:
        _add_part(score, part, 0.0 if part is music else float(music.elementOffset(part)))
    return score.piece()


def _bars(part: stream.Stream) -> list[Bar]:
    if not part.hasMeasures():
        part = part.flatten().makeMeasures()
    endings = {id(bar): bracket.numberRange[0] for bracket in part[spanner.RepeatBracket] for bar in bracket}
    measures = list(part.getElementsByClass(stream.Measure))
    lines = [0.0, *(float(part.elementOffset(measure)) for measure in measures[1:]), part.highestTime]
    numbered = any(measure.number for measure in measures)
    bars = []
    for index, measure in enumerate(measures):
        number = str(measure.number if numbered else index + 1)
        bar = Bar(float(lines[index + 1] - lines[index]), number, ending=endings.get(id(measure), 0))
        if time := measure[meter.TimeSignature].first() or (index == 0 and part[meter.TimeSignature].first()):
            bar.meter = time.numerator, time.denominator
        if signature := measure[key.KeySignature].first():
            bar.signature = signature.sharps
        if measure.rightBarline is not None and measure.rightBarline.type == "final":
            bar.final = not measure[repeat.RepeatMark]
        bars.append(bar)
    return bars


def _add_part(score: Score, part: stream.Stream, start: float) -> None:
    """Everything is placed from the start of the first bar, so a note outside any measure is kept too."""
    index, percussion = len(score.parts), False
    score.parts.append(getattr(part, "partName", None) or "")
    contents, starts = part.flatten(), [0.0, *accumulate(bar.length for bar in score.bars)]
    for item in contents:
        onset = start + float(contents.elementOffset(item))
        if isinstance(item, clef.Clef):
            percussion = isinstance(item, clef.PercussionClef)
        elif isinstance(item, tempo.MetronomeMark):
            score.tempos.append((0, onset, item.getQuarterBPM() or 0))
        elif isinstance(item, harmony.ChordSymbol):
            score.add_chord(0, onset, _chord(item))
        elif isinstance(item, note.NotRest) and not isinstance(item, harmony.Harmony) and not percussion:
            for member in getattr(item, "notes", [item]):
                if isinstance(member, note.Note) and member.notehead in ("slash", "x"):
                    score.leave_out(max(bisect(starts, onset + EPSILON) - 1, 0), index, NO_PITCH)
                elif isinstance(member, note.Note):
                    spelling = _spelling(member.pitch)
                    pitch = midi_pitch(spelling, member.pitch.implicitOctave)
                    tied = _TIES.get(member.tie.type, 0) if member.tie else 0
                    score.notes.append((0, onset, float(item.quarterLength), pitch, spelling, index, tied))


def _spelling(pitch: Pitch) -> int:
    return spelling_of(pitch.step, whole_alter(pitch.alter))


def _chord(symbol: harmony.ChordSymbol) -> Chord | None:
    """music21 counts a bass outside the chord among its pitches."""
    if not symbol.pitches:
        return None
    root, bass = _spelling(symbol.root()), _spelling(symbol.bass())
    tones = {_spelling(pitch) - root for pitch in symbol.pitches}
    if symbol.chordKind in DEGREES and not symbol.chordStepModifications:
        return chord_of_kind(root, symbol.chordKind, bass)
    return chord_of(root, tones, bass)
