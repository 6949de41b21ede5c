"""An analysis's mistakes in a musician's words: what is taken for what, and where it goes wrong longest."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby, islice

import numpy as np

from chordpath.music.label import Label
from chordpath.music.numeral import ADDED_STEPS, numeral
from chordpath.music.piece import EPSILON
from chordpath.music.pitch import nearest_spelling

SHOWN_CHORDS = 6
type Names = tuple[str, str]


def numerals(truth: Label, guess: Label) -> Names:
    return _plain(truth), _plain(guess)


def qualities(truth: Label, guess: Label) -> Names:
    return truth.quality, guess.quality


def keys(truth: Label, guess: Label) -> Names:
    """Both keys as degrees of the reference's: (`I`, `vi`) is a major key taken for its relative minor."""

    def degree(label: Label) -> str:
        tonic = nearest_spelling(label.key.tonic * 7, truth.key.tonic)
        return numeral(Label(truth.key, truth.key, tonic, "min" if label.key.minor else "maj", tonic))

    return degree(truth), degree(guess)


def tally(
    stretches: np.ndarray, labels: list[Label], names: Callable[[Label, Label], Names]
) -> Counter[Names]:
    """The quarter notes that each pair of names takes up."""
    pairs, pair = np.unique(
        stretches["truth"].astype(int) * len(labels) + stretches["guess"], return_inverse=True
    )
    lengths: Counter[Names] = Counter()
    for code, length in zip(pairs.tolist(), np.bincount(pair, stretches["length"]).tolist(), strict=True):
        truth, guess = divmod(code, len(labels))
        lengths[names(labels[truth], labels[guess])] += length  # type: ignore[assignment]
    return lengths


def longest_runs(stretches: np.ndarray, limit: int) -> list[np.ndarray]:
    """The longest runs of stretches that follow each other without a break."""
    if not len(stretches):
        return []
    gaps = np.diff(stretches["onset"]) - stretches["length"][:-1]
    firsts = np.flatnonzero(np.r_[True, (np.diff(stretches["piece"]) != 0) | (gaps > EPSILON)])
    longest = np.argsort(-np.add.reduceat(stretches["length"], firsts), kind="stable")[:limit]
    stops = np.r_[firsts[1:], len(stretches)]
    return [stretches[firsts[run] : stops[run]] for run in longest]


def progression(indices: np.ndarray, labels: list[Label]) -> str:
    """The first few chords, as `C: I V7 G: I ...`."""
    chords = [label for label, _ in islice(groupby(labels[i] for i in indices), SHOWN_CHORDS + 1)]
    in_keys = groupby(chords[:SHOWN_CHORDS], lambda label: label.key)
    text = " ".join(f"{key}: {' '.join(map(_plain, group))}" for key, group in in_keys)
    return text + " ..." * (len(chords) > SHOWN_CHORDS)


def _plain(label: Label) -> str:
    """`Vsus4` is easier to read than RomanText's `V[no3][add4]`."""
    return numeral(label, pop=label.quality in ADDED_STEPS)
