"""Unstructured covariance estimation by EM, for subjects that share their observation times.

EM maximizes the likelihood under an inverse-Wishart prior centered on the Matérn fit K:

    covariance = (weight K + sum over subjects of E[(y - mean)(y - mean)']) / (weight + subjects)

The prior weight, in subjects, maximizes the likelihood of held-out subjects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.gp.amplitude_modulation import fit_modulated_covariance
from curvekin.algorithms.imputation.gp.conditioning import (
    ConditioningResult,
    add_nugget,
    condition_on_observed,
    estimate_conditioning_flops,
)
from curvekin.algorithms.imputation.gp.local_covariance import (
    estimate_neighbor_flops,
    impute_from_neighbors,
)
from curvekin.algorithms.imputation.gp.mean_function import MeanPrior
from curvekin.algorithms.imputation.gp.posterior import GaussianPosterior
from curvekin.algorithms.imputation.gp.winsorization import winsorize_spikes
from curvekin.algorithms.imputation.wide_matrix import WideMatrix
from curvekin.algorithms.sampling import select_stratified_indices

_MIN_SUBJECTS = 8
_MAX_COLUMNS = 400
_FOLD_COUNT = 5
_PRIOR_WEIGHTS = (1000.0, 300.0, 100.0, 35.0, 12.0, 4.0)
# Nominal prior weight when the prior is used without EM updates
_STATIONARY_WEIGHT = 10_000.0
_ITERATIONS_PER_WEIGHT = 2
# A smaller gain in held-out log-likelihood may be due to chance.
_MIN_LOG_LIKELIHOOD_GAIN = 1.0
_MIN_SAMPLE_SIZE = 100
# Multiplication budgets of one iteration: on the sample used to fit the prior, and on the cohort
_MAX_SAMPLE_FLOPS, _MAX_FLOPS = 1e8, 2e10


@dataclass(frozen=True)
class MultivariateNormal:
    """Mean `[cell]` and covariance `[cell, cell]` over the columns of a `WideMatrix`."""

    mean: FloatArray
    covariance: FloatArray


def build_matrix_within_budget(observations: Observations) -> WideMatrix | None:
    """Build the matrix over the exact times, or return None if it is too small or too costly."""
    times = observations.unique_times
    if (
        observations.subject_count < _MIN_SUBJECTS
        or len(times) * observations.variable_count > _MAX_COLUMNS
    ):
        return None
    matrix = WideMatrix.from_observations(observations, times)
    return matrix if estimate_conditioning_flops(~np.isnan(matrix.cells)) <= _MAX_FLOPS else None


def fit_unstructured_posterior(
    matrix: WideMatrix,
    mean: FloatArray,
    component_covariances: FloatArray,
    options: ImputationOptions,
) -> GaussianPosterior:
    """Fit the covariance and return the posterior, starting from the Matérn fit.

    `mean[cell]` and `component_covariances[component, cell, cell]` are that fit on the columns of
    `matrix`.
    """
    cells = matrix.cells
    modulation_options, selection_options, fit_options, neighbor_options = options.split_progress(
        [2, 4, 2, 1]
    )
    budget_fraction = _MAX_SAMPLE_FLOPS / estimate_conditioning_flops(~np.isnan(cells))
    sample_size = max(int(budget_fraction * len(cells)), _MIN_SAMPLE_SIZE)
    sample_indices = select_stratified_indices(len(cells), sample_size)
    sample = cells[sample_indices]
    covariance = fit_modulated_covariance(
        add_nugget(component_covariances), sample - mean, len(matrix.times), modulation_options
    )
    mean, mean_root = _refit_mean(matrix, MultivariateNormal(mean, covariance), options)
    fit = prior = MultivariateNormal(mean, covariance)
    weights, holdout_errors = _select_prior_weights(sample, prior, selection_options)
    for step, weight in enumerate(weights):
        fit_options.progress(step / len(weights))
        fit = _update_covariance(fit, prior, cells, weight, _ITERATIONS_PER_WEIGHT, options)
    if weights:
        fit = MultivariateNormal(_refit_mean(matrix, fit, options)[0], fit.covariance)
        fit = _update_covariance(fit, prior, cells, weights[-1], _ITERATIONS_PER_WEIGHT, options)

    centered = cells - fit.mean
    conditioned = condition_on_observed(fit.covariance, centered, options, with_variances=True)
    effective_sample_size = len(cells) + (weights[-1] if weights else _STATIONARY_WEIGHT)
    residuals, variances = _compute_leave_one_out_errors(
        conditioned, centered, effective_sample_size
    )
    predictions = (
        matrix.to_observation_rows(np.nan_to_num(cells) - residuals),
        matrix.to_observation_rows(variances),
    )
    winsorized = matrix.observations.replace_values(
        winsorize_spikes(matrix.observations, *predictions)
    )
    centered = WideMatrix.from_observations(winsorized, matrix.times).cells - fit.mean
    completed = refined = (
        condition_on_observed(fit.covariance, centered, options).weights @ fit.covariance
    )
    if weights and estimate_neighbor_flops(cells) <= _MAX_FLOPS:
        posterior_covariance = (
            fit.covariance - fit.covariance @ conditioned.precision @ fit.covariance / len(cells)
        )
        refined = impute_from_neighbors(
            centered,
            completed,
            posterior_covariance,
            prior.covariance,
            weights[-1],
            neighbor_options,
        )
    means = np.where(np.isnan(cells), fit.mean + refined, cells - residuals)
    # Correct for each subject's influence on the mean and on the other subjects' completions.
    mean_leverage = min(
        float(np.vdot(conditioned.precision @ mean_root, mean_root)) / (~np.isnan(cells)).sum(), 0.5
    )
    variance_inflation = (1 + mean_leverage) / (1 - mean_leverage)
    if weights:
        training_errors = (residuals**2 / variances)[sample_indices][~np.isnan(holdout_errors)]
        variance_inflation = max(
            np.nanmean(holdout_errors) / training_errors.mean(), variance_inflation
        )

    def draw_sample(rng: np.random.Generator) -> FloatArray:
        mean_error = mean_root @ rng.standard_normal(mean_root.shape[1])
        root = _sample_inverse_wishart_root(fit.covariance, effective_sample_size, rng)
        covariance = root @ root.T
        # Matheron's rule: add to a prior draw the conditional mean of its residuals.
        prior_draw = mean_error + rng.standard_normal(cells.shape) @ root.T
        posterior_draw = (
            prior_draw
            + condition_on_observed(covariance, centered - prior_draw, options).weights @ covariance
        )
        return matrix.to_observation_rows(fit.mean + posterior_draw + refined - completed)

    return GaussianPosterior(
        matrix.to_observation_rows(means),
        matrix.to_observation_rows(variances),
        draw_sample,
        variance_inflation,
    )


def _compute_leave_one_out_errors(
    conditioned: ConditioningResult, centered: FloatArray, effective_sample_size: float
) -> tuple[FloatArray, FloatArray]:
    """Compute residuals and variances with each subject left out of the covariance.

    A subject's term y y' / `effective_sample_size` makes its observations appear too predictable.
    The Sherman-Morrison formula removes it.
    """
    leverages = (
        np.vecdot(conditioned.weights, np.nan_to_num(centered))[:, None] / effective_sample_size
    )
    residual_fractions = np.maximum(1 - leverages, 1e-6)
    variances = 1 / (
        1 / conditioned.variances
        + conditioned.weights**2 / (effective_sample_size * residual_fractions)
    )
    return conditioned.weights / residual_fractions * variances, variances


def _refit_mean(
    matrix: WideMatrix, fit: MultivariateNormal, options: ImputationOptions
) -> tuple[FloatArray, FloatArray]:
    """Return the generalized least-squares mean under a smooth prior, and its covariance root."""
    conditioned = condition_on_observed(fit.covariance, matrix.cells - fit.mean, options)
    precision, weighted_residuals = conditioned.precision, conditioned.weights.sum(axis=0)
    roots = []
    for start in range(0, len(precision), len(matrix.times)):
        block = slice(start, start + len(matrix.times))
        information = weighted_residuals[block] + precision[block, block] @ fit.mean[block]
        roots.append(
            MeanPrior.fit(matrix.times, precision[block, block], information).covariance_root
        )
    return MeanPrior(block_diag(*roots)).compute_posterior(
        precision, weighted_residuals + precision @ fit.mean
    )


def _update_covariance(
    fit: MultivariateNormal,
    prior: MultivariateNormal,
    cells: FloatArray,
    prior_weight: float,
    iterations: int,
    options: ImputationOptions,
) -> MultivariateNormal:
    """Run `iterations` EM updates of the covariance, with the mean fixed."""
    covariance, centered = fit.covariance, cells - fit.mean
    for _ in range(iterations):
        conditioned = condition_on_observed(covariance, centered, options)
        excess = covariance @ conditioned.covariance_score @ covariance
        scatter = len(cells) * covariance + (excess + excess.T) / 2
        covariance = add_nugget(
            (prior_weight * prior.covariance + scatter) / (prior_weight + len(cells))
        )
    return MultivariateNormal(fit.mean, covariance)


def _select_prior_weights(
    cells: FloatArray, prior: MultivariateNormal, options: ImputationOptions
) -> tuple[list[float], FloatArray]:
    """Cross-validate decreasing prior weights with warm starts, and return those up to the best.

    Also return each held-out observation's squared standardized residual under the best weight.
    """
    folds = [np.arange(len(cells)) % _FOLD_COUNT == fold for fold in range(_FOLD_COUNT)]
    if estimate_conditioning_flops(~np.isnan(cells)) > _MAX_SAMPLE_FLOPS:
        folds = folds[1::2]

    def compute_holdout_likelihood(fit: MultivariateNormal, holdout_mask: BoolArray) -> float:
        return condition_on_observed(
            fit.covariance, cells[holdout_mask] - fit.mean, options
        ).log_likelihood

    fits = [prior] * len(folds)
    best_likelihood = sum(map(compute_holdout_likelihood, fits, folds, strict=True))
    weights: list[float] = []
    for step, weight in enumerate(_PRIOR_WEIGHTS):
        candidates: list[MultivariateNormal] = []
        for fit, holdout_mask in zip(fits, folds, strict=True):
            options.progress((step + len(candidates) / len(folds)) / len(_PRIOR_WEIGHTS))
            candidates.append(
                _update_covariance(
                    fit, prior, cells[~holdout_mask], weight, _ITERATIONS_PER_WEIGHT, options
                )
            )
        likelihood = sum(map(compute_holdout_likelihood, candidates, folds, strict=True))
        if likelihood <= best_likelihood + _MIN_LOG_LIKELIHOOD_GAIN:
            break
        best_likelihood, fits, weights = likelihood, candidates, [*weights, weight]
    squared_z_scores = np.full(cells.shape, np.nan)
    for fit, holdout_mask in zip(fits, folds, strict=True):
        conditioned = condition_on_observed(
            fit.covariance, cells[holdout_mask] - fit.mean, options, with_variances=True
        )
        squared_z_scores[holdout_mask] = np.where(
            np.isnan(cells[holdout_mask]), np.nan, conditioned.weights**2 * conditioned.variances
        )
    return weights, squared_z_scores


def _sample_inverse_wishart_root(
    mean: FloatArray, weight: float, rng: np.random.Generator
) -> FloatArray:
    """Draw a root of an inverse-Wishart matrix with `mean`, by Bartlett's decomposition."""
    size = len(mean)
    bartlett = np.tril(rng.standard_normal((size, size)), -1)
    bartlett += np.diag(np.sqrt(rng.chisquare(weight + size + 1 - np.arange(size))))
    return solve_triangular(bartlett, np.linalg.cholesky(weight * mean).T, lower=True).T
