"""Ward hierarchical clustering of precomputed distances: tree, cuts and dendrogram layout."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.ward import compute_ward_linkage


@dataclass(frozen=True)
class LinkageTree:
    """A binary cluster tree, stored as a SciPy `linkage` matrix."""

    linkage: FloatArray

    @property
    def leaf_count(self) -> int:
        return len(self.linkage) + 1

    @property
    def unique_leaf_count(self) -> int:
        """The maximum number of clusters that does not split identical leaves."""
        return 1 + int(np.count_nonzero(self.linkage[:, 2]))

    def cut(self, k: int) -> IntArray:
        """Return zero-based labels for exactly `k` clusters, even if merge heights tie."""
        if k == self.leaf_count:
            return np.arange(k)
        order = np.arange(len(self.linkage), dtype=np.float64)
        labels = fcluster(self.linkage, len(order) - k, "monocrit", monocrit=order)
        return labels.astype(np.int64) - 1

    def get_cut_height(self, k: int) -> float:
        """Return the midpoint of the range of heights that gives `k` clusters."""
        heights = np.concatenate(([0.0], self.linkage[:, 2], [1.1 * self.linkage[-1, 2]]))
        return float(heights[-k - 1 :][:2].mean())

    def get_split_height(self, k: int) -> float:
        """Return the height of the merge from `k` >= 2 clusters to `k - 1`, for a scree plot."""
        return float(self.linkage[1 - k, 2]) if k <= self.leaf_count else 0.0

    def compute_elbow_ratio(self, k: int) -> float:
        """Return the ratio of split heights `k` and `k + 1`, or 0 if clusters average under two."""
        if k < 2 or k > max(2, self.leaf_count // 2):
            return 0.0
        next_height = self.get_split_height(k + 1)
        return self.get_split_height(k) / next_height if next_height else np.inf

    @property
    def leaf_order(self) -> IntArray:
        return leaves_list(self.linkage).astype(np.int64)


@dataclass(frozen=True)
class DendrogramLayout:
    """Coordinates of a truncated dendrogram with tips at x = 0, 1, 2, ...

    `tip_leaves` holds one representative leaf per tip. `x` and `y` form one polyline in which every
    subtree is contiguous. Point `i` belongs to linkage row `merge_indices[i]`, an ancestor of leaf
    `leaf_indices[i]`.
    """

    tip_leaves: IntArray
    tip_sizes: IntArray
    x: FloatArray
    y: FloatArray
    merge_indices: IntArray
    leaf_indices: IntArray


def build_ward_tree(condensed: FloatArray, levels: FloatArray) -> LinkageTree:
    """Build a Ward tree, putting the child with the higher mean of `levels` first at each merge.

    >>> build_ward_tree(np.array([1.0, 9.0, 8.0]), np.arange(3.0)).cut(2)
    array([0, 0, 1])
    """
    linkage = compute_ward_linkage(condensed)
    level_sums, sizes = levels.tolist(), [1] * len(levels)
    for row, (left, right) in enumerate(linkage[:, :2].astype(int).tolist()):
        if level_sums[left] / sizes[left] < level_sums[right] / sizes[right]:
            linkage[row, :2] = right, left
        level_sums.append(level_sums[left] + level_sums[right])
        sizes.append(sizes[left] + sizes[right])
    return LinkageTree(linkage)


def compute_dendrogram_layout(tree: LinkageTree, max_tips: int) -> DendrogramLayout:
    """Lay out the top of `tree`, truncated to at most `max_tips` tips."""
    tip_count = min(max_tips, tree.leaf_count)
    tip_labels = tree.cut(tip_count)
    order = tree.leaf_order
    is_tip_start = np.diff(tip_labels[order], prepend=-1) != 0
    x = np.empty(tree.leaf_count)
    x[order] = np.cumsum(is_tip_start) - 1
    xs, ys, leaves = x.tolist(), [0.0] * tree.leaf_count, list(range(tree.leaf_count))
    children = tree.linkage[:, :2].astype(int).tolist()
    collapsed_count = tree.leaf_count - tip_count
    for row, (left, right) in enumerate(children):
        xs.append((xs[left] + xs[right]) / 2)
        ys.append(float(tree.linkage[row, 2]) if row >= collapsed_count else 0.0)
        leaves.append(leaves[left])

    def trace_branch(node: int) -> Iterator[tuple[float, float, int, int]]:
        row = node - tree.leaf_count
        if row < collapsed_count:
            return
        yield xs[node], ys[node], row, leaves[node]
        for child in children[row]:
            corner, endpoint = ((xs[child], y, row, leaves[node]) for y in (ys[node], ys[child]))
            yield from (corner, endpoint, *trace_branch(child), endpoint, corner)
        yield xs[node], ys[node], row, leaves[node]

    points = np.array(list(trace_branch(len(xs) - 1))).T
    return DendrogramLayout(
        tip_leaves=order[is_tip_start],
        tip_sizes=np.diff(np.flatnonzero(is_tip_start), append=tree.leaf_count),
        x=points[0],
        y=points[1],
        merge_indices=points[2].astype(np.int64),
        leaf_indices=points[3].astype(np.int64),
    )
