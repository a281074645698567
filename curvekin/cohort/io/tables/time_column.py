"""Detection and parsing of the time columns of a long table."""

from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.tables.column_roles import (
    find_columns_by_name,
    find_time_columns,
    infer_time_unit,
)
from curvekin.cohort.io.tables.parser import ParsedTable
from curvekin.cohort.io.values.numbers import factorize_cells, is_missing_cell
from curvekin.cohort.io.values.times import (
    ParsedTimes,
    is_serial_timestamp_column,
    parse_iso_timestamps,
    parse_numeric_dates,
    parse_times,
    unwrap_midnight,
)
from curvekin.cohort.model import DATE_AXIS, SECONDS_PER_DAY, TimeAxis, TimeKind
from curvekin.cohort.vocabulary import SECONDS_PER_UNIT

_MAX_INVALID_TIME_FRACTION = 0.1
_MIN_MONOTONIC_FRACTION, _SAMPLE_ROWS = 0.7, 1000
_COMPONENT_RANGES = {"month": (1, 12), "day": (1, 31), "h": (0, 24), "min": (0, 59), "s": (0, 59)}
_COMPONENT_UNITS = ("year", *_COMPONENT_RANGES)
_SECONDS_PER_UNIT = SECONDS_PER_UNIT | {"day": SECONDS_PER_DAY}


def find_times(table: ParsedTable, options: ReadOptions) -> tuple[list[int], ParsedTimes]:
    """Parse the most likely nonempty time column, with any companions such as `year, month`.

    Return the indices of the columns used, and the times.
    """
    candidate_indices = (
        index for index in find_time_columns(table.headings) if table.cells[index].notna().any()
    )
    index = next(candidate_indices, None)
    if index is None:
        raise InputError(diagnostics.NoObservations())
    components = _find_time_components(table)
    for combined in (_combine_date_components(components), _combine_elapsed_components(components)):
        if combined and index in combined[0]:
            return [index, *set(combined[0]) - {index}], combined[1]
    times = _parse_time_column(table, index, options)
    if times.time_axis.unit in SECONDS_PER_UNIT and not _is_mostly_monotonic(times.values):
        # In a diary, `minutes` are what was measured on each date.
        for date_index in find_columns_by_name(table.headings, vocabulary.DATE_NAMES):
            if _is_mostly_monotonic(
                (dates := _parse_time_column(table, date_index, options)).values
            ):
                return [date_index], dates
    return [index], times


def _is_mostly_monotonic(times: FloatArray) -> bool:
    steps = np.diff(times[:_SAMPLE_ROWS])
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _MIN_MONOTONIC_FRACTION * len(steps))


def _find_time_components(table: ParsedTable) -> dict[str, tuple[int, FloatArray]]:
    """Map each time unit to the index and values of an integer column named after it."""
    components: dict[str, tuple[int, FloatArray]] = {}
    for index in find_columns_by_name(table.headings, vocabulary.TIME_UNITS):
        if (unit := infer_time_unit(table.headings[index])) and unit not in components:
            numbers = table.parse_numbers(index)
            if np.isfinite(numbers.values).any() and not (numbers.values % 1 > 0).any():
                components[unit] = index, numbers.values
    return components


def _combine_date_components(
    components: dict[str, tuple[int, FloatArray]],
) -> tuple[list[int], ParsedTimes] | None:
    """Combine `year, month` and optionally `day, hour, minute, second` into dates."""
    units = list(takewhile(components.__contains__, _COMPONENT_UNITS))
    if (
        len(units) < 2
        or not 1000 < np.nanmin(components["year"][1]) <= np.nanmax(components["year"][1]) < 3000
    ):
        return None
    if not all(_is_in_component_range(unit, components[unit][1]) for unit in units[1:]):
        return None
    year, month, *rest = (components[unit][1] for unit in units)
    months = 12 * (year - 1970) + month - 1
    first_days = np.nan_to_num(months).astype("datetime64[M]").astype("datetime64[s]")
    seconds = np.where(np.isnan(months), np.nan, first_days.astype(float))
    for unit, numbers in zip(units[2:], rest, strict=True):
        seconds += (numbers - (unit == "day")) * _SECONDS_PER_UNIT[unit]
    return [components[unit][0] for unit in units], ParsedTimes(seconds, DATE_AXIS)


def _combine_elapsed_components(
    components: dict[str, tuple[int, FloatArray]],
) -> tuple[list[int], ParsedTimes] | None:
    """Combine components such as `day, hour` into elapsed time in the smallest unit."""
    units = list(
        takewhile(
            components.__contains__,
            dropwhile(lambda unit: unit not in components, _COMPONENT_UNITS[2:]),
        )
    )
    if len(units) < 2 or not all(
        _is_in_component_range(unit, components[unit][1]) for unit in units[1:]
    ):
        return None
    total = sum(
        components[unit][1] * (_SECONDS_PER_UNIT[unit] / _SECONDS_PER_UNIT[units[-1]])
        for unit in units
    )
    return [components[unit][0] for unit in units], ParsedTimes(
        np.asarray(total), TimeAxis(unit=units[-1])
    )


def _is_in_component_range(unit: str, numbers: FloatArray) -> bool:
    """Return whether `numbers` can be a component (minutes past the hour) instead of a total."""
    low, high = _COMPONENT_RANGES[unit]
    return bool(low <= np.nanmin(numbers) and np.nanmax(numbers) <= high)


def _parse_time_column(table: ParsedTable, column_index: int, options: ReadOptions) -> ParsedTimes:
    (name, unit), column = table.get_name_and_unit(column_index), table.cells[column_index]
    if pd.api.types.is_numeric_dtype(column):
        times = ParsedTimes(table.parse_numbers(column_index).values, TimeAxis())
    elif timestamps := parse_iso_timestamps(column):
        return timestamps
    else:
        short_time_format = unit if unit in ("mm:ss", "hh:mm") else options.short_times
        codes, spellings = factorize_cells(column, table.decimal)
        times = parse_times(
            spellings, table.decimal, replace(options, short_times=short_time_format)
        )
        times = replace(times, values=times.values[codes])
    if times.time_axis != TimeAxis():
        return times
    normalized_name = vocabulary.normalize_name(name)
    is_dated = normalized_name.endswith((*vocabulary.DATE_NAMES, "datetime"))
    is_dated = is_dated or (not unit and is_serial_timestamp_column(times.values))
    dates = parse_numeric_dates(times.values) if is_dated else None
    return dates or replace(times, time_axis=TimeAxis(unit=unit or infer_time_unit(name)))


def find_rows_with_time(
    table: ParsedTable, time_column_index: int, times: FloatArray
) -> tuple[BoolArray, int]:
    """Return a mask of rows with a time, and the number of skipped data rows.

    Rows without numbers, such as footnotes and repeated headers, are not counted.
    """
    has_time: BoolArray = np.isfinite(times)
    if has_time.all():
        return has_time, 0
    untimed_table = table.select_rows(~has_time)
    has_numbers = np.zeros(len(untimed_table.cells), dtype=bool)
    for index in untimed_table.cells.columns.drop([time_column_index]):
        has_numbers |= ~np.isnan(untimed_table.parse_numbers(int(index)).values)
    texts = map(str, untimed_table.cells[time_column_index][has_numbers].dropna())
    invalid_texts = [text for text in texts if not is_missing_cell(text)]
    if len(invalid_texts) > max(1, _MAX_INVALID_TIME_FRACTION * len(times)) or (
        invalid_texts and not has_time.any()
    ):
        raise InputError(diagnostics.UnparsableTime(invalid_texts[0][:60]))
    if not has_time.any():
        raise InputError(diagnostics.NoObservations())
    return has_time, int(has_numbers.sum())


def combine_days_and_times(
    table: ParsedTable, times: ParsedTimes, subject_indices: IntArray, options: ReadOptions
) -> tuple[ParsedTimes, list[int]]:
    """Combine times of day with a date or day column that varies within a subject.

    Return the times and that column's index in a list. Without such a column, clock times are
    unwrapped at midnight.
    """
    is_clock = times.time_axis.kind is TimeKind.CLOCK
    if not is_clock and not (
        times.time_axis.unit == "h" and _is_in_component_range("h", times.values)
    ):
        return times, []
    clock_seconds = times.values if is_clock else times.values * SECONDS_PER_UNIT["h"]
    for index in find_columns_by_name(
        table.headings, [*vocabulary.DATE_NAMES, *(["day"] * is_clock)]
    ):
        if table.cells[index].groupby(subject_indices).nunique().max() > 1:
            filled_table = replace(table, cells=table.cells[[index]].ffill())
            days = _parse_time_column(filled_table, index, options)
            is_count = days.time_axis == TimeAxis(unit="day")
            is_invalid = np.isnan(days.values) | (
                days.time_axis.kind is not TimeKind.DATE and not is_count
            )
            if is_invalid.any():
                example = str(filled_table.cells[index].iloc[is_invalid.argmax()])
                raise InputError(diagnostics.UnparsableTime(example))
            midnights = (
                (days.values - days.values.min()) * SECONDS_PER_DAY if is_count else days.values
            )
            axis = times.time_axis if is_count else days.time_axis
            return ParsedTimes(
                midnights + clock_seconds, axis, times.diagnostics + days.diagnostics
            ), [index]
    return replace(
        times, values=unwrap_midnight(clock_seconds, subject_indices)
    ) if is_clock else times, []
