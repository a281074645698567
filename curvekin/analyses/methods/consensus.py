"""The method `consensus`: spectral clustering of five distance measures, fused by rank."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import override

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.consensus import (
    compute_neighbor_overlap,
    compute_neighbor_support,
    compute_spectrum,
    fuse_views,
)
from curvekin.algorithms.cluster.consensus_views import DistanceView, compute_view_distances
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.distances import pairwise
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.validation.refit import refit_consensus
from curvekin.analyses.clustering.eligibility import EligibleSubjects
from curvekin.analyses.clustering.hierarchical import HierarchicalPartitions, TreeModel
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    KCriterion,
    KSelection,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.series import standardize_series
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.prediction.neighbors import (
    MAX_REFERENCES,
    DistanceFunction,
    compute_multivariate_distances,
    predict_from_distances,
)
from curvekin.analyses.prediction.references import select_references
from curvekin.analyses.settings.schema import MAX_CLUSTERS
from curvekin.analyses.validation.result import VALIDATION_SAMPLE_SIZE, ValidationInput
from curvekin.cohort.errors import N_
from curvekin.cohort.limits import MEMORY_PER_CONSENSUS_PAIR, reserve_memory
from curvekin.cohort.model import Cohort

_RESAMPLE_COUNT = 40


@dataclass(frozen=True)
class ConsensusModel(TreeModel):
    """The tree of the spectral embedding, the eigengap at each K, and statistics of the views.

    Views are in `DistanceView` order. `support[view, member]` is the fraction of the member's
    `neighbor_count` nearest neighbors that are in its cluster. `overlap[view, view]` is the
    fraction of neighbors common to two views. `landmark_distances` are condensed, one per view.
    """

    eigengaps: dict[int, float]
    support: FloatArray
    overlap: FloatArray
    neighbor_count: int
    landmark_distances: list[FloatArray]

    @override
    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        """Use the mean of the views' distances, each divided by its mean among the references."""

        def build_distance_function(view: DistanceView, _members: RaggedArray) -> DistanceFunction:
            return lambda series, reference_count: compute_view_distances(
                view, series, context.thread_executor, lambda _fraction: None, reference_count
            )

        references = select_references(clustering, MAX_REFERENCES)
        views = (
            compute_multivariate_distances(
                clustering, references, cohort, partial(build_distance_function, view)
            )
            for view in DistanceView
        )
        normalized = [view / (np.nanmean(view[: len(references)]) or 1) for view in views]
        return predict_from_distances(clustering, references, np.mean(normalized, axis=0))

    @override
    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        refit = partial(
            refit_consensus, self.landmark_distances, self.landmarks, clustering.fitted_k
        )
        return replace(
            super().build_validation_input(clustering), refit=refit, resample_count=_RESAMPLE_COUNT
        )

    @override
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        return KSelection(
            (KCriterion("eigengap", "eigengap_by_k", self.eigengaps, N_("Eigengap")),),
            N_("Automatic: the largest eigengap."),
            N_("K = {k} was chosen by the eigengap."),
        )

    @override
    def build_summary(self, clustering: ClusteringResult) -> dict[str, object]:
        support = self.support.mean(axis=1).round(4).tolist()
        support_by_view = dict(zip(map(str, DistanceView), support, strict=True))
        return super().build_summary(clustering) | {"support_by_view": support_by_view}


@dataclass(frozen=True)
class _ConsensusFit:
    partitions: HierarchicalPartitions
    eigengaps: dict[int, float]
    neighbors: IntArray
    overlap: FloatArray
    sampled_distances: list[FloatArray]


def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Cluster the fused views spectrally, with K selected by the eigengap."""
    fit = context.get_or_compute(
        make_cache_key("consensus", problem.key), lambda: _fit_consensus(problem, context)
    )

    def build_model(k: int) -> ConsensusModel:
        return ConsensusModel(
            tree=fit.partitions.get_tree(k),
            landmarks=fit.partitions.landmarks,
            eigengaps=fit.eigengaps,
            support=compute_neighbor_support(fit.neighbors, fit.partitions.labels_by_k[k - 1]),
            overlap=fit.overlap,
            neighbor_count=fit.neighbors.shape[2],
            landmark_distances=fit.sampled_distances,
        )

    return fit.partitions.build_result(problem, build_model, fit.eigengaps)


@limit_blas_threads()
def _fit_consensus(problem: ClusteringInput, context: ExecutionContext) -> _ConsensusFit:
    eligible = EligibleSubjects.from_input(problem)
    members = eligible.members
    reserve_memory(MEMORY_PER_CONSENSUS_PAIR * len(members) ** 2 / 2)
    sample_mask, sampled_distances = (
        np.isin(
            np.arange(len(members)), select_stratified_indices(len(members), VALIDATION_SAMPLE_SIZE)
        ),
        [],
    )

    def compute_mean_distances(view: DistanceView) -> FloatArray:
        distances = eligible.compute_mean_distances(
            _iter_variable_distances(problem, eligible, view, context)
        )
        sampled_distances.append(pairwise.select_subject_distances(distances, sample_mask))
        return distances

    fused = fuse_views(map(compute_mean_distances, DistanceView), len(members))
    context.progress(N_("Joining the views"), 0.0)
    spectrum, levels, trees = (
        compute_spectrum(fused, MAX_CLUSTERS),
        problem.get_ranking_levels(members),
        [],
    )
    k_values = range(1, min(MAX_CLUSTERS, spectrum.unique_subject_count) + 1)
    for k in k_values:
        context.progress(N_("Joining the views"), k / (len(k_values) + 1))
        trees.append(spectrum.build_tree(k, levels))
    partitions = HierarchicalPartitions.from_trees(
        problem, eligible, members, fused.distances, trees
    )
    eigengaps = {k: spectrum.compute_eigengap(k) for k in k_values}
    return _ConsensusFit(
        partitions,
        eigengaps,
        fused.neighbors,
        compute_neighbor_overlap(fused.neighbors),
        sampled_distances,
    )


def _iter_variable_distances(
    problem: ClusteringInput,
    eligible: EligibleSubjects,
    view: DistanceView,
    context: ExecutionContext,
) -> Iterator[tuple[BoolArray, FloatArray]]:
    """Yield each variable's subject mask and its distances in `view`, cached per variable."""

    def compute_distances(name: str, variable_index: int) -> FloatArray:
        def report_progress(fraction: float) -> None:
            view_fraction = (variable_index + fraction) / len(eligible.variable_masks)
            context.progress(
                N_("Comparing curves"),
                (list(DistanceView).index(view) + view_fraction) / len(DistanceView),
            )

        return compute_view_distances(
            view, standardize_series(problem, name).series, context.thread_executor, report_progress
        )

    for index, (name, mask) in enumerate(eligible.variable_masks.items()):
        key = make_cache_key("view", view, problem.cohort_key, name, problem.settings.scale)
        yield mask, context.get_or_compute(key, partial(compute_distances, name, index))
