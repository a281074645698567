import numpy as np
import pytest
from scipy.spatial.distance import cdist

from curvekin.algorithms.prediction.classifiers import (
    predict_from_centroids,
    predict_from_neighbors,
)
from curvekin.algorithms.prediction.conditional_mean import impute_conditional_mean
from curvekin.algorithms.prediction.novelty import LEVEL_INDEX, SHAPE_INDEX, compute_novelty_scores


def test_duplicate_of_member_gets_its_label_regardless_of_neighbors():
    points, labels = np.arange(10.0)[:, None], np.array([0, 0, 1, 0, 0, 1, 1, 1, 1, 2])
    distances = cdist(points, points)
    assert (
        predict_from_neighbors(distances, labels, distances).argmax(axis=1).tolist()
        == labels.tolist()
    )


@pytest.mark.parametrize("separation", [2, 4])
def test_probabilities_are_calibrated(separation):
    rng, labels = np.random.default_rng(0), np.arange(2_400) % 2
    points = rng.normal(size=(len(labels), 4)) + separation * labels[:, None] * [1, 0, 0, 0]
    members, member_labels, queries = points[:400], labels[:400], points[400:]
    for probabilities in (
        predict_from_neighbors(cdist(members, members), member_labels, cdist(queries, members)),
        predict_from_centroids(members, member_labels, queries),
    ):
        accuracy = (probabilities.argmax(axis=1) == labels[400:]).mean()
        assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


def test_midpoint_between_centroids_has_equal_probabilities():
    members, labels = np.array([[0.0], [0.2], [9.8], [10]]), np.array([0, 0, 1, 1])
    assert predict_from_centroids(members, labels, np.array([[5.0]]))[0] == pytest.approx(
        [0.5, 0.5]
    )


def test_conditional_mean_recovers_a_missing_peak():
    rng, peak = np.random.default_rng(0), np.sin(np.linspace(0, np.pi, 21))
    curves = rng.normal(5, 1, (41, 1)) * peak + rng.normal(0, 0.05, (41, 21))
    incomplete = curves[-1:].copy()
    incomplete[0, 6:15] = np.nan
    imputed = impute_conditional_mean(curves[:-1], incomplete)
    assert abs(imputed - curves[-1]).max() < 0.25 < curves[-1, 10] - curves[-1, 5]
    assert (imputed == incomplete)[~np.isnan(incomplete)].all()


LEVEL_SAMPLERS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.exponential(size=size),
    "heavy": lambda rng, size: rng.standard_t(4, size=size),
}


@pytest.mark.parametrize("count", [12, 40, 150])
@pytest.mark.parametrize("levels", LEVEL_SAMPLERS)
def test_novelty_false_positive_rate_is_low_for_one_population(count, levels):
    rng, is_novel = np.random.default_rng(count), []
    for _ in range(20):
        shape = count + 50, 1
        tables = [
            LEVEL_SAMPLERS[levels](rng, shape) + rng.normal(0, 0.4, (count + 50, 15)) for _ in "abc"
        ]
        tiers = np.argsort(np.argsort(tables[0][:count].mean(axis=1))) * 3 // count
        result = compute_novelty_scores(
            [table[:count] for table in tables], tiers, [table[count:] for table in tables]
        )
        is_novel += (result.max_deviations.min(axis=1) > result.threshold).tolist()
    assert np.mean(is_novel) <= 0.06


def test_level_and_shape_deviations_are_distinct_and_robust_to_one_spike():
    rng, trend = np.random.default_rng(0), np.linspace(-1, 1, 20)
    members = trend + rng.normal(0, 0.1, (30, 1)) + rng.normal(0, 0.1, (30, 20))
    new_curves = np.array([trend - 2, -trend, np.where(np.arange(20) == 4, 50, trend)])
    result = compute_novelty_scores([members], np.zeros(30, dtype=int), [new_curves])
    low, reversed_shape, _ = result.deviations[:, 0, 0] / result.threshold
    assert low[LEVEL_INDEX] < -1 and low[SHAPE_INDEX] < 1
    assert abs(reversed_shape[LEVEL_INDEX]) < 1 < reversed_shape[SHAPE_INDEX]
    assert result.max_deviations[2, 0] < result.threshold
