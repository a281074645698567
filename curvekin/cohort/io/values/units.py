"""Inference and conversion of units, and standard naming of variables."""

from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import UNNAMED_VARIABLE, ColumnInfo, ColumnOverride, ColumnRole
from curvekin.cohort.io.column_overrides import find_column_override, override_headings
from curvekin.cohort.io.values.sampling import sample_indices
from curvekin.cohort.model import Cohort, Variable
from curvekin.cohort.vocabulary import (
    EXTRA_UNITS,
    PER_MINUTE_UNITS,
    QUANTITIES,
    Quantity,
    normalize_name,
    split_unit,
)

_UPPER_QUANTILE = 0.9
_BODY_FAHRENHEIT_RANGE = (93, 108)
_SAMPLE_SIZE = 20_000
_TIME_UNITS = ("ms", "s", "min", "h", "day", "week", "month", "year")
_UNIT_PROMPT_VARIABLES = ("vo2", "vco2")
_MIN_RESTING_VO2 = 2500  # 2.5 mL/kg/min, if taken for L/min and converted


def convert_to_standard_unit(
    name: str, unit: str, values: FloatArray
) -> tuple[Variable, FloatArray, str]:
    """Convert a known quantity to its standard name and unit.

    Return the variable, its values, and the source unit if a nonstandard one was inferred from the
    values.
    """
    quantities = find_candidate_quantities(name, unit)
    if not quantities:
        return Variable(name, unit), values, ""
    primary = quantities[0]
    sample = _sample_valid_values(values)
    if primary.name == "temp" and (unit == "°F" or (not unit and _is_fahrenheit(sample))):
        return Variable("temp", "°C"), ((values - 32) / 1.8).round(6), "" if unit else "°F"
    upper_quantile = np.quantile(sample, _UPPER_QUANTILE)
    for quantity in quantities:
        # An `RR` near 1 is more likely a relative risk than a beat interval in seconds.
        factors = quantity.conversion_factors if unit or quantity is primary else {}
        for candidate, factor in {quantity.unit: 1.0, **factors}.items():
            matches_unit = unit == candidate or {unit, candidate} <= PER_MINUTE_UNITS
            if (
                matches_unit
                if unit
                else quantity.typical_range[0]
                <= upper_quantile * factor
                <= quantity.typical_range[1]
            ):
                converted = values if factor == 1 else (values * factor).round(9)
                inferred_unit = "" if unit or candidate == primary.unit else candidate
                return Variable(quantity.name, quantity.unit), converted, inferred_unit
    # `HF` is also a band of heart-rate variability, and `AF` a diagnosis.
    is_abbreviation = (
        name.isascii() and len(normalize_name(name)) <= 3 and normalize_name(name) != primary.name
    )
    return Variable(name if is_abbreviation and sample.any() else primary.name, unit), values, ""


def get_supported_units(name: str) -> tuple[str, ...]:
    """Return the accepted input units of a known quantity, or of `time`."""
    if name == "time":
        return _TIME_UNITS
    if name not in QUANTITIES:
        return ()
    quantity = QUANTITIES[name]
    return tuple(
        filter(
            None,
            (quantity.unit, *quantity.conversion_factors, *EXTRA_UNITS.get(name, ())),
        )
    )


def find_ambiguous_units(
    variable: Variable, values: FloatArray, inferred_unit: str
) -> tuple[str, ...]:
    """Return the units to offer the user, if a column without a unit fits none or several."""
    if variable.name == "vo2" and inferred_unit == "L/min":
        # Steady exercise in L/min and rest in mL/kg/min both give values near 3.5.
        is_steady = (
            np.quantile(_sample_valid_values(values), 1 - _UPPER_QUANTILE) > _MIN_RESTING_VO2
        )
        return ("L/min", "mL/kg/min") if is_steady else ()
    fits_none = (
        variable.name in _UNIT_PROMPT_VARIABLES
        and not variable.unit
        and _sample_valid_values(values).min() > 0
    )
    return get_supported_units(variable.name) if fits_none else ()


def rename_single_variable(cohort: Cohort, heading: str) -> Cohort:
    """Set the name and any unit of a cohort's only variable from `heading`."""
    name, unit = vocabulary.split_unit(heading)
    unit = unit or cohort.variables[0].unit
    variable, values, _ = convert_to_standard_unit(name, unit, cohort.values[:, 0])
    return cohort.replace_variables({variable: values})


def find_candidate_quantities(name: str, unit: str) -> list[Quantity]:
    """Return the quantities that a column name can denote, most likely first."""
    if normalize_name(name) == "rr":
        return [QUANTITIES["resp"], QUANTITIES["rr_interval"]]
    if unit == "W" and normalize_name(name) in vocabulary.POWER_ALIASES:
        return [QUANTITIES["power"]]
    # Strip the suffix that tools add to duplicate headings: `VO2...4`, `vo2.1`.
    base_name = name.rstrip("0123456789").rstrip(".") if "." in name else ""
    quantity = vocabulary.find_quantity(name) or vocabulary.find_quantity(base_name)
    if quantity is None:
        return []
    return [quantity, QUANTITIES["vo2_kg"]] if quantity.name == "vo2" else [quantity]


def _sample_valid_values(values: FloatArray) -> FloatArray:
    """Sample `values`, excluding NaN and sensor dropout codes (zero or a repeated maximum)."""
    for candidates in (values[sample_indices(len(values), _SAMPLE_SIZE)], values):
        if len(observations := candidates[np.abs(candidates) > 0]):
            is_sentinel = observations == observations.max()
            return (
                observations[~is_sentinel]
                if 10 < is_sentinel.sum() < len(observations)
                else observations
            )
    return np.zeros(1)


def _is_fahrenheit(sample: FloatArray) -> bool:
    low, high = np.quantile(sample, [1 - _UPPER_QUANTILE, _UPPER_QUANTILE])
    return bool(_BODY_FAHRENHEIT_RANGE[0] <= low and high <= _BODY_FAHRENHEIT_RANGE[1])


def apply_variable_label(
    cohort: Cohort,
    columns: tuple[ColumnInfo, ...],
    label: str,
    overrides: tuple[ColumnOverride, ...],
) -> tuple[Cohort, tuple[ColumnInfo, ...]]:
    """Name a table's only variable after `label`, its title or file name.

    The label acts as the column's heading, so an override for one file does not affect the others.
    """
    override, heading = (
        find_column_override(label, overrides),
        override_headings([label], overrides)[0],
    )
    if override and override.role is ColumnRole.IGNORED:
        raise InputError(diagnostics.NoObservations())
    cohort = rename_single_variable(cohort, heading)

    def rename_column(column: ColumnInfo) -> ColumnInfo:
        unit = split_unit(heading)[1] or column.unit or cohort.variables[0].unit
        column = replace(column, name=cohort.variable_names[0], unit=unit)
        return (
            column
            if column.is_overridden
            else replace(column, heading=label, is_overridden=bool(override))
        )

    return cohort, tuple(
        rename_column(column) if column.name == UNNAMED_VARIABLE else column for column in columns
    )
