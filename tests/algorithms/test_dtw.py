import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw as dtaidistance
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import squareform

from curvekin.algorithms import dtw
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.dtw import (
    MAX_SERIES,
    compute_alignment,
    compute_condensed_distances,
    compute_distance_matrix,
    compute_pairwise_distances,
)

TOLERANCE = 1e-9

cohorts = st.lists(st.lists(st.floats(-100, 100), min_size=1, max_size=14), min_size=2, max_size=20)
radii = st.none() | st.integers(0, 16)


def compute_naive_distance(first, second, radius):
    rows, columns = len(first), len(second)
    radius = rows + columns if radius is None else radius
    lower_bandwidth, upper_bandwidth = (
        radius + max(rows - columns, 0),
        radius + max(columns - rows, 0),
    )
    cost = np.full((rows + 1, columns + 1), np.inf)
    cost[0, 0] = 0
    for i in range(rows):
        for j in range(max(0, i - lower_bandwidth), min(columns, i + upper_bandwidth + 1)):
            min_predecessor = min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
            cost[i + 1, j + 1] = (first[i] - second[j]) ** 2 + min_predecessor
    return np.sqrt(cost[-1, -1])


def make_random_walks(count, min_length, max_length):
    rng = np.random.default_rng(0)
    return [rng.normal(size=n).cumsum() for n in rng.integers(min_length, max_length + 1, count)]


@given(cohorts, radii)
def test_distances_match_naive_recurrence(series, radius):
    expected = [
        [compute_naive_distance(first, second, radius) for second in series] for first in series
    ]
    np.testing.assert_allclose(
        compute_pairwise_distances(series, radius), expected, rtol=0, atol=TOLERANCE
    )


@pytest.mark.parametrize("radius", [None, 0, 1, 2, 3, 12, 1000])
@pytest.mark.parametrize(
    ("count", "min_length", "max_length"),
    [(37, 128, 128), (33, 31, 31), (21, 200, 300), (300, 1, 25)],
)
def test_distances_match_dtaidistance(count, min_length, max_length, radius):
    series = make_random_walks(count, min_length, max_length)
    window = None if radius is None else radius + 1
    expected = dtaidistance.distance_matrix_fast(series, window=window, parallel=False)
    np.testing.assert_allclose(
        compute_pairwise_distances(series, radius), expected, rtol=0, atol=TOLERANCE
    )


@pytest.mark.parametrize(
    ("lengths", "radius"),
    [((40, 410), 5), ((10, 5), 0), ((500, 500), 0), ((500, 500), 1), ((500, 500), 10)],
)
def test_narrow_band_always_contains_a_path(lengths, radius):
    first, second = (
        np.random.default_rng(n + index).normal(size=n) for index, n in enumerate(lengths)
    )
    distance = compute_pairwise_distances([first, second], radius)[0, 1]
    assert distance == pytest.approx(compute_naive_distance(first, second, radius), abs=TOLERANCE)
    assert distance == compute_pairwise_distances([second, first], radius)[0, 1] < np.inf


@given(cohorts, radii, st.randoms())
def test_distances_are_bitwise_invariant_to_series_order(series, radius, rng):
    order = rng.sample(range(len(series)), len(series))
    shuffled = compute_pairwise_distances([series[index] for index in order], radius)
    assert np.array_equal(
        shuffled, compute_pairwise_distances(series, radius)[np.ix_(order, order)]
    )


def test_small_tiles_and_condensed_form_give_identical_distances(monkeypatch):
    series = make_random_walks(75, 5, 30)
    square = compute_pairwise_distances(series, 3)
    monkeypatch.setattr(dtw, "_CELLS_PER_TILE", 1)
    assert np.array_equal(compute_pairwise_distances(series, 3), square)
    assert np.array_equal(
        compute_condensed_distances(RaggedArray.from_series(series), 3), squareform(square)
    )


def test_outer_nans_are_trimmed_and_interior_nans_interpolated():
    incomplete = [np.nan, 1, np.nan, np.nan, 4, np.nan]
    assert compute_pairwise_distances([incomplete, [1, 2, 3, 4]], 0)[0, 1] == 0


def test_any_dtype_and_memory_layout_is_accepted():
    table = np.arange(24).reshape(6, 4) ** 2
    expected = compute_pairwise_distances(table.T.astype(float).tolist())
    assert np.array_equal(compute_pairwise_distances(table.T), expected)
    assert np.array_equal(compute_pairwise_distances(iter(table.T.astype(np.float32))), expected)


def test_zero_or_single_series_gives_trivial_matrix():
    assert compute_pairwise_distances([]).shape == (0, 0)
    assert compute_pairwise_distances([[1, 2]]).tolist() == [[0]]


@pytest.mark.parametrize(
    ("series", "radius", "message"),
    [
        ([[1], []], None, "series 1 must contain at least one value"),
        ([[1], [np.nan]], None, "series 1 must contain at least one value"),
        ([[1], [1, np.inf]], None, "infinite"),
        ([[[1, 2]], [[3, 4]]], None, "one-dimensional"),
        ([[1], [2]], -1, "radius must be >= 0, got -1"),
    ],
)
def test_invalid_input_raises(series, radius, message):
    with pytest.raises(ValueError, match=message):
        compute_pairwise_distances(series, radius)


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_series_limit_is_checked_before_allocation():
    def assert_rejected():
        with pytest.raises(ValueError, match=f"{MAX_SERIES:,}"):
            compute_pairwise_distances(np.zeros((50_000, 2)))

    assert measure_peak_bytes(assert_rejected) < 50e6


def test_memory_overhead_is_bounded(monkeypatch):
    monkeypatch.setattr("curvekin.algorithms.parallel.get_cpu_count", lambda: 2)
    series = make_random_walks(2000, 8, 8)
    compute_pairwise_distances(series[:2])
    assert (
        measure_peak_bytes(lambda: compute_pairwise_distances(series, 1))
        < 1.25 * 8 * len(series) ** 2
    )


def test_progress_is_monotonic_and_can_cancel():
    series, fractions = make_random_walks(600, 10, 10), []
    compute_pairwise_distances(series, progress=fractions.append)
    assert len(fractions) > 2
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def raise_cancellation(_fraction):
        raise InterruptedError

    with ThreadPoolExecutor(1) as pool, pytest.raises(InterruptedError):
        compute_pairwise_distances(series, executor=pool, progress=raise_cancellation)


@pytest.mark.parametrize("radius", [None, 0, 3])
@pytest.mark.parametrize("lengths", [(12, 30), (30, 12), (1, 5)])
def test_alignment_is_a_valid_path_with_the_dtw_cost(lengths, radius):
    first, second = (np.random.default_rng(length).normal(size=length) for length in lengths)
    distance, path = compute_alignment(first, second, radius)
    assert distance == pytest.approx(compute_pairwise_distances([first, second], radius)[0, 1])
    assert distance == pytest.approx(np.linalg.norm(first[path[:, 0]] - second[path[:, 1]]))
    assert {tuple(step) for step in np.diff(path, axis=0)} <= {(0, 1), (1, 0), (1, 1)}
    assert path[[0, -1]].tolist() == [[0, 0], [lengths[0] - 1, lengths[1] - 1]]


def compute_naive_matrix(series, radius):
    return np.array(
        [[compute_naive_distance(first, second, radius) for second in series] for first in series]
    )


@pytest.mark.parametrize("radius", [None, 0, np.int64(2)])
@pytest.mark.parametrize("convert", [np.array, pd.DataFrame, list, iter])
def test_distance_matrix_of_table_matches_naive_recurrence(convert, radius):
    series = make_random_walks(10, 7, 7)
    expected = compute_naive_matrix(series, radius)
    assert compute_distance_matrix(convert(series), radius) == pytest.approx(expected)


@pytest.mark.parametrize("radius", [None, 1])
@pytest.mark.parametrize(("convert", "lengths"), [(np.array, [6] * 9), (list, [1, 9, 4, 12])])
def test_multivariate_distance_matrix_is_mean_over_variables(convert, lengths, radius):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(length, 3)) for length in lengths]
    matrices = [
        compute_naive_matrix([table[:, variable] for table in series], radius)
        for variable in range(3)
    ]
    assert compute_distance_matrix(convert(series), radius) == pytest.approx(np.mean(matrices, 0))


def test_nan_padded_table_matches_unequal_length_series():
    series = make_random_walks(6, 2, 9)
    assert compute_distance_matrix(pd.DataFrame(map(pd.Series, series)), 1) == pytest.approx(
        compute_naive_matrix(series, 1)
    )
    assert compute_distance_matrix([]).shape == (0, 0)


@pytest.mark.parametrize(
    ("series", "radius", "error", "message"),
    [
        (np.ones(3), None, ValueError, r"series 0 .* got shape \(\)"),
        (np.ones((2, 3, 4, 5)), None, ValueError, r"series 0 .* got shape \(3, 4, 5\)"),
        ([[1], []], None, ValueError, "series 1 must be a non-empty array"),
        ([np.ones((4, 2)), np.ones((4, 3))], None, ValueError, "series 1 must have 2 .* got 3"),
        ([[[1, 2]], [[1, np.nan]]], None, ValueError, "series 1 is all NaN in variable 1"),
        ([[1], [np.inf]], None, ValueError, "series 1 must not contain infinite"),
        ([[1], [2]], -2, ValueError, "radius must be >= 0, got -2"),
        ([[1], [2]], 0.1, TypeError, "radius must be an integer .* got 0.1"),
    ],
)
def test_distance_matrix_error_names_the_invalid_input(series, radius, error, message):
    with pytest.raises(error, match=message):
        compute_distance_matrix(series, radius)
