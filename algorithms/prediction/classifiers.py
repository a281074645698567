"""Nearest-neighbor and nearest-centroid classifiers with calibrated probabilities."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from curvekin.algorithms._typing import FloatArray, IntArray

_NEIGHBOR_COUNT = 3
_MIN_DISTANCE, _MAX_DISTANCE = 1e-12, 1e100
_EXPONENT_GRID = np.geomspace(0.5, 200, 60)


def predict_from_neighbors(
    member_distances: FloatArray, labels: IntArray, query_distances: FloatArray
) -> FloatArray:
    """Predict probabilities `[query, cluster]` from distances to the nearest members.

    `member_distances` is `[member, member]` and `query_distances` is `[query, member]`. The
    distance to a cluster is a power mean over its three nearest members, dominated by the nearest.
    A duplicate of a member therefore gets that member's label, whatever the cluster's shape.
    """
    leave_one_out_distances = member_distances + np.diag(np.full(len(member_distances), np.inf))
    return _calibrate_probabilities(
        _compute_knn_distances(leave_one_out_distances, labels),
        labels,
        _compute_knn_distances(query_distances, labels),
    )


def predict_from_centroids(
    member_rows: FloatArray, labels: IntArray, query_rows: FloatArray
) -> FloatArray:
    """Predict probabilities `[query, cluster]` from Euclidean distances to the centroids."""
    centers = [member_rows[labels == cluster].mean(axis=0) for cluster in range(labels.max() + 1)]
    return _calibrate_probabilities(cdist(member_rows, centers), labels, cdist(query_rows, centers))


def _compute_knn_distances(distances: FloatArray, labels: IntArray) -> FloatArray:
    """Return the power mean (order -2) of the nearest members' distances, as `[row, cluster]`.

    >>> _compute_knn_distances(np.array([[1.0, 1, 1, 9, 4]]), np.array([0, 0, 0, 0, 1]))
    array([[1., 4.]])
    """
    inverse_squares = distances.clip(_MIN_DISTANCE, _MAX_DISTANCE) ** -2.0
    nearest = (
        np.sort(inverse_squares[:, labels == cluster], axis=1)[:, -_NEIGHBOR_COUNT:]
        for cluster in range(labels.max() + 1)
    )
    return np.column_stack([values.mean(axis=1) for values in nearest]) ** -0.5


def _calibrate_probabilities(
    member_distances: FloatArray, labels: IntArray, query_distances: FloatArray
) -> FloatArray:
    """Return probabilities proportional to distance ** -p, with p fitted to the members' labels.

    Labels are smoothed (Platt 1999); otherwise separable clusters would make p infinite. Singleton
    clusters are excluded from the fit.
    """
    non_singleton_mask = np.bincount(labels)[labels] > 1
    log_distances, k = (
        np.log(member_distances[non_singleton_mask].clip(_MIN_DISTANCE)),
        member_distances.shape[1],
    )
    label_mask = np.eye(k, dtype=bool)[labels[non_singleton_mask]]
    runner_up, smoothing = (
        np.eye(k)[np.where(label_mask, np.inf, log_distances).argmin(axis=1)],
        1 / (len(log_distances) + 2),
    )
    targets = (1 - smoothing) * label_mask + smoothing * runner_up
    log_likelihoods = [
        (targets * log_softmax(-exponent * log_distances, axis=1)).sum()
        for exponent in _EXPONENT_GRID
    ]
    return softmax(
        -_EXPONENT_GRID[np.argmax(log_likelihoods)] * np.log(query_distances.clip(_MIN_DISTANCE)),
        axis=1,
    )
