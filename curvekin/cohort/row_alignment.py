"""Alignment of rows from several series on shared (subject, time) keys."""

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray


def align_rows(
    subject_indices: IntArray, times: FloatArray, series_indices: IntArray
) -> tuple[IntArray, IntArray]:
    """Map rows of different series with equal subject and time to one output row.

    Return the output row of each input row, and one input row for each output row. Duplicate times
    within a series stay separate, so that no observation is lost.

    >>> align_rows(np.zeros(4, int), np.array([1.0, 1, 1, 2]), np.array([0, 1, 1, 0]))
    (array([0, 0, 1, 2]), array([1, 2, 3]))
    """
    time_codes, distinct_times = pd.factorize(times)
    subject_time_codes = pd.factorize(subject_indices * len(distinct_times) + time_codes)[0]
    keys = pd.Series(subject_time_codes * (series_indices.max() + 2) + series_indices + 1)
    occurrences = keys.groupby(keys, sort=False).cumcount().to_numpy()
    row_map, distinct = pd.factorize(subject_time_codes * (occurrences.max() + 1) + occurrences)
    source_rows = np.empty(len(distinct), dtype=np.int64)
    source_rows[row_map] = np.arange(len(row_map))
    return row_map, source_rows


def scatter_values(values: FloatArray, row_indices: IntArray, row_count: int) -> FloatArray:
    """Scatter the non-NaN `values` to `row_indices` of a NaN array of shape (row_count,)."""
    column, observed = np.full(row_count, np.nan), ~np.isnan(values)
    column[row_indices[observed]] = values[observed]
    return column
