"""How close analyses are to their references. Everything is weighted by duration in quarter notes.

Only labelled time counts. Time with no analysis is wrong, and so is a piece with none. Pitches compare
as pitch classes, except in `rn_spelled`, and nothing matches a reference of quality `other`.

- `key`, `tonicized_key`, `root`, `quality`, `bass`: percent of the time that the field is right.
- `chord` needs root and quality, `rn` all five fields, and `rn_spelled` their spelling too.
- `chord_errors`, `scale_errors`: the paper's errors a measure. They are the pitch classes in just one of
  the two chords, or of the two scales, on average over time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony import mistakes
from chordpath.harmony.overlap import NO_LABEL, stretches_of
from chordpath.harmony.pitch_sets import chord_bits, distance, scale_bits
from chordpath.harmony.states import states_of
from chordpath.music.label import QUALITIES, Label, Span

ACCURACIES = ("key", "tonicized_key", "root", "quality", "bass", "chord", "rn", "rn_spelled")
ERRORS = ("chord_errors", "scale_errors")
METRICS = (*ACCURACIES, *ERRORS)
CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Evaluation:
    names: list[str]
    missing: list[str]  # The pieces with no analysis.
    labels: list[Label]
    stretches: np.ndarray  # [K] STRETCH, which index `names` and `labels`
    values: np.ndarray  # [K, len(METRICS)] each stretch's own score

    def pooled(self) -> dict[str, float]:
        """Each metric over all the time of all the pieces."""
        sums, lengths = self._piece_sums()
        return _named(sums.sum(axis=0) / lengths.sum())

    def by_piece(self) -> list[dict[str, Any]]:
        """A record for each piece that has labelled time."""
        return [
            {"piece": name, "quarters": float(length), **_named(total / length)}
            for name, total, length in zip(self.names, *self._piece_sums(), strict=True)
            if length
        ]

    def intervals(self, *, seed: int = 0, resamples: int = 2000) -> dict[str, tuple[float, float]]:
        """95% percentile intervals of the pooled metrics, from drawing the pieces with replacement."""
        sums, lengths = self._piece_sums()
        sums, lengths = sums[lengths > 0], lengths[lengths > 0]
        random, count = np.random.default_rng(seed), len(lengths)
        draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(resamples))
        pooled = [times @ sums / (times @ lengths) for times in draws]
        low, high = np.percentile(pooled, [2.5, 97.5], axis=0).tolist()
        return dict(zip(METRICS, zip(low, high, strict=True), strict=True))

    def calibration_error(self) -> float | None:
        """The mean gap between confidence and `rn` in ten equal bins, or None if no confidence is given."""
        rated = ~np.isnan(self.stretches["confidence"])
        if not rated.any():
            return None
        confidence, length = self.stretches["confidence"][rated], self.stretches["length"][rated]
        bins = np.clip(confidence * CALIBRATION_BINS, 0, CALIBRATION_BINS - 1).astype(int)
        gaps = np.bincount(bins, length * (confidence - self._right("rn")[rated]))
        return float(np.abs(gaps).sum() / length.sum())

    def confusion(self, limit: int = 10, *, by: str = "numeral") -> list[dict[str, Any]]:
        """The commonest mistakes, with their share of all time.

        By `numeral` where the key is right, by `quality` where the root is, or by `key`.
        """
        given, wrong, names = {
            "numeral": (self._right("key"), "rn", mistakes.numerals),
            "quality": (self._right("root"), "quality", mistakes.qualities),
            "key": (self.stretches["guess"] != NO_LABEL, "key", mistakes.keys),
        }[by]
        chosen = self.stretches[given & ~self._right(wrong)]
        total = float(self.stretches["length"].sum())
        return [
            {"reference": truth, "analysis": guess, "quarters": length, "percent": 100 * length / total}
            for (truth, guess), length in mistakes.tally(chosen, self.labels, names).most_common(limit)
        ]

    def worst_passages(self, limit: int = 10) -> list[dict[str, Any]]:
        """The longest passages in which no numeral is right."""
        wrong = self.stretches[~self._right("rn") & (self.stretches["guess"] != NO_LABEL)]
        return [
            {
                "piece": self.names[passage["piece"][0]],
                "onset": float(passage["onset"][0]),
                "end": float(passage["onset"][-1] + passage["length"][-1]),
                "reference": mistakes.progression(passage["truth"], self.labels),
                "analysis": mistakes.progression(passage["guess"], self.labels),
            }
            for passage in mistakes.longest_runs(wrong, limit)
        ]

    def to_dict(self, limit: int = 10) -> dict[str, Any]:
        """All of the above as plain JSON values, with the pooled metrics at the top level."""
        return {
            "pieces": len(self.names),
            "missing": len(self.missing),
            **self.pooled(),
            "calibration_error": self.calibration_error(),
            "intervals": self.intervals(),
            "missing_pieces": self.missing,
            "by_piece": self.by_piece(),
            "confusion": {by: self.confusion(limit, by=by) for by in ("numeral", "quality", "key")},
            "worst_passages": self.worst_passages(limit),
        }

    def _right(self, metric: str) -> np.ndarray:
        return self.values[:, METRICS.index(metric)] > 0

    def _piece_sums(self) -> tuple[np.ndarray, np.ndarray]:
        piece, length = self.stretches["piece"], self.stretches["length"]
        sums = [np.bincount(piece, length * column, len(self.names)) for column in self.values.T]
        return np.column_stack(sums), np.bincount(piece, length, len(self.names))


def evaluate(references: Mapping[str, Sequence[Span]], analyses: Mapping[str, Sequence[Span]]) -> Evaluation:
    """Compare each reference with the analysis of the same name."""
    names = list(references)
    stretches, labels = stretches_of((references[name], analyses.get(name, ())) for name in names)
    if not len(stretches):
        raise InputError("the references have no labelled time to score")
    missing = [name for name in names if name not in analyses]
    return Evaluation(names, missing, labels, stretches, _scores(stretches, labels))


def _scores(stretches: np.ndarray, labels: list[Label]) -> np.ndarray:
    states = states_of(labels)
    truth, guess = states[stretches["truth"]], states[stretches["guess"]]
    analysed = stretches["guess"] != NO_LABEL
    same = {field: analysed & (truth[field] == guess[field]) for field in states.dtype.names or ()}
    key, tonicized = same["tonic"] & same["minor"], same["tonicized"] & same["tonicized_minor"]
    quality = same["quality"] & (truth["quality"] != QUALITIES.index("other"))
    chord = same["root"] & quality
    rn = key & tonicized & chord & same["bass"]
    pitches = np.array([(label.key.tonic, label.tonicized.tonic, label.root, label.bass) for label in labels])
    spelled = rn & (pitches[stretches["truth"]] == pitches[stretches["guess"]]).all(axis=1)
    right = np.column_stack([key, tonicized, same["root"], quality, same["bass"], chord, rn, spelled])
    errors = [distance(bits(truth), bits(guess) * analysed) for bits in (chord_bits, scale_bits)]
    return np.column_stack([100 * right.astype(np.uint8), *errors])


def _named(values: np.ndarray) -> dict[str, float]:
    return dict(zip(METRICS, values.tolist(), strict=True))
