"""Cohort mean function: a spline with a Gaussian process prior, fitted by empirical Bayes."""

import math
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy.linalg import solve_triangular

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.basis import Basis
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.gp.matern import (
    KalmanFilter,
    MaternProcess,
    compute_matern52_correlation,
)
from curvekin.algorithms.sampling import sample_subject_rows

_MAX_COEFFICIENTS = 80
# With fewer, the mean could interpolate the observations and leave no between-subject variance.
_MIN_OBSERVATIONS_PER_COEFFICIENT = 8
_MAX_ROWS = 60_000
_ROWS_PER_CHUNK = 5_000
_RATE_GRID = (2.0, 6.0, 18.0, 54.0, 162.0)
_VARIANCE_GRID = np.geomspace(1e-5, 100, 22)
# Relative variances of a white-noise component, for effects common to all subjects at one time
_WHITE_NOISE_WEIGHTS = (0.0, 1e-3, 3e-2)


@dataclass(frozen=True)
class MeanPrior:
    """Gaussian prior of a curve's values: `covariance_root` times independent standard normals."""

    covariance_root: FloatArray

    @classmethod
    def fit(
        cls, times: FloatArray, precision: FloatArray, information_vector: FloatArray
    ) -> MeanPrior:
        """Select the prior with the highest marginal likelihood.

        A curve m has the log-likelihood `information_vector`' m - m' `precision` m / 2. The prior
        is the sum of a free level, a Matérn 5/2 process and weak white noise.
        """
        # Marginalize the level first, so that it does not count toward the curve's variance.
        level_cross_precision = precision.sum(axis=1)
        level_precision = level_cross_precision.sum() + 1
        marginal_precision = (
            precision - np.outer(level_cross_precision, level_cross_precision) / level_precision
        )
        marginal_information = (
            information_vector - level_cross_precision * information_vector.sum() / level_precision
        )
        lags = np.abs(times[:, None] - times)

        def score_prior(rate: float, white_noise_weight: float) -> tuple[float, float, FloatArray]:
            correlation = compute_matern52_correlation(np.minimum(rate * lags, 60))
            root = np.linalg.cholesky(
                correlation + (white_noise_weight + 1e-9) * np.eye(len(times))
            )
            eigenvalues, eigenvectors = np.linalg.eigh(root.T @ marginal_precision @ root)
            inflation = 1 + np.outer(_VARIANCE_GRID, np.maximum(eigenvalues, 0))
            scores = np.outer(
                _VARIANCE_GRID, (marginal_information @ root @ eigenvectors) ** 2
            ) / inflation - np.log(inflation)
            best = scores.sum(axis=1).argmax()
            # Penalize the rate, so that the smoother of two similar fits is selected.
            return (
                scores[best].sum() - np.log(rate) - 4 * (white_noise_weight > 0),
                rate,
                root * np.sqrt(_VARIANCE_GRID[best]),
            )

        best_smooth = max((score_prior(rate, 0.0) for rate in _RATE_GRID), key=itemgetter(0))
        noisy_candidates = [
            score_prior(best_smooth[1] / divisor, weight)
            for weight in _WHITE_NOISE_WEIGHTS[1:]
            for divisor in (1, 3)
        ]
        root = max([best_smooth, *noisy_candidates], key=itemgetter(0))[2]
        return cls(np.column_stack([root, np.ones(len(times))]))

    def compute_posterior(
        self, precision: FloatArray, information_vector: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Compute the curve's posterior mean, and a root of its posterior covariance."""
        inner = (
            np.eye(self.covariance_root.shape[1])
            + self.covariance_root.T @ precision @ self.covariance_root
        )
        root = solve_triangular(np.linalg.cholesky(inner), self.covariance_root.T, lower=True).T
        return root @ (information_vector @ root), root


@dataclass(frozen=True)
class MeanFunction:
    """Spline expansion of the mean. `covariance_root` is a root of the coefficients' covariance."""

    basis: Basis
    coefficients: FloatArray
    covariance_root: FloatArray

    def evaluate(self, times: FloatArray) -> FloatArray:
        """Evaluate the posterior mean at `times`."""
        return self.basis.evaluate_expansion(self.coefficients, times)

    def sample_error(self, times: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draw the difference between the true and the estimated mean at `times`."""
        return self.basis.evaluate_expansion(
            self.covariance_root @ rng.standard_normal(self.covariance_root.shape[1]), times
        )


def fit_mean_function(observations: Observations, process: MaternProcess) -> MeanFunction:
    """Fit one variable's mean by generalized least squares, at times in [0, 1].

    Unlike the per-time average, it does not jump where a subject with a high or low level is
    unobserved.
    """
    observed = observations.select_rows(observations.observed_mask[:, 0])
    max_subjects = math.ceil(observed.subject_count * _MAX_ROWS / len(observed.times))
    observed = observed.select_rows(sample_subject_rows(observed.subject_indices, max_subjects))
    # With one or two subjects, the mean's shape is confounded with theirs.
    max_size = min(len(observed.times) // _MIN_OBSERVATIONS_PER_COEFFICIENT, _MAX_COEFFICIENTS) * (
        observed.subject_count > 2
    )
    basis = Basis.from_not_a_knot(observed.unique_times, max(max_size, 1))
    precision, information = np.zeros((basis.size, basis.size)), np.zeros(basis.size)
    for rows in observed.split_into_chunks(_ROWS_PER_CHUNK):
        chunk = observed.select_rows(rows)
        kalman_filter = KalmanFilter(process, chunk)
        whitened = np.array(
            [kalman_filter.whiten(column[:, None]) for column in basis.evaluate(chunk.times).T]
        )
        precision += whitened @ whitened.T
        information += whitened @ kalman_filter.whiten(chunk.values)
    prior = MeanPrior.fit(basis.greville_abscissae, precision, information)
    return MeanFunction(basis, *prior.compute_posterior(precision, information))
