"""An analysis as one web page: the music is drawn here, and the page's script puts the labels under it."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader

from chordpath.formats.labels.pins import as_pins, pins_name
from chordpath.formats.musicxml.scores import score_of
from chordpath.harmony.frames import frame_bounds
from chordpath.music.label import Mark, Span
from chordpath.music.piece import EPSILON, Piece
from chordpath.viewer.line import NUMERAL_SIZE, SMALL_SIZE, WIDTH, Line
from chordpath.viewer.roll import roll_lines, sounding_notes
from chordpath.viewer.score import score_lines
from chordpath.viewer.view import Json, View

if TYPE_CHECKING:
    from chordpath.analysis import Analysis

CADENCE_WORDS = {
    "PAC": "perfect authentic",
    "IAC": "imperfect authentic",
    "HC": "half",
    "DC": "deceptive",
    "EC": "evaded",
    "PC": "plagal",
}
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("web")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class Drawing(NamedTuple):
    lines: list[Line]
    glyphs: str  # What the lines of a score share. A piano roll has none.


def as_html(analysis: Analysis, reference: Sequence[Span] = ()) -> str:
    """One offline page with the music, its labels and playback.

    Parameters
    ----------
    analysis : Analysis
    reference : list of Span, optional
        Labels to show in a second row, marked where the analysis differs from them.

    Examples
    --------
    >>> analysis = chordpath.analyze("waltz.mid")
    >>> page = as_html(analysis, chordpath.read_labels("waltz.rntxt", analysis.piece))
    """
    view = View(analysis)
    beside = view.beside(reference) if reference else None
    pins_file = _pins_file(analysis, view)
    drawing = draw(analysis, [*view.labels, *(beside or ())])
    return filled_page(analysis, drawing, view.as_json(), sheet={"reference": beside, "pinsFile": pins_file})


def draw(analysis: Analysis, labels: list[Json]) -> Drawing:
    """A score is engraved. MIDI, which has no spelling, is a piano roll. Both leave room for the labels."""
    piece, spans, title = analysis.piece, analysis.spans, analysis.title
    widest = sorted(
        (label["onset"], label["room"]) for label in labels if label["onset"] < piece.end - EPSILON
    )
    rooms = list(dict(widest).items())
    if piece.spelled:
        score = score_of(analysis._original(), piece, spans, title)
        if score.find(".//note/type") is None:  # Durations alone, which verovio would draw as bare heads.
            score = score_of(None, piece, spans, title)
        if (engraved := Drawing(*score_lines(score, piece, rooms))).lines:
            return engraved
    return Drawing(list(roll_lines(piece, rooms)), "")


def filled_page(
    analysis: Analysis,
    drawing: Drawing,
    view: Json,
    *,
    sheet: Json | None = None,
    editor: Json | None = None,
) -> str:
    return TEMPLATES.get_template("page.html").render(
        title=analysis.title,
        lines=drawing.lines,
        glyphs=drawing.glyphs,
        sheet=_sheet(analysis.piece, drawing.lines) | (sheet or {}),
        view=view,
        editor=editor,
        cadences=CADENCE_WORDS,
        sizes={"numeral": NUMERAL_SIZE, "small": SMALL_SIZE},
    )


def _sheet(piece: Piece, lines: list[Line]) -> Json:
    """What the script needs of the music, which no correction of a label changes."""

    def seconds(times: np.ndarray) -> list[float]:
        return piece.seconds(times).round(4).tolist()

    notes, measures = sounding_notes(piece), piece.measures
    starts, stops = seconds(notes["onset"]), seconds(notes["onset"] + notes["duration"])
    changes = np.unique([0, *piece.tempos["onset"].clip(max=piece.end), piece.end])
    bars = zip(measures.tolist(), piece.beat_lengths.tolist(), strict=True)
    return {
        "width": WIDTH,
        "live": piece.live,
        "end": piece.end,
        "tempo": {"times": changes.tolist(), "seconds": seconds(changes)},
        "notes": list(zip(starts, stops, notes["pitch"].tolist(), strict=True)),
        "moments": _moments(piece).round(6).tolist(),
        "movements": measures["onset"][list(piece.movements)].tolist(),
        "bars": [
            {"onset": onset, "end": onset + length, "number": number, "offset": offset, "beat": beat}
            for (onset, length, number, _, _, _, offset, _), beat in bars
        ],
        "lines": [line._replace(svg="")._asdict() for line in lines],
    }


def _pins_file(analysis: Analysis, view: View) -> Json:
    """What the script needs to write a pins file. Each pin, and each reading, gets its line of it."""
    pins = [(mark, shown, "line") for mark, shown in zip(view.marks, view.pins, strict=True)]
    for label in view.labels:
        label["lines"] = {}
        for text in (label["reading"], *(text for text, _ in label["others"])):
            reading = view.named[text]
            pins.append((Mark(label["onset"], reading.key, reading, end=label["end"]), label["lines"], text))
    pins.sort(key=lambda pin: pin[0].onset)
    whole = as_pins(analysis.piece, [mark for mark, _, _ in pins], analysis.settings)
    lines = whole.splitlines(keepends=True)
    for (_, holder, name), line in zip(pins, lines[-len(pins) :], strict=True):
        holder[name] = line
    stem = analysis.source.stem if analysis.source else analysis.title
    return {
        "name": pins_name(stem + f".{analysis.tune}" * bool(analysis.tune)),
        "head": "".join(lines[: -len(pins)]),
        "storage": f"chordpath {sha256(whole.encode(errors='replace')).hexdigest()}",
    }


def _moments(piece: Piece) -> np.ndarray:
    """Where a label may start: with a note, or on a beat that has none."""
    onsets = frame_bounds(piece, "onset")
    beats = frame_bounds(piece, "beat")[1:-1] if not piece.live else onsets[:0]
    after = np.searchsorted(onsets, beats)
    is_apart = np.minimum(onsets[after] - beats, beats - onsets[after - 1]) > 0.1
    return np.union1d(onsets[:-1], beats[is_apart])
