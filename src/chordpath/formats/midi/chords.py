"""Add an analysis to MIDI as a track of sounding chords, with the labels as markers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chordpath.formats.chord_symbols import CHORDS_TRACK
from chordpath.formats.labels.analysis_table import ending_text, rows
from chordpath.formats.midi import smf
from chordpath.formats.midi.writer import RESOLUTION, piece_tracks
from chordpath.formats.pieces import MIDI_SUFFIXES
from chordpath.music.label import ADDED_TONES, Label, Span
from chordpath.music.piece import Piece
from chordpath.music.pitch import pitch_class

STRINGS, VELOCITY = 48, 56
LOWEST_BASS, LOWEST_TONE = 40, 55
TEXT, PORT = 0x01, 0x21


def voicing(label: Label, added: tuple[str, ...] = ()) -> list[int]:
    """The bass, and the chord in close position around middle C with any added tones an octave above."""
    tones = sorted(LOWEST_TONE + (pitch_class(tone) - LOWEST_TONE) % 12 for tone in label.tones)
    tones += [LOWEST_TONE + 12 + (pitch_class(label.root + ADDED_TONES[n]) - LOWEST_TONE) % 12 for n in added]
    return [LOWEST_BASS + (pitch_class(label.bass) - LOWEST_BASS) % 12, *tones]


def as_midi(source: Path | None, piece: Piece, spans: list[Span], style: str = "") -> bytes:
    """A MIDI source's tracks byte for byte, or else the piece's, and the chords in place of earlier ones."""
    times = np.array([(span.onset, span.end) for span in spans])
    if source is None or source.suffix.lower() not in MIDI_SUFFIXES:
        tracks, division, ticks = piece_tracks(piece), RESOLUTION, np.rint(times * RESOLUTION).astype(int)
        used = set(range(int(piece.notes["part"].max()) + 2))
    else:
        original = smf.open_midi(source)
        kept = [
            track
            for track in original.tracks
            if (0, smf.TRACK_NAME, CHORDS_TRACK.encode()) not in track.metas
        ]
        tracks, division = [*map(_delayed, kept)], original.division
        ticks = original.ticks_at(piece.seconds(times))  # The piece's bars may not be the file's.
        used = {channel for track in kept for channel in np.unique(track.messages[:, 1] & 0xF).tolist()}
    channel = max(set(range(16)) - used - {smf.DRUM_CHANNEL}, default=None)
    chords = _chords(spans, _markers(piece, spans, style), ticks.tolist(), channel)
    return smf.file_bytes([*tracks, smf.track_bytes(chords)], division)


def _delayed(track: smf.Track) -> bytes:
    """The tracks of format 2 follow one another. In format 1 each has to wait for its turn."""
    wait = smf.track_bytes([(track.start, smf.meta(TEXT, b""))]).removesuffix(smf.track_bytes([]))
    return wait + track.data if track.start else track.data


def _markers(piece: Piece, spans: list[Span], style: str) -> Iterator[str]:
    key, movement = "", 0
    for row, span in zip(rows(piece, spans, style), spans, strict=True):
        is_new = row.movement != movement
        text = f"Movement {row.movement}, " * (is_new and len(piece.movements) > 1)
        text += (
            f"{row.key}: " * (is_new or row.key != key) + f"{row.numeral} ({row.symbol}) {ending_text(span)}"
        )
        yield text.rstrip().replace("ø", "/o")  # MIDI text has no agreed encoding.
        key, movement = row.key, row.movement


def _chords(
    spans: list[Span], markers: Iterator[str], ticks: list[list[int]], channel: int | None
) -> Iterator[tuple[int, bytes]]:
    yield 0, smf.meta(smf.TRACK_NAME, CHORDS_TRACK.encode())
    if channel is None:  # All are taken: use a second port, and leave the sound alone in case it is ignored.
        yield 0, smf.meta(PORT, b"\x01")
        channel = 15
    else:
        yield ticks[0][0], bytes([smf.PROGRAM | channel, STRINGS])
    for span, text, (start, stop) in zip(spans, markers, ticks, strict=True):
        yield start, smf.meta(smf.MARKER, text.encode())
        for pitch in voicing(span.label, span.added):
            yield start, bytes([smf.NOTE_ON | channel, pitch, VELOCITY])
            yield stop, bytes([smf.NOTE_OFF | channel, pitch, 0])
