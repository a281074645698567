"""Detection of the subject column of a long table."""

import re
from itertools import pairwise
from operator import itemgetter

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import UNNAMED_SUBJECT, SubjectId
from curvekin.cohort.io.tables.builder import factorize_labels
from curvekin.cohort.io.tables.column_roles import find_subject_columns
from curvekin.cohort.io.tables.parser import ParsedTable
from curvekin.cohort.io.values.numbers import is_missing_cell
from curvekin.cohort.io.values.units import find_candidate_quantities
from curvekin.cohort.vocabulary import SUMMARY_ROW_NAMES, normalize_heading, normalize_name

_MAX_CANDIDATES = 100
_MIN_COUNTER_LENGTH = 5
_HIGH_DUPLICATE_FRACTION = 0.4
_LOW_DUPLICATE_FRACTION = 0.1
# Both patterns match normalized headings, and exclude personal names, locations and devices.
_PERSON_HEADING = re.compile(
    "subject|subj|patient|participant|athlete|person|proband|deltaker|受试者|患者|病人"
)
_ID_HEADING = re.compile(
    rf"({_PERSON_HEADING.pattern}|user|case|record|(icu)?stay|admission|病例|住院)"
    "(id|no|nr|number|code|编号)|user|pid|id|编号"
)


def find_subjects(
    table: ParsedTable, used_indices: set[int], times: FloatArray, variable_codes: IntArray | None
) -> tuple[int | None, IntArray, list[str]]:
    """Return the subject column's index or None, each row's subject (-1 if none), and the names.

    `variable_codes` distinguishes rows of equal subject and time that hold different variables.
    """
    time_keys = times if variable_codes is None else times + 1j * variable_codes
    column_indices = [
        index for index in find_subject_columns(table.headings) if index not in used_indices
    ]
    candidates = [
        (index, *factorize_labels(table.cells[index])) for index in column_indices[:_MAX_CANDIDATES]
    ]
    candidates = [
        (index, *_drop_summary_rows(_fill_codes_forward(codes), names))
        for index, codes, names in candidates
        if names
    ]
    # An `id` that is unique per row is a row counter, if another subject column exists.
    candidates = [
        candidate for candidate in candidates if len(candidate[2]) < len(times)
    ] or candidates
    if len(candidates) > 1 and table.headings[candidates[0][0]] != "subject":
        # `region` or `test` may be shared by several subjects.
        duplicate_fractions = [
            _compute_duplicate_fraction(time_keys, codes) for _, codes, _ in candidates
        ]
        return candidates[
            np.argmax(
                np.array(duplicate_fractions) <= min(duplicate_fractions) + _LOW_DUPLICATE_FRACTION
            )
        ]
    if candidates:
        index, codes, names = candidates[0]
        if table.headings[index] != "subject" and _is_row_counter(names, times):
            return index, np.zeros_like(codes), [UNNAMED_SUBJECT]
        return candidates[0]
    steps = np.diff(times if variable_codes is None else times[variable_codes == variable_codes[0]])
    reversal_count = min((steps < 0).sum(), (steps > 0).sum())
    duplicate_fraction = _compute_duplicate_fraction(
        time_keys, np.zeros(len(times), dtype=np.int64)
    )
    if reversal_count or duplicate_fraction > _HIGH_DUPLICATE_FRACTION:
        if (
            inferred_index := _infer_subject_column(
                table, used_indices, time_keys, duplicate_fraction
            )
        ) is not None:
            return inferred_index, *factorize_labels(table.cells[inferred_index])
        if reversal_count and duplicate_fraction > _HIGH_DUPLICATE_FRACTION:
            raise InputError(diagnostics.NoSubjectColumn())
    return None, np.zeros(len(times), dtype=np.int64), [UNNAMED_SUBJECT]


def find_subject_id(table: ParsedTable, *, is_exercise_test: bool) -> SubjectId | None:
    """Return the ID of a one-subject table, preferring the most specific heading.

    The ID columns of a gas exchange test come from the cart, so only a heading such as `patient`
    or `athlete` counts there.
    """
    candidates = []
    for index in find_subject_columns(table.headings)[:_MAX_CANDIDATES]:
        heading = normalize_heading(table.headings[index])
        is_id = not is_exercise_test and _ID_HEADING.fullmatch(heading)
        if not is_id and not _PERSON_HEADING.fullmatch(heading):
            continue
        values = factorize_labels(table.cells[index])[1]
        if len(values) == 1 and not is_missing_cell(values[0]):
            subject_id = SubjectId(table.columns[index], values[0])
            candidates.append((not _PERSON_HEADING.match(heading), subject_id))
    return min(candidates, key=itemgetter(0))[1] if candidates else None


def _is_row_counter(names: list[str], times: FloatArray) -> bool:
    """Return whether `names` are consecutive integers over one strictly increasing time series."""
    if len(names) != len(times) or len(names) < _MIN_COUNTER_LENGTH or (np.diff(times) <= 0).any():
        return False
    return all(name.isdecimal() for name in names) and all(
        float(later) - float(earlier) == 1 for earlier, later in pairwise(names)
    )


def _compute_duplicate_fraction(time_keys: np.ndarray, subject_indices: IntArray) -> float:
    """Compute the fraction of rows that repeat an earlier row's subject and time key."""
    keys = pd.factorize(time_keys)[0] * (subject_indices.max() + 2) + subject_indices
    return 1 - len(pd.unique(keys)) / len(keys)


def _fill_codes_forward(codes: IntArray) -> IntArray:
    """Forward-fill `codes` if each occurs only once, as with merged spreadsheet cells."""
    has_code = codes >= 0
    if has_code.sum() > codes.max() + 1 or not has_code[0]:
        return codes
    return codes[np.maximum.accumulate(np.where(has_code, np.arange(len(codes)), 0))]


def _drop_summary_rows(codes: IntArray, names: list[str]) -> tuple[IntArray, list[str]]:
    subject_mask = np.array([normalize_name(name) not in SUMMARY_ROW_NAMES for name in names])
    if subject_mask.all() or not subject_mask.any():
        return codes, names
    renumbered = np.append(np.where(subject_mask, np.cumsum(subject_mask) - 1, -1), -1)
    return renumbered[codes], [
        name for name, is_subject in zip(names, subject_mask, strict=True) if is_subject
    ]


def _infer_subject_column(
    table: ParsedTable, used_indices: set[int], time_keys: np.ndarray, duplicate_fraction: float
) -> int | None:
    """Find a column with an unknown heading that splits rows into series that overlap in time."""
    candidates, times = [], time_keys.real
    for index in range(min(len(table.headings), _MAX_CANDIDATES)):
        if index in used_indices or find_candidate_quantities(*table.get_name_and_unit(index)):
            continue
        codes, names = factorize_labels(table.cells[index])
        if not 2 <= len(names) <= 0.8 * len(times) or (codes < 0).any():
            continue
        numbers = table.parse_numbers(index)
        is_contiguous = np.count_nonzero(np.diff(codes)) < len(names)
        is_code = not (numbers.values % 1).any() and (
            is_contiguous or duplicate_fraction > _HIGH_DUPLICATE_FRACTION
        )
        by_code = pd.Series(times).groupby(codes)
        has_overlap = (by_code.max() - by_code.min()).sum() > np.ptp(times)
        remaining_duplicates = _compute_duplicate_fraction(time_keys, codes)
        if (
            (numbers.is_mostly_text or is_code)
            and has_overlap
            and remaining_duplicates < _LOW_DUPLICATE_FRACTION
        ):
            candidates.append(
                (round(remaining_duplicates, 2), not numbers.is_mostly_text, len(names), index)
            )
    return min(candidates)[-1] if candidates else None
