"""Beats and bars: live playing, shifted grids, pickups, bars that must stay, and the time it takes."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import chordpath
from benchmarks.accuracy import write_plain_midi
from benchmarks.data import folder
from benchmarks.figures import Figure, cpu_seconds
from chordpath import corpora
from chordpath.corpora import asap
from chordpath.formats.midi import reader as midi
from chordpath.formats.midi import smf, writer
from chordpath.harmony.metrics import evaluate
from chordpath.music.label import Span
from chordpath.music.piece import Piece
from chordpath.rhythm.bars import tracked
from chordpath.rhythm.beats import Beats, beats_of
from chordpath.rhythm.dataset import has_true_bars
from chordpath.rhythm.inputs import Performance
from chordpath.rhythm.tracker import Tracker, shipped
from chordpath.rhythm.weights import f_measure

# The log odds above which peak picking takes a beat, and a downbeat: the best on validation.
PEAKS = -0.7, -1.5
HOURS = 3


def run() -> Iterator[Figure]:
    performances = asap.performances(folder("corpora/asap/test"))
    yield from live(performances)
    yield from shifted()
    with tempfile.TemporaryDirectory() as scratch:
        yield from on_grid(Path(scratch, "piece.mid"))
    yield from speed([entry.files[0] for entry in performances])


def _scores(truth: Beats, beats: np.ndarray, downbeats: np.ndarray) -> tuple[float, float]:
    return 100 * f_measure(truth.seconds, beats), 100 * f_measure(truth.seconds[truth.places == 0], downbeats)


def _of_piece(truth: Beats, piece: Piece) -> tuple[float, float]:
    """The scores of what `--format beats` writes."""
    times, places, _ = beats_of(piece)
    kept = (times < piece.end) & (not piece.live)
    return _scores(truth, piece.seconds(times[kept]), piece.seconds(times[kept & (places == 0)]))


def _in_seconds(piece: Piece) -> list[Span]:
    spans = chordpath.analyze(piece).spans
    times = piece.seconds(np.array([*(span.onset for span in spans), piece.end + 1e3])).tolist()
    return [
        Span(start, end - start, span.label)
        for span, start, end in zip(spans, times, times[1:], strict=False)
    ]


def live(performances: list[corpora.Entry]) -> Iterator[Figure]:
    tracker = shipped()
    plain = Tracker(tracker.onnx, {"played": tracker.weights["likelihood"]})
    rows, unsure, references = [], 0, {}
    analyses: dict[str, dict[str, list[Span]]] = {"tracked": {}, "in times": {}, "on annotated beats": {}}
    for entry in performances:
        truth, piece = asap.read_beats(entry.files[1]), midi.read(entry.files[0])
        heard = tracker.outputs(midi.read_performance(entry.files[0]))
        paths = (each.track(heard) for each in (plain, tracker))
        rows.append(
            [
                _scores(truth, heard.times[heard.beat > PEAKS[0]], heard.times[heard.downbeat > PEAKS[1]]),
                *(_scores(truth, beats.seconds, beats.seconds[beats.places == 0]) for beats in paths),
                _of_piece(truth, piece),
            ]
        )
        unsure += piece.live
        if len(entry.files) == 3:
            references[entry.name] = asap.read_labels(entry.files[2])
            pieces = piece, midi.read(entry.files[0], guess=False), asap.on_own_beats(entry)
            for found, each in zip(analyses.values(), pieces, strict=True):
                found[entry.name] = _in_seconds(each)
    for name, target, (peaks, likelihood, ldp, whole) in zip(
        ("Beats", "Downbeats"), (78, 65), np.mean(rows, 0).T, strict=True
    ):
        steps = f"peaks {peaks:.1f}, trellis with likelihood weights {likelihood:.1f}, with LDP's {ldp:.1f}"
        yield Figure(f"{name} of {len(rows)} performances, F", whole, at_least=target, beside=steps)
    yield Figure("Performances kept to times", unsure)
    rn = {name: evaluate(references, found).pooled()["rn"] for name, found in analyses.items()}
    beside = ", ".join(f"{name} {value:.1f}" for name, value in rn.items())
    yield Figure(f"rn of {len(references)} performances", rn["tracked"], at_least=62, beside=beside)
    yield Figure("rn gained by tracking", rn["tracked"] - rn["in times"], at_least=0)


def shifted() -> Iterator[Figure]:
    songs = sorted(folder("benchmark/unaligned").glob("*.mid"))
    rows = [_of_piece(asap.read_beats(path.with_suffix(".beats")), midi.read(path)) for path in songs]
    for name, target, value in zip(("Beats", "Downbeats"), (92, 82), np.mean(rows, axis=0), strict=True):
        yield Figure(f"{name} of {len(songs)} songs off their grid, F", value, at_least=target)


def _as_midi(piece: Piece, path: Path) -> Path:
    """With its time signatures, but without the bar numbers that would tell the reader to trust them."""
    writer.write_piece(piece, path)
    meters = smf.open_midi(path).metas(smf.TIME_SIGNATURE)
    conductor = smf.track_bytes((tick, smf.meta(smf.TIME_SIGNATURE, data)) for tick, data in meters)
    path.write_bytes(smf.file_bytes([conductor, *writer.piece_tracks(piece)[1:]], writer.RESOLUTION))
    return path


def _moved(path: Path) -> bool:
    lines = [
        piece.seconds(piece.measures["onset"]) for piece in (midi.read(path), midi.read(path, guess=False))
    ]
    return len(lines[0]) != len(lines[1]) or not np.allclose(*lines)


def on_grid(path: Path) -> Iterator[Figure]:
    right: dict[bool, list[bool]] = {True: [], False: []}
    for score in sorted(folder("corpora/chorales").glob("*.mxl")):
        piece = chordpath.read_piece(score)
        if piece.measures["offset"][0]:
            found = midi.read(write_plain_midi(piece, path)).measures["onset"][1]
            right[score.stem[-1] in "05"].append(found == piece.measures["onset"][1])
    others = "; the other chorales ".join(f"{sum(hits)} of {len(hits)}" for hits in right.values())
    yield Figure(
        "First bar line of the test chorales with a pickup, %",
        100 * np.mean(right[True]),
        at_least=90,
        beside=others,
    )

    files = sorted(folder("corpora/dilemmadata/pitch_arrays/AN/test").iterdir())
    scores = [path for path in files if path.suffix in (".mxl", ".musicxml")]
    moved = [_moved(_as_midi(chordpath.read_piece(each), path)) for each in scores]
    name = "Right bar lines moved in test scores written as MIDI, %"
    yield Figure(name, 100 * np.mean(moved), at_most=2, beside=f"{sum(moved)} of {len(moved)}")

    songs = [each for each in corpora.find("pop909", folder("corpora/pop909-cl")) if each.split != "training"]
    labelled = [corpora.load(each) for each in songs]
    without_chords = (_as_midi(each.piece, path) for each in labelled)
    were_right = [
        has_true_bars(each) for each, song in zip(labelled, without_chords, strict=True) if _moved(song)
    ]
    beside = f"{sum(were_right)} of {len(songs)}; {were_right.count(False)} more had wrong bars"
    yield Figure(
        "Right bar lines moved in pop songs, %", 100 * sum(were_right) / len(songs), at_most=2, beside=beside
    )


def speed(paths: list[Path]) -> Iterator[Figure]:
    takes = [(midi.read(path, guess=False), midi.read_performance(path)) for path in paths[::4]]
    pieces = [tracked(*take) for take in takes]
    chordpath.analyze(pieces[-1])
    tracking = cpu_seconds(lambda: [tracked(*take) for take in takes])
    analysis = cpu_seconds(lambda: [chordpath.analyze(piece) for piece in pieces])
    beside = f"{tracking:.2f} s and {analysis:.2f} s for {len(takes)} performances"
    yield Figure("Time to track over time to analyse", tracking / analysis, at_most=1, beside=beside)

    costs = []
    for hours in (HOURS / 10, HOURS):
        take = _repeated(*max(takes, key=lambda take: len(take[0].notes)), 3600 * hours)
        seconds = cpu_seconds(lambda take=take: tracked(*take))
        tracemalloc.start()
        tracked(*take)
        costs.append((seconds, tracemalloc.get_traced_memory()[1] / 2**20, len(take[0].notes)))
        tracemalloc.stop()
    short, long = np.array(costs)
    for index, (name, unit) in enumerate((("Time", "s"), ("Memory of the arrays", "MB"))):
        growth = long[index] / short[index] * short[2] / long[2]
        beside = f"{long[index]:.1f} {unit} for {long[2]:,.0f} notes"
        yield Figure(
            f"{name} a note, in {HOURS} hours over a tenth of that", growth, at_most=1.5, beside=beside
        )


def _repeated(piece: Piece, played: Performance, seconds: float) -> tuple[Piece, Performance]:
    """A performance at one tempo of the file, again and again for so long."""
    length = piece.seconds(np.array(piece.end)) + 2
    starts = length * np.arange(round(seconds / length) or 1)[:, None]
    notes = np.tile(piece.notes, len(starts))
    notes["onset"] = (piece.notes["onset"] + starts / piece.tempos["seconds_per_quarter"][-1]).ravel()
    return replace(piece, notes=notes, unpedalled=None), Performance(
        *((times + starts).ravel() for times in played[:2]),
        *(np.tile(values, len(starts)) for values in played[2:4]),
        (played.pedal + starts[:, :, None]).reshape(-1, 2),
    )
