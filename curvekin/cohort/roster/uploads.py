"""Joining of uploaded rosters to a cohort, both explicit and detected among the data files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import N_, Diagnostic, InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.sources import SourceFile
from curvekin.cohort.limits import QuotaError
from curvekin.cohort.merge.pipeline import FileReport, MergeResult
from curvekin.cohort.merge.provenance import SourceTable
from curvekin.cohort.model import Cohort
from curvekin.cohort.roster.matching import RosterCandidate
from curvekin.cohort.roster.table import (
    Roster,
    has_varying_demographics,
    is_plausible_roster,
    join_roster,
    read_roster,
)

ROSTER_FORMAT = N_("Roster")

_MAX_DETECTED_ROSTER_BYTES = 20_000_000
_NO_TIME_DIAGNOSTICS = (
    diagnostics.NoTimeColumn,
    diagnostics.NoObservations,
    diagnostics.TimeKindMismatch,
    diagnostics.UnitMismatch,
)


@dataclass(frozen=True)
class UploadHistory:
    """The order in which files were added and removed.

    `batches` maps each upload index to its batch number. `removed_tables` pairs each removed table
    with the batch number of its removal.
    """

    batches: Mapping[int, int] = field(default_factory=dict)
    removed_tables: tuple[tuple[SourceTable, int], ...] = ()

    def get_batch(self, file: FileReport | SourceTable) -> int:
        """Return the number of the batch in which `file` was added."""
        return self.batches.get(file.upload_index, 0)


def apply_rosters(
    merge_result: MergeResult,
    files: list[SourceFile],
    rosters: list[SourceFile],
    options: ReadOptions,
    history: UploadHistory,
) -> MergeResult:
    """Join rosters detected among `files`, then the explicit `rosters`, which take precedence."""
    detected = sorted(
        _find_rosters(merge_result, files, options), key=lambda pair: history.get_batch(pair[0])
    )
    explicit = [
        (
            FileReport(file.name, file.upload_index, ROSTER_FORMAT, "", 0, 0, ()),
            _try_read_roster(file.content, options),
        )
        for file in rosters
    ]
    replacements = _find_replacements([*detected, *explicit], merge_result, history)
    for index, (report, roster) in enumerate((*detected, *explicit)):
        without_report = replace(
            merge_result, files=tuple(file for file in merge_result.files if file is not report)
        )
        if report in replacements:
            merge_result = without_report
            continue
        if isinstance(roster, Roster) and report in replacements.values():
            roster = replace(
                roster, diagnostics=(diagnostics.RosterReplaced(), *roster.diagnostics)
            )
        joined = _try_join_roster(without_report, report, roster, history)
        is_roster = index >= len(detected) or has_varying_demographics(detected[index][1])
        if is_roster or not joined.files[-1].is_rejected:
            merge_result = joined
    return merge_result


def _find_rosters(
    merge_result: MergeResult, files: list[SourceFile], options: ReadOptions
) -> Iterator[tuple[FileReport, Roster]]:
    contents = {(file.name, file.upload_index): file.content for file in files}
    for report in filter(_is_rejected_for_time, merge_result.files):
        name, _, sheet_name = report.name.rpartition("/")
        content = contents.get((report.name, report.upload_index)) or contents.get(
            (name, report.upload_index)
        )
        if isinstance(content, bytes) and len(content) <= _MAX_DETECTED_ROSTER_BYTES:
            roster = _try_read_roster(content, options, sheet_name)
            if isinstance(roster, Roster) and is_plausible_roster(roster):
                yield report, roster


def _find_replacements(
    rosters: Sequence[tuple[FileReport, Roster | Diagnostic]],
    merge_result: MergeResult,
    history: UploadHistory,
) -> dict[FileReport, FileReport]:
    """Map each roster to a valid one of the same file name from a later batch without data files.

    A roster uploaded together with data files describes those files, and replaces nothing.
    Nor does one that lists other subjects, or that fits several directories' rosters.
    """
    data_batches = {history.get_batch(table) for table in merge_result.tables}
    data_batches |= {history.get_batch(table) for table, _batch in history.removed_tables}
    replacements: dict[FileReport, FileReport] = {}
    for new, roster in rosters:
        if not isinstance(roster, Roster) or history.get_batch(new) in data_batches:
            continue
        earlier = [
            old
            for old, old_roster in rosters
            if history.get_batch(old) < history.get_batch(new)
            and f"/{old.name}".endswith(f"/{new.name}")
            and (not isinstance(old_roster, Roster) or _has_common_subject(old_roster, roster))
        ]
        is_ambiguous = len({old.name for old in earlier} - {new.name}) > 1
        if (
            earlier
            and not _try_join_roster(merge_result, new, roster, history).files[-1].is_rejected
        ):
            replacements |= {
                old: new for old in earlier if old.name == new.name or not is_ambiguous
            }
    return replacements


def _has_common_subject(first: Roster, second: Roster) -> bool:
    first_names, second_names = (
        {name for name in roster.columns[roster.key_headings[0]] if name}
        for roster in (first, second)
    )
    return not first_names.isdisjoint(second_names)


def _list_candidates(
    merge_result: MergeResult, cohort: Cohort, roster: FileReport, history: UploadHistory
) -> list[RosterCandidate]:
    """List the subjects that rows can refer to, so that a row stays with its first recording.

    Subjects of the same name are ranked: in the roster's directory, added with the roster, added
    before it, added after it. A file that was removed after the roster was added keeps its row.
    """
    batch, directory = history.get_batch(roster), roster.name.rpartition("/")[0]

    def get_priority(table: SourceTable) -> int:
        delay = history.get_batch(table) - batch
        if delay == 0:
            return 0 if table.is_inside(directory) else 1
        return 2 + max(delay, 0)

    indices = {subject: index for index, subject in enumerate(cohort.subjects)}
    loaded = [
        RosterCandidate(indices[subject], *table.get_aliases(index), get_priority(table))
        for table in merge_result.tables
        for index, subject in enumerate(table.subjects)
    ]
    return loaded + [
        RosterCandidate(None, *table.get_aliases(0), get_priority(table))
        for table, removal_batch in history.removed_tables
        if history.get_batch(table) <= batch < removal_batch
    ]


def apply_unused_roster_rows(
    new_subjects: Cohort,
    cohort: Cohort,
    rosters: list[SourceFile],
    options: ReadOptions,
    history: UploadHistory,
) -> Cohort:
    """Join the rosters to `new_subjects`, excluding rows that match a subject of `cohort`.

    IDs such as `01` are reused between years, and must not inherit another athlete's mass.
    """
    existing_names = set(cohort.subjects)
    new_indices = [
        index for index, name in enumerate(new_subjects.subjects) if name not in existing_names
    ]
    names = (*(new_subjects.subjects[index] for index in new_indices), *cohort.subjects)
    combined = replace(
        new_subjects, subjects=names, attributes=pd.DataFrame(index=range(len(names)))
    )
    joined = (
        apply_rosters(MergeResult(combined, ()), [], rosters, options, history).cohort or combined
    )
    roster_attributes = joined.attributes.iloc[: len(new_indices)].set_axis(new_indices)
    attributes = (
        roster_attributes.mask(roster_attributes == "")
        .combine_first(new_subjects.attributes)
        .fillna("")
    )
    return replace(new_subjects, attributes=attributes.astype(object))


def _is_rejected_for_time(report: FileReport) -> bool:
    """Return whether the rejection could be due to a roster having no time column.

    Its `age` or `date` column may have been parsed as a time of a different kind or unit.
    """
    if not report.is_rejected or any(column.index is None for column in report.columns):
        return False
    return isinstance(report.diagnostics[0], _NO_TIME_DIAGNOSTICS)


def _try_read_roster(
    content: bytes | Diagnostic, options: ReadOptions, sheet_name: str = ""
) -> Roster | Diagnostic:
    if isinstance(content, Diagnostic):
        return content
    try:
        return read_roster(content, options, sheet_name)
    except InputError as error:
        return error.cause
    except QuotaError:
        raise
    except Exception:  # as in `read_file`
        return diagnostics.CorruptFile()


def _try_join_roster(
    merge_result: MergeResult,
    report: FileReport,
    roster: Roster | Diagnostic,
    history: UploadHistory,
) -> MergeResult:
    """Join a roster, or report it as a rejected file and leave the cohort unchanged."""
    cohort = merge_result.cohort
    try:
        if isinstance(roster, Diagnostic):
            raise InputError(roster)
        if cohort is None:
            raise InputError(diagnostics.RosterWithoutData())
        cohort, notices = join_roster(
            cohort, roster, _list_candidates(merge_result, cohort, report, history)
        )
    except InputError as error:
        return replace(
            merge_result,
            files=(*merge_result.files, replace(report, diagnostics=(error.cause,), columns=())),
        )
    unmatched_count = sum(
        notice.count for notice in notices if isinstance(notice, diagnostics.NotInRoster)
    )
    subject_count, row_count = (
        len(cohort.subjects) - unmatched_count,
        len(roster.columns[roster.key_headings[0]]),
    )
    report = FileReport(
        report.name, report.upload_index, ROSTER_FORMAT, "", subject_count, row_count, notices
    )
    return replace(merge_result, cohort=cohort, files=(*merge_result.files, report))
