"""Per-subject exercise recordings, with artifact removal and exercise phase detection."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.cpet.breaths import detect_outlier_breaths, interpolate_per_second
from curvekin.algorithms.cpet.phases import detect_phase_from_load, detect_phase_from_vo2
from curvekin.cohort.cpet.curves import crop_to_exercise_phase, get_body_masses
from curvekin.cohort.diagnostics.preprocessing import NoExerciseMarkers
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, Cohort
from curvekin.cohort.preprocessing.cleaning import average_duplicate_times
from curvekin.cohort.vocabulary import (
    AGE_NAMES,
    LOAD_VARIABLES,
    PLAUSIBLE_RANGES,
    SEX_BY_ALIAS,
    SEX_NAMES,
    normalize_heading,
    normalize_name,
)

KMH_PER_UNIT = {"km/h": 1.0, "mph": 1.609344, "m/s": 3.6}

_GAS_CHANNELS = ("vo2", "vo2_kg", "vco2", "ve")
_CHANNELS = (*_GAS_CHANNELS, "rer", "hr", "vt", "bf", "peto2", "petco2", "fetco2", *LOAD_VARIABLES)
# Bounds the resampled array when a time is invalid, such as a date among elapsed seconds.
_MAX_DURATION_SECONDS = 12 * 3600
MIN_PHASE_SECONDS = 10


class PhaseSource(StrEnum):
    """The source of an exercise phase boundary."""

    MARKER = "marker"
    LOAD = "load"
    OXYGEN = "oxygen"
    RECORDING = "recording"


@dataclass(frozen=True)
class ExercisePhase:
    """The start and end of exercise in seconds, with the source of each boundary."""

    start: float
    end: float
    start_source: PhaseSource
    end_source: PhaseSource

    def contains_times(self, times: FloatArray) -> BoolArray:
        """Return a mask of the `times` within [start, end]."""
        return (times >= self.start) & (times <= self.end)


@dataclass(frozen=True)
class Demographics:
    """Mass in kg, height in cm, age in years and sex. Unknown values are NaN or empty."""

    mass: float
    height: float
    age: float
    sex: str


@dataclass(frozen=True)
class Recording:
    """One subject's exercise test.

    `channels` and `removed_values` map each recorded channel to an array of shape (n_breaths,),
    holding the retained and the rejected observations. `phase_markers` is the (start, end) from the
    file in seconds, NaN where absent.
    """

    subject: str
    demographics: Demographics
    times: FloatArray
    channels: dict[str, FloatArray]
    removed_values: dict[str, FloatArray]
    phase_markers: tuple[float, float]
    _resampled_cache: dict[str, FloatArray] = field(default_factory=dict, repr=False)

    @cached_property
    def resampled_times(self) -> FloatArray:
        """The 1 Hz time grid of `resample_channel`."""
        first = np.ceil(self.times[0])
        return np.arange(first, min(self.times[-1], first + _MAX_DURATION_SECONDS) + 1e-9)

    def get_channel(self, name: str) -> FloatArray:
        """Return a channel, shape (n_breaths,), or all NaN if it was not recorded."""
        return self.channels.get(name, np.full(len(self.times), np.nan))

    def resample_channel(self, name: str) -> FloatArray:
        """Interpolate a channel at `resampled_times`. The result is cached."""
        if name not in self._resampled_cache:
            self._resampled_cache[name] = interpolate_per_second(
                self.times, self.get_channel(name), self.resampled_times
            )
        return self._resampled_cache[name]

    @property
    def load_channel(self) -> str | None:
        """The workload channel: speed on a treadmill, even if it reports watts, or else power."""
        on_treadmill = "speed" in self.channels and np.nanmax(self.channels["speed"]) < 30
        return "speed" if on_treadmill else "power" if "power" in self.channels else None

    @cached_property
    def phase(self) -> ExercisePhase:
        """The exercise phase. Each boundary comes from a marker, else the load, else VO2."""
        first, last = float(self.times[0]), float(self.times[-1])
        start, end = self.phase_markers
        # Negative times are the rest phase.
        start = 0.0 if np.isnan(start) and first < 0 else start
        start = start if start < last - MIN_PHASE_SECONDS else np.nan
        end = end if end >= np.fmax(start, first) + MIN_PHASE_SECONDS else np.nan
        sources = [PhaseSource.MARKER, PhaseSource.MARKER]
        for source, bounds in self._detect_phases() if np.isnan(start + end) else ():
            if np.isnan(start) and not bounds[0] > end - MIN_PHASE_SECONDS:
                start, sources[0] = bounds[0], source
            if np.isnan(end) and bounds[1] >= np.fmax(start, first) + MIN_PHASE_SECONDS:
                end, sources[1] = bounds[1], source
            if not np.isnan(start + end):
                break
        if np.isnan(start):
            start, sources[0] = first, PhaseSource.RECORDING
        if np.isnan(end):
            end, sources[1] = last, PhaseSource.RECORDING
        return ExercisePhase(max(start, first), min(end, last), *sources)

    def _detect_phases(self) -> Iterator[tuple[PhaseSource, tuple[float, float]]]:
        if self.load_channel and (
            bounds := detect_phase_from_load(
                self.resampled_times, self.resample_channel(self.load_channel)
            )
        ):
            yield PhaseSource.LOAD, bounds
        vo2 = self.resample_channel("vo2" if "vo2" in self.channels else "vo2_kg")
        if bounds := detect_phase_from_vo2(self.resampled_times, vo2):
            yield PhaseSource.OXYGEN, bounds


def iter_recordings(cohort: Cohort, *, remove_artifacts: bool) -> Iterator[Recording]:
    """Yield a `Recording` for each subject with rows.

    Unless `remove_artifacts` is true, the gas channels are left unmodified.
    """
    cohort = average_duplicate_times(cohort)[0]
    columns = {name: cohort.get_values(name) for name in _CHANNELS if name in cohort.variable_names}
    if "speed" in columns:
        unit = cohort.variables[cohort.variable_names.index("speed")].unit
        columns["speed"] = columns["speed"] * KMH_PER_UNIT.get(unit, 1.0)
    row_offsets = np.searchsorted(cohort.subject_indices, np.arange(len(cohort.subjects) + 1))
    markers = np.column_stack(
        [
            cohort.get_numeric_attribute(name)
            for name in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
        ]
    )
    for subject_index, demographics in enumerate(_extract_demographics(cohort)):
        rows = slice(row_offsets[subject_index], row_offsets[subject_index + 1])
        if rows.start < rows.stop:
            times = cohort.times[rows]
            raw_channels = _derive_channels(
                {name: values[rows] for name, values in columns.items()}, demographics.mass
            )
            channels, removed_values = _clean_channels(times, raw_channels, remove_artifacts)
            start, end = markers[subject_index].tolist()
            yield Recording(
                cohort.subjects[subject_index],
                demographics,
                times,
                channels,
                removed_values,
                (start, end),
            )


def extract_exercise_breaths(
    cohort: Cohort, bin_seconds: float
) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Crop each test to its exercise phase, detecting the phase where markers are missing."""
    lacks_markers = np.isnan(
        cohort.get_numeric_attribute(EXERCISE_START_ATTRIBUTE)
        + cohort.get_numeric_attribute(EXERCISE_END_ATTRIBUTE)
    )
    if not lacks_markers.any():
        return crop_to_exercise_phase(cohort, bin_seconds), ()
    marked_cohort = add_phase_markers(
        cohort, iter_recordings(cohort.select_subjects(lacks_markers), remove_artifacts=True)
    )
    # Detected markers are not user attributes, so they must not appear in tables or exports.
    breaths = replace(
        crop_to_exercise_phase(marked_cohort, bin_seconds), attributes=cohort.attributes
    )
    return breaths, (NoExerciseMarkers(int(lacks_markers.sum())),)


def add_phase_markers(cohort: Cohort, recordings: Iterable[Recording]) -> Cohort:
    """Store each recording's exercise phase in the cohort's marker attributes."""
    attributes = cohort.attributes.copy()
    phases = {recording.subject: recording.phase for recording in recordings}
    for name, boundary in ((EXERCISE_START_ATTRIBUTE, "start"), (EXERCISE_END_ATTRIBUTE, "end")):
        existing_texts = attributes.get(name, [""] * len(attributes))
        attributes[name] = [
            str(getattr(phases[subject], boundary)) if subject in phases else text
            for subject, text in zip(cohort.subjects, existing_texts, strict=True)
        ]
    return replace(cohort, attributes=attributes)


def find_attribute_values(cohort: Cohort, names: list[str]) -> list[str]:
    """Return the first attribute whose normalized heading is in `names`, or empty strings."""
    heading = next(
        (name for name in cohort.attributes if normalize_heading(str(name)) in names), None
    )
    return [""] * len(cohort.subjects) if heading is None else cohort.attributes[heading].tolist()


def _extract_demographics(cohort: Cohort) -> list[Demographics]:
    ages = pd.to_numeric(pd.Series(find_attribute_values(cohort, AGE_NAMES)), errors="coerce")
    sexes = [
        SEX_BY_ALIAS.get(normalize_name(text), text)
        for text in find_attribute_values(cohort, SEX_NAMES)
    ]
    numeric_columns = (
        get_body_masses(cohort).tolist(),
        cohort.get_numeric_attribute("height_cm").tolist(),
        ages.tolist(),
    )
    return list(map(Demographics, *numeric_columns, sexes, strict=True))


def _derive_channels(raw_channels: dict[str, FloatArray], mass: float) -> dict[str, FloatArray]:
    """Drop channels without positive values, and derive VO2, VCO2 and VT where absent."""
    channels = {name: values for name, values in raw_channels.items() if (values > 0).any()}
    if "vo2_kg" in channels and mass > 0:
        channels.setdefault("vo2", channels.pop("vo2_kg") * mass)
    if "vo2" in channels and "rer" in channels:
        channels.setdefault("vco2", channels["vo2"] * channels["rer"])
    if "ve" in channels and "bf" in channels:
        breathing_rate = np.where(channels["bf"] > 0, channels["bf"], np.nan)
        channels.setdefault("vt", channels["ve"] / breathing_rate)
    channels.pop("rer", None)
    return channels


def _clean_channels(
    times: FloatArray, channels: dict[str, FloatArray], remove_artifacts: bool
) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
    cleaned, removed = {}, {}
    for name, values in channels.items():
        is_artifact = np.zeros(len(times), dtype=bool)
        if name not in LOAD_VARIABLES and (remove_artifacts or name not in _GAS_CHANNELS):
            is_artifact = (values < PLAUSIBLE_RANGES[name][0]) | (
                values > PLAUSIBLE_RANGES[name][1]
            )
        if name not in LOAD_VARIABLES and remove_artifacts:
            is_artifact |= detect_outlier_breaths(times, np.where(is_artifact, np.nan, values))
        if not (is_artifact | np.isnan(values)).all():
            cleaned[name] = np.where(is_artifact, np.nan, values)
            removed[name] = np.where(is_artifact, values, np.nan)
    return cleaned, removed
