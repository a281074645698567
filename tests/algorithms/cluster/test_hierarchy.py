from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import dendrogram, leaves_list, linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms.cluster.hierarchy import build_ward_tree, compute_dendrogram_layout
from curvekin.algorithms.cluster.ward import compute_ward_linkage

point_sets = st.builds(
    lambda seed, count: np.random.default_rng(seed).normal(size=(count, 3)),
    st.integers(0, 10_000),
    st.integers(2, 12),
)


def build_tree(points):
    return build_ward_tree(pdist(points), points[:, 0])


def iter_naive_ward_labels(points):
    """Yield the labels after each merge that minimizes the increase in inertia."""

    def compute_inertia(*clusters):
        members = points[np.isin(labels, clusters)]
        return ((members - members.mean(axis=0)) ** 2).sum()

    labels = np.arange(len(points))
    while pairs := list(combinations(np.unique(labels), 2)):
        merged, absorbed = min(
            pairs,
            key=lambda pair: (
                compute_inertia(*pair) - compute_inertia(pair[0]) - compute_inertia(pair[1])
            ),
        )
        labels = np.where(labels == absorbed, merged, labels)
        yield labels


def test_ward_linkage_matches_scipy_with_duplicates():
    points = np.random.default_rng(0).normal(size=(300, 3))
    distances = pdist(np.vstack((points, points[:40], points[:10])))
    np.testing.assert_allclose(
        compute_ward_linkage(distances), linkage(distances, "ward"), rtol=1e-9
    )


def test_non_finite_distances_raise():
    with pytest.raises(ValueError, match="finite"):
        compute_ward_linkage(np.array([1.0, np.nan, 2.0]))


@given(point_sets)
def test_cuts_match_naive_ward(points):
    tree = build_tree(points)
    for labels in iter_naive_ward_labels(points):
        assert adjusted_rand_score(tree.cut(len(set(labels))), labels) == 1


def test_tied_merges_give_exactly_k_clusters():
    tree = build_ward_tree(np.ones(15), np.zeros(6))
    assert [sorted(set(tree.cut(k))) for k in range(1, 7)] == [list(range(k)) for k in range(1, 7)]


def test_unique_leaf_count_ignores_duplicates():
    assert build_tree(np.array([[0.0], [0], [1], [1], [5]])).unique_leaf_count == 3


@given(point_sets)
def test_cut_height_crosses_k_branches(points):
    tree = build_tree(points)
    for k in range(1, len(points) + 1):
        assert 1 + (tree.linkage[:, 2] > tree.get_cut_height(k)).sum() == k


def test_leaves_are_ordered_by_decreasing_level():
    levels = np.array([1.0, 20, 2, 21, 9])
    assert levels[leaves_list(build_tree(levels[:, None]).linkage)].tolist() == [21, 20, 9, 2, 1]


@given(point_sets)
def test_layout_matches_scipy_dendrogram(points):
    tree = build_tree(points)
    layout, expected = compute_dendrogram_layout(tree, 100), dendrogram(tree.linkage, no_plot=True)
    corners = zip(
        (np.ravel(expected["icoord"]) - 5) / 10, np.ravel(expected["dcoord"]), strict=True
    )
    assert layout.tip_leaves.tolist() == expected["leaves"]
    assert set(corners) <= set(zip(layout.x, layout.y, strict=True))
    assert not (np.diff(layout.x) * np.diff(layout.y)).any(), "segments must be axis-aligned"


def test_layout_is_truncated_to_max_tips():
    tree = build_tree(np.random.default_rng(0).normal(size=(200, 2)))
    layout, tips = compute_dendrogram_layout(tree, 10), tree.cut(10)
    assert layout.tip_sizes.tolist() == np.bincount(tips)[tips[layout.tip_leaves]].tolist()
    assert layout.tip_sizes.sum() == 200
    assert layout.y.max() == pytest.approx(tree.linkage[-1, 2])


def test_elbow_ratio_peaks_at_true_cluster_count():
    points = np.random.default_rng(0).normal(np.arange(24) % 4 * 20, 1)[:, None]
    tree = build_ward_tree(pdist(points), np.zeros(24))
    assert [tree.get_split_height(k) for k in range(2, 26)] == [*tree.linkage[::-1, 2], 0]
    assert max(range(1, 25), key=tree.compute_elbow_ratio) == 4
