"""Ward linkage by the nearest-neighbor chain algorithm (Müllner 2011).

SciPy's `linkage` gives the same result but holds the GIL, which blocks all other server threads for
seconds on a large cohort.
"""

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.distances.pairwise import compute_condensed_index, count_subjects
from curvekin.algorithms.numba_cache import compile_kernel


def compute_ward_linkage(condensed: FloatArray) -> FloatArray:
    """Return the SciPy linkage matrix: rows of two child nodes, height and leaf count."""
    subject_count, squared_distances = (
        count_subjects(condensed),
        np.square(condensed, dtype=np.float64),
    )
    if not np.isfinite(squared_distances.sum()):
        raise ValueError("condensed distances must be finite")
    pairs, heights = np.empty((subject_count - 1, 2), np.int64), np.empty(subject_count - 1)
    _run_nearest_neighbor_chain(
        squared_distances,
        np.arange(subject_count),
        np.ones(subject_count),
        np.empty(subject_count, np.int64),
        pairs,
        heights,
    )
    order = np.argsort(heights, kind="stable")
    parents, sizes, merges = list(range(2 * subject_count - 1)), [1] * subject_count, []

    def find_root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for pair, height in zip(pairs[order].tolist(), np.sqrt(heights[order]).tolist(), strict=True):
        left, right = sorted(map(find_root, pair))
        parents[left] = parents[right] = len(sizes)
        sizes.append(sizes[left] + sizes[right])
        merges.append((left, right, height, sizes[-1]))
    return np.array(merges, dtype=np.float64).reshape(-1, 4)


@compile_kernel(error_model="numpy")
def _run_nearest_neighbor_chain(
    squared_distances: FloatArray,
    active_clusters: IntArray,
    sizes: FloatArray,
    chain: IntArray,
    pairs: IntArray,
    heights: FloatArray,
) -> None:
    """Write each merge's two representative leaves to `pairs` and squared height to `heights`."""
    subject_count, chain_length = len(active_clusters), 0
    for merge in range(subject_count - 1):
        if not chain_length:
            chain[0], chain_length = active_clusters[0], 1
        while True:
            # Ties go to the previous chain element; otherwise the chain could cycle.
            tip, previous, min_distance = chain[chain_length - 1], -1, np.inf
            if chain_length > 1:
                previous = chain[chain_length - 2]
                min_distance = squared_distances[
                    compute_condensed_index(tip, previous, subject_count)
                ]
            nearest = previous
            for position in range(subject_count - merge):
                other = active_clusters[position]
                if (
                    other != tip
                    and squared_distances[compute_condensed_index(tip, other, subject_count)]
                    < min_distance
                ):
                    nearest, min_distance = (
                        other,
                        squared_distances[compute_condensed_index(tip, other, subject_count)],
                    )
            if nearest == previous:
                break
            chain[chain_length], chain_length = nearest, chain_length + 1
        absorbed, merged = (tip, previous) if tip < previous else (previous, tip)
        pairs[merge, 0], pairs[merge, 1], heights[merge] = absorbed, merged, min_distance
        chain_length, remaining = chain_length - 2, 0
        for position in range(subject_count - merge):
            other = active_clusters[position]
            if other == absorbed:
                continue
            active_clusters[remaining], remaining = other, remaining + 1
            if other != merged:
                other_size, index = (
                    sizes[other],
                    compute_condensed_index(other, merged, subject_count),
                )
                total = (other_size + sizes[absorbed]) * squared_distances[
                    compute_condensed_index(other, absorbed, subject_count)
                ]
                total += (other_size + sizes[merged]) * squared_distances[
                    index
                ] - other_size * min_distance
                squared_distances[index] = total / (other_size + sizes[absorbed] + sizes[merged])
        sizes[merged] += sizes[absorbed]
