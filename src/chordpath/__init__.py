"""Keys and Roman numerals of a piece, as the best path through a trellis.

A package's public names are listed in its `__init__.pyi`, and each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
