"""The DCML layout: `notes/`, `measures/` and `harmonies/`, each with a table a piece, at any depth.

Where tables are missing, the score in `MS3/` gives the notes, and the labels inside it too.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from chordpath.corpora import pairs
from chordpath.corpora.entry import Entry
from chordpath.corpora.note_tables import Columns, tied_notes
from chordpath.files import InputError, files_below, reading
from chordpath.formats.labels.dcml import fraction
from chordpath.formats.labels.reader import read_labels
from chordpath.formats.pieces import MUSESCORE_SUFFIXES
from chordpath.music.label import Span
from chordpath.music.piece import MEASURE, Piece

FACETS = ("notes", "measures", "harmonies")
SCORES = "MS3"


def find(folder: Path) -> list[Entry]:
    found: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for path in files_below(folder):
        facet, corpus = path.parent.name, path.parent.parent
        suffixes = (".tsv",) if facet in FACETS else MUSESCORE_SUFFIXES * (facet == SCORES)
        if path.suffix in suffixes and path.parent != folder:
            found[corpus, path.stem.removesuffix(f".{facet}")][facet] = path
    entries = []
    for (corpus, stem), paths in found.items():
        facets = FACETS if paths.keys() >= set(FACETS) else (SCORES, "harmonies") * (SCORES in paths)
        if files := tuple(paths[facet] for facet in facets if facet in paths):
            name = (corpus.relative_to(folder) / stem).as_posix()
            entries.append(Entry("dcml", name, files, corpus.resolve().name))
    return entries


def read(entry: Entry) -> tuple[Piece, list[Span]]:
    if len(entry.files) < len(FACETS):
        return pairs.read(entry)
    notes_path, measures_path, harmonies_path = entry.files
    with reading(measures_path):
        measures = _measures(measures_path)
    with reading(notes_path):
        table = Columns(notes_path, "mc mc_onset duration midi tpc staff tied")
        index, staff = table("mc", int) - 1, table("staff", int) - 1
        if not 0 <= index.min() <= index.max() < len(measures):
            raise InputError(f"has notes in measures that {measures_path.name} lacks")
        onsets = measures["onset"][index] + 4 * table("mc_onset", fraction)
        columns = onsets, 4 * table("duration", fraction), table("midi", int), table("tpc", int), staff
        piece = Piece(tied_notes(columns, table("tied", lambda cell: cell not in ("0", "-1"))), measures)
    return piece, read_labels(harmonies_path, piece)


def _measures(path: Path) -> np.ndarray:
    table = Columns(path, "mn act_dur timesig mc_offset keysig", optional="volta")
    durations = 4 * table("act_dur", fraction)
    measures = np.zeros(len(durations), MEASURE)
    measures["onset"], measures["duration"] = np.cumsum(durations) - durations, durations
    measures["number"], measures["signature"] = table("mn", int), table("keysig", int)
    measures["ending"] = table("volta", lambda cell: int(cell or 0))
    measures["numerator"] = table("timesig", lambda cell: int(cell.partition("/")[0]))
    measures["denominator"] = table("timesig", lambda cell: int(cell.partition("/")[2]))
    measures["offset"] = 4 * table("mc_offset", fraction)
    return measures
