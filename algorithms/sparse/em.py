"""Penalized expectation-maximization (EM) for one model specification and initialization."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.sparse.covariance_structures import MIN_VARIANCE, CovarianceStructure
from curvekin.algorithms.sparse.model import (
    GAUSSIAN_DEGREES_OF_FREEDOM,
    MixturePosterior,
    SparseMixture,
    compute_posterior,
)
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics


def reduce_mean_rank(
    target_means: FloatArray, hessians: FloatArray, initial_means: FloatArray, rank: int
) -> FloatArray:
    """Take one alternating least squares step toward means mu_k = lambda0 + Lambda alpha_k.

    alpha_k has `rank` dimensions. The step starts from `initial_means` and minimizes the distance
    to `target_means`, weighted by `hessians[k]` for cluster k.
    """
    k, size = target_means.shape
    alphas = np.linalg.svd(initial_means - initial_means.mean(axis=0), full_matrices=False)[0][
        :, :rank
    ]
    design = np.column_stack((np.ones(k), alphas))
    weighted_targets = (hessians @ target_means[..., None])[..., 0]
    normal_matrix = np.einsum("ka,kb,kij->aibj", design, design, hessians).reshape(
        (rank + 1) * size, -1
    )
    solution = np.linalg.lstsq(normal_matrix, (design.T @ weighted_targets).ravel())[0].reshape(
        -1, size
    )
    origin, axes = solution[0], solution[1:]
    weighted = axes @ hessians
    alphas = np.linalg.pinv(weighted @ axes.T) @ (weighted @ (target_means - origin)[..., None])
    return origin + alphas[..., 0] @ axes


_DEGREES_OF_FREEDOM_GRID = np.append(3 * 1.5 ** np.arange(14), GAUSSIAN_DEGREES_OF_FREEDOM)
_MAX_ITERATIONS = 200
_TOLERANCE_PER_SUBJECT = 1e-3
_PRIOR_NOISE_VARIANCE = 0.01


@dataclass(frozen=True)
class ModelSpec:
    """Structure and regularization of the model, for standardized observations.

    Cluster means have a normal prior with `prior_mean` and `prior_precision`. If `shrinkage_target`
    is None, Gamma has `covariance_structure`; otherwise it is unstructured and shrunk toward the
    target by `shrinkage_weight` pseudo-subjects. `regularization_weight` scales the priors that
    keep proportions and variances away from zero. `rank` is the dimension h of the means, or None
    for no constraint.
    """

    prior_mean: FloatArray
    prior_precision: FloatArray
    covariance_structure: CovarianceStructure
    shrinkage_target: FloatArray | None = None
    shrinkage_weight: float = 0.0
    per_cluster_scales: bool = False
    heavy_tails: bool = False
    rank: int | None = None
    regularization_weight: float = 1.0


@dataclass(frozen=True)
class SparseFit:
    """Model parameters with their data and specification; derived quantities are cached."""

    statistics: SufficientStatistics
    model_spec: ModelSpec
    model: SparseMixture

    @cached_property
    def posterior(self) -> MixturePosterior:
        return compute_posterior(self.statistics, self.model)

    @cached_property
    def labels(self) -> IntArray:
        return self.posterior.memberships.argmax(axis=0)

    @cached_property
    def objective(self) -> float:
        """The log posterior density, up to a constant."""
        spec, model = self.model_spec, self.model
        offsets = model.means - spec.prior_mean
        penalty = (offsets @ spec.prior_precision * offsets).sum()
        ratios = np.concatenate(
            (model.gamma_scales, model.noise_scales, model.noise_variances / _PRIOR_NOISE_VARIANCE)
        )
        log_penalty = (np.log(ratios) + 1 / ratios).sum() - 2 * np.log(model.proportions).sum()
        penalty += spec.regularization_weight * log_penalty
        if spec.shrinkage_target is not None:
            penalty += spec.shrinkage_weight * (
                model.log_det + (model.precision * spec.shrinkage_target).sum()
            )
        return self.posterior.log_likelihood - float(penalty) / 2

    @cached_property
    def information(self) -> FloatArray:
        """The weighted sum of S_i' Sigma_i^-1 S_i for each cluster."""
        posterior, precisions = (
            self.posterior,
            self.model.precision / self.model.gamma_scales[:, None, None],
        )
        sizes = (posterior.memberships * posterior.precision_weights).sum(axis=1)
        return (
            sizes[:, None, None] * precisions
            - precisions @ posterior.weighted_covariance_sums @ precisions
        )

    @cached_property
    def bic(self) -> float:
        """BIC, with shrunk parameters counted by their effective degrees of freedom."""
        spec, model, variable_count = self.model_spec, self.model, self.statistics.variable_count
        k, size = model.means.shape
        mean_parameter_count = np.einsum(
            "kii->", np.linalg.solve(self.information + spec.prior_precision, self.information)
        )
        if spec.rank is not None and spec.rank < k - 1:
            mean_parameter_count *= (size + spec.rank * (size + k - 1 - spec.rank)) / (k * size)
        parameter_count = (
            size
            + mean_parameter_count
            + (k - 1) * (3 if spec.per_cluster_scales else 1)
            + variable_count
        )
        parameter_count += spec.covariance_structure.count_parameters(variable_count) + (
            model.degrees_of_freedom < GAUSSIAN_DEGREES_OF_FREEDOM
        )
        if spec.shrinkage_target is not None:
            cholesky_factor = np.linalg.cholesky(model.gamma)
            total = np.tensordot(model.gamma_scales, self.information, 1)
            eigenvalues = np.linalg.eigvalsh(cholesky_factor.T @ total @ cholesky_factor).clip(1e-9)
            pairs = np.triu(np.outer(eigenvalues, eigenvalues) / self.statistics.subject_count)
            parameter_count += (pairs / (pairs + spec.shrinkage_weight + 1e-300)).sum()
        return float(
            parameter_count * np.log(self.statistics.subject_count)
            - 2 * self.posterior.log_likelihood
        )


def run_em(
    fit: SparseFit, max_iterations: int = _MAX_ITERATIONS, tolerance: float = _TOLERANCE_PER_SUBJECT
) -> SparseFit:
    """Iterate EM until the objective gains less than `tolerance` per subject.

    Means and variances are updated simultaneously, which halves the work. If that lowers the
    objective, they are updated sequentially, so it never decreases. The initial model must satisfy
    `fit.model_spec`.
    """
    for _ in range(max_iterations):
        proportions, means = _update_means(fit)
        variance_update = _update_variances(fit)
        updated = replace(fit, model=replace(variance_update, proportions=proportions, means=means))
        if not updated.objective >= fit.objective:
            mean_update = replace(
                fit, model=replace(fit.model, proportions=proportions, means=means)
            )
            candidates = fit, mean_update, replace(fit, model=_update_variances(mean_update))
            updated = max(candidates, key=lambda candidate: candidate.objective)
        if updated.objective - fit.objective < tolerance * fit.statistics.subject_count:
            return updated
        fit = updated
    return fit


def _update_means(fit: SparseFit) -> tuple[FloatArray, FloatArray]:
    """Return updated proportions and means, by generalized least squares as one Newton step."""
    spec, model, posterior = fit.model_spec, fit.model, fit.posterior
    sizes = posterior.memberships.sum(axis=1) + spec.regularization_weight + 1e-12
    effects = (
        (posterior.memberships * posterior.precision_weights)[:, None] @ posterior.random_effects
    )[:, 0]
    gradients = effects @ model.precision / model.gamma_scales[:, None]
    gradients -= (model.means - spec.prior_mean) @ spec.prior_precision
    hessians = fit.information + spec.prior_precision
    means = model.means + np.linalg.solve(hessians, gradients[..., None])[..., 0]
    if spec.rank is not None and spec.rank < model.k - 1:
        means = reduce_mean_rank(means, hessians, model.means, spec.rank)
    return sizes / sizes.sum(), means


def _update_variances(fit: SparseFit) -> SparseMixture:
    statistics, spec, model, posterior = fit.statistics, fit.model_spec, fit.model, fit.posterior
    (k, size), variable_count, prior_weight = (
        model.means.shape,
        statistics.variable_count,
        spec.regularization_weight,
    )
    weights = posterior.memberships * posterior.precision_weights
    sizes, observation_counts = (
        posterior.memberships.sum(axis=1),
        posterior.memberships @ statistics.counts,
    )
    scatters = (
        posterior.covariance_sums
        + posterior.random_effects.swapaxes(1, 2) * weights[:, None] @ posterior.random_effects
    )
    # tr(S C S') follows from C (Gamma^-1 + S'S / sigma²) = I.
    posterior_traces = (
        (posterior.covariance_sums * model.precision).reshape(k, variable_count, -1).sum(axis=2)
    )
    effective_dimensions = (
        statistics.basis_size * sizes[:, None] - posterior_traces / model.gamma_scales[:, None]
    )
    errors = (weights[:, None] @ posterior.squared_errors)[:, 0]
    errors += effective_dimensions.clip(0) * model.noise_variances * model.noise_scales[:, None]
    # Dividing by the mean precision weight accelerates EM for t errors (Kent, Tyler and Vardi
    # 1994).
    if spec.per_cluster_scales:
        mean_weights = (weights.sum(axis=1) + 1) / (sizes + 1)
    else:
        mean_weights = np.full(k, weights.sum() / sizes.sum())
    scatters, errors = scatters / mean_weights[:, None, None], errors / mean_weights[:, None]

    gamma_scales, noise_scales = model.gamma_scales, model.noise_scales
    if spec.per_cluster_scales:
        traces = (scatters * model.precision).sum(axis=(1, 2))
        gamma_scales = (traces + prior_weight) / (size * sizes + prior_weight)
        noise_scales = (errors @ (1 / model.noise_variances) + prior_weight) / (
            observation_counts.sum(axis=1) + prior_weight
        )
        # Normalize to geometric mean 1: a common factor would cancel the shrinkage of Gamma and
        # sigma².
        gamma_scales, noise_scales = (
            scales / np.exp(model.proportions @ np.log(scales))
            for scales in (gamma_scales, noise_scales)
        )
    scatter = (scatters / gamma_scales[:, None, None]).sum(axis=0)
    if spec.shrinkage_target is None:
        gamma = spec.covariance_structure.fit_covariance(
            scatter / statistics.subject_count, variable_count
        )
    else:
        gamma = (scatter + spec.shrinkage_weight * spec.shrinkage_target) / (
            statistics.subject_count + spec.shrinkage_weight
        )
    noise = (1 / noise_scales @ errors + prior_weight * _PRIOR_NOISE_VARIANCE) / (
        observation_counts.sum(axis=0) + prior_weight
    )
    degrees_of_freedom = (
        _estimate_degrees_of_freedom(fit) if spec.heavy_tails else model.degrees_of_freedom
    )
    noise = np.maximum(noise, MIN_VARIANCE)
    return SparseMixture(
        model.proportions, model.means, gamma, noise, gamma_scales, noise_scales, degrees_of_freedom
    )


def _estimate_degrees_of_freedom(fit: SparseFit) -> float:
    observation_counts = fit.statistics.observation_counts
    distances = (fit.posterior.memberships * fit.posterior.squared_distances).sum(axis=0)
    deviances = (_DEGREES_OF_FREEDOM_GRID[:, None] + observation_counts) * np.log1p(
        distances / _DEGREES_OF_FREEDOM_GRID[:, None]
    )
    log_normalizers = np.array(
        [
            fit.statistics.compute_log_normalizer(degrees_of_freedom)
            for degrees_of_freedom in _DEGREES_OF_FREEDOM_GRID.tolist()
        ]
    )
    return float(_DEGREES_OF_FREEDOM_GRID[np.argmax(log_normalizers - deviances.sum(axis=1) / 2)])
