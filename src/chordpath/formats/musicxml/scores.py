"""The MusicXML score of any input: its own if it has one, or else one made from it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from chordpath.formats.labels.analysis_table import main_key
from chordpath.formats.musescore import reader as musescore
from chordpath.formats.musicxml.document import open_score
from chordpath.formats.musicxml.engraving import engrave
from chordpath.formats.pieces import MUSESCORE_SUFFIXES, MUSICXML_SUFFIXES
from chordpath.music.label import Span
from chordpath.music.piece import Piece
from chordpath.music.pitch import nearest_spelling, pitch_class


def score_of(source: Path | None, piece: Piece, spans: list[Span], title: str) -> Element:
    if source and source.suffix.lower() in MUSICXML_SUFFIXES:
        return open_score(source, verbatim=True)
    if source and source.suffix.lower() in MUSESCORE_SUFFIXES:
        score = musescore.as_musicxml(source)
        for numeral in score.xpath("part/measure/harmony[function]"):  # The analysis takes their place.
            numeral.getparent().remove(numeral)
        etree.indent(score)
        return score
    if (notes := piece.unpedalled) is not None:  # A score shows how long the keys are held.
        piece = replace(piece, notes=notes[np.isin(notes["part"], piece.notes["part"])])
    written = piece if piece.spelled else _spelled(piece, spans)
    return engrave(replace(written, title=title), played=not piece.spelled)


def _spelled(piece: Piece, spans: list[Span]) -> Piece:
    """Spell chord tones by their chord and other notes by its key. With no signature, take the main key's."""
    table = np.empty((len(spans), 12), int)
    for row, span in zip(table, spans, strict=True):
        key = span.label.tonicized
        row[:] = [nearest_spelling(pitch, key.signature + 2 + key.minor) for pitch in range(12)]
        row[pitch_class(np.array(span.label.tones))] = span.label.tones
    notes, measures = piece.notes.copy(), piece.measures.copy()
    heard = notes["onset"] + np.minimum(notes["duration"] / 2, 0.2)
    at = np.maximum(np.searchsorted([span.onset for span in spans], heard, side="right") - 1, 0)
    notes["spelling"] = table[at, notes["pitch"] % 12]
    if not measures["signature"].any():
        measures["signature"] = main_key(spans).signature
    return replace(piece, notes=notes, measures=measures)
