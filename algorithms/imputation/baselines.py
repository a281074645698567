"""Baseline imputers: linear interpolation, per-time mean and nearest-neighbor hot deck."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult, Imputer
from curvekin.algorithms.imputation.wide_matrix import WideMatrix, choose_time_grid
from curvekin.algorithms.sampling import select_stratified_indices

_MAX_TIMES = 5_000
_MAX_DONORS = 2_000
_SUBJECTS_PER_CHUNK = 500


def _build_wide_matrix(observations: Observations) -> WideMatrix:
    return WideMatrix.from_observations(observations, choose_time_grid(observations, _MAX_TIMES))


def impute_mean(observations: Observations, _options: ImputationOptions) -> ImputationResult:
    """Impute each cell with the mean of the subjects observed at that time."""
    matrix = _build_wide_matrix(observations)
    return ImputationResult(
        "mean",
        matrix.to_observation_rows(
            np.broadcast_to(matrix.compute_column_means(), matrix.cells.shape)
        ),
    )


def impute_linear(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Interpolate linearly within each subject, with constant extrapolation.

    A subject with no observation of a variable gets the values of `impute_mean`.
    """
    subject_indices, times = observations.subject_indices, observations.times
    rows, values = np.arange(len(times)), np.empty(observations.values.shape)
    for variable, observed_mask in enumerate(observations.observed_mask.T):
        before = np.maximum.accumulate(np.where(observed_mask, rows, -1))
        after = np.minimum.accumulate(np.where(observed_mask, rows, len(rows))[::-1])[::-1]
        has_before, has_after = (
            before >= observations.offsets[subject_indices],
            after < observations.offsets[subject_indices + 1],
        )
        before = np.where(has_before, before, np.where(has_after, after, rows))
        after = np.where(has_after, after, before)
        span, column = times[after] - times[before], observations.values[:, variable]
        fraction = np.divide(times - times[before], span, out=np.zeros(len(rows)), where=span > 0)
        values[:, variable] = column[before] + fraction * (column[after] - column[before])
    if np.isnan(values).any():
        values = np.where(np.isnan(values), impute_mean(observations, options).values, values)
    return ImputationResult("linear", values)


def impute_hotdeck(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Copy each missing cell from the nearest subject in which it is observed."""
    matrix = _build_wide_matrix(observations)
    donors = matrix.cells[select_stratified_indices(len(matrix.cells), _MAX_DONORS)]
    completed = matrix.cells.copy()
    for start in range(0, len(completed), _SUBJECTS_PER_CHUNK):
        options.progress(start / len(completed))
        chunk = completed[start : start + _SUBJECTS_PER_CHUNK]
        distances = _compute_donor_distances(chunk, donors)
        for column in np.flatnonzero(~np.isnan(donors).all(axis=0)):
            recipient_indices = np.flatnonzero(np.isnan(chunk[:, column]))
            donor_indices = np.flatnonzero(~np.isnan(donors[:, column]))
            candidate_distances = distances[recipient_indices][:, donor_indices]
            donor_values = donors[donor_indices[candidate_distances.argmin(axis=1)], column]
            chunk[recipient_indices, column] = np.where(
                np.isfinite(candidate_distances.min(axis=1)), donor_values, np.nan
            )
    completed = np.where(np.isnan(completed), matrix.compute_column_means(), completed)
    return ImputationResult(
        "hotdeck", matrix.to_observation_rows(matrix.interpolate_empty_columns(completed))
    )


def _compute_donor_distances(recipients: FloatArray, donors: FloatArray) -> FloatArray:
    """Return mean squared differences over jointly observed cells, or infinity if none exist."""
    left, right = np.nan_to_num(recipients), np.nan_to_num(donors).T
    has_left, has_right = 1.0 * ~np.isnan(recipients), 1.0 * ~np.isnan(donors).T
    squares = left**2 @ has_right + has_left @ right**2 - 2 * left @ right
    shared_counts = has_left @ has_right
    return np.divide(
        squares, shared_counts, out=np.full(shared_counts.shape, np.inf), where=shared_counts > 0
    )


def estimate_baseline_cost(observations: Observations, _options: ImputationOptions) -> float:
    """Estimate the CPU seconds of `impute_mean` or `impute_linear`."""
    return 1e-7 * observations.values.size


def estimate_hotdeck_cost(observations: Observations, _options: ImputationOptions) -> float:
    """Estimate the CPU seconds of `impute_hotdeck`."""
    column_count = observations.variable_count * len(choose_time_grid(observations, _MAX_TIMES))
    subject_count = observations.subject_count
    return column_count * (3e-5 + 1.5e-9 * subject_count * min(subject_count, _MAX_DONORS))


MEAN_IMPUTER = Imputer(impute_mean, estimate_baseline_cost)
LINEAR_IMPUTER = Imputer(impute_linear, estimate_baseline_cost)
HOTDECK_IMPUTER = Imputer(impute_hotdeck, estimate_hotdeck_cost)
