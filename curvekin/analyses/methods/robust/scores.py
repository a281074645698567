"""Composite scores of a panel, fitted once for all rows, at each time or for each subject."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.robust.composite_score import (
    CompositeScorer,
    fit_classical_composite,
    fit_mcd_composite,
    has_enough_complete_rows,
    optimize_component_signs,
)
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses import diagnostics
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.errors import N_, Diagnostic

# With outliers replaced, MCD can use most rows. The published half would fit only the largest
# cluster, and miss the directions in which the clusters differ.
_SUPPORT_FRACTION = 0.9
_SIGN_SAMPLE_SIZE = 200


@dataclass(frozen=True)
class CompositeScores:
    """`table` has shape (subjects, times). With several fits, the other arrays are their means.

    `fits` has one scorer per part of the panel. If the parts are subjects, it has only the pooled
    scorer, and only if a subject with too few rows used it.
    """

    table: FloatArray
    loadings: FloatArray
    explained_variance_ratios: FloatArray
    weights: FloatArray
    fits: tuple[CompositeScorer, ...]
    diagnostics: tuple[Diagnostic, ...] = ()


def compute_robust_scores(
    panel: FloatArray, settings: Settings, context: ExecutionContext
) -> CompositeScores:
    """Compute MCD-based scores of a (subjects, times, variables) panel.

    A part with too few rows for MCD uses the pooled fit. If the whole panel has too few, the
    classical fit is used.
    """
    parts, rows = _split_panel(panel, settings.fit), panel.reshape(-1, panel.shape[2])
    small = [not has_enough_complete_rows(part) for part in parts]
    mcd_parts = [part for part, is_small in zip(parts, small, strict=True) if not is_small]
    fit_diagnostics: tuple[Diagnostic, ...] = ()
    if not has_enough_complete_rows(rows):
        fits = [fit_classical_composite(rows)] * len(parts)
        return _assemble_scores(panel, fits, settings, (diagnostics.TooFewForMcd(panel.shape[2]),))
    if any(small):
        mcd_parts.append(rows)
        diagnostic_type = (
            diagnostics.PooledAtSomeTimes
            if settings.fit == "time"
            else diagnostics.PooledForSomeSubjects
        )
        fit_diagnostics = (diagnostic_type(sum(small)),)
    mcd_fits: list[CompositeScorer] = []
    context.progress(N_("Fitting MCD"), 0.0)
    for fit in run_tasks(
        context.process_executor,
        fit_mcd_composite,
        ((part, _get_support_fraction(settings)) for part in mcd_parts),
    ):
        mcd_fits.append(fit)
        context.progress(N_("Fitting MCD"), len(mcd_fits) / len(mcd_parts))
    remaining_fits = iter(mcd_fits)
    fits = [mcd_fits[-1] if is_small else next(remaining_fits) for is_small in small]
    return _assemble_scores(panel, fits, settings, fit_diagnostics)


def compute_new_subject_scores(
    panel: FloatArray, fitted: CompositeScores, settings: Settings
) -> FloatArray:
    """Compute (subjects, times) scores of new subjects with the scorers of `fitted`."""
    parts, fits = _split_panel(panel, settings.fit), list(fitted.fits)
    if settings.fit == "subject":
        fits = [
            fit_mcd_composite(part, _get_support_fraction(settings))
            if has_enough_complete_rows(part)
            else (*fitted.fits, fit_classical_composite(part))[0]
            for part in parts
        ]
    return _compute_score_table(panel, fits, settings.fit)


def _get_support_fraction(settings: Settings) -> float | None:
    return None if settings.outliers == "published" else _SUPPORT_FRACTION


def compute_classical_scores(panel: FloatArray, settings: Settings) -> CompositeScores:
    """Compute scores from the sample covariance of a (subjects, times, variables) panel."""
    parts, pooled = (
        _split_panel(panel, settings.fit),
        fit_classical_composite(panel.reshape(-1, panel.shape[2])),
    )
    fits = [
        fit_classical_composite(part) if has_enough_complete_rows(part) else pooled
        for part in parts
    ]
    return _assemble_scores(panel, fits, settings)


def _split_panel(panel: FloatArray, fit_scope: str) -> FloatArray:
    """Reshape to (parts, rows, variables), with one part per fit."""
    if fit_scope == "pooled":
        return panel.reshape(1, -1, panel.shape[2])
    return panel.swapaxes(0, 1) if fit_scope == "time" else panel


def _assemble_scores(
    panel: FloatArray,
    fits: list[CompositeScorer],
    settings: Settings,
    diagnostics: tuple[Diagnostic, ...] = (),
) -> CompositeScores:
    fit = settings.fit
    if fit == "pooled" and settings.outliers != "published":
        # Sorted by level, so that the sample does not depend on the subjects' names.
        by_level = np.argsort(np.nansum(panel, axis=(1, 2)))
        sample = panel[by_level[select_stratified_indices(len(panel), _SIGN_SAMPLE_SIZE)]]
        fits = [optimize_component_signs(fits[0], sample)]
    stored_fits = fits
    if fit == "subject":
        stored_fits = [
            scorer
            for scorer, part in zip(fits, panel, strict=True)
            if not has_enough_complete_rows(part)
        ][:1]
    return CompositeScores(
        table=_compute_score_table(panel, fits, fit),
        loadings=np.mean([scorer.loadings for scorer in fits], axis=0),
        explained_variance_ratios=np.mean(
            [scorer.explained_variance_ratios for scorer in fits], axis=0
        ),
        weights=np.mean([scorer.weights for scorer in fits], axis=0),
        fits=tuple(stored_fits),
        diagnostics=diagnostics,
    )


def _compute_score_table(
    panel: FloatArray, fits: list[CompositeScorer], fit_scope: str
) -> FloatArray:
    by_part = np.array(
        [
            scorer.compute_scores(part)
            for scorer, part in zip(fits, _split_panel(panel, fit_scope), strict=True)
        ]
    )
    return (by_part.T if fit_scope == "time" else by_part).reshape(panel.shape[:2])
