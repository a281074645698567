"""Tests of whether clusters are separated by low density or only partition a continuum.

There are two: Hartigan's dip test on the leading principal coordinates, and a density valley test
between adjacent clusters.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import bdtr, ndtr, xlogy

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray

_MAX_DIP_COMPONENTS = 3
# Minor components of a curved continuum can be bimodal without any separation.
_MIN_RELATIVE_VARIANCE = 0.15
# The 0.5% critical value of √n · dip under the uniform, the least favorable unimodal null
_CRITICAL_DIP = 0.64
_DENSITY_LEVELS = np.geomspace(0.01, 4, 800)


def compute_dip_statistic(values: FloatArray) -> float:
    """Compute the dip as half the excess mass statistic (Müller and Sawitzki 1991).

    >>> round(compute_dip_statistic(np.repeat([0.0, 1.0], 50)), 2)
    0.25
    """
    sorted_values, count = np.sort(values), len(values)
    # The interval from i to j has excess mass `heights[j] - heights[i] + 1 / count`.
    heights = np.arange(count) / count - np.outer(
        _DENSITY_LEVELS / (sorted_values.std() or 1), sorted_values
    )
    prefix_mass = np.maximum.accumulate(heights - np.minimum.accumulate(heights, axis=1), axis=1)
    reversed_heights = heights[:, ::-1]
    suffix_mass = np.maximum.accumulate(
        np.maximum.accumulate(reversed_heights, axis=1) - reversed_heights, axis=1
    )[:, ::-1]
    two_interval_mass = (prefix_mass[:, :-1] + suffix_mass[:, 1:]).max(axis=1) + 1 / count
    return float(max((two_interval_mass - prefix_mass[:, -1]).max(), 1 / count) / 2)


def is_multimodal(distances: FloatArray) -> bool:
    """Test the leading principal coordinates of square `distances` for multimodality."""
    squared_distances = distances**2
    centered = squared_distances - squared_distances.mean(axis=0)
    variances, components = np.linalg.eigh((centered.mean(axis=1, keepdims=True) - centered) / 2)
    leading = components[:, variances > _MIN_RELATIVE_VARIANCE * variances[-1]][
        :, -_MAX_DIP_COMPONENTS:
    ]
    return any(
        compute_dip_statistic(component) * np.sqrt(len(component)) > _CRITICAL_DIP
        for component in leading.T
    )


_WINDOW_HALF_WIDTH = 0.2
# Clustering maximizes separation, so the p-values are anticonservative. In simulations of one
# population, these two levels give a false positive rate below 1%.
_VALLEY_SIGNIFICANCE = 0.002
_MIDPOINT_SIGNIFICANCE = 0.2
# Below this separation in SDs, the significance level is ten times stricter.
_NARROW_SEPARATION = 4.6
# Less strict limits for the remaining pairs, once one pair is significant
_SECONDARY_SIGNIFICANCE = 0.01
_SECONDARY_SEPARATION = 4.0
# The separation, in SDs, of the two parts of a uniform distribution cut at any point
_UNIFORM_SEPARATION = 12**0.5
# The 1% critical value of the separation score, and the bias from optimizing the cut
_CRITICAL_SEPARATION_SCORE, _SELECTION_BIAS = 1.6, 0.4
# The score's weight is capped here; for larger samples the count test is more powerful.
_MAX_EFFECTIVE_SAMPLE_SIZE = 38
# Smaller clusters are not scored, because the end of a long tail can separate by chance.
_MIN_CLUSTER_SIZE, _MIN_CLUSTER_FRACTION = 8, 0.1
# Clusters of any size are separated if this many of the larger SD lie between them.
_CONCLUSIVE_SEPARATION = 10


def detect_density_valleys(distances: FloatArray, labels: IntArray) -> BoolArray:
    """Return whether a density valley separates each pair of adjacent clusters.

    Subjects are projected on the line between the two centers, and counted near each center and
    near the midpoint. There is a valley if the midpoint count is below both others and
    significantly below their geometric mean (Bonferroni-corrected), which no Gaussian, uniform or
    exponential population allows. Counts have little power for small clusters, so it also suffices
    that the pairs jointly are more SDs apart than the parts of a uniform population.

    Adjacent pairs are the edges of the minimum spanning tree of the centers. The square `distances`
    are treated as Euclidean.
    """
    squared_distances = distances**2
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    center_distances = np.array(
        [_compute_squared_center_distances(squared_distances, members) for members in clusters]
    )

    def compute_squared_center_distance(pair: tuple[int, int]) -> float:
        first, second = pair
        excess = center_distances[second] - center_distances[first]
        return float(excess[clusters[first]].mean() - excess[clusters[second]].mean()) / 2

    component_ids = np.arange(len(clusters))
    p_values, separations, scores, is_conclusive = [], [], [], False
    for first, second in sorted(
        combinations(range(len(clusters)), 2), key=compute_squared_center_distance
    ):
        if component_ids[first] == component_ids[second]:
            continue
        component_ids[component_ids == component_ids[second]] = component_ids[first]
        projections = [
            (center_distances[first] - center_distances[second])[clusters[cluster]]
            for cluster in (first, second)
        ]
        p_values.append(_compute_valley_p_value(np.concatenate(projections), len(projections[0])))
        separations.append(_compute_separation(projections, np.mean))
        is_conclusive |= _compute_separation(projections, np.max) > _CONCLUSIVE_SEPARATION
        small_size, large_size = sorted(map(len, projections))
        if small_size >= max(_MIN_CLUSTER_SIZE, _MIN_CLUSTER_FRACTION * (small_size + large_size)):
            weight = np.sqrt(min(4 / (1 / small_size + 1 / large_size), _MAX_EFFECTIVE_SAMPLE_SIZE))
            scores.append(np.log(separations[-1] / _UNIFORM_SEPARATION) * weight - _SELECTION_BIAS)
    limits = np.where(np.less(separations, _NARROW_SEPARATION), 0.1, 1) * _VALLEY_SIGNIFICANCE
    has_valley = np.any(np.multiply(p_values, len(p_values)) < limits)
    has_separation = sum(scores) > _CRITICAL_SEPARATION_SCORE * np.sqrt(len(scores))
    is_separated = np.less(p_values, _SECONDARY_SIGNIFICANCE) | np.greater(
        separations, _SECONDARY_SEPARATION
    )
    return is_separated & (has_valley or has_separation or is_conclusive)


def _compute_separation(
    cluster_projections: list[FloatArray], pool_stds: Callable[..., float]
) -> float:
    """Return the difference of two means in SDs pooled by `pool_stds`, at least 1."""
    first, second = cluster_projections
    mean_difference = second.mean() - first.mean()
    if min(len(first), len(second)) < 3 or mean_difference <= 0:
        return 1.0
    pooled_std = pool_stds([first.std(ddof=1), second.std(ddof=1)])
    return float(max(mean_difference / (pooled_std + 1e-9 * mean_difference), 1))


def _compute_squared_center_distances(
    squared_distances: FloatArray, member_indices: IntArray
) -> FloatArray:
    """Use leave-one-out centers for members; otherwise high dimension alone creates a valley."""
    sums, sizes = (
        squared_distances[:, member_indices].sum(axis=1),
        np.full(len(squared_distances), len(member_indices)),
    )
    sizes[member_indices] = max(len(member_indices) - 1, 1)
    within = sums[member_indices].sum() / max(len(member_indices) * (len(member_indices) - 1), 1)
    return np.asarray(sums / sizes - within / 2)


def _compute_valley_p_value(projections: FloatArray, first_size: int) -> float:
    start, end = projections[:first_size].mean(), projections[first_size:].mean()
    if end <= start:
        return 1.0
    positions = (projections - start) / (end - start)
    first, middle, second = (
        int((abs(positions - center) <= _WINDOW_HALF_WIDTH).sum()) for center in (0, 0.5, 1)
    )
    # A long tail is also below the geometric mean, so require a rise on both sides.
    if bdtr(middle, middle + min(first, second), 0.5) > _MIDPOINT_SIGNIFICANCE:
        return 1.0
    return _compute_log_concavity_p_value(first, middle, second)


def _compute_log_concavity_p_value(first_count: int, middle_count: int, second_count: int) -> float:
    """Run a one-sided likelihood ratio test of middle² ≥ first × second for Poisson counts."""
    # The constrained MLE, with middle² = first × second, moves `shift` from each side to the
    # middle.
    slope = 4 * middle_count + first_count + second_count
    shift = (np.sqrt(slope**2 + 12 * (first_count * second_count - middle_count**2)) - slope) / 6
    counts = np.array([first_count, middle_count, second_count])
    deviance = 2 * xlogy(counts, counts / (counts + shift * np.array([-1, 2, -1]))).sum()
    return float(ndtr(-np.sqrt(deviance)))
