"""Deterministic stratified subsampling that is robust to periodic input order."""

import numpy as np

from curvekin.algorithms._typing import BoolArray, IntArray

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def select_stratified_indices(population_size: int, sample_size: int) -> IntArray:
    """Return at most `sample_size` increasing indices, one from each of equal strata.

    The offsets within the strata follow the golden-ratio sequence, since a fixed stride would miss
    entire clusters of a cyclically ordered population. A sample of two or more includes the first
    and the last index.

    >>> np.bincount(select_stratified_indices(999, 500) % 2).min() > 200
    np.True_
    """
    if population_size <= sample_size:
        return np.arange(population_size)
    edges = np.arange(sample_size + 1) * population_size // sample_size
    offsets = np.arange(sample_size) * _GOLDEN_RATIO % 1
    indices = edges[:-1] + (offsets * np.diff(edges)).astype(np.int64)
    return np.append(indices[:-1], population_size - 1)[:sample_size]


def sample_subject_rows(subject_indices: IntArray, max_subjects: int) -> BoolArray:
    """Return a mask of all rows of a stratified sample of at most `max_subjects` subjects.

    >>> sample_subject_rows(np.array([0, 0, 3, 7, 7]), 2).astype(int)
    array([1, 1, 0, 1, 1])
    """
    subjects = np.unique(subject_indices)
    sample = subjects[select_stratified_indices(len(subjects), max_subjects)]
    return np.isin(subject_indices, sample)
