"""Novelty detection: new subjects that resemble no cluster. It is the same for every method."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.imputation.gp.power_transform import PowerTransform
from curvekin.algorithms.prediction.novelty import (
    LEVEL_INDEX,
    SHAPE_INDEX,
    NoveltyScores,
    compute_novelty_scores,
)
from curvekin.algorithms.preprocessing.scaling import fit_subject_scaler
from curvekin.algorithms.robust.scaling import estimate_center_and_scale
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.prediction import diagnostics
from curvekin.analyses.prediction.references import select_references
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import build_time_grid, snap_to_grid

_MAX_TIMES = 150
_MAX_REFERENCES = 1_000
_MIN_SHAPE_OBSERVATIONS = 3


def score_new_subjects(clustering: ClusteringResult, cohort: Cohort) -> NoveltyScores:
    """Compute novelty scores from the observed values of each indicator, in `indicators` order."""
    problem, references = (
        clustering.unimputed or clustering.problem,
        select_references(clustering, _MAX_REFERENCES),
    )
    grid = build_time_grid(problem.cohort, _MAX_TIMES)
    new_grid, tables = snap_to_grid(grid.times, cohort), []
    for name in problem.indicators:
        members = grid.to_matrix(problem.cohort, name)[clustering.members[references]]
        table = np.vstack((members, new_grid.to_matrix(cohort, name)))
        per_subject = problem.settings.scale == "subject"
        tables.append(
            _standardize_rows(table) if per_subject else _standardize_by_members(table, members)
        )
    count = len(references)
    return compute_novelty_scores(
        [table[:count] for table in tables],
        clustering.labels[references],
        [table[count:] for table in tables],
    )


def explain_novelty(deviations: FloatArray, names: tuple[str, ...]) -> Diagnostic:
    """Name the largest of one subject's `deviations` from one cluster.

    Level takes precedence over shape, since an extreme level also distorts the shape.
    """
    magnitudes = abs(deviations)
    variable = int(magnitudes.max(axis=1).argmax())
    if magnitudes[variable, SHAPE_INDEX] > 2 * magnitudes[variable, LEVEL_INDEX]:
        return diagnostics.AtypicalShape(names[variable])
    return (
        diagnostics.LevelFarAbove
        if deviations[variable, LEVEL_INDEX] > 0
        else diagnostics.LevelFarBelow
    )(names[variable])


def _standardize_by_members(table: FloatArray, member_table: FloatArray) -> FloatArray:
    """Standardize by the members' center and scale, after a power transform if skewed."""
    observed_mask = ~np.isnan(member_table)
    values = member_table[observed_mask]
    if not observed_mask.any():
        return np.full_like(table, np.nan)
    if not np.ptp(values):
        return np.zeros_like(table)
    transform = PowerTransform.fit(np.nonzero(observed_mask)[0], values)
    if transform.power < 1:
        table = np.maximum(table, values.min() / 1e3)
    center, scale = estimate_center_and_scale(transform.transform(values))
    return (transform.transform(table) - center) / scale


def _standardize_rows(table: FloatArray) -> FloatArray:
    has_shape, shapes = (
        (~np.isnan(table)).sum(axis=1) >= _MIN_SHAPE_OBSERVATIONS,
        np.full_like(table, np.nan),
    )
    shapes[has_shape] = fit_subject_scaler(table[has_shape]).transform(table[has_shape])
    return shapes
