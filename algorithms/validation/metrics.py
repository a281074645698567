"""Clustering metrics: adjusted Rand index, cluster matching and silhouettes."""

from collections.abc import Iterable

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray


def compute_contingency_table(
    first_labels: IntArray, second_labels: IntArray, *, shape: tuple[int, int] | None = None
) -> IntArray:
    """Count subjects by `[first label, second label]`."""
    table = np.zeros(shape or (first_labels.max() + 1, second_labels.max() + 1), dtype=np.int64)
    np.add.at(table, (first_labels, second_labels), 1)
    return table


def compute_adjusted_rand_index(table: IntArray) -> float:
    """Compute Hubert and Arabie's index from a contingency table: 1 if identical, 0 by chance.

    Callers already have the table. Importing `sklearn.metrics` for `adjusted_rand_score` would add
    0.5 s to commands that do not otherwise use scikit-learn.

    >>> compute_adjusted_rand_index(np.array([[0, 2], [2, 0]]))
    1.0
    """

    def count_pairs(counts: IntArray | FloatArray) -> float:
        return float((counts * (counts - 1.0)).sum() / 2)

    row_pairs, column_pairs = count_pairs(table.sum(axis=1)), count_pairs(table.sum(axis=0))
    expected = row_pairs * column_pairs / max(count_pairs(table.sum(keepdims=True)), 1)
    maximum = (row_pairs + column_pairs) / 2
    return (count_pairs(table) - expected) / (maximum - expected) if maximum > expected else 1.0


def match_clusters(table: IntArray) -> IntArray:
    """Return each row's column in the maximum-weight matching of `table`, or -1 if unmatched.

    >>> match_clusters(np.array([[1, 5], [2, 0], [4, 0]]))
    array([ 1, -1,  0])
    """
    from scipy.optimize import linear_sum_assignment  # deferred: slow import

    rows, columns = linear_sum_assignment(table, maximize=True)
    matches = np.full(len(table), -1, dtype=np.int64)
    matches[rows] = columns
    return matches


def count_matched_subjects(table: IntArray) -> int:
    """Count the subjects whose two clusters correspond under `match_clusters`."""
    return int(table[match_clusters(table)[:, None] == np.arange(table.shape[1])].sum())


def compute_silhouettes(
    distance_chunks: Iterable[FloatArray],
    partitions: IntArray,
    column_indices: IntArray | None = None,
) -> FloatArray:
    """Compute Rousseeuw's silhouette, (b - a) / max(a, b), as `[partition, subject]`.

    a is the mean distance to the rest of the subject's cluster, and b to the nearest other cluster.
    Singletons score 0, since 1 would reward splitting noise into singletons.

    `distance_chunks` are consecutive rows of the distance matrix. Unlike scikit-learn's
    `silhouette_samples`, one pass serves all partitions. If the columns are a sample of the
    subjects, `column_indices` lists them.

    >>> distances = np.array([[0.0, 1, 4], [1, 0, 2], [4, 2, 0]])
    >>> compute_silhouettes([distances], np.array([[0, 0, 1]]))
    array([[0.75, 0.5 , 0.  ]])
    """
    all_indices = np.arange(partitions.shape[1])
    column_indices = all_indices if column_indices is None else column_indices
    memberships = [np.eye(labels.max() + 1)[labels[column_indices]] for labels in partitions]
    stacked = np.hstack(memberships)
    # Nested partitions are unions of a few common cells, which are cheaper to sum over.
    cells, cell_indices = np.unique(
        partitions[:, column_indices], axis=1, return_index=True, return_inverse=True
    )[1:]
    if len(cells) < stacked.shape[1]:
        cell_indicators = np.eye(len(cells))[cell_indices]
        sums = np.vstack([chunk @ cell_indicators for chunk in distance_chunks]) @ stacked[cells]
    else:
        sums = np.vstack([chunk @ stacked for chunk in distance_chunks])
    ends = np.cumsum([membership.shape[1] for membership in memberships])
    is_column = np.isin(all_indices, column_indices)
    scores = np.zeros(partitions.shape)
    for row, cluster_sums in enumerate(np.split(sums, ends[:-1], axis=1)):
        labels, sizes = partitions[row], memberships[row].sum(axis=0)
        other_member_counts = sizes[labels] - is_column
        intra_distances = cluster_sums[all_indices, labels] / np.maximum(other_member_counts, 1)
        means = np.where(sizes > 0, cluster_sums / np.maximum(sizes, 1), np.inf)
        means[all_indices, labels] = np.inf
        nearest_distances = means.min(axis=1)
        is_defined = (
            (other_member_counts > 0)
            & np.isfinite(nearest_distances)
            & (np.maximum(intra_distances, nearest_distances) > 0)
        )
        scores[row, is_defined] = (nearest_distances - intra_distances)[is_defined] / np.maximum(
            intra_distances, nearest_distances
        )[is_defined]
    return scores
