"""How often the shipped full model is right, in each style, on music that it was not trained on."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.figures import Figure, where_present
from chordpath import Key, Model, Piece, Span, corpora, read_labels, read_piece
from chordpath.corpora.exercises import HELD_OUT, block_chords
from chordpath.corpora.splits import hash_split
from chordpath.files import InputError
from chordpath.formats.midi import smf as midi_file
from chordpath.formats.midi import writer as midi_writer
from chordpath.harmony.analyser import label_piece, style_of
from chordpath.harmony.metrics import Evaluation, evaluate
from chordpath.harmony.states import states_of
from chordpath.music.labelled import LabelledPiece

DATA = "corpora/dilemmadata"


def write_plain_midi(piece: Piece, path: Path) -> Path:
    """The notes from tick 0 under the first meter alone: no spelling, key, tempo, pickup or later meter."""
    numerator, denominator = piece.measures[["numerator", "denominator"]][0].tolist()
    meter = midi_file.meta(midi_file.TIME_SIGNATURE, bytes([numerator, denominator.bit_length() - 1, 24, 8]))
    tracks = [midi_file.track_bytes([(0, meter)]), *midi_writer.piece_tracks(piece)[1:]]
    path.write_bytes(midi_file.file_bytes(tracks, midi_writer.RESOLUTION))
    return path


def independent_scores(analyses: Path) -> Iterator[Figure]:
    """A folder of TSV files beside AugmentedNet's, both by a scorer that shares no code with ours."""
    command = [sys.executable, data.folder("benchmark/score.py"), data.folder("benchmark/reference/test")]
    ours, peer = (
        json.loads(subprocess.run([*command, each, "--json"], capture_output=True, check=True).stdout)
        for each in (analyses, data.folder("benchmark/augmentednet"))
    )
    for metric in ("rn", "key", "chord", "bass"):
        beside = f"AugmentedNet {peer[metric]}"
        yield Figure(f"The same by an independent scorer: {metric}", ours[metric], beside=beside)


def through_the_command(pieces: list[LabelledPiece], files: list[Path], out: Path) -> dict[str, float]:
    command = [
        sys.executable,
        "-m",
        "chordpath",
        "analyze",
        *files,
        "--out",
        out,
        "--ignore-symbols",
        "-f",
        "tsv",
    ]
    subprocess.run(command, capture_output=True, check=True)
    analyses = {path.stem: read_labels(out / f"{path.stem}.tsv", read_piece(path)) for path in files}
    for spans in analyses.values():  # The references also label the rests after the last note.
        spans[-1] = spans[-1]._replace(duration=np.inf)
    return scored(pieces, [analyses[each.name.rpartition("/")[2]] for each in pieces]).pooled()


def scored(pieces: list[LabelledPiece], analyses: list[list[Span]]) -> Evaluation:
    names = [each.name for each in pieces]
    return evaluate({each.name: each.spans for each in pieces}, dict(zip(names, analyses, strict=True)))


def test_scores(pieces: list[LabelledPiece], folder: Path) -> Iterator[Figure]:
    test = data.folder(f"{DATA}/pitch_arrays/AN/test")
    files = sorted(path for path in test.iterdir() if path.suffix in (".mxl", ".musicxml"))
    ours = through_the_command(pieces, files, folder / "scores")
    for metric, target in {"rn": 63, "key": 84.4, "chord": None, "bass": None}.items():
        yield Figure(f"AN/test from scores: {metric}", ours[metric], target)
    yield from where_present(independent_scores(folder / "scores"))
    midis = [write_plain_midi(read_piece(path), folder / f"{path.stem}.mid") for path in files]
    midi = through_the_command(pieces, midis, folder / "midi")
    yield Figure("AN/test from plain MIDI: rn", midi["rn"], ours["rn"] - 2, beside=f"key {midi['key']:.1f}")


def held_out(
    name: str, pieces: list[LabelledPiece], model: Model, **targets: float | None
) -> Iterator[Figure]:
    """The `targets` among the metrics and cadences, then calibration, and what LDP adds to the first."""
    likelihood = Model(model.scorer, model.scorer.likelihood_weights)
    analyses, plain, styles = [], [], Counter[str]()
    for each in pieces:  # One piece at a time, so that the network runs once for all three.
        styles[style_of(each.piece, model)] += 1
        analyses.append(label_piece(each.piece, model))
        plain.append(label_piece(each.piece, likelihood))
    evaluation, first = scored(pieces, analyses), next(iter(targets))
    for metric, target in targets.items():
        if found := evaluation.cadences().get(metric):
            yield Figure(
                f"{name}: F-measure of {metric}", found["f_measure"], target, beside=f"of {found['count']}"
            )
        else:
            beside = "95% interval {:.1f} to {:.1f}".format(*evaluation.intervals()[metric])
            yield Figure(f"{name}: {metric}", evaluation.pooled()[metric], target, beside=beside)
    yield Figure(f"{name}: calibration error", evaluation.calibration_error(), at_most=0.05)
    gaps = [
        max((p for _, p in span.runners_up), default=0) - span.confidence
        for each in analyses
        for span in each
    ]
    yield Figure(
        f"{name}: % of labels with a runner-up likelier by 0.3",
        100 * np.mean(np.array(gaps) > 0.3),
        at_most=0.5,
    )
    gains = {
        metric: evaluation.pooled()[metric] - value
        for metric, value in scored(pieces, plain).pooled().items()
    }
    yield Figure(f"{name}: LDP's gain in {first}", gains[first], beside=f"in key {gains['key']:.1f}")
    beside = ", ".join(f"{count} heard as {style}" for style, count in styles.most_common())
    yield Figure(
        f"{name}: pieces that trained the model", sum(map(model.seen, pieces)), at_most=0, beside=beside
    )


def textbook(model: Model) -> Figure:
    """Progressions that the generator of exercises never makes, in twelve keys and three note lengths."""
    wrong = Counter[str]()
    cases = list(product(HELD_OUT, range(-5, 7), (1, 2, 4)))
    for seed, (numerals, signature, length) in enumerate(cases):
        minor = numerals.startswith("i ")
        exercise = block_chords(numerals, Key(signature + 3 * minor, minor), length, seed)
        ours, right = (
            states_of(s.label for s in each) for each in (label_piece(exercise.piece, model), exercise.spans)
        )
        wrong[numerals] += ours.tolist() != right.tolist()
    beside = f"of {len(cases):,}; most missed: " + ", ".join(
        f"{kind} ({n})" for kind, n in (+wrong).most_common(3)
    )
    return Figure(
        "Textbook progressions wholly right, %", 100 - 100 * wrong.total() / len(cases), 98, beside=beside
    )


def chorale_fifth() -> list[LabelledPiece]:
    """Those whose number ends in 0 or 5, as far as they can be read."""
    pieces = []
    for entry in corpora.find("pairs", data.folder("corpora/chorales")):
        try:
            pieces += [corpora.load(entry)] if entry.name[-1] in "05" else []
        except InputError as error:
            print(error, file=sys.stderr)
    return pieces


def run() -> Iterator[Figure]:
    model, entries = Model.load("full"), corpora.find("dilemmadata", data.folder(DATA))
    test = [corpora.load(entry) for entry in entries if entry.split == "test"]
    twelfth = [corpora.load(e) for e in entries if e.name.startswith("DLC/") and hash_split(e.name) < 1 / 12]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from test_scores(test, folder)
        plain = [
            replace(e, piece=read_piece(write_plain_midi(e.piece, folder / "plain.mid"))) for e in twelfth
        ]
    yield from held_out("AN/test from tables", test, model, rn=None)
    cadences = {"cadence": 73, "PAC": 78, "HC": 52, "IAC": None, "phrase_end": None}
    yield from held_out("DLC's twelfth from plain MIDI", plain, model, rn=64.5, key=None, **cadences)
    yield from held_out("A fifth of the chorales", chorale_fifth(), model, rn=83, key=None)
    songs = [
        corpora.load(e) for e in corpora.find("pop909", data.folder("corpora/pop909-cl")) if e.split == "test"
    ]
    yield from held_out("POP909-CL's test songs", songs, model, full=88, key=88)
    yield textbook(model)
