"""The best path for one vector of weights."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import ArrayLike

from chordpath.kernels import lean
from chordpath.ldp import checks
from chordpath.ldp.trellis import TIE, Trellis
from chordpath.ldp.wiring import Wiring

_LANES = 16  # The targets that one turn of a vectorised loop takes.
_WIDTHS = (2, 3, 4, 6, 8, 12, 16, 20, 24, 32)  # Few states are held in one vector, the first that fits.

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as an argument.


@dataclass(frozen=True, eq=False)
class Path:
    """A path through a trellis of N levels: `states` [N] is the node that it takes on each."""

    states: np.ndarray
    score: float
    # [N] the place in the wiring of the arc by which it leaves each level, or -1. Empty for a uniform table.
    _arcs: np.ndarray = field(repr=False)


def viterbi(trellis: Trellis, theta: ArrayLike) -> Path:
    """Find the path of highest score.

    Of tied paths it takes the lowest last state, then the lowest state before that, and so on.

    Args:
        trellis: N levels with D weights.
        theta: [D] the weights.

    Returns:
        The path, with its `states` [N] and its `score`.

    Raises:
        NoPathError: if every path is forbidden.

    >>> trellis = Trellis.dense([[[1], [0]], [[0], [2]]], [[[0], [-0.5]], [[-0.5], [0]]])
    >>> viterbi(trellis, [1]).states
    array([0, 1])
    """
    return decode(trellis, checks.vector("theta", theta, trellis.dimension))


def decode(trellis: Trellis, theta: np.ndarray, extra: np.ndarray | None = None) -> Path:
    """The best path when the nodes also score `extra`."""
    wiring, states, count = trellis.wiring, trellis.states or 0, trellis.wiring.node[-1]
    best, arc_scores = np.empty(count + _WIDTHS[-1]), trellis.arcs.scores(theta)
    best[count:] = 0  # A vector may be read from the last level.
    scores = trellis.nodes.scores(theta, out=best[:count])
    if extra is not None:
        scores += extra
    path, arcs = np.empty(trellis.levels, np.int64), np.empty(0, np.int64)
    if trellis.uniform and not trellis.shortcut:
        into = arc_scores[wiring.kind[: states * states]].reshape(states, states)
        width = next((width for width in _WIDTHS if width >= states), states + -states % _LANES)
        table, entries = np.full((width, width), -np.inf), np.zeros(width)
        table[:states, :states] = into.T
        if width in _WIDTHS:
            pointers = np.empty((trellis.levels, width), np.uint8)
            score = _by_vectors(table, states, trellis.starts, best, entries, pointers, path, TIE)
            if score > -np.inf:
                return Path(path, score, arcs)
        reached, score = _by_table(table, into, trellis.starts, best, entries, path, TIE)
    else:
        quickest, arcs = trellis.shortcut or wiring, np.empty_like(path)
        room = np.zeros((2, (states or np.diff(wiring.node).max()) + quickest.hubs))
        reached, score = _by_lists(quickest, wiring, arc_scores, trellis.starts, best, *room, path, arcs, TIE)
    if reached < trellis.levels:
        raise checks.NoPathError(trellis.level_in_sequence(reached))
    return Path(path, score, arcs)


def arcs_of(trellis: Trellis, path: Path) -> np.ndarray:
    """[N] the place in `trellis.wiring` of the arc by which the path leaves each level, or -1."""
    if len(path._arcs):
        return path._arcs
    arcs = np.append(path.states[1:], 0) * (trellis.states or 0) + path.states
    arcs[trellis.starts[1:] - 1] = -1
    return arcs


# Going forward, a node's score becomes that of the best path to it, less the best of its level. Going back,
# each step is found again, which is cheaper than noting the best arc into every node. Rounding grows with the
# most that a level's best has gained: the `scale`. Both kernels return the levels reached and the score.


@lean
def _by_lists(
    quickest: Wiring,
    wiring: Wiring,
    arc_scores: np.ndarray,
    starts: np.ndarray,
    best: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    path: np.ndarray,
    arcs: np.ndarray,
    tie: float,
) -> tuple[int, float]:
    score = 0.0
    for k in range(len(starts) - 1):
        node, steps, first, source, kind, hubs, _ = quickest
        begin, end, scale = starts[k], starts[k + 1], 0.0
        for n in range(begin, end):
            size, before = node[n + 1] - node[n], node[n] - node[n - 1]
            slot, kind_shift, row_shift = steps[n - 1, 0], steps[n - 1, 1], steps[n - 1, 2]
            for i in range(before if n > begin else 0):
                values[i] = best[_at(node[n - 1] + i)]
            for i in range(hubs + size if n > begin else 0):
                top = -np.inf
                for a in range(first[_at(slot + i)], first[_at(slot + i + 1)]):
                    row = kind[_at(a + kind_shift)] + row_shift
                    top = _higher(top, values[np.uint32(source[_at(a)])] + arc_scores[_at(row)])
                if i < hubs:
                    values[before + i] = top
                else:
                    entries[_at(i - hubs)] = top
            gain = _settle(best, node[n], size, entries, n > begin)
            if gain == -np.inf:
                return n, gain
            score, scale = score + gain, _higher(scale, abs(gain))

        node, steps, first, source, kind, _, _ = wiring
        path[end - 1] = state = _first_best(best, node[end - 1], tie * scale)
        arcs[end - 1] = -1
        for n in range(end - 2, begin - 1, -1):
            top, chosen, start = -np.inf, 0, node[_at(n)]
            slot, kind_shift, row_shift = steps[_at(n), 0] + state, steps[_at(n), 1], steps[_at(n), 2]
            for a in range(first[_at(slot + 1)] - 1, first[_at(slot)] - 1, -1):
                row = kind[_at(a + kind_shift)] + row_shift
                value = best[_at(start + source[_at(a)])] + arc_scores[_at(row)]
                top = _higher(top, value)
                chosen = a if value >= top - tie * (scale + abs(top)) else chosen
            arcs[n] = chosen
            path[n] = state = source[_at(chosen)]
    return len(path), score


@lean
def _by_table(
    table: np.ndarray,
    into: np.ndarray,
    starts: np.ndarray,
    best: np.ndarray,
    entries: np.ndarray,
    path: np.ndarray,
    tie: float,
) -> tuple[int, float]:
    """When one `table` [source, target] serves every step. `into` is its transpose."""
    size = len(into)
    score = 0.0
    for k in range(len(starts) - 1):
        begin, end, scale = starts[k], starts[k + 1], 0.0
        for n in range(begin, end):
            if n > begin:
                _enter(size, table, best, (n - 1) * size, entries)
            gain = _settle(best, n * size, size, entries, n > begin)
            if gain == -np.inf:
                return n, gain
            score, scale = score + gain, _higher(scale, abs(gain))

        path[end - 1] = state = _first_best(best, (end - 1) * size, tie * scale)
        for n in range(end - 2, begin - 1, -1):
            top, target = -np.inf, _at(state)
            for s in range(size):
                top = _higher(top, best[_at(n * size + s)] + into[target, s])
            top -= tie * (scale + abs(top))
            for s in range(size - 1, -1, -1):
                state = s if best[_at(n * size + s)] + into[target, _at(s)] >= top else state
            path[_at(n)] = state
    return len(path), score


@lean
def _enter(size: int, table: np.ndarray, best: np.ndarray, before: int, entries: np.ndarray) -> None:
    """The best way into each target from the level whose scores start at `before`."""
    for t in range(len(entries)):
        entries[t] = -np.inf
    for s in range(0, size, 4):  # All targets at once, four sources at a time, becomes vector instructions.
        s = min(s, size - 4)
        v0, v1, v2, v3 = best[before + s], best[before + s + 1], best[before + s + 2], best[before + s + 3]
        for t in range(len(entries)):
            one = _higher(v0 + table[s, t], v1 + table[s + 1, t])
            other = _higher(v2 + table[s + 2, t], v3 + table[s + 3, t])
            entries[t] = _higher(entries[t], _higher(one, other))


@lean
def _by_vectors(
    table: np.ndarray,
    size: int,
    starts: np.ndarray,
    scores: np.ndarray,
    last: np.ndarray,
    pointers: np.ndarray,
    path: np.ndarray,
    tie: float,
) -> float:
    """With few states, time goes to waiting for the level before. So the way back is noted meanwhile."""
    score = 0.0
    for k in range(len(starts) - 1):
        begin, end = starts[k], starts[k + 1]
        gained, scale = _forward(table, scores, size, begin, end, pointers, last, tie)
        if not gained > -np.inf:
            return -np.inf
        score += gained
        path[end - 1] = state = _first_best(last, 0, tie * scale)
        for n in range(end - 1, begin, -1):
            path[_at(n - 1)] = state = pointers[_at(n), _at(state)]
    return score


@intrinsic
def _forward(
    _: Any, table: Any, scores: Any, size: Any, begin: Any, end: Any, pointers: Any, last: Any, tie: Any
) -> Any:
    """The loop of `_forward_in_registers` for the width of the table. It gives the score and the scale."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        results = cgutils.alloca_once(builder, ir.DoubleType()), cgutils.alloca_once(builder, ir.DoubleType())
        for width in _WIDTHS:
            with builder.if_then(builder.icmp_signed("==", values[6].nitems, cgutils.intp_t(width))):
                vectors = _forward_in_registers(builder, width, values)
                for result, vector in zip(results, vectors, strict=True):
                    builder.store(builder.extract_element(vector, cgutils.int32_t(0)), result)
        return context.make_tuple(builder, signature.return_type, list(map(builder.load, results)))

    return types.UniTuple(types.float64, 2)(table, scores, size, begin, end, pointers, last, tie), build


def _forward_in_registers(builder: Any, width: int, arguments: list) -> tuple[Any, Any]:
    """Write the forward pass as instructions on vectors, which numba would pass through memory at each level.

    A level's best is taken away one level late, so that nothing waits for it.
    """
    table, scores, size, begin, end, pointers, last, tie = arguments
    vector, lanes, number = ir.VectorType(ir.DoubleType(), width), range(width), cgutils.intp_t

    def place(array: Any, at: Any, kind: Any = vector) -> Any:
        return builder.bitcast(builder.gep(array.data, [at]), kind.as_pointer())

    def shuffled(values: Any, order: Iterable[int]) -> Any:
        return builder.shuffle_vector(values, values, ir.VectorType(cgutils.int32_t, width)(list(order)))

    def everywhere(value: Any) -> Any:
        return shuffled(builder.insert_element(vector(None), value, cgutils.int32_t(0)), [0] * width)

    def highest(first: Any, *others: Any) -> Any:
        if not others:
            return first
        a, b = highest(first, *others[1::2]), highest(*others[::2])
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)

    def magnitude(values: Any) -> Any:
        return highest(values, builder.fneg(values))

    def add_gain(values: Any) -> Any:
        for shift in (2**power for power in range((width - 1).bit_length())):
            values = highest(values, shuffled(values, ((lane + shift) % width for lane in lanes)))
        builder.store(builder.fadd(builder.load(score), values), score)
        builder.store(highest(builder.load(scale), magnitude(values)), scale)
        return values

    rows = [builder.load(place(table, number(source * width)), align=8) for source in lanes]
    first = builder.load(place(scores, builder.mul(begin, size)), align=8)
    is_state = builder.fcmp_ordered("<", vector(list(lanes)), everywhere(builder.sitofp(size, tie.type)))
    first, zeros = builder.select(is_state, first, vector([-np.inf] * width)), vector(None)
    best, score, scale = (cgutils.alloca_once_value(builder, start) for start in (first, zeros, zeros))
    with cgutils.for_range(builder, end, builder.add(begin, number(1))) as loop:
        before = builder.load(best)
        offers = [builder.fadd(shuffled(before, [source] * width), rows[source]) for source in lanes]
        top, own = highest(*offers), builder.load(place(scores, builder.mul(loop.index, size)), align=8)
        builder.store(builder.fadd(top, builder.fsub(own, add_gain(before))), best)
        slack = builder.fmul(everywhere(tie), builder.fadd(builder.load(scale), magnitude(top)))
        bar, chosen = builder.fsub(top, slack), vector([width - 1] * width)
        for source in reversed(lanes[:-1]):
            ties = builder.fcmp_ordered(">=", offers[source], bar)
            chosen = builder.select(ties, vector([source] * width), chosen)
        chosen = builder.fptosi(chosen, ir.VectorType(cgutils.int32_t, width))
        chosen = builder.trunc(chosen, ir.VectorType(cgutils.int8_t, width))
        builder.store(chosen, place(pointers, builder.mul(loop.index, number(width)), chosen.type), align=1)
    final = builder.load(best)
    builder.store(builder.fsub(final, add_gain(final)), place(last, number(0)), align=8)
    return builder.load(score), builder.load(scale)


@lean
def _settle(best: np.ndarray, start: int, size: int, entries: np.ndarray, entered: bool) -> float:
    """Add any `entries` to a level's scores, then take away the highest, which is returned."""
    top = -np.inf
    for i in range(size):
        entries[i] = best[_at(start + i)] + (entries[i] if entered else 0.0)
        top = _higher(top, entries[i])
    for i in range(size):
        best[_at(start + i)] = entries[i] - top
    return top


@lean
def _first_best(best: np.ndarray, start: int, slack: float) -> int:
    state = 0
    while best[start + state] < -slack:
        state += 1
    return state


@lean
def _higher(a: float, b: float) -> float:
    """One instruction, which `max` is not, since it minds NaN."""
    return a if a > b else b


@lean
def _at(index: int) -> np.uint64:
    """An unsigned index spares the test for a negative one."""
    return np.uint64(index)
