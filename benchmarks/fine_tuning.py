"""What the workflow learns from Bach's chorales, by five-fold cross-validation. Needs the `train` extra.

The shipped model has been trained on the chorales, so this starts from the model of 0.1.0, out of git.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.figures import Figure
from benchmarks.workflow import COMMAND, configured, costs, timed
from chordpath.workflow import ROOT
from chordpath.workflow.tables import Row, read_tsv

START = "7e07448:src/chordpath/models/full.model"
SIZES = [10, 30, 100]


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from measured(Path(scratch))


def measured(folder: Path) -> Iterator[Figure]:
    config = {
        "corpora": [{"folder": str(data.folder("corpora/chorales"))}],
        "full": {"model": "start.model", "fine_tune": True},
        "oom": {"enabled": False},
    }
    (folder / "start.model").write_bytes(subprocess.check_output(["git", "-C", ROOT, "show", START]))
    seconds, _ = timed(configured(folder, config), *COMMAND, "--cores=2")
    cpu = sum(cost[0] for cost in costs(folder).values())
    pieces = sum(bool(row["split"]) for row in read_tsv(folder / "results/corpus/catalogue.tsv"))
    beside = f"{pieces} pieces; jobs: {cpu:.0f} CPU s"
    yield Figure("The whole run on two cores, seconds", seconds, at_most=600, beside=beside)

    config |= {
        "split": {"folds": 5},
        "full": config["full"] | {"learning_curve": SIZES},
        "sweep": {"full": {"fine_tune": [False]}},
        "train": {"rounds": 1},  # The paper's model is trained for each fold too, and is not the subject.
    }
    timed(configured(folder, config), *COMMAND, "results/scores.tsv", "--cores=2")
    table = read_tsv(folder / "results/scores.tsv")
    rows = {(row["held_out"], row["settings"]): row for row in table if row["system"] == "adapted"}
    tuned, alone = rows["folds", ""], rows["folds", "full.fine_tune=false"]
    yield Figure("Fine-tuned, rn", float(tuned["rn"]), at_least=84, beside=described(tuned))
    yield Figure(
        "Above LDP alone", float(tuned["rn"]) - float(alone["rn"]), at_least=5, beside=described(alone)
    )
    for size in SIZES:
        row = rows["test", f"pieces={size}"]
        yield Figure(f"Gain from {size} chorales", float(row["rn_gain"]), at_least=0, beside=described(row))


def described(row: Row) -> str:
    rn, key, gain, low, high = (
        float(row[name]) for name in ("rn", "key", "rn_gain", "rn_gain_low", "rn_gain_high")
    )
    return f"{row['pieces']} pieces: rn {rn:.1f}, key {key:.1f}; gain {gain:+.1f} ({low:+.1f} to {high:+.1f})"
