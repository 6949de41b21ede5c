import zipfile
from dataclasses import replace

import pytest
from openpyxl import Workbook

from chordpath import corpora
from chordpath.files import InputError
from chordpath.formats.labels.analysis_table import as_json, as_tsv
from chordpath.formats.labels.dcml_writer import as_dcml
from chordpath.formats.labels.reader import labels_inside, read_label_file, read_labels
from chordpath.formats.labels.romantext_writer import as_romantext
from chordpath.formats.labels.timed_writers import as_lab
from chordpath.music.label import CHORD_TONES, Key, Label, Mark, Span
from chordpath.music.labelled import merged
from chordpath.music.numeral import numeral, parse_numeral, symbol
from chordpath.music.symbols import parse_symbol

C = Key(0, False)
SPANS = [
    Span(0, 1, parse_numeral("Vsus4", C)),
    Span(1, 4, parse_numeral("IV/5", C)),
    Span(5, 4 / 3, parse_numeral("V7", C), cadence="HC"),
    Span(19 / 3, 8 / 3, parse_numeral("Fr43", Key(3, True))),
    Span(9, 16, parse_numeral("Iadd6", C), cadence="PAC", phrase_end=True),
]
TABLE = "Étude,,,\nmeasure,beat,key,numeral\n2,1.5,G,vii°7\n3,1,,iiø7\n"


def words(spans):
    return " ".join(f"{span.onset:g}:{span.label.key}:{numeral(span.label)}" for span in spans)


def rounded(spans):
    return [span._replace(onset=round(span.onset, 4), duration=round(span.duration, 4)) for span in spans]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", as_tsv),
        ("a.tsv", lambda piece, spans: as_tsv(piece, spans, "pop")),
        ("a.json", lambda piece, spans: as_json(piece, spans, "", "", [])),
        ("a.rntxt", lambda piece, spans: as_romantext(piece, spans, "")),
        ("a.harmonies.tsv", as_dcml),
    ],
)
def test_every_format_reads_back_with_its_cadences(write, piece, name, text):
    assert rounded(read_labels(write(name, text(piece, SPANS)), piece)) == rounded(SPANS)


def test_added_tones_read_back(write, piece):
    spans = [Span(0, 25, parse_numeral("V7", C), added=("9", "13"))]
    for text in as_tsv(piece, spans), as_dcml(piece, spans):
        assert read_labels(write("a.tsv", text), piece) == spans


def test_a_lab_file_gives_chords_without_keys(write, piece):
    spans = read_labels(write("a.lab", as_lab(piece, SPANS[1:])), piece)
    assert [(round(span.onset, 4), symbol(span.label, span.added), span.given) for span in spans] == [
        (1, "F/G", "chord"), (5, "G7", "chord"), (6.3333, "F7b5", "chord"), (9, "C6", "chord"),
    ]  # fmt: skip
    assert words(read_labels(write("a.lab", "0 2.5 Key A:minor\n2.5 9 Silence"), piece)) == "0:a:i"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", [TABLE, TABLE.replace(",", "\t")])
def test_encodings(tmp_path, piece, encoding, text):
    (tmp_path / "a.txt").write_text(text, encoding)
    assert words(read_labels(tmp_path / "a.txt", piece)) == "5.5:G:viio7 9:G:iiø7"


def test_short_text_in_utf8_is_not_taken_for_another_encoding(write, piece):
    assert (
        words(read_labels(write("a.rntxt", "Title: Étude\nm1 C: vii°7 b3 iiø65\n"), piece))
        == "1:C:viio7 3:C:iiø65"
    )


def test_a_workbook(tmp_path, piece):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Labels")
    for row in (
        ["Étude"],
        [],
        [None, "Bar", "Beat", "Key", "RN"],
        [None, 2, 1.5, "G", "vii°7"],
        [None, 3.0, None, None, "I"],
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert words(read_labels(tmp_path / "a.xlsx", piece)) == "5.5:G:viio7 9:G:I"
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="has labels on the sheets 'Labels' and"):
        read_labels(tmp_path / "a.xlsx", piece)


def test_an_oversized_workbook_is_refused(tmp_path, piece):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(51_000_000))
    with pytest.raises(InputError, match="more than 50 MB"):
        read_labels(tmp_path / "a.xlsx", piece)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xlsx", "measure,key", "is not an Excel workbook"),
        ("a.xls", "", "save it as .xlsx"),
        ("a.json", "[1]", "is not an analysis in JSON"),
        ("a.json", "[" * 9999, "is not an analysis in JSON"),
        ("a.json", '{"version": 9, "labels": []}', "has version 9"),
        ("a.lab", "0 1 C\n1 C:maj", "line 2: .* is not a start, an end and a label"),
        ("a.lab", "0 1 C:what", "line 1: 'C:what' is not"),
        ("a.lab", "2 1 C", "line 1: ends before it starts"),
    ],
)
def test_faults_are_named(write, piece, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_labels(write(name, text), piece)


def test_labels_after_the_end_are_named(write, piece):
    with pytest.warns(UserWarning, match="a.lab: 1 of its 2 labels start after the piece ends"):
        assert len(read_labels(write("a.lab", "0 1 C\n900 901 G\n901 902 N"), piece)) == 1


def test_symbols_with_and_without_a_key(write, piece):
    spans = read_labels(write("a.csv", "bar,key,chord\n1,,Cadd9\n2,C,D7\n3,,G\n4,,N.C.\n5,-,F"), piece)
    assert [(span.onset, span.end, span.given) for span in spans] == [
        (1, 5, "chord"), (5, 9, "all"), (9, 13, "all"), (17, 25, "chord"),
    ]  # fmt: skip
    assert (spans[0].added, numeral(spans[1].label)) == (("9",), "V7/V")
    assert read_label_file(write("a.csv", "bar,chord\n2,D7"), piece).marks == [
        Mark(5, None, chord=parse_symbol("D7"))
    ]


@pytest.mark.parametrize(("name", "text"), [("a.csv", "bar,key\n1,C\n3,a"), ("a.rntxt", "m1 C:\nm3 a:")])
def test_keys_without_chords(write, piece, name, text):
    spans = read_labels(write(name, text), piece)
    assert [(s.onset, s.end, str(s.label.key), s.given) for s in spans] == [
        (1, 9, "C", "key"),
        (9, 25, "a", "key"),
    ]


def test_dcml_labels_inside_a_score(piece):
    texts = [
        (0, ".G.I{"),
        (1, "V.V[V(64)"),
        (3, "V7]-viio"),
        (5, "I|PAC}{"),
        (7, "|HC.SIM"),
        (9, "@none"),
        (13, "i.IV7\\\\"),
    ]
    spans = labels_inside(replace(piece, numerals=tuple(texts))).spans
    assert words(spans) == "0:G:I 1:D:Cad64 3:D:V7 5:D:I 7:D:I 13:g:IV7"
    assert [(span.cadence, span.phrase_end) for span in spans[3:]] == [
        ("PAC", True),
        ("HC", False),
        ("", True),
    ]


def test_numerals_inside_a_score(piece):
    texts = ((0, "V"), (0, "Eb:"), (1, "I"), (5, "vi c: i"), (9, "V7"))
    assert words(labels_inside(replace(piece, numerals=texts)).spans) == "0:Eb:V 1:Eb:I 5:c:i 9:c:V7"
    with pytest.raises(InputError, match="measure 1, beat 1: 'I' comes before any key"):
        labels_inside(replace(piece, numerals=((1, "I"),)))


def test_a_dcml_score_holds_the_labels_of_its_tables(shared):
    entries = corpora.find("dcml", shared / "corpora/dcml-kinderszenen")
    assert len(entries) == 6
    for entry in entries:
        tables = corpora.load(entry).spans
        assert any(span.cadence for span in tables)
        assert rounded(read_labels(shared / f"corpora/dcml-kinderszenen/MS3/{entry.name}.mscx")) == rounded(
            tables
        )


@pytest.mark.parametrize("style", ["", "pop"])
def test_every_quality_and_inversion_of_an_analysis_reads_back_without_a_notice(write, piece, style):
    labels = [
        Label(key, key, 6, quality, 6 + tone)
        for key in (C, Key(3, True))
        for quality, tones in CHORD_TONES.items()
        for tone in (*tones, 5)
    ]
    spans = merged(Span(index / 8, 1 / 8, label) for index, label in enumerate(labels))
    file = read_label_file(write("a.tsv", as_tsv(piece, spans, style)), piece)
    assert (file.spans, file.notices) == (spans, [])
