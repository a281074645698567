"""One sparse mixture fitted at a fixed K, with its silhouettes and discriminant projection."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.kmeans import compute_sampled_silhouettes
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.sparse.em import ModelSpec, SparseFit
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model import SparseMixture
from curvekin.algorithms.sparse.projection import (
    CanonicalAxes,
    compute_canonical_axes,
    project_subjects,
)
from curvekin.algorithms.validation.separation import detect_density_valleys
from curvekin.analyses.clustering.mixture import sort_components_by_mean
from curvekin.analyses.validation.result import VALIDATION_SAMPLE_SIZE, DistanceMatrices

_PLOT_DIMENSIONS = 2


@dataclass(frozen=True)
class EvaluationContext:
    """Data shared by the solutions at every K. Rows are the fitted subjects.

    Silhouettes use `single_cluster_fit`, which cannot shrink subjects toward cluster means.
    `basis_matrix` is the basis evaluated on the full grid.
    """

    single_cluster_fit: SingleClusterFit
    levels: FloatArray
    basis_matrix: FloatArray


@dataclass(frozen=True)
class SparseSolution:
    """The fit at one K. `model` has only the non-empty clusters, ordered by descending level.

    `alphas` are the subjects' coordinates on `axes`, and NaN for too few observations.
    """

    model_spec: ModelSpec
    model: SparseMixture
    bic: float
    memberships: FloatArray
    silhouettes: FloatArray
    axes: CanonicalAxes
    alphas: FloatArray
    alpha_errors: FloatArray

    @property
    def labels(self) -> IntArray:
        """Each subject's most probable cluster."""
        return self.memberships.argmax(axis=1)


def build_solution(fit: SparseFit, evaluation_context: EvaluationContext) -> SparseSolution:
    """Order the clusters of `fit`, and compute its silhouettes and canonical projection."""
    order, memberships = sort_components_by_mean(
        fit.posterior.memberships.T, evaluation_context.levels
    )
    model, labels = fit.model.select_clusters(order), memberships.argmax(axis=1)
    silhouettes = _compute_solution_silhouettes(
        build_feature_sets(evaluation_context.single_cluster_fit, fit.model_spec), labels
    )
    max_dimensions = min(fit.model_spec.rank or _PLOT_DIMENSIONS, _PLOT_DIMENSIONS)
    axes = compute_canonical_axes(model, evaluation_context.basis_matrix, max_dimensions)
    alphas, variances = project_subjects(fit.statistics, model, axes.origin, axes.directions)
    return SparseSolution(
        model_spec=fit.model_spec,
        model=model,
        bic=fit.bic,
        memberships=memberships,
        silhouettes=silhouettes,
        axes=axes,
        alphas=alphas,
        alpha_errors=np.sqrt(variances),
    )


def build_feature_sets(
    single_cluster_fit: SingleClusterFit, model_spec: ModelSpec
) -> list[FloatArray]:
    """Return the coefficients, their centered form and, with per-cluster scales, log noise."""
    noise = (
        [np.log(single_cluster_fit.noise_scales)[:, None]] if model_spec.per_cluster_scales else []
    )
    return [single_cluster_fit.coefficients, single_cluster_fit.centered_coefficients, *noise]


def _compute_solution_silhouettes(feature_sets: list[FloatArray], labels: IntArray) -> FloatArray:
    """Compute silhouettes in the first feature set with the most valleys between clusters."""
    sample = select_stratified_indices(len(labels), VALIDATION_SAMPLE_SIZE)
    matrices = DistanceMatrices.from_features(feature_sets, labels, sample)
    valley_counts = [
        detect_density_valleys(distances, matrices.labels).sum() for distances in matrices.distances
    ]
    return compute_sampled_silhouettes(
        feature_sets[np.argmax(valley_counts)], labels[None], sample
    )[0]
