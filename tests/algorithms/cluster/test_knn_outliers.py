import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from curvekin.algorithms.cluster.knn_outliers import compute_isolation_scores

INLIERS = np.random.default_rng(0).normal(size=(40, 6))


def find_outlier_indices(*outliers, inliers=INLIERS):
    return np.flatnonzero(compute_isolation_scores(pdist(np.vstack([inliers, *outliers])))).tolist()


def test_outlier_score_is_knn_distance_over_median():
    condensed = pdist(np.vstack([INLIERS, np.full(6, 9)]))
    knn_distances = np.sort(squareform(condensed), axis=1)[:, 2]
    assert compute_isolation_scores(condensed) == pytest.approx(
        [0] * 40 + [knn_distances[-1] / np.median(knn_distances)]
    )


def test_outlier_and_its_retest_are_both_detected():
    assert find_outlier_indices(np.full(6, 9), np.full(6, 9.1)) == [40, 41]


def test_small_distant_cluster_and_diffuse_cluster_are_inliers():
    assert find_outlier_indices(20 + INLIERS[:3]) == []
    assert find_outlier_indices(50 + 5 * INLIERS[:10]) == []


def test_at_most_ten_percent_are_flagged():
    assert (
        0
        < len(find_outlier_indices(np.diag(30.0 + np.arange(6)), -np.diag(40.0 + np.arange(6))))
        <= 5
    )


def test_small_or_degenerate_cohorts_have_no_outliers():
    assert find_outlier_indices(np.full(6, 99), inliers=INLIERS[:6]) == []
    assert find_outlier_indices(np.full(6, 99), inliers=np.zeros((20, 6))) == []


def test_false_positive_rate_is_low_for_gaussian_cohorts():
    rng = np.random.default_rng(1)
    assert (
        sum(bool(find_outlier_indices(inliers=rng.normal(size=(40, 6)))) for _ in range(100)) <= 2
    )
