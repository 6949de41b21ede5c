import pytest

from chordpath.corpora.exercises import HELD_OUT, generate
from chordpath.music.label import ADDED_TONES
from chordpath.music.numeral import parse_numeral


@pytest.fixture(scope="module")
def exercises():
    return generate(600, seed=5)


def test_the_notes_are_those_of_the_labels(exercises):
    for each in exercises:
        notes = each.piece.notes[each.piece.notes["part"] == 0]  # Without any melody.
        for span in each.spans:
            under, label = notes[(notes["onset"] >= span.onset) & (notes["onset"] < span.end)], span.label
            tones = {*label.tones, label.bass, *(label.root + ADDED_TONES[name] for name in span.added)}
            assert tones - {label.root, label.root + 1} <= set(under["spelling"]) <= tones
            assert under["spelling"][under["pitch"].argmin()] == label.bass
            assert (under["pitch"] % 12 == under["spelling"] * 7 % 12).all()


def test_no_held_out_progression_is_generated(exercises):
    textbook = [each for each in exercises if each.style != "pop"]
    assert {each.style for each in exercises} == {"classical", "chorale", "pop"}
    for each in textbook:
        labels, key = [span.label for span in each.spans], each.spans[0].label.key
        kinds = (text.split() for text in HELD_OUT if text.startswith("i ") == key.minor)
        assert labels not in [[parse_numeral(numeral, key) for numeral in kind] for kind in kinds]
