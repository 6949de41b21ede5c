"""An evaluation as plain text."""

from collections.abc import Sequence

from chordpath.harmony.metrics import ERRORS, METRICS, Evaluation

CONFUSIONS = {
    "numeral": "Numerals confused, where the key is right",
    "quality": "Qualities confused, where the root is right",
    "key": "Keys confused, as degrees of the reference's key",
}


def scores_text(evaluation: Evaluation, *, by_piece: bool = False, limit: int = 5) -> str:
    """The pooled metrics with their intervals, then the `limit` commonest and longest mistakes."""
    sections = [_summary(evaluation)]
    if by_piece:
        rows = [
            [row["piece"], *(_figure(name, row[name]) for name in METRICS)] for row in evaluation.by_piece()
        ]
        sections.append(_table(["piece", *METRICS], rows, text_columns=1))
    for by, title in CONFUSIONS.items():
        rows = [
            [r["reference"], r["analysis"], f"{r['percent']:.1f}"] for r in evaluation.confusion(limit, by=by)
        ]
        if rows:
            sections.append(
                f"{title}\n{_table(['reference', 'analysis', '% of time'], rows, text_columns=2)}"
            )
    if passages := evaluation.worst_passages(limit):
        lines = [
            f"{p['piece']}, quarter notes {p['onset']:g} to {p['end']:g}\n"
            f"  reference  {p['reference']}\n  analysis   {p['analysis']}"
            for p in passages
        ]
        sections.append("\n".join(["Longest passages with no numeral right", *lines]))
    return "\n\n".join(sections)


def _summary(evaluation: Evaluation) -> str:
    several, intervals = len(evaluation.names) > 1, evaluation.intervals()
    rows = [
        [name, _figure(name, value), " to ".join(_figure(name, end) for end in intervals[name]) * several]
        for name, value in evaluation.pooled().items()
    ]
    if (calibration := evaluation.calibration_error()) is not None:
        rows.append(["calibration_error", f"{calibration:.3f}", ""])
    table = _table(["metric", "value", "95% interval" * several], rows, text_columns=1)
    return f"pieces {len(evaluation.names)}  missing {len(evaluation.missing)}\n\n{table}"


def _figure(metric: str, value: float) -> str:
    return f"{value:.2f}" if metric in ERRORS else f"{value:.1f}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Aligned columns: text to the left, and then numbers to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    formats = [f"{'<' if i < text_columns else '>'}{width}" for i, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in [header, *rows])
