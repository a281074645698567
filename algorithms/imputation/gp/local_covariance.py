"""Imputation with a per-subject covariance, estimated from distance-weighted nearest neighbors.

A global covariance models only linear combinations of the cohort's patterns. Curves whose features
vary in timing lie on a nonlinear manifold, which the neighbors approximate locally.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.sampling import select_stratified_indices

_MAX_DONORS = 2_000
_NEIGHBOR_COUNT = 60
# The neighbors are less informative than the cohort, so the prior weight is multiplied by this.
_PRIOR_WEIGHT_FACTOR = 2


def estimate_neighbor_flops(centered: FloatArray) -> float:
    """Estimate the number of multiplications in `impute_from_neighbors`."""
    return len(centered) * (centered.shape[1] ** 3 / 3 + 1e6)


def impute_from_neighbors(
    centered: FloatArray,
    completed: FloatArray,
    posterior_covariance: FloatArray,
    prior_covariance: FloatArray,
    prior_weight: float,
    options: ImputationOptions,
) -> FloatArray:
    """Re-impute `centered[subject, cell]`, given its `completed` form under the global covariance.

    `posterior_covariance` is the mean covariance of those completions, and `prior_weight` the
    weight of `prior_covariance`, in subjects. Neighbors are weighted by the inverse fourth power of
    their distance, which is partly whitened so that the subjects' levels do not dominate it.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(prior_covariance)
    coordinates = completed @ eigenvectors / np.maximum(eigenvalues, 1e-12) ** (1 / 3)
    donors = select_stratified_indices(len(centered), _MAX_DONORS)
    donor_coordinates = coordinates[donors]
    squared_norms = np.vecdot(donor_coordinates, donor_coordinates)
    neighbor_count = min(_NEIGHBOR_COUNT, len(donors))
    total_weight = min(len(centered), 3 * _NEIGHBOR_COUNT)
    base_covariance = (
        _PRIOR_WEIGHT_FACTOR * prior_weight * prior_covariance + total_weight * posterior_covariance
    )
    imputed = completed.copy()
    for subject, missing_mask in enumerate(np.isnan(centered)):
        options.progress(subject / len(centered))
        if missing_mask.all() or not missing_mask.any():
            continue
        point, observed_mask = coordinates[subject], ~missing_mask
        squared_distances = np.maximum(
            squared_norms + point @ point - 2 * donor_coordinates @ point, 1e-9
        )
        squared_distances[donors == subject] = np.inf
        nearest = np.argpartition(squared_distances, neighbor_count - 1)[:neighbor_count]
        weights = squared_distances[nearest] ** -2
        weights *= total_weight / weights.sum()
        curves = completed[donors[nearest]]
        mean = weights @ curves / (total_weight + prior_weight)
        deviations = (curves - mean) * np.sqrt(weights)[:, None]
        observed_covariance = (
            base_covariance[observed_mask] + deviations[:, observed_mask].T @ deviations
        )
        factor = cho_factor(observed_covariance[:, observed_mask], check_finite=False)
        coefficients = cho_solve(
            factor, (centered[subject] - mean)[observed_mask], check_finite=False
        )
        imputed[subject] = mean + coefficients @ observed_covariance
    return imputed
