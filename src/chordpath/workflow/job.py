"""What every script does around its work."""

import os
import re
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chordpath.files import InputError


@contextmanager
def running(job: Any) -> Iterator[Any]:
    """Send all output to the job's log, between its settings and its cost. A failure is shown as well."""
    console = os.fdopen(os.dup(2), "w")
    with console, Path(job.log[0]).open("w", encoding="utf-8") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        for name, value in job.params.items():
            print(f"{name}: {value}".encode(errors="replace").decode(), flush=True)
        try:
            yield job
        except Exception as error:
            message = f"error: {error}" if isinstance(error, InputError) else traceback.format_exc()
            print(message)
            print(message, file=console)
            sys.exit(1)
        print(f"cost: {time.process_time():.1f} CPU seconds{_peak_memory()}")


def _peak_memory() -> str:
    """`getrusage` would count the memory of the Snakemake that started the job."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return f", {int(found[1]) >> 10} MB" if found else ""
