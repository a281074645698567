"""Gaussian process imputer: kernels against dense linear algebra, and statistical properties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_info, threadpool_limits

from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation import evaluation
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.gp.amplitude_modulation import fit_modulated_covariance
from curvekin.algorithms.imputation.gp.conditioning import condition_on_observed
from curvekin.algorithms.imputation.gp.likelihood import MaternParameters, select_training_rows
from curvekin.algorithms.imputation.gp.matern import KalmanFilter, MaternProcess
from curvekin.algorithms.imputation.gp.mean_function import fit_mean_function
from curvekin.algorithms.imputation.gp.winsorization import winsorize_spikes
from curvekin.analyses.imputation.dispatch import build_imputation_function, impute_observations

seeds = st.integers(0, 2**32 - 1)


def make_random_case(seed):
    rng = np.random.default_rng(seed)
    lengths, variable_count = rng.integers(1, 8, 3), rng.integers(1, 4)
    times = np.concatenate([np.sort(rng.random(length)) for length in lengths])
    values = rng.normal(size=(len(times), variable_count))
    values[1:][rng.random(values[1:].shape) < 0.3] = np.nan
    observations = Observations(np.repeat(np.arange(3), lengths), times, values)
    prior = MaternParameters.from_observations(observations).vector
    return observations, MaternParameters(
        prior + rng.normal(0, 0.5, len(prior)), prior, variable_count
    )


def build_dense_covariance(process, observations):
    """Build the covariance of all cells, in row-major order."""
    row_count, variable_count = observations.values.shape
    covariance = np.zeros((row_count, variable_count, row_count, variable_count))
    for subject_rows in observations.split_into_chunks(1):
        times = observations.times[subject_rows]
        block = (
            process.compute_component_covariances(times)
            .sum(axis=0)
            .reshape(variable_count, len(times), variable_count, -1)
        )
        covariance[subject_rows, :, subject_rows] = block.transpose(1, 0, 3, 2)
    return covariance.reshape(row_count * variable_count, -1)


def predict_dense_loo(covariance, values):
    means, variances = [], []
    for cell in range(len(values)):
        others = ~np.isnan(values) & (np.arange(len(values)) != cell)
        weights = np.linalg.solve(covariance[others][:, others], covariance[others, cell])
        means.append(weights @ values[others])
        variances.append(covariance[cell, cell] - weights @ covariance[others, cell])
    return np.array(means), np.array(variances)


def compute_dense_log_likelihood(covariance, values):
    observed_mask = ~np.isnan(values)
    if not observed_mask.any():
        return 0.0
    density = multivariate_normal(cov=covariance[observed_mask][:, observed_mask]).logpdf(
        values[observed_mask]
    )
    return density + observed_mask.sum() * np.log(2 * np.pi) / 2


@given(seeds)
def test_smoother_equals_dense_conditioning(seed):
    observations, parameters = make_random_case(seed)
    expected = predict_dense_loo(
        build_dense_covariance(parameters.process, observations), observations.values.ravel()
    )
    smoother = KalmanFilter(parameters.process, observations)
    means, variances = smoother.predict_leave_one_out(observations.values)
    assert_allclose((means.ravel(), variances.ravel()), expected, atol=1e-6)
    assert_allclose(
        smoother.predict_missing_means(observations.values)[~observations.observed_mask],
        means[~observations.observed_mask],
    )


@given(seeds)
def test_likelihood_and_gradient_match_the_dense_reference(seed):
    observations, parameters = make_random_case(seed)

    def compute_expected(vector):
        process = MaternParameters(vector, vector, parameters.variable_count).process
        return compute_dense_log_likelihood(
            build_dense_covariance(process, observations), observations.values.ravel()
        )

    actual, *gradients = KalmanFilter(
        parameters.process, observations, with_gradients=True
    ).compute_log_likelihood(observations.values)
    assert actual == pytest.approx(compute_expected(parameters.vector), rel=1e-6)
    numeric = approx_fprime(parameters.vector, compute_expected, 1e-7)
    assert_allclose(parameters.compute_gradient(*gradients), numeric, rtol=1e-3, atol=1e-3)


def test_simulated_values_have_the_process_covariance():
    subject, parameters = make_random_case(3)
    subject = subject.select_rows(subject.subject_indices == subject.lengths.argmax())
    replicates = Observations.from_table(subject.times, np.tile(subject.values, (20_000, 1, 1)))
    draws = (
        KalmanFilter(parameters.process, replicates)
        .simulate_values(np.random.default_rng(0))
        .reshape(20_000, -1)
    )
    expected = build_dense_covariance(parameters.process, subject)
    assert_allclose(np.cov(draws.T), expected, atol=0.04 * expected.max())


@given(seeds, st.sampled_from([0.1, 0.5, 0.9]))
def test_matrix_conditioning_matches_the_dense_reference(seed, missing):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(7, 12))
    covariance, cells = root @ root.T, rng.normal(size=(9, 7))
    cells[rng.random(cells.shape) < missing] = np.nan
    conditioned = condition_on_observed(covariance, cells, ImputationOptions(), with_variances=True)
    means, variances = np.array([predict_dense_loo(covariance, row) for row in cells]).swapaxes(
        0, 1
    )
    missing_mask, precision = np.isnan(cells), np.zeros((7, 7))
    for observed_mask in ~missing_mask:
        precision[np.ix_(observed_mask, observed_mask)] += np.linalg.inv(
            covariance[np.ix_(observed_mask, observed_mask)]
        )
    assert_allclose(
        (conditioned.weights @ covariance)[missing_mask], means[missing_mask], atol=1e-8
    )
    assert_allclose(conditioned.variances, variances)
    assert_allclose(conditioned.precision, precision, atol=1e-8)
    assert conditioned.log_likelihood == pytest.approx(
        sum(compute_dense_log_likelihood(covariance, y) for y in cells)
    )


def test_the_mean_does_not_fall_when_high_subjects_drop_out():
    rng = np.random.default_rng(0)
    levels = rng.normal(size=(100, 1))
    matrix = levels + rng.normal(0, 0.1, (100, 10))
    matrix[levels[:, 0] > 0, 5:] = np.nan
    process = MaternProcess(np.ones(3), np.array([1, 0, 0, 0, 0.01]).reshape(5, 1, 1))
    times = np.linspace(0, 1, 10)
    assert (
        np.ptp(fit_mean_function(Observations.from_table(times, matrix), process).evaluate(times))
        < 0.05
    )


@pytest.mark.parametrize("growth", [1, 5])
def test_amplitudes_are_modulated_only_if_the_variance_changes(growth):
    stds = np.geomspace(1, growth, 12)
    cells = np.random.default_rng(0).normal(size=(300, 12)) * stds
    covariance = fit_modulated_covariance(
        np.tile(np.eye(12) / 4, (4, 1, 1)), cells, 12, ImputationOptions()
    )
    assert_allclose(np.sqrt(covariance.diagonal()), stds, rtol=0.15 * (growth > 1))


def test_a_spike_is_winsorized_and_a_step_is_not():
    observations = Observations.from_table(np.arange(6.0), np.array([[0.0, 90, 0, 0, 50, 50]]))
    winsorized = winsorize_spikes(observations, np.zeros((6, 1)), np.ones((6, 1)))
    assert winsorized.ravel().tolist() == [0, 3.5, 0, 0, 50, 50]


def test_the_training_sample_is_bounded_and_includes_the_rare_variable():
    matrix = np.ones((400, 100, 2))
    matrix[5:, :, 1] = np.nan
    observations = Observations.from_table(np.arange(100.0), matrix)
    rows = select_training_rows(observations, 2_000)
    assert 2_000 <= rows.sum() < 2_100
    assert observations.observed_mask[rows, 1].sum() > 300


def compute_rmse(observations, removed_mask, method="gp"):
    return evaluation.run_imputation_trial(
        observations, removed_mask, build_imputation_function(method), ImputationOptions()
    ).errors.rmse


@pytest.mark.parametrize("irregular", [False, True])
def test_a_correlated_variable_reduces_the_error(make_observations, irregular):
    observations, _ = make_observations(subjects=40, missing=0, irregular=irregular)
    removed_mask = np.outer(observations.subject_indices < 8, [True, False])
    univariate_rmse = compute_rmse(observations.select_variables([0]), removed_mask[:, :1])
    assert compute_rmse(observations, removed_mask)[0] < 0.4 * univariate_rmse[0]


def test_correlated_variables_are_modeled_jointly_among_many():
    rng = np.random.default_rng(0)
    matrix = np.tile(rng.normal(size=(10, 8, 5)), 2) + rng.normal(0, 0.05, (10, 8, 10))
    observations = Observations.from_table(np.arange(8.0), matrix)
    removed_mask = np.outer(observations.times == observations.subject_indices, np.arange(10) < 5)
    assert (compute_rmse(observations, removed_mask)[:5] < 0.2).all()


@pytest.mark.parametrize("irregular", [False, True])
def test_intervals_cover_true_values_and_draws(make_observations, irregular):
    observations, true_values = make_observations(subjects=80, irregular=irregular)
    result, missing_mask = (
        impute_observations(observations, "gp", ImputationOptions(draw_count=20)),
        ~observations.observed_mask,
    )
    for values in (true_values, result.draws):
        assert (
            0.92
            < ((result.lower_bounds <= values) & (values <= result.upper_bounds))[
                ..., missing_mask
            ].mean()
            < 0.98
        )


def test_skewed_values_get_positive_asymmetric_intervals(make_observations):
    observations, _ = make_observations()
    observations = observations.replace_values(np.exp(observations.values[:, 1:]))
    result, missing_mask = (
        impute_observations(observations, "gp", ImputationOptions(draw_count=5)),
        ~observations.observed_mask,
    )
    assert result.lower_bounds[missing_mask].min() > 0
    assert result.draws.min() > 0
    assert (result.upper_bounds - result.values > result.values - result.lower_bounds)[
        missing_mask
    ].all()


def test_bounds_and_draws_are_clipped_at_a_saturation_limit(make_observations):
    observations, _ = make_observations()
    result = impute_observations(
        observations.replace_values(np.minimum(observations.values, 80)),
        "gp",
        ImputationOptions(draw_count=5),
    )
    assert np.nanmax(result.upper_bounds) == result.draws.max() == 80


def test_a_rare_variable_with_an_outlier_stays_in_range(make_observations):
    observations, _ = make_observations(subjects=60, irregular=True)
    rng = np.random.default_rng(1)
    rare = np.where(rng.random(len(observations.times)) < 0.07, rng.normal(97, 1, 840), np.nan)
    rare[400] = 75
    imputed = impute_observations(observations.replace_values(rare[:, None]), "gp").values
    assert np.percentile(np.abs(imputed - 97), 95) < 3


@pytest.mark.parametrize("slope", [0, 1])
def test_noise_free_curves_are_restored(slope):
    times = np.linspace(0, 1, 30)
    level, rise = np.random.default_rng(0).normal(size=(2, 40, 1))
    line = level + slope * rise * times
    observations = Observations.from_table(times, np.stack([line, 2 * line], axis=2))
    assert (
        compute_rmse(
            observations, evaluation.sample_removed_cells(observations, 0.4, 0, in_runs=True)
        ).max()
        < 0.005
    )


def test_long_series_beat_linear():
    rng = np.random.default_rng(0)
    walks = rng.normal(0, 0.05, (20, 3_000, 2)).cumsum(axis=1)
    observations = Observations.from_table(
        np.arange(3_000.0), walks + rng.normal(0, 0.5, walks.shape)
    )
    removed_mask = evaluation.sample_removed_cells(observations, 0.3, 0, in_runs=False)
    assert (
        compute_rmse(observations, removed_mask)
        < 0.9 * compute_rmse(observations, removed_mask, "linear")
    ).all()


def test_a_shared_pattern_is_learned_when_the_joint_matrix_is_too_wide():
    rng = np.random.default_rng(0)
    patterned = rng.normal(size=(30, 1)) * rng.normal(size=105) + rng.normal(0, 0.1, (30, 105))
    matrix = np.dstack([patterned, rng.normal(size=(30, 105, 3))])
    observations = Observations.from_table(np.arange(105.0), matrix)
    removed_mask = evaluation.sample_removed_cells(observations, 0.2, 0, in_runs=False) & [
        True,
        False,
        False,
        False,
    ]
    assert compute_rmse(observations, removed_mask)[0] < 0.4


def test_blas_thread_count_is_restored_by_the_last_exit():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = get_thread_counts()
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert get_thread_counts() <= {1}
        assert get_thread_counts() == before
