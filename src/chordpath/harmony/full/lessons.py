"""Labelled pieces as batches for fitting: each piece in some guise, cut into windows of frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.full.inputs import inputs_of
from chordpath.harmony.full.vocabulary import CHORD_QUALITIES, Vocabulary, inversions_of
from chordpath.harmony.states import states_of
from chordpath.music.labelled import LabelledPiece
from chordpath.music.performance import as_if_played
from chordpath.music.piece import UNSPELLED, Piece

WINDOW = 256
BATCH = 6
POOL = 120  # Pieces whose windows are shuffled together.
GUISES = {"score": 0.46, "midi": 0.32, "wrong bars": 0.06, "live": 0.16}
UNKNOWN = -1
Batch = dict[str, np.ndarray]


class Lesson:
    def __init__(self, labelled: LabelledPiece, favoured: bool) -> None:
        self.piece = labelled.piece
        self.style = 1.0 if favoured else -1.0
        self.states = states_of(span.label for span in labelled.spans)
        self.times = np.array([(span.onset, span.end) for span in labelled.spans]).T

    def frames(self, vocabulary: Vocabulary, random: np.random.Generator) -> Batch:
        """The inputs, targets and weight of each frame, in a guise drawn at random."""
        piece, (onsets, ends) = self._disguised(random)
        bounds = frame_bounds(piece, "onset")
        inputs = inputs_of(piece, bounds)
        lengths = np.diff(bounds)
        middles = bounds[:-1] + lengths / 2
        span = np.maximum(np.searchsorted(onsets, middles) - 1, 0)
        labelled = (onsets[span] <= middles) & (middles < ends[span])
        targets = _targets(self.states[span], vocabulary, inputs.origin)
        targets["change"][1:][~labelled[:-1]] = UNKNOWN
        # Errors are counted by duration, but a piece written in long notes should not count for much more.
        weight = np.minimum(lengths / np.sqrt(lengths.mean() / 2), 2) * labelled
        style = np.full((len(lengths), 1), self.style * (random.random() < 0.75), np.float32)
        given = {"pitches": inputs.pitches, "frames": inputs.frames, "style": style}
        return {**given, **targets, "weight": weight.astype(np.float32)}

    def _disguised(self, random: np.random.Generator) -> tuple[Piece, np.ndarray]:
        guise = random.choice(list(GUISES), p=list(GUISES.values()))
        if guise == "live":
            played, warp = as_if_played(self.piece, int(random.integers(2**31)))
            return played, np.array([warp(times) for times in self.times])
        notes, measures = self.piece.notes.copy(), self.piece.measures.copy()
        if guise != "score":
            notes["spelling"] = UNSPELLED
        if guise == "wrong bars":
            measures["offset"] += random.integers(1, 7) / 2
            measures["numerator"], measures["denominator"] = random.choice([3, 4]), 4
        return replace(self.piece, notes=notes, measures=measures), self.times


def _targets(states: np.ndarray, vocabulary: Vocabulary, origin: int) -> Batch:
    tonic, tonicized, root = (
        (states[name].astype(int) - origin) % 12 for name in ("tonic", "tonicized", "root")
    )
    named = states["quality"] < CHORD_QUALITIES
    targets = {
        "key": 2 * tonic + states["minor"],
        "tonicized": 2 * tonicized + states["tonicized_minor"],
        "chord": np.where(named, root * CHORD_QUALITIES + states["quality"], UNKNOWN),
        "inversion": np.where(named, inversions_of(states), UNKNOWN),
        "function": vocabulary.index(states),
    }
    moved = {name: np.diff(values) != 0 for name, values in targets.items()}
    kinds = [moved["key"], moved["chord"] | moved["tonicized"], moved["inversion"]]
    return {**targets, "change": np.concatenate([[UNKNOWN], np.select(kinds, [3, 2, 1], 0)])}


def batches(
    lessons: Sequence[Lesson], vocabulary: Vocabulary, random: np.random.Generator
) -> Iterator[tuple[float, Batch]]:
    """One pass over the lessons: the share of it done, and arrays of shape [BATCH, WINDOW, ...]."""
    pools = np.array_split(random.permutation(len(lessons)), -(-len(lessons) // POOL))
    for done, pool in enumerate(pools):
        pieces = [lessons[index].frames(vocabulary, random) for index in pool]
        joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        count = len(joined["weight"])
        steps = -(-count // (WINDOW * BATCH))
        starts = WINDOW * random.permutation(steps * BATCH).reshape(steps, BATCH) + random.integers(count)
        for step, windows in enumerate(starts):
            rows = (windows[:, None] + np.arange(WINDOW)) % count
            yield (done + step / steps) / len(pools), {name: values[rows] for name, values in joined.items()}
