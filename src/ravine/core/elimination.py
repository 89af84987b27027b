"""Cholesky's elimination, arranged as many thin matrix products.

At the few hundred weights of a small network, LAPACK spends most of its time packing and in
triangular solves. The same arithmetic as calls to `gemm` is up to three times as fast.
"""

import numpy as np

from ravine.core.arrays import Array
from ravine.core.fastmath import call_fortran
from ravine.core.jit import vector_kernel

STRIP = 8
_PLAIN, _TRANSPOSED = ord("N"), ord("T")


@vector_kernel
def eliminate(
    gemm: int, upper: Array, rows: Array, itself: bool, lower: bool, signs: Array
) -> bool:
    """Overwrite `rows` with U⁻ᵀ·rows. `signs` is (1, −1) in the matrices' type.

    With `itself`, both are one matrix M, and its upper triangle becomes U, where UᵀU = M; the
    answer is False if there is none. `lower` promises that `rows` is lower triangular.
    """
    size, width = rows.shape
    panel = STRIP * max(4, size // 64)
    for top in range(0, size, STRIP):
        bottom = min(top + STRIP, size)
        left, right = top if itself else 0, bottom if lower else width
        # A panel first takes in all rows above it; its later strips then need only its own.
        first, height = top - top % panel, bottom - top
        if first == top:
            first, height = 0, min(panel, size - top)
        if top:
            call_fortran(gemm, (
                _PLAIN, _TRANSPOSED, right - left, height, top - first, signs[1:],
                rows[first, left:], width, upper[first, top:], size, signs, rows[top, left:], width,
            ))  # fmt: skip
        for i in range(top, bottom):
            row = rows[i, left:right]
            for k in range(top, i):
                factor, earlier = upper[k, i], rows[k, left:right]
                for j in range(len(row)):
                    row[j] -= factor * earlier[j]
            if not 0 < upper[i, i] < np.inf:
                return False
            scale = signs[0] / (np.sqrt(upper[i, i]) if itself else upper[i, i])
            for j in range(len(row)):
                row[j] *= scale
    return True
