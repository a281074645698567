"""Prediction from the nearest members, for the methods that cluster a distance matrix."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import squareform

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.prediction.classifiers import predict_from_neighbors
from curvekin.algorithms.preprocessing.scaling import fit_subject_scaler
from curvekin.analyses.clustering.eligibility import EligibleSubjects
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.series import (
    MIN_CURVE_OBSERVATIONS,
    standardize_series,
)
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import snap_to_grid

MAX_REFERENCES = 300

# Takes the references' series followed by the new subjects', and the number of references.
# Returns the condensed distances among all of them.
type DistanceFunction = Callable[[RaggedArray, int], FloatArray]


def compute_multivariate_distances(
    clustering: ClusteringResult,
    reference_indices: IntArray,
    cohort: Cohort,
    build_distance_function: Callable[[RaggedArray], DistanceFunction],
) -> FloatArray:
    """Compute the mean over variables of each subject's distances to the references.

    Rows are the references, then the subjects of `cohort`. `build_distance_function` receives one
    variable's standardized series of the clustered cohort.
    """
    problem = clustering.problem
    grid, parts = snap_to_grid(problem.grid.times, cohort), []
    for name in EligibleSubjects.from_input(problem).variable_masks:
        standardized = standardize_series(problem, name)
        members = problem.grid.to_matrix(problem.cohort, name)[
            clustering.members[reference_indices]
        ]
        table = np.vstack((members, grid.to_matrix(cohort, name)))
        curve_mask = _has_curve(table)
        if problem.settings.scale == "subject":
            table[curve_mask] = fit_subject_scaler(table[curve_mask]).transform(table[curve_mask])
        else:
            table = (table - standardized.scaling.centers[0]) / standardized.scaling.scales[0]
        if curve_mask[: len(reference_indices)].sum() > 1:
            parts.append(
                compute_reference_distances(
                    table, len(reference_indices), build_distance_function(standardized.series)
                )
            )
    return _average_distances(parts, len(reference_indices))


def _has_curve(table: FloatArray) -> BoolArray:
    return np.asarray((~np.isnan(table)).sum(axis=1) >= MIN_CURVE_OBSERVATIONS)


def compute_reference_distances(
    table: FloatArray, reference_count: int, distance_function: DistanceFunction
) -> FloatArray:
    """Compute each row's distances to the first `reference_count` rows, NaN without a curve."""
    curve_mask, distances = _has_curve(table), np.full((len(table), reference_count), np.nan)
    count = int(curve_mask[:reference_count].sum())
    square = squareform(distance_function(RaggedArray.from_table(table[curve_mask]), count))
    distances[np.ix_(curve_mask, curve_mask[:reference_count])] = square[:, :count]
    return distances


def _average_distances(variable_distances: list[FloatArray], reference_count: int) -> FloatArray:
    """Average as `pairwise.average_over_variables`, but normalize by the references only."""
    total = sum(np.nan_to_num(part) for part in variable_distances)
    covered = sum(
        ~np.isnan(part) * (np.nanmean(part[:reference_count]) + 1e-12)
        for part in variable_distances
    )
    return np.asarray(total / np.where(covered, covered, np.nan))


def predict_from_distances(
    clustering: ClusteringResult, reference_indices: IntArray, distances: FloatArray
) -> FloatArray:
    """Compute the new subjects' cluster probabilities from `compute_reference_distances` output.

    A NaN distance (no common variable) becomes the mean distance. A row of NaN stays NaN.
    """
    is_missing, reference_count = np.isnan(distances), len(reference_indices)
    distances = np.where(is_missing, np.nanmean(distances[:reference_count]), distances)
    probabilities = predict_from_neighbors(
        distances[:reference_count],
        clustering.labels[reference_indices],
        distances[reference_count:],
    )
    return np.where(is_missing[reference_count:].all(axis=1, keepdims=True), np.nan, probabilities)
