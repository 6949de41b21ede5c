from itertools import pairwise

import pytest
from music21 import corpus

from chordpath import Analysis
from chordpath.formats.pieces import read_piece
from chordpath.music.label import Key, Span
from chordpath.music.numeral import parse_numeral

# Number, meter, and the notes of the two parts with their lengths in sixteenths.
BARS = [
    (0, (3, 4), "G4:4", "G2:4"),
    (1, None, "E5:4 F5:2 D5:2 B4:4", "C3:12"),
    (2, None, "C5:8", "C3:8"),
    (2, None, "G#4:4", "E3:4"),
    (3, (3, 8), "A4:2 B4:2 G#4:2", "A2:6"),
    (4, (2, 4), "A4:8 D5:4 C5:4", "A2:16"),
]
LABELS = [
    (0, "C", "V"),
    (1, "C", "I"),
    (2.5, "C", "viiø43"),
    (4, "C", "I"),
    (6, "a", "V"),
    (7, "a", "i"),
    (8, "a", "V65/iv"),
    (11.5, "a", "Ger65"),
]


def part(column, sixteenths_a_division):
    text = ""
    for index, bar in enumerate(BARS):
        text += f'<measure number="{bar[0]}"><attributes>'
        text += f"<divisions>{4 // sixteenths_a_division}</divisions>" * (index == 0)
        text += "<time><beats>{}</beats><beat-type>{}</beat-type></time>".format(*bar[1]) if bar[1] else ""
        text += "</attributes>"
        for name, length in (word.split(":") for word in bar[column].split()):
            text += f"<note><pitch><step>{name[0]}</step><alter>{name.count('#')}</alter>"
            text += f"<octave>{name[-1]}</octave></pitch>"
            text += f"<duration>{int(length) / sixteenths_a_division:g}</duration></note>"
        text += "</measure>"
    return text


@pytest.fixture
def awkward(tmp_path):
    """A labelled score with a pickup, a split bar, 3/8, an overlong bar, and changes over a held bass."""
    path = tmp_path / "awkward.xml"
    path.write_text(
        "<score-partwise><!-- mine --><work><work-title>&lt;/title>&lt;b>Air &amp; ü</work-title></work>"
        '<part-list><score-part id="A"><part-name>Flute</part-name></score-part>'
        '<score-part id="B"><part-name>Cello</part-name></score-part></part-list>'
        f'<part id="A">{part(2, 1)}</part><part id="B">{part(3, 4)}</part></score-partwise>',
        encoding="utf-8",
    )
    piece = read_piece(path)
    spans = [
        Span(onset, end - onset, parse_numeral(text, Key.parse(key)), 0.9)
        for (onset, key, text), (end, *_) in pairwise([*LABELS, (piece.end,)])
    ]
    spans[2] = spans[2]._replace(confidence=0.3, runners_up=((parse_numeral("V42", Key.parse("C")), 0.25),))
    return Analysis(piece, spans, path)


@pytest.fixture(scope="session")
def chorale():
    return corpus.getWork("bach/bwv66.6")
