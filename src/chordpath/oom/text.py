"""Sequences in plain text files: each line is a sequence of words or of characters.

Words are separated by blanks, commas or semicolons. `?`, `NA`, `NaN` and an empty field are missing values.
A file with one word on each line is a single sequence, unless its lines are whole strings. In a FASTA file,
each record is a sequence of characters.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from chordpath.files import InputError, reading
from chordpath.oom.symbols import CHUNK, END, GAP, START, Coded, Encoder, collect, encode_strings

Unit = Literal["words", "characters"]
MISSING = ("?", "NA", "NaN", "nan", "n/a", "N/A")
EMPTY = '""'  # The line of an empty whole string, since blank lines are passed over.
LONGEST_WORD = 40
_SEPARATOR = re.compile(r'[\s,;"]')
_EMPTY_FIELDS = re.compile(r"[,;][ ,;]*[,;] *(\n|$)?")


class Text(NamedTuple):
    coded: Coded
    unit: Unit


def read_text(paths: Iterable[str | Path], unit: Unit | None = None, symbols: Sequence | None = None) -> Text:
    """Read files a chunk at a time. Given a model's `symbols`, match the text with their names."""
    names = None if symbols is None else [name(symbol) for symbol in symbols]
    encoder = Encoder(names)
    encoder["\n"] = START

    def codes() -> Iterator[np.ndarray]:
        nonlocal unit
        for path in paths:
            with reading(path):
                blocks = _blocks(path)
                head = next(blocks, "")
                if _is_fasta(head):
                    unit = "characters"
                    for record in _records(chain([head], blocks), names):
                        yield np.array([START], np.int16)
                        yield from map(encoder.codes, record)
                    continue
                head = head if unit == "characters" else _without_title(head)
                lines = [words for line in head.split("\n") if (words := _words(line))]
                if not lines:
                    raise InputError("there are no symbols in it")
                unit = unit or _unit(lines, names)
                yield np.array([START], np.int16)
                if unit == "characters":
                    yield from map(encoder.codes, chain([head], blocks))
                    continue
                encoder.update({word: GAP for word in MISSING if word not in encoder})
                column = sum(len(words) == 1 for words in lines) >= 0.9 * len(lines)
                for block in chain([head], blocks):
                    yield encoder.codes(_words(block, keep_lines=not column))

    coded = collect(codes(), encoder)
    return Text(coded if symbols is None else Coded(coded.codes, tuple(symbols)), unit or "words")


def read_strings(
    paths: Iterable[str | Path], unit: Unit | None = None, symbols: Sequence | None = None
) -> Text:
    """As `read_text`, but each line or record is a whole string. So is each word of a word list."""
    names = None if symbols is None else [name(symbol) for symbol in symbols if symbol is not END]
    strings: list[Sequence] = []
    for path in paths:
        with reading(path):
            text = "".join(_blocks(path))
            if _is_fasta(text):
                unit = "characters"
                strings += [list(chain.from_iterable(record)) for record in _records([text], names)]
                continue
            text = text if unit == "characters" else _without_title(text)
            lines = [(line, words) for line in text.split("\n") if (words := _words(line)) or EMPTY in line]
            if not lines:
                raise InputError("there are no symbols in it")
            rows = _without_lengths([words for _, words in lines])
            listed = sum(len(words) <= 1 for _, words in lines) / len(lines)
            if names:
                unit = unit or ("characters" if listed == max(map(len, names)) == 1 else _unit(rows, names))
            unit = unit or ("characters" if listed >= 0.9 else "words")
            if unit == "characters":
                strings += ["".join(words) if len(words) <= 1 else line.strip() for line, words in lines]
            else:
                strings += [[None if word in MISSING else word for word in words] for words in rows]
    coded = encode_strings(strings, names)
    return Text(coded if symbols is None else Coded(coded.codes, tuple(symbols)), unit or "words")


def as_line(sequence: Iterable[Hashable], symbols: Sequence, unit: Unit | None = None) -> str:
    """The text that `read_text` reads back as `sequence`."""
    names = {symbol: name(symbol) for symbol in symbols if symbol is not END}
    if unit == "characters" and max(map(len, names.values()), default=1) > 1:
        raise InputError("this model's symbols are not single characters")
    joined = unit == "characters" or any(map(_SEPARATOR.match, names.values()))
    if END in symbols and not unit:  # Strings of letters are words.
        joined |= all(len(text) == 1 and text.isalpha() for text in names.values())
    return ("" if joined else " ").join(map(names.__getitem__, sequence)) or EMPTY


def name(symbol: Hashable) -> str:
    text = str(symbol)
    return text if len(text) == 1 else _SEPARATOR.sub("_", text)


def _blocks(path: str | Path) -> Iterator[str]:
    """The text in blocks that end with a word, where there are words."""
    with Path(path).open(encoding="utf-8-sig") as file:
        rest = ""
        try:
            while block := rest + (fresh := file.read(CHUNK)):
                if "\0" in fresh:
                    raise InputError("it is not UTF-8 text")
                last = re.search(r"[\s,;]*[^\s,;]*\Z", block[-2 * LONGEST_WORD :])
                rest = last[0] if last and len(fresh) == CHUNK else ""
                yield block[: len(block) - len(rest)]
        except UnicodeDecodeError as error:
            raise InputError("it is not UTF-8 text") from error


def _is_fasta(head: str) -> bool:
    if re.match(r"\s*@.*\n[A-Za-z]+\n\+", head):
        raise InputError("it is FASTQ, whose qualities are no symbols: convert it to FASTA")
    return bool(re.match(r"(\s*;.*\n)*\s*>.*\n(;.*\n)*\s*[A-Za-z*-]+", head))


def _records(blocks: Iterable[str], names: Sequence[str] | None) -> Iterator[list[Sequence]]:
    """Each FASTA record, in stretches. Case does not matter, and N in DNA or X in a protein is missing."""
    text = re.sub(r"(?m)^;.*", "", "".join(blocks))
    records = [re.sub(r"[\s\d]", "", record).upper() for record in re.split(r"(?m)^\s*>.*", text)[1:]]
    unknown = "X" if any(re.search("[EFILPQ]", record) for record in records) else "N"
    case = str.lower if names and "".join(names).islower() else str.upper
    for record in records:
        yield [
            [None] * len(run) if run[0] == unknown else case(run)
            for run in re.findall(f"{unknown}{{1,{CHUNK}}}|[^{unknown}]{{1,{CHUNK}}}", record)
        ]


def _without_lengths(rows: list[list[str]]) -> list[list[str]]:
    """PAutomaC's files begin with the number of strings and of symbols, and each line with its length."""
    counted = len(rows[0]) == 2 and rows[0][0] == str(len(rows) - 1)
    if counted and all(row[:1] == [str(len(row) - 1)] for row in rows[1:]):
        return [row[1:] for row in rows[1:]]
    return rows


def _words(text: str, *, keep_lines: bool = False) -> list[str]:
    def gaps(fields: re.Match) -> str:
        inner = fields[1] is None
        return f" {MISSING[0]} " * (fields[0].count(",") + fields[0].count(";") - 1) if inner else "\n"

    text = _EMPTY_FIELDS.sub(gaps, text).translate(str.maketrans(',;"', "   "))
    if not keep_lines:
        return text.split()
    return [word for line in text.split("\n") for word in ("\n", *line.split())][1:]


def _without_title(head: str) -> str:
    """Drop a few short opening lines if they share no word with a text in which every word recurs."""
    lines = head.lstrip().split("\n", 5)
    for count in range(len(lines) - 1, 0, -1):
        rest = "\n".join(lines[count:])
        title, seen = _words("\n".join(lines[:count])), Counter(_words(rest))
        if (
            seen.total() >= 50
            and min(seen.values()) > 1
            and seen.keys().isdisjoint(title)
            and len(title) <= 20
        ):
            return rest
    return head


def _unit(lines: list[list[str]], names: list[str] | None) -> Unit:
    words = list(chain.from_iterable(lines))
    if names is not None:
        if max(map(len, names)) > 1:
            return "words"
        spelled = any(map(_SEPARATOR.match, names)) or sum(len(word) > 1 for word in words) > len(words) / 2
        return "characters" if spelled else "words"
    if len(words) == len(lines) == 1 or max(map(len, words)) > LONGEST_WORD:
        return "characters"
    if len(words) == len(lines) and len(set(words)) > len(words) / 2:
        raise InputError(
            "a line may be one symbol or a string of them: give --unit words or --unit characters"
        )
    return "words"
