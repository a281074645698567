"""Parameters, posterior (E step) and fitted curves of the sparse functional mixture."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.log_weights import normalize_log_weights
from curvekin.algorithms.simd import LANE_COUNT, allocate_aligned_zeros
from curvekin.algorithms.sparse.batched_linalg import compute_padded_size
from curvekin.algorithms.sparse.e_step_kernel import run_e_step
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

# At this value, Student's t equals the normal distribution up to rounding error.
GAUSSIAN_DEGREES_OF_FREEDOM = 1e13


@dataclass(frozen=True)
class SparseMixture:
    """Mixture parameters. Cluster k scales `gamma` by `gamma_scales[k]` and `noise_variances` by
    `noise_scales[k]`.

    Below `GAUSSIAN_DEGREES_OF_FREEDOM`, a latent per-subject factor scales both, so observations
    are multivariate t with `degrees_of_freedom`.
    """

    proportions: FloatArray
    means: FloatArray
    gamma: FloatArray
    noise_variances: FloatArray
    gamma_scales: FloatArray
    noise_scales: FloatArray
    degrees_of_freedom: float = GAUSSIAN_DEGREES_OF_FREEDOM

    @classmethod
    def from_shared_covariance(
        cls,
        proportions: FloatArray,
        means: FloatArray,
        gamma: FloatArray,
        noise_variances: FloatArray,
        degrees_of_freedom: float = GAUSSIAN_DEGREES_OF_FREEDOM,
    ) -> SparseMixture:
        """Build a mixture in which all clusters have the same Gamma and noise variances."""
        return cls(
            proportions,
            means,
            gamma,
            noise_variances,
            np.ones(len(proportions)),
            np.ones(len(proportions)),
            degrees_of_freedom,
        )

    @property
    def k(self) -> int:
        return len(self.proportions)

    @cached_property
    def precision(self) -> FloatArray:
        inverse = np.linalg.inv(self.gamma)
        return (inverse + inverse.T) / 2

    @cached_property
    def log_det(self) -> float:
        return float(np.linalg.slogdet(self.gamma)[1])

    def select_clusters(self, cluster_indices: IntArray) -> SparseMixture:
        """Return the mixture of the clusters at `cluster_indices`, renormalized."""
        proportions, means, gamma_scales, noise_scales = (
            array[cluster_indices]
            for array in (self.proportions, self.means, self.gamma_scales, self.noise_scales)
        )
        return SparseMixture(
            proportions / proportions.sum(),
            means,
            self.gamma,
            self.noise_variances,
            gamma_scales,
            noise_scales,
            self.degrees_of_freedom,
        )


@dataclass(frozen=True)
class MixturePosterior:
    """E step results. Per-subject arrays have leading axes `[cluster, subject]`.

    `random_effects` is the expected gamma_i, `squared_errors` the resulting error per variable, and
    `squared_distances` the squared Mahalanobis distance to the cluster mean. `precision_weights` is
    the expected inverse of the subject's latent scale factor. With C_i the posterior covariance of
    gamma_i, `covariance_sums` is each cluster's sum of membership * C_i, and
    `weighted_covariance_sums` is also weighted by `precision_weights`.
    """

    log_likelihood: float
    memberships: FloatArray
    random_effects: FloatArray
    squared_errors: FloatArray
    squared_distances: FloatArray
    precision_weights: FloatArray
    covariance_sums: FloatArray
    weighted_covariance_sums: FloatArray

    def compute_coefficients(self, model: SparseMixture) -> FloatArray:
        """Return each subject's posterior mean of mu_k + gamma_i."""
        mean_effects = np.einsum("ki,kij->ij", self.memberships, self.random_effects)
        return self.memberships.T @ model.means + mean_effects


def compute_posterior(statistics: SufficientStatistics, model: SparseMixture) -> MixturePosterior:
    """Run the E step, in time linear in subjects and independent of their observation counts."""
    subject_count, (k, size) = statistics.subject_count, model.means.shape
    covariance_count = (
        k if (model.gamma_scales != 1).any() or (model.noise_scales != 1).any() else 1
    )
    block_count = len(statistics.simd_arrays[0])
    outputs = [
        np.empty((block_count, k, *extra_shape, LANE_COUNT))
        for extra_shape in ((), (), (size,), (statistics.variable_count,))
    ]
    lower_sums = allocate_aligned_zeros(k, size * (size + 1) // 2, 2)
    run_e_step(
        *statistics.simd_arrays,
        subject_count,
        model.precision / model.gamma_scales[:covariance_count, None, None],
        model.noise_variances * model.noise_scales[:covariance_count, None],
        np.ascontiguousarray(model.means),
        np.log(model.proportions) - (model.log_det + size * np.log(model.gamma_scales)) / 2,
        float(model.degrees_of_freedom),
        *outputs,
        lower_sums,
        allocate_aligned_zeros(covariance_count + 2, compute_padded_size(size) ** 2),
    )
    log_joints, distances = (
        array.swapaxes(0, 1).reshape(k, -1)[:, :subject_count] for array in outputs[:2]
    )
    effects, errors = (
        array.transpose(1, 0, 3, 2).reshape(k, block_count * LANE_COUNT, -1)[:, :subject_count]
        for array in outputs[2:]
    )
    sums = (lower_sums.reshape(-1, LANE_COUNT) @ np.ones(LANE_COUNT)).reshape(k, -1, 2)
    sums = sums.transpose(2, 0, 1).take(_compute_triangle_indices(size), axis=2)
    memberships, log_likelihoods = normalize_log_weights(log_joints, axis=0)
    observation_counts = statistics.observation_counts
    return MixturePosterior(
        log_likelihood=float(
            log_likelihoods.sum() + statistics.compute_log_normalizer(model.degrees_of_freedom)
        ),
        memberships=memberships,
        random_effects=effects,
        squared_errors=np.maximum(errors, 0),
        squared_distances=distances,
        precision_weights=(model.degrees_of_freedom + observation_counts)
        / (model.degrees_of_freedom + distances),
        covariance_sums=sums[0],
        weighted_covariance_sums=sums[1],
    )


@cache
def _compute_triangle_indices(size: int) -> IntArray:
    """Map each entry of a symmetric matrix to its index in the row-major lower triangle."""
    low, high = np.sort(np.indices((size, size)), axis=0)
    return high * (high + 1) // 2 + low


@dataclass(frozen=True)
class FittedCurves:
    """Pointwise means and SDs, with trailing axes `[variable, time]`."""

    means: FloatArray
    stds: FloatArray


def compute_cluster_curves(model: SparseMixture, basis_matrix: FloatArray) -> FittedCurves:
    """Evaluate each cluster's mean curve and the SD of its members' curves."""
    variances = (
        _compute_pointwise_variances(model.gamma, basis_matrix) * model.gamma_scales[:, None, None]
    )
    means = model.means.reshape(model.k, -1, basis_matrix.shape[1]) @ basis_matrix.T
    return FittedCurves(means, np.sqrt(variances))


def predict_subject_curve(
    subject_statistics: SufficientStatistics, model: SparseMixture, basis_matrix: FloatArray
) -> FittedCurves:
    """Predict one subject's curve. The SD includes the uncertainty of its cluster."""
    posterior = compute_posterior(subject_statistics, model)
    coefficients, memberships = (
        posterior.compute_coefficients(model)[0],
        posterior.memberships[:, 0],
    )
    offsets = model.means + posterior.random_effects[:, 0] - coefficients
    degrees_of_freedom = model.degrees_of_freedom + subject_statistics.counts.sum()
    factors = degrees_of_freedom / (degrees_of_freedom - 2) / posterior.precision_weights[:, 0]
    covariance = (
        np.tensordot(factors, posterior.covariance_sums, 1) + offsets.T * memberships @ offsets
    )
    means = coefficients.reshape(-1, basis_matrix.shape[1]) @ basis_matrix.T
    return FittedCurves(means, np.sqrt(_compute_pointwise_variances(covariance, basis_matrix)))


def _compute_pointwise_variances(covariance: FloatArray, basis_matrix: FloatArray) -> FloatArray:
    size = basis_matrix.shape[1]
    blocks = np.einsum("vivj->vij", covariance.reshape(-1, size, len(covariance) // size, size))
    return (basis_matrix @ blocks * basis_matrix).sum(axis=2).clip(0)
