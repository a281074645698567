"""Per-subject steps of the method `shape`: threshold points, and clustering of the indicators."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.hierarchy import LinkageTree, build_ward_tree
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.dtw import compute_condensed_distances
from curvekin.algorithms.preprocessing.scaling import fit_subject_scaler
from curvekin.algorithms.validation.metrics import compute_silhouettes
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import select_k
from curvekin.analyses.clustering.result import relabel_by_mean
from curvekin.analyses.clustering.series import compute_warping_radius, has_curve, reduce_series
from curvekin.analyses.context import ExecutionContext
from curvekin.cohort.errors import InputError
from curvekin.cohort.vocabulary import LOAD_VARIABLES

MIN_INDICATORS = 3


@dataclass(frozen=True)
class ReducedSeries:
    """A series and its threshold points, in real units. `error` is in standard deviations."""

    times: FloatArray
    values: FloatArray
    point_times: FloatArray
    point_values: FloatArray
    error: float


@dataclass(frozen=True)
class IndicatorClusters:
    """Clusters of one subject's variables (vertical clustering). The tree's leaves are `names`."""

    names: tuple[str, ...]
    tree: LinkageTree
    labels: IntArray
    silhouette_by_k: dict[int, float]
    suggested: tuple[str, ...]


def reduce_subject_series(
    problem: ClusteringInput, subject: str, name: str, epsilon: float
) -> ReducedSeries | None:
    """Reduce one subject's curve of `name` to threshold points. Return None if it has no curve."""
    subject_mask = has_curve(problem, name)
    subject_index = problem.cohort.subjects.index(subject)
    if not subject_mask[subject_index]:
        return None
    table = problem.grid.to_matrix(problem.cohort, name)[subject_mask]
    row, scaling = int(subject_mask[:subject_index].sum()), problem.fit_scaling(table)
    points = reduce_series(
        problem, RaggedArray.from_series([scaling.transform(table)[row]]), epsilon
    )
    observed_indices = np.flatnonzero(~np.isnan(table[row]))
    times = problem.grid.times
    return ReducedSeries(
        times=times[observed_indices],
        values=table[row, observed_indices],
        point_times=np.interp(
            observed_indices[0] + points.positions[0], np.arange(len(times)), times
        ),
        point_values=points.levels[0] * scaling.scales[row] + scaling.centers[row],
        error=float(points.errors[0]),
    )


def cluster_indicators(
    problem: ClusteringInput, subject: str, epsilon: float, k: int | None, context: ExecutionContext
) -> IndicatorClusters:
    """Cluster one subject's variables by DTW_SimT.

    Each variable is standardized separately, reduced, and interpolated back to full length. The
    suggested indicators are the more central half of each cluster, with the defaults first.
    """
    cohort = problem.cohort
    subject_index = cohort.subjects.index(subject)
    rows = {
        name: problem.grid.to_matrix(cohort, name)[subject_index]
        for name in cohort.variable_names
        if has_curve(problem, name)[subject_index]
        and not (cohort.is_exercise_test and name in LOAD_VARIABLES)
    }
    if len(rows) < MIN_INDICATORS:
        raise InputError(diagnostics.TooFewIndicators(subject))
    table = np.array(list(rows.values()))
    points = reduce_series(
        problem, RaggedArray.from_series(fit_subject_scaler(table).transform(table)), epsilon
    )
    interpolated = RaggedArray.from_series(
        points.interpolate_series(index) for index in range(len(rows))
    )
    radius = compute_warping_radius(interpolated, problem.settings.window)
    distances = compute_condensed_distances(interpolated, radius, executor=context.thread_executor)

    rank = -np.arange(len(rows), dtype=float)
    tree, square = build_ward_tree(distances, rank), squareform(distances)
    k_values = range(1, min(tree.unique_leaf_count, len(rows) - 1) + 1)
    partitions = np.array(
        [relabel_by_mean(tree.cut(candidate_k), rank) for candidate_k in k_values]
    )
    silhouette_by_k = dict(
        enumerate(compute_silhouettes([square], partitions).mean(axis=1).tolist(), start=1)
    )
    labels = partitions[
        select_k(k if k in silhouette_by_k else None, silhouette_by_k, len(rows))[0] - 1
    ]

    names = tuple(rows)
    priority = [
        (name != problem.default_indicators[0], name not in problem.default_indicators)
        for name in names
    ]
    suggested_indices: list[int] = []
    for label in range(labels.max() + 1):
        cluster = np.flatnonzero(labels == label)
        distance_sums = square[:, cluster].sum(axis=1)
        ranked = sorted((priority[index], distance_sums[index], index) for index in cluster)
        suggested_indices += [int(entry[-1]) for entry in ranked[: math.ceil(len(cluster) / 2)]]
    return IndicatorClusters(
        names,
        tree,
        labels,
        silhouette_by_k,
        tuple(names[index] for index in sorted(suggested_indices)),
    )
