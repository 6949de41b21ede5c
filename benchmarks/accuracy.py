"""How often the shipped full model is right: from scores, MIDI and live playing, and with pins."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.figures import Figure, where_present
from chordpath import corpora
from chordpath.corpora.splits import hash_split
from chordpath.formats.labels.reader import read_labels
from chordpath.formats.midi import smf as midi_file
from chordpath.formats.midi import writer as midi_writer
from chordpath.formats.pieces import read_piece
from chordpath.harmony.analyser import label_piece, spans_along
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.metrics import Evaluation, evaluate
from chordpath.harmony.model import Model
from chordpath.harmony.pins import span_at
from chordpath.music.label import Mark, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.performance import as_if_played
from chordpath.music.piece import Piece

DATA = "corpora/dilemmadata"
PINNED_SHARE = 0.05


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
    command = [sys.executable, "-m", "chordpath", "analyze", *files, "--out", out, "--format", "tsv"]
    subprocess.run(command, capture_output=True, check=True)
    analyses = {path.stem: read_labels(out / f"{path.stem}.tsv", read_piece(path)) for path in files}
    for spans in analyses.values():  # The references also label the rests after the last note.
        spans[-1] = spans[-1]._replace(duration=np.inf)
    return scored(pieces, [analyses[each.name.rpartition("/")[2]] for each in pieces]).pooled()


def scored(pieces: list[LabelledPiece], analyses: list[list[Span]]) -> Evaluation:
    names = [each.name for each in pieces]
    return evaluate({each.name: each.spans for each in pieces}, dict(zip(names, analyses, strict=True)))


def analysed(pieces: list[LabelledPiece], model: Model) -> Evaluation:
    return scored(pieces, [label_piece(each.piece, model) for each in pieces])


def with_interval(evaluation: Evaluation) -> str:
    return "95% interval over pieces {:.1f} to {:.1f}".format(*evaluation.intervals()["rn"])


def test_scores(pieces: list[LabelledPiece], folder: Path) -> Iterator[Figure]:
    test = data.folder(f"{DATA}/pitch_arrays/AN/test")
    files = sorted(path for path in test.iterdir() if path.suffix in (".mxl", ".musicxml"))
    ours = through_the_command(pieces, files, folder / "scores")
    targets = {"rn": 59.0, "key": 83, "rn_spelled": ours["rn"] - 0.5}
    for metric in ("rn", "rn_spelled", "key", "chord", "bass"):
        yield Figure(f"AN/test from scores: {metric}", ours[metric], targets.get(metric))
    yield from where_present(independent_scores(folder / "scores"))
    midis = [write_plain_midi(read_piece(path), folder / f"{path.stem}.mid") for path in files]
    midi = through_the_command(pieces, midis, folder / "midi")
    beside = f"key {midi['key']:.1f}, rn_spelled {midi['rn_spelled']:.1f}"
    yield Figure("AN/test from plain MIDI: rn", midi["rn"], ours["rn"] - 2, beside=beside)


def ablation(split: str, pieces: list[LabelledPiece], model: Model) -> Iterator[Figure]:
    def by_marginals(piece: Piece) -> list[Span]:
        lattice = model.scorer.lattice(piece)
        return spans_along(piece, lattice, lattice.belief.argmax(axis=1), model.calibration)

    likelihood = analysed(pieces, replace(model, weights=model.scorer.likelihood_weights))
    shipped = analysed(pieces, model)
    unfavoured = model.weights * [not name.startswith("favoured") for name in model.scorer.feature_names]
    systems = {
        "the paper's model": analysed(pieces, Model.load("paper")),
        "likelihood weights, Viterbi": likelihood,
        "highest marginal": scored(pieces, [by_marginals(each.piece) for each in pieces]),
        "LDP's weights": shipped,
        "LDP's weights, the two `favoured` ones at 0": analysed(pieces, replace(model, weights=unfavoured)),
    }
    for name, evaluation in systems.items():
        scores = evaluation.pooled()
        beside = f"key {scores['key']:.1f}; {with_interval(evaluation)}"
        yield Figure(f"AN/{split} tables, {name}: rn", scores["rn"], beside=beside)
    yield Figure(f"AN/{split}: LDP's gain", shipped.pooled()["rn"] - likelihood.pooled()["rn"], at_least=1)
    yield Figure(f"AN/{split}: expected calibration error", shipped.calibration_error(), at_most=0.05)


def live(pieces: list[LabelledPiece], model: Model, folder: Path) -> Figure:
    analyses = []
    for seed, each in enumerate(pieces):
        played, warp = as_if_played(each.piece, seed)
        midi_writer.write_piece(played, folder / "live.mid")
        spans = label_piece(read_piece(folder / "live.mid"), model)
        grid = np.arange(each.piece.end + 2)
        times = np.interp([(span.onset, span.end) for span in spans], warp(grid), grid)
        analyses.append([Span(a, b - a, span.label) for span, (a, b) in zip(spans, times, strict=True)])
    written, heard = analysed(pieces, model).pooled()["rn"], scored(pieces, analyses).pooled()["rn"]
    beside = f"{written:.1f} as written, {heard:.1f} live"
    return Figure("AN/validation as if played live: rn lost", written - heard, at_most=8, beside=beside)


def pinning(pieces: list[LabelledPiece], model: Model) -> Figure:
    """Pin the reference label at each piece's least confident frames, and score the other frames."""
    before, after, others = [], [], []
    for each in pieces:
        spans, bounds = label_piece(each.piece, model), frame_bounds(each.piece, "onset")
        places = ((a, b, span_at(each.spans, a)) for a, b in pairwise(bounds))
        frames = [Span(a, b - a, each.spans[at].label) for a, b, at in places if at is not None]
        frames.sort(key=lambda frame: spans[span_at(spans, frame.onset)].confidence)
        count = round(PINNED_SHARE * len(frames))
        pins = [Mark(frame.onset, frame.label.key, frame.label) for frame in sorted(frames[:count])]
        before.append(spans)
        after.append(label_piece(each.piece, model, pins=pins))
        others.append(replace(each, spans=sorted(frames[count:])))
    plain, pinned = (scored(others, analyses).pooled()["rn"] for analyses in (before, after))
    name = "AN/validation with 5% of frames pinned: rn gained on the others"
    return Figure(name, pinned - plain, at_least=0, beside=f"{plain:.1f} to {pinned:.1f}")


def by_corpus(pieces: list[LabelledPiece], model: Model) -> Iterator[Figure]:
    for collection in sorted({each.collection for each in pieces}):
        members = [each for each in pieces if each.collection == collection]
        scores = analysed(members, model).pooled()
        beside = f"{len(members)} pieces; key {scores['key']:.1f}, chord {scores['chord']:.1f}"
        yield Figure(f"AN/test, {collection}: rn", scores["rn"], beside=beside)


def run() -> Iterator[Figure]:
    model, entries = Model.load("full"), corpora.find("dilemmadata", data.folder(DATA))
    validation, test = (
        [corpora.load(e) for e in entries if e.split == name] for name in ("validation", "test")
    )
    twelfth = [corpora.load(e) for e in entries if e.name.startswith("DLC/") and hash_split(e.name) < 1 / 12]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from test_scores(test, folder)
        plain = [
            replace(e, piece=read_piece(write_plain_midi(e.piece, folder / "plain.mid"))) for e in twelfth
        ]
        held_out = analysed(plain, model)
        beside = f"{len(plain)} pieces; key {held_out.pooled()['key']:.1f}; {with_interval(held_out)}"
        yield Figure(
            "Held-out twelfth of DLC from plain MIDI: rn", held_out.pooled()["rn"], 65, beside=beside
        )
        yield Figure("The same pieces from their tables: rn", analysed(twelfth, model).pooled()["rn"])
        yield live(validation, model, folder)
    yield pinning(validation, model)
    yield from ablation("validation", validation, model)
    yield from ablation("test", test, model)
    yield from by_corpus(test, model)
    seen = sum(model.scorer.seen(each) for each in test)
    yield Figure("AN/test pieces whose music the network was fitted on", seen, at_most=0)
