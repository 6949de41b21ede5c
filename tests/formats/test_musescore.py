"""MuseScore files, in the forms that versions 3 and 4 write."""

import random
import re
import zipfile

import pytest

from chordpath.files import InputError
from chordpath.formats import xml_files
from chordpath.formats.musescore.reader import as_musicxml
from chordpath.formats.pieces import read_piece
from chordpath.music.symbols import parse_symbol

TWO_FOUR = "<TimeSig><sigN>2</sigN><sigD>4</sigD></TimeSig>"
CLARINET = "<transposeDiatonic>-1</transposeDiatonic><transposeChromatic>-2</transposeChromatic>"


def chord(pitch, value="half", inside="", note=""):
    tpc = (7 * pitch + 3) % 12 + 11
    notes = f"<Note>{note}<pitch>{pitch}</pitch><tpc>{tpc}</tpc></Note>"
    return f"<Chord><durationType>{value}</durationType>{inside}{notes}</Chord>"


def line(kind, inside, measures=0, fractions="0"):
    end = f"<location><measures>{measures}</measures><fractions>{fractions}</fractions></location>"
    return f'<Spanner type="{kind}"><{kind}>{inside}</{kind}><next>{end}</next></Spanner>'


def triplet(*contents):
    ratio = "<normalNotes>2</normalNotes><actualNotes>3</actualNotes>"
    return f"<Tuplet>{ratio}</Tuplet>{''.join(contents)}<endTuplet/>"


def bar(*voices, own="", length=""):
    attribute = f' len="{length}"' if length else ""
    return f"<Measure{attribute}>{own}{''.join(f'<voice>{voice}</voice>' for voice in voices)}</Measure>"


def document(*staves, definitions=("",), instrument="", more="", version="3.02"):
    part = "".join(f"<Staff>{each}</Staff>" for each in definitions)
    part = f"<Part>{part}<trackName>Solo</trackName><Instrument>{instrument}</Instrument></Part>"
    music = "".join(f"<Staff>{staff.replace('<voice>', '<voice>' + TWO_FOUR, 1)}</Staff>" for staff in staves)
    return f'<museScore version="{version}"><Score>{part}{music}{more}</Score></museScore>'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "piece.mscx").write_text(text, "utf-8")
        return read_piece(tmp_path / "piece.mscx")

    return read


def heard(piece):
    return [(round(on, 2), round(length, 2), pitch) for on, length, pitch, _, _ in piece.notes.tolist()]


SUNG, TIED = "<Lyrics><text>R&amp;B</text></Lyrics>", chord(72, "quarter", note=line("Tie", ""))
LOWER = line("Ottava", "<subtype>8vb</subtype>", 1, "-1/4")
RICH = document(
    bar(chord(67, "quarter", SUNG), own="<irregular>1</irregular>", length="1/4")
    + bar(
        chord(74, "eighth", "<acciaccatura/>")
        + triplet(chord(72, "quarter"), triplet(*[chord(76, "eighth")] * 3), TIED),
        "<location><fractions>1/4</fractions></location>" + chord(48, "quarter"),
    )
    + bar(line("Volta", "<endings>1</endings>", 1) + chord(72), own="<endRepeat>2</endRepeat>")
    + bar(line("Volta", "<endings>2</endings>", 0, "1/2") + chord(71, "16th", "<grace16after/>") + chord(69))
    + bar(chord(60, "quarter") + LOWER + chord(62, "quarter"), chord(55))
    + bar(chord(64, inside="<duration>1/4</duration>") * 2)
)  # fmt: skip


def test_voices_tuplets_ties_graces_endings_octave_lines_and_tremolos(read):
    piece = read(RICH)
    assert heard(piece) == [
        *[(0, 1, 67), (1, 0.67, 72), (1, 0, 74), (1.67, 0.22, 76), (1.89, 0.22, 76), (2, 1, 48)],
        *[(2.11, 0.22, 76), (2.33, 2.67, 72), (5, 2, 69), (7, 2, 55), (7, 1, 60), (7, 0, 71), (8, 1, 50)],
        *[(9, 1, 64), (10, 1, 64)],
    ]
    assert piece.measures[["number", "ending"]].tolist() == [(0, 0), (1, 0), (2, 1), (3, 2), (4, 0), (5, 0)]


def test_the_score_keeps_its_look(tmp_path):
    (tmp_path / "piece.mscx").write_text(RICH)
    score = as_musicxml(tmp_path / "piece.mscx")
    assert score.findtext(".//lyric/text") == "R&B"
    assert score.xpath(".//tuplet/@type") == ["start", "start", "stop", "stop"]
    assert score.xpath(".//beam/text()") == ["begin", "continue", "end"]
    assert score.xpath(".//measure[3]/barline/repeat/@direction") == ["backward"]


def test_bar_repeats_and_multi_measure_rests(read):
    def counted(number, sign=""):
        return bar(sign, own=f"<measureRepeatCount>{number}</measureRepeatCount>")

    two = counted(1, "<MeasureRepeat><subtype>2</subtype></MeasureRepeat>") + counted(2)
    rests = bar("") + bar("", own="<multiMeasureRest>2</multiMeasureRest>", length="4/4") + bar("")
    piece = read(
        document(bar(chord(60)) + bar(chord(62)) + two + bar("<RepeatMeasure/>") + rests + bar(chord(67)))
    )
    assert heard(piece) == [(0, 2, 60), (2, 2, 62), (4, 2, 60), (6, 2, 62), (8, 2, 62), (14, 2, 67)]


@pytest.mark.parametrize(
    "links",
    [("<linkedTo>2</linkedTo>", "<linkedTo>1</linkedTo>"), ("<eid>a_b</eid>", "<linkedTo>a_b</linkedTo>")],
)
def test_linked_staves_and_excerpts_count_once(read, links):
    excerpt = f"<Score><Part><Staff/></Part><Staff>{bar(chord(60))}</Staff></Score>"
    assert heard(read(document(*[bar(chord(60))] * 2, definitions=links, more=excerpt))) == [(0, 2, 60)]


def test_drums_cues_and_slashes_do_not_sound(read):
    cue, slash = chord(62, note="<small>1</small><play>0</play>"), chord(71, note="<head>slash</head>")
    definitions = "", '<StaffType group="percussion"/>'
    piece = read(document(bar(chord(60), cue, slash, chord(999)), bar(chord(38)), definitions=definitions))
    assert heard(piece) == [(0, 2, 60)]
    assert len(piece.notices) == 2


@pytest.mark.parametrize(("at_pitch", "symbol", "signature"), [(0, "Cm7/G", 0), (1, "Dm7/A", 2)])
def test_a_transposing_part_in_an_archive(tmp_path, at_pitch, symbol, signature):
    harmony = "<Harmony><harmonyInfo><name>m7</name><root>16</root><bass>17</bass></harmonyInfo></Harmony>"
    key = "<KeySig><accidental>2</accidental></KeySig>"
    files = {
        "score_style.mss": f"<museScore><Style><concertPitch>{at_pitch}</concertPitch></Style></museScore>",
        "Excerpts/a/a.mscx": document(bar(chord(99))),
        "song.mscx": document(bar(key + harmony + chord(60)), instrument=CLARINET, version="4.00"),
    }
    with zipfile.ZipFile(tmp_path / "song.MSCZ", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        listed = "".join(f'<rootfile full-path="{name}"/>' for name in files)
        archive.writestr("META-INF/container.xml", f"<container>{listed}</container>")
    piece = read_piece(tmp_path / "song.MSCZ")
    assert (heard(piece), piece.measures["signature"][0]) == ([(0, 2, 60)], signature)
    assert [mark.chord for mark in piece.symbols] == [parse_symbol(symbol)]


def test_numerals_are_kept_apart_from_symbols(read):
    labels = [
        "<harmonyType>1</harmonyType><name>G.I{</name>",
        "<name>.V7</name>",
        "<root>19</root><name>VII</name>",
    ]
    piece = read(document("".join(bar(f"<Harmony>{label}</Harmony>{chord(60)}") for label in labels)))
    assert (piece.numerals, piece.symbols) == (((0, "G.I{"), (2, ".V7"), (4, "bVII")), ())


@pytest.mark.parametrize(
    ("goes_on", "movements"), [("", (0, 2)), ("<startWithMeasureOne>0</startWithMeasureOne>", (0,))]
)
def test_a_section_break_starts_a_movement_unless_the_count_goes_on(read, goes_on, movements):
    cut = f"<LayoutBreak><subtype>section</subtype>{goes_on}</LayoutBreak>"
    assert read(document(bar(chord(60)) + bar(chord(60), own=cut) + bar(chord(62)))).movements == movements


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RICH[:-40], "cut short"),
        ("PK\x03\x04", "not a readable archive"),
        ("<html/>", "is not a MuseScore score"),
        (document(bar(chord(60)), version="2.06"), "saved by MuseScore 2; open it"),
        (document(bar("")), "has no pitched notes"),
        (document(bar(chord(60), length="1/0")), "line 1: <Measure> has an unusable value"),
        (document("<Measure/>" * 50_001), "more than 50,000 measures"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_file_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"piece\.mscx: .*{cause}"):
        read(text)


def test_the_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_files, "MAX_MEGABYTES", 1)
    with zipfile.ZipFile(tmp_path / "large.mscz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("score.mscx", RICH + " " * 2_000_000)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_piece(tmp_path / "large.mscz")


def test_any_wrong_value_gives_a_piece_or_a_refusal(read):
    chance = random.Random(0)
    for value in re.finditer(r"(?<=>)[^<]+", RICH):
        wrong = chance.choice(["", "0", "-1", "x", "9" * 20, "1/0"])
        try:
            assert read(RICH[: value.start()] + wrong + RICH[value.end() :]).end > 0
        except InputError as error:
            assert "\n" not in str(error)


def test_real_scores_agree_with_their_own_export(shared):
    paths = sorted((shared / "corpora/musescore").glob("*.mscz"))[::3]
    assert paths
    for path in paths:
        ours, exported = (set(heard(read_piece(each))) for each in (path, path.with_suffix(".mxl")))
        assert len(ours & exported) >= 0.99 * len(ours | exported), path
