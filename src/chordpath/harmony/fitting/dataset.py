"""Labelled pieces as batches for the network: inputs, targets and weights, cut into windows of frames."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from chordpath.harmony.fitting.augmentation import augmented
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.full.inputs import inputs_of
from chordpath.harmony.full.vocabulary import Vocabulary, inversions_of
from chordpath.harmony.overlap import times_of
from chordpath.harmony.states import states_of
from chordpath.music.label import CADENCES, QUALITIES
from chordpath.music.labelled import LabelledPiece

WINDOW = 256
BATCH = 12
POOL = 400_000  # Notes whose windows are shuffled together.
UNKNOWN = -1
Batch = dict[str, np.ndarray]


class Sample:
    """A labelled piece with its labels as arrays, and its share in each repertoire."""

    def __init__(self, labelled: LabelledPiece, mixture: ArrayLike = (1,)) -> None:
        spans, self.labelled, self.mixture = labelled.spans, labelled, np.asarray(mixture, np.float32)
        self.states, self.times = states_of(span.label for span in spans), np.array(times_of(spans))
        self.has_key = np.array([span.given != "chord" for span in spans])
        self.has_chord = np.array([span.given != "key" for span in spans])
        self.has_chord &= self.states["quality"] != QUALITIES.index("other")
        self.functions = self.states[self.has_key & self.has_chord]
        self.marks = {
            "cadence": np.array([("", *CADENCES).index(span.cadence) for span in spans]),
            "phrase_end": np.array([span.phrase_end for span in spans], int),
        }

    def frames(self, vocabulary: Vocabulary, random: Generator | None) -> Batch:
        """The inputs, targets and weight of each frame of the piece, augmented if `random` is given."""
        piece, times = self.labelled.piece, self.times
        piece, (onsets, ends) = augmented(self.labelled, times, random) if random else (piece, times)
        bounds = frame_bounds(piece, "onset")
        inputs = inputs_of(piece, bounds)
        lengths = np.diff(bounds)
        middles = bounds[:-1] + lengths / 2
        span = np.maximum(np.searchsorted(onsets, middles) - 1, 0)
        labelled = (onsets[span] <= middles) & (middles < ends[span])
        targets = self._targets(span, labelled, vocabulary, inputs.origin)
        # Errors are counted by duration, but a piece written in long notes should not count for much more.
        weight = np.minimum(lengths / np.sqrt(lengths.mean() / 2), 2).astype(np.float32)
        mixture = np.broadcast_to(self.mixture, (len(weight), len(self.mixture)))
        return {
            "pitches": inputs.pitches,
            "frames": inputs.frames,
            "mixture": mixture,
            "weight": weight,
        } | targets

    def _targets(self, span: np.ndarray, labelled: np.ndarray, vocabulary: Vocabulary, origin: int) -> Batch:
        states, has_key, has_chord = self.states[span], self.has_key[span], self.has_chord[span]
        tonic, tonicized, root = (
            (states[name].astype(int) - origin) % 12 for name in ("tonic", "tonicized", "root")
        )
        targets = {
            name: np.where(known & labelled, values, UNKNOWN)
            for name, known, values in (
                ("key", has_key, 2 * tonic + states["minor"]),
                ("tonicized", has_key & has_chord, 2 * tonicized + states["tonicized_minor"]),
                ("function", has_key & has_chord, vocabulary.index(states)),
                ("chord", has_chord, root * vocabulary.qualities + states["quality"]),
                ("inversion", has_chord, inversions_of(states)),
            )
        }
        moved = {name: np.diff(values) != 0 for name, values in targets.items()}
        change = np.select([moved["key"], moved["chord"] | moved["tonicized"], moved["inversion"]], [3, 2, 1])
        known = (targets["chord"][1:] != UNKNOWN) & (targets["chord"][:-1] != UNKNOWN)
        targets["change"] = np.append(UNKNOWN, np.where(known, change, UNKNOWN))
        arrives = np.diff(span, prepend=-1) != 0
        for name, marks in self.marks.items():
            targets[name] = np.where(labelled & marks.any(), marks[span] * arrives, UNKNOWN)
        return targets


def batches(
    samples: Sequence[Sample], vocabulary: Vocabulary, random: Generator
) -> Iterator[tuple[float, Batch]]:
    """One epoch: the share of it done, and arrays of shape [BATCH, WINDOW, ...]."""
    order = random.permutation(repeated(np.array([sample.labelled.weight for sample in samples]), random))
    notes = sum(len(samples[index].labelled.piece.notes) for index in order)
    pools = np.array_split(order, min(-(-notes // POOL), len(order)))
    for done, pool in enumerate(pools):
        pieces = [samples[index].frames(vocabulary, random) for index in pool]
        joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        count = len(joined["weight"])
        steps = -(-count // (WINDOW * BATCH))
        starts = WINDOW * random.permutation(steps * BATCH).reshape(steps, BATCH) + random.integers(count)
        for step, windows in enumerate(starts):
            rows = (windows[:, None] + np.arange(WINDOW)) % count
            yield (done + step / steps) / len(pools), {name: values[rows] for name, values in joined.items()}


def repeated(weights: np.ndarray, random: Generator) -> np.ndarray:
    """Indices by weight. One of weight 2 comes twice, and one of weight 0.5 in every second draw or so."""
    counts = weights / min(weights.max(), 1) + random.random(len(weights))
    return np.repeat(np.arange(len(weights)), counts.astype(int))
