import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from curvekin.algorithms.cluster.hierarchy import build_ward_tree
from curvekin.algorithms.validation.separation import detect_density_valleys
from tests.support.level_simulation import (
    CLUSTERED_LEVELS,
    UNIMODAL_LEVELS,
)


def compute_detection_rate(levels, count, k, cohorts, aggregate=np.any):
    rng, total = np.random.default_rng(1), 0
    for noise in np.resize([0.2, 1], cohorts):
        curves = levels(rng, count)[:, None] + noise * rng.normal(size=(count, 30))
        labels = build_ward_tree(pdist(curves), np.zeros(count)).cut(k)
        total += aggregate(detect_density_valleys(cdist(curves, curves), labels))
    return total / cohorts


@pytest.mark.parametrize(("count", "k"), [(12, 3), (60, 2), (60, 4), (200, 3)])
@pytest.mark.parametrize("distribution", UNIMODAL_LEVELS)
def test_false_positive_rate_is_low_for_unimodal_populations(distribution, count, k):
    # The true rate is at most 2%; the margin allows for sampling error.
    assert compute_detection_rate(UNIMODAL_LEVELS[distribution], count, k, cohorts=100) <= 0.04


@pytest.mark.parametrize(
    ("distribution", "k"), list(zip(CLUSTERED_LEVELS, [2, 2, 3, 3, 5], strict=True))
)
def test_all_valleys_between_separated_clusters_are_detected(distribution, k):
    assert (
        compute_detection_rate(CLUSTERED_LEVELS[distribution], 60, k, cohorts=100, aggregate=np.all)
        >= 0.95
    )


def test_valley_is_detected_only_between_separated_clusters():
    positions = np.concatenate([np.linspace(0, 2, 60), np.linspace(8, 9, 30)])[:, None]
    assert detect_density_valleys(cdist(positions, positions), np.arange(90) // 30).tolist() == [
        False,
        True,
    ]


def test_high_dimensional_noise_has_no_valley():
    noise = np.random.default_rng(0).normal(size=(60, 2000))
    assert not detect_density_valleys(cdist(noise, noise), np.arange(60) % 2).any()


def test_single_cluster_singletons_and_duplicates_have_no_valley():
    assert detect_density_valleys(1 - np.eye(5), np.zeros(5, int)).size == 0
    assert detect_density_valleys(1 - np.eye(3), np.arange(3)).tolist() == [False, False]
    assert detect_density_valleys(np.zeros((6, 6)), np.arange(6) % 2).tolist() == [False]


def test_split_cluster_rarely_has_valley_beside_a_true_valley():
    rng, false_positive_count = np.random.default_rng(0), 0
    for _ in range(200):
        positions = rng.normal(np.arange(60) % 2 * 8)[:, None]
        labels = build_ward_tree(pdist(positions), np.zeros(60)).cut(3)
        false_positive_count += detect_density_valleys(cdist(positions, positions), labels).all()
    assert false_positive_count <= 10


def test_small_distant_clusters_have_a_valley():
    positions = np.random.default_rng(0).normal(np.arange(8) % 2 * 25)[:, None]
    assert detect_density_valleys(cdist(positions, positions), np.arange(8) % 2).tolist() == [True]
