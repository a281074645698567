"""Detection and repair of measurement artifacts: spikes, point masses and flatlines.

Sensor errors, typing errors, rounding and saturation can make one population appear to have several
clusters.
"""

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray

_MIN_OBSERVATIONS = 30
_MEDIAN_WINDOW = 5
# A spike differs from the local median by this many typical steps, and lies outside the cohort's
# 10th to 90th percentile range by this multiple of that range.
_SPIKE_STEP_FACTOR = 6
# ...and this many times the range from the 10th to the 90th percentile beyond that range.
_SPIKE_RANGE_FACTOR = 1.0
# A value this many 1st to 99th percentile ranges outside that range is always an outlier.
_GROSS_OUTLIER_RANGE_FACTOR = 5


def detect_spikes(subject_indices: IntArray, column: FloatArray) -> BoolArray:
    """Flag values far from both their local median and the cohort's range.

    Rows must be sorted by subject and time.

    >>> pulse = np.resize([60.0, 62, 61, 65], 40)
    >>> pulse[7] = 200
    >>> np.flatnonzero(detect_spikes(np.arange(40) // 10, pulse))
    array([7])
    """
    observed_indices, spike_mask = (
        np.flatnonzero(~np.isnan(column)),
        np.zeros(len(column), dtype=bool),
    )
    if len(observed_indices) < _MIN_OBSERVATIONS:
        return spike_mask
    values, subject_indices = column[observed_indices], subject_indices[observed_indices]
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
    if values.min() > 0 and high - median > 2 * (median - low):
        values = np.log(values)  # the long tail of a skewed variable is not an artifact
    candidates = np.flatnonzero(_compute_range_excess(values, 0.1) > _SPIKE_RANGE_FACTOR)
    if len(candidates):
        steps = pd.Series(np.where(np.diff(subject_indices) == 0, abs(np.diff(values)), np.nan))
        subject_steps = (
            steps.groupby(subject_indices[1:])
            .quantile(0.6)
            .reindex(subject_indices[candidates])
            .to_numpy()
        )
        typical_steps = np.fmax(subject_steps, steps.quantile(0.75))
        first, end = (
            np.searchsorted(subject_indices, subject_indices[candidates], side)
            for side in ("left", "right")
        )
        starts = np.maximum(
            np.minimum(candidates - _MEDIAN_WINDOW // 2, end - _MEDIAN_WINDOW), first
        )
        local_medians = np.median(
            values[np.minimum(starts[:, None] + range(_MEDIAN_WINDOW), end[:, None] - 1)], axis=1
        )
        spike_mask[observed_indices[candidates]] = (
            abs(values[candidates] - local_medians) > _SPIKE_STEP_FACTOR * typical_steps
        ) & (typical_steps > 0)
    spike_mask[
        observed_indices[_compute_range_excess(values, 0.01) > _GROSS_OUTLIER_RANGE_FACTOR]
    ] = True
    return spike_mask


def _compute_range_excess(values: FloatArray, tail_fraction: float) -> FloatArray:
    """Return each value's distance outside the inter-quantile range, in units of that range."""
    low, high = np.quantile(values, [tail_fraction, 1 - tail_fraction])
    return np.maximum(low - values, values - high) / (high - low) if high > low else 0 * values


# A subject is stuck if this fraction of its observations has the same value.
_STUCK_VALUE_FRACTION = 0.75
# The minimum count and fraction of stuck subjects that form a point mass
_MIN_POINT_MASS_SUBJECTS, _MIN_POINT_MASS_FRACTION = 3, 0.04
_FLATLINE_FRACTION, _MIN_FLATLINE_OBSERVATIONS = 0.9, 5
_SHARED_SPIKE_FRACTION = 0.1
_MAX_TAIL_WIDTH_SDS = 1.5


def remove_spikes(subject_indices: IntArray, times: FloatArray, values: FloatArray) -> FloatArray:
    """Replace each spike by an adjacent value, unless many subjects spike at the same time."""
    spike_mask = detect_spikes(subject_indices, values)
    _, time_indices, counts = np.unique(times[spike_mask], return_inverse=True, return_counts=True)
    spike_mask[spike_mask] = counts[time_indices] < max(
        _MIN_POINT_MASS_SUBJECTS, _SHARED_SPIKE_FRACTION * len(np.unique(subject_indices))
    )
    if not spike_mask.any():
        return values
    valid_values = pd.Series(np.where(spike_mask, np.nan, values)).groupby(subject_indices)
    repaired = valid_values.ffill().fillna(valid_values.bfill()).fillna(pd.Series(values))
    return np.asarray(repaired, dtype=np.float64)


def jitter_ties(
    subject_indices: IntArray, values: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Dequantize `values` with uniform noise if subjects form a point mass on one value.

    Each value is jittered up to halfway to the adjacent unique values, and into a tail beyond a
    floor or ceiling. The noise is correlated within a subject; otherwise subject means would remain
    at the point mass.
    """
    unique_values, value_indices, counts = np.unique(
        values, return_inverse=True, return_counts=True
    )
    if len(unique_values) < 2 or not _has_point_mass(
        subject_indices, value_indices, len(unique_values)
    ):
        return values
    sorted_values, steps = np.sort(values), np.diff(unique_values)
    # A tail has the density of the adjacent values. Steps above the median are not rounding.
    half_steps, max_tail_width = (
        np.minimum(steps, np.median(steps)) / 2,
        _MAX_TAIL_WIDTH_SDS * values.std(),
    )
    lower_tail = sorted_values[min(2 * counts[0], len(values)) - 1] - sorted_values[0]
    upper_tail = sorted_values[-1] - sorted_values[-min(2 * counts[-1], len(values))]
    lows = unique_values - np.append(
        max(min(lower_tail, max_tail_width), half_steps[0]), half_steps
    )
    highs = unique_values + np.append(
        half_steps, max(min(upper_tail, max_tail_width), half_steps[-1])
    )
    fractions = rng.random(subject_indices.max() + 1)[subject_indices] + rng.uniform(
        -0.25, 0.25, len(values)
    )
    return lows[value_indices] + fractions * (highs - lows)[value_indices]


def has_flatline_subjects(subject_indices: IntArray, values: FloatArray) -> bool:
    """Return whether many subjects are nearly constant in all of `values[row, variable]`."""
    _, subject_indices, sizes = np.unique(subject_indices, return_inverse=True, return_counts=True)
    rows = pd.DataFrame(values).groupby(subject_indices).ffill()
    mode_counts = (
        rows.assign(subject=subject_indices)
        .value_counts(dropna=False)
        .groupby("subject")
        .max()
        .to_numpy()
    )
    is_flat = (mode_counts >= _FLATLINE_FRACTION * sizes) & (sizes >= _MIN_FLATLINE_OBSERVATIONS)
    return bool(
        is_flat.sum() >= max(_MIN_POINT_MASS_SUBJECTS, _MIN_POINT_MASS_FRACTION * len(sizes))
    )


def _has_point_mass(subject_indices: IntArray, value_indices: IntArray, unique_count: int) -> bool:
    pairs, counts = np.unique(subject_indices * unique_count + value_indices, return_counts=True)
    sizes = np.bincount(subject_indices)
    stuck_values = (
        pairs[counts >= _STUCK_VALUE_FRACTION * sizes[pairs // unique_count]] % unique_count
    )
    min_subjects = max(_MIN_POINT_MASS_SUBJECTS, _MIN_POINT_MASS_FRACTION * np.count_nonzero(sizes))
    return bool(np.bincount(stuck_values, minlength=1).max() >= min_subjects)
