"""Observable operator models of symbol sequences (Jaeger 1998). Nothing here knows any music."""

from chordpath.oom.algebra import equivalence, equivalent, minimise, validity, word_probabilities
from chordpath.oom.continuous import ContinuousOOM, binned, to_bins
from chordpath.oom.counting import OnlineLearner
from chordpath.oom.events import characteristic_events, fingerprint, interpretable
from chordpath.oom.hmm import from_hmm, to_hmm
from chordpath.oom.learning import learn
from chordpath.oom.model import OOM
from chordpath.oom.process import from_process

__all__ = [
    "OOM",
    "ContinuousOOM",
    "OnlineLearner",
    "binned",
    "characteristic_events",
    "equivalence",
    "equivalent",
    "fingerprint",
    "from_hmm",
    "from_process",
    "interpretable",
    "learn",
    "minimise",
    "to_bins",
    "to_hmm",
    "validity",
    "word_probabilities",
]
