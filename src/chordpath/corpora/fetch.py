"""Fetch a corpus from a git repository at a pinned commit."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from chordpath.files import InputError, reading

STAMP = ".chordpath-commit"


def fetch(url: str, commit: str, folder: str | Path) -> None:
    """Put the files of one commit in `folder`, all or none. Only a fetched folder is replaced."""
    folder, commit = Path(folder), commit.lower()
    with reading(url):
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
            raise InputError(f"{commit!r} is not a full commit hash: a branch or a tag can move")
        if (folder / STAMP).exists():
            if (folder / STAMP).read_text() == commit:
                return
        elif folder.exists() and any(path.name != ".snakemake_timestamp" for path in folder.iterdir()):
            raise InputError(f"will not be fetched into {folder}, which holds other files")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch") as scratch:
            repository, files = Path(scratch, "git").resolve(), Path(scratch, "files").resolve()
            files.mkdir()
            _git(repository, "init", "--bare")
            try:
                _git(repository, "fetch", "--depth=1", "--", url, commit)
            except InputError:  # Some servers hand out only what a branch or a tag names.
                _git(repository, "fetch", "--tags", "--", url, "+refs/heads/*:refs/remotes/origin/*")
            # Links stay plain files, so that a corpus cannot point outside its folder.
            _git(
                repository, "-c", "core.symlinks=false", f"--work-tree={files}", "checkout", commit, "--", "."
            )
            (files / STAMP).write_text(commit)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            files.rename(folder)


def _git(repository: Path, *arguments: str) -> None:
    try:
        done = subprocess.run(
            ["git", f"--git-dir={repository}", *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
        )
    except FileNotFoundError:
        raise InputError("cannot be fetched because git is not installed") from None
    if done.returncode:
        raise InputError("git: " + done.stderr.strip().partition("\n")[0].removeprefix("fatal: "))
