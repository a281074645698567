"""The baseline `filtering`: k-means on each subject's least-squares basis coefficients."""

from dataclasses import replace
from typing import override

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.basis import MIN_BASIS_SIZE, Basis
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.sparse.least_squares import fit_subject_coefficients
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.kmeans import FeatureMatrix, KMeansModel, cluster_features
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.standardization import (
    StandardizedObservations,
    apply_standardization,
    standardize_observations,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.methods.sparse.basis_selection import MAX_AUTOMATIC_BASIS_SIZE
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import Cohort

_MIN_VALID_FRACTION = 0.95
_SAMPLE_SIZE = 1_000


class FilteringModel(KMeansModel):
    """The features are the basis coefficients of all variables."""

    @override
    def extract_new_features(self, clustering: ClusteringResult, cohort: Cohort) -> FloatArray:
        settings = clustering.settings
        standardized = standardize_observations(clustering.problem, for_model=False)
        basis = Basis.from_quantile_knots(
            standardized.observations.unique_times, settings.basis or 0, settings.basis_kind
        )
        observations = apply_standardization(standardized, cohort)
        solvable, coefficients = fit_subject_coefficients(
            SufficientStatistics.from_observations(observations, basis)
        )
        rows = np.full((len(solvable), self.features.rows.shape[1]), np.nan)
        rows[solvable] = coefficients.reshape(-1, rows.shape[1])
        return rows


def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Fit each subject's curves by least squares, and cluster the coefficients by k-means."""
    key, kind = make_cache_key("filtering", problem.key), problem.settings.basis_kind
    standardized = context.get_or_compute(
        key, lambda: standardize_observations(problem, for_model=False)
    )
    size = problem.settings.basis or context.get_or_compute(
        make_cache_key(key, kind), lambda: _select_basis_size(standardized, kind)
    )
    clustering = cluster_features(
        FilteringModel,
        problem,
        make_cache_key(key, kind, size),
        lambda: _extract_features(standardized, kind, size),
        context,
    )
    return replace(clustering, settings=replace(clustering.settings, basis=size))


def _select_basis_size(standardized: StandardizedObservations, kind: str) -> int:
    """Select the largest basis that gives a valid fit for `_MIN_VALID_FRACTION` of the subjects."""
    sample = select_stratified_indices(len(standardized.members), _SAMPLE_SIZE)
    for size in range(MAX_AUTOMATIC_BASIS_SIZE, MIN_BASIS_SIZE, -1):
        solvable, _, extreme_count = _fit_coefficients(standardized, sample, kind, size)
        if solvable.sum() - extreme_count >= _MIN_VALID_FRACTION * len(sample):
            return size
    return MIN_BASIS_SIZE


def _extract_features(
    standardized: StandardizedObservations, kind: str, size: int
) -> FeatureMatrix:
    solvable, rows, extreme_count = _fit_coefficients(
        standardized, np.arange(len(standardized.members)), kind, size
    )
    if len(rows) < 2:
        raise InputError(diagnostics.TooFewSolvable(len(rows), len(solvable), size))
    fit_diagnostics = (
        *standardized.diagnostics,
        *([diagnostics.ExtremeExtrapolation(extreme_count)] if extreme_count else []),
    )
    return FeatureMatrix(
        standardized.members[solvable], rows, diagnostics.UnsolvableSubject(size), fit_diagnostics
    )


def _fit_coefficients(
    standardized: StandardizedObservations, indices: IntArray, kind: str, size: int
) -> tuple[BoolArray, FloatArray, int]:
    """Return the mask of solvable subjects, their coefficients and the number of extreme curves.

    A curve is extreme if it leaves the observed range by more than the width of that range.
    """
    basis = Basis.from_quantile_knots(standardized.observations.unique_times, size, kind)
    values = standardized.observations.values
    solvable, coefficients = fit_subject_coefficients(
        SufficientStatistics.from_observations(standardized.select_members(indices), basis)
    )
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    curves = coefficients @ basis.evaluate(standardized.plot_times).T
    is_extreme = (curves.min(axis=2) < 2 * low - high - 1e-6) | (
        curves.max(axis=2) > 2 * high - low + 1e-6
    )
    return solvable, coefficients.reshape(-1, size * len(low)), int(is_extreme.any(axis=1).sum())
