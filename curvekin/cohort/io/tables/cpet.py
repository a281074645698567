"""Standardization of exercise test tables: time in seconds, phase markers, mass and aliases."""

from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.io.base import ColumnRole
from curvekin.cohort.io.tables.builder import CohortBuilder, factorize_categories
from curvekin.cohort.io.tables.column_roles import find_columns_by_name
from curvekin.cohort.io.tables.parser import ParsedTable
from curvekin.cohort.io.values.numbers import factorize_cells, format_number, parse_number
from curvekin.cohort.io.values.units import find_candidate_quantities
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    SECONDS_AXIS,
    SECONDS_PER_DAY,
    VO2_VARIABLES,
    TimeAxis,
    TimeKind,
    Variable,
)
from curvekin.cohort.vocabulary import QUANTITIES, SECONDS_PER_UNIT, normalize_name, split_unit

_HIGH_INTENSITY_THRESHOLDS = {"vo2": 1500, "vo2_kg": 22}

_TEST_DURATION_RANGE = (60, 6 * 3600)
_MIN_TEST_MINUTES = 5
_KMH_PER_UNIT = {"mph": 1.609344, "m/s": 3.6}
_SECONDS_PER_UNIT = SECONDS_PER_UNIT | {"fraction of a day": SECONDS_PER_DAY}


def has_vo2_heading(headings: list[str]) -> bool:
    """Return whether any heading denotes VO2 or VO2 per kg."""
    candidate_lists = (find_candidate_quantities(*split_unit(heading)) for heading in headings)
    return any(candidates and candidates[0].name in VO2_VARIABLES for candidates in candidate_lists)


def apply_cpet_aliases(table: ParsedTable) -> ParsedTable:
    """Replace headings listed in `CPET_ALIASES` with their standard names."""
    headings = list(table.headings)
    for index in find_columns_by_name(headings, vocabulary.CPET_ALIASES):
        name, unit = split_unit(headings[index])
        headings[index] = vocabulary.CPET_ALIASES[normalize_name(name)] + (
            f" ({unit})" if unit else ""
        )
    return replace(table, headings=headings)


def extract_phase_markers(builder: CohortBuilder, table: ParsedTable) -> list[int]:
    """Set the exercise start and end in `builder.event_times`, and return the columns used."""
    clock_indices = find_columns_by_name(table.headings, vocabulary.EXERCISE_CLOCK_NAMES)
    for index in clock_indices:
        codes, spellings = factorize_cells(table.cells[index])
        is_running = np.array(
            [bool(set(cell) & set("123456789")) and cell[0] != "-" for cell in spellings]
        )
        builder.event_times[EXERCISE_START_ATTRIBUTE] = _find_first_times(
            builder, is_running[codes]
        )
    for index in find_columns_by_name(table.headings, vocabulary.PHASE_NAMES):
        codes, names = factorize_categories(table.cells[index])
        exercise, recovery = (
            np.array([normalize_name(name) in phase_names for name in names] + [False])[codes]
            for phase_names in (vocabulary.EXERCISE_PHASES, vocabulary.RECOVERY_PHASES)
        )
        if exercise.any() or recovery.any():
            # Recovery between two bouts does not end the test.
            last_exercise_times = -_find_first_times(
                replace(builder, times=-builder.times), exercise
            )
            is_final = ~(builder.times <= last_exercise_times[builder.subject_indices])
            builder.event_times[EXERCISE_START_ATTRIBUTE] = _find_first_times(builder, exercise)
            builder.event_times[EXERCISE_END_ATTRIBUTE] = _find_first_times(
                builder, recovery & is_final
            )
            return [*clock_indices, index]
    return clock_indices


def _find_first_times(builder: CohortBuilder, mask: BoolArray) -> FloatArray:
    first_times = np.full(len(builder.subjects), np.nan)
    np.fmin.at(first_times, builder.subject_indices[mask], builder.times[mask])
    return first_times


def standardize_exercise_tests(builder: CohortBuilder, *, from_cart: bool = False) -> None:
    """Standardize time, channels and mass in place, if `builder` has VO2 over a test's duration."""
    if not builder.has_vo2:
        return
    by_subject = pd.Series(builder.times).groupby(builder.subject_indices)
    first_times = by_subject.min().to_numpy()
    span = float(np.median(by_subject.max() - first_times))
    unit = _infer_time_unit(builder, span) if builder.time_axis.kind is TimeKind.NUMBER else "s"
    factor = _SECONDS_PER_UNIT.get(unit, np.nan)
    # Hours of high-intensity exercise from midnight indicate mm:ss that a spreadsheet stored as
    # hh:mm.
    from_midnight = builder.time_axis.kind is TimeKind.CLOCK and first_times.max() < 3 * 3600
    is_stopwatch = from_cart or (from_midnight and _is_high_intensity(builder))
    if (
        is_stopwatch
        and span * factor > _TEST_DURATION_RANGE[1] / 2
        and not (builder.times * factor % 60).any()
    ):
        factor /= 60
        builder.diagnostics.append(diagnostics.HoursParsedAsMinutes())
    is_test = _TEST_DURATION_RANGE[0] <= span * factor <= _TEST_DURATION_RANGE[1]
    time_columns = [column for column in builder.columns.values() if column.role is ColumnRole.TIME]
    if not is_test and not (from_cart and np.isfinite(factor)):
        could_be_minutes = _MIN_TEST_MINUTES <= span < _TEST_DURATION_RANGE[0]
        if could_be_minutes and builder.time_axis == TimeAxis() and not time_columns[0].is_fixed:
            builder.diagnostics.append(
                diagnostics.AmbiguousUnit(time_columns[0].heading, "time", ("s", "min"))
            )
        return
    if builder.time_axis.kind is TimeKind.NUMBER:
        builder.set_column_role(time_columns[0], ColumnRole.TIME, unit=unit)
    if builder.time_axis.kind is TimeKind.NUMBER and unit != (builder.time_axis.unit or "s"):
        builder.diagnostics.append(diagnostics.UnitInferred("time", unit))
    origin = first_times if builder.time_axis.kind is TimeKind.DATE else np.zeros(len(first_times))
    builder.times, builder.time_axis = (
        ((builder.times - origin[builder.subject_indices]) * factor).round(6),
        SECONDS_AXIS,
    )
    for name, event_times in builder.event_times.items():
        if name not in builder.attributes and not any(
            variable.name == name for variable in builder.variables
        ):
            builder.add_attribute(
                name, list(map(format_number, ((event_times - origin) * factor).round(6)))
            )
    _standardize_channels(builder)
    _standardize_mass(builder)


def _is_high_intensity(builder: CohortBuilder) -> bool:
    return any(
        (values > _HIGH_INTENSITY_THRESHOLDS.get(variable.name, np.inf)).mean() > 0.1
        for variable, values in builder.variables.items()
    )


def _infer_time_unit(builder: CohortBuilder, span: float) -> str:
    step = span / max(len(builder.times) / len(builder.subjects) - 1, 1)
    if (
        builder.time_axis.unit in ("", "s", "hh:mm:ss", "mm:ss")
        and 0 < step < 0.002
        and span < 0.25
    ):
        return "fraction of a day"  # an unformatted spreadsheet time
    if builder.time_axis.unit in ("hh:mm:ss", "mm:ss"):
        return "s"
    if builder.time_axis.unit:
        return builder.time_axis.unit
    # A span under 60 s, or three breaths per second, is implausible and indicates minutes.
    has_fractions = (builder.times % 1).any()
    return "min" if span < _TEST_DURATION_RANGE[0] and (has_fractions or step < 0.3) else "s"


def _standardize_channels(builder: CohortBuilder) -> None:
    """Standardize breathing rate, speed and heart rate, and drop all-zero (unused) channels."""
    channels = {
        variable: values
        for variable, values in builder.variables.items()
        if variable.name not in QUANTITIES or np.nan_to_num(values).any()
    }
    names = {variable.name for variable in channels}
    builder.variables = {}
    for variable, values in channels.items():
        if variable.name == "resp" and "bf" not in names:
            variable = replace(variable, name="bf")
            builder.rename_columns("resp", "bf")
        elif variable.name == "speed" and variable.unit in _KMH_PER_UNIT:
            values = (values * _KMH_PER_UNIT[variable.unit]).round(6)
            variable = replace(variable, unit="km/h")
        elif variable == Variable("rr_interval", "ms") and "hr" not in names:
            heart_rate = 60_000 / np.where(values > 0, values, np.nan)
            builder.variables[Variable("hr", "bpm")] = heart_rate.round(2)
            builder.diagnostics.append(diagnostics.HeartRateFromIntervals())
        builder.variables[variable] = values


def _standardize_mass(builder: CohortBuilder) -> None:
    for heading in builder.attributes:
        name, unit = split_unit(heading)
        if (
            normalize_name(name) in vocabulary.MASS_NAMES
            and MASS_ATTRIBUTE not in builder.attributes
        ):
            if (factor := vocabulary.KILOGRAMS_PER_UNIT.get(unit)) is None:
                builder.diagnostics.append(diagnostics.UnknownUnit(heading))
                continue
            masses = [parse_number(text, ".") for text in builder.attributes.pop(heading)]
            builder.attributes[MASS_ATTRIBUTE] = [
                format_number(round(factor * mass, 3)) for mass in masses
            ]
            builder.rename_columns(heading, MASS_ATTRIBUTE)
            return
