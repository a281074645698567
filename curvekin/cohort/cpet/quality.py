"""Detection of sensor faults, mask leaks and implausible masses in exercise tests."""

from dataclasses import dataclass

import numpy as np
import scipy

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.cpet.breaths import (
    compute_max_interpolated_gap,
    compute_moving_mean,
    find_longest_run,
)
from curvekin.cohort.cpet.curves import get_body_masses
from curvekin.cohort.cpet.recording import PhaseSource, Recording
from curvekin.cohort.diagnostics import preprocessing as fault_diagnostics
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort

_CHANNELS = ("vo2", "vo2_kg", "vco2", "ve", "hr")
_DEPENDENT_VARIABLES = {
    "vo2": ("vo2", "vo2_kg", "rer", "mets", "sv"),
    "vo2_kg": ("vo2", "vo2_kg", "rer", "mets", "sv"),
    "vco2": ("vco2", "rer", "fetco2", "vd_vt"),
    "ve": ("ve", "vt"),
    "hr": ("hr", "sv"),
}
_MAX_ZERO_FRACTION = 0.25
_END_TOLERANCE_SECONDS = 45
_MAX_CONSTANT_FRACTION = 0.5
_MIN_OBSERVATIONS = 20
_MIN_RER, _MAX_RER = 0.55, 1.6
_MAX_EARLY_RER = 1.3
_MIN_FAULT_SECONDS = 60
_MASS_RANGE_KG = (20, 250)
_MAX_VO2_PER_KG = 105
_MAX_TYPICAL_MASS_KG, _MAX_TYPICAL_VO2_PER_KG = 180, 88
_TYPICAL_BMI_RANGE, _MIN_ADULT_HEIGHT_CM = (15, 50), 160
_LEAK_THRESHOLD, _MIN_LEAK_SECONDS, _EFFORT_WINDOW_SECONDS = 0.8, 40, 91
# Effort indicators by priority, each with the fraction of its running maximum that counts as
# sustained effort
_EFFORT_THRESHOLDS = {"power": 0.9, "speed": 0.95, "hr": 0.95, "bf": 0.85}


@dataclass(frozen=True)
class ChannelFault:
    """A sensor fault that invalidates `variables` for one subject."""

    subject: str
    variables: tuple[str, ...]
    cause: Diagnostic


def detect_channel_faults(breaths: Cohort) -> list[ChannelFault]:
    """Detect channels that are zero or constant for much of a test. All-zero means absent."""
    faults = []
    for name in (name for name in _CHANNELS if name in breaths.variable_names):
        for subject, observations in zip(
            breaths.subjects, breaths.split_by_subject(name), strict=True
        ):
            observations = observations[~np.isnan(observations)]
            if len(observations) < _MIN_OBSERVATIONS or not observations.any():
                continue
            run_boundaries = np.flatnonzero(np.diff(observations, prepend=np.nan, append=np.nan))
            zero_fraction, constant_fraction = (
                float((observations <= 0).mean()),
                np.diff(run_boundaries).max() / len(observations),
            )
            if zero_fraction > _MAX_ZERO_FRACTION:
                faults.append(
                    ChannelFault(
                        subject,
                        _DEPENDENT_VARIABLES[name],
                        fault_diagnostics.DeadChannel(name, zero_fraction),
                    )
                )
            elif constant_fraction > _MAX_CONSTANT_FRACTION:
                faults.append(
                    ChannelFault(
                        subject,
                        _DEPENDENT_VARIABLES[name],
                        fault_diagnostics.StuckChannel(name, constant_fraction),
                    )
                )
    return faults


def detect_gas_faults(binned_cohort: Cohort, bin_seconds: float) -> list[ChannelFault]:
    """Detect O2 or CO2 analyzer faults from a sustained, physiologically impossible RER."""
    if not {"vo2", "rer"} <= set(binned_cohort.variable_names):
        return []
    causes = (
        (subject, _detect_gas_fault(vo2, rer, bin_seconds))
        for subject, vo2, rer in zip(
            binned_cohort.subjects,
            binned_cohort.split_by_subject("vo2"),
            binned_cohort.split_by_subject("rer"),
            strict=True,
        )
    )
    return [
        ChannelFault(subject, _DEPENDENT_VARIABLES[cause.variable], cause)
        for subject, cause in causes
        if cause
    ]


def _detect_gas_fault(
    vo2: FloatArray, rer: FloatArray, bin_seconds: float
) -> fault_diagnostics.GasAnalyzerFault | None:
    if np.isnan(vo2).all():
        return None
    # RER is unbounded in recovery and varies with breathing at rest, so both are excluded.
    peak_stop = int(np.nanargmax(vo2)) + 1
    rer = np.where(vo2 > 0.25 * vo2[peak_stop - 1], rer, np.nan)[:peak_stop]
    upper_limits = np.where(np.arange(peak_stop) < peak_stop / 2, _MAX_EARLY_RER, _MAX_RER)
    for variable, out_of_range in (("vco2", rer < _MIN_RER), ("vo2", rer > upper_limits)):
        seconds = out_of_range.sum() * bin_seconds
        if seconds >= _MIN_FAULT_SECONDS:
            return fault_diagnostics.GasAnalyzerFault(
                variable, float(np.median(rer[out_of_range])), seconds / 60
            )
    return None


def detect_mass_faults(binned_cohort: Cohort) -> list[ChannelFault]:
    """Detect subjects with an implausible mass, provided that every subject has a mass."""
    masses = get_body_masses(binned_cohort)
    if "vo2" not in binned_cohort.variable_names or np.isnan(masses).any():
        return []
    is_implausible = list(
        map(is_implausible_mass, masses, binned_cohort.compute_subject_maxima("vo2"), strict=True)
    )
    return [
        ChannelFault(
            binned_cohort.subjects[index],
            ("vo2", "vco2", "ve", "mets"),
            fault_diagnostics.ImplausibleMass(masses[index]),
        )
        for index in np.flatnonzero(is_implausible)
    ]


def is_implausible_mass(mass: float, vo2: float) -> bool:
    """Return whether `mass` (kg) is out of range, or `vo2` (mL/min) per kg is beyond records."""
    return mass < _MASS_RANGE_KG[0] or mass > _MASS_RANGE_KG[1] or vo2 / mass > _MAX_VO2_PER_KG


def is_unlikely_mass(mass: float, vo2: float, height_cm: float) -> bool:
    """Return whether `mass` (kg) is possible but more likely a typing error.

    The lower BMI limit applies only at adult heights, because a low BMI is normal in children.
    """
    bmi = mass / (height_cm / 100) ** 2 if height_cm > 0 else np.nan
    is_too_low = bmi < _TYPICAL_BMI_RANGE[0] and height_cm >= _MIN_ADULT_HEIGHT_CM
    is_too_high = bmi > _TYPICAL_BMI_RANGE[1] or mass > _MAX_TYPICAL_MASS_KG
    return is_too_low or is_too_high or vo2 / mass > _MAX_TYPICAL_VO2_PER_KG


def detect_mask_leak(
    recording: Recording, faulty_channels: set[str]
) -> diagnostics.MaskLeak | None:
    """Detect a simultaneous drop of 20% or more in ventilation and VO2 at sustained effort."""
    effort_channel = next(
        (
            name
            for name in _EFFORT_THRESHOLDS
            if name in recording.channels.keys() - faulty_channels
        ),
        None,
    )
    in_phase = recording.phase.contains_times(recording.resampled_times)
    if (
        effort_channel is None
        or not {"vo2", "ve"} <= recording.channels.keys()
        or not in_phase.any()
    ):
        return None

    def normalize_by_running_max(name: str) -> FloatArray:
        values = recording.resample_channel(name)[in_phase]
        running_max = np.fmax.accumulate(compute_moving_mean(values, 45))
        return compute_moving_mean(values, 15) / np.where(running_max > 0, running_max, np.nan)

    effort = np.nan_to_num(normalize_by_running_max(effort_channel), nan=1.0)
    # Gas exchange takes a minute or more to recover after a pause.
    sustained_effort = scipy.ndimage.minimum_filter1d(
        effort, _EFFORT_WINDOW_SECONDS, origin=_EFFORT_WINDOW_SECONDS // 2, mode="nearest"
    )
    relative_vo2 = normalize_by_running_max("vo2")
    relative_gas_exchange = np.maximum(relative_vo2, normalize_by_running_max("ve"))
    run = find_longest_run(
        (relative_gas_exchange < _LEAK_THRESHOLD)
        & (sustained_effort >= _EFFORT_THRESHOLDS[effort_channel])
    )
    if run.stop - run.start < _MIN_LEAK_SECONDS:
        return None
    # Late in a test, ventilation rises too fast to indicate the end of a leak, so use VO2.
    times = recording.resampled_times[in_phase]
    recovered_indices = np.flatnonzero(relative_vo2[run.stop :] >= _LEAK_THRESHOLD)
    end = times[run.stop + recovered_indices[0]] if len(recovered_indices) else times[-1]
    return diagnostics.MaskLeak(
        1 - float(np.median(relative_gas_exchange[run])), times[run.start], end
    )


def detect_long_gap(recording: Recording) -> diagnostics.LongGap | None:
    """Return the longest VO2 gap during exercise, if it is too long to interpolate."""
    if "vo2" not in recording.channels:
        return None
    phase, observed_times = recording.phase, recording.times[~np.isnan(recording.channels["vo2"])]
    search_end = phase.end
    if phase.end_source is PhaseSource.OXYGEN:
        # Missing data around the peak moves the detected end of exercise to just before the gap.
        search_end = observed_times[
            min(
                int(np.searchsorted(observed_times, search_end + _END_TOLERANCE_SECONDS)),
                len(observed_times) - 1,
            )
        ]
    edges = np.concatenate(
        (
            [phase.start],
            observed_times[(observed_times >= phase.start) & (observed_times <= search_end)],
            [search_end],
        )
    )
    gap_index = int(np.argmax(np.diff(edges)))
    start, end = edges[gap_index : gap_index + 2]
    return (
        diagnostics.LongGap(start, end)
        if end - start > compute_max_interpolated_gap(observed_times)
        else None
    )
