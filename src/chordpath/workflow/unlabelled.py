"""A folder of unlabelled music: its pieces, their groups and their shards."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chordpath.files import InputError, reading
from chordpath.formats.labels.tables import read_rows
from chordpath.workflow.shards import Shard, plan

if TYPE_CHECKING:
    from chordpath.batch import Job

NOT_LISTED = "(not listed)"
NO_FOLDER = "(no folder)"
NAMES_OF_PIECE = dict.fromkeys(("name", "file", "filename", "file_name", "path"), "piece")


def unlabelled_shards(settings: Mapping[str, Any]) -> dict[str, Shard[Job]]:
    """The pieces that `chordpath analyze` would find. `settings` are those of `analyze` in config.yaml."""
    if settings["folder"] is None:
        return {}
    from chordpath.batch import find_pieces

    folder = Path(settings["folder"]).expanduser()
    if not folder.is_dir():
        raise InputError(f"analyze.folder: {folder} is not a folder")
    results = Path("results").resolve()
    if results.is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(results):
        raise InputError(f"analyze.folder: {folder} overlaps results/, where the workflow writes")
    found = find_pieces([folder], warn=lambda line: print(f"warning: {line}", file=sys.stderr))
    if not (jobs := [job for job in found if job.path != folder]):
        raise InputError(f"analyze.folder: {folder} holds no MIDI files or scores")
    return plan(jobs, lambda job: [job.path], settings["shard_size"])


def groups_of(shards: Mapping[str, Shard[Job]], settings: Mapping[str, Any]) -> dict[str, str]:
    """Each piece's group, from the user's table or else by subfolder. Empty if there is only one."""
    jobs = [job for shard in shards.values() for job in shard.items]
    if jobs and settings["table"] is not None:
        with reading("analyze.table"), reading(path := Path(settings["table"]).expanduser()):
            return _by_table(jobs, path, settings["group_by"])
    if settings["group_by"] != "folder" and jobs:
        raise InputError(f"analyze.group_by: {settings['group_by']!r} needs the `table` that has this column")
    shared = len(os.path.commonprefix([job.path.parent.parts for job in jobs]))  # noqa: RUF071
    groups = {job.name: (*job.path.parent.parts[shared:], NO_FOLDER)[0] for job in jobs}
    return groups if len(set(groups.values())) > 1 else {}


def _by_table(jobs: list[Job], path: Path, column: str) -> dict[str, str]:
    """A row names a piece as its analysis is named, or by the end of its path. The suffix is optional."""
    column = "_".join(column.lower().replace("-", " ").split())
    synonyms = {word: meaning for word, meaning in NAMES_OF_PIECE.items() if word != column}
    listed: dict[str, str] = {}
    for line, row in read_rows(path, {"piece", column}, synonyms):
        name = row["piece"].replace("\\", "/").removeprefix("./").casefold()
        if name and row[column] and listed.setdefault(name, row[column]) != row[column]:
            raise InputError(f"{line}: {row['piece']} is listed already, under {listed[name]}")
    # A spreadsheet drops leading zeros.
    listed, groups = {name.lstrip("0"): group for name, group in listed.items()} | listed, {}
    for job in jobs:
        wholes = job.path.parts, job.path.with_suffix("").parts
        ends = ("/".join(parts[start:]) for start in range(len(job.path.parts)) for parts in wholes)
        names = job.name, *ends, job.name.lstrip("0")
        groups[job.name] = next(filter(None, (listed.get(name.casefold()) for name in names)), NOT_LISTED)
    if set(groups.values()) == {NOT_LISTED}:
        raise InputError(f"names none of the pieces, such as {jobs[0].path.name}")
    return groups
