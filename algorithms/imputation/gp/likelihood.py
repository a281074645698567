"""Maximum-likelihood fit of the Matérn process, with weak priors to regularize small samples."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import scipy

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.gp.kalman import STATE_COUNT
from curvekin.algorithms.imputation.gp.matern import COMPONENT_COUNT, KalmanFilter, MaternProcess

_MIN_TRAINING_SUBJECTS = 40
_ROWS_PER_RUN = 25
_HISTORY_ENTRIES_PER_CHUNK = 400_000

_INITIAL_STDS = np.array([0.5, 0.6, 0.35, 0.2, 0.2])
_LOG_STD_BOUNDS = (-8.0, 3.0)
_MAX_LOG_RATE_CHANGE = 6.0
# Precisions of the Gaussian priors, which are centered on the initial values
_LOG_RATE_PRECISION, _LOG_STD_PRECISION, _CORRELATION_PRECISION = 0.5, 0.15, 1.0


@dataclass(frozen=True)
class MaternParameters:
    """Log rates, log standard deviations `[component, variable]` and correlation parameters.

    A component's correlation matrix is U U', where U is the identity with the correlation
    parameters below its diagonal and each row normalized to length 1. Every `vector` therefore
    gives a valid process.
    """

    vector: FloatArray
    prior_mean: FloatArray
    variable_count: int

    @classmethod
    def from_observations(cls, observations: Observations) -> MaternParameters:
        """Choose initial parameters for standardized values at times in [0, 1]."""
        observed = observations.select_rows(observations.observed_row_mask)
        intervals = np.diff(observed.times)[np.diff(observed.subject_indices) == 0]
        median_interval = min(float(np.median(intervals)), 0.1) if len(intervals) else 0.1
        slow_rate, fast_rate = 4.0, 0.5 / median_interval
        variable_count = observations.variable_count
        vector = np.concatenate(
            [
                np.log([slow_rate, 2 * np.sqrt(slow_rate * fast_rate), fast_rate]),
                np.repeat(np.log(_INITIAL_STDS), variable_count),
                np.zeros(COMPONENT_COUNT * variable_count * (variable_count - 1) // 2),
            ]
        )
        return cls(vector, vector, variable_count)

    @property
    def parameter_counts(self) -> list[int]:
        """Numbers of rates, standard deviations and correlation parameters in `vector`."""
        return [
            3,
            COMPONENT_COUNT * self.variable_count,
            len(self.vector) - 3 - COMPONENT_COUNT * self.variable_count,
        ]

    @property
    def process(self) -> MaternProcess:
        """The process that `vector` parameterizes."""
        stds, directions, _ = self._compute_factors()
        roots = stds * directions
        return MaternProcess(np.exp(self.vector[:3]), roots @ roots.mT)

    def compute_gradient(
        self, log_rate_gradient: FloatArray, component_gradient: FloatArray
    ) -> FloatArray:
        """Map gradients with respect to the process to `vector`, by the chain rule."""
        stds, directions, lengths = self._compute_factors()
        direction_gradient = 2 * stds * (component_gradient @ (stds * directions))
        log_std_gradient = (direction_gradient * directions).sum(axis=2, keepdims=True)
        correlation_gradient = (direction_gradient - log_std_gradient * directions) / lengths
        return np.concatenate(
            [
                log_rate_gradient,
                log_std_gradient.ravel(),
                correlation_gradient[:, self._lower_triangle_mask].ravel(),
            ]
        )

    @property
    def _lower_triangle_mask(self) -> BoolArray:
        return np.tri(self.variable_count, k=-1, dtype=bool)

    def _compute_factors(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        _, log_stds, correlation_parameters = np.split(
            self.vector, np.cumsum(self.parameter_counts)[:2]
        )
        directions = np.tile(np.eye(self.variable_count), (COMPONENT_COUNT, 1, 1))
        directions[:, self._lower_triangle_mask] = correlation_parameters.reshape(
            COMPONENT_COUNT, -1
        )
        lengths = np.linalg.norm(directions, axis=2, keepdims=True)
        return np.exp(log_stds).reshape(COMPONENT_COUNT, -1, 1), directions / lengths, lengths


def optimize_parameters(
    initial: MaternParameters,
    centered: Observations,
    max_iterations: int,
    imputation_options: ImputationOptions,
) -> MaternParameters:
    """Run up to `max_iterations` of L-BFGS-B on mean-centered observations."""
    rows_per_chunk = _HISTORY_ENTRIES_PER_CHUNK // (STATE_COUNT * initial.variable_count) ** 2
    chunks = [centered.select_rows(rows) for rows in centered.split_into_chunks(rows_per_chunk)]
    precisions = np.repeat(
        [_LOG_RATE_PRECISION, _LOG_STD_PRECISION, _CORRELATION_PRECISION], initial.parameter_counts
    )
    # Scale the loss so that the first step and the stopping criterion suit any sample size.
    scale = 1 / np.sqrt(centered.observed_mask.sum())
    evaluation_counter = count()

    def compute_loss(vector: FloatArray) -> tuple[float, FloatArray]:
        imputation_options.progress(min(next(evaluation_counter) / max_iterations, 1.0))
        parameters = MaternParameters(vector, initial.prior_mean, initial.variable_count)
        process = parameters.process
        results = imputation_options.run_tasks(
            _compute_chunk_log_likelihood, [(process, chunk) for chunk in chunks]
        )
        log_likelihood, log_rate_gradient, component_gradient = (
            np.sum(terms, axis=0) for terms in zip(*results, strict=True)
        )
        prior_gradient = precisions * (vector - initial.prior_mean)
        return (
            scale * (0.5 * prior_gradient @ (vector - initial.prior_mean) - log_likelihood),
            scale
            * (prior_gradient - parameters.compute_gradient(log_rate_gradient, component_gradient)),
        )

    rate_bounds = [
        (rate - _MAX_LOG_RATE_CHANGE, rate + _MAX_LOG_RATE_CHANGE)
        for rate in initial.prior_mean[:3]
    ]
    bounds = (
        rate_bounds
        + [_LOG_STD_BOUNDS] * initial.parameter_counts[1]
        + [(-1e3, 1e3)] * initial.parameter_counts[2]
    )
    options = {
        "maxiter": max_iterations,
        "maxfun": 2 * max_iterations,
        "maxcor": 30,
        "ftol": 1e-6,
        "gtol": 1e-3,
    }
    result = scipy.optimize.minimize(
        compute_loss, initial.vector, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return MaternParameters(result.x, initial.prior_mean, initial.variable_count)


def _compute_chunk_log_likelihood(
    process: MaternProcess, chunk: Observations
) -> tuple[float, FloatArray, FloatArray]:
    return KalmanFilter(process, chunk, with_gradients=True).compute_log_likelihood(chunk.values)


def select_training_rows(observations: Observations, max_rows: int) -> BoolArray:
    """Return a mask of about `max_rows` observed rows, enough to fit a few dozen parameters.

    The sample consists of whole subjects if series are short, and of runs spread over the series if
    they are long, so that it shows both slow and fast variation. Rows with a rarely observed
    variable have a higher sampling weight.
    """
    observed_rows = observations.observed_row_mask
    if observed_rows.sum() <= max_rows:
        return observed_rows
    rng = np.random.default_rng(0)
    row_weights = (observations.observed_mask / observations.observed_mask.sum(axis=0)).sum(axis=1)

    def sample_units(unit_indices: IntArray, row_mask: BoolArray, min_units: int) -> BoolArray:
        sizes = np.bincount(unit_indices, row_mask)
        unit_weights = np.bincount(unit_indices, row_weights * row_mask) / np.maximum(sizes, 1)
        order = np.argsort(-unit_weights / rng.exponential(size=len(sizes)))
        unit_count = max(int(np.searchsorted(np.cumsum(sizes[order]), max_rows)) + 1, min_units)
        return row_mask & np.isin(unit_indices, order[:unit_count])

    subject_rows = sample_units(observations.subject_indices, observed_rows, _MIN_TRAINING_SUBJECTS)
    return sample_units(np.cumsum(observed_rows) // _ROWS_PER_RUN, subject_rows, 1)
