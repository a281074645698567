"""Per-subject data quality flags: channel faults, missing data and invalid values."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.cpet import curves
from curvekin.cohort.cpet.recording import extract_exercise_breaths
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.cleaning import average_duplicate_times, mask_implausible_values


def collect_subject_flags(
    raw_cohort: Cohort,
    preprocessed: PreprocessedCohort,
    spec: AnalysisSpec,
    context: ExecutionContext,
) -> dict[str, list[Diagnostic]]:
    """Return the flags of each flagged subject, most severe first.

    `raw_cohort` is the cohort before preprocessing.
    """

    def compute_flags() -> dict[str, list[Diagnostic]]:
        flags = defaultdict(list)
        checked_cohort = raw_cohort
        if raw_cohort.is_exercise_test:
            seconds = spec.settings.bin_width or curves.BIN_SECONDS
            checked_cohort = extract_exercise_breaths(raw_cohort, seconds)[0]
        for subject, flag in (
            *((fault.subject, fault.cause) for fault in preprocessed.faults),
            *preprocessed.excluded.items(),
            *_iter_missing_data_flags(preprocessed),
            *_iter_invalid_value_flags(checked_cohort),
        ):
            flags[subject].append(flag)
        return dict(flags)

    return context.get_or_compute(make_cache_key("flags", preprocessed.key), compute_flags)


def _iter_missing_data_flags(preprocessed: PreprocessedCohort) -> Iterator[tuple[str, Diagnostic]]:
    cohort = preprocessed.cohort
    for diagnostic in preprocessed.diagnostics:
        if isinstance(diagnostic, diagnostics.MassMissing):
            yield from (
                (subject, diagnostics.SubjectMassMissing()) for subject in diagnostic.subjects
            )
    absent = np.array([cohort.count_observations(name) == 0 for name in preprocessed.indicators])
    for index in np.flatnonzero(absent.any(axis=0)):
        names = tuple(
            preprocessed.indicators[variable] for variable in np.flatnonzero(absent[:, index])
        )
        yield cohort.subjects[index], diagnostics.SubjectVariablesMissing(names)
    for index in np.flatnonzero(np.bincount(cohort.subject_indices) == 1):
        yield cohort.subjects[index], diagnostics.SingleTimePoint()


def _iter_invalid_value_flags(cohort: Cohort) -> Iterator[tuple[str, Diagnostic]]:
    plausible = mask_implausible_values(cohort)[0]
    averaged = average_duplicate_times(plausible)[0]
    raw_counts, plausible_counts, distinct_counts = (
        np.array([stage.count_observations(name) for name in cohort.variable_names])
        for stage in (cohort, plausible, averaged)
    )
    implausible_counts, duplicate_counts = (
        raw_counts - plausible_counts,
        (plausible_counts - distinct_counts).max(axis=0),
    )
    for index in np.flatnonzero(implausible_counts.any(axis=0)):
        names = tuple(
            cohort.variable_names[variable]
            for variable in np.flatnonzero(implausible_counts[:, index])
        )
        yield (
            cohort.subjects[index],
            diagnostics.SubjectImplausibleValues(int(implausible_counts[:, index].sum()), names),
        )
    for index in np.flatnonzero(duplicate_counts):
        yield (
            cohort.subjects[index],
            diagnostics.SubjectDuplicateTimes(int(duplicate_counts[index])),
        )
