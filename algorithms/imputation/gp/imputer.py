"""Gaussian process imputer (`gp`): missing cells are set to their conditional means.

Subjects are independent draws from one process, with a Matérn covariance or, where subjects share
their times, an unstructured covariance shrunk toward it.
"""

from dataclasses import replace

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult, Imputer
from curvekin.algorithms.imputation.gp.likelihood import (
    MaternParameters,
    optimize_parameters,
    select_training_rows,
)
from curvekin.algorithms.imputation.gp.matern import KalmanFilter, MaternProcess
from curvekin.algorithms.imputation.gp.mean_function import MeanFunction, fit_mean_function
from curvekin.algorithms.imputation.gp.posterior import (
    GaussianPosterior,
    concatenate_variables,
    impute_from_posterior,
)
from curvekin.algorithms.imputation.gp.power_transform import PowerTransform
from curvekin.algorithms.imputation.gp.unstructured_covariance import (
    build_matrix_within_budget,
    fit_unstructured_posterior,
)
from curvekin.algorithms.imputation.gp.winsorization import winsorize_spikes
from curvekin.algorithms.imputation.wide_matrix import WideMatrix, has_shared_times

# The cost is cubic in the number of jointly modeled variables, so many are split into sets.
_MAX_JOINT_VARIABLES, _MAX_VARIABLES_PER_SET = 8, 5
# The Kalman filter stores 8 floats per row and pair of variables.
_PAIRS_PER_CHUNK, _MAX_PAIRS_PER_SUBJECT = 100_000, 4_000_000
_MAX_TRAINING_ROWS, _MAX_TRAINING_CELLS = 6_000, 15_000
# L-BFGS iterations before each update of the mean functions
_STAGE_ITERATIONS, _MULTIVARIATE_STAGE_ITERATIONS = (8, 15, 40), (5, 8, 20)
# A univariate model's draws are independent of the other variables, so it must reduce the error at
# least to this ratio.
_UNIVARIATE_ERROR_RATIO = 0.9
_NEGLIGIBLE_NOISE_VARIANCE, _MATERN_ERROR_RATIO = 1e-5, 0.25


def impute_gp(observations: Observations, options: ImputationOptions) -> ImputationResult:
    """Impute with a Gaussian process, with prediction intervals and draws."""
    start, end = observations.unique_times[[0, -1]]
    observations = replace(observations, times=(observations.times - start) / (end - start or 1))
    variable_sets = _partition_variables(observations)
    results = [
        _impute_jointly(
            observations.select_variables(variables),
            replace(step_options, seed=options.seed + index),
        )
        for index, (variables, step_options) in enumerate(
            zip(
                variable_sets,
                options.split_progress([len(variables) for variables in variable_sets]),
                strict=True,
            )
        )
    ]
    return concatenate_variables(
        results, [variable for variables in variable_sets for variable in variables]
    )


def estimate_gp_cost(observations: Observations, _options: ImputationOptions) -> float:
    """Estimate the CPU seconds of `impute_gp`."""
    return 0.25 * observations.variable_count + 4e-6 * observations.values.size


def _partition_variables(observations: Observations) -> list[list[int]]:
    """Partition the variables into sets to model jointly, merging the most correlated first."""
    variable_count = observations.variable_count
    max_set_size = min(
        _MAX_JOINT_VARIABLES, int(np.sqrt(_MAX_PAIRS_PER_SUBJECT / observations.lengths.max()))
    )
    if variable_count <= max_set_size:
        return [list(range(variable_count))]
    max_set_size = min(max_set_size, _MAX_VARIABLES_PER_SET)
    values, observed = observations.values, observations.observed_mask.astype(float)
    z_scores = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    correlations = np.abs(z_scores.T @ z_scores) / (observed.T @ observed + 10)
    labels = np.arange(variable_count)
    for pair in np.argsort(-correlations, axis=None, kind="stable"):
        merged_mask = np.isin(labels, labels[list(divmod(pair, variable_count))])
        if merged_mask.sum() <= max_set_size:
            labels[merged_mask] = labels[merged_mask].min()
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _impute_jointly(observations: Observations, options: ImputationOptions) -> ImputationResult:
    transforms = [
        PowerTransform.fit(observations.subject_indices, column) for column in observations.values.T
    ]
    transformed = observations.replace_values(
        np.column_stack(
            list(map(PowerTransform.transform, transforms, observations.values.T, strict=True))
        )
    )
    fit_options, draw_options = options.split_progress([8, options.draw_count / 5])
    posterior = _select_posterior(transformed, fit_options)
    result, variances = impute_from_posterior("gp", transformed, posterior, draw_options)

    def invert_transforms(cells: FloatArray) -> FloatArray:
        return np.stack(
            list(
                map(
                    PowerTransform.inverse_transform,
                    transforms,
                    np.moveaxis(cells, -1, 0),
                    strict=True,
                )
            ),
            axis=-1,
        )

    means = np.column_stack(
        list(
            map(
                PowerTransform.compute_original_mean,
                transforms,
                result.values.T,
                variances.T,
                strict=True,
            )
        )
    )
    result = result.map_arrays(invert_transforms, invert_transforms)
    # The tail dominates the mean of a very skewed distribution, so the back-transformed mean may
    # not raise an imputed value above the observed maximum.
    means = np.minimum(means, np.maximum(result.values, np.nanmax(observations.values, axis=0)))
    return replace(result, values=np.clip(means, result.lower_bounds, result.upper_bounds))


def _select_posterior(observations: Observations, options: ImputationOptions) -> GaussianPosterior:
    """Use an unstructured covariance if it is within budget, and the Matérn process otherwise.

    If only univariate matrices are within budget, each variable takes the model with the lower
    expected error.
    """
    process, mean_functions = _fit_process_and_means(observations, options.slice_progress(0, 0.5))

    def fit_unstructured(
        matrix: WideMatrix, variables: list[int], options: ImputationOptions
    ) -> GaussianPosterior:
        mean = np.concatenate(
            [mean_functions[variable].evaluate(matrix.times) for variable in variables]
        )
        return fit_unstructured_posterior(
            matrix,
            mean,
            process.select_variables(variables).compute_component_covariances(matrix.times),
            options,
        )

    variables = list(range(observations.variable_count))
    if matrix := build_matrix_within_budget(observations):
        posterior = fit_unstructured(matrix, variables, options.slice_progress(0.5, 0.95))
        # The unstructured model's nugget blurs nearly noise-free curves; the Kalman smoother needs
        # no nugget.
        if process.coregionalization_matrices[-1].diagonal().min() < _NEGLIGIBLE_NOISE_VARIANCE:
            candidate = _compute_matern_posterior(
                observations, process, mean_functions, options.slice_progress(0.95, 1)
            )
            if (
                candidate.estimate_imputation_errors(observations).sum()
                < _MATERN_ERROR_RATIO * posterior.estimate_imputation_errors(observations).sum()
            ):
                return candidate
        return posterior
    posterior = _compute_matern_posterior(
        observations, process, mean_functions, options.slice_progress(0.5, 0.6)
    )
    errors = posterior.estimate_imputation_errors(observations)
    for variable, step_options in enumerate(
        options.slice_progress(0.6, 1).split_progress([1] * len(variables))
    ):
        univariate = observations.select_variables([variable])
        if (
            errors[variable]
            and has_shared_times(univariate)
            and (matrix := build_matrix_within_budget(univariate))
        ):
            candidate = fit_unstructured(matrix, [variable], step_options)
            if (
                candidate.estimate_imputation_errors(univariate)[0]
                < _UNIVARIATE_ERROR_RATIO * errors[variable]
            ):
                posterior = posterior.replace_variable(variable, candidate)
    return posterior


def _fit_process_and_means(
    observations: Observations, options: ImputationOptions
) -> tuple[MaternProcess, list[MeanFunction]]:
    """Alternate between fitting the covariance parameters and the mean functions."""
    rows = select_training_rows(
        observations, min(_MAX_TRAINING_ROWS, _MAX_TRAINING_CELLS // observations.variable_count)
    )
    sample = observations.select_rows(rows)
    parameters, centered = MaternParameters.from_observations(sample), sample
    stages = (
        _STAGE_ITERATIONS if observations.variable_count <= 2 else _MULTIVARIATE_STAGE_ITERATIONS
    )
    for iterations, step_options in zip(stages, options.split_progress(stages), strict=True):
        parameters = optimize_parameters(parameters, centered, iterations, step_options)
        process = parameters.process
        mean_functions = [
            fit_mean_function(
                observations.select_variables([variable]), process.select_variables([variable])
            )
            for variable in range(observations.variable_count)
        ]
        centered = sample.replace_values(
            sample.values - _evaluate_mean_functions(mean_functions, sample.times)
        )
    return process, mean_functions


def _evaluate_mean_functions(mean_functions: list[MeanFunction], times: FloatArray) -> FloatArray:
    return np.column_stack([mean_function.evaluate(times) for mean_function in mean_functions])


def _compute_matern_posterior(
    observations: Observations,
    process: MaternProcess,
    mean_functions: list[MeanFunction],
    options: ImputationOptions,
) -> GaussianPosterior:
    mean = _evaluate_mean_functions(mean_functions, observations.times)
    tasks = [
        (rows,)
        for rows in observations.split_into_chunks(
            _PAIRS_PER_CHUNK // observations.variable_count**2
        )
    ]

    def run_smoother(
        centered: FloatArray, options: ImputationOptions
    ) -> tuple[FloatArray, FloatArray]:
        def smooth_chunk(rows: slice) -> tuple[FloatArray, FloatArray]:
            return KalmanFilter(process, observations.select_rows(rows)).predict_leave_one_out(
                centered[rows]
            )

        means, variances = mean.copy(), np.empty_like(mean)
        for (rows,), (chunk_means, chunk_variances) in zip(
            tasks, options.run_tasks(smooth_chunk, tasks), strict=True
        ):
            options.progress(rows.stop / len(mean))
            means[rows] += chunk_means
            variances[rows] = chunk_variances
        return means, variances

    means, variances = run_smoother(observations.values - mean, options.slice_progress(0, 0.5))
    centered = winsorize_spikes(observations, means, variances) - mean
    means = np.where(
        observations.observed_mask, means, run_smoother(centered, options.slice_progress(0.5, 1))[0]
    )

    def draw_sample(rng: np.random.Generator) -> FloatArray:
        mean_error = np.column_stack(
            [
                mean_function.sample_error(observations.times, rng)
                for mean_function in mean_functions
            ]
        )

        def draw_chunk(rows: slice, chunk_rng: np.random.Generator) -> FloatArray:
            # Durbin and Koopman's simulation smoother
            kalman_filter = KalmanFilter(process, observations.select_rows(rows))
            prior_draw = mean_error[rows] + kalman_filter.simulate_values(chunk_rng)
            return prior_draw + kalman_filter.predict_missing_means(centered[rows] - prior_draw)

        seeded_tasks = [
            (*task, chunk_rng) for task, chunk_rng in zip(tasks, rng.spawn(len(tasks)), strict=True)
        ]
        return mean + np.concatenate(list(options.run_tasks(draw_chunk, seeded_tasks)))

    return GaussianPosterior(means, variances, draw_sample)


GP_IMPUTER = Imputer(impute_gp, estimate_gp_cost, is_probabilistic=True, uses_original_units=True)
