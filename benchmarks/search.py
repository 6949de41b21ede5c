"""665 pop songs, and ten copies of them: analysis by the workflow and by the command, and search."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.figures import Figure, cpu_seconds
from benchmarks.workflow import configured, costs, timed

CHORDPATH = [sys.executable, "-m", "chordpath"]
CONFIG = {"corpora": [], "analyze": {"folder": "music"}}
SEARCH = ["search", "ii* V* I", "results/analyses"]


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from measured(Path(scratch))


def measured(scratch: Path) -> Iterator[Figure]:
    once = with_songs(scratch / "once", 1)
    seconds(once, "analyze", min(once.glob("music/*/*")))  # Compiles the kernels.
    command, workflow = seconds(once, "analyze", "music", "--out", "plain"), seconds(once, "run")
    beside = f"{workflow:.1f} s and {command:.1f} s"
    yield Figure("665 songs: the workflow over the command", workflow / command, at_most=1.25, beside=beside)
    search = seconds(once, *SEARCH)
    yield Figure("Their analysis over a search", workflow / search, at_least=50, beside=f"{search:.2f} s")

    tenfold = with_songs(scratch / "tenfold", 10)
    longer, search = seconds(tenfold, "run"), seconds(tenfold, *SEARCH)
    yield Figure(
        "Ten times the songs, times the time", longer / workflow, at_most=11, beside=f"{longer:.0f} s"
    )
    yield Figure("Their analysis over a search", longer / search, at_least=50, beside=f"{search:.2f} s")
    memory = {rule: (costs(once)[rule][1], megabytes) for rule, (_, megabytes) in costs(tenfold).items()}
    beside = "; ".join(f"{rule} {small} to {large} MB" for rule, (small, large) in memory.items())
    growth = max(large - small for small, large in memory.values())
    yield Figure("The most that a job's memory grows, MB", growth, at_most=10, beside=beside)


def with_songs(folder: Path, copies: int) -> Path:
    """In ten subfolders however many there are, since plotting groups takes memory of its own."""
    configured(folder, CONFIG)
    for number, song in enumerate(sorted(data.folder("corpora/pop909-cl/training").iterdir())):
        for copy in range(copies):
            (group := folder / "music" / str((number + copy) % 10)).mkdir(parents=True, exist_ok=True)
            shutil.copy(song, group)
    return folder


def seconds(folder: Path, *arguments: str | Path) -> float:
    return cpu_seconds(lambda: timed(folder, *CHORDPATH, *arguments))
