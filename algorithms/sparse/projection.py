"""Discriminant projection of the sparse mixture: mu_k = lambda0 + Lambda alpha_k."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.sparse.model import SparseMixture, compute_posterior
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

_SINGULARITY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class CanonicalAxes:
    """`origin` is lambda0, `directions` is Lambda transposed, and `centers` are the alpha_k.

    `discriminant_weights[direction, variable, time]` is Sigma^-1 S Lambda on the full grid: the
    weight of each observation in discriminating between clusters.
    """

    origin: FloatArray
    directions: FloatArray
    centers: FloatArray
    discriminant_weights: FloatArray


def compute_canonical_axes(
    model: SparseMixture, basis_matrix: FloatArray, max_axes: int
) -> CanonicalAxes:
    """Compute the leading axes, subject to sum(alpha_k) = 0 and Lambda' S' Sigma^-1 S Lambda = I.

    `basis_matrix` is S on the full grid. Signs are chosen so that cluster 0 is positive on every
    axis.
    """
    variable_count, origin = len(model.noise_variances), model.means.mean(axis=0)
    gram = np.broadcast_to(
        basis_matrix.T @ basis_matrix, (1, variable_count, *basis_matrix.shape[1:] * 2)
    )
    zeros = np.zeros((1, variable_count))
    complete = SufficientStatistics(
        gram, np.zeros(gram.shape[:3]), zeros, zeros + len(basis_matrix)
    )
    offsets, average_model = (
        model.means - origin,
        _build_average_covariance_model(model, model.means - origin),
    )
    effects = compute_posterior(complete, average_model).random_effects[:, 0]
    eigenvalues, eigenvectors = np.linalg.eigh(-effects @ average_model.precision @ offsets.T)
    order = np.flatnonzero(eigenvalues > _SINGULARITY_TOLERANCE * max(eigenvalues[-1], 1))[::-1][
        :max_axes
    ]
    norms, eigenvectors = np.sqrt(eigenvalues[order]), eigenvectors[:, order]
    eigenvectors = eigenvectors * np.where(eigenvectors[0] < 0, -1, 1)
    mixing = (eigenvectors / norms).T
    residual_coefficients = (mixing @ (offsets + effects)).reshape(
        len(order), variable_count, basis_matrix.shape[1]
    )
    discriminant_weights = (
        residual_coefficients @ basis_matrix.T / average_model.noise_variances[:, None]
    )
    return CanonicalAxes(origin, mixing @ offsets, eigenvectors * norms, discriminant_weights)


def project_subjects(
    statistics: SufficientStatistics,
    model: SparseMixture,
    origin: FloatArray,
    directions: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return each subject's alpha_i and its variances, or NaN if it has too few observations.

    With P_i = Lambda' S_i' Sigma_i^-1 S_i Lambda, the estimate is P_i^-1 Lambda' S_i' Sigma_i^-1
    (y_i - S_i lambda0), and its covariance is P_i^-1.
    """
    average_model = _build_average_covariance_model(model, np.vstack((origin, origin + directions)))
    # Gamma^-1 g_i is S_i' Sigma_i^-1 (y_i - S_i mu), which is linear in mu.
    scores = (
        compute_posterior(statistics, average_model).random_effects
        @ average_model.precision
        @ directions.T
    )
    information = (scores[0] - scores[1:]).swapaxes(0, 1)
    is_identifiable = (np.linalg.eigvalsh(information) > _SINGULARITY_TOLERANCE).all(axis=1)
    covariances = np.full(information.shape, np.nan)
    covariances[is_identifiable] = np.linalg.inv(information[is_identifiable])
    return (covariances @ scores[0][..., None])[..., 0], np.einsum("ijj->ij", covariances)


def _build_average_covariance_model(model: SparseMixture, means: FloatArray) -> SparseMixture:
    """Build a mixture with `means` and the proportion-weighted average covariance of `model`."""
    gamma, noise = (
        model.proportions @ model.gamma_scales * model.gamma,
        model.proportions @ model.noise_scales,
    )
    return SparseMixture.from_shared_covariance(
        np.full(len(means), 1 / len(means)), means, gamma, noise * model.noise_variances
    )
