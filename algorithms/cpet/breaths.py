"""Outlier detection, interpolation and moving statistics for one breath-by-breath channel.

Times are in seconds, in increasing order.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from curvekin.algorithms._typing import BoolArray, FloatArray

OUTLIER_THRESHOLD_SDS = 4
PEAK_WINDOW_SECONDS = 30

_NEIGHBOR_KERNEL = np.array([1.0, 1, 1, 1, 0, 1, 1, 1, 1])
_MIN_OUTLIER_SAMPLE_SIZE = 30
_MAX_BREATH_SECONDS = 8
_MAX_INTERPOLATED_SECONDS = 30


@dataclass(frozen=True)
class PeakWindow:
    """The maximum moving mean, with the first and last second of its window."""

    value: float
    start: float
    end: float

    @property
    def midpoint(self) -> float:
        return (self.start + self.end) / 2


def compute_median_interval(times: FloatArray) -> float:
    """Return the median sampling interval, or 0 for fewer than two samples."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def compute_max_interpolated_gap(times: FloatArray) -> float:
    """Return the longest interval to interpolate across; it is longer for pre-averaged rows."""
    return max(_MAX_INTERPOLATED_SECONDS, 2.5 * compute_median_interval(times))


def detect_outlier_breaths(times: FloatArray, values: FloatArray) -> BoolArray:
    """Flag breaths more than 4 SD from the mean of their eight neighbors (Lamarra 1987).

    The SD is that of all residuals in the test. A second pass finds outliers masked by larger ones.
    Rows that the cart has already averaged are never flagged.
    """
    inlier_indices = np.flatnonzero(~np.isnan(values))
    if (
        len(inlier_indices) >= _MIN_OUTLIER_SAMPLE_SIZE
        and compute_median_interval(times[inlier_indices]) <= _MAX_BREATH_SECONDS
    ):
        for _ in range(2):
            inlier_values = values[inlier_indices]
            counts = np.convolve(np.ones(len(inlier_values)), _NEIGHBOR_KERNEL, "same")
            residuals = (
                inlier_values - np.convolve(inlier_values, _NEIGHBOR_KERNEL, "same") / counts
            )
            tolerance = 1e-9 * np.abs(inlier_values).max()
            inlier_indices = inlier_indices[
                np.abs(residuals) <= OUTLIER_THRESHOLD_SDS * residuals.std() + tolerance
            ]
    outlier_mask = ~np.isnan(values)
    outlier_mask[inlier_indices] = False
    return outlier_mask


def interpolate_per_second(
    times: FloatArray, values: FloatArray, seconds: FloatArray
) -> FloatArray:
    """Interpolate linearly at `seconds`, with NaN outside the observed range and in long gaps."""
    observed = ~np.isnan(values)
    if not observed.any():
        return np.full(len(seconds), np.nan)
    times = times[observed]
    interpolated = np.interp(seconds, times, values[observed], left=np.nan, right=np.nan)
    for gap_start in np.flatnonzero(np.diff(times) > compute_max_interpolated_gap(times)):
        interpolated[(seconds > times[gap_start]) & (seconds < times[gap_start + 1])] = np.nan
    return interpolated


def compute_moving_mean(values: FloatArray, window_size: int) -> FloatArray:
    """Compute the centered moving mean, with NaN where the window is incomplete.

    >>> compute_moving_mean(np.array([1.0, 2, 6, 4]), 3)
    array([nan,  3.,  4., nan])
    """
    means = np.full(len(values), np.nan)
    if len(values) >= window_size:
        valid_means = np.convolve(values, np.full(window_size, 1 / window_size), "valid")
        means[window_size // 2 : window_size // 2 + len(valid_means)] = valid_means
    return means


def compute_moving_median(values: FloatArray, radius: int) -> FloatArray:
    """Apply a median filter of width `2 * radius + 1`, which preserves monotonic sequences."""
    return median_filter(values, 2 * radius + 1, mode="nearest")


def find_peak_window(
    seconds: FloatArray, values: FloatArray, window_size: int = PEAK_WINDOW_SECONDS
) -> PeakWindow | None:
    """Find the maximum moving mean of a 1 Hz channel, or None if no window is complete."""
    means = compute_moving_mean(values, window_size)
    if np.isnan(means).all():
        return None
    center_index = int(np.nanargmax(means))
    start = float(seconds[center_index - window_size // 2])
    return PeakWindow(float(means[center_index]), start, start + window_size - 1)


def compute_interval_mean(
    seconds: FloatArray, values: FloatArray, start: float, end: float
) -> float:
    """Return the mean from `start` to `end` inclusive, or NaN if there are no values."""
    interval_values = values[(seconds >= start) & (seconds <= end) & ~np.isnan(values)]
    return float(interval_values.mean()) if len(interval_values) else np.nan


def find_longest_run(mask: BoolArray) -> slice:
    """Return the slice of the longest run of true values.

    >>> find_longest_run(np.array([True, False, True, True]))
    slice(2, 4, None)
    """
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    first, last = edges[np.argmax(edges[:, 1] - edges[:, 0])] if len(edges) else (0, 0)
    return slice(int(first), int(last))
