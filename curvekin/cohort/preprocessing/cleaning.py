"""Masking of implausible values and averaging of duplicate times."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.preprocessing.binning import compute_bin_means
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort
from curvekin.cohort.vocabulary import PLAUSIBLE_RANGES, QUANTITIES

_MIN_SENTINEL_FRACTION = 0.25


def mask_implausible_values(
    cohort: Cohort, checked_names: Container[str] | None = None
) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Replace values outside `PLAUSIBLE_RANGES`, such as a heart rate of 0, with NaN.

    Sensor dropout codes repeat, so a column with many distinct out-of-range values is probably
    another quantity (air temperature, or standardized heart rate) and is skipped. If passed,
    `checked_names` replaces this heuristic with the decision made on a reference cohort.
    """
    values, notices = cohort.values.copy(order="F"), list[Diagnostic]()
    for column, variable in zip(values.T, cohort.variables, strict=True):
        if variable.name not in PLAUSIBLE_RANGES or variable.unit != QUANTITIES[variable.name].unit:
            continue
        low, high = PLAUSIBLE_RANGES[variable.name]
        out_of_range = (column < low) | (column > high)
        in_range = (column >= low) & (column <= high)
        value_counts = np.unique(column[out_of_range], return_counts=True)[1]
        non_sentinel_count = value_counts[
            value_counts < _MIN_SENTINEL_FRACTION * out_of_range.sum()
        ].sum()
        should_mask = (
            3 * non_sentinel_count <= in_range.sum()
            if checked_names is None
            else variable.name in checked_names
        )
        if out_of_range.any() and should_mask:
            column[out_of_range] = np.nan
            notices.append(
                diagnostics.ImplausibleValuesMasked(int(out_of_range.sum()), variable.name)
            )
        elif out_of_range.any():
            notices.append(diagnostics.RangeCheckSkipped(variable.name))
    return replace(cohort, values=values), tuple(notices)


def get_plausible_range(name: str, column: FloatArray) -> tuple[float, float]:
    """Return bounds for estimates of a variable. A bound that `column` violates is infinite."""
    low, high = PLAUSIBLE_RANGES.get(name, (0.0, np.inf))
    return -np.inf if (column < low).any() else low, np.inf if (column > high).any() else high


def average_by_time(cohort: Cohort, times: FloatArray) -> Cohort:
    """Replace the row times with `times`, which must preserve order, and average equal times."""
    is_group_start = np.ones(len(times), dtype=bool)
    is_group_start[1:] = (np.diff(cohort.subject_indices) != 0) | (np.diff(times) != 0)
    if is_group_start.all():
        return replace(cohort, times=times)
    group_indices, shape = np.cumsum(is_group_start) - 1, (int(is_group_start.sum()), 1)
    means = [
        compute_bin_means(group_indices, np.zeros_like(group_indices), column, shape)
        for column in cohort.values.T
    ]
    return replace(
        cohort,
        subject_indices=cohort.subject_indices[is_group_start],
        times=times[is_group_start],
        values=np.asfortranarray(np.hstack(means)),
        imputed_mask=np.logical_or.reduceat(
            cohort.imputed_mask, np.flatnonzero(is_group_start), axis=0
        ),
    )


def average_duplicate_times(cohort: Cohort) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Average each subject's rows that have the same time, and report how many were merged."""
    averaged = average_by_time(cohort, cohort.times)
    merged_counts = np.isfinite(cohort.values).sum(axis=0) - np.isfinite(averaged.values).sum(
        axis=0
    )
    return averaged, (
        diagnostics.DuplicateTimesAveraged(int(merged_counts.max())),
    ) if merged_counts.any() else ()
