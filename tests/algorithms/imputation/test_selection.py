"""Holdout sampling, automatic imputer selection and imputer evaluation."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation import evaluation
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult, Imputer
from curvekin.algorithms.imputation.evaluation import (
    compare_correlations,
    compute_cluster_agreement,
)
from curvekin.algorithms.imputation.selection import impute_auto
from curvekin.algorithms.preprocessing.masking import sample_holdout_mask
from curvekin.analyses.imputation.dispatch import (
    build_imputation_function,
    impute_observations,
    load_imputer,
)
from curvekin.analyses.imputation.registry import IMPUTERS


def sample_checked_holdout(missing_mask):
    observations = Observations.from_table(
        np.arange(missing_mask.shape[1]), np.where(missing_mask, np.nan, 1.0)
    )
    holdout_mask = sample_holdout_mask(observations, np.random.default_rng(0)).reshape(
        missing_mask.shape
    )
    assert not (holdout_mask & missing_mask).any()
    assert (~holdout_mask & ~missing_mask).any(axis=1).all()
    return holdout_mask


def test_holdout_imitates_missing_runs():
    starts = np.random.default_rng(0).integers(0, 50, (80, 1))
    missing_mask = (np.arange(60) >= starts) & (np.arange(60) < starts + 10)
    holdout_mask = sample_checked_holdout(missing_mask)
    assert 0.15 < holdout_mask.sum() / (~missing_mask).sum() < 0.25
    assert holdout_mask.sum() / (holdout_mask[:, 1:] & ~holdout_mask[:, :-1]).sum() > 7


def test_holdout_imitates_dropout():
    holdout_mask = sample_checked_holdout(
        (np.arange(40) >= 25) & (np.arange(100) % 2 == 0)[:, None]
    )
    assert holdout_mask[:, 25:].sum() > 0.7 * holdout_mask.sum() > 100


@pytest.mark.parametrize("subjects", [1, 20])
def test_holdout_shifts_a_pattern_common_to_all_subjects(subjects):
    assert sample_checked_holdout(np.tile(np.arange(200) % 7 == 0, (subjects, 1))).mean() > 0.1


def test_jointly_missing_variables_are_held_out_jointly():
    rows = np.random.default_rng(0).random((40, 30, 1)) < 0.3
    holdout_mask = sample_checked_holdout(np.concatenate([rows, rows, np.zeros_like(rows)], axis=2))
    assert holdout_mask[..., 0].any()
    assert_array_equal(holdout_mask[..., 0], holdout_mask[..., 1])
    assert not holdout_mask[..., 2].any()


def test_selection_reports_errors_and_skipped_imputers(make_observations):
    observations, _ = make_observations()
    observations = observations.replace_values(np.insert(observations.values, 0, np.nan, axis=1))
    result = impute_observations(observations, "auto", ImputationOptions(tree_count=100_000))
    selection = result.selection
    assert selection.skipped == ("cmfp", "mfp", "missforest")
    assert set(selection.errors) == set(IMPUTERS) - set(selection.skipped)
    assert selection.errors[result.method] < 0.5 * selection.errors["mean"]
    assert_array_equal(np.isnan(selection.variable_errors["gp"]), [True, False, False])
    assert_array_equal(result.values, impute_observations(observations, result.method).values)


def test_a_nonprobabilistic_winner_gets_the_default_intervals(make_observations):
    observations, true_values = make_observations()

    def impute_oracle(reordered, _options):
        """Return the true values, matching subjects by value since they arrive reordered."""
        true_rows, input_rows = true_values.reshape(24, -1), reordered.values.reshape(24, 1, -1)
        return ImputationResult(
            "oracle", true_rows[(input_rows == true_rows).sum(axis=2).argmax(axis=1)].reshape(-1, 2)
        )

    imputers = {
        "gp": load_imputer("gp"),
        "oracle": Imputer(impute_oracle, lambda *_: 0.0, uses_original_units=True),
    }
    result, missing_mask = (
        impute_auto(imputers, observations, ImputationOptions(draw_count=2)),
        ~observations.observed_mask,
    )
    default_result = impute_auto(
        {"gp": load_imputer("gp")}, observations, ImputationOptions(draw_count=2)
    )
    assert result.method == "oracle"
    assert_allclose(result.values, true_values)
    assert_allclose(
        (result.upper_bounds - true_values)[missing_mask],
        (default_result.upper_bounds - default_result.values)[missing_mask],
    )
    assert_allclose(
        result.draws - true_values, default_result.draws - default_result.values, atol=1e-9
    )


def test_an_insignificant_gain_keeps_the_default():
    observations, _ = evaluation.simulate_observations(
        evaluation.SimulationDesign(subject_count=20, time_count=20), 0
    )
    incomplete = observations.mask_cells(
        evaluation.sample_removed_cells(observations, 0.3, 0, in_runs=False)
    )
    imputers = {name: load_imputer(name) for name in ("gp", "pace", "sfi", "hfi")}
    results = [impute_auto(imputers, incomplete, ImputationOptions(seed)) for seed in range(6)]
    assert {result.method for result in results} == {"gp"}
    assert any(result.selection.insignificantly_better for result in results)


def test_the_simulation_has_the_papers_covariance():
    observations, curves = evaluation.simulate_observations(
        evaluation.SimulationDesign(subject_count=20_000, time_count=3), 0
    )
    assert (observations.values - curves).var() == pytest.approx(3, rel=0.03)
    # Matérn 5/2 at lags of one and two ranges
    assert_allclose(np.cov(curves.reshape(-1, 3).T)[0], [1, 0.524, 0.139], atol=0.03)


def test_a_replicate_measures_noisy_and_noise_free_errors():
    errors = evaluation.run_replicate(
        evaluation.SimulationDesign(),
        build_imputation_function("pace"),
        0.25,
        ImputationOptions(seed=1),
    )
    assert errors.noisy.rmse**2 - errors.noise_free.rmse**2 == pytest.approx(3, rel=0.15)
    assert errors.noisy.mae / errors.noisy.rmse == pytest.approx(np.sqrt(2 / np.pi), rel=0.05)


def test_removal_masks_are_nested_and_cover_only_observed_cells(make_observations):
    observations, _ = make_observations()
    small_mask, large_mask = (
        evaluation.sample_removed_cells(observations, fraction, 0, in_runs=True)
        for fraction in (0.2, 0.5)
    )
    assert (small_mask <= large_mask).all()
    assert (large_mask <= observations.observed_mask).all()
    assert large_mask.sum() / observations.observed_mask.sum() == pytest.approx(0.5, abs=0.03)


def test_gp_preserves_correlations_and_clusters_better_than_mean(make_observations):
    observations, _ = make_observations(missing=0)
    incomplete = observations.mask_cells(
        evaluation.sample_removed_cells(observations, 0.6, 0, in_runs=False)
    )
    gp_values, mean_values = (
        impute_observations(incomplete, method).values for method in ("gp", "mean")
    )
    comparison = compare_correlations(observations, gp_values, 0)
    assert_allclose(
        comparison.before, 1 - pdist(observations.values[:, 0].reshape(24, -1), "correlation")
    )
    assert (
        comparison.mean_change
        < 0.5 * compare_correlations(observations, mean_values, 0).mean_change
    )
    agreement = partial(compute_cluster_agreement, observations, k=3, seed=0)
    assert agreement(observations.values) == 1
    assert agreement(gp_values) > agreement(mean_values)


def test_correlations_with_constant_subjects_are_omitted():
    observations = Observations.from_table(np.arange(5.0), np.array([[1.0] * 5, [1, 2, 3, 5, 4]]))
    assert np.isnan(compare_correlations(observations, observations.values, 0).mean_change)
