"""How close analyses are to their references. Everything is weighted by duration in quarter notes.

Only labelled time counts. Time with no analysis is wrong, and so is a piece with none. Pitches compare
as pitch classes, except in `rn_spelled`, and nothing matches a reference of quality `other`.

- `key`, `tonicized_key`, `root`, `quality`, `bass`: percent of the time that the field is right.
- `chord` needs root and quality, `rn` all five fields, and `rn_spelled` their spelling too.
- `full` needs the chord's pitch classes and its bass, under any name: C6 is Am7/C.
- `chord_errors`, `scale_errors`: the paper's errors a measure. They are the pitch classes in just one of
  the two chords, or of the two scales, on average over time.

A reference may give chords without keys, or keys without chords. Each metric is taken over the time that
has what it needs, and is NaN if there is none.
"""

import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony import mistakes
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.pitch_sets import chord_bits, distance, scale_bits
from chordpath.harmony.states import states_of
from chordpath.music.label import CADENCES, QUALITIES, Label, Span
from chordpath.music.piece import EPSILON

ACCURACIES = ("key", "tonicized_key", "root", "quality", "bass", "chord", "full", "rn", "rn_spelled")
ERRORS = ("chord_errors", "scale_errors")
METRICS = (*ACCURACIES, *ERRORS)
ENDINGS = ("cadence", *CADENCES, "phrase_end")  # The first is a cadence of any kind.
ENDING_WINDOW = 2.0  # Quarter notes.
CALIBRATION_BINS = 10

KEY, CHORD = 1, 2
GIVEN = {"key": KEY, "chord": CHORD, "all": KEY | CHORD}
NEEDS = (
    dict.fromkeys(METRICS, CHORD)
    | dict.fromkeys(("key", "scale_errors"), KEY)
    | dict.fromkeys(("tonicized_key", "rn", "rn_spelled"), KEY | CHORD)
)
NO_LABEL = -1
# Time in which neither the reference's label nor the analysis's changes, and what each of them gives.
STRETCH = np.dtype(
    [
        *((name, "i4") for name in ("piece", "truth", "guess", "asked", "answered")),
        *((name, "f8") for name in ("onset", "length", "confidence")),
    ]
)
type Spans = Mapping[str, Sequence[Span]]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores of some analyses. `pooled()` gives the main figures, and `to_dict()` everything."""

    names: list[str]
    missing: list[str]  # The pieces with no analysis.
    labels: list[Label]
    stretches: np.ndarray  # [K] STRETCH, which index `names` and `labels`
    values: np.ndarray  # [K, len(METRICS)] each stretch's own score, or NaN where it has none
    ending_counts: np.ndarray  # [pieces, len(ENDINGS), 3] found rightly, in the reference, in the analysis
    seen: list[str] | None = None  # The pieces that trained the model, where that is known.
    unit: str = "quarter notes"
    chord_measures: dict[str, dict[str, float]] = field(default_factory=dict)  # mir_eval's, by piece.
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # A line for each file that could not be read.

    def of(self, names: Collection[str]) -> Evaluation:
        """The same for some of the pieces."""
        wanted = set(names)
        kept = np.array([name in wanted for name in self.names])
        rows = kept[self.stretches["piece"]]
        stretches = self.stretches[rows]
        stretches["piece"] = (np.cumsum(kept) - 1)[stretches["piece"]]
        chosen, missing = ([name for name in each if name in wanted] for each in (self.names, self.missing))
        measures = {name: each for name, each in self.chord_measures.items() if name in wanted}
        scores = self.labels, stretches, self.values[rows], self.ending_counts[kept]
        return Evaluation(chosen, missing, *scores, None, self.unit, measures)

    def by_training(self) -> dict[str, Evaluation]:
        """The `unseen` and the `seen` pieces apart, as far as there are any."""
        groups = {"unseen": set(self.names) - set(self.seen or ()), "seen": self.seen or ()}
        return {group: self.of(names) for group, names in groups.items() if names and self.seen is not None}

    def pooled(self) -> dict[str, float]:
        """Each metric over all the time of all the pieces."""
        sums, lengths = self._piece_sums()
        return _named(_means(sums.sum(axis=0), lengths.sum(axis=0)))

    def by_piece(self) -> list[dict[str, Any]]:
        """A record for each piece that has labelled time."""
        return [
            {"piece": name, "quarters": float(length.max()), **_named(_means(total, length))}
            for name, total, length in zip(self.names, *self._piece_sums(), strict=True)
            if length.any()
        ]

    def intervals(self, *, seed: int = 0, resamples: int = 2000) -> dict[str, tuple[float, float]]:
        """95% percentile intervals of the pooled metrics, from drawing the pieces with replacement."""
        sums, lengths = self._piece_sums()
        sums, lengths = sums[lengths.any(axis=1)], lengths[lengths.any(axis=1)]
        random, count = np.random.default_rng(seed), len(lengths)
        draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(resamples))
        pooled = np.array([_means(times @ sums, times @ lengths) for times in draws])
        ends, scored = np.full((2, len(METRICS)), np.nan), lengths.any(axis=0)
        if scored.any():
            ends[:, scored] = np.nanpercentile(pooled[:, scored], [2.5, 97.5], axis=0)
        return dict(zip(METRICS, map(tuple, ends.T.tolist()), strict=True))

    def cadences(self) -> dict[str, dict[str, float]]:
        """The `f_measure`, `precision` and `recall`, in percent, and the `count` in the references.

        They are given for each of `ENDINGS` that occurs, over the pieces whose reference marks any.
        """
        totals = zip(ENDINGS, self.ending_counts.sum(axis=0).tolist(), strict=True)
        return {
            name: {
                "f_measure": 200 * hits / (count + claimed),
                "precision": 100 * hits / max(claimed, 1),
                "recall": 100 * hits / count,
                "count": count,
            }
            for name, (hits, count, claimed) in totals
            if count
        }

    def mir_eval(self) -> dict[str, float]:
        """mir_eval's chord measures in percent, if `.lab` files were scored. Pieces count by length."""
        pieces = list(self.chord_measures.values())
        names = [name for name in next(iter(pieces), ()) if name != "seconds"]
        weights = [piece["seconds"] for piece in pieces]
        return {name: float(np.average([piece[name] for piece in pieces], weights=weights)) for name in names}

    def calibration_error(self) -> float | None:
        """The mean gap between confidence and `rn` in ten equal bins, or None if no confidence is given."""
        rated = ~np.isnan(self.stretches["confidence"] + self.values[:, METRICS.index("rn")])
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
            "key": (self.stretches["answered"] & KEY > 0, "key", mistakes.keys),
        }[by]
        chosen = self.stretches[given & self._wrong(wrong)]
        total = float(self.stretches["length"].sum())
        return [
            {"reference": truth, "analysis": guess, "quarters": length, "percent": 100 * length / total}
            for (truth, guess), length in mistakes.tally(chosen, self.labels, names).most_common(limit)
        ]

    def worst_passages(self, limit: int = 10) -> list[dict[str, Any]]:
        """The longest passages in which no numeral is right."""
        wrong = self.stretches[self._wrong("rn")]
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
        everything = {
            **self._summary(),
            **{group: each._summary() for group, each in self.by_training().items()},
            "seen_pieces": self.seen,
            "unit": self.unit,
            "missing_pieces": self.missing,
            "by_piece": self.by_piece(),
            "confusion": {by: self.confusion(limit, by=by) for by in ("numeral", "quality", "key")},
            "worst_passages": self.worst_passages(limit),
        }
        return _without_nan(everything)

    def _summary(self) -> dict[str, Any]:
        return {
            "pieces": len(self.names),
            "missing": len(self.missing),
            **self.pooled(),
            "calibration_error": self.calibration_error(),
            "intervals": self.intervals(),
            "cadences": self.cadences(),
            "mir_eval": self.mir_eval(),
        }

    def _wrong(self, metric: str) -> np.ndarray:
        """Where the analysis answers wrongly, and does not just keep silent."""
        answered = self.stretches["answered"] & NEEDS[metric] == NEEDS[metric]
        return answered & (self.values[:, METRICS.index(metric)] == 0)

    def _right(self, metric: str) -> np.ndarray:
        return self.values[:, METRICS.index(metric)] > 0

    def _piece_sums(self) -> tuple[np.ndarray, np.ndarray]:
        """[pieces, metrics] each metric's sum over time, and the time that it is taken over."""
        piece, length = self.stretches["piece"], self.stretches["length"]
        sums, lengths = (
            np.column_stack([np.bincount(piece, length * column, len(self.names)) for column in values.T])
            for values in (np.nan_to_num(self.values), ~np.isnan(self.values))
        )
        return sums, lengths


def evaluate(references: Spans, analyses: Spans, *, seen: Collection[str] | None = None) -> Evaluation:
    """Compare each reference with the analysis of the same name. `seen` names those that trained a model."""
    stretches, labels = _stretches((references[name], analyses.get(name, ())) for name in references)
    if not len(stretches):
        raise InputError("the references have no labelled time to score")
    missing = [name for name in references if name not in analyses]
    endings = np.array([_endings(references[name], analyses.get(name, ())) for name in references])
    trained_on = None if seen is None else [name for name in references if name in seen]
    return Evaluation(
        list(references), missing, labels, stretches, _scores(stretches, labels), endings, trained_on
    )


def _stretches(pairs: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> tuple[np.ndarray, list[Label]]:
    """The labelled time of (reference, analysis) pairs as STRETCH rows, and the labels that they index."""
    indices: dict[Label, int] = {}

    def described(spans: Sequence[Span]) -> np.ndarray:
        rows = [(indices.setdefault(span.label, len(indices)), GIVEN[span.given]) for span in spans]
        return np.array(rows, int).reshape(-1, 2)

    pieces = [np.empty(0, STRETCH)]
    for piece, (reference, analysis) in enumerate(pairs):
        # The analysis as a tiling of all time: a gap, a span, a gap, ..., a gap. Most gaps are empty.
        edges = np.concatenate([[-np.inf], np.column_stack(times_of(analysis)).ravel(), [np.inf]])
        edges = np.minimum.accumulate(edges[::-1])[::-1]
        guesses, confidences = np.full((len(edges) - 1, 2), (NO_LABEL, 0)), np.full(len(edges) - 1, np.nan)
        guesses[1::2], confidences[1::2] = described(analysis), [span.confidence for span in analysis]

        starts, ends = times_of(reference)
        span, tile, length = overlaps(starts, ends, edges[:-1], edges[1:])
        rows = np.empty(len(span), STRETCH)
        rows["piece"], rows["onset"], rows["length"] = piece, np.maximum(starts[span], edges[tile]), length
        rows["truth"], rows["asked"] = described(reference)[span].T
        rows["guess"], rows["answered"] = guesses[tile].T
        rows["confidence"] = confidences[tile]
        pieces.append(rows)
    return np.concatenate(pieces), list(indices)


def _scores(stretches: np.ndarray, labels: list[Label]) -> np.ndarray:
    states = states_of(labels)
    truth, guess = states[stretches["truth"]], states[stretches["guess"]]
    same = {field: truth[field] == guess[field] for field in states.dtype.names or ()}
    key, tonicized = same["tonic"] & same["minor"], same["tonicized"] & same["tonicized_minor"]
    known = truth["quality"] != QUALITIES.index("other")
    quality = same["quality"] & known
    chord = same["root"] & quality
    full = (chord_bits(truth) == chord_bits(guess)) & same["bass"] & known
    rn = key & tonicized & chord & same["bass"]
    pitches = np.array([(label.key.tonic, label.tonicized.tonic, label.root, label.bass) for label in labels])
    spelled = rn & (pitches[stretches["truth"]] == pitches[stretches["guess"]]).all(axis=1)
    right = np.column_stack([key, tonicized, same["root"], quality, same["bass"], chord, full, rn, spelled])

    needs = np.array([NEEDS[name] for name in METRICS])
    answered = stretches["answered"][:, None] & needs == needs
    errors = [
        distance(bits(truth), bits(guess) * answered[:, METRICS.index(name)])
        for name, bits in zip(ERRORS, (chord_bits, scale_bits), strict=True)
    ]
    values = np.column_stack([100.0 * (right & answered[:, : len(ACCURACIES)]), *errors])
    # Analyses that never name a key, such as `.lab` files, are not asked for one.
    offered = np.bitwise_or.reduce(stretches["answered"]) or KEY | CHORD
    return np.where((stretches["asked"] & offered)[:, None] & needs == needs, values, np.nan)


def _endings(reference: Sequence[Span], analysis: Sequence[Span]) -> list[tuple[int, int, int]]:
    """For each of ENDINGS: how many were found rightly, how many there are, and how many were claimed."""
    truths, guesses = ([s for s in spans if s.cadence or s.phrase_end] for spans in (reference, analysis))

    def onsets(spans: list[Span], name: str) -> list[float]:
        if name == "phrase_end":
            return [span.onset for span in spans if span.phrase_end]
        return [span.onset for span in spans if span.cadence and name in ("cadence", span.cadence)]

    counts = []
    for name in ENDINGS:
        truth, guess = onsets(truths, name), onsets(guesses, name)
        is_labelled = onsets(truths, "cadence" if name in CADENCES else name)
        counts.append((_matches(truth, guess), len(truth), len(guess)) if is_labelled else (0, 0, 0))
    return counts


def _matches(truth: list[float], guess: list[float]) -> int:
    """How many times of two ascending lists can be paired off, each within ENDING_WINDOW of its partner."""
    unused, hits = deque(guess), 0
    for time in truth:
        while unused and unused[0] < time - ENDING_WINDOW - EPSILON:
            unused.popleft()
        if unused and unused[0] <= time + ENDING_WINDOW + EPSILON:
            unused.popleft()
            hits += 1
    return hits


def _means(sums: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.divide(sums, lengths, out=np.full(sums.shape, np.nan), where=lengths > 0)


def _named(values: np.ndarray) -> dict[str, float]:
    return dict(zip(METRICS, values.tolist(), strict=True))


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nan(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_without_nan, value))
    return None if isinstance(value, float) and math.isnan(value) else value
