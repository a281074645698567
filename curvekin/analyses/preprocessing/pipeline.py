"""Preprocessing pipeline: cleaning, time alignment, binning and default indicator selection."""

from dataclasses import dataclass

import numpy as np

from curvekin.analyses import diagnostics
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.loading.pipeline import load_cohort, make_load_key
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.cpet import curves as cpet_curves
from curvekin.cohort.cpet import quality
from curvekin.cohort.cpet.quality import ChannelFault
from curvekin.cohort.cpet.recording import extract_exercise_breaths
from curvekin.cohort.diagnostics import preprocessing as preprocessing_diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import Cohort, TimeKind
from curvekin.cohort.preprocessing import time_alignment
from curvekin.cohort.preprocessing.cleaning import average_duplicate_times, mask_implausible_values
from curvekin.cohort.preprocessing.grid import GridCoverage, build_time_grid, compute_coverage
from curvekin.cohort.vocabulary import PAPER_INDICATORS

_MIN_INDICATOR_PREVALENCE = 0.8


@dataclass(frozen=True)
class PreprocessingParameters:
    """Data-dependent decisions, fitted on a cohort and reapplied to new subjects.

    Implausible values are masked in `checked_variables`. `bin_count` is the number of bins in a
    closed time window.
    """

    is_exercise: bool
    checked_variables: frozenset[str]
    is_per_kilogram: bool = False
    origin: time_alignment.TimeOrigin | None = None
    bin_count: int = 0


@dataclass(frozen=True)
class PreprocessedCurves:
    """Output of `preprocess_curves`."""

    cohort: Cohort
    faults: tuple[ChannelFault, ...]
    parameters: PreprocessingParameters
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class PreprocessedCohort:
    """A cohort with at most one row per subject and time, and its default indicators.

    `coverage` refers to those indicators, and `excluded` holds the subjects over the missingness
    limit.
    """

    key: str
    cohort: Cohort
    faults: tuple[ChannelFault, ...]
    coverage: GridCoverage
    excluded: dict[str, Diagnostic]
    indicators: tuple[str, ...]
    indicator_diagnostics: tuple[Diagnostic, ...]
    load_diagnostics: tuple[Diagnostic, ...]
    diagnostics: tuple[Diagnostic, ...]
    parameters: PreprocessingParameters

    @property
    def missing_fraction(self) -> float:
        """Mean missing fraction of the subjects that are not excluded."""
        included = [subject not in self.excluded for subject in self.cohort.subjects]
        return float(self.coverage.missing_fractions[included].mean()) if any(included) else 1.0


def preprocess_cohort(spec: AnalysisSpec, context: ExecutionContext) -> PreprocessedCohort:
    """Load and preprocess the cohort of `spec`, with caching."""
    key = make_cache_key(
        "preparing", make_load_key(spec), spec.settings.get_stage_values(Stage.PREPROCESSING)
    )
    return context.get_or_compute(key, lambda: _compute_preprocessed_cohort(key, spec, context))


def _compute_preprocessed_cohort(
    key: str, spec: AnalysisSpec, context: ExecutionContext
) -> PreprocessedCohort:
    loaded, settings = load_cohort(spec, context), spec.settings
    curves = preprocess_curves(loaded.cohort, settings)
    if np.isnan((cohort := curves.cohort).values).all():
        raise InputError(diagnostics.TooFewSubjects())
    indicators, indicator_diagnostics = _select_default_indicators(cohort)
    coverage = compute_coverage(
        cohort, build_time_grid(cohort), indicators, curves.parameters.bin_count
    )
    return PreprocessedCohort(
        key=key,
        cohort=cohort,
        faults=curves.faults,
        coverage=coverage,
        excluded=find_subjects_over_missing_limit(cohort, coverage, settings.max_missing),
        indicators=indicators,
        indicator_diagnostics=indicator_diagnostics,
        load_diagnostics=loaded.diagnostics,
        diagnostics=curves.diagnostics,
        parameters=curves.parameters,
    )


def find_subjects_over_missing_limit(
    cohort: Cohort, subject_coverage: GridCoverage, max_missing_percent: int
) -> dict[str, Diagnostic]:
    """Return a diagnostic for each subject with more than `max_missing_percent` missing."""
    return {
        cohort.subjects[index]: preprocessing_diagnostics.MostlyMissing(
            float(subject_coverage.missing_fractions[index]), max_missing_percent
        )
        for index in np.flatnonzero(
            100 * subject_coverage.missing_fractions > max_missing_percent + 1e-9
        )
    }


def preprocess_curves(
    raw_cohort: Cohort, settings: Settings, parameters: PreprocessingParameters | None = None
) -> PreprocessedCurves:
    """Clean, align and bin `raw_cohort`. With `parameters`, no subject affects another."""
    is_exercise = parameters.is_exercise if parameters else raw_cohort.is_exercise_test
    return (_preprocess_exercise_curves if is_exercise else _preprocess_generic_curves)(
        raw_cohort, settings, parameters
    )


def _preprocess_exercise_curves(
    tests: Cohort, settings: Settings, parameters: PreprocessingParameters | None
) -> PreprocessedCurves:
    seconds = settings.bin_width or cpet_curves.BIN_SECONDS
    breaths, phase_diagnostics = extract_exercise_breaths(tests, seconds)
    valid_breaths, checked, range_diagnostics = _mask_out_of_range_values(breaths, parameters)
    bins = cpet_curves.bin_breaths(valid_breaths, seconds)
    faults = quality.detect_channel_faults(breaths)
    faults += quality.detect_gas_faults(bins, seconds)
    curves, mass_diagnostics = cpet_curves.normalize_by_mass(bins)
    per_kilogram = (
        parameters.is_per_kilogram
        if parameters
        else preprocessing_diagnostics.NormalizedByMass() in mass_diagnostics
    )
    if parameters:
        curves, mass_diagnostics = cpet_curves.divide_by_mass(bins) if per_kilogram else bins, ()
    if per_kilogram:
        has_mass = cpet_curves.has_gas_exchange(bins) & ~cpet_curves.is_mass_missing(bins)
        faults += quality.detect_mass_faults(bins.select_subjects(has_mass))
    windowed = time_alignment.apply_time_window(curves, settings.start, settings.end)
    all_diagnostics = (
        preprocessing_diagnostics.ExerciseBinned(seconds),
        *windowed.diagnostics,
        *phase_diagnostics,
        *mass_diagnostics,
        *range_diagnostics,
    )
    return PreprocessedCurves(
        windowed.cohort,
        tuple(faults),
        PreprocessingParameters(True, checked, per_kilogram),
        all_diagnostics,
    )


def _preprocess_generic_curves(
    raw_cohort: Cohort, settings: Settings, parameters: PreprocessingParameters | None
) -> PreprocessedCurves:
    cohort, checked, range_diagnostics = _mask_out_of_range_values(raw_cohort, parameters)
    cohort, duplicate_diagnostics = average_duplicate_times(cohort)
    align = parameters.origin if parameters else settings.align
    windowed = time_alignment.apply_time_window(cohort, settings.start, settings.end, align)
    cohort, bin_count, all_diagnostics = (
        windowed.cohort,
        0,
        (*range_diagnostics, *duplicate_diagnostics, *windowed.diagnostics),
    )
    if settings.bin_width is not None:
        has_numeric_times = raw_cohort.time_axis.kind is TimeKind.NUMBER
        diagnostic_type = (
            preprocessing_diagnostics.Binned
            if has_numeric_times
            else preprocessing_diagnostics.BinnedByMinutes
        )
        cohort, bin_count = time_alignment.bin_by_time(windowed, settings.bin_width)
        all_diagnostics = *all_diagnostics, diagnostic_type(settings.bin_width)
    return PreprocessedCurves(
        cohort,
        (),
        PreprocessingParameters(False, checked, False, windowed.origin, bin_count),
        all_diagnostics,
    )


def _mask_out_of_range_values(
    raw_cohort: Cohort, parameters: PreprocessingParameters | None
) -> tuple[Cohort, frozenset[str], tuple[Diagnostic, ...]]:
    cohort, range_diagnostics = mask_implausible_values(
        raw_cohort, parameters.checked_variables if parameters else None
    )
    unchecked = {
        diagnostic.variable
        for diagnostic in range_diagnostics
        if isinstance(diagnostic, preprocessing_diagnostics.RangeCheckSkipped)
    }
    return cohort, frozenset(raw_cohort.variable_names) - unchecked, range_diagnostics


def _select_default_indicators(cohort: Cohort) -> tuple[tuple[str, ...], tuple[Diagnostic, ...]]:
    """Select the variables that most subjects have; for exercise tests, among the paper's eight."""
    counts = {name: cohort.count_observations(name) for name in cohort.variable_names}
    min_count = (
        2 if any((subject_counts > 1).mean() > 0.5 for subject_counts in counts.values()) else 1
    )
    prevalences = {
        name: float((subject_counts >= min_count).mean()) for name, subject_counts in counts.items()
    }
    candidates, omissions = list(cohort.variable_names), list[Diagnostic]()
    if cohort.is_exercise_test:
        vo2_name = max(("vo2", "vo2_kg"), key=lambda name: prevalences.get(name, -1))
        paper_indicators = [vo2_name, *PAPER_INDICATORS[1:]]
        candidates = [name for name in paper_indicators if name in prevalences and name != "mets"]
        if absent := tuple(
            name for name in paper_indicators if name not in prevalences and name != "mets"
        ):
            omissions.append(diagnostics.IndicatorsAbsent(absent))
        if "mets" in prevalences:
            omissions.append(diagnostics.MetsRedundantWithVo2())
    min_prevalence = _MIN_INDICATOR_PREVALENCE * max(prevalences[name] for name in candidates)
    if rare := tuple(name for name in candidates if prevalences[name] < min_prevalence):
        omissions.append(diagnostics.IndicatorsRare(rare))
    return tuple(name for name in candidates if name not in rare), tuple(omissions)
