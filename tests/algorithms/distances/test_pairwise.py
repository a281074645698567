import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from curvekin.algorithms.distances import pairwise


def make_distances(count, seed=0):
    return pdist(np.random.default_rng(seed).normal(size=(count, 2)))


@given(st.integers(2, 40))
def test_submatrix_matches_squareform(count):
    condensed = make_distances(count)
    rows, columns = np.random.default_rng(count).integers(count, size=(2, 7))
    assert pairwise.count_subjects(condensed) == count
    assert np.array_equal(
        pairwise.extract_submatrix(condensed, rows, columns),
        squareform(condensed)[np.ix_(rows, columns)],
    )


@given(st.lists(st.booleans(), min_size=2, max_size=20).map(np.array))
def test_destructive_selection_matches_squareform(subject_mask):
    condensed = make_distances(len(subject_mask))
    expected = squareform(condensed)[np.ix_(subject_mask, subject_mask)][
        np.triu_indices(subject_mask.sum(), 1)
    ]
    assert np.array_equal(pairwise.select_subjects_in_place(condensed, subject_mask), expected)


def test_row_chunks_stack_to_squareform():
    condensed = make_distances(1100)
    chunks = list(pairwise.iter_row_chunks(condensed))
    assert len(chunks) > 1
    assert np.array_equal(np.vstack(chunks), squareform(condensed))


@given(st.lists(st.booleans(), min_size=2, max_size=15).map(np.array))
def test_pair_mask_selects_condensed_submatrix(subject_mask):
    condensed = make_distances(len(subject_mask))
    expected = squareform(squareform(condensed)[np.ix_(subject_mask, subject_mask)])
    assert np.array_equal(condensed[pairwise.make_pair_mask(subject_mask)], expected)


def test_complete_variables_are_averaged():
    variable_distances = [(np.ones(6, bool), make_distances(6, seed)) for seed in range(3)]
    expected = np.mean([distances for _, distances in variable_distances], axis=0)
    assert pairwise.average_over_variables(6, variable_distances) == pytest.approx(expected)


def test_missing_distance_is_imputed_proportionally():
    complete = np.ones(3, bool), np.array([1.0, 2, 3])
    incomplete = np.array([True, True, False]), np.array([10.0])
    expected = [(1 + 10) / 2, (2 + 10 * 2 / 2) / 2, (3 + 10 * 3 / 2) / 2]
    assert pairwise.average_over_variables(3, [complete, incomplete]) == pytest.approx(expected)


def test_pair_without_common_variable_gets_mean_distance():
    variable_distances = [(np.arange(3) < 2, np.array([2.0])), (np.arange(3) > 0, np.array([4.0]))]
    assert pairwise.average_over_variables(3, variable_distances)[1] == pytest.approx(3)
