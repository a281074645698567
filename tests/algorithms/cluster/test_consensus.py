from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata
from sklearn.manifold import spectral_embedding

from curvekin.algorithms.cluster.consensus import (
    compute_average_ranks,
    compute_neighbor_overlap,
    compute_neighbor_support,
    compute_spectrum,
    fuse_views,
)
from curvekin.algorithms.cluster.consensus_views import (
    DistanceView,
    compute_view_distances,
    resample_series,
)
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.distances.minirocket import compute_dilation_features
from curvekin.algorithms.distances.msm import compute_msm_rows


def compute_naive_msm(x, y, split_merge_cost):
    def compute_cost(value, first, second):
        between = min(first, second) <= value <= max(first, second)
        return split_merge_cost + (0 if between else min(abs(value - first), abs(value - second)))

    costs = np.zeros((len(x), len(y)))
    for i, j in np.ndindex(costs.shape):
        candidates = (
            [abs(x[i] - y[j]) + (costs[i - 1, j - 1] if i else 0)] if (i > 0) == (j > 0) else []
        )
        candidates += [costs[i - 1, j] + compute_cost(x[i], x[i - 1], y[j])] if i else []
        candidates += [costs[i, j - 1] + compute_cost(y[j], y[j - 1], x[i])] if j else []
        costs[i, j] = min(candidates)
    return costs[-1, -1]


def compute_distances(view, series, progress=lambda _fraction: None):
    with ThreadPoolExecutor(2) as pool:
        return compute_view_distances(view, RaggedArray.from_series(series), pool, progress)


def make_random_walks(count, min_length, max_length):
    rng = np.random.default_rng(0)
    return [rng.normal(size=n).cumsum() for n in rng.integers(min_length, max_length + 1, count)]


@given(
    st.lists(st.lists(st.integers(-4, 4), min_size=1, max_size=7), min_size=1, max_size=11),
    st.sampled_from([0.0, 0.5, 1.0]),
)
def test_msm_matches_naive_recurrence(series, split_merge_cost):
    packed = RaggedArray.from_series(series)
    expected = [
        [compute_naive_msm(first, second, split_merge_cost) for second in series]
        for first in series
    ]
    assert (
        compute_msm_rows(packed.values, packed.offsets, split_merge_cost, 0, len(series)).tolist()
        == expected
    )


def test_msm_matches_aeon():
    series = [np.sin(np.arange(20.0)), np.cos(np.arange(20.0) / 2) * 2]
    assert compute_distances(DistanceView.MSM, series)[0] == pytest.approx(19.1386496)  # aeon 1.6.0


def test_row_chunks_are_assembled_in_pdist_order():
    series = make_random_walks(19, 9, 9)
    expected = [compute_naive_msm(*pair, 1.0) for pair in combinations(series, 2)]
    assert compute_distances(DistanceView.MSM, series) == pytest.approx(expected)


def test_cross_correlation_view_is_minimum_distance_over_lags():
    def compute_naive_distance(x, y):
        padded = np.pad(x, len(x))
        return min(np.linalg.norm(padded - np.pad(y, (lag, 24 - lag))) for lag in range(1, 24))

    series = [walk - walk.mean() for walk in make_random_walks(11, 12, 12)]
    expected = [compute_naive_distance(*pair) for pair in combinations(series, 2)]
    assert compute_distances(DistanceView.CROSS_CORRELATION, series) == pytest.approx(expected)


@pytest.mark.parametrize("dilation", [1, 3])
def test_minirocket_features_match_direct_convolution(dilation):
    table, quantiles = np.array(make_random_walks(6, 30, 30)), np.linspace(0, 0.99, 84)
    fractions = compute_dilation_features(table, dilation, quantiles).T
    for positive_taps, quantile, result in zip(
        combinations(range(9), 3), quantiles, fractions, strict=True
    ):
        weights = np.zeros(8 * dilation + 1)
        weights[::dilation] = [2 if tap in positive_taps else -1 for tap in range(9)]
        responses = np.array([np.correlate(row, weights, "same") for row in table])
        bias = np.sort(responses.ravel())[int(quantile * responses.size)]
        assert result == pytest.approx((responses > bias + 1e-9).mean(axis=1))


@given(st.integers(1, 12), st.integers(1, 12))
def test_resampling_interpolates_up_and_averages_down(old_length, new_length):
    [series] = make_random_walks(1, old_length, old_length)
    expected = series.repeat(new_length).reshape(new_length, old_length).mean(axis=1)
    if new_length >= old_length:
        expected = np.interp(np.linspace(0, old_length - 1, new_length), range(old_length), series)
    assert resample_series(RaggedArray.from_series([series]), np.array([new_length]))[
        0
    ] == pytest.approx(expected)


@pytest.mark.parametrize("view", DistanceView)
def test_view_accepts_unequal_lengths_and_is_order_invariant(view):
    series = [*make_random_walks(12, 1, 300), np.zeros(5), np.zeros(5)]
    forward = squareform(compute_distances(view, series))
    assert squareform(compute_distances(view, series[::-1]))[::-1, ::-1] == pytest.approx(forward)
    assert forward[-1, -2] == 0
    assert (forward[0, 1:] > 0).all()


@pytest.mark.parametrize("view", DistanceView)
def test_view_reports_progress_and_can_be_cancelled(view):
    fractions = []
    compute_distances(view, make_random_walks(20, 30, 30), fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    with pytest.raises(ZeroDivisionError):
        compute_distances(view, make_random_walks(20, 30, 30), lambda fraction: fraction / 0)


def test_average_ranks_match_scipy():
    table = np.random.default_rng(0).integers(0, 5, (6, 9)).astype(float)
    assert np.array_equal(compute_average_ranks(table), rankdata(table, axis=1) - 1)


def test_spectral_embedding_matches_scikit_learn():
    fused = fuse_views([pdist(np.random.default_rng(0).normal(size=(30, 2)))], 30)
    expected = spectral_embedding(fused.affinity, n_components=4, drop_first=False, random_state=0)
    actual = compute_spectrum(fused, 3).eigenvectors / np.sqrt(fused.affinity.sum(axis=1))[:, None]
    assert abs(actual) == pytest.approx(abs(expected), abs=1e-6)


def test_informative_views_dominate_noise_views_of_any_scale():
    rng, true_labels = np.random.default_rng(0), np.arange(60) % 3
    informative_views = [pdist(rng.normal(8 * true_labels, 1)[:, None]) for _ in range(2)]
    fused = fuse_views(
        [*informative_views, *(1e6 * pdist(rng.normal(size=(60, 3))) for _ in range(3))], 60
    )
    result = compute_spectrum(fused, 10)
    assert result.build_tree(3, -true_labels.astype(float)).cut(3).tolist() == true_labels.tolist()
    assert max(range(2, 11), key=result.compute_eigengap) == 3
    support, overlap = (
        compute_neighbor_support(fused.neighbors, true_labels).mean(axis=1),
        compute_neighbor_overlap(fused.neighbors),
    )
    assert support[:2].tolist() == [1, 1]
    assert (support[2:] < 0.5).all()
    assert overlap[0, 0] == 1 > overlap[0, 1] > overlap[0, 2]
