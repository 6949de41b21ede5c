"""Keys and Roman numerals of a piece, as the best path through a trellis."""

from typing import TYPE_CHECKING, Any

from chordpath.files import InputError

if TYPE_CHECKING:
    from chordpath.analysis import Analysis, analyze

__all__ = ["Analysis", "InputError", "analyze"]


def __getattr__(name: str) -> Any:
    """Load the music side on first use, so that `chordpath.ldp` and `chordpath.oom` do without it."""
    if name not in __all__:
        raise AttributeError(f"module 'chordpath' has no attribute {name!r}")
    import chordpath.analysis

    return getattr(chordpath.analysis, name)
