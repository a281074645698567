"""Derived CPET metrics: regression slopes, the VO2 plateau and steady-state stages."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.cpet.breaths import PEAK_WINDOW_SECONDS, compute_interval_mean

PLATEAU_ML = 150
STAGE_SECONDS = 180

_MIN_SLOPE_POINTS = 8
_PLATEAU_SPAN_BOUNDS = (60, 180)
_SPEED_TOLERANCE_KMH, _STAGE_TOLERANCE_SECONDS = 0.3, 15
_STEADY_STATE_TOLERANCE = 0.05


def compute_slope(x: FloatArray, y: FloatArray) -> float:
    """Return the least-squares slope, or NaN if `x` is constant or there are too few points.

    >>> compute_slope(np.arange(9.0), 3 * np.arange(9.0))
    3.0
    """
    observed = ~np.isnan(x + y)
    if observed.sum() < _MIN_SLOPE_POINTS or not np.ptp(x[observed]):
        return np.nan
    x = x[observed] - x[observed].mean()
    return float(x @ y[observed] / (x @ x))


def has_plateau(seconds: FloatArray, vo2: FloatArray, loads: list[FloatArray]) -> bool | None:
    """Return whether VO2 rises by less than 150 mL/min at the end while a load increases.

    The last 30 s are compared with a 30 s window early enough for the expected rise to be twice
    that limit; over a shorter span, every slow ramp would qualify. The result is None if
    indeterminate.
    """
    middle = slice(len(seconds) // 5, 4 * len(seconds) // 5)
    rate = compute_slope(seconds[middle], vo2[middle])
    if not rate * _PLATEAU_SPAN_BOUNDS[1] > 1.5 * PLATEAU_ML:
        return None
    end, span = seconds[~np.isnan(vo2)][-1], np.clip(2 * PLATEAU_ML / rate, *_PLATEAU_SPAN_BOUNDS)

    def compute_increase(values: FloatArray) -> float:
        earlier_mean, final_mean = (
            compute_interval_mean(seconds, values, window_end - PEAK_WINDOW_SECONDS, window_end)
            for window_end in (end - span, end)
        )
        return final_mean - earlier_mean

    # Use the running maximum: measured load is noisy, and the belt slows at the end.
    is_load_increasing = any(
        compute_increase(np.fmax.accumulate(load)) > 0.01 * np.nanmax(load) for load in loads
    )
    return (
        bool(compute_increase(vo2) < PLATEAU_ML)
        if is_load_increasing and not np.isnan(compute_increase(vo2))
        else None
    )


def find_steady_state_intervals(
    seconds: FloatArray, speed: FloatArray, vo2: FloatArray
) -> list[tuple[float, float]]:
    """Return (start, end) of the last minute of each 3-minute constant-speed, steady-VO2 stage."""
    intervals, start = [], 0
    while start < len(speed):
        changed = ~(np.abs(speed[start:] - speed[start]) <= _SPEED_TOLERANCE_KMH)
        length = int(np.argmax(changed)) if changed.any() else len(changed)
        if length >= STAGE_SECONDS - _STAGE_TOLERANCE_SECONDS:
            end = float(seconds[start + length - 1])
            earlier_mean, final_mean = (
                compute_interval_mean(seconds, vo2, window_end - 60, window_end)
                for window_end in (end - 45, end)
            )
            if abs(final_mean - earlier_mean) <= _STEADY_STATE_TOLERANCE * final_mean:
                intervals.append((end - 60, end))
        start += max(length, 5)
    return intervals
