"""Imputer evaluation: mask known observations, impute them and measure the error.

The simulation study follows Gao, Li and Ma (2024), as do the checks that between-subject
correlations and k-means clusters are preserved by imputation.
"""

from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import (
    ImputationFunction,
    ImputationOptions,
    ImputationResult,
)
from curvekin.algorithms.imputation.gp.matern import (
    compute_matern52_correlation,
    compute_matrix_root,
)
from curvekin.algorithms.imputation.preprocessing import find_nonconstant_variables
from curvekin.algorithms.imputation.wide_matrix import WideMatrix, choose_time_grid
from curvekin.algorithms.preprocessing.masking import sample_removal_mask
from curvekin.algorithms.sampling import sample_subject_rows
from curvekin.algorithms.validation.metrics import (
    compute_adjusted_rand_index,
    compute_contingency_table,
)

PAPER_MISSING_RATES = (0.05, 0.15, 0.25, 0.35, 0.45, 0.55)


@dataclass(frozen=True)
class SimulationDesign:
    """Matérn 5/2 curves of variance 1 on a uniform grid over [0, 1]. Defaults are the paper's."""

    subject_count: int = 50
    time_count: int = 100
    length_scale: float = 0.5
    noise_variance: float = 3.0


@dataclass(frozen=True)
class ImputationErrors:
    """Errors per variable, in its original unit. NaN if none or all of its values were removed."""

    rmse: FloatArray
    mae: FloatArray


@dataclass(frozen=True)
class ImputationTrial:
    """Result of one mask-and-impute trial.

    `coverage` is the fraction of removed observations inside their prediction intervals, or None
    without intervals.
    """

    removed_mask: BoolArray
    imputation: ImputationResult
    errors: ImputationErrors
    coverage: float | None


@dataclass(frozen=True)
class ReplicateErrors:
    """Errors against the removed observations, as in the paper, and against the true curves."""

    noisy: ImputationErrors
    noise_free: ImputationErrors


def simulate_observations(design: SimulationDesign, seed: int) -> tuple[Observations, FloatArray]:
    """Simulate a cohort, and return its noisy observations and noise-free values `[row, 1]`."""
    rng, times = np.random.default_rng(seed), np.linspace(0, 1, design.time_count)
    covariance = compute_matern52_correlation(
        np.sqrt(5) * np.abs(times[:, None] - times) / design.length_scale
    )
    curves = (
        rng.standard_normal((design.subject_count, design.time_count))
        @ compute_matrix_root(covariance).T
    )
    noise = rng.normal(0, np.sqrt(design.noise_variance), curves.shape)
    return Observations.from_table(times, curves + noise), curves.reshape(-1, 1)


def sample_removed_cells(
    observations: Observations, fraction: float, seed: int, *, in_runs: bool
) -> BoolArray:
    """Return a mask `[row, variable]` of `fraction` of each subject's observations per variable.

    The cells are sampled independently, or in contiguous runs if `in_runs` is true.
    """
    removed_mask = np.zeros(observations.values.shape, dtype=bool)
    generators = np.random.default_rng(seed).spawn(observations.variable_count)
    for variable, (observed_mask, rng) in enumerate(
        zip(observations.observed_mask.T, generators, strict=True)
    ):
        if observed_mask.any():
            removed_mask[observed_mask, variable] = sample_removal_mask(
                observations.subject_indices[observed_mask], fraction, rng, in_runs=in_runs
            )
    return removed_mask


def compute_imputation_errors(
    estimates: FloatArray, true_values: FloatArray, removed_mask: BoolArray
) -> ImputationErrors:
    """Compute RMSE and MAE per variable over the cells of `removed_mask`.

    >>> estimates, removed_mask = np.array([[1.0], [9], [5]]), np.array([[1], [1], [0]]) > 0
    >>> compute_imputation_errors(estimates, np.full((3, 1), 2.0), removed_mask)
    ImputationErrors(rmse=array([5.]), mae=array([4.]))
    """
    errors, counts = np.where(removed_mask, estimates - true_values, 0), removed_mask.sum(axis=0)
    counts = np.where(counts, counts, np.nan)
    return ImputationErrors(
        np.sqrt((errors**2).sum(axis=0) / counts), np.abs(errors).sum(axis=0) / counts
    )


def run_imputation_trial(
    observations: Observations,
    removed_mask: BoolArray,
    impute: ImputationFunction,
    options: ImputationOptions,
) -> ImputationTrial:
    """Mask the cells of `removed_mask`, impute them and score the result."""
    true_values = observations.values
    result = impute(observations.mask_cells(removed_mask), options)
    coverage = None
    if result.lower_bounds is not None and result.upper_bounds is not None and removed_mask.any():
        coverage = float(
            ((result.lower_bounds <= true_values) & (true_values <= result.upper_bounds))[
                removed_mask
            ].mean()
        )
    return ImputationTrial(
        removed_mask,
        result,
        compute_imputation_errors(result.values, true_values, removed_mask),
        coverage,
    )


def run_replicate(
    design: SimulationDesign,
    impute: ImputationFunction,
    fraction: float,
    options: ImputationOptions,
    *,
    in_runs: bool = False,
) -> ReplicateErrors:
    """Run one replicate of the simulation study. Curves and mask depend on the seed only."""
    observations, curves = simulate_observations(design, options.seed)
    removed_mask = sample_removed_cells(observations, fraction, options.seed, in_runs=in_runs)
    trial = run_imputation_trial(observations, removed_mask, impute, replace(options, draw_count=0))
    return ReplicateErrors(
        trial.errors, compute_imputation_errors(trial.imputation.values, curves, removed_mask)
    )


_MAX_CORRELATION_SUBJECTS = 200
_MAX_TIMES = 500
_MIN_SHARED_TIMES = 4


@dataclass(frozen=True)
class CorrelationComparison:
    """Pearson's r over time for pairs of subjects, `before` masking and `after` imputation."""

    before: FloatArray
    after: FloatArray

    @property
    def mean_change(self) -> float:
        """Mean absolute change in r, or NaN if no pair has enough times in common."""
        return float(np.abs(self.after - self.before).mean()) if len(self.before) else np.nan


def compare_correlations(
    observations: Observations, imputed_values: FloatArray, variable: int
) -> CorrelationComparison:
    """Compute between-subject correlations of `variable` in original and imputed data.

    `imputed_values` is an imputation of `observations` after masking. Both correlations use the
    times at which the pair was originally observed, so only imputed values differ. A large cohort
    is subsampled.
    """
    rows = sample_subject_rows(observations.subject_indices, _MAX_CORRELATION_SUBJECTS)
    before, after = (
        _compute_pairwise_correlations(
            _build_wide_cells(version.select_rows(rows).select_variables([variable]))
        )
        for version in (
            observations,
            observations.replace_values(
                np.where(observations.observed_mask, imputed_values, np.nan)
            ),
        )
    )
    is_defined = ~np.isnan(before + after)
    return CorrelationComparison(before[is_defined], after[is_defined])


def compute_cluster_agreement(before: Observations, after: FloatArray, k: int, seed: int) -> float:
    """Compute the adjusted Rand index between k-means clusters of two imputations of a cohort.

    `k` is capped at the number of distinct subjects.
    """
    variable_mask = find_nonconstant_variables(before) & ~np.isnan(after).all(axis=0)
    if not variable_mask.any():
        return 1.0
    centers, scales = (
        before.values[:, variable_mask].mean(axis=0),
        before.values[:, variable_mask].std(axis=0),
    )
    partitions = []
    for values in (before.values, after):
        scaled = before.replace_values((values[:, variable_mask] - centers) / scales)
        matrix = WideMatrix.from_observations(scaled, choose_time_grid(scaled, _MAX_TIMES))
        rows = np.where(np.isnan(matrix.cells), matrix.compute_column_means(), matrix.cells)
        partitions.append(fit_kmeans(rows, min(k, len(np.unique(rows.round(6), axis=0))), seed))
    return compute_adjusted_rand_index(compute_contingency_table(*partitions))


def _build_wide_cells(observations: Observations) -> FloatArray:
    return WideMatrix.from_observations(
        observations, choose_time_grid(observations, _MAX_TIMES)
    ).cells


def _compute_pairwise_correlations(cells: FloatArray) -> FloatArray:
    """Compute Pearson's r over jointly observed columns, in the pair order of `pdist`."""
    observed = 1.0 * ~np.isnan(cells)
    row_means = np.nansum(cells, axis=1, keepdims=True) / np.maximum(
        observed.sum(axis=1)[:, None], 1
    )
    centered = np.nan_to_num(cells - row_means)
    counts, sums, squares = observed @ observed.T, centered @ observed.T, centered**2 @ observed.T
    scatters = counts * squares - sums**2
    is_nonconstant = (counts >= _MIN_SHARED_TIMES) & (scatters > 1e-9 * counts * squares)
    scale = np.sqrt(np.where(is_nonconstant & is_nonconstant.T, scatters * scatters.T, np.nan))
    return ((counts * (centered @ centered.T) - sums * sums.T) / scale)[
        np.triu_indices(len(cells), 1)
    ]
