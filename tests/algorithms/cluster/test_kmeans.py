from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from curvekin.algorithms.cluster.kmeans import compute_sampled_silhouettes, fit_kmeans


def make_blobs(count):
    rng = np.random.default_rng(0)
    true_labels = rng.integers(3, size=count)
    return 12 * np.eye(3)[true_labels] + rng.normal(size=(count, 3)), true_labels


@pytest.mark.parametrize("count", [60, 5000])
def test_separated_clusters_are_recovered_with_and_without_sampling(count):
    rows, true_labels = make_blobs(count)
    assert adjusted_rand_score(fit_kmeans(rows, 3, seed=0), true_labels) == 1
    assert not fit_kmeans(rows, 1, seed=0).any()


def test_labels_are_reproducible_and_assign_rows_to_nearest_center():
    rows = np.random.default_rng(0).uniform(size=(80, 2))
    labels = fit_kmeans(rows, 7, seed=5)
    centers = np.array([rows[labels == cluster].mean(axis=0) for cluster in range(7)])
    assert np.array_equal(np.linalg.norm(rows[:, None] - centers, axis=2).argmin(axis=1), labels)
    assert np.array_equal(fit_kmeans(rows, 7, seed=5), labels)


def test_single_distinct_row_among_duplicates_forms_a_cluster():
    rows = np.zeros((4500, 1))
    rows[1] = 1
    assert sorted(np.bincount(fit_kmeans(rows, 2, seed=0))) == [1, 4499]


@pytest.mark.parametrize(("step", "tolerance"), [(1, 1e-6), (5, 0.03)])
def test_sampled_silhouettes_approximate_scikit_learn(step, tolerance):
    rows, true_labels = make_blobs(2100)
    scores = compute_sampled_silhouettes(rows, true_labels[None], np.arange(0, len(rows), step))[0]
    np.testing.assert_allclose(scores, silhouette_samples(rows, true_labels), atol=tolerance)


@pytest.mark.parametrize("seed", range(3))
def test_cyclically_ordered_clusters_have_equal_sizes(seed):
    true_labels = np.arange(4500) % 6
    rows = np.random.default_rng(0).normal(20 * np.eye(6)[true_labels])
    labels = fit_kmeans(rows, 6, seed)
    assert np.bincount(labels).tolist() == [750] * 6
    assert adjusted_rand_score(true_labels, labels) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise_std", [0, 1e-13])
@pytest.mark.parametrize("k", [3, 5, 12])
def test_duplicate_rows_give_k_clusters_without_convergence_warning(k, noise_std):
    true_labels = np.arange(12) % 3
    labels = fit_kmeans(np.random.default_rng(0).normal(np.eye(3)[true_labels], noise_std), k, 0)
    assert set(labels) == set(range(k))
    assert len(set(zip(labels, true_labels, strict=True))) == k


def test_labels_do_not_depend_on_row_order_or_concurrent_calls():
    rng = np.random.default_rng(0)
    rows = rng.uniform(size=(3000, 4))
    orders = [rng.permutation(len(rows)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        partitions = list(pool.map(lambda order: fit_kmeans(rows[order], 7, seed=1), orders))
    expected = fit_kmeans(rows, 7, seed=1)
    for order, labels in zip(orders, partitions, strict=True):
        assert np.array_equal(labels, expected[order])
