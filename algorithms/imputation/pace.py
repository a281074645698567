"""PACE imputation: per-variable functional PCA, with missing cells set to the fitted curve."""

from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.pace import PaceFit, PaceOptions, fit_pace
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult, Imputer
from curvekin.algorithms.imputation.gp.matern import compute_matrix_root
from curvekin.algorithms.imputation.gp.posterior import GaussianPosterior, impute_from_posterior

_PACE_OPTIONS = PaceOptions(use_mle_noise=True)


def fit_pace_per_variable(observations: Observations, options: ImputationOptions) -> list[PaceFit]:
    """Fit PACE to each variable separately, with maximum-likelihood noise variance."""
    fits = []
    for variable in range(observations.variable_count):
        options.progress(variable / observations.variable_count)
        fits.append(fit_pace(observations.select_variables([variable]), _PACE_OPTIONS))
    return fits


def impute_pace(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute with the fitted PACE curves, with prediction intervals and draws.

    Each draw refits the components to a Bayesian bootstrap of the subjects.
    """
    subject_indices, times = observations.subject_indices, observations.times
    fit_options, draw_options = options.split_progress([1, options.draw_count])
    fits = fit_pace_per_variable(observations, fit_options)
    means = np.column_stack([fit.predict_values(subject_indices, times) for fit in fits])
    noise_variances = np.array([fit.noise_variance for fit in fits])
    curve_variances = np.column_stack([_compute_curve_variances(fit, observations) for fit in fits])
    # Observed cells get leave-one-out predictions, computed from their leverages.
    residual_fractions = np.maximum(1 - curve_variances / noise_variances, 1e-9)
    means = np.where(
        observations.observed_mask,
        observations.values - (observations.values - means) / residual_fractions,
        means,
    )
    variances = np.where(
        observations.observed_mask,
        noise_variances / residual_fractions,
        noise_variances + curve_variances,
    )

    def draw_sample(rng: np.random.Generator) -> FloatArray:
        weights = rng.exponential(size=observations.subject_count)
        curves = []
        for variable in range(observations.variable_count):
            fit = fit_pace(observations.select_variables([variable]), _PACE_OPTIONS, weights)
            errors = np.matvec(
                compute_matrix_root(fit.score_covariances), rng.standard_normal(fit.scores.shape)
            )
            noise = rng.normal(0, np.sqrt(fit.noise_variance), len(times))
            curves.append(
                replace(fit, scores=fit.scores + errors).predict_values(subject_indices, times)
                + noise
            )
        return np.column_stack(curves)

    return impute_from_posterior(
        "pace", observations, GaussianPosterior(means, variances, draw_sample), draw_options
    )[0]


def _compute_curve_variances(fit: PaceFit, observations: Observations) -> FloatArray:
    eigenfunctions = fit.evaluate_eigenfunctions(observations.times)
    terms = [
        eigenfunction
        * np.vecdot(fit.score_covariances[observations.subject_indices, component], eigenfunctions)
        for component, eigenfunction in enumerate(eigenfunctions.T)
    ]
    return np.sum(terms, axis=0)


def estimate_pace_cost(observations: Observations, _options: ImputationOptions) -> float:
    """Estimate the CPU seconds of `impute_pace`."""
    return 0.01 * observations.variable_count + 5e-7 * observations.values.size


PACE_IMPUTER = Imputer(impute_pace, estimate_pace_cost, is_probabilistic=True)
