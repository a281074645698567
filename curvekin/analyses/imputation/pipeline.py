"""Imputation of a cohort, at its original rows or on a regular time grid.

The Gaps page, the `impute` command and the clustering methods that need complete curves all use it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from curvekin.algorithms._typing import BoolArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import (
    ImputationOptions,
    ImputationResult,
    NoObservationsError,
)
from curvekin.algorithms.imputation.selection import DEFAULT_IMPUTER
from curvekin.analyses import diagnostics, model_diagnostics
from curvekin.analyses.clustering.input import ClusteringInput, build_clustering_input
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.imputation.dispatch import impute_observations, load_imputer
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.settings.fields import AUTO
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import N_, Diagnostic, InputError
from curvekin.cohort.limits import MEMORY_PER_CELL, MEMORY_PER_IMPUTED_CELL, reserve_memory
from curvekin.cohort.model import SECONDS_PER_DAY, Cohort, TimeAxis, TimeKind
from curvekin.cohort.preprocessing.cleaning import (
    average_duplicate_times,
    get_plausible_range,
    mask_implausible_values,
)
from curvekin.cohort.preprocessing.grid import build_time_grid
from curvekin.cohort.preprocessing.missing_rows import (
    add_grid_rows,
    add_step_rows,
    compute_interior_mask,
)
from curvekin.cohort.preprocessing.time_alignment import apply_time_window
from curvekin.cohort.vocabulary import SECONDS_PER_UNIT

MAX_ESTIMATED_SECONDS = 1_800
MAX_DRAWN_VALUES = 200_000_000


@dataclass(frozen=True)
class ImputedCohort:
    """An imputation result, and the `incomplete` cohort whose rows it corresponds to."""

    incomplete: Cohort
    imputation: ImputationResult

    @property
    def cohort(self) -> Cohort:
        """The cohort with its missing values replaced by imputed ones."""
        return self.incomplete.add_imputed_values(self.imputation.values)


def extract_observations(cohort: Cohort) -> Observations:
    """Return the cohort's arrays as `Observations`, without copying."""
    return Observations(cohort.subject_indices, cohort.times, cohort.values)


def build_imputation_options(
    context: ExecutionContext, seed: int, draw_count: int = 0
) -> ImputationOptions:
    """Build imputer options that use the context's local threads and progress callback."""

    def report_progress(fraction: float) -> None:
        context.progress(N_("Filling gaps"), fraction)

    return ImputationOptions(
        seed,
        draw_count,
        executor=context.use_local_executors().thread_executor,
        progress=report_progress,
    )


def impute_rows(
    incomplete: Cohort, settings: Settings, context: ExecutionContext, draw_count: int = 0
) -> ImputedCohort:
    """Impute the missing cells of the existing rows, clipped to each variable's plausible range.

    Raise `InputError` if the imputer cannot make the draws, or would exceed the time or size limit.
    """
    method, observations = settings.filler or AUTO, extract_observations(incomplete)
    options = build_imputation_options(context, settings.seed, draw_count)
    if draw_count * incomplete.values.size > MAX_DRAWN_VALUES:
        raise InputError(diagnostics.TooManyDraws(MAX_DRAWN_VALUES // incomplete.values.size))
    if method != AUTO and draw_count and not load_imputer(method).is_probabilistic:
        raise InputError(diagnostics.DrawsUnsupported(method))
    if (
        method != AUTO
        and load_imputer(method).estimate_cost(observations, options) > MAX_ESTIMATED_SECONDS
    ):
        raise InputError(diagnostics.ImputerTooSlow(method, MAX_ESTIMATED_SECONDS // 60))
    reserve_memory(
        (MEMORY_PER_IMPUTED_CELL + MEMORY_PER_CELL * draw_count) * incomplete.values.size
    )
    try:
        result = impute_observations(observations, method, options)
    except NoObservationsError:
        raise InputError(diagnostics.NoObservationsForImputation()) from None
    low, high = np.transpose(
        [
            get_plausible_range(name, incomplete.get_values(name))
            for name in incomplete.variable_names
        ]
    )
    return ImputedCohort(incomplete, result.map_arrays(*[lambda cells: cells.clip(low, high)] * 2))


def build_imputation_input(spec: AnalysisSpec, context: ExecutionContext) -> ClusteringInput:
    """Return the input of the Gaps page and its downloads. `within` restricts only clustering."""
    unrestricted = replace(spec, settings=replace(spec.settings, within=None))
    return build_clustering_input(preprocess_cohort(spec, context), unrestricted)


def impute_on_grid(
    problem: ClusteringInput, context: ExecutionContext, draw_count: int = 0
) -> ImputedCohort:
    """Impute every missing cell on the time grid of `problem`, with caching."""
    settings = problem.settings
    return context.get_or_compute(
        make_cache_key(
            "imputed grid", problem.cohort_key, settings.filler, settings.seed, draw_count
        ),
        lambda: impute_rows(
            add_grid_rows(problem.cohort, problem.grid), settings, context, draw_count
        ),
    )


def impute_all(problem: ClusteringInput, context: ExecutionContext) -> tuple[ClusteringInput, str]:
    """Return `problem` with every missing cell imputed, and the name of the imputer."""
    imputed, settings = impute_on_grid(problem, context), problem.settings
    key = make_cache_key(problem.cohort_key, "completed", settings.filler, settings.seed)
    return replace(problem, cohort=imputed.cohort, cohort_key=key), imputed.imputation.method


def impute_interior(
    problem: ClusteringInput, context: ExecutionContext
) -> tuple[ClusteringInput, str]:
    """Like `impute_all`, but only within each curve's observed span, which preserves lengths."""
    settings = replace(problem.settings, filler=problem.settings.filler or DEFAULT_IMPUTER)
    # Always include the default indicators, so that deselecting one reuses the cached imputation
    # and DTW distances.
    variable_mask = np.isin(
        problem.cohort.variable_names, [*problem.default_indicators, *problem.indicators]
    )
    key = make_cache_key(
        problem.cohort_key,
        "imputed interior",
        variable_mask.tolist(),
        settings.filler,
        settings.seed,
    )

    def compute_imputed_cohort() -> Cohort:
        cohort = add_grid_rows(problem.cohort, problem.grid, interior_only=True)
        incomplete = cohort.replace_variables(
            dict(compress(cohort.values_by_variable.items(), variable_mask))
        )
        imputed, values = (
            impute_rows(incomplete, settings, context).cohort,
            cohort.values.copy(order="F"),
        )
        values[:, variable_mask] = np.where(
            compute_interior_mask(incomplete), imputed.values, np.nan
        )
        return cohort.add_imputed_values(values)

    return replace(
        problem, cohort=context.get_or_compute(key, compute_imputed_cohort), cohort_key=key
    ), str(settings.filler)


_STEP_PATTERN = re.compile(r"(\d*\.?\d+(?:e-?\d)?)\s*([a-z]*)")
_SECONDS_PER_STEP_UNIT = SECONDS_PER_UNIT | {"d": SECONDS_PER_DAY, "day": SECONDS_PER_DAY}


@dataclass(frozen=True)
class ImputationOutput:
    """Output of `run_imputation`."""

    imputed: ImputedCohort
    diagnostics: tuple[Diagnostic, ...]


def run_imputation(spec: AnalysisSpec, context: ExecutionContext) -> ImputationOutput:
    """Impute the cohort at its original times, or at multiples of `settings.step`."""
    settings, loaded = spec.settings, load_cohort(spec, context)
    original, range_diagnostics = mask_implausible_values(loaded.cohort)
    original, duplicate_diagnostics = average_duplicate_times(original)
    # Subjects from different dates are modeled on a common axis, but keep their times in the
    # output.
    aligned = apply_time_window(original, None, None, settings.align)
    incomplete = aligned.cohort
    time_scale = 1.0 if original.time_axis.kind is TimeKind.NUMBER else aligned.bin_width_unit / 60
    origins = original.compute_time_ranges()[0] - incomplete.compute_time_ranges()[0] / time_scale
    output_mask = np.ones(len(original.times), bool)
    if settings.step:
        incomplete, output_mask = add_step_rows(
            incomplete, _parse_step(settings.step, original.time_axis) * time_scale
        )
    row_diagnostics = (
        *_iter_row_diagnostics(original, incomplete, output_mask, has_step=bool(settings.step)),
    )
    result = impute_rows(incomplete, settings, context, settings.draws).imputation
    times = (
        incomplete.times / time_scale + origins[incomplete.subject_indices]
        if settings.step
        else original.times
    )
    output_cohort = replace(incomplete, times=times, time_axis=original.time_axis).select_rows(
        output_mask
    )
    result = result.map_arrays(
        lambda cells: cells[..., output_mask, :], lambda cells: cells[output_mask]
    )
    return ImputationOutput(
        ImputedCohort(output_cohort, result),
        (
            *loaded.diagnostics,
            *range_diagnostics,
            *duplicate_diagnostics,
            *aligned.diagnostics,
            *row_diagnostics,
        ),
    )


def _iter_row_diagnostics(
    original: Cohort, incomplete: Cohort, output_mask: BoolArray, *, has_step: bool
) -> Iterator[Diagnostic]:
    row_counts = np.bincount(
        original.subject_indices, ~np.isnan(original.values).all(axis=1), len(original.subjects)
    )
    if unobserved := tuple(
        name for name, count in zip(original.subjects, row_counts, strict=True) if not count
    ):
        yield model_diagnostics.UnobservedSubjects(len(unobserved), unobserved)
    if not output_mask.all():
        yield model_diagnostics.OffGridObservations(int((~output_mask).sum()))
    if (
        not has_step
        and not original.is_exercise_test
        and len((grid := build_time_grid(incomplete)).times) > 1
    ):
        steps = np.diff(grid.times)
        absent_row_count = len(add_grid_rows(incomplete, grid).times) - len(original.times)
        if (
            absent_row_count > 0.05 * len(original.times)
            and grid.is_exact
            and np.ptp(steps) < 0.01 * steps.mean()
        ):
            unit = incomplete.time_axis.unit if incomplete.time_axis != original.time_axis else ""
            yield model_diagnostics.MissingRows(
                absent_row_count / (absent_row_count + len(original.times)),
                f"{steps.mean():.8g}{unit}",
            )


def _parse_step(text: str, axis: TimeAxis) -> float:
    """Parse a step into the unit of `axis`, which is seconds for clock times and dates.

    >>> _parse_step("5 min", TimeAxis(TimeKind.CLOCK)), _parse_step("30min", TimeAxis(unit="h"))
    (300.0, 0.5)
    """
    match = _STEP_PATTERN.fullmatch(text.casefold())
    axis_unit = axis.unit if axis.kind is TimeKind.NUMBER else "s"
    if (
        not match
        or not float(match[1])
        or (match[2] and not {match[2], axis_unit} <= _SECONDS_PER_STEP_UNIT.keys())
    ):
        raise InputError(diagnostics.InvalidStep(text))
    return float(match[1]) * (
        _SECONDS_PER_STEP_UNIT[match[2]] / _SECONDS_PER_STEP_UNIT[axis_unit] if match[2] else 1
    )
