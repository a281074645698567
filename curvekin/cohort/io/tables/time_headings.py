"""Parsing of a wide table's time point headings, including baselines and mistyped times."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import UNNAMED_VARIABLE, ColumnInfo, ReadOptions
from curvekin.cohort.io.tables.column_roles import TimePointColumn
from curvekin.cohort.io.tables.parser import ParsedTable
from curvekin.cohort.io.values.times import ParsedTimes, parse_times, unwrap_midnight
from curvekin.cohort.model import TimeKind
from curvekin.cohort.vocabulary import BASELINE_NAMES, normalize_heading

# The last three may instead denote an attribute, such as resting heart rate.
_BASELINE_LIKE_NAMES = (*BASELINE_NAMES, "base", "rest", "静息")
# The lone digit in `spo2` is part of a name.
_TIMELIKE = re.compile(r"\b\d|0|\d\D*\d")
_EXAMPLE_COUNT = 4


def parse_heading_times(
    table: ParsedTable, time_columns: list[TimePointColumn], options: ReadOptions
) -> tuple[list[TimePointColumn], ParsedTimes]:
    """Return the time point columns and their times, including baselines that can be time 0."""
    with_baselines = sorted(
        [*time_columns, *_find_baseline_columns(table, time_columns)],
        key=lambda column: column.index,
    )
    for columns in (with_baselines, time_columns):
        parsed = parse_times([column.time for column in columns], table.decimal, options)
        if not (is_invalid := ~np.isfinite(parsed.values)).any():
            break
    else:
        raise InputError(diagnostics.UnparsableTime(time_columns[is_invalid.argmax()].time))
    if parsed.time_axis.kind is not TimeKind.CLOCK:
        return columns, parsed
    variable_codes = pd.factorize(np.array([column.variable for column in columns], dtype=object))[
        0
    ]
    return columns, replace(parsed, values=unwrap_midnight(parsed.values, variable_codes))


def _find_baseline_columns(
    table: ParsedTable, time_columns: list[TimePointColumn]
) -> list[TimePointColumn]:
    """Find `baseline` next to the times, or `hr_baseline` anywhere. The last per variable wins."""
    variables = {
        normalize_heading(name): name for name in {column.variable for column in time_columns}
    }
    names = {
        heading: (variable, word)
        for normalized, variable in variables.items()
        for word in BASELINE_NAMES
        for heading in (
            [word] if variable == UNNAMED_VARIABLE else [normalized + word, word + normalized]
        )
    }
    baselines = {}
    for index in sorted(
        set(range(len(table.headings))) - {column.index for column in time_columns}
    ):
        if match := names.get(normalize_heading(table.headings[index])):
            has_valid_position = match[0] != UNNAMED_VARIABLE or _is_adjacent(index, time_columns)
            if has_valid_position and _is_numeric_column(table, index):
                baselines[match[0]] = TimePointColumn(index, *match)
    return list(baselines.values())


def describe_time_columns(time_columns: list[TimePointColumn]) -> ColumnInfo:
    """Summarize the time point columns as one `ColumnInfo`."""
    examples = tuple(column.time for column in time_columns[:_EXAMPLE_COUNT])
    return ColumnInfo(
        f"{time_columns[0].time} … {time_columns[-1].time}", examples=examples, is_fixed=True
    )


def is_mistyped_time(
    table: ParsedTable, column_index: int, time_columns: list[TimePointColumn]
) -> bool:
    """Return whether a numeric column is among the times, or adjacent and headed like `2O19`."""
    if table.columns[column_index].is_overridden or not _is_adjacent(column_index, time_columns):
        return False
    heading = table.headings[column_index]
    is_timelike = (
        bool(_TIMELIKE.search(heading)) or normalize_heading(heading) in _BASELINE_LIKE_NAMES
    )
    is_interior = time_columns[0].index < column_index < time_columns[-1].index
    return (is_interior or is_timelike) and _is_numeric_column(table, column_index)


def _is_adjacent(column_index: int, time_columns: list[TimePointColumn]) -> bool:
    return time_columns[0].index - 1 <= column_index <= time_columns[-1].index + 1


def _is_numeric_column(table: ParsedTable, column_index: int) -> bool:
    numbers = table.parse_numbers(column_index)
    return not numbers.is_mostly_text and bool(np.isfinite(numbers.values).any())
