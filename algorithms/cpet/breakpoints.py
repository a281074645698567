"""Segmented linear regression with a posterior distribution over the breakpoint."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from curvekin.algorithms._typing import FloatArray

_MAX_AUTOCORRELATION = 0.8


@dataclass(frozen=True)
class BreakpointFit:
    """Posterior `knot_probabilities`, and the slopes at the most probable knot.

    `likelihood_ratio_statistic` is twice the log-likelihood ratio against a straight line.
    """

    knot_probabilities: FloatArray
    slope_before: float
    slope_after: float
    likelihood_ratio_statistic: float


def fit_breakpoint(
    x: FloatArray,
    y: FloatArray,
    noise_scales: FloatArray,
    knots: FloatArray,
    prior: FloatArray,
    covariates: Sequence[FloatArray] = (),
    slope_change_prior: FloatArray | None = None,
) -> BreakpointFit | None:
    """Fit y = a + b x + c max(x − knot, 0) at each knot; return None if none has c > 0.

    The noise SD of `y` is proportional to `noise_scales`. Breathing drifts, so residuals are
    autocorrelated and the likelihood uses the effective sample size. `covariates` are additional
    regressors, and `slope_change_prior` is the mean and SD of a normal prior on c.

    >>> x = np.arange(9.0)
    >>> fit = fit_breakpoint(x, x + np.maximum(x - 5, 0), np.ones(9), x[2:7], np.ones(5))
    >>> float(x[2:7] @ fit.knot_probabilities.round(6))
    5.0
    >>> round(fit.slope_before), round(fit.slope_after)
    (1, 2)
    """
    design = np.column_stack((np.ones(len(x)), x - x.mean(), *covariates)) / noise_scales[:, None]
    targets = np.column_stack((y, np.maximum(x[:, None] - knots, 0))) / noise_scales[:, None]
    coefficients = np.linalg.lstsq(design, targets)[0]
    target_residuals = targets - design @ coefficients
    residuals, hinges = target_residuals[:, 0], target_residuals[:, 1:]
    hinge_energies, cross_products = (hinges**2).sum(axis=0), residuals @ hinges
    is_valid = (cross_products > 0) & (hinge_energies > 1e-12 * (targets[:, 1:] ** 2).sum(axis=0))
    slope_changes = np.divide(
        cross_products, hinge_energies, out=np.zeros(len(knots)), where=is_valid
    )
    if not is_valid.any():
        return None
    error_floor = 1e-12 * (targets[:, 0] ** 2).sum()
    linear_error = residuals @ residuals + error_floor
    errors = np.maximum(linear_error - slope_changes * cross_products, error_floor)
    best = int(np.argmin(errors))
    best_residuals = residuals - slope_changes[best] * hinges[:, best]
    autocorrelation = np.clip(
        best_residuals[1:] @ best_residuals[:-1] / errors[best], 0, _MAX_AUTOCORRELATION
    )
    effective_size = (
        max(len(x) - design.shape[1] - 2, 1) * (1 - autocorrelation) / (1 + autocorrelation)
    )
    statistics = effective_size * np.log(linear_error / errors)
    log_posteriors = statistics / 2 + np.log(prior)
    if slope_change_prior is not None:
        slope_variances = errors[best] / effective_size / np.maximum(hinge_energies, 1e-30)
        total_variances = slope_variances + slope_change_prior[1] ** 2
        log_posteriors += (
            np.log(slope_variances / total_variances)
            - (slope_changes - slope_change_prior[0]) ** 2 / total_variances
        ) / 2
    best = int(np.argmax(log_posteriors))
    slope_before = float(coefficients[1, 0] - slope_changes[best] * coefficients[1, 1 + best])
    return BreakpointFit(
        softmax(log_posteriors),
        slope_before,
        slope_before + float(slope_changes[best]),
        float(statistics[best]),
    )
