"""Rerun of a saved analysis, with a check that it reproduces the saved clusters."""

from dataclasses import replace

from curvekin.analyses import export_diagnostics as diagnostics
from curvekin.analyses.archive.serialization import SavedAnalysis, get_cluster_numbers
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.corrections.resolution import index_subjects
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import make_natural_sort_key


def update_saved_names(
    saved: SavedAnalysis, spec: AnalysisSpec, context: ExecutionContext
) -> SavedAnalysis:
    """Return `saved` with its cluster numbers keyed by the subjects' current names in `spec`."""
    if not (index := index_subjects(spec, context)):
        return saved
    cluster_numbers = {
        index.find_earliest(name) or name: number for name, number in saved.cluster_numbers.items()
    }
    return replace(saved, cluster_numbers=cluster_numbers)


def rerun_saved_analysis(
    saved: SavedAnalysis, context: ExecutionContext, *, evaluate_all_k: bool = True
) -> tuple[AnalysisSpec, Diagnostic | None]:
    """Rerun `saved`, and return the spec to use and the comparison with the saved clusters.

    Automatic settings stay automatic, unless only their saved values reproduce the clusters.
    """
    spec = saved.spec
    if not saved.cluster_numbers:
        return spec, None

    def run_and_compare(candidate: AnalysisSpec) -> Diagnostic:
        try:
            return compare_with_saved(
                saved, run_clustering(candidate, context, evaluate_all_k=evaluate_all_k)
            )
        except InputError as error:
            return error.cause

    outcome = run_and_compare(spec)
    if outcome != diagnostics.MatchesSaved() and saved.resolved_settings:
        settings = replace(spec.settings, **saved.resolved_settings)  # type: ignore[arg-type]
        if (
            run_and_compare(pinned := replace(spec, settings=settings))
            == diagnostics.MatchesSaved()
        ):
            return pinned, diagnostics.SavedSettingsRestored()
    return spec, outcome


def compare_with_saved(saved: SavedAnalysis, clustering: ClusteringResult) -> Diagnostic:
    """Return `MatchesSaved`, or `DiffersFromSaved` with the subjects whose cluster changed."""
    current = get_cluster_numbers(clustering)
    all_names = current.keys() | saved.cluster_numbers.keys()
    changed = [name for name in all_names if current.get(name) != saved.cluster_numbers.get(name)]
    if not changed:
        return diagnostics.MatchesSaved()
    names = tuple(sorted(changed, key=make_natural_sort_key))
    return diagnostics.DiffersFromSaved(len(changed), len(all_names), names)
