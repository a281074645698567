"""Peak values, ventilatory slopes, running economy and effort criteria of one exercise test.

A value that cannot be computed is NaN or absent.
"""

import numpy as np

from curvekin.algorithms.cpet.breaths import (
    PEAK_WINDOW_SECONDS,
    PeakWindow,
    compute_interval_mean,
    compute_moving_mean,
    find_peak_window,
)
from curvekin.algorithms.cpet.metrics import compute_slope, find_steady_state_intervals, has_plateau
from curvekin.analyses.screening.result import EffortCriteria, ExerciseProtocol
from curvekin.cohort.cpet.recording import Recording
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.errors import Diagnostic

_SHORT_WINDOW_SECONDS = 10
_VO2MAX_FRACTION = 0.95
_MIN_RUNNING_KMH, _MAX_FLAT_GRADE, _MAX_AEROBIC_RER = 7.0, 2.5, 1.0
_MAXIMAL_RER, _SUBMAXIMAL_RER, _PLATEAU_RER_TOLERANCE = 1.10, 1.00, 0.05
_HEART_RATE_MARGIN, _SUBMAXIMAL_HEART_RATE_FRACTION = 10, 0.85


def compute_channel_mean(recording: Recording, name: str, start: float, end: float) -> float:
    """Compute the mean of the resampled channel `name` from `start` to `end`, in seconds."""
    return compute_interval_mean(
        recording.resampled_times, recording.resample_channel(name), start, end
    )


def find_channel_peak(
    recording: Recording, name: str, phase_only: bool, window_seconds: int = PEAK_WINDOW_SECONDS
) -> PeakWindow | None:
    """Find the highest moving mean in the recording, or with `phase_only` in its exercise phase."""
    values = recording.resample_channel(name)
    if phase_only:
        values = np.where(recording.phase.contains_times(recording.resampled_times), values, np.nan)
    return find_peak_window(recording.resampled_times, values, window_seconds)


def compute_peak_values(recording: Recording, phase_only: bool) -> dict[str, float]:
    """Compute the duration, the peak measures and the measures at VO2max, by measure name."""
    phase, values = recording.phase, {"duration_s": recording.phase.end - recording.phase.start}
    for measure, name, window_seconds in (
        ("vo2peak_ml_kg_min", "vo2_kg", PEAK_WINDOW_SECONDS),
        ("ve_peak_l_min", "ve", PEAK_WINDOW_SECONDS),
        ("hr_peak_bpm", "hr", _SHORT_WINDOW_SECONDS),
        ("speed_peak_km_h", "speed", _SHORT_WINDOW_SECONDS),
        ("power_peak_w", "power", _SHORT_WINDOW_SECONDS),
    ):
        if name in recording.channels and (
            peak := find_channel_peak(recording, name, phase_only, window_seconds)
        ):
            values[measure] = peak.value
    if not (peak := find_channel_peak(recording, "vo2", phase_only)):
        return values
    observed_times = recording.times[
        ~np.isnan(recording.channels["vo2"]) & phase.contains_times(recording.times)
    ]
    if len(observed_times):
        values["rer_peak"] = _compute_rer(
            recording,
            observed_times[-1] - (observed_times[-1] - phase.start) / 10,
            observed_times[-1],
        )
    smoothed_vo2 = compute_moving_mean(recording.resample_channel("vo2"), PEAK_WINDOW_SECONDS)[
        phase.contains_times(recording.resampled_times)
    ]
    peak_time = min(peak.midpoint, phase.end - _SHORT_WINDOW_SECONDS / 2)
    peak_interval = peak_time - _SHORT_WINDOW_SECONDS / 2, peak_time + _SHORT_WINDOW_SECONDS / 2
    return values | {
        "vo2peak_ml_min": peak.value,
        "vo2peak_ml_kg_min": peak.value / recording.demographics.mass,
        "o2_pulse_ml": peak.value / compute_channel_mean(recording, "hr", peak.start, peak.end),
        "speed_at_vo2max_km_h": compute_channel_mean(recording, "speed", *peak_interval),
        "power_at_vo2max_w": compute_channel_mean(recording, "power", *peak_interval),
        "time_to_vo2max_s": peak_time - phase.start if peak_time >= phase.start else np.nan,
        "time_at_vo2max_s": float((smoothed_vo2 >= _VO2MAX_FRACTION * peak.value).sum()),
    }


def _compute_rer(recording: Recording, start: float, end: float) -> float:
    vo2 = compute_channel_mean(recording, "vo2", start, end)
    return compute_channel_mean(recording, "vco2", start, end) / vo2 if vo2 > 0 else np.nan


def compute_ventilatory_slopes(recording: Recording, vt2_time: float) -> dict[str, float]:
    """Compute OUES (VO2 against log10 VE), and the VE/VCO2 slopes to `vt2_time` and to the peak."""
    phase_mask = recording.phase.contains_times(recording.times) & (recording.get_channel("ve") > 0)
    vo2, vco2, ve = (recording.get_channel(name)[phase_mask] for name in ("vo2", "vco2", "ve"))
    before_vt2 = recording.times[phase_mask] <= vt2_time
    return {
        "oues_ml_min": compute_slope(np.log10(ve), vo2),
        "ve_vco2_slope_to_peak": 1000 * compute_slope(vco2, ve),
        "ve_vco2_slope_to_vt2": 1000 * compute_slope(vco2[before_vt2], ve[before_vt2]),
    }


def compute_running_economy(recording: Recording) -> dict[str, float]:
    """Compute the oxygen cost in mL/kg/km of the fastest level, steady stage with RER <= 1."""
    if recording.load_channel != "speed" or "vo2" not in recording.channels:
        return {}
    stages = [
        (speed, compute_channel_mean(recording, "vo2", *interval))
        for interval in find_steady_state_intervals(
            recording.resampled_times, *map(recording.resample_channel, ("speed", "vo2"))
        )
        if (speed := compute_channel_mean(recording, "speed", *interval)) >= _MIN_RUNNING_KMH
        and not abs(compute_channel_mean(recording, "grade", *interval)) > _MAX_FLAT_GRADE
        and not _compute_rer(recording, *interval) > _MAX_AEROBIC_RER
    ]
    if not stages:
        return {}
    speed, vo2 = max(stages)
    return {
        "economy_ml_kg_km": 60 * vo2 / recording.demographics.mass / speed,
        "economy_speed_km_h": speed,
    }


def evaluate_effort(recording: Recording, values: dict[str, float]) -> EffortCriteria:
    """Evaluate the plateau, RER and heart rate criteria, given the reliable measures `values`."""
    phase_mask = recording.phase.contains_times(recording.resampled_times)
    loads = [
        recording.resample_channel(name)[phase_mask]
        for name in (recording.load_channel, "grade")
        if name and not np.isnan(recording.resample_channel(name)[phase_mask]).all()
    ]
    plateau = None
    if "vo2peak_ml_min" in values:
        plateau = has_plateau(
            recording.resampled_times[phase_mask],
            recording.resample_channel("vo2")[phase_mask],
            loads,
        )
    heart_rate_deficit = _predict_max_heart_rate(recording) - values.get("hr_peak_bpm", np.nan)
    return EffortCriteria(
        plateau=plateau,
        rer=round(values["rer_peak"], 2) >= _MAXIMAL_RER if "rer_peak" in values else None,
        heart_rate=None
        if np.isnan(heart_rate_deficit)
        else heart_rate_deficit <= _HEART_RATE_MARGIN,
    )


def detect_submaximal_effort(
    recording: Recording, values: dict[str, float], effort: EffortCriteria
) -> Diagnostic | None:
    """Flag a test only if it is far below the effort criteria, which many maximal efforts miss."""
    if effort.rer or effort.heart_rate:
        return None
    if round(
        rer := values.get("rer_peak", np.nan), 2
    ) < _SUBMAXIMAL_RER - _PLATEAU_RER_TOLERANCE * bool(effort.plateau):
        return diagnostics.SubmaximalByRer(rer)
    heart_rate = values.get("hr_peak_bpm", np.nan)
    fraction = heart_rate / _predict_max_heart_rate(recording)
    is_submaximal = fraction < _SUBMAXIMAL_HEART_RATE_FRACTION and not effort.plateau
    return diagnostics.SubmaximalByHeartRate(heart_rate, fraction) if is_submaximal else None


def _predict_max_heart_rate(recording: Recording) -> float:
    return (
        208 - 0.7 * recording.demographics.age if 0 < recording.demographics.age < 120 else np.nan
    )


def infer_protocol(recording: Recording) -> ExerciseProtocol | None:
    """Estimate the load's increase per minute, or return None without a load channel."""
    if recording.load_channel is None:
        return None
    load = recording.resample_channel(recording.load_channel)
    phase_mask = recording.phase.contains_times(recording.resampled_times) & (load > 0)
    return ExerciseProtocol(
        recording.load_channel,
        60 * compute_slope(recording.resampled_times[phase_mask], load[phase_mask]),
    )
