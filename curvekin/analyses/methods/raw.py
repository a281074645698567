"""The baseline `raw`: k-means on the standardized values of subjects with no missing value."""

from typing import override

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.preprocessing.scaling import fit_pooled_scaler, fit_subject_scaler
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.kmeans import FeatureMatrix, KMeansModel, cluster_features
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import snap_to_grid


class RawModel(KMeansModel):
    """The features are the standardized values at the times that every member has."""

    @override
    def extract_new_features(self, clustering: ClusteringResult, cohort: Cohort) -> FloatArray:
        problem = clustering.problem
        grid, tables = snap_to_grid(problem.grid.times, cohort), []
        end_times = (
            60 * diagnostic.minutes
            for diagnostic in self.features.diagnostics
            if isinstance(diagnostic, diagnostics.TruncatedToShortest)
        )
        is_before_end = grid.times <= next(end_times, np.inf) + 1e-6
        for name in problem.indicators:
            members = problem.grid.to_matrix(problem.cohort, name)[clustering.members]
            time_mask = is_before_end & ~np.isnan(members).any(axis=0)
            if not time_mask.any():
                continue
            table = grid.to_matrix(cohort, name)[:, time_mask]
            if problem.settings.scale != "subject":
                pooled = fit_pooled_scaler(members[:, time_mask])
                table = (table - pooled.centers[0]) / pooled.scales[0]
            elif (complete := ~np.isnan(table).any(axis=1)).any():
                table[complete] = fit_subject_scaler(table[complete]).transform(table[complete])
            tables.append(table)
        return np.hstack(tables)


def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Cluster the complete subjects by k-means on their standardized values."""
    return cluster_features(
        RawModel,
        problem,
        make_cache_key("raw", problem.key),
        lambda: _extract_features(problem),
        context,
    )


def _extract_features(problem: ClusteringInput) -> FeatureMatrix:
    cohort, included_mask = problem.cohort, ~problem.build_subject_mask(problem.excluded)
    if included_mask.sum() < 2:
        raise InputError(diagnostics.TooFewSubjects())
    tables = [problem.grid.to_matrix(cohort, name)[included_mask] for name in problem.indicators]
    truncation_diagnostics: tuple[Diagnostic, ...] = ()
    if cohort.is_exercise_test:
        # Tests end at exhaustion, so only the longest would be complete.
        shortest_duration = np.nanmin(cohort.compute_time_ranges()[1][included_mask])
        tables = [table[:, problem.grid.times <= shortest_duration] for table in tables]
        truncation_diagnostics = (diagnostics.TruncatedToShortest(shortest_duration / 60),)
    tables = [table[:, ~np.isnan(table).all(axis=0)] for table in tables]
    tables = [table for table in tables if table.size]
    complete = ~np.isnan(np.hstack(tables)).any(axis=1) if tables else np.zeros(1, dtype=bool)
    if complete.sum() < 2:
        raise InputError(diagnostics.TooFewComplete(int(complete.sum()), int(included_mask.sum())))
    scaled = [problem.fit_scaling(table[complete]).transform(table[complete]) for table in tables]
    return FeatureMatrix(
        np.flatnonzero(included_mask)[complete],
        np.hstack(scaled),
        diagnostics.IncompleteSubject(),
        truncation_diagnostics,
    )
