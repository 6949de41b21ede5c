from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from lxml import etree

from chordpath import Analysis
from chordpath.formats.midi.writer import write_piece
from chordpath.formats.musicxml.engraving import engrave
from chordpath.formats.musicxml.notation import TICKS, VALUES
from chordpath.formats.pieces import read_piece
from chordpath.formats.score import Bar, lay_out
from chordpath.music.piece import NOTE, Piece
from chordpath.music.pitch import nearest_spelling


def piece_of(notes, bars):
    return Piece(np.array([(*note, nearest_spelling(note[2], 0), 0) for note in notes], NOTE), lay_out(bars))


@pytest.mark.parametrize("seed", range(12))
def test_random_rhythms_are_written_exactly(seed, tmp_path):
    random = np.random.default_rng(seed)
    meter, beat, grids = [((4, 4), 1, [1, 2, 3, 4, 5, 6, 7, 8]), ((6, 8), 1.5, [1, 2, 3, 6, 9])][seed % 2]
    times = [(n + k / grid) * beat for n in range(13) for grid in [random.choice(grids)] for k in range(grid)]
    notes = [
        (times[start], times[end] - times[start], low + random.integers(8))
        for low in (40, 62, 74)
        for cuts in [np.sort(random.choice(len(times), len(times) // 2, replace=False))]
        for start, end in pairwise(cuts)
        if random.random() < 0.8
    ]
    piece = piece_of(notes, [Bar(beat, "0", meter), *(Bar(number=str(n)) for n in range(1, 7))])
    score = engrave(piece, played=False)
    (tmp_path / "score.xml").write_bytes(etree.tostring(score))
    found = read_piece(tmp_path / "score.xml")

    def listed(notes):
        return sorted((round(a, 6), round(b, 6), *rest) for a, b, *rest in notes.tolist())

    assert listed(found.notes) == listed(piece.notes)
    assert found.measures.tolist() == piece.measures.tolist()
    ticks_of = {value: ticks for ticks, value in VALUES.items()}
    for note in score.xpath("//note[type]"):  # What is drawn lasts as long as what is heard.
        ratio = Fraction(*(int(note.findtext(f".//{tag}-notes", "1")) for tag in ("normal", "actual")))
        drawn = ticks_of[note.findtext("type"), note.find("dot") is not None]
        assert drawn * ratio == int(note.findtext("duration"))


def test_played_notes_land_on_simple_values():
    notes = [(0.02, 0.4, 60), (0.97, 0.45, 62), (1.52, 0.2, 64), (2.01, 1.85, 65)]
    score = engrave(piece_of(notes, [Bar()]), played=True)
    assert [int(ticks) / TICKS for ticks in score.xpath("//note/duration/text()")] == [1, 0.5, 0.5, 2]


def test_an_accidental_lasts_for_its_bar():
    notes = [(time, 1, pitch) for time, pitch in enumerate([66, 66, 65, 70, 66])]
    score = engrave(piece_of(notes, [Bar(signature=-1), Bar()]), played=False)
    shown = [note.findtext("accidental") for note in score.xpath("//note[pitch]")]
    assert shown == ["sharp", None, "natural", None, "sharp"]


def test_a_score_made_from_midi_is_spelled_by_the_analysis(awkward, tmp_path):
    write_piece(awkward.piece, tmp_path / "in.mid")
    analysis = Analysis(read_piece(tmp_path / "in.mid"), awkward.spans, tmp_path / "in.mid")
    assert (
        read_piece(analysis.write(tmp_path / "out.musicxml")).notes.tolist() == awkward.piece.notes.tolist()
    )
    up = [span._replace(label=span.label.transposed(-5)) for span in awkward.spans]
    in_d_flat = replace(analysis, piece=analysis.piece.transposed(1), spans=up, source=None)
    spellings = read_piece(in_d_flat.write(tmp_path / "up.musicxml")).notes["spelling"]
    assert spellings.tolist() == (awkward.piece.notes["spelling"] - 5).tolist()
