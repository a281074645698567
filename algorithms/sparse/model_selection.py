"""Selection of the basis size by cross-validation, and of K by the jump statistic."""

from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.basis import Basis
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.sparse.em import run_em
from curvekin.algorithms.sparse.model_search import fit_single_cluster
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

FOLD_COUNT = 10
_REFIT_ITERATIONS = 2


def assign_folds(observations: Observations, seed: int) -> IntArray:
    """Return each row's fold. A fold is one contiguous run per subject, like a real gap."""
    rng = np.random.default_rng(seed)
    positions = (
        np.arange(len(observations.subject_indices))
        - observations.offsets[observations.subject_indices]
    )
    runs = positions * FOLD_COUNT // observations.lengths[observations.subject_indices]
    fold_orders = rng.permuted(
        np.tile(np.arange(FOLD_COUNT), (observations.subject_count, 1)), axis=1
    )
    return fold_orders[observations.subject_indices, runs]


@limit_blas_threads()
def compute_cross_validation_error(observations: Observations, basis: Basis, seed: int) -> float:
    """Compute the ten-fold cross-validated mean squared error of the K = 1 model."""
    statistics, folds = (
        SufficientStatistics.from_observations(observations, basis),
        assign_folds(observations, seed),
    )
    full_fit, total = fit_single_cluster(statistics, heavy_tails=False), 0.0
    for fold in range(FOLD_COUNT):
        held_out = SufficientStatistics.from_observations(
            observations, basis, np.flatnonzero(folds == fold)
        )
        fit = run_em(replace(full_fit, statistics=statistics.subtract(held_out)), _REFIT_ITERATIONS)
        total += held_out.compute_squared_errors(
            fit.posterior.compute_coefficients(fit.model)
        ).sum()
    return float(total / statistics.counts.sum())


def compute_jump_statistics(rows: FloatArray, partitions: IntArray) -> FloatArray:
    """Compute Sugar and James's J_K = d_K^-Y - d_(K-1)^-Y for K = 1, 2, ..., relative to J_1.

    d_K is the mean squared distance of rows to their cluster center. Y is half the effective
    dimension of the rows, (sum of eigenvalues)² / (sum of their squares).

    >>> rows, partitions = np.array([[0.0], [2], [8], [10]]), np.array([[0, 0, 0, 0], [0, 0, 1, 1]])
    >>> compute_jump_statistics(rows, partitions).round(2)
    array([1.  , 3.12])
    """
    centered = rows - rows.mean(axis=0)
    scatter = centered.T @ centered
    if not scatter.any():
        return np.eye(len(partitions))[0]
    power = np.trace(scatter) ** 2 / (scatter**2).sum() / 2
    distortions = np.array(
        [_compute_inertia(centered, labels) for labels in partitions]
    ) / np.trace(scatter)
    return np.diff(
        np.exp(np.minimum(-power * np.log(np.maximum(distortions, 1e-12)), 60)), prepend=0
    )


def _compute_inertia(rows: FloatArray, labels: IntArray) -> float:
    cluster_rows = (rows[labels == label] for label in np.unique(labels))
    return float(sum(((members - members.mean(axis=0)) ** 2).sum() for members in cluster_rows))
