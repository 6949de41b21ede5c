"""The one reader of labels, behind pins, corpora and evaluation. It tells the formats apart."""

import re
import warnings
from collections.abc import Collection, Iterator
from itertools import starmap
from pathlib import Path

import numpy as np

from chordpath.files import InputError, reading
from chordpath.formats import pieces
from chordpath.formats.labels import chart, dcml, label_table, pins, romantext, tables
from chordpath.formats.labels.statements import LabelFile, Statement, parse_chord, parse_key
from chordpath.formats.labels.tables import Table
from chordpath.formats.labels.timeline import NeedsPieceError, Timeline, Unit
from chordpath.music.label import CADENCES, Span
from chordpath.music.piece import Piece

# Beside a piece, a later group counts only if no file has an earlier one: a `.json` may hold anything.
SUFFIXES = ((".tsv", ".csv", ".xlsx", ".rntxt", ".txt"), (".lab",), (".json",))
_LAB_LINE = re.compile(2 * r"(\d[\d.,eE+-]*?)(?:\s*[,;]\s*|\s+)" + r"([^\d\s].*)")


def read_labels(path: str | Path, piece: Piece | None = None) -> list[Span]:
    """Read a file of labels as spans of a piece, in quarter notes.

    `path` is RomanText, a table (also `.xlsx`), an analysis in TSV or JSON, a DCML table of harmonies, a
    `.lab` file, or a score with labels inside. `piece` is needed unless the file counts in quarter notes.
    A span's `given` says whether the file states its key, its chord or both. What had to be guessed is said
    in a warning. Raises `InputError`, which names the file, the line and the cause.

    >>> spans = read_labels("hymn.rntxt", read_piece("hymn.mxl"))  # doctest: +SKIP
    """
    file = read_label_file(path, piece or "quarters")
    for notice in file.notices:
        warnings.warn(f"{path}: {notice}", stacklevel=2)
    return spans_of(file, path)


def read_settings(path: str | Path) -> pins.Settings:
    """The settings of a pins file, which say how to read its piece. Other label files have none."""
    path = Path(path)
    with reading(path):
        is_table = path.suffix.lower() not in (".lab", ".json", *pieces.SUFFIXES)
        table = _table(path) if is_table else None
        return pins.settings_of(table.titles if isinstance(table, Table) else [])


def read_label_file(path: str | Path, piece: Piece | Unit, source: str | Path = "") -> LabelFile:
    """All that a file says: its `marks`, `spans` and `notices`. A unit of time may stand for the piece.

    `source` is the piece's file: pins that were saved for another piece are refused.
    """
    path = Path(path)
    with reading(path):
        if path.suffix.lower() in pieces.SUFFIXES:
            if piece == "seconds":
                raise NeedsPieceError("measure")
            return labels_inside(pieces.read_piece(path))
        file, may_be_empty = _read(path, piece, source)
        if not may_be_empty and not any(each.is_pin for each in file.statements):
            raise InputError("has no chord labels, and no keys")
    if isinstance(piece, Piece):
        file.end, last = piece.end, Timeline(piece).end
        onsets = [each.onset for each in file.statements if each.is_chord or each.is_key]
        if late := sum(onset > last for onset in onsets):
            file.notices.append(f"{late:,} of its {len(onsets):,} labels start after the piece ends")
        file.statements = [each for each in file.statements if each.onset <= last]
    return file


def label_files(paths: Collection[Path]) -> list[Path]:
    """Which of the files of one piece could be its labels. A table comes first."""
    groups = (
        [path for suffix in group for path in paths if path.suffix.lower() == suffix] for group in SUFFIXES
    )
    return sorted(next(filter(None, groups), []), key=lambda path: path.stem.endswith(".harmonies"))


def spans_of(file: LabelFile, path: str | Path) -> list[Span]:
    if spans := file.spans:
        return spans
    raise InputError(f"{path}: has no chord labels within the piece")


def labels_inside(piece: Piece) -> LabelFile:
    """The Roman numerals that are written in a score, or else its chord symbols."""
    index, beats = piece.locate(np.array([onset for onset, _ in piece.numerals], float))
    placed = zip(piece.measures["number"][index], beats, piece.numerals, strict=True)
    texts = [(f"measure {bar}, beat {beat:.3g}", onset, text.strip()) for bar, beat, (onset, text) in placed]
    if not texts and not piece.symbols:
        raise InputError("has no Roman numerals or chord symbols written in it")
    if not texts:
        file = LabelFile([*starmap(Statement, piece.symbols)], ["took its chord symbols as the labels"])
    elif any(dcml.is_dcml(text) for *_, text in texts[:3]):
        file = dcml.read_texts(texts)
    else:
        file = LabelFile(list(_numerals(texts)))
    file.end = piece.end
    return file


def _read(path: Path, piece: Piece | Unit, source: str | Path) -> tuple[LabelFile, bool]:
    """The file, and whether it is a pins file, which may hold nothing but settings."""
    if path.suffix.lower() == ".lab":
        return _lab(tables.read_lines(path), piece), False
    table = _table(path)
    if not isinstance(table, Table):
        if not isinstance(piece, Piece):
            raise NeedsPieceError("measure and beat")
        if chart.is_chart(table):
            return chart.read("\n".join(table), piece), False
        return romantext.read(table, piece), False
    if set(table.columns) >= dcml.HEADER:
        return dcml.read_table(table, piece), False
    pins.settings_of(table.titles)
    notices = pins.check_piece(table.titles, piece, Path(source).name) if isinstance(piece, Piece) else []
    file = label_table.read(pins.migrated(table, source), piece)
    file.notices[:0] = notices
    return file, pins.is_pins(table.titles)


def _table(path: Path) -> Table | list[str]:
    """The table in a file, or else its lines of RomanText. A spreadsheet saves tables as `.txt` too."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError("is a kind of spreadsheet that cannot be read: save it as .xlsx or .csv")
    if suffix in (".xlsx", ".json"):
        table = (tables.workbook_table if suffix == ".xlsx" else tables.json_table)(path, _header)
    else:
        lines = tables.read_lines(path)
        if any(map(_is_romantext, lines[: tables.MAX_TITLE_LINES])) and suffix not in (".tsv", ".csv"):
            return lines
        table = tables.text_table(lines, _header)
        if not table and (suffix not in (".tsv", ".csv") or any(map(_is_romantext, lines))):
            return lines
    if not table:
        raise InputError("has no header line with columns such as measure, beat, key and numeral")
    return table


def _header(words: list[str]) -> list[str] | None:
    return words if set(words) >= dcml.HEADER else label_table.header(words)


def _is_romantext(line: str) -> bool:
    return ":" in line and bool(romantext.MEASURE_LINE.match(line.strip()))


def _lab(lines: list[str], piece: Piece | Unit) -> LabelFile:
    """Lines of a start and an end in seconds, and a Harte label, a chord symbol, or `Key` and a key."""
    if piece == "quarters":
        raise NeedsPieceError("seconds")
    time = Timeline(piece).at_seconds if isinstance(piece, Piece) else float
    statements: list[Statement] = []
    for number, line in enumerate(lines, 1):
        text = line.replace('"', "").strip(" \t,;\u00a0")
        match = _LAB_LINE.fullmatch(text[:200])
        if not match and (not text or text[0] == "#" or not (statements or text[0].isdigit())):
            continue  # A comment, or a title above the labels.
        with reading(f"line {number}"):
            if not match:
                raise InputError(f"{text[:40]!r} is not a start, an end and a label, such as '0 2.5 C:maj'")
            start, end, label = dcml.fraction(match[1]), dcml.fraction(match[2]), match[3]
            if end < start:
                raise InputError("ends before it starts")
            statement = Statement(time(start), end=time(end))
            if key := re.fullmatch(r"Key\s+(\S+)", label):
                statements.append(statement._replace(key=parse_key(key[1].replace(":", " "))))
            else:
                chord = None if label == "Silence" else parse_chord(label, None)
                statements.append(statement.with_chord(chord)._replace(text=label))
    return LabelFile(statements)


def _numerals(texts: list[tuple[str, float, str]]) -> Iterator[Statement]:
    """Numerals as an analyst types them under a score: `Eb: V7`, with the key where it changes."""
    key = None
    for place, onset, text in sorted(texts, key=lambda each: (each[1], ":" not in each[2])):
        with reading(place):
            for word in re.findall(r"[A-Ga-g][^\s:]*(?: (?i:major|minor))? ?:|[^\s:]+", text):
                if word.endswith(":"):
                    key = parse_key(word.rstrip(" :"))
                    yield Statement(onset, key)
                elif word.strip("()") in CADENCES:
                    yield Statement(onset, cadence=word.strip("()"))
                elif not key:
                    raise InputError(f"{word[:40]!r} comes before any key: write one first, as in 'C: I'")
                else:
                    yield Statement(onset, key).with_chord(parse_chord(word.rstrip("?"), key))
