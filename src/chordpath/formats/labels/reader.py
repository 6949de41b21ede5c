"""Read a file of labels, whatever its dialect, onto a piece's time axis."""

from itertools import pairwise
from pathlib import Path

from chordpath.files import InputError, reading
from chordpath.formats.labels import dcml, label_table, romantext
from chordpath.formats.labels.delimited import read_lines
from chordpath.formats.labels.statements import Statement
from chordpath.music.label import Mark, Span
from chordpath.music.labelled import merged
from chordpath.music.piece import EPSILON, Piece

SUFFIXES = (".rntxt", ".txt", ".tsv", ".csv")


def read_labels(path: str | Path, piece: Piece) -> list[Span]:
    """Each chord until the next, the last until the piece ends. Of a pivot's two readings, the second."""
    with reading(path):
        chords = [each for each in _statements(Path(path), piece) if each.label or not each.duration]
        spans = []
        for this, following in pairwise([*chords, None]):
            duration = (following.onset if following else piece.end) - this.onset if this else 0
            if this and this.label:
                # A printed duration is rounded: it ends a chord only if it leaves a real gap.
                duration = this.duration if this.duration < duration - label_table.ROUNDING else duration
                spans.append(Span(this.onset, duration, this.label))
        spans = merged(spans)
        if not spans:
            raise InputError("has no chord labels within the piece")
        return spans


def read_marks(path: str | Path, piece: Piece) -> list[Mark]:
    """What the file says at each moment that it names, in order: a chord in a key, or a key alone."""
    with reading(path):
        statements = [each for each in _statements(Path(path), piece) if each.duration]
        if not statements:
            raise InputError("has no keys or chord labels")
    marks: list[Mark] = []
    for onset, key, label, _ in statements:
        if marks and onset - marks[-1].onset < EPSILON:
            marks.pop()
        marks.append(Mark(onset, key, label))
    return marks


def _statements(path: Path, piece: Piece) -> list[Statement]:
    lines = read_lines(path)
    if "globalkey" in lines[0]:
        reader = dcml.read_statements
    elif path.suffix.lower() in (".tsv", ".csv") or _is_table(lines):
        reader = label_table.read_statements
    else:
        reader = romantext.read_statements
    return sorted(reader(path, piece), key=lambda statement: round(statement.onset / EPSILON))


def _is_table(lines: list[str]) -> bool:
    """A spreadsheet saves tab-separated text as .txt, which is RomanText's suffix too."""
    has_header = any("key" in line.lower() and ":" not in line for line in lines)
    return has_header and not any(
        romantext.MEASURE_LINE.match(line.strip()) and ":" in line for line in lines
    )
