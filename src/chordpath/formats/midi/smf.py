"""The bytes of a Standard MIDI File as tracks of timed events, and back. Knows nothing of notes or bars.

The parser is our own because real files break the standard in ways that stop the usual libraries or make them
lose notes: running status across other events, stray bytes, unknown chunks and impossible key signatures.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from chordpath.files import InputError
from chordpath.formats.limits import check_size, read_bytes, text_of

MAX_MEGABYTES = 16
NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, SYSEX = 0x80, 0x90, 0xB0, 0xC0, 0xF0
TRACK_NAME, INSTRUMENT_NAME, MARKER, CUE, END_OF_TRACK = 0x03, 0x04, 0x06, 0x07, 0x2F
DEVICE_NAME, PORT = 0x09, 0x21
SET_TEMPO, TIME_SIGNATURE, KEY_SIGNATURE = 0x51, 0x58, 0x59
DRUM_CHANNEL = 9
_STRAY_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}


@dataclass(frozen=True, eq=False)
class Track:
    data: bytes  # The body of its chunk, as in the file.
    start: int  # Zero, except in format 2, where each track follows the one before.
    end: int
    messages: np.ndarray  # Rows of tick, status, first and second data byte.
    metas: list[tuple[int, int, bytes]]  # Tick, kind (or SYSEX), payload.

    @cached_property
    def name(self) -> str:
        names = (
            data for wanted in (TRACK_NAME, INSTRUMENT_NAME) for _, kind, data in self.metas if kind == wanted
        )
        text = text_of(next(filter(None, names), b"")[:1000])
        return "".join(letter if letter.isprintable() else " " for letter in text).strip()


@dataclass(frozen=True, eq=False)
class MidiFile:
    format: int
    division: int  # As in the header: ticks a quarter or, with the top bit set, SMPTE frames and ticks.
    tracks: list[Track]

    def metas(self, kind: int) -> list[tuple[int, bytes]]:
        """The tick and payload of every meta event of a kind, in order of time."""
        found = [
            (tick, data) for track in self.tracks for tick, its_kind, data in track.metas if its_kind == kind
        ]
        return sorted(found, key=lambda event: event[0])

    def ports(self, track: Track, ticks: np.ndarray) -> np.ndarray:
        """The port that a track plays on at each tick. Each port has sixteen channels of its own."""
        changes = [(tick, data[0]) for tick, kind, data in track.metas if kind == PORT and data] or [
            (tick, self._devices[data]) for tick, kind, data in track.metas if kind == DEVICE_NAME
        ]
        starts, ports = np.array(changes or [(0, 0)]).T
        return ports[(np.searchsorted(starts, ticks, side="right") - 1).clip(min=0)]

    @cached_property
    def _devices(self) -> dict[bytes, int]:
        names = dict.fromkeys(data for _, data in self.metas(DEVICE_NAME))
        return {name: port % 256 for port, name in enumerate(names)}

    @cached_property
    def tempos(self) -> dict[int, float]:
        """Seconds a quarter from each tick on."""
        changes = ((tick, int.from_bytes(data[:3]) / 1e6) for tick, data in self.metas(SET_TEMPO))
        return {0: 0.5} | {tick: seconds for tick, seconds in changes if seconds}

    @cached_property
    def _clock(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Stretches of time: their first tick, their first quarter, and their ticks a quarter."""
        if self.division < 0x8000:
            return np.zeros(1), np.zeros(1), np.array([float(self.division)])
        frames = 256 - (self.division >> 8)
        ticks_a_second = (30_000 / 1001 if frames == 29 else frames) * (self.division & 0xFF)
        ticks = np.array(list(self.tempos), float)
        rates = ticks_a_second * np.array(list(self.tempos.values()))
        return ticks, np.concatenate([[0.0], np.cumsum(np.diff(ticks) / rates[:-1])]), rates

    @property
    def resolution(self) -> float:
        """Ticks a quarter; in SMPTE time, at the fastest tempo."""
        return float(self._clock[2].min())

    def quarters(self, ticks: np.ndarray) -> np.ndarray:
        starts, quarters, rates = self._clock
        index = np.searchsorted(starts, ticks, side="right") - 1
        return quarters[index] + (ticks - starts[index]) / rates[index]

    @cached_property
    def _timing(self) -> tuple[np.ndarray, np.ndarray]:
        """Ticks, and their seconds: at each change of tempo, and far beyond the end."""
        ticks = np.array([*self.tempos, max(self.tempos) + 2**40])
        return ticks, np.append(0, np.cumsum(np.diff(self.quarters(ticks)) * [*self.tempos.values()]))

    def seconds(self, ticks: np.ndarray) -> np.ndarray:
        return np.interp(ticks, *self._timing)

    def ticks_at(self, seconds: np.ndarray) -> np.ndarray:
        return np.rint(np.interp(seconds, *self._timing[::-1])).astype(int)


def open_midi(path: Path) -> MidiFile:
    data = read_bytes(path, MAX_MEGABYTES)
    header = data.find(b"MThd", 0, 4096)  # A RIFF or MacBinary wrapper may come first.
    if header < 0:
        raise InputError("is not a MIDI file: it has no MThd header")
    if len(data) < header + 14:
        raise InputError("is cut short in its header")
    size, layout, promised, division = struct.unpack_from(">IHHH", data, header + 4)
    if not (division & 0xFF if division >= 0x8000 else division):
        raise InputError("has a time resolution of zero")
    tracks: list[Track] = []
    position = header + 8 + size
    while position + 8 <= len(data):
        name, size = struct.unpack_from(">4sI", data, position)
        body = position + 8
        if name == b"MTrk":
            start = tracks[-1].end if layout == 2 and tracks else 0
            tracks.append(_track(data[body : body + size], start, whole=body + size <= len(data)))
            check_size(parts=len(tracks))
            position = body + len(tracks[-1].data)
        elif name.isalnum() and body + size <= len(data):
            position = body + size
        elif (position := data.find(b"MTrk", position + 1)) < 0:
            break
    if len(tracks) < promised:
        raise InputError(f"is cut short: it has {len(tracks)} of its {promised} tracks")
    return MidiFile(layout, division, tracks)


def _track(data: bytes, start: int, *, whole: bool) -> Track:
    messages: list[int] = []
    metas = []
    tick, position, status, size = start, 0, 0, len(data)
    try:
        while position < size or not whole:
            delta = data[position]
            if delta < 0x80:
                position += 1
            else:
                delta, position = _quantity(data, position)
            tick += delta
            byte = data[position]
            if byte >= SYSEX:
                position += 1
                if byte in (0xFF, SYSEX, 0xF7):
                    kind = data[position] if byte == 0xFF else SYSEX
                    if kind == END_OF_TRACK:
                        data = data[: position + 1] + b"\0"
                        break
                    length, position = _quantity(data, position + (byte == 0xFF))
                    metas.append((tick, kind, data[position : position + length]))
                    position += length
                position += _STRAY_DATA_BYTES.get(byte, 0)
                continue
            if byte >= 0x80:
                status = byte
                position += 1
            if PROGRAM <= status < 0xE0:
                messages += (tick, status, data[position], 0)
                position += 1
            else:
                messages += (tick, status, data[position], data[position + 1])
                position += 2
    except IndexError:
        raise InputError("is cut short in the middle of a track") from None
    rows = np.array(messages, np.int64).reshape(-1, 4)
    rows[:, 2:] = rows[:, 2:].clip(max=127)
    return Track(data, start, tick, rows, metas)


def _quantity(data: bytes, position: int) -> tuple[int, int]:
    """A variable-length number, and the position after it."""
    value = 0
    for index in range(position, position + 5):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    raise InputError("is damaged: a time or length in a track never ends")


def _quantity_bytes(value: int) -> bytes:
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))


def meta(kind: int, payload: bytes) -> bytes:
    return bytes([0xFF, kind]) + _quantity_bytes(len(payload)) + payload


def track_bytes(events: Iterable[tuple[int, bytes]]) -> bytes:
    """The body of a track chunk from (tick, event). Events at one tick keep their order."""
    body, now = bytearray(), 0
    for tick, event in sorted(events, key=lambda timed: timed[0]):
        body += _quantity_bytes(tick - now) + event
        now = tick
    return bytes(body) + b"\0" + meta(END_OF_TRACK, b"")


def file_bytes(tracks: list[bytes], division: int) -> bytes:
    """A file of format 1 from the bodies of its tracks."""
    header = struct.pack(">4sIHHH", b"MThd", 6, 1, len(tracks), division)
    return header + b"".join(struct.pack(">4sI", b"MTrk", len(body)) + body for body in tracks)
