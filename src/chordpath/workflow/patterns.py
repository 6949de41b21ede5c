"""Choose pieces by name, with the patterns of config.yaml."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from chordpath.files import InputError


def matching(names: Collection[str], patterns: Iterable[str], key: str) -> set[str]:
    """The names that equal a pattern, match it as a glob, or lie in the folder that it names.

    A pattern that matches nothing is a slip of the pen, and would put a test piece into training.
    """
    chosen: set[str] = set()
    for pattern in patterns:
        plain = str(PurePosixPath(pattern))
        found = {name for name in names if f"{name}/".startswith(f"{plain}/") or fnmatchcase(name, plain)}
        if not found:
            raise InputError(
                f"{key}: {pattern!r} matches no piece; names look like {min(names, default='')!r}"
            )
        chosen |= found
    return chosen
