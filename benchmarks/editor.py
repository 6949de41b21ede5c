"""The editor: how soon an edit shows, whether pins hold, and how much typing the re-decoding saves."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, PIPE

import numpy as np

from benchmarks.data import folder
from benchmarks.figures import Figure, cpu_seconds
from chordpath import Analysis, Mark, Span, analyze, corpora, read_piece
from chordpath.formats.labels.pins import as_pins
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.states import states_of
from chordpath.music.labelled import merged
from chordpath.viewer.edits import typed_pins, with_pin
from chordpath.viewer.page import as_html
from chordpath.viewer.view import View

CHORALE = "wir-bach-chorales-4.mxl"
GOAL = 0.9
APART = 8  # Runners-up are pinned many at a time, this many labels apart.
SHOWN = """async () => {
  select(view.labels.find((label) => label.doubtful));
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "2", bubbles: true }));
  await queue;
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return [(performance.now() - start) / 1000, selected().pinned];
}"""


def latency(longest: Path, chorale: Path) -> Iterator[Figure]:
    """By the clock, from the key that pins a runner-up to the painted page, in turns with the command."""
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "chordpath"]
    edits, commands = [], []
    with tempfile.TemporaryDirectory() as place, sync_playwright() as driver:
        piece = shutil.copy(longest, place)
        with subprocess.Popen(
            [*command, "edit", piece, "--no-browser"], stdout=PIPE, stderr=DEVNULL, text=True
        ) as server:
            try:
                page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.goto(server.stdout.readline(), timeout=300_000)
                for _ in range(9):
                    start = time.perf_counter()
                    subprocess.run([*command, "analyze", chorale], capture_output=True, check=True)
                    commands.append(time.perf_counter() - start)
                    seconds, pinned = page.evaluate(SHOWN)
                    edits.append(seconds if pinned else np.inf)
            finally:
                server.terminate()
    ours, theirs = median(edits), median(commands)
    name = "An edit in the longest test piece, key to screen, over `analyze` on one chorale"
    yield Figure(name, ours / theirs, at_most=1, beside=f"{ours:.2f} s in {longest.stem}, and {theirs:.2f} s")


def growth(place: Path) -> Iterator[Figure]:
    def seconds(notes: int) -> float:
        tune = "".join(np.random.default_rng(0).choice([*"CDEFGABc"], notes))
        (path := place / "unbarred.abc").write_text(f"X:1\nM:none\nL:1/8\nK:C\n{tune}\n")
        analysis = analyze(path)
        return cpu_seconds(lambda: as_html(analysis), repeats=2)

    short, long = seconds(2000), seconds(20_000)
    name = "The page of one bar of 20,000 notes, over that of 2,000"
    yield Figure(name, long / short, at_most=13, beside=f"{long:.2f} s and {short:.2f} s")


def runners_up_that_hold(analysis: Analysis, path: Path) -> tuple[int, int]:
    """Of how many. Each goes as the page's text to a pin, through a pins file, and into `analyze`."""
    view, held, tried = View(analysis), 0, 0
    for first, rank in np.ndindex(APART, 2):
        chosen = [
            (label, label["others"][rank][0]) for label in view.labels[first::APART] if label["others"][rank:]
        ]
        if not chosen:
            continue
        pop = analysis.style == "pop"
        pins = [
            typed_pins(text, label["onset"], label["end"], analysis.key, pop)[0] for label, text in chosen
        ]
        path.write_text(as_pins(analysis.piece, pins), encoding="utf-8")
        wanted = [
            Span(label["onset"], label["end"] - label["onset"], view.named[text]) for label, text in chosen
        ]
        _, theirs, wrong = mistakes(analyze(analysis.piece, pins=path).spans, wanted)
        held, tried = held + len(wanted) - len(set(theirs[wrong > 1e-3])), tried + len(wanted)
    return held, tried


def mistakes(spans: list[Span], reference: list[Span]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair of a label and a reference label that meet: their indices, and the time that is wrong."""
    ours, theirs, length = overlaps(*times_of(spans), *times_of(reference))
    found, expected = (states_of(span.label for span in side) for side in (spans, reference))
    return ours, theirs, length * (found[ours] != expected[theirs])


def edits_needed(analysis: Analysis, reference: list[Span], decode: bool) -> int:
    """Each edit pins a reference label over the least confident wrong one, until `GOAL` is reached."""
    spans, pins, typed = analysis.spans, (), np.zeros(len(reference), bool)
    allowed = (1 - GOAL) * sum(span.duration for span in reference)
    while True:
        ours, theirs, wrong = mistakes(spans, reference)
        open_ = np.flatnonzero((wrong > 1e-3) & ~typed[theirs])
        if (wrong if decode else wrong[open_]).sum() <= allowed or not len(open_):
            return int(typed.sum())
        confidence = np.array([span.confidence for span in spans])[ours[open_]]
        index = theirs[open_[np.lexsort((-wrong[open_], confidence))[0]]]
        typed[index], right = True, reference[index]
        if decode:
            pins = with_pin(pins, Mark(right.onset, right.label.key, right.label, end=right.end))
            spans = analyze(analysis.piece, pins=pins, style=analysis.style or None).spans


def corrections(scores: list[Path], labels: dict[str, list[Span]], place: Path) -> Iterator[Figure]:
    counts = []
    for score in scores:
        analysis = analyze(score)
        reference = [span for span in merged(labels[score.stem]) if span.label.quality != "other"]
        _, theirs, wrong = mistakes(analysis.spans, reference)
        counts.append(
            [
                *runners_up_that_hold(analysis, place / "pins.tsv"),
                *(edits_needed(analysis, reference, decode) for decode in (True, False)),
                len(set(theirs[wrong > 1e-3])),
            ]
        )
    held, tried, edits, typing, every = np.sum(counts, axis=0).tolist()
    name = f"Runners-up of {len(scores)} test scores that hold their whole span when pinned, %"
    yield Figure(name, 100 * held / tried, at_least=100, beside=f"{held:,} of {tried:,}")
    name = "Edits to reach `rn` 90 in each score, over typing over every wrong label"
    yield Figure(name, edits / every, at_most=2 / 3, beside=f"{edits:,} and {every:,}")
    name = "The same, over typing in the same order only until `rn` 90"
    yield Figure(name, edits / typing, beside=f"{edits:,} and {typing:,}")


def references() -> dict[str, list[Span]]:
    entries = corpora.find("dilemmadata", folder("corpora/dilemmadata"))
    return {Path(entry.name).name: corpora.load(entry).spans for entry in entries if entry.split == "test"}


def run() -> Iterator[Figure]:
    test = folder("corpora/dilemmadata/pitch_arrays/AN/test")
    scores = sorted(path for path in test.iterdir() if path.suffix in (".mxl", ".musicxml"))
    yield from latency(max(scores, key=lambda path: len(read_piece(path).notes)), test / CHORALE)
    with tempfile.TemporaryDirectory() as place:
        yield from growth(Path(place))
        yield from corrections(scores, references(), Path(place))
