"""Piecewise linear compression of series to threshold points (Li, Xia and Zou).

A point is an extremum if it is more than ε above both neighbors, or below both. Extrema and
endpoints are always retained. The two variants differ otherwise:

- As published, a plateau is any chain of steps of at most ε, and is replaced by one point at its
  mean. A slow ramp is such a chain, and collapses.
- By default, a plateau's total range is at most ε, and both its ends are retained, at its mean.
  A point further than ε from the line between retained points is also retained.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.numba_cache import compile_kernel

EPSILON_GRID = np.array([0.001, *np.arange(1, 21) / 20])
ERROR_TOLERANCE = 0.1


@dataclass(frozen=True)
class ThresholdPoints:
    """The retained points of each series, and the RMSE of their linear interpolant."""

    levels: RaggedArray
    positions: RaggedArray
    errors: FloatArray

    def interpolate_series(self, index: int) -> FloatArray:
        """Interpolate the points of series `index` linearly to its original length."""
        positions = self.positions[index]
        return np.interp(np.arange(positions[-1] + 1), positions, self.levels[index])


@dataclass(frozen=True)
class EpsilonSweep:
    """Mean RMSE and mean fraction of points retained, for each ε in `EPSILON_GRID`."""

    errors: FloatArray
    retained_fractions: FloatArray

    @property
    def best_epsilon(self) -> float:
        """The largest ε with error <= `ERROR_TOLERANCE`, or else the ε of minimum error."""
        acceptable = np.flatnonzero(self.errors <= ERROR_TOLERANCE)
        return float(EPSILON_GRID[acceptable[-1] if len(acceptable) else self.errors.argmin()])


def extract_threshold_points(
    series: RaggedArray, epsilon: float, *, published: bool = False
) -> ThresholdPoints:
    """Reduce each series to its threshold points.

    >>> series = RaggedArray.from_series([[0, 1, 2, 3, 3.25, 3.5, 0]])
    >>> points = extract_threshold_points(series, 0.5)
    >>> points.positions[0], points.levels[0]
    (array([0., 3., 5., 6.]), array([0.  , 3.25, 3.25, 0.  ]))
    >>> extract_threshold_points(series, 0.5, published=True).positions[0]
    array([0., 4., 6.])
    """
    positions, levels, offsets, errors = _reduce_series(
        series.values, series.offsets, float(epsilon), published
    )
    return ThresholdPoints(RaggedArray(levels, offsets), RaggedArray(positions, offsets), errors)


def sweep_epsilon(series: RaggedArray, *, published: bool = False) -> EpsilonSweep:
    """Evaluate the compression of `series` at every ε in `EPSILON_GRID`."""
    errors, retained_fractions = np.empty((2, len(EPSILON_GRID)))
    for step, epsilon in enumerate(EPSILON_GRID):
        points = extract_threshold_points(series, epsilon, published=published)
        errors[step] = points.errors.mean()
        retained_fractions[step] = (points.levels.lengths / series.lengths).mean()
    return EpsilonSweep(errors, retained_fractions)


# The kernels record retained points in `point_levels`, which has two slots per sample because the
# midpoint of a published plateau can lie between samples. Unused slots are NaN.


@njit(forceinline=True)
def _mark_plateaus(
    series: FloatArray, epsilon: float, published: bool, point_levels: FloatArray
) -> None:
    first = 0
    while first < len(series):
        last = first
        low = high = total = series[first]
        while last + 1 < len(series):
            value = series[last + 1]
            low, high = min(low, value), max(high, value)
            if (abs(value - series[last]) if published else high - low) > epsilon:
                break
            last += 1
            total += value
        if last > first and published:
            point_levels[first + last] = total / (last - first + 1)
        elif last > first:
            point_levels[2 * first] = point_levels[2 * last] = total / (last - first + 1)
        first = last + 1


@njit(forceinline=True)
def _mark_extrema(series: FloatArray, epsilon: float, point_levels: FloatArray) -> None:
    point_levels[0], point_levels[2 * len(series) - 2] = series[0], series[-1]
    for i in range(1, len(series) - 1):
        rise, fall = series[i] - series[i - 1], series[i] - series[i + 1]
        if min(rise, fall) > epsilon or max(rise, fall) < -epsilon:
            point_levels[2 * i] = series[i]


@njit(forceinline=True)
def _mark_breakpoints(series: FloatArray, epsilon: float, point_levels: FloatArray) -> None:
    """Split each segment at its maximum deviation until all deviations are at most ε."""
    first = 0
    while first < len(series) - 1:
        last = first + 1
        while np.isnan(point_levels[2 * last]):
            last += 1
        slope = (point_levels[2 * last] - point_levels[2 * first]) / (last - first)
        breakpoint_index, max_deviation = 0, epsilon
        for i in range(first + 1, last):
            deviation = abs(series[i] - point_levels[2 * first] - slope * (i - first))
            if deviation > max_deviation:
                breakpoint_index, max_deviation = i, deviation
        if breakpoint_index:
            point_levels[2 * breakpoint_index] = series[breakpoint_index]
        else:
            first = last


@compile_kernel()
def _reduce_series(
    values: FloatArray, offsets: IntArray, epsilon: float, published: bool
) -> tuple[FloatArray, FloatArray, IntArray, FloatArray]:
    series_count = len(offsets) - 1
    # A two-sample series that is a published plateau gives three points.
    positions, levels = np.empty(len(values) + series_count), np.empty(len(values) + series_count)
    point_offsets, errors = np.zeros(series_count + 1, np.int64), np.empty(series_count)
    point_count = 0
    for index in range(series_count):
        series = values[offsets[index] : offsets[index + 1]]
        point_levels = np.full(2 * len(series) - 1, np.nan)
        _mark_plateaus(series, epsilon, published, point_levels)
        _mark_extrema(series, epsilon, point_levels)
        if not published:
            _mark_breakpoints(series, epsilon, point_levels)
        previous, squared_error = 0, 0.0
        for slot in range(len(point_levels)):
            if np.isnan(point_levels[slot]):
                continue
            positions[point_count], levels[point_count] = slot / 2, point_levels[slot]
            point_count += 1
            for i in range(previous // 2 + 1, slot // 2 + 1):
                fraction = (2 * i - previous) / (slot - previous)
                deviation = (
                    series[i]
                    - point_levels[previous]
                    - fraction * (point_levels[slot] - point_levels[previous])
                )
                squared_error += deviation * deviation
            previous = slot
        point_offsets[index + 1], errors[index] = point_count, np.sqrt(squared_error / len(series))
    return positions[:point_count], levels[:point_count], point_offsets, errors
