"""Agreement between two partitions of the same subjects."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import BoolArray, IntArray
from curvekin.algorithms.validation.metrics import (
    compute_adjusted_rand_index,
    compute_contingency_table,
    match_clusters,
)


@dataclass(frozen=True)
class PartitionAgreement:
    """Two partitions, their contingency table and the one-to-one matching of their clusters.

    `matched_clusters[i]` is the second partition's cluster that is matched to cluster `i` of the
    first, or -1. `adjusted_rand_index` is NaN for fewer than two subjects.
    """

    first_labels: IntArray
    second_labels: IntArray
    contingency_table: IntArray
    matched_clusters: IntArray
    adjusted_rand_index: float

    @property
    def inverse_matches(self) -> IntArray:
        """For each second cluster, its matched first cluster, or else an unused label."""
        first_k, matches = len(self.matched_clusters), np.full(self.contingency_table.shape[1], -1)
        matches[self.matched_clusters[self.matched_clusters >= 0]] = np.flatnonzero(
            self.matched_clusters >= 0
        )
        return np.where(matches >= 0, matches, first_k - 1 + np.cumsum(matches < 0))

    @property
    def reassigned_mask(self) -> BoolArray:
        """Whether each subject's second cluster differs from the match of its first cluster."""
        return np.asarray(self.matched_clusters[self.first_labels] != self.second_labels)


def compare_partitions(
    first_labels: IntArray, second_labels: IntArray, cluster_counts: tuple[int, int]
) -> PartitionAgreement:
    """Match the clusters of two partitions, which have `cluster_counts` clusters."""
    table = compute_contingency_table(first_labels, second_labels, shape=cluster_counts)
    rand_index = compute_adjusted_rand_index(table) if len(first_labels) > 1 else np.nan
    return PartitionAgreement(first_labels, second_labels, table, match_clusters(table), rand_index)
