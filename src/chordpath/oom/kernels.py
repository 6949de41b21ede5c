"""Every compiled loop of the package, with all that it calls: `chordpath.kernels` says why they share a file.

A compiler leaves a loop of 7 or 32 steps scalar when it does not know the length. The few intrinsics here say
outright that 64 bytes move at once; LLVM maps that onto whatever the processor has.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import DTypeLike

from chordpath.kernels import lean

# Codes that stand for no symbol.
GAP = -1  # A missing value: one step passes.
UNKNOWN = -2  # A symbol that the model has not seen.
START = -3  # A sequence begins.
CUT = -4  # A stretch begins whose past was cut off.

RUNAWAY = 1e4  # Predictions that sum to this mean that the state is lost.
TINY = 1e-100
STRIDE = 8  # Steps between two looks at whether a vector needs rescaling.
UNDERFLOW = 1e-250
BLOCK = 512  # The backward pass restarts this often, so that the forward states stay in the cache.
BEAM = np.float32(1e-5)  # In a whole string, less likely states are not followed.
BYTES = 64
ROWS = 4  # A product sums this many rows at a time, so that no sum waits for another.

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as an argument.


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Zeros whose rows are padded to whole vectors and start on a cache line."""
    size = np.dtype(dtype).itemsize
    shape = (*shape[:-1], shape[-1] + -shape[-1] % (BYTES // size))
    raw = np.zeros(math.prod(shape) * size + BYTES, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % BYTES)


def padded(matrices: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """A stack of matrices in the layout that `multiply` reads."""
    count, rows, columns = matrices.shape
    table = zeros((count, rows + -rows % ROWS, columns), dtype)
    table[:, :rows, :columns] = matrices
    return table


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.lanes = dtype, BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    array, index = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    where = [context.cast(builder, part, given, types.intp) for part, given in parts]
    view = context.make_array(array)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array, view, where)
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Vector(array.dtype).lanes)


@intrinsic
def nothing(_: Any, array: Any) -> Any:
    vector = Vector(array.dtype)
    return vector(array), lambda context, *_: context.get_constant_null(vector)


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values, signature.return_type), align=1)


@intrinsic
def entry(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for negative indices."""
    return array.dtype(array, index), _load


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return Vector(array.dtype)(array, index), _load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return types.void(array, index, vector), build


def _everywhere(builder: Any, like: Any, number: Any) -> Any:
    first = builder.insert_element(like, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, like.type.count)(None))


@intrinsic
def add(_: Any, vector: Any, factor: Any, other: Any) -> Any:
    """`vector + factor * other`, where the factor is a number or a vector."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        base, times, term = values
        times = times if factor == vector else _everywhere(builder, base, times)
        return builder.fadd(base, builder.fmul(times, term, flags=["fast"]), flags=["fast"])

    return vector(vector, vector if factor == vector else vector.dtype, other), build


@intrinsic
def higher(_: Any, vector: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return vector(vector, other), build


@intrinsic
def shifted(_: Any, vector: Any, number: Any) -> Any:
    """`vector + number`. Unlike `add`, it is safe with infinities."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fadd(values[0], _everywhere(builder, *values))

    return vector(vector, vector.dtype), build


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, index), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        element = values[0].type.element
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f{vector.dtype.bitwidth}"
        kind = ir.FunctionType(element, [element, values[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [element(0), values[0]], fastmath=["fast"])

    return vector.dtype(vector), build


@lean
def multiply(
    vectors: np.ndarray,
    source: int,
    table: np.ndarray,
    which: int,
    scale: float,
    out: np.ndarray,
    target: int,
) -> float:
    """Set `out[target] = scale * vectors[source] @ table[which]`, and return its sum."""
    sums, step = nothing(out), lanes(out)
    wide = table.shape[2] - table.shape[2] % (4 * step) if table.shape[1] > 2 * ROWS else 0
    for j in range(0, wide, 4 * step):  # Four vectors of a row at a time read a large table in its order.
        a = b = c = d = nothing(out)
        for i in range(table.shape[1]):
            factor = entry(vectors, (source, i))
            a = add(a, factor, load(table, (which, i, j)))
            b = add(b, factor, load(table, (which, i, j + step)))
            c = add(c, factor, load(table, (which, i, j + 2 * step)))
            d = add(d, factor, load(table, (which, i, j + 3 * step)))
        for k, result in enumerate((a, b, c, d)):
            store(out, (target, j + k * step), add(nothing(out), scale, result))
            sums = add(sums, scale, result)
    for j in range(wide, table.shape[2], step):
        a = b = c = d = nothing(out)
        for i in range(0, table.shape[1], ROWS):
            a = add(a, entry(vectors, (source, i)), load(table, (which, i, j)))
            b = add(b, entry(vectors, (source, i + 1)), load(table, (which, i + 1, j)))
            c = add(c, entry(vectors, (source, i + 2)), load(table, (which, i + 2, j)))
            d = add(d, entry(vectors, (source, i + 3)), load(table, (which, i + 3, j)))
        result = add(nothing(out), scale, add(add(a, 1, b), 1, add(c, 1, d)))
        store(out, (target, j), result)
        sums = add(sums, 1, result)
    return total(sums)


@lean
def times(vector: Any, table: np.ndarray, which: int) -> Any:
    """`vector @ table[which]`, where a row is a single vector."""
    a = b = c = d = nothing(table)
    for i in range(0, lanes(table), ROWS):
        if i < table.shape[1]:
            a = add(a, lane(vector, i), load(table, (which, i, 0)))
            b = add(b, lane(vector, i + 1), load(table, (which, i + 1, 0)))
            c = add(c, lane(vector, i + 2), load(table, (which, i + 2, 0)))
            d = add(d, lane(vector, i + 3), load(table, (which, i + 3, 0)))
    return add(add(a, 1, b), 1, add(c, 1, d))


@lean
def dot(left: np.ndarray, row: int, right: np.ndarray, other: int) -> float:
    sums = nothing(left)
    for j in range(0, left.shape[1], lanes(left)):
        sums = add(sums, load(left, (row, j)), load(right, (other, j)))
    return total(sums)


@lean
def add_outer(
    table: np.ndarray, which: int, scale: float, left: np.ndarray, row: int, right: np.ndarray, other: int
) -> None:
    """`table[which] += scale * outer(left[row], right[other])`"""
    for j in range(0, table.shape[2], lanes(table)):
        term = add(nothing(table), scale, load(right, (other, j)))
        for i in range(table.shape[1]):
            store(table, (which, i, j), add(load(table, (which, i, j)), entry(left, (row, i)), term))


@lean
def _predict(
    pair: np.ndarray, now: int, mass: float, predictor: np.ndarray, floors: np.ndarray, chances: np.ndarray
) -> float:
    """Put running sums of the predictions in `chances[0]`, floored ones in `chances[1]`; return the total."""
    multiply(pair, now, predictor, 0, 1 / mass, chances, 0)
    if floors[0]:
        for a in range(len(floors)):
            p = chances[0, a]
            chances[1, a] = (p + np.sqrt(p * p + 4 * floors[a] ** 2)) / 2 + floors[a] ** 2 / RUNAWAY
        whole = 0.0
        for a in range(len(floors)):
            whole += chances[1, a]
            chances[0, a] = whole
    return chances[0, len(floors) - 1]


@lean
def follow(
    operators: np.ndarray,
    predictor: np.ndarray,
    unions: np.ndarray,
    own_states: np.ndarray,
    floors: np.ndarray,
    codes: np.ndarray,
    draws: np.ndarray,
    pair: np.ndarray,
    chances: np.ndarray,
    states: np.ndarray,
) -> float:
    # The state is pair[now] / mass: dividing a step late keeps the division off the critical path.
    symbols = len(floors)
    bits, product, mass = 0.0, 1.0, 1.0
    for t in range(len(codes) + 1):
        now, then = t & 1, ~t & 1
        whole = _predict(pair, now, mass, predictor, floors, chances)
        if not 0 < whole < RUNAWAY:
            for i in range(pair.shape[1]):
                pair[now, i] = own_states[GAP, i]
            mass = 1.0
            whole = _predict(pair, now, mass, predictor, floors, chances)
        if t == len(codes):
            break
        if len(draws):
            drawn, bar = 0, draws[t] * whole
            for a in range(symbols - 1):
                drawn += chances[0, a] <= bar
            codes[t] = drawn
        event = codes[t] if codes[t] >= 0 else codes[t] + len(operators)
        chance = mass = multiply(pair, now, operators, event, 1 / mass, pair, then)
        if floors[0]:
            chance, noise = 0.0, 0.0
            if event < symbols:
                chance, noise = chances[1, event] / whole, 8 * floors[event] ** 2
            else:
                for a in range(symbols):
                    chance += unions[event - symbols, a] * chances[1, a] / whole
            trust = max(mass, 0.0) / (2 * whole - 1 if codes[t] > START and whole > 1 else 1)
            scale = mass * mass + noise
            for j in range(0, pair.shape[1], lanes(pair)):
                kept = add(nothing(pair), trust / scale, load(pair, (then, j)))
                store(
                    pair,
                    (then, j),
                    add(kept, 1 - trust * mass / scale, load(own_states, (event, j))),
                )
            mass = 1.0
        if not mass > TINY:
            for i in range(pair.shape[1]):
                pair[then, i] = own_states[event, i]
            chance, mass = max(chance, 0.0), 1.0
        product *= chance
        if product < TINY:
            bits, product = bits - np.log2(product), 1.0
        for i in range(states.shape[1] if len(states) else 0):
            states[t, i] = pair[then, i] / mass
    return max(bits - np.log2(product), 0.0)


@lean
def multiply_out(forward: np.ndarray, reverse: np.ndarray, codes: np.ndarray, ends: np.ndarray) -> float:
    """Multiply from both ends toward the middle, so that one product works while the other waits.

    Gives NaN where it cannot tell a probability of zero from one lost to rounding.
    """
    bits, events, half = 0.0, len(forward), len(codes) // (2 * STRIDE) * STRIDE
    small = forward.shape[2] == lanes(forward)  # Then each whole vector stays in a register.
    for start in range(0, half, STRIDE):
        state, functional = load(ends, (0, 0)), load(ends, (2, 0))
        ahead = behind = 1.0
        for t in range(start, start + STRIDE):
            a, b = entry(codes, (t,)), entry(codes, (len(codes) - 1 - t,))
            a, b = a if a >= 0 else a + events, b if b >= 0 else b + events
            if small:
                state, functional = times(state, forward, a), times(functional, reverse, b)
            else:
                ahead = multiply(ends, t & 1, forward, a, 1.0, ends, ~t & 1)
                behind = multiply(ends, 2 + (t & 1), reverse, b, 1.0, ends, 2 + (~t & 1))
        if small:
            store(ends, (0, 0), state)
            store(ends, (2, 0), functional)
            ahead, behind = total(state), total(functional)
        if not ahead * abs(behind) > 1e-60:
            if not ahead * abs(behind) > UNDERFLOW:
                return np.nan
            bits -= np.log2(ahead * abs(behind))
            for i in range(ends.shape[1]):
                ends[0, i] /= ahead
                ends[2, i] /= abs(behind)
    middle = codes[half : len(codes) - half]
    for t in range(len(middle)):
        multiply(ends, t & 1, forward, middle[t] % events, 1.0, ends, ~t & 1)
    chance = dot(ends, len(middle) & 1, ends, 2)
    return bits - np.log2(chance) if chance > UNDERFLOW else np.nan


@lean
def likeliest_path(
    moves: np.ndarray, emissions: np.ndarray, codes: np.ndarray, best: np.ndarray, path: np.ndarray
) -> bool:
    """Viterbi, on logarithms. The state after a sequence's end is summed out. False if there is no path."""
    events, dim = emissions.shape
    for t in range(len(codes)):
        event = codes[t] if codes[t] >= 0 else codes[t] + events
        for j in range(0, best.shape[1], lanes(best)):
            top = load(moves, (event, 0, j))
            if codes[t] > START:
                top = shifted(top, entry(best, (t, 0)))
                for i in range(1, dim):
                    top = higher(top, shifted(load(moves, (event, i, j)), entry(best, (t, i))))
            store(best, (t + 1, j), top)
    state = 0
    for t in range(len(codes) - 1, -1, -1):
        event, highest, after = codes[t] if codes[t] >= 0 else codes[t] + events, -np.inf, state
        last = t + 1 == len(codes) or codes[t + 1] <= START
        for i in range(dim if codes[t] > START else 0):
            value = entry(best, (t, i)) + (
                entry(emissions, (event, i)) if last else entry(moves, (event, i, after))
            )
            highest, state = value if value > highest else highest, i if value > highest else state
        if codes[t] > START and highest == -np.inf:
            return False
        path[t] = state
    return True


@lean
def expect(
    forward: np.ndarray,
    backward: np.ndarray,
    sums: np.ndarray,
    codes: np.ndarray,
    pasts: np.ndarray,
    futures: np.ndarray,
    masses: np.ndarray,
    sampled: np.ndarray,
) -> None:
    dim, events = sampled.shape[1], len(forward)
    one = np.float32(1)
    for start in range(0, len(codes), BLOCK):
        length = min(BLOCK, len(codes) - start)
        for i in range(dim):
            futures[length, i] = 1
        # The two passes share a loop, so that one works while the other waits for its last result.
        ahead = behind = one
        for t in range(length):
            u = length - 1 - t
            a, b = codes[start + t], codes[start + u]
            ahead = multiply(pasts, t, forward, a if a >= 0 else a + events, one / ahead, pasts, t + 1)
            behind = multiply(futures, u + 1, backward, b if b >= 0 else b + events, one / behind, futures, u)
            masses[t + 1] = ahead
        for t in range(length):
            a = codes[start + t]
            weight = one / (masses[t] * dot(pasts, t + 1, futures, t + 1))
            add_outer(sums, a if a >= 0 else a + events, weight, pasts, t, futures, t + 1)
            for i in range(dim if len(sampled) and t % 8 == 0 else 0):
                sampled[(start + t) // 8, i] = futures[t, i]
        for i in range(dim):
            pasts[0, i] = pasts[length, i] / ahead


@lean
def find_words(
    codes: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    longest: int,
    found: np.ndarray,
) -> None:
    past = future = room = 0
    for t in range(len(codes)):
        found[0, t] = past
        past = forward[past, codes[t]] if codes[t] >= 0 else 0
        u = len(codes) - 1 - t
        found[2, u] = future
        future, room = (backward[future, codes[u]], room + 1) if codes[u] >= 0 else (0, 0)
        found[1, u] = future if room > longest else -1


@lean
def count_words(
    codes: np.ndarray,
    before: np.ndarray,
    onward: np.ndarray,
    _: np.ndarray,
    hankel: np.ndarray,
    seen: np.ndarray,
) -> None:
    for t in range(len(codes)):
        if onward[t] >= 0:
            hankel[before[t], onward[t]] += 1
            seen[before[t], codes[t]] = True


@lean
def add_futures(
    codes: np.ndarray,
    before: np.ndarray,
    onward: np.ndarray,
    after: np.ndarray,
    rows: np.ndarray,
    futures: np.ndarray,
    sums: np.ndarray,
) -> None:
    for t in range(len(codes)):
        if onward[t] >= 0:
            row = rows[before[t], codes[t]]
            for j in range(0, sums.shape[1], lanes(sums)):
                store(sums, (row, j), add(load(sums, (row, j)), 1, load(futures, (after[t], j))))


Triple = tuple[np.ndarray, np.ndarray, np.ndarray]


class Trail(NamedTuple):
    """What the forward pass over one string leaves for the backward pass."""

    states: np.ndarray  # Those that were followed, position after position.
    weights: np.ndarray  # The probability of each, given the symbols so far.
    edges: np.ndarray  # [position + 1] where each position's states begin.
    scales: np.ndarray  # [position] one over the probability of the symbol.
    vectors: np.ndarray  # [2, state] working space.

    @classmethod
    def of(cls, length: int, dim: int) -> "Trail":
        states, weights = np.empty(length * dim + 1, np.uint16), np.empty(length * dim + 1, np.float32)
        edges, scales = np.empty(length + 1, np.uint64), np.empty(length, np.float32)
        return cls(states, weights, edges, scales, zeros((2, dim), np.float32))


@lean
def expect_strings(
    model: Triple, counts: Triple, codes: np.ndarray, spans: np.ndarray, trail: Trail, bits: np.ndarray
) -> int:
    """Write the `bits` of each whole string, and add to any `counts`. Return how many states were followed.

    Both triples are starts [1, state], emissions [symbol, state] and moves [symbol or 1, from, to], and the
    counts of moves are yet to be multiplied by the moves. States less likely than `BEAM` are not followed,
    which in a sparse model is nearly all of them.
    """
    dim, followed = model[0].shape[1], 0
    for s in range(len(spans)):
        string = codes[spans[s, 0] : spans[s, 1]]
        # Each call is compiled in place, and so for its own constant size.
        if dim == 32:
            bits[s] = _expect_string(32, model, counts, string, trail)
        elif dim == 64:
            bits[s] = _expect_string(64, model, counts, string, trail)
        else:
            bits[s] = _expect_string(dim, model, counts, string, trail)
        followed += np.int64(trail.edges[len(string)])  # type: ignore[assignment]
    return followed


@lean
def _expect_string(dim: int, model: Triple, counts: Triple, string: np.ndarray, trail: Trail) -> float:
    (starts, emissions, moves), (started, emitted, moved) = model, counts
    states, weights, edges, scales, vectors = trail
    step, kept, bits, product = lanes(vectors), np.uint64(0), 0.0, 1.0
    for j in range(0, dim, step):
        store(vectors, (0, j), load(starts, (0, j)))
    for t in range(len(string)):
        sums, symbol, table = nothing(vectors), string[t], min(string[t], len(moves) - 1)
        for j in range(0, dim, step):
            joint = add(nothing(vectors), load(vectors, (0, j)), load(emissions, (symbol, j)))
            store(vectors, (0, j), joint)
            sums = add(sums, 1, joint)
        chance = total(sums)
        edges[t], scales[t], product = kept, np.float32(1) / chance, product * chance
        if product < TINY:
            bits, product = bits - np.log2(product), 1.0
        first, scale = kept, scales[t]
        for j in range(0, dim, step):
            for i in range(j, j + step if total(load(vectors, (0, j))) * scale > BEAM else j):
                states[kept], weights[kept] = i, (weight := entry(vectors, (0, i)) * scale)
                kept += np.uint64(weight > BEAM)
        for j in range(0, dim if t + 1 < len(string) else 0, 2 * step):
            a = b = nothing(vectors)
            for k in range(first, kept):
                a = add(a, weights[k], load(moves, (table, states[k], j)))
                b = add(b, weights[k], load(moves, (table, states[k], j + step)))
            store(vectors, (0, j), a)
            store(vectors, (0, j + step), b)
    edges[len(string)] = kept

    # Going back, the two vectors take turns to hold the likelihood of the rest of the string from each state.
    for t in range(len(string) - 1 if len(started) else -1, -1, -1):
        symbol, table, now, later = np.uint64(string[t]), min(string[t], len(moves) - 1), t & 1, ~t & 1
        for j in range(0, dim, step):
            store(vectors, (now, j), nothing(vectors))
        for k in range(edges[t], edges[t + 1]):
            i, weight, onward = states[k], weights[k], np.float32(1)
            if t + 1 < len(string):
                sums = nothing(vectors)
                for j in range(0, dim, step):
                    rest = load(vectors, (later, j))
                    sums = add(sums, load(moves, (table, i, j)), rest)
                    store(moved, (table, i, j), add(load(moved, (table, i, j)), weight, rest))
                onward = total(sums)
            vectors[now, i] = onward * scales[t] * emissions[symbol, i]
            emitted[symbol, i] += weight * onward
            if t == 0:
                started[0, i] += weight * onward
    return bits - np.log2(product)
