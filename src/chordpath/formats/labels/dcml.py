"""Harmony tables of the DCML corpora (Digital and Cognitive Musicology Lab, EPFL), as ms3 extracts them."""

from collections.abc import Iterator
from pathlib import Path

from chordpath.files import InputError
from chordpath.formats.labels.delimited import at_line, read_rows
from chordpath.formats.labels.statements import NO_CHORD, Statement, parse_key
from chordpath.music.degrees import DCML
from chordpath.music.numeral import parse_numeral, tonicized_key
from chordpath.music.piece import Piece

HEADER = {"mc", "mc_onset", "globalkey", "localkey", "chord"}


def fraction(cell: str) -> float:
    """`1.5` or `3/2`."""
    above, _, below = cell.partition("/")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{cell[:40]!r} is not a number") from None


def read_statements(path: Path, piece: Piece) -> Iterator[Statement]:
    """`mc` counts the measures as written, from 1; `mc_onset` is in whole notes."""
    onsets = piece.measures["onset"].tolist()
    for line, row in read_rows(path, [HEADER]):
        if not row["chord"]:  # A phrase mark or a cadence alone.
            continue
        with at_line(line):
            count = fraction(row["mc"])
            if not 1 <= count <= len(onsets):
                raise InputError(f"the piece has no measure with the count {row['mc']}")
            onset = onsets[int(count) - 1] + 4 * fraction(row["mc_onset"])
            key = tonicized_key(row["localkey"].split("/"), parse_key(row["globalkey"]), DCML)
            if row["chord"] in NO_CHORD:
                yield Statement(onset, key, duration=0)
            else:
                yield Statement(onset, key, parse_numeral(row["chord"], key, DCML))
