"""The workflow as a user runs it: time, memory, reruns, kills and SLURM. About 20 minutes on two cores.

The SLURM figure is measured only for root, who may start a cluster with .ci/with-slurm.
"""

import hashlib
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks import data
from benchmarks.figures import Figure
from chordpath.workflow import ROOT
from chordpath.workflow.tables import read_json, read_tsv

COMMAND = [sys.executable, "-m", "chordpath", "run"]
DEFAULT = yaml.safe_load((ROOT / "config.yaml").read_bytes())
SMALL = {
    "corpora": [{"music21": ["bach/00*"]}],
    "train": {"rounds": 2},
    "oom": {"enabled": False},
    "shard_size": 5,
}
CORPORA = {"dilemmadata": "dilemmadata", "when-in-rome": "when_in_rome", "dcml-chopin-mazurkas": "dcml"}
KILLS = 10
QUICK_CHECKS = "--slurm-init-seconds-before-status-checks=5"  # Safe on our own cluster only.


def run() -> Iterator[Figure]:
    for part in (default_run, kills, whole_corpus):
        with tempfile.TemporaryDirectory(prefix="with a space ") as folder:
            yield from part(Path(folder))


def configured(folder: Path, config: dict[str, Any]) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder


def timed(folder: Path, *command: str | Path, **environment: str) -> tuple[float, str]:
    """The seconds that a command takes, and its output."""
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - began, done.stdout + done.stderr


def costs(folder: Path) -> dict[str, tuple[float, int]]:
    """Each rule's CPU seconds in all, and the most megabytes of one of its jobs."""
    logs, found = folder / "results/logs", {}
    for log in logs.rglob("*.log"):
        rule = log.relative_to(logs).parts[0].removesuffix(".log")
        seconds, megabytes = re.findall(r"cost: ([\d.]+) CPU seconds, (\d+) MB", log.read_text())[-1]
        before = found.get(rule, (0.0, 0))
        found[rule] = before[0] + float(seconds), max(before[1], int(megabytes))
    return found


def results(folder: Path) -> dict[Path, str]:
    """Hashes of all the results but logs and measured times, which the report shows if it has any."""
    files = [path for path in folder.glob("results/**/[!.]*") if path.is_file() and path.suffix != ".log"]
    timings = [path for path in files if "timing" in path.name]
    files = [path for path in files if path not in timings and not (timings and path.name == "report.html")]
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def differing(folder: Path, other: Path) -> int:
    return len(dict(results(folder).items() ^ results(other).items()))


def default_run(scratch: Path) -> Iterator[Figure]:
    laptop = configured(scratch / "laptop", DEFAULT)
    cold = {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
    seconds, _ = timed(laptop, *COMMAND, "--cores=2", **cold)
    cpu = sum(cost[0] for cost in costs(laptop).values())
    yield Figure(
        "Default run, compiling included, seconds", seconds, at_most=180, beside=f"jobs: {cpu:.0f} CPU s"
    )
    seconds, output = timed(laptop, *COMMAND, **cold)
    yield Figure("Jobs of a second run", output.count("Finished jobid"), at_most=0, beside=f"{seconds:.1f} s")

    curves = [
        read_json(path)["loss_by_step"] for path in sorted(laptop.glob("results/models/restarts/*.json"))
    ]
    kept, beside = (
        min(curves, key=lambda curve: curve[-1]),
        "; ".join(f"{c[0]:.2f} to {c[-1]:.2f}" for c in curves),
    )
    yield Figure(
        "Training loss, start over end of the kept restart", kept[0] / kept[-1], at_least=4, beside=beside
    )
    scores = {
        row["system"]: row for row in read_tsv(laptop / "results/scores.tsv") if row["held_out"] == "test"
    }
    ours, peer = (
        float(scores[s]["chord_errors"]) + float(scores[s]["scale_errors"]) for s in ("paper", "music21")
    )
    beside = ", ".join(
        f"{m} {float(scores['paper'][m]):.0f} / {float(scores['music21'][m]):.0f}"
        for m in ("key", "root", "quality")
    )
    yield Figure(
        "Test errors, the paper's model over music21",
        ours / peer,
        at_most=1,
        beside=f"{ours:.2f} / {peer:.2f}; {beside}",
    )

    if os.geteuid() == 0:
        cluster = configured(scratch / "cluster", DEFAULT)
        seconds, output = timed(
            cluster, ROOT / ".ci/with-slurm", *COMMAND, "--profile=slurm", QUICK_CHECKS, **cold
        )
        beside = (
            f"of {len(results(laptop))}; {output.count('submitted with SLURM')} SLURM jobs, {seconds:.0f} s"
        )
        yield Figure(
            "Files that differ between SLURM and laptop", differing(cluster, laptop), at_most=0, beside=beside
        )


def kills(scratch: Path) -> Iterator[Figure]:
    whole = configured(scratch / "whole", SMALL)
    timed(whole, *COMMAND)  # Compiling would stretch the time within which the kills fall.
    seconds, _ = timed(configured(scratch / "timed", SMALL), *COMMAND)
    moments, same, generator = [], 0, random.Random(0)
    while len(moments) < KILLS:
        folder = configured(Path(tempfile.mkdtemp(dir=scratch)), SMALL)
        process = subprocess.Popen(
            COMMAND, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )
        try:
            if process.wait(moment := generator.uniform(0, seconds)):
                raise RuntimeError(f"the run in {folder} failed")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            timed(folder, *COMMAND)
            moments.append(moment)
            same += not differing(folder, whole)
    beside = f"killed at {', '.join(f'{moment:.1f}' for moment in sorted(moments))} of {seconds:.0f} s"
    yield Figure("Killed runs that resume to the same results", same, at_least=KILLS, beside=beside)

    one_core = configured(scratch / "one core", SMALL)
    timed(one_core, *COMMAND, "--cores=1")
    yield Figure("Files that differ between one core and two", differing(one_core, whole), at_most=0)
    (whole / "results/music21/music21/bach/004.mid").write_bytes(b"MThd")
    timed(whole, *COMMAND)
    listed = (whole / "results/report.html").read_text(encoding="utf-8").count("bach/004.mid: ")
    yield Figure("Mentions of an unreadable file in the finished report", listed, at_least=1)


def whole_corpus(scratch: Path) -> Iterator[Figure]:
    def ingested(copies: int) -> tuple[Path, float]:
        corpora = [
            {"name": f"{layout}{copy}", "folder": str(data.folder(f"corpora/{name}")), "layout": layout}
            for name, layout in CORPORA.items()
            for copy in range(copies)
        ]
        folder = configured(scratch / str(copies), {"corpora": corpora})
        return folder, timed(folder, *COMMAND, "features", "--cores=2")[0]

    once, seconds = ingested(1)
    pieces, cost = len(read_tsv(once / "results/corpus/catalogue.tsv")), costs(once)
    beside = f"{pieces:,} pieces; jobs: {sum(each[0] for each in cost.values()):.0f} CPU s"
    yield Figure("Ingestion and features of all the corpora, seconds", seconds, at_most=180, beside=beside)
    yield Figure("Their largest job, MB", max(each[1] for each in cost.values()), at_most=2000)
    yield Figure("The same with nothing to do, seconds", timed(once, *COMMAND, "features")[0], at_most=10)

    tenfold, longer = ingested(10)
    yield Figure(
        "Ten times the pieces, times the time", longer / seconds, at_most=12, beside=f"{longer:.0f} s"
    )
    memory = {rule: (cost[rule][1], megabytes) for rule, (_, megabytes) in costs(tenfold).items()}
    beside = "; ".join(f"{rule} {small} to {large} MB" for rule, (small, large) in memory.items())
    growth = max(large / small for small, large in memory.values())
    yield Figure("Ten times the pieces, times a job's memory", growth, at_most=2, beside=beside)
