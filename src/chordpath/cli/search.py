"""`chordpath search`: where a progression occurs."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from chordpath.files import aligned

SHOWN = ("piece", "movement", "bar", "beat", "key", "numerals", "symbols", "cadence")


def search(
    pattern: Annotated[str, Argument(help='In quotes: "ii65 V7 I", "Dm7 ? C", "N6 * V* PAC".')],
    paths: Annotated[list[Path], Argument(help="Pieces, saved analyses or labels, or folders of them.")],
    any_inversion: Annotated[
        bool, Option("--any-inversion", help="Read every chord as if it had a star.")
    ] = False,
    format: Annotated[Literal["table", "tsv"], Option("--format", "-f")] = "table",
    model: Annotated[str, Option(metavar="NAME", help="For pieces: full, paper, or a model file.")] = "full",
) -> None:
    """Find a progression in pieces or saved analyses.

    \b
    ii65 V7/V Dm7 G/B   a numeral or a chord symbol, in just that inversion
    V7*  V*             in any inversion; V* also finds V7
    IV|ii6              either one
    ?  *                any one chord; as few chords as it takes
    PAC IAC HC DC EC PC a cadence, as in "V7 I PAC"; the word cadence finds all
    """
    errors: list[str] = []

    def failed(line: str) -> None:
        errors.append(line)
        print(f"error: {line}", file=sys.stderr)

    def warn(line: str) -> None:
        print(f"warning: {line}", file=sys.stderr)

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads would spin for longer than a search.
    from chordpath.report.search import Match, matches_by_piece, terms_of

    found = list(matches_by_piece(terms_of(pattern, any_inversion), paths, failed, warn, model=model))
    matches = [match for piece in found for match in piece]
    if format == "tsv":
        from chordpath.workflow.tables import tsv_writer

        add = tsv_writer(sys.stdout, Match._fields)
        for match in matches:
            add(match._asdict())
    elif matches:
        _print_table(dict(zip(Match._fields, zip(*matches, strict=True), strict=True)))
    count = f"{len(matches):,} match{'es' * (len(matches) != 1)}"
    print(f"{count} in {sum(map(bool, found)):,} of {len(found):,} pieces.", file=sys.stderr)
    raise typer.Exit(1 if errors else 0)


def _print_table(columns: dict[str, tuple]) -> None:
    """Without the columns that say nothing."""
    columns["beat"] = tuple(f"{round(beat, 2):g}" for beat in columns["beat"])
    silent = {"movement": {1}, "cadence": {""}}
    names = [name for name in SHOWN if set(columns[name]) != silent.get(name)]
    print(aligned(names, [*zip(*(map(str, columns[name]) for name in names), strict=True)], len(names)))
