"""A system's analyses of held-out pieces, as JSON: onset, duration, confidence and the label's fields."""

from collections.abc import Mapping
from pathlib import Path

from chordpath.music.label import Key, Label, Span
from chordpath.workflow.tables import read_json, write_json


def save(analyses: Mapping[str, list[Span]], path: str | Path) -> None:
    rows = {name: list(map(_row, spans)) for name, spans in analyses.items()}
    write_json(rows, path, indent=None)


def load(path: str | Path) -> dict[str, list[Span]]:
    return {name: [_span(*row) for row in rows] for name, rows in read_json(path).items()}


def _row(span: Span) -> list:
    key, tonicized, root, quality, bass, cadential = span.label
    chord = int(root), quality, int(bass), bool(cadential)
    return [span.onset, span.duration, span.confidence, str(key), str(tonicized), *chord]


def _span(onset: float, duration: float, confidence: float, key: str, tonicized: str, *chord: object) -> Span:
    return Span(onset, duration, Label._make([Key.parse(key), Key.parse(tonicized), *chord]), confidence)
