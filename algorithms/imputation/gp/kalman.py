"""Kalman filter and smoother kernels for a sum of Matérn processes, linear in the row count.

Each variable has eight states: a level, three for a Matérn 5/2 process, two for a Matérn 3/2, one
for a Matérn 1/2, and white noise. An observation is the sum of each component's first state. Over a
step of x = rate * time, a component's transition matrix is A = exp(x (J - I)), where J is the upper
shift matrix.

`transitions[row]` describes the step into each row: whether it continues a subject, then x and
exp(-x) for the three processes. All are 0 at a subject's first row, so the kernels need no subject
boundaries. Observations are processed one at a time (Durbin and Koopman's univariate treatment),
and the filter stores D = P - P_stationary, for which a step is D <- A D A'.
"""

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.simd import (
    LANE_COUNT,
    add,
    broadcast,
    load,
    multiply_add,
    store,
    sum_lanes,
)

# One variable's states fill one SIMD vector, the unit in which `load` and `store` index.
STATE_COUNT = LANE_COUNT
OBSERVED_STATE_INDICES = (0, 1, 4, 6, 7)

# Keeps an observation's variance positive when the others almost determine it
_JITTER = 1e-10

Transition = tuple[float, float, float, float, float, float, float]

_compile_kernel = compile_kernel(error_model="numpy", fastmath={"contract", "reassoc"})


@_compile_kernel
def _get_transition(transitions: FloatArray, row: int) -> Transition:
    return (
        transitions[row, 0], transitions[row, 1], transitions[row, 2], transitions[row, 3],
        transitions[row, 4], transitions[row, 5], transitions[row, 6],
    )  # fmt: skip


@_compile_kernel
def _to_unsigned(index: int) -> np.uint64:
    """Cast an index to unsigned, which skips the wraparound check and lets loops vectorize."""
    return np.uint64(index)


@_compile_kernel
def _apply_transition(states: FloatArray, offset: int, stride: int, transition: Transition) -> None:
    """Multiply one variable's eight states by A, in place."""
    continues, slow, middle, _, slow_decay, middle_decay, fast_decay = transition
    s1, s2, s3 = (
        _to_unsigned(offset + stride),
        _to_unsigned(offset + 2 * stride),
        _to_unsigned(offset + 3 * stride),
    )
    s4, s5 = _to_unsigned(offset + 4 * stride), _to_unsigned(offset + 5 * stride)
    states[_to_unsigned(offset)] *= continues
    states[s1] = slow_decay * (states[s1] + slow * (states[s2] + 0.5 * slow * states[s3]))
    states[s2] = slow_decay * (states[s2] + slow * states[s3])
    states[s3] *= slow_decay
    states[s4] = middle_decay * (states[s4] + middle * states[s5])
    states[s5] *= middle_decay
    states[_to_unsigned(offset + 6 * stride)] *= fast_decay
    states[_to_unsigned(offset + 7 * stride)] = 0.0


@_compile_kernel
def _apply_transposed_transition(
    states: FloatArray, offset: int, stride: int, transition: Transition
) -> None:
    """Multiply one variable's eight states by A', in place."""
    continues, slow, middle, _, slow_decay, middle_decay, fast_decay = transition
    s1, s2, s3 = (
        _to_unsigned(offset + stride),
        _to_unsigned(offset + 2 * stride),
        _to_unsigned(offset + 3 * stride),
    )
    s4, s5 = _to_unsigned(offset + 4 * stride), _to_unsigned(offset + 5 * stride)
    states[_to_unsigned(offset)] *= continues
    states[s3] = slow_decay * (states[s3] + slow * (states[s2] + 0.5 * slow * states[s1]))
    states[s2] = slow_decay * (states[s2] + slow * states[s1])
    states[s1] *= slow_decay
    states[s5] = middle_decay * (states[s5] + middle * states[s4])
    states[s4] *= middle_decay
    states[_to_unsigned(offset + 6 * stride)] *= fast_decay
    states[_to_unsigned(offset + 7 * stride)] = 0.0


@_compile_kernel
def _sum_observed_states(states: FloatArray, offset: int, stride: int) -> float:
    """Return the observation implied by one variable's eight states."""
    total = 0.0
    for observed_state in OBSERVED_STATE_INDICES:
        total += states[_to_unsigned(offset + observed_state * stride)]
    return total


@_compile_kernel
def _compute_dot_product(
    left: FloatArray, left_offset: int, right: FloatArray, right_offset: int, size: int
) -> float:
    left_offset, right_offset, total = (
        left_offset // STATE_COUNT,
        right_offset // STATE_COUNT,
        broadcast(0.0),
    )
    for index in range(size // STATE_COUNT):
        total = multiply_add(
            load(left, left_offset + index), load(right, right_offset + index), total
        )
    return sum_lanes(total)


@_compile_kernel
def filter_covariances(
    transitions: FloatArray,
    observed_mask: BoolArray,
    stationary: FloatArray,
    workspace: FloatArray,
    cross_covariances: FloatArray,
    variances: FloatArray,
    history: FloatArray,
) -> None:
    """Write each cell's variance and covariance with the states, given earlier observations.

    `stationary[variable, state]` is the unconditional covariance. `workspace` is D, flattened and
    zeroed. `history`, unless empty, receives D for each row.
    """
    row_count, variable_count = observed_mask.shape
    size = STATE_COUNT * variable_count
    for row in range(row_count):
        transition = _get_transition(transitions, row)
        for state_row in range(size):
            for variable in range(variable_count):
                _apply_transition(
                    workspace, state_row * size + STATE_COUNT * variable, 1, transition
                )
        for variable in range(variable_count):
            for state_row in range(size):
                _apply_transition(
                    workspace, STATE_COUNT * variable * size + state_row, size, transition
                )
        if len(history):
            for index in range(size * variable_count):
                store(history, row * size * variable_count + index, load(workspace, index))
        for variable in range(variable_count):
            cross_offset = (row * variable_count + variable) * size
            for block in range(variable_count):
                total = load(stationary, variable * variable_count + block)
                for observed_state in OBSERVED_STATE_INDICES:
                    total = add(
                        total,
                        load(
                            workspace,
                            (STATE_COUNT * variable + observed_state) * variable_count + block,
                        ),
                    )
                store(cross_covariances, cross_offset // STATE_COUNT + block, total)
            variance = (
                max(
                    _sum_observed_states(
                        cross_covariances, cross_offset + STATE_COUNT * variable, 1
                    ),
                    0.0,
                )
                + _JITTER
            )
            variances[row, variable] = variance
            if observed_mask[row, variable]:
                precision = 1 / variance
                for state_row in range(size):
                    gain = broadcast(
                        -cross_covariances[_to_unsigned(cross_offset + state_row)] * precision
                    )
                    for block in range(variable_count):
                        index, cross_covariance = (
                            state_row * variable_count + block,
                            load(cross_covariances, cross_offset // STATE_COUNT + block),
                        )
                        store(
                            workspace,
                            index,
                            multiply_add(gain, cross_covariance, load(workspace, index)),
                        )


@_compile_kernel
def filter_means(
    transitions: FloatArray,
    observed_mask: BoolArray,
    values: FloatArray,
    cross_covariances: FloatArray,
    variances: FloatArray,
    forecasts: FloatArray,
    states: FloatArray,
) -> None:
    """Write each cell's mean given earlier observations to `forecasts`.

    `states` is flattened and zeroed. If it has room for one row more than `observed_mask`, each
    row's states are stored after the working states.
    """
    row_count, variable_count = observed_mask.shape
    size = STATE_COUNT * variable_count
    for row in range(row_count):
        transition = _get_transition(transitions, row)
        for variable in range(variable_count):
            _apply_transition(states, STATE_COUNT * variable, 1, transition)
        if len(states) > size:
            for state in range(size):
                states[_to_unsigned((row + 1) * size + state)] = states[state]
        for variable in range(variable_count):
            forecast = _sum_observed_states(states, STATE_COUNT * variable, 1)
            forecasts[row, variable] = forecast
            if observed_mask[row, variable]:
                weight = (values[row, variable] - forecast) / variances[row, variable]
                cross_offset = (row * variable_count + variable) * size
                for state in range(size):
                    states[state] += weight * cross_covariances[_to_unsigned(cross_offset + state)]


@_compile_kernel
def run_smoother(
    transitions: FloatArray,
    observed_mask: BoolArray,
    values: FloatArray,
    cross_covariances: FloatArray,
    variances: FloatArray,
    means: FloatArray,
    states: FloatArray,
    history: FloatArray,
    workspace: FloatArray,
    vectors: FloatArray,
    stationary_gradient: FloatArray,
    log_rate_gradient: FloatArray,
) -> None:
    """Update the filter's `means` and `variances` to condition on all other observations.

    This is the backward recursion for r and N. `workspace` is N, and `vectors` is r followed by
    space for N k, all flattened and zeroed. With an empty `workspace`, only the means of missing
    cells are valid. The log-likelihood gradient is added to `stationary_gradient` and, given a
    `history`, to `log_rate_gradient`; with respect to a row's P it is (r r' - N) / 2 (Koopman and
    Shephard 1992).
    """
    row_count, variable_count = observed_mask.shape
    size = STATE_COUNT * variable_count
    workspace_rows = size if len(workspace) else 0
    for row in range(row_count - 1, -1, -1):
        for variable in range(variable_count - 1, -1, -1):
            cross_offset, state_offset = (
                (row * variable_count + variable) * size,
                STATE_COUNT * variable,
            )
            for state_row in range(workspace_rows):
                vectors[_to_unsigned(size + state_row)] = _compute_dot_product(
                    workspace, state_row * size, cross_covariances, cross_offset, size
                )
            shift = _compute_dot_product(vectors, 0, cross_covariances, cross_offset, size)
            explained = _compute_dot_product(vectors, size, cross_covariances, cross_offset, size)
            if not observed_mask[row, variable]:
                means[row, variable] += shift
                variances[row, variable] = max(variances[row, variable] - explained, _JITTER)
                continue
            inverse = 1 / variances[row, variable]
            weight = (values[row, variable] - means[row, variable] - shift) * inverse
            precision = (1 + explained * inverse) * inverse
            means[row, variable] = values[row, variable] - weight / precision
            variances[row, variable] = 1 / precision
            for state_row in range(workspace_rows):
                change = vectors[_to_unsigned(size + state_row)] * inverse
                stationary_gradient[variable, state_row] += weight * vectors[state_row] + change
                for observed_state in OBSERVED_STATE_INDICES:
                    workspace[_to_unsigned(state_row * size + state_offset + observed_state)] -= (
                        change
                    )
                    workspace[_to_unsigned((state_offset + observed_state) * size + state_row)] -= (
                        change
                    )
            for observed_state in OBSERVED_STATE_INDICES:
                vectors[_to_unsigned(state_offset + observed_state)] += weight
                if workspace_rows:
                    stationary_gradient[variable, state_offset + observed_state] += 0.5 * (
                        weight * weight - precision
                    )
                    for other_state in OBSERVED_STATE_INDICES:
                        workspace[
                            _to_unsigned(
                                (state_offset + observed_state) * size + state_offset + other_state
                            )
                        ] += precision

        if len(history):
            for state_row in range(size):
                state = state_row % STATE_COUNT
                if state == 0 or state == STATE_COUNT - 1:
                    continue
                history_offset = (row * size + state_row) * size
                mean_offset = (row + 1) * size + state_row
                gradient = _compute_dot_product(
                    workspace, state_row * size, history, history_offset, size
                ) - vectors[state_row] * (
                    states[mean_offset]
                    + _compute_dot_product(vectors, 0, history, history_offset, size)
                )
                if state == 1 or state == 2 or state == 4:
                    gradient -= _compute_dot_product(
                        workspace, state_row * size, history, history_offset + size, size
                    ) - vectors[state_row] * (
                        states[mean_offset + 1]
                        + _compute_dot_product(vectors, 0, history, history_offset + size, size)
                    )
                process = (state > 3) + (state > 5)
                log_rate_gradient[process] += transitions[row, 1 + process] * gradient

        transition = _get_transition(transitions, row)
        for variable in range(variable_count):
            _apply_transposed_transition(vectors, STATE_COUNT * variable, 1, transition)
            for state_row in range(workspace_rows):
                _apply_transposed_transition(
                    workspace, state_row * size + STATE_COUNT * variable, 1, transition
                )
        for variable in range(variable_count):
            for state_row in range(workspace_rows):
                _apply_transposed_transition(
                    workspace, STATE_COUNT * variable * size + state_row, size, transition
                )


@_compile_kernel
def simulate_process(
    transitions: FloatArray, process_noise: FloatArray, states: FloatArray, observations: FloatArray
) -> None:
    """Write the `observations[row, variable]` generated by `process_noise[row, state]`."""
    row_count, variable_count = observations.shape
    for row in range(row_count):
        transition = _get_transition(transitions, row)
        for variable in range(variable_count):
            state_offset = STATE_COUNT * variable
            _apply_transition(states, state_offset, 1, transition)
            for state in range(state_offset, state_offset + STATE_COUNT):
                states[state] += process_noise[row, state]
            observations[row, variable] = _sum_observed_states(states, state_offset, 1)
