"""MEI by its guidelines."""

import re

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.formats.pieces import read_piece


def notes(text):
    """`c4:8` is an eighth on middle C. What is in angle brackets stays, and `{...}` are more attributes."""

    def note(match):
        value = f' dur="{match[3]}"' if match[3] else ""
        return f'<note pname="{match[1]}" oct="{match[2]}"{value} {match[4] or ""}/>'

    return re.sub(r"(?<![\w\"#])([a-g])(\d)(?::(\w+))?(?:\{(.*?)\})?", note, text)


def bar(*staves, beside=""):
    layers = (f'<staff n="{n}"><layer>{notes(staff)}</layer></staff>' for n, staff in enumerate(staves, 1))
    return f"<measure>{''.join(layers)}{beside}</measure>"


def music(*bars, score='meter.count="2" meter.unit="4"', staves=("",)):
    group = "".join(f'<staffDef n="{n}" {settings}/>' for n, settings in enumerate(staves, 1))
    return f"<scoreDef {score}><staffGrp>{group}</staffGrp></scoreDef><section>{''.join(bars)}</section>"


@pytest.fixture
def read(tmp_path):
    def read(*movements):
        wrapped = (each if each.startswith("<parts") else f"<score>{each}</score>" for each in movements)
        body = "".join(f"<mdiv>{each}</mdiv>" for each in wrapped)
        (tmp_path / "piece.mei").write_text(f"<mei><music><body>{body}</body></music></mei>")
        return read_piece(tmp_path / "piece.mei")

    return read


def struck(piece):
    return " ".join(f"{pitch}@{onset:.3g}" for onset, pitch in piece.notes[["onset", "pitch"]].tolist())


SPAN = '<tupletSpan num="3" numbase="{}" startid="#x" endid="#y"/>'
MARKED = 'c4:8{xml:id="x" tuplet="i1"} d4:8{tuplet="m1"} e4:8{xml:id="y" tuplet="t1"} f4:4'
TRIPLET = "60@0 62@0.333 64@0.667 65@1"


@pytest.mark.parametrize(
    ("first", "right"),
    [
        (bar("<beam>c4:8 <space/> e4:8 <space/></beam>"), "60@0 64@1"),
        (bar("c4:8 <space/> e4:8"), "60@0 64@1.5"),
        (bar("c4:4 <space/> e4:4"), "60@0 64@1"),
        (bar('<rest dur="1"/>'), ""),
        (bar("c4:8 d4 e4 f4"), "60@0 62@0.5 64@1 65@1.5"),
        (bar(MARKED), TRIPLET),
        (bar(MARKED, beside=SPAN.format(2)), TRIPLET),
        (bar(MARKED, beside=SPAN.format(8)), TRIPLET),
        (bar(f'<tuplet num="3">{MARKED[:-5]}</tuplet> f4:4', beside=SPAN.format(2)), TRIPLET),
        (bar("<beam>c4:8 d4:8 e4:8</beam> f4:4"), TRIPLET),
        (bar('<note pname="c" oct="4" dur="4"><dot/></note> d4:8'), "60@0 62@1.5"),
        (bar("c4:8 d4:8 <beatRpt/>"), "60@0 62@0.5 60@1 62@1.5"),
        (bar("c4:4 <halfmRpt/>"), "60@0 60@1"),
        (bar('<beam xml:id="x">c4:8 d4:8</beam><beam copyof="#x"/>'), "60@0 62@0.5 60@1 62@1.5"),
        (bar('f4:4 <keySig sig="1s"/> f4:4'), "65@0 66@1"),
        (bar('<keySig><keyAccid pname="e" accid="f"/></keySig> b4:4 e4:4'), "71@0 63@1"),
        (bar("c4:4 d4:4", beside='<octave staff="1" dis="15" tstamp="2" tstamp2="0m+2"/>'), "60@0 86@1"),
        (
            bar('c4:4{xml:id="x" oct.ges="3"} d4:4{xml:id="y"}',
                beside='<octave dis="8" dis.place="below" startid="#x" endid="#y"/>'),
            "48@0 50@1",
        ),
    ],
)  # fmt: skip
def test_one_bar(read, first, right):
    assert struck(read(music(first, bar("g4:2")))) == f"{right} 67@2".strip()


def test_defaults_meter_signs_and_tempo(read):
    tempo = '<tempo mm="40" mm.unit="4" mm.dots="1"/>'
    bars = bar('<note pname="c"/>', beside=tempo), bar("d4 e4 f4 g4")
    piece = read(music(*bars, score='meter.sym="cut" dur.default="4" oct.default="5"'))
    assert struck(piece) == "72@0 62@1 64@2 65@3 67@4"
    assert piece.measures[["numerator", "denominator", "offset"]].tolist() == [(2, 2, 3), (2, 2, 0)]
    assert piece.seconds(np.array([3])).tolist() == [3]


@pytest.mark.parametrize(
    ("signs", "right"),
    [
        ([bar("<mRpt/>"), bar("<mRpt/>")], "62@4 62@6"),
        ([bar("<mRpt2/>"), bar("<mSpace/>")], "60@4 62@6"),
        ([bar('<multiRpt num="2"/>')], "60@4 62@6"),
    ],
)
def test_bar_repeat_signs(read, signs, right):
    assert struck(read(music(bar("c4:2"), bar("d4:2"), *signs, bar("g4:2")))) == f"60@0 62@2 {right} 67@8"


def test_a_transposing_staff_follows_the_key_of_the_score(read):
    clarinet, horn = 'keysig="2s" trans.semi="-2" trans.diat="-1"', 'keysig="0" trans.semi="-7"'
    both = bar("c5:2", "b4:2")
    bars = '<scoreDef keysig="0"/>', both, '<scoreDef keysig="1f"/>', both
    piece = read(music(*bars, score='meter.sym="common" keysig="0"', staves=(clarinet, horn)))
    assert struck(piece) == "64@0 71@0 64@2 70@2"


def test_parts_sound_together_and_each_mdiv_is_a_movement(read):
    parts = "".join(f"<part>{music(bar(first), bar('g4:2'))}</part>" for first in ("c4:2", "e4:2"))
    piece = read(f"<parts>{parts}</parts>", music(bar("d4:4"), bar("a4:2")))
    assert struck(piece) == "60@0 64@0 67@2 67@2 62@4 69@5"
    assert (piece.movements, piece.measures["offset"].tolist()) == ((0, 2), [0, 0, 1, 0])


def test_a_movement_with_other_staves_starts_afresh(read):
    first = music(bar("f4:2"), score='keysig="1s"', staves=['trans.semi="-2"'])
    assert struck(read(first, music(bar("f4:2")))) == "64@0 65@2"


def test_what_is_guessed_or_left_out_has_a_notice(read):
    ossia = f"<ossia><oStaff><layer>{notes('a4:2')}</layer></oStaff>{bar('c4:2')[9:-10]}</ossia>"
    piece = read(
        music(f"<measure>{ossia}</measure>", bar('b4:4{head.shape="slash"} d4:x e4:4'), bar("f4:2 g4:2"))
    )
    assert struck(piece) == "60@0 64@3 65@4 67@6"
    assert len(piece.measures) == 4
    for notice, word in zip(piece.notices, ["ossia", "slash", "impossible length", "divided"], strict=True):
        assert word in notice


def test_copies_cannot_grow_without_end(read):
    with pytest.raises(InputError, match="copy of what it is part of"):
        read(music(bar('<beam xml:id="x">c4:8 <beam copyof="#x"/></beam>')))


def test_few_bars_of_the_public_samples_are_too_long(shared):
    measures = np.concatenate([read_piece(path).measures for path in (shared / "corpora/mei").glob("*.mei")])
    assert np.mean(measures["duration"] > 4 * measures["numerator"] / measures["denominator"] + 1e-3) < 0.01
