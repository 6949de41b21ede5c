"""Analyse one piece, and give the result in any format."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from chordpath.files import InputError, counted, reading, write_whole
from chordpath.formats.chord_symbols import CHORDS_TRACK, SYMBOLS_PART, giving_way, under_symbols
from chordpath.formats.labels import analysis_table as table
from chordpath.formats.labels.pins import Settings
from chordpath.formats.labels.statements import parse_key
from chordpath.formats.labels.timed_writers import as_beats, as_lab
from chordpath.formats.pieces import MUSESCORE_SUFFIXES, MUSICXML_SUFFIXES, SUFFIXES, read_piece
from chordpath.harmony.analyser import label_piece, style_of, unmet_pins
from chordpath.harmony.lattice import Level
from chordpath.harmony.model import SHIPPED, Model
from chordpath.music.label import Key, Mark, Span
from chordpath.music.meter import Meter, parse_meter
from chordpath.music.numeral import numeral, symbol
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
SYMBOLS_DECIDE = (
    "its chord symbols decide the chords where they stand; --ignore-symbols goes by the notes alone"
)
NOT_GIVEN = (None, "", ())
_shipped_model = cache(Model.load)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The labels of a piece, as `analyze` gives them.

    Print it for a table by bar. A notebook shows the music with its labels.

    Attributes
    ----------
    piece : Piece
        The notes and bars that were analysed.
    spans : list of Span
        The labels in order, with their times in quarter notes, confidences and cadences.
    source : Path or None
        The piece's file. It is read again for the formats that keep the original.
    pins : sequence of Mark
        The pins that were given.
    style : str
        The style in which it was analysed, such as `classical` or `pop`. Empty for a model without styles.

    Examples
    --------
    >>> analysis = analyze(chords="C | Am7 | Dm7 G7 | C")
    >>> str(analysis.key), analysis.to_frame()["symbol"].tolist()
    ('C', ['C', 'Am7', 'Dm7', 'G7', 'C'])
    """

    piece: Piece
    spans: list[Span]
    source: Path | None = None
    pins: Sequence[Mark] = ()
    style: str = ""
    settings: Settings = field(default_factory=Settings)  # What a pins file keeps of how it was asked for.
    tune: str = ""  # Its number, if the source is a tune book.
    remarks: Sequence[str] = ()  # The notices that come neither from the piece nor from an unmet pin.
    _source_stamp: tuple[int, int] | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_source_stamp", self.source and _stamp(self.source))

    @property
    def title(self) -> str:
        """The piece's own title, or else its file's name and its number in a tune book."""
        title = table.printable(self.piece.title or (self.source.name if self.source else "Untitled"))
        stem, dot, suffix = title.rpartition(".")
        title = stem if stem and dot + suffix.lower() in SUFFIXES else title
        return f"{title}, tune {self.tune}" if self.tune and not self.piece.title else title

    @property
    def key(self) -> Key:
        """The key that lasts longest."""
        return table.main_key(self.spans)

    @property
    def unmet_pins(self) -> list[Mark]:
        """The pins that the analysis does not agree with."""
        return unmet_pins(self.spans, self.pins)

    @property
    def notices(self) -> list[str]:
        """A line for each thing that was guessed or left out, and for each pin that could not be met."""
        unmet = (f"the pin {_in_words(pin, self.piece)} could not be met" for pin in self.unmet_pins)
        return [*self.piece.notices, *self.remarks, *unmet]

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
                name += f", tune {self.tune}" * bool(self.tune)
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

                suffix = self.source.suffix.lower() if self.source else ""
                if suffix not in MUSICXML_SUFFIXES + MUSESCORE_SUFFIXES:
                    symbols = symbols or style == "pop" or bool(piece.symbols)
                score = score_of(self._original(), piece, spans, self.title)
                return as_musicxml(score, piece, spans, style, symbols=symbols)
            case "midi":
                from chordpath.formats.midi.chords import as_midi

                return as_midi(self._original(), piece, spans, style)
            case _:
                from chordpath.viewer.page import as_html

                return as_html(self).encode()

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
    source: "str | Path | Piece | Stream | None" = None,
    *,
    chords: str | None = None,
    model: str | Path | Model = "full",
    style: str | None = None,
    level: Level | None = None,
    key: str | Key | None = None,
    pins: str | Path | Sequence[Mark] = (),
    meter: str | Meter | None = None,
    pickup: float | None = None,
    without_parts: Iterable[str | int] = (),
    tune: str | int | None = None,
    ignore_symbols: bool = False,
) -> Analysis:
    """Find the keys, chords, Roman numerals and cadences of a piece.

    Parameters
    ----------
    source
        A MIDI file or a score, a `Piece`, or a music21 stream. Leave it out to analyse `chords` alone.
    chords
        Chord symbols by bar, such as `"C | Am7 | Dm7 G7 | C"`. With a `source`, they are laid over its bars.
    model
        `full`, `paper`, a model file or a `Model`.
    style
        `classical`, `chorale` or `pop`. By default it is chosen from the music, and a lead sheet is `pop`.
    level
        The finest step at which the chord may change: `onset`, `beat` or `measure`.
    key
        A key to stay in: `Eb`, `f#`, `C minor`.
    pins
        Labels, keys, chords or cadences to agree with, as a file of labels or as marks. The settings saved in
        a pins file stand in for any of `style`, `meter`, `pickup` and `without_parts` that are not given.
    meter, pickup
        The meter of a MIDI file or of `chords`, such as `3/4`, and the beats before the first bar line.
    without_parts
        Parts or tracks to leave out, by name or by number from 1.
    tune
        The X: number of a tune, in an ABC file that has several.
    ignore_symbols
        Analyse the notes alone. By default the file's chord symbols decide the chords where they stand.

    Raises
    ------
    InputError
        If the input cannot be used. The message names the file and the cause.

    Examples
    --------
    >>> analysis = analyze(chords="Eb | Cm7 | Fm7 Bb7 | Eb")
    >>> [numeral(span.label) for span in analysis.spans]
    ['I', 'vi7', 'ii7', 'V7', 'I']
    """
    if level not in (None, *get_args(Level)):
        raise InputError(f"{level!r} is not a level: choose from {', '.join(get_args(Level))}")
    key = parse_key(key.strip()) if isinstance(key, str) else key
    path = Path(source).absolute() if isinstance(source, str | Path) else None
    parts = tuple(map(str, [without_parts] if isinstance(without_parts, str) else without_parts))
    meter = "{}/{}".format(*parse_meter(meter)) if meter else ""
    settings = Settings(path.name if path else "", (style or "").strip().lower(), meter, pickup, parts)
    remarks: list[str] = []
    if isinstance(pins, str | Path):
        settings, remarks = _with_saved(settings, pins)

    piece = _piece(source, chords, settings, tune, ignore_symbols)
    if isinstance(pins, str | Path):
        from chordpath.formats.labels.reader import read_label_file

        file = read_label_file(pins, piece, path or "")
        remarks += [f"{pins}: {notice}" for notice in file.notices]
        pins = file.marks
    if chords is not None and source is not None:
        from chordpath.formats.labels import chart

        pins = [*pins, *giving_way(chart.read(chords, piece).marks, pins)]
    symbols = giving_way(piece.symbols, pins)

    model, every_pin = loaded_model(model), [*pins, *symbols]
    style = settings.style or _style(piece, model, every_pin)
    spans = label_piece(piece, model, level=level, key=key, pins=every_pin, style=style or None)
    if source is None:
        spans = under_symbols(spans, piece.symbols)
    elif symbols:
        remarks.append(SYMBOLS_DECIDE)
    if unmet := unmet_pins(spans, symbols):
        remarks.append(
            f"could not follow {counted(len(unmet), 'chord symbol')}, from {_in_words(unmet[0], piece)}"
        )
    return Analysis(
        piece, spans, path, tuple(pins), style, settings, "" if tune is None else str(tune), remarks
    )


def _style(piece: Piece, model: Model, pins: Sequence[Mark]) -> str:
    """A lead sheet is pop, whatever its notes sound like."""
    in_symbols = sum((mark.end or mark.onset) - mark.onset for mark in piece.symbols)
    return "pop" if "pop" in model.styles and in_symbols > piece.end / 2 else style_of(piece, model, pins)


def _with_saved(settings: Settings, pins: str | Path) -> tuple[Settings, list[str]]:
    """The settings with their gaps filled from a pins file, and a line that says so."""
    from chordpath.formats.labels.reader import read_settings

    taken: dict[str, Any] = {
        name: saved
        for name, given, saved in zip(Settings._fields, settings, read_settings(pins), strict=True)
        if name != "piece" and given in NOT_GIVEN and saved not in NOT_GIVEN
    }
    words = (
        f"without {' and '.join(v)}" if isinstance(v, tuple) else f"{name} {v}" for name, v in taken.items()
    )
    return settings._replace(**taken), [f"took from {pins}: {', '.join(words)}"] * bool(taken)


def _piece(
    source: str | Path | Piece | Stream | None,
    chords: str | None,
    settings: Settings,
    tune: str | int | None,
    ignore_symbols: bool,
) -> Piece:
    if source is None:
        from chordpath.formats.labels.chart import piece_of_chart

        if chords is None:
            raise InputError("give a piece to analyse, or chords such as 'C | Am7 | Dm7 G7 | C'")
        return piece_of_chart(chords, settings.meter, settings.pickup)
    read = partial(read_piece, source, tune=tune, meter=settings.meter or None, pickup=settings.pickup)
    piece = read(without_parts=settings.without_parts)
    # Neither the chords of an earlier result nor those that stand for ignored symbols are the music.
    names = CHORDS_TRACK, *[SYMBOLS_PART] * ignore_symbols
    if made_up := {
        name for at, name in enumerate(piece.parts) if name in names and at in piece.notes["part"]
    }:
        piece = read(without_parts=[*settings.without_parts, *made_up])
    return replace(piece, symbols=()) if ignore_symbols else piece


def _in_words(pin: Mark, piece: Piece) -> str:
    """What a pin says and where, as in `g: V7 at bar 12, beat 1`."""
    chord = numeral(pin.label) if pin.label else pin.chord and symbol(pin.chord)
    words = [pin.key and f"{pin.key}:", chord, "no cadence" if pin.cadence == "" else pin.cadence]
    index, beat = piece.locate(onset := np.array(pin.onset))
    place = f"bar {piece.measures['number'][index]}, beat {round(float(beat), 2):g}"
    place += f" of movement {bisect_right(piece.movements, index)}" * bool(piece.movements[1:])
    place = table.clock(float(piece.seconds(onset))) if piece.live else place
    return f"{' '.join(filter(None, words))} at {place}"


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
