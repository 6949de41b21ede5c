"""Kern, MEI and ABC: one phrase in each, then what is particular to each."""

import random

import pytest

from chordpath.files import InputError
from chordpath.formats.pieces import read_piece

KERN = """!!!OTL: Phrase
**kern	**dynam	**kern
*k[f#]	*	*k[f#]
*M3/4	*	*M3/4
4r	p	4d
=1	=1	=1
*>A	*	*>A
2.G 2.B	.	12f#
.	.	12cc#
.	.	12cc#
.	.	8qa
.	.	[2g
=2	=2	=2
*>A1	*	*>A1
2.C	.	4g]
.	.	2f
==	==	==
*-	*-	*-
"""
ABC = """X:1
T:Phrase
M:3/4
L:1/4
V:1
V:2
K:G
[V:1] "D7"D | (3F/^c/c/ {A}!trill!G2- |1 % a comment
[V:2] z | [G,B,]3 |1
V:1
G =F2 :|
w: a bad face
V:2
C,3 :|

Collected at a dance.
"""
MEI = """<mei xmlns="http://www.music-encoding.org/ns/mei">
<meiHead><titleStmt><title>Phrase</title></titleStmt></meiHead><music><body><mdiv><score>
<scoreDef keysig="1s"><meterSig count="3" unit="4"/>
<staffGrp><staffDef n="1"/><staffDef n="2"/></staffGrp></scoreDef>
<section><measure n="0"><staff n="1"><layer><note pname="d" oct="4" dur="4"/></layer></staff>
<staff n="2"><layer><mRest/></layer></staff></measure>
<measure n="1"><staff n="1"><layer><tuplet num="3" numbase="2"><beam><note pname="f" oct="4" dur="8"/>
<note pname="c" oct="5" dur="8"><accid accid="s"/></note><note pname="c" oct="5" dur="8"/></beam></tuplet>
<note pname="a" oct="4" dur="8" grace="acc"/><note xml:id="held" pname="g" oct="4" dur="2"/></layer></staff>
<staff n="2"><layer><bTrem>
<chord dur="2" dots="1"><note pname="g" oct="3"/><note pname="b" oct="3"/></chord></bTrem>
</layer></staff><tie startid="#held"/></measure>
<ending n="1"><measure n="2"><staff n="1"><layer><note pname="g" oct="4" dur="4"/>
<choice><sic><note pname="e" oct="4" dur="2"/></sic>
<corr><note pname="f" oct="4" dur="2" accid="n"/></corr></choice>
</layer></staff>
<staff n="2"><layer><note pname="c" oct="3" dur="2" dots="1"/></layer></staff></measure></ending>
</section></score></mdiv></body></music></mei>"""
PHRASES = {"krn": KERN, "abc": ABC, "mei": MEI}


@pytest.fixture
def read(tmp_path):
    def read(suffix, text):
        (tmp_path / f"piece.{suffix}").write_text(text, "utf-8")
        return read_piece(tmp_path / f"piece.{suffix}")

    return read


def heard(piece):
    return [(round(on, 2), round(length, 2), pitch) for on, length, pitch, _, _ in piece.notes.tolist()]


@pytest.mark.parametrize("suffix", PHRASES)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "Windows"]
)
def test_one_phrase_in_each_format(read, suffix, saved):
    piece = read(suffix, saved(PHRASES[suffix]))
    assert heard(piece) == [
        *[(0, 1, 62), (1, 3, 55), (1, 3, 59), (1, 0.33, 66), (1.33, 0.33, 73), (1.67, 0.33, 73)],
        *[(2, 3, 67), (2, 0, 69), (4, 3, 48), (5, 2, 65)],
    ]
    assert piece.notes["spelling"].tolist() == [2, 1, 5, 6, 7, 7, 1, 3, 0, -1]
    assert piece.notes["part"].tolist() == [0, 1, 1, 0, 0, 0, 0, 0, 1, 0]
    assert piece.measures.tolist() == [
        (0, 1, 0, 0, 3, 4, 2, 1),
        (1, 3, 1, 0, 3, 4, 0, 1),
        (4, 3, 2, 1, 3, 4, 0, 1),
    ]
    assert piece.title == "Phrase"


def test_kern_keeps_the_notes_of_nested_splits(read):
    rows = ["**kern", "=1", "*^", "2C\t4e", "*\t*^", ".\t4g\t4cc", "*v\t*v\t*v", "2D", "*-"]
    assert heard(read("krn", "\n".join(rows))) == [(0, 2, 48), (0, 1, 64), (1, 1, 67), (1, 1, 72), (2, 2, 50)]


@pytest.mark.parametrize(("meter", "right"), [("3/3%2", (2, 1)), ("2/0", (4, 1)), ("3+2/8", (5, 8))])
def test_kern_meters(read, meter, right):
    piece = read("krn", f"**kern\n*M4/4\n=1\n1c\n*M{meter}\n=2\n0d\n*-")
    assert piece.measures[["numerator", "denominator"]].tolist() == [(4, 4), right]


def test_kern_leaves_out_unpitched_notes_and_second_readings(read):
    rows = ["**kern", "4Rf", "*^", "*S/sic\t*S/ossia", "4c\t4d", "*v\t*v", "4e", "*-"]
    piece = read("krn", "\n".join(rows))
    assert heard(piece) == [(1, 1, 60), (2, 1, 64)]
    assert "ossia" in piece.notices[0]


def test_kern_spines_that_open_again_are_a_movement(read):
    piece = read("krn", KERN * 2)
    assert piece.movements == (0, 3)
    assert piece.measures[["number", "offset"]].tolist() == [(0, 2), (1, 0), (2, 0)] * 2


def test_abc_overlays_broken_rhythm_modes_and_rests(read):
    piece = read("abc", "M:2/4\nL:1/4\nK:D dor\nF>B & [^CE]2- |\n\n[CE]2 | Z2 | [K:Bb] B2 |")
    assert heard(piece) == [(0, 4, 61), (0, 4, 64), (0, 1.5, 65), (1.5, 0.5, 71), (8, 2, 70)]


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("krn", "hello", "is not Humdrum"),
        ("krn", KERN.replace("4r\tp", "4r"), "line 5: has 2 columns where 3 spines are open"),
        ("krn", KERN.rpartition("==")[0] + "==", "cut short"),
        ("abc", "a bad face", "is not ABC"),
        ("abc", ABC * 2, "holds 2 tunes"),
        ("abc", "K:C\nC|Z999999|", "more than 50,000 measures"),
        ("mei", "<html/>", "is not MEI"),
        ("mei", MEI.replace("<mRest/>", '<beam copyof="#gone"/>'), "line 6: <beam> is a copy of 'gone'"),
        ("pdf", "%PDF", "is not a kind of file that can be read"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals_name_the_file_and_the_cause(read, suffix, text, cause):
    with pytest.raises(InputError, match=rf"piece\.{suffix}: .*{cause}"):
        read(suffix, text)


@pytest.mark.parametrize("suffix", PHRASES)
def test_a_typing_slip_gives_a_piece_or_a_refusal(read, suffix):
    chance, text = random.Random(0), PHRASES[suffix]
    for _ in range(300):
        place = chance.randrange(len(text))
        try:
            piece = read(suffix, text[:place] + chance.choice(["", "0", "-", *text]) + text[place + 1 :])
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert piece.end > 0
