"""Automatic selection of the clustering method from the cohort's size, density and noise."""

import pandas as pd

from curvekin.algorithms.basis import MIN_BASIS_SIZE, Basis
from curvekin.algorithms.preprocessing.artifacts import detect_spikes
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.sparse.model_search import fit_single_cluster
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics
from curvekin.analyses import diagnostics, model_diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.standardization import standardize_observations
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.methods.registry import MAX_COEFFICIENTS, MAX_DTW_SUBJECTS
from curvekin.analyses.methods.sparse.basis_selection import (
    MAX_AUTOMATIC_BASIS_SIZE,
)
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.profiles.zongqi import has_vitals
from curvekin.cohort.errors import Diagnostic

_MAX_MISSING_FRACTION = 0.15
_SPARSE_OBSERVATION_COUNT, _DENSE_OBSERVATION_COUNT = 10, 30
_MIN_PANEL_VARIABLES = 3
_MAX_OUTLIER_FRACTION = 0.01
_MAX_SPACING_IRREGULARITY = 0.25
_SPACING_OBSERVATION_LIMIT = 100
# As a fraction of the within-subject variance
_NEGLIGIBLE_NOISE_FRACTION = 0.001
_NOISE_SAMPLE_SIZE = 300


def select_method(
    preprocessed: PreprocessedCohort, problem: ClusteringInput, context: ExecutionContext
) -> tuple[str, tuple[Diagnostic, ...]]:
    """Return the requested method, or else select one and return the reasons as diagnostics."""
    if problem.settings.method:
        return problem.settings.method, ()
    reason = _find_sparse_model_reason(preprocessed)
    if problem.settings.zongqi and has_vitals(problem.cohort):
        reason = reason or model_diagnostics.SparseSelectedForZongqi()
    if not reason and _is_short_panel(preprocessed, problem):
        observation_count = round(preprocessed.coverage.median_observation_count)
        return "robust", (diagnostics.RobustSelected(observation_count),)
    if not reason or len(problem.indicators) * MIN_BASIS_SIZE > MAX_COEFFICIENTS:
        return "shape", (diagnostics.ShapeSelected(),)
    if (
        len(problem.indicators) == 1
        and preprocessed.coverage.median_observation_count >= _SPARSE_OBSERVATION_COUNT
    ):
        noise_fraction = context.get_or_compute(
            make_cache_key("noise", problem.key), lambda: _estimate_noise_fraction(problem)
        )
        if noise_fraction < _NEGLIGIBLE_NOISE_FRACTION:
            return "pace", (reason, diagnostics.PaceSelected())
    return "sparse", (reason,)


def _is_short_panel(preprocessed: PreprocessedCohort, problem: ClusteringInput) -> bool:
    """Test for short series with many variables, or with outliers that would dominate DTW."""
    cohort = problem.cohort
    if (
        cohort.is_exercise_test
        or preprocessed.coverage.median_observation_count >= _DENSE_OBSERVATION_COUNT
    ):
        return False
    spike_masks = (
        detect_spikes(cohort.subject_indices, cohort.get_values(name))
        for name in problem.indicators
    )
    return len(problem.indicators) >= _MIN_PANEL_VARIABLES or any(
        mask.mean() > _MAX_OUTLIER_FRACTION for mask in spike_masks
    )


def _find_sparse_model_reason(preprocessed: PreprocessedCohort) -> Diagnostic | None:
    cohort, coverage = preprocessed.cohort, preprocessed.coverage
    if len(cohort.subjects) > MAX_DTW_SUBJECTS:
        return diagnostics.SparseSelectedForSize(MAX_DTW_SUBJECTS)
    if cohort.is_exercise_test:
        return None
    # Dense curves of different lengths also have missing values, but only at their ends.
    is_dense = (
        coverage.median_observation_count >= _DENSE_OBSERVATION_COUNT
        and coverage.interior_missing_fraction <= _MAX_MISSING_FRACTION
    )
    if not is_dense and preprocessed.missing_fraction > _MAX_MISSING_FRACTION:
        if coverage.median_observation_count < _SPARSE_OBSERVATION_COUNT:
            return diagnostics.SparseSelectedForFewObservations(
                round(coverage.median_observation_count)
            )
        return diagnostics.SparseSelectedForMissingness(preprocessed.missing_fraction)
    if (
        coverage.step_variation > _MAX_SPACING_IRREGULARITY
        and coverage.median_observation_count < _SPACING_OBSERVATION_LIMIT
    ):
        return diagnostics.SparseSelectedForSpacing()
    return None


def _estimate_noise_fraction(problem: ClusteringInput) -> float:
    """Estimate the noise variance as a fraction of the median within-subject variance.

    Without noise, the sparse model estimates minor components so precisely that they outweigh the
    main differences.
    """
    standardized = standardize_observations(problem, for_model=True)
    observations = standardized.select_members(
        select_stratified_indices(len(standardized.members), _NOISE_SAMPLE_SIZE)
    )
    basis = Basis.from_quantile_knots(observations.unique_times, MAX_AUTOMATIC_BASIS_SIZE)
    noise_variance = fit_single_cluster(
        SufficientStatistics.from_observations(observations, basis), heavy_tails=True
    ).model.noise_variances[0]
    within_variance = (
        pd.Series(observations.values[:, 0]).groupby(observations.subject_indices).var().median()
    )
    return float(noise_variance / within_variance) if within_variance > 0 else 1.0
