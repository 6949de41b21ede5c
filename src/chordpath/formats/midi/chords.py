"""Add an analysis to MIDI as a track of sounding chords, with the labels as markers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chordpath.formats.midi import smf
from chordpath.formats.midi.writer import RESOLUTION, piece_tracks
from chordpath.formats.pieces import MIDI_SUFFIXES
from chordpath.music.label import Label, Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import Piece
from chordpath.music.pitch import pitch_class

TRACK_NAME = "Chords by chordpath"
STRINGS, VELOCITY = 48, 56
LOWEST_BASS, LOWEST_TONE = 40, 55
TEXT, PORT = 0x01, 0x21


def voicing(label: Label) -> list[int]:
    """The bass, and the chord in close position around middle C."""
    tones = sorted(LOWEST_TONE + (pitch_class(tone) - LOWEST_TONE) % 12 for tone in label.tones)
    return [LOWEST_BASS + (pitch_class(label.bass) - LOWEST_BASS) % 12, *tones]


def as_midi(source: Path | None, piece: Piece, spans: list[Span]) -> bytes:
    """A MIDI source's tracks byte for byte, or else the piece's, and the chords in place of earlier ones."""
    times = np.array([(span.onset, span.end) for span in spans])
    if source is None or source.suffix.lower() not in MIDI_SUFFIXES:
        tracks, division, ticks = piece_tracks(piece), RESOLUTION, np.rint(times * RESOLUTION).astype(int)
        used = set(range(int(piece.notes["part"].max()) + 2))
    else:
        original = smf.open_midi(source)
        kept = [
            track for track in original.tracks if (0, smf.TRACK_NAME, TRACK_NAME.encode()) not in track.metas
        ]
        tracks, division, ticks = [*map(_delayed, kept)], original.division, original.ticks(times)
        used = {channel for track in kept for channel in np.unique(track.messages[:, 1] & 0xF).tolist()}
    channel = max(set(range(16)) - used - {smf.DRUM_CHANNEL}, default=None)
    return smf.file_bytes([*tracks, smf.track_bytes(_chords(spans, ticks.tolist(), channel))], division)


def _delayed(track: smf.Track) -> bytes:
    """The tracks of format 2 follow one another. In format 1 each has to wait for its turn."""
    wait = smf.track_bytes([(track.start, smf.meta(TEXT, b""))]).removesuffix(smf.track_bytes([]))
    return wait + track.data if track.start else track.data


def _chords(spans: list[Span], ticks: list[list[int]], channel: int | None) -> Iterator[tuple[int, bytes]]:
    yield 0, smf.meta(smf.TRACK_NAME, TRACK_NAME.encode())
    if channel is None:  # All are taken: use a second port, and leave the sound alone in case it is ignored.
        yield 0, smf.meta(PORT, b"\x01")
        channel = 15
    else:
        yield ticks[0][0], bytes([smf.PROGRAM | channel, STRINGS])
    key = None
    for span, (start, stop) in zip(spans, ticks, strict=True):
        label = span.label
        text = f"{label.key}: " * (label.key != key) + f"{numeral(label)} ({symbol(label)})"
        # MIDI text has no agreed encoding.
        yield start, smf.meta(smf.MARKER, text.replace("ø", "/o").encode())
        for pitch in voicing(label):
            yield start, bytes([smf.NOTE_ON | channel, pitch, VELOCITY])
            yield stop, bytes([smf.NOTE_OFF | channel, pitch, 0])
        key = label.key
