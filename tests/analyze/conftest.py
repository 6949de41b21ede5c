from itertools import cycle, pairwise
from random import Random

import numpy as np
import pytest
from music21 import corpus

from chordpath import Analysis
from chordpath.formats.pieces import read_piece
from chordpath.formats.score import Bar, lay_out
from chordpath.music.label import Key, Span
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import NOTE, Piece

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
    spans[3] = spans[3]._replace(cadence="PAC", cadence_confidence=0.82, phrase_end=True)
    spans[6] = spans[6]._replace(added=("b9",))
    return Analysis(piece, spans, path, style="classical")


def labelled(bars, labels, **details):
    """An analysis of one long note, from its bars and its (onset, key, numeral)."""
    measures = np.concatenate([lay_out(movement) for movement in bars])
    end = (ends := measures["duration"].cumsum())[-1]
    measures["onset"] = ends - measures["duration"]
    spans = [
        Span(onset, stop - onset, parse_numeral(text, Key.parse(key)))
        for (onset, key, text), (stop, *_) in pairwise([*labels, (end,)])
    ]
    return Analysis(Piece(np.array([(0, end, 60, 0, 0)], NOTE), measures, **details), spans)


@pytest.fixture
def two_movements():
    bars = [[Bar(0, "1", meter), Bar(0, "2")] for meter in ((4, 4), (3, 4))]
    return labelled(bars, [(0, "C", "V"), (4, "C", "I"), (8, "C", "IV"), (11, "C", "I")], movements=(0, 2))


@pytest.fixture
def every_quality():
    numerals = "I ii6 viio III+ V42 ii7 viiø65 viio7/V IVM7 Ger65 Fr43/V It6 V[no3][no5] Isus2 Vsus4 V7sus4"
    numerals += " Iadd6 ivadd6 imaj7 V+7 Cad64 IV/5 N6 bVII V7 Imaj7"
    labels = [(2 * index, "C", text) for index, text in enumerate(numerals.split())]
    analysis = labelled([[Bar(0, str(number), (4, 4)) for number in range(1, 14)]], labels)
    analysis.spans[-2:] = (
        analysis.spans[-2]._replace(added=("#9", "b13")),
        analysis.spans[-1]._replace(added=("9",)),
    )
    return analysis


@pytest.fixture
def ragged():
    """Random labels, often held through bars, over short and long bars in changing meters."""

    def analysis(seed):
        random, bars = Random(seed), []
        for number in range(seed % 2, 24):
            meter = (
                random.choice([(3, 4), (6, 8), (3, 8), (2, 2), (5, 8), (6, 4)]) if number % 6 < 2 else None
            )
            bars.append(
                Bar(random.choice([0] * 12 + [0.5, 1, 1.5, 7.25] + [1] * 20 * (not bars)), str(number), meter)
            )
        length = lay_out(bars)["duration"].sum()
        onsets = sorted(
            {random.choice([0, 0, 0.25]), *(random.randrange(int(length * 4)) / 4 for _ in range(16))}
        )
        names = cycle(["I", "V7", "ii6"])
        return labelled([bars], [(onset, random.choice("CCCa"), next(names)) for onset in onsets])

    return analysis


@pytest.fixture(scope="session")
def chorale():
    return corpus.getWork("bach/bwv66.6")
