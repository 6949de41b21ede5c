import pytest

from benchmarks.corpora import agreement_with_music21
from chordpath import corpora
from chordpath.corpora.alignment import check
from chordpath.corpora.music21_works import works
from chordpath.files import InputError
from chordpath.formats.labels.reader import read_label_file, read_labels
from chordpath.formats.pieces import read_piece
from chordpath.music.label import Key, Mark
from chordpath.music.numeral import numeral


@pytest.fixture
def read(write):
    def labels(text, piece):
        spans = read_labels(write("a.txt", text), piece)
        return " ".join(f"{span.onset:.4g}:{span.label.key}:{numeral(span.label)}" for span in spans)

    return labels


def test_upbeat_pivot_variant_and_phrase_marks(read, piece):
    text = "Title: Key of m1\nm0 b4 C: V\nm1 I || b2.5 vi G: ii\nm1var1 iii\nNote: m2 V\nm3 b1.33 V7 :||"
    assert read(text, piece) == "0:C:V 1:C:I 2.5:G:ii 9.333:G:V7"


def test_repeated_measures_take_the_key_in_force(read, piece):
    text = "m0 C:\nm1 I\nm2 V b4 G: V\nm3-4 = m1-2\nm5 = m1"
    assert read(text, piece) == "1:C:I 5:C:V 8:G:V 9:G:I 13:G:V 17:G:I"


def test_a_repeat_may_open_with_a_held_chord(read, piece):
    assert read("m1 e: i\nm3 G: V b3 I\nm4-5 = m2-3", piece) == "1:e:i 9:G:V 11:G:I 13:e:i 17:G:V 19:G:I"


@pytest.mark.parametrize("numbers", [(1, 2, 3, 2, 4), (1, 2, 3, 4, 5)])
def test_endings_whether_or_not_the_piece_numbers_them(read, bars, numbers):
    last = "m3b vi" if numbers[-1] == 5 else "m4 vi"
    piece = bars(*((4, number) for number in numbers))
    assert read(f"m1 C: I\nm2a ii\nm3a V\nm2b IV\n{last}", piece) == "0:C:I 4:C:ii 8:C:V 12:C:IV 16:C:vi"


def test_a_split_bar_is_one_bar(read, bars):
    assert read("m2 C: I b4 V\nm3 I", bars((4, 1), (3, 2), (1, 2), (4, 3))) == "4:C:I 7:C:V 8:C:I"


def test_a_precise_beat_is_not_rounded(read, piece):
    assert read("m1 C: I b2.674 V b4.9922 I", piece) == "1:C:I 2.674:C:V 4.992:C:I"


def test_an_upbeat_that_the_score_numbers_one(read, bars):
    assert read("m0 b4 C: V\nm1 I", bars((1, 1), (4, 2))) == "0:C:V 1:C:I"
    with pytest.raises(InputError, match="no measure 0"):
        read("m0 b4 C: V\nm1 I", bars((4, 1), (4, 2)))


@pytest.mark.parametrize(
    ("meter", "text"),
    [
        ((6, 8), "m1 C: I b1.66 V"),
        ((6, 8), "Time Signature: slow 6/8\nm1 C: I b3 V"),
        ((3, 8), "m1 C: I b1.67 V"),
        ((3, 8), "m1 C: I b3 V"),
        ((4, 4), "Time signature: 2/2\nm1 C: I b1.5 V"),
    ],
)
def test_beats(read, bars, meter, text):
    assert read(text, bars((4 * meter[0] / meter[1], 1), meter=meter)) == "0:C:I 1:C:V"


def test_a_header_sets_the_minor_degrees(read, piece):
    assert read("Sixth Minor: flat\nm1 c: vi b3 vii", piece).split()[0] == "1:c:bvi"


def test_no_chord_leaves_a_gap(write, piece):
    spans = read_labels(write("a.txt", "m1 C: I b3 NC\nm2 I"), piece)
    assert [span[:2] for span in spans] == [(1, 2), (5, 20)]


def test_a_pin_may_be_a_key_alone(write, piece):
    marks = read_label_file(write("a.rntxt", "m2 f#:\nm3 A: I"), piece).marks
    assert marks[0] == Mark(5, Key(6, True))
    assert [mark.label and numeral(mark.label) for mark in marks] == [None, "I"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no chord labels"),
        ("m1 I", "line 1: 'I' comes before any key"),
        ("m1 H: I", "line 1: 'H' is not a key"),
        ("m1 C: I\nm2 X", "line 2: 'X' is not a Roman numeral"),
        ("m1 C: I\nb3 V", "line 2: 'b3 V' is neither a measure"),
        ("m1 C: I IV V", "line 1: has two chords on beat 1"),
        ("m1 C: I\nm2 F: I\nm2 G: I", "line 3: gives another chord .* of line 2"),
        ("m1 C: I\nTakt 2 G: I", "line 2: .* is neither a measure"),
        ("m1 C: I\nG: V", "line 2: .* is neither a measure"),
        ("m1 C: I b5 V", "has no beat 5"),
        ("m2b C: I", "the piece has no measure 2b"),
        ("m9 C: I", "the piece has no measure 9"),
        ("m1 C: I\nm2-3 = m1", "differ in length"),
        ("m1 C: I\nm2 = m4", "has not been analysed yet"),
        ("m1 C: I\nm2-999999 = m1-999998", "at most 50,000 measures"),
        ("Time Signature: 3/4\nm1 C: I", "is in 3/4 where the piece is in 4/4"),
    ],
)
def test_faults_are_named(read, piece, text, cause):
    with pytest.raises(InputError, match=f"a.txt: .*{cause}"):
        read(text, piece)


@pytest.mark.parametrize("name", ["bach/001", "bach/002", "bach/003", "bach/007", "monteverdi/3-1"])
def test_music21_reads_its_own_corpus_alike(name):
    score, analysis = works()[name]
    assert agreement_with_music21(analysis, read_piece(score)) == 1


def test_music21_reads_when_in_rome_alike(shared):
    for entry in corpora.find("when_in_rome", shared / "corpora/when-in-rome")[::8]:
        assert agreement_with_music21(entry.files[1], read_piece(entry.files[0])) > 0.95, entry.name


def test_bars_are_counted_where_their_numbers_do_not_fit(write, bars):
    piece = bars((1, 0), (4, 1), (3, 28), (1, 29), (4, 4), (4, 5))
    file = read_label_file(write("a.txt", "m1 C: I\nm2 V b4 vi\nm3 IV\nm4 I"), piece)
    assert [span.onset for span in file.spans] == [1, 5, 8, 9, 13]
    assert "counted the bars" in file.notices[0]
    assert read_label_file(write("a.txt", "m4 C: I"), piece).marks[0].onset == 9


@pytest.mark.parametrize("bar", ["2b", "3b"])
def test_a_second_ending_needs_no_first_to_be_named(read, bars, bar):
    piece = bars((4, 1), (4, 2), (4, 3), (4, 4))
    piece.measures["ending"] = 0, 1, 2, 0
    assert read(f"m{bar} C: I", piece) == "8:C:I"


def test_measures_as_people_name_them(read, piece):
    assert read("Bar 1 C: I\nmm2 V\nMeasure 3 G: I\nm4-5 = 1-2", piece) == "1:C:I 5:C:V 9:G:I 13:C:I 17:C:V"


def test_a_numeral_that_pop_reads_otherwise_is_named(write, piece):
    file = read_label_file(write("a.txt", "m1 c: bVII b3 bIII"), piece)
    assert file.notices == ["line 1: read bIII in c as Ebb"]


def test_one_forgotten_beat_in_a_long_analysis_is_named(write, bars):
    text = "m1 C: IV V\n" + "".join(f"m{number} I b3 V\n" for number in range(2, 30))
    file = read_label_file(write("a.txt", text), bars(*((4, number) for number in range(1, 30))))
    assert file.notices == ["line 1: has two chords on beat 1, so the last counts"]


def test_chorales_with_misnumbered_bars_fit_their_labels(shared):
    for entry in corpora.find("pairs", shared / "corpora/chorales")[:10]:
        assert check(corpora.load(entry)).passed, entry.name
