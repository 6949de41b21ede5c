"""What a benchmark reports, and the clock it uses."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from benchmarks.data import MissingDataError


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    beside: str = ""  # The raw measurements, ours and the peer's.

    @property
    def met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        bounds = {"≥": self.at_least, "≤": self.at_most}
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
        value = f"{self.value:,.0f}" if abs(self.value) >= 1000 else f"{self.value:.3g}"
        return f"| {self.name} | {value} | {target}{'' if self.met else ' **missed**'} | {self.beside} |"


def where_present[Item](items: Iterable[Item]) -> Iterator[Item]:
    """What a generator yields until it needs data that is absent, with a row that says so."""
    try:
        yield from items
    except MissingDataError as error:
        print(f"| Left out | | | {error} |", flush=True)


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time of `repeats` calls, child processes included."""

    def clock() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(repeats))
