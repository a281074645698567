"""Operations on condensed distance matrices (`pdist` order) that avoid the square form."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numba.extending import register_jitable
from numpy.lib.stride_tricks import sliding_window_view

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray

_ENTRIES_PER_CHUNK = 1_000_000


def count_subjects(condensed: FloatArray) -> int:
    """Return the side length of the square form of `condensed`."""
    return (1 + math.isqrt(1 + 8 * len(condensed))) // 2


@register_jitable
def compute_condensed_index(
    first: IntArray | int, second: IntArray | int, subject_count: int
) -> IntArray:
    """Return the condensed index of off-diagonal entries, for arrays or inside a kernel."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    return low * subject_count - (low * (low + 3) >> 1) + high - 1


def extract_submatrix(condensed: FloatArray, rows: IntArray, columns: IntArray) -> FloatArray:
    """Return the submatrix `[rows, columns]` of the square form.

    >>> extract_submatrix(np.array([1.0, 2.0, 3.0]), np.array([2]), np.arange(3))
    array([[2., 3., 0.]])
    """
    indices = compute_condensed_index(rows[:, None], columns, count_subjects(condensed))
    return np.where(rows[:, None] == columns, 0.0, condensed[indices])


def iter_row_chunks(condensed: FloatArray) -> Iterator[FloatArray]:
    """Yield the square form in chunks of consecutive rows."""
    subject_count = count_subjects(condensed)
    rows_per_chunk = max(1, _ENTRIES_PER_CHUNK // subject_count)
    for start_row in range(0, subject_count, rows_per_chunk):
        rows, previous_rows = (
            np.arange(start_row, min(start_row + rows_per_chunk, subject_count)),
            np.arange(start_row),
        )
        chunk, end = np.empty((len(rows), subject_count)), start_row + len(rows)
        if start_row:
            # Left of the diagonal, each column is a contiguous slice of an earlier row.
            windows = sliding_window_view(condensed, len(rows))
            chunk[:, :start_row] = windows[
                compute_condensed_index(previous_rows, start_row, subject_count)
            ].T
        chunk[:, start_row:end] = extract_submatrix(condensed, rows, rows)
        for row, start in zip(
            chunk, compute_condensed_index(rows, end, subject_count), strict=True
        ):
            row[end:] = condensed[start : start + subject_count - end]
        yield chunk


def _iter_upper_rows(condensed: FloatArray) -> Iterator[FloatArray]:
    """Yield a view of each row of the strict upper triangle."""
    start = 0
    for length in reversed(range(count_subjects(condensed))):
        yield condensed[start : start + length]
        start += length


def make_pair_mask(subject_mask: BoolArray) -> BoolArray:
    """Return a mask of the condensed entries whose two subjects are both in `subject_mask`."""
    return np.concatenate(
        [subject_mask[row] & subject_mask[row + 1 :] for row in range(len(subject_mask))]
    )


def select_subject_distances(condensed: FloatArray, subject_mask: BoolArray) -> FloatArray:
    """Return the condensed distances among the subjects in `subject_mask`."""
    return condensed if subject_mask.all() else condensed[make_pair_mask(subject_mask)]


def select_subjects_in_place(condensed: FloatArray, subject_mask: BoolArray) -> FloatArray:
    """Compute `select_subject_distances` without a copy, overwriting `condensed`."""
    if subject_mask.all():
        return condensed
    end = 0
    for subject, row in enumerate(_iter_upper_rows(condensed)):
        if subject_mask[subject]:
            selected = row[subject_mask[subject + 1 :]]
            condensed[end : end + len(selected)], end = selected, end + len(selected)
    return condensed[:end]


def average_over_variables(
    subject_count: int, variable_distances: Iterable[tuple[BoolArray, FloatArray]]
) -> FloatArray:
    """Average condensed distances over variables (DTW_Sim of Li, Xia and Zou).

    Each item of `variable_distances` is a mask of the subjects that have the variable, and the
    distances among them. A pair's missing distance is imputed with the same ratio to the cohort
    mean as in its other variables. A pair with no common variable gets the cohort's mean distance.
    """
    total = np.zeros(subject_count * (subject_count - 1) // 2)
    incomplete_variables: list[tuple[BoolArray, float]] = []
    variable_count, mean_distance_sum = 0, 0.0
    for subject_mask, distances in variable_distances:
        mean_distance = float(distances.mean())
        variable_count, mean_distance_sum = variable_count + 1, mean_distance_sum + mean_distance
        if subject_mask.all():
            total += distances
        else:
            _add_subset_distances(total, subject_mask, distances)
            incomplete_variables.append((subject_mask, mean_distance))
        del distances  # free it before the next variable's matrix is computed
    if incomplete_variables and mean_distance_sum:
        presence_masks = np.array([subject_mask for subject_mask, _ in incomplete_variables])
        weights = (
            np.array([mean_distance for _, mean_distance in incomplete_variables])
            / mean_distance_sum
        )
        for subject, row in enumerate(_iter_upper_rows(total)):
            coverage = 1 - weights @ ~(
                presence_masks[:, subject, None] & presence_masks[:, subject + 1 :]
            )
            is_disjoint = coverage < 1e-9
            row[is_disjoint], coverage[is_disjoint] = mean_distance_sum, 1.0
            row /= coverage
    total /= variable_count
    return total


def _add_subset_distances(
    total: FloatArray, subject_mask: BoolArray, distances: FloatArray
) -> None:
    subset_rows = _iter_upper_rows(distances)
    for subject, row in enumerate(_iter_upper_rows(total)):
        if subject_mask[subject]:
            row[subject_mask[subject + 1 :]] += next(subset_rows)
