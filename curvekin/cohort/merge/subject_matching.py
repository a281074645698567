"""Record linkage of subjects across files, and assignment of unique names."""

from bisect import bisect, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from curvekin.algorithms._typing import IntArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.io.base import UNNAMED_SUBJECT, ParsedFile
from curvekin.cohort.io.tables.builder import normalize_category
from curvekin.cohort.merge.provenance import derive_subject_names
from curvekin.cohort.model import Cohort

_MAX_SAME_NAME_CANDIDATES = 20

_Period = tuple[float, float]


@dataclass
class _Subject:
    """A merged subject. `qualified_name` is used if another subject has the same `name`."""

    index: int
    name: str
    qualified_name: str
    attributes: dict[str, str] = field(default_factory=dict)
    table_indices: list[int] = field(default_factory=list)
    # The sorted time ranges covered by each set of variables
    periods: dict[frozenset[str], list[_Period]] = field(default_factory=dict)

    def is_compatible(
        self, variables: frozenset[str], period: _Period, attributes: dict[str, str]
    ) -> bool:
        attributes_match = all(
            self.attributes.get(key, text) == text for key, text in attributes.items()
        )
        return attributes_match and all(
            existing_variables.isdisjoint(variables) or _is_disjoint(period, existing_periods)
            for existing_variables, existing_periods in self.periods.items()
        )


def _is_disjoint(period: _Period, sorted_periods: list[_Period]) -> bool:
    index = bisect(sorted_periods, period)
    return all(
        last < period[0] or period[1] < first
        for first, last in sorted_periods[max(index - 1, 0) : index + 1]
    )


def _compute_periods(cohort: Cohort, is_compared: bool) -> list[_Period]:
    """Return each subject's time range, unbounded for an exercise test so that none extends it."""
    if not is_compared or cohort.is_exercise_test:
        return [(-np.inf, np.inf)] * len(cohort.subjects)
    return list(zip(*(times.tolist() for times in cohort.compute_time_ranges()), strict=True))


def match_subjects(
    files: list[ParsedFile],
) -> tuple[list[str], list[IntArray], tuple[Diagnostic, ...]]:
    """Return the merged subject names, each parsed file's indices into them, and diagnostics.

    Subjects of the same name are merged if their attributes agree, and their variables or time
    ranges are disjoint.
    """
    subjects: list[_Subject] = []
    subjects_by_name: dict[str, list[_Subject]] = defaultdict(list)
    index_maps = []
    for table_index, file in enumerate(files):
        if (cohort := file.cohort) is None:
            continue
        variables = frozenset(name.casefold() for name in cohort.variable_names)
        keys = [str(name).casefold() for name in cohort.attributes]
        periods = _compute_periods(cohort, len(files) > 1 and cohort.subjects != (UNNAMED_SUBJECT,))
        index_map = []
        for name, period, texts in zip(
            cohort.subjects, periods, cohort.attributes.to_numpy(), strict=True
        ):
            attributes = {
                key: normalize_category(text) for key, text in zip(keys, texts, strict=True) if text
            }
            candidates = (
                subjects_by_name[name][: -_MAX_SAME_NAME_CANDIDATES - 1 : -1]
                if name != UNNAMED_SUBJECT
                else []
            )
            compatible = (
                candidate
                for candidate in candidates
                if candidate.is_compatible(variables, period, attributes)
            )
            if (subject := next(compatible, None)) is None:
                subject = _Subject(
                    len(subjects), *derive_subject_names(name, file.label, file.container)
                )
                subjects.append(subject)
                subjects_by_name[name].append(subject)
            insort(subject.periods.setdefault(variables, []), period)
            subject.attributes |= attributes
            subject.table_indices.append(table_index)
            index_map.append(subject.index)
        index_maps.append(np.array(index_map))
    joined_tables = {
        table_index
        for subject in subjects
        if len(subject.table_indices) > 1
        for table_index in subject.table_indices
    }
    names, notices = _assign_unique_names(subjects)
    return (
        names,
        index_maps,
        (*([diagnostics.JoinedTables(len(joined_tables))] if joined_tables else []), *notices),
    )


def _assign_unique_names(subjects: list[_Subject]) -> tuple[list[str], tuple[Diagnostic, ...]]:
    """Disambiguate duplicate names with the directory or file name, or else a counter."""
    name_counts = Counter(subject.name for subject in subjects)
    duplicate_names = [subject.name for subject in subjects if name_counts[subject.name] > 1]
    used_names, suffix_counts = (
        {name for name, count in name_counts.items() if count == 1},
        Counter[str](),
    )
    names = []
    for subject in subjects:
        name = subject.name
        if name_counts[name] > 1:
            name = subject.qualified_name
            while name in used_names:
                suffix_counts[subject.qualified_name] += 1
                name = f"{subject.qualified_name} ({suffix_counts[subject.qualified_name] + 1})"
            used_names.add(name)
        names.append(name)
    return names, (
        diagnostics.DuplicateSubjectNames(len(duplicate_names), duplicate_names[0]),
    ) if duplicate_names else ()
