from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from chordpath.corpora import splits
from chordpath.corpora.duplicates import Pair, same_music
from chordpath.corpora.exercises import block_chords
from chordpath.files import InputError
from chordpath.music.label import Key
from chordpath.music.signatures import SIZE, is_among, signature

NAMES = [f"set/{number}" for number in range(1000)]


def test_transposed_repeated_or_cut_music_is_found(default_corpus):
    signatures = {each.name: signature(each.piece) for each in default_corpus}
    assert same_music(signatures) == []
    piece = default_corpus[20].piece
    again = piece.notes.copy()
    again["onset"] += piece.end
    repeated = replace(piece, notes=np.concatenate([piece.notes, again]))
    for copy in piece.transposed(5), repeated, replace(piece, notes=piece.notes[200:500]):
        assert [pair[:2] for pair in same_music(signatures | {"z": signature(copy)})] == [
            (default_corpus[20].name, "z")
        ]
        assert is_among(signature(copy), list(signatures.values()))
        assert not is_among(signature(copy), list(signatures.values())[:20])


def test_the_index_equals_comparing_every_pair():
    random = np.random.default_rng(0)
    runs = random.integers(2**32, size=4000).astype(np.uint32)
    signatures = {
        f"{number:02}": np.unique(runs[random.integers(3000) :][: random.integers(900)])[:SIZE]
        for number in range(40)
    }
    expected = []
    for (name, one), (other, two) in combinations(signatures.items(), 2):
        limit = min(each[-1] if len(each) == SIZE else 2**32 - 1 for each in (one, two))
        common = len(np.intersect1d(one, two))
        if common >= 6 and (share := common / min((one <= limit).sum(), (two <= limit).sum())) >= 0.2:
            expected.append((name, other, share))
    assert len(expected) > 50
    assert same_music(signatures) == expected


def test_no_pieces_and_pieces_too_short_to_tell():
    assert same_music({}) == same_music(dict.fromkeys("ab", np.zeros(0, np.uint32))) == []
    assert not is_among(np.zeros(0, np.uint32), [])


def test_a_split_is_stable_and_of_the_right_size():
    everything = splits.assign(dict.fromkeys(NAMES, ""), validation=0.2, test=0.1)
    assert (
        splits.assign(dict.fromkeys(NAMES[::3], ""), validation=0.2, test=0.1).items() <= everything.items()
    )
    assert Counter(everything.values()) == pytest.approx(
        {"training": 700, "validation": 200, "test": 100}, abs=30
    )


def test_lists_overrule_the_corpus():
    own = {"a/1": "training", "a/2": "training", "b[1]": "test", "c": "validation"}
    chosen = splits.assign(own, lists={"test": ["a/*"], "training": ["b[1]"]})
    assert list(chosen.values()) == ["test", "test", "training", "validation"]
    with pytest.raises(InputError, match="matches no piece"):
        splits.assign(own, lists={"test": ["d"]})
    with pytest.raises(InputError, match="a/1 is in both"):
        splits.assign(own, lists={"test": ["a/*"], "validation": ["a/1"]})


def test_only_twins_of_held_out_music_leak():
    chosen = {"a": "training", "b": "test", "c": "training", "d": "training"}
    assert splits.leaks(chosen, [Pair("a", "b", 1), Pair("b", "c", 1), Pair("c", "d", 1)]) == {
        "a": "b",
        "c": "b",
    }


def test_folds_are_even_and_keep_the_same_music_together():
    pairs = [Pair(NAMES[number], NAMES[number + 1], 1) for number in range(600) if number % 3]
    fold = splits.folds(NAMES, 5, pairs)
    assert set(Counter(fold.values()).values()) == {200}
    assert all(fold[name] == fold[other] for name, other, _ in pairs)
    assert fold == splits.folds(reversed(NAMES), 5, pairs) != splits.folds(NAMES, 5, pairs, seed=1)
    with pytest.raises(InputError, match="cannot make 3 folds of 2"):
        splits.folds("abc", 3, [Pair("a", "b", 1)])


def test_a_piece_too_short_for_a_run_is_known_by_its_very_notes():
    one, moved, other = (
        signature(block_chords(numerals, Key(tonic, False), 1).piece.transposed(up))
        for numerals, tonic, up in (("I IV V I", 0, 0), ("I IV V I", 0, 3), ("I ii V I", 0, 0))
    )
    assert is_among(moved, [one]) and not is_among(other, [one])


def test_a_pattern_is_a_name_a_folder_or_a_glob():
    names = ["a/1", "a/2", "ab/1", "c[1]"]
    found = [splits.matching(names, [pattern], "favour") for pattern in ("a", "a/", "*/1", "c[1]")]
    assert found == [{"a/1", "a/2"}, {"a/1", "a/2"}, {"a/1", "ab/1"}, {"c[1]"}]
    with pytest.raises(InputError, match="favour: 'nonsense' matches no piece"):
        splits.matching(names, ["nonsense"], "favour")
