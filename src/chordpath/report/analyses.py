"""Analyses as statistics and search read them: quickly, by the thousand, and without their pieces."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from chordpath.corpora.entry import files_below
from chordpath.files import InputError, reading
from chordpath.formats.labels.statements import parse_key
from chordpath.formats.labels.tables import read_lines, read_rows
from chordpath.formats.pieces import SUFFIXES
from chordpath.music.label import Chord, Label
from chordpath.music.numeral import numeral, parse_numeral, symbol
from chordpath.music.symbols import parse_symbol

SAVED = (".tsv", ".csv", ".json")  # Of one piece's, the first counts: that is where people correct.
NEEDED = {"duration", "key", "numeral", "measure", "beat", "seconds", "confidence"}
NAMING = ("key", "tonicized_key", "root", "quality", "bass", "numeral", "symbol", "cadence")


@dataclass(frozen=True, eq=False, slots=True)
class Reading:
    """What a row says of its chord. Equal rows share one, so it is understood and matched only once."""

    key: str
    numeral: str
    classical: str  # The same numeral in the one notation by which styles can be compared.
    symbol: str
    cadence: str
    label: Label
    sound: Chord


class NoAnalysisError(InputError):
    """A table or JSON file holds something else."""


class Rows:
    """One analysis, by column."""

    def __init__(self, columns: Mapping[str, Sequence[Any]]) -> None:
        if not columns.keys() >= NEEDED or not columns["key"]:
            raise NoAnalysisError("is not an analysis as `chordpath analyze` saves it")
        blank = [""] * len(columns["key"])
        self.columns = columns
        self.chords = list(map(_reading, *(columns.get(name, blank) for name in NAMING)))

    def number(self, column: str, row: int) -> float:
        return _number(self.columns[column][row], column)

    def numbers(self, column: str) -> list[float]:
        with suppress(ValueError):
            return list(map(float, self.columns[column]))
        return [_number(cell, column) for cell in self.columns[column]]

    def movements(self) -> list[tuple[int, int]]:
        """The first row of each, and the row after its last."""
        numbers = self.columns.get("movement", [])
        starts = [numbers.index(number) for number in dict.fromkeys(numbers) if number != ""]
        starts = [0, *starts[1:]]
        return list(zip(starts, [*starts[1:], len(self.chords)], strict=True))


def read_analysis(path: Path) -> Rows:
    """A table or JSON file of `chordpath analyze`, also after it has been corrected in a spreadsheet."""
    with reading(path):
        if path.suffix.lower() == ".json":
            try:
                records = json.loads(path.read_bytes())["labels"]
                return Rows({name: [record[name] for record in records] for name in records[0]})
            except InputError:
                raise
            except (ValueError, LookupError, TypeError, RecursionError):
                raise NoAnalysisError("is not an analysis as `chordpath analyze` saves it") from None
        with suppress(InputError):
            return _as_written(read_lines(path))
        try:
            rows = [row for _, row in read_rows(path, NEEDED)]
        except InputError as error:
            raise NoAnalysisError(error) if "no header" in str(error) else error from None
        return Rows({name: [row[name] for row in rows] for name in NEEDED.union(*rows[:1])})


def analyses_in(
    paths: Iterable[str | Path],
    *,
    on_error: Callable[[str], None],
    on_notice: Callable[[str], None],
    **options: Any,
) -> Iterator[tuple[str, Rows]]:
    """The name and analysis of each piece: first those that are saved, then those that must be analysed.

    In a folder, a piece's saved analysis stands for it. `options` go to `analyze_files`.
    """
    named = list(map(Path, paths))
    folders = {path: files_below(path) for path in named if path.is_dir()}
    files = list(dict.fromkeys(file for path in named for file in folders.get(path, [path])))
    saved = [file for file in files if file.suffix.lower() in SAVED]
    stems = Counter(stem for _, stem in {(file.parent, file.stem) for file in saved})
    explicit, done = set(named), set()
    for file in sorted(saved, key=lambda file: (file.parent, file.stem, SAVED.index(file.suffix.lower()))):
        if (file.parent, file.stem) in done:
            continue
        try:
            yield file.stem if stems[file.stem] == 1 else str(file.with_suffix("")), read_analysis(file)
        except InputError as error:
            if file not in explicit and isinstance(error.__cause__, NoAnalysisError):
                continue
            on_error(str(error))
        done.add((file.parent, file.stem))

    def is_music(file: Path) -> bool:
        if file in explicit:
            return file.suffix.lower() not in SAVED
        return file.suffix.lower() in SUFFIXES and (file.parent, file.stem) not in done

    for folder, members in folders.items():
        if not any((file.parent, file.stem) in done or is_music(file) for file in members):
            on_error(f"{folder}: holds no pieces, and no analyses saved as TSV or JSON")
    if music := list(filter(is_music, files)):
        from chordpath.batch import analyze_files, find_pieces

        for outcome in analyze_files(find_pieces(music), None, ["tsv"], **options):
            for notice in outcome.notices:
                on_notice(notice)
            if outcome.error:
                on_error(outcome.error)
            else:
                yield outcome.job.name, _as_written(outcome.text.split("\n"))


def _as_written(lines: list[str]) -> Rows:
    """A table that nobody has reshaped needs no more than splitting, which is ten times as fast."""
    header, *rows = filter(None, lines) if any(lines) else [""]
    names, text = header.split("\t"), "\t".join(rows)
    cells = text.split("\t")
    if len(cells) != len(names) * len(rows) or '"' in text:
        raise InputError("has been reshaped")
    return Rows({name: cells[number :: len(names)] for number, name in enumerate(names)})


@lru_cache(maxsize=1 << 16)
def _reading(*cells: str) -> Reading:
    row = {name: cell.strip() for name, cell in zip(NAMING, cells, strict=True)}
    label = parse_numeral(row["numeral"], parse_key(row["key"]))
    sound = parse_symbol(symbol(label))
    assert sound
    with suppress(InputError):  # Only the symbol has the added tones, unless a correction has outdated it.
        if (written := parse_symbol(row["symbol"])) and written[:2] == sound[:2]:
            sound = sound._replace(added=written.added)
    names = row["numeral"], numeral(label), symbol(label, sound.added)
    return Reading(str(label.key), *names, row["cadence"].upper(), label, sound)


def _number(cell: Any, column: str) -> float:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        raise InputError(f"the {column} {str(cell)[:20]!r} is not a number") from None
