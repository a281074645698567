"""Conversion of breath-by-breath tests to binned, mass-normalized exercise curves."""

from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    VO2_VARIABLES,
    Cohort,
    Variable,
)
from curvekin.cohort.preprocessing.cleaning import average_by_time

BIN_SECONDS = 15

_PER_KG_UNITS = {
    Variable("vo2", "mL/min"): "mL/kg/min",
    Variable("vco2", "mL/min"): "mL/kg/min",
    Variable("ve", "L/min"): "L/kg/min",
}


def crop_to_exercise_phase(cohort: Cohort, bin_seconds: float) -> Cohort:
    """Select the breaths between the phase markers, in seconds since the start of exercise.

    The final partial bin is dropped: it has only one or two breaths, taken as the athlete steps
    off, and would end the curve with a spike.
    """
    first_times, last_times = cohort.compute_time_ranges()
    start, end = map(
        cohort.get_numeric_attribute, (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
    )
    # Negative times are the rest phase.
    start = np.where(np.isnan(start) | (start >= last_times), np.maximum(first_times, 0), start)
    end = np.where(end > start, np.fmin(end, last_times), last_times)
    duration = np.maximum((end - start) // bin_seconds, 1) * bin_seconds
    elapsed = cohort.times - start[cohort.subject_indices]
    in_phase = (elapsed >= 0) & (elapsed < duration[cohort.subject_indices])
    return replace(cohort, times=elapsed).select_rows(in_phase)


def bin_breaths(breaths: Cohort, bin_seconds: float) -> Cohort:
    """Average breaths in bins of `bin_seconds`, and derive missing VO2 and RER values."""
    cohort = average_by_time(breaths, (breaths.times // bin_seconds + 0.5) * bin_seconds)
    if "vo2_kg" in cohort.variable_names:
        absolute_vo2 = cohort.get_values("vo2_kg") * get_body_masses(cohort)[cohort.subject_indices]
        cohort = _add_derived_values(cohort, Variable("vo2", "mL/min"), absolute_vo2)
    if {"vo2", "vco2"} <= set(cohort.variable_names):
        positive_vo2 = np.where(cohort.get_values("vo2") > 0, cohort.get_values("vo2"), np.nan)
        cohort = _add_derived_values(
            cohort, Variable("rer"), cohort.get_values("vco2") / positive_vo2
        )
    return cohort


def get_body_masses(cohort: Cohort) -> FloatArray:
    """Return each subject's mass in kg, shape (n_subjects,), NaN where unknown.

    Without a mass attribute, the mass is the median ratio of VO2 to VO2 per kg.
    """
    masses = cohort.get_numeric_attribute(MASS_ATTRIBUTE)
    if VO2_VARIABLES.issubset(cohort.variable_names):
        ratios = pd.Series(cohort.get_values("vo2")) / pd.Series(cohort.get_values("vo2_kg"))
        derived_masses = (
            ratios.groupby(cohort.subject_indices).median().reindex(range(len(masses))).to_numpy()
        )
        masses = np.where(masses > 0, masses, derived_masses)
    return np.where(np.isfinite(masses) & (masses > 0), masses, np.nan)


def has_gas_exchange(cohort: Cohort) -> BoolArray:
    """Return a mask of the subjects with VO2 or VCO2 observations."""
    counts = [
        cohort.count_observations(name)
        for name in ("vo2", "vo2_kg", "vco2")
        if name in cohort.variable_names
    ]
    mask: BoolArray = np.sum(counts, axis=0) > 0
    return mask


def normalize_by_mass(cohort: Cohort) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Divide gas volumes by body mass, unless a subject with gas exchange data has no mass."""
    subjects_without_mass = tuple(np.array(cohort.subjects, dtype=object)[is_mass_missing(cohort)])
    if subjects_without_mass:
        return cohort, (diagnostics.MassMissing(len(subjects_without_mass), subjects_without_mass),)
    return divide_by_mass(cohort), (diagnostics.NormalizedByMass(),)


def is_mass_missing(cohort: Cohort) -> BoolArray:
    """Return a mask of the subjects with gas exchange data and no body mass."""
    return np.isnan(get_body_masses(cohort)) & has_gas_exchange(cohort)


def divide_by_mass(cohort: Cohort) -> Cohort:
    """Convert gas volumes to per-kg units. They become NaN for subjects without a mass."""
    masses, columns = get_body_masses(cohort), {}
    for variable, values in cohort.values_by_variable.items():
        if variable in _PER_KG_UNITS:
            columns[replace(variable, unit=_PER_KG_UNITS[variable])] = (
                values / masses[cohort.subject_indices]
            )
        elif variable.name != "vo2_kg":
            columns[variable] = values
    return cohort.replace_variables(columns)


def _add_derived_values(cohort: Cohort, variable: Variable, derived: FloatArray) -> Cohort:
    if np.isnan(derived).all():
        return cohort
    columns = cohort.values_by_variable
    variable = next((existing for existing in columns if existing.name == variable.name), variable)
    recorded = columns.get(variable, derived)
    return cohort.replace_variables(
        columns | {variable: np.where(np.isnan(recorded), derived, recorded)}
    )
