"""A run's predictions and their scores. The folds of a trial are pooled: each piece is held out once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from chordpath.corpora.splits import SPLITS
from chordpath.harmony.metrics import evaluate
from chordpath.music.label import Key, Label, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.report.scores import ALL, Scored
from chordpath.workflow.tables import read_json, write_json

FULL_SYSTEMS = {"adapted", "full"}


def save_predictions(analyses: Mapping[str, list[Span]], path: str | Path) -> None:
    write_json({name: list(map(_row, spans)) for name, spans in analyses.items()}, path, indent=None)


def load_predictions(path: str | Path) -> dict[str, list[Span]]:
    return {name: [_span(*row) for row in rows] for name, rows in read_json(path).items()}


def _row(span: Span) -> list:
    key, tonicized, root, quality, bass, cadential = span.label
    label = str(key), str(tonicized), int(root), quality, int(bass), bool(cadential)
    more = {name: getattr(span, name) for name in ("added", "cadence", "cadence_confidence", "phrase_end")}
    given = {name: value for name, value in more.items() if value != Span._field_defaults[name]}
    return [span.onset, span.duration, span.confidence, *label, given]


def _span(onset: float, duration: float, confidence: float, key: str, tonicized: str, *rest: object) -> Span:
    *chord, more = rest
    assert isinstance(more, dict)
    label = Label._make([Key.parse(key), Key.parse(tonicized), *chord])
    return Span(onset, duration, label, confidence, **more)._replace(added=tuple(more.get("added", ())))


def scores_of(
    predictions: Iterable[tuple[str, str, str]],
    pieces: Mapping[str, LabelledPiece],
    seen_by_start: Collection[str],
    repeated: Collection[str],
) -> Iterator[Scored]:
    """Score each system apart on the music that no model beside it was trained on, and on the rest.

    `predictions` gives each file with the part that it covers and its settings. The starting model was
    trained on `seen_by_start`, and `repeated` are the held-out pieces whose music is trained on here.
    """
    groups = defaultdict(list)
    for path, part, settings in predictions:
        groups["folds" if part.startswith("fold") else part, settings, Path(path).stem].append(path)
    with_start = {held_out for held_out, _, system in groups if system in FULL_SYSTEMS}
    for (held_out, settings, system), files in groups.items():
        analyses = {name: spans for file in files for name, spans in load_predictions(file).items()}
        known = {
            *(seen_by_start if held_out in with_start else ()),
            *(() if held_out == "folds" else repeated),
        }
        for seen in (False, True):
            chosen = sorted(name for name in analyses if (name in known) == seen)
            for corpus, names in _by_corpus(chosen).items():
                evaluation = evaluate({name: pieces[name].spans for name in names}, analyses)
                which = held_out + "_seen" * seen, settings, system, corpus, names == chosen
                yield Scored(*which, evaluation, {} if settings else analyses)


def repeated_in_training(pieces: Mapping[str, LabelledPiece], pairs: Iterable[Mapping[str, str]]) -> set[str]:
    """The held-out pieces whose music `keep_duplicates` has left among those that are trained on."""
    used = {name: SPLITS.index(each.split) for name, each in pieces.items()}
    twins = ([*pair.values()][:2] for pair in pairs)
    return {max(both, key=used.__getitem__) for both in twins if len({*map(used.get, both)} - {None}) == 2}


def _by_corpus(names: list[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[name.partition("/")[0]].append(name)
    return {ALL: names, **groups} if len(groups) > 1 else groups
