"""How the command starts and ends, in processes of its own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import chordpath
from chordpath import workers

HYMN = Path(__file__).with_name("release-0.1.0") / "hymn.abc"
ANALYZE = "-m", "chordpath", "analyze"


def python(*arguments, stdout=subprocess.PIPE, **environment):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", env=environment)


def imported_by(*arguments):
    run = python("-X", "importtime", *arguments)
    assert run.returncode == 0, run.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


def test_the_quick_start_skips_the_compiler_and_changes_no_result():
    """cli/startup.py relies on numba's internals. Run this before allowing a newer numba."""
    assert python(*ANALYZE, HYMN).stdout == str(chordpath.analyze(HYMN))
    assert not imported_by(*ANALYZE, HYMN) & {"numba.cpython.printimpl", "numba.np.arrayobj", "scipy.linalg"}


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    command = *ANALYZE, HYMN, "--model", "paper"
    first, second = (python(*command, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (first.stderr.count("compiling"), second.stderr) == (1, "")
    assert first.stdout == second.stdout == str(chordpath.analyze(HYMN, model="paper"))


def test_nothing_heavy_is_imported_before_it_is_needed():
    heavy = {"pandas", "music21", "matplotlib", "rich", "pyarrow", "verovio", "torch", "mir_eval"}
    assert imported_by(*ANALYZE, "--help") & {"typer", "numpy", *heavy} == {"typer"}
    assert imported_by(*ANALYZE, HYMN) & {"numpy", *heavy} == {"numpy"}
    assert "chordpath.music" not in imported_by("-c", "import chordpath.ldp, chordpath.oom")


def test_it_runs_where_nothing_can_be_written(tmp_path):
    """Files stand where numba would make its folders, which stops even the superuser."""
    package = tmp_path / "chordpath"
    shutil.copytree(Path(chordpath.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__"))
    run = python(*ANALYZE, HYMN, "--model", "paper", PYTHONPATH=str(tmp_path), **nowhere)
    assert run.stdout == str(chordpath.analyze(HYMN, model="paper"))
    assert not list(tmp_path.rglob("*.nbi"))


def test_onnxruntime_keeps_no_telemetry(tmp_path, monkeypatch):
    """With telemetry, it stores a device identifier in the user's cache."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("CI", raising=False)
    assert python(*ANALYZE, HYMN, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path)).returncode == 0
    assert not list(tmp_path.iterdir())


def test_every_kernel_is_compiled_by_the_one_decorator():
    sources = Path(chordpath.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if "cache=True" in source.read_text("utf-8")] == []


def test_results_are_utf_8_whatever_the_terminal(tmp_path):
    path = shutil.copy(HYMN, tmp_path / "Dvořák ♭.abc")
    assert python(*ANALYZE, path, PYTHONIOENCODING="cp1252").stdout.startswith("Dvořák ♭.abc: mostly in")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        run = python(*ANALYZE, HYMN, stdout=full)
    assert (run.returncode, run.stderr) == (1, "error: cannot write the output: No space left on device\n")


@pytest.mark.skipif(not workers.FORK, reason="needs /proc")
@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent(how):
    script = """import os, time
from chordpath.workers import in_workers
def work(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(60)
list(in_workers(work, [1, 2, 3], 3))"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        started = {parent.stdout.readline() for _ in range(3)}
        parent.send_signal(getattr(signal, how))
        killed = time.monotonic()
        assert parent.stdout.read() == b""  # The pipe closes when the last worker has ended.
    assert len(started) == 3
    assert time.monotonic() - killed < 50, "the workers slept on"


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    assert workers.pool_size(128, tasks=100) == (61 if sys.platform == "win32" else 100)
    monkeypatch.setattr(sys, "platform", "win32")
    assert workers.pool_size(128, tasks=100) == 61
