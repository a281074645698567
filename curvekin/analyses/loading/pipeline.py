"""Loading pipeline: read and merge a spec's files, then apply rosters, overrides and filters."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from curvekin.analyses import diagnostics
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.loading.uploads import (
    build_removal_report,
    collect_distinct_files,
    get_upload_history,
    is_removed,
    read_tables,
)
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec, CorrectionAction
from curvekin.cohort.attribute_overrides import apply_attribute_overrides
from curvekin.cohort.datasets.registry import EXAMPLES
from curvekin.cohort.diagnostics.reading import (
    FileDiagnostic,
    FileRejected,
    InactiveCorrections,
    NoReadableFiles,
    NoSubjectsRemaining,
    SubjectsFilteredOut,
)
from curvekin.cohort.errors import N_, Diagnostic, InputError
from curvekin.cohort.io.base import ColumnOverride, ReadOptions
from curvekin.cohort.io.column_overrides import find_column_override, parse_column_override
from curvekin.cohort.merge.pipeline import MergeResult, merge_files
from curvekin.cohort.merge.provenance import NO_UPLOAD_INDEX, SourceTable
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.subject_filters import evaluate_filters, subset_cohort
from curvekin.cohort.roster.uploads import apply_rosters, apply_unused_roster_rows


@dataclass(frozen=True)
class LoadResult:
    """The included subjects, and the diagnostics of reading, merging and filtering."""

    cohort: Cohort
    diagnostics: tuple[Diagnostic, ...]


def make_load_key(spec: AnalysisSpec) -> str:
    """Return a cache key for everything that affects `load_cohort`."""
    changes = (
        list(spec.attribute_overrides.items()),
        sorted(spec.get_corrected_subjects(CorrectionAction.REMOVE)),
    )
    dormant_count = len(spec.dormant_corrections)
    return make_cache_key(_make_files_key(spec), *changes, spec.settings.only, dormant_count)


def _make_files_key(spec: AnalysisSpec) -> str:
    lists = spec.uploads, spec.rosters, spec.removed_files
    files = [[astuple(upload) for upload in uploads] for uploads in lists]
    return make_cache_key(
        "reading", files, spec.example, astuple(build_read_options(spec.settings))
    )


def build_read_options(settings: Settings) -> ReadOptions:
    """Convert the reading-related settings to `ReadOptions`."""
    entries = (entry.rpartition("=") for entry in settings.columns or ())
    columns = tuple(parse_column_override(heading.strip(), role) for heading, _, role in entries)
    formats = settings.encoding, settings.decimal, settings.date_order, settings.short_times
    return ReadOptions(*formats, columns)


def load_files(spec: AnalysisSpec, context: ExecutionContext) -> MergeResult:
    """Return each file's report and the unfiltered cohort, with rosters and overrides applied."""
    merged = context.get_or_compute(
        _make_files_key(spec), lambda: _read_and_merge_files(spec, context)
    )
    if dormant_count := len(spec.dormant_corrections):
        merged = replace(
            merged, diagnostics=(*merged.diagnostics, InactiveCorrections(dormant_count))
        )
    if merged.cohort is None or not spec.attribute_overrides:
        return merged
    cohort, override_diagnostics = apply_attribute_overrides(
        merged.cohort, spec.attribute_overrides
    )
    return replace(merged, cohort=cohort, diagnostics=(*merged.diagnostics, *override_diagnostics))


def find_unused_column_choices(spec: AnalysisSpec, merged: MergeResult) -> list[str]:
    """Return the headings of the column overrides that match no file."""
    requested = build_read_options(spec.settings).column_overrides
    applied = tuple(
        ColumnOverride(column.heading, column.role)
        for file in merged.files
        for column in file.columns
        if column.is_overridden
    )
    return [
        override.heading
        for override in requested
        if not find_column_override(override.heading, applied)
    ]


def select_included_subjects(full_cohort: Cohort, spec: AnalysisSpec) -> Cohort:
    """Select the subjects that are neither removed nor filtered out."""
    removed = spec.get_corrected_subjects(CorrectionAction.REMOVE)
    mask = np.array([subject not in removed for subject in full_cohort.subjects])
    mask &= evaluate_filters(full_cohort, spec.settings.only or ())
    if not mask.any():
        raise InputError(NoSubjectsRemaining())
    return full_cohort if mask.all() else subset_cohort(full_cohort, mask)


def collect_file_diagnostics(merged: MergeResult) -> tuple[Diagnostic, ...]:
    """Collect every file's diagnostics, those of rejected files first."""
    return tuple(
        FileDiagnostic(file.name, diagnostic)
        if file.subject_count
        else FileRejected(file.name, diagnostic)
        for file in sorted(merged.files, key=lambda file: file.subject_count > 0)
        for diagnostic in file.diagnostics
    )


def load_cohort(spec: AnalysisSpec, context: ExecutionContext) -> LoadResult:
    """Load the included subjects of `spec`. Raise `InputError` if there are none."""
    merged = load_files(spec, context)
    load_diagnostics = collect_file_diagnostics(merged)
    if (full_cohort := merged.cohort) is None:
        raise InputError(NoReadableFiles(load_diagnostics))
    cohort, total = select_included_subjects(full_cohort, spec), len(full_cohort.subjects)
    if omitted_count := total - len(cohort.subjects):
        load_diagnostics = SubjectsFilteredOut(omitted_count, total), *load_diagnostics
    return LoadResult(cohort, (*load_diagnostics, *merged.diagnostics))


def make_new_subjects_key(spec: AnalysisSpec) -> str:
    """Return a cache key for everything that affects `load_new_subjects`."""
    return make_cache_key(
        _make_new_subject_files_key(spec), list(_get_new_subject_overrides(spec).items())
    )


def load_new_subjects(
    spec: AnalysisSpec, reference: Cohort, context: ExecutionContext
) -> MergeResult:
    """Load the subjects to predict, with the read options and units of the `reference` cohort."""

    def read_new_files() -> MergeResult:
        new_spec = AnalysisSpec(spec.newcomers, settings=spec.settings)
        merged = _read_and_merge_files(new_spec, context, reference)
        if not (merged.cohort and spec.rosters):
            return merged
        roster_spec = AnalysisSpec(rosters=spec.rosters)
        rosters, history = (
            collect_distinct_files(roster_spec, context)[0],
            get_upload_history(roster_spec),
        )
        options = build_read_options(spec.settings)
        return replace(
            merged,
            cohort=apply_unused_roster_rows(merged.cohort, reference, rosters, options, history),
        )

    merged = context.get_or_compute(_make_new_subject_files_key(spec), read_new_files)
    if merged.cohort is None:
        return merged
    cohort, override_diagnostics = apply_attribute_overrides(
        merged.cohort, _get_new_subject_overrides(spec)
    )
    return replace(merged, cohort=cohort, diagnostics=(*merged.diagnostics, *override_diagnostics))


def _make_new_subject_files_key(spec: AnalysisSpec) -> str:
    return make_cache_key("new subjects", _make_files_key(spec), list(map(astuple, spec.newcomers)))


def _get_new_subject_overrides(spec: AnalysisSpec) -> dict[tuple[str, str], str]:
    overrides = (
        correction
        for correction in spec.corrections
        if correction.action is CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE
    )
    return {
        (correction.subject, correction.attribute): correction.value for correction in overrides
    }


def _read_and_merge_files(
    spec: AnalysisSpec, context: ExecutionContext, reference: Cohort | None = None
) -> MergeResult:
    context.progress(N_("Reading files"), 0.0)
    options = build_read_options(spec.settings)
    files, skipped_reports = collect_distinct_files(spec, context)
    rosters = [file for file in files if file.upload_index >= len(spec.uploads)]
    if spec.example is None:
        roster_contents = {file.content for file in rosters}
        files = [file for file in files if file.content not in roster_contents]
        tables = read_tables(files, options, context)
        skipped_reports += [
            build_removal_report(table) for table in tables if is_removed(table, spec)
        ]
        included = [table for table in tables if not is_removed(table, spec)]
        merged = merge_files(included, options.column_overrides, reference)
    elif spec.example in EXAMPLES:
        cohort = EXAMPLES[spec.example]()
        table = SourceTable(spec.example, NO_UPLOAD_INDEX, "", "", cohort.subjects, cohort.subjects)
        merged = MergeResult(cohort, (), tables=(table,))
    else:
        raise InputError(diagnostics.UnknownChoice("example", spec.example, tuple(EXAMPLES)))
    merged = apply_rosters(merged, files, rosters, options, get_upload_history(spec))
    return replace(merged, files=(*merged.files, *skipped_reports))
