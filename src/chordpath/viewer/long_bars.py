"""Cut the long bars of a MusicXML score into short ones with unseen bar lines between them.

verovio cannot wrap a bar over two lines, and takes time with the square of a bar's length.
"""

from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from chordpath.formats.musicxml.document import WalkedMeasure, walk
from chordpath.music.piece import EPSILON, Piece

FEWEST, MOST = 12, 48  # The moments at which notes start in one stretch of a cut bar.


def cut_long_bars(score: Element, piece: Piece) -> Piece:
    """Change `score`, and return the piece with the same measures as it."""
    parts = [list(walk(part)) for part in score.iterfind("part")]
    measures = []
    for index, bar in enumerate(piece.measures):
        shares = [part[index] for part in parts if index < len(part)]
        cuts = [cut for cut in _cuts(shares) if cut < bar["duration"] - EPSILON]
        for share in shares if cuts else ():
            _cut(share, cuts)
        for start, stop in pairwise([0.0, *cuts, bar["duration"]]):
            measures.append(stretch := bar.copy())
            stretch["onset"], stretch["duration"] = bar["onset"] + start, stop - start
    old_starts = piece.measures["onset"][list(piece.movements)]
    movements = np.searchsorted([measure["onset"] for measure in measures], old_starts)
    return replace(piece, measures=np.array(measures), movements=tuple(movements.tolist()))


def _cuts(shares: list[WalkedMeasure]) -> list[float]:
    """Times in the bar, where possible between beams and with no note sounding across them."""
    notes = [
        (round(at, 4), at + length, note)
        for share in shares
        for tag, note, at, length, fields in share.events
        if tag == "note" and length and "step" in fields
    ]
    moments = sorted({at for at, _, _ in notes})
    if len(moments) < 3 * FEWEST:
        return []
    sounding_until = dict.fromkeys(moments, 0.0)
    inside_beam = set()
    for at, end, note in notes:
        sounding_until[at] = max(sounding_until[at], end)
        if note.findtext("beam") in ("continue", "end"):
            inside_beam.add(at)
    cuts, count, reached = [], 0, 0.0
    for at in moments[:-FEWEST]:
        clean = reached < at + 10 * EPSILON and at not in inside_beam and at % 0.5 == 0
        if count >= (FEWEST if clean else MOST):
            cuts.append(at)
            count = 0
        count, reached = count + 1, max(reached, sounding_until[at])
    return cuts


def _cut(share: WalkedMeasure, cuts: list[float]) -> None:
    measure, events, divisions = share
    timed = {element: (at, length) for _, element, at, length, _ in events}
    stretches = [etree.Element("measure", number=measure.get("number", "")) for _ in range(len(cuts) + 1)]
    cursors, time = [0.0, *cuts], 0.0
    for child in list(measure):
        at, length = timed.get(child, (time, 0.0))
        time = at - length if child.tag == "backup" else at + length
        if child.tag in ("backup", "forward"):
            continue
        index = bisect_right(cuts, at + EPSILON)
        if child.tag == "barline":
            index = 0 if child.get("location") == "left" else len(cuts)
        elif child.find("chord") is None:
            if step := round((at - cursors[index]) * divisions):
                move = etree.SubElement(stretches[index], "forward" if step > 0 else "backup")
                etree.SubElement(move, "duration").text = str(abs(step))
            cursors[index] = time
        stretches[index].append(child)
    for stretch in stretches[:-1]:
        etree.SubElement(etree.SubElement(stretch, "barline"), "bar-style").text = "none"
    for stretch in reversed(stretches):
        _drop_broken_groups(stretch)
        measure.addnext(stretch)
    measure.getparent().remove(measure)


def _drop_broken_groups(measure: Element) -> None:
    """verovio needs each beam and tuplet bracket to end in the measure where it begins."""
    beams = [beam.text for beam in measure.iter("beam") if beam.text in ("begin", "end")]
    brackets = [tuplet.get("type") for tuplet in measure.iter("tuplet")]
    for tag, marks, opening in ("beam", beams, "begin"), ("tuplet", brackets, "start"):
        depth = np.cumsum([0, *(1 if mark == opening else -1 for mark in marks)])
        if depth[-1] or depth.min() < 0:
            etree.strip_elements(measure, tag, with_tail=False)
