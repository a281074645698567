"""Squad screening pipeline: screen each test, then rank, cluster and link retests."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.loading.pipeline import build_read_options, load_cohort, make_load_key
from curvekin.analyses.screening import ranking
from curvekin.analyses.screening.evaluation import ScreeningOverrides, screen_recording
from curvekin.analyses.screening.ranking import Tier
from curvekin.analyses.screening.result import ScreeningResult
from curvekin.analyses.spec import AnalysisSpec, CorrectionAction
from curvekin.cohort.cpet import curves, quality
from curvekin.cohort.cpet.quality import ChannelFault
from curvekin.cohort.cpet.recording import (
    KMH_PER_UNIT,
    PhaseSource,
    Recording,
    add_phase_markers,
    find_attribute_values,
    iter_recordings,
)
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.diagnostics.reading import InvalidAttributeValue
from curvekin.cohort.errors import N_, Diagnostic, InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.values.numbers import parse_number
from curvekin.cohort.io.values.times import parse_attribute_dates
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    Cohort,
)
from curvekin.cohort.preprocessing.cleaning import mask_implausible_values
from curvekin.cohort.vocabulary import DATE_NAMES

_PROTOCOL_FLAGS = (diagnostics.ErgometerMismatch, diagnostics.RampRateMismatch)


@dataclass(frozen=True)
class SquadScreening:
    """Screening results of a squad, keyed by subject.

    `scores` holds the reliable values of `ranked_by`, excluding duplicate tests.
    """

    tests: Cohort
    screenings: dict[str, ScreeningResult]
    ranked_by: str
    scores: dict[str, float]
    ranks: dict[str, int]
    ranks_within_sex: dict[str, int]
    clustering: ClusteringResult | None
    tiers: list[Tier]
    borderline: dict[str, Diagnostic]
    retests: dict[str, tuple[str, ...]]
    diagnostics: tuple[Diagnostic, ...]

    @property
    def clusters(self) -> dict[str, int]:
        return {subject: tier.cluster for tier in self.tiers for subject in tier.members}

    @property
    def ranked_screenings(self) -> list[ScreeningResult]:
        """Screenings by rank, with unranked tests last."""
        return sorted(
            self.screenings.values(),
            key=lambda screening: self.ranks.get(screening.subject, np.inf),
        )


def run_screening(spec: AnalysisSpec, context: ExecutionContext) -> SquadScreening:
    """Screen the cohort of `spec`. Raise `InputError` if it is not of exercise tests."""
    loaded = load_cohort(spec, context)
    tests = loaded.cohort
    if not tests.is_exercise_test:
        raise InputError(diagnostics.NotExerciseTests())
    screenings = _collect_screenings(tests, spec, context)
    invalid_values = [
        (diagnostic.subject, diagnostic)
        for diagnostic in loaded.diagnostics
        if isinstance(diagnostic, InvalidAttributeValue) and diagnostic.subject in screenings
    ]
    for subject, flag in (*invalid_values, *ranking.iter_squad_flags(list(screenings.values()))):
        screenings[subject] = replace(screenings[subject], flags=(*screenings[subject].flags, flag))
    originals = {
        subject: screening
        for subject, screening in screenings.items()
        if not any(isinstance(flag, diagnostics.DuplicateTest) for flag in screening.flags)
    }
    ranked_by = spec.settings.rank_by or _select_ranking_measure(list(originals.values()))
    scores = {
        name: screening.get_reliable_value(ranked_by) for name, screening in originals.items()
    }
    scores = {name: score for name, score in scores.items() if not np.isnan(score)}
    squad_diagnostics = list(_iter_squad_diagnostics(tests, list(screenings.values())))
    clustering, tiers, borderline = None, [], {}
    try:
        clustering = run_clustering(spec, context)
    except InputError as error:
        squad_diagnostics.append(diagnostics.NotClustered(error.cause))
    else:
        tiers = ranking.build_tiers(clustering, screenings, ranked_by)
        borderline = ranking.find_borderline_subjects(clustering, tiers, scores, ranked_by)
    athlete_pairs = zip(find_attribute_values(tests, ["athlete"]), tests.subjects, strict=True)
    athletes = [name * (subject in originals) for name, subject in athlete_pairs]
    days, date_diagnostics = _parse_test_dates(tests, build_read_options(spec.settings))
    retests = ranking.link_retests(tests.subjects, athletes, days)
    return SquadScreening(
        tests=tests,
        screenings=screenings,
        ranked_by=ranked_by,
        scores=scores,
        ranks=ranking.rank_subjects(scores),
        ranks_within_sex=_rank_within_sex(scores, screenings),
        clustering=clustering,
        tiers=tiers,
        borderline=borderline,
        retests=retests,
        diagnostics=(*squad_diagnostics, *(date_diagnostics if retests else ())),
    )


def _parse_test_dates(
    tests: Cohort, options: ReadOptions
) -> tuple[FloatArray, tuple[Diagnostic, ...]]:
    """Parse the test dates. Ambiguous dates are read day first, with a diagnostic."""
    dates = find_attribute_values(tests, DATE_NAMES)
    try:
        return parse_attribute_dates(dates, options), ()
    except InputError as error:
        return parse_attribute_dates(dates, replace(options, date_order="day-first")), (
            error.cause,
        )


def get_subject_recording(tests: Cohort, subject: str, spec: AnalysisSpec) -> Recording:
    """Return the recording of `subject`, without artifacts unless `no_clean` is set."""
    subject_cohort = tests.select_subjects(np.array(tests.subjects, dtype=object) == subject)
    return next(iter_recordings(subject_cohort, remove_artifacts=not spec.settings.no_clean))


def _collect_screenings(
    tests: Cohort, spec: AnalysisSpec, context: ExecutionContext
) -> dict[str, ScreeningResult]:
    """Screen every test, caching uncorrected ones separately so that a correction reuses them."""

    def screen_subjects(
        subjects: Set[str], threshold_overrides: dict[str, dict[str, float]]
    ) -> dict[str, ScreeningResult]:
        mask = np.array([subject in subjects for subject in tests.subjects])
        return (
            _screen_tests(tests.select_subjects(mask), spec, threshold_overrides, context)
            if mask.any()
            else {}
        )

    def make_screening_key(source_spec: AnalysisSpec, *extra_parts: object) -> str:
        return make_cache_key(
            "screening", make_load_key(source_spec), spec.settings.no_clean, *extra_parts
        )

    all_subjects, overridden = (
        set(tests.subjects),
        {subject for subject, _ in spec.attribute_overrides},
    )
    other_corrections = tuple(
        correction
        for correction in spec.corrections
        if correction.action is not CorrectionAction.SET_ATTRIBUTE
    )
    base_spec = replace(spec, corrections=other_corrections)
    screenings = context.get_or_compute(
        make_screening_key(base_spec), lambda: screen_subjects(all_subjects - overridden, {})
    )
    if remaining := all_subjects - (screenings.keys() - overridden):
        screenings = screenings | context.get_or_compute(
            make_screening_key(spec, sorted(remaining)), lambda: screen_subjects(remaining, {})
        )
    screenings = screenings | screen_subjects(
        spec.threshold_overrides.keys(), spec.threshold_overrides
    )
    return {subject: screenings[subject] for subject in tests.subjects if subject in screenings}


def _screen_tests(
    tests: Cohort,
    spec: AnalysisSpec,
    threshold_overrides: dict[str, dict[str, float]],
    context: ExecutionContext,
) -> dict[str, ScreeningResult]:
    recordings = list(iter_recordings(tests, remove_artifacts=not spec.settings.no_clean))
    faults, screenings = _collect_faults(tests, recordings), {}
    numeric_overrides = {
        key: parse_number(text, ".") for key, text in spec.attribute_overrides.items() if text
    }
    for index, recording in enumerate(recordings):
        context.progress(N_("Measuring the tests"), index / len(recordings))
        has_manual_window = any(
            (recording.subject, attribute) in numeric_overrides
            for attribute in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
        )
        has_manual_mass = (
            numeric_overrides.get((recording.subject, MASS_ATTRIBUTE))
            == recording.demographics.mass
        )
        overrides = ScreeningOverrides(
            threshold_overrides.get(recording.subject, {}), has_manual_window, has_manual_mass
        )
        screenings[recording.subject] = screen_recording(
            recording, faults[recording.subject], overrides
        )
    return screenings


def _collect_faults(
    tests: Cohort, test_recordings: list[Recording]
) -> dict[str, list[ChannelFault]]:
    """Detect the same channel faults as clustering does, within each test's exercise phase."""
    breaths = curves.crop_to_exercise_phase(
        add_phase_markers(tests, test_recordings), curves.BIN_SECONDS
    )
    faults: dict[str, list[ChannelFault]] = defaultdict(list)
    if not len(breaths.times):
        return faults
    for fault in quality.detect_channel_faults(breaths):
        faults[fault.subject].append(fault)
    bins = curves.bin_breaths(mask_implausible_values(breaths)[0], curves.BIN_SECONDS)
    for fault in quality.detect_gas_faults(bins, curves.BIN_SECONDS):
        # A dead or stuck gas channel explains the RER already.
        if not any("rer" in earlier.variables for earlier in faults[fault.subject]):
            faults[fault.subject].append(fault)
    return faults


def _select_ranking_measure(screenings: list[ScreeningResult]) -> str:
    per_kg, absolute = "vo2peak_ml_kg_min", "vo2peak_ml_min"
    counts = {
        name: sum(name in screening.values for screening in screenings)
        for name in (per_kg, absolute)
    }
    return per_kg if 2 * counts[per_kg] >= counts[absolute] else absolute


def _rank_within_sex(
    scores: dict[str, float], screenings: dict[str, ScreeningResult]
) -> dict[str, int]:
    by_sex: dict[str, dict[str, float]] = defaultdict(dict)
    for subject, score in scores.items():
        if sex := screenings[subject].person.sex:
            by_sex[sex][subject] = score
    return {
        name: rank
        for sex_scores in by_sex.values()
        for name, rank in ranking.rank_subjects(sex_scores).items()
    }


def _iter_squad_diagnostics(
    tests: Cohort, screenings: list[ScreeningResult]
) -> Iterator[Diagnostic]:
    if atypical_count := sum(
        isinstance(flag, _PROTOCOL_FLAGS) for screening in screenings for flag in screening.flags
    ):
        yield diagnostics.MixedProtocols(atypical_count)
    phases = [
        (screening.phase.start_source, screening.phase.end_source) for screening in screenings
    ]
    if unmarked_count := sum(
        sources != (PhaseSource.MARKER, PhaseSource.MARKER) for sources in phases
    ):
        yield diagnostics.PhasesDetected(unmarked_count)
    if removed_count := sum(screening.removed_count for screening in screenings):
        yield diagnostics.OutlierBreathsRemoved(
            removed_count / sum(screening.breath_count for screening in screenings)
        )
    if any(
        variable.name == "speed" and variable.unit not in KMH_PER_UNIT
        for variable in tests.variables
    ):
        yield diagnostics.SpeedUnitAssumed()
