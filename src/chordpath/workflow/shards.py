"""Divide files among jobs so that a change to one file is a change to one job."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from chordpath.workflow.hashes import combined, digest


class Named(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Shard[Item: Named]:
    items: list[Item]
    files: list[Sequence[Path]]  # Of each item.

    @cached_property
    def hashes(self) -> list[dict[str, str]]:
        """For each item, the SHA-256 of each of its files."""
        once = cache(digest)  # The tunes of a book share one file.
        return [{str(path): once(path) for path in paths} for paths in self.files]

    @property
    def hash(self) -> str:
        return combined([self.items, self.hashes])

    def __str__(self) -> str:
        return ", ".join(item.name for item in self.items)


def plan[Item: Named](
    items: Iterable[Item], files: Callable[[Item], Sequence[Path]], size: int
) -> dict[str, Shard[Item]]:
    """Shards of at most `size` items, each named after the bits that its items' name hashes begin with.

    A shard that outgrows `size` splits in two by the next bit, and no other shard changes.
    """
    ordered = sorted(items, key=lambda item: item.name)
    waiting = [("", [(_bits(item.name), item) for item in ordered])]
    shards = {}
    while waiting:
        prefix, members = waiting.pop()
        if len(members) > size and len(prefix) < 64:
            waiting += [(prefix + bit, [m for m in members if m[0][len(prefix)] == bit]) for bit in "10"]
        elif members:
            chosen = [item for _, item in members]
            shards[f"s{prefix}"] = Shard(chosen, [files(item) for item in chosen])
    return shards


def _bits(name: str) -> str:
    return f"{int.from_bytes(hashlib.sha256(name.encode(errors='replace')).digest()[:8]):064b}"
