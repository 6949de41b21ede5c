import random

import pytest

from chordpath import InputError, Key, numeral, symbol
from chordpath.viewer.edits import kind, typed_pins, with_pin

C = Key.parse("C")


def told(pin):
    chord = numeral(pin.label) if pin.label else pin.chord and symbol(pin.chord)
    return pin.key and str(pin.key), chord


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("V65/V", [("C", "V65/V")]),
        ("Fr43", [("C", "Fr43")]),
        ("F# minor: ii°6", [("f#", "iio6")]),
        ("F#m7b5", [(None, "F#m7b5")]),
        ("g:", [("g", None)]),
        ("g: D7", [("g", None), (None, "D7")]),
    ],
)
def test_typed_text_is_a_numeral_a_chord_or_a_key(text, expected):
    assert [told(pin) for pin in typed_pins(text, 0, 1, C)] == expected


@pytest.mark.parametrize("text", ["", "H7", "h: V", "N.C."])
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        typed_pins(text, 0, 1, C)


def test_each_moment_keeps_the_last_word_on_it():
    """Against a list of what has been said of each quarter note."""
    chance, pins, keys, chords = random.Random(16), (), [None] * 12, [None] * 12
    for _ in range(300):
        onset, end = sorted(chance.sample(range(13), 2))
        (new,) = typed_pins(chance.choice(["C: I", "G: I", "C: ii", "C:", "G:", "Am"]), onset, end, C)
        pins = with_pin(pins, new)
        for time in range(onset, end):
            keys[time] = new.key or keys[time]
            chords[time] = symbol(new.label or new.chord) if kind(new) == "chord" else chords[time]
        for time in range(12):
            here = [pin for pin in pins if pin.onset <= time < pin.end]
            assert [symbol(pin.label or pin.chord) for pin in here if kind(pin) == "chord"] == [
                chords[time]
            ] * bool(chords[time])
            assert {pin.key for pin in here} <= {None, keys[time]}
