"""Averaging of observations in time bins."""

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray


def compute_bin_means(
    subject_indices: IntArray, bin_indices: IntArray, values: FloatArray, shape: tuple[int, int]
) -> FloatArray:
    """Return the mean value in each `[subject, bin]`, with NaN for empty bins.

    >>> compute_bin_means(np.zeros(3, int), np.array([0, 2, 2]), np.array([1.0, 4, 5]), (1, 3))
    array([[1. , nan, 4.5]])
    """
    observed = ~np.isnan(values)
    cells = (subject_indices * shape[1] + bin_indices)[observed]
    counts = np.bincount(cells, minlength=shape[0] * shape[1])
    sums = np.bincount(cells, values[observed], minlength=len(counts))
    return np.divide(sums, counts, out=np.full(len(counts), np.nan), where=counts > 0).reshape(
        shape
    )
