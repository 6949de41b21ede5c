"""A MIDI file to a Piece. Time is ticks over the resolution: leading silence is kept."""

from pathlib import Path

import numpy as np

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.midi.bars import measures_of
from chordpath.formats.midi.notes import keystrokes, pedal_presses
from chordpath.formats.midi.smf import MidiFile, open_midi
from chordpath.formats.score import part_names, tempo_map
from chordpath.music.grid import is_live, snapped, snapped_notes
from chordpath.music.pedal import sustained
from chordpath.music.piece import NOTE, UNSPELLED, Piece


def read(path: Path, *, pedal: bool = True) -> Piece:
    """Without `pedal`, notes last only while their keys are held. Nothing else differs."""
    midi = open_midi(path)
    strokes, notices = keystrokes(midi)
    if not (strokes["off"] > strokes["on"]).any():
        raise InputError("has no pitched notes")
    onsets, ends = midi.quarters(strokes["on"]), midi.quarters(strokes["off"])
    check_size(quarters=ends.max())
    live = is_live(onsets, midi.resolution)
    if not live:
        onsets, ends = snapped_notes(onsets, ends, midi.resolution)
    notes = np.empty(len(strokes), NOTE)
    notes["onset"], notes["duration"], notes["pitch"] = onsets, ends - onsets, strokes["pitch"]
    notes["spelling"] = UNSPELLED
    notes["part"], names = _parts(midi, strokes)
    measures = measures_of(midi, notes, live=live)
    last_bar_line = measures["onset"][-1] + measures["duration"][-1]
    for channel, presses in pedal_presses(midi, strokes["channel"]).items() if pedal else ():
        here, times = strokes["channel"] == channel, midi.quarters(presses).clip(max=last_bar_line)
        notes["duration"][here] = sustained(notes[here], times if live else snapped(times))
    changes = midi.quarters(np.array(list(midi.tempos))).tolist()
    tempos = tempo_map(zip(changes, midi.tempos.values(), strict=True))
    title = midi.tracks[0].name if midi.format == 0 or 0 not in strokes["track"] else ""
    return Piece(notes, measures, tempos, part_names(names), live, title, notices=tuple(notices))


def _parts(midi: MidiFile, strokes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A part is a track with pitched notes or, in a file of one track, a channel."""
    if len(midi.tracks) == 1:
        channels, parts = np.unique(strokes["channel"], return_inverse=True)
        return parts, [f"Channel {channel + 1}" for channel in channels]
    tracks, parts = np.unique(strokes["track"], return_inverse=True)
    return parts, [midi.tracks[index].name for index in tracks]
