"""Validation of pending corrections, and rebinding of stored ones to their recordings.

Every other module reads corrections by displayed name. `resolve_corrections` updates those names,
and each interface calls it before any analysis.
"""

import math
from dataclasses import asdict, dataclass, replace

from curvekin.analyses import diagnostics
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.corrections import cluster_naming
from curvekin.analyses.corrections.subject_index import SubjectIndex
from curvekin.analyses.loading.pipeline import load_files, load_new_subjects, make_new_subjects_key
from curvekin.analyses.loading.uploads import list_removed_tables
from curvekin.analyses.screening.pipeline import get_subject_recording
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction
from curvekin.cohort.attribute_overrides import (
    ATTRIBUTE_RANGES,
    apply_attribute_overrides,
    check_range,
)
from curvekin.cohort.cpet.recording import MIN_PHASE_SECONDS
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, Cohort

_ATTRIBUTE_ACTIONS = CorrectionAction.SET_ATTRIBUTE, CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE


@dataclass(frozen=True)
class CorrectionResolution:
    """The corrections that apply, those whose recording is not loaded, and rejected entries."""

    corrections: tuple[Correction, ...]
    dormant_corrections: tuple[Correction, ...]
    rejections: tuple[Diagnostic, ...]


def resolve_corrections(
    spec: AnalysisSpec, context: ExecutionContext
) -> tuple[AnalysisSpec, tuple[Diagnostic, ...]]:
    """Return `spec` with current names and no pending corrections, and why any was rejected.

    A rejected entry leaves the earlier correction in force. The function is idempotent.
    """
    lists = spec.corrections, spec.dormant_corrections, spec.pending_corrections
    if not any(lists) or spec.is_empty:
        return spec, ()
    entries = [[asdict(correction) for correction in corrections] for corrections in lists]
    key = make_cache_key(
        "corrections", make_new_subjects_key(spec), entries, spec.settings.no_clean
    )
    resolution = context.get_or_compute(key, lambda: _compute_resolution(spec, context))
    resolved = replace(
        spec,
        corrections=resolution.corrections,
        dormant_corrections=resolution.dormant_corrections,
        pending_corrections=(),
    )
    return resolved, resolution.rejections


def index_subjects(spec: AnalysisSpec, context: ExecutionContext) -> SubjectIndex | None:
    """Return the index of the loaded subjects, or None if no file could be read."""
    merged = load_files(spec, context)
    return SubjectIndex(merged.cohort, merged.tables, spec.files) if merged.cohort else None


def _compute_resolution(spec: AnalysisSpec, context: ExecutionContext) -> CorrectionResolution:
    stored = *spec.dormant_corrections, *spec.corrections
    uncorrected = replace(spec, corrections=())
    merged = load_files(uncorrected, context)
    if merged.cohort is None:
        return CorrectionResolution((), stored, ())
    members = SubjectIndex(merged.cohort, merged.tables, spec.files)
    new_subjects = None
    actions = {correction.action for correction in (*stored, *spec.pending_corrections)}
    if CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE in actions and spec.newcomers:
        new_files = load_new_subjects(uncorrected, merged.cohort, context)
        if new_files.cohort:
            new_subjects = SubjectIndex(new_files.cohort, new_files.tables, spec.newcomers)

    def get_index(correction: Correction) -> SubjectIndex | None:
        return (
            new_subjects
            if correction.action is CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE
            else members
        )

    active: dict[tuple[str, ...], Correction] = {}
    dormant, rejections = [], list[Diagnostic]()

    def record_correction(correction: Correction) -> None:
        active.pop(correction.deduplication_key, None)
        # An empty value restores the value from the file.
        if correction.value or correction.action not in _ATTRIBUTE_ACTIONS:
            active[correction.deduplication_key] = correction

    for correction in stored:
        if (index := get_index(correction)) and (updated := _update_names(correction, index)):
            record_correction(updated)
        else:
            dormant.append(_bind_to_removed_file(correction, spec, members))
    for entry in spec.pending_corrections:
        index = get_index(entry)
        if not index or not (subject := index.find_by_name(entry.subject)):
            rejections.append(diagnostics.UnknownSubject(entry.subject))
            continue
        entry = _bind_subject_ids(replace(entry, subject=subject), index)
        if cause := _validate_correction(
            entry, replace(spec, corrections=(*active.values(),)), merged.cohort
        ):
            rejections.append(cause)
        else:
            record_correction(entry)
    return CorrectionResolution(tuple(active.values()), tuple(dormant), tuple(rejections))


def _bind_subject_ids(correction: Correction, index: SubjectIndex) -> Correction:
    """Attach the identifiers of the subjects that `correction` names."""
    if correction.action is CorrectionAction.NAME_CLUSTER:
        return cluster_naming.bind_cluster_name(correction, index, index.find_by_name)
    return replace(correction, subject_ids=index.get_ids(correction.subject))


def _update_names(correction: Correction, index: SubjectIndex) -> Correction | None:
    """Return a stored correction under the current names, or None if its subjects are absent.

    Format version 1 stored no `subject_ids`, so its corrections are found by name, once.
    """
    if correction.action is CorrectionAction.NAME_CLUSTER:
        if not correction.subject_ids:
            correction = cluster_naming.bind_cluster_name(correction, index, index.find_earliest)
        return cluster_naming.update_cluster_name(correction, index)
    subject = (
        index.find_by_ids(correction.subject_ids, correction.subject)
        if correction.subject_ids
        else index.find_earliest(correction.subject)
    )
    return _bind_subject_ids(replace(correction, subject=subject), index) if subject else None


def _bind_to_removed_file(
    correction: Correction, spec: AnalysisSpec, index: SubjectIndex
) -> Correction:
    """Bind a version 1 correction to the removed file that is named after its subject."""
    if (
        not correction.subject_ids
        and correction.action is not CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE
    ):
        for table, _removal in list_removed_tables(spec):
            if correction.subject in table.get_aliases(0)[0]:
                return replace(correction, subject_ids=tuple(index.compute_source_ids(table)))
    return correction


def _validate_correction(
    entry: Correction, spec: AnalysisSpec, uncorrected: Cohort
) -> Diagnostic | None:
    """Return why `entry` cannot be added to the corrections of `spec`, if it cannot."""
    if not entry.value or entry.action is CorrectionAction.NAME_CLUSTER:
        return None
    if entry.attribute in ATTRIBUTE_RANGES:
        return check_range(entry.subject, entry.value, *ATTRIBUTE_RANGES[entry.attribute])
    is_time = entry.action is CorrectionAction.MOVE_THRESHOLD or entry.attribute in (
        EXERCISE_START_ATTRIBUTE,
        EXERCISE_END_ATTRIBUTE,
    )
    if (
        not is_time
        or entry.action is CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE
        or not uncorrected.is_exercise_test
    ):
        return None
    recording = get_subject_recording(
        apply_attribute_overrides(uncorrected, spec.attribute_overrides)[0], entry.subject, spec
    )
    low, high = {
        EXERCISE_START_ATTRIBUTE: (recording.times[0], recording.phase.end - MIN_PHASE_SECONDS - 1),
        EXERCISE_END_ATTRIBUTE: (
            recording.phase.start + MIN_PHASE_SECONDS + 1,
            recording.times[-1],
        ),
    }.get(entry.attribute, (recording.phase.start, recording.phase.end))
    return check_range(entry.subject, entry.value, math.floor(low), math.ceil(high))
