"""Cluster-wise stability under subsampling, by Jaccard similarity (Hennig 2007)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.blas_threads import limit_blas_threads

# Takes sample indices and a seed, and returns memberships `[subject, cluster]` for all subjects.
RefitFunction = Callable[[IntArray, int], FloatArray]

# Close to the fraction of distinct subjects in a bootstrap sample
_SUBSAMPLE_FRACTION = 2 / 3


@dataclass(frozen=True)
class StabilityAccumulator:
    """Per-cluster and per-subject sums over resamples, with the counts that contributed."""

    jaccard_sums: FloatArray
    cluster_counts: FloatArray
    membership_sums: FloatArray
    subject_counts: FloatArray

    def __add__(self, other: StabilityAccumulator) -> StabilityAccumulator:
        return StabilityAccumulator(
            *map(np.add, vars(self).values(), vars(other).values(), strict=True)
        )

    @property
    def stability(self) -> FloatArray:
        """Each cluster's mean Jaccard similarity to its match, or NaN if never sampled."""
        return self.jaccard_sums / np.where(self.cluster_counts, self.cluster_counts, np.nan)

    @property
    def confidence(self) -> FloatArray:
        """Each subject's mean membership in the cluster matched to its original cluster."""
        return self.membership_sums / np.where(self.subject_counts, self.subject_counts, np.nan)


@limit_blas_threads()
def accumulate_stability(
    refit: RefitFunction, labels: IntArray, candidate_indices: IntArray, seeds: range
) -> StabilityAccumulator:
    """Refit on one subsample of `candidate_indices` per seed, and sum the agreement with `labels`.

    A candidate is evaluated only when sampled; other subjects are evaluated in every resample.
    """
    from scipy.optimize import linear_sum_assignment  # deferred: slow import

    indicators = np.eye(labels.max() + 1)[labels]
    accumulator = StabilityAccumulator(
        *np.zeros((2, indicators.shape[1])), *np.zeros((2, len(labels)))
    )
    non_candidate_mask = ~np.isin(np.arange(len(labels)), candidate_indices)
    for seed in seeds:
        size = math.ceil(_SUBSAMPLE_FRACTION * len(candidate_indices))
        sample_indices = np.sort(
            np.random.default_rng(seed).choice(candidate_indices, size, replace=False)
        )
        memberships = refit(sample_indices, seed)
        refit_indicators = np.eye(memberships.shape[1])[memberships[sample_indices].argmax(axis=1)]
        intersections, sizes = (
            indicators[sample_indices].T @ refit_indicators,
            indicators[sample_indices].sum(axis=0),
        )
        jaccard = intersections / np.maximum(
            sizes[:, None] + refit_indicators.sum(axis=0) - intersections, 1
        )
        # Match one to one, so that two merged clusters do not both count as recovered.
        matching = np.zeros_like(jaccard)
        matching[linear_sum_assignment(jaccard, maximize=True)] = 1
        evaluated_mask = non_candidate_mask | np.isin(np.arange(len(labels)), sample_indices)
        matched_memberships = (memberships * matching[labels]).sum(axis=1) * evaluated_mask
        accumulator += StabilityAccumulator(
            (jaccard * matching).sum(axis=1),
            np.sign(sizes),
            matched_memberships,
            evaluated_mask.astype(float),
        )
    return accumulator
