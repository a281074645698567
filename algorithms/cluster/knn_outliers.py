"""k-nearest-neighbor detection of outliers that would become singleton clusters."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.distances import pairwise

# Use the second neighbor, so that an outlier and its retest do not mask each other.
_NEIGHBOR_RANK = 2
_MEDIAN_DISTANCE_FACTOR = 3.0
_NEIGHBOR_DISTANCE_FACTOR = 2.0
_MIN_SUBJECTS = 8
_MAX_OUTLIER_FRACTION = 0.1


def compute_isolation_scores(condensed: FloatArray) -> FloatArray:
    """Return each outlier's kNN distance relative to the cohort median, and 0 for inliers.

    The kNN distance is the distance to the second nearest neighbor. An outlier's exceeds three
    times the cohort median, twice the smaller kNN distance of its neighbors, and the median
    pairwise distance. Members of a diffuse cluster, or of a cluster of three, are therefore
    inliers. At most 10% of subjects are flagged.
    """
    subject_count = pairwise.count_subjects(condensed)
    if subject_count < _MIN_SUBJECTS:
        return np.zeros(subject_count)
    neighbors, knn_distance_chunks, median_distances = [], [], []
    for chunk in pairwise.iter_row_chunks(condensed):
        median_distances.append(
            np.partition(chunk, subject_count // 2, axis=1)[:, subject_count // 2].copy()
        )
        rows, nearest = np.arange(len(chunk)), []
        # The first match is the subject itself or a duplicate.
        for _ in range(_NEIGHBOR_RANK + 1):
            nearest.append(chunk.argmin(axis=1))
            knn_distances, chunk[rows, nearest[-1]] = chunk[rows, nearest[-1]], np.inf
        neighbors.append(np.transpose(nearest[1:]))
        knn_distance_chunks.append(knn_distances)
    knn_distances = np.concatenate(knn_distance_chunks)
    median_knn_distance = np.median(knn_distances)
    if not median_knn_distance:
        return np.zeros(subject_count)
    is_isolated = (
        (knn_distances > _MEDIAN_DISTANCE_FACTOR * median_knn_distance)
        & (
            knn_distances
            > _NEIGHBOR_DISTANCE_FACTOR * knn_distances[np.concatenate(neighbors)].min(axis=1)
        )
        & (knn_distances > np.median(np.concatenate(median_distances)))
        & (
            knn_distances
            > np.sort(knn_distances)[-max(1, int(_MAX_OUTLIER_FRACTION * subject_count)) - 1]
        )
    )
    return np.where(is_isolated, knn_distances / median_knn_distance, 0.0)
