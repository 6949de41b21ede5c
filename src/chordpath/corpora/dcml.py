"""The DCML layout: `notes/`, `measures/` and `harmonies/`, each with a table a piece, at any depth."""

from pathlib import Path

import numpy as np

from chordpath.corpora.entry import Entry, files_below
from chordpath.corpora.note_tables import Columns, tied_notes
from chordpath.files import InputError, reading
from chordpath.formats.labels.dcml import fraction
from chordpath.formats.labels.reader import read_labels
from chordpath.music.label import Span
from chordpath.music.piece import MEASURE, Piece

FACETS = ("notes", "measures", "harmonies")


def find(folder: Path) -> list[Entry]:
    entries = []
    for path in files_below(folder):
        if path.parent.name == "harmonies" and path.suffix == ".tsv":
            corpus, stem = path.parent.parent, path.stem.removesuffix(".harmonies")
            files = tuple(corpus / facet / path.name.replace(".harmonies.", f".{facet}.") for facet in FACETS)
            if all(file.exists() for file in files):
                name = (corpus.relative_to(folder) / stem).as_posix()
                entries.append(Entry("dcml", name, files, corpus.resolve().name))
    return entries


def read(entry: Entry) -> tuple[Piece, list[Span]]:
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
