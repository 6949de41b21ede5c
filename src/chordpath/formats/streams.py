"""A music21 stream to a Piece, on the stream's own offsets."""

from music21 import clef, harmony, key, meter, note, spanner, stream, tempo

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.score import Bar, Score, whole_alter
from chordpath.music.piece import Piece
from chordpath.music.pitch import midi_pitch, spelling_of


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
    starts = [0.0, *(float(part.elementOffset(measure)) for measure in measures[1:])]
    numbered = any(measure.number for measure in measures)
    bars = []
    for index, (measure, start, end) in enumerate(
        zip(measures, starts, [*starts[1:], part.highestTime], strict=False)
    ):
        bar = Bar(
            float(end - start),
            str(measure.number if numbered else index + 1),
            ending=endings.get(id(measure), 0),
        )
        if time := measure[meter.TimeSignature].first() or (index == 0 and part[meter.TimeSignature].first()):
            bar.meter = time.numerator, time.denominator
        if signature := measure[key.KeySignature].first():
            bar.signature = signature.sharps
        bars.append(bar)
    return bars


def _add_part(score: Score, part: stream.Stream, start: float) -> None:
    """Everything is placed from the start of the first bar, so a note outside any measure is kept too."""
    index, percussion = len(score.parts), False
    score.parts.append(getattr(part, "partName", None) or "")
    contents = part.flatten()
    for item in contents:
        onset = start + float(contents.elementOffset(item))
        if isinstance(item, clef.Clef):
            percussion = isinstance(item, clef.PercussionClef)
        elif isinstance(item, tempo.MetronomeMark):
            score.tempos.append((0, onset, item.getQuarterBPM() or 0))
        elif isinstance(item, note.NotRest) and not isinstance(item, harmony.Harmony) and not percussion:
            for member in getattr(item, "notes", [item]):
                if isinstance(member, note.Note):
                    spelling = spelling_of(member.step, whole_alter(member.pitch.alter))
                    pitch = midi_pitch(spelling, member.pitch.implicitOctave)
                    tied = member.tie is not None and member.tie.type in ("start", "continue")
                    score.notes.append((0, onset, float(item.quarterLength), pitch, spelling, index, tied))
