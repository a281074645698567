"""Inference of table orientation and of missing names, from file names and the other files."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import N_, InputError
from curvekin.cohort.io.base import (
    UNNAMED_SUBJECT,
    UNNAMED_VARIABLE,
    ColumnOverride,
    ColumnRole,
    ParsedFile,
    get_file_stem,
)
from curvekin.cohort.io.values.units import apply_variable_label, rename_single_variable
from curvekin.cohort.merge.name_normalization import normalize_subject_names
from curvekin.cohort.merge.subject_ids import apply_subject_ids
from curvekin.cohort.model import Cohort, Variable
from curvekin.cohort.vocabulary import (
    PLAUSIBLE_RANGES,
    QUANTITIES,
    SUBJECT_NAMES,
    find_quantity,
    normalize_name,
    split_unit,
)

_SUBJECT_PREFIXES = {"", "s", "p", "sub", "subj", "pt", "case", "no", "病例", *SUBJECT_NAMES}
_MIN_SUBJECT_COLUMN_COUNT = 8
_MAX_MAGNITUDE_RATIO = 2.0


def infer_layouts(
    files: list[ParsedFile], overrides: tuple[ColumnOverride, ...], reference: Cohort | None = None
) -> list[ParsedFile]:
    """Resolve each file's orientation, subject names and variable names.

    With a `reference` cohort, ambiguities are resolved to match its variables.
    """
    if reference:
        files = _infer_subject_names(
            [_apply_reference_layout(file, reference, overrides) for file in files]
        )
        return apply_subject_ids(normalize_subject_names(files), joins_variables=True)
    files = normalize_subject_names(_infer_subject_names(_transpose_subject_columns(files)))
    return apply_subject_ids(_infer_variable_names(files, overrides))


def _apply_reference_layout(
    file: ParsedFile, reference: Cohort, overrides: tuple[ColumnOverride, ...]
) -> ParsedFile:
    reference_names = {name.casefold() for name in reference.variable_names}
    if not (table := file.cohort) or not reference_names.isdisjoint(
        map(str.casefold, table.variable_names)
    ):
        return file
    if (
        file.columns_may_be_subjects
        and table.variable_names != (UNNAMED_VARIABLE,)
        and QUANTITIES.keys().isdisjoint(table.variable_names)
        and (len(table.variable_names) > 1 or reference.variable_names == (UNNAMED_VARIABLE,))
        and len({variable.unit for variable in table.variables}) == 1
    ):
        oriented = _transpose_table(file, table)
    else:
        oriented = file
    if not oriented.cohort or oriented.cohort.variable_names != (UNNAMED_VARIABLE,):
        return file
    # Try the file's label as the variable name, then the reference's only variable.
    fallback_labels = (
        reference.variable_names
        if len(reference.variable_names) == 1 and not _is_quantity_label(file.label)
        else ()
    )
    for label in (file.label, *fallback_labels):
        try:
            cohort, columns = apply_variable_label(
                oriented.cohort, oriented.columns, label, overrides
            )
        except InputError as error:
            return file.mark_rejected(error.cause)
        if cohort.variable_names[0].casefold() in reference_names:
            return replace(oriented, cohort=cohort, columns=columns)
    return oriented if UNNAMED_VARIABLE in reference_names else file


def _transpose_subject_columns(files: list[ParsedFile]) -> list[ParsedFile]:
    """Transpose tables such as `time,a,b,c` whose columns are subjects instead of variables."""
    loaded = [(file, file.cohort) for file in files if file.cohort]
    should_transpose_all = all(
        _can_columns_be_subjects(*pair) for pair in loaded
    ) and _has_subject_like_magnitudes([cohort for _, cohort in loaded])
    return [
        _transpose_table(file, file.cohort)
        if file.cohort
        and _can_columns_be_subjects(file, file.cohort)
        and (
            should_transpose_all
            or _has_subject_like_headings(file.cohort)
            or _is_quantity_label(file.label)
        )
        else file
        for file in files
    ]


def _can_columns_be_subjects(file: ParsedFile, cohort: Cohort) -> bool:
    return (
        file.columns_may_be_subjects
        and len(cohort.variables) > 1
        and QUANTITIES.keys().isdisjoint(cohort.variable_names)
        and len({variable.unit for variable in cohort.variables}) == 1
    )


def _has_subject_like_headings(cohort: Cohort) -> bool:
    matches = [re.fullmatch(r"(\D*)\d+", normalize_name(name)) for name in cohort.variable_names]
    return all(match and match[1] in _SUBJECT_PREFIXES for match in matches)


def _is_quantity_label(label: str) -> bool:
    quantity = find_quantity(split_unit(label)[0])
    # Two-letter labels may be a subject's initials.
    return quantity is not None and (
        len(label) > 2 or label.casefold() == "hr" or not label.isascii()
    )


def _has_subject_like_magnitudes(cohorts: list[Cohort]) -> bool:
    """Return whether columns have similar magnitudes, as subjects do and variables rarely do."""
    if not cohorts or min(len(cohort.variables) for cohort in cohorts) < 3:
        return False
    log_magnitudes = [
        np.log(np.nanmean(np.abs(cohort.values), axis=0) + 1e-12) for cohort in cohorts
    ]
    max_log_range = max(np.ptp(magnitudes) for magnitudes in log_magnitudes)
    if len(cohorts) == 1:
        return bool(
            max_log_range < np.log(_MAX_MAGNITUDE_RATIO)
            or len(log_magnitudes[0]) >= _MIN_SUBJECT_COLUMN_COUNT
        )
    name_counts = Counter(name for cohort in cohorts for name in cohort.variable_names)
    if max(name_counts.values()) == 1:
        return bool(max_log_range < np.log(_MAX_MAGNITUDE_RATIO))
    has_more_columns = min(map(len, log_magnitudes)) > len(cohorts)
    return bool(
        has_more_columns
        and np.ptp([magnitudes.mean() for magnitudes in log_magnitudes]) > max_log_range
    )


def _transpose_table(file: ParsedFile, table: Cohort) -> ParsedFile:
    subject_count = len(table.variables)
    cohort = Cohort.from_rows(
        list(table.variable_names),
        np.arange(subject_count).repeat(len(table.times)),
        np.tile(table.times, subject_count),
        table.time_axis,
        {Variable(UNNAMED_VARIABLE, table.variables[0].unit): table.values.T.ravel()},
        {},
    )
    notices = (
        *file.diagnostics,
        diagnostics.ColumnsAsSubjects(subject_count, table.variable_names[0]),
    )
    columns = tuple(
        replace(column, role=ColumnRole.SUBJECT) if column.role is ColumnRole.VARIABLE else column
        for column in file.columns
    )
    layout = N_("One column per subject")
    return replace(file, cohort=cohort, diagnostics=notices, format=layout, columns=columns)


def _infer_subject_names(files: list[ParsedFile]) -> list[ParsedFile]:
    """Name a subject after its directory or workbook, if each table in it is one variable."""
    by_container = defaultdict(list)
    for file in files:
        if file.container and file.cohort and file.cohort.subjects == (UNNAMED_SUBJECT,):
            by_container[file.container].append(file)
    subject_containers = {
        container
        for container, members in by_container.items()
        if len(members) > 1 and all(_is_quantity_label(file.label) for file in members)
    }
    return [
        replace(file, cohort=replace(file.cohort, subjects=(get_file_stem(file.container),)))
        if file.container in subject_containers
        and file.cohort
        and file.cohort.subjects == (UNNAMED_SUBJECT,)
        else file
        for file in files
    ]


def _infer_variable_names(
    files: list[ParsedFile], overrides: tuple[ColumnOverride, ...]
) -> list[ParsedFile]:
    """Name an unnamed variable after its file, if that is a quantity or files share subjects."""
    labels_by_subject = defaultdict(set)
    for file in files:
        for subject in file.cohort.subjects if file.cohort else ():
            labels_by_subject[subject].add(file.label)
    labels_by_subject.pop(UNNAMED_SUBJECT, None)
    are_periods = _is_period_sequence(files)

    def infer_variable_name(file: ParsedFile) -> ParsedFile:
        if not file.cohort or file.cohort.variable_names != (UNNAMED_VARIABLE,):
            return file
        cohort = rename_single_variable(file.cohort, file.label)
        name, unit = cohort.variables[0].name, cohort.variables[0].unit
        is_known = (
            name in PLAUSIBLE_RANGES
            and unit == QUANTITIES[name].unit
            and _is_quantity_label(file.label)
        )
        shared_count = sum(len(labels_by_subject[subject]) > 1 for subject in cohort.subjects)
        complements_other_files = 2 * shared_count >= len(cohort.subjects) and not are_periods
        if not is_known and not complements_other_files:
            return file
        try:
            cohort, columns = apply_variable_label(file.cohort, file.columns, file.label, overrides)
        except InputError as error:
            return file.mark_rejected(error.cause)
        return replace(file, cohort=cohort, columns=columns)

    return [infer_variable_name(file) for file in files]


def _is_period_sequence(files: list[ParsedFile]) -> bool:
    """Return whether labels differ only in digits (`day1`, `day2`) and time ranges are disjoint."""
    loaded = [(file.label, file.cohort) for file in files if file.cohort]
    if len(loaded) < 2 or len({re.sub(r"\d+", "", label) for label, _ in loaded}) > 1:
        return False
    spans = sorted((cohort.times.min(), cohort.times.max()) for _, cohort in loaded)
    return all(earlier[1] < later[0] for earlier, later in pairwise(spans))
