"""Give letter names to states: keys from the notes around them, chords from their place in the key."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import numpy as np

from chordpath.harmony.frames import run_starts
from chordpath.ldp import Trellis, viterbi
from chordpath.music.label import CHORD_TONES, QUALITIES, Key, Label
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import nearest_spelling, pitch_class

# Chords on a leading note sit on the sharp side of a key (#iv), the others on the flat side (bII).
LEADING = ("dim", "hdim7", "dim7", "ger6", "it6", "fr6")
SETTLING = 16  # Quarter notes under a wrong accidental that cost as much as a step between keys.
type State = tuple[int, int, int, int, int, int, int]


def label_of(state: np.void) -> Label:
    """The label of a STATE, in the key with the simplest signature."""
    return label_in(state.item(), _key_near(int(state["tonic"]), bool(state["minor"]), 0).tonic)


@cache
def label_in(state: State, tonic: int) -> Label:
    """The label of a state whose tonic is spelled `tonic`."""
    _, minor, tonicized, tonicized_minor, root, index, bass = state
    quality = QUALITIES[index]
    goal = nearest_spelling(tonicized, tonic + (1 if tonicized_minor and not minor else -1))
    if quality in LEADING:
        root = nearest_spelling(root, goal + (2 if tonicized_minor else 4))
    else:
        root = nearest_spelling(root, goal + (0 if quality in ("min", "min7", "min6", "minmaj7") else -1))
    tones = [root + interval for interval in CHORD_TONES[quality] if pitch_class(root + interval) == bass]
    bass = tones[0] if tones else nearest_spelling(bass, root)
    return Label(Key(tonic, bool(minor)), Key(goal, bool(tonicized_minor)), root, quality, bass)


@cache
def label_near(state: State, tonic: int) -> Label:
    """The label of a runner-up, in the key with at most seven sharps or flats that is nearest to `tonic`."""
    own = nearest_spelling(state[0], tonic)
    return label_in(state, own if own == tonic else _within_seven(own, state[1]))


def spell_tonics(piece: Piece, onsets: np.ndarray, states: np.ndarray, given: Iterable[Key]) -> list[int]:
    """The spelling of the tonic of each state, from its onset on. Keys in `given` keep their names."""
    codes = 2 * states["tonic"] + states["minor"]
    starts = run_starts(codes)
    keys = [(code // 2, bool(code % 2)) for code in codes[starts].tolist()]
    bounds = np.append(onsets[starts], piece.end)
    spelled = _as_written(piece, keys, bounds) if piece.spelled else _inferred(piece, keys, bounds)
    named = {(pitch_class(key.tonic), key.minor): key for key in given}
    runs = zip(keys, spelled, pairwise([*starts.tolist(), len(states)]), strict=True)
    return [named.get(key, guess).tonic for key, guess, run in runs for _ in range(*run)]


def _key_near(tonic: int, minor: bool, signature: int) -> Key:
    return Key(_within_seven(nearest_spelling(tonic, signature + 3 * minor), minor), minor)


def _within_seven(tonic: int, minor: int) -> int:
    """The tonic of the same key with at most seven sharps or flats: F for E sharp."""
    signature = tonic - 3 * minor
    return tonic if abs(signature) <= 7 else tonic - signature + nearest_spelling(pitch_class(signature), 0)


def _as_written(piece: Piece, keys: list[tuple[int, bool]], bounds: np.ndarray) -> list[Key]:
    """Each key as its notes are spelled. A scale is centred two fifths above its signature."""
    onsets, spellings = piece.notes["onset"], piece.notes["spelling"]
    edges = np.searchsorted(onsets, bounds - EPSILON).tolist()
    passages = (spellings[min(low, max(high - 1, 0)) : max(high, 1)] for low, high in pairwise(edges))
    middles = (int(np.sort(passage)[len(passage) // 2]) for passage in passages)
    return [_key_near(*key, middle - 2) for key, middle in zip(keys, middles, strict=True)]


def _inferred(piece: Piece, keys: list[tuple[int, bool]], bounds: np.ndarray) -> list[Key]:
    """The spellings that keep each key near the last, and near the file's signature (C major if none)."""
    choices = [[_key_near(*key, centre) for centre in (-2, 2)] for key in keys]
    signatures = np.array([[key.signature for key in pair] for pair in choices])
    # E flat minor, not D sharp.
    written = piece.measures["signature"][piece.locate(bounds[:-1])[0], None] - 0.1
    remoteness = np.abs(signatures - written) * np.diff(bounds)[:, None] / SETTLING
    jumps = np.abs(signatures[:-1, :, None] - signatures[1:, None, :]).reshape(-1, 4, 1)
    kinds = np.broadcast_to(np.arange(4).reshape(2, 2), (len(jumps), 2, 2))
    path = viterbi(Trellis.lattice(remoteness[..., None], kinds, jumps), np.array([-1.0])).states
    return [pair[choice] for pair, choice in zip(choices, path, strict=True)]
