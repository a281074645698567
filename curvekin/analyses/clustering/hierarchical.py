"""Partitions at every K from pairwise distances, for the methods that cut a linkage tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import override

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.hierarchy import LinkageTree, build_ward_tree
from curvekin.algorithms.cluster.knn_outliers import compute_isolation_scores
from curvekin.algorithms.distances import pairwise
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.validation.metrics import compute_silhouettes
from curvekin.algorithms.validation.refit import Landmarks, refit_ward
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.eligibility import EligibleSubjects
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    select_k,
)
from curvekin.analyses.clustering.model import FittedModel
from curvekin.analyses.clustering.result import (
    ClusteringResult,
    relabel_by_mean,
)
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.settings.schema import MAX_CLUSTERS
from curvekin.analyses.validation.result import (
    VALIDATION_SAMPLE_SIZE,
    DistanceMatrices,
    ValidationInput,
)
from curvekin.cohort.errors import N_, Diagnostic

_RESAMPLE_COUNT = 100
# Distances below this, in standard deviations, are rounding error and are set to zero.
_NEGLIGIBLE_DISTANCE = 1e-9


@dataclass(frozen=True)
class TreeModel(FittedModel):
    """Base class of the models that cut a linkage `tree`, whose leaves are the members."""

    tree: LinkageTree
    landmarks: Landmarks

    @override
    def get_tree(self) -> LinkageTree:
        return self.tree

    @override
    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        sample = self.landmarks.indices
        return ValidationInput(
            sample,
            DistanceMatrices([self.landmarks.distances], clustering.labels[sample]),
            partial(refit_ward, self.landmarks, clustering.fitted_k),
            _RESAMPLE_COUNT,
        )


@dataclass(frozen=True)
class HierarchicalPartitions:
    """Cached results for every K. `trees`, `labels_by_k` and `silhouettes` are indexed by K - 1."""

    members: IntArray
    trees: Sequence[LinkageTree]
    labels_by_k: IntArray
    silhouettes: FloatArray
    landmarks: Landmarks
    excluded: dict[str, Diagnostic]
    diagnostics: tuple[Diagnostic, ...]

    @classmethod
    def from_trees(
        cls,
        problem: ClusteringInput,
        eligible: EligibleSubjects,
        members: IntArray,
        distances: FloatArray,
        trees: Sequence[LinkageTree],
    ) -> HierarchicalPartitions:
        """Cut `trees[k - 1]` at each K, and compute silhouettes from the condensed `distances`."""
        levels, sample = (
            problem.get_ranking_levels(members),
            select_stratified_indices(len(members), VALIDATION_SAMPLE_SIZE),
        )
        partitions = np.array(
            [relabel_by_mean(tree.cut(k), levels) for k, tree in enumerate(trees, start=1)]
        )
        return cls(
            members=members,
            trees=trees,
            labels_by_k=partitions,
            silhouettes=compute_silhouettes(pairwise.iter_row_chunks(distances), partitions),
            landmarks=Landmarks.from_distances(distances, sample),
            excluded=problem.exclude_nonmembers(eligible.members, diagnostics.TooFewObservations()),
            diagnostics=tuple(eligible.iter_diagnostics(problem, members)),
        )

    @property
    def k_values(self) -> range:
        """The available numbers of clusters."""
        return range(1, len(self.trees) + 1)

    def get_tree(self, k: int) -> LinkageTree:
        """Return the tree that is cut to give `k` clusters."""
        return self.trees[k - 1]

    def build_result(
        self,
        problem: ClusteringInput,
        build_model: Callable[[int], TreeModel],
        scores_by_k: dict[int, float] | None = None,
    ) -> ClusteringResult:
        """Build the result at the requested K, or else at the K with the highest score.

        `build_model` receives that K. The default scores are the mean silhouettes.
        """
        silhouette_by_k = dict(
            zip(self.k_values, self.silhouettes.mean(axis=1).tolist(), strict=True)
        )
        k, k_diagnostics = select_k(
            problem.settings.k, scores_by_k or silhouette_by_k, len(self.members)
        )
        return ClusteringResult(
            problem=problem,
            settings=replace(problem.settings, k=k),
            members=self.members,
            labels=self.labels_by_k[k - 1],
            silhouettes=self.silhouettes[k - 1],
            silhouette_by_k=silhouette_by_k,
            model=build_model(k),
            excluded=self.excluded | problem.excluded,
            diagnostics=(*k_diagnostics, *self.diagnostics),
        )


def build_ward_partitions(
    problem: ClusteringInput,
    eligible: EligibleSubjects,
    distances: FloatArray,
    context: ExecutionContext,
    *,
    min_isolation_ratio: float = 0,
) -> HierarchicalPartitions:
    """Build Ward's tree from the condensed `distances`, which are overwritten.

    Isolated subjects are excluded if their nearest-neighbor distance is at least
    `min_isolation_ratio` times the typical value.
    """
    distances[distances < _NEGLIGIBLE_DISTANCE] = 0.0
    context.progress(N_("Building the tree"), 0.0)
    members, isolated = eligible.members, dict[str, Diagnostic]()
    if not problem.settings.keep_all:
        isolation_scores = (
            compute_isolation_scores(distances)
            * ~problem.build_subject_mask(problem.force_included)[members]
        )
        isolation_scores[isolation_scores < min_isolation_ratio] = 0
        for index in np.flatnonzero(isolation_scores):
            isolated[problem.cohort.subjects[members[index]]] = diagnostics.IsolatedSubject(
                float(isolation_scores[index])
            )
        distances, members = (
            pairwise.select_subjects_in_place(distances, isolation_scores == 0),
            members[isolation_scores == 0],
        )
    context.progress(N_("Building the tree"), 0.3)
    tree = build_ward_tree(distances, problem.get_ranking_levels(members))
    context.progress(N_("Building the tree"), 0.7)
    trees = [tree] * min(MAX_CLUSTERS, tree.unique_leaf_count)
    partitions = HierarchicalPartitions.from_trees(problem, eligible, members, distances, trees)
    return replace(partitions, excluded=partitions.excluded | isolated)
