"""Stationary multivariate Gaussian process, and inference on it by Kalman filtering.

    cov(y_v(s), y_w(t)) = sum over components c of B_c[v, w] k_c(|s - t|)

The components are a subject's level (k = 1), Matérn processes of smoothness 5/2, 3/2 and 1/2, and
white noise. This is the linear model of coregionalization, in the state-space form of Hartikainen
and Särkkä (2010).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, solve_continuous_lyapunov

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.gp import kalman
from curvekin.algorithms.imputation.gp.kalman import OBSERVED_STATE_INDICES, STATE_COUNT

COMPONENT_COUNT = len(OBSERVED_STATE_INDICES)
_STATE_ORDERS = np.diff([*OBSERVED_STATE_INDICES, STATE_COUNT])
_STATE_COMPONENT_INDICES = np.repeat(np.arange(COMPONENT_COUNT), _STATE_ORDERS)
_EMPTY_ARRAY = np.empty(0)
# exp(-x) is negligible beyond this, and larger lags would produce slow subnormal numbers.
_MAX_SCALED_LAG = 60.0


def _compute_state_covariance(order: int) -> FloatArray:
    """Return the stationary covariance of one component's states, with variance 1 in the first."""
    drift = np.eye(order, k=1) - np.eye(order)
    covariance = solve_continuous_lyapunov(drift, -np.diag(np.eye(order)[-1]))
    return covariance / covariance[0, 0]


_STATE_COVARIANCE = block_diag(*map(_compute_state_covariance, _STATE_ORDERS))
_STATE_OBSERVATION_COVARIANCE = _STATE_COVARIANCE[:, OBSERVED_STATE_INDICES].sum(axis=1)


@dataclass(frozen=True)
class MaternProcess:
    """`rates` are the three inverse time scales, and `coregionalization_matrices[c]` is B_c."""

    rates: FloatArray
    coregionalization_matrices: FloatArray

    def select_variables(self, variables: list[int]) -> MaternProcess:
        """Return the marginal process of `variables`."""
        return MaternProcess(
            self.rates, self.coregionalization_matrices[:, variables][:, :, variables]
        )

    def compute_component_covariances(self, times: FloatArray) -> FloatArray:
        """Compute covariances `[component, cell, cell]`, with a block of `times` per variable."""
        lags = np.abs(times[:, None] - times)
        slow, middle, fast = np.minimum(np.multiply.outer(self.rates, lags), _MAX_SCALED_LAG)
        kernels = (
            np.ones_like(lags),
            compute_matern52_correlation(slow),
            (1 + middle) * np.exp(-middle),
            np.exp(-fast),
            np.eye(len(times)),
        )
        return np.array(list(map(np.kron, self.coregionalization_matrices, kernels, strict=True)))

    def compute_transitions(self, observations: Observations) -> FloatArray:
        """Compute the transition parameters `[row, 7]` that the `kalman` kernels take."""
        continues = np.diff(observations.subject_indices, prepend=-1) == 0
        intervals = np.diff(observations.times, prepend=0.0) * continues
        steps = np.minimum(np.outer(intervals, self.rates), _MAX_SCALED_LAG)
        return np.column_stack([continues, steps, np.exp(-steps) * continues[:, None]])


def compute_matern52_correlation(scaled_lags: FloatArray) -> FloatArray:
    """Compute the Matérn 5/2 correlation at `scaled_lags` = sqrt(5) * lag / length scale."""
    return (1 + scaled_lags + scaled_lags**2 / 3) * np.exp(-scaled_lags)


def compute_matrix_root(covariance: FloatArray) -> FloatArray:
    """Compute R with R R' = `covariance`, for a stack of possibly singular matrices."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    return eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))[..., None, :]


class KalmanFilter:
    """Kalman filter for a fixed pattern of observed cells, reusable for any `[row, variable]`
    values.

    The covariance recursion depends only on that pattern, and runs once, at construction.
    """

    def __init__(
        self, process: MaternProcess, observations: Observations, *, with_gradients: bool = False
    ) -> None:
        self._process, self._transitions = process, process.compute_transitions(observations)
        self._observed_mask = np.ascontiguousarray(observations.observed_mask)
        row_count, variable_count = self._observed_mask.shape
        self._state_size = size = STATE_COUNT * variable_count
        stationary = (
            np.moveaxis(process.coregionalization_matrices[_STATE_COMPONENT_INDICES], 0, 2)
            * _STATE_OBSERVATION_COVARIANCE
        )
        self._cross_covariances, self._variances = (
            np.empty(row_count * variable_count * size),
            np.empty((row_count, variable_count)),
        )
        self._covariance_history = np.empty(row_count * size * size * with_gradients)
        kalman.filter_covariances(
            self._transitions,
            self._observed_mask,
            np.ascontiguousarray(stationary.reshape(variable_count, size)),
            np.zeros(size * size),
            self._cross_covariances,
            self._variances,
            self._covariance_history,
        )

    def whiten(self, values: FloatArray) -> FloatArray:
        """Return the standardized innovations of the observed cells."""
        forecasts = self._compute_forecasts(values, np.zeros(self._state_size))
        return ((values - forecasts) / np.sqrt(self._variances))[self._observed_mask]

    def predict_leave_one_out(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Predict each cell's mean and variance given the subject's other observations."""
        states = np.zeros(self._state_size)
        return self._run_smoother(
            values, self._compute_forecasts(values, states), states, self._state_size**2
        )[:2]

    def predict_missing_means(self, values: FloatArray) -> FloatArray:
        """Predict the means of `predict_leave_one_out` faster, valid for missing cells only."""
        states = np.zeros(self._state_size)
        return self._run_smoother(values, self._compute_forecasts(values, states), states, 0)[0]

    def compute_log_likelihood(self, values: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Compute the log-likelihood up to a constant. Requires `with_gradients=True`.

        Also return its gradients with respect to the log rates and the coregionalization matrices.
        """
        states = np.zeros((len(values) + 1) * self._state_size)
        forecasts = self._compute_forecasts(values, states)
        deviances = (values - forecasts) ** 2 / self._variances + np.log(self._variances)
        *_, stationary_gradient, log_rate_gradient = self._run_smoother(
            values, forecasts, states, self._state_size**2
        )
        state_gradient = (
            stationary_gradient.reshape(len(stationary_gradient), -1, STATE_COUNT)
            * _STATE_OBSERVATION_COVARIANCE
        )
        component_gradient = np.moveaxis(
            np.add.reduceat(state_gradient, OBSERVED_STATE_INDICES, axis=2), 2, 0
        )
        return (
            -0.5 * deviances[self._observed_mask].sum(),
            log_rate_gradient,
            (component_gradient + component_gradient.mT) / 2,
        )

    def simulate_values(self, rng: np.random.Generator) -> FloatArray:
        """Draw values for every cell from the unconditional process."""
        row_count, variable_count = self._observed_mask.shape
        normals = rng.standard_normal((row_count, variable_count, STATE_COUNT))
        correlated = np.einsum(
            "svw,rws->rvs",
            compute_matrix_root(self._process.coregionalization_matrices)[_STATE_COMPONENT_INDICES],
            normals,
            optimize=True,
        )
        process_noise = np.ascontiguousarray(
            (correlated @ self._process_noise_roots.mT).reshape(row_count, -1)
        )
        observations = np.empty((row_count, variable_count))
        kalman.simulate_process(
            self._transitions, process_noise, np.zeros(self._state_size), observations
        )
        return observations

    @cached_property
    def _process_noise_roots(self) -> FloatArray:
        """Block-diagonal root of each row's process noise covariance, P - A P A'."""
        transitions, transition_indices = np.unique(self._transitions, axis=0, return_inverse=True)
        roots = np.zeros((len(transitions), STATE_COUNT, STATE_COUNT))
        roots[:, 0, 0], roots[:, -1, -1] = 1 - transitions[:, 0], 1
        for process in range(len(self._process.rates)):
            order, states = (
                _STATE_ORDERS[process + 1],
                slice(*OBSERVED_STATE_INDICES[process + 1 : process + 3]),
            )
            shift = transitions[:, 1 + process, None, None] * np.eye(order, k=1)
            step = transitions[:, 4 + process, None, None] * (
                np.eye(order) + shift + shift @ shift / 2
            )
            stationary = _STATE_COVARIANCE[states, states]
            roots[:, states, states] = compute_matrix_root(stationary - step @ stationary @ step.mT)
        return roots[transition_indices]

    def _compute_forecasts(self, values: FloatArray, states: FloatArray) -> FloatArray:
        forecasts, values = np.empty(self._observed_mask.shape), np.ascontiguousarray(values)
        kalman.filter_means(
            self._transitions,
            self._observed_mask,
            values,
            self._cross_covariances,
            self._variances,
            forecasts,
            states,
        )
        return forecasts

    def _run_smoother(
        self, values: FloatArray, means: FloatArray, states: FloatArray, workspace_size: int
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        variances = self._variances.copy()
        stationary_gradient, log_rate_gradient = (
            np.zeros((means.shape[1], self._state_size)),
            np.zeros(3),
        )
        kalman.run_smoother(
            self._transitions,
            self._observed_mask,
            np.ascontiguousarray(values),
            self._cross_covariances,
            variances,
            means,
            states,
            self._covariance_history if len(states) > self._state_size else _EMPTY_ARRAY,
            np.zeros(workspace_size),
            np.zeros(2 * self._state_size),
            stationary_gradient,
            log_rate_gradient,
        )
        return means, variances, stationary_gradient, log_rate_gradient
