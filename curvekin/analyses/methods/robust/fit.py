"""The method `robust`: Ward linkage on the DTW distances of MCD-based composite scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.hierarchy import LinkageTree, build_ward_tree
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.dtw import compute_condensed_distances
from curvekin.algorithms.robust.scaling import RobustLogScaler
from curvekin.analyses.clustering.eligibility import EligibleSubjects
from curvekin.analyses.clustering.hierarchical import (
    HierarchicalPartitions,
    TreeModel,
    build_ward_partitions,
)
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    KCriterion,
    KSelection,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.series import compute_warping_radius
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.methods.robust.panel import (
    OutlierObservations,
    build_panel,
    clean_new_subjects,
    replace_outliers_with_trends,
    scale_panel,
)
from curvekin.analyses.methods.robust.scores import (
    CompositeScores,
    compute_classical_scores,
    compute_new_subject_scores,
    compute_robust_scores,
)
from curvekin.analyses.prediction.neighbors import (
    MAX_REFERENCES,
    compute_reference_distances,
    predict_from_distances,
)
from curvekin.analyses.prediction.references import select_references
from curvekin.cohort.errors import N_, Diagnostic
from curvekin.cohort.limits import MEMORY_PER_PAIR, reserve_memory
from curvekin.cohort.model import Cohort

# Scores are one-dimensional, so neighbors are very close and small clusters appear isolated.
_MIN_ISOLATION_RATIO = 10


@dataclass(frozen=True)
class ScoredPanel:
    """Robust and classical scores of the variables `names`, one row per eligible subject."""

    eligible: EligibleSubjects
    names: tuple[str, ...]
    scalers: tuple[RobustLogScaler, ...]
    robust: CompositeScores
    classical: CompositeScores
    outliers: OutlierObservations
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class RobustModel(TreeModel):
    """The robust and classical scores and trees, with one row or leaf per member.

    `names` are the variables used. `scree` is the height of the last split at each K from 2.
    """

    names: tuple[str, ...]
    scalers: tuple[RobustLogScaler, ...]
    robust: CompositeScores
    classical: CompositeScores
    classical_tree: LinkageTree
    outliers: OutlierObservations
    scree: dict[int, float]

    @override
    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        tables = clean_new_subjects(
            clustering, dict(zip(self.names, self.scalers, strict=True)), cohort
        )
        scores = compute_new_subject_scores(
            scale_panel(clustering.problem, tables), self.robust, clustering.settings
        )
        radius = compute_warping_radius(
            RaggedArray.from_table(self.robust.table), clustering.settings.window
        )
        references = select_references(clustering, MAX_REFERENCES)
        distances = compute_reference_distances(
            np.vstack((self.robust.table[references], scores)),
            len(references),
            lambda series, _: compute_condensed_distances(
                series, radius, executor=context.thread_executor
            ),
        )
        return predict_from_distances(clustering, references, distances)

    @override
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        criterion = KCriterion(
            "scree",
            "scree_by_k",
            self.scree,
            N_("Height of the last split"),
            hint=N_("The last point before the line flattens is best."),
        )
        return KSelection(
            (criterion,),
            N_("Automatic: the sharpest bend in the scree chart."),
            N_("K = {k} was chosen at the bend of the scree plot."),
        )

    @override
    def build_summary(self, clustering: ClusteringResult) -> dict[str, object]:
        weights = dict(zip(self.names, self.robust.weights.round(4).tolist(), strict=True))
        return super().build_summary(clustering) | {"weights": weights}

    @override
    def rename_variables(self, rename: Callable[[str], str]) -> Self:
        outliers = replace(self.outliers, variables=tuple(map(rename, self.outliers.variables)))
        return replace(self, names=tuple(map(rename, self.names)), outliers=outliers)


def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Cluster the robust score series, with K selected at the elbow of the scree plot."""
    settings = problem.settings
    key = make_cache_key("robust", problem.key, settings.fit, settings.outliers)
    scored = context.get_or_compute(key, lambda: _score_panel(problem, context))
    problem = replace_outliers_with_trends(problem, scored.outliers)
    partitions, classical_tree = context.get_or_compute(
        make_cache_key(key, settings.window, settings.keep_all),
        lambda: _build_trees(problem, scored, context),
    )
    tree, rows = partitions.get_tree(1), np.isin(scored.eligible.members, partitions.members)
    model = RobustModel(
        tree=tree,
        landmarks=partitions.landmarks,
        names=scored.names,
        scalers=scored.scalers,
        robust=replace(scored.robust, table=scored.robust.table[rows]),
        classical=replace(scored.classical, table=scored.classical.table[rows]),
        classical_tree=classical_tree,
        outliers=scored.outliers,
        scree={k: tree.get_split_height(k) for k in partitions.k_values[1:]},
    )
    elbow_ratios = {k: tree.compute_elbow_ratio(k) for k in partitions.k_values}
    clustering = partitions.build_result(problem, lambda _k: model, elbow_ratios)
    return replace(clustering, diagnostics=(*clustering.diagnostics, *scored.diagnostics))


@limit_blas_threads()
def _score_panel(problem: ClusteringInput, context: ExecutionContext) -> ScoredPanel:
    panel = build_panel(problem, context)
    eligible = EligibleSubjects.from_input(problem, panel.names)
    robust = compute_robust_scores(panel.cleaned[eligible.members], problem.settings, context)
    classical = compute_classical_scores(panel.original[eligible.members], problem.settings)
    score_diagnostics = *panel.diagnostics, *robust.diagnostics
    return ScoredPanel(
        eligible, panel.names, panel.scalers, robust, classical, panel.outliers, score_diagnostics
    )


def _build_trees(
    problem: ClusteringInput, scored: ScoredPanel, context: ExecutionContext
) -> tuple[HierarchicalPartitions, LinkageTree]:
    """Build the robust partitions, and a classical tree of the same members for comparison."""
    reserve_memory(MEMORY_PER_PAIR * len(scored.eligible.members) ** 2 / 2)

    def compute_distances(table: FloatArray, step_index: int) -> FloatArray:
        def report_progress(fraction: float) -> None:
            context.progress(N_("Comparing scores"), (step_index + fraction) / 2)

        series = RaggedArray.from_table(table)
        radius = compute_warping_radius(series, problem.settings.window)
        return compute_condensed_distances(
            series, radius, executor=context.thread_executor, progress=report_progress
        )

    partitions = build_ward_partitions(
        problem,
        scored.eligible,
        compute_distances(scored.robust.table, 0),
        context,
        min_isolation_ratio=_MIN_ISOLATION_RATIO,
    )
    classical = scored.classical.table[np.isin(scored.eligible.members, partitions.members)]
    return partitions, build_ward_tree(
        compute_distances(classical, 1), problem.get_ranking_levels(partitions.members)
    )
