"""An analysis as the page shows it: plain values for its script, which are sent again after each edit."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from chordpath.formats.labels.analysis_table import DOUBTFUL
from chordpath.formats.midi.chords import voicing
from chordpath.harmony.pins import span_at
from chordpath.harmony.states import completed, states_of
from chordpath.music.label import Label, Mark, Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import EPSILON
from chordpath.viewer.edits import in_order, kind, overlap
from chordpath.viewer.line import key_name, key_words, numeral_parts, numeral_width, small_width, with_signs

if TYPE_CHECKING:
    from chordpath.analysis import Analysis

type Json = dict[str, Any]
MOST_READINGS = 4


class View:
    """The labels are the analysis's spans, cut where a pin starts or ends: none is partly pinned.

    `unpinned` is the analysis without pins, whose readings a pinned label still offers.
    """

    def __init__(self, analysis: Analysis, unpinned: Sequence[Span] = ()) -> None:
        self._analysis, self._unpinned, self._home = analysis, unpinned, analysis.key
        self._pop = analysis.style == "pop"
        self._unmet = set(in_order(analysis.unmet_pins))
        self.readings: dict[str, Json] = {}
        self.named: dict[str, Label] = {}  # The label of each reading.
        self.marks = in_order(analysis.pins)
        self.pins = [self._pin(pin) for pin in self.marks]
        self.labels = list(self._labels())

    def as_json(self) -> Json:
        analysis = self._analysis
        style = f", analysed in the {analysis.style} style" if analysis.style else ""
        movements = f" {len(analysis.piece.movements)} movements." if analysis.piece.movements[1:] else ""
        return {
            "summary": f"Mostly in {key_words(self._home)}{style}.{movements}",
            "notices": list(analysis.notices),
            "readings": self.readings,
            "labels": self.labels,
            "pins": self.pins,
        }

    def beside(self, reference: Sequence[Span]) -> list[Json]:
        """The labels of a reference. Each says whether the analysis differs from it at any time."""
        spans = self._analysis.spans
        ours, theirs = (states_of(span.label for span in side) for side in (spans, reference))
        labels = []
        for span, state in zip(reference, theirs, strict=True):
            first = bisect_right(spans, span.onset + EPSILON, key=lambda other: other.end)
            found = ours[first : bisect_left(spans, span.end - EPSILON, key=lambda other: other.onset)]
            stated = completed(np.full_like(found, state), np.array(span.given), found)
            differs = bool((found != stated).any())
            certain = span._replace(confidence=1.0, cadence_confidence=1.0)
            labels.append(
                self._label(certain, span.onset, span.end) | {"differs": differs, "given": span.given}
            )
        return labels

    def _labels(self) -> Iterator[Json]:
        spans = self._analysis.spans
        met = [
            (pin, shown)
            for pin, shown in zip(self.marks, self.pins, strict=True)
            if kind(pin) == "chord" and pin not in self._unmet
        ]
        edges = sorted({time for pin, _ in met for time in (pin.onset, pin.end) if time})
        for span in spans:
            inner = edges[bisect_right(edges, span.onset + EPSILON) : bisect_left(edges, span.end - EPSILON)]
            for onset, end in pairwise([span.onset, *inner, span.end]):
                if end - onset < EPSILON:
                    continue
                last = bisect_right(met, onset + EPSILON, key=lambda pair: pair[0].onset) - 1
                pin = met[last][0] if last >= 0 and onset < met[last][1]["end"] - EPSILON else None
                yield self._label(span, onset, end, pin)

    def _label(self, span: Span, onset: float, end: float, pin: Mark | None = None) -> Json:
        reading, again = self._reading(span.label), onset > span.onset
        others = dict(span.runners_up)
        if (at := span_at(self._unpinned, onset)) is not None and (pin or again or not others):
            free = self._unpinned[at]
            others = {free.label: free.confidence} | dict(free.runners_up)
            others.pop(span.label, None)
        doubtful = span.confidence < DOUBTFUL and not pin and not again
        rival = self._name(next(iter(others)), span.label) if doubtful and others else ""
        offered = [[self._reading(label), round(100 * chance)] for label, chance in others.items()]
        chord = with_signs(symbol(span.label, span.added))
        cadence, phrase_end = span.cadence * (not again), span.phrase_end and not again
        ending = f"{cadence} {'00%' * (span.cadence_confidence < 0.995)}" * bool(cadence) + "  " * phrase_end
        return {
            "onset": _rounded(onset),
            "end": _rounded(end),
            "reading": reading,
            "typed": symbol(pin.chord) if pin and pin.chord and not pin.label else reading,
            "symbol": chord,
            "percent": round(100 * span.confidence),
            "others": offered[: MOST_READINGS - 1],
            "doubtful": doubtful,
            "rival": rival,
            "pinned": bool(pin),
            "again": again,
            "cadence": cadence,
            "cadencePercent": round(100 * span.cadence_confidence),
            "phraseEnd": phrase_end,
            "room": max(self.readings[reading]["room"], *map(small_width, (chord, rival, ending + "n"))),
        }

    def _reading(self, label: Label) -> str:
        """The text that pins a label, by which the page also looks up how to show it."""
        text = f"{label.key}: {numeral(label, self._pop)}"
        if text not in self.readings:
            key, written, chord = label.key, numeral(label, self._pop), with_signs(symbol(label))
            parts = numeral_parts(written, self._pop)
            hue = (210 - 67 * (key.tonic - self._home.tonic)) % 360  # Blue at home, then by fifths.
            self.named[text] = label
            self.readings[text] = {
                "key": {"name": key_name(key), "words": key_words(key), "minor": key.minor, "hue": hue},
                "numeral": with_signs(written),
                "parts": parts,
                "symbol": chord,
                "pitches": voicing(label),
                "room": max(numeral_width(*parts), small_width(chord)),
            }
        return text

    def _name(self, label: Label, beside: Label | None = None) -> str:
        key = "" if beside and beside.key == label.key else f"{key_name(label.key)}: "
        return key + with_signs(numeral(label, self._pop))

    def _text(self, pin: Mark) -> str:
        if pin.label:
            return self._name(pin.label)
        if pin.chord:
            return with_signs(symbol(pin.chord))
        return key_words(pin.key) if pin.key else pin.cadence or "no cadence"

    def _pin(self, pin: Mark) -> Json:
        """A pin with no end is drawn as far as its label lasts."""
        spans = self._analysis.spans
        at = span_at(spans, pin.onset)
        return {
            "id": pin_id(pin),
            "onset": _rounded(pin.onset),
            "end": _rounded(pin.end or (pin.onset + 1 if at is None else spans[at].end)),
            "kind": kind(pin),
            "text": self._text(pin),
            "problem": self._problem(pin) if pin in self._unmet else "",
        }

    def _problem(self, pin: Mark) -> str:
        if span_at(self._analysis.spans, pin.onset) is None:
            return "it lies where the music has ended"
        for other in self.marks:
            clash = kind(other) == kind(pin) or (pin.key and other.key and pin.key != other.key)
            if other != pin and overlap(pin, other) and clash:
                return f"it contradicts the pin {self._text(other)}"
        return "the model cannot put it on these notes"


def pin_id(pin: Mark) -> str:
    what = (pin.label and numeral(pin.label)) or (pin.chord and symbol(pin.chord)) or pin.cadence
    return f"{pin.onset:.4f} {pin.end or 0:.4f} {pin.key} {what}"


def _rounded(time: float) -> float:
    return round(float(time), 6)
