"""Analyses as statistics and search read them: quickly, by the thousand, and without their pieces."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from chordpath.files import InputError, files_below, reading
from chordpath.formats.labels.label_table import harmony_of_row
from chordpath.formats.labels.statements import parse_key
from chordpath.formats.labels.tables import read_lines, read_rows
from chordpath.formats.pieces import MIDI_SUFFIXES, SUFFIXES
from chordpath.music.label import Chord, Label
from chordpath.music.numeral import numeral, symbol
from chordpath.music.symbols import in_key, parse_symbol

# Of one piece's files the first counts: that is where people correct.
SAVED = (".tsv", ".csv", ".xlsx", ".json")
READ = (*SAVED, ".rntxt")
ASIDE = re.compile(r"\.analysis\d*$")  # Of a result that stepped aside for its own piece.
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
        self.chords = list(map(_reading, *(columns.get(name, blank) for name in NAMING), strict=True))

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
            except ValueError, LookupError, TypeError, RecursionError:
                raise NoAnalysisError("is not an analysis as `chordpath analyze` saves it") from None
        with suppress(InputError):  # A workbook ends here too.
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

    In a folder, a piece's saved analysis or labels stand for it. `options` go to `analyze_files`.
    """
    by_piece: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    explicit = set(map(Path, paths))
    for path in sorted(explicit):
        files = files_below(path, on_notice) if path.is_dir() else [path]
        wanted = [file for file in files if file == path or _suffix(file) in (*READ, *SUFFIXES)]
        if not wanted:
            on_error(f"{path}: holds no pieces and no analyses")
        for file in wanted:
            by_piece[file.parent, ASIDE.sub("", file.stem)].append(file)

    stems, done, unread = Counter(stem for _, stem in by_piece), set(), []
    for (folder, stem), files in sorted(by_piece.items()):
        try:
            if rows := _saved(files, asked=not explicit.isdisjoint(files)):
                yield stem if stems[stem] == 1 else str(folder / stem), rows
            else:
                unread += _music(files)[:1]
                continue
        except InputError as error:
            on_error(str(error))
        done.add((folder, stem))
    if not unread:
        return
    from chordpath.batch import analyze_files, find_pieces

    jobs = [job for job in find_pieces(unread) if (job.path.parent, job.name) not in done]  # Tunes of a book.
    for outcome in analyze_files(jobs, None, ["tsv"], **options):
        for notice in outcome.notices:
            on_notice(notice)
        if outcome.error:
            on_error(outcome.error)
        else:
            yield outcome.job.name, _as_written(outcome.text.split("\n"))


def _saved(files: list[Path], asked: bool) -> Rows | None:
    """What the files of one piece say of its harmony, if anything. Other labels than ours need the piece."""
    labels = [file for file in files if _suffix(file) not in SUFFIXES]
    labels.sort(key=lambda file: (*READ, _suffix(file)).index(_suffix(file)))
    for file in labels:
        with reading(file):
            file.stat()
        try:
            if _suffix(file) in SAVED:
                return read_analysis(file)
        except InputError as error:
            if not isinstance(error.__cause__, NoAnalysisError):
                raise
        beside = _music(files) or _music(
            path for path in file.parent.iterdir() if asked and path.stem == file.stem
        )
        if beside and _suffix(file) != ".json":
            return _labels_of(beside[0], file)
        if asked or (_suffix(file) == ".rntxt" and file == labels[-1]):
            raise InputError(f"{file}: is no analysis saved as TSV or JSON, and has no piece beside it")
    return None


def _labels_of(music: Path, labels: Path) -> Rows:
    from chordpath.corpora import Entry, load
    from chordpath.formats.labels.analysis_table import as_tsv

    labelled = load(Entry("pairs", music.stem, (music, labels)))
    if any(span.given != "all" for span in labelled.spans):
        raise InputError(f"{labels}: does not give a key and a chord throughout: use it with `analyze --pin`")
    return _as_written(as_tsv(labelled.piece, labelled.spans).split("\n"))


def _music(files: Iterable[Path]) -> list[Path]:
    """A score comes before a MIDI file of it, and an original before a copy with labels."""
    found = (file for file in files if _suffix(file) in SUFFIXES)
    return sorted(found, key=lambda file: (len(file.stem), _suffix(file) in MIDI_SUFFIXES))


def _suffix(file: Path) -> str:
    return file.suffix.lower()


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
    key = parse_key(row["key"])
    stated, _ = harmony_of_row(row, key)
    if not (label := stated.label or (stated.chord and in_key(stated.chord, key))):
        raise InputError("has a row without a chord")
    added = stated.chord.added if stated.chord else ()
    sound = parse_symbol(sign := symbol(label, added))
    assert sound
    written = row["numeral"] if row["numeral"] == numeral(label, pop=True) else numeral(label)
    return Reading(str(key), written, numeral(label), sign, row["cadence"].upper(), label, sound)


def _number(cell: Any, column: str) -> float:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        raise InputError(f"the {column} {str(cell)[:20]!r} is not a number") from None
