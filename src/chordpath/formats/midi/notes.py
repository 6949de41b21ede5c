"""MIDI messages to pitched notes, in ticks: strokes paired with releases, without drums or key switches."""

import re
from typing import NamedTuple

import numpy as np

from chordpath.files import counted
from chordpath.formats.limits import check_size
from chordpath.formats.midi.channels import SOSTENUTO, SUSTAIN, channels_of
from chordpath.formats.midi.smf import NOTE_OFF, NOTE_ON, MidiFile

# The channel is 16 * port + channel.
KEYSTROKE = np.dtype([(name, "i8") for name in ("on", "off", "pitch", "velocity", "channel", "track")])
FIRST_UNPITCHED_PROGRAM = 115  # Woodblock, drums and sound effects end the General MIDI list.
TUNED_PERCUSSION = (*range(8, 16), 47, 108, 114)  # Programs: mallets, timpani, kalimba, steel drums.
KICKS, SNARES, CYMBALS = (35, 36), (37, 38, 39, 40), (42, 44, 46, 49, 51, 57)  # Keys of a General MIDI kit.
TIMEKEEPERS = (42, 44, 46, 51, 59)  # Hi-hats and ride cymbals, which an orchestra lacks.
LOWEST_KEY, HIGHEST_KEY = 21, 108  # Of a piano.
_DRUM_NAME = re.compile(
    r"\b(drum(s|set|kit|mer)?|perc(s|ussions?|usi[oó]n|ussione?)?|kick|snare|hi ?hats?|hats|cymbals?"
    r"|toms|claps?|shakers?|tambourine|cowbell|congas?|bongos?|schlagzeug|batterie|batt?er[ií]a"
    r"|(ez|superior)drummer)\b|ドラム"
)
_PITCHED_NAME = re.compile(
    r"steel|tuned|pitched|melod|chromatic|mallet|timp|kettle|marimba|vib|xylo|glock|bell\b(?<!cowbell)|piano|keys"
    r"|organ|guitar|synth(?! drum)|string|pad\b(?<!drum pad)|lead|chord|vo(ice|cal)|bass(?! ?drum)"
)
_UNCLOSED = -1
_NEVER = np.iinfo(np.int64).max


class Keystrokes(NamedTuple):
    pitched: np.ndarray  # Each at its sounding pitch.
    notices: list[str]  # One for each kind of note that was left out by judgement.
    drum_kit: bool  # Whether one keeps time in at least a third of the music.


def keystrokes(midi: MidiFile) -> Keystrokes:
    struck = [_is_strike(track.messages).sum() for track in midi.tracks]
    check_size(notes=sum(struck))
    paired = [_paired(midi, index) for index, count in enumerate(struck) if count]
    notes = np.concatenate([np.empty(0, KEYSTROKE), *paired])
    drums, programs, tuning = np.zeros((3, len(notes)), int)
    last = notes["off"].max(initial=0)
    numbers, groups = _groups(notes["channel"])
    for channel, here in zip(channels_of(midi, numbers).values(), groups, strict=True):
        ticks, silences = notes["on"][here], np.append(channel.silences(), _NEVER)
        notes["off"][here] = np.minimum(
            notes["off"][here], silences[np.searchsorted(silences, ticks, "right")]
        )
        notes["off"][here] = _held(notes[here], channel.presses(SOSTENUTO).clip(max=last))
        drums[here], programs[here] = channel.plays_drums(ticks), channel.program(ticks)
        tuning[here] = channel.tuning(ticks)
    pitched = drums == 0
    pitched[drums == 0], notices = _pitched(midi, notes[pitched], programs[pitched])
    wholes = midi.quarters(notes["on"]) // 4
    in_time = np.isin(np.unique(wholes[pitched]), wholes[~pitched & np.isin(notes["pitch"], TIMEKEEPERS)])
    notes["pitch"] += tuning
    playable = pitched & (notes["pitch"] >= 0) & (notes["pitch"] < 128)
    return Keystrokes(notes[playable], notices, 3 * int(in_time.sum()) >= max(len(in_time), 1))


def pedal_presses(midi: MidiFile, channels: np.ndarray) -> dict[int, np.ndarray]:
    """For each of these channels with a sustain pedal, rows of the ticks at which it goes down and up."""
    presses = {
        number: channel.presses(SUSTAIN) for number, channel in channels_of(midi, np.unique(channels)).items()
    }
    return {number: rows for number, rows in presses.items() if len(rows)}


def _groups(keys: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct keys, and where each is."""
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return distinct, np.split(order, firsts)[1:]


def _pitched(midi: MidiFile, notes: np.ndarray, programs: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Which notes are music, where no channel says that they are drums. Sequencers do not need it to."""
    effects = programs >= FIRST_UNPITCHED_PROGRAM
    drums, switches = effects.copy(), np.zeros(len(notes), bool)
    for here in _groups(notes["track"] << 16 | notes["channel"])[1]:
        own = notes[here]
        # The name of the only track is the title.
        name = re.sub(r"[\W\d_]+", " ", midi.tracks[own["track"][0]].name.casefold()) * (len(midi.tracks) > 1)
        named = _DRUM_NAME.search(name) and not _PITCHED_NAME.search(name)
        if (named and programs[here[0]] not in TUNED_PERCUSSION) or _plays_a_kit(own):
            drums[here] = True
        else:
            switches[here] = _key_switches(own, midi.resolution)
    if (drums | switches).all():  # A guess never costs the whole piece.
        drums, switches = effects, np.zeros_like(switches)

    def where(chosen: np.ndarray) -> str:
        if len(midi.tracks) == 1:
            return ", ".join(f"channel {channel % 16 + 1}" for channel in np.unique(notes["channel"][chosen]))
        names = {index: midi.tracks[index].name for index in np.unique(notes["track"][chosen]).tolist()}
        return ", ".join(f"track {name or index + 1!r}" for index, name in names.items())

    kinds = {"drums or sound effects": drums, "key switches, beyond the range of the music": switches}
    notices = [
        f"left out {counted(chosen.sum(), 'note')} of {where(chosen)} as {kind}"
        for kind, chosen in kinds.items()
        if chosen.any()
    ]
    return ~(drums | switches), notices


def _plays_a_kit(notes: np.ndarray) -> bool:
    """Nearly all keys are those of kick, snare and cymbal, and cymbals are struck along with both others."""
    if len(notes) < 16 or np.median(notes["pitch"]) > max(CYMBALS):
        return False
    kicks, snares, cymbals = (notes["on"][np.isin(notes["pitch"], keys)] for keys in (KICKS, SNARES, CYMBALS))
    together = min(np.isin(kicks, cymbals).sum(), np.isin(snares, cymbals).sum())
    return len(kicks) + len(snares) + len(cymbals) >= 0.9 * len(notes) and int(together) >= 0.05 * len(notes)


def _key_switches(notes: np.ndarray, resolution: float) -> np.ndarray:
    """Notes that choose a sampler's articulation. They lie outside its range, with a gap to the music."""
    pitches, lengths = notes["pitch"], notes["off"] - notes["on"]
    used = np.unique(pitches)
    switches = pitches < 12
    for gap in np.flatnonzero(np.diff(used) > 7).tolist():
        below, above = used[gap], used[gap + 1]
        low = pitches <= below
        # Within the piano's range they also are brief, on neighbouring keys, and far from longer notes.
        if below < LOWEST_KEY or (
            below < 36
            and above - below >= 19
            and 1 in np.diff(used[: gap + 1])
            and lengths[low].max() <= min(resolution, np.median(lengths[~low])) / 2
        ):
            switches |= low
        elif above > HIGHEST_KEY and above - below > 12:
            switches |= ~low
    return switches


def _held(notes: np.ndarray, presses: np.ndarray) -> np.ndarray:
    """When notes end under the sostenuto pedal, which holds the keys that are down as it is pressed."""
    if not len(presses):
        return notes["off"]
    downs, lifts = presses.T
    press = np.searchsorted(downs, notes["off"]) - 1
    caught = (press >= 0) & (downs[press] >= notes["on"])
    return np.where(caught, np.maximum(notes["off"], lifts[press]), notes["off"])


def _is_strike(messages: np.ndarray) -> np.ndarray:
    return (messages[:, 1] & 0xF0 == NOTE_ON) & (messages[:, 3] > 0)


def _paired(midi: MidiFile, index: int) -> np.ndarray:
    track = midi.tracks[index]
    ticks, status, pitch, _ = track.messages.T
    keys = (status & 0xF) * 128 + pitch
    strikes = _is_strike(track.messages)
    releases = (status >= NOTE_OFF) & (status < NOTE_ON + 16) & ~strikes
    on_order, off_order = (
        np.flatnonzero(chosen)[np.argsort(keys[chosen], kind="stable")] for chosen in (strikes, releases)
    )
    notes = np.empty(len(on_order), KEYSTROKE)
    notes["on"], notes["pitch"], notes["channel"] = ticks[on_order], pitch[on_order], status[on_order] & 0xF
    notes["velocity"], notes["track"] = track.messages[on_order, 3], index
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
        notes["off"][here] = _closed(notes["on"][here], notes["off"][here], track.end, midi.resolution)
    notes["channel"] += 16 * midi.ports(track, notes["on"])
    return notes


def _releases(ons: np.ndarray, offs: np.ndarray) -> np.ndarray:
    """When each stroke of one key ends: first in, first out, if the two balance."""
    if len(ons) == len(offs) and (offs >= ons).all():
        return offs
    # A lost or doubled message must not put every later note of this key out of step.
    first_off = np.append(offs, _NEVER)[np.searchsorted(offs, ons, side="right")]
    next_on = np.append(ons, _NEVER)[np.searchsorted(ons, ons, side="right")]
    return np.where((first_off <= next_on) & (first_off < _NEVER), first_off, _UNCLOSED)


def _closed(ons: np.ndarray, offs: np.ndarray, end: int, resolution: float) -> np.ndarray:
    """End an unclosed note with the notes struck with it, or else at the next stroke."""
    moments, moment = np.unique(ons, return_inverse=True)
    companions = np.full(len(moments), _UNCLOSED)
    np.maximum.at(companions, moment, offs)
    whole_note = moments[-1] + round(4 * resolution)
    stops = np.union1d(moments, [min(end, whole_note) if end > moments[-1] else whole_note])
    guess = np.where(companions > moments, companions, stops[np.searchsorted(stops, moments, side="right")])
    return np.where(offs == _UNCLOSED, guess[moment], offs)
