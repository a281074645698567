"""Incremental construction of a `Cohort` from table columns, and factorization of text cells."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.base import ColumnInfo, ColumnOverride, ColumnRole, SubjectId
from curvekin.cohort.io.column_overrides import find_column_override
from curvekin.cohort.io.delimited import clean_cell_text
from curvekin.cohort.io.values.numbers import (
    ParsedNumbers,
    factorize_cells,
    format_number,
    is_missing_cell,
)
from curvekin.cohort.io.values.units import convert_to_standard_unit, find_ambiguous_units
from curvekin.cohort.model import VO2_VARIABLES, Cohort, TimeAxis, Variable

_EXAMPLE_COUNT, _EXAMPLE_SEARCH_ROWS = 4, 10_000


@dataclass
class CohortBuilder:
    """Accumulates variables, attributes and diagnostics for rows with a known subject and time."""

    subjects: list[str]
    subject_indices: IntArray
    times: FloatArray
    time_axis: TimeAxis
    diagnostics: list[Diagnostic]
    variables: dict[Variable, FloatArray] = field(default_factory=dict)
    attributes: dict[str, list[str]] = field(default_factory=dict)
    # Per-subject event times, which are converted together with `times`
    event_times: dict[str, FloatArray] = field(default_factory=dict)
    columns_may_be_subjects: bool = False
    subject_id: SubjectId | None = None
    # Keyed by column index, or by heading for a variable without a single source column
    columns: dict[int | str, ColumnInfo] = field(default_factory=dict)
    _name_counts: Counter[tuple[bool, str]] = field(default_factory=Counter)

    @property
    def has_vo2(self) -> bool:
        return any(variable.name in VO2_VARIABLES for variable in self.variables)

    def set_column_role(
        self, column: ColumnInfo, role: ColumnRole, name: str = "", unit: str = ""
    ) -> None:
        """Record the role, output name and unit of an input column."""
        key = column.heading if column.index is None else column.index
        self.columns[key] = replace(column, role=role, name=name, unit=unit)

    def add_pivoted_variable(
        self, name: str, unit: str, numbers: ParsedNumbers, overrides: tuple[ColumnOverride, ...]
    ) -> None:
        """Add a variable that has no single source column. Overrides match it by `name`."""
        head = numbers.values[:_EXAMPLE_SEARCH_ROWS]
        examples = tuple(map(format_number, head[~np.isnan(head)][:_EXAMPLE_COUNT]))
        override = find_column_override(name, overrides) or ColumnOverride(
            name, ColumnRole.VARIABLE
        )
        column = ColumnInfo(name, None, examples, is_overridden=override in overrides)
        self.set_column_role(column, ColumnRole.IGNORED)
        if override.role is not ColumnRole.IGNORED:
            self.add_variable(override.name or name, override.unit or unit, numbers, column)

    def add_variable(
        self, name: str, unit: str, numbers: ParsedNumbers, column: ColumnInfo
    ) -> None:
        """Add a variable under its standard name and unit, unless all its values are missing."""
        if numbers.unparsable_count:
            self.diagnostics.append(
                diagnostics.UnparsableCells(
                    numbers.unparsable_count, name, numbers.unparsable_example
                )
            )
        if np.isnan(numbers.values).all():
            return
        unit = unit or numbers.unit
        variable, values, inferred_unit = convert_to_standard_unit(name, unit, numbers.values)
        if not unit and (units := find_ambiguous_units(variable, values, inferred_unit)):
            self.diagnostics.append(diagnostics.AmbiguousUnit(column.heading, variable.name, units))
        elif inferred_unit:
            self.diagnostics.append(diagnostics.UnitInferred(name, inferred_unit))
        variable = replace(variable, name=self._make_unique_name(variable.name, True))
        self.variables[variable] = values
        self.set_column_role(
            column, ColumnRole.VARIABLE, variable.name, unit or inferred_unit or variable.unit
        )

    def add_attribute(
        self, heading: str, texts: list[str], column: ColumnInfo | None = None
    ) -> None:
        """Add an attribute with one text per subject, unless all are empty."""
        if any(texts):
            self.attributes[name := self._make_unique_name(heading, False)] = texts
            if column:
                self.set_column_role(column, ColumnRole.ATTRIBUTE, name)

    def rename_columns(self, old_name: str, new_name: str) -> None:
        """Update the output name of the columns that map to `old_name`."""
        for column in [column for column in self.columns.values() if column.name == old_name]:
            self.set_column_role(column, column.role, new_name, column.unit)

    def describe_columns(self) -> tuple[ColumnInfo, ...]:
        """Return the column roles, with dropped variables and attributes marked as ignored."""
        retained_names = {"", *(variable.name for variable in self.variables), *self.attributes}
        return tuple(
            column
            if column.name in retained_names
            else replace(column, role=ColumnRole.IGNORED, name="", unit="")
            for column in self.columns.values()
            if column.heading
        )

    def _make_unique_name(self, name: str, is_variable: bool) -> str:
        key = is_variable, name.casefold()
        self._name_counts[key] += 1
        occurrence = self._name_counts[key]
        return (
            name if occurrence == 1 else self._make_unique_name(f"{name}_{occurrence}", is_variable)
        )

    def build_cohort(self) -> Cohort:
        """Build the cohort, raising `InputError` if it has no variables."""
        if not self.variables:
            raise InputError(diagnostics.NoObservations())
        return Cohort.from_rows(
            self.subjects,
            self.subject_indices,
            self.times,
            self.time_axis,
            self.variables,
            self.attributes,
        )


def factorize_labels(column: pd.Series) -> tuple[IntArray, list[str]]:
    """Encode a column as (codes, labels), preserving spelling. Empty cells get the code -1."""
    codes, spellings = factorize_cells(column)
    texts = np.array([clean_cell_text(spelling) or None for spelling in spellings], dtype=object)
    merged_codes, names = pd.factorize(texts)
    return merged_codes[codes], list(names)


def factorize_categories(column: pd.Series) -> tuple[IntArray, list[str]]:
    """Encode like `factorize_labels`, merging variants (`Male`, `male.`) into the most frequent."""
    codes, names = factorize_labels(column)
    keys = [None if is_missing_cell(name) else normalize_category(name) for name in names]
    merged_codes, distinct = pd.factorize(np.array([*keys, None], dtype=object))
    counts = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    spellings = {merged_codes[code]: names[code] for code in np.argsort(counts, kind="stable")}
    return merged_codes[codes], [spellings[code] for code in range(len(distinct))]


def normalize_category(text: str) -> str:
    """Normalize case, character width and trailing periods, for comparing category labels."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".。")


def get_last_values(column: pd.Series, builder: CohortBuilder) -> tuple[list[str], bool]:
    """Return each subject's last value in `column`, and whether it varies within any subject."""
    codes, names = factorize_categories(column)
    valid_rows = np.flatnonzero(codes >= 0)
    last_codes = np.full(len(builder.subjects), -1)
    last_codes[builder.subject_indices[valid_rows]] = codes[valid_rows]
    has_changes = bool((last_codes[builder.subject_indices[valid_rows]] != codes[valid_rows]).any())
    if has_changes:
        valid_rows = valid_rows[np.argsort(builder.times[valid_rows], kind="stable")]
        last_codes[builder.subject_indices[valid_rows]] = codes[valid_rows]
    return [names[code] if code >= 0 else "" for code in last_codes], has_changes
