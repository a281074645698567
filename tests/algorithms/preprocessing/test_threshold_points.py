from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.preprocessing.threshold_points import (
    EPSILON_GRID,
    EpsilonSweep,
    extract_threshold_points,
    sweep_epsilon,
)

# Multiples of 1/8 often produce steps of exactly ε.
quantized_series = st.lists(st.integers(-16, 16).map(lambda n: n / 8), min_size=1, max_size=30)
epsilons = st.sampled_from([0, 0.125, 0.25, 0.5, 1])
seeds = st.integers(0, 10_000)


def find_naive_plateaus(series, is_plateau):
    runs = [[0]]
    for index in range(1, len(series)):
        if is_plateau(series[runs[-1][0] : index + 1]):
            runs[-1].append(index)
        else:
            runs.append([index])
    return [(run[0], run[-1], np.mean(series[run[0] : run[-1] + 1])) for run in runs if run[1:]]


def find_naive_extrema(series, epsilon):
    retained = {0: series[0], len(series) - 1: series[-1]}
    for index in range(1, len(series) - 1):
        neighbors = series[index - 1], series[index + 1]
        if not min(neighbors) - epsilon <= series[index] <= max(neighbors) + epsilon:
            retained[index] = series[index]
    return retained


def extract_naive_published_points(series, epsilon):
    plateaus = find_naive_plateaus(series, lambda run: abs(run[-1] - run[-2]) <= epsilon)
    midpoints = {(first + last) / 2: mean for first, last, mean in plateaus}
    return midpoints | find_naive_extrema(series, epsilon)


def extract_naive_default_points(series, epsilon):
    plateaus = find_naive_plateaus(series, lambda run: np.ptp(run) <= epsilon)
    retained = {end: mean for *ends, mean in plateaus for end in ends} | find_naive_extrema(
        series, epsilon
    )
    while True:
        deviations = abs(series - interpolate_points(retained))
        deviations[list(retained)] = 0
        if deviations.max() <= epsilon:
            return retained
        retained[int(deviations.argmax())] = series[deviations.argmax()]


def interpolate_points(retained):
    return np.interp(np.arange(max(retained) + 1), *zip(*sorted(retained.items()), strict=True))


def assert_points(cohort, epsilon, reference, published):
    points = extract_threshold_points(RaggedArray.from_series(cohort), epsilon, published=published)
    for index, series in enumerate(cohort):
        retained = reference(np.array(series), epsilon)
        assert points.positions[index].tolist() == sorted(retained)
        assert points.levels[index] == pytest.approx(
            [retained[index] for index in sorted(retained)]
        )
        assert points.interpolate_series(index) == pytest.approx(interpolate_points(retained))
        assert points.errors[index] == pytest.approx(
            np.sqrt(np.mean((interpolate_points(retained) - series) ** 2))
        )


@given(st.lists(quantized_series, min_size=1, max_size=5), epsilons)
def test_published_variant_matches_naive_reference(cohort, epsilon):
    assert_points(cohort, epsilon, extract_naive_published_points, published=True)


@given(seeds, epsilons)
def test_default_variant_matches_naive_reference(seed, epsilon):
    rng = np.random.default_rng(seed)
    cohort = [rng.normal(0, 0.3, length).cumsum() for length in (1, 2, 3, 20, 60)]
    assert_points(cohort, epsilon, extract_naive_default_points, published=False)


@given(quantized_series, epsilons)
def test_default_variant_error_is_bounded_by_epsilon(series, epsilon):
    points = extract_threshold_points(RaggedArray.from_series([series]), epsilon)
    assert abs(points.interpolate_series(0) - series).max() <= epsilon + 1e-12


def test_slow_convex_ramp_collapses_only_in_published_variant():
    ramp = RaggedArray.from_series([np.linspace(0, 1.5, 100) ** 2])
    published, default = (
        extract_threshold_points(ramp, 0.05, published=is_published)
        for is_published in (True, False)
    )
    assert published.positions[0].tolist() == [0, 49.5, 99]
    assert default.errors[0] < 0.025 < published.errors[0]


def test_larger_epsilon_retains_fewer_points_with_more_error():
    series = RaggedArray.from_series(
        np.random.default_rng(0).normal(0, 0.3, (40, 80)).cumsum(axis=1)
    )
    sweep = sweep_epsilon(series)
    assert all(later > earlier for earlier, later in pairwise(sweep.errors[::2]))
    assert sweep.retained_fractions[0] > 0.95
    index = EPSILON_GRID.tolist().index(0.5)
    assert sweep.retained_fractions[index] == pytest.approx(
        len(extract_threshold_points(series, 0.5).levels.values) / len(series.values)
    )


@pytest.mark.parametrize(
    ("errors", "expected"), [(EPSILON_GRID / 3.2, 0.3), (1 + abs(EPSILON_GRID - 0.15), 0.15)]
)
def test_best_epsilon_is_largest_within_tolerance_or_most_accurate(errors, expected):
    assert EpsilonSweep(errors, np.ones_like(errors)).best_epsilon == expected
