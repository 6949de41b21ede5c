"""music21 streams to a Piece, and through them MEI and ABC files."""

from pathlib import Path

from music21 import converter, harmony, key, meter, note, spanner, stream, tempo

from chordpath.files import InputError
from chordpath.formats.limits import read_bytes
from chordpath.formats.score import Bar, Score
from chordpath.music.piece import Piece
from chordpath.music.pitch import midi_pitch, spelling_of


def read(path: Path) -> Piece:
    read_bytes(path, 20)
    return piece_of(converter.parse(path, forceSource=True))


def piece_of(music: stream.Stream) -> Piece:
    """The stream is left as it was."""
    if not isinstance(music, stream.Stream):
        raise TypeError(f"expected a path or a music21 stream, not {type(music).__name__}")
    if isinstance(music, stream.Opus):
        raise InputError(f"holds {len(music.scores)} pieces; save each in a file of its own")
    score = Score(title=(music.metadata and music.metadata.bestTitle) or "")
    for part in list(music.getElementsByClass(stream.Part)) or [music]:
        _add_part(score, part)
    return score.piece()


def _add_part(score: Score, part: stream.Stream) -> None:
    part_index = len(score.parts)
    score.parts.append(getattr(part, "partName", None) or "")
    if any(player.transposition for player in part.getInstruments(returnDefault=False)):
        part = part.toSoundingPitch()
    if not part.hasMeasures():
        part = part.makeMeasures()
    endings = {id(bar): bracket.numberRange[0] for bracket in part[spanner.RepeatBracket] for bar in bracket}
    for index, measure in enumerate(part.getElementsByClass(stream.Measure)):
        if index == len(score.bars):
            score.bars.append(Bar(number=str(measure.number), ending=endings.get(id(measure), 0)))
        bar = score.bars[index]
        bar.length = max(bar.length, float(measure.highestTime))
        contents = measure.flatten()
        for item in contents:
            onset = float(contents.elementOffset(item))
            if isinstance(item, meter.TimeSignature):
                bar.meter = bar.meter or (item.numerator, item.denominator)
            elif isinstance(item, key.KeySignature) and bar.signature is None:
                bar.signature = item.sharps
            elif isinstance(item, tempo.MetronomeMark):
                score.tempos.append((index, onset, item.getQuarterBPM() or 0))
            elif isinstance(item, note.NotRest) and not isinstance(item, harmony.Harmony):
                for member in getattr(item, "notes", [item]):
                    if isinstance(member, note.Note):
                        spelling = spelling_of(member.step, round(member.pitch.alter * 0.999))
                        pitch = midi_pitch(spelling, member.pitch.implicitOctave)
                        tied = member.tie is not None and member.tie.type in ("start", "continue")
                        score.notes.append(
                            (index, onset, float(item.quarterLength), pitch, spelling, part_index, tied)
                        )
