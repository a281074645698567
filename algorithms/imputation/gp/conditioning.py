"""Conditioning of one multivariate normal on each subject's pattern of observed cells."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.numba_cache import compile_kernel

_FLOPS_PER_TASK = 3e7
_NUGGET = 2e-5


@dataclass(frozen=True)
class ConditioningResult:
    """Sufficient quantities for the likelihood and the conditional distributions.

    Let K_i be the covariance of subject i's observed cells y_i, with inverses zero-padded to full
    size. `weights[i]` is K_i^-1 y_i, `precision` the sum of K_i^-1, and `log_determinant` the sum
    of log det K_i. `variances[i, cell]`, if requested, is conditional on the subject's other
    observed cells.
    """

    weights: FloatArray
    precision: FloatArray
    log_determinant: float
    squared_mahalanobis: float
    variances: FloatArray

    @property
    def log_likelihood(self) -> float:
        """Log-likelihood of all subjects, up to a constant."""
        return -0.5 * (self.log_determinant + self.squared_mahalanobis)

    @property
    def covariance_score(self) -> FloatArray:
        """Twice the gradient of the log-likelihood with respect to the covariance."""
        return self.weights.T @ self.weights - self.precision


def add_nugget(covariances: FloatArray) -> FloatArray:
    """Inflate the diagonal slightly, to keep the covariance of noise-free curves invertible."""
    return covariances * (1 + _NUGGET * np.eye(covariances.shape[-1]))


def estimate_conditioning_flops(observed_mask: BoolArray) -> float:
    """Estimate the number of multiplications in `condition_on_observed`."""
    return (
        min(_sum_cubed_counts(observed_mask), _sum_cubed_counts(~observed_mask))
        + 0.5 * observed_mask.shape[1] ** 3
    )


def _sum_cubed_counts(cell_mask: BoolArray) -> float:
    return float((cell_mask.sum(axis=1) ** 3.0).sum())


def condition_on_observed(
    covariance: FloatArray,
    centered: FloatArray,
    options: ImputationOptions,
    *,
    with_variances: bool = False,
) -> ConditioningResult:
    """Condition a zero-mean normal on `centered[subject, cell]`, which is NaN where unobserved.

    If most cells are observed it is cheaper to invert the missing cells' block M_i of the precision
    L, since K_i^-1 = L - L M_i^-1 L and det K_i = det K det M_i.
    """
    observed_mask = ~np.isnan(centered)
    zero_filled = np.where(observed_mask, centered, 0.0)
    if _sum_cubed_counts(observed_mask) <= _sum_cubed_counts(~observed_mask) + len(covariance) ** 3:
        weights, precision, log_determinant, diagonals = _invert_submatrices(
            covariance, observed_mask, zero_filled, with_variances, options
        )
    else:
        root = np.linalg.cholesky(covariance)
        lower = np.tril(lapack.dpotri(root, lower=True)[0])
        inverse = lower + np.tril(lower, -1).T
        shifts, inverse_sum, log_determinant, diagonals = _invert_submatrices(
            inverse, ~observed_mask, zero_filled @ inverse, with_variances, options
        )
        weights = (zero_filled - shifts) @ inverse * observed_mask
        precision = len(observed_mask) * inverse - inverse @ inverse_sum @ inverse
        log_determinant += 2 * len(observed_mask) * np.log(root.diagonal()).sum()
    if with_variances:
        diagonals = np.maximum(diagonals, 1e-12)
        diagonals = np.where(observed_mask, 1 / diagonals, diagonals)
    squared_mahalanobis = float(np.vdot(weights, zero_filled))
    return ConditioningResult(weights, precision, log_determinant, squared_mahalanobis, diagonals)


def _invert_submatrices(
    matrix: FloatArray,
    cell_mask: BoolArray,
    right_hand_sides: FloatArray,
    with_diagonals: bool,
    options: ImputationOptions,
) -> tuple[FloatArray, FloatArray, float, FloatArray]:
    def invert_chunk(rows: IntArray) -> tuple[FloatArray, FloatArray, float, FloatArray]:
        solutions, inverse_sum = np.zeros((len(rows), len(matrix))), np.zeros(matrix.shape)
        chunk_diagonals = np.zeros((len(rows) * with_diagonals, len(matrix)))
        log_determinant = _invert_by_bordering(
            np.ascontiguousarray(matrix),
            cell_mask[rows],
            right_hand_sides[rows],
            np.empty(len(matrix), dtype=np.int64),
            np.empty(matrix.size + 2 * len(matrix)),
            solutions,
            inverse_sum,
            chunk_diagonals,
        )
        return solutions, inverse_sum, log_determinant, chunk_diagonals

    task_count = min(int(_sum_cubed_counts(cell_mask) / _FLOPS_PER_TASK) + 1, len(cell_mask), 16)
    tasks = [(rows,) for rows in np.array_split(np.arange(len(cell_mask)), task_count)]
    solutions, inverse_sums, log_determinants, diagonals = zip(
        *options.run_tasks(invert_chunk, tasks), strict=True
    )
    return (
        np.concatenate(solutions),
        reduce(np.add, inverse_sums),
        sum(log_determinants),
        np.concatenate(diagonals),
    )


@compile_kernel(error_model="numpy", fastmath={"contract", "reassoc"})
def _invert_by_bordering(
    matrix: FloatArray,
    cell_mask: BoolArray,
    right_hand_sides: FloatArray,
    cell_indices: IntArray,
    workspace: FloatArray,
    solutions: FloatArray,
    inverse_sum: FloatArray,
    diagonals: FloatArray,
) -> float:
    """Invert each subject's masked submatrix by bordering, and return the sum of log determinants.

    The inverse times `right_hand_sides` is written to `solutions`, and the inverse is added to
    `inverse_sum`. `diagonals`, unless empty, receives the diagonal of the inverse in the masked
    cells and that of the Schur complement in the others.
    """
    cell_count = len(matrix)
    border, image = (
        np.uint64(cell_count * cell_count),
        np.uint64(cell_count * cell_count + cell_count),
    )
    log_determinant = 0.0
    for subject in range(len(cell_mask)):
        size = 0
        for step in range(2 * cell_count if len(diagonals) else cell_count):
            cell, is_selected = step % cell_count, step < cell_count
            if cell_mask[subject, cell] != is_selected:
                continue
            for index in range(size):
                workspace[border + np.uint64(index)] = matrix[cell, cell_indices[index]]
            pivot = matrix[cell, cell]
            for row in range(size):
                row_offset, product = np.uint64(row * cell_count), 0.0
                for index in range(size):
                    product += (
                        workspace[row_offset + np.uint64(index)]
                        * workspace[border + np.uint64(index)]
                    )
                workspace[image + np.uint64(row)] = product
                pivot -= product * workspace[border + np.uint64(row)]
            if not is_selected:
                diagonals[subject, cell] = pivot
                continue
            pivot = max(pivot, 1e-13 * matrix[cell, cell])
            for row in range(size):
                row_offset, factor = (
                    np.uint64(row * cell_count),
                    workspace[image + np.uint64(row)] / pivot,
                )
                for index in range(size):
                    workspace[row_offset + np.uint64(index)] += (
                        factor * workspace[image + np.uint64(index)]
                    )
                workspace[row * cell_count + size] = workspace[size * cell_count + row] = -factor
            workspace[size * cell_count + size] = 1 / pivot
            log_determinant += np.log(pivot)
            cell_indices[size] = cell
            size += 1
        for row in range(size):
            cell, product = cell_indices[row], 0.0
            for index in range(size):
                entry, other_cell = (
                    workspace[np.uint64(row * cell_count + index)],
                    np.uint64(cell_indices[index]),
                )
                product += entry * right_hand_sides[subject, other_cell]
                inverse_sum[cell, other_cell] += entry
            solutions[subject, cell] = product
            if len(diagonals):
                diagonals[subject, cell] = workspace[row * cell_count + row]
    return log_determinant
