from .losses import named_loss as named_loss
