"""The scores of a run: their tables, and in words how accurate it is and whether training helped."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import counted
from chordpath.harmony.metrics import ENDINGS, METRICS, Evaluation
from chordpath.music.label import Span

ALL = "(all)"
COMPARED = {"rn": "the whole Roman numeral", "key": "the key", "chord": "the chord"}
ENDS = ("low", "high")
F_MEASURES = tuple(f"{name}_f" for name in ENDINGS)
POOLED = (
    *("held_out", "settings", "system", "corpus", "pieces", *METRICS, "calibration_error", *F_MEASURES),
    *(f"{name}_{end}" for name in METRICS for end in ENDS),
    *(f"{name}_gain{end}" for name in COMPARED for end in ("", "_low", "_high")),
)
BY_PIECE = ("held_out", "settings", "system", "piece", "quarters", *METRICS)
WHERE = {"folds": "In cross-validation on {}", "test": "On the {} kept for testing"}

type Row = dict[str, Any]


class Scored(NamedTuple):
    """One system on one set of pieces."""

    held_out: str  # test, folds or validation; with `_seen` after it for music that a model was trained on.
    settings: str
    system: str
    corpus: str
    whole: bool  # Whether these are the set's pieces of all corpora.
    evaluation: Evaluation
    analyses: Mapping[str, list[Span]]


@dataclass(frozen=True)
class Scores:
    scored: list[Scored]

    @cached_property
    def pooled(self) -> list[Row]:
        """With 95% intervals, and for a trained full model its gain over the starting one."""
        starts = {
            (each.held_out, each.corpus): each.evaluation for each in self.scored if each.system == "full"
        }
        rows = []
        for each in self.scored:
            evaluation = each.evaluation
            row = _which(each) | {"corpus": each.corpus, "whole": each.whole, "pieces": len(evaluation.names)}
            row |= evaluation.pooled() | {"calibration_error": evaluation.calibration_error()}
            if each.system in ("adapted", "full"):  # The others find no cadences.
                row |= {f"{name}_f": found["f_measure"] for name, found in evaluation.cadences().items()}
            for name, ends in evaluation.intervals().items() if len(evaluation.names) > 1 else ():
                row |= {f"{name}_{end}": value for end, value in zip(ENDS, ends, strict=True)}
            if each.system == "adapted" and (start := starts.get((each.held_out, each.corpus))):
                for name in COMPARED:
                    gain, margin = paired_gain(start, evaluation, name)
                    for end, side in ("", 0), ("_low", -margin), ("_high", margin):
                        row[f"{name}_gain{end}"] = gain + side
            rows.append(dict.fromkeys(POOLED, math.nan) | row)
        return rows

    @cached_property
    def by_piece(self) -> list[Row]:
        return [
            _which(each) | row for each in self.scored if each.whole for row in each.evaluation.by_piece()
        ]

    def best(self, held_out: str) -> Row | None:
        """The row of the model that the user would take away."""
        rows = (row for row in self.pooled if row["whole"] and not row["settings"])
        return next((row for row in rows if row["held_out"] == held_out), None)

    def summary(self) -> list[str]:
        """Paragraphs for the top of the report. Their figures leave out music that a model was trained on."""
        paragraphs = []
        for held_out, where in WHERE.items():
            row, seen = self.best(held_out), self.best(f"{held_out}_seen")
            if row:
                sentences = [_accuracy(row, where.format(counted(row["pieces"], "piece"))), _verdict(row)]
                if seen:
                    sentences.append(
                        f"Left out: {counted(seen['pieces'], 'piece')} whose music a model was trained on."
                    )
                paragraphs.append(" ".join(filter(None, sentences)))
            elif seen:
                paragraphs.append(
                    f"{where.format(counted(seen['pieces'], 'piece'))}, no score can be trusted: a model was "
                    "trained on all of that music. Add pieces that are new to it."
                )
        return paragraphs or ["No piece was held out, so nothing says how accurate the models are."]


def paired_gain(before: Evaluation, after: Evaluation, metric: str) -> tuple[float, float]:
    """The rise of a pooled metric on the same pieces, and half the width of its 95% interval.

    The interval is Student's, over pieces weighted by their length. A bootstrap is too narrow on few pieces.
    """
    from scipy.special import stdtrit

    pairs = zip(before.by_piece(), after.by_piece(), strict=True)
    rises = np.array([(new[metric] - old[metric], new["quarters"]) for old, new in pairs]).reshape(-1, 2)
    rise, length = rises[~np.isnan(rises[:, 0])].T
    gain, count = after.pooled()[metric] - before.pooled()[metric], len(rise)
    if count < 2:
        return gain, math.nan
    error = math.sqrt(count / (count - 1) * np.sum((length / length.sum() * (rise - gain)) ** 2))
    return gain, float(stdtrit(count - 1, 0.975)) * error


def main_metric(row: Row) -> str:
    """`rn`, unless the labels give only chords or only keys."""
    return next((name for name in ("rn", "chord") if not math.isnan(row[name])), "key")


def _which(scored: Scored) -> Row:
    return {"held_out": scored.held_out, "settings": scored.settings, "system": scored.system}


def _accuracy(row: Row, where: str) -> str:
    name = main_metric(row)
    model = "the trained model" if row["system"] == "adapted" else "the paper's model"
    others = [
        f"{words} {row[each]:.1f}%" for each, words in COMPARED.items() if each != name and row[each] >= 0
    ]
    return (
        f"{where}, {model} gets {COMPARED[name]} right {row[name]:.1f}% of the time{_interval(row, name)}"
        + f", {' and '.join(others)}" * bool(others)
        + "."
        + f" Its F-measure on cadences is {row['cadence_f']:.0f} of 100." * (row["cadence_f"] >= 0)
    )


def _verdict(row: Row) -> str:
    name = main_metric(row)
    gain, low, high = (row[f"{name}_gain{end}"] for end in ("", "_low", "_high"))
    if math.isnan(gain):
        return ""
    if gain == low == high == 0 or (gain == 0 and math.isnan(low)):
        return "Training changed nothing: the starting model scores the same."
    verdict = "Training did harm" if high < 0 else "It is not clear that training helped"
    verdict = "Training helped" if low > 0 else verdict
    return (
        f"{verdict}: it {'gained' if gain > 0 else 'lost'} {abs(gain):.1f} points"
        f"{_interval(row, f'{name}_gain', '+')} against the starting model's {row[name] - gain:.1f}%."
    )


def _interval(row: Row, name: str, sign: str = "") -> str:
    low, high = (row[f"{name}_{end}"] for end in ENDS)
    return "" if math.isnan(low) else f" (95% interval {low:{sign}.1f} to {high:{sign}.1f})"
