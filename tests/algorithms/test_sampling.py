"""Stratified subsampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvekin.algorithms.sampling import sample_subject_rows, select_stratified_indices


@given(st.integers(0, 5_000), st.integers(2, 300))
def test_indices_are_distinct_and_span_the_population(population_size, sample_size):
    indices = select_stratified_indices(population_size, sample_size)
    assert len(indices) == min(population_size, sample_size)
    assert (np.diff(indices) > 0).all()
    if population_size:
        assert (indices[0], indices[-1]) == (0, population_size - 1)


@pytest.mark.parametrize("period", [2, 3, 4, 6, 10])
@pytest.mark.parametrize("population_size", [1_200, 1_800, 4_500, 6_000])
def test_cyclically_ordered_clusters_are_sampled_evenly(population_size, period):
    counts = np.bincount(select_stratified_indices(population_size, 600) % period)
    assert counts == pytest.approx([600 / period] * period, rel=0.2)


def test_subjects_are_sampled_with_all_their_rows():
    lengths = np.arange(100) % 5
    subject_indices = np.repeat(np.arange(100), lengths)
    subjects, counts = np.unique_counts(subject_indices[sample_subject_rows(subject_indices, 30)])
    assert len(subjects) == 30
    assert counts.tolist() == lengths[subjects].tolist()
