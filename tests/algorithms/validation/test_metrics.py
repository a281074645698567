import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms.validation.metrics import (
    compute_adjusted_rand_index,
    compute_contingency_table,
    count_matched_subjects,
)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_adjusted_rand_index_matches_scikit_learn(pairs):
    first, second = np.transpose(pairs)
    expected = adjusted_rand_score(first, second)
    assert compute_adjusted_rand_index(compute_contingency_table(first, second)) == pytest.approx(
        expected
    )


def test_cluster_matching_is_invariant_to_label_permutation():
    assert (
        count_matched_subjects(
            compute_contingency_table(np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 2]))
        )
        == 3
    )
