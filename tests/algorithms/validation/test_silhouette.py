import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

from curvekin.algorithms.validation.metrics import compute_silhouettes


@given(st.integers(0, 10_000), st.integers(3, 25))
def test_silhouettes_match_scikit_learn_for_all_partitions(seed, count):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 2))
    distances = cdist(points, points)
    partitions = np.array([rng.permutation(np.arange(count) % k) for k in range(2, count)])
    expected = [
        silhouette_samples(distances, labels, metric="precomputed") for labels in partitions
    ]
    assert compute_silhouettes(np.array_split(distances, 3), partitions) == pytest.approx(
        np.array(expected)
    )


def test_singletons_score_zero():
    noise = np.random.default_rng(0).normal(size=(15, 50))
    scores = compute_silhouettes([cdist(noise, noise)], np.minimum(np.arange(15), 13)[None])[0]
    assert not scores[:13].any()


def test_single_cluster_and_identical_subjects_score_zero():
    assert not compute_silhouettes([1 - np.eye(4)], np.zeros((1, 4), int)).any()
    assert not compute_silhouettes([np.zeros((4, 4))], np.array([[0, 0, 1, 1]])).any()


def test_silhouettes_are_estimated_from_sampled_columns():
    positions = np.array([0.0, 1, 3, 10, 11])[:, None]
    sample = np.array([0, 1, 3])
    scores = compute_silhouettes(
        [cdist(positions, positions[sample])], np.array([[0, 0, 0, 1, 1]]), sample
    )
    assert scores[0] == pytest.approx([1 - 1 / 10, 1 - 1 / 9, 1 - 2.5 / 7, 0, 1 - 1 / 10.5])
