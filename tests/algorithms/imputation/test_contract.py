"""Contract tests that every imputer must pass."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions, NoObservationsError
from curvekin.analyses.imputation.dispatch import impute_observations, load_imputer
from curvekin.analyses.imputation.registry import IMPUTERS

pytestmark = pytest.mark.parametrize("method", ["auto", *IMPUTERS])

FAST_OPTIONS = ImputationOptions(draw_count=2, tree_count=10)
nan = np.nan


def assert_contract(observations, method, options=FAST_OPTIONS):
    original = observations.values.copy()
    result = impute_observations(observations, method, options)
    observed_mask = observations.observed_mask
    imputable_mask = ~observed_mask & observed_mask.any(axis=0)
    assert_array_equal(observations.values, original)
    assert_array_equal(result.values[observed_mask], original[observed_mask])
    assert_array_equal(np.isfinite(result.values), observed_mask | imputable_mask)
    if method != "auto" and not load_imputer(method).is_probabilistic:
        assert result.lower_bounds is result.upper_bounds is result.draws is None
        return result
    assert_array_equal(np.isfinite(result.lower_bounds), imputable_mask)
    assert (result.lower_bounds[imputable_mask] <= result.values[imputable_mask]).all()
    assert (result.values[imputable_mask] <= result.upper_bounds[imputable_mask]).all()
    assert result.draws.shape == (options.draw_count, *original.shape)
    for draw in result.draws:
        assert_array_equal(draw[observed_mask], original[observed_mask])
        assert_array_equal(np.isfinite(draw), observed_mask | imputable_mask)
    return result


@pytest.mark.parametrize("irregular", [False, True])
def test_imputed_values_are_close_to_the_true_values(method, irregular, make_observations):
    observations, true_values = make_observations(irregular=irregular)
    result = assert_contract(observations, method)
    errors = ((result.values - true_values) / true_values.std(axis=0))[~observations.observed_mask]
    assert np.sqrt(np.mean(errors**2)) < (1.1 if method == "mean" else 0.75)


def test_same_result_for_any_order_of_subjects_and_any_executor(method, make_observations):
    observations, _ = make_observations()
    rows = np.argsort(-observations.subject_indices, kind="stable")
    first = impute_observations(observations, method, FAST_OPTIONS)
    with ThreadPoolExecutor(2) as executor:
        second = impute_observations(
            observations.select_rows(rows),
            method,
            ImputationOptions(draw_count=2, tree_count=10, executor=executor),
        )
    assert first.method == second.method
    assert_array_equal(first.values[rows], second.values)
    if first.draws is not None:
        assert_array_equal(first.draws[:, rows], second.draws)


def test_results_are_invariant_to_units(method, make_observations):
    observations, _ = make_observations()
    in_seconds = Observations(
        observations.subject_indices, 1.7e9 + 3600 * observations.times, observations.values * 1024
    )
    expected = impute_observations(observations, method, FAST_OPTIONS).values
    assert_allclose(
        impute_observations(in_seconds, method, FAST_OPTIONS).values / 1024, expected, atol=0.05
    )


def test_sparse_subjects_times_and_variables(method, make_observations):
    observations, _ = make_observations()
    subject_indices, values = observations.subject_indices, observations.values
    values[subject_indices == 0, 1] = nan
    values[subject_indices == 1] = nan
    values[observations.times == 5] = nan
    single_value = np.full(len(subject_indices), nan)
    single_value[70] = 3.0
    two_values = single_value.copy()
    two_values[90] = 4.0
    values = np.column_stack([np.full(len(subject_indices), nan), values, single_value, two_values])
    row_mask = ((subject_indices != 2) | (observations.times == 3)) & (subject_indices != 3)
    result = assert_contract(
        Observations(subject_indices[row_mask], observations.times[row_mask], values[row_mask]),
        method,
    )
    assert (result.values[:, 3] == 3).all()


@pytest.mark.parametrize(
    "matrix",
    [
        [[1, nan, 3, 2, nan]],
        [[1, nan, 3], [nan, 5, nan]],
        [[1], [nan], [2]],
        [[1, 2, nan, 4]] * 12,
        [[7, nan], [nan, 7]],
        [[1, 2], [3, 5]],
        [[1, nan, nan], [nan, 2, nan], [nan, nan, 4]],
    ],
    ids=["one", "two", "one time", "identical", "constant", "complete", "single observations"],
)
def test_tiny_cohorts(method, matrix):
    matrix = np.array(matrix, dtype=float)
    result = assert_contract(Observations.from_table(np.arange(matrix.shape[1]), matrix), method)
    assert np.abs(result.values - np.nanmean(matrix)).max() < 6


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1))
def test_any_small_cohort(method, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 9, rng.integers(1, 14))
    time_pool = np.sort(rng.exponential(size=rng.choice([8, 200])))
    times = np.concatenate(
        [np.sort(rng.choice(time_pool, size, replace=False)) for size in lengths]
    )
    values = rng.lognormal(0, rng.uniform(0.1, 2), (len(times), rng.integers(1, 4)))
    values = values.round(rng.integers(0, 3))
    values.flat[1:] = np.where(rng.random(values.size - 1) < rng.random(), nan, values.flat[1:])
    observations = Observations(np.repeat(np.arange(len(lengths)), lengths), times, values)
    assert np.nanmin(assert_contract(observations, method).values) >= 0


def test_progress_increases_to_one_and_can_cancel(method, make_observations):
    observations, _ = make_observations()
    fractions = []
    impute_observations(
        observations,
        method,
        ImputationOptions(draw_count=1, tree_count=10, progress=fractions.append),
    )
    assert fractions[0] >= 0
    assert fractions[-1] == 1
    assert (np.diff(fractions) > -1e-9).all()

    def cancel(_fraction):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        impute_observations(observations, method, ImputationOptions(progress=cancel))


def test_invalid_observations_are_rejected(method):
    with pytest.raises(NoObservationsError):
        impute_observations(Observations.from_table(np.arange(2), np.full((3, 2), nan)), method)
    with pytest.raises(ValueError, match="distinct times"):
        impute_observations(Observations.from_table(np.zeros(2), np.ones((3, 2))), method)
