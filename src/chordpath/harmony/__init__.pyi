from .analyser import label_piece as label_piece
from .analyser import style_of as style_of
from .fitting.fine_tuning import fine_tune as fine_tune
from .losses import named_loss as named_loss
from .pins import unmet_pins as unmet_pins
