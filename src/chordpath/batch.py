"""Analyse many files: find them, name their results, and write those. A bad file stops no other."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, filterfalse
from os.path import isdir  # Unlike those of pathlib, these never raise.
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.analysis import FORMATS, analyze, known_format, loaded_model
from chordpath.files import InputError, ResultWriter, files_below, is_result, reading
from chordpath.formats.pieces import MIDI_SUFFIXES, MUSICXML_SUFFIXES, SUFFIXES, tune_names
from chordpath.formats.score import Bar, lay_out
from chordpath.harmony.model import Model
from chordpath.music.piece import NOTE, UNSPELLED, Piece
from chordpath.workers import FORK, in_workers

_RICHNESS = dict.fromkeys(MUSICXML_SUFFIXES, 0) | dict.fromkeys(MIDI_SUFFIXES, 2)


TYPED_CHORDS = Path("--chords")  # Stands for the file of chords that are typed and have none.


class Job(NamedTuple):
    """One piece of a batch: a file, or a tune of a tune book."""

    path: Path
    name: str  # Of its results, without their suffixes.
    tune: str | None = None

    def line(self, text: str) -> str:
        """A message that names the piece once."""
        tune = f"tune {self.tune}: " if self.tune else ""
        return f"{self.path}: {tune}{text.removeprefix(f'{self.path}: ').removeprefix(tune)}"


class Outcome(NamedTuple):
    job: Job
    written: Sequence[Path] = ()
    error: str = ""  # One line that names the file and the cause.
    notices: Sequence[str] = ()
    text: str = ""  # The result itself, when there is no folder to write it in.
    style: str = ""


def analyze_files(
    jobs: Iterable[Job | str | Path],
    out: str | Path | None,
    formats: Sequence[str] = ("tsv",),
    *,
    workers: int | None = None,
    write_symbols: bool = False,
    **options: Any,
) -> Iterator[Outcome]:
    """Analyse many pieces on all cores, and yield their outcomes in order. A bad piece stops no other.

    The work is done as the outcomes are taken, so loop over them or make a list. Outside Linux, a script must
    do that under `if __name__ == "__main__":`.

    Parameters
    ----------
    jobs
        Files and folders, or what `find_pieces` made of them.
    out
        The folder for `NAME.SUFFIX` of each piece and format. A result never replaces a file that is not an
        earlier result. With None, each outcome holds its result as `text`.
    formats
        Names of formats, as for `Analysis.render`.
    workers
        How many pieces to analyse at a time.
    write_symbols
        Add chord symbols to MusicXML.
    **options
        Those of `analyze`, but for `tune`: each job names its own.

    Yields
    ------
    Outcome
        With the `job`, the paths `written`, the `style`, any `notices`, and an `error`: one line, or empty.

    Examples
    --------
    >>> for outcome in analyze_files(["songs"], "results", ["tsv", "chart"]):  # doctest: +SKIP
    ...     print(outcome.job.name, outcome.error or outcome.written)
    """
    given = [jobs] if isinstance(jobs, str | Path) else list(jobs)
    paths = [each for each in given if not isinstance(each, Job)]
    found = [each for each in given if isinstance(each, Job)] + find_pieces(paths, out=out)
    named = {*map(known_format, [formats] if isinstance(formats, str) else formats)}
    model = loaded_model(options.get("model", "full"))
    if FORK or len(found) == 1:
        options["model"] = model
    if out is not None:
        with reading(out):
            if Path(out).is_file():
                raise InputError("is a file, and the results need a folder")
            Path(out).mkdir(parents=True, exist_ok=True)
    pins = options.get("pins")
    inputs = {job.path for job in found} | ({Path(pins)} if isinstance(pins, str | Path) else set())
    writer = ResultWriter(inputs, reserved=(job.name for job in found))
    batch = _Batch(out, [name for name in FORMATS if name in named], write_symbols, writer, options)
    if len(found) <= 1:
        yield from map(batch.outcome, found)
        return
    _warm_up(model, options.get("style"))
    for job, outcome in zip(found, in_workers(batch.outcome, found, workers), strict=True):
        yield outcome or Outcome(job, error=job.line("the process that analysed it died"))


class _Batch(NamedTuple):
    out: str | Path | None
    formats: list[str]
    symbols: bool
    writer: ResultWriter
    options: dict[str, Any]

    def outcome(self, job: Job) -> Outcome:
        written, notices, text, style, error = [], [], "", "", ""
        try:
            if job.path.is_dir():
                os.scandir(job.path).close()  # Names the cause if it cannot be read.
                raise InputError(f"holds no files ending in {', '.join(SUFFIXES)}")
            source = None if job.path == TYPED_CHORDS else job.path
            analysis = analyze(source, tune=job.tune, **self.options)
            notices, style = analysis.notices, analysis.style
            for name in self.formats:
                content = analysis.render(name, symbols=self.symbols)
                if self.out is None:
                    text += content.decode()
                else:
                    result = self.writer.write(Path(self.out, job.name + FORMATS[name]), content)
                    written.append(result.path)
                    notices += result.notices
        except (InputError, OSError) as cause:
            error = job.line(getattr(cause, "strerror", None) or str(cause))
        except Exception as cause:  # A fault of ours on one piece must not cost the others.
            error = job.line(f"could not be analysed ({cause!r})")
        return Outcome(job, written, error, [*map(job.line, notices)], text, style)


def _warm_up(model: Model, style: str | None) -> None:
    """Load, or compile, the kernels once for all workers. A wrong style is then refused once too."""
    notes = np.array([(time, 1, 60 + time, UNSPELLED, 0) for time in range(4)], NOTE)
    analyze(Piece(notes, lay_out([Bar()])), model=model, style=style)


def find_pieces(
    paths: Iterable[str | Path],
    *,
    out: str | Path | None = None,
    warn: Callable[[str], object] = warnings.warn,
) -> list[Job]:
    """The pieces in files and folders, each with a name of its own for its results.

    Each tune of a tune book is a piece, named `STEM.NUMBER`. Links are followed, and hidden files are passed
    over. A folder that cannot be read, or holds no music, gives a job that fails.

    Parameters
    ----------
    paths
        Files, and folders to search.
    out
        A folder of results. The earlier results in it are not taken for music.
    warn
        Gets a line for each thing that is skipped, such as a link that loops or is broken.

    Examples
    --------
    >>> [job.name for job in find_pieces(["one/score.mxl", "two/score.mxl", "waltz.mid"])]
    ['one_score', 'two_score', 'waltz']
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        for file in sorted(_music_in(path, out, warn) if isdir(path) else []) or [path]:  # noqa: PTH112
            found.setdefault(os.path.realpath(file), file)
    namesakes = defaultdict(list)
    for file in filterfalse(isdir, found.values()):
        namesakes[file.stem.casefold()].append(file)
    taken = {stem for stem, files in namesakes.items() if len(files) == 1}
    names: dict[Path, str] = {}
    for files in namesakes.values():
        names |= _told_apart(files, taken) if len(files) > 1 else {files[0]: files[0].stem}
        if len({file.parent for file in files}) == 1:  # One piece's formats: the richest keeps the stem.
            richest = min(files, key=lambda file: _RICHNESS.get(file.suffix.lower(), 1))
            if richest.stem.casefold() not in taken:
                names[richest] = richest.stem
                taken.add(richest.stem.casefold())
    return [job for file in found.values() for job in _by_tune(Job(file, names.get(file, file.name)), taken)]


def _by_tune(job: Job, taken: set[str]) -> Iterator[Job]:
    tunes = []
    with suppress(InputError):  # Its job will name the cause.
        tunes = tune_names(job.path)
    for tune in tunes:
        names = (f"{job.name}.{tune}{'_' * n}" for n in count())
        taken.add((name := next(name for name in names if name.casefold() not in taken)).casefold())
        yield Job(job.path, name, tune)
    if not tunes:
        yield job


def _music_in(top: Path, out: str | Path | None, warn: Callable[[str], object]) -> Iterator[Path]:
    """The music, and the folders that cannot be listed."""
    unreadable: list[Path] = []
    results = out and os.path.realpath(out)
    for path in files_below(top, warn, unreadable):
        is_music = path.suffix.lower() in SUFFIXES
        if is_music and not (results and os.path.realpath(path.parent) == results and is_result(path)):
            yield path
    yield from unreadable


def _told_apart(files: list[Path], taken: set[str]) -> dict[Path, str]:
    """Name files of one stem by their suffixes, or as few of their folders as it takes, or else by number."""
    paths = [Path(file).absolute().parts[1:] for file in files]
    stems = [(*parts[:-1], file.stem) for parts, file in zip(paths, files, strict=True)]
    by_path = (
        ["_".join(parts[-depth:]) for parts in choice]
        for depth in range(1, max(map(len, paths)) + 1)
        for choice in (stems, paths)
    )
    by_number = ([f"{file.stem}_{n}" for n, file in enumerate(files, first)] for first in count(1))
    names = next(n for n in chain(by_path, by_number) if len({*map(str.casefold, n)} - taken) == len(files))
    taken.update(map(str.casefold, names))
    return dict(zip(files, names, strict=True))
