"""Where a labelled piece is, before it is read."""

import os
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    layout: str
    name: str  # Unique in its corpus; may hold slashes.
    files: tuple[Path, ...]  # Every file that loading reads, the notes first.
    collection: str = ""
    split: str = ""  # Where the corpus itself says.


def files_below(folder: Path) -> list[Path]:
    """The files of a folder and its subfolders, in order, without the hidden ones."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and not real.is_relative_to((real / name).resolve())  # No circles.
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)
