"""Iterative random-forest imputation: missForest (Stekhoven and Bühlmann 2012), MFP and CMFP.

MFP (Rao and Reimherr 2021) initializes missForest with PACE. CMFP (Gao, Li and Ma 2024) also runs
it separately in each k-means cluster of the PACE scores.
"""

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.pace import PaceFit
from curvekin.algorithms.imputation.base import (
    ElbowCurve,
    ImputationOptions,
    ImputationResult,
    Imputer,
)
from curvekin.algorithms.imputation.pace import fit_pace_per_variable
from curvekin.algorithms.imputation.random_forest import RankedPredictors
from curvekin.algorithms.imputation.wide_matrix import WideMatrix, choose_time_grid

_MAX_COLUMNS = 400
_MAX_ITERATIONS = 10
_MAX_CLUSTERS = 5


def impute_missforest(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute with missForest, initialized with column means."""
    matrix = _build_wide_matrix(observations)
    completed = run_missforest(matrix.cells, matrix.compute_column_means(), options)
    return ImputationResult(
        "missforest", matrix.to_observation_rows(matrix.interpolate_empty_columns(completed))
    )


def impute_mfp(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute with missForest, initialized with PACE predictions."""
    matrix = _build_wide_matrix(observations)
    initial_values = _predict_pace_matrix(
        matrix, fit_pace_per_variable(observations, options.slice_progress(0, 0.05))
    )
    return ImputationResult(
        "mfp",
        matrix.to_observation_rows(
            run_missforest(matrix.cells, initial_values, options.slice_progress(0.05, 1))
        ),
    )


def impute_cmfp(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute with MFP within each k-means cluster of the PACE scores."""
    matrix = _build_wide_matrix(observations)
    fits = fit_pace_per_variable(observations, options.slice_progress(0, 0.05))
    completed, scores = _predict_pace_matrix(matrix, fits), np.hstack([fit.scores for fit in fits])
    cluster_masks, elbow = cluster_at_elbow(scores, options.seed)
    steps = options.slice_progress(0.05, 1).split_progress(
        [int(mask.sum()) for mask in cluster_masks]
    )
    for mask, step_options in zip(cluster_masks, steps, strict=True):
        completed[mask] = run_missforest(matrix.cells[mask], completed[mask], step_options)
    return ImputationResult("cmfp", matrix.to_observation_rows(completed), elbow=elbow)


def estimate_forest_cost(observations: Observations, options: ImputationOptions) -> float:
    """Estimate the CPU seconds of `impute_missforest`, `impute_mfp` or `impute_cmfp`."""
    column_count = observations.variable_count * len(_choose_times(observations))
    train_size = min(observations.subject_count, observations.observed_mask.sum() / column_count)
    tree_seconds = 1e-6 + 4e-9 * train_size * np.log2(train_size + 1) * np.sqrt(column_count)
    return 6 * column_count * options.tree_count * tree_seconds


def run_missforest(
    cells: FloatArray, initial_values: FloatArray, options: ImputationOptions
) -> FloatArray:
    """Complete `cells[subject, column]` by regressing each column on the others.

    Columns are visited from least to most missing. Iteration stops when sum (new - old)^2 / sum
    new^2 first increases, and the previous iterate is returned. A column with no observations keeps
    its `initial_values`.
    """
    observed_mask = ~np.isnan(cells.T)
    predictors = RankedPredictors(
        np.where(observed_mask, cells.T, np.broadcast_to(initial_values, cells.shape).T)
    )
    counts = observed_mask.sum(axis=1)
    columns = [
        column for column in np.argsort(-counts, kind="stable") if 0 < counts[column] < len(cells)
    ]
    rng, last_change = np.random.default_rng(options.seed), np.inf
    for iteration in range(_MAX_ITERATIONS):
        previous = predictors.values.copy()
        for position, column in enumerate(columns):
            options.progress((iteration + position / len(columns)) / _MAX_ITERATIONS)
            predictors.impute_column(int(column), observed_mask[column], rng, options)
        change = ((predictors.values - previous) ** 2).sum() / ((predictors.values**2).sum() or 1)
        if change >= last_change:
            return previous.T
        last_change = change
    return predictors.values.T


def cluster_at_elbow(scores: FloatArray, seed: int) -> tuple[list[BoolArray], ElbowCurve]:
    """Run k-means at the K whose inertia lies furthest below the chord of the inertia curve.

    Return a membership mask per cluster, and the curve.
    """
    max_k = min(_MAX_CLUSTERS, len(np.unique(scores.round(6), axis=0)))
    partitions = [fit_kmeans(scores, k, seed) for k in range(1, max_k + 1)]
    masks_by_k = [[labels == label for label in np.unique(labels)] for labels in partitions]
    inertias = np.array(
        [sum(scores[mask].var(axis=0).sum() * mask.sum() for mask in masks) for masks in masks_by_k]
    )
    best_index = int(np.argmax(np.linspace(inertias[0], inertias[-1], max_k) - inertias))
    return masks_by_k[best_index], ElbowCurve(inertias, best_index + 1)


def _choose_times(observations: Observations) -> FloatArray:
    return choose_time_grid(observations, _MAX_COLUMNS // observations.variable_count)


def _build_wide_matrix(observations: Observations) -> WideMatrix:
    return WideMatrix.from_observations(observations, _choose_times(observations))


def _predict_pace_matrix(matrix: WideMatrix, fits: list[PaceFit]) -> FloatArray:
    times = matrix.times
    return np.hstack(
        [
            fit.evaluate_mean(times) + fit.scores @ fit.evaluate_eigenfunctions(times).T
            for fit in fits
        ]
    )


MISSFOREST_IMPUTER = Imputer(impute_missforest, estimate_forest_cost)
MFP_IMPUTER = Imputer(impute_mfp, estimate_forest_cost)
CMFP_IMPUTER = Imputer(impute_cmfp, estimate_forest_cost)
