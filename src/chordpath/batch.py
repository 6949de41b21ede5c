"""Analyse many files on all cores. A bad file, even one that kills its worker, stops no other."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.analysis import FORMATS, analyze, known_format, loaded_model
from chordpath.files import InputError, reading
from chordpath.formats.pieces import SUFFIXES
from chordpath.formats.score import Bar, lay_out
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.model import Model
from chordpath.jobs import Destinations, Job, find_pieces, write_result
from chordpath.music.piece import NOTE, UNSPELLED, Piece

__all__ = ["Job", "Outcome", "analyze_files", "find_pieces"]

FORK = sys.platform == "linux"  # Forked workers inherit the loaded model and kernels.


class Outcome(NamedTuple):
    job: Job
    written: Sequence[Path] = ()
    error: str = ""  # One line that names the file and the cause.
    notices: Sequence[str] = ()
    text: str = ""  # The result itself, when there is no folder to write it in.


Task = tuple[Job, dict[str, Path | None]]  # With the path for each format.
Work = Callable[[Task], Outcome]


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
    tasks: list[Task] = [(job, dict.fromkeys(formats)) for job in jobs]
    if out is not None:
        with reading(out):
            if Path(out).is_file():
                raise InputError("is a file, and the results need a folder")
            Path(out).mkdir(parents=True, exist_ok=True)
        pins = options.get("pins")
        places = Destinations(Path(out), jobs, [pins] if isinstance(pins, str | Path) else [])
        tasks = [(job, {name: places.claim(job.name, FORMATS[name]) for name in formats}) for job in jobs]
    work = partial(_analyze_one, options=options)
    if len(tasks) <= 1:
        yield from map(work, tasks)
    else:
        _warm_up(model)
        yield from _in_workers(work, tasks, workers or _cores())


def _analyze_one(task: Task, options: dict[str, Any]) -> Outcome:
    job, paths = task
    written, notices, text, error = [], [], "", ""
    try:
        if job.path.is_dir():
            raise InputError(f"holds no files ending in {', '.join(SUFFIXES)}")
        analysis = analyze(job.path, **options)
        notices += analysis.notices
        for name, path in paths.items():
            content = analysis.render(name)
            if path is None:
                text += content.decode()
                continue
            with reading(path):
                if kept := write_result(path, content):
                    notices.append(f"{path.name} has changed; the earlier one is kept as {kept}")
            written.append(path)
            if path.name != (usual := job.name + FORMATS[name]):
                notices.append(f"wrote {path.name}, to leave {usual} as it is")
    except (InputError, OSError) as cause:
        error = f"{job.path}: {str(cause).removeprefix(f'{job.path}: ')}"
    except Exception as cause:  # A fault of ours on one piece must not cost the others.
        error = f"{job.path}: could not be analysed ({cause!r})"
    return Outcome(job, written, error, [f"{job.path}: {notice}" for notice in notices], text)


def _warm_up(model: Model) -> None:
    """Load, or compile, the kernels once for all workers."""
    notes = np.array([(time, 1, 60 + time, UNSPELLED, 0) for time in range(4)], NOTE)
    label_piece(Piece(notes, lay_out([Bar()])), model)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_workers(work: Work, tasks: list[Task], workers: int) -> Iterator[Outcome]:
    """When a worker dies, the first unfinished task is tried alone, to see whether it was the cause."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if FORK else "spawn")
    done, alone = 0, False
    while pending := tasks[done : done + 1 if alone else None]:
        pool = ProcessPoolExecutor(min(workers, len(pending)), context, _start_worker, (work,))
        try:
            for outcome in pool.map(_run, pending):
                done += 1
                yield outcome
            alone = False
        except BrokenProcessPool:
            if alone:
                job, _ = tasks[done]
                done += 1
                yield Outcome(job, error=f"{job.path}: the process that analysed it died")
            alone = not alone
        finally:
            pool.shutdown(cancel_futures=True)


_work: Work  # Set once in each worker, so that the model is not sent with every task.


def _start_worker(work: Work) -> None:
    from threadpoolctl import threadpool_limits

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent lets the running tasks finish.
    threadpool_limits(1)


def _run(task: Task) -> Outcome:
    return _work(task)
