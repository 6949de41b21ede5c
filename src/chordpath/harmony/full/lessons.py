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
from chordpath.music.piece import EPSILON, UNSPELLED, Piece

WINDOW = 256
BATCH = 6
POOL = 120  # Pieces whose windows are shuffled together.
GUISES = {"score": 0.46, "midi": 0.32, "wrong bars": 0.06, "live": 0.16}
PEDALLED = 0.12  # The share of the MIDI guises whose notes are held to the end of the beat.
NOTE_VALUES = {1.0: 0.76, 0.5: 0.12, 2.0: 0.12}  # Written as it is, in halved values, in doubled ones.
VARIED = 0.25  # At most this share of the upper notes is dropped or moved.
UNKNOWN = -1
Batch = dict[str, np.ndarray]


class Lesson:
    def __init__(self, labelled: LabelledPiece, favoured: bool) -> None:
        self.piece = labelled.piece
        self.favoured = favoured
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
        favoured = self.favoured & (random.random(len(lengths)) < 0.5)
        given = {"pitches": inputs.pitches, "frames": inputs.frames, "favoured": favoured}
        return {**given, **targets, "weight": weight.astype(np.float32)}

    def _disguised(self, random: np.random.Generator) -> tuple[Piece, np.ndarray]:
        """The piece as it might reach the analyser, and the times of its labels then."""
        guise = random.choice(list(GUISES), p=list(GUISES.values()))
        notes, measures = self.piece.notes.copy(), self.piece.measures.copy()
        notes = _varied(notes, random)
        if guise != "score":
            notes["spelling"] = UNSPELLED
            if random.random() < PEDALLED:
                beats = frame_bounds(self.piece, "beat")
                lifts = beats[np.searchsorted(beats, notes["onset"] + EPSILON).clip(max=len(beats) - 1)]
                notes["duration"] = np.maximum(notes["duration"], lifts - notes["onset"])
        if guise == "live":
            played, warp = as_if_played(replace(self.piece, notes=notes), int(random.integers(2**31)))
            return played, np.array([warp(times) for times in self.times])
        if guise == "wrong bars":
            measures["offset"] += random.integers(1, 7) / 2
            measures["numerator"], measures["denominator"] = random.choice([3, 4]), 4
        scale = random.choice(list(NOTE_VALUES), p=list(NOTE_VALUES.values()))
        scale = min(scale, measures["denominator"].min())
        for column in (
            notes["onset"],
            notes["duration"],
            *(measures[n] for n in ("onset", "duration", "offset")),
        ):
            column *= scale
        measures["denominator"] = measures["denominator"] / scale
        return replace(self.piece, notes=notes, measures=measures), self.times * scale


def _varied(notes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The notes with a few left out or moved by an octave, so that no piece is learned by heart."""
    upper = np.diff(notes["onset"], prepend=-1) == 0  # The lowest note struck at each onset stays as it is.
    upper[1:] &= notes["duration"][:-1] > 0
    chosen = upper & (random.random(len(notes)) < random.uniform(0, VARIED))
    dropped = chosen & (random.random(len(notes)) < 0.4)
    notes["pitch"][chosen & (notes["pitch"] < 116)] += 12
    return notes[~dropped]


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
