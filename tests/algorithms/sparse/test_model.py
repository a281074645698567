"""Tests of the E step, projections and curves against formulas and James and Sugar's R code."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t

from curvekin.algorithms.basis import Basis
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.sparse.em import SparseFit, run_em
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model import (
    GAUSSIAN_DEGREES_OF_FREEDOM,
    SparseMixture,
    compute_cluster_curves,
    compute_posterior,
    predict_subject_curve,
)
from curvekin.algorithms.sparse.model_search import (
    ModelSearchOptions,
    fit_best_model,
    fit_pooled_model,
)
from curvekin.algorithms.sparse.projection import compute_canonical_axes, project_subjects
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

TIMES = np.linspace(0, 1, 9)
seeds = st.integers(0, 10_000)


def simulate_problem(seed, *, shared=False, degrees_of_freedom=GAUSSIAN_DEGREES_OF_FREEDOM):
    """Simulate a random model and sparse data with at least one observation per subject."""
    rng = np.random.default_rng(seed)
    count, variables, size, k = rng.integers((1, 1, 4, 2), (20, 4, 7, 5))
    table = np.where(
        rng.random((count, 9, variables)) < 0.6, np.nan, rng.normal(size=(count, 9, variables))
    )
    table[:, 4, 0] = rng.normal(size=count)
    root = rng.normal(size=(variables * size, 2 * variables * size))
    model = SparseMixture.from_shared_covariance(
        rng.dirichlet(np.full(k, 5)),
        rng.normal(size=(k, variables * size)),
        root @ root.T / len(root),
        rng.uniform(0.2, 2, variables),
        degrees_of_freedom,
    )
    if not shared:
        model = replace(
            model, gamma_scales=rng.uniform(0.5, 2, k), noise_scales=rng.uniform(0.5, 2, k)
        )
    basis = Basis.from_quantile_knots(TIMES, size)
    return (
        table,
        basis,
        model,
        SufficientStatistics.from_observations(Observations.from_table(TIMES, table), basis),
    )


def build_dense_matrices(observations, basis, model, cluster):
    """Return one subject's y, S and Sigma."""
    observed = ~np.isnan(observations.T.ravel())
    design = block_diag(*[basis.evaluate(TIMES)] * observations.shape[1])[observed]
    noise = (
        np.diag(model.noise_variances.repeat(len(TIMES))[observed]) * model.noise_scales[cluster]
    )
    sigma = noise + model.gamma_scales[cluster] * design @ model.gamma @ design.T
    return observations.T.ravel()[observed], design, sigma


@given(seeds, st.booleans(), st.sampled_from([4.0, GAUSSIAN_DEGREES_OF_FREEDOM]))
def test_e_step_matches_dense_formulas(seed, shared, degrees_of_freedom):
    table, basis, model, statistics = simulate_problem(
        seed, shared=shared, degrees_of_freedom=degrees_of_freedom
    )
    posterior, log_joints = compute_posterior(statistics, model), np.zeros((model.k, len(table)))
    sums = np.zeros_like(posterior.covariance_sums)
    for cluster, subject in np.ndindex(log_joints.shape):
        y, design, sigma = build_dense_matrices(table[subject], basis, model, cluster)
        mean, gamma = design @ model.means[cluster], model.gamma_scales[cluster] * model.gamma
        distribution = (
            multivariate_t(mean, sigma, degrees_of_freedom)
            if degrees_of_freedom < 9
            else multivariate_normal(mean, sigma)
        )
        log_joints[cluster, subject] = np.log(model.proportions[cluster]) + distribution.logpdf(y)
        gain = gamma @ design.T @ np.linalg.inv(sigma)
        assert posterior.random_effects[cluster, subject] == pytest.approx(
            gain @ (y - mean), abs=1e-8
        )
        residuals = y - mean - design @ posterior.random_effects[cluster, subject]
        assert posterior.squared_errors[cluster, subject].sum() == pytest.approx(
            residuals @ residuals, abs=1e-8
        )
        sums[cluster] += posterior.memberships[cluster, subject] * (gamma - gain @ design @ gamma)
    assert posterior.log_likelihood == pytest.approx(logsumexp(log_joints, axis=0).sum())
    assert posterior.memberships == pytest.approx(
        np.exp(log_joints - logsumexp(log_joints, axis=0)), abs=1e-8
    )
    assert posterior.covariance_sums == pytest.approx(sums, abs=1e-8)


@given(seeds)
def test_canonical_axes_satisfy_constraints_and_reconstruct_means(seed):
    table, basis, model, _ = simulate_problem(seed, shared=True)
    axes = compute_canonical_axes(model, basis.evaluate(TIMES), model.k - 1)
    _, design, sigma = build_dense_matrices(np.zeros(table.shape[1:]), basis, model, 0)
    weights = np.linalg.solve(sigma, design @ axes.directions.T)
    assert axes.directions @ design.T @ weights == pytest.approx(np.eye(model.k - 1), abs=1e-7)
    assert axes.centers.sum(axis=0) == pytest.approx(0, abs=1e-7)
    assert axes.origin + axes.centers @ axes.directions == pytest.approx(model.means)
    assert axes.discriminant_weights.reshape(model.k - 1, -1) == pytest.approx(weights.T, abs=1e-7)


@given(seeds)
def test_projection_matches_dense_formula_or_is_nan_if_underdetermined(seed):
    table, basis, model, statistics = simulate_problem(seed, shared=True)
    axes = compute_canonical_axes(model, basis.evaluate(TIMES), 2)
    alphas, variances = project_subjects(statistics, model, axes.origin, axes.directions)
    for observations, alpha, variance in zip(table, alphas, variances, strict=True):
        y, design, sigma = build_dense_matrices(observations, basis, model, 0)
        if len(y) < len(alpha):
            assert np.isnan(alpha).all()
            continue
        weights = np.linalg.solve(sigma, design @ axes.directions.T).T
        covariance = np.linalg.inv(weights @ design @ axes.directions.T)
        assert alpha == pytest.approx(covariance @ weights @ (y - design @ axes.origin), rel=1e-4)
        assert variance == pytest.approx(np.diag(covariance), rel=1e-4)


def test_prediction_intervals_have_nominal_coverage():
    rng, basis = np.random.default_rng(0), Basis.from_quantile_knots(TIMES, 5)
    means, basis_matrix = np.array([[0.0] * 5, [1.5] * 5]), basis.evaluate(TIMES)
    model = SparseMixture.from_shared_covariance(
        np.array([0.5, 0.5]), means, 0.5 * np.eye(5), np.array([0.4])
    )
    labels = rng.integers(2, size=600)
    true_curves = rng.normal(means[labels], 0.5**0.5) @ basis_matrix.T
    table = np.where(rng.random(true_curves.shape) < 0.8, np.nan, rng.normal(true_curves, 0.4**0.5))
    statistics = SufficientStatistics.from_observations(
        Observations.from_table(TIMES, table), basis
    )
    fitted = [
        predict_subject_curve(statistics.take(slice(i, i + 1)), model, basis_matrix)
        for i in range(600)
    ]
    scores = [
        (true_curve - curve.means) / curve.stds
        for true_curve, curve in zip(true_curves, fitted, strict=True)
    ]
    assert np.mean(np.abs(scores) < 1.96) == pytest.approx(0.95, abs=0.015)
    cluster_curves = compute_cluster_curves(model, basis_matrix)
    z_scores = (true_curves - cluster_curves.means[labels, 0]) / cluster_curves.stds[labels, 0]
    assert z_scores.std() == pytest.approx(1, abs=0.04)


@dataclass
class TabulatedBasis:
    grid: np.ndarray
    table: np.ndarray
    size: int

    def evaluate(self, times):
        return self.table[abs(times[:, None] - self.grid).argmin(axis=1)]


@pytest.fixture(params=["growth_full", "bone_ge2visits_centred"])
def reference(request, reference_directory):
    stem = reference_directory / "reference" / "james_sugar" / request.param
    fit = json.loads(stem.with_suffix(".json").read_text())
    rows = pd.read_csv(f"{stem}_input.csv", dtype={"subject": str})
    rows["subject_index"] = rows["subject"].map(
        {str(name): index for index, name in enumerate(fit["subject"])}
    )
    rows = rows.sort_values(["subject_index", "time"])
    fit = {
        name: np.array(value) if isinstance(value, list) else value for name, value in fit.items()
    }
    observations = Observations(
        *(rows[column].to_numpy() for column in ("subject_index", "time", ["y"]))
    )
    means = fit["lambda0"] + fit["alpha"] @ fit["Lambda"].T
    model = SparseMixture.from_shared_covariance(
        fit["pi"], means, fit["Gamma"], np.array([fit["sigma2"]])
    )
    return fit, observations, TabulatedBasis(fit["grid"], fit["basis"], 5), model


def test_results_match_r_reference_at_its_parameters(reference):
    fit, observations, basis, model = reference
    statistics = SufficientStatistics.from_observations(observations, basis)
    posterior = compute_posterior(statistics, model)
    assert posterior.log_likelihood == pytest.approx(fit["loglik_mixture"], abs=1e-3)
    assert pytest.approx(fit["posterior"], abs=1e-5) == posterior.memberships.T
    alphas, variances = project_subjects(statistics, model, fit["lambda0"], fit["Lambda"].T)
    assert alphas == pytest.approx(fit["alpha_hat"], rel=1e-4, abs=1e-5)
    assert variances[:, 0] == pytest.approx(fit["alpha_hat_var"], rel=1e-4)
    axes = compute_canonical_axes(model, basis.table, 1)
    assert abs(axes.centers) == pytest.approx(abs(fit["alpha"]), rel=1e-4)
    assert abs(axes.discriminant_weights[0].T) == pytest.approx(
        abs(fit["discriminant"]), rel=1e-3, abs=1e-5
    )


def test_unregularized_likelihood_is_at_least_that_of_r_reference(reference):
    fit, observations, basis, _ = reference
    std = observations.values.std()
    # The R basis is orthonormal on its grid; rescale it to the magnitude of B-splines.
    basis = replace(basis, table=basis.table * np.sqrt(len(basis.grid) / basis.size))
    statistics = SufficientStatistics.from_observations(
        observations.replace_values(observations.values / std), basis
    )
    pooled = SingleClusterFit.from_fit(fit_pooled_model(statistics, heavy_tails=False))
    initial_labels = (pooled.coefficients[:, 0] > np.median(pooled.coefficients[:, 0])).astype(int)
    result = fit_best_model(
        statistics,
        pooled,
        initial_labels,
        ModelSearchOptions(per_cluster_scales=False, heavy_tails=False),
    )
    unregularized_spec = replace(
        result.model_spec,
        prior_precision=np.zeros((5, 5)),
        shrinkage_target=np.eye(5),
        shrinkage_weight=0,
        regularization_weight=0,
    )
    unshrunk = run_em(
        SparseFit(statistics, unregularized_spec, result.model), max_iterations=2000, tolerance=1e-6
    )
    likelihood = unshrunk.posterior.log_likelihood - len(observations.times) * np.log(std)
    assert likelihood >= fit["loglik_mixture"]
