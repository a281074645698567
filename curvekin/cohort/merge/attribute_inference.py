"""Classification of numeric columns as per-subject attributes or time series."""

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.diagnostics.reading import IdentifierColumn
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.identifiers.values import is_identifier_column
from curvekin.cohort.io.tables.column_roles import is_outcome_heading
from curvekin.cohort.io.values.numbers import format_number
from curvekin.cohort.model import Cohort, Variable
from curvekin.cohort.row_alignment import scatter_values
from curvekin.cohort.vocabulary import QUANTITIES, normalize_name, tokenize_heading

_MAX_OUTCOME_CODES = 6


def extract_attributes(
    cohort: Cohort, curve_names: set[str]
) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Convert identifier, constant, outcome and age variables to attributes.

    Variables in `curve_names` are exempt. Nothing is converted if no variable would remain.
    """
    curves: dict[Variable, FloatArray] = {}
    attributes, notices = cohort.attributes, list[Diagnostic]()
    new_attributes: dict[str, list[str]] = {}
    for variable, column in cohort.values_by_variable.items():
        is_curve = variable.name in curve_names or _is_known_measurement(variable)
        heading = f"{variable.name} ({variable.unit})" if variable.unit else variable.name
        summary = None if is_curve else _reduce_to_attribute(cohort, variable.name, column)
        if (
            not is_curve
            and summary is None
            and is_identifier_column(heading, cohort.subject_indices, column)
        ):
            summary = _compute_modes(cohort, column), [IdentifierColumn(heading)]
        if summary is None:
            curves[variable] = column
            continue
        texts = list(map(format_number, summary[0]))
        existing_texts = attributes.get(heading, texts)
        new_attributes[heading] = [
            old or new for old, new in zip(existing_texts, texts, strict=True)
        ]
        notices += summary[1]
    if not new_attributes or not curves:
        return cohort, ()
    cohort = cohort.replace_variables(curves).replace_attributes(
        cohort.get_attribute_lists() | new_attributes
    )
    return cohort, tuple(notices)


def _is_known_measurement(variable: Variable) -> bool:
    """Return whether a variable is a known quantity, which a school `grade` is only by name."""
    quantity = QUANTITIES.get(variable.name)
    return quantity is not None and bool(
        variable.unit or quantity.name in vocabulary.PLAUSIBLE_RANGES
    )


def _reduce_to_attribute(
    cohort: Cohort, name: str, column: FloatArray
) -> tuple[FloatArray, list[Diagnostic]] | None:
    """Return one value per subject with any diagnostic, or None if `column` is a time series."""
    observed = ~np.isnan(column)
    subject_indices, values = cohort.subject_indices[observed], column[observed]
    changes = (subject_indices[1:] == subject_indices[:-1]) & (values[1:] != values[:-1])
    subject_count = len(cohort.subjects)
    if not changes.any():
        return scatter_values(values, subject_indices, subject_count), []
    is_increase = values[1:][changes] > values[:-1][changes]
    if _is_time_counter(name) and is_increase.all():
        return scatter_values(values[::-1], subject_indices[::-1], subject_count), [
            diagnostics.FirstValueKept(name)
        ]
    if np.bincount(subject_indices[1:][changes]).max() == 1 and _is_outcome(
        name, values, is_increase
    ):
        return scatter_values(values, subject_indices, subject_count), [
            diagnostics.LastValueKept(name)
        ]
    return None


def _compute_modes(cohort: Cohort, column: FloatArray) -> FloatArray:
    """Return each subject's most frequent value, the earliest among ties, or NaN if it has none."""
    rows = pd.DataFrame({"subject": cohort.subject_indices, "value": column}).dropna()
    counts = rows.groupby(["subject", "value"])["value"].transform("size")
    modes = rows.loc[counts.groupby(rows["subject"]).idxmax()]
    return scatter_values(
        modes["value"].to_numpy(), modes["subject"].to_numpy(), len(cohort.subjects)
    )


def _is_time_counter(name: str) -> bool:
    """Return whether `name` denotes an age or a secondary time, such as a visit number."""
    is_age = normalize_name(name).endswith("年龄") or not set(tokenize_heading(name)).isdisjoint(
        vocabulary.AGE_NAMES
    )
    return is_age or normalize_name(name) in vocabulary.TIME_UNITS


def _is_outcome(name: str, values: FloatArray, is_increase: BoolArray) -> bool:
    """Return whether a column with at most one change per subject is an outcome.

    It must be a binary flag that changes in one direction, or integer codes under an outcome
    heading.
    """
    codes = np.unique(values)
    if is_outcome_heading(name):
        return len(codes) <= _MAX_OUTCOME_CODES and not (codes % 1).any()
    return codes.tolist() == [0, 1] and bool(is_increase.all() or not is_increase.any())
