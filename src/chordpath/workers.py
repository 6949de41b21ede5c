"""Run tasks in worker processes. A task that kills its worker stops no other, and no worker outlives us."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

FORK = sys.platform == "linux"  # Unlike forkserver's, forked workers inherit the loaded model and kernels.
MOST_ON_WINDOWS = 61  # The most that one process there can wait for.
CHUNK = 32  # The most tasks to hand over at once. Handing over costs a twentieth of a tune's analysis.


def in_workers[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], workers: int | None = None
) -> Iterator[Result | None]:
    """The result of each task, in order, or None for one that killed its worker. By default, on all cores."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if FORK else "spawn")
    done, alone = 0, False
    # When a worker dies, the first unfinished task is tried alone, to see whether it was the cause.
    while pending := tasks[done : done + 1 if alone else None]:
        size = pool_size(workers, len(pending))
        pool = ProcessPoolExecutor(size, context, _start_worker, (work,))
        try:
            for result in pool.map(_run, pending, chunksize=1 + min(len(pending) // (64 * size), CHUNK - 1)):
                done += 1
                yield result
            alone = False
        except BrokenProcessPool:
            if alone:
                done += 1
                yield None
            alone = not alone
        finally:
            pool.shutdown(cancel_futures=True)


def pool_size(workers: int | None, tasks: int) -> int:
    cores = os.process_cpu_count() or 1
    return min(workers or cores, tasks, MOST_ON_WINDOWS if sys.platform == "win32" else tasks)


_work: Callable[[Any], Any]  # Set once in each worker, so that the model is not sent with every task.


def _start_worker(work: Callable[[Any], Any]) -> None:
    from threadpoolctl import threadpool_limits

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent lets the running tasks finish.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threadpool_limits(1)


def _end_with_parent() -> None:
    """A parent that is killed cannot tell its workers to stop."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _run(task: Any) -> Any:
    return _work(task)
