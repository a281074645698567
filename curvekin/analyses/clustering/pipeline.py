"""The clustering pipeline: select a method, impute if needed, fit, and classify by zongqi."""

import pkgutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput, build_clustering_input
from curvekin.analyses.clustering.method_selection import select_method
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.imputation.pipeline import impute_all, impute_interior
from curvekin.analyses.methods.registry import METHODS, MethodSpec
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort, preprocess_cohort
from curvekin.analyses.profiles.zongqi import classify_zongqi, has_vitals
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.preprocessing.grid import compute_coverage

type _FitFunction = Callable[[ClusteringInput, ExecutionContext], ClusteringResult]

# Up to this missing fraction, linear interpolation is as accurate as any imputer.
_NEGLIGIBLE_MISSING_FRACTION = 0.005


def run_clustering(
    spec: AnalysisSpec,
    context: ExecutionContext,
    preprocessed: PreprocessedCohort | None = None,
    *,
    evaluate_all_k: bool = True,
) -> ClusteringResult:
    """Cluster the cohort of `spec`. This is the entry point for every interface.

    Pass `preprocessed` if it is already computed. If `evaluate_all_k` is false, a method may skip
    the values of K other than the requested one.
    """
    preprocessed = preprocessed or preprocess_cohort(spec, context)
    problem = replace(build_clustering_input(preprocessed, spec), evaluate_all_k=evaluate_all_k)
    method, reasons = select_method(preprocessed, problem, context)
    clustering = run_method(problem, method, context)
    indicator_diagnostics = (
        preprocessed.indicator_diagnostics if spec.settings.indicators is None else ()
    )
    return replace(
        clustering,
        diagnostics=(
            *reasons,
            *clustering.diagnostics,
            *preprocessed.diagnostics,
            *indicator_diagnostics,
        ),
    )


def run_method(
    problem: ClusteringInput, method: str, context: ExecutionContext
) -> ClusteringResult:
    """Run `method` on `problem`, with the imputation and zongqi steps that the settings require."""
    method_spec, unimputed, subject_count = METHODS[method], problem, len(problem.cohort.subjects)
    if method_spec.max_subjects and subject_count > method_spec.max_subjects:
        raise InputError(diagnostics.TooManySubjects(subject_count, method_spec.max_subjects))
    fit: _FitFunction = pkgutil.resolve_name(method_spec.entry_point)
    problem, imputation_diagnostics = _impute_if_needed(problem, method_spec, context)
    clustering = fit(problem, context)
    if problem.settings.zongqi:
        clustering = _attach_zongqi(clustering, fit, context)
    resolved_settings = replace(clustering.settings, method=method, indicators=problem.indicators)
    return replace(
        clustering,
        settings=resolved_settings,
        diagnostics=(*clustering.diagnostics, *imputation_diagnostics),
        unimputed=unimputed,
    )


def _impute_if_needed(
    problem: ClusteringInput, method_spec: MethodSpec, context: ExecutionContext
) -> tuple[ClusteringInput, tuple[Diagnostic, ...]]:
    def compute_missing_fraction() -> float:
        return compute_coverage(
            problem.cohort, problem.grid, problem.default_indicators
        ).interior_missing_fraction

    if problem.settings.use_filled:
        imputed, imputer = impute_all(problem, context)
    elif (
        method_spec.requires_imputation
        and context.get_or_compute(
            make_cache_key("gap share", problem.cohort_key), compute_missing_fraction
        )
        > _NEGLIGIBLE_MISSING_FRACTION
    ):
        imputed, imputer = impute_interior(problem, context)
    else:
        return problem, ()
    imputed_fraction = imputed.cohort.imputed_mask.sum() / max(
        np.isfinite(imputed.cohort.values).sum(), 1
    )
    if not imputed_fraction:
        return imputed, ()
    return imputed, (diagnostics.MissingValuesImputed(float(imputed_fraction), imputer),)


def _attach_zongqi(
    clustering: ClusteringResult, fit: _FitFunction, context: ExecutionContext
) -> ClusteringResult:
    problem, zongqi_diagnostics = clustering.problem, list[Diagnostic]()
    if not has_vitals(problem.cohort):
        return replace(
            clustering, diagnostics=(diagnostics.ZongqiNeedsVitals(), *clustering.diagnostics)
        )
    if problem.settings.k is None and clustering.k != 3:
        three_cluster_input = replace(problem, settings=replace(problem.settings, k=3))
        with suppress(InputError):
            zongqi_diagnostics, clustering = (
                [diagnostics.ZongqiOverridesK(clustering.k)],
                fit(three_cluster_input, context),
            )
    classification = None
    if clustering.k != 3:
        zongqi_diagnostics = [diagnostics.ZongqiNeedsThreeClusters()]
    elif not (
        classification := classify_zongqi(problem.cohort, clustering.members, clustering.labels)
    ):
        zongqi_diagnostics.append(diagnostics.ZongqiNeedsVitals())
    else:
        zongqi_diagnostics.append(classification.diagnostic)
    return replace(
        clustering,
        zongqi=classification,
        diagnostics=(*zongqi_diagnostics, *clustering.diagnostics),
    )
