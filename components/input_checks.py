"""Validation of new uploads and corrections before rendering, so that the tab can revert them."""

from dataclasses import asdict, dataclass, field, replace

from curvekin.analyses.archive.rerun import rerun_saved_analysis, update_saved_names
from curvekin.analyses.archive.serialization import SavedAnalysis, parse_manifest, serialize_spec
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.corrections.resolution import resolve_corrections
from curvekin.analyses.diagnostics import MissingUpload
from curvekin.analyses.loading.pipeline import load_files
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.diagnostics.reading import FileRejected
from curvekin.cohort.errors import InputError
from curvekin.cohort.merge.pipeline import MergeResult
from curvekin.components.pages.data.prompts import needs_user_input
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _

_MAX_LISTED_REJECTIONS = 2


@dataclass(frozen=True)
class InputCheckResult:
    """The reply to a request that was checked and not rendered.

    `refusal` is the reason for rejecting an upload, and `needs_input` opens the Data page. `notice`
    is displayed as an alert, and `changes` replace those fields of the tab's analysis.
    """

    refusal: str = ""
    needs_input: bool = False
    notice: str = ""
    changes: dict[str, object] = field(default_factory=dict)


def reject_upload(cause: str) -> InputCheckResult:
    """Return a result that makes the tab revert its last upload."""
    return InputCheckResult(_("The new files were not added. {cause}").format(cause=cause))


def check_upload(
    spec: AnalysisSpec, context: ExecutionContext, *, can_undo: bool
) -> InputCheckResult:
    """Load the files. Reject the upload only if loading fails as a whole, not for a single file."""
    try:
        merged = load_files(spec, context)
    except InputError as error:
        if not can_undo or isinstance(error.cause, MissingUpload):
            raise
        return reject_upload(format_message(error.cause))
    if spec.reopened and merged.cohort:
        return _restore_saved_analysis(
            parse_manifest(context.open_upload(spec.reopened)), spec, context
        )
    has_prompts = any(
        needs_user_input(diagnostic) for file in merged.files for diagnostic in file.diagnostics
    )
    notice = _describe_rejected_files(spec, merged) if can_undo else ""
    return InputCheckResult(needs_input=has_prompts or not merged.cohort, notice=notice)


def check_corrections(spec: AnalysisSpec, context: ExecutionContext) -> InputCheckResult | None:
    """Return the resolved corrections, or None if the tab already holds them."""
    resolved, rejections = resolve_corrections(spec, context)
    if (changes := _serialize_corrections(resolved)) == _serialize_corrections(spec):
        return None
    return InputCheckResult(notice=join_sentences(map(format_message, rejections)), changes=changes)


def _serialize_corrections(spec: AnalysisSpec) -> dict[str, object]:
    names = "corrections", "dormant_corrections", "pending_corrections"
    return {name: list(map(asdict, getattr(spec, name))) for name in names}


def _describe_rejected_files(spec: AnalysisSpec, merged: MergeResult) -> str:
    """Name each rejected file of the latest batch, with its cause."""
    latest_batch = max(upload.batch for upload in spec.files)
    causes = [
        format_message(FileRejected(file.name, file.diagnostics[0]))
        for file in merged.files
        if file.is_rejected and spec.files[file.upload_index].batch == latest_batch
    ]
    if (remaining_count := len(causes) - _MAX_LISTED_REJECTIONS) > 0:
        overflow_text = _("More notes on the files: {count:,}.").format(count=remaining_count)
        causes[_MAX_LISTED_REJECTIONS:] = [overflow_text]
    return join_sentences(causes)


def _restore_saved_analysis(
    saved: SavedAnalysis, spec: AnalysisSpec, context: ExecutionContext
) -> InputCheckResult:
    spec = resolve_corrections(spec, context)[0]
    saved = update_saved_names(saved, spec, context)
    restored, outcome = rerun_saved_analysis(replace(saved, spec=spec), context)
    notice = join_sentences(
        [_("The saved analysis is open."), format_message(outcome) if outcome else ""]
    )
    return InputCheckResult(
        notice=notice, changes={"settings": serialize_spec(restored)["settings"]}
    )
