"""`chordpath evaluate`: score analyses, or a model, against reference labels."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from chordpath.files import InputError, reading

if TYPE_CHECKING:
    from chordpath.music.label import Span

Analyses = dict[str, list["Span"]]
T = TypeVar("T")


def evaluate(
    reference: Annotated[
        Path,
        typer.Argument(help="A TSV of reference labels or a folder of them; or, alone, a labelled corpus."),
    ],
    analysis: Annotated[
        Path | None, typer.Argument(help="A TSV, or a folder of TSVs named as the references.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="For a corpus: full (the default), paper, a model file, or music21.")
    ] = None,
    layout: Annotated[
        str | None, typer.Option(help="For a corpus: pairs (the default), when_in_rome, dcml or dilemmadata.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="For a corpus that has splits: the one to score.")] = None,
    only: Annotated[Path | None, typer.Option(help="A file of the piece names to score, one a line.")] = None,
    by_piece: Annotated[bool, typer.Option("--by-piece", help="Add a row for each piece.")] = False,
    mistakes: Annotated[int, typer.Option(min=0, help="How many confusions and passages to list.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Score analyses, or a model on a labelled corpus, against the reference labels."""
    from chordpath.harmony import metrics
    from chordpath.report.scores_text import scores_text

    failures: list[InputError] = []
    if analysis is None:
        references, analyses = _corpus(reference, layout or "pairs", split, only, model or "full", failures)
    elif model or layout or split:
        raise InputError(
            "--model, --layout and --split are for a corpus: give them without a folder of analyses"
        )
    else:
        references, analyses = _tables(reference, analysis, only, failures)

    if references:
        result = metrics.evaluate(references, analyses)
        for name in result.missing:
            print(f"warning: {name} has no analysis, so all of it counts as wrong", file=sys.stderr)
        if as_json:
            print(json.dumps(result.to_dict(mistakes)))
        else:
            print(scores_text(result, by_piece=by_piece, limit=mistakes))
    if failures:
        raise typer.Exit(1)


def _tables(reference: Path, analysis: Path, only: Path | None, failures: list) -> tuple[Analyses, Analyses]:
    from chordpath.formats.labels.benchmark_table import read_analysis, read_reference

    truths, guesses = _tables_at(reference), _tables_at(analysis)
    if reference.is_file() and analysis.is_file():
        guesses = {reference.stem: analysis}
    references = _each(read_reference, _chosen(truths, only), failures)
    return references, _each(
        read_analysis, {name: guesses[name] for name in references if name in guesses}, failures
    )


def _tables_at(path: Path) -> dict[str, Path]:
    with reading(path):
        paths = [path] if path.is_file() else sorted(p for p in path.iterdir() if p.suffix.lower() == ".tsv")
        if not paths:
            raise InputError("holds no .tsv file")
    return {each.stem: each for each in paths if each == path or not each.name.startswith(".")}


def _corpus(
    folder: Path, layout: str, split: str | None, only: Path | None, model: str, failures: list
) -> tuple[Analyses, Analyses]:
    from chordpath import corpora

    if folder.is_file():
        raise InputError(f"{folder}: is not a corpus folder; to score an analysis against it, name that too")
    entries = {entry.name: entry for entry in corpora.find(layout, folder) if split in (None, entry.split)}
    if not entries:
        raise InputError(f"{folder}: has no piece in the split {split!r}")
    analyse = _analyser(model)

    def both(entry: corpora.Entry) -> tuple[list["Span"], list["Span"]]:
        labelled = corpora.load(entry)
        return labelled.spans, analyse(labelled.piece)

    pairs = _each(both, _chosen(entries, only), failures)
    return {name: pair[0] for name, pair in pairs.items()}, {name: pair[1] for name, pair in pairs.items()}


def _analyser(name: str) -> Callable[[Any], list["Span"]]:
    if name == "music21":
        from chordpath.harmony.baseline import music21_analysis

        return music21_analysis
    from chordpath.harmony.analyser import label_piece
    from chordpath.harmony.model import Model

    model = Model.load(name)
    return lambda piece: label_piece(piece, model)


def _chosen(pieces: dict[str, T], only: Path | None) -> dict[str, T]:
    if only is None:
        return pieces
    with reading(only):
        names = {line.strip() for line in only.read_text("utf-8-sig", errors="replace").splitlines()} - {""}
        if not names & pieces.keys():
            raise InputError(f"names none of the pieces, such as {next(iter(pieces))}")
    for name in sorted(names - pieces.keys()):
        print(f"warning: {only}: there is no reference named {name}", file=sys.stderr)
    return {name: piece for name, piece in pieces.items() if name in names}


def _each(read: Callable[[Any], T], sources: Mapping[str, Any], failures: list[InputError]) -> dict[str, T]:
    """Read what can be read, and report the rest."""
    results = {}
    for name, source in sources.items():
        try:
            results[name] = read(source)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            failures.append(error)
    return results
