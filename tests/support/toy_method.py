"""A minimal clustering method, which splits the subjects at the largest gaps in their levels."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.kmeans import compute_sampled_silhouettes
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import KCriterion, KSelection, select_k
from curvekin.analyses.clustering.model import FittedModel
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.validation.result import DistanceMatrices, ValidationInput
from curvekin.cohort.model import Cohort

_MAX_K = 5


@dataclass(frozen=True)
class GapModel(FittedModel):
    """The members' `levels`, and at each K the ratio of the last gap used to the next."""

    levels: FloatArray
    gap_ratios: dict[int, float]

    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        new_levels = cohort.compute_subject_means(clustering.problem.indicators[0])
        return _compute_memberships(self.levels, clustering.k, new_levels)

    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        sample = np.arange(len(self.levels))
        matrices = DistanceMatrices.from_features([self.levels[:, None]], clustering.labels, sample)
        return ValidationInput(sample, matrices, partial(_refit, self.levels, clustering.k), 12)

    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        criterion = KCriterion("gap-ratio", "gap_ratio_by_k", self.gap_ratios, "Gap ratio")
        return KSelection(
            (criterion,), "Automatic: the best gap ratio.", "K = {k} had the best gap ratio."
        )


def cluster_subjects(problem: ClusteringInput, _context: ExecutionContext) -> ClusteringResult:
    """Cluster the subjects by their level in the first indicator."""
    members = np.flatnonzero(~problem.build_subject_mask(problem.excluded))
    levels = problem.get_ranking_levels(members)
    gaps = np.sort(np.diff(np.sort(levels)))[::-1]
    gap_ratios = {1: 0.0} | {k: float(gaps[k - 2] / gaps[k - 1]) for k in range(2, _MAX_K + 1)}
    k, diagnostics = select_k(problem.settings.k, gap_ratios, len(members))
    partitions = np.array(
        [_compute_memberships(levels, count, levels).argmax(axis=1) for count in gap_ratios]
    )
    silhouettes = compute_sampled_silhouettes(levels[:, None], partitions, np.arange(len(levels)))
    return ClusteringResult(
        problem=problem,
        settings=replace(problem.settings, k=k),
        members=members,
        labels=partitions[k - 1],
        silhouettes=silhouettes[k - 1],
        silhouette_by_k=dict(enumerate(silhouettes.mean(axis=1).tolist(), start=1)),
        model=GapModel(levels, gap_ratios),
        excluded=problem.excluded,
        diagnostics=diagnostics,
    )


def _compute_memberships(fitted_levels: FloatArray, k: int, levels: FloatArray) -> FloatArray:
    ordered = np.sort(fitted_levels)
    gap_indices = np.argsort(-np.diff(ordered))[: k - 1]
    thresholds = (ordered[gap_indices] + ordered[gap_indices + 1]) / 2
    return np.eye(k)[(levels[:, None] < thresholds).sum(axis=1)]


def _refit(levels: FloatArray, k: int, sample_indices: IntArray, _seed: int) -> FloatArray:
    return _compute_memberships(levels[sample_indices], k, levels)
