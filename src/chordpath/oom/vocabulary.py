"""The commonest words of a sample, and automata that find them around each position in one step."""

from typing import NamedTuple

import numpy as np

from chordpath.oom.symbols import Coded

LONGEST = 40


class Vocabulary(NamedTuple):
    """Words by ascending length, the empty one first. Every part of a word is a word too."""

    longest: int
    forward: np.ndarray  # [word, symbol]: the longest word that ends word + symbol.
    backward: np.ndarray  # [word, symbol]: the longest word that begins symbol + word.


def commonest_words(coded: Coded, size: int) -> Vocabulary:
    words = _commonest(coded, size)
    index = {word: i for i, word in enumerate(words)}
    prefixes = np.array([index[word[:-1]] for word in words])
    suffixes = np.array([index[word[1:]] for word in words])
    lengths = np.array([len(word) for word in words])
    firsts, lasts = (np.array([word[end] if word else 0 for word in words]) for end in (0, -1))
    forward, backward = np.zeros((2, len(words), len(coded.symbols)), np.int16)
    for length in range(1, lengths[-1] + 1):
        level = np.flatnonzero(lengths == length)
        forward[prefixes[level], lasts[level]] = backward[suffixes[level], firsts[level]] = level
        forward[level], backward[level] = forward[suffixes[level]], backward[prefixes[level]]
    return Vocabulary(int(lengths[-1]), forward, backward)


def _commonest(coded: Coded, size: int) -> list[tuple[int, ...]]:
    """Grow words a symbol at a time, following only the places of those still among the commonest."""
    base = len(coded.symbols) + 1
    digits = np.append(np.maximum(coded.codes, -1) + 1, 0)  # 0 ends a word.
    # A word must fit twice between two gaps or ends.
    runs = np.count_nonzero((digits[:-1] > 0) & (digits[1:] == 0))
    longest = min(int(np.count_nonzero(digits) / (runs or 1) / 2), LONGEST)
    words: list[tuple[int, ...]] = [()]
    counts = np.array([len(digits)])
    level, places = words.copy(), np.arange(len(coded.codes))
    found, too_rare = np.zeros_like(places), 1
    while level and len(level[0]) < longest:
        longer = found * base + digits[places]
        tally = np.bincount(longer, minlength=base)
        tally[::base] = 0
        rivals = np.concatenate([counts, tally[tally > 0]])
        if len(rivals) > size:
            too_rare = max(too_rare, np.partition(rivals, -size - 1)[-size - 1])
        kept = np.flatnonzero(tally > too_rare)
        level = [(*level[code // base], code % base - 1) for code in kept.tolist()]
        words += level
        counts = np.concatenate([counts, tally[kept]])
        renumbered = np.full(len(tally), -1)
        renumbered[kept] = np.arange(len(kept))
        found = renumbered[longer]
        alive = np.flatnonzero(found >= 0)
        places, found = places[alive] + 1, found[alive]
    return [words[i] for i in np.sort(np.argsort(-counts, kind="stable")[:size])]
