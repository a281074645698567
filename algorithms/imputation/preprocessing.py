"""Steps shared by all imputers: validation, subject ordering, standardization and clipping."""

from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import (
    ImputationFunction,
    ImputationOptions,
    ImputationResult,
    Imputer,
    NoObservationsError,
)

# An extreme value with at least this fraction and count of the observations is treated as the
# instrument's saturation limit.
_MIN_SATURATED_FRACTION, _MIN_SATURATED_COUNT = 0.02, 10


def validate_observations(observations: Observations) -> Observations:
    """Check shapes and row order, cast to the kernels' dtypes and replace infinities with NaN."""
    subject_indices, times = (
        np.asarray(observations.subject_indices, np.int64),
        np.asarray(observations.times, np.float64),
    )
    values = np.asarray(observations.values, np.float64)
    if values.ndim != 2 or not len(subject_indices) == len(times) == len(values):
        raise ValueError(
            "values must be 2-D with as many rows as subject_indices and times, got shapes "
            f"{values.shape}, {subject_indices.shape} and {times.shape}"
        )
    steps = np.diff(subject_indices)
    if not (np.isfinite(times).all() and ((steps > 0) | (steps == 0) & (np.diff(times) > 0)).all()):
        raise ValueError("rows must be sorted by subject and time, with finite, distinct times")
    if not np.isfinite(values).any():
        raise NoObservationsError
    return Observations(subject_indices, times, np.where(np.isfinite(values), values, np.nan))


def find_nonconstant_variables(observations: Observations) -> BoolArray:
    """Return a mask of the variables with at least two distinct values."""
    return np.fmax.reduce(observations.values) > np.fmin.reduce(observations.values)


def compute_canonical_order(observations: Observations) -> IntArray:
    """Return a row permutation that makes imputation independent of the input order of subjects.

    Subjects are sorted by their mean, so a sample stratified by position is also stratified by
    mean.
    """
    zero_filled = np.nan_to_num(observations.values)
    subject_means = observations.sum_by_subject(zero_filled) / np.maximum(
        observations.sum_by_subject(observations.observed_mask), 1
    )
    tie_breakers = observations.sum_by_subject(
        np.sin(observations.times[:, None] + np.sqrt(2) * zero_filled + observations.observed_mask)
    )
    ranks = np.argsort(np.lexsort((*tie_breakers.T, *subject_means.T[::-1])))
    return np.argsort(ranks[observations.subject_indices], kind="stable")


def impute_in_canonical_order(
    impute: ImputationFunction,
    observations: Observations,
    options: ImputationOptions,
) -> ImputationResult:
    """Run `impute` on the nonconstant variables in canonical order, and restore the layout."""
    observations = validate_observations(observations)
    rows, variable_mask = (
        compute_canonical_order(observations),
        find_nonconstant_variables(observations),
    )
    result = impute(observations.select_rows(rows).select_variables(variable_mask), options)
    constants = np.fmax.reduce(observations.values)

    def restore_layout(cells: FloatArray, observed_values: FloatArray | float) -> FloatArray:
        restored = np.broadcast_to(constants, (*cells.shape[:-1], len(constants))).copy()
        restored[..., rows[:, None], np.flatnonzero(variable_mask)] = cells
        return np.where(observations.observed_mask, observed_values, restored)

    if result.selection is not None:
        errors = {}
        for method, method_errors in result.selection.variable_errors.items():
            errors[method] = np.full(len(constants), np.nan)
            errors[method][variable_mask] = method_errors
        result = replace(result, selection=replace(result.selection, variable_errors=errors))
    options.progress(1.0)
    return result.map_arrays(
        lambda cells: restore_layout(cells, observations.values),
        lambda cells: restore_layout(cells, np.nan),
    )


def run_imputer(
    name: str, imputer: Imputer, observations: Observations, options: ImputationOptions
) -> ImputationResult:
    """Run `imputer`, standardizing if it requires that, and clip to `infer_value_bounds`."""
    values = observations.values
    if not observations.variable_count:
        if not imputer.is_probabilistic:
            return ImputationResult(name, values)
        return ImputationResult(
            name, values, values, values, np.empty((options.draw_count, *values.shape))
        )
    centers, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    if imputer.uses_original_units:
        centers, scales = np.zeros_like(centers), np.ones_like(scales)
    result = imputer.impute(observations.replace_values((values - centers) / scales), options)
    lower_limits, upper_limits = infer_value_bounds(observations)

    def restore_units(cells: FloatArray) -> FloatArray:
        return np.clip(cells * scales + centers, lower_limits, upper_limits)

    return result.map_arrays(restore_units, restore_units)


def infer_value_bounds(observations: Observations) -> tuple[FloatArray, FloatArray]:
    """Infer each variable's lower and upper limit from saturation, such as SpO2 at 100.

    Without saturation, a nonnegative variable has the lower limit 0, and other limits are infinite.
    """
    values = observations.values
    minima, maxima = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    min_counts = np.maximum(
        _MIN_SATURATED_FRACTION * observations.observed_mask.sum(axis=0), _MIN_SATURATED_COUNT
    )
    default_lower_limits = np.where(minima >= 0, 0, -np.inf)
    return (
        np.where((values == minima).sum(axis=0) >= min_counts, minima, default_lower_limits),
        np.where((values == maxima).sum(axis=0) >= min_counts, maxima, np.inf),
    )
