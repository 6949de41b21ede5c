"""What an edit does to a piece's pins. A new pin takes its stretch from those that say otherwise."""

from collections.abc import Iterable, Iterator
from typing import Literal

from chordpath.files import InputError
from chordpath.formats.labels.statements import parse_chord, parse_key
from chordpath.music.degrees import POP, TYPED
from chordpath.music.label import Chord, Key, Label, Mark
from chordpath.music.piece import EPSILON


def kind(pin: Mark) -> Literal["chord", "key", "cadence"]:
    return "chord" if pin.label or pin.chord else "key" if pin.key else "cadence"


def in_order(pins: Iterable[Mark]) -> tuple[Mark, ...]:
    """Sorted, and with each cadence a pin of its own, so that it outlives a change of its chord."""
    apart = []
    for pin in pins:
        if kind(pin) != "cadence":
            apart.append(pin._replace(cadence=None))
        if pin.cadence is not None:
            apart.append(Mark(pin.onset, None, cadence=pin.cadence))
    return tuple(sorted(apart, key=lambda pin: (pin.onset, kind(pin))))


def typed_pins(text: str, onset: float, end: float, key: Key, pop: bool = False) -> list[Mark]:
    """The pins for `V65`, a numeral in `key`, for `Am7`, for `g:`, or for either chord after such a key."""
    name, colon, chord_text = (part.strip() for part in text.rpartition(":"))
    key_pins = [Mark(onset, key := parse_key(name), end=end)] if colon else []
    if colon and not chord_text:
        return key_pins
    chord = parse_chord(chord_text, key, POP if pop else TYPED)
    if isinstance(chord, Label):
        return [Mark(onset, key, chord, end=end)]
    if chord is None:
        raise InputError("every label needs a chord: merge this one with the label before it")
    return [*key_pins, Mark(onset, None, chord=chord, end=end)]


def with_pin(pins: Iterable[Mark], new: Mark) -> tuple[Mark, ...]:
    """`new`, which has an end, and what it leaves of the other pins."""
    return in_order([*(left for pin in pins for left in _beside(pin, new)), new])


def overlap(pin: Mark, other: Mark) -> bool:
    """A pin with no end lasts a moment."""
    ends = (max(each.end or 0, each.onset + 2 * EPSILON) for each in (pin, other))
    return max(pin.onset, other.onset) < min(ends) - EPSILON


def _beside(pin: Mark, new: Mark) -> Iterator[Mark]:
    assert new.end is not None
    other_key = pin.key and new.key and pin.key != new.key
    if not overlap(pin, new) or not (kind(pin) == kind(new) or other_key):
        yield pin
        return
    if pin.onset < new.onset - EPSILON:
        yield pin._replace(end=new.onset)
    if kind(new) == "key" and kind(pin) == "chord":  # The chord stays, and gets its numeral in the new key.
        chord = pin.chord or (pin.label and Chord(*pin.label[2:5]))
        yield Mark(max(pin.onset, new.onset), None, chord=chord, end=pin.end and min(pin.end, new.end))
    if pin.end and pin.end > new.end + EPSILON:
        yield pin._replace(onset=new.end)
