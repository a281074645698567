"""Conversion of a Gaussian posterior to imputed values, calibrated intervals and draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult

# Pseudo-observations of the cohort's variance scale in each subject's scale
_COHORT_PRIOR_WEIGHT = 10
# Pseudo-observations of the model's variance scale, 1, in the cohort's scale
_MODEL_PRIOR_WEIGHT = 5
# Cap on a subject's effective observation count: its residuals say little about its long gaps.
_MAX_SUBJECT_WEIGHT = 20


@dataclass(frozen=True)
class GaussianPosterior:
    """Mean and variance of every `[row, variable]` cell, given the subject's other observations.

    `draw_sample` returns one joint draw of all missing cells, including parameter uncertainty.
    `variance_inflation` is the ratio of out-of-sample to in-sample squared error.
    """

    means: FloatArray
    variances: FloatArray
    draw_sample: Callable[[np.random.Generator], FloatArray]
    variance_inflation: FloatArray | float = 1.0

    def estimate_imputation_errors(self, observations: Observations) -> FloatArray:
        """Estimate each variable's sum of squared errors over its missing cells."""
        squared_z_scores = np.nanmean(
            (observations.values - self.means) ** 2 / self.variances, axis=0
        )
        return (
            self.variance_inflation
            * squared_z_scores
            * np.sum(self.variances, axis=0, where=~observations.observed_mask)
        )

    def replace_variable(self, variable: int, other: GaussianPosterior) -> GaussianPosterior:
        """Return a posterior that takes `variable` from the univariate posterior `other`."""
        is_replaced = np.arange(self.means.shape[1]) == variable
        return GaussianPosterior(
            np.where(is_replaced, other.means, self.means),
            np.where(is_replaced, other.variances, self.variances),
            lambda rng: np.where(is_replaced, other.draw_sample(rng), self.draw_sample(rng)),
            np.where(is_replaced, other.variance_inflation, self.variance_inflation),
        )


def impute_from_posterior(
    method: str,
    observations: Observations,
    posterior: GaussianPosterior,
    options: ImputationOptions,
) -> tuple[ImputationResult, FloatArray]:
    """Return the imputation result and each cell's calibrated variance.

    Subjects differ in variability, so each subject's variance in each variable is scaled by its
    leave-one-out residuals, under an inverse-gamma prior. Intervals and draws then follow Student's
    t (a t process: Shah, Wilson and Ghahramani 2014).
    """
    means, subject_indices = posterior.means, observations.subject_indices
    squared_z_scores = np.where(
        observations.observed_mask, (observations.values - means) ** 2 / posterior.variances, 0
    )
    totals, counts = (
        observations.sum_by_subject(squared_z_scores),
        observations.sum_by_subject(observations.observed_mask),
    )
    cohort_scales = (totals.sum(axis=0) + _MODEL_PRIOR_WEIGHT) / (
        counts.sum(axis=0) + _MODEL_PRIOR_WEIGHT
    )
    discounts = 1 / (1 + counts / _MAX_SUBJECT_WEIGHT)
    prior_counts = np.minimum(
        _COHORT_PRIOR_WEIGHT, counts.sum(axis=0) - counts + _MODEL_PRIOR_WEIGHT
    )
    degrees_of_freedom = discounts * counts + prior_counts
    scales = (
        posterior.variance_inflation
        * (discounts * totals + prior_counts * cohort_scales)
        / degrees_of_freedom
    )
    variances = posterior.variances * scales[subject_indices]
    half_widths = stdtrit(degrees_of_freedom, 0.975)[subject_indices] * np.sqrt(variances)

    rng = np.random.default_rng(options.seed)
    draws = np.empty((options.draw_count, *means.shape))
    for index in range(options.draw_count):
        options.progress(index / options.draw_count)
        draw_scales = np.sqrt(scales * degrees_of_freedom / rng.chisquare(degrees_of_freedom))
        draws[index] = means + draw_scales[subject_indices] * (posterior.draw_sample(rng) - means)
    return ImputationResult(
        method, means, means - half_widths, means + half_widths, draws
    ), variances


def concatenate_variables(
    results: list[ImputationResult], variables: list[int]
) -> ImputationResult:
    """Concatenate results for disjoint sets of variables, and restore the variable order.

    `variables` lists the variable indices in the order in which `results` hold them.
    """
    order = np.argsort(variables)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(result, name) for result in results], axis=-1)[..., order]
        for name in ("values", "lower_bounds", "upper_bounds", "draws")
    }
    return replace(results[0], **joined)
