"""Labels and corpora: agreement with the references, alignment, duplicates, and speed beside music21."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from music21 import converter, stream

from benchmarks.data import folder
from benchmarks.data.alignment import GOOD_FIT, onto_notes
from benchmarks.figures import Figure, cpu_seconds, where_present
from chordpath import corpora
from chordpath.corpora.alignment import check
from chordpath.corpora.duplicates import Pair, same_music
from chordpath.files import InputError
from chordpath.formats.labels.reader import read_label_file, read_labels
from chordpath.formats.labels.timeline import Bar, Timeline
from chordpath.harmony.metrics import evaluate
from chordpath.music.label import CHORD_TONES, Key
from chordpath.music.labelled import LabelledPiece, merged
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import Piece
from chordpath.music.pitch import parse_pitch, pitch_name
from chordpath.music.signatures import signature


def equals_reference(labelled: LabelledPiece, references: Path) -> bool:
    with (references / f"{labelled.name.removeprefix('AN/')}.tsv").open() as file:
        reference = list(csv.reader(file, delimiter="\t"))[1:]
    spans = merged(span._replace(label=span.label._replace(cadential=False)) for span in labelled.spans)
    names = [
        [str(key), str(tonicized), pitch_name(root), quality, pitch_name(bass)]
        for key, tonicized, root, quality, bass, _ in (span.label for span in spans)
    ]
    return names == [row[2:] for row in reference] and np.allclose(
        [span[:2] for span in spans], np.array([row[:2] for row in reference], float), rtol=0, atol=1e-3
    )


def shifted(labelled: LabelledPiece, bars: float) -> LabelledPiece:
    shift = bars * float(np.median(labelled.piece.measures["duration"]))
    return replace(labelled, spans=[span._replace(onset=span.onset + shift) for span in labelled.spans])


def music21_analysis(path: Path) -> stream.Score:
    return converter.parse(path, format="romantext", forceSource=True)


def agreement_with_music21(path: Path, piece: Piece) -> float:
    """The share of music21's numerals for which we have the same key, chord and bass in the same place."""
    marks = [mark for mark in read_label_file(path, piece).marks if mark.label]
    onsets = np.array([mark.onset for mark in marks])
    agreed = []
    score = music21_analysis(path)
    numerals = list(score.recurse().getElementsByClass("RomanNumeral"))
    measures = score.recurse().getElementsByClass("Measure")
    timeline = Timeline(piece, [(Bar(measure.number, measure.numberSuffix or ""), 1) for measure in measures])
    for written in numerals:
        measure = written.getContextByClass("Measure")
        place = timeline.place(Bar(measure.number, measure.numberSuffix or ""))
        time = timeline.time(place, 1 + measure.paddingLeft + written.offset, beat_length=1)
        label = marks[np.searchsorted(onsets, time + 0.02) - 1].label
        chord = written.pivotChord or written
        theirs = (
            Key.parse(chord.key.tonicPitchNameWithCase),
            *map(parse_pitch, (chord.root().name, chord.bass().name)),
        )
        tones = {parse_pitch(pitch.name) for pitch in chord.pitches}
        # We read a chord with added or omitted tones as the plain one, so only plain ones must be equal.
        plain = {tone - theirs[1] for tone in tones} in map(set, CHORD_TONES.values())
        agreed.append(
            (label.key, label.root, label.bass) == theirs and (not plain or tones == set(label.tones))
        )
    return float(np.mean(agreed))


def run() -> Iterator[Figure]:
    yield from where_present(_songs())
    yield from where_present(_chorales())
    pieces: list[LabelledPiece] = []
    entries = corpora.find("dilemmadata", folder("corpora/dilemmadata"))
    seconds = cpu_seconds(lambda: pieces.extend(map(corpora.load, entries)))
    yield Figure(f"CPU seconds to read {len(pieces):,} dilemmadata tables", seconds)
    yield from where_present(_references(pieces))
    yield from _alignment(pieces)
    signatures = {each.name: signature(each.piece) for each in pieces}
    yield from _annotators({each.name: each for each in pieces}, same_music(signatures))
    yield from where_present(_duplicates(signatures))


def _chorales() -> Iterator[Figure]:
    entries, passed = corpora.find("pairs", folder("corpora/chorales")), 0
    for entry in entries:
        with suppress(InputError):
            passed += check(corpora.load(entry)).passed
    yield Figure("Chorales that load and pass the alignment check", passed, 275, beside=f"of {len(entries)}")


def _songs() -> Iterator[Figure]:
    entries = corpora.find("when_in_rome", folder("corpora/when-in-rome"))
    songs = {entry.files[1]: corpora.load(entry).piece for entry in entries}
    yield Figure("When in Rome songs that load", len(songs), at_least=85)
    parse_numeral.cache_clear()
    music21_analysis(entries[0].files[1])
    ours = cpu_seconds(lambda: [read_labels(path, piece) for path, piece in songs.items()])
    theirs = cpu_seconds(lambda: [music21_analysis(path) for path in songs])
    beside = f"{ours:.2f} s, music21 {theirs:.1f} s"
    yield Figure("RomanText reading, times as fast as music21", theirs / ours, at_least=2, beside=beside)
    agreement = np.mean([agreement_with_music21(path, piece) for path, piece in songs.items()])
    yield Figure("RomanText numerals read as music21 reads them, %", 100 * float(agreement))


def _references(pieces: list[LabelledPiece]) -> Iterator[Figure]:
    references = folder("benchmark/reference")
    held_out = [each for each in pieces if each.split in ("validation", "test")]
    equal = sum(equals_reference(each, references) for each in held_out)
    yield Figure("Held-out pieces whose labels equal the reference", equal, at_least=112)


def _alignment(pieces: list[LabelledPiece]) -> Iterator[Figure]:
    aligned = [each for each in pieces if check(each).passed]
    failed = len(pieces) - len(aligned)
    yield Figure("Tables that fail the alignment check", failed, beside=f"of {len(pieces):,}")
    caught = [not check(shifted(each, bars)).passed for each in aligned for bars in (-1, 1)]
    share, beside = 100 * sum(caught) / len(caught), f"{sum(caught):,} of {len(caught):,}"
    yield Figure("Shifts by one bar that are caught, %", share, at_least=99, beside=beside)


def _annotators(pieces: dict[str, LabelledPiece], pairs: list[Pair]) -> Iterator[Figure]:
    """DLC's labels scored against AN's, but for the ABC quartets, whose labels in the two have one source."""
    references, analyses = {}, {}
    for name, other, _ in pairs:
        if name.startswith("AN/") and other.startswith("DLC/") and pieces[other].collection != "ABC":
            spans, fit = onto_notes(pieces[other], pieces[name].piece.notes)
            if fit >= GOOD_FIT:
                references[name], analyses[name] = pieces[name].spans, spans
    scores = evaluate(references, analyses).pooled()
    beside = f"{len(references)} pieces; key {scores['key']:.1f}, chord {scores['chord']:.1f}"
    yield Figure("One annotator scored against another: rn", scores["rn"], beside=beside)


def _duplicates(signatures: dict[str, np.ndarray]) -> Iterator[Figure]:
    # Nine more corpora with the same overlaps within each, and none between them.
    larger = {
        f"{copy}/{name}": np.sort(hashes ^ np.uint32(copy))
        for copy in range(10)
        for name, hashes in signatures.items()
    }
    small, large = (cpu_seconds(lambda each=each: same_music(each), 3) for each in (signatures, larger))
    beside = f"{small:.2f} s before"
    yield Figure("CPU seconds to find the duplicates among ten times the pieces", large, beside=beside)

    with folder("benchmark/same_music.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    known = {frozenset(name.removesuffix(".tsv").removesuffix("_joint") for name in row[:2]) for row in rows}
    found = known & {frozenset(pair[:2]) for pair in same_music(signatures)}
    beside = f"of {len(known)}"
    yield Figure("Known pairs of the same music that are found", len(found), len(known), beside=beside)
