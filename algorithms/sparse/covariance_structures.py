"""Low-parameter structures for Gamma, used directly or as shrinkage targets."""

from enum import StrEnum
from functools import cache

import numpy as np

from curvekin.algorithms._typing import FloatArray

_DECAY_EXPONENTS = np.linspace(0, 6, 49)
MIN_VARIANCE = 1e-8


class CovarianceStructure(StrEnum):
    """A parametric structure for the covariance of the spline coefficients.

    ISOTROPIC has one variance per variable. SMOOTH is diagonal in the discrete cosine basis, with a
    free variance for the level and power-law decay over frequency. LINKED adds covariances between
    the variables' levels.
    """

    ISOTROPIC = "isotropic"
    SMOOTH = "smooth"
    LINKED = "linked"

    def count_parameters(self, variable_count: int) -> int:
        """Return the number of free parameters of this structure."""
        covariance_count = (
            variable_count * (variable_count - 1) // 2 if self is CovarianceStructure.LINKED else 0
        )
        return (
            variable_count
            if self is CovarianceStructure.ISOTROPIC
            else 3 * variable_count + covariance_count
        )

    def fit_covariance(self, scatter: FloatArray, variable_count: int) -> FloatArray:
        """Return the maximum likelihood Gamma for the coefficients' sample covariance `scatter`.

        >>> scatter = np.array([[1.0, 0.5], [0.5, 3.0]])
        >>> CovarianceStructure.ISOTROPIC.fit_covariance(scatter, 1).round(6)
        array([[2., 0.],
               [0., 2.]])
        """
        size = len(scatter) // variable_count
        if self is CovarianceStructure.ISOTROPIC:
            variances = np.diag(scatter).reshape(variable_count, size).mean(axis=1)
            return np.diag(variances.repeat(size) + MIN_VARIANCE)
        dct_matrix, spectra = (
            _build_dct_matrix(size, variable_count),
            _build_power_law_spectra(size),
        )
        dct_scatter = dct_matrix @ scatter @ dct_matrix.T
        powers = np.diag(dct_scatter).reshape(variable_count, size)
        # Each spectrum has geometric mean 1, so the smallest scale maximizes the likelihood.
        scales = powers[:, 1:] @ (1 / spectra.T) / (size - 1)
        fitted = powers + MIN_VARIANCE
        fitted[:, 1:] = scales.min(axis=1)[:, None] * spectra[scales.argmin(axis=1)]
        structured = np.zeros_like(dct_scatter)
        if self is CovarianceStructure.LINKED:
            structured[::size, ::size] = dct_scatter[::size, ::size]
        np.fill_diagonal(structured, fitted.ravel() + MIN_VARIANCE)
        return dct_matrix.T @ structured @ dct_matrix


def build_random_walk_covariance(basis_size: int, variable_count: int) -> FloatArray:
    """Build a random-walk prior covariance with a range of a few SDs, which interpolates gaps."""
    dct_matrix = _build_dct_matrix(basis_size, variable_count)
    powers = 4 * basis_size / np.maximum(np.arange(basis_size), 1) ** 2
    return dct_matrix.T * np.tile(powers, variable_count) @ dct_matrix


def build_shape_scaling_matrix(basis_size: int, variable_count: int, factor: float) -> FloatArray:
    """Build the matrix that scales each curve's deviations from its level by `factor`."""
    levels = _build_dct_matrix(basis_size, variable_count)[::basis_size]
    return factor * np.eye(basis_size * variable_count) + (1 - factor) * levels.T @ levels


@cache
def _build_dct_matrix(basis_size: int, variable_count: int) -> FloatArray:
    """Build a block-diagonal orthonormal DCT matrix; each block's first row is constant."""
    cosines = np.cos(
        np.pi * np.outer(np.arange(basis_size), np.arange(basis_size) + 0.5) / basis_size
    )
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    return np.kron(np.eye(variable_count), cosines).astype(np.float64, copy=False)


@cache
def _build_power_law_spectra(basis_size: int) -> FloatArray:
    log_frequencies = np.log(np.arange(1, basis_size))
    return np.exp(-np.outer(_DECAY_EXPONENTS, log_frequencies - log_frequencies.mean()))
