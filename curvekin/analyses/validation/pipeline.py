"""Validation of a clustering: density separation between clusters, and resampling stability."""

import hashlib
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy.spatial.distance import squareform

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.hierarchy import build_ward_tree
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.validation.separation import detect_density_valleys, is_multimodal
from curvekin.algorithms.validation.stability import StabilityAccumulator, accumulate_stability
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.profiles.associations import compute_associations
from curvekin.analyses.profiles.features import compute_cluster_features
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.validation.result import (
    STABLE_JACCARD,
    DistanceMatrices,
    Separation,
    ValidationInput,
    ValidationResult,
)
from curvekin.analyses.validation.retests import select_independent_tests
from curvekin.analyses.validation.sensitivity import (
    compute_artifact_free_distances,
    compute_unimputed_distances,
    has_univariate_separation,
)
from curvekin.cohort.errors import N_

_TASK_COUNT, _INITIAL_TASK_COUNT = 6, 2
_MIN_SEPARATION_SAMPLE_SIZE = 10


def validate_clusters(clustering: ClusteringResult, context: ExecutionContext) -> ClusteringResult:
    """Add `validation` to `clustering`. It is a separate step so that charts render first."""
    settings = clustering.settings
    setting_values = settings.get_stage_values(Stage.CLUSTERING, settings.method)
    label_digest = hashlib.sha256(clustering.labels.tobytes()).hexdigest()
    key = make_cache_key(
        "trust", clustering.problem.key, setting_values, settings.seed, label_digest
    )
    return replace(
        clustering,
        validation=context.get_or_compute(key, lambda: _compute_validation(clustering, context)),
    )


@limit_blas_threads()
def _compute_validation(
    clustering: ClusteringResult, context: ExecutionContext
) -> ValidationResult:
    context.progress(N_("Testing the groups"), 0.0)
    validation_input = clustering.model.build_validation_input(clustering)
    accumulator = _estimate_stability(clustering, validation_input, context)
    return ValidationResult(
        separation=_verify_separation(clustering, validation_input, context),
        stability=accumulator.stability,
        confidence=accumulator.confidence,
        typical_members=_rank_typical_members(clustering, validation_input, accumulator.confidence),
        features=compute_cluster_features(clustering),
        associations=compute_associations(clustering),
    )


def _verify_separation(
    clustering: ClusteringResult, validation_input: ValidationInput, context: ExecutionContext
) -> Separation:
    """Classify the separation, discounting retests, imputation, quantization and sensor spikes."""
    independent_mask = select_independent_tests(clustering)
    sample = validation_input.sample[independent_mask[validation_input.sample]]
    separation = classify_separation(
        validation_input.matrices.select_subjects(independent_mask[validation_input.sample])
    )
    is_imputed = clustering.settings.use_filled and clustering.problem.cohort.imputed_mask.any()
    if separation is not Separation.NONE and is_imputed and clustering.unimputed:
        separation = classify_separation(
            compute_unimputed_distances(clustering, clustering.unimputed, independent_mask, context)
        )
    if separation is not Separation.NONE and (
        cleaned_matrices := compute_artifact_free_distances(clustering, sample, context)
    ):
        cleaned_separation = classify_separation(cleaned_matrices)
        separation = (
            Separation.ARTIFACT
            if cleaned_separation is Separation.NONE
            else max(separation, cleaned_separation, key=list(Separation).index)
        )
    if separation in (Separation.ARTIFACT, Separation.NONE) and has_univariate_separation(
        clustering, sample
    ):
        return Separation.ELSEWHERE
    return separation


def classify_separation(matrices: DistanceMatrices) -> Separation:
    """Classify the separation of the clusters in the distance matrix that separates them best."""
    valley_masks = [
        detect_density_valleys(distances, matrices.labels) for distances in matrices.distances
    ]
    if any(mask.any() and mask.all() for mask in valley_masks):
        return Separation.ALL
    if any(mask.any() for mask in valley_masks):
        return Separation.SOME
    primary_distances = matrices.distances[0]
    if len(primary_distances) < _MIN_SEPARATION_SAMPLE_SIZE:
        return Separation.NONE
    # A cluster may contain two modes, or K may be so large that no boundary lies in a valley.
    tree, k = (
        build_ward_tree(
            squareform(primary_distances, checks=False), np.zeros(len(primary_distances))
        ),
        len(set(matrices.labels)),
    )
    alternative_partitions = (
        tree.cut(alternative_k)
        for alternative_k in {2, 3, k + 1} - {k}
        if alternative_k <= tree.unique_leaf_count
    )
    has_other_valley = any(
        detect_density_valleys(primary_distances, labels).any() for labels in alternative_partitions
    ) or is_multimodal(primary_distances)
    return Separation.ELSEWHERE if has_other_valley else Separation.NONE


def _estimate_stability(
    clustering: ClusteringResult, validation_input: ValidationInput, context: ExecutionContext
) -> StabilityAccumulator:
    if clustering.k == 1:
        return StabilityAccumulator(*np.ones((2, 1)), *np.ones((2, len(clustering.labels))))
    shared_arguments, accumulators = (
        (validation_input.refit, clustering.labels, validation_input.sample),
        [],
    )
    seeds = range(
        clustering.settings.seed, clustering.settings.seed + validation_input.resample_count
    )
    tasks = [
        (*shared_arguments, seeds[task_index::_TASK_COUNT]) for task_index in range(_TASK_COUNT)
    ]
    for stage in (tasks[:_INITIAL_TASK_COUNT], tasks[_INITIAL_TASK_COUNT:]):
        for accumulator in run_tasks(context.process_executor, accumulate_stability, stage):
            accumulators.append(accumulator)
            context.progress(N_("Testing the groups"), len(accumulators) / _TASK_COUNT)
        total = reduce(add, accumulators)
        # Stop early if every resample has reproduced every cluster exactly.
        if (total.stability == 1).all() and total.subject_counts.all():
            break
    return total


def _rank_typical_members(
    clustering: ClusteringResult, validation_input: ValidationInput, confidence: FloatArray
) -> list[IntArray]:
    """Sort each cluster's sampled members by centrality, with uncertain and sparse members last."""
    cohort, sample = clustering.problem.cohort, validation_input.sample
    row_observation_counts = sum(
        ~np.isnan(cohort.get_observed_values(name)) for name in clustering.problem.indicators
    )
    counts = np.bincount(cohort.subject_indices, row_observation_counts, len(cohort.subjects))[
        clustering.members
    ]
    rankings = []
    for cluster in range(clustering.k):
        sample_positions = np.flatnonzero(clustering.labels[sample] == cluster)
        cluster_members = sample[sample_positions]
        distance_sums = validation_input.matrices.distances[0][
            np.ix_(sample_positions, sample_positions)
        ].sum(axis=1)
        # A model shrinks a subject with few observations toward the cluster mean.
        is_sparse = counts[cluster_members] < 0.75 * np.median(counts[clustering.labels == cluster])
        rankings.append(
            cluster_members[
                np.lexsort((distance_sums, is_sparse, confidence[cluster_members] < STABLE_JACCARD))
            ]
        )
    return rankings
