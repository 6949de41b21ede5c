"""Turn what the caller gave into arrays, or say what is wrong with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_COMPACT = (np.int8, np.uint8, np.int16, np.float32)


class NoPathError(ValueError):
    """Forbidden nodes and arcs leave no complete path."""

    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.level = level

    def __str__(self) -> str:
        return f"the trellis has no complete path: no allowed path reaches level {self.level}"


def numbers(
    name: str, values: ArrayLike, *shapes: tuple[int | str, ...], forbids: bool = False
) -> np.ndarray:
    """Finite `values` in one of `shapes`, where a letter stands for any size. `forbids` admits -inf.

    Small number types are kept, since features and losses are most of a corpus's memory.
    """
    try:
        array = np.asarray(values)
        if array.dtype not in _COMPACT:
            array = array.astype(np.float64, casting="same_kind", copy=False)
    except TypeError, ValueError:
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None
    if not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(f"[{', '.join(map(str, shape))}]" for shape in shapes)
        raise ValueError(f"{name} must have shape {wanted}, not {list(array.shape)}")
    if array.dtype.kind == "f":
        usable = array < np.inf if forbids else np.isfinite(array)
        if not usable.all():
            where = np.argwhere(~usable)[0].tolist()
            rule = "finite or -inf" if forbids else "finite"
            raise ValueError(f"{name} must be {rule}, but holds {array[tuple(where)]} at {where}")
    return array


def vector(name: str, values: ArrayLike, size: int) -> np.ndarray:
    return numbers(name, values, (size,)).astype(np.float64)


def constants(name: str, values: ArrayLike | None, *shapes: tuple[int, ...]) -> np.ndarray:
    """Constant score terms, spread to the first of `shapes`. None means zero."""
    if values is None:
        return np.zeros(shapes[0])
    array = numbers(name, values, *shapes, (), forbids=True)
    return np.broadcast_to(array, shapes[0]).astype(np.float64)


def indices(name: str, values: ArrayLike, shape: tuple[int | str, ...], count: ArrayLike) -> np.ndarray:
    """Whole numbers from 0 to `count` - 1."""
    array = numbers(name, values, shape)
    wrong = (array < 0) | (array >= np.asarray(count))
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        limit = np.broadcast_to(count, array.shape)[wrong][0]
        raise ValueError(f"{name} must hold whole numbers from 0 to below {limit}, not {array[wrong][0]:g}")
    return array.astype(np.int32)


def joined(name: str, parts: Any, sizes: Sequence[int], *row: int, forbids: bool = False) -> np.ndarray:
    """A list of arrays, `sizes[n]` rows in the nth, end to end."""
    if not isinstance(parts, Sequence | np.ndarray) or len(parts) != len(sizes):
        raise ValueError(f"{name} must be a list of {len(sizes)} arrays")
    arrays = [
        numbers(f"{name}[{n}]", parts[n], (size, *row), forbids=forbids) for n, size in enumerate(sizes)
    ]
    return np.concatenate(arrays) if arrays else np.empty((0, *row))


def interval(bounds: ArrayLike) -> tuple[float, float]:
    ends = np.asarray(bounds, np.float64)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"bounds must be (low, high) with low < high, not {bounds!r}")
    return float(ends[0]), float(ends[1])


def choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def count(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _fits(shape: tuple[int, ...], wanted: tuple[int | str, ...]) -> bool:
    return len(shape) == len(wanted) and all(
        isinstance(want, str) or size == want for size, want in zip(shape, wanted, strict=True)
    )
