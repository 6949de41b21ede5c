"""The dilemmadata layout: a table a piece, a row a note, with the label in force beside each note.

`AN/SPLIT/NAME_joint.tsv` holds the AugmentedNet data, `DLC/COLLECTION/NAME.tsv` the Distant Listening Corpus.
"""

import re
from bisect import bisect_right
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from chordpath.corpora.entry import Entry
from chordpath.corpora.note_tables import Columns, run_starts, tied_notes
from chordpath.files import files_below, reading
from chordpath.formats.labels.dcml import fraction
from chordpath.formats.score import Bar, lay_out
from chordpath.music.label import AUGMENTED_SIXTHS, CADENCES, Key, Label, Span
from chordpath.music.labelled import merged
from chordpath.music.meter import beat_length
from chordpath.music.numeral import FIGURES, cadential_six_four, is_cadential
from chordpath.music.piece import EPSILON, MEASURE, Piece
from chordpath.music.pitch import parse_pitch

LABEL_COLUMNS = "a_localKey a_tonicizedKey a_root a_quality a_bass"
COMMON = f"ts_beats ts_beat_type ks_fifths valid_chord_label a_simpleNumeral {LABEL_COLUMNS}"
AN_COLUMNS = (
    f"{COMMON} s_offset_frac s_duration_frac s_midi s_note s_part_id s_isOnset "
    "measureNumberWithSuffix mn_onset s_duration a_inversion"
)
DLC_COLUMNS = (
    f"{COMMON} quarterbeats_playthrough duration pitch tpc staff is_note_onset mc_playthrough mn beat_float "
    "localkey_is_minor effective_localkey_is_minor changes figbass"
)
QUALITIES = {
    "major triad": "maj",
    "minor triad": "min",
    "diminished triad": "dim",
    "augmented triad": "aug",
    "dominant seventh chord": "dom7",
    "dominant-ninth": "dom7",
    "flat-ninth pentachord": "dom7",
    "incomplete dominant-seventh chord": "dom7",
    "minor seventh chord": "min7",
    "half-diminished seventh chord": "hdim7",
    "diminished seventh chord": "dim7",
    "major seventh chord": "maj7",
    "German augmented sixth chord": "ger6",
    "Italian augmented sixth chord": "it6",
    "French augmented sixth chord": "fr6",
}


def find(folder: Path) -> list[Entry]:
    entries = []
    for path in files_below(folder.resolve()):
        source, group = path.parent.parent.name, path.parent.name
        stem = path.name.removesuffix(".gz")
        name = f"{source}/{group}/{stem.removesuffix('.tsv').removesuffix('_joint')}"
        if path.suffix == ".gz" and path.with_name(stem).exists():
            continue
        if source == "AN" and stem.endswith("_joint.tsv"):
            entries.append(Entry("dilemmadata", name, (path,), stem.split("-")[0], group))
        elif source == "DLC" and stem.endswith(".tsv"):
            entries.append(Entry("dilemmadata", name, (path,), group))
    return entries


def read(entry: Entry) -> tuple[Piece, list[Span]]:
    with reading(entry.files[0]):
        return (_read_an if entry.name.startswith("AN/") else _read_dlc)(entry.files[0])


def _read_an(path: Path) -> tuple[Piece, list[Span]]:
    table = Columns(path, AN_COLUMNS)
    onsets = table("s_offset_frac", fraction)
    parts, part = np.unique(table("s_part_id"), return_inverse=True)
    spellings = table("s_note", lambda cell: parse_pitch(cell.rstrip("0123456789")))
    notes = tied_notes(
        (onsets, table("s_duration_frac", fraction), table("s_midi", int), spellings, part),
        table("s_isOnset") == "True",
    )
    printed = table("measureNumberWithSuffix")
    starts = onsets - 4 * table("mn_onset", fraction)
    first = run_starts(printed)
    numbers = [int(re.sub(r"\D.*", "", cell) or 0) for cell in printed[first]]
    measures = _measures(table, first, starts[first], numbers, notes)
    # These tables do not say which short measures are upbeats: decide as for a score.
    rows = measures[["duration", "number", "numerator", "denominator", "signature"]].tolist()
    bars = [Bar(length, str(number), (top, bottom), sharps) for length, number, top, bottom, sharps in rows]
    measures["offset"] = lay_out(bars)["offset"]
    piece = Piece(notes, measures, parts=tuple(parts.tolist()))
    minor = [table(name, lambda cell: cell[:1].islower()) for name in ("a_localKey", "a_tonicizedKey")]
    end = onsets[-1] + table("s_duration", fraction)[-1]  # Here the last row lasts through the closing rests.
    inversions = table("a_inversion", lambda cell: int(cell[0]) if cell[:1].isdigit() else 0)
    return piece, _spans(table, onsets, (*minor, table("a_simpleNumeral") == "Cad", inversions), float(end))


def _read_dlc(path: Path) -> tuple[Piece, list[Span]]:
    table = Columns(path, DLC_COLUMNS, optional="cadence_type a_phraseend")
    onsets = table("quarterbeats_playthrough", fraction)
    part = table("staff", int) - 1
    notes = tied_notes(
        (onsets, 4 * table("duration", fraction), table("pitch", int), table("tpc", int), part),
        table("is_note_onset") == "True",
    )
    first = run_starts(table("mc_playthrough"))
    beat = beat_length(*(table(name, fraction)[first] for name in ("ts_beats", "ts_beat_type")))
    barlines = onsets[first] - np.rint((table("beat_float", fraction)[first] - 1) * beat * 48) / 48
    # An upbeat's barline would lie before the last note of the measure that precedes it.
    upbeat = barlines < np.r_[0, onsets[first[1:] - 1] + EPSILON]
    starts = np.where(upbeat, onsets[first], barlines)
    starts[0] = max(barlines[0], 0)
    measures = _measures(table, first, starts, table("mn", fraction)[first], notes, starts - barlines)
    piece = Piece(notes, measures, parts=tuple(f"Staff {staff + 1}" for staff in range(part.max() + 1)))
    minor = [table(name) == "True" for name in ("localkey_is_minor", "effective_localkey_is_minor")]
    cadential = (table("a_simpleNumeral") == "Cad") & (table("figbass") == "")
    cadential &= table("changes", lambda cell: is_cadential(cell.removesuffix(".0")))
    inversions = table("figbass", lambda cell: FIGURES.get(cell.removesuffix(".0"), (0,))[0])
    spans = _spans(table, onsets, (*minor, cadential, inversions), piece.end)
    cadences = table("cadence_type", lambda cell: cell if cell in CADENCES else "")
    phrase_ends = table("a_phraseend") == "True"
    marked = np.flatnonzero((cadences != "") | phrase_ends)
    marks = {float(onsets[row]): (str(cadences[row]), bool(phrase_ends[row])) for row in marked}
    return piece, _with_cadences(spans, marks)


def _with_cadences(spans: list[Span], marks: dict[float, tuple[str, bool]]) -> list[Span]:
    """Each cadence and phrase end on the span that starts with it. One inside a span splits that."""
    for onset, (cadence, phrase_end) in marks.items():
        at = bisect_right(spans, onset + EPSILON, key=lambda span: span.onset) - 1
        if at >= 0 and onset < (span := spans[at]).end - EPSILON:
            arrival = Span(onset, span.end - onset, span.label, cadence=cadence, phrase_end=phrase_end)
            spans[at : at + 1] = span._replace(duration=onset - span.onset), arrival
    return merged(spans)


def _measures(
    table: Columns,
    first: np.ndarray,
    starts: np.ndarray,
    numbers: ArrayLike,
    notes: np.ndarray,
    offsets: ArrayLike = 0,
) -> np.ndarray:
    """Measures that start with the rows `first`, and between them those that hold only rests."""
    found = np.zeros(len(first), MEASURE)
    found["onset"], found["number"], found["offset"] = starts, numbers, offsets
    for field, name in ("numerator", "ts_beats"), ("denominator", "ts_beat_type"), ("signature", "ks_fifths"):
        found[field] = table(name, lambda cell: fraction(cell or "0"))[first]
    found = found[np.r_[True, found["onset"][1:] > np.maximum.accumulate(found["onset"])[:-1] + EPSILON]]
    bars = 4 * found["numerator"] / found["denominator"]
    end = max((notes["onset"] + notes["duration"]).max(), found["onset"][-1] + EPSILON)
    lengths = np.diff(found["onset"], append=end) + found["offset"]
    counts = np.clip(
        np.diff(found["number"], append=0), 1, np.maximum(np.ceil(lengths / bars - EPSILON), 1)
    ).astype(int)
    measures = np.repeat(found, counts)
    added = np.arange(len(measures)) - np.repeat(np.cumsum(counts) - counts, counts)
    measures["onset"] += added * np.repeat(bars, counts) - (added > 0) * measures["offset"]
    measures["number"] += added
    measures["offset"] *= added == 0
    if measures["onset"][0] > EPSILON:
        leading = np.repeat(measures[:1], np.ceil(measures["onset"][0] / bars[0] - EPSILON).astype(int))
        back = np.arange(len(leading), 0, -1)
        barlines = leading["onset"] - back * bars[0]
        leading["onset"], leading["offset"] = np.maximum(barlines, 0), np.maximum(-barlines, 0)
        leading["number"] -= back
        measures = np.concatenate([leading, measures])
    measures["duration"] = np.diff(measures["onset"], append=end)
    return measures


def _spans(table: Columns, onsets: np.ndarray, details: tuple[np.ndarray, ...], end: float) -> list[Span]:
    """`details` are the columns for the last four arguments of `_label`."""
    columns = [
        *(table(name) for name in LABEL_COLUMNS.split()),
        table("valid_chord_label") == "True",
        *details,
    ]
    rows = run_starts(*columns)
    rows = rows[table("a_quality")[rows] != "None"]  # A phrase mark alone: the chord before it goes on.
    labels = [_label(*cells) for cells in zip(*(column[rows].tolist() for column in columns), strict=True)]
    times = [*onsets[rows].tolist(), end]
    return merged(
        Span(onset, stop - onset, label)
        for (onset, stop), label in zip(pairwise(times), labels, strict=True)
        if label
    )


@cache
def _label(
    key: str,
    tonicized: str,
    root: str,
    quality: str,
    bass: str,
    valid: bool,
    minor: bool,
    tonicized_minor: bool,
    cadential: bool,
    inversion: int,
) -> Label | None:
    if not valid or not {"", "None"}.isdisjoint((key, tonicized, root, bass)):
        return None
    local, target = Key(parse_pitch(key), minor), Key(parse_pitch(tonicized), tonicized_minor)
    if cadential:
        return cadential_six_four(local, target)
    quality = QUALITIES.get(quality.split(" in ")[0], "other")
    target = local if quality in AUGMENTED_SIXTHS else target
    label = Label(local, target, parse_pitch(root), quality, parse_pitch(bass))
    if quality != "other" and label.bass not in label.tones and inversion < len(label.tones):
        # A suspension in the bass stands for its resolution.
        return label._replace(bass=label.tones[inversion])
    return label
