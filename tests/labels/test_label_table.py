import pytest

from chordpath.files import InputError
from chordpath.formats.labels.analysis_table import as_tsv
from chordpath.formats.labels.reader import read_label_file, read_labels
from chordpath.music.label import Key, Mark, Span
from chordpath.music.numeral import parse_numeral

C, A_MINOR = Key(0, False), Key(3, True)
SPANS = [
    Span(1, 1.5, parse_numeral("I", C)),
    Span(2.5, 2.5, parse_numeral("Cad64", C)),
    Span(5, 20, parse_numeral("iiø65", A_MINOR)),
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "measure,beat,key,numeral\n1,1,C,I\n1,2.5,C,Cad64\n2,1,a,iiø65\n"),
        (
            "a.CSV",
            "\ufeffMy song;;;\r\n\r\nBar;Beat;Key;RN\r\n1;1;C major;I\r\n;2,5;;Cad64\r\n;;;\r\n2;;Am;iiø65",
        ),
        (
            "a.txt",
            "NUMERAL\tKEY\tMEASURE\tBEAT\tnote\niiø65\tA minor\t2\t1\nI\tC\t1.0\t1\nCad64\t\t1\t2 1/2\twhy?",
        ),
        ("a.csv", 'measure, beat, key, chord\n"1", 1, C , I\n1, "2,5", C, V(64)\n2, 1, a, ii%65\n'),
    ],
)
def test_a_table_as_people_save_it(write, piece, name, text):
    assert read_labels(write(name, text), piece) == SPANS


def test_a_pin_may_be_a_key_alone(write, piece):
    assert read_label_file(write("a.csv", "measure,key\n2,E flat major"), piece).marks == [
        Mark(5, Key(-3, False))
    ]


def test_an_analysis_reads_back_with_its_gaps(write, piece):
    spans = [SPANS[0], SPANS[2]]
    assert read_labels(write("a.tsv", as_tsv(piece, spans)), piece) == spans


@pytest.mark.parametrize(
    ("old", "new", "label"),
    [
        ("\tI\t", "\tvi\t", parse_numeral("vi", C)),
        ("C\tmaj\tC", "A\tmin\tA", parse_numeral("vi", C)),
        ("1.5\tC\t", "1.5\tG\t", parse_numeral("I", Key(1, False))),
    ],
)
@pytest.mark.filterwarnings("ignore:.*took root, quality and bass")
def test_a_correction_counts_in_whichever_column_it_is_made(write, piece, old, new, label):
    text = as_tsv(piece, SPANS).replace(old, new, 1)
    assert read_labels(write("a.tsv", text), piece) == [SPANS[0]._replace(label=label), *SPANS[1:]]


def test_dcml_harmonies(write, piece):
    rows = [
        "mc mc_onset globalkey localkey chord",
        "2 0 a III I",
        "2 3/8 a III V(64)",
        "2 1/2 a III ",
        "3 0 a i ii%65",
    ]
    assert read_labels(write("a.tsv", "\n".join(rows).replace(" ", "\t")), piece) == SPANS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,1,C,I", "has no header line"),
        ("measure,beat,key,numeral\n1,2,5,C,I", "line 2: has more cells than the header"),
        ("measure,beat,key,numeral\n1,1,,I", "line 2: has no key"),
        ("measure,beat,key,numeral\n1,x,C,I", "line 2: the beat 'x' is not a number"),
        ("measure,beat,key,numeral\n1,0,C,I", "has no beat 0"),
        ("measure,beat,key,numeral\n1,1,C,I\n1,1,C,V", "line 3: .* line 2"),
        ("measure,beet,key,numeral\n1,2,C,I", "none named 'beat'"),
        ("measure,beat,key,numerl\n1,2,C,I", "none named 'numeral'"),
        ("measure,bar,key,numeral\n1,2,C,I", "two columns give the measure"),
        ("onset,measure,beat,key,numeral\n1,1,3,C,I", "onset 1 is measure 1 beat 1, not measure 1 beat 3"),
        ("onset,key,numeral\n99,C,I", "onset 99 is after the piece ends"),
    ],
)
def test_faults_are_named(write, piece, text, cause):
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        read_label_file(write("a.csv", text), piece)


def test_a_corrected_symbol_counts_and_is_named(write, piece):
    text = as_tsv(piece, SPANS).replace("\tI\tC\t", "\tI\tAm7\t")
    file = read_label_file(write("a.tsv", text), piece)
    assert file.spans[0].label == parse_numeral("vi7", C)
    assert "line 2: took the symbol Am7" in file.notices[0]


def test_cadences_in_words(write, piece):
    text = "bar,key,numeral,cadence\n1,C,V,Half\n2,,I,perfect\n3,,,pac"
    file = read_label_file(write("a.csv", text), piece)
    assert [(span.onset, span.cadence) for span in file.spans] == [(1, "HC"), (5, ""), (9, "PAC")]
    assert "line 3: left out the cadence 'perfect'" in file.notices[0]
