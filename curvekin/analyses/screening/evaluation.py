"""Screening of one test: compute its measures, flag faults and withhold affected values."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from curvekin.algorithms.cpet.thresholds import find_rer_crossing
from curvekin.analyses.screening import peaks
from curvekin.analyses.screening.measures import (
    GAS_CHANNELS,
    MASS,
    MEASURES,
    THRESHOLD_MEASURE_SUFFIXES,
    THRESHOLDS,
)
from curvekin.analyses.screening.result import ScreeningResult, ThresholdEstimate, ThresholdStatus
from curvekin.analyses.screening.thresholds import (
    compute_threshold_measures,
    extract_recording_ramp,
    resolve_thresholds,
)
from curvekin.cohort.cpet import quality
from curvekin.cohort.cpet.quality import ChannelFault
from curvekin.cohort.cpet.recording import Recording
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.diagnostics.preprocessing import GasAnalyzerFault, ImplausibleMass
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import VO2_VARIABLES

_MIN_TEST_SECONDS = 180
_PEAK_WINDOW_SECONDS = 60
_VALID_PEAK_RER_RANGE = (0.85, 1.4)

_IssueEffect = Literal["missing", "unreliable"]


@dataclass(frozen=True)
class ScreeningOverrides:
    """Manual corrections to one test: threshold times, exercise window and body mass."""

    threshold_times: Mapping[str, float] = field(default_factory=dict)
    has_manual_window: bool = False
    has_manual_mass: bool = False


@dataclass(frozen=True)
class _QualityIssue:
    """A fault in `channels`, with its effect on peak measures and on all others.

    The effect `missing` withholds a value, and `unreliable` keeps it with a warning.
    """

    cause: Diagnostic
    channels: tuple[str, ...]
    general_effect: _IssueEffect = "missing"
    peak_effect: _IssueEffect | None = "missing"


def screen_recording(
    recording: Recording, detected_faults: Sequence[ChannelFault], overrides: ScreeningOverrides
) -> ScreeningResult:
    """Compute the measures, thresholds, effort criteria and flags of `recording`."""
    values = peaks.compute_peak_values(
        recording, overrides.has_manual_window
    ) | peaks.compute_running_economy(recording)
    # A faulty gas channel would be reported again as a leak or a gap.
    faulty_channels, leak, gap = (
        {name for fault in detected_faults for name in fault.variables},
        None,
        None,
    )
    if faulty_channels.isdisjoint(GAS_CHANNELS):
        leak, gap = (
            quality.detect_mask_leak(recording, faulty_channels),
            quality.detect_long_gap(recording),
        )
    flagged_issues = [
        *(_build_channel_issue(fault, values) for fault in detected_faults),
        *(_build_interval_issue(recording, interval) for interval in (leak, gap) if interval),
        *_find_mass_issues(recording, values, overrides.has_manual_mass),
    ]
    has_vo2 = not VO2_VARIABLES.isdisjoint(recording.channels)
    if has_vo2 and values["duration_s"] < _MIN_TEST_SECONDS:
        short_test = diagnostics.ShortTest(values["duration_s"])
        flagged_issues.append(
            _QualityIssue(short_test, (*GAS_CHANNELS, "vo2_kg"), "unreliable", "unreliable")
        )
    issues = [*flagged_issues, *_find_missing_inputs(recording)]
    blocking_cause = _find_first_cause(issues, GAS_CHANNELS, "missing", is_at_peak=False)
    ramp = None if blocking_cause else extract_recording_ramp(recording, leak)
    thresholds = resolve_thresholds(recording, ramp, blocking_cause, overrides.threshold_times)
    for name, threshold in thresholds.items():
        threshold_values = compute_threshold_measures(
            recording, ramp, threshold.time, values.get("vo2peak_ml_min", np.nan)
        )
        values |= {f"{name}_{suffix}": value for suffix, value in threshold_values.items()}
    values |= peaks.compute_ventilatory_slopes(recording, thresholds["vt2"].time)

    missing_reasons, unreliable_reasons = _classify_measures(recording, values, issues, thresholds)
    values = {name: float(values[name]) for name in MEASURES if name not in missing_reasons}
    reliable_values = {
        name: value for name, value in values.items() if name not in unreliable_reasons
    }
    effort = peaks.evaluate_effort(recording, reliable_values)
    flags = [issue.cause for issue in flagged_issues]
    if not has_vo2:
        flags.append(diagnostics.NoGasExchangeData())
    elif submaximal := peaks.detect_submaximal_effort(recording, reliable_values, effort):
        flags.append(submaximal)
    if thresholds["vt1"].time >= thresholds["vt2"].time:
        flags.append(diagnostics.ThresholdsOutOfOrder())
    vo2 = recording.get_channel("vo2" if "vo2" in recording.channels else "vo2_kg")
    observed_vo2 = vo2[~np.isnan(vo2)]
    return ScreeningResult(
        subject=recording.subject,
        person=recording.demographics,
        phase=recording.phase,
        values=values,
        missing_reasons=missing_reasons,
        unreliable_reasons=unreliable_reasons,
        thresholds=thresholds,
        crossing_vo2=find_rer_crossing(ramp) if ramp else None,
        effort=effort,
        flags=tuple(dict.fromkeys(flags)),
        protocol=peaks.infer_protocol(recording),
        fingerprint=hashlib.sha256(observed_vo2.round(1).tobytes()).digest()
        if len(observed_vo2)
        else b"",
        breath_count=len(recording.times),
        removed_count=int(np.isfinite(recording.removed_values.get("vo2", np.empty(0))).sum()),
    )


def _build_channel_issue(fault: ChannelFault, values: dict[str, float]) -> _QualityIssue:
    """Keep peak values, as unreliable, if a gas analyzer fault had ended by the peak."""
    low, high = _VALID_PEAK_RER_RANGE
    recovered = isinstance(fault.cause, GasAnalyzerFault) and low < values.get("rer_peak", 0) < high
    return _QualityIssue(
        fault.cause, fault.variables, peak_effect="unreliable" if recovered else "missing"
    )


def _build_interval_issue(
    recording: Recording, interval: diagnostics.MaskLeak | diagnostics.LongGap
) -> _QualityIssue:
    """Build the issue for a leak or a gap, which affects peak values only if it is near the end."""
    is_near_peak = interval.end > recording.phase.end - _PEAK_WINDOW_SECONDS
    return _QualityIssue(
        interval, GAS_CHANNELS, "unreliable", "unreliable" if is_near_peak else None
    )


def _find_mass_issues(
    recording: Recording, values: dict[str, float], has_manual_mass: bool
) -> list[_QualityIssue]:
    mass, vo2 = recording.demographics.mass, values.get("vo2peak_ml_min", np.nan)
    if quality.is_implausible_mass(mass, vo2):
        return [_QualityIssue(ImplausibleMass(mass), (MASS,))]
    if not has_manual_mass and quality.is_unlikely_mass(mass, vo2, recording.demographics.height):
        return [_QualityIssue(diagnostics.UnlikelyMass(mass), (MASS,), "unreliable", "unreliable")]
    return []


def _find_missing_inputs(recording: Recording) -> list[_QualityIssue]:
    names = (*GAS_CHANNELS, "hr", "speed", "power")
    only_per_kg = "vo2_kg" in recording.channels and "vo2" not in recording.channels
    issues = [_QualityIssue(diagnostics.MassRequired(), ("vo2",))] if only_per_kg else []
    issues += [
        _QualityIssue(diagnostics.NotRecorded(name), (name,))
        for name in names
        if name not in recording.channels
    ]
    return issues + (
        []
        if recording.demographics.mass > 0
        else [_QualityIssue(diagnostics.MassRequired(), (MASS,))]
    )


def _find_first_cause(
    issues: list[_QualityIssue],
    required_channels: tuple[str, ...],
    effect: _IssueEffect,
    is_at_peak: bool,
) -> Diagnostic | None:
    for issue in issues:
        has_effect = (issue.peak_effect if is_at_peak else issue.general_effect) == effect
        if has_effect and not set(required_channels).isdisjoint(issue.channels):
            return issue.cause
    return None


def _classify_measures(
    recording: Recording,
    values: dict[str, float],
    issues: list[_QualityIssue],
    thresholds: dict[str, ThresholdEstimate],
) -> tuple[dict[str, Diagnostic], dict[str, Diagnostic]]:
    """Return the reasons for the missing measures, and for the unreliable ones."""
    thresholds_by_measure = {
        f"{name}_{suffix}": thresholds[name]
        for name in THRESHOLDS
        for suffix in THRESHOLD_MEASURE_SUFFIXES
    }
    thresholds_by_measure["ve_vco2_slope_to_vt2"] = thresholds["vt2"]
    missing_reasons, unreliable_reasons = {}, {}
    for name, measure in MEASURES.items():
        channels, threshold = measure.required_channels, thresholds_by_measure.get(name)
        if name == "vo2peak_ml_kg_min" and "vo2_kg" in recording.channels:
            channels = ("vo2_kg",)
        missing_reason = _find_first_cause(issues, channels, "missing", measure.is_at_peak)
        if threshold and threshold.status is not ThresholdStatus.MANUAL:
            channels, missing_reason = (
                (*channels, *GAS_CHANNELS),
                missing_reason or threshold.reason,
            )
        if missing_reason is None and not np.isfinite(values.get(name, np.nan)):
            missing_reason = (
                diagnostics.NoSteadyStage()
                if name.startswith("economy")
                else diagnostics.TooFewBreaths()
            )
        unreliable_reason = _find_first_cause(issues, channels, "unreliable", measure.is_at_peak)
        if threshold and threshold.status is ThresholdStatus.UNCERTAIN:
            unreliable_reason = unreliable_reason or diagnostics.CriteriaDisagree()
        if missing_reason:
            missing_reasons[name] = missing_reason
        elif unreliable_reason:
            unreliable_reasons[name] = unreliable_reason
    return missing_reasons, unreliable_reasons
