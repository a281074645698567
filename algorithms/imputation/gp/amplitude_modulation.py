"""Nonstationary covariance: time-varying amplitudes for each component of the Matérn fit.

    covariance = sum over components c of D_c K_c D_c

D_c is diagonal, and its logarithm is a short cosine series in each variable's times. This models
variance that changes over time, as that of growth does at puberty.
"""

import numpy as np
import scipy
from scipy.linalg import block_diag

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.gp.conditioning import condition_on_observed

_COSINE_TERM_COUNT = 12
_PRIOR_PRECISION = 3.0
_MAX_COEFFICIENT = 2.0
_MAX_ITERATIONS = 15


def fit_modulated_covariance(
    component_covariances: FloatArray,
    centered: FloatArray,
    time_count: int,
    imputation_options: ImputationOptions,
) -> FloatArray:
    """Fit the amplitudes to `centered[subject, cell]` by penalized maximum likelihood.

    Return the covariance `[cell, cell]`, or the unmodulated sum of `component_covariances` if the
    likelihood gain is too small.
    """
    frequencies = np.arange(min(_COSINE_TERM_COUNT, time_count))
    cosines = np.cos(np.outer(np.arange(time_count) + 0.5, np.pi * frequencies / time_count))
    basis = block_diag(*[cosines / np.maximum(frequencies, 1)] * (centered.shape[1] // time_count))
    scale = 1 / np.sqrt((~np.isnan(centered)).sum())
    losses: list[float] = []

    def modulate_components(coefficients: FloatArray) -> FloatArray:
        amplitudes = np.exp(coefficients.reshape(len(component_covariances), -1) @ basis.T)
        return component_covariances * amplitudes[:, :, None] * amplitudes[:, None]

    def compute_loss(coefficients: FloatArray) -> tuple[float, FloatArray]:
        imputation_options.progress(min(len(losses) / _MAX_ITERATIONS, 1.0))
        components = modulate_components(coefficients)
        conditioned = condition_on_observed(components.sum(axis=0), centered, imputation_options)
        gradient = (np.vecdot(components, conditioned.covariance_score) @ basis).ravel()
        losses.append(
            0.5 * _PRIOR_PRECISION * float(coefficients @ coefficients) - conditioned.log_likelihood
        )
        return scale * losses[-1], scale * (_PRIOR_PRECISION * coefficients - gradient)

    initial = np.zeros(len(component_covariances) * basis.shape[1])
    bounds = [(-_MAX_COEFFICIENT, _MAX_COEFFICIENT)] * len(initial)
    options = {"maxiter": _MAX_ITERATIONS, "maxfun": 2 * _MAX_ITERATIONS, "ftol": 1e-5}
    result = scipy.optimize.minimize(
        compute_loss, initial, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    # AIC, counting a third of the coefficients as free because of the prior and the components'
    # overlap
    return modulate_components(
        result.x if losses[0] - min(losses) > len(initial) / 3 else initial
    ).sum(axis=0)
