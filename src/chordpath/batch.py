"""Analyse many files: find them, name their results, and write those. A bad file stops no other."""

import os
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, filterfalse
from os.path import isdir, isfile, islink  # Unlike those of pathlib, these never raise.
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.analysis import FORMATS, analyze, known_format, loaded_model
from chordpath.files import InputError, ResultWriter, is_result, reading
from chordpath.formats.pieces import MIDI_SUFFIXES, MUSICXML_SUFFIXES, SUFFIXES
from chordpath.formats.score import Bar, lay_out
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.model import Model
from chordpath.music.piece import NOTE, UNSPELLED, Piece
from chordpath.workers import FORK, in_workers

_RICHNESS = dict.fromkeys(MUSICXML_SUFFIXES, 0) | dict.fromkeys(MIDI_SUFFIXES, 2)


class Job(NamedTuple):
    """One file of a batch."""

    path: Path
    name: str  # Of its results, without their suffixes.


class Outcome(NamedTuple):
    job: Job
    written: Sequence[Path] = ()
    error: str = ""  # One line that names the file and the cause.
    notices: Sequence[str] = ()
    text: str = ""  # The result itself, when there is no folder to write it in.


def analyze_files(
    jobs: Iterable[Job],
    out: str | Path | None,
    formats: Sequence[str] = ("tsv",),
    *,
    workers: int | None = None,
    **options: Any,
) -> Iterator[Outcome]:
    """Write `out/NAME.SUFFIX` for each job and format, and yield the outcomes in the jobs' order.

    `options` are those of `chordpath.analyze`. With no `out`, each outcome holds its result as text.
    """
    jobs, formats = list(jobs), sorted({*map(known_format, formats)}, key=list(FORMATS).index)
    model = loaded_model(options.get("model", "full"))
    if FORK or len(jobs) == 1:
        options["model"] = model
    if out is not None:
        with reading(out):
            if Path(out).is_file():
                raise InputError("is a file, and the results need a folder")
            Path(out).mkdir(parents=True, exist_ok=True)
    pins = options.get("pins")
    inputs = [job.path for job in jobs] + ([Path(pins)] if isinstance(pins, str | Path) else [])
    writer = ResultWriter(inputs, reserved=(job.name for job in jobs))
    work = partial(_analyze_one, out=out, formats=formats, writer=writer, options=options)
    if len(jobs) <= 1:
        yield from map(work, jobs)
        return
    _warm_up(model)
    for job, outcome in zip(jobs, in_workers(work, jobs, workers), strict=True):
        yield outcome or Outcome(job, error=f"{job.path}: the process that analysed it died")


def _analyze_one(
    job: Job, out: str | Path | None, formats: list[str], writer: ResultWriter, options: dict[str, Any]
) -> Outcome:
    written, notices, text, error = [], [], "", ""
    try:
        if job.path.is_dir():
            os.scandir(job.path).close()  # Names the cause if it cannot be read.
            raise InputError(f"holds no files ending in {', '.join(SUFFIXES)}")
        analysis = analyze(job.path, **options)
        notices += analysis.notices
        for name in formats:
            content = analysis.render(name)
            if out is None:
                text += content.decode()
            else:
                result = writer.write(Path(out, job.name + FORMATS[name]), content)
                written.append(result.path)
                notices += result.notices
    except (InputError, OSError) as cause:
        message = getattr(cause, "strerror", None) or str(cause)
        error = f"{job.path}: {message.removeprefix(f'{job.path}: ')}"
    except Exception as cause:  # A fault of ours on one piece must not cost the others.
        error = f"{job.path}: could not be analysed ({cause!r})"
    return Outcome(job, written, error, [f"{job.path}: {notice}" for notice in notices], text)


def _warm_up(model: Model) -> None:
    """Load, or compile, the kernels once for all workers."""
    notes = np.array([(time, 1, 60 + time, UNSPELLED, 0) for time in range(4)], NOTE)
    label_piece(Piece(notes, lay_out([Bar()])), model)


def find_pieces(
    paths: Iterable[str | Path],
    *,
    out: str | Path | None = None,
    warn: Callable[[str], object] = warnings.warn,
) -> list[Job]:
    """The files, and the music in the folders, each with a name of its own.

    Links are followed. Hidden files, and earlier results in `out`, are passed over. A folder that cannot be
    read, or holds no music, is a job that fails. `warn` gets a line for each link that loops or is broken.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        for file in sorted(_music_in(path, out, warn) if isdir(path) else []) or [path]:  # noqa: PTH112
            found.setdefault(os.path.realpath(file), file)
    namesakes = defaultdict(list)
    for file in filterfalse(isdir, found.values()):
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
    return [Job(file, names.get(file, file.name)) for file in found.values()]


def _music_in(top: Path, out: str | Path | None, warn: Callable[[str], object]) -> Iterator[Path]:
    """The music, and the folders that cannot be listed. Links go last, so that real names come first."""
    waiting, searched = deque([top]), set()
    while waiting:
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) in searched:
            warn(f"{folder}: skipped, since it links to a folder that is searched already")
            continue
        searched.add(real)
        try:
            with os.scandir(folder) as entries:
                paths = sorted(Path(entry) for entry in entries if not entry.name.startswith("."))
        except OSError:
            yield folder
            continue
        among_results = out is not None and real == os.path.realpath(out)
        for path in paths:
            is_folder, is_file, is_link = (test(path) for test in (isdir, isfile, islink))
            is_music = path.suffix.lower() in SUFFIXES
            if is_folder:
                waiting.append(path) if is_link else waiting.appendleft(path)
            elif not is_file and (is_link or is_music or not os.path.lexists(path)):
                warn(f"{path}: skipped, since it {'links to nothing' if is_link else 'cannot be read'}")
            elif is_music and not (among_results and is_result(path)):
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
