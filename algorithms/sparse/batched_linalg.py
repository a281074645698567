"""SIMD dot products and Cholesky inversion for batches of `LANE_COUNT` matrices.

A batch is an `[entry, lane]` array. Entry (i, j) is at `i * padded_size + j`, with the size padded
to a multiple of `PANEL_SIZE`. The rows of a panel are accumulated together to hide FMA latency.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.simd import (
    LANE_COUNT,
    broadcast,
    load,
    multiply,
    multiply_add,
    reciprocal_sqrt,
    store,
    subtract,
)

PANEL_SIZE = 4


@register_jitable
def compute_padded_size(size: int) -> int:
    """Round `size` up to a multiple of `PANEL_SIZE`."""
    return -(-size // PANEL_SIZE) * PANEL_SIZE


@compile_kernel(error_model="numpy")
def compute_dot_product(
    left: FloatArray, left_row: int, right: FloatArray, right_row: int, length: int
) -> Any:
    """Return the lane-wise dot product of `length` entries from `left_row` and `right_row`."""
    total = broadcast(0.0)
    for step in range(length):
        total = multiply_add(load(left, left_row + step), load(right, right_row + step), total)
    return total


@compile_kernel(error_model="numpy")
def compute_panel_dot_products(
    matrix: FloatArray,
    offset: int,
    padded_size: int,
    right: FloatArray,
    right_row: int,
    length: int,
) -> tuple[Any, Any, Any, Any]:
    """Compute `compute_dot_product` for four consecutive rows of `matrix`, from entry `offset`."""
    a = b = c = d = broadcast(0.0)
    for step in range(length):
        index, factor = offset + step, load(right, right_row + step)
        a = multiply_add(load(matrix, index), factor, a)
        b = multiply_add(load(matrix, index + padded_size), factor, b)
        c = multiply_add(load(matrix, index + 2 * padded_size), factor, c)
        d = multiply_add(load(matrix, index + 3 * padded_size), factor, d)
    return a, b, c, d


@compile_kernel(error_model="numpy")
def invert_positive_definite(
    lower: FloatArray, size: int, upper: FloatArray, inverse: FloatArray, log_det: FloatArray
) -> None:
    """Invert the matrices whose lower triangles are in `lower`, and add to `log_det`.

    `lower` is overwritten with the Cholesky factor, with its diagonal stored as reciprocals, and
    `upper` with the factor's inverse transpose.
    """
    padded_size, zeros, ones = compute_padded_size(size), broadcast(0.0), broadcast(1.0)
    for panel in range(0, size, PANEL_SIZE):
        product, end = ones, min(panel + PANEL_SIZE, size)
        for j in range(end):
            dot_products, diagonal = (
                compute_panel_dot_products(
                    lower, panel * padded_size, padded_size, lower, j * padded_size, j
                ),
                j * padded_size + j,
            )
            pivot = load(lower, diagonal)
            if j >= panel:
                pivot = reciprocal_sqrt(subtract(pivot, dot_products[j - panel]))
                product = multiply(product, pivot)
                store(lower, diagonal, pivot)
            for row in range(PANEL_SIZE):
                if panel + row > j:
                    index = (panel + row) * padded_size + j
                    store(
                        lower,
                        index,
                        multiply(subtract(load(lower, index), dot_products[row]), pivot),
                    )
        store(upper, 0, product)
        for lane in range(LANE_COUNT):
            log_det[lane] -= 2 * np.log(upper[0, lane])
    for panel in range(0, size, PANEL_SIZE):
        for j in range(panel, size):
            dot_products = compute_panel_dot_products(
                upper,
                panel * padded_size + panel,
                padded_size,
                lower,
                j * padded_size + panel,
                j - panel,
            )
            pivot = load(lower, j * padded_size + j)
            for row in range(PANEL_SIZE):
                entry = multiply(
                    subtract(ones if panel + row == j else zeros, dot_products[row]), pivot
                )
                store(upper, (panel + row) * padded_size + j, entry)
    for panel in range(0, size, PANEL_SIZE):
        for j in range(min(panel + PANEL_SIZE, size)):
            first = panel * padded_size + panel
            dot_products = compute_panel_dot_products(
                upper, first, padded_size, upper, j * padded_size + panel, size - panel
            )
            for row in range(PANEL_SIZE):
                store(inverse, (panel + row) * padded_size + j, dot_products[row])
                store(inverse, j * padded_size + panel + row, dot_products[row])
