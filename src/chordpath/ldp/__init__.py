"""Linear Dynamic Programming: best paths through a trellis for all weights at once, and training with them.

After Raphael and Nichols, "Linear Dynamic Programming and the Training of Sequence Estimators".
"""

from chordpath.ldp.checks import NoPathError
from chordpath.ldp.decoding import Path, viterbi
from chordpath.ldp.estimator import Estimator
from chordpath.ldp.example import Example
from chordpath.ldp.regions import BudgetError, Regions, Survivors, region_search, search_tree
from chordpath.ldp.search import Envelope, line_search, paths_by_level
from chordpath.ldp.training import Step, Training, total_loss, train
from chordpath.ldp.trellis import Trellis

__all__ = [
    "BudgetError",
    "Envelope",
    "Estimator",
    "Example",
    "NoPathError",
    "Path",
    "Regions",
    "Step",
    "Survivors",
    "Training",
    "Trellis",
    "line_search",
    "paths_by_level",
    "region_search",
    "search_tree",
    "total_loss",
    "train",
    "viterbi",
]
