"""Cached imputer evaluation by masking known observations, on the cohort or on simulated data."""

from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.evaluation import (
    PAPER_MISSING_RATES,
    CorrelationComparison,
    ImputationErrors,
    SimulationDesign,
    compare_correlations,
    compute_cluster_agreement,
    compute_imputation_errors,
    run_imputation_trial,
    run_replicate,
    sample_removed_cells,
)
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.sampling import sample_subject_rows
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.imputation.dispatch import (
    build_imputation_function,
    impute_observations,
    load_imputer,
)
from curvekin.analyses.imputation.pipeline import (
    ImputedCohort,
    build_imputation_options,
    extract_observations,
    impute_on_grid,
    impute_rows,
)
from curvekin.cohort.errors import N_
from curvekin.cohort.preprocessing.missing_rows import add_grid_rows

MASKED_PERCENTS = tuple(round(100 * rate) for rate in PAPER_MISSING_RATES)
EVALUATION_CLUSTER_COUNT = 3
_MAX_SAMPLE_ROWS, _MIN_SAMPLE_SUBJECTS = 10_000, 20


@dataclass(frozen=True)
class MaskingExperiment:
    """Imputation of `baseline` with the cells of `removed_mask` masked.

    The last axis of every array is the variable.
    """

    baseline: ImputedCohort
    imputed: ImputedCohort
    removed_mask: BoolArray
    errors: ImputationErrors
    coverage: FloatArray | None

    def compute_correlations(self, variable: int) -> CorrelationComparison:
        """Compute between-subject correlations before masking and after imputation."""
        return compare_correlations(
            extract_observations(self.baseline.incomplete), self.imputed.imputation.values, variable
        )


@dataclass(frozen=True)
class ImputerScore:
    """Per-variable errors, and mean absolute change in between-subject correlation.

    `cluster_agreement` is the adjusted Rand index of k-means clusters with and without masking.
    """

    rmse: FloatArray
    mae: FloatArray
    correlation_change: FloatArray
    cluster_agreement: float


@dataclass(frozen=True)
class SimulationScore:
    """Mean errors over the replicates. `true_rmse` is against the noise-free curves."""

    rmse: float
    mae: float
    true_rmse: float


def run_masking_experiment(
    problem: ClusteringInput, context: ExecutionContext
) -> MaskingExperiment:
    """Mask `settings.missing` percent of the observations, and score the selected imputer."""
    settings, baseline = problem.settings, impute_on_grid(problem, context)

    def mask_and_impute() -> tuple[ImputedCohort, BoolArray]:
        removed_mask = _build_removal_mask(
            extract_observations(baseline.incomplete), problem, settings.missing
        )
        incomplete = replace(
            baseline.incomplete, values=np.where(removed_mask, np.nan, baseline.incomplete.values)
        )
        return impute_rows(
            incomplete, replace(settings, filler=baseline.imputation.method), context
        ), removed_mask

    imputed, removed_mask = context.get_or_compute(
        _make_evaluation_key(problem, "masking", baseline.imputation.method, settings.missing),
        mask_and_impute,
    )
    result, true_values, coverage = imputed.imputation, baseline.incomplete.values, None
    if result.lower_bounds is not None and result.upper_bounds is not None:
        is_covered = (
            removed_mask
            & (result.lower_bounds <= true_values)
            & (true_values <= result.upper_bounds)
        )
        coverage = is_covered.sum(axis=0) / np.maximum(removed_mask.sum(axis=0), 1)
    return MaskingExperiment(
        baseline,
        imputed,
        removed_mask,
        compute_imputation_errors(result.values, true_values, removed_mask),
        coverage,
    )


def get_evaluation_sample_size(problem: ClusteringInput) -> int:
    """Return the number of subjects on which imputers are compared."""
    max_subjects = max(_MIN_SAMPLE_SUBJECTS, _MAX_SAMPLE_ROWS // len(problem.grid.times))
    return min(len(problem.cohort.subjects), max_subjects)


def score_imputer(
    problem: ClusteringInput, method: str, percent: int, context: ExecutionContext
) -> ImputerScore:
    """Score `method` on a sample of the cohort, with `percent` of the observations masked."""

    def compute_score() -> ImputerScore:
        observations = context.get_or_compute(
            _make_evaluation_key(problem, "sample"), lambda: _sample_observations(problem)
        )
        options = build_imputation_options(context, problem.settings.seed)
        before = context.get_or_compute(
            _make_evaluation_key(problem, "before", method),
            lambda: (
                impute_observations(observations, method, options.slice_progress(0, 0.5)).values
            ),
        )
        trial = run_imputation_trial(
            observations,
            _build_removal_mask(observations, problem, percent),
            build_imputation_function(method),
            options.slice_progress(0.5, 1),
        )
        after, variables = trial.imputation.values, range(observations.variable_count)
        return ImputerScore(
            trial.errors.rmse,
            trial.errors.mae,
            np.array(
                [
                    compare_correlations(observations, after, variable).mean_change
                    for variable in variables
                ]
            ),
            compute_cluster_agreement(
                observations.replace_values(before), after, EVALUATION_CLUSTER_COUNT, options.seed
            ),
        )

    return context.get_or_compute(
        _make_evaluation_key(problem, "score", method, percent), compute_score
    )


def score_imputer_on_simulation(
    method: str, percent: int, repeat_count: int, context: ExecutionContext
) -> SimulationScore:
    """Score `method` on `repeat_count` replicates of the simulation of Gao, Li and Ma (2024)."""

    def compute_score() -> SimulationScore:
        tasks, scores = (
            [(method, percent, seed) for seed in range(repeat_count)],
            list[FloatArray](),
        )
        for score in run_tasks(context.process_executor, _run_simulation_repeat, tasks):
            scores.append(score)
            context.progress(N_("Running the study"), len(scores) / repeat_count)
        return SimulationScore(*np.mean(scores, axis=0).tolist())

    return context.get_or_compute(
        make_cache_key("imputation simulation", method, percent, repeat_count), compute_score
    )


def sort_imputers_by_cost(methods: list[str], problem: ClusteringInput) -> list[str]:
    """Sort `methods` by estimated CPU time on the cohort, cheapest first."""
    observations = extract_observations(problem.cohort)
    return sorted(
        methods,
        key=lambda method: load_imputer(method).estimate_cost(observations, ImputationOptions()),
    )


def _sample_observations(problem: ClusteringInput) -> Observations:
    cohort = add_grid_rows(problem.cohort, problem.grid)
    rows = sample_subject_rows(cohort.subject_indices, get_evaluation_sample_size(problem))
    return extract_observations(cohort).select_rows(rows)


def _run_simulation_repeat(method: str, percent: int, seed: int) -> FloatArray:
    errors = run_replicate(
        SimulationDesign(),
        build_imputation_function(method),
        percent / 100,
        ImputationOptions(seed),
    )
    return np.concatenate((errors.noisy.rmse, errors.noisy.mae, errors.noise_free.rmse))


def _build_removal_mask(
    observations: Observations, problem: ClusteringInput, percent: int
) -> BoolArray:
    in_runs = problem.settings.missing_pattern == "runs"
    return sample_removed_cells(observations, percent / 100, problem.settings.seed, in_runs=in_runs)


def _make_evaluation_key(problem: ClusteringInput, *step: object) -> str:
    settings = problem.settings
    return make_cache_key(
        "trial", problem.cohort_key, settings.missing_pattern, settings.seed, *step
    )
