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
    from chordpath.batch import Job, Outcome


def analyze(
    paths: Annotated[
        list[Path] | None, Argument(help="MIDI files, scores, or folders to search for them.")
    ] = None,
    chords: Annotated[
        str | None,
        Option(
            metavar="TEXT", help="Analyse these chords, or lay them over a piece: 'C | Am7 | Dm7 G7 | C'."
        ),
    ] = None,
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
    write_symbols: Annotated[
        bool, Option("--write-symbols", help="Put chord symbols in MusicXML, as well as numerals.")
    ] = False,
    style: Annotated[
        str | None, Option(metavar="NAME", help="classical, chorale or pop. [default: chosen from the music]")
    ] = None,
    key: Annotated[str | None, Option(metavar="NAME", help="Stay in this key: Eb, f#, 'C minor'.")] = None,
    pin: Annotated[
        Path | None,
        Option(metavar="FILE", help="Agree with these labels, keys or chords, in any file of labels."),
    ] = None,
    meter: Annotated[
        str | None, Option(metavar="N/D", help="The meter of a MIDI file or of --chords, such as 3/4.")
    ] = None,
    pickup: Annotated[
        float | None, Option(metavar="BEATS", min=0, help="How many beats come before the first bar line.")
    ] = None,
    ignore_symbols: Annotated[
        bool, Option("--ignore-symbols", help="Go by the notes alone, not by the file's chord symbols.")
    ] = False,
    tune: Annotated[str | None, Option(metavar="X", help="Only this tune of an ABC tune book.")] = None,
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
        int | None, Option("--jobs", "-j", min=1, help="Pieces at a time. [default: all cores]")
    ] = None,
) -> None:
    """Find the keys, chords, Roman numerals and cadences of pieces."""
    started = time.monotonic()
    with quick_start():
        from chordpath.batch import analyze_files
        from chordpath.formats.labels.statements import parse_key

        found = _pieces(paths or [], out, chords, tune)
        chosen = _formats(formats or ["tsv" if out else "table"])
        may_be_printed = chosen in (["table"], ["chart"]) or not (found[1:] or chosen[1:] or "midi" in chosen)
        if out is None and not may_be_printed:
            raise InputError("these results need a folder to go in: add --out DIR")
        if found[1:] and (pin or chords):
            option, hint = "--pin" if pin else "--chords", ": choose one with --tune" * bool(found[0].tune)
            raise InputError(f"{option} corrects one piece, and there are {len(found)}{hint}")
        outcomes = analyze_files(
            found,
            out,
            chosen,
            workers=jobs,
            write_symbols=write_symbols,
            chords=chords,
            model=model,
            style=style,
            meter=meter,
            pickup=pickup,
            ignore_symbols=ignore_symbols,
            level=level,
            key=None if key is None else parse_key(key.strip()),
            pins=pin or (),
            without_parts=without or (),
        )
        failed = sum(_report(outcomes, len(found)))
    if found[1:]:
        what = "pieces" if any(job.tune for job in found) else "files"
        summary = f"Analysed {len(found) - failed} of {len(found)} {what}" + f" into {out}" * bool(out)
        _say(f"{summary} in {time.monotonic() - started:.1f} s.")
    raise typer.Exit(1 if failed else 0)


def _pieces(paths: list[Path], out: Path | None, chords: str | None, tune: str | None) -> list[Job]:
    from chordpath.batch import TYPED_CHORDS, Job, find_pieces

    if not paths and chords is None:
        raise InputError("name a file or a folder to analyse, or give --chords 'C | Am7 | Dm7 G7 | C'")
    found = find_pieces(paths, out=out, warn=lambda line: _say(f"warning: {line}"))
    if tune is None or not found:
        return found or [Job(TYPED_CHORDS, "chords")]
    # Where no book has the tune, reading the first file says so.
    return [job for job in found if job.tune == tune.strip()] or [found[0]._replace(tune=tune)]


def _formats(lists: list[str]) -> list[str]:
    from chordpath.analysis import FORMATS, known_format

    names = " ".join(lists).lower().replace(",", " ").split() or [""]
    return list(FORMATS) if "all" in names else [*dict.fromkeys(map(known_format, names))]


def _report(outcomes: Iterator[Outcome], total: int) -> Iterator[bool]:
    """Print each outcome as it comes, and yield whether it failed. A terminal gets a progress bar."""
    with_bar = total > 1 and sys.stderr.isatty()
    for done, outcome in enumerate(outcomes, 1):
        if with_bar:
            _say("\r\033[K", end="")
        if outcome.text:
            typer.echo(("\n" * (done > 1) + outcome.text).encode(), nl=False)
        if outcome.written and not with_bar:
            style = f" ({outcome.style} style)" * bool(outcome.style)
            _say(f"[{done}/{total}] " * (total > 1) + f"Wrote {', '.join(map(str, outcome.written))}{style}")
        for notice in outcome.notices:
            _say(f"warning: {notice}")
        if outcome.error:
            _say(f"error: {outcome.error}")
        if with_bar and done < total:
            _say(f"[{'#' * (30 * done // total):.<30}] {done}/{total}", end="")
        yield bool(outcome.error)


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)
