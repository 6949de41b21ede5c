"""The files of a batch: finding the pieces, naming them, and choosing where their results go."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from chordpath.files import InputError, write_whole
from chordpath.formats.labels.analysis_table import HEADER, LEGEND
from chordpath.formats.limits import read_bytes
from chordpath.formats.pieces import MIDI_SUFFIXES, MUSICXML_SUFFIXES, SUFFIXES

MAX_RESULT_MEGABYTES = 1000
REPLACED = ".replaced"
# Something that every result of each format holds. "by chordpath" is in MusicXML, MIDI and HTML.
SIGNATURES = (LEGEND, HEADER, '"analyst": "chordpath"', "Analyst: chordpath", "by chordpath")
_RICHNESS = dict.fromkeys(MUSICXML_SUFFIXES, 0) | dict.fromkeys(MIDI_SUFFIXES, 2)


class Job(NamedTuple):
    path: Path
    name: str  # Of its results, without their suffixes.


def find_pieces(paths: Iterable[str | Path], *, out: str | Path | None = None) -> list[Job]:
    """The files, and the music in the folders, each with a name of its own.

    Hidden files, and earlier results in `out`, are passed over. A folder without music is a job that fails.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        for file in sorted(_music_in(path, out)) or [path]:
            found.setdefault(os.path.realpath(file), file)
    namesakes = defaultdict(list)
    for file in found.values():
        namesakes[file.stem.casefold()].append(file)
    taken = {stem for stem, files in namesakes.items() if len(files) == 1}
    names: dict[Path, str] = {}
    for files in namesakes.values():
        names |= _told_apart(files, taken) if len(files) > 1 else {files[0]: files[0].stem}
        if len({file.parent for file in files}) == 1:  # One piece's formats: the richest keeps the stem.
            richest = min(files, key=lambda file: _RICHNESS.get(file.suffix.lower(), 1))
            if richest.stem.casefold() not in taken:
                names[richest] = richest.stem
                taken.add(richest.stem.casefold())
    return [Job(file, names[file]) for file in found.values()]


def _music_in(folder: Path, out: str | Path | None) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        among_results = out is not None and Path(parent).resolve() == Path(out).resolve()
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and not (among_results and is_result(path)):
                yield path


def _told_apart(files: list[Path], taken: set[str]) -> dict[Path, str]:
    """Name files of one stem by their suffixes, or as few of their folders as it takes, or else by number."""
    paths = [Path(file).absolute().parts[1:] for file in files]
    stems = [(*parts[:-1], file.stem) for parts, file in zip(paths, files, strict=True)]
    by_path = (
        ["_".join(parts[-depth:]) for parts in choice]
        for depth in range(1, max(map(len, paths)) + 1)
        for choice in (stems, paths)
    )
    by_number = ([f"{file.stem}_{n}" for n, file in enumerate(files, first)] for first in count(1))
    names = next(n for n in chain(by_path, by_number) if len({*map(str.casefold, n)} - taken) == len(files))
    taken.update(map(str.casefold, names))
    return dict(zip(files, names, strict=True))


def is_result(path: Path) -> bool:
    """Whether an earlier run wrote this file."""
    try:
        content = read_bytes(path, MAX_RESULT_MEGABYTES)
    except (InputError, OSError):
        return False
    return any(signature.encode() in content for signature in SIGNATURES)


def write_result(path: Path, content: bytes) -> Path | None:
    """An earlier result that differs may hold the user's edits: it is kept, at the path returned."""
    kept = None
    if path.exists() and (earlier := path.read_bytes()) != content:
        kept = path.parent / REPLACED / f"{path.stem}.{zlib.crc32(earlier):08x}{path.suffix}"
        write_whole(kept, earlier)
    write_whole(path, content)
    return kept


class Destinations:
    """Paths in a folder for results. They step aside for inputs, and for any file but an earlier result."""

    def __init__(self, folder: Path, jobs: list[Job], other_inputs: Iterable[str | Path] = ()) -> None:
        self._folder = folder
        self._names = {job.name.casefold() for job in jobs}
        self._taken = {os.path.realpath(path) for path in chain((job.path for job in jobs), other_inputs)}

    def claim(self, name: str, suffix: str) -> Path:
        asides = (f"{name}.analysis{n if n > 1 else ''}" for n in count(1))
        stems = chain([name], (aside for aside in asides if aside.casefold() not in self._names))
        return next(filter(self._is_free, (self._folder / (stem + suffix) for stem in stems)))

    def _is_free(self, path: Path) -> bool:
        return not os.path.lexists(path) or (os.path.realpath(path) not in self._taken and is_result(path))
