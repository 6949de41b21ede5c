import zipfile

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.formats import xml_files
from chordpath.formats.pieces import read_piece
from chordpath.music.pitch import pitch_name

COMMON = (
    "<attributes><divisions>1</divisions><time><beats>4</beats><beat-type>4</beat-type></time></attributes>"
)


def note(name, duration, before="", after=""):
    alter = name.count("#") - name.count("b")
    pitch = f"<pitch><step>{name[0]}</step><alter>{alter}</alter><octave>{name[-1]}</octave></pitch>"
    length = f"<duration>{duration}</duration>" if duration else ""
    return f"<note>{before}{'<rest/>' if name == 'rest' else pitch}{length}{after}</note>"


def backup(duration):
    return f"<backup><duration>{duration}</duration></backup>"


def document(*parts, numbers=range(1, 99)):
    names = "".join(
        f'<score-part id="{n}"><part-name>Voice {n}</part-name></score-part>' for n in range(len(parts))
    )
    bodies = [
        "".join(f'<measure number="{n}">{bar}</measure>' for n, bar in zip(numbers, part, strict=False))
        for part in parts
    ]
    music = "".join(f'<part id="{n}">{body}</part>' for n, body in enumerate(bodies))
    return f"<score-partwise><part-list>{names}</part-list>{music}</score-partwise>"


SIMPLE = document([COMMON + note("C4", 4)])


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "piece.musicxml").write_text(text, encoding)
        return read_piece(tmp_path / "piece.musicxml")

    return read


def heard(piece):
    return piece.notes[["onset", "duration", "pitch"]].tolist()


def test_voices_chords_graces_and_cues(read):
    upper = (
        note("D5", 0, "<grace/>")
        + note("C5", 2)
        + note("E5", 2, "<chord/>")
        + note("A5", 1, "<cue/>")
        + note("G5", 1)
    )
    lower = backup(4) + "<forward><duration>1</duration></forward>" + note("Cb4", 3)
    piece = read(document([COMMON + upper + lower]))
    assert heard(piece) == [(0, 2, 72), (0, 0, 74), (0, 2, 76), (1, 3, 59), (3, 1, 79)]
    assert [pitch_name(spelling) for spelling in piece.notes["spelling"]] == ["C", "D", "E", "Cb", "G"]


def test_ties_join_across_bars_and_changing_divisions(read):
    start = '<tie type="start"/>'
    finer = "<attributes><divisions>8</divisions></attributes>"
    bars = [COMMON + note("C4", 4, after=start), finer + note("C4", 32, after='<tie type="stop"/>' + start)]
    bars += [note("C4", 8) + note("C4", 8, after=start) + note("rest", 8) + note("C4", 8)]
    assert heard(read(document(bars))) == [(0, 9, 60), (9, 1, 60), (11, 1, 60)]


def test_rounded_tuplets_do_not_drift(read):
    ratio = "<actual-notes>7</actual-notes><normal-notes>8</normal-notes>"
    seven = f"<type>eighth</type><time-modification>{ratio}</time-modification>"
    bar = note("C4", 274, after=seven) * 7 + backup(1918) + note("C3", 1920)
    piece = read(document([COMMON.replace(">1<", ">480<") + bar, bar]))
    np.testing.assert_allclose(piece.notes["onset"][piece.notes["pitch"] == 60], np.arange(14) * 4 / 7)
    assert piece.notes["onset"][piece.notes["pitch"] == 48].tolist() == [0, 4]


def test_pickups_split_bars_cadenzas_and_endings(read):
    def ending(number, kind):
        return f'<barline><ending number="{number}" type="{kind}"/></barline>'

    bars = [
        COMMON + note("G4", 1),
        note("C5", 3),
        note("G4", 1),
        ending(1, "start") + note("D5", 7),
        ending(1, "stop"),
    ]
    bars += [ending(2, "start") + note("C5", 4) + ending(2, "discontinue"), note("C5", 4)]
    measures = read(document(bars, numbers=[0, 1, "X1", 2, 3, "2a", 4])).measures
    assert measures["onset"].tolist() == [0, 1, 4, 5, 12, 16, 20]
    assert measures["number"].tolist() == [0, 1, 1, 2, 3, 2, 4]
    assert measures["offset"].tolist() == [3, 0, 3, 0, 0, 0, 0]
    assert measures["ending"].tolist() == [0, 0, 0, 1, 1, 2, 0]


def test_a_whole_rest_does_not_stretch_a_bar_of_three(read):
    three = COMMON.replace("<beats>4", "<beats>3")
    piece = read(document([three + note("rest", 4), note("E4", 3)], [three + note("C4", 3), note("C4", 3)]))
    assert piece.measures["onset"].tolist() == [0, 3]


def test_sounding_pitch_without_percussion(read):
    interval = "<diatonic>-1</diatonic><chromatic>-2</chromatic><octave-change>-1</octave-change>"
    shift = f"<transpose>{interval}</transpose>"
    clarinet = COMMON + f"<attributes><key><fifths>0</fifths></key>{shift}</attributes>" + note("F4", 4)
    drums = COMMON + "<attributes><clef><sign>percussion</sign></clef></attributes>" + note("C5", 4)
    piece = read(document([clarinet], [drums]))
    assert heard(piece) == [(0, 4, 51)]
    assert (pitch_name(piece.notes["spelling"][0]), piece.measures["signature"][0]) == ("Eb", -2)
    assert piece.parts == ("Voice 0", "Voice 1")


def attributes(text):
    return f"<attributes>{text}</attributes>"


def harmonic(role):
    return f"<notations><technical><harmonic><{role}-pitch/></harmonic></technical></notations>"


DOWN_A_TONE = attributes('<transpose number="1"><chromatic>-2</chromatic></transpose>')
SLASHES = attributes(
    '<measure-style><slash type="start"><except-voice>2</except-voice></slash></measure-style>'
)
OSSIA = attributes('<staff-details number="2"><staff-type>ossia</staff-type></staff-details>')
DIAMOND = "<notehead>diamond</notehead>"


@pytest.mark.parametrize(
    ("bar", "pitches", "notice"),
    [
        (note("C4", 2) + note("B4", 2, after="<notehead>slash</notehead>"), [60], "slash"),
        (SLASHES + note("B4", 2) + note("C4", 2, after="<voice>2</voice>"), [60], "slash"),
        (OSSIA + note("C4", 2) + note("D4", 2, after="<staff>2</staff>"), [60], "ossia"),
        (note("C4", 4) + note("D4", -1), [60], "1 note with an impossible length, in bar 1 of Voice 0 (D4,"),
        (note("C4", 2) + note("D4", 2).replace(">4<", ">255<"), [60], "impossible pitch"),
        (note("C4", 4) + note("F4", 4, "<chord/>", DIAMOND), [84], ""),
        (note("C4", 4) + note("G4", 4, "<chord/>", harmonic("touching")), [79], ""),
        (note("C4", 4, after=harmonic("base")) + note("C6", 4, "<chord/>", harmonic("sounding")), [84], ""),
        (note("C4", 4, after=DIAMOND), [60], ""),
        (DOWN_A_TONE + note("D4", 2) + attributes("<transpose/>") + note("D4", 2), [60, 62], ""),
        (attributes('<transpose><double above="yes"/></transpose>') + note("C4", 4), [60, 72], ""),
    ],
    ids=range(11),
)
def test_what_sounds(read, bar, pitches, notice):
    piece = read(document([COMMON + bar]))
    assert piece.notes["pitch"].tolist() == pitches
    assert [notice in line for line in piece.notices] == [True] * bool(notice)


def test_an_empty_bar_under_a_repeat_sign_repeats(read):
    start, stop = (
        attributes(f'<measure-style><measure-repeat type="{way}"/></measure-style>')
        for way in ("start", "stop")
    )
    bars = [COMMON + note("C4", 4), start + note("rest", 4), "", stop + note("rest", 4), note("D4", 4)]
    assert heard(read(document(bars))) == [(0, 4, 60), (4, 4, 60), (8, 4, 60), (16, 4, 62)]


def test_a_broken_chord_is_tied_over_its_gaps(read):
    start, stop = '<tie type="start"/>', '<tie type="stop"/>'
    bar = note("C4", 1, after=start) + note("E4", 1, after=start) + note("C4", 2, after=stop)
    assert heard(read(document([COMMON + bar + note("E4", 2, "<chord/>", stop)]))) == [(0, 4, 60), (1, 3, 64)]
    assert heard(read(document([COMMON + bar]))) == [(0, 1, 60), (1, 1, 64), (2, 2, 60)]


FINAL = "<barline><bar-style>light-heavy</bar-style></barline>"


@pytest.mark.parametrize(
    ("end", "start", "first_number", "movements"),
    [
        (FINAL, "", 1, (0, 4)),
        ("", COMMON, 1, (0, 4)),
        (FINAL, COMMON, 5, (0, 4)),
        (FINAL, "", 5, (0,)),
        ("", "", 1, (0,)),
        (
            "<direction><direction-type><words>Fine</words></direction-type></direction>" + FINAL,
            COMMON,
            5,
            (0,),
        ),
    ],
)
def test_a_movement_starts_afresh(read, end, start, first_number, movements):
    whole = note("C4", 4)
    bars = [COMMON + whole, whole, whole, whole + end, start + whole, whole, whole, whole]
    assert read(document(bars, numbers=[1, 2, 3, 4, *range(first_number, 9)])).movements == movements


def test_tempo(read):
    rate = "<beat-unit>quarter</beat-unit><beat-unit-dot/><per-minute>c. 40</per-minute>"
    mark = f"<direction><metronome>{rate}</metronome></direction>"
    piece = read(document([COMMON + mark + note("C4", 4), '<sound tempo="240"/>' + note("C4", 4)]))
    assert piece.seconds(np.array([4, 8])).tolist() == [4, 5]


def test_timewise_utf16_and_compressed(read, tmp_path):
    part = f'<part id="a">{COMMON}{note("C4", 4)}</part>'
    timewise = f'<score-timewise><measure number="1">{part}</measure></score-timewise>'
    with zipfile.ZipFile(tmp_path / "piece.MXL", "w") as archive:
        archive.writestr("decoy.xml", "<other/>")
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="a/b.xml"/></container>')
        archive.writestr("a/b.xml", SIMPLE)
    for piece in (read(timewise), read(SIMPLE, "utf-16"), read_piece(tmp_path / "piece.MXL")):
        assert heard(piece) == [(0, 4, 60)]


def test_the_dtd_is_not_opened(read, tmp_path):
    (tmp_path / "broken.dtd").write_text("<!not a DTD")
    assert heard(read(f'<!DOCTYPE score-partwise SYSTEM "{tmp_path / "broken.dtd"}">{SIMPLE}')) == [
        (0, 4, 60)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (SIMPLE[:-30], "cut short"),
        ("<html/>", "root element is <html>"),
        ("PK\x03\x04", "not a readable archive"),
        ('<!DOCTYPE a [<!ENTITY name "x">]>' + SIMPLE.replace("Voice", "&name;"), "entities"),
        (document([COMMON + note("rest", 4)]), "has no pitched notes"),
        (document([note("H4", 4)]), r"impossible pitch, in bar 1 of Voice 0 \(H4, line 1\)"),
        (document([note("C4", "nan")]), "impossible length"),
        (document([note("C4", 10**5) * 3]), "more than 200,000 quarter notes"),
        (document([COMMON.replace(">1<", ">0<")]), "line 1: <divisions> has an unusable value"),
        (document([""] * 50_001, numbers=range(50_001)), "more than 50,000 measures"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_file_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"piece\.musicxml: .*{cause}"):
        read(text)


def test_the_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_files, "MAX_MEGABYTES", 1)
    with zipfile.ZipFile(tmp_path / "large.mxl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("score.xml", SIMPLE + " " * 2_000_000)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_piece(tmp_path / "large.mxl")
