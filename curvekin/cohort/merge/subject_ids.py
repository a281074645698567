"""Naming of single-subject tables after their ID column, where the ID is unambiguous."""

from collections import Counter, defaultdict
from dataclasses import replace

from curvekin.cohort.io.base import UNNAMED_SUBJECT, ColumnRole, ParsedFile, SubjectId
from curvekin.cohort.vocabulary import normalize_heading


def apply_subject_ids(
    files: list[ParsedFile], *, joins_variables: bool = False
) -> list[ParsedFile]:
    """Replace `UNNAMED_SUBJECT` with each file's `subject_id`, unless another file uses that name.

    A repeated ID may be a device ID or a placeholder, so its files keep their labels as names and
    no subjects are merged. If `joins_variables` is true, files with disjoint variables may share an
    ID.
    """
    subject_ids = {
        index: file.subject_id
        for index, file in enumerate(files)
        if file.subject_id and file.cohort and file.cohort.subjects == (UNNAMED_SUBJECT,)
    }
    if not subject_ids:
        return files
    conflicts = _find_conflicting_names(files, subject_ids, joins_variables)
    # A column that conflicts in most files does not identify subjects in the remaining files.
    conflict_balance = Counter[str]()
    for subject_id in subject_ids.values():
        heading = normalize_heading(subject_id.column.heading)
        conflict_balance[heading] += 1 if subject_id.value in conflicts else -1
    renamed = {
        index: _rename_subject(files[index], subject_id)
        for index, subject_id in subject_ids.items()
        if subject_id.value not in conflicts
        and conflict_balance[normalize_heading(subject_id.column.heading)] <= 0
    }
    return [renamed.get(index, file) for index, file in enumerate(files)]


def _find_conflicting_names(
    files: list[ParsedFile], subject_ids: dict[int, SubjectId], joins_variables: bool
) -> set[str]:
    """Return the names that more than one file could give to a subject, by column or by label."""
    variables_by_name: dict[str, set[str]] = defaultdict(set)
    conflicts = set()
    for index, file in enumerate(files):
        if file.cohort is None:
            continue
        names = {file.label if name == UNNAMED_SUBJECT else name for name in file.cohort.subjects}
        if index in subject_ids:
            names.add(subject_ids[index].value)
        variables = {name.casefold() for name in file.cohort.variable_names}
        can_join = joins_variables and not file.cohort.is_exercise_test
        for name in names:
            seen_variables = variables_by_name[name]
            if seen_variables and not (can_join and seen_variables.isdisjoint(variables)):
                conflicts.add(name)
            seen_variables |= variables
    return conflicts


def _rename_subject(file: ParsedFile, subject_id: SubjectId) -> ParsedFile:
    assert file.cohort is not None
    columns = tuple(
        replace(column, role=ColumnRole.SUBJECT, name="")
        if column.index == subject_id.column.index
        else column
        for column in file.columns
    )
    cohort = replace(file.cohort, subjects=(subject_id.value,))
    return replace(file, cohort=cohort, columns=columns, is_named_by_id=True)
