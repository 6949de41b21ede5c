"""Where a labelled piece is, before it is read."""

from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    layout: str
    name: str  # Unique in its corpus; may hold slashes.
    files: tuple[Path, ...]  # Every file that loading reads, the notes first.
    collection: str = ""
    split: str = ""  # Where the corpus itself says.
