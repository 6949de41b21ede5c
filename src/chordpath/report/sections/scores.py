"""The systems side by side, and the mistakes of the first."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from chordpath.harmony.metrics import ACCURACIES, ERRORS, METRICS, Evaluation
from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece
from chordpath.report.section import Section
from chordpath.report.sections.comparison import comparison_figure

SYSTEMS = {
    "adapted": "the full model with weights set on this corpus",
    "full": "the full model before that (see its section for the pieces that it has seen)",
    "paper": "the paper's twelve weights, trained here; it names triads in root position only",
    "untrained": "their random start",
    "music21": "music21's key finder and chord names, with no training",
}
HEADLINE = ("key", "root", "quality", "rn", *ERRORS)
CAPTIONS = {
    "folds": "Cross-validation: each piece outside the test split, scored by the model that did not train "
    "on it.",
    "validation": "The points of the sweep, on the validation pieces.",
}


def scores_section(
    pooled: list[dict[str, Any]],
    by_piece: list[dict[str, Any]],
    on_test: Mapping[str, tuple[Mapping[str, list[Span]], Evaluation]],
    pieces: Mapping[str, LabelledPiece],
) -> Section:
    scores, each_piece = pd.DataFrame(pooled), pd.DataFrame(by_piece).query("held_out == 'test'")
    test = scores[scores["held_out"] == "test"]
    section = Section("Scores")
    section.text("The systems: " + " ".join(f"“{name}” is {SYSTEMS[name]}." for name in on_test))
    section.text(
        "Accuracies are percent of the labelled time; rn needs key, tonicized key, root, quality and bass "
        "all right. The errors are the paper's: pitch classes in only one of the two chords, or scales, a "
        "measure."
    )
    section.table(_headline(test), "On the test pieces, with 95% bootstrap intervals over pieces.")
    others = [name for name in ACCURACIES if name not in HEADLINE] + ["calibration_error"]
    section.table(
        test[[*_varying(test), *others]], "The other metrics. results/scores.tsv has every interval."
    )
    for held_out, caption in CAPTIONS.items():
        if len(rows := scores[scores["held_out"] == held_out]):
            section.table(_headline(rows), caption)
    columns = ["piece", "system", *(name for name in METRICS if name in HEADLINE)]
    section.table(each_piece.sort_values("piece", kind="stable")[columns], "By test piece.")

    best = next(iter(on_test))
    ranked = each_piece[each_piece["system"] == best].sort_values("rn", kind="stable")["piece"]
    typical = pieces[ranked.iloc[len(ranked) // 2]]
    shown = {
        name: on_test[name][0][typical.name] for name in ("adapted", "paper", "music21") if name in on_test
    }
    section.heading("An analysis beside its reference")
    section.figure(
        comparison_figure(typical, shown),
        f"The opening of {typical.name}, the median test piece. Green is right, yellow has the right root "
        "and quality, red has not.",
    )
    _add_mistakes(section, best, on_test[best][1], pieces)
    return section


def _varying(rows: pd.DataFrame) -> list[str]:
    several = ["corpus"] * (rows["corpus"].nunique() > 1)
    return [*["settings"] * bool(rows["settings"].any()), "system", *several, "pieces"]


def _headline(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows[_varying(rows)].copy()
    for name in HEADLINE:
        form = "{:.2f} ({:.2f} to {:.2f})" if name in ERRORS else "{:.1f} ({:.0f} to {:.0f})"
        table[name] = [
            form.format(*three) for three in rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
    return table


def _add_mistakes(
    section: Section, system: str, evaluation: Evaluation, pieces: Mapping[str, LabelledPiece]
) -> None:
    section.heading(f"Where “{system}” goes wrong")
    for by, caption in (
        ("numeral", "Numerals confused where the key is right."),
        ("key", "Keys confused, as degrees of the reference's key."),
    ):
        if confusion := evaluation.confusion(by=by):
            section.table(pd.DataFrame(confusion), caption)
    passages = []
    for passage in evaluation.worst_passages():
        piece = pieces[passage["piece"]].piece
        bars = piece.measures["number"][
            piece.locate(np.array([passage.pop("onset"), passage.pop("end") - 0.01]))[0]
        ]
        passages.append({"piece": passage["piece"], "bars": f"{bars[0]} to {bars[1]}"} | passage)
    if passages:
        section.table(pd.DataFrame(passages), "The longest passages with no numeral right.")
