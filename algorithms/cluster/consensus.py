"""Multi-view spectral clustering on a rank-based affinity.

Each view (a distance matrix) contributes the affinity exp(-rank / bandwidth). Ranks put all views
on one scale and limit the influence of outliers and dense regions.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.hierarchy import LinkageTree, build_ward_tree
from curvekin.algorithms.numba_cache import compile_kernel

_BANDWIDTH_FACTOR = 0.6
_DISTANCE_DECIMALS = 9
# Regularizes eigengap ratios: clusters with smaller Laplacian eigenvalues are all well separated.
_EIGENVALUE_OFFSET = 0.03


@dataclass(frozen=True)
class FusedViews:
    """The summed `affinity[subject, subject]` of several views.

    `distances` is the condensed mean of the views, each divided by its mean. `neighbors[view,
    subject]` holds the indices of the nearest neighbors.
    """

    affinity: FloatArray
    distances: FloatArray
    neighbors: IntArray


@dataclass(frozen=True)
class LaplacianSpectrum:
    """The smallest eigenvalues of the normalized Laplacian, with eigenvectors as columns."""

    eigenvectors: FloatArray
    laplacian_eigenvalues: FloatArray
    unique_subject_count: int

    def compute_eigengap(self, k: int) -> float:
        """Return the regularized ratio of Laplacian eigenvalue `k + 1` to eigenvalue `k`."""
        eigenvalues = self.laplacian_eigenvalues[k - 1 : k + 1] + _EIGENVALUE_OFFSET
        return float(eigenvalues[-1] / eigenvalues[0])

    def build_tree(self, k: int, levels: FloatArray) -> LinkageTree:
        """Build a Ward tree on the row-normalized first `max(k, 2)` eigenvectors."""
        leading = self.eigenvectors[:, : max(k, 2)]
        norms = np.linalg.norm(leading, axis=1, keepdims=True)
        return build_ward_tree(pdist(leading / np.where(norms, norms, 1)), levels)


def fuse_views(views: Iterable[FloatArray], subject_count: int) -> FusedViews:
    """Combine condensed distance matrices, holding one view in memory at a time."""
    bandwidth = _BANDWIDTH_FACTOR * math.sqrt(subject_count)
    affinity, distance_sum = (
        np.zeros((subject_count, subject_count)),
        np.zeros(subject_count * (subject_count - 1) // 2),
    )
    neighbors = []
    for view in views:
        distances = view.round(_DISTANCE_DECIMALS)
        distance_sum += distances / (distances.mean() or 1)
        ranks = compute_average_ranks(squareform(distances))
        np.fill_diagonal(ranks, np.inf)
        affinity += np.exp(-ranks / bandwidth)
        neighbor_count = math.ceil(bandwidth)
        neighbors.append(
            np.argpartition(ranks, neighbor_count - 1, axis=1)[:, :neighbor_count].copy()
        )
    return FusedViews(affinity + affinity.T, distance_sum / len(neighbors), np.array(neighbors))


def compute_average_ranks(matrix: FloatArray) -> FloatArray:
    """Return zero-based ranks within rows. Ties are averaged, so subject order has no effect.

    This runs for every view in every stability resample. `scipy.stats.rankdata` is 3 to 6 times
    slower (11 against 2.3 ms for 333 subjects) and takes 0.3 s to import.

    >>> compute_average_ranks(np.array([[0.0, 5, 2, 5]]))
    array([[0. , 2.5, 1. , 2.5]])
    """
    return _assign_average_ranks(matrix, np.argsort(matrix, axis=1))


@compile_kernel()
def _assign_average_ranks(matrix: FloatArray, sort_indices: IntArray) -> FloatArray:
    ranks = np.empty_like(matrix)
    for row, order in enumerate(sort_indices):
        start = 0
        for end in range(1, len(order) + 1):
            if end == len(order) or matrix[row, order[end]] != matrix[row, order[start]]:
                for tied in range(start, end):
                    ranks[row, order[tied]] = (start + end - 1) / 2
                start = end
    return ranks


def compute_spectrum(fused_views: FusedViews, max_clusters: int) -> LaplacianSpectrum:
    """Compute the spectral embedding of Ng, Jordan and Weiss. Duplicates get identical rows."""
    weights = fused_views.affinity.sum(axis=1) ** -0.5
    # Partial eigensolvers can fail when many subjects are identical.
    eigenvalues, eigenvectors = np.linalg.eigh(fused_views.affinity * np.outer(weights, weights))
    leading = slice(-1, -max_clusters - 2, -1)
    first_duplicate = (squareform(fused_views.distances) == 0).argmax(axis=1)
    return LaplacianSpectrum(
        eigenvectors[first_duplicate, leading],
        1 - eigenvalues[leading],
        len(np.unique(first_duplicate)),
    )


def compute_neighbor_support(neighbors: IntArray, labels: IntArray) -> FloatArray:
    """Return the fraction of each subject's neighbors in its cluster, as `[view, subject]`.

    The denominator is capped at the number of other members of the cluster.
    """
    other_member_counts = np.bincount(labels)[labels] - 1
    same_cluster_counts = (labels[neighbors] == labels[:, None]).sum(axis=2)
    return same_cluster_counts / np.clip(other_member_counts, 1, neighbors.shape[2])


def compute_neighbor_overlap(neighbors: IntArray) -> FloatArray:
    """Return the mean fraction of neighbors common to two views, as `[view, view]`."""
    return np.array(
        [
            [(first[:, :, None] == second[:, None]).any(axis=2).mean() for second in neighbors]
            for first in neighbors
        ]
    )
