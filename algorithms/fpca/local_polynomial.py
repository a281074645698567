"""Local polynomial regression with a Gaussian kernel, on data binned at nodes in [0, 1].

`counts` and `sums` hold each node's total weight and weighted sum. The 2-D kernel is separable, so
each weighted moment takes two matrix products.
"""

from itertools import product

import numpy as np

from curvekin.algorithms._typing import FloatArray

# Slopes are unidentifiable far from the data. This penalty, relative to the kernel weight, shrinks
# them to zero.
_RIDGE_PENALTY = 1e-6


def smooth_curve(
    nodes: FloatArray, counts: FloatArray, sums: FloatArray, grid: FloatArray, bandwidth: float
) -> FloatArray:
    """Evaluate a local linear fit at each point of `grid`.

    >>> line = np.array([0.0, 0.5, 1])
    >>> smooth_curve(line, np.ones(3), 2 * line, np.array([0.1]), 0.5).round(3)
    array([0.2])
    """
    kernels = _compute_kernel_weights(nodes, grid, bandwidth, 3)
    normal_matrices = (kernels @ counts)[[[0, 1], [1, 2]]]
    return _solve_intercepts(np.moveaxis(normal_matrices, 2, 0), (kernels[:2] @ sums).T)


def smooth_surface(
    nodes: FloatArray, counts: FloatArray, sums: FloatArray, grid: FloatArray, bandwidth: float
) -> FloatArray:
    """Evaluate a local linear fit to `[node, node]` data at each pair of points of `grid`."""
    kernels = _compute_kernel_weights(nodes, grid, bandwidth, 3)
    row_powers, column_powers = np.array([0, 1, 0]), np.array([0, 0, 1])

    def compute_moments(node_totals: FloatArray) -> FloatArray:
        return np.moveaxis((kernels @ node_totals)[:, None] @ kernels.mT, (0, 1), (2, 3))

    normal_matrices = compute_moments(counts)[
        ..., row_powers[:, None] + row_powers, column_powers[:, None] + column_powers
    ]
    return _solve_intercepts(normal_matrices, compute_moments(sums)[..., row_powers, column_powers])


def smooth_diagonal(
    nodes: FloatArray, counts: FloatArray, sums: FloatArray, grid: FloatArray, bandwidth: float
) -> FloatArray:
    """Evaluate a surface's diagonal on `grid`, with a fit linear along it and quadratic across it.

    The quadratic term follows the ridge that a covariance has on its diagonal.
    """
    kernels = _compute_kernel_weights(nodes, grid, bandwidth, 5)
    # The terms 1, s + t and (s - t)^2, each as its coefficients of s^i t^j
    terms = np.zeros((3, 3, 3))
    terms[0, 0, 0] = terms[1, 0, 1] = terms[1, 1, 0] = terms[2, 0, 2] = terms[2, 2, 0] = 1
    terms[2, 1, 1] = -2
    products, powers = np.zeros((3, 3, 5, 5)), range(3)
    for i, j in product(powers, powers):
        products[:, :, i : i + 3, j : j + 3] += terms[:, i, j, None, None, None] * terms

    def compute_moments(node_totals: FloatArray) -> FloatArray:
        return np.einsum("ian,jan->aij", kernels @ node_totals, kernels)

    normal_matrices = np.einsum("pqij,aij->apq", products, compute_moments(counts))
    return _solve_intercepts(
        normal_matrices, np.einsum("pij,aij->ap", terms, compute_moments(sums)[:, :3, :3])
    )


def _compute_kernel_weights(
    nodes: FloatArray, grid: FloatArray, bandwidth: float, power_count: int
) -> FloatArray:
    """Return kernel weight * (distance / bandwidth)^power, indexed `[power, point, node]`."""
    distances = (nodes - grid[:, None]) / bandwidth
    weights = np.exp(-0.5 * np.minimum(distances**2, 500))
    return np.cumprod([weights, *[distances] * (power_count - 1)], axis=0)


def _solve_intercepts(normal_matrices: FloatArray, right_hand_sides: FloatArray) -> FloatArray:
    weight = normal_matrices[..., :1, :1]
    ridge = _RIDGE_PENALTY * np.diag(np.arange(right_hand_sides.shape[-1]) > 0)
    fits = np.linalg.solve(normal_matrices / weight + ridge, right_hand_sides[..., None] / weight)
    return fits[..., 0, 0].astype(np.float64)
