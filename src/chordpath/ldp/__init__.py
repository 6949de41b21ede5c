"""Linear Dynamic Programming: best paths through a trellis for all weights at once, and training with them.

After Raphael and Nichols, "Linear Dynamic Programming and the Training of Sequence Estimators".
"""

from chordpath.ldp.checks import NoPathError
from chordpath.ldp.decoding import Path, viterbi
from chordpath.ldp.envelope import Envelope, line_search
from chordpath.ldp.example import Example
from chordpath.ldp.training import Step, Training, total_loss, train
from chordpath.ldp.trellis import Trellis

__all__ = [
    "Envelope",
    "Example",
    "NoPathError",
    "Path",
    "Step",
    "Training",
    "Trellis",
    "line_search",
    "total_loss",
    "train",
    "viterbi",
]
