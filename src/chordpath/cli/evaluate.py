"""`chordpath evaluate`: score analyses, or a model, against reference labels."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chordpath.files import aligned

if TYPE_CHECKING:
    from chordpath.harmony.metrics import Evaluation

GROUPS = {
    "unseen": "Unseen: the model was not trained on these\n",
    "seen": "Seen: the model was trained on these, so the scores flatter it\n",
}
CONFUSIONS = {
    "numeral": "Numerals confused, where the key is right",
    "quality": "Qualities confused, where the root is right",
    "key": "Keys confused, as degrees of the reference's key",
}


def evaluate(
    reference: Annotated[
        Path,
        typer.Argument(help="A file of reference labels or a folder of them; or, alone, a labelled corpus."),
    ],
    analysis: Annotated[
        Path | None, typer.Argument(help="An analysis, or a folder of them named as the references.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="For a corpus: full (the default), paper, a model file, or music21.")
    ] = None,
    layout: Annotated[
        str | None, typer.Option(help="For a corpus: pairs, when_in_rome, dcml, dilemmadata, pop909 or asap.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="For a corpus that has splits: the one to score.")] = None,
    only: Annotated[Path | None, typer.Option(help="A file of the piece names to score, one a line.")] = None,
    piece: Annotated[Path | None, typer.Option(help="The music, for labels that go by bar and beat.")] = None,
    by_piece: Annotated[bool, typer.Option("--by-piece", help="Add a row for each piece.")] = False,
    mistakes: Annotated[int, typer.Option(min=0, help="How many confusions and passages to list.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Score analyses, or a model on a labelled corpus, against the reference labels."""
    from chordpath import evaluation

    result = evaluation.evaluate(
        reference, analysis, model=model, layout=layout, split=split, only=only, piece=piece
    )
    for kind, lines in ("warning", result.notices), ("error", result.errors):
        for line in lines:
            print(f"{kind}: {line}", file=sys.stderr)
    print(json.dumps(result.to_dict(mistakes)) if as_json else _as_text(result, by_piece, mistakes))
    if result.errors:
        raise typer.Exit(1)


def _as_text(result: Evaluation, by_piece: bool, limit: int) -> str:
    """The scores, with unseen pieces first, and then the `limit` commonest and longest mistakes."""
    groups = result.by_training()
    sections = [_summary(each, GROUPS[group]) for group, each in groups.items()] or [_summary(result, "")]
    if by_piece:
        names = [name for name, value in result.pooled().items() if not math.isnan(value)]
        seen = set(result.seen or ())
        rows = [
            [row["piece"] + " (seen)" * (row["piece"] in seen), *(_figure(name, row[name]) for name in names)]
            for row in result.by_piece()
        ]
        sections.append(aligned(["piece", *names], rows))
    shown = groups.get("unseen", result)
    for by, title in CONFUSIONS.items():
        rows = [[r["reference"], r["analysis"], f"{r['percent']:.1f}"] for r in shown.confusion(limit, by=by)]
        if rows:
            sections.append(f"{title}\n{aligned(['reference', 'analysis', '% of time'], rows, 2)}")
    if passages := shown.worst_passages(limit):
        lines = [
            f"{p['piece']}, {result.unit} {p['onset']:g} to {p['end']:g}\n"
            f"  reference  {p['reference']}\n  analysis   {p['analysis']}"
            for p in passages
        ]
        sections.append("\n".join(["Longest passages with no numeral right", *lines]))
    return "\n\n".join(sections)


def _summary(result: Evaluation, title: str) -> str:
    several, intervals = len(result.names) > 1, result.intervals()
    rows = [
        [name, _figure(name, value), " to ".join(_figure(name, end) for end in intervals[name]) * several]
        for name, value in result.pooled().items()
        if not math.isnan(value)
    ]
    if (calibration := result.calibration_error()) is not None:
        rows.append(["calibration_error", f"{calibration:.3f}", ""])
    parts = [
        f"{title}pieces {len(result.names)}  missing {len(result.missing)}",
        aligned(["metric", "value", "95% interval" * several], rows),
    ]
    if cadences := result.cadences():
        rows = [
            [name, *(f"{x:.1f}" for x in list(row.values())[:3]), str(row["count"])]
            for name, row in cadences.items()
        ]
        parts.append(aligned(["ending", "F-measure", "precision", "recall", "count"], rows))
    if measures := result.mir_eval():
        parts.append(aligned(["mir_eval", "value"], [[n, f"{x:.1f}"] for n, x in measures.items()]))
    return "\n\n".join(parts)


def _figure(metric: str, value: float) -> str:
    return "" if math.isnan(value) else f"{value:.2f}" if metric.endswith("errors") else f"{value:.1f}"
