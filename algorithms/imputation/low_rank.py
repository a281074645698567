"""Low-rank imputation: soft and hard functional imputation (Kidziński and Hastie 2018).

With an orthonormal spline basis B, iterate W = threshold(W + (observed residuals of Y - W B') B).
SFI subtracts the threshold from the singular values of W. HFI starts from SFI, and zeroes the small
singular values without shrinking the rest. The basis size and the threshold minimize the error on
held-out cells.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.linalg import block_diag, orth

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.basis import Basis
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult, Imputer
from curvekin.algorithms.imputation.wide_matrix import WideMatrix, choose_time_grid

_MAX_COLUMNS = 1_000
_BASIS_SIZES = (5, 10, 20)
# Fractions of the smallest threshold that zeroes every singular value
_RELATIVE_THRESHOLDS = np.geomspace(0.5, 0.004, 8)
_HOLDOUT_FRACTION = 0.15
_MAX_ITERATIONS = 60
_TOLERANCE = 1e-6


def impute_sfi(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute by soft thresholding of singular values (SFI)."""
    return ImputationResult("sfi", _impute_low_rank(observations, options, hard=False))


def impute_hfi(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute by hard thresholding of singular values (HFI)."""
    return ImputationResult("hfi", _impute_low_rank(observations, options, hard=True))


def estimate_low_rank_cost(observations: Observations, _options: ImputationOptions) -> float:
    """Estimate the CPU seconds of `impute_sfi` or `impute_hfi`."""
    variable_count = observations.variable_count
    cell_count = observations.subject_count * variable_count * len(_choose_times(observations))
    return 0.02 * variable_count**1.3 + cell_count * (2e-6 + 4e-7 * variable_count)


def _choose_times(observations: Observations) -> FloatArray:
    return choose_time_grid(observations, _MAX_COLUMNS // observations.variable_count)


def _impute_low_rank(
    observations: Observations, options: ImputationOptions, *, hard: bool
) -> FloatArray:
    matrix = WideMatrix.from_observations(observations, _choose_times(observations))
    means = matrix.compute_column_means()
    holdout_mask = (
        np.random.default_rng(options.seed).random(matrix.cells.shape) < _HOLDOUT_FRACTION
    )
    holdout_mask &= ~np.isnan(matrix.cells)
    sizes = sorted({min(size, len(matrix.times)) for size in _BASIS_SIZES})
    bases = [
        block_diag(
            *[orth(Basis.from_not_a_knot(matrix.times, size).evaluate(matrix.times))]
            * observations.variable_count
        )
        for size in sizes
    ]

    errors = np.full((len(bases), len(_RELATIVE_THRESHOLDS)), np.inf)
    for index, basis in enumerate(bases):
        for step, fitted in enumerate(
            _iter_regularization_path(
                np.where(holdout_mask, np.nan, matrix.cells), means, basis, hard
            )
        ):
            options.progress((index + step / len(_RELATIVE_THRESHOLDS)) / (len(bases) + 1))
            errors[index, step] = ((fitted - matrix.cells)[holdout_mask] ** 2).sum()
            if errors[index, step] > 1.05 * errors[index].min():
                break
    index, step = divmod(int(errors.argmin()), len(_RELATIVE_THRESHOLDS))
    return matrix.to_observation_rows(
        next(islice(_iter_regularization_path(matrix.cells, means, bases[index], hard), step, None))
    )


def _iter_regularization_path(
    cells: FloatArray, means: FloatArray, basis: FloatArray, hard: bool
) -> Iterator[FloatArray]:
    """Yield the fitted matrix at each threshold, warm-starting from the previous one."""
    mean = basis @ (means @ basis)
    centered = cells - mean
    max_singular_value = np.linalg.norm(np.nan_to_num(centered) @ basis, 2)
    soft_solution = np.zeros((len(cells), basis.shape[1]))
    for threshold in max_singular_value * _RELATIVE_THRESHOLDS:
        soft_solution = fit_low_rank_coefficients(
            centered, basis, soft_solution, threshold, hard=False
        )
        coefficients = (
            fit_low_rank_coefficients(centered, basis, soft_solution, threshold, hard=True)
            if hard
            else soft_solution
        )
        yield mean + coefficients @ basis.T


def fit_low_rank_coefficients(
    centered: FloatArray,
    basis: FloatArray,
    initial_coefficients: FloatArray,
    threshold: float,
    *,
    hard: bool,
) -> FloatArray:
    """Fit the coefficients W `[subject, basis function]` to `centered[subject, column]`.

    The soft problem is convex, and is accelerated with Nesterov momentum.
    """
    observed, zero_filled = 1.0 * ~np.isnan(centered), np.nan_to_num(centered)
    coefficients = extrapolated = initial_coefficients
    for iteration in range(_MAX_ITERATIONS):
        updated = extrapolated + (zero_filled - observed * (extrapolated @ basis.T)) @ basis
        eigenvalues, eigenvectors = np.linalg.eigh(updated.T @ updated)
        retained = eigenvalues > threshold**2
        factors = 1.0 if hard else 1 - threshold / np.sqrt(eigenvalues[retained])
        change = (
            updated @ eigenvectors[:, retained] * factors @ eigenvectors[:, retained].T
            - coefficients
        )
        coefficients = coefficients + change
        extrapolated = coefficients if hard else coefficients + change * iteration / (iteration + 3)
        if np.vdot(change, change) <= _TOLERANCE * np.vdot(coefficients, coefficients):
            break
    return coefficients


SFI_IMPUTER = Imputer(impute_sfi, estimate_low_rank_cost)
HFI_IMPUTER = Imputer(impute_hfi, estimate_low_rank_cost)
