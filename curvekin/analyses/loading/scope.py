"""Summary of the subjects and files that an analysis excludes before clustering."""

from contextlib import suppress
from dataclasses import dataclass

from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.loading.pipeline import load_files, make_load_key
from curvekin.analyses.spec import AnalysisSpec, CorrectionAction
from curvekin.cohort.diagnostics.reading import DuplicateFile
from curvekin.cohort.errors import InputError
from curvekin.cohort.merge.pipeline import FileReport
from curvekin.cohort.preprocessing.subject_filters import evaluate_filters
from curvekin.cohort.roster.uploads import ROSTER_FORMAT


@dataclass(frozen=True)
class SubjectScope:
    """`subject_count` includes excluded subjects. `filtered_count` omits the removed ones."""

    subject_count: int
    is_exercise: bool
    filtered_count: int
    removed_subjects: tuple[str, ...]
    removed_file_count: int
    rejected_files: tuple[FileReport, ...]
    rosters: tuple[FileReport, ...]


def get_subject_scope(spec: AnalysisSpec, context: ExecutionContext) -> SubjectScope:
    """Return the scope of `spec`, cached separately so that a redraw does not load the cohort."""
    key = make_cache_key("subject scope", make_load_key(spec))
    return context.get_or_compute(key, lambda: _compute_subject_scope(spec, context))


def _compute_subject_scope(spec: AnalysisSpec, context: ExecutionContext) -> SubjectScope:
    merged, removed = (
        load_files(spec, context),
        spec.get_corrected_subjects(CorrectionAction.REMOVE),
    )
    subjects, filtered_count = merged.cohort.subjects if merged.cohort else (), 0
    if merged.cohort:
        # The Data page reports an invalid filter, and must still be drawn.
        with suppress(InputError):
            mask = evaluate_filters(merged.cohort, spec.settings.only or ())
            filtered_count = sum(
                not passes and subject not in removed
                for subject, passes in zip(subjects, mask, strict=True)
            )
    return SubjectScope(
        subject_count=len(subjects),
        is_exercise=bool(merged.cohort and merged.cohort.is_exercise_test),
        filtered_count=filtered_count,
        removed_subjects=tuple(subject for subject in subjects if subject in removed),
        removed_file_count=sum(file.is_removed for file in merged.files),
        # The original of a duplicate file was read, so no data are excluded.
        rejected_files=tuple(
            file
            for file in merged.files
            if file.is_rejected and not isinstance(file.diagnostics[0], DuplicateFile)
        ),
        rosters=tuple(
            file for file in merged.files if file.format == ROSTER_FORMAT and file.subject_count
        ),
    )
