"""What the settings of a MIDI channel say at each tick: its sound, its tuning and its pedals.

A channel is numbered 16 * port + channel, from 0. It obeys the messages that any track sends to it.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from chordpath.formats.midi.smf import CONTROL, DRUM_CHANNEL, PROGRAM, SYSEX, MidiFile

BANK, DATA_ENTRY, SUSTAIN, SOSTENUTO = 0, 6, 64, 66
NRPN_LOW, NRPN_HIGH, RPN_LOW, RPN_HIGH = 98, 99, 100, 101
ALL_SOUND_OFF, RESET_CONTROLLERS, ALL_NOTES_OFF = 120, 121, 123  # The mode messages after 123 imply it.
DRUM_BANK, MELODIC_BANK = 120, 121  # Of General MIDI 2.
_GS_CHANNELS = (9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15)
# System exclusive messages of Roland's GS, Yamaha's XG and General MIDI 2.
_GS_RHYTHM_PART = re.compile(rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.DOTALL)
_XG_PART_MODE = re.compile(rb"\x43.\x4c\x08([\x00-\x0f])\x07(.)", re.DOTALL)
_MASTER_TUNING = re.compile(
    rb"(?:\x7f.\x04\x04.|\x41.\x42\x12\x40\x00\x05|\x43.\x4c\x00\x00\x06)(.)", re.DOTALL
)

Changes = list[tuple[int, int]]  # A setting's value from each tick on.


@dataclass(frozen=True, eq=False)
class Channel:
    number: int  # On its port.
    controls: np.ndarray  # Rows of tick, controller and value, in order of time.
    programs: Changes
    exclusive: list[tuple[int, bytes]]  # The system exclusive messages of its port.
    end: int  # Of the file.

    def program(self, ticks: np.ndarray) -> np.ndarray:
        return _at(ticks, self.programs)

    def plays_drums(self, ticks: np.ndarray) -> np.ndarray:
        """Channel 10 does and the others do not, until a bank or a system message says otherwise."""
        by_default = self.number == DRUM_CHANNEL
        changes = [(0, int(by_default))]
        for tick, data in self.exclusive:
            if (gs := _GS_RHYTHM_PART.match(data)) and _GS_CHANNELS[gs[1][0] & 0xF] == self.number:
                changes.append((tick, gs[2][0]))
            elif (xg := _XG_PART_MODE.match(data)) and xg[1][0] == self.number:
                changes.append((tick, xg[2][0]))
        # Bank 127 is drums only in XG. In GS it holds pitched sounds.
        is_xg = any(data.startswith(b"\x43") for _, data in self.exclusive)
        drum_banks = (DRUM_BANK, 126, 127) if is_xg else (DRUM_BANK,)
        banks = self._sent(BANK)
        if np.isin(banks[:, 2], (*drum_banks, MELODIC_BANK)).any():
            for tick, _, bank in banks.tolist():
                changes.append((tick, bank in drum_banks or (by_default and bank != MELODIC_BANK)))
        return _at(ticks, sorted(changes, key=lambda change: change[0])) > 0

    def tuning(self, ticks: np.ndarray) -> np.ndarray:
        """Semitones: the port's, and those entered while registered parameter (0, 2) is selected."""
        selected: dict[int, int] = {}
        own = []
        entries = self._sent(DATA_ENTRY, NRPN_LOW, NRPN_HIGH, RPN_LOW, RPN_HIGH, RESET_CONTROLLERS)
        for tick, control, value in entries.tolist():
            if control in (RPN_LOW, RPN_HIGH):
                selected[control] = value
            elif control != DATA_ENTRY:
                selected.clear()
            elif selected == {RPN_HIGH: 0, RPN_LOW: 2}:
                own.append((tick, value - 64))
        master = [
            (tick, match[1][0] - 64) for tick, data in self.exclusive if (match := _MASTER_TUNING.match(data))
        ]
        return _at(ticks, own) + _at(ticks, master)

    def presses(self, pedal: int) -> np.ndarray:
        """Rows of the ticks at which a pedal goes down and up."""
        ticks, controls, depths = self._sent(pedal, RESET_CONTROLLERS, ALL_SOUND_OFF).T
        down = (controls == pedal) & (depths >= 64)
        # All Sound Off stops what the sustain pedal holds, and leaves it where it was.
        before = np.maximum.accumulate(np.where(controls == ALL_SOUND_OFF, 0, np.arange(len(ticks))))
        states = np.column_stack([down, down[before] if pedal == SUSTAIN else down]).ravel()
        return np.append(ticks.repeat(2), self.end)[np.diff(states, prepend=False, append=False)].reshape(
            -1, 2
        )

    def silences(self) -> np.ndarray:
        """The ticks at which every key is released."""
        return self._sent(ALL_SOUND_OFF, *range(ALL_NOTES_OFF, 128))[:, 0]

    def _sent(self, *controllers: int) -> np.ndarray:
        wanted = np.zeros(128, bool)
        wanted[list(controllers)] = True
        return self.controls[wanted[self.controls[:, 1]]]


def channels_of(midi: MidiFile, numbers: np.ndarray) -> dict[int, Channel]:
    settings = [np.empty((0, 5), int)]
    exclusive = defaultdict(list)
    for track in midi.tracks:
        rows = track.messages[(track.messages[:, 1] >= CONTROL) & (track.messages[:, 1] < PROGRAM + 16)]
        settings.append(np.column_stack([rows, 16 * midi.ports(track, rows[:, 0]) + (rows[:, 1] & 0xF)]))
        sent = [(tick, data) for tick, kind, data in track.metas if kind == SYSEX]
        for port, message in zip(midi.ports(track, np.array([tick for tick, _ in sent])), sent, strict=True):
            exclusive[port].append(message)
    rows = np.concatenate(settings)
    rows = rows[np.lexsort((rows[:, 0], rows[:, 4]))]
    end = max((track.end for track in midi.tracks), default=0)
    channels = {}
    for number in numbers.tolist():
        own = rows[slice(*np.searchsorted(rows[:, 4], [number, number + 1]))]
        controls, programs = own[own[:, 1] < PROGRAM][:, [0, 2, 3]], own[own[:, 1] >= PROGRAM][:, [0, 2]]
        messages = sorted(exclusive[number // 16], key=lambda message: message[0])
        channels[number] = Channel(number % 16, controls, programs.tolist(), messages, end)
    return channels


def _at(ticks: np.ndarray, changes: Changes) -> np.ndarray:
    """A setting's value at each tick: zero before its first change."""
    starts, values = np.array([(0, 0), *changes]).T
    return values[np.searchsorted(starts, ticks, side="right") - 1]
