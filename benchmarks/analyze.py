"""`chordpath analyze` beside music21 merely parsing the same files, and whether its results read back."""

import copy
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from benchmarks import data
from benchmarks.figures import Figure, where_present
from chordpath import Analysis, analyze
from chordpath.formats.labels.reader import read_labels
from chordpath.formats.musicxml.document import open_score, walk
from chordpath.formats.pieces import read_piece
from chordpath.music.label import Key
from chordpath.music.numeral import parse_numeral
from chordpath.music.pitch import parse_pitch

TEST = "corpora/dilemmadata/pitch_arrays/AN/test"
CHORALE = f"{TEST}/wir-bach-chorales-4.mxl"
WALTZ = "files/chopin/op64no1_mutopia.mid"
MUSIC21 = "import sys, music21\nfor path in sys.argv[1:]: music21.converter.parse(path, forceSource=True)"


def cost(*arguments: object) -> tuple[float, float]:
    """CPU seconds of a Python process and its workers, and its peak megabytes."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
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
    for formats, at_most in ("tsv", 0.25), ("tsv,musicxml", 0.5):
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


def musicxml_schema(folder: Path) -> etree.XMLSchema:
    """The schema in `folder`, which also holds the two that it imports by their web addresses."""
    schema = etree.parse(folder / "musicxml.xsd")
    for imported in schema.iterfind("{*}import"):
        imported.set("schemaLocation", imported.get("schemaLocation").rpartition("/")[2])
    return etree.XMLSchema(schema)


def romantext_reads_back(analysis: Analysis, path: Path) -> bool:
    """Whether music21 finds the same keys, tones and basses at the same bars and beats."""
    from music21 import converter

    found = []
    for measure in (
        converter.parse(path, format="romantext", forceSource=True).parts[0].getElementsByClass("Measure")
    ):
        for chord in measure.getElementsByClass("RomanNumeral"):
            if chord.lyric:  # The others only carry a chord over a barline.
                key = Key(parse_pitch(chord.key.tonic.name), chord.key.mode == "minor")
                tones = {parse_pitch(pitch.name) for pitch in chord.pitches}
                found.append((measure.number, float(chord.beat), key, tones, parse_pitch(chord.bass().name)))
    frame, labels = analysis.to_frame(), [span.label for span in analysis.spans]
    return len(found) == len(labels) and all(
        abs(beat - row.beat) < 0.005
        and rest == [label.key, set(label.tones), label.bass]
        and bar == row.measure
        for (bar, beat, *rest), row, label in zip(found, frame.itertuples(), labels, strict=True)
    )


def pins_read_back(analysis: Analysis, path: Path) -> bool:
    found = [(round(span.onset, 2), span.label) for span in read_labels(path, analysis.piece)]
    return found == [(round(span.onset, 2), span.label) for span in analysis.spans]


def musicxml_reads_back(analysis: Analysis, path: Path) -> bool:
    """Whether the harmony elements spell the same labels at the same times."""
    marks = []
    for part in open_score(path).iterfind("part"):
        for start, (_, events, divisions) in zip(analysis.piece.measures["onset"], walk(part), strict=False):
            for _, element, onset, _, _ in events:
                if element.get("id", "").startswith("chordpath"):
                    time = round(start + onset + int(element.findtext("offset", "0")) / divisions, 3)
                    marks.append((time, element.findtext("function"), element.find("kind").get("text")))
    found, key = [], None
    for time, function, text in sorted(marks):
        if function:
            found.append((time, parse_numeral(function, key)))
        else:
            key = Key.parse(text.rstrip(":"))
    return found == [(round(span.onset, 3), span.label) for span in analysis.spans]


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
    failures: dict[str, list[str]] = {}
    for score in scores:
        analysis = analyze(score)
        text, xml = analysis.write(out / "labels.rntxt"), analysis.write(out / "labelled.musicxml")
        for name, passed in {
            "RomanText that music21 reads back": romantext_reads_back(analysis, text),
            "RomanText that chordpath reads back": pins_read_back(analysis, text),
            "MusicXML that reads back": musicxml_reads_back(analysis, xml),
            "MusicXML that keeps every note": keeps_notes(score, xml),
        }.items():
            failures.setdefault(name, []).extend([] if passed else [score.stem])
    for name, failed in failures.items():
        yield Figure(
            f"{name}, pieces", len(scores) - len(failed), at_least=len(scores), beside=", ".join(failed)
        )


def run() -> Iterator[Figure]:
    scores = sorted(path for path in data.folder(TEST).iterdir() if path.suffix in (".mxl", ".musicxml"))
    with tempfile.TemporaryDirectory() as folder:
        yield from speed(scores, Path(folder))
        yield from read_back(scores, Path(folder))
