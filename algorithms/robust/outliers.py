"""Detection and replacement of outliers relative to each subject's local trend.

The trend is Siegel's repeated-median line in a moving window. Values are never compared with other
subjects' levels, so a cluster far from the rest is not flagged.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.robust.scaling import SD_PER_MAD, compute_row_iqrs, compute_row_quantiles

# A repeated-median line tolerates four outliers in nine observations.
TREND_WINDOW = 9


@compile_kernel()
def _compute_median_in_place(values: FloatArray, count: int) -> float:
    """Return the median of `values[:count]` by insertion sort, the fastest for so few."""
    for index in range(1, count):
        value = values[index]
        while index and values[index - 1] > value:
            values[index] = values[index - 1]
            index -= 1
        values[index] = value
    return (values[(count - 1) // 2] + values[count // 2]) / 2


@compile_kernel()
def fit_local_trends(times: FloatArray, table: FloatArray, inlier_mask: BoolArray) -> FloatArray:
    """Return `[3, subject, time]`: the trend, the previous inlier and the next inlier.

    The trend replaces a missing neighbor. Rows with fewer than two inliers are NaN.
    """
    out = np.full((3, *table.shape), np.nan)
    pair_slopes, estimates = np.empty(TREND_WINDOW), np.empty(TREND_WINDOW)
    for row in range(len(table)):
        inlier_indices = np.flatnonzero(inlier_mask[row])
        values, size = table[row], min(TREND_WINDOW, len(inlier_indices))
        inliers_before, fitted_start, slope = 0, -1, 0.0
        for time_index in range(len(times) if size > 1 else 0):
            first = min(max(inliers_before - TREND_WINDOW // 2, 0), len(inlier_indices) - size)
            window = inlier_indices[first : first + size]
            if first != fitted_start:
                for anchor in range(size):
                    for step in range(1, size):
                        start, end = window[anchor], window[(anchor + step) % size]
                        pair_slopes[step - 1] = (values[end] - values[start]) / (
                            times[end] - times[start]
                        )
                    estimates[anchor] = _compute_median_in_place(pair_slopes, size - 1)
                slope, fitted_start = _compute_median_in_place(estimates, size), first
            for anchor in range(size):
                estimates[anchor] = values[window[anchor]] + slope * (
                    times[time_index] - times[window[anchor]]
                )
            line, next_inlier = (
                _compute_median_in_place(estimates, size),
                inliers_before + inlier_mask[row, time_index],
            )
            out[0, row, time_index] = line
            out[1, row, time_index] = (
                values[inlier_indices[inliers_before - 1]] if inliers_before else line
            )
            out[2, row, time_index] = (
                values[inlier_indices[next_inlier]] if next_inlier < len(inlier_indices) else line
            )
            inliers_before = next_inlier
    return out


MIN_TREND_OBSERVATIONS = 4
_ITERATION_COUNT = 4
# Residuals underestimate the noise, because each observation contributes to its fitted line.
_NOISE_THRESHOLD_FACTOR = 5.0
# In cohort SDs. Smaller jumps are common in precise data and cannot affect the clusters.
_NEGLIGIBLE_JUMP_SDS = 0.25
# In cohort SDs. A smaller jump that persists is treated as a real change.
_GROSS_JUMP_SDS = 2.5
# In cohort SDs. A larger jump is a unit error, however many subjects have it.
_UNIT_ERROR_JUMP_SDS = 20.0
_ROUNDING_TOLERANCE = 1e-6
_SIMILAR_JUMP_RATIO = 1.5
_SHARED_JUMP_SIGNIFICANCE = 0.0005
_MIN_SHARED_JUMP_SUBJECTS = 3


@dataclass(frozen=True)
class TrendOutliers:
    """The `outlier_mask`, and `cleaned_values` with the outliers replaced by the trend."""

    outlier_mask: BoolArray
    cleaned_values: FloatArray


def find_outliers(times: FloatArray, table: FloatArray, measured_mask: BoolArray) -> TrendOutliers:
    """Detect outliers in `table[subject, time]`, in cohort SDs, fitting to `measured_mask` only.

    An outlier is far from the trend and also well outside the range of its two neighbors, which
    preserves steps and changes of slope. Each iteration refits without the previous iteration's
    outliers.
    """
    evaluated_mask = measured_mask & (
        measured_mask.sum(axis=1, keepdims=True) >= MIN_TREND_OBSERVATIONS
    )
    if not evaluated_mask.any():
        return TrendOutliers(evaluated_mask, table)
    min_thresholds = np.clip(
        compute_row_iqrs(np.where(evaluated_mask, table, np.nan)),
        _ROUNDING_TOLERANCE,
        _NEGLIGIBLE_JUMP_SDS,
    )
    outlier_mask = np.zeros_like(evaluated_mask)
    for iteration in range(_ITERATION_COUNT):
        inlier_mask = evaluated_mask & ~outlier_mask
        line, before, after = fit_local_trends(times, table, inlier_mask)
        low, high = np.minimum(before, after), np.maximum(before, after)
        residuals = np.where(inlier_mask, abs(table - line), np.nan)
        pooled_noise = SD_PER_MAD * float(np.nanmedian(residuals))
        noise = np.maximum(SD_PER_MAD * compute_row_quantiles(residuals, 0.5), pooled_noise)
        thresholds = np.maximum(_NOISE_THRESHOLD_FACTOR * noise, min_thresholds)[:, None]
        outlier_mask = abs(table - line) > thresholds
        if iteration:
            outlier_mask &= np.maximum(low - table, table - high) > thresholds / 2
        else:  # initially, adjacent outliers can mask each other
            outlier_mask |= abs(table - line) > max(
                _GROSS_JUMP_SDS, _NOISE_THRESHOLD_FACTOR * pooled_noise
            )
    expected = np.clip(line, low, high)
    jumps = np.where(outlier_mask & evaluated_mask, table - expected, np.nan)
    moderate_jumps = np.where(abs(jumps) < _GROSS_JUMP_SDS, jumps, np.nan)
    outlier_mask &= ~(
        _detect_persistent_jumps(moderate_jumps) | _detect_shared_jumps(jumps, evaluated_mask)
    )
    return TrendOutliers(outlier_mask, np.where(outlier_mask, expected, table))


def _detect_persistent_jumps(jumps: FloatArray) -> BoolArray:
    """Flag jumps that have an adjacent jump of the same sign."""
    pairs = np.pad(jumps[:, 1:] * jumps[:, :-1] > 0, ((0, 0), (1, 1)))
    return pairs[:, 1:] | pairs[:, :-1]


def _detect_shared_jumps(jumps: FloatArray, evaluated_mask: BoolArray) -> BoolArray:
    """Flag jumps that coincide in significantly many subjects, which indicates a real event."""
    jump_mask, persistent_mask, shared_mask = (
        ~np.isnan(jumps),
        _detect_persistent_jumps(jumps),
        np.zeros_like(evaluated_mask),
    )
    observation_counts, all_jumps = evaluated_mask.sum(axis=0), np.sort(jumps[jump_mask])
    for time in np.flatnonzero(jump_mask.sum(axis=0) >= _MIN_SHARED_JUMP_SUBJECTS):
        sizes = jumps[jump_mask[:, time], time]
        concurrent_counts, total_counts = (
            _count_similar_jumps(sizes, np.sort(sizes)),
            _count_similar_jumps(sizes, all_jumps),
        )
        # Under the null, errors are uniform over time and rarely consecutive within a subject.
        concurrence_p_values = bdtrc(
            concurrent_counts - 1, total_counts, observation_counts[time] / observation_counts.sum()
        )
        persistent_counts = _count_similar_jumps(
            sizes, np.sort(jumps[persistent_mask[:, time], time])
        )
        repeat_probabilities = np.minimum(2 * (total_counts / observation_counts.sum()) ** 2, 1)
        p_values = np.minimum(
            concurrence_p_values,
            bdtrc(persistent_counts - 1, observation_counts[time], repeat_probabilities),
        ) * len(observation_counts)
        is_event = (p_values < _SHARED_JUMP_SIGNIFICANCE) & (
            concurrent_counts >= _MIN_SHARED_JUMP_SUBJECTS
        )
        is_event &= abs(sizes) < _UNIT_ERROR_JUMP_SDS
        shared_mask[jump_mask[:, time], time] = (
            _count_similar_jumps(sizes, np.sort(sizes[is_event])) > 0
        )
    return shared_mask


def _count_similar_jumps(sizes: FloatArray, sorted_jumps: FloatArray) -> IntArray:
    """Count the `sorted_jumps` within a factor of `_SIMILAR_JUMP_RATIO` of each of `sizes`."""
    low, high = np.sort([sizes / _SIMILAR_JUMP_RATIO, sizes * _SIMILAR_JUMP_RATIO], axis=0)
    return np.searchsorted(sorted_jumps, high, "right") - np.searchsorted(sorted_jumps, low, "left")
