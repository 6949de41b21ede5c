"""`chordpath analyze`: files or folders in, analyses out."""

import gc
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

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
            help="Any of table, tsv, json, romantext, musicxml, midi and html, with commas between, or all."
            " [default: tsv with --out, else table]",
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
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # Idle threads would spin; a batch has a process a core.
    gc.disable()  # The imports make many objects and no garbage.
    from chordpath.analysis import FORMATS, known_format
    from chordpath.batch import analyze_files, find_pieces

    names = ",".join(formats or ["tsv" if out else "table"]).lower().replace(",", " ").split()
    chosen = list(FORMATS) if "all" in names else [*map(known_format, names or [""])]
    found = find_pieces(paths, out=out)
    if out is None and (len(chosen) > 1 or chosen == ["midi"] or (len(found) > 1 and chosen != ["table"])):
        raise InputError("these results need a folder to go in: add --out DIR")
    if pin and len(found) > 1:
        raise InputError(f"--pin corrects one piece, and there are {len(found)}")
    _announce_compiling()
    gc.freeze()
    gc.enable()

    options = {"model": model, "level": level, "key": key, "pins": pin or (), "without_parts": without or ()}
    outcomes = analyze_files(found, out, chosen, workers=jobs, **options)
    failed = sum(_report(outcomes, len(found)))
    if len(found) > 1:
        summary = (
            f"Analysed {len(found) - failed} of {len(found)} files in {time.monotonic() - started:.1f} s"
        )
        print(
            summary + f"; {failed} failed" * bool(failed) + f". Results are in {out}" * bool(out),
            file=sys.stderr,
        )
    gc.freeze()  # Spares the interpreter a last collection on its way out.
    raise typer.Exit(1 if failed else 0)


def _report(outcomes: Iterator["Outcome"], total: int) -> Iterator[bool]:
    """Print each outcome as it comes, and say whether it failed. A terminal gets a progress bar."""
    with_bar = total > 1 and sys.stderr.isatty()
    for done, outcome in enumerate(outcomes, 1):
        print("\r\033[K" * with_bar, end="", file=sys.stderr, flush=True)
        typer.echo(("\n" * (done > 1 and bool(outcome.text)) + outcome.text).encode(), nl=False)
        lines = [f"warning: {notice}" for notice in outcome.notices] + [f"error: {outcome.error}"] * bool(
            outcome.error
        )
        if total == 1:
            lines += [f"Wrote {path}" for path in outcome.written]
        elif outcome.written and not with_bar:
            lines.append(f"[{done}/{total}] {outcome.written[0]}")
        print(*(f"{line}\n" for line in lines), sep="", end="", file=sys.stderr)
        if with_bar and done < total:
            print(f"[{'#' * (30 * done // total):.<30}] {done}/{total}", end="", file=sys.stderr, flush=True)
        yield bool(outcome.error)


def _announce_compiling() -> None:
    """Say so, once, when numba has to compile a kernel that is not yet in its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                print("First run: compiling the analyser. Later runs start at once.", file=sys.stderr)
            self.said = True

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
