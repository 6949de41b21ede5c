"""The twelve-weight model of Raphael and Nichols, section 4: small enough to read."""

from chordpath.harmony.paper.scorer import PaperScorer

__all__ = ["PaperScorer"]
