"""Tables as people save them: any common separator, any letter case, titles, empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from chordpath.files import InputError

MAX_BYTES = 50_000_000
MAX_TITLE_LINES = 100
SEPARATORS = "\t,;|"

Row = dict[str, str]


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES // 1_000_000} MB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("is not UTF-8 text")
    return text.split("\n")


@contextmanager
def at_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {number}: {error}") from error


def read_rows(
    path: Path, needs: Sequence[set[str]], synonyms: Mapping[str, str] | None = None
) -> list[tuple[int, Row]]:
    """Each row with its line number, under the first line that names every column of one set in `needs`."""
    lines = read_lines(path)

    def names(cells: list[str]) -> list[str]:
        words = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
        return [(synonyms or {}).get(word, word) if word else "" for word in words]

    try:
        for start, line in enumerate(lines[:MAX_TITLE_LINES]):
            for separator in SEPARATORS:
                title = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if any(need <= set(names(title)) for need in needs):
                    return list(_rows(lines, start, separator, title, names(title)))
    except csv.Error as error:
        raise InputError(f"is not a table: {error}") from error
    raise InputError(f"has no header line with the columns {', '.join(sorted(needs[0]))}")


def _rows(
    lines: list[str], start: int, separator: str, title: list[str], header: list[str]
) -> Iterator[tuple[int, Row]]:
    while not header[-1]:
        header.pop()
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"line {start + 1}: two columns give the {twice[0]}")
    reader = csv.reader(
        (f"{line}\n" for line in lines[start + 1 :]), delimiter=separator, skipinitialspace=True, strict=True
    )
    for written in reader:
        line, cells = start + 1 + reader.line_num, [cell.strip() for cell in written]
        if not any(cells) or written == title or cells[0].startswith("# "):
            continue
        if any(cells[len(title) :]):
            raise InputError(f"line {line}: has more cells than the header")
        yield line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
