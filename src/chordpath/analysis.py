"""Analyse one piece, and give the result in any format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from chordpath.files import InputError, reading, write_whole
from chordpath.formats.labels import analysis_table as table
from chordpath.formats.labels.statements import parse_key
from chordpath.formats.labels.timed_writers import as_beats, as_lab
from chordpath.formats.midi import chords as midi_chords
from chordpath.formats.pieces import MUSICXML_SUFFIXES, SUFFIXES, read_piece
from chordpath.harmony.analyser import label_piece, unmet_pins
from chordpath.harmony.lattice import Level
from chordpath.harmony.model import SHIPPED, Model
from chordpath.music.label import Key, Mark, Span
from chordpath.music.numeral import numeral
from chordpath.music.piece import Piece

if TYPE_CHECKING:
    from music21.stream import Stream
    from pandas import DataFrame

FORMATS = {
    "table": ".txt",
    "tsv": ".tsv",
    "json": ".json",
    "romantext": ".rntxt",
    "musicxml": ".musicxml",
    "midi": ".mid",
    "html": ".html",
    "chart": ".chart.txt",
    "lab": ".lab",
    "beats": ".beats",
    "dcml": ".harmonies.tsv",
}
_OTHER_NAMES = {suffix[1:]: name for name, suffix in FORMATS.items()} | {"xml": "musicxml", "htm": "html"}
_shipped_model = cache(Model.load)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The labels of a piece. Print it for a table by bar; a notebook shows the music with its labels."""

    piece: Piece
    spans: list[Span]
    source: Path | None = None  # Read again for the formats that keep the original.
    pins: Sequence[Mark] = ()
    style: str = ""
    _source_stamp: tuple[int, int] | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_source_stamp", self.source and _stamp(self.source))

    @property
    def title(self) -> str:
        """The piece's own title, or else its file's name."""
        title = table.printable(self.piece.title or (self.source.name if self.source else "Untitled"))
        stem, dot, suffix = title.rpartition(".")
        return stem if stem and dot + suffix.lower() in SUFFIXES else title

    @property
    def key(self) -> Key:
        """The key that lasts longest."""
        return table.main_key(self.spans)

    @property
    def unmet_pins(self) -> list[Mark]:
        return unmet_pins(self.spans, self.pins)

    @property
    def notices(self) -> list[str]:
        """A line for each thing that was guessed or left out, and for each pin that could not be met."""
        lines = list(self.piece.notices)
        for onset, key, label, *_ in self.unmet_pins:
            index, beat = self.piece.locate(np.array(onset))
            place = f"bar {self.piece.measures['number'][index]}, beat {round(float(beat), 2):g}"
            lines.append(f"the pin {key}:{f' {numeral(label)}' if label else ''} at {place} could not be met")
        return lines

    def to_frame(self) -> "DataFrame":
        """A pandas data frame with a row for each label, and the columns of the TSV."""
        from pandas import DataFrame

        return DataFrame(table.rows(self.piece, self.spans, self.style))

    def write(self, path: str | Path, format: str | None = None, *, symbols: bool = False) -> Path:
        """Write a file, by default in the format that its suffix names. See `render` for the options.

        It replaces any file of that name except the one that was analysed.
        """
        path = Path(path)
        if self.source and path.exists() and self.source.exists() and path.samefile(self.source):
            raise InputError(f"{path}: is the file that was analysed; write the result under another name")
        long_suffix = "".join(path.suffixes[-2:]).lower()
        suffix = long_suffix if long_suffix in FORMATS.values() else path.suffix
        content = self.render(format or suffix, symbols=symbols)
        with reading(path):
            write_whole(path, content)
        return path

    def render(self, format: str, *, symbols: bool = False) -> bytes:
        """The content of a file. Text is UTF-8.

        `format` is `table`, `tsv`, `json`, `romantext`, `musicxml`, `midi`, `html`, `chart`, `lab`, `beats`
        or `dcml`. `symbols` adds chord symbols to MusicXML. A score that chordpath lays out itself has them
        anyway, if the style is pop or the piece came with some.
        """
        piece, spans, style = self.piece, self.spans, self.style
        match known_format(format):
            case "table":
                name = table.printable(self.source.name) if self.source else self.title
                return table.as_bar_table(piece, spans, name, style).encode()
            case "tsv":
                return table.as_tsv(piece, spans, style).encode()
            case "json":
                return table.as_json(piece, spans, self.title, style, self.notices).encode()
            case "romantext":
                from chordpath.formats.labels.romantext_writer import as_romantext

                return as_romantext(piece, spans, self.title, style).encode()
            case "chart":
                from chordpath.formats.labels.chart_writer import as_chart

                return as_chart(piece, spans, self.title, style).encode()
            case "dcml":
                from chordpath.formats.labels.dcml_writer import as_dcml

                return as_dcml(piece, spans).encode()
            case "lab":
                return as_lab(piece, spans).encode()
            case "beats":
                return as_beats(piece).encode()
            case "musicxml":
                from chordpath.formats.musicxml.harmonies import as_musicxml
                from chordpath.formats.musicxml.scores import score_of

                if not self.source or self.source.suffix.lower() not in MUSICXML_SUFFIXES:
                    symbols = symbols or style == "pop" or bool(piece.symbols)
                score = score_of(self._original(), piece, spans, self.title)
                return as_musicxml(score, piece, spans, style, symbols=symbols)
            case "midi":
                return midi_chords.as_midi(self._original(), piece, spans, style)
            case _:
                from chordpath.viewer.page import as_html

                return as_html(self._original(), piece, spans, self.title, self.pins).encode()

    def _original(self) -> Path | None:
        if self.source and _stamp(self.source) != self._source_stamp:
            raise InputError(f"{self.source}: has changed since it was analysed")
        return self.source

    def __str__(self) -> str:
        return self.render("table").decode()

    def __repr__(self) -> str:
        return (
            f"<Analysis of {self.title}: {len(self.spans)} labels, mostly in {table.key_in_words(self.key)}>"
        )

    def _repr_html_(self) -> str:
        from html import escape

        page = escape(self.render("html").decode())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 640px; border: 0"></iframe>'


def analyze(
    source: "str | Path | Piece | Stream",
    *,
    model: str | Path | Model = "full",
    level: Level | None = None,
    key: str | Key | None = None,
    pins: str | Path | Sequence[Mark] = (),
    without_parts: Iterable[str | int] = (),
) -> Analysis:
    """Find the keys and Roman numerals of a MIDI file, a score, or a music21 stream.

    `model` is `full`, `paper` or a model file. `level` is the finest step at which the chord may change:
    `onset`, `beat` or `measure`. `key` fixes the key: `Eb`, `f#`, `C minor`. `pins` is a RomanText file or a
    label table to agree with. `without_parts` leaves out parts or tracks, by name or by number from 1.
    Raises `InputError`, which names the file and the cause.
    """
    if level not in (None, *get_args(Level)):
        raise InputError(f"{level!r} is not a level: choose from {', '.join(get_args(Level))}")
    key = parse_key(key.strip()) if isinstance(key, str) else key
    without_parts = [without_parts] if isinstance(without_parts, str) else list(without_parts)
    piece = read_piece(source, without_parts=without_parts)
    if midi_chords.TRACK_NAME in piece.parts:  # The chords of an earlier result are not the music.
        piece = read_piece(source, without_parts=[*without_parts, midi_chords.TRACK_NAME])
    if isinstance(pins, str | Path):
        from chordpath.formats.labels.reader import read_marks

        pins = read_marks(pins, piece)
    spans = label_piece(piece, loaded_model(model), level=level, key=key, pins=pins)
    path = Path(source).absolute() if isinstance(source, str | Path) else None
    return Analysis(piece, spans, path, tuple(pins))


def loaded_model(model: str | Path | Model) -> Model:
    if isinstance(model, Model):
        return model
    return _shipped_model(model) if model in SHIPPED else Model.load(model)


def known_format(name: str) -> str:
    """The name in `FORMATS` of a format or of its suffix."""
    plain = name.strip().lower().removeprefix(".")
    if plain not in FORMATS and plain not in _OTHER_NAMES:
        raise InputError(f"{name!r} is not a format: choose from {', '.join(FORMATS)}")
    return _OTHER_NAMES.get(plain, plain)


def _stamp(path: Path) -> tuple[int, int]:
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns
