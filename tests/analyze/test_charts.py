from dataclasses import replace

import pytest

from chordpath import InputError, analyze, numeral, read_labels, symbol
from chordpath.formats.labels.chart import piece_of_chart, read
from chordpath.music.piece import UNSPELLED


def typed(text, *options):
    """Each chord with its onset, and the end of the last."""
    marks = piece_of_chart(text, *options).symbols
    return " ".join([*(f"{symbol(mark.chord)}@{mark.onset:g}" for mark in marks), f"{marks[-1].end:g}"])


@pytest.mark.parametrize(
    "text",
    [
        "C | Am7 | Dm7 G7 | C",
        "|C|Am7|Dm7 G7|C|",
        "||: C | A-7 | D-7 G7 :|| C |]",
        "|: C | Am7 :| |: Dm7, G7 | C :| x2",
        "| C / / / | Am7 . . . | Dm7 / G7 / | C/// |",
        "| C - - - | Am7 | Dm7 - G7 | C |",
        "\ufeff[Verse 1]\r\n| C\t| Am7 |\r\n\r\nChorus: | 1. Dm7 G7 | C ||\r\n",
        "C | Am7\nDm7 G7 | C",
        "C, Am7, Dm7 G7, C",
        "C - Am7 - Dm7 G7 - C",
        "C-Am7-Dm7 G7-C",
        "C → Am7 → Dm7 G7 → C",
        "C / / / Am7 / / / Dm7 / G7 / C",
    ],
)
def test_one_progression_as_people_type_it(text):
    assert typed(text) == "C@0 Am7@4 Dm7@8 G7@10 C@12 16"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("C G/B Am C7(b9,#11)", (), "C@0 G/B@4 Am@8 C7(b9,#11)@12 16"),
        ("C F G | C | % | | N.C. | F G | %", (), "C@0 F@2 G@3 C@4 F@20 G@22 F@24 G@26 28"),
        ("G | C F | C", ("3/4", 1), "G@0 C@1 F@3 C@4 7"),
        ("C G | F /_G", ("6/8",), "C@0 G@1.5 F@3 G@5.25 6"),
        ("C F G | 2/4 C | G", ("2/2",), "C@0 F@2 G@3 C@4 G@6 8"),
    ],
)
def test_chords_share_their_bar(text, options, expected):
    assert typed(text, *options) == expected


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("C | H7 | C", (), "bar 2: 'H7' is not a chord symbol"),
        ("C | G\nAm Fx", (), "bar 4: 'Fx'"),
        ("I | IV | V", (), "'I' is not a chord symbol"),
        ("| | N.C.", (), "there are no chords"),
        ("C", ("three",), "such as 3/4"),
        ("C | G", ("3/4", 4), "does not fit"),
        ("C|" * 60_000, (), "more than 50,000 measures"),
    ],
    ids=range(7),
)
def test_bad_chords_name_their_cause(text, options, cause):
    with pytest.raises(InputError, match=cause):
        piece_of_chart(text, *options)


def test_typed_chords_get_their_key_and_numerals():
    analysis = analyze(chords="Eb | Cm7 | Fm7 Bb7 | Eb")
    assert [numeral(span.label) for span in analysis.spans] == ["I", "vi7", "ii7", "V7", "I"]
    assert (str(analysis.key), analysis.notices) == ("Eb", [])


def test_typed_chords_are_laid_over_a_piece_after_its_pickup(awkward):
    marks = read("C / F | G", awkward.piece).marks
    assert [(mark.onset, mark.end) for mark in marks] == [(1, 3), (3, 4), (4, 7)]
    assert analyze(awkward.source, chords="Am").to_frame().set_index("onset")["symbol"][1] == "Am"
    with pytest.raises(InputError, match="fill 5 bars where the piece has 4"):
        read("C G C G C", awkward.piece)


@pytest.mark.parametrize("name", ["out.chart.txt", "out.harmonies.tsv", "out.tsv", "out.json"])
@pytest.mark.parametrize("style", ["classical", "pop"])
def test_results_read_back_whole(awkward, every_quality, two_movements, ragged, name, style, tmp_path):
    def essence(spans):
        return [(round(s.onset, 3), s.label, s.added, s.cadence, s.phrase_end) for s in spans]

    for analysis in awkward, every_quality, two_movements, *map(ragged, range(6)):
        path = replace(analysis, style=style).write(tmp_path / name)
        assert essence(read_labels(path, analysis.piece)) == essence(analysis.spans)


def test_lab_reads_back_as_chords(two_movements, tmp_path):
    spans = read_labels(two_movements.write(tmp_path / "out.lab"), two_movements.piece)
    assert [(span.onset, symbol(span.label)) for span in spans] == [(0, "G"), (4, "C"), (8, "F"), (11, "C")]


def test_a_chart_can_be_typed_in_again(awkward):
    again = analyze(chords=awkward.render("chart").decode())
    assert [(span.onset, span.label) for span in again.spans] == [(s.onset, s.label) for s in awkward.spans]


def test_no_chord_stays_no_chord(tmp_path):
    analysis = analyze(chords="N.C. | C | N.C. | C G | N.C. C")
    expected = [(4, 8), (12, 14), (14, 16), (18, 20)]
    assert [(span.onset, span.end) for span in analysis.spans] == expected
    for name in "out.chart.txt", "out.rntxt", "out.harmonies.tsv", "out.lab", "out.tsv":
        spans = read_labels(analysis.write(tmp_path / name), analysis.piece)
        assert [(span.onset, span.end) for span in spans] == expected, name


def test_a_chart_of_loosely_played_midi_keeps_to_the_beat(awkward):
    exact = awkward.render("chart")
    awkward.piece.notes["spelling"] = UNSPELLED
    awkward.spans[1:] = [
        s._replace(onset=s.onset + 0.03 * (-1) ** n) for n, s in enumerate(awkward.spans[1:])
    ]
    assert awkward.render("chart") == exact


@pytest.mark.parametrize("suffix", [".tsv", ".json", ".chart.txt", ".harmonies.tsv", ".lab"])
def test_a_power_chord_keeps_its_name(tmp_path, suffix):
    analysis = analyze(chords="C5 | F5/C | G | C")
    assert "I(no3) (C5)" in str(analysis)
    spans = read_labels(analysis.write(tmp_path / f"riff{suffix}"), analysis.piece)
    assert [symbol(span.label, span.added) for span in spans] == ["C5", "F5/C", "G", "C"]
