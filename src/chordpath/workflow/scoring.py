"""A run's predictions and their scores. The folds of a trial are pooled: each piece is held out once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from chordpath.harmony.metrics import Evaluation, evaluate
from chordpath.music.label import Key, Label, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.workflow.tables import Row, read_json, write_json
from chordpath.workflow.trials import MAIN


def save_predictions(analyses: Mapping[str, list[Span]], path: str | Path) -> None:
    rows = {name: list(map(_row, spans)) for name, spans in analyses.items()}
    write_json(rows, path, indent=None)


def load_predictions(path: str | Path) -> dict[str, list[Span]]:
    return {name: [_span(*row) for row in rows] for name, rows in read_json(path).items()}


def _row(span: Span) -> list:
    key, tonicized, root, quality, bass, cadential = span.label
    chord = int(root), quality, int(bass), bool(cadential)
    return [span.onset, span.duration, span.confidence, str(key), str(tonicized), *chord]


def _span(onset: float, duration: float, confidence: float, key: str, tonicized: str, *chord: object) -> Span:
    return Span(onset, duration, Label._make([Key.parse(key), Key.parse(tonicized), *chord]), confidence)


class Scores(NamedTuple):
    pooled: list[Row]  # With 95% intervals, for all corpora together and, if there are several, for each.
    by_piece: list[Row]
    on_test: dict[str, tuple[dict[str, list[Span]], Evaluation]]  # Each system's analyses, and how they fare.


def scores_of(paths: Iterable[str], pieces: Mapping[str, LabelledPiece]) -> Scores:
    """`paths` are results/TRIAL/predictions/SYSTEM.json."""
    groups = defaultdict(list)
    for path in map(Path, paths):
        trial = path.parts[1:-2]
        held_out = "test" if trial == (MAIN,) else "validation" if trial[-1] == "validation" else "folds"
        groups[held_out, trial[1] if trial[0] == "sweep" else "", path.stem].append(path)

    scores = Scores([], [], {})
    for (held_out, settings, system), files in groups.items():
        analyses = {name: spans for file in files for name, spans in load_predictions(file).items()}
        which = {"held_out": held_out, "settings": settings, "system": system}
        for corpus, names in _by_corpus(sorted(analyses)).items():
            evaluation = evaluate({name: pieces[name].spans for name in names}, analyses)
            scores.pooled.append(which | {"corpus": corpus, "pieces": len(names)} | _pooled(evaluation))
            if len(names) == len(analyses):
                scores.by_piece.extend(which | row for row in evaluation.by_piece())
                if held_out == "test":
                    scores.on_test[system] = analyses, evaluation
    return scores


def _by_corpus(names: list[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[name.partition("/")[0]].append(name)
    return {"(all)": names, **groups} if len(groups) > 1 else groups


def _pooled(evaluation: Evaluation) -> Row:
    intervals = evaluation.intervals().items()
    ends = {
        f"{name}_{end}": value
        for name, both in intervals
        for end, value in zip(("low", "high"), both, strict=True)
    }
    return {**evaluation.pooled(), "calibration_error": evaluation.calibration_error(), **ends}
