import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import siegelslopes
from sklearn.covariance import MinCovDet
from sklearn.decomposition import PCA

from curvekin.algorithms.robust.composite_score import (
    CompositeScorer,
    fit_classical_composite,
    fit_mcd_composite,
    optimize_component_signs,
)
from curvekin.algorithms.robust.outliers import TREND_WINDOW, find_outliers, fit_local_trends
from curvekin.algorithms.robust.scaling import find_collinear_columns, fit_robust_scaler

TIMES = np.arange(15.0)


def simulate_trends(count=30):
    rng = np.random.default_rng(0)
    levels, slopes = rng.normal(size=(2, count, 1))
    return levels + slopes * TIMES / 20 + rng.normal(0, 0.03, (count, len(TIMES)))


def find_outlier_cells(table):
    return np.argwhere(find_outliers(TIMES, table, ~np.isnan(table)).outlier_mask).tolist()


def simulate_correlated_rows(count=200):
    rng = np.random.default_rng(0)
    return rng.normal(size=(count, 1)) * [1, 2, -1, 3] + rng.normal(size=(count, 4))


@given(st.integers(0, 1000), st.integers(2, 20))
def test_local_trend_matches_scipy_siegelslopes(seed, length):
    rng = np.random.default_rng(seed)
    times, values = rng.uniform(0.5, 2, length).cumsum(), rng.normal(size=length)
    inlier_mask = (rng.random(length) < 0.7) | (rng.permutation(length) < 2)
    indices = np.flatnonzero(inlier_mask)
    line, before, after = fit_local_trends(times, values[None], inlier_mask[None])[:, 0]
    for index, time in enumerate(times):
        first = max(
            0, min((indices < index).sum() - TREND_WINDOW // 2, len(indices) - TREND_WINDOW)
        )
        window = indices[first : first + TREND_WINDOW]
        slope, intercept = siegelslopes(values[window], times[window])
        assert line[index] == pytest.approx(intercept + slope * time)
        assert before[index] == [line[index], *values[indices[indices < index]]][-1]
        assert after[index] == [*values[indices[indices > index]], line[index]][0]


def test_boundary_adjacent_and_isolated_outliers_are_detected():
    true_values = simulate_trends()
    table, indices = true_values.copy(), [[0, 0], [1, 14], [2, 6], [2, 7], [3, 5], [4, 9]]
    table[*np.transpose(indices)] += [9, -9, 6, 6, 1e9, 1]
    table[3, [4, 6]] = np.nan
    assert find_outlier_cells(table) == indices
    cleaned = find_outliers(TIMES, table, ~np.isnan(table)).cleaned_values
    assert np.nanmax(abs(cleaned - true_values)) < 0.2


@pytest.mark.parametrize(
    "pattern",
    [
        np.full(15, 50),
        6.0 * (TIMES > 7),
        6.0 * (TIMES == 7),
        6.0 * (TIMES > 12),
        np.maximum(TIMES - 10, 0) * 2,
        4 * np.sin(TIMES / 2),
    ],
    ids=["level", "step", "shock", "late step", "late surge", "wave"],
)
def test_pattern_shared_by_a_minority_is_not_flagged(pattern):
    table = simulate_trends()
    table[:5] += pattern
    assert find_outlier_cells(table) == []


def test_short_series_and_imputed_values_are_excluded_from_trends():
    table = simulate_trends()
    table[0, 3:], table[0, 1], table[1, 5:12] = np.nan, 99, 99
    measured = ~np.isnan(table)
    measured[1, 5:12] = False
    result = find_outliers(TIMES, table, measured)
    assert np.argwhere(result.outlier_mask).tolist() == [[1, index] for index in range(5, 12)]


def test_log_scaling_is_affine_invariant_and_not_triggered_by_distant_cluster():
    sizes = np.exp(1.5 * simulate_trends(90))
    scaler, affine_scaler = (
        fit_robust_scaler(table, allow_log=True) for table in (sizes, 32 + 1.8 * sizes)
    )
    assert scaler.log_scale
    assert affine_scaler.transform(32 + 1.8 * sizes) == pytest.approx(scaler.transform(sizes))
    assert scaler.inverse_transform(scaler.transform(sizes)) == pytest.approx(sizes)
    assert not fit_robust_scaler(
        simulate_trends(90) + 30 * (np.arange(90)[:, None] < 35), allow_log=True
    ).log_scale


def test_collinear_columns_are_detected_despite_rounding_and_outliers():
    rows = simulate_correlated_rows() * [10, 10, -10, 10]
    sums = np.column_stack((rows[:, 0] + rows[:, 1], rows, rows[:, 3] + rows[:, 2])).round(1)
    assert find_collinear_columns(sums) == [0, 5]
    assert find_collinear_columns(np.vstack((rows, np.full(4, 1e6)))) == []


def test_classical_score_matches_scikit_learn_pca():
    rows = simulate_correlated_rows()
    standardized = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    pca = PCA().fit(standardized)
    signs = np.sign(pca.components_.sum(axis=1))
    expected = pca.transform(standardized) * signs @ pca.explained_variance_ratio_
    assert fit_classical_composite(rows).compute_scores(rows) == pytest.approx(expected)


def test_mcd_matches_scikit_learn_and_resists_outliers():
    clean = simulate_correlated_rows()
    rows = clean + 30 * (np.arange(200)[:, None] < 16) * [1, -1, 1, 0]
    expected, actual = MinCovDet(random_state=1).fit(rows), fit_mcd_composite(rows, None)
    assert actual.scales == pytest.approx(np.sqrt(expected.covariance_.diagonal()), rel=0.05)
    for fit in (actual, fit_mcd_composite(rows, 0.9)):
        assert fit.correlation == pytest.approx(fit_classical_composite(clean).correlation, abs=0.1)
    assert (
        abs(
            fit_classical_composite(rows).correlation - fit_classical_composite(clean).correlation
        ).max()
        > 1
    )
    assert fit_mcd_composite(rows[::-1] * [1, 1e6, 1, 1e-3] + 5, None).weights == pytest.approx(
        actual.weights
    )


def test_missing_variable_is_imputed_by_regression():
    rows = simulate_correlated_rows()
    fit, incomplete = (
        fit_classical_composite(rows),
        np.where([False, False, False, True], np.nan, rows),
    )
    design = np.column_stack((np.ones(200), rows[:, :3]))
    rows[:, 3] = design @ np.linalg.lstsq(design, rows[:, 3])[0]
    assert fit.compute_scores(incomplete) == pytest.approx(fit.compute_scores(rows))
    assert np.isnan(fit.compute_scores(np.full((1, 4), np.nan))).all()


def test_component_sign_is_flipped_only_if_clusters_would_cancel():
    fit = CompositeScorer(np.zeros(2), np.ones(2), np.eye(2), np.eye(2), np.array([0.5, 0.5]))
    noise = np.random.default_rng(0).normal(0, 0.1, (10, 4, 2))
    labels = (np.arange(10) % 2)[:, None, None]
    assert optimize_component_signs(fit, noise + labels * [3, -3]).weights.tolist() == [0.5, -0.5]
    assert optimize_component_signs(fit, noise + labels * [3, 0]).weights.tolist() == [0.5, 0.5]
