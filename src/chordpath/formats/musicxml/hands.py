"""Played notes as a pianist would write them: in two hands, and without the gaps that touch leaves."""

from itertools import product

import numpy as np

from chordpath.formats.musicxml.notation import TICKS, Beats, to_ticks

MIDDLE_C = 60
SPLITS = np.arange(40, 85)  # The lowest pitch of the right hand.
REACH = 13  # Semitones.
CROWDED = 1.0  # The cost of a note beside the split.
STRETCHED, LEAPING = 0.6, 0.15  # That of a semitone beyond a hand's reach: in a chord, and within a beat.
# That of a semitone by which the split lies from middle C, and by which it moves.
STRAYING, MOVING = 0.05, 0.1


def right_hand(notes: np.ndarray, beats: Beats) -> np.ndarray:
    """Which notes, given in order, the right hand plays. The split may move from beat to beat."""
    heard, beat = np.unique(beats.index(to_ticks(notes["onset"])), return_inverse=True)
    pitches = notes["pitch"].astype(np.int16)[:, None]
    upper = pitches >= SPLITS
    chords, of_beats = (np.flatnonzero(np.diff(each, prepend=-1)) for each in (notes["onset"], beat))
    costs = np.add.reduceat(CROWDED * np.exp(-abs(pitches + 0.5 - SPLITS) / 2), of_beats)
    for hand, (firsts, cost) in product((upper, ~upper), ((chords, STRETCHED), (of_beats, LEAPING))):
        highest = np.maximum.reduceat(pitches * hand, firsts)
        lowest = np.minimum.reduceat(np.where(hand, pitches, 127), firsts)
        np.add.at(costs, beat[firsts], cost * (highest - lowest - REACH).clip(0, 8))
    costs += STRAYING * abs(SPLITS - MIDDLE_C)
    moves = MOVING * abs(SPLITS[:, None] - SPLITS)
    for index in range(1, len(heard)):
        costs[index] += (costs[index - 1] + moves).min(axis=1)
    chosen = costs.argmin(axis=1)
    for index in reversed(range(len(heard) - 1)):
        chosen[index] = (costs[index] + moves[chosen[index + 1]]).argmin()
    return notes["pitch"] >= SPLITS[chosen[beat]]


def legato(notes: np.ndarray, beats: Beats) -> np.ndarray:
    """The notes of one hand, in order, with written lengths.

    A chord lasts until the next, or to the end of its beat before a real rest. Only a note that is held
    for a beat or more while others move keeps its own length.
    """
    starts, ends = to_ticks(notes["onset"]), to_ticks(notes["onset"] + notes["duration"])
    moments, firsts, chord = np.unique(starts, return_index=True, return_inverse=True)
    following = np.append(moments[1:], beats.bounds[-1])
    released = np.maximum(np.maximum.reduceat(np.minimum(ends, following[chord]), firsts), moments + 1)
    beat_end = beats.bounds[beats.index(released - 1) + 1]
    stops = np.where(
        following - released <= (following - moments) / 4, following, np.minimum(following, beat_end)
    )
    beat = beats.lengths[beats.index(starts)]
    held = (ends - starts >= 0.8 * np.minimum(beat, TICKS)) & (
        ends - following[chord] >= 0.75 * (following - moments)[chord]
    )
    # Held notes of one chord end together, on the nearest beat.
    longest = np.maximum.reduceat(ends * held, firsts)
    lines = beats.bounds[np.searchsorted((beats.bounds[1:] + beats.bounds[:-1]) / 2, longest)]
    # Of a broken chord that the fingers hold, only the note on the beat is written long.
    held &= np.isin(starts, beats.bounds) | (ends - starts >= 2 * beat)
    written = notes.copy()
    lengths = np.where(held, np.maximum(lines, stops)[chord], stops[chord]) - starts
    written["duration"] = np.where(notes["duration"] > 0, lengths / TICKS, 0)
    return written
