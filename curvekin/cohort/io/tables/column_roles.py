"""Inference of subject, time and time point columns from a table's headings."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from curvekin.cohort import vocabulary
from curvekin.cohort.io.base import UNNAMED_VARIABLE
from curvekin.cohort.io.values.dates import is_dotted_month_column
from curvekin.cohort.io.values.numbers import is_numeric_cell, parse_number
from curvekin.cohort.io.values.times import detect_time_kind
from curvekin.cohort.vocabulary import (
    normalize_heading,
    normalize_name,
    split_unit,
    tokenize_heading,
)

_TIME_IN_HEADING = r"\d+(?:\.\d+)?(?::\d\d){0,2}(?:年|min|h|s)?"
_NUMBERED = re.compile(rf"(.*?[^\W\d_]|.*?[^\s_](?=[_ .]))[_ .]?[tT]?({_TIME_IN_HEADING})")
_AFTER_DIGIT = re.compile(rf"(\D+\d)[.tT]?({_TIME_IN_HEADING})")
_TIME_PREFIXES = {"x", "v", "d", "w", "m", "y", "yr", *vocabulary.TIME_UNITS}
_TIME_WORDS = set(vocabulary.TIME_UNITS) - {"t", "min", "sec", "second", "wave", "period"}
_TIME_SUFFIXES = ("time", "date", "时间", "日期")
_SUBJECT_WORDS = {"id", "subject", "subj", "patient", "participant", "athlete"}
_NUMBERING_WORDS = {"id", "no", "nr", "number", "code", "name", "subj"}
_CALENDAR_NAMES = [name for name, unit in vocabulary.CALENDAR_UNITS.items() if unit in ("", "year")]
_MAX_HEADING_LENGTH = 100


@dataclass(frozen=True)
class TimePointColumn:
    """A column of a wide table, which holds one variable at one time."""

    index: int
    variable: str
    time: str


def find_columns_by_name(headings: list[str], names: Iterable[str]) -> list[int]:
    """Return the indices of columns whose normalized heading is in `names`, in that order."""
    ranks = {name: rank for rank, name in enumerate(names)}
    ranked_indices = [
        (ranks[name], index)
        for index, heading in enumerate(headings)
        if not heading[:1].isdigit() and (name := normalize_heading(heading)) in ranks
    ]
    return [index for _, index in sorted(ranked_indices)]


def find_time_columns(headings: list[str]) -> list[int]:
    """Return candidate time column indices, most likely first and age columns last."""
    exact_indices = find_columns_by_name(headings, vocabulary.TIME_UNITS)
    age_indices = find_columns_by_name(headings, vocabulary.AGE_NAMES)
    partial_indices = [
        index
        for index, heading in enumerate(headings)
        if index not in exact_indices
        and normalize_heading(heading) not in vocabulary.PERSONAL_NAMES
        if _TIME_WORDS.intersection(tokenize_heading(heading))
        or normalize_name(heading).endswith(_TIME_SUFFIXES)
    ]
    return [
        *(index for index in exact_indices if index not in age_indices),
        *partial_indices,
        *age_indices,
    ]


def infer_time_unit(heading: str) -> str:
    """Return the unit implied by a time heading such as `visit_day`, or an empty string."""
    units = (
        vocabulary.TIME_UNITS.get(word)
        for word in (normalize_heading(heading), *tokenize_heading(heading))
    )
    return min(filter(None, units), key=lambda unit: unit == "visit", default="")


def find_subject_columns(headings: list[str]) -> list[int]:
    """Return candidate subject column indices, most likely first."""
    exact_indices = find_columns_by_name(headings, vocabulary.SUBJECT_NAMES)
    return exact_indices + [
        index
        for index, heading in enumerate(headings)
        if index not in exact_indices and _is_subject_heading(heading)
    ]


def _is_subject_heading(heading: str) -> bool:
    tokens = tokenize_heading(heading) if not heading[:1].isdigit() else []
    has_id_suffix = bool(tokens) and tokens[-1] in _NUMBERING_WORDS
    return (has_id_suffix and not _SUBJECT_WORDS.isdisjoint(tokens)) or heading.endswith("编号")


def is_outcome_heading(heading: str) -> bool:
    """Return whether `heading` contains an outcome keyword, such as `status`."""
    return not set(tokenize_heading(heading)).isdisjoint(vocabulary.OUTCOME_NAMES)


def is_header_row(cells: list[str]) -> bool:
    """Return whether `cells` include a time heading or time point headings."""
    return bool(
        find_columns_by_name(cells, vocabulary.TIME_UNITS) or find_time_point_columns(cells)
    )


def find_label_columns(headings: list[str]) -> set[int]:
    """Return the indices of possible subject columns, which must be parsed as text."""
    first = headings[0]
    is_number = is_numeric_cell(first) or find_columns_by_name([first], vocabulary.TIME_UNITS)
    quantity = vocabulary.find_quantity(split_unit(first)[0])
    return {*find_subject_columns(headings), *([] if is_number or quantity else [0])}


def find_time_point_columns(headings: list[str]) -> list[TimePointColumn]:
    """Find columns headed by a time (`2019`, `13:05`, `t1`, `hr_1`). A long table has none."""
    if find_columns_by_name(headings, vocabulary.ELAPSED_TIME_UNITS):
        return []
    kinds = [detect_time_kind(heading) for heading in headings]
    if max(Counter(filter(None, kinds)).values(), default=0) > 1:
        columns = [
            TimePointColumn(index, UNNAMED_VARIABLE, heading)
            for index, heading in enumerate(headings)
            if kinds[index]
        ]
        by_date = len(columns) == len(headings) - 1 and find_columns_by_name(
            headings, _CALENDAR_NAMES
        )
        # `date, 101, 102` has a column for each subject.
        return columns if not by_date and _is_plausible_header(headings, columns) else []
    return _find_numbered_columns(headings)


def _find_numbered_columns(headings: list[str]) -> list[TimePointColumn]:
    numbered = [
        column
        for index, heading in enumerate(headings)
        if (column := _parse_numbered_heading(index, heading))
    ]
    variable_counts = Counter(column.variable.casefold() for column in numbered)
    series = [
        column
        for column in numbered
        if variable_counts[column.variable.casefold()] > 2
        or vocabulary.find_quantity(split_unit(column.variable)[0])
    ]
    # `year, x1, x2` is a long table of two variables, but `id, date, hr_1, hr_2` is not.
    calendar_indices = set(find_columns_by_name(headings, vocabulary.CALENDAR_UNITS)) - set(
        find_columns_by_name(headings, vocabulary.AGE_NAMES)
    )
    if (
        calendar_indices - set(find_columns_by_name(headings, vocabulary.DATE_NAMES))
        or len(series) < 2
    ):
        return []
    if calendar_indices and not find_subject_columns(headings):
        return []
    if len({column.variable for column in series}) == 1 and (
        normalize_name(series[0].variable) in _TIME_PREFIXES
    ):
        return [TimePointColumn(column.index, UNNAMED_VARIABLE, column.time) for column in series]
    return series


def _parse_numbered_heading(column_index: int, heading: str) -> TimePointColumn | None:
    """Split a heading into a variable and a time suffix, or return None.

    >>> _parse_numbered_heading(0, "spo2_12 (%)"), _parse_numbered_heading(0, "spo2")
    (TimePointColumn(index=0, variable='spo2 (%)', time='12'), None)
    """
    name, unit = split_unit(heading)
    if len(name) > _MAX_HEADING_LENGTH or vocabulary.find_quantity(name):
        return None
    match = _AFTER_DIGIT.fullmatch(name)
    # `spo2.1` is not `spo` at time 2.1
    if not (match and vocabulary.find_quantity(match[1])):
        match = _NUMBERED.fullmatch(name)
    return match and TimePointColumn(
        column_index, f"{match[1]} ({unit})" if unit else match[1], match[2]
    )


def _is_plausible_header(headings: list[str], time_columns: list[TimePointColumn]) -> bool:
    """Distinguish time point headings from a data row, whose numbers also parse as times."""
    if len({column.time for column in time_columns}) < len(time_columns):
        return False
    if find_subject_columns(headings) or find_columns_by_name(headings, vocabulary.VARIABLE_NAMES):
        return True
    if is_dotted_month_column([column.time for column in time_columns]):
        return True
    steps = np.diff([parse_number(column.time, ".") for column in time_columns])
    if np.isnan(steps).any():
        return all(not is_numeric_cell(column.time) for column in time_columns)
    is_evenly_spaced = np.allclose(steps, steps[0], rtol=0.05)
    is_monotonic = (steps > 0).all() or (steps < 0).all()
    return bool(
        len(time_columns) > 2
        and is_monotonic
        and (is_evenly_spaced or not re.search(r"\d", headings[0]))
    )
