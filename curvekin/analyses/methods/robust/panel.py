"""The robust method's panel: scaling, outlier detection and removal of redundant variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.preprocessing.scaling import fit_subject_scaler
from curvekin.algorithms.robust.outliers import MIN_TREND_OBSERVATIONS, find_outliers
from curvekin.algorithms.robust.scaling import (
    RobustLogScaler,
    find_collinear_columns,
    fit_robust_scaler,
)
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.eligibility import EligibleSubjects
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.prediction.references import select_references
from curvekin.cohort.errors import N_, Diagnostic
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import snap_to_grid

_MAX_TREND_OBSERVATIONS = 1_500


@dataclass(frozen=True)
class OutlierObservations:
    """One entry per outlier, by descending deviation from its trend, in the variable's unit.

    `subject_indices` index the cohort, and `time_indices` its time grid.
    """

    subject_indices: IntArray
    time_indices: IntArray
    variables: tuple[str, ...]
    values: FloatArray
    expected: FloatArray


@dataclass(frozen=True)
class ScaledPanel:
    """Arrays of shape (subjects, times, variables) for the whole cohort and `names`, in SDs.

    `original` has the unmodified values, and `cleaned` is the input of the robust score.
    """

    names: tuple[str, ...]
    scalers: tuple[RobustLogScaler, ...]
    original: FloatArray
    cleaned: FloatArray
    outliers: OutlierObservations
    diagnostics: tuple[Diagnostic, ...]


def build_panel(problem: ClusteringInput, context: ExecutionContext) -> ScaledPanel:
    """Scale the indicators, detect outliers, and drop constant and collinear variables."""
    eligible, published = (
        EligibleSubjects.from_input(problem),
        problem.settings.outliers == "published",
    )
    # Sorted by name, so that ties do not depend on a file's column order.
    names, eligible_mask = sorted(eligible.variable_masks), eligible.mask
    cohort, grid = problem.cohort, problem.grid
    unimputed = cohort.mask_imputed_values()
    raw_values = np.array([grid.to_matrix(cohort, name) for name in names])
    observed_mask = ~np.isnan([grid.to_matrix(unimputed, name) for name in names])
    usable = [
        index for index in range(len(names)) if not np.isnan(raw_values[index, eligible_mask]).all()
    ]
    names, raw_values, observed_mask = (
        [names[index] for index in usable],
        raw_values[usable],
        observed_mask[usable],
    )

    scalers = [
        fit_robust_scaler(table[eligible_mask], allow_log=not published) for table in raw_values
    ]
    scaled = np.array(
        [scaler.transform(table) for scaler, table in zip(scalers, raw_values, strict=True)]
    )
    flagged, cleaned, expected = np.zeros_like(observed_mask), scaled.copy(), raw_values.copy()
    tasks = ((grid.times, *arguments) for arguments in zip(scaled, observed_mask, strict=True))
    for index, detection in enumerate(run_tasks(context.thread_executor, find_outliers, tasks)):
        context.progress(N_("Checking readings"), (index + 1) / len(names))
        flagged[index], cleaned[index] = detection.outlier_mask, detection.cleaned_values
        expected[index] = scalers[index].inverse_transform(detection.cleaned_values)

    treated = scaled if published else cleaned
    inlier_values = np.where(flagged | ~observed_mask, np.nan, raw_values)[:, eligible_mask]
    constant = [
        index for index, table in enumerate(treated[:, eligible_mask]) if _is_constant(table)
    ]
    collinear = find_collinear_columns(inlier_values.reshape(len(names), -1).T)
    used = sorted(set(range(len(names))) - {*constant, *collinear}) or [0]

    reported_mask = flagged & observed_mask & eligible_mask[:, None]
    order = np.argsort(-abs(scaled - cleaned)[reported_mask].round(9), kind="stable")
    columns, subjects, time_indices = (indices[order] for indices in np.nonzero(reported_mask))
    variables = tuple(names[index] for index in columns)
    variable_diagnostics = (
        diagnostics.ConstantVariablesDropped(tuple(names[index] for index in constant)),
        diagnostics.CollinearVariablesDropped(tuple(names[index] for index in collinear)),
        diagnostics.LogTransformed(
            tuple(names[index] for index in used if scalers[index].log_scale)
        ),
    )
    return ScaledPanel(
        names=tuple(names[index] for index in used),
        scalers=tuple(scalers[index] for index in used),
        original=scale_panel(problem, scaled[used]),
        cleaned=scale_panel(problem, treated[used]),
        outliers=OutlierObservations(
            subjects,
            time_indices,
            variables,
            raw_values[reported_mask][order],
            expected[reported_mask][order],
        ),
        diagnostics=(
            *_iter_outlier_diagnostics(observed_mask[:, eligible_mask], len(order), published),
            *(diagnostic for diagnostic in variable_diagnostics if diagnostic.variables),
        ),
    )


def replace_outliers_with_trends(
    problem: ClusteringInput, outliers: OutlierObservations
) -> ClusteringInput:
    """Replace each outlier with its trend value, marked as imputed.

    Cluster means and levels then describe the values that were clustered.
    """
    if problem.settings.outliers == "published" or not outliers.variables:
        return problem
    cohort, grid = problem.cohort, problem.grid
    values, imputed_mask = cohort.values.copy(order="F"), cohort.imputed_mask.copy()
    variables = np.array(outliers.variables)
    for name in set(outliers.variables):
        trends, variable_mask = (
            np.full((len(cohort.subjects), len(grid.times)), np.nan),
            variables == name,
        )
        trends[outliers.subject_indices[variable_mask], outliers.time_indices[variable_mask]] = (
            outliers.expected[variable_mask]
        )
        by_row, column = (
            trends[cohort.subject_indices, grid.time_indices],
            cohort.variable_names.index(name),
        )
        replaced = ~np.isnan(by_row)
        values[replaced, column], imputed_mask[replaced, column] = by_row[replaced], True
    cleaned_cohort = replace(cohort, values=values, imputed_mask=imputed_mask)
    return replace(
        problem, cohort=cleaned_cohort, cohort_key=make_cache_key(problem.key, "with trends")
    )


def clean_new_subjects(
    clustering: ClusteringResult, scalers: Mapping[str, RobustLogScaler], cohort: Cohort
) -> FloatArray:
    """Scale new subjects and replace their outliers. Return shape (variables, subjects, times).

    Each subject's outliers are detected against the members, never against other new subjects.
    """
    problem = clustering.problem
    grid, tables = snap_to_grid(problem.grid.times, cohort), []
    reference_members = clustering.members[
        select_references(clustering, _MAX_TREND_OBSERVATIONS // len(grid.times))
    ]
    unimputed = cohort.mask_imputed_values()
    for name, scaler in scalers.items():
        tables.append(table := scaler.transform(grid.to_matrix(cohort, name)))
        if clustering.settings.outliers == "published":
            continue
        members = scaler.transform(problem.grid.to_matrix(problem.cohort, name)[reference_members])
        for row, row_mask in zip(table, ~np.isnan(grid.to_matrix(unimputed, name)), strict=True):
            # Adding members only makes detection more lenient, so test the curve alone first.
            if not find_outliers(grid.times, row[None], row_mask[None]).outlier_mask.any():
                continue
            stacked, observed_mask = (
                np.vstack((members, row)),
                np.vstack((~np.isnan(members), row_mask)),
            )
            row[:] = find_outliers(grid.times, stacked, observed_mask).cleaned_values[-1]
    return np.array(tables)


def _is_constant(table: FloatArray) -> bool:
    return bool(np.nanmax(table) - np.nanmin(table) < 1e-9)


def scale_panel(problem: ClusteringInput, tables: FloatArray) -> FloatArray:
    """Convert (variables, subjects, times) to (subjects, times, variables), reusing `tables`.

    With `scale="subject"`, each curve is also standardized separately.
    """
    if problem.settings.scale == "subject":
        has_values = ~np.isnan(tables).all(axis=2)
        # Centering first turns a curve that is constant up to rounding error into zeros.
        curves = (tables[has_values] - np.nanmean(tables[has_values], axis=1, keepdims=True)).round(
            12
        )
        tables[has_values] = fit_subject_scaler(curves).transform(curves)
    return np.moveaxis(tables, 0, 2).copy()


def _iter_outlier_diagnostics(
    observed_mask: BoolArray, outlier_count: int, use_published_rule: bool
) -> Iterator[Diagnostic]:
    if observed_mask.sum(axis=2).max() < MIN_TREND_OBSERVATIONS:
        yield diagnostics.TooShortForTrends(MIN_TREND_OBSERVATIONS)
    elif outlier_count and use_published_rule:
        yield diagnostics.OutliersKept(outlier_count)
    elif outlier_count:
        yield diagnostics.OutliersReplaced(outlier_count, int(observed_mask.sum()))
