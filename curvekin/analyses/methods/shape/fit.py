"""The method `shape` (DTW_MFAC): Ward linkage on the mean per-variable DTW of threshold points."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import override

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.dtw import compute_condensed_distances
from curvekin.algorithms.preprocessing.threshold_points import ERROR_TOLERANCE, EpsilonSweep
from curvekin.analyses.clustering.eligibility import EligibleSubjects
from curvekin.analyses.clustering.hierarchical import (
    HierarchicalPartitions,
    TreeModel,
    build_ward_partitions,
)
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    KSelection,
    build_silhouette_selection,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.series import (
    compute_warping_radius,
    reduce_series,
    run_epsilon_sweep,
    standardize_series,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.prediction.neighbors import (
    MAX_REFERENCES,
    DistanceFunction,
    compute_multivariate_distances,
    predict_from_distances,
)
from curvekin.analyses.prediction.references import select_references
from curvekin.cohort.errors import N_
from curvekin.cohort.model import Cohort


@dataclass(frozen=True)
class ShapeModel(TreeModel):
    """Ward's tree, and the reconstruction error at each ε."""

    sweep: EpsilonSweep

    @override
    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        problem, settings = clustering.problem, clustering.settings

        def reduce_to_levels(series: RaggedArray) -> RaggedArray:
            return reduce_series(problem, series, settings.epsilon or 0.0).levels

        def build_distance_function(members: RaggedArray) -> DistanceFunction:
            radius = compute_warping_radius(reduce_to_levels(members), settings.window)
            return lambda series, _: compute_condensed_distances(
                reduce_to_levels(series), radius, executor=context.thread_executor
            )

        references = select_references(clustering, MAX_REFERENCES)
        distances = compute_multivariate_distances(
            clustering, references, cohort, build_distance_function
        )
        return predict_from_distances(clustering, references, distances)

    @override
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        return build_silhouette_selection(clustering.silhouette_by_k)

    @override
    def get_setting_hints(self) -> dict[str, str]:
        if self.sweep.errors.min() > ERROR_TOLERANCE:
            return {"epsilon": N_("Automatic: the closest fit to the curves.")}
        return {"epsilon": N_("Automatic: the most that still follows the curves closely.")}


def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Cluster by DTW_MFAC, with K selected by the mean silhouette."""
    settings = problem.settings
    sweep = run_epsilon_sweep(problem, context)
    epsilon = sweep.best_epsilon if settings.epsilon is None else settings.epsilon

    def fit_partitions() -> HierarchicalPartitions:
        eligible = EligibleSubjects.from_input(problem)
        variable_distances = _iter_variable_distances(
            problem, eligible.variable_masks, epsilon, context
        )
        return build_ward_partitions(
            problem, eligible, eligible.compute_mean_distances(variable_distances), context
        )

    partitions = context.get_or_compute(
        make_cache_key("shape", problem.key, settings.points, epsilon, settings.window),
        fit_partitions,
    )
    clustering = partitions.build_result(
        problem, lambda k: ShapeModel(partitions.get_tree(k), partitions.landmarks, sweep)
    )
    return replace(clustering, settings=replace(clustering.settings, epsilon=epsilon))


def _iter_variable_distances(
    problem: ClusteringInput,
    variable_masks: dict[str, BoolArray],
    epsilon: float,
    context: ExecutionContext,
) -> Iterator[tuple[BoolArray, FloatArray]]:
    """Yield each variable's subject mask and condensed DTW distances, cached per variable."""
    settings = problem.settings
    for index, (name, mask) in enumerate(variable_masks.items()):

        def compute_distances(name: str = name, variable_index: int = index) -> FloatArray:
            def report_progress(fraction: float) -> None:
                context.progress(
                    N_("Comparing curves"), (variable_index + fraction) / len(variable_masks)
                )

            levels = reduce_series(
                problem, standardize_series(problem, name).series, epsilon
            ).levels
            radius = compute_warping_radius(levels, settings.window)
            return compute_condensed_distances(
                levels, radius, executor=context.thread_executor, progress=report_progress
            )

        setting_values = settings.scale, settings.points, epsilon, settings.window
        yield (
            mask,
            context.get_or_compute(
                make_cache_key("dtw", problem.cohort_key, name, *setting_values), compute_distances
            ),
        )
