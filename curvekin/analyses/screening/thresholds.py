"""Resolution of a test's ventilatory thresholds, detected or manual, and measures at them."""

from collections.abc import Mapping

import numpy as np

from curvekin.algorithms.cpet.breaths import PEAK_WINDOW_SECONDS
from curvekin.algorithms.cpet.phases import Ramp, extract_ramp
from curvekin.algorithms.cpet.thresholds import VentilatoryThreshold, find_thresholds
from curvekin.analyses.screening.measures import GAS_CHANNELS, THRESHOLDS
from curvekin.analyses.screening.peaks import compute_channel_mean
from curvekin.analyses.screening.result import ThresholdEstimate, ThresholdStatus
from curvekin.cohort.cpet.recording import Recording
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.errors import Diagnostic

_LOAD_HALF_WINDOW_SECONDS = 2


def extract_recording_ramp(
    recording: Recording, leak: diagnostics.MaskLeak | None = None
) -> Ramp | None:
    """Extract the incremental part of the exercise phase, omitting the breaths during `leak`."""
    mask = recording.phase.contains_times(recording.times)
    if leak:
        mask &= (recording.times < leak.start) | (recording.times > leak.end)
    end_tidal = "petco2" if "petco2" in recording.channels else "fetco2"
    channels = (recording.get_channel(name)[mask] for name in (*GAS_CHANNELS, end_tidal))
    return extract_ramp(recording.times[mask], *channels)


def resolve_thresholds(
    recording: Recording,
    ramp: Ramp | None,
    blocking_cause: Diagnostic | None,
    manual_times: Mapping[str, float],
) -> dict[str, ThresholdEstimate]:
    """Estimate VT1 and VT2, giving `manual_times` precedence over detection.

    `blocking_cause` is the reason, if any, why the gas channels do not permit detection.
    """
    suggestions = find_thresholds(ramp) if ramp else (None, None)
    reason = blocking_cause or (
        diagnostics.NoBreakpoint() if ramp else diagnostics.NotIncremental()
    )
    return {
        name: _resolve_threshold(recording, suggestion, manual_times.get(name), reason)
        for name, suggestion in zip(THRESHOLDS, suggestions, strict=True)
    }


def _resolve_threshold(
    recording: Recording,
    suggestion: VentilatoryThreshold | None,
    manual_time: float | None,
    reason: Diagnostic,
) -> ThresholdEstimate:
    if manual_time is not None:
        return ThresholdEstimate(
            ThresholdStatus.MANUAL,
            min(max(manual_time, recording.phase.start), recording.phase.end),
            suggestion,
        )
    if suggestion is None:
        return ThresholdEstimate(ThresholdStatus.NOT_FOUND, reason=reason)
    status = ThresholdStatus.AGREED if suggestion.is_certain else ThresholdStatus.UNCERTAIN
    return ThresholdEstimate(status, suggestion.time, suggestion)


def compute_threshold_measures(
    recording: Recording, ramp: Ramp | None, time: float, peak_vo2: float
) -> dict[str, float]:
    """Compute the measures at `time`, by suffix. VO2 is the ramp's trend where that is defined."""

    def compute_window_mean(name: str, half_width: float) -> float:
        return compute_channel_mean(
            recording, name, time - half_width, min(time + half_width, recording.phase.end)
        )

    vo2 = compute_window_mean("vo2", PEAK_WINDOW_SECONDS / 2)
    if ramp and ramp.times[0] <= time <= ramp.times[-1]:
        vo2 = float(np.interp(time, ramp.times, ramp.vo2_trend))
    return {
        "ml_min": vo2,
        "ml_kg_min": vo2 / recording.demographics.mass,
        "percent_of_peak": 100 * vo2 / peak_vo2 if peak_vo2 > 0 else np.nan,
        "time_s": time - recording.phase.start,
        "hr_bpm": compute_window_mean("hr", PEAK_WINDOW_SECONDS / 2),
        "speed_km_h": compute_window_mean("speed", _LOAD_HALF_WINDOW_SECONDS),
        "power_w": compute_window_mean("power", _LOAD_HALF_WINDOW_SECONDS),
    }
