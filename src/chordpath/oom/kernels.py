"""Every compiled loop of the package, with all that it calls: `chordpath.kernels` says why they share a file.

A compiler leaves a loop of 7 or 32 steps scalar when it does not know the length. The few intrinsics here say
outright that 64 bytes move at once; LLVM maps that onto whatever the processor has.
"""

import math
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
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
GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread evenly from 0 to 1, and serve as random draws.
BYTES = 64
ROWS = 4  # A product sums this many rows at a time, so that no sum waits for another.

# Their stubs count the typing context as an argument.
intrinsic: Any = extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros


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
    """So many blocks of 64 bytes, held in registers."""

    def __init__(self, dtype: types.Float, blocks: int = 1) -> None:
        self.dtype, self.lanes, self.blocks = dtype, BYTES * 8 // dtype.bitwidth, blocks
        super().__init__(f"Vector({dtype}, {blocks})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        block = ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes)
        super().__init__(manager, vector, ir.ArrayType(block, vector.blocks))


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    array, index = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    where = [context.cast(builder, part, given, types.intp) for part, given in parts]
    view = context.make_array(array)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array, view, where)
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values, signature.return_type), align=1)


def _blocks(builder: Any, value: Any, like: Any) -> list:
    """The blocks of a vector, or those of a vector `like` another that holds a number in every lane."""
    if value.type == like.type:
        return cgutils.unpack_tuple(builder, value)
    block = like.type.element
    first = builder.insert_element(block(None), value, cgutils.int32_t(0))
    places = ir.VectorType(cgutils.int32_t, block.count)(None)
    return [builder.shuffle_vector(first, first, places)] * like.type.count


def _blockwise(operation: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        blocks = zip(*(_blocks(builder, value, values[0]) for value in values), strict=True)
        return cgutils.pack_array(builder, [operation(builder, *operands) for operands in blocks])

    return build


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Vector(array.dtype).lanes)


@intrinsic
def nothing(_: Any, array: Any) -> Any:
    vector = Vector(array.dtype)
    return vector(array), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def entry(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for negative indices."""
    return array.dtype(array, index), _load


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return Vector(array.dtype)(array, index), _load


@intrinsic
def whole_row(_: Any, array: Any, index: Any, blocks: Any) -> Any:
    """A block for each item of the tuple `blocks`, since a tuple's length is known when compiling."""
    return Vector(array.dtype, len(blocks))(array, index, blocks), _load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return types.void(array, index, vector), build


@intrinsic
def add(_: Any, vector: Any, factor: Any, other: Any) -> Any:
    """`vector + factor * other`, where the factor is a number or a vector."""
    build = _blockwise(lambda do, a, b, c: do.fadd(a, do.fmul(b, c, flags=["fast"]), flags=["fast"]))
    return vector(vector, vector if factor == vector else vector.dtype, other), build


@intrinsic
def scaled(_: Any, vector: Any, factor: Any) -> Any:
    """`factor * vector`, where the factor is a number or a vector."""
    build = _blockwise(lambda do, a, b: do.fmul(a, b, flags=["fast"]))
    return vector(vector, vector if factor == vector else vector.dtype), build


@intrinsic
def higher(_: Any, vector: Any, other: Any) -> Any:
    return vector(vector, other), _blockwise(lambda do, a, b: do.select(do.fcmp_ordered(">", a, b), a, b))


@intrinsic
def shifted(_: Any, vector: Any, number: Any) -> Any:
    """`vector + number`. Unlike `add`, it is safe with infinities."""
    return vector(vector, vector.dtype), _blockwise(lambda do, a, b: do.fadd(a, b))


@intrinsic
def above(_: Any, vector: Any, number: Any, word: Any) -> Any:
    """A bit for each of 64 lanes, from lane `64 * word` on, that says whether it exceeds the number."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bar, words = _blocks(builder, values[1], values[0])[0], [cgutils.intp_t(0)] * vector.blocks
        for j, block in enumerate(cgutils.unpack_tuple(builder, values[0])):
            bits = builder.bitcast(builder.fcmp_ordered(">", block, bar), ir.IntType(vector.lanes))
            k, shift = divmod(j * vector.lanes, 64)
            bits = builder.shl(builder.zext(bits, cgutils.intp_t), cgutils.intp_t(shift))
            words[k] = builder.or_(words[k], bits)
        chosen = words[0]
        for k, other in enumerate(words):
            chosen = builder.select(builder.icmp_signed("==", values[2], cgutils.intp_t(k)), other, chosen)
        return chosen

    return types.intp(vector, vector.dtype, types.intp), build


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.extract_element(builder.extract_value(values[0], 0), values[1])

    return vector.dtype(vector, index), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        sums = reduce(partial(builder.fadd, flags=["fast"]), cgutils.unpack_tuple(builder, values[0]))
        element, name = sums.type.element, f"llvm.vector.reduce.fadd.v{vector.lanes}f{vector.dtype.bitwidth}"
        across = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(element, [element, sums.type]), name
        )
        return builder.call(across, [element(0), sums], fastmath=["fast"])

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
            store(out, (target, j + k * step), scaled(result, scale))
            sums = add(sums, scale, result)
    for j in range(wide, table.shape[2], step):
        a = b = c = d = nothing(out)
        for i in range(0, table.shape[1], ROWS):
            a = add(a, entry(vectors, (source, i)), load(table, (which, i, j)))
            b = add(b, entry(vectors, (source, i + 1)), load(table, (which, i + 1, j)))
            c = add(c, entry(vectors, (source, i + 2)), load(table, (which, i + 2, j)))
            d = add(d, entry(vectors, (source, i + 3)), load(table, (which, i + 3, j)))
        result = scaled(add(add(a, 1, b), 1, add(c, 1, d)), scale)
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
        term = scaled(load(right, (other, j)), scale)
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
                kept = scaled(load(pair, (then, j)), trust / scale)
                store(pair, (then, j), add(kept, 1 - trust * mass / scale, load(own_states, (event, j))))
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


@lean
def expect_strings(
    model: Triple,
    counts: Triple,
    codes: np.ndarray,
    spans: np.ndarray,
    beam: float,
    trail: Triple,
    blocks: tuple,
    bits: np.ndarray,
) -> int:
    """Write the `bits` of each whole string, and add to any `counts`. Return how many states were followed.

    Model and counts are starts [1, state], emissions [symbol, state] and moves [symbol or 1, from, to]. The
    counts of moves are yet to be multiplied by the moves. A state less likely than `beam` is followed only
    now and then, and as if it were that likely: dropping it outright would keep EM from finding new moves.
    For the way back, the `trail` keeps each position's probabilities of the states, a bit for each state
    that was followed, and one over the probability of the symbol.
    """
    (starts, emissions, moves), (started, emitted, moved), (weights, masks, scales) = model, counts, trail
    zero, words = scaled(whole_row(starts, (0, 0), blocks), 0), (len(blocks) + 3) // 4
    followed, draw = 0, 0.5
    for s in range(len(spans)):
        string, product, bits[s] = codes[spans[s, 0] : spans[s, 1]], 1.0, 0.0
        ahead = whole_row(starts, (0, 0), blocks)
        for t in range(len(string)):
            joint = scaled(ahead, whole_row(emissions, (string[t], 0), blocks))
            chance, table, ahead = total(joint), min(string[t], len(moves) - 1), zero
            scales[t], product = np.float32(1) / chance, product * chance
            store(weights, (t, 0), scaled(joint, scales[t]))
            if product < TINY:
                bits[s], product = bits[s] - np.log2(product), 1.0
            draw += GOLDEN - (draw + GOLDEN >= 1)
            for word in range(words if t + 1 < len(string) else 0):
                mask = masks[t, word] = above(joint, np.float32(beam * draw) * chance, word)
                while mask:
                    i, mask, followed = 64 * word + trailing_zeros(mask), mask & mask - 1, followed + 1
                    weight = max(entry(weights, (t, i)), beam)
                    ahead = add(ahead, weight, whole_row(moves, (table, i, 0), blocks))
        bits[s] -= np.log2(product)

        # The chance of the rest of the string from each state, before and after the state emits its symbol.
        rest, onward, last = zero, shifted(zero, 1), len(string) - 1
        for t in range(last if len(started) else -1, -1, -1):
            symbol, table = (string[t], 0), min(string[t], len(moves) - 1)
            if t < last:
                store(weights, (last, 0), zero)  # That row is done with.
                for word in range(words):
                    mask = masks[t, word]
                    while mask:
                        i, mask = 64 * word + trailing_zeros(mask), mask & mask - 1
                        move, true = (table, i, 0), entry(weights, (t, i))
                        weight, chance = max(true, beam), total(scaled(rest, whole_row(moves, move, blocks)))
                        store(moved, move, add(whole_row(moved, move, blocks), weight, rest))
                        weights[np.uint64(last), np.uint64(i)] = weight / true * chance
                onward = whole_row(weights, (last, 0), blocks)
            rest = scaled(scaled(onward, whole_row(emissions, symbol, blocks)), scales[t])
            posterior = scaled(onward, whole_row(weights, (t, 0), blocks))
            store(emitted, symbol, add(whole_row(emitted, symbol, blocks), 1, posterior))
            if t == 0:
                store(started, (0, 0), add(whole_row(started, (0, 0), blocks), 1, posterior))
    return followed
