"""MIDI messages to pitched notes, in ticks: pairing, drums, tuning, and when the sustain pedal is down."""

import re

import numpy as np

from chordpath.formats.limits import check_size
from chordpath.formats.midi.smf import (
    CONTROL,
    DRUM_CHANNEL,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    SYSEX,
    MidiFile,
    Track,
)

KEYSTROKE = np.dtype([(name, "i8") for name in ("on", "off", "pitch", "channel", "track")])
BANK, DATA_ENTRY, SUSTAIN, NRPN, RPN_LOW, RPN_HIGH, ALL_SOUND_OFF, ALL_NOTES_OFF = (
    0,
    6,
    64,
    (98, 99),
    100,
    101,
    120,
    123,
)
FIRST_UNPITCHED_PROGRAM = 115  # Woodblock, drums and sound effects end the General MIDI list.
_GS_RHYTHM_PART = re.compile(rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.DOTALL)
_GS_CHANNELS = (9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15)
_UNCLOSED = -1

Changes = list[tuple[int, int]]  # A setting's value from each tick on.


def keystrokes(midi: MidiFile) -> np.ndarray:
    """Every pitched note at its sounding pitch."""
    struck = [_is_strike(track.messages).sum() for track in midi.tracks]
    check_size(notes=sum(struck))
    paired = [
        _paired(track, index, midi.resolution) for index, track in enumerate(midi.tracks) if struck[index]
    ]
    notes = np.concatenate([np.empty(0, KEYSTROKE), *paired])
    settings, pitched = _settings(midi), np.ones(len(notes), bool)
    for channel in np.unique(notes["channel"]).tolist():
        here = notes["channel"] == channel
        ticks, messages = notes["on"][here], settings[settings[:, 1] & 0xF == channel]
        programs = messages[messages[:, 1] & 0xF0 == PROGRAM][:, [0, 2]].tolist()
        controls = messages[messages[:, 1] & 0xF0 == CONTROL]
        pitched[here] = ~_at(ticks, _drum_kit(midi, controls, channel)).astype(bool)
        pitched[here] &= _at(ticks, programs) < FIRST_UNPITCHED_PROGRAM
        notes["pitch"][here] += _at(ticks, _coarse_tuning(controls))
    return notes[pitched & (notes["pitch"] >= 0) & (notes["pitch"] < 128)]


def pedal_presses(midi: MidiFile) -> dict[int, np.ndarray]:
    """For each channel that uses the sustain pedal, rows of the ticks at which it goes down and up."""
    settings = _settings(midi)
    pedal = settings[(settings[:, 1] & 0xF0 == CONTROL) & (settings[:, 2] == SUSTAIN)]
    end = max(track.end for track in midi.tracks)
    presses = {}
    for channel in np.unique(pedal[:, 1] & 0xF).tolist():
        ticks, _, _, depths = pedal[pedal[:, 1] & 0xF == channel].T
        moves = np.append(ticks, end)[np.diff(depths >= 64, prepend=False, append=False)]
        if len(moves):
            presses[channel] = moves.reshape(-1, 2)
    return presses


def _is_strike(messages: np.ndarray) -> np.ndarray:
    return (messages[:, 1] & 0xF0 == NOTE_ON) & (messages[:, 3] > 0)


def _settings(midi: MidiFile) -> np.ndarray:
    """The control and program changes of all tracks in order of time: a channel obeys them all."""
    rows = np.concatenate([np.empty((0, 4), int), *(track.messages for track in midi.tracks)])
    rows = rows[(rows[:, 1] >= CONTROL) & (rows[:, 1] < PROGRAM + 16)]
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _at(ticks: np.ndarray, changes: Changes) -> np.ndarray:
    """A setting's value at each tick: zero before its first change."""
    starts, values = np.array([(0, 0), *changes]).T
    return values[np.searchsorted(starts, ticks, side="right") - 1]


def _drum_kit(midi: MidiFile, controls: np.ndarray, channel: int) -> Changes:
    """Channel 10 is drums, and so is one made a rhythm part by Roland GS or given a drum bank."""
    changes = [(0, int(channel == DRUM_CHANNEL))]
    exclusive = midi.metas(SYSEX)
    for tick, data in exclusive:
        if (match := _GS_RHYTHM_PART.match(data)) and _GS_CHANNELS[match[1][0] & 0xF] == channel:
            changes.append((tick, match[2][0]))
    if channel != DRUM_CHANNEL:
        # Bank 127 is drums only in Yamaha's XG. In GS it holds pitched sounds.
        drum_banks = (120, 126, 127) if any(data.startswith(b"\x43") for _, data in exclusive) else (120,)
        banks = controls[controls[:, 2] == BANK]
        if np.isin(banks[:, 3], drum_banks).any():
            changes += [(tick, bank in drum_banks) for tick, _, _, bank in banks.tolist()]
    return sorted(changes, key=lambda change: change[0])


def _coarse_tuning(controls: np.ndarray) -> Changes:
    """Semitones, set by data entry while registered parameter (0, 2) is selected."""
    selected: dict[int, int] = {}
    changes = []
    for tick, _, control, value in controls[
        np.isin(controls[:, 2], (DATA_ENTRY, *NRPN, RPN_LOW, RPN_HIGH))
    ].tolist():
        if control in NRPN:
            selected.clear()
        elif control != DATA_ENTRY:
            selected[control] = value
        elif selected == {RPN_HIGH: 0, RPN_LOW: 2}:
            changes.append((tick, value - 64))
    return changes


def _paired(track: Track, index: int, resolution: float) -> np.ndarray:
    ticks, status, pitch, _ = track.messages.T
    keys = (status & 0xF) * 128 + pitch
    strikes = _is_strike(track.messages)
    releases = (status >= NOTE_OFF) & (status < NOTE_ON + 16) & ~strikes
    on_order, off_order = (
        np.flatnonzero(chosen)[np.argsort(keys[chosen], kind="stable")] for chosen in (strikes, releases)
    )
    notes = np.empty(len(on_order), KEYSTROKE)
    notes["on"], notes["pitch"], notes["channel"] = ticks[on_order], pitch[on_order], status[on_order] & 0xF
    notes["track"] = index
    on_keys, off_keys, offs = keys[on_order], keys[off_order], ticks[off_order]
    used = np.unique(on_keys)
    edges = (
        np.searchsorted(among, used, side).tolist()
        for among in (on_keys, off_keys)
        for side in ("left", "right")
    )
    for first, last, first_off, last_off in zip(*edges, strict=True):
        notes["off"][first:last] = _releases(notes["on"][first:last], offs[first_off:last_off])
    for channel in np.unique(notes["channel"][notes["off"] == _UNCLOSED]):
        here = notes["channel"] == channel
        silences = ticks[(status == CONTROL + channel) & np.isin(pitch, (ALL_SOUND_OFF, ALL_NOTES_OFF))]
        notes["off"][here] = _closed(notes["on"][here], notes["off"][here], silences, track.end, resolution)
    return notes


def _releases(ons: np.ndarray, offs: np.ndarray) -> np.ndarray:
    """When each stroke of one key ends: first in, first out, if the two balance."""
    if len(ons) == len(offs) and (offs >= ons).all():
        return offs
    # A lost or doubled message must not put every later note of this key out of step.
    never = np.iinfo(np.int64).max
    first_off = np.append(offs, never)[np.searchsorted(offs, ons, side="right")]
    next_on = np.append(ons, never)[np.searchsorted(ons, ons, side="right")]
    return np.where((first_off <= next_on) & (first_off < never), first_off, _UNCLOSED)


def _closed(
    ons: np.ndarray, offs: np.ndarray, silences: np.ndarray, end: int, resolution: float
) -> np.ndarray:
    """End an unclosed note with the notes struck with it, or else at the next stroke or all-notes-off."""
    moments, moment = np.unique(ons, return_inverse=True)
    companions = np.full(len(moments), _UNCLOSED)
    np.maximum.at(companions, moment, offs)
    whole_note = moments[-1] + round(4 * resolution)
    stops = np.union1d(
        np.append(moments, silences), [min(end, whole_note) if end > moments[-1] else whole_note]
    )
    guess = np.where(companions > moments, companions, stops[np.searchsorted(stops, moments, side="right")])
    return np.where(offs == _UNCLOSED, guess[moment], offs)
