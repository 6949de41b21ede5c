"""Observable operator models of symbol sequences (Jaeger 1998). Nothing here knows any music."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
