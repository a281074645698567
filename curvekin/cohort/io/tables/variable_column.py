"""Parsing of a column whose cells name the variable of each row."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import IntArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.tables.builder import factorize_categories
from curvekin.cohort.io.tables.column_roles import find_columns_by_name
from curvekin.cohort.io.tables.parser import ParsedTable
from curvekin.cohort.vocabulary import parse_unit, split_unit


@dataclass(frozen=True)
class VariableColumn:
    """Each row's index (`codes`, -1 if none) into the (name, unit) pairs in `variables`.

    `column_indices` holds the variable column and any unit column.
    """

    codes: IntArray
    variables: list[tuple[str, str]]
    column_indices: set[int]


def parse_variable_column(table: ParsedTable, column_index: int) -> VariableColumn:
    """Parse the variable names in a column, with units from the names or from a unit column."""
    codes, names = factorize_categories(table.cells[column_index])
    variables = [split_unit(name) for name in names]
    unit_indices = find_columns_by_name(table.headings, vocabulary.UNIT_NAMES)[:1]
    for unit_index in unit_indices:
        unit_codes, spellings = factorize_categories(table.cells[unit_index])
        has_both = (codes >= 0) & (unit_codes >= 0)
        for pair in np.unique(codes[has_both] * len(spellings) + unit_codes[has_both]):
            code, unit_code = divmod(int(pair), len(spellings))
            (name, existing_unit), unit = variables[code], parse_unit(spellings[unit_code])
            if (
                existing_unit
                and unit != existing_unit
                and not {unit, existing_unit} <= vocabulary.PER_MINUTE_UNITS
            ):
                raise InputError(diagnostics.MixedUnits(name, (existing_unit, unit)))
            variables[code] = name, unit
    return VariableColumn(codes, variables, {column_index, *unit_indices})
