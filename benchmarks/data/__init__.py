"""Where the tests and the benchmarks find their data. `make data` fetches what is public."""

import os
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


class MissingDataError(FileNotFoundError):
    pass


def home() -> Path:
    """The folder that `make data` fills."""
    return Path(os.environ.get("CHORDPATH_DATA") or PROJECT / "data").resolve()


def folder(name: str) -> Path:
    """A folder or file of the data, such as `corpora/asap`, from the first place that has it."""
    for root in (home(), PROJECT / "data", PROJECT.parent / "shared"):
        if (root / name).exists():
            return root / name
    raise MissingDataError(f"{name} is not among the data: run `make data`, which fetches all that is public")
