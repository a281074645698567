"""Subsampling of the members that new subjects are compared with."""

import numpy as np

from curvekin.algorithms._typing import IntArray
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.result import ClusteringResult

_MIN_REFERENCES_PER_CLUSTER = 10


def select_references(clustering: ClusteringResult, target_count: int) -> IntArray:
    """Select about `target_count` member indices, stratified by cluster and by level."""
    by_level = np.argsort(clustering.problem.get_ranking_levels(clustering.members), kind="stable")
    selected = []
    for cluster, size in enumerate(clustering.sizes.tolist()):
        sample_size = max(-(-target_count * size // len(by_level)), _MIN_REFERENCES_PER_CLUSTER)
        selected.append(
            by_level[clustering.labels[by_level] == cluster][
                select_stratified_indices(size, sample_size)
            ]
        )
    return np.sort(np.concatenate(selected))
