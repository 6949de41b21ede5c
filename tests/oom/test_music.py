from types import SimpleNamespace

from chordpath.music.label import Key, Span
from chordpath.music.numeral import parse_numeral
from chordpath.report.oom_music import music_section, numeral_sequence, study_collections


def piece(name, collection, numerals):
    spans = [Span(i, 1, parse_numeral(text, Key.parse("D"))) for i, text in enumerate(numerals.split())]
    return SimpleNamespace(name=name, collection=collection, spans=spans)


def test_inversions_and_repetitions_are_dropped():
    assert numeral_sequence(piece("a", "", "I I6 ii65 Cad64 V42/V")) == ["I", "ii7", "Cad64", "V7/V"]


def test_a_collection_s_habits_show_in_its_fingerprint():
    pieces = [piece(str(i), "cadences", "IV V7 I " * 30) for i in range(8)] + [piece("x", "few", "I vi")]
    cadences, together = study_collections(pieces, 5)
    assert (cadences.row["collection"], together.row["pieces"]) == ("cadences", 9)
    assert cadences.row["oom_bits"] < 0.2 and cadences.row["ngram_bits"] < 0.2
    assert cadences.fingerprint.points[:3].argmax(axis=1).tolist() == [1, 0, 2]
    assert [block["kind"] for block in music_section([cadences]).blocks] == ["text", "table", "figure"]


def test_too_few_pieces_are_said_to_be():
    assert "at least 4" in music_section(study_collections([piece("a", "", "I V")], 5)).blocks[0]["text"]
