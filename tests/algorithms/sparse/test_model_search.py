"""Tests of EM monotonicity, model selection and accuracy on simulated clusters."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms.basis import Basis
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.sparse.covariance_structures import CovarianceStructure
from curvekin.algorithms.sparse.em import ModelSpec, SparseFit, run_em
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model_search import (
    ModelSearchOptions,
    fit_best_model,
    fit_pooled_model,
    refit_with_rank,
)
from curvekin.algorithms.sparse.model_selection import (
    FOLD_COUNT,
    assign_folds,
    compute_cross_validation_error,
    compute_jump_statistics,
)
from curvekin.algorithms.sparse.simulation import (
    BASIS,
    LABELS,
    PAPER_SEPARATION,
    SMALL_SEPARATION,
    TIMES,
    score_approaches,
    simulate_curves,
)
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics


def make_standardized_observations(table):
    standardized = (table - np.nanmean(table, axis=(0, 1))) / np.nanstd(table, axis=(0, 1))
    return Observations.from_table(TIMES, standardized)


def fit_model(table, k, **options):
    statistics, options = (
        SufficientStatistics.from_observations(make_standardized_observations(table), BASIS),
        ModelSearchOptions(**options),
    )
    pooled = SingleClusterFit.from_fit(
        fit_pooled_model(statistics, heavy_tails=options.heavy_tails)
    )
    return fit_best_model(statistics, pooled, fit_kmeans(pooled.coefficients, k, 0), options)


def simulate_noisy_curves(levels, noise_stds, seed):
    rng = np.random.default_rng(seed)
    curves = rng.normal(levels[:, None], 1, (len(levels), BASIS.size)) @ BASIS.evaluate(TIMES).T
    return np.where(rng.random(curves.shape) < 0.5, np.nan, rng.normal(curves, noise_stds[:, None]))


@settings(max_examples=15)
@given(
    st.integers(0, 999),
    st.sampled_from(CovarianceStructure),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_em_objective_never_decreases(
    seed, structure, per_cluster_scales, heavy_tails, has_shrinkage
):
    rng = np.random.default_rng(seed)
    table = np.stack([simulate_curves(SMALL_SEPARATION, 0.9, rng) for _ in range(2)], axis=2)
    statistics = SufficientStatistics.from_observations(
        make_standardized_observations(table), BASIS
    )
    pooled = SingleClusterFit.from_fit(fit_pooled_model(statistics, heavy_tails=heavy_tails))
    start = pooled.initialize_model(
        rng.integers(3, size=100), 3, structure, per_cluster_scales=per_cluster_scales
    )
    shrinkage_target = start.gamma if has_shrinkage else None
    prior = pooled.model.means[0], pooled.model.precision
    fits = [
        SparseFit(
            statistics,
            ModelSpec(*prior, structure, shrinkage_target, 20, per_cluster_scales, heavy_tails),
            start,
        )
    ]
    for _ in range(8):
        fits.append(run_em(fits[-1], 1))
    gains = np.diff([fit.objective for fit in fits])
    assert (gains >= 0).all()
    assert gains.sum() > 1


def test_simulation_parameters_are_recovered():
    table = simulate_curves(PAPER_SEPARATION, 0.5, np.random.default_rng(1))
    fit, variance = fit_model(table, 3), np.nanvar(table)
    means = fit.model.means.mean(axis=1) * variance**0.5 + np.nanmean(table)
    assert np.sort(means) == pytest.approx([-10, 0, 10], abs=0.5)
    assert np.sort(fit.model.proportions) == pytest.approx([0.2, 0.3, 0.5], abs=0.01)
    assert fit.model.noise_variances * variance == pytest.approx([1], rel=0.1)
    assert fit.model.gamma * variance == pytest.approx(5 * np.eye(10), abs=0.7)
    assert (fit.model_spec.covariance_structure, fit.model_spec.per_cluster_scales) == (
        CovarianceStructure.ISOTROPIC,
        False,
    )


def test_accuracy_on_overlapping_clusters_is_near_oracle():
    tables = (
        simulate_curves(SMALL_SEPARATION, 0.7, np.random.default_rng(seed))
        for seed in range(500, 530)
    )
    assert (
        np.mean([adjusted_rand_score(LABELS, fit_model(table, 3).labels) for table in tables])
        >= 0.75
    )


def test_noise_only_clusters_select_per_cluster_scales():
    true_labels = np.repeat([0, 1], 50)
    fit = fit_model(simulate_noisy_curves(np.zeros(100), 1 + 2.0 * true_labels, 0), 2)
    assert fit.model_spec.per_cluster_scales
    assert adjusted_rand_score(true_labels, fit.labels) > 0.9
    assert fit.model.noise_scales.max() / fit.model.noise_scales.min() == pytest.approx(9, rel=0.25)
    assert not fit_model(
        simulate_noisy_curves(np.zeros(100), 1 + 2.0 * true_labels, 0), 2, per_cluster_scales=False
    ).model_spec.per_cluster_scales


def test_continuous_noise_variation_does_not_determine_clusters():
    noise_stds = np.random.default_rng(0).lognormal(0, 0.6, 100)
    table = simulate_noisy_curves(2.2 * LABELS, noise_stds, 1)
    assert adjusted_rand_score(LABELS, fit_model(table, 3).labels) > 0.85
    published = fit_model(table, 3, per_cluster_scales=True, heavy_tails=False)
    assert adjusted_rand_score(LABELS, published.labels) < 0.7


def test_rank_constraint_makes_means_collinear_and_lowers_likelihood():
    shapes = 12 * np.array([np.sin(6 * TIMES), np.cos(6 * TIMES), 0 * TIMES])
    full = fit_model(simulate_curves(0, 0.5, np.random.default_rng(0)) + shapes[LABELS], 3)
    constrained = refit_with_rank(full, 1)
    ranks = [
        np.linalg.matrix_rank(np.diff(fit.model.means, axis=0), 1e-6) for fit in (full, constrained)
    ]
    assert ranks == [2, 1]
    assert constrained.posterior.log_likelihood < full.posterior.log_likelihood
    start = replace(
        constrained, model=replace(constrained.model, means=constrained.model.means * 1.2)
    )
    assert run_em(start).objective > start.objective


def test_cluster_means_stay_bounded_in_unobserved_interval():
    table = simulate_curves(PAPER_SEPARATION, 0.5, np.random.default_rng(0))
    table[:, 15:40] = np.nan
    curves = fit_model(table, 3).model.means @ BASIS.evaluate(TIMES).T
    assert np.ptp(curves, axis=1).max() < 0.6


def test_each_fold_is_a_contiguous_run_per_subject():
    folds = assign_folds(
        make_standardized_observations(simulate_curves(0, 0, np.random.default_rng(0))), 0
    ).reshape(100, 60)
    assert (np.count_nonzero(np.diff(folds), axis=1) == FOLD_COUNT - 1).all()
    assert (np.sort(folds) == np.arange(FOLD_COUNT).repeat(6)).all()


def test_cross_validation_selects_true_basis_size():
    observations = make_standardized_observations(
        simulate_curves(PAPER_SEPARATION, 0.3, np.random.default_rng(0))
    )
    errors = [
        compute_cross_validation_error(observations, Basis.from_quantile_knots(TIMES, size), 0)
        for size in (4, 7, 10)
    ]
    assert errors[2] < min(errors[:2])


def test_jump_statistic_peaks_at_true_cluster_count():
    rng = np.random.default_rng(0)
    rows = rng.normal(8 * rng.normal(size=(4, 5)).repeat(25, axis=0))
    assert (
        compute_jump_statistics(
            rows, np.array([fit_kmeans(rows, k, 0) for k in range(1, 9)])
        ).argmax()
        + 1
        == 4
    )


def test_deletion_is_infeasible_at_5_percent_and_filtering_at_70_percent():
    feasibility = [
        (~np.isnan(score_approaches(PAPER_SEPARATION, missing_rate, 0))).tolist()
        for missing_rate in (0.01, 0.05, 0.7)
    ]
    assert feasibility == [[True] * 4, [False, False, True, True], [False, False, False, True]]
    assert score_approaches(PAPER_SEPARATION, 0.01, 0).tolist() == [1, 1, 1, 1]
