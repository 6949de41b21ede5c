import numpy as np

from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.full.features import passages, pooled
from chordpath.harmony.full.inputs import BASS, SOUNDING, STRUCK, Inputs, inputs_of


def test_frames_share_a_passage_only_where_their_neighbours_match_too(realise):
    piece = realise("C", "I IV V7 I vi ii6 V  I IV V7 I vi ii V").piece
    bounds = frame_bounds(piece, "onset")
    passage = passages(inputs_of(piece, bounds), np.diff(bounds))
    shared = [(a, b) for b in range(len(passage)) for a in range(b) if passage[a] == passage[b]]
    assert shared == [(2, 9)]  # The next pair hears ii6 against ii, which differ only in the bass.


def test_passages_equal_brute_force():
    random = np.random.default_rng(0)
    sounds, lengths = random.random((2, 12, 40), np.float32).round(), random.choice([0.5, 1.0], 600)
    pitches = sounds[random.integers(2, size=600)]
    frames = [
        (each[:, [SOUNDING, STRUCK, BASS]].tobytes(), n) for each, n in zip(pitches, lengths, strict=True)
    ]
    windows = [tuple([0, 0, *frames, 0, 0][at : at + 5]) for at in range(600)]
    found = passages(Inputs(pitches, None, 0), lengths).tolist()
    assert [*map(found.index, found)] == [*map(windows.index, windows)]
    assert 300 < len(set(found)) < 550


def test_pooled_belief_equals_brute_force():
    random = np.random.default_rng(0)
    nodes = np.array([random.permutation(6)[:3] for _ in range(30)], np.int32)
    belief, passage = random.random(nodes.shape), random.permutation(np.arange(30) % 8)
    expected = [
        [(belief * (nodes == node))[passage == own].sum(axis=1).mean() for node in row]
        for row, own in zip(nodes, passage, strict=True)
    ]
    assert np.allclose(pooled(belief, nodes, passage), expected)
