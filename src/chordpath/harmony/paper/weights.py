"""The paper's sixteen terms, and the twelve free weights that set them.

The four counts of a metrical position have weights that sum to zero, and so have the three motions:
the last of each group is minus the sum of the others.
"""

import numpy as np

from chordpath.harmony.paper.features import POSITIONS

ROLES = ("root", "chord", "scale", "outside")
MOVES = ("modulation", "up_a_fifth", "down_a_fifth", "other_motion")
TERMS = (*(f"{position}_{role}" for position in POSITIONS for role in ROLES), *MOVES)
FREE_TERMS = tuple(term for term in TERMS if not term.endswith(("outside", "other_motion")))

# [16, 12]: the terms' weights are BASIS @ theta, and so a trellis's features are the terms @ BASIS.
BASIS = np.kron(np.eye(4), np.vstack([np.eye(3), -np.ones(3)])).astype(int)
BASIS[TERMS.index("other_motion"), FREE_TERMS.index("modulation")] = 0

_PLACES = ("on the downbeat", "on another beat", "off the beat or held over")


def random_weights(seed: int) -> np.ndarray:
    """[12] sixteen normal weights, moved to the nearest point where their groups sum to zero."""
    return np.linalg.pinv(BASIS).round(12) @ np.random.default_rng(seed).normal(size=len(TERMS))


def named_weights(theta: np.ndarray) -> dict[str, float]:
    """All sixteen weights."""
    return dict(zip(TERMS, (BASIS @ theta).tolist(), strict=True))


def weights_in_words(theta: np.ndarray) -> list[str]:
    *notes, (modulation, up, down, other) = (BASIS @ theta).reshape(4, 4)
    return [
        *(
            f"A note {place} scores {root:+.2f} as the chord's root, {chord:+.2f} as another of its tones, "
            f"{scale:+.2f} elsewhere in the scale and {outside:+.2f} outside it."
            for place, (root, chord, scale, outside) in zip(_PLACES, notes, strict=True)
        ),
        f"A change of key scores {modulation:+.2f}.",
        f"Within a key, the root moving up a fifth scores {up:+.2f}, down a fifth {down:+.2f} "
        f"and any other change of chord {other:+.2f}. Keeping the chord scores nothing.",
    ]
