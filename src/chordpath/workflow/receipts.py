"""Which files under results/ are the workflow's own, so that it replaces no others.

Each output has a receipt: the hash and name of every file in it, as it was written. Snakemake deletes a job's
outputs before it runs the job, so a run is refused while one of them is not as its receipt says. The folders
in which people work are no job's outputs: `publish` brings them up to date around the user's files.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from chordpath.files import InputError, files_below, replacing
from chordpath.workflow.hashes import digest
from chordpath.workflow.tables import read_json, write_json

RESULTS = Path("results")
RECEIPTS = Path(".snakemake/chordpath")
STAMP = ".snakemake_timestamp"  # Dates a folder that chordpath 0.1.0 wrote, without receipts.
UNFINISHED = None  # The receipt of a job that is running, or was killed.

type Receipt = dict[str, str]  # The hash of each file.


@contextmanager
def writing(outputs: Iterable[str]) -> Iterator[None]:
    """Leave a receipt for what the block writes."""
    paths = [Path(output) for output in outputs]
    for path in paths:
        write_json(UNFINISHED, _receipt_of(path))
    try:
        yield
    finally:
        for path in paths:
            write_json({str(file): digest(file) for file in _files_of(path)}, _receipt_of(path))


def check(is_output: Callable[[str], bool], finished_at: Callable[[str], float | None]) -> None:
    """Refuse to go on if an output holds the user's work. `finished_at` is Snakemake's date for one."""
    theirs: list[Path] = []
    paths = {path for file in files_below(RESULTS, warn=lambda line: None) for path in (file, *file.parents)}
    for path in (path for path in paths if is_output(str(path))):
        if path.is_dir() or _receipt_of(path).exists():
            theirs += users_files(path)
        elif not path.exists() or path.stat().st_mtime != finished_at(str(path)):
            theirs.append(path)
    if theirs:
        raise InputError(
            f"{a_few(sorted(theirs))}: the run would replace what it did not write, "
            "or what has been edited since: rename or delete that, and run again"
        )


def a_few(paths: Sequence[object]) -> str:
    return ", ".join(map(str, paths[:3])) + f" and {len(paths) - 3} more" * (len(paths) > 3)


def publish(contents: Iterable[tuple[str, bytes | Path]], folder: Path) -> list[Path]:
    """Put the named files in `folder`, in place of the earlier ones. Returns the user's that stay instead.

    A content is bytes, or a file to copy.
    """
    earlier, written, kept = _receipt(folder) or {}, {}, []
    for name, data in contents:
        path = folder / name
        written[str(path)] = digest(data) if isinstance(data, Path) else hashlib.sha256(data).hexdigest()
        if (now := digest(path)) == written[str(path)]:
            continue
        if os.path.lexists(path) and now != earlier.get(str(path)):
            kept.append(path)
        else:
            with replacing(path) as draft:
                shutil.copyfile(data, draft) if isinstance(data, Path) else draft.write_bytes(data)
    for name in earlier.keys() - written.keys():
        if digest(name) == earlier[name]:
            Path(name).unlink()
    write_json(written, _receipt_of(folder))
    return kept


def users_files(output: Path) -> list[Path]:
    """The files of an output or a published folder that the user has added or edited."""
    if (receipt := _receipt(output)) is UNFINISHED:
        return []
    return [file for file in _files_of(output) if digest(file) != receipt.get(str(file))]


def is_whole(folder: Path) -> bool:
    """Whether nothing that was published there has been deleted."""
    return all(map(os.path.lexists, _receipt(folder) or ()))


def _receipt(output: Path) -> Receipt | None:
    """Without a stored one, a folder's own files are those untouched since Snakemake stamped it."""
    if _receipt_of(output).exists():
        return read_json(_receipt_of(output))
    stamped = (output / STAMP).stat().st_mtime if (output / STAMP).exists() else 0
    return {str(file): digest(file) for file in _files_of(output) if file.lstat().st_ctime <= stamped}


def _receipt_of(output: Path) -> Path:
    return RECEIPTS / f"{output}.receipt"


def _files_of(output: Path) -> list[Path]:
    if not output.is_dir():
        return [output] * os.path.lexists(output)
    return [Path(parent, name) for parent, _, names in os.walk(output) for name in names if name != STAMP]
