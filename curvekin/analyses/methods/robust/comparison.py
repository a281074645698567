"""Comparison of the robust and classical clusters, with a reason for each reassignment."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.agreement import compare_partitions
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.methods.robust.fit import RobustModel
from curvekin.cohort.errors import Diagnostic

_BOUNDARY_SILHOUETTE = 0.25


@dataclass(frozen=True)
class ClassicalComparison:
    """`labels` are the classical clusters, each numbered as its matched robust cluster.

    `reassignments` maps the index of each member whose two clusters differ to the reason.
    """

    labels: IntArray
    adjusted_rand_index: float
    reassignments: dict[int, Diagnostic]


def compare_with_classical(clustering: ClusteringResult, model: RobustModel) -> ClassicalComparison:
    """Cut the classical tree at the same K, and explain each member that changes cluster."""
    classical = model.classical_tree.cut(clustering.k)
    agreement = compare_partitions(classical, clustering.labels, (clustering.k, clustering.k))
    outliers, (differences, outlier_mask) = (
        model.outliers,
        _compute_score_differences(clustering, model),
    )

    def is_outlier_driven(members: int | slice) -> bool:
        member_differences = differences[members]
        return bool(member_differences[outlier_mask[members]].sum() > member_differences.sum() / 2)

    cohort_reason = (
        diagnostics.ReassignedByCohortOutliers() if is_outlier_driven(slice(None)) else None
    )

    def explain_reassignment(member: int) -> Diagnostic:
        if is_outlier_driven(member):
            outlier_indices = np.flatnonzero(outliers.subject_indices == clustering.members[member])
            return diagnostics.ReassignedBySubjectOutliers(
                len(outlier_indices), outliers.variables[outlier_indices[0]]
            )
        if not cohort_reason and clustering.silhouettes[member] < _BOUNDARY_SILHOUETTE:
            return diagnostics.ReassignedAtBoundary()
        return cohort_reason or diagnostics.ReassignedByWeights()

    reassigned = np.flatnonzero(agreement.reassigned_mask).tolist()
    return ClassicalComparison(
        agreement.matched_clusters[classical],
        agreement.adjusted_rand_index,
        {member: explain_reassignment(member) for member in reassigned},
    )


def _compute_score_differences(
    clustering: ClusteringResult, model: RobustModel
) -> tuple[FloatArray, BoolArray]:
    """Return the squared score differences and the outlier mask, both (members, times).

    The robust score is first regressed onto the classical score's scale, without the outliers.
    """
    robust_scores, classical_scores = model.robust.table, model.classical.table
    flagged = np.zeros(
        (len(clustering.problem.cohort.subjects), robust_scores.shape[1]), dtype=bool
    )
    flagged[model.outliers.subject_indices, model.outliers.time_indices] = True
    outlier_mask = flagged[clustering.members]
    inlier_mask = ~outlier_mask & ~np.isnan(robust_scores)
    design = np.column_stack((robust_scores[inlier_mask], np.ones(inlier_mask.sum())))
    slope, offset = np.linalg.lstsq(design, classical_scores[inlier_mask])[0]
    return np.nan_to_num(classical_scores - slope * robust_scores - offset) ** 2, outlier_mask
