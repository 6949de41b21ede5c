"""Which pieces train, validate and test."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from chordpath.corpora.duplicates import Pair
from chordpath.files import InputError

SPLITS = ("training", "validation", "test")


def hash_split(name: str, seed: int = 0) -> float:
    """A number from 0 to 1 that is the same for a name on every machine."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{name}".encode()).digest()[:6]) / 2**48


def matching(names: Collection[str], patterns: Iterable[str], setting: str) -> set[str]:
    """The names that equal a pattern, match it as a glob, or lie in the folder that it names.

    A pattern that matches nothing is an error in `setting`: such a slip could put a test piece into training.
    """
    chosen: set[str] = set()
    for pattern in patterns:
        plain = str(PurePosixPath(pattern))
        found = {name for name in names if f"{name}/".startswith(f"{plain}/") or fnmatchcase(name, plain)}
        if not found:
            example = min(names, default="")
            raise InputError(f"{setting}: {pattern!r} matches no piece; names look like {example!r}")
        chosen |= found
    return chosen


def assign(
    own: Mapping[str, str],
    *,
    validation: float = 0.1,
    test: float = 0.1,
    lists: Mapping[str, Sequence[str]] | None = None,
    seed: int = 0,
) -> dict[str, str]:
    """The split of each name: the one whose list names it, else its corpus's `own`, else one by `hash_split`.

    The lists hold names, folders or patterns such as `chorales/*`.
    """
    if min(validation, test) < 0 or validation + test > 1:
        raise InputError(f"validation ({validation}) and test ({test}) are not shares of one whole")
    listed: dict[str, str] = {}
    for split, patterns in (lists or {}).items():
        if split not in SPLITS:
            raise InputError(f"{split!r} is not a split: choose from {', '.join(SPLITS)}")
        for name in sorted(matching(own, patterns, split)):
            if listed.setdefault(name, split) != split:
                raise InputError(f"{name} is in both the {listed[name]} and the {split} list")

    def drawn(name: str) -> str:
        number = hash_split(name, seed)
        return "test" if number < test else "validation" if number < test + validation else "training"

    return {name: listed.get(name) or split or drawn(name) for name, split in own.items()}


def leaks(splits: Mapping[str, str], pairs: Iterable[Pair]) -> dict[str, str]:
    """The pieces to leave out, each with a held-out piece that holds the same music.

    Validation pieces set weights too, so those with the music of a test piece go as well.
    """
    rank = {name: SPLITS.index(split) for name, split in splits.items() if split}
    return {
        name: twin
        for pair in pairs
        for name, twin in (pair[:2], pair[1::-1])
        if name in rank and rank[name] < rank.get(twin, 0)
    }


def folds(names: Iterable[str], count: int, pairs: Iterable[Pair] = (), seed: int = 0) -> dict[str, int]:
    """A fold from 0 to `count` - 1 for each name. Folds are even, and the same music shares one."""
    groups = {name: [name] for name in names}
    for name, other, _ in pairs:
        if name in groups and other in groups and groups[name] is not groups[other]:
            small, large = sorted((groups[name], groups[other]), key=len)
            large += small
            groups.update(dict.fromkeys(small, large))
    distinct = list({id(group): group for group in groups.values()}.values())
    if not 2 <= count <= len(distinct):
        raise InputError(f"cannot make {count} folds of {len(distinct)} different pieces")
    sizes, fold_of = Counter(dict.fromkeys(range(count), 0)), {}
    for group in sorted(distinct, key=lambda group: (-len(group), hash_split(min(group), seed))):
        fold = min(sizes, key=sizes.__getitem__)
        sizes[fold] += len(group)
        fold_of.update(dict.fromkeys(group, fold))
    return fold_of
