import numpy as np
import pytest

from chordpath.oom import simd


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "columns"), [(3, 3), (7, 70), (9, 32), (33, 47), (70, 140)])
def test_a_product_equals_numpys(rows, columns, dtype):
    random = np.random.default_rng(0)
    vector, matrices = random.random(rows), random.random((2, rows, columns))
    vectors, out = simd.padded(vector[None, None], dtype)[0], simd.zeros((2, columns), dtype)
    total = simd.multiply(vectors, 0, simd.padded(matrices, dtype), 1, 0.5, out, 1)
    expected = 0.5 * vector @ matrices[1]
    assert np.allclose(out[1, :columns], expected)
    assert np.isclose(total, expected.sum())
    assert not out[0].any()
