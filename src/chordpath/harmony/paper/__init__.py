"""The twelve-weight model of Raphael and Nichols, section 4: small enough to read."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
