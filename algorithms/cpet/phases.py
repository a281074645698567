"""Detection of the exercise phase in 1 Hz channels, and extraction of its incremental ramp."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.cpet.breaths import (
    PEAK_WINDOW_SECONDS,
    compute_moving_mean,
    compute_moving_median,
)

_MIN_PHASE_SECONDS = 60
_LOAD_ONSET_FRACTION = 0.01
_FINAL_LOAD_FRACTION = 0.85
_VO2_ONSET_FRACTION = 0.15
_ONSET_LAG_SECONDS = 20
_RECOVERY_VO2_FRACTION, _EXERCISE_END_VO2_FRACTION = 0.8, 0.94


def detect_phase_from_load(seconds: FloatArray, load: FloatArray) -> tuple[float, float] | None:
    """Return (start, end) in seconds: from the load's onset until it was last near its peak.

    Return None if the load is constant, as when the cart is not connected to the ergometer.
    """
    smoothed = compute_moving_mean(load, 5)
    if np.isnan(smoothed).all():
        return None
    peak_index = int(np.nanargmax(smoothed))
    baseline, peak = np.nanmin(smoothed[: peak_index + 1]), smoothed[peak_index]
    if peak - baseline <= 0.1 * abs(peak):
        return None
    starts_at_rest = baseline < 0.25 * peak
    loaded = (
        smoothed > baseline + _LOAD_ONSET_FRACTION * (peak - baseline)
        if starts_at_rest
        else smoothed > 0
    )
    start = float(seconds[np.argmax(loaded)])
    end = float(seconds[np.flatnonzero(load >= _FINAL_LOAD_FRACTION * peak)[-1]])
    return (start, end) if end - start >= _MIN_PHASE_SECONDS else None


def detect_phase_from_vo2(seconds: FloatArray, vo2: FloatArray) -> tuple[float, float] | None:
    """Return (start, end) in seconds: from just before VO2 leaves baseline until recovery."""
    smoothed = compute_moving_mean(vo2, PEAK_WINDOW_SECONDS)
    if np.isnan(smoothed).all():
        return None
    peak_index = int(np.nanargmax(smoothed))
    baseline, peak = np.nanmin(smoothed[: peak_index + 1]), smoothed[peak_index]
    relative_vo2 = (smoothed - baseline) / max(peak - baseline, 1e-9)
    halfway = int(np.argmax(relative_vo2 >= 0.5))
    baseline_indices = np.flatnonzero(relative_vo2[: halfway + 1] <= _VO2_ONSET_FRACTION)
    observed_times = seconds[~np.isnan(vo2)]
    start = observed_times[0]
    if len(baseline_indices):
        # The rise, extrapolated back to the baseline, lags the onset of load slightly.
        extrapolated_seconds = (
            (halfway - baseline_indices[-1]) * _VO2_ONSET_FRACTION / (0.5 - _VO2_ONSET_FRACTION)
        )
        start = max(
            start, round(seconds[baseline_indices[-1]] - extrapolated_seconds - _ONSET_LAG_SECONDS)
        )
    end = observed_times[-1]
    if (smoothed[peak_index:] < _RECOVERY_VO2_FRACTION * peak).any():
        end = seconds[np.flatnonzero(smoothed >= _EXERCISE_END_VO2_FRACTION * peak)[-1]]
    return (float(start), float(end)) if end - start >= _MIN_PHASE_SECONDS else None


_BIN_SECONDS, _MAX_BINS, _MIN_BINS = 8.0, 120, 10
_SETTLING_SECONDS, _WARMUP_SETTLING_SECONDS, _LOAD_STEP_VO2_RATIO = 60, 20, 1.35
_PAUSE_SECONDS = 90
_VO2_DROP_FRACTION = 0.8
_BANDWIDTH_FRACTION, _MIN_BANDWIDTH_SECONDS = 0.06, 25
_MIN_RISE_FRACTION = 0.2
_MIN_RISE_SECONDS = 150


@dataclass(frozen=True)
class Ramp:
    """Binned gas exchange during the incremental ramp, with non-decreasing smoothed trends.

    `end_tidal_co2` may have any unit, and is NaN where not measured.
    """

    times: FloatArray
    vo2: FloatArray
    vco2: FloatArray
    ve: FloatArray
    end_tidal_co2: FloatArray
    vo2_trend: FloatArray
    vco2_trend: FloatArray


def extract_ramp(
    times: FloatArray, vo2: FloatArray, vco2: FloatArray, ve: FloatArray, end_tidal_co2: FloatArray
) -> Ramp | None:
    """Extract the last ramp from the exercise phase, or None unless VO2 rises gradually.

    The start of the ramp is excluded because of CO2 storage and the lag in gas exchange, as are
    short pauses between stages.
    """
    is_valid = (vo2 > 0) & (vco2 > 0) & (ve > 0)
    if is_valid.sum() < _MIN_BINS:
        return None
    table = _bin_breaths(np.array([times, vo2, vco2, ve, end_tidal_co2])[:, is_valid])
    step = float(np.median(np.diff(table[0]))) if table.shape[1] > 1 else _BIN_SECONDS
    median_vo2 = compute_moving_median(table[1], max(round(_PAUSE_SECONDS / step), 1))
    start = _compute_settling_time(table[0], table[1], table[0, _find_last_trough(median_vo2)])
    table = table[:, (table[0] >= start) & (table[1] >= _VO2_DROP_FRACTION * median_vo2)]
    if table.shape[1] < _MIN_BINS:
        return None
    times, vo2, vco2, ve, end_tidal_co2 = table
    vo2_trend, vco2_trend = np.maximum.accumulate(
        _smooth_local_linear(times, table[1:3].T), axis=0
    ).T
    rise_end_time = times[
        np.argmax(vo2_trend >= vo2_trend[0] + 0.8 * (vo2_trend[-1] - vo2_trend[0]))
    ]
    is_gradual = rise_end_time - times[0] >= _MIN_RISE_SECONDS
    if (
        not is_gradual
        or not 0 < vo2_trend[0] <= (1 - _MIN_RISE_FRACTION) * vo2_trend[-1]
        or vco2_trend[0] <= 0
    ):
        return None
    return Ramp(times, vo2, vco2, ve, end_tidal_co2, vo2_trend, vco2_trend)


def _bin_breaths(table: FloatArray) -> FloatArray:
    """Average breaths in time bins. Times are averaged too, so pre-averaged rows keep theirs."""
    times = table[0]
    width = max(_BIN_SECONDS, (times[-1] - times[0]) / _MAX_BINS)
    bin_starts = np.flatnonzero(np.diff((times - times[0]) // width, prepend=-1))
    counts = np.add.reduceat(np.isfinite(table).astype(float), bin_starts, axis=1)
    return np.add.reduceat(np.nan_to_num(table), bin_starts, axis=1) / np.where(
        counts, counts, np.nan
    )


def _find_last_trough(smoothed_vo2: FloatArray) -> int:
    """Return the index where the rise to the peak begins, after any earlier bout."""
    smoothed_vo2 = smoothed_vo2[: np.argmax(smoothed_vo2) + 1]
    is_below_peak = smoothed_vo2 < _VO2_DROP_FRACTION * np.maximum.accumulate(smoothed_vo2)
    if not is_below_peak.any():
        return 0
    last = np.flatnonzero(is_below_peak)[-1]
    first = np.flatnonzero(~is_below_peak[:last])[-1]
    return int(first + np.argmin(smoothed_vo2[first : last + 1]))


def _compute_settling_time(times: FloatArray, vo2: FloatArray, start: float) -> float:
    """Return `start` plus 60 s after rest or a step in load, or plus 20 s after a warm-up."""
    initial_vo2, settled_vo2 = np.interp(
        start + np.array([0, _SETTLING_SECONDS]), times, compute_moving_median(vo2, 1)
    )
    return start + (
        _SETTLING_SECONDS
        if settled_vo2 > _LOAD_STEP_VO2_RATIO * initial_vo2
        else _WARMUP_SETTLING_SECONDS
    )


def _smooth_local_linear(times: FloatArray, columns: FloatArray) -> FloatArray:
    """Apply Gaussian local linear regression, which has no boundary bias on a ramp."""
    bandwidth = max(_BANDWIDTH_FRACTION * (times[-1] - times[0]), _MIN_BANDWIDTH_SECONDS)
    offsets = (times[None, :] - times[:, None]) / bandwidth
    kernel = np.exp(-0.5 * offsets**2)
    first_moment, second_moment = (
        (kernel * offsets**power).sum(axis=1, keepdims=True) for power in (1, 2)
    )
    weights = kernel * (second_moment + 1e-9 - first_moment * offsets)
    return weights @ columns / weights.sum(axis=1, keepdims=True)
