"""Merging of parsed files into one cohort, with a report for each file."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.io.base import ColumnInfo, ColumnOverride, ColumnRole, ParsedFile
from curvekin.cohort.io.tables.builder import normalize_category
from curvekin.cohort.limits import check_table_size
from curvekin.cohort.merge.attribute_inference import extract_attributes
from curvekin.cohort.merge.layout_inference import infer_layouts
from curvekin.cohort.merge.provenance import SourceTable
from curvekin.cohort.merge.subject_matching import match_subjects
from curvekin.cohort.model import Cohort, TimeAxis, Variable
from curvekin.cohort.row_alignment import align_rows


@dataclass(frozen=True)
class FileReport:
    """The outcome of reading one file.

    A rejected file has no subjects, and its only diagnostic is the cause. A removed file has no
    diagnostics. For a roster, `subject_count` is the number of matched subjects.
    """

    name: str
    upload_index: int
    format: str
    encoding: str
    subject_count: int
    row_count: int
    diagnostics: tuple[Diagnostic, ...]
    columns: tuple[ColumnInfo, ...] = ()
    is_removed: bool = False

    @property
    def is_rejected(self) -> bool:
        return not self.subject_count and not self.is_removed


@dataclass(frozen=True)
class MergeResult:
    """The merged cohort (None if every file was rejected), with file reports and provenance."""

    cohort: Cohort | None
    files: tuple[FileReport, ...]
    diagnostics: tuple[Diagnostic, ...] = ()
    tables: tuple[SourceTable, ...] = ()


def merge_files(
    files: list[ParsedFile],
    overrides: tuple[ColumnOverride, ...] = (),
    reference: Cohort | None = None,
) -> MergeResult:
    """Merge `files`, rejecting those whose time kind or units differ from the majority's.

    With a `reference` cohort, each file is checked against it instead of the other files.
    """
    files = _reject_incompatible_files(
        infer_layouts(sorted(files, key=lambda file: file.name), overrides, reference), reference
    )
    reports = tuple(
        FileReport(
            file.name,
            file.upload_index,
            file.format,
            file.encoding,
            len(file.cohort.subjects) if file.cohort else 0,
            len(file.cohort.times) if file.cohort else 0,
            file.diagnostics,
            file.columns,
        )
        for file in files
    )
    cohorts = [file.cohort for file in files if file.cohort]
    if not cohorts:
        return MergeResult(None, reports)
    subjects, index_maps, notices = match_subjects(files)
    curve_names = {column.name for file in files for column in file.columns if column.is_overridden}
    curve_names |= set(reference.variable_names if reference else ())
    cohort, attribute_notices = extract_attributes(
        _concatenate_cohorts(subjects, index_maps, cohorts), curve_names
    )
    reports = tuple(_update_column_roles(report, cohort) for report in reports)
    tables = tuple(
        SourceTable(
            file.name,
            file.upload_index,
            file.label,
            file.container,
            table.subjects,
            tuple(subjects[index] for index in indices),
        )
        for file, table, indices in zip(
            (file for file in files if file.cohort), cohorts, index_maps, strict=True
        )
    )
    return MergeResult(
        cohort, reports, (*notices, *_report_assumed_units(cohorts), *attribute_notices), tables
    )


def _update_column_roles(report: FileReport, cohort: Cohort) -> FileReport:
    """Update the role of numeric columns that `extract_attributes` converted."""
    variable_names = {name.casefold() for name in cohort.variable_names}
    columns = tuple(
        replace(column, role=ColumnRole.ATTRIBUTE)
        if column.role is ColumnRole.VARIABLE and column.name.casefold() not in variable_names
        else column
        for column in report.columns
    )
    return report if report.is_rejected else replace(report, columns=columns)


def _reject_incompatible_files(
    files: list[ParsedFile], reference: Cohort | None
) -> list[ParsedFile]:
    def select_majority(votes: list[tuple[str, int]]) -> str:
        totals = Counter[str]()
        for value, weight in votes:
            totals[value] += weight if value else 0
        return max(totals, key=totals.__getitem__, default="")

    cohorts = [reference] if reference else [file.cohort for file in files if file.cohort]
    kind = select_majority([(cohort.time_axis.kind, len(cohort.subjects)) for cohort in cohorts])
    unit_votes: dict[str, list[tuple[str, int]]] = {}
    for cohort in cohorts:
        for variable in (Variable("", cohort.time_axis.unit), *cohort.variables):
            if cohort.time_axis.kind == kind:
                votes = unit_votes.setdefault(variable.name.casefold(), [])
                votes.append((variable.unit, len(cohort.subjects)))
    units = {name: select_majority(votes) for name, votes in unit_votes.items()}

    def check_file(file: ParsedFile) -> ParsedFile:
        if file.cohort is None:
            return file
        if file.cohort.time_axis.kind != kind:
            return file.mark_rejected(diagnostics.TimeKindMismatch())
        for variable in (Variable("", file.cohort.time_axis.unit), *file.cohort.variables):
            expected = units.get(variable.name.casefold())
            if expected and variable.unit not in ("", expected):
                return file.mark_rejected(
                    diagnostics.UnitMismatch(variable.name or "time", variable.unit, expected)
                )
        return file

    return [check_file(file) for file in files]


def _report_assumed_units(cohorts: list[Cohort]) -> list[Diagnostic]:
    variables = {
        variable
        for cohort in cohorts
        for variable in (Variable("time", cohort.time_axis.unit), *cohort.variables)
    }
    assumed = [
        variable for variable in variables if variable.unit and Variable(variable.name) in variables
    ]
    return [
        diagnostics.UnitAssumed(variable.name, variable.unit)
        for variable in sorted(assumed, key=lambda variable: variable.name)
    ]


def _concatenate_cohorts(
    subjects: list[str], index_maps: list[IntArray], cohorts: list[Cohort]
) -> Cohort:
    """Concatenate `cohorts`. Each of `index_maps` maps a cohort's subjects into `subjects`."""
    if len(cohorts) == 1:
        return replace(cohorts[0], subjects=tuple(subjects))
    variables: dict[str, Variable] = {}
    for variable in (variable for cohort in cohorts for variable in cohort.variables):
        first = variables.setdefault(variable.name.casefold(), variable)
        variables[variable.name.casefold()] = replace(first, unit=first.unit or variable.unit)
    lengths = [len(cohort.times) for cohort in cohorts]
    subject_indices = np.concatenate(
        [
            index_map[cohort.subject_indices]
            for index_map, cohort in zip(index_maps, cohorts, strict=True)
        ]
    )
    times = np.concatenate([cohort.times for cohort in cohorts])
    row_map = np.arange(len(times))
    if sum(map(len, index_maps)) > len(subjects):
        row_map, source_rows = align_rows(
            subject_indices, times, np.arange(len(cohorts)).repeat(lengths)
        )
        subject_indices, times = subject_indices[source_rows], times[source_rows]
    check_table_size(len(times), len(variables))
    columns: dict[str, FloatArray] = {key: np.full(len(times), np.nan) for key in variables}
    for cohort, rows in zip(cohorts, np.split(row_map, np.cumsum(lengths)[:-1]), strict=True):
        for name, values in zip(cohort.variable_names, cohort.values.T, strict=True):
            columns[name.casefold()][rows] = values
    return Cohort.from_rows(
        subjects,
        subject_indices,
        times,
        TimeAxis(cohorts[0].time_axis.kind, max(cohort.time_axis.unit for cohort in cohorts)),
        {variables[key]: values for key, values in columns.items()},
        _merge_attributes(len(subjects), index_maps, cohorts),
    )


def _merge_attributes(
    subject_count: int, index_maps: list[IntArray], cohorts: list[Cohort]
) -> dict[str, list[str]]:
    attributes: dict[str, tuple[str, list[str]]] = {}
    for cohort, index_map in zip(cohorts, index_maps, strict=True):
        for name, texts in zip(cohort.attributes, cohort.attributes.to_numpy().T, strict=True):
            if (key := str(name).casefold()) not in attributes:
                check_table_size(subject_count, len(attributes))
                attributes[key] = str(name), [""] * subject_count
            merged = attributes[key][1]
            for subject_index, text in zip(index_map, texts, strict=True):
                merged[subject_index] = merged[subject_index] or text
    return {name: _normalize_spellings(texts) for name, texts in attributes.values()}


def _normalize_spellings(texts: list[str]) -> list[str]:
    """Replace variants such as `Male` and `male` with their most frequent spelling."""
    by_frequency = sorted(Counter(texts).items(), key=lambda item: (item[1], item[0]))
    spellings = {normalize_category(text): text for text, _ in by_frequency}
    return [spellings[normalize_category(text)] for text in texts]
