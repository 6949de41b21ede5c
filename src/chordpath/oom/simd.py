"""Products of small matrices and vectors, for numba kernels.

A compiler leaves a loop of 7 or 32 steps scalar when it does not know the length. These few
intrinsics say outright that 64 bytes move at once; LLVM maps that onto whatever the processor has.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numpy.typing import DTypeLike

from chordpath.kernels import compiled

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


@intrinsic
def add(_: Any, vector: Any, factor: Any, other: Any) -> Any:
    """`vector + factor * other`, where the factor is a number or a vector."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        base, times, term = values
        if factor != vector:
            times = builder.insert_element(base, times, cgutils.int32_t(0))
            times = builder.shuffle_vector(times, times, ir.VectorType(cgutils.int32_t, vector.lanes)(None))
        return builder.fadd(base, builder.fmul(times, term, flags=["fast"]), flags=["fast"])

    return vector(vector, vector if factor == vector else vector.dtype, other), build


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


# For kernels that allocate nothing: without reference counts, passing an array costs nothing.
_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
kernel = compiled(**_LEAN)
inlined = njit(forceinline=True, **_LEAN)


@inlined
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


@inlined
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


@inlined
def dot(left: np.ndarray, row: int, right: np.ndarray, other: int) -> float:
    sums = nothing(left)
    for j in range(0, left.shape[1], lanes(left)):
        sums = add(sums, load(left, (row, j)), load(right, (other, j)))
    return total(sums)


@inlined
def add_outer(
    table: np.ndarray, which: int, scale: float, left: np.ndarray, row: int, right: np.ndarray, other: int
) -> None:
    """`table[which] += scale * outer(left[row], right[other])`"""
    for j in range(0, table.shape[2], lanes(table)):
        term = add(nothing(table), scale, load(right, (other, j)))
        for i in range(table.shape[1]):
            store(table, (which, i, j), add(load(table, (which, i, j)), entry(left, (row, i)), term))
