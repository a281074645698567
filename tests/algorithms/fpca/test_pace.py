"""PACE, and Gaussian mixture clustering of its scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from curvekin.algorithms.cluster.gaussian_mixture import (
    TooManyClustersError,
    compute_pace_scores,
    fit_gaussian_mixture,
)
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.local_polynomial import smooth_diagonal, smooth_surface
from curvekin.algorithms.fpca.pace import PaceOptions, fit_pace


def test_local_fits_equal_weighted_least_squares():
    rng = np.random.default_rng(0)
    nodes, point = np.sort(rng.random(12)), np.array([0.4])
    counts, values = rng.integers(0, 4, (12, 12)).astype(float), rng.normal(size=(12, 12))
    s, t = (offsets.ravel() for offsets in np.meshgrid(nodes - point, nodes - point, indexing="ij"))
    roots = np.sqrt(counts.ravel() * np.exp(-(s**2 + t**2) / (2 * 0.2**2)))
    for smooth, terms in ((smooth_surface, [s, t]), (smooth_diagonal, [s + t, (s - t) ** 2])):
        design = np.column_stack([np.ones(144), *terms]) * roots[:, None]
        expected = np.linalg.lstsq(design, values.ravel() * roots)[0][0]
        assert_allclose(smooth(nodes, counts, counts * values, point, 0.2), expected, atol=1e-5)


def simulate_two_component_curves(subjects, scores):
    rng = np.random.default_rng(0)
    subject_indices = np.repeat(np.arange(subjects), 6)
    times = np.sort(rng.random((subjects, 6))).ravel()
    curves = (
        3 * times
        + scores[subject_indices, 0]
        + scores[subject_indices, 1] * np.sqrt(3) * (2 * times - 1)
    )
    return Observations(subject_indices, times, (curves + rng.normal(0, 0.5, len(times)))[:, None])


def test_known_components_are_recovered_and_scores_are_conditional_means():
    observations = simulate_two_component_curves(
        3_000, np.random.default_rng(1).normal(0, [2, 1], (3_000, 2))
    )
    fit = fit_pace(observations, PaceOptions(use_mle_noise=True))
    assert_allclose(fit.mean, 3 * fit.grid, atol=0.3)
    assert_allclose(fit.eigenvalues[:2], [4, 1], rtol=0.1)
    assert fit.noise_variance == pytest.approx(0.25, rel=0.1)
    times, eigenfunctions = (
        observations.times[:6],
        fit.evaluate_eigenfunctions(observations.times[:6]),
    )
    cross_covariances = fit.eigenvalues * eigenfunctions
    gain = np.linalg.solve(
        cross_covariances @ eigenfunctions.T + fit.noise_variance * np.eye(6), cross_covariances
    ).T
    assert_allclose(fit.scores[0], gain @ (observations.values[:6, 0] - fit.evaluate_mean(times)))
    assert_allclose(
        fit.score_covariances[0], np.diag(fit.eigenvalues) - gain @ cross_covariances, atol=1e-9
    )


def test_clusters_and_k_are_recovered_from_a_single_informative_variable():
    rng, labels = np.random.default_rng(1), np.arange(150) % 3
    clustered = simulate_two_component_curves(
        150, rng.normal(size=(150, 2)) * 0.5 + np.outer(labels, [4, 0])
    )
    unclustered = 1000 * simulate_two_component_curves(150, rng.normal(size=(150, 2))).values
    features = compute_pace_scores(
        clustered.replace_values(np.hstack([unclustered, 0 * unclustered, clustered.values]))
    )
    assert_allclose(
        np.cov(features.scores.T, bias=True),
        np.eye(len(features.explained_variance_ratios)),
        atol=1e-9,
    )
    assert [fit is None for fit in features.pace_fits] == [False, True, False]
    mixtures = [fit_gaussian_mixture(features.scores, k, 0) for k in range(1, 6)]
    assert np.argmin([mixture.bic for mixture in mixtures]) == 2
    assert adjusted_rand_score(labels, mixtures[2].memberships.argmax(axis=1)) > 0.95


def whiten_rows(rows):
    return np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[0] * np.sqrt(len(rows))


def test_bic_and_memberships_equal_scikit_learns():
    rng = np.random.default_rng(0)
    rows = whiten_rows(np.append(rng.normal(0, 1, 300), rng.normal(7, 3, 200))[:, None])
    actual, expected = (
        fit_gaussian_mixture(rows, 2, 0),
        GaussianMixture(2, tol=1e-8, random_state=0).fit(rows),
    )
    assert actual.has_cluster_covariances
    assert actual.bic == pytest.approx(expected.bic(rows), abs=1)
    assert np.abs(np.sort(actual.memberships) - np.sort(expected.predict_proba(rows))).mean() < 0.01


def test_bic_prefers_a_single_cluster_for_a_single_gaussian():
    rows = whiten_rows(np.random.default_rng(0).normal(size=(1_500, 3)))
    single_cluster_bic = fit_gaussian_mixture(rows, 1, 0).bic
    log_likelihood = multivariate_normal(np.zeros(3)).logpdf(rows).sum()
    assert single_cluster_bic == pytest.approx(9 * np.log(1_500) - 2 * log_likelihood, abs=0.1)
    assert single_cluster_bic < fit_gaussian_mixture(rows, 2, 0).bic


def test_clusters_do_not_depend_on_the_order_of_subjects(make_observations):
    observations, _ = make_observations()
    reversed_order = observations.select_rows(
        np.argsort(-observations.subject_indices, kind="stable")
    )
    first, second = (
        fit_gaussian_mixture(compute_pace_scores(cohort).scores, 3, 0)
        for cohort in (observations, reversed_order)
    )
    assert_allclose(first.memberships, second.memberships[::-1], atol=1e-6)


@pytest.mark.parametrize("table", [[[1.0, 2, 4]], [[1.0, 2, 4]] * 5, [[3.0, 3, 3]] * 2])
def test_identical_subjects_have_no_features(table):
    rows = compute_pace_scores(Observations.from_table(np.arange(3.0), np.array(table))).scores
    assert rows.shape == (len(table), 0)
    assert (fit_gaussian_mixture(rows, 1, 0).memberships == 1).all()
    with pytest.raises(TooManyClustersError):
        fit_gaussian_mixture(rows, 6, 0)
