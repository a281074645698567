"""Loading and preprocessing of new subjects with the clustered cohort's parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.analyses import diagnostics as analysis_diagnostics
from curvekin.analyses.clustering.input import ClusteringInput, mask_faulty_channels
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.loading.pipeline import (
    collect_file_diagnostics,
    load_files,
    load_new_subjects,
)
from curvekin.analyses.prediction import diagnostics as prediction_diagnostics
from curvekin.analyses.preprocessing.pipeline import (
    PreprocessedCohort,
    find_subjects_over_missing_limit,
    preprocess_curves,
)
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.cpet import curves as cpet_curves
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.diagnostics.reading import NoReadableFiles
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import Cohort, TimeKind, Variable
from curvekin.cohort.preprocessing.grid import build_time_grid, compute_coverage, snap_to_grid
from curvekin.cohort.vocabulary import SEX_BY_ALIAS, normalize_name

MAX_NEW_SUBJECTS = 5_000

_MASS_NORMALIZED_VARIABLES = {"vo2", "vco2", "ve"}
# Minimum time span and observation count of a new curve, relative to the members' minimum
_MIN_SPAN_RATIO, _MIN_OBSERVATION_RATIO = 0.5, 0.2
_MAX_OUT_OF_RANGE_FRACTION = 0.1
_CLEANING_DIAGNOSTICS = diagnostics.ImplausibleValuesMasked, diagnostics.DuplicateTimesAveraged


@dataclass(frozen=True)
class NewSubjects:
    """`cohort` has all new subjects, with the clustered cohort's variables and time range.

    `rejected` has the reason for each subject that cannot be assigned, and `subject_diagnostics`
    the warnings for the others. `masses` are in kg, if the clustered curves were normalized by
    mass.
    """

    cohort: Cohort
    rejected: dict[str, Diagnostic]
    subject_diagnostics: dict[str, list[Diagnostic]]
    masses: FloatArray | None
    diagnostics: tuple[Diagnostic, ...]


def preprocess_new_subjects(
    spec: AnalysisSpec,
    preprocessed: PreprocessedCohort,
    clustering: ClusteringResult,
    context: ExecutionContext,
) -> NewSubjects:
    """Load and preprocess the new subjects of `spec`, and reject those that cannot be assigned."""
    problem, settings, parameters = (
        clustering.unimputed or clustering.problem,
        spec.settings,
        preprocessed.parameters,
    )
    template = load_files(spec, context).cohort or preprocessed.cohort
    merged = load_new_subjects(spec, template, context)
    if merged.cohort is None:
        raise InputError(NoReadableFiles(collect_file_diagnostics(merged)))
    if len(merged.cohort.subjects) > MAX_NEW_SUBJECTS:
        raise InputError(
            prediction_diagnostics.TooManyNewSubjects(len(merged.cohort.subjects), MAX_NEW_SUBJECTS)
        )
    # A test's other channels may give its mass, its exercise phase or a variable that it lacks.
    known_names = {name.casefold() for name in template.variable_names}
    extra_variables = [
        variable
        for variable in merged.cohort.variables
        if variable.name.casefold() not in known_names
    ]
    loaded = _align_variables(
        replace(merged.cohort, time_axis=template.time_axis),
        (*template.variables, *extra_variables),
    )
    try:
        curves = preprocess_curves(loaded, settings, parameters)
        aligned, faults, curve_diagnostics = curves.cohort, curves.faults, curves.diagnostics
    except InputError as error:
        if not isinstance(error.cause, diagnostics.EmptyWindow):
            raise
        aligned, faults, curve_diagnostics = loaded.select_rows(loaded.subject_indices < 0), (), ()
    aligned = _align_variables(aligned, problem.cohort.variables)
    aligned, faulty = mask_faulty_channels(
        aligned, () if settings.keep_all else faults, problem.indicators
    )
    cohort = aligned.select_rows(_is_within_time_range(aligned.times, problem.grid.times))

    needs_mass = parameters.is_per_kilogram and not _MASS_NORMALIZED_VARIABLES.isdisjoint(
        problem.indicators
    )
    missing_variables = _find_missing_variables(cohort, clustering)
    grid = snap_to_grid(build_time_grid(preprocessed.cohort).times, cohort)
    coverage = compute_coverage(cohort, grid, preprocessed.indicators, parameters.bin_count)
    rejected: dict[str, Diagnostic] = {}
    for subject, reason in (
        *_iter_unselected_subjects(loaded, settings.within),
        *_assign_reason(
            loaded,
            cpet_curves.is_mass_missing(loaded) if needs_mass else None,
            prediction_diagnostics.MassRequiredForPrediction(),
        ),
        *faulty.items(),
        *_assign_reason(cohort, _count_rows(cohort) == 0, _explain_out_of_range(problem)),
        *(
            (subject, diagnostic)
            for subject, diagnostic in missing_variables
            if isinstance(diagnostic, prediction_diagnostics.RequiredVariablesMissing)
        ),
        *find_subjects_over_missing_limit(cohort, coverage, settings.max_missing).items(),
        *_assign_reason(
            cohort, _flag_short_curves(cohort, clustering), prediction_diagnostics.CurveTooShort()
        ),
    ):
        rejected.setdefault(subject, reason)
    subject_diagnostics: dict[str, list[Diagnostic]] = {}
    for subject, diagnostic in (*missing_variables, *_iter_partly_out_of_range(aligned, cohort)):
        if subject not in rejected:
            subject_diagnostics.setdefault(subject, []).append(diagnostic)
    cleaning_diagnostics = (
        diagnostic
        for diagnostic in curve_diagnostics
        if isinstance(diagnostic, _CLEANING_DIAGNOSTICS)
    )
    masses = cpet_curves.get_body_masses(loaded) if needs_mass else None
    return NewSubjects(
        cohort,
        rejected,
        subject_diagnostics,
        masses,
        (*collect_file_diagnostics(merged), *merged.diagnostics, *cleaning_diagnostics),
    )


def _align_variables(cohort: Cohort, variables: tuple[Variable, ...]) -> Cohort:
    """Select `variables` from `cohort`, ignoring case, with NaN for those that it lacks."""
    columns = dict(zip(map(str.casefold, cohort.variable_names), cohort.values.T, strict=True))
    empty = np.full(len(cohort.times), np.nan)
    return cohort.replace_variables(
        {variable: columns.get(variable.name.casefold(), empty) for variable in variables}
    )


def _is_within_time_range(times: FloatArray, reference_times: FloatArray) -> BoolArray:
    margins = np.diff(reference_times)[[0, -1]] / 2 if len(reference_times) > 1 else np.zeros(2)
    return (times >= reference_times[0] - margins[0]) & (times <= reference_times[-1] + margins[1])


def _explain_out_of_range(problem: ClusteringInput) -> Diagnostic:
    is_dated = problem.cohort.time_axis.kind is TimeKind.DATE
    return (
        prediction_diagnostics.OutsideDateRange()
        if is_dated
        else prediction_diagnostics.OutsideTimeRange()
    )


def _count_rows(cohort: Cohort) -> FloatArray:
    return np.bincount(cohort.subject_indices, minlength=len(cohort.subjects)).astype(float)


def _assign_reason(
    cohort: Cohort, mask: BoolArray | None, reason: Diagnostic
) -> list[tuple[str, Diagnostic]]:
    return (
        [] if mask is None else [(cohort.subjects[index], reason) for index in np.flatnonzero(mask)]
    )


def _iter_unselected_subjects(
    cohort: Cohort, selection: str | None
) -> Iterator[tuple[str, Diagnostic]]:
    """Yield the subjects outside `selection`. A subject without the attribute is accepted."""
    attribute, _, value = (part.strip() for part in (selection or "").partition("="))
    for name in (
        name for name in cohort.attributes if str(name).casefold() == attribute.casefold()
    ):
        for subject, text in zip(cohort.subjects, cohort.attributes[name], strict=True):
            if text and _normalize_value(text) != _normalize_value(value):
                yield subject, analysis_diagnostics.OutsideSelection(str(name), value)


def _find_missing_variables(
    cohort: Cohort, clustering: ClusteringResult
) -> list[tuple[str, Diagnostic]]:
    """Report missing indicators. One is required unless some member also lacks it."""
    problem = clustering.unimputed or clustering.problem
    member_counts = {
        name: problem.cohort.count_observations(name)[clustering.members]
        for name in problem.indicators
    }
    names = np.array([name for name, counts in member_counts.items() if counts.any()], dtype=object)
    is_required = np.array([member_counts[name].all() for name in names])
    absent = np.array([cohort.count_observations(name) == 0 for name in names]).T
    return [
        (subject, prediction_diagnostics.RequiredVariablesMissing(tuple(names[is_absent])))
        if (is_absent & is_required).any() or is_absent.all()
        else (subject, prediction_diagnostics.PredictedWithoutVariables(tuple(names[is_absent])))
        for subject, is_absent in zip(cohort.subjects, absent, strict=True)
        if is_absent.any()
    ]


def _flag_short_curves(cohort: Cohort, clustering: ClusteringResult) -> BoolArray | None:
    """Flag curves too short to compare, except for a mixture, whose posterior allows for them."""
    if clustering.memberships is not None:
        return None
    problem = clustering.unimputed or clustering.problem

    def measure_extents(subjects: Cohort) -> tuple[FloatArray, FloatArray]:
        columns = np.array([subjects.get_values(name) for name in problem.indicators])
        observed = subjects.select_rows(~np.isnan(columns).all(axis=0))
        first, last = observed.compute_time_ranges()
        return last - first, _count_rows(observed)

    (spans, counts), (new_spans, new_counts) = (
        measure_extents(problem.cohort),
        measure_extents(cohort),
    )
    is_short = new_spans < _MIN_SPAN_RATIO * np.nanmin(spans[clustering.members])
    return is_short | (new_counts < _MIN_OBSERVATION_RATIO * counts[clustering.members].min())


def _iter_partly_out_of_range(
    full_cohort: Cohort, cropped_cohort: Cohort
) -> Iterator[tuple[str, Diagnostic]]:
    fractions = 1 - _count_rows(cropped_cohort) / _count_rows(full_cohort).clip(1)
    for index in np.flatnonzero(fractions > _MAX_OUT_OF_RANGE_FRACTION):
        yield (
            full_cohort.subjects[index],
            prediction_diagnostics.PartlyOutsideTimeRange(float(fractions[index])),
        )


def _normalize_value(text: str) -> str:
    """Normalize an attribute value, so that `F` in one file matches `female` in another."""
    return SEX_BY_ALIAS.get(normalize_name(text), text.casefold())
