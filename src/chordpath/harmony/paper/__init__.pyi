from .scorer import PaperScorer as PaperScorer
from .scorer import label_set as label_set
from .training import train_paper as train_paper
from .weights import named_weights as named_weights
from .weights import random_weights as random_weights
from .weights import weights_in_words as weights_in_words
