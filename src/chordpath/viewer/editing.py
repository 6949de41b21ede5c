"""A piece that is open in the editor: its pins, saved before each edit is answered, and their history."""

import secrets
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.analysis import Analysis, analyze
from chordpath.batch import Job
from chordpath.files import InputError, is_result, keep_copy, reading, write_whole
from chordpath.formats.labels import reader
from chordpath.formats.labels.pins import Settings, as_pins, pins_name
from chordpath.formats.pieces import MIDI_SUFFIXES, SUFFIXES
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.model import Model
from chordpath.harmony.pins import span_at
from chordpath.music.label import CADENCES, Chord, Mark, Span
from chordpath.music.piece import EPSILON, Piece
from chordpath.viewer.edits import in_order, typed_pins, with_pin
from chordpath.viewer.page import Drawing, draw
from chordpath.viewer.view import Json, View, pin_id

SIGNATURE = b"# chordpath pins"
UNDO_STEPS = 1000


class PieceFiles(NamedTuple):
    """A piece, and the two files that the editor writes beside it."""

    piece: Path
    pins: Path
    labels: Path

    @classmethod
    def of(cls, job: Job) -> PieceFiles:
        """Of two pieces with one stem, the second to be corrected has its suffix in the name of its pins."""
        piece, tune = job.path, f".{job.tune}" * bool(job.tune)
        pins, own = (piece.with_name(pins_name(name + tune)) for name in (piece.stem, piece.name))
        labels = piece.with_name(f"{piece.stem}{tune}.tsv")
        if link := next(filter(Path.is_symlink, (pins, own, labels)), None):
            raise InputError(f"{link}: is a link, and the editor keeps to the paths that it was given")
        others = [path.name for path in _namesakes(piece) if path != piece]
        taken = own.exists() or (others and pins.exists() and reader.read_settings(pins).piece in others)
        return cls(piece, own if taken else pins, labels)

    def why_not_checkable(self) -> str:
        """A corpus takes one piece of each stem, with one file of labels. Those of others are left alone."""
        if (first := _namesakes(self.piece)[0]) != self.piece:
            return f"a corpus would take {first.name} in its place"
        ours = _content(self.labels).startswith(SIGNATURE) or is_result(self.labels)
        for path in map(self.labels.with_suffix, reader.SUFFIXES[0]):
            if path.exists() and not (ours and path == self.labels):
                return f"it already has labels in {path.name}"
        return ""


def _namesakes(piece: Path) -> list[Path]:
    """This piece and those beside it that have its stem. Scores come first, as they do in a corpus."""
    others = (path for path in map(piece.with_suffix, SUFFIXES) if path.suffix != piece.suffix.lower())
    found = [piece, *(path for path in others if path.exists() and not is_result(path))]
    return sorted(found, key=lambda path: (path.suffix.lower() in MIDI_SUFFIXES, path.name))


class State(NamedTuple):
    settings: Settings
    pins: tuple[Mark, ...] = ()


class OpenPiece:
    """The pins file is the truth. It is read again whenever something else has changed it, or the piece."""

    def __init__(self, job: Job, model: Model) -> None:
        self._job, self._model = job, model
        self._past: list[State] = []
        self._future: list[State] = []
        self._seen: tuple[Any, ...] = ()
        self._read_as: tuple[Any, ...] = ()
        self._drawn: tuple[str, Drawing] | None = None
        self._state = State(Settings(job.path.name))
        self.refresh()
        self._past.clear()

    @property
    def stem(self) -> str:
        return self._files.labels.stem

    def refresh(self) -> None:
        self._files = PieceFiles.of(self._job)
        if (on_disk := self._on_disk()) == self._seen:
            return
        settings, marks, notices = Settings(), [], []
        if self._files.pins.exists():
            settings = reader.read_settings(self._files.pins)
        unpinned = self._read(settings)
        if self._files.pins.exists():
            file = reader.read_label_file(self._files.pins, unpinned.piece, self._job.path)
            marks, notices = file.marks, [f"{self._files.pins.name} {notice}" for notice in file.notices]
        state = State(settings._replace(piece=self._job.path.name), in_order(marks))
        if state != self._state:
            self._past.append(self._state)
        self._show(state, self._decoded(state), notices)
        self._seen, self._as_written = on_disk, on_disk[1] in (b"", self._text(state))

    def edit(self, change: Json) -> str:
        """Apply one edit from the page, and save it. Returns what there is to tell."""
        if change.get("drawing") != self._drawing_name:
            raise InputError("the piece or its bars have just changed: try again")
        match change["action"]:
            case "check":
                return self._check()
            case "undo" | "redo" as action:
                source, sink = (self._past, self._future) if action == "undo" else (self._future, self._past)
                if source:
                    sink.append(self._save(source[-1]))
                    source.pop()
            case _:
                if (state := self._edited(change)) != self._state:
                    self._past = [*self._past[-UNDO_STEPS:], self._save(state)]
                    self._future.clear()
        return ""

    def view(self) -> Json:
        view = View(self.analysis, self._unpinned.spans).as_json()
        settings, labels = self._state.settings, _content(self._files.labels)
        checked = bool(labels) and labels == self._checked_labels()
        piece = self.analysis.piece
        sounding = set(np.unique(piece.notes["part"]).tolist())
        muted = sorted(set(range(len(piece.parts))) - sounding) if settings.without_parts else []
        names = ", ".join(piece.parts[index] or f"part {index + 1}" for index in muted)
        return view | {
            "summary": view["summary"] + f" Without {names}." * bool(muted),
            "notices": [*view["notices"], *self._notices],
            "revision": self.revision,
            "drawing": self._drawing_name,
            "canUndo": bool(self._past),
            "canRedo": bool(self._future),
            "saved": self._files.pins.name if self._seen[1] else "",
            "checked": checked,
            "settings": {
                "style": settings.style,
                "meter": settings.meter,
                "pickup": "" if settings.pickup is None else f"{settings.pickup:g}",
                "without": [index + 1 for index in muted],
            },
        }

    def drawing(self) -> Drawing:
        """Engraving is slow, so it is kept while labels change."""
        if not self._drawn or self._drawn[0] != self._drawing_name:
            self._drawn = self._drawing_name, draw(self.analysis, View(self.analysis).labels)
        return self._drawn[1]

    @property
    def _drawing_name(self) -> str:
        return repr((self._seen[0], self._state.settings._replace(piece="", style="")))

    def _on_disk(self) -> tuple[Any, ...]:
        with reading(self._job.path):
            status = self._job.path.stat()
        return (status.st_size, status.st_mtime_ns), _content(self._files.pins)

    def _read(self, settings: Settings) -> Analysis:
        """The analysis without pins."""
        wanted = self._on_disk()[0], settings._replace(piece="")
        if wanted != self._read_as:
            options = {name: value for name, value in settings._asdict().items() if name != "piece"}
            self._unpinned = analyze(self._job.path, tune=self._job.tune, model=self._model, **options)
            self._read_as = wanted
        return self._unpinned

    def _decoded(self, state: State) -> Analysis:
        unpinned = self._read(state.settings)
        if not state.pins:
            return unpinned
        pinned = analyze(unpinned.piece, model=self._model, pins=state.pins, style=state.settings.style)
        return replace(pinned, source=unpinned.source, settings=state.settings, tune=unpinned.tune)

    def _show(self, state: State, analysis: Analysis, notices: list[str]) -> None:
        self._state, self.analysis, self._notices = state, analysis, notices
        self.revision = secrets.token_hex(8)

    def _text(self, state: State) -> bytes:
        return as_pins(self._read(state.settings).piece, state.pins, state.settings).encode(errors="replace")

    def _save(self, state: State) -> State:
        """Move to `state`, and return the one before. If decoding or saving fails, nothing changes."""
        before, analysis, text = self._state, self._decoded(state), self._text(state)
        with reading(self._files.pins):
            if not self._as_written:  # Someone's own comments or columns.
                keep_copy(self._files.pins)
            write_whole(self._files.pins, text)
        self._seen, self._as_written = (self._read_as[0], text), True
        self._show(state, analysis, [])
        return before

    def _edited(self, change: Json) -> State:
        settings, pins = self._state
        match change["action"]:
            case "unpin":
                pins = tuple(pin for pin in pins if pin_id(pin) not in change["ids"])
            case "settings":
                settings = _settings(change, settings.piece)
                pins = _carried(pins, self.analysis.piece, self._read(settings).piece)
            case action:
                for stretch in change["pins"]:
                    pins = reduce(with_pin, self._pins(action, **stretch), pins)
        return State(settings, pins)

    def _pins(self, action: str, onset: float, end: float, text: str) -> list[Mark]:
        spans = self.analysis.spans
        end = min(end, spans[-1].end)
        if (at := span_at(spans, max(onset, spans[0].onset))) is None or not 0 <= onset < end - EPSILON:
            raise InputError("there is no music there")
        if action == "cadence":
            if text not in ("", *CADENCES):
                raise InputError(f"{text[:40]!r} is none of {', '.join(CADENCES)}")
            return [Mark(spans[at].onset, None, end=spans[at].end, cadence=text)]
        text = f"{text.rstrip(':')}:" if action == "key" else text
        pins = typed_pins(text, onset, end, spans[at].label.key, self.analysis.style == "pop")
        if pins[0].label == spans[at].label:  # A label that is confirmed keeps its added tones.
            return [_as_pin(spans[at])._replace(onset=onset, end=end, cadence=None)]
        return pins

    def _checked_labels(self) -> bytes:
        """Every label as a pin, so that the file carries the settings by which to read the piece."""
        return self._text(self._state._replace(pins=tuple(map(_as_pin, self.analysis.spans))))

    def _check(self) -> str:
        path, labels = self._files.labels, self._checked_labels()
        if cause := self._files.why_not_checkable():
            raise InputError(f"this piece cannot be checked, since {cause}: rename or move that file")
        with reading(path):
            if path.exists() and _content(path) != labels:
                keep_copy(path)
            write_whole(path, labels)
        self.revision = secrets.token_hex(8)
        return f"Checked. The labels are in {path.name}, ready to train on."


def _content(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes() if path.is_file() else b""


def _as_pin(span: Span) -> Mark:
    label = span.label
    chord = Chord(label.root, label.quality, label.bass, span.added) if span.added else None
    return Mark(span.onset, label.key, label, chord, span.end, span.cadence or None)


def _settings(change: Json, piece: str) -> Settings:
    try:
        pickup = float(change["pickup"].replace(",", ".")) if change["pickup"].strip() else None
    except ValueError:
        raise InputError(
            f"the pickup {change['pickup'][:40]!r} is not a number of beats such as 1 or 0.5"
        ) from None
    return Settings(
        piece, change["style"], "".join(change["meter"].split()), pickup, tuple(map(str, change["without"]))
    )


def _carried(pins: tuple[Mark, ...], old: Piece, new: Piece) -> tuple[Mark, ...]:
    """The pins at the same moments of the sound, where another meter or pickup has moved the time axis."""
    moments = frame_bounds(new, "onset")
    seconds = new.seconds(moments)

    def moved(time: float) -> float:
        heard = old.seconds(np.array(time))
        if abs(new.seconds(np.array(time)) - heard) < EPSILON:
            return time
        return float(moments[np.abs(seconds - heard).argmin()])

    carried = (pin._replace(onset=moved(pin.onset), end=pin.end and moved(pin.end)) for pin in pins)
    return in_order(pin if pin.end != pin.onset else pin._replace(end=None) for pin in carried)
