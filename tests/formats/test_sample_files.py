"""Real files and the public test suites, against what each file says of itself."""

import re

import pytest

from chordpath.files import InputError
from chordpath.formats.pieces import SUFFIXES, read_piece

SCALE = [60, 62, 64, 65, 67, 69, 71, 72]
WITHOUT_NOTES = r"test-(all-gm-percussion|empty|silence|sysex-7e)|02a|02c|45a|45c|45d"


def distinct(piece):
    """music21 doubles a note that names no staff."""
    return {(round(onset, 2), pitch, spelling) for onset, _, pitch, spelling, _ in piece.notes.tolist()}


def test_every_sample_is_read_or_has_no_notes(shared):
    paths = [path for path in (shared / "files").rglob("*") if path.suffix in SUFFIXES]
    assert len(paths) > 90
    for path in paths:
        if re.match(WITHOUT_NOTES, path.name):
            with pytest.raises(InputError, match="has no pitched notes"):
                read_piece(path)
        else:
            assert read_piece(path).performed == ("live" in path.name), path


@pytest.mark.parametrize(
    ("pattern", "pitches"),
    [
        *[(f"test-{name}*", SCALE) for name in ("c-major", "non-midi", "rpn", "running", "smpte", "vlq")],
        ("test-sysex-gs*", [48, 52, 55, 60]),
        ("72[bd]-*", [72] * 11),
        ("72a-*", sorted(SCALE * 3)),
        ("21f-*", [62, 66, 69]),
        ("73a-*", [52, 45]),
    ],
)
def test_suite_cases_sound_as_they_say(shared, pattern, pitches):
    paths = list((shared / "files/conformance").rglob(pattern))
    assert paths
    for path in paths:
        assert read_piece(path).notes["pitch"].tolist() == pitches, path


def test_the_musicxml_suite_agrees_with_music21(shared):
    from music21 import converter

    for path in sorted((shared / "files/conformance/musicxml").iterdir()):
        if not re.match(f"{WITHOUT_NOTES}|21f", path.name):  # music21 breaks up the chord of 21f.
            music = converter.parse(path, forceSource=True)
            assert distinct(read_piece(path)) == distinct(read_piece(music)), path


def test_lilypond_starts_a_pickup_on_the_bar_line(shared):
    measures = read_piece(shared / "files/midi/lilypond_schumann_traeumerei.mid").measures
    assert measures[["onset", "number"]][:2].tolist() == [(0, 0), (1, 1)]
