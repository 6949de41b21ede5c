from dataclasses import replace

import pytest

from benchmarks.corpora import shifted
from chordpath.corpora.alignment import check


@pytest.mark.parametrize("bars", [1, -1, 0.5])
def test_shifted_labels_are_caught(default_corpus, bars):
    assert [each.name for each in default_corpus if check(shifted(each, bars)).passed] == []


def test_the_bar_where_labels_go_wrong_is_named(default_corpus):
    chorale = default_corpus[0]
    slip = chorale.piece.measures["onset"][10]
    late = [span for span in shifted(chorale, 1).spans if span.onset >= slip]
    result = check(replace(chorale, spans=[span for span in chorale.spans if span.end <= slip] + late))
    assert not result.passed
    assert abs(result.measure - 10) <= 1
    assert "fit better 3 quarter notes earlier" in result.reason


def test_labels_in_another_key_are_caught(default_corpus):
    for each in default_corpus[:20]:
        assert not check(replace(each, piece=each.piece.transposed(2))).passed


def test_a_partly_labelled_piece_passes_and_an_unlabelled_one_fails(default_corpus):
    chorale = default_corpus[0]
    assert check(replace(chorale, spans=chorale.spans[10:20])).passed
    assert not check(replace(chorale, spans=[])).passed
