"""k-means clustering of a feature matrix, with K selected by the mean silhouette."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import override

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.kmeans import compute_sampled_silhouettes, fit_kmeans
from curvekin.algorithms.prediction.classifiers import predict_from_centroids
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.validation.refit import refit_kmeans
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    MAX_AUTOMATIC_K,
    KSelection,
    build_silhouette_selection,
    select_k,
)
from curvekin.analyses.clustering.model import FittedModel
from curvekin.analyses.clustering.result import (
    ClusteringResult,
    relabel_by_mean,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.settings.schema import MAX_CLUSTERS
from curvekin.analyses.validation.result import (
    VALIDATION_SAMPLE_SIZE,
    DistanceMatrices,
    ValidationInput,
)
from curvekin.cohort.errors import N_, Diagnostic
from curvekin.cohort.model import Cohort

_RESAMPLE_COUNT = 40


@dataclass(frozen=True)
class FeatureMatrix:
    """One row of features per member. Other subjects are excluded for `exclusion_reason`."""

    members: IntArray
    rows: FloatArray
    exclusion_reason: Diagnostic
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class KMeansModel(FittedModel):
    """Base class of the methods that run k-means on `features`."""

    features: FeatureMatrix

    @abstractmethod
    def extract_new_features(self, clustering: ClusteringResult, cohort: Cohort) -> FloatArray:
        """Compute one row of features per new subject, with NaN where that is not possible."""

    @override
    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        rows = self.extract_new_features(clustering, cohort)
        probabilities = predict_from_centroids(
            self.features.rows, clustering.labels, np.nan_to_num(rows)
        )
        return np.where(np.isnan(rows).any(axis=1, keepdims=True), np.nan, probabilities)

    @override
    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        rows = self.features.rows
        sample = select_stratified_indices(len(rows), VALIDATION_SAMPLE_SIZE)
        matrices = DistanceMatrices.from_features([rows], clustering.labels, sample)
        refit = partial(refit_kmeans, rows, clustering.fitted_k)
        return ValidationInput(sample, matrices, refit, _RESAMPLE_COUNT)

    @override
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        return build_silhouette_selection(clustering.silhouette_by_k)

    @override
    def explain_unassigned(self) -> Diagnostic:
        return self.features.exclusion_reason


def cluster_features(
    model_type: type[KMeansModel],
    problem: ClusteringInput,
    key: str,
    extract_features: Callable[[], FeatureMatrix],
    context: ExecutionContext,
) -> ClusteringResult:
    """Run k-means on the result of `extract_features`, which is cached under `key`."""
    settings = problem.settings
    features = context.get_or_compute(key, extract_features)
    levels, sample = (
        problem.get_ranking_levels(features.members),
        select_stratified_indices(len(features.rows), VALIDATION_SAMPLE_SIZE),
    )
    max_k = MAX_CLUSTERS if (settings.k or 0) > MAX_AUTOMATIC_K else MAX_AUTOMATIC_K

    def fit_partitions() -> tuple[IntArray, FloatArray]:
        limit = min(max_k, len(np.unique(features.rows, axis=0)))
        partitions = []
        for k in range(1, limit + 1):
            context.progress(N_("Running k-means"), (k / (limit + 1)) ** 2)
            partitions.append(relabel_by_mean(fit_kmeans(features.rows, k, settings.seed), levels))
        return np.array(partitions), compute_sampled_silhouettes(
            features.rows, np.array(partitions), sample
        )

    partitions, scores = context.get_or_compute(
        make_cache_key("k-means", key, settings.seed, max_k), fit_partitions
    )
    silhouette_by_k = dict(enumerate(scores.mean(axis=1).tolist(), start=1))
    k, k_diagnostics = select_k(settings.k, silhouette_by_k, len(features.members))
    return ClusteringResult(
        problem=problem,
        settings=replace(settings, k=k),
        members=features.members,
        labels=partitions[k - 1],
        silhouettes=scores[k - 1],
        silhouette_by_k=silhouette_by_k,
        model=model_type(features),
        excluded=problem.exclude_nonmembers(features.members, features.exclusion_reason),
        diagnostics=(*k_diagnostics, *features.diagnostics),
    )
