"""A MIDI file to a Piece.

Time is ticks over the resolution, with leading silence kept, unless the notes lie off the file's grid.
Then `chordpath.rhythm` finds their beats, and time starts with the first note.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.midi.bars import cued_numbers, measures_of, stated_meters
from chordpath.formats.midi.notes import keystrokes, pedal_presses
from chordpath.formats.midi.smf import MidiFile, open_midi
from chordpath.formats.score import part_names, tempo_map
from chordpath.music.meter import Meter
from chordpath.music.performance import sustained
from chordpath.music.piece import NOTE, UNSPELLED, Piece
from chordpath.rhythm.bars import bar_lines, starting_at, tracked
from chordpath.rhythm.grid import fit_of, is_live, snapped, snapped_notes
from chordpath.rhythm.inputs import Performance


def read(path: Path, *, meter: Meter | None = None, pickup: float | None = None, guess: bool = True) -> Piece:
    """`meter` and `pickup`, in beats, overrule the file. Without `guess` its own bars always stand."""
    midi = open_midi(path)
    strokes, notices, drum_kit = keystrokes(midi)
    if not (strokes["off"] > strokes["on"]).any():
        raise InputError("has no pitched notes")
    onsets, ends = midi.quarters(strokes["on"]), midi.quarters(strokes["off"])
    check_size(quarters=ends.max())
    live, told = is_live(onsets, midi.resolution), meter is not None or pickup is not None
    meters, numbers = stated_meters(midi, ends.max()), {} if told else cued_numbers(midi)
    guess_bars = guess and not live and not numbers
    fit, shift = fit_of(onsets, len(midi.tempos)) if guess_bars and len(meters) < 2 else ("exact", 0.0)
    if not live:
        onsets, ends = snapped_notes(
            (onsets - shift).clip(min=0), (ends - shift).clip(min=0), midi.resolution
        )
    held = np.empty(len(strokes), NOTE)
    held["onset"], held["duration"], held["pitch"] = onsets, ends - onsets, strokes["pitch"]
    held["spelling"] = UNSPELLED
    held["part"], names = _parts(midi, strokes)
    notes, presses = held.copy(), pedal_presses(midi, strokes["channel"])
    for channel, ticks in presses.items():
        here, times = strokes["channel"] == channel, midi.quarters(ticks) - shift
        notes["duration"][here] = sustained(held[here], times if live else snapped(times))

    origin, meters = 0.0, {time: each for time, each in meters.items() if time < ends.max()}
    if guess_bars:
        meters, notice = bar_lines(notes[np.lexsort((notes["pitch"], onsets))], meters, fit, meter, pickup)
        notices += [notice] if notice else []
        if shift and (notice or told):  # Else the player was only early or late, within the file's own bars.
            origin, meters = max(onsets.min() + shift, 0), starting_at(meters, onsets.min())
            notes["onset"] = held["onset"] = (onsets - onsets.min()).round(9)
    end = (held["onset"] + held["duration"]).max()
    measures = measures_of(midi, meters, numbers, 0.0 if live else held["onset"].min(), end, origin)
    last_bar_line = measures["onset"][-1] + measures["duration"][-1]
    notes["duration"] = np.maximum(
        held["duration"], notes["duration"].clip(max=last_bar_line - held["onset"])
    )
    changes = midi.quarters(np.array([*midi.tempos])).tolist()
    tempos = tempo_map(zip(changes, midi.tempos.values(), strict=True))
    tempos["onset"] -= origin
    title = midi.tracks[0].name if midi.format == 0 or 0 not in strokes["track"] else ""
    piece = Piece(notes, measures, tempos, part_names(names), live, title, drum_kit=drum_kit)
    piece = replace(piece, notices=tuple(notices), unpedalled=held if presses else None)
    return tracked(piece, _performance(midi, strokes), meter, pickup) if live and guess else piece


def read_performance(path: Path) -> Performance:
    """What the tracker hears of a file that was played live."""
    midi = open_midi(path)
    return _performance(midi, keystrokes(midi).pitched)


def _performance(midi: MidiFile, strokes: np.ndarray) -> Performance:
    strokes = strokes[np.lexsort((strokes["pitch"], strokes["on"]))]
    velocities = strokes["velocity"] if np.ptp(strokes["velocity"]) else None
    presses = np.concatenate([np.zeros((0, 2), int), *pedal_presses(midi, strokes["channel"]).values()])
    onsets, releases = midi.seconds(strokes["on"]), midi.seconds(strokes["off"])
    return Performance(onsets, releases, strokes["pitch"], velocities, midi.seconds(presses))


def _parts(midi: MidiFile, strokes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A part is a track with pitched notes or, in a file of one track, a channel."""
    if len(midi.tracks) == 1:
        channels, parts = np.unique(strokes["channel"], return_inverse=True)
        return parts, [f"Channel {channel + 1}" for channel in channels]
    tracks, parts = np.unique(strokes["track"], return_inverse=True)
    return parts, [midi.tracks[index].name for index in tracks]
