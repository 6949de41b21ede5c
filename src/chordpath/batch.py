"""Analyse many files on all cores. A bad file, even one that kills its worker, stops no other."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.analysis import FORMATS, analyze, known_format, loaded_model
from chordpath.files import InputError
from chordpath.formats.analysis_table import HEADER, LEGEND
from chordpath.formats.limits import read_bytes
from chordpath.formats.pieces import SUFFIXES
from chordpath.formats.score import Bar, lay_out
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.model import Model
from chordpath.music.piece import NOTE, UNSPELLED, Piece

MAX_RESULT_MEGABYTES = 1000
SIGNATURES = (
    LEGEND,
    HEADER,
    '"analyst": "chordpath"',
    "Analyst: chordpath",
    "by chordpath",
    'content="chordpath"',
)


class Job(NamedTuple):
    path: Path
    name: str  # Of its results, without their suffixes.


class Outcome(NamedTuple):
    job: Job
    written: Sequence[Path] = ()
    error: str = ""  # One line that names the file and the cause.
    notices: Sequence[str] = ()
    text: str = ""  # The result itself, when there is no folder to write it in.


def find_pieces(paths: Iterable[str | Path], *, out: str | Path | None = None) -> list[Job]:
    """The files, and the music in the folders, each with a name of its own. Earlier results in `out` are skipped."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        for file in sorted(_music_in(path, out)) or [path]:
            found.setdefault(os.path.realpath(file), file)
    namesakes: dict[str, list[Path]] = {}
    for file in found.values():
        namesakes.setdefault(file.stem.casefold(), []).append(file)
    taken = {stem for stem, files in namesakes.items() if len(files) == 1}
    names = {}
    for files in namesakes.values():
        names |= _told_apart(files, taken) if len(files) > 1 else {files[0]: files[0].stem}
    return [Job(file, names[file]) for file in found.values()]


def _music_in(folder: Path, out: str | Path | None) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        among_results = out is not None and Path(parent).resolve() == Path(out).resolve()
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and not (among_results and is_result(path)):
                yield path


def is_result(path: Path) -> bool:
    """Whether an earlier run wrote this file. Every format names chordpath, but for the two plain tables."""
    try:
        content = read_bytes(path, MAX_RESULT_MEGABYTES)
    except (InputError, OSError):
        return False
    return any(signature.encode() in content for signature in SIGNATURES)


def _told_apart(files: list[Path], taken: set[str]) -> dict[Path, str]:
    """Name files of one stem by their suffixes, or by as few of their folders as it takes, or else by number."""
    folders = [file.resolve().parent.parts[1:] for file in files]
    by_path = (
        [
            "_".join([*parts[::-1][:depth][::-1], getattr(file, end)])
            for file, parts in zip(files, folders, strict=True)
        ]
        for depth in range(max(map(len, folders)) + 1)
        for end in ("stem", "name")
    )
    by_number = ([f"{file.stem}_{n}" for n, file in enumerate(files, first)] for first in count(1))
    names = next(n for n in chain(by_path, by_number) if len({*map(str.casefold, n)} - taken) == len(files))
    taken.update(map(str.casefold, names))
    return dict(zip(files, names, strict=True))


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
    if len(jobs) == 1 or _FORK:
        options["model"] = model
    inputs = [job.path for job in jobs] + [
        pins for pins in [options.get("pins")] if isinstance(pins, str | Path)
    ]
    plan = list(zip(jobs, _targets(jobs, out, formats, inputs), strict=True))
    work = partial(_analyze_one, options=options)
    if len(jobs) <= 1:
        yield from (work(*task) for task in plan)
    else:
        _warm_up(model)
        yield from _in_workers(work, plan, workers or _cores())


Targets = dict[str, Path | None]
_FORK = sys.platform == "linux"  # Forked workers inherit the loaded model and kernels.


def _warm_up(model: Model) -> None:
    """Load, or compile, the kernels once for all workers."""
    notes = np.array([(time, 1, 60 + time, UNSPELLED, 0) for time in range(4)], NOTE)
    label_piece(Piece(notes, lay_out([Bar()])), model)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _targets(
    jobs: list[Job], out: str | Path | None, formats: list[str], inputs: list[Any]
) -> Iterator[Targets]:
    """Where each result goes. It steps aside for an input, and for any file that is not an earlier result."""
    taken = {os.path.realpath(path).casefold() for path in inputs}

    def claim(name: str, suffix: str) -> Path:
        asides = (f"{name}.analysis{n if n > 1 else ''}" for n in count(1))
        for stem in chain([name], (aside for aside in asides if aside.casefold() not in names)):
            path = Path(str(out), stem + suffix)
            real = os.path.realpath(path).casefold()
            if real not in taken and (not os.path.lexists(path) or is_result(path)):
                break
        taken.add(real)
        return path

    names = {job.name.casefold() for job in jobs}
    for job in jobs:
        yield {name: None if out is None else claim(job.name, FORMATS[name]) for name in formats}


def _analyze_one(job: Job, targets: Targets, options: dict[str, Any]) -> Outcome:
    written, notices, text, error = [], [], "", ""
    try:
        if job.path.is_dir():
            raise InputError(f"holds no files ending in {', '.join(sorted(SUFFIXES))}")
        analysis = analyze(job.path, **options)
        notices += analysis.notices
        for name, path in targets.items():
            if path is None:
                text += analysis.render(name).decode()
                continue
            written.append(analysis.write(path, name))
            if path.name != (usual := job.name + FORMATS[name]):
                notices.append(f"wrote {path.name}, to leave {usual} as it is")
    except (InputError, OSError) as cause:
        error = str(cause).removeprefix(f"{job.path}: ")
    except Exception as cause:  # A fault of ours on one piece must not cost the others.
        error = f"could not be analysed ({cause!r})"
    return Outcome(
        job, written, error and f"{job.path}: {error}", [f"{job.path}: {n}" for n in notices], text
    )


_work: Callable[[Job, Targets], Outcome]


def _start_worker(work: Callable[[Job, Targets], Outcome]) -> None:
    import signal

    from threadpoolctl import threadpool_limits

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)


def _run(job: Job, targets: Targets) -> Outcome:
    return _work(job, targets)


def _in_workers(
    work: Callable[[Job, Targets], Outcome], plan: list[tuple[Job, Targets]], workers: int
) -> Iterator[Outcome]:
    """When a worker dies, the first unfinished job is tried alone to see whether it was the cause."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if _FORK else "spawn")
    done, alone = 0, False
    while tasks := plan[done : done + 1 if alone else None]:
        pool = ProcessPoolExecutor(min(workers, len(tasks)), context, _start_worker, (work,))
        try:
            for outcome in pool.map(_run, *zip(*tasks, strict=True)):
                done += 1
                yield outcome
            alone = False
        except BrokenProcessPool:
            if alone:
                job, _ = plan[done]
                done += 1
                yield Outcome(job, error=f"{job.path}: the process that analysed it died")
            alone = not alone
        finally:
            pool.shutdown(cancel_futures=True)
