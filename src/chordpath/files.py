"""What all readers and writers share: the error for bad input, and writes that lose nothing."""

import os
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from os.path import isdir, isfile, islink  # Unlike those of pathlib, these never raise.
from pathlib import Path
from typing import NamedTuple

MAX_RESULT_BYTES = 10**9
REPLACED = ".replaced"  # The folder of earlier results, which may hold the user's edits.
RECEIPTS = ".chordpath"  # The folder of checksums of those results that have no room for a signature.
SIGNATURES = {  # By suffix, what a result holds even after it has been edited.
    ".txt": [b"A question mark follows a doubtful label."],
    ".tsv": [b"\tseconds\tnumeral\tsymbol\tconfidence", b"\tmovement\tsymbol\tconfidence"],
    ".json": [b'"analyst": "chordpath"', b'"operators": [[['],
    ".rntxt": [b"Analyst: chordpath"],
    ".musicxml": [b"<!--Numerals by chordpath-->"],
    ".mid": [b"Chords by chordpath"],
    ".html": [b"by chordpath"],
}


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


def counted(number: int, thing: str) -> str:
    """`1 piece`, `1,200 pieces`."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """A table with text to the left, and then numbers to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    formats = [f"{'<' if i < text_columns else '>'}{width}" for i, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats, strict=True)).rstrip() for row in [header, *rows])


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn a failure inside the block into an `InputError` that names the file, or its line, once."""
    try:
        yield
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(cause if cause.startswith(f"{path}: ") else f"{path}: {cause}") from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    path = Path(path)
    if not isdir(folder := path.parent):  # noqa: PTH112
        folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{os.getpid()}.{path.name}"
    try:
        yield draft
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_whole(path: str | Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_archive(path: str | Path, members: Iterable[tuple[str, str | bytes]]) -> None:
    """A zip of names and contents. It is undated, so that equal contents make equal files."""
    import zipfile

    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name), content)


def files_below(
    top: Path, warn: Callable[[str], object] = warnings.warn, unreadable: list[Path] | None = None
) -> list[Path]:
    """The files of a folder and its subfolders, in order, without the hidden ones. Links are followed.

    `warn` gets a line for each thing that is skipped, but `unreadable` takes folders that cannot be listed.
    """
    waiting, searched, found = deque([top]), set(), []
    while waiting:
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) in searched:
            warn(f"{folder}: skipped, since it links to a folder that is searched already")
            continue
        searched.add(real)
        try:
            with os.scandir(folder) as entries:
                names = sorted(entry.name for entry in entries if not entry.name.startswith("."))
        except OSError as error:
            warn(f"{folder}: skipped: {error.strerror}") if unreadable is None else unreadable.append(folder)
            continue
        for path in map(folder.joinpath, names):
            if isfile(path):  # noqa: PTH113
                found.append(path)
            elif isdir(path):  # noqa: PTH112
                # Links go last, so that real names come first.
                waiting.append(path) if islink(path) else waiting.appendleft(path)  # noqa: PTH114
            else:
                warn(f"{path}: skipped, since it {'links to nothing' if islink(path) else 'cannot be read'}")  # noqa: PTH114
    return sorted(found)


class Written(NamedTuple):
    path: Path
    notices: list[str]  # A line for each file that was spared or kept.


class ResultWriter:
    """The one rule by which every command writes its results.

    A result replaces only an earlier result, and one that may have been edited is first copied to `REPLACED`.
    It steps aside for `inputs` and for any other file, to the first free `STEM.ASIDE.SUFFIX` not `reserved`.
    """

    def __init__(
        self, inputs: Iterable[str | Path] = (), *, aside: str = "analysis", reserved: Iterable[str] = ()
    ) -> None:
        self._inputs = set(map(os.path.realpath, inputs))
        self._aside = aside
        self._reserved = set(map(str.casefold, reserved))

    def write(self, path: Path, content: bytes) -> Written:
        asides = (f"{path.stem}.{self._aside}{n if n > 1 else ''}" for n in count(1))
        others = (path.with_stem(stem) for stem in asides if stem.casefold() not in self._reserved)
        with reading(path):
            free = next(filter(self._is_free, chain([path], others)))
            notices = [f"wrote {free.name}, to leave {path.name} as it is"] * (free != path)
            if free.exists() and (earlier := free.read_bytes()) != content and _is_signed(free, earlier):
                notices.append(f"{free.name} has changed; the earlier one is kept as {keep_copy(free)}")
            write_whole(free, content)
            if not _is_signed(free, content):
                write_whole(_receipt(free), _checksum(content).encode())
        return Written(free, notices)

    def _is_free(self, path: Path) -> bool:
        return not os.path.lexists(path) or (os.path.realpath(path) not in self._inputs and is_result(path))


def keep_copy(path: Path) -> Path:
    """Copy a file that is about to be replaced to the folder `REPLACED` beside it."""
    content = path.read_bytes()
    write_whole(kept := path.parent / REPLACED / f"{path.stem}.{_checksum(content)}{path.suffix}", content)
    return kept


def is_result(path: Path) -> bool:
    """Whether a command wrote this file."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_RESULT_BYTES:
            return False
        content = path.read_bytes()
        return _is_signed(path, content) or _receipt(path).read_bytes() == _checksum(content).encode()
    except OSError:
        return False


def _is_signed(path: Path, content: bytes) -> bool:
    return any(signature in content for signature in SIGNATURES.get(path.suffix.lower(), ()))


def _receipt(path: Path) -> Path:
    return path.parent / RECEIPTS / f"{path.name}.crc"


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"
