"""The input of a clustering method: the selected subjects, the indicators and the settings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.preprocessing.scaling import (
    CurveScaler,
    fit_pooled_scaler,
    fit_subject_scaler,
)
from curvekin.analyses import diagnostics
from curvekin.analyses.context import make_cache_key
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction
from curvekin.cohort.cpet.quality import ChannelFault
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import TimeGrid, build_time_grid
from curvekin.cohort.vocabulary import find_quantity


@dataclass(frozen=True)
class ClusteringInput:
    """Input of a method. `cohort` has the selected subjects, with faulty channels masked.

    `cohort_key` identifies the cohort. It does not depend on `indicators` or `excluded`, so
    per-variable results stay cached when those change. The user has overridden the exclusion of the
    `force_included` subjects. If `evaluate_all_k` is false, a method may fit only the requested K.
    """

    cohort: Cohort
    cohort_key: str
    settings: Settings
    indicators: tuple[str, ...]
    default_indicators: tuple[str, ...]
    excluded: dict[str, Diagnostic]
    force_included: frozenset[str]
    evaluate_all_k: bool = True
    cluster_name_corrections: tuple[Correction, ...] = ()

    @property
    def key(self) -> str:
        """Cache key of the cohort, scale, indicators, exclusions and forced inclusions."""
        subject_overrides = sorted(self.excluded), sorted(self.force_included)
        return make_cache_key(
            self.cohort_key, self.settings.scale, self.indicators, *subject_overrides
        )

    @cached_property
    def grid(self) -> TimeGrid:
        """The cohort's common time grid."""
        return build_time_grid(self.cohort)

    @cached_property
    def is_ranked_by_peak(self) -> bool:
        """Whether levels are peaks: for exercise tests, and for curves with equal means."""
        if self.cohort.is_exercise_test:
            return True
        means = self.cohort.compute_subject_means(self.indicators[0])
        column = self.cohort.get_values(self.indicators[0])
        ranges = [
            np.fmax.reduce(values) - np.fmin.reduce(values)
            for values in (means, np.append(column, np.nan))
        ]
        return bool(ranges[0] < 1e-4 * ranges[1])

    @cached_property
    def levels(self) -> FloatArray:
        """Each subject's peak or mean in the first indicator, or NaN if it has none."""
        summary = (
            self.cohort.compute_subject_maxima
            if self.is_ranked_by_peak
            else self.cohort.compute_subject_means
        )
        return summary(self.indicators[0])

    def get_ranking_levels(self, members: IntArray) -> FloatArray:
        """Return the levels that order the clusters, with NaN replaced by the members' mean."""
        levels = self.levels[members]
        has_level = ~np.isnan(levels)
        return np.where(has_level, levels, levels[has_level].mean() if has_level.any() else 0.0)

    def build_subject_mask(self, names: frozenset[str] | dict[str, Diagnostic]) -> BoolArray:
        """Return a mask over the cohort's subjects that is true for `names`."""
        return np.array([subject in names for subject in self.cohort.subjects], dtype=bool)

    def exclude_nonmembers(self, members: IntArray, reason: Diagnostic) -> dict[str, Diagnostic]:
        """Map each non-member to its existing exclusion reason, or else to `reason`."""
        nonmembers = np.delete(np.array(self.cohort.subjects, dtype=object), members)
        return dict.fromkeys(nonmembers, reason) | self.excluded

    def fit_scaling(self, table: FloatArray) -> CurveScaler:
        """Fit the scaler that `settings.scale` selects to a (subjects, times) table."""
        return (
            fit_subject_scaler(table)
            if self.settings.scale == "subject"
            else fit_pooled_scaler(table)
        )


def build_clustering_input(preprocessed: PreprocessedCohort, spec: AnalysisSpec) -> ClusteringInput:
    """Apply the indicator choice, the `within` selection and the exclusions of `spec`."""
    settings, force_included = spec.settings, spec.get_corrected_subjects(CorrectionAction.INCLUDE)
    indicators = _resolve_indicators(preprocessed, settings.indicators)
    cohort, excluded = _apply_selection(preprocessed.cohort, settings.within)
    cohort, faulty = mask_faulty_channels(
        cohort, () if settings.keep_all else preprocessed.faults, indicators
    )
    selected_subjects = set(cohort.subjects)
    for subject, reason in (*faulty.items(), *preprocessed.excluded.items()):
        if subject in selected_subjects and subject not in force_included:
            excluded.setdefault(subject, reason)
    for subject in spec.get_corrected_subjects(CorrectionAction.EXCLUDE) & selected_subjects:
        excluded.setdefault(subject, diagnostics.ExcludedByUser())
    return ClusteringInput(
        cohort=cohort,
        cohort_key=make_cache_key(preprocessed.key, settings.within, settings.keep_all),
        settings=settings,
        indicators=indicators,
        default_indicators=preprocessed.indicators,
        excluded=excluded,
        force_included=force_included,
        cluster_name_corrections=spec.cluster_name_corrections,
    )


def mask_faulty_channels(
    cohort: Cohort, faults: tuple[ChannelFault, ...], indicators: tuple[str, ...]
) -> tuple[Cohort, dict[str, Diagnostic]]:
    """Set faulty channels to NaN, and return the cause for subjects that lose an indicator."""
    index_by_subject = {subject: index for index, subject in enumerate(cohort.subjects)}
    columns = dict(zip(cohort.variable_names, cohort.values.T.copy(), strict=True))
    causes = dict[str, Diagnostic]()
    for fault in (fault for fault in faults if fault.subject in index_by_subject):
        rows = slice(
            *np.searchsorted(cohort.subject_indices, index_by_subject[fault.subject] + np.arange(2))
        )
        for name in columns.keys() & fault.variables:
            columns[name][rows] = np.nan
        if set(fault.variables) & set(indicators):
            causes.setdefault(fault.subject, fault.cause)
    return cohort.replace_variables(
        dict(zip(cohort.variables, columns.values(), strict=True))
    ), causes


def _resolve_indicators(
    preprocessed: PreprocessedCohort, requested: tuple[str, ...] | None
) -> tuple[str, ...]:
    """Return the indicators with the defaults first, regardless of the order of `requested`."""
    if requested is None:
        return preprocessed.indicators
    name_by_key = {
        name.casefold(): name
        for name in (*preprocessed.indicators, *preprocessed.cohort.variable_names)
    }
    requested_keys = set()
    for name in requested or ("",):
        quantity = find_quantity(name)
        key = quantity.name if quantity and name.casefold() not in name_by_key else name.casefold()
        if key not in name_by_key:
            raise InputError(
                diagnostics.UnknownChoice("indicators", name, preprocessed.cohort.variable_names)
            )
        requested_keys.add(key)
    return tuple(name for key, name in name_by_key.items() if key in requested_keys)


def _apply_selection(cohort: Cohort, selection: str | None) -> tuple[Cohort, dict[str, Diagnostic]]:
    if selection is None:
        return cohort, {}
    for attribute in map(str, cohort.attributes):
        prefix = f"{attribute.casefold()}="
        if selection.casefold().startswith(prefix):
            value = selection[len(prefix) :].strip()
            selected_mask = (
                cohort.attributes[attribute].str.casefold() == value.casefold()
            ).to_numpy()
            if selected_mask.any():
                unselected_subjects = np.array(cohort.subjects, dtype=object)[~selected_mask]
                reason: Diagnostic = diagnostics.OutsideSelection(attribute, value)
                return cohort.select_subjects(selected_mask), dict.fromkeys(
                    unselected_subjects, reason
                )
    choices = (
        f"{name}={value}"
        for name, values in cohort.get_attribute_categories().items()
        for value in values
    )
    raise InputError(diagnostics.UnknownChoice("within", selection, tuple(choices)))
