"""Checks that cluster separation is neither created nor hidden by preprocessing.

Distances are recomputed without imputed values, and without ties and spikes. Each variable's
subject means are also tested alone, since a multivariate distance can hide their bimodality.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.basis import MIN_BASIS_SIZE, Basis
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.hierarchy import build_ward_tree
from curvekin.algorithms.preprocessing.artifacts import jitter_ties, remove_spikes
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model_search import fit_pooled_model
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics
from curvekin.algorithms.validation.separation import detect_density_valleys
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.pipeline import run_method
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.standardization import standardize_observations
from curvekin.analyses.context import ExecutionContext, ignore_progress, make_cache_key
from curvekin.analyses.methods.registry import MAX_COEFFICIENTS
from curvekin.analyses.methods.sparse.basis_selection import (
    MAX_AUTOMATIC_BASIS_SIZE,
)
from curvekin.analyses.validation.result import VALIDATION_SAMPLE_SIZE, DistanceMatrices
from curvekin.cohort.errors import InputError

# Stricter than the other separation tests, because one test is made per variable.
_MIN_SUBJECTS, _MIN_CLUSTER_FRACTION, _MIN_STANDARDIZED_SEPARATION = 30, 0.15, 5


def has_univariate_separation(clustering: ClusteringResult, sample: IntArray) -> bool:
    """Test whether any indicator's subject means are bimodal among the `sample` members."""
    problem, cohort = clustering.problem, clustering.problem.cohort
    if len(problem.indicators) == 1 or clustering.settings.scale == "subject":
        return False
    is_sampled = np.isin(cohort.subject_indices, clustering.members[sample])
    rng = np.random.default_rng(clustering.settings.seed)
    for column in map(cohort.get_observed_values, problem.indicators):
        observed_mask = is_sampled & ~np.isnan(column)
        _, subject_indices, counts = np.unique(
            cohort.subject_indices[observed_mask], return_inverse=True, return_counts=True
        )
        if len(counts) >= _MIN_SUBJECTS:
            values = remove_spikes(
                subject_indices, cohort.times[observed_mask], column[observed_mask]
            )
            if _is_bimodal(
                np.bincount(subject_indices, jitter_ties(subject_indices, values, rng)) / counts
            ):
                return True
    return False


def _is_bimodal(levels: FloatArray) -> bool:
    if np.ptp(levels) <= 1e-9 * np.abs(levels).max():
        return False
    distances = pdist(levels[:, None] / levels.std())
    labels = build_ward_tree(distances.copy(), levels).cut(2)
    first, second = levels[labels == 0], levels[labels == 1]
    return bool(
        min(len(first), len(second)) >= _MIN_CLUSTER_FRACTION * len(levels)
        and abs(first.mean() - second.mean())
        > _MIN_STANDARDIZED_SEPARATION * (first.std() + second.std()) / 2
        and detect_density_valleys(squareform(distances), labels).any()
    )


def compute_unimputed_distances(
    clustering: ClusteringResult,
    unimputed: ClusteringInput,
    independent_mask: BoolArray,
    context: ExecutionContext,
) -> DistanceMatrices:
    """Compute distances between curves fitted to the observed values only.

    Some imputers shrink similar subjects together, which creates separation that the data lack.
    """

    @limit_blas_threads()
    def fit_pooled_features() -> tuple[IntArray, list[FloatArray]]:
        standardized = standardize_observations(unimputed, for_model=True)
        sample = select_stratified_indices(len(standardized.members), VALIDATION_SAMPLE_SIZE)
        variable_count = min(len(standardized.scalers), MAX_COEFFICIENTS // MIN_BASIS_SIZE)
        observations = standardized.select_members(sample).select_variables(range(variable_count))
        basis_size = min(MAX_AUTOMATIC_BASIS_SIZE, MAX_COEFFICIENTS // variable_count)
        statistics = SufficientStatistics.from_observations(
            observations, Basis.from_quantile_knots(observations.unique_times, basis_size)
        )
        pooled = SingleClusterFit.from_fit(fit_pooled_model(statistics, heavy_tails=True))
        return standardized.members[sample], [pooled.coefficients, pooled.centered_coefficients]

    members, feature_sets = context.get_or_compute(
        make_cache_key("measured views", unimputed.key), fit_pooled_features
    )
    _, fitted_indices, member_indices = np.intersect1d(
        members, clustering.members, return_indices=True
    )
    member_feature_sets = [rows[fitted_indices] for rows in feature_sets]
    return DistanceMatrices.from_features(
        member_feature_sets,
        clustering.labels[member_indices],
        np.flatnonzero(independent_mask[member_indices]),
    )


def compute_artifact_free_distances(
    clustering: ClusteringResult, sample: IntArray, context: ExecutionContext
) -> DistanceMatrices | None:
    """Compute the `sample` members' distances again, without spikes and with ties jittered.

    The labels are those of `clustering`. Return None if no value changes or the method fails.
    """
    problem, subjects = clustering.unimputed or clustering.problem, clustering.members[sample]
    cohort = problem.cohort.select_subjects(np.isin(range(len(problem.cohort.subjects)), subjects))
    values, rng = cohort.values.copy(order="F"), np.random.default_rng(clustering.settings.seed)
    for name in problem.indicators:
        column = values[:, cohort.variable_names.index(name)]
        observed_mask = ~np.isnan(column)
        subject_indices, times = cohort.subject_indices[observed_mask], cohort.times[observed_mask]
        column[observed_mask] = jitter_ties(
            subject_indices, remove_spikes(subject_indices, times, column[observed_mask]), rng
        )
    if np.array_equal(values, cohort.values, equal_nan=True):
        return None
    settings = replace(clustering.settings, zongqi=False, keep_all=True)
    cleaned_input = replace(
        problem,
        cohort=replace(cohort, values=values),
        cohort_key=make_cache_key("repaired", problem.key, subjects.tolist(), settings.seed),
        settings=settings,
        excluded={},
        evaluate_all_k=False,
    )
    try:
        cleaned_clustering = run_method(
            cleaned_input, str(settings.method), replace(context, progress=ignore_progress)
        )
    except InputError:
        return None
    matrices = cleaned_clustering.model.build_validation_input(cleaned_clustering).matrices
    return DistanceMatrices(
        matrices.distances, clustering.labels[sample][cleaned_clustering.members]
    )
