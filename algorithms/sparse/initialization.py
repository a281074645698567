"""EM initializations from k-means partitions of the single-cluster fit's coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.sparse.covariance_structures import (
    CovarianceStructure,
    build_shape_scaling_matrix,
)
from curvekin.algorithms.sparse.em import SparseFit
from curvekin.algorithms.sparse.model import SparseMixture

_EXPLAINED_VARIANCE_FRACTION = 0.9
_MIN_INITIAL_DEGREES_OF_FREEDOM = 30.0
_N_INIT = 3


@dataclass(frozen=True)
class SingleClusterFit:
    """The K = 1 model, with each subject's posterior mean coefficients and relative noise.

    `posterior_covariance` is the coefficients' posterior covariance, averaged over subjects.
    """

    model: SparseMixture
    coefficients: FloatArray
    noise_scales: FloatArray
    posterior_covariance: FloatArray

    @classmethod
    def from_fit(cls, fit: SparseFit) -> SingleClusterFit:
        """Extract the per-subject estimates from a fit with K = 1."""
        posterior, observation_counts = fit.posterior, fit.statistics.counts.sum(axis=1)
        noise_scales = (posterior.squared_distances[0] + 1) / (observation_counts + 1)
        posterior_covariance = posterior.covariance_sums[0] / fit.statistics.subject_count
        return cls(
            fit.model, posterior.compute_coefficients(fit.model), noise_scales, posterior_covariance
        )

    @property
    def centered_coefficients(self) -> FloatArray:
        """The coefficients with each variable's level subtracted."""
        variable_count = len(self.model.noise_variances)
        levels = self.coefficients @ build_shape_scaling_matrix(
            len(self.posterior_covariance) // variable_count, variable_count, 0
        )
        return self.coefficients - levels

    def initialize_model(
        self,
        labels: IntArray,
        k: int,
        covariance_structure: CovarianceStructure,
        *,
        per_cluster_scales: bool,
    ) -> SparseMixture:
        """Estimate initial parameters from `labels`. An empty cluster gets the cohort mean."""
        model, indicators = self.model, np.eye(k)[labels].T
        sizes = indicators.sum(axis=1) + 0.1
        means = model.means + indicators @ (self.coefficients - model.means) / sizes[:, None]
        offsets = self.coefficients - means[labels]
        gamma = covariance_structure.fit_covariance(
            offsets.T @ offsets / len(labels) + self.posterior_covariance,
            len(model.noise_variances),
        )
        shared_model = SparseMixture.from_shared_covariance(
            sizes / sizes.sum(), means, gamma, model.noise_variances, model.degrees_of_freedom
        )
        if not per_cluster_scales:
            return shared_model
        noise_scales = np.exp(indicators @ np.log(self.noise_scales) / sizes)
        return replace(
            shared_model,
            noise_scales=noise_scales,
            degrees_of_freedom=max(model.degrees_of_freedom, _MIN_INITIAL_DEGREES_OF_FREEDOM),
        )

    def iter_curve_partitions(self, k: int, rng: np.random.Generator) -> Iterator[IntArray]:
        """Yield k-means labels of the raw, level-centered and whitened coefficients."""
        centered = self.coefficients - self.coefficients.mean(axis=0)
        scores, singular_values, _ = np.linalg.svd(centered, full_matrices=False)
        leading = np.searchsorted(
            np.cumsum(singular_values**2), _EXPLAINED_VARIANCE_FRACTION * (singular_values**2).sum()
        )
        for rows in (centered, self.centered_coefficients, scores[:, : leading + 1]):
            yield fit_kmeans(rows, k, rng, _N_INIT)

    def iter_noise_partitions(self, k: int, rng: np.random.Generator) -> Iterator[IntArray]:
        """Yield k-means labels of log noise, then of noise and coefficients equally weighted."""
        log_noise_scales = np.log(self.noise_scales)[:, None]
        weight = np.sqrt(self.coefficients.var(axis=0).sum() / (log_noise_scales.var() + 1e-12))
        for rows in (log_noise_scales, np.hstack((self.coefficients, weight * log_noise_scales))):
            yield fit_kmeans(rows, k, rng, _N_INIT)
