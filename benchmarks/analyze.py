"""`chordpath analyze` beside music21 merely parsing the same files, and whether its results read back."""

import compileall
import copy
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from lxml import etree

import chordpath
from benchmarks import data
from benchmarks.figures import Figure, where_present
from chordpath import Analysis, Key, Model, analyze, analyze_files, numeral, read_labels, read_piece
from chordpath.formats.musicxml.document import open_score
from chordpath.music.pitch import parse_pitch, pitch_class
from chordpath.workflow import ROOT
from chordpath.workflow.tables import read_tsv

TEST = "corpora/dilemmadata/pitch_arrays/AN/test"
CHORALE = f"{TEST}/wir-bach-chorales-4.mxl"
WALTZ = "files/chopin/op64no1_mutopia.mid"
MUSIC21 = "import sys, music21\nfor path in sys.argv[1:]: music21.converter.parse(path, forceSource=True)"
SAVE_NOTES = """import pathlib, sys, numpy
from chordpath.formats.pieces import read_piece
folder, *scores = map(pathlib.Path, sys.argv[1:])
for score in scores: numpy.save(folder / f"{score.stem}.npy", read_piece(score).notes)"""


def cost(*arguments: object, **environment: str) -> tuple[float, float]:
    """CPU seconds of a Python process and its workers, and its peak megabytes."""
    command = [sys.executable, *map(str, arguments)]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command[:5]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def speed(scores: list[Path], out: Path) -> Iterator[Figure]:
    def ours(paths: list[Path], formats: str = "tsv") -> tuple[float, float]:
        return cost("-m", "chordpath", "analyze", *paths, "--out", out, "--format", formats)

    def beside(name: str, seconds: float, peer: float, at_most: float | None = None) -> Figure:
        return Figure(name, seconds / peer, at_most=at_most, beside=f"{seconds:.2f} s, music21 {peer:.2f} s")

    def one(name: str, file: str, at_most: float | None = None) -> Iterator[Figure]:
        path = data.folder(file)
        turns = [(ours([path])[0], cost("-c", MUSIC21, path)[0]) for _ in range(7)]
        least = map(min, zip(*turns, strict=True))
        yield beside(f"One {name}, start to exit, over music21's parse", *least, at_most)

    ours(scores[:1])  # Compiles the kernels, if they are not yet.
    yield from one("chorale", CHORALE, 1.5)
    yield from where_present(one("waltz in MIDI", WALTZ))

    parsing = cost("-c", MUSIC21, *scores)[0]
    for formats, at_most in ("tsv", 0.25), ("tsv,chart,dcml,lab,musicxml", 0.5):
        name = f"{len(scores)} test scores to {formats}, over music21's parse"
        yield beside(name, ours(scores, formats)[0], parsing, at_most)

    longest = max(scores, key=lambda path: len(read_piece(path).notes))
    score = open_score(longest)
    for part in score.iterfind("part"):
        part.extend([copy.deepcopy(measure) for _ in range(9) for measure in part.iterfind("measure")])
    (tenfold := out / "tenfold.xml").write_bytes(etree.tostring(score))
    (once, _), (ten_times, megabytes) = ours([longest]), ours([tenfold])
    timings = f"{ten_times:.2f} s and {once:.2f} s"
    yield Figure(
        "Ten times the longest test piece, over it once", ten_times / once, at_most=12, beside=timings
    )
    yield Figure("Its peak memory, MB", megabytes, at_most=1000)


def first_release(scores: list[Path], folder: Path) -> Iterator[Figure]:
    """The model of 0.1.0 in today's code and in its own, out of git. That code ignored chord symbols."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", "7e07448", "src"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder, quiet=1)
    model = folder / "src/chordpath/models/full.model"

    def turn(paths: list[Path]) -> tuple[float, float]:
        shutil.rmtree(out := folder / "out", ignore_errors=True)
        command = "-m", "chordpath", "analyze", *paths, "--model", model, "--out"
        now = cost(*command, out / "now", "--ignore-symbols")
        return now[0], cost(*command, out / "then", PYTHONPATH=str(folder / "src"))[0]

    def labels(path: Path) -> list[tuple]:
        """A key of more than seven sharps or flats now has its simpler name."""
        keys = ((row, Key.parse(row["key"])) for row in read_tsv(path))
        return [(row["onset"], pitch_class(key.tonic), key.minor, row["numeral"]) for row, key in keys]

    turn(scores[:1])  # Compiles the kernels.
    now, then = map(min, zip(*(turn(scores) for _ in range(5)), strict=True))
    timings = f"{now:.2f} s and {then:.2f} s"
    yield Figure("The model of 0.1.0: time now, over its own code's", now / then, at_most=1, beside=timings)

    # The readers have since been mended, so today's analyser is given the notes that 0.1.0 read.
    cost("-c", SAVE_NOTES, folder, *scores, PYTHONPATH=str(folder / "src"))
    old, differing, reread = Model.load(model), [], []
    for score in scores:
        piece = replace(read_piece(score), notes=np.load(folder / f"{score.stem}.npy"))
        found = labels(analyze(piece, model=old, ignore_symbols=True).write(folder / "labels.tsv"))
        today, expected = (labels(folder / f"out/{when}/{score.stem}.tsv") for when in ("now", "then"))
        differing += [score.stem] * (found != expected)
        reread += [score.stem] * (today != expected)
    yield Figure(
        "Scores with other labels, on the same notes", len(differing), at_most=0, beside=", ".join(differing)
    )
    yield Figure("The same, as they are read today", len(reread), beside=", ".join(reread))


def musicxml_schema(folder: Path) -> etree.XMLSchema:
    """The schema in `folder`, which also holds the two that it imports by their web addresses."""
    schema = etree.parse(folder / "musicxml.xsd")
    for imported in schema.iterfind("{*}import"):
        imported.set("schemaLocation", imported.get("schemaLocation").rpartition("/")[2])
    return etree.XMLSchema(schema)


def tune_books(out: Path) -> Iterator[Figure]:
    """All of music21's ABC files, which take it over six minutes."""
    from music21 import common

    books = sorted(common.getCorpusFilePath().rglob("*.abc"))
    outcomes = list(analyze_files(books, None))
    errors = [outcome.error for outcome in outcomes if outcome.error]
    unexplained = [error for error in errors if "could not be analysed" in error or "died" in error]
    counts = f"{len(outcomes) - len(errors):,} of {len(outcomes):,} analysed"
    yield Figure("Tunes neither analysed nor named with a cause", len(unexplained), at_most=0, beside=counts)
    ours, peer = cost("-m", "chordpath", "analyze", *books, "--out", out)[0], cost("-c", MUSIC21, *books)[0]
    timings = f"{ours:.2f} s, music21 {peer:.2f} s"
    yield Figure("The tunes to tsv, over music21's parse", ours / peer, at_most=0.25, beside=timings)


def agree(found: list[tuple], expected: list[tuple]) -> bool:
    """Whether two lists hold the same labels at the same times, which come first in each entry."""
    return len(found) == len(expected) and all(
        abs(ours[0] - theirs[0]) < 0.005 and ours[1:] == theirs[1:]
        for ours, theirs in zip(found, expected, strict=True)
    )


def changes(entries: Iterable[tuple]) -> list[tuple]:
    """Without the entries that only repeat the one before at a later time."""
    return [next(run) for _, run in groupby(entries, lambda entry: entry[1:])]


def music21_reads_romantext(analysis: Analysis, path: Path) -> bool:
    """Whether it finds the same keys, tones and basses at the same offsets."""
    from music21 import converter

    def pitch(note: object) -> int:
        return parse_pitch(note.name)

    score, found = converter.parse(path, format="romantext", forceSource=True), []
    for chord in score.parts[0].flatten().getElementsByClass("RomanNumeral"):
        key = Key(pitch(chord.key.tonic), chord.key.mode == "minor")
        found.append((chord.offset, key, {*map(pitch, chord.pitches)}, pitch(chord.bass())))
    expected = [(onset, label.key, set(label.tones), label.bass) for onset, _, label, *_ in analysis.spans]
    return agree(changes(found), changes(expected))


def music21_reads_musicxml(analysis: Analysis, path: Path) -> bool:
    """Whether it finds each numeral at its place in its measure."""
    from music21 import converter

    found = [
        (start + chord.offset, chord.romanNumeral.figure)
        for part in converter.parse(path, forceSource=True).parts
        for start, measure in zip(analysis.piece.measures["onset"], part["Measure"], strict=False)
        for chord in measure["ChordSymbol"]
        if chord.placement == "below" and "NoChord" not in chord.classes
    ]
    return agree(sorted(found), [(span.onset, numeral(span.label)) for span in analysis.spans])


def mir_eval_reads(analysis: Analysis, path: Path) -> bool:
    import mir_eval

    intervals, labels = mir_eval.io.load_labeled_intervals(str(path))
    roots, _, basses = mir_eval.chord.encode_many(labels)
    found = [
        (start, (root + bass) % 12)
        for (start, _), root, bass in zip(intervals, roots, basses, strict=True)
        if root >= 0
    ]
    expected = [(analysis.piece.seconds(span.onset), pitch_class(span.label.bass)) for span in analysis.spans]
    return agree(changes(found), changes(expected))


def chordpath_reads(analysis: Analysis, path: Path) -> bool:
    found, expected = (
        changes((span.onset, span.label) for span in spans)
        for spans in (read_labels(path, analysis.piece), analysis.spans)
    )
    return agree(found, expected)


def keeps_notes(source: Path, path: Path) -> bool:
    """Whether every note element is as it was, but for the scale of its duration, and sounds when it did."""

    def notes(file: Path) -> list[bytes]:
        score = open_score(file)
        etree.strip_elements(score, "duration")
        return [etree.tostring(note, with_tail=False) for note in score.iter("note")]

    return (
        notes(source) == notes(path) and read_piece(source).notes.tolist() == read_piece(path).notes.tolist()
    )


def read_back(scores: list[Path], out: Path) -> Iterator[Figure]:
    checks = {
        "RomanText that music21 reads at our offsets": (".rntxt", music21_reads_romantext),
        "RomanText that chordpath reads back": (".rntxt", chordpath_reads),
        "MusicXML whose numerals music21 reads": (".musicxml", music21_reads_musicxml),
        "MusicXML that keeps every note": (".musicxml", lambda each, path: keeps_notes(each.source, path)),
        "Charts that chordpath reads back": (".chart.txt", chordpath_reads),
        "DCML that chordpath reads back": (".harmonies.tsv", chordpath_reads),
        "lab files that mir_eval reads": (".lab", mir_eval_reads),
    }
    analyses = [analyze(score) for score in scores]

    def figure(name: str, suffix: str, check: Callable[[Analysis, Path], bool]) -> Figure:
        failed = [
            each.source.stem for each in analyses if not check(each, each.write(out / f"labels{suffix}"))
        ]
        return Figure(
            f"{name}, pieces", len(scores) - len(failed), at_least=len(scores), beside=", ".join(failed)
        )

    def validity() -> Iterator[Figure]:
        schema = musicxml_schema(data.folder("schemas"))
        yield figure("MusicXML that is valid", ".musicxml", lambda _, path: schema.validate(open_score(path)))

    yield from (figure(name, *check) for name, check in checks.items())
    yield from where_present(validity())


def run() -> Iterator[Figure]:
    compileall.compile_dir(Path(chordpath.__file__).parent, quiet=1)  # As an install does, and as music21 is.
    with tempfile.TemporaryDirectory() as folder:
        yield from tune_books(Path(folder, "tunes"))
        scores = sorted(path for path in data.folder(TEST).iterdir() if path.suffix in (".mxl", ".musicxml"))
        yield from speed(scores, Path(folder))
        yield from first_release(scores, Path(folder, "first"))
        yield from read_back(scores, Path(folder))
