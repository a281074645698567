import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from curvekin.algorithms.preprocessing.masking import sample_removal_mask


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.floats(0, 0.9), st.booleans())
def test_removal_mask_has_requested_fraction_keeps_a_row_and_is_nested(counts, fraction, use_runs):
    subject_indices = np.repeat(np.arange(len(counts)), counts)
    smaller_mask, larger_mask = (
        sample_removal_mask(subject_indices, rate, np.random.default_rng(0), in_runs=use_runs)
        for rate in (fraction, 0.95)
    )
    assert (
        abs(np.bincount(subject_indices, smaller_mask) - fraction * np.array(counts)) <= 1
    ).all()
    assert (np.bincount(subject_indices, ~larger_mask) >= 1).all()
    assert not (smaller_mask & ~larger_mask).any()


def test_run_masking_has_fewer_transitions_than_random_masking():
    subject_indices = np.arange(50).repeat(100)
    run_transitions, random_transitions = (
        np.diff(
            sample_removal_mask(subject_indices, 0.5, np.random.default_rng(0), in_runs=use_runs)
        ).sum()
        for use_runs in (True, False)
    )
    assert run_transitions < random_transitions / 5
