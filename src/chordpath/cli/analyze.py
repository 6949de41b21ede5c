"""`chordpath analyze`: files or folders in, analyses out."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from chordpath.cli.startup import quick_start
from chordpath.files import InputError

if TYPE_CHECKING:
    from chordpath.batch import Outcome


def analyze(
    paths: Annotated[list[Path], Argument(help="MIDI files, scores, or folders to search for them.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="Write DIR/STEM.tsv and so on, instead of printing."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            "-f",
            metavar="NAMES",
            help="Any of table, chart, tsv, json, romantext, dcml, lab, beats, musicxml, midi and html, with"
            " commas between, or all. [default: tsv with --out, else table]",
        ),
    ] = None,
    key: Annotated[str | None, Option(metavar="NAME", help="Stay in this key: Eb, f#, 'C minor'.")] = None,
    pin: Annotated[
        Path | None,
        Option(metavar="FILE", help="Agree with these labels or keys: RomanText or a label table."),
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="full, paper, or a model file.")] = "full",
    level: Annotated[
        Literal["onset", "beat", "measure"] | None,
        Option(help="The finest step at which the chord may change. [default: the model's own]"),
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Leave out a part or track, by name or number. Repeatable."),
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Files at a time. [default: all cores]")
    ] = None,
) -> None:
    """Find the keys and Roman numerals of pieces."""
    started = time.monotonic()
    with quick_start():
        from chordpath.batch import analyze_files, find_pieces
        from chordpath.formats.labels.statements import parse_key

        found = find_pieces(paths, out=out, warn=lambda line: _say(f"warning: {line}"))
        chosen = _formats(formats or ["tsv" if out else "table"])
        if out is None and (len(chosen) > 1 or "midi" in chosen or (found[1:] and chosen != ["table"])):
            raise InputError("these results need a folder to go in: add --out DIR")
        if pin and found[1:]:
            raise InputError(f"--pin corrects one piece, and there are {len(found)}")
        outcomes = analyze_files(
            found,
            out,
            chosen,
            workers=jobs,
            model=model,
            level=level,
            key=None if key is None else parse_key(key.strip()),
            pins=pin or (),
            without_parts=without or (),
        )
        failed = sum(_report(outcomes, len(found)))
    if found[1:]:
        summary = f"Analysed {len(found) - failed} of {len(found)} files"
        _say(f"{summary}{f' into {out}' if out else ''} in {time.monotonic() - started:.1f} s.")
    raise typer.Exit(1 if failed else 0)


def _formats(lists: list[str]) -> list[str]:
    from chordpath.analysis import FORMATS, known_format

    names = " ".join(lists).lower().replace(",", " ").split() or [""]
    return list(FORMATS) if "all" in names else [*dict.fromkeys(map(known_format, names))]


def _report(outcomes: Iterator["Outcome"], total: int) -> Iterator[bool]:
    """Print each outcome as it comes, and yield whether it failed. A terminal gets a progress bar."""
    with_bar = total > 1 and sys.stderr.isatty()
    for done, outcome in enumerate(outcomes, 1):
        if with_bar:
            _say("\r\033[K", end="")
        if outcome.text:
            typer.echo(("\n" * (done > 1) + outcome.text).encode(), nl=False)
        if outcome.written and not with_bar:
            _say(f"[{done}/{total}] " * (total > 1) + f"Wrote {', '.join(map(str, outcome.written))}")
        for notice in outcome.notices:
            _say(f"warning: {notice}")
        if outcome.error:
            _say(f"error: {outcome.error}")
        if with_bar and done < total:
            _say(f"[{'#' * (30 * done // total):.<30}] {done}/{total}", end="")
        yield bool(outcome.error)


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)
