"""What every script does around its work."""

import gc
import os
import re
import resource
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chordpath.files import InputError
from chordpath.workflow import receipts

_console = sys.stderr


@contextmanager
def running(job: Any) -> Iterator[Any]:
    """Send all output to the job's log, between its settings and its cost. A failure is shown as well."""
    global _console
    _console = os.fdopen(os.dup(2), "w", errors="backslashreplace")
    with _console, Path(job.log[0]).open("w", encoding="utf-8") as log, receipts.writing(job.output):
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        for name, value in job.params.items():
            print(f"{name}: {value}".encode(errors="replace").decode(), flush=True)
        try:
            yield job
        except Exception as error:
            tell(f"error: {error}" if isinstance(error, InputError) else traceback.format_exc())
            sys.exit(1)
        print(_cost())
    if "torch" not in sys.modules:  # It would list its frozen objects in the log as leaks.
        gc.freeze()  # Spares the exit a search of the libraries for garbage.


def tell(line: str) -> None:
    """Say it in the log, and where the run was started."""
    print(line.encode(errors="replace").decode())
    print(line, file=_console)


def publishing(contents: Iterable[tuple[str, bytes | Path]], folder: str) -> list[str]:
    """`receipts.publish`, with a word on the files that it had to leave."""
    kept = list(map(str, receipts.publish(contents, Path(folder))))
    if kept:
        tell(f"warning: kept your {receipts.a_few(kept)}; delete a file to get the workflow's own")
    return kept


def _cost() -> str:
    """Workers count too. For this process `getrusage` would give the memory of the Snakemake behind it."""
    workers, status = resource.getrusage(resource.RUSAGE_CHILDREN), Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    memory = f", {max(int(found[1]), workers.ru_maxrss) >> 10} MB" if found else ""
    return f"cost: {time.process_time() + workers.ru_utime + workers.ru_stime:.1f} CPU seconds{memory}"
