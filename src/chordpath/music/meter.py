"""Find the bar lines of quantised notes whose file gives no meter, or starts its bars in the wrong place."""

from typing import NamedTuple

import numpy as np

from chordpath.music.accents import STEP, accents

Meter = tuple[int, int]

# All scores are log odds, as the accents are.
BLOCK = 48  # The meter may change every so many steps.
CHANGE = 30.0  # The cost of changing it.
BAR_BONUS = 0.75  # Without it the fewest bar lines would win wherever the accents are weak.
HEAD_START = 5.0  # For what the file says or, if it says nothing, for MIDI's default of 4/4 from time zero.
HABIT = 0.75  # For that default again in each block, since a repeated figure is not fresh evidence.
CANDIDATES: tuple[Meter, ...] = ((4, 4), (3, 4), (3, 8), (9, 8), (5, 4))  # 4/4 stands for 2/4 and 2/2.


class Grid(NamedTuple):
    meter: Meter
    phase: int  # Steps from time zero to the first bar line.

    @property
    def steps(self) -> int:
        return round(bar_length(self.meter) / STEP)


def bar_length(meter: Meter) -> float:
    return 4 * meter[0] / meter[1]


def pickup_length(notes: np.ndarray, meter: Meter, likely: float = 0.0) -> float:
    """Where the first full bar starts. It takes clear evidence to overrule zero or `likely`."""
    return STEP * _phase(accents(notes), meter, round(likely / STEP))


def _phase(strength: np.ndarray, meter: Meter, likely: int = 0) -> int:
    steps = Grid(meter, 0).steps
    if steps * STEP != bar_length(meter) or len(strength) <= steps:
        return 0
    bars, phases, places = len(strength) / steps, np.arange(steps), np.arange(len(strength)) % steps
    scores = bars * np.bincount(places, strength) / np.bincount(places)
    # Half a bar is easily mistaken for a whole one, and long pickups are rare.
    doubt = HEAD_START + bars * np.select([2 * phases == steps, 2 * phases > steps], [2.0, 1.0], 0.3)
    doubt[[0, likely % steps]] = 0
    return int(np.argmax(scores - doubt))


def inferred_meters(notes: np.ndarray) -> dict[float, Meter]:
    """The meter from each time on. Each time is a bar line, except that zero may start a pickup."""
    strength = accents(notes)
    grids = [Grid(meter, phase) for meter in CANDIDATES for phase in range(Grid(meter, 0).steps)]
    blocks = -(-len(strength) // BLOCK)
    scores = np.zeros((blocks, len(grids)))
    for index, grid in enumerate(grids):
        lines = np.arange(grid.phase, len(strength), grid.steps)
        scores[:, index] = np.bincount(lines // BLOCK, strength[lines] + BAR_BONUS, blocks)
    usual = np.array(
        [(grid.phase == 0) + (grid.meter == (4, 4)) - (2 * grid.phase > grid.steps) for grid in grids]
    )
    scores += HABIT * usual
    scores[0] += HEAD_START / 2 * usual
    path = _best_path(scores)
    starts = np.flatnonzero(np.diff(path, prepend=-1)).tolist()
    meters = {}
    for start, stop in zip(starts, [*starts[1:], blocks], strict=True):
        grid = grids[path[start]]
        phase = grid.phase if start else _phase(strength[: stop * BLOCK], grid.meter)
        line = start * BLOCK + (phase - start * BLOCK) % grid.steps
        meter = (6, 8) if grid.meter == (3, 4) and _is_compound(strength[line : stop * BLOCK]) else grid.meter
        meters[line * STEP] = meter
    return {0.0: next(iter(meters.values()))} | meters


def _best_path(scores: np.ndarray) -> np.ndarray:
    """The grid of each block that gives the highest total, less `CHANGE` for each change."""
    totals = scores.copy()
    for block in range(1, len(scores)):
        totals[block] += np.maximum(totals[block - 1], totals[block - 1].max() - CHANGE)
    path = totals.argmax(axis=1)
    for block in reversed(range(len(scores) - 1)):
        if totals[block, path[block + 1]] >= totals[block].max() - CHANGE:
            path[block] = path[block + 1]
    return path


def _is_compound(strength: np.ndarray) -> bool:
    """Whether bars of twelve steps fall into two beats rather than three."""
    return bool(strength[6::12].sum() > (strength[4::12].sum() + strength[8::12].sum()) / 2)
