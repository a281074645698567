"""Subsamples inside the imputers represent every cluster of a cyclically ordered cohort."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.baselines import impute_hotdeck
from curvekin.algorithms.imputation.evaluation import compare_correlations
from curvekin.algorithms.imputation.gp.local_covariance import impute_from_neighbors
from curvekin.algorithms.imputation.gp.matern import MaternProcess
from curvekin.algorithms.imputation.gp.mean_function import fit_mean_function


def make_alternating_curves(subject_count, first_curve, second_curve):
    curves = np.array([first_curve, second_curve])[np.arange(subject_count) % 2]
    return curves + np.random.default_rng(0).normal(0, 0.01, curves.shape)


def test_correlation_sample_has_pairs_within_and_between_clusters():
    times = np.linspace(0, 1, 8)
    observations = Observations.from_table(times, make_alternating_curves(400, times, -times))
    correlations = compare_correlations(observations, observations.values, 0).before
    assert (correlations < 0).mean() == pytest.approx(0.5, abs=0.02)


def test_hotdeck_donors_come_from_both_clusters():
    expected = make_alternating_curves(3_000, [1.0, 1, 1], [-1.0, -1, -1])
    cells = expected.copy()
    cells[:10, 2] = np.nan
    result = impute_hotdeck(Observations.from_table(np.arange(3.0), cells), ImputationOptions())
    assert_allclose(result.values.reshape(cells.shape), expected, atol=0.1)


def test_local_covariance_neighbors_come_from_both_clusters():
    expected = make_alternating_curves(3_000, [1.0, 1, 1], [-1.0, -1, 1])
    expected[1::2] *= 3
    cells = expected.copy()
    cells[:10, 2] = np.nan
    covariance = np.eye(3)
    imputed = impute_from_neighbors(
        cells, expected, 1e-3 * covariance, covariance, 1.0, ImputationOptions()
    )
    assert_allclose(imputed, expected, atol=0.1)


def test_mean_function_averages_both_clusters():
    times = np.linspace(0, 1, 40)
    cells = make_alternating_curves(2_500, np.ones(40), -np.ones(40))
    process = MaternProcess(np.ones(3), np.array([1, 0, 0, 0, 1e-4]).reshape(5, 1, 1))
    mean_function = fit_mean_function(Observations.from_table(times, cells), process)
    assert_allclose(mean_function.evaluate(times), 0, atol=0.05)
