"""Insertion of all-NaN rows at unobserved times, as targets for imputation."""

from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import TimeGrid

MAX_IMPUTED_ROWS = 20_000_000
# Dropout: the mean trailing gap exceeds this multiple of the mean leading gap, plus this fraction
# of the time range.
_DROPOUT_RATIO, _DROPOUT_FRACTION = 2, 0.05
_SHORT_FOLLOW_UP_FRACTION = 0.3
# Tolerance for rounded input times, as a fraction of the step
_STEP_TOLERANCE = 1e-3


def has_dropout(cohort: Cohort) -> bool:
    """Return whether curves end early because follow-up ended, as opposed to missing data."""
    first, last = cohort.compute_time_ranges()
    mean_leading_gap, mean_trailing_gap = (
        np.nanmean(first - cohort.times.min()),
        np.nanmean(cohort.times.max() - last),
    )
    threshold = _DROPOUT_RATIO * mean_leading_gap + _DROPOUT_FRACTION * np.ptp(cohort.times)
    return cohort.is_exercise_test or bool(mean_trailing_gap > threshold)


def has_short_follow_up(cohort: Cohort) -> bool:
    """Return whether the median follow-up covers only a small part of the cohort's time range."""
    first, last = cohort.compute_time_ranges()
    return bool(np.nanmedian(last - first) < _SHORT_FOLLOW_UP_FRACTION * np.ptp(cohort.times))


def add_grid_rows(cohort: Cohort, grid: TimeGrid, *, interior_only: bool = False) -> Cohort:
    """Add an all-NaN row at each grid time where a subject has none.

    With dropout, no rows follow a subject's last row. With `interior_only` or short follow-up, none
    precede its first row either.
    """
    has_row = np.zeros((len(cohort.subjects), len(grid.times)), dtype=bool)
    has_row[cohort.subject_indices, grid.time_indices] = True
    needs_row = ~has_row & has_row.any(axis=1, keepdims=True)
    interior_only = interior_only or has_short_follow_up(cohort)
    if interior_only or has_dropout(cohort):
        needs_row &= np.logical_or.accumulate(has_row[:, ::-1], axis=1)[:, ::-1]
    if interior_only:
        needs_row &= np.logical_or.accumulate(has_row, axis=1)
    _check_row_count(len(cohort.times) + int(needs_row.sum()))
    subject_indices, time_indices = np.nonzero(needs_row)
    return _insert_empty_rows(cohort, subject_indices, grid.times[time_indices])[0]


def add_step_rows(cohort: Cohort, step: float) -> tuple[Cohort, BoolArray]:
    """Add all-NaN rows at regular steps, and return a mask of the rows that lie on a step.

    Steps are multiples of `step`, unless the observations align better with steps from the earliest
    time.
    """

    def is_on_step(origin: float) -> BoolArray:
        positions = (cohort.times - origin) / step
        return abs(positions - positions.round()) < _STEP_TOLERANCE

    earliest = float(cohort.times.min())
    origin = earliest if is_on_step(earliest).mean() > is_on_step(0.0).mean() + 0.1 else 0.0
    first, last = cohort.compute_time_ranges()
    if not has_short_follow_up(cohort):
        first = np.where(np.isnan(first), np.nan, earliest)
        last = last if has_dropout(cohort) else np.full(len(last), cohort.times.max())
    first_steps = np.ceil((first - origin) / step - _STEP_TOLERANCE)
    counts = np.nan_to_num(np.floor((last - origin) / step + _STEP_TOLERANCE) - first_steps + 1)
    _check_row_count(len(cohort.times) + counts.sum())
    counts, on_step = counts.astype(np.int64), is_on_step(origin)
    # A subject's offset plus a step number is an index into the concatenated steps of all subjects.
    offsets = np.cumsum(counts) - counts - np.nan_to_num(first_steps).astype(np.int64)
    step_numbers = ((cohort.times - origin) / step).round().astype(np.int64)
    needs_row = np.ones(counts.sum(), dtype=bool)
    needs_row[(offsets[cohort.subject_indices] + step_numbers)[on_step]] = False
    subject_indices = np.repeat(np.arange(len(counts)), counts)[needs_row]
    times = origin + step * (np.flatnonzero(needs_row) - offsets[subject_indices])
    extended, order = _insert_empty_rows(cohort, subject_indices, times)
    return extended, np.append(on_step, np.ones(len(subject_indices), dtype=bool))[order]


def compute_interior_mask(cohort: Cohort) -> BoolArray:
    """Mask each curve from its first to its last observation, shape (n_rows, n_variables)."""
    observed = ~np.isnan(cohort.values)
    cumulative_counts = np.vstack(
        (np.zeros(observed.shape[1], dtype=np.int64), observed.cumsum(axis=0))
    )
    row_offsets = np.searchsorted(cohort.subject_indices, np.arange(len(cohort.subjects) + 1))
    start_counts, end_counts = (
        cumulative_counts[row_offsets[cohort.subject_indices]],
        cumulative_counts[row_offsets[cohort.subject_indices + 1]],
    )
    return (cumulative_counts[1:] > start_counts) & (cumulative_counts[:-1] < end_counts)


def _insert_empty_rows(
    cohort: Cohort, subject_indices: IntArray, times: FloatArray
) -> tuple[Cohort, IntArray]:
    padding = ((0, len(subject_indices)), (0, 0))
    extended = replace(
        cohort,
        subject_indices=np.append(cohort.subject_indices, subject_indices),
        times=np.append(cohort.times, times),
        values=np.pad(cohort.values, padding, constant_values=np.nan),
        imputed_mask=np.pad(cohort.imputed_mask, padding),
    )
    order = np.lexsort((extended.times, extended.subject_indices))
    return extended.select_rows(order), order


def _check_row_count(row_count: float) -> None:
    if row_count > MAX_IMPUTED_ROWS:
        raise InputError(
            diagnostics.TooManyRowsToImpute(int(min(row_count, 1e18)), MAX_IMPUTED_ROWS)
        )
