"""Detection of identifier columns, such as record or accession numbers, from their values."""

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.identifiers.headings import (
    is_identifier_heading,
    is_measurement_heading,
    is_unambiguous_measurement,
)

_MIN_ACCESSION_NUMBER = 1_000_000
_MIN_LONG_NUMBER = 10_000
_MIN_SHORT_NUMBER = 100
_MIN_SAMPLE_SIZE = 6
# The fraction of values that must match a pattern, which allows for typing errors.
_MIN_MATCH_FRACTION = 0.8
_MAX_COUNTER_GAP = 2
# The central 80% of serial numbers span less than this fraction of their median.
_MAX_RELATIVE_RANGE = 0.05
_MAX_RELATIVE_RANGE_WITH_DECIMALS = 0.001
# A suffix for the visit changes a subject's number by less than this fraction.
_MAX_RELATIVE_STEP = 1e-4


def is_identifier_column(heading: str, subject_indices: IntArray, column: FloatArray) -> bool:
    """Classify a column by its heading, or by its values if the heading is inconclusive.

    `subject_indices` and `column` have shape (n_rows,), sorted by subject and time.
    """
    if is_identifier_heading(heading):
        return True
    if is_unambiguous_measurement(heading):
        return False
    observed = ~np.isnan(column)
    subject_indices, values = subject_indices[observed], column[observed]
    if len(values) < _MIN_SAMPLE_SIZE or values.min() < 0 or _is_rounded(values):
        return False
    # Shorter numbers under a partly known heading can be measurements, as pascals are.
    if is_measurement_heading(heading) and np.median(values) < _MIN_ACCESSION_NUMBER:
        return False
    return _is_constant_with_typos(subject_indices, values) or _is_serial(subject_indices, values)


def has_identifier_format(column: FloatArray) -> bool:
    """Return whether the values are long, unrounded integers that mostly have one digit count.

    This is necessary for most identifiers but not sufficient: some counts have the same format.
    """
    values = column[~np.isnan(column)]
    return bool(
        len(values)
        and _has_fixed_width(values, _MIN_LONG_NUMBER)
        and _is_mostly_true(values % 1 == 0)
        and not _is_rounded(values)
    )


def _is_mostly_true(mask: np.ndarray) -> bool:
    return bool(len(mask) and mask.mean() >= _MIN_MATCH_FRACTION)


def _is_rounded(values: FloatArray) -> bool:
    return _is_mostly_true(values % 1000 == 0)


def _has_fixed_width(values: FloatArray, minimum: float) -> bool:
    if not _is_mostly_true(values >= minimum):
        return False
    digit_counts = np.log10(values.clip(1, 1e30)).astype(np.int64)
    return _is_mostly_true(digit_counts == np.bincount(digit_counts).argmax())


def _is_constant_with_typos(subject_indices: IntArray, values: FloatArray) -> bool:
    """Return whether values are subject-specific and constant in all but a few rows."""
    if not _is_mostly_true(values >= _MIN_SHORT_NUMBER):
        return False
    by_subject = pd.Series(values).groupby(subject_indices)
    medians, is_repeated = by_subject.median().to_numpy(), by_subject.size().to_numpy() > 1
    is_constant = (by_subject.min() == by_subject.max()).to_numpy()[is_repeated]
    if _has_fixed_width(values, _MIN_LONG_NUMBER) or _is_mostly_true(values * 100 % 1 > 1e-6):
        is_mostly_constant = bool(len(is_constant) and is_constant.mean() >= 0.5)
        return is_mostly_constant or _is_mostly_true(
            values == by_subject.transform("median").to_numpy()
        )
    return _is_mostly_true(is_constant) and len(np.unique(medians)) >= _MIN_MATCH_FRACTION * len(
        medians
    )


def _is_serial(subject_indices: IntArray, values: FloatArray) -> bool:
    """Return whether values are nearly all unique and follow a serial number pattern."""
    is_integer = _is_mostly_true(values % 1 == 0)
    if not is_integer and not _has_fixed_width(values, 1000):
        return False
    distinct = np.unique(values)
    if len(distinct) < _MIN_MATCH_FRACTION * len(values):
        return False
    is_same_subject = np.diff(subject_indices) == 0
    steps = np.diff(values)[is_same_subject]
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
    if not is_integer:
        has_visit_suffix = _is_mostly_true((steps > 0) & (steps < 1)) and not np.ptp(steps.round(6))
        return bool(has_visit_suffix or high - low < _MAX_RELATIVE_RANGE_WITH_DECIMALS * median)
    if not _has_fixed_width(values, _MIN_LONG_NUMBER):
        # A counter has no duplicates although it covers nearly every integer in its range.
        is_dense = _is_mostly_true(np.diff(distinct) <= _MAX_COUNTER_GAP)
        return is_dense and len(distinct) == len(values) and _is_mostly_true(steps > 0)
    if high - low < _MAX_RELATIVE_RANGE * median:
        return True
    if not len(steps):
        return False
    typical_step = np.median(np.abs(steps))
    if typical_step < _MAX_RELATIVE_STEP * median or _is_mostly_true(steps == 1):
        return True
    # Randomly assigned numbers differ as much within a subject as between subjects, and they fill
    # the range of their digit count.
    return bool(typical_step > 0.2 * (high - low) and (high > 3 * low or median >= 1e7))
