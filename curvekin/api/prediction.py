"""Assigns new subjects to the clusters of a finished analysis."""

from dataclasses import replace

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.in_memory import MemoryUploadStore
from curvekin.analyses.loading.pipeline import load_files
from curvekin.analyses.prediction.pipeline import PredictionResult, predict_new_subjects
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.api.errors import CurvekinError
from curvekin.api.loading import CohortSource, LoadedCohort
from curvekin.api.request import merge_settings
from curvekin.api.resolution import ResolvedAnalysis, replace_new_subjects
from curvekin.api.runtime import report_diagnostics
from curvekin.api.sources import Sources
from curvekin.reporting.export.tables import build_tidy_table


def predict_subjects(
    analysis: ResolvedAnalysis, clustering: ClusteringResult, data: CohortSource
) -> tuple[ResolvedAnalysis, PredictionResult]:
    """Return `analysis` with `data` as its new subjects, and their predictions."""
    if isinstance(data, LoadedCohort):
        extended, omitted_subjects = _attach_cohort(analysis, data)
    else:
        extended, omitted_subjects = _attach_sources(analysis, data), set()
    with extended.request.open_context() as context:
        preprocessed = preprocess_cohort(analysis.spec, context)
        result = predict_new_subjects(extended.spec, preprocessed, clustering, context)
        report_diagnostics(result.new_subjects.diagnostics)
    predictions = (entry for entry in result.predictions if entry.subject not in omitted_subjects)
    return extended, replace(result, predictions=tuple(predictions))


def _attach_sources(analysis: ResolvedAnalysis, sources: Sources) -> ResolvedAnalysis:
    request = analysis.request.extend({}, new_subjects=sources)
    if not request.new_subjects:
        raise CurvekinError("data must contain at least one file or DataFrame")
    spec = replace_new_subjects(analysis.spec, request.new_subjects)
    return replace(analysis, request=request, spec=spec)


def _attach_cohort(
    analysis: ResolvedAnalysis, cohort: LoadedCohort
) -> tuple[ResolvedAnalysis, set[str]]:
    """Attach a cohort's files, with its reading settings and attribute corrections.

    The files are read again, in the units of the clustered cohort. The second result holds the
    subjects in them that `cohort` has removed or filtered out.
    """
    source = cohort._analysis
    if not source.spec.uploads:  # a saved example has no files
        return _attach_sources(analysis, build_tidy_table(cohort.cohort)), set()
    with source.request.open_context(use_dask=False) as context:
        all_subjects = (load_files(source.spec, context).cohort or cohort.cohort).subjects
    reading_settings = {
        name: value
        for name, value in source.spec.settings.get_stage_values(Stage.LOADING).items()
        if value is not None and name != "only"
    }
    spec = replace_new_subjects(analysis.spec, source.spec.files)
    corrections = tuple(
        Correction(CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE, subject, attribute, value)
        for (subject, attribute), value in source.spec.attribute_overrides.items()
    )
    spec = replace(
        spec,
        settings=Settings(**merge_settings(vars(spec.settings), reading_settings)),
        corrections=spec.corrections + corrections,
    )
    contents = MemoryUploadStore(analysis.request.contents | source.request.contents)
    extended = replace(analysis, request=replace(analysis.request, contents=contents), spec=spec)
    return extended, set(all_subjects) - set(cohort.cohort.subjects)
