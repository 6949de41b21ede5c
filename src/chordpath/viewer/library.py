"""The pieces that the editor was given, and those that are dropped on its page."""

import filecmp
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from chordpath.batch import Job, find_pieces
from chordpath.files import InputError, counted, is_result, reading
from chordpath.formats.limits import bounded
from chordpath.formats.pieces import SUFFIXES, read_tunes
from chordpath.formats.xml_files import MAX_MEGABYTES
from chordpath.harmony.model import Model
from chordpath.viewer.editing import OpenPiece, PieceFiles

INBOX = Path("chordpath-pieces")  # For dropped files, when no path is given.
MOST_OPEN = 8


class Library:
    def __init__(self, paths: Sequence[Path], model: Model) -> None:
        for path in paths:
            with reading(path):
                path.stat()
        self.model = model
        self._paths = [path.absolute() for path in paths or [INBOX]]
        self.inbox = next(filter(Path.is_dir, self._paths), None) if paths else self._paths[0]
        self._open: dict[tuple[Path, str | None], OpenPiece] = {}
        self.jobs: dict[str, Job] = {}
        self.search()

    def search(self) -> None:
        """Find the pieces. A link that leads out of the given paths is not followed."""
        self.notices: list[str] = []
        given = [path.resolve() for path in self._paths]
        self.jobs = {}
        for job in find_pieces([path for path in self._paths if path.exists()], warn=self.notices.append):
            places = job.path.resolve(), job.path.parent.resolve()
            if job.path not in self._paths and not all(any(map(p.is_relative_to, given)) for p in places):
                self.notices.append(f"{job.path}: is left out, since it is a link to outside the given paths")
            elif job.path.is_file() and (job.path in self._paths or not is_result(job.path)):
                self.jobs[self._name(job)] = job

    def open(self, name: str) -> OpenPiece:
        job = self.jobs[name]
        if opened := self._open.get(key := (job.path, job.tune)):
            opened.refresh()
            del self._open[key]
        self._open[key] = opened or OpenPiece(job, self.model)
        if len(self._open) > MOST_OPEN:
            del self._open[next(iter(self._open))]
        return self._open[key]

    def progress(self, name: str) -> str:
        """Told from the files beside the piece, so that a long list needs no analysis."""
        try:
            files = PieceFiles.of(self.jobs[name])
            with reading(files.pins):
                lines = files.pins.read_bytes().splitlines() if files.pins.exists() else []
                pins = sum(line.lstrip(b'"')[:1].isdigit() for line in lines)
                begun = counted(pins, "pin") if lines else "Not begun"
                if cause := files.why_not_checkable():
                    return f"{begun}; {cause}"
                if files.labels.exists() and not is_result(files.labels):
                    edited = lines and files.pins.stat().st_mtime_ns > files.labels.stat().st_mtime_ns
                    return "Edited since it was checked" if edited else "Checked"
        except InputError as error:
            return str(error)
        return begun

    def add(self, name: str, stream: IO[bytes]) -> str:
        """Keep a dropped file if it can be read, replacing nothing. Returns its name in `jobs`."""
        if not self.inbox:
            raise InputError(
                f"{name}: has no folder to go in: run chordpath edit on a folder, or with no path"
            )
        if name.startswith(".") or not name.isprintable() or set(name) & set("/\\:"):
            raise InputError(f"{name!r} is not a plain file name")
        with reading(name):
            if Path(name).suffix.lower() not in SUFFIXES:
                raise InputError(f"is not a kind of file that can be read ({', '.join(SUFFIXES)})")
            content = bounded(stream, MAX_MEGABYTES)
            self.inbox.mkdir(exist_ok=True)
            with TemporaryDirectory(prefix=".", dir=self.inbox) as folder:
                (draft := Path(folder, name)).write_bytes(content)
                _check_readable(draft)
                path = self._place_for(draft)
                if not path.exists():
                    draft.rename(path)
        if path not in self._paths and is_result(path):
            self._paths.append(path)
        self.search()
        return next(name for name, job in self.jobs.items() if job.path == path)

    def _place_for(self, draft: Path) -> Path:
        """Where the same file already is, or else a stem that nothing in the folder has."""
        assert self.inbox
        stems = {
            path.name.casefold().removesuffix(".pins.tsv").rpartition(".")[0] for path in self.inbox.iterdir()
        }
        paths = (self.inbox / f"{draft.stem}{f'-{n}' * (n > 1)}{draft.suffix}" for n in count(1))
        return next(
            path
            for path in paths
            if path.stem.casefold() not in stems
            or (path.is_file() and not path.is_symlink() and filecmp.cmp(path, draft, shallow=False))
        )

    def _name(self, job: Job) -> str:
        """A name that stays the same when other pieces come or go."""
        top = self._paths[0] if self._paths[0].is_dir() else self._paths[0].parent
        path = job.path.relative_to(top) if job.path.is_relative_to(top) else job.path
        return path.as_posix().encode(errors="replace").decode() + (f", tune {job.tune}" if job.tune else "")


def _check_readable(path: Path) -> None:
    """Raise what is wrong with a file, or with the last of its tunes if none can be read."""
    try:
        for _, piece in read_tunes(path):
            if not isinstance(piece, InputError):
                return
            cause = piece
        raise cause
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{path}: ")) from error
