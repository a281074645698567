"""Accuracy on real data, against the stored results of other tools."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms.cluster.gaussian_mixture import compute_pace_scores, fit_gaussian_mixture
from curvekin.algorithms.fpca.pace import PaceOptions, fit_pace
from curvekin.algorithms.imputation import evaluation
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.analyses.imputation.dispatch import build_imputation_function
from tests.support import reference_data


def iter_trials(directory, method, *prefixes):
    for case in reference_data.list_imputation_cases(directory, *prefixes):
        incomplete, complete, peer_errors = reference_data.load_imputation_case(directory, case)
        yield (
            evaluation.run_imputation_trial(
                complete.select_variables([0]),
                ~incomplete.observed_mask,
                build_imputation_function(method),
                ImputationOptions(),
            ),
            complete,
            peer_errors,
        )


def test_auto_has_far_less_error_than_the_best_other_tool(reference_directory):
    trials = list(iter_trials(reference_directory, "auto", "growth", "weather"))
    ratios = [
        trial.errors.rmse[0] / peer_errors["rmse_noisy"].min() for trial, _, peer_errors in trials
    ]
    assert len(ratios) == 6
    assert np.mean(ratios) <= 0.6
    assert max(ratios) <= 0.75
    assert all(0.9 <= trial.coverage <= 0.98 for trial, _, _ in trials)


def test_gp_matches_the_oracle_with_known_covariance(reference_directory):
    ratios = [
        evaluation.compute_imputation_errors(
            trial.imputation.values, complete.values[:, 1:], trial.removed_mask
        ).rmse[0]
        / peer_errors["rmse_truth"]["oracle_gp"]
        for trial, complete, peer_errors in iter_trials(reference_directory, "gp", "matern")
    ]
    assert np.mean(ratios) <= 1.05


def test_missforest_matches_the_r_package(reference_directory):
    ratios = [
        trial.errors.rmse[0] / peer_errors["rmse_noisy"].filter(like="missforest").min()
        for trial, _, peer_errors in iter_trials(
            reference_directory, "missforest", "growth", "weather"
        )
    ]
    assert max(ratios) <= 1.1


@pytest.mark.parametrize(
    "name", [name for name in reference_data.DATASET_VARIABLES if name != "weather"]
)
def test_gp_beats_linear_with_calibrated_intervals(reference_directory, name):
    observations = reference_data.load_longitudinal(reference_directory, name)
    removed_mask = evaluation.sample_removed_cells(observations, 0.25, 7, in_runs=True)
    gp, linear = (
        evaluation.run_imputation_trial(
            observations, removed_mask, build_imputation_function(method), ImputationOptions()
        )
        for method in ("gp", "linear")
    )
    assert np.mean(gp.errors.rmse / linear.errors.rmse) < 1
    assert 0.9 <= gp.coverage <= 0.98
    assert np.nanmin(gp.imputation.lower_bounds) >= 0


@pytest.mark.parametrize(("name", "fit_name"), [("cd4", "cd4_log"), ("liver_labs", "pbc_logbili")])
def test_pace_matches_fdapace(reference_directory, name, fit_name):
    observations = reference_data.load_longitudinal(reference_directory, name)
    actual = fit_pace(observations.replace_values(np.log(observations.values)), PaceOptions())
    expected = json.loads(
        (reference_directory / "reference" / "pace" / f"{fit_name}_default.json").read_text()
    )
    assert_allclose(actual.mean, expected["mu"], rtol=0.002)
    assert_allclose(actual.eigenvalues, expected["lambda"], rtol=0.01)
    assert_allclose(np.abs(actual.eigenfunctions), np.abs(expected["phi"]), atol=0.01)
    assert_allclose(np.abs(actual.scores[:, 0]), np.abs(expected["xiEst"])[:, 0], atol=0.15)
    assert actual.noise_variance == pytest.approx(expected["sigma2"], rel=0.06)


@pytest.mark.parametrize(
    ("pattern", "min_score"),
    [
        ("growth*_m0", 0.85),
        ("growth*_m50", 0.82),
        ("growth*_m80", 0.4),
        ("close*_m70", 0.7),
        ("splines*_m?0", 0.95),
    ],
)
def test_pace_recovers_the_labeled_clusters(reference_directory, pattern, min_score):
    scores = []
    for observations, labels in reference_data.load_clustering_cases(reference_directory, pattern):
        mixture = fit_gaussian_mixture(
            compute_pace_scores(observations).scores, labels.max() + 1, 0
        )
        scores.append(adjusted_rand_score(labels, mixture.memberships.argmax(axis=1)))
    assert np.mean(scores) >= min_score
