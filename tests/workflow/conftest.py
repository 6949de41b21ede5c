import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from chordpath.corpora.music21_works import write_pairs
from chordpath.workflow.tables import read_tsv

TINY = yaml.safe_load(Path(__file__).with_name("tiny.yaml").read_bytes())
CHORALES = [f"bach/{number:03}" for number in (1, 2, 4, 6, 10, 16, 19)]


class Project:
    """A user's folder, driven through the command line."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(os.environ)

    def configure(self, **changes):
        path = self.folder / "config.yaml"
        config = yaml.safe_load(path.read_bytes()) if path.exists() else dict(TINY)
        for key, value in changes.items():
            config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
        path.write_text(yaml.safe_dump(config))

    def add(self, *works, to="pieces"):
        write_pairs(works, self.folder / to)

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "chordpath", "run", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def jobs(self, *arguments):
        """The jobs of a run, by their logs: `ingest/pieces/s0`, `catalogue`."""
        return set(re.findall(r"^ +log: results/logs/(.*)\.log$", self.run(*arguments), re.MULTILINE))

    def planned(self):
        return self.jobs("--dry-run")

    def table(self, name):
        return read_tsv(self.folder / "results" / name)

    def results(self):
        root = self.folder / "results"
        files = (path for path in root.rglob("[!.]*") if path.is_file() and path.suffix != ".log")
        return {str(path.relative_to(root)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}

    def copy(self, folder, *, without=()):
        return Project(shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(*without)))


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A run on seven chorales and one broken file, on two cores. Tests that change it use `project`."""
    project = Project(tmp_path_factory.mktemp("with a space"))
    project.add(*CHORALES)
    (project.folder / "pieces/<b>broken.mid").write_bytes(b"MThd")
    (project.folder / "pieces/<b>broken.rntxt").write_text("m1 C: I")
    corpus = {"folder": "pieces", "test": ["bach/001", "bach/010"], "validation": ["bach/002"]}
    project.configure(corpora=[corpus], oom={"enabled": False})
    project.run("--cores", "2")
    return project


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "again")


@pytest.fixture
def unstarted(finished, tmp_path):
    return finished.copy(tmp_path / "from nothing", without=("results", ".snakemake"))
