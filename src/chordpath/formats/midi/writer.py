"""A Piece as a plain MIDI file that reads back with the same notes, bars and tempo."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chordpath.files import write_whole
from chordpath.formats.midi import smf
from chordpath.formats.midi.bars import BAR_CUE
from chordpath.formats.score import meter_of
from chordpath.music.meter import bar_length
from chordpath.music.piece import EPSILON, Piece

RESOLUTION = 10_080  # Whole ticks for 128ths and for tuplets of 3, 5, 7 and 9.
VELOCITY = 80
_CHANNELS = [channel for channel in range(16) if channel != smf.DRUM_CHANNEL]

Events = Iterator[tuple[int, bytes]]


def write_piece(piece: Piece, path: str | Path) -> None:
    """Write format 1: a track for bars and tempo, then one for each part. Spelling and endings are lost."""
    write_whole(path, smf.file_bytes(piece_tracks(piece), RESOLUTION))


def piece_tracks(piece: Piece) -> list[bytes]:
    """The bodies of the tracks, at `RESOLUTION` ticks a quarter."""
    parts = [_part(piece, index) for index in np.unique(piece.notes["part"]).tolist()]
    return [smf.track_bytes(events) for events in (_conductor(piece), *parts)]


def _tick(quarters: float) -> int:
    return round(quarters * RESOLUTION)


def _conductor(piece: Piece) -> Events:
    yield 0, smf.meta(smf.TRACK_NAME, piece.title.encode())
    for onset, seconds in piece.tempos.tolist():
        yield _tick(max(onset, 0)), smf.meta(smf.SET_TEMPO, min(round(seconds * 1e6), 0xFFFFFF).to_bytes(3))
    if piece.live:
        return
    meter_now = signature_now = next_number = None
    for index, (onset, length, number, _, *written, _, signature) in enumerate(piece.measures.tolist()):
        meter = numerator, denominator = written
        lacking = bar_length((numerator, denominator)) - length
        cut_by_the_end = lacking > 0 and index == len(piece.measures) - 1
        if (abs(lacking) > EPSILON and not cut_by_the_end) or denominator.bit_count() > 1:
            meter = list(meter_of(length, 1 << (denominator.bit_length() - 1)))
        if meter != meter_now:
            payload = bytes([min(meter[0], 255), meter[1].bit_length() - 1, 24, 8])
            yield _tick(onset), smf.meta(smf.TIME_SIGNATURE, payload)
        # No meter fits a bar of, say, a third of a beat: only the next time signature can end it.
        meter_now = meter if abs(bar_length((meter[0], meter[1])) - length) < EPSILON else None
        if signature != signature_now:
            sharps = signature if abs(signature) <= 7 else (signature + 6) % 12 - 6  # MIDI has no more.
            yield _tick(onset), smf.meta(smf.KEY_SIGNATURE, sharps.to_bytes(signed=True) + b"\0")
        if number != next_number:
            yield _tick(onset), smf.meta(smf.CUE, BAR_CUE.format(number).encode())
        signature_now, next_number = signature, number + 1


def _part(piece: Piece, index: int) -> Events:
    if index < len(piece.parts):
        yield 0, smf.meta(smf.TRACK_NAME, piece.parts[index].encode())
    held_until: dict[tuple[int, int], int] = {}
    for onset, duration, pitch, _, _ in piece.notes[piece.notes["part"] == index].tolist():
        on, off = _tick(onset), _tick(onset + duration)
        # A channel holds one note of a pitch at a time, so a unison borrows the next channel.
        for step in range(len(_CHANNELS)):
            channel = _CHANNELS[(index + step) % len(_CHANNELS)]
            if held_until.get((channel, pitch), 0) <= on:
                break
        held_until[channel, pitch] = off
        yield on, bytes([smf.NOTE_ON | channel, pitch, VELOCITY])
        yield off, bytes([smf.NOTE_OFF | channel, pitch, 0])
