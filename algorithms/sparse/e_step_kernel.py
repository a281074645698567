"""SIMD kernel for the E step, on `LANE_COUNT` subjects at a time in `batched_linalg` layout."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.simd import (
    LANE_COUNT,
    add,
    broadcast,
    load,
    multiply,
    multiply_add,
    store,
    subtract,
)
from curvekin.algorithms.sparse.batched_linalg import (
    PANEL_SIZE,
    compute_dot_product,
    compute_padded_size,
    compute_panel_dot_products,
    invert_positive_definite,
)


@compile_kernel(error_model="numpy")
def _compute_residuals(
    gram_matrices: FloatArray,
    cross_products: FloatArray,
    sums_of_squares: FloatArray,
    coefficients: FloatArray,
    projected_residuals: FloatArray,
    squared_errors: FloatArray,
) -> None:
    """Write S'(y - S c) to `projected_residuals`, and |y - S c|² to `squared_errors`."""
    basis_size = len(cross_products) // len(sums_of_squares)
    for variable in range(len(sums_of_squares)):
        start, error = variable * basis_size, load(sums_of_squares, variable)
        for i in range(start, start + basis_size):
            residual = subtract(
                load(cross_products, i),
                compute_dot_product(gram_matrices, i * basis_size, coefficients, start, basis_size),
            )
            store(projected_residuals, i, residual)
            error = subtract(
                error, multiply(load(coefficients, i), add(load(cross_products, i), residual))
            )
        store(squared_errors, variable, error)


@compile_kernel(error_model="numpy")
def run_e_step(
    gram_matrices: FloatArray,
    cross_products: FloatArray,
    sums_of_squares: FloatArray,
    counts: FloatArray,
    subject_count: int,
    precisions: FloatArray,
    noise_variances: FloatArray,
    means: FloatArray,
    log_priors: FloatArray,
    degrees_of_freedom: float,
    log_joints: FloatArray,
    squared_distances: FloatArray,
    random_effects: FloatArray,
    squared_errors: FloatArray,
    covariance_sums: FloatArray,
    workspace: FloatArray,
) -> None:
    """Run the E step, writing to the arguments from `log_joints` onward.

    `precisions` and `noise_variances` have one entry, or one per cluster. `covariance_sums[cluster,
    entry]` accumulates the row-major lower triangle of each C_i twice: weighted by membership, and
    by membership times precision weight. `workspace` is zeroed storage for `len(precisions) + 2`
    matrices.
    """
    k, size = means.shape
    variable_count, padded_size = sums_of_squares.shape[1], compute_padded_size(size)
    basis_size, covariance_count = size // variable_count, len(precisions)
    scratch = np.zeros((5, padded_size + covariance_count, LANE_COUNT))
    coefficients, residuals, solution, log_dets, explained = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    weights = np.zeros((1, 2 * k, LANE_COUNT))[0]
    lower, upper = workspace[covariance_count], workspace[covariance_count + 1]
    for block in range(len(gram_matrices)):
        gram, cross_product, sum_of_squares, count = (
            gram_matrices[block],
            cross_products[block],
            sums_of_squares[block],
            counts[block],
        )
        for covariance_index in range(covariance_count):
            log_det = broadcast(0.0)
            for variable in range(variable_count):
                noise, start = noise_variances[covariance_index, variable], variable * basis_size
                log_det = multiply_add(broadcast(np.log(noise)), load(count, variable), log_det)
                noise_precision = broadcast(1 / noise)
                for i in range(start, start + basis_size):
                    for j in range(i + 1):
                        entry = broadcast(precisions[covariance_index, i, j])
                        if j >= start:
                            entry = multiply_add(
                                noise_precision, load(gram, i * basis_size + j - start), entry
                            )
                        store(lower, i * padded_size + j, entry)
            store(log_dets, covariance_index, log_det)
            invert_positive_definite(
                lower, size, upper, workspace[covariance_index], log_dets[covariance_index]
            )

        for cluster in range(k):
            covariance_index = cluster % covariance_count
            matrix, effect, error = (
                workspace[covariance_index],
                random_effects[block, cluster],
                squared_errors[block, cluster],
            )
            for i in range(size):
                store(coefficients, i, broadcast(means[cluster, i]))
            _compute_residuals(gram, cross_product, sum_of_squares, coefficients, residuals, error)
            for variable in range(variable_count):
                noise_precision = broadcast(1 / noise_variances[covariance_index, variable])
                for i in range(variable * basis_size, (variable + 1) * basis_size):
                    store(residuals, i, multiply(noise_precision, load(residuals, i)))
            for panel in range(0, size, PANEL_SIZE):
                products = compute_panel_dot_products(
                    matrix, panel * padded_size, padded_size, residuals, np.intp(0), size
                )
                for row in range(PANEL_SIZE):
                    store(solution, panel + row, products[row])
            total_explained = broadcast(0.0)
            for i in range(size):
                store(effect, i, load(solution, i))
                store(coefficients, i, add(load(solution, i), load(coefficients, i)))
                total_explained = multiply_add(
                    load(solution, i), load(residuals, i), total_explained
                )
            store(explained, 0, total_explained)
            for lane in range(LANE_COUNT):
                distance, observation_count = -explained[0, lane], 0.0
                for variable in range(variable_count):
                    distance += error[variable, lane] / noise_variances[covariance_index, variable]
                    observation_count += count[variable, lane]
                squared_distances[block, cluster, lane] = distance = max(distance, 0.0)
                deviance = log_dets[covariance_index, lane] + (
                    degrees_of_freedom + observation_count
                ) * np.log1p(distance / degrees_of_freedom)
                log_joints[block, cluster, lane] = log_priors[cluster] - deviance / 2
                weights[k + cluster, lane] = (degrees_of_freedom + observation_count) / (
                    degrees_of_freedom + distance
                )
            _compute_residuals(gram, cross_product, sum_of_squares, coefficients, residuals, error)

        for lane in range(LANE_COUNT):
            max_log_joint, total = -np.inf, 0.0
            for cluster in range(k):
                max_log_joint = max(max_log_joint, log_joints[block, cluster, lane])
            for cluster in range(k):
                weights[cluster, lane] = np.exp(log_joints[block, cluster, lane] - max_log_joint)
                total += weights[cluster, lane]
            for cluster in range(k):
                weights[cluster, lane] *= (block * LANE_COUNT + lane < subject_count) / total
                weights[k + cluster, lane] *= weights[cluster, lane]
        for cluster in range(k):
            matrix, index = (
                workspace[cluster % covariance_count],
                2 * cluster * (size * (size + 1) // 2),
            )
            weight, scaled_weight = load(weights, cluster), load(weights, k + cluster)
            for i in range(size):
                for j in range(i * padded_size, i * padded_size + i + 1):
                    entry = load(matrix, j)
                    store(
                        covariance_sums,
                        index,
                        multiply_add(weight, entry, load(covariance_sums, index)),
                    )
                    store(
                        covariance_sums,
                        index + 1,
                        multiply_add(scaled_weight, entry, load(covariance_sums, index + 1)),
                    )
                    index += 2
