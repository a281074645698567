"""Random forest, low-rank and baseline imputers, against naive references and worked examples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor

from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.low_rank import fit_low_rank_coefficients
from curvekin.algorithms.imputation.missforest import cluster_at_elbow
from curvekin.algorithms.imputation.random_forest import RankedPredictors
from curvekin.analyses.imputation.dispatch import impute_observations

nan = np.nan
seeds = st.integers(0, 2**32 - 1)


def predict_naive_tree(x, y, target):
    if len(y) <= 5 or np.ptp(x) == 0:
        return y.mean()
    levels = np.unique(x)
    threshold = min(
        (levels[1:] + levels[:-1]) / 2,
        key=lambda threshold: sum(
            y[mask].var() * mask.sum() for mask in (x <= threshold, x > threshold)
        ),
    )
    mask = (x <= threshold) == (target <= threshold)
    return predict_naive_tree(x[mask], y[mask], target)


def draw_bootstrap_rows(seed, count):
    state, rows = int(np.random.default_rng(seed).integers(2**63, dtype=np.uint64)), []
    for _ in range(count):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        rows.append((state >> 33) * count >> 31)
    return rows


@given(seeds, st.integers(1, 150))
def test_single_tree_matches_the_naive_reference(seed, count):
    y, x = np.random.default_rng(seed).normal(size=(2, count + 6))
    x = x.round(1)
    predictors = RankedPredictors(np.array([y, x]))
    predictors.impute_column(
        0, np.arange(len(y)) < count, np.random.default_rng(seed), ImputationOptions(tree_count=1)
    )
    rows = draw_bootstrap_rows(seed, count)
    expected = [predict_naive_tree(x[rows], y[rows], target) for target in x[count:]]
    assert_allclose(predictors.values[0], [*y[:count], *expected])


def test_the_forest_predicts_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 15))
    y = 2 * x[:, 0] + np.abs(x[:, 1]) + rng.normal(0, 0.3, 300)
    predictors = RankedPredictors(np.vstack([y, x.T]))
    predictors.impute_column(0, np.arange(300) < 200, rng, ImputationOptions(tree_count=300))
    forest = RandomForestRegressor(300, max_features=4, min_samples_split=5, random_state=0)
    difference = predictors.values[0, 200:] - forest.fit(x[:200], y[:200]).predict(x[200:])
    assert difference.std() < 0.08 * y.std()


@pytest.mark.parametrize("k", [2, 3])
def test_the_elbow_is_at_the_true_cluster_count(k):
    labels = np.arange(60) % k
    cluster_masks, elbow = cluster_at_elbow(
        10 * np.eye(3)[labels] + np.sin(np.arange(180)).reshape(60, 3), 0
    )
    assert elbow.k == len(cluster_masks) == k
    assert all(len(set(labels[mask])) == 1 for mask in cluster_masks)
    assert len(elbow.inertias) == 5
    assert (np.diff(elbow.inertias) < 0).all()


def test_only_cmfp_has_an_elbow(make_observations):
    observations, _ = make_observations()
    assert (
        2 <= impute_observations(observations, "cmfp", ImputationOptions(tree_count=5)).elbow.k <= 4
    )
    assert impute_observations(observations, "mfp", ImputationOptions(tree_count=5)).elbow is None


@pytest.mark.parametrize("hard", [False, True])
def test_completion_reaches_the_fixed_point_of_the_published_step(hard):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(20, 6)))[0]
    cells = rng.normal(size=(30, 2)) @ (3 * basis[:, :2].T) + rng.normal(0, 0.1, (30, 20))
    cells[rng.random(cells.shape) < 0.3] = nan
    expected = np.zeros((30, 6))
    for _ in range(300):
        updated = expected + np.nan_to_num(cells - expected @ basis.T) @ basis
        left, singular_values, right = np.linalg.svd(updated, full_matrices=False)
        expected = (
            left
            * (
                singular_values * (singular_values > 4)
                if hard
                else np.maximum(singular_values - 4, 0)
            )
            @ right
        )
    assert np.linalg.matrix_rank(expected) == 2
    assert_allclose(
        fit_low_rank_coefficients(cells, basis, 0 * expected, 4, hard=hard), expected, atol=0.05
    )


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("linear", [[1, 2, 3, 3], [2, 2, 3, 4], [9, 8, 7, 6], [5, 4, 3, 5]]),
        ("mean", [[1, 2, 3, 5], [5, 2, 3, 4], [9, 8, 3, 6], [5, 4, 3, 5]]),
        ("hotdeck", [[1, 2, 3, 4], [1, 2, 3, 4], [9, 8, 3, 6], [5, 4, 3, 5]]),
    ],
)
def test_baselines_match_worked_examples(method, expected):
    matrix = np.array([[1, 2, 3, nan], [nan, 2, 3, 4], [9, 8, nan, 6], [nan] * 4])
    imputed = impute_observations(Observations.from_table(np.arange(4), matrix), method).values
    assert_allclose(imputed.reshape(4, 4), expected)


@given(seeds)
def test_linear_equals_numpy(seed):
    rng = np.random.default_rng(seed)
    times, matrix = np.sort(rng.random(9)), rng.normal(size=(4, 9))
    matrix[rng.random((4, 9)).argsort(axis=1) < rng.integers(0, 9, (4, 1))] = nan
    expected = [np.interp(times, times[~np.isnan(row)], row[~np.isnan(row)]) for row in matrix]
    imputed = impute_observations(Observations.from_table(times, matrix), "linear").values
    assert_allclose(imputed.reshape(4, 9), expected, atol=1e-12)
