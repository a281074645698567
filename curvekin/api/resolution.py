"""Validates a request against its data, and merges it with its saved analysis into one spec."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from curvekin.analyses import export_diagnostics
from curvekin.analyses.archive.rerun import (
    compare_with_saved,
    rerun_saved_analysis,
    update_saved_names,
)
from curvekin.analyses.archive.serialization import SavedAnalysis
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.corrections.cluster_naming import build_cluster_reference
from curvekin.analyses.corrections.resolution import resolve_corrections
from curvekin.analyses.loading.pipeline import (
    find_unused_column_choices,
    load_files,
    load_new_subjects,
)
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction, Upload
from curvekin.api.request import AnalysisRequest, merge_settings
from curvekin.api.runtime import report_diagnostics
from curvekin.cohort.diagnostics.reading import FileRejected, UnknownColumn
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.reporting.export.diagnostics import UnknownExportColumn, WithholdingNeedsPseudonyms
from curvekin.reporting.export.registry import Exporter
from curvekin.reporting.pseudonyms.column_policy import resolve_headings


@dataclass(frozen=True)
class ResolvedAnalysis:
    """A validated request with its spec. `saved` uses the subject names of `spec`."""

    request: AnalysisRequest
    spec: AnalysisSpec
    saved: SavedAnalysis | None
    diagnostics: tuple[Diagnostic, ...]

    @contextmanager
    def open_exporter(self, *, use_dask: bool = False) -> Iterator[Exporter]:
        """Yield an exporter, with messages and errors in the request's language."""
        with self.request.open_context(use_dask=use_dask) as context:
            yield Exporter(self.spec, context, self.request.is_pseudonymized)

    def compare_with_saved(self, clustering: ClusteringResult | None) -> Diagnostic | None:
        """Return whether `clustering` matches the saved clusters, or None if there are none."""
        if clustering and self.saved and self.saved.cluster_numbers:
            return compare_with_saved(self.saved, clustering)
        return None


def resolve_request(
    request: AnalysisRequest,
    context: ExecutionContext,
    *,
    needs_clusters: bool = False,
    cluster_names: Sequence[str] = (),
) -> ResolvedAnalysis:
    """Validate `request` and build its spec.

    With `needs_clusters`, an unchanged saved analysis is rerun to reproduce its clusters. Each of
    `cluster_names` has the form `NUMBER=NAME`.
    """
    saved, explicit_spec = request.saved, request.build_spec()
    spec = _merge_with_saved(saved.spec, explicit_spec, request) if saved else explicit_spec
    is_unchanged = saved and spec == saved.spec
    spec = replace_new_subjects(spec, request.new_subjects)
    _validate_inputs(explicit_spec, spec, context)
    spec = _resolve_corrections_or_raise(spec, context)
    saved = saved and update_saved_names(saved, spec, context)
    diagnostics: tuple[Diagnostic, ...] = ()
    if saved and needs_clusters and is_unchanged:
        spec, outcome = rerun_saved_analysis(
            replace(saved, spec=spec), context, evaluate_all_k=False
        )
        if isinstance(outcome, export_diagnostics.SavedSettingsRestored):
            report_diagnostics(diagnostics := (outcome,))
    if cluster_names:
        spec = _apply_cluster_names(spec, cluster_names, context)
    spec = _resolve_export_columns(spec, request, explicit_spec.settings, context)
    return ResolvedAnalysis(request, spec, saved, diagnostics)


def replace_new_subjects(spec: AnalysisSpec, uploads: tuple[Upload, ...]) -> AnalysisSpec:
    """Replace the new subjects, and drop their attribute corrections, unless `uploads` is empty."""
    if not uploads:
        return spec
    corrections = tuple(
        correction
        for correction in spec.corrections
        if correction.action is not CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE
    )
    return replace(spec, newcomers=uploads, corrections=corrections)


def _merge_with_saved(
    saved_spec: AnalysisSpec, explicit_spec: AnalysisSpec, request: AnalysisRequest
) -> AnalysisSpec:
    """Append the explicit files and corrections, and let the explicit settings override."""
    overrides = {name: getattr(explicit_spec.settings, name) for name in request.explicit_settings}

    def assign_batch(uploads: tuple[Upload, ...]) -> tuple[Upload, ...]:
        return tuple(replace(upload, batch=saved_spec.next_batch) for upload in uploads)

    return replace(
        saved_spec,
        uploads=saved_spec.uploads + assign_batch(explicit_spec.uploads),
        rosters=saved_spec.rosters + assign_batch(explicit_spec.rosters),
        example=None if explicit_spec.uploads else saved_spec.example,
        pending_corrections=explicit_spec.pending_corrections,
        settings=Settings(**merge_settings(vars(saved_spec.settings), overrides)),
    )


def _validate_inputs(
    explicit_spec: AnalysisSpec, spec: AnalysisSpec, context: ExecutionContext
) -> None:
    """Raise for a rejected roster or an unmatched `columns` heading, which the page only shows."""
    merged = load_files(spec, context)
    if not merged.cohort:
        return
    first_roster_index = len(spec.files) - len(explicit_spec.rosters)
    for file in merged.files:
        if file.is_rejected and file.upload_index >= first_roster_index:
            raise InputError(FileRejected(file.name, file.diagnostics[0]))
    new_files = load_new_subjects(spec, merged.cohort, context).files if spec.newcomers else ()
    merged = replace(merged, files=(*merged.files, *new_files))
    if unmatched_headings := find_unused_column_choices(explicit_spec, merged):
        raise InputError(UnknownColumn(unmatched_headings[0]))


def _resolve_corrections_or_raise(spec: AnalysisSpec, context: ExecutionContext) -> AnalysisSpec:
    resolved, rejections = resolve_corrections(spec, context)
    if rejections:
        raise InputError(rejections[0])
    return resolved


def _apply_cluster_names(
    spec: AnalysisSpec, entries: Sequence[str], context: ExecutionContext
) -> AnalysisSpec:
    clustering = run_clustering(spec, context, evaluate_all_k=False)
    cluster_by_number = {str(cluster + 1): cluster for cluster in range(clustering.k)}
    corrections = []
    for entry in entries:
        number, separator, name = entry.partition("=")
        if not separator or number.strip() not in cluster_by_number:
            raise InputError(export_diagnostics.UnknownCluster(entry, clustering.k))
        reference = build_cluster_reference(clustering, cluster_by_number[number.strip()])
        corrections.append(
            Correction(CorrectionAction.NAME_CLUSTER, *reference, " ".join(name.split()))
        )
    spec = replace(spec, pending_corrections=tuple(corrections))
    return _resolve_corrections_or_raise(spec, context)


def _resolve_export_columns(
    spec: AnalysisSpec, request: AnalysisRequest, explicit: Settings, context: ExecutionContext
) -> AnalysisSpec:
    """Validate `keep_columns` and `withhold_columns`, and convert their headings to column names.

    The Export menu stores column names. Explicit values override saved ones column by column.
    """
    merged = load_files(spec, context)
    if merged.cohort is None:
        return spec
    if explicit.withhold_columns and not request.is_pseudonymized:
        raise InputError(WithholdingNeedsPseudonyms())
    for heading in (*(explicit.keep_columns or ()), *(explicit.withhold_columns or ())):
        if not resolve_headings([heading], merged):
            choices = *map(str, merged.cohort.attributes), *merged.cohort.variable_names
            raise InputError(UnknownExportColumn(heading, choices))
    saved = request.saved.spec.settings if request.saved else Settings()
    explicitly_included = resolve_headings(explicit.keep_columns, merged)
    included = resolve_headings(saved.keep_columns, merged) | explicitly_included
    withheld = resolve_headings(saved.withhold_columns, merged) - explicitly_included
    withheld |= resolve_headings(explicit.withhold_columns, merged)
    settings = replace(
        spec.settings,
        keep_columns=tuple(sorted(included - withheld)) or None,
        withhold_columns=tuple(sorted(withheld)) or None,
    )
    return replace(spec, settings=settings)
