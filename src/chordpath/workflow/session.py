"""Guards around a whole run of Snakemake."""

import fcntl
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chordpath.files import InputError

LOCK = Path(".snakemake/chordpath.lock")


@contextmanager
def stopping_on_bad_input() -> Iterator[None]:
    """End the run with one line, where Snakemake would print a traceback."""
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)  # Its scheduler would swallow a message given to `exit`.
        sys.exit(1)


def lock() -> None:
    """Keep other runs out until this process ends. Snakemake's own lock would outlive a killed run."""
    try:
        fcntl.flock(os.open(LOCK, os.O_CREAT | os.O_WRONLY, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit("error: another run is at work in this folder")


def check_records() -> None:
    """Without its records Snakemake would take every result for up to date, whatever has changed."""
    if Path("results/logs").exists() and not LOCK.exists():
        raise InputError(
            "results/ was made with a .snakemake/ folder that is gone, so nothing tells what is out of date: "
            "move results/ away"
        )


def find_python_on_path() -> None:
    """Snakemake puts the interpreter's path into commands unquoted, which fails if it holds a space."""
    if shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", os.defpath)
