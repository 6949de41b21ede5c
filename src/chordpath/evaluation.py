"""Score analyses, or a model, against reference labels: `chordpath.evaluate` and the command of that name."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from chordpath.files import InputError, files_below, reading
from chordpath.formats import pieces
from chordpath.formats.labels import reader
from chordpath.formats.labels.statements import LabelFile
from chordpath.formats.labels.tables import read_lines
from chordpath.formats.labels.timeline import NeedsPieceError, Unit
from chordpath.harmony import metrics
from chordpath.harmony.metrics import Evaluation
from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import Piece
from chordpath.music.symbols import harte

if TYPE_CHECKING:
    from chordpath.corpora import Entry
    from chordpath.harmony.model import Model

SCORES = [suffix for suffix in pieces.SUFFIXES if suffix not in pieces.MIDI_SUFFIXES]
type Lab = tuple[np.ndarray, list[str]]  # Intervals in seconds, and their Harte labels.


def evaluate(
    reference: str | Path | Sequence[Span] | metrics.Spans,
    analysis: str | Path | Sequence[Span] | metrics.Spans | None = None,
    *,
    model: "str | Path | Model | None" = None,
    layout: str | None = None,
    split: str | None = None,
    only: str | Path | Collection[str] | None = None,
    piece: str | Path | Piece | None = None,
) -> Evaluation:
    """Score analyses against reference labels, or a model on a labelled corpus.

    Parameters
    ----------
    reference, analysis
        Two label files, two folders with files of the same names, two lists of spans, or two mappings from
        names to such lists. With no `analysis`, the reference is a corpus, and `model` analyses its pieces.
    model
        `full` (the default), `paper`, a model or its file, or `music21` for the baseline.
    layout, split
        The corpus's layout, if the folder does not show it, and the one split to score.
    only
        The names of the pieces to score, or a file with one a line.
    piece
        The music, for two files that have no unit of time in common. By default it is found beside them.

    Returns
    -------
    Evaluation
        Files that cannot be read are named in its `errors`. If none can, `InputError` is raised.

    Examples
    --------
    >>> result = evaluate("chorales/")  # doctest: +SKIP
    >>> result.by_training()["unseen"].pooled()["rn"]  # doctest: +SKIP
    """
    if model and analysis is not None:
        raise InputError("a model is scored on a corpus: give it without a folder of analyses")
    if not isinstance(reference, str | Path):
        if analysis is None or isinstance(analysis, str | Path):
            raise InputError("spans can only be scored against spans: read the file with read_labels")
        truths, guesses = (
            each if isinstance(each, Mapping) else {"piece": each} for each in (reference, analysis)
        )
        return metrics.evaluate(_chosen(dict(truths), only, []), guesses)
    scoring = _Scoring(only)
    if analysis is None:
        scoring.add_model(Path(reference), layout, split, model or "full")
    elif not isinstance(analysis, str | Path):
        raise InputError("a file can only be scored against a file: read it with read_labels")
    elif layout or split or (Path(reference).is_dir() and _layout(Path(reference)) != "pairs"):
        scoring.add_corpus(Path(reference), layout, split, Path(analysis))
    else:
        scoring.add_files(Path(reference), Path(analysis), piece)
    return scoring.result()


@dataclass
class _Scoring:
    """References and analyses as they are gathered. A piece that cannot be read stops no other."""

    only: str | Path | Collection[str] | None
    references: dict[str, list[Span]] = field(default_factory=dict)
    analyses: dict[str, list[Span]] = field(default_factory=dict)
    seen: list[str] | None = None
    units: set[str] = field(default_factory=set)
    chord_measures: dict[str, dict[str, float]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def result(self) -> Evaluation:
        if not self.references:
            raise InputError(
                self.errors[0] + f" (nor can {len(self.errors) - 1} more be read)" * bool(self.errors[1:])
            )
        result = metrics.evaluate(self.references, self.analyses, seen=self.seen)
        self.notices += [f"{name} has no analysis, so all of it counts as wrong" for name in result.missing]
        if len(self.units) > 1:
            self.notices.append("some pieces are weighted by their seconds, and the others by quarter notes")
        unit = "seconds" if self.units == {"seconds"} else result.unit
        return replace(
            result, unit=unit, chord_measures=self.chord_measures, notices=self.notices, errors=self.errors
        )

    def add_model(
        self, folder: Path, layout: str | None, split: str | None, model: str | Path | Model
    ) -> None:
        if folder.is_file():
            raise InputError(
                f"{folder}: is not a corpus folder; to score an analysis against it, name that too"
            )
        entries = self._entries(folder, layout, split)
        analyse, has_seen = _analyser(model)
        self.seen = seen = []

        def add(name: str, entry: Entry) -> None:
            labelled = self._load(entry)
            self.analyses[name] = spans = analyse(labelled.piece)
            self.references[name] = labelled.spans
            seen.extend([name] * has_seen(labelled))
            if _is_lab(entry.files[-1]):
                self._add_measures(name, _lab(entry.files[-1]), _lab(spans, labelled.piece))

        self._each(entries, add)

    def add_corpus(self, folder: Path, layout: str | None, split: str | None, analyses: Path) -> None:
        guesses = _files_by_name(analyses, self.notices)

        def add(name: str, entry: Entry) -> None:
            labelled = self._load(entry)
            self.references[name] = labelled.spans
            if files := guesses.get(name) or guesses.get(name.rpartition("/")[2]):
                file = reader.read_label_file(files[0], labelled.piece)
                self.analyses[name] = self._noted(files[0], file).analysis

        self._each(self._entries(folder, layout, split), add)

    def add_files(self, reference: Path, analysis: Path, piece: str | Path | Piece | None) -> None:
        truths, guesses = (_files_by_name(each, self.notices) for each in (reference, analysis))
        if reference.is_file() and analysis.is_file():
            guesses = dict.fromkeys(truths, (analysis,))
        elif piece:
            raise InputError("one piece can only serve two files: put each piece beside its labels")
        # Beside plain references, a text file or one in a subfolder is none unless it has an analysis.
        if plain := {name for name in truths if "/" not in name and truths[name][0].suffix != ".txt"}:
            truths = {name: files for name, files in truths.items() if name in plain or name in guesses}

        def add(name: str, files: Sequence[Path]) -> None:
            truth, *others = files
            self.notices += [f"{truth}: is taken as the reference, and not {other.name}" for other in others]
            guess = min(guesses.get(name, ()), key=lambda file: file.suffix != truth.suffix, default=None)
            try:
                self._add_pair(name, [truth, guess] if guess else [truth], piece)
            except InputError as error:
                if guess != truth and str(error).startswith(f"{guess}: "):
                    self._add_pair(name, [truth], piece)  # An analysis that cannot be read is missing.
                raise

        self._each(_chosen(truths, self.only, self.notices), add)

    def _add_pair(self, name: str, paths: list[Path], piece: str | Path | Piece | None) -> None:
        """A reference and, if there is one, its analysis."""
        axis, files = self._on_one_axis(paths, piece)
        self.units.add("seconds" if axis == "seconds" else "quarters")
        # Without the piece, a last label that has no end lasts as long as either file goes on.
        end = max(file.end if file.end < math.inf else file.stated_end for file in files)
        files[0].end = min(files[0].end, end)
        self.references[name] = reader.spans_of(files[0], paths[0])
        if files[1:]:
            files[1].end = end
            self.analyses[name] = files[1].analysis
        if any(map(_is_lab, paths)):
            music = axis if isinstance(axis, Piece) else None
            sources = (path if _is_lab(path) else file.spans for path, file in zip(paths, files, strict=True))
            self._add_measures(name, *(_lab(source, music) for source in sources))

    def _add_measures(self, name: str, reference: Lab, analysis: Lab | None = None) -> None:
        if reference[1]:  # A file of keys alone has no chords.
            self.chord_measures[name] = _chord_measures(reference, analysis)

    def _on_one_axis(
        self, paths: list[Path], piece: str | Path | Piece | None
    ) -> tuple[Piece | Unit, list[LabelFile]]:
        """The files in quarter notes if both have them, or else in seconds, or else laid over their piece."""
        units: tuple[Unit, ...] = () if piece else ("quarters", "seconds")
        for unit in units:
            try:
                files = [reader.read_label_file(path, unit) for path in paths]
            except InputError as error:
                if not isinstance(error.__cause__, NeedsPieceError):
                    raise
            else:
                if not _agree_in_seconds(*files):
                    return unit, list(map(self._noted, paths, files, strict=True))
        music = _music(piece, paths)
        return music, [self._noted(path, reader.read_label_file(path, music)) for path in paths]

    def _noted(self, path: Path, file: LabelFile) -> LabelFile:
        self.notices += [f"{path}: {line}" for line in file.notices]
        return file

    def _entries(self, folder: Path, layout: str | None, split: str | None) -> dict[str, Entry]:
        from chordpath import corpora

        found = corpora.find(layout or _layout(folder), folder)
        if not (entries := {entry.name: entry for entry in found if split in (None, entry.split)}):
            raise InputError(f"{folder}: has no piece in the split {split!r}")
        return _chosen(entries, self.only, self.notices)

    def _load(self, entry: Entry) -> LabelledPiece:
        from chordpath import corpora

        labelled = corpora.load(entry)
        self.notices += [f"{entry.files[0]}: {line}" for line in labelled.piece.notices]
        return labelled

    def _each[T](self, sources: Mapping[str, T], add: Callable[[str, T], None]) -> None:
        for name, source in sources.items():
            try:
                add(name, source)
            except InputError as error:
                self.errors.append(str(error))


def _agree_in_seconds(reference: LabelFile, analysis: LabelFile | None = None) -> bool:
    """Whether two files share many more starts in seconds than in quarter notes.

    They do if they are of one performance, whose beats were found otherwise for each.
    """
    if not analysis or not reference.seconds or not analysis.seconds:
        return False
    onsets = ({round(each.onset, 2) for each in file.statements} for file in (reference, analysis))
    seconds = ({round(each, 1) for each in file.seconds} for file in (reference, analysis))
    return len(set.intersection(*seconds)) > 1.2 * len(set.intersection(*onsets))


def _layout(folder: Path) -> str:
    """The layouts that have fixed names inside show themselves."""
    files = files_below(folder, warn=lambda _: None)  # The search for its pieces names what is skipped.
    names = {name for path in files for name in path.relative_to(folder).parts}
    if {"score.mxl", "analysis.txt"} <= names:
        return "when_in_rome"
    return "dcml" if "MS3" in names or {"notes", "measures", "harmonies"} <= names else "pairs"


def _files_by_name(path: Path, notices: list[str]) -> dict[str, Sequence[Path]]:
    """The label files in a folder and below it. Of one piece's, the analysis that says most comes first."""
    if path.is_file():
        return {path.stem.removesuffix(".harmonies"): [path]}
    found = defaultdict(list)
    with reading(path):
        if not path.is_dir():
            raise InputError("is no file or folder")
        for file in files_below(path, notices.append):
            name = file.relative_to(path).with_suffix("").as_posix().removesuffix(".harmonies")
            if not name.endswith((".pins", ".chart")):
                found[name].append(file)
        # A score may have its labels inside.
        groups = {name: reader.label_files(files) for name, files in found.items()}
        if not any(groups.values()):
            groups = {name: [f for f in files if f.suffix.lower() in SCORES] for name, files in found.items()}
        if not any(groups.values()):
            raise InputError("holds no file of labels, such as a .tsv")
    return {name: files for name, files in groups.items() if files}


def _music(piece: str | Path | Piece | None, paths: list[Path]) -> Piece:
    suffixes = *SCORES, *pieces.MIDI_SUFFIXES
    beside = (path.with_name(path.stem.removesuffix(".harmonies") + s) for path in paths for s in suffixes)
    if not (source := piece or next(filter(Path.is_file, beside), None)):
        raise InputError(f"{paths[0]}: cannot be timed against the analysis without the music: give --piece")
    return pieces.read_piece(source, **reader.read_settings(paths[0]).for_reading)


def _analyser(
    model: str | Path | Model,
) -> tuple[Callable[[Piece], list[Span]], Callable[[LabelledPiece], bool]]:
    """A function that labels a piece from its notes alone, and one that says if it was trained on a piece."""
    if model == "music21":
        from chordpath.harmony.baseline import music21_analysis

        return music21_analysis, lambda _: False
    from chordpath.analysis import loaded_model
    from chordpath.harmony.analyser import label_piece

    loaded = loaded_model(model)
    return partial(label_piece, model=loaded), loaded.seen


def _chosen[T](
    named: dict[str, T], only: str | Path | Collection[str] | None, notices: list[str]
) -> dict[str, T]:
    if only is None:
        return named
    source = only if isinstance(only, str | Path) else "only"
    with reading(source):
        lines = read_lines(Path(only)) if isinstance(only, str | Path) else only
        names = set(map(str.strip, lines)) - {""}
        if not names & named.keys():
            raise InputError(f"names none of the pieces, such as {next(iter(named))}")
    notices += [f"{source}: there is no reference named {name}" for name in sorted(names - named.keys())]
    return {name: piece for name, piece in named.items() if name in names}


def _is_lab(path: Path) -> bool:
    return path.suffix.lower() == ".lab"


def _lab(source: Path | list[Span], piece: Piece | None = None) -> Lab:
    """Spans as Harte labels, or a `.lab` file as it was written: `C:5` and `X` mean more to mir_eval."""
    from mir_eval.chord import CHORD_RE

    if isinstance(source, Path):
        chords = [each for each in reader.read_label_file(source, "seconds").statements if each.text]
        times = [(each.onset, each.end) for each in chords]
        labels = [
            each.text if CHORD_RE.match(each.text) else harte(each.chord) if each.chord else "N"
            for each in chords
        ]
    else:
        times, labels = [(span.onset, span.end) for span in source], [harte(s.label, s.added) for s in source]
    intervals = np.array(times, float).reshape(-1, 2)
    if piece and not isinstance(source, Path):
        intervals = piece.seconds(intervals)
    # mir_eval wants no overlap, however small, and would stretch a label over a gap.
    starts, ends = intervals.T
    edges = np.column_stack([starts, np.minimum(ends, np.append(starts[1:], np.inf))]).ravel()
    tiles, kept = np.column_stack([edges[:-1], edges[1:]]), np.flatnonzero(np.diff(edges) > 1e-5)
    tiles = tiles[kept]
    tiles[:-1, 1] = tiles[1:, 0]
    return tiles, ["N" if index % 2 else labels[index // 2] for index in kept]


def _chord_measures(reference: Lab, analysis: Lab | None = None) -> dict[str, float]:
    """mir_eval's measures in percent, and the reference's length in `seconds`."""
    from mir_eval import chord

    whole = np.array([[reference[0].min(), reference[0].max()]])
    # It warns of each piece that has no chord of the kinds that a measure compares.
    with warnings.catch_warnings(action="ignore"):
        try:
            scores = chord.evaluate(*reference, *(analysis if analysis and analysis[1] else (whole, ["N"])))
        except (chord.InvalidChordException, ValueError) as error:
            raise InputError(f"mir_eval cannot score these chords: {error}") from error
    return {name: 100 * float(score) for name, score in scores.items()} | {"seconds": float(np.ptp(whole))}
