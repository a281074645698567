"""Novelty scores: a new subject's deviation from each cluster, relative to the members'.

Each variable's residuals from the cluster's mean curve give two deviations: level (their median)
and shape (their trimmed RMS about the median).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.robust.scaling import compute_row_quantiles

LEVEL_INDEX, SHAPE_INDEX = 0, 1

_FALSE_POSITIVE_RATE = 0.02
# The empirical threshold is capped at this multiple of the parametric one, against outliers.
_MAX_THRESHOLD_FACTOR = 1.75
_MIN_SHAPE_OBSERVATIONS = 3
# The fraction of a curve's residuals that is trimmed
_TRIM_FRACTION = 0.1
# The weight of the pooled estimate in each cluster's estimate, in pseudo-members
_POOLED_WEIGHT = 6
# Floors in cohort SDs, so that small deviations from a very tight cluster are not novel
_MIN_LEVEL_STD, _MIN_SHAPE_RMS = 0.03, 0.05
_MIN_RELATIVE_SHAPE_STD = 0.12
_VARIANCE_OF_MEDIAN = np.pi / 2


@dataclass(frozen=True)
class NoveltyScores:
    """`deviations[subject, cluster, variable, LEVEL_INDEX or SHAPE_INDEX]` in member SDs.

    A deviation is 0 if there are too few observations. A subject whose deviation exceeds
    `threshold` is novel for that cluster.
    """

    deviations: FloatArray
    threshold: float

    @property
    def max_deviations(self) -> FloatArray:
        """The maximum absolute deviation, as `[subject, cluster]`."""
        return abs(self.deviations).max(axis=(2, 3))


def compute_novelty_scores(
    member_curves: Sequence[FloatArray], labels: IntArray, new_curves: Sequence[FloatArray]
) -> NoveltyScores:
    """Score `new_curves` against clusters; each variable is a standardized `[subject, time]` table.

    The threshold has a 2% false positive rate on leave-one-out members. It is the
    Bonferroni-corrected Student's t quantile, or the members' empirical quantile if that is larger.
    """
    deviations = np.stack(
        [
            _compute_deviations(*curves, labels)
            for curves in zip(member_curves, new_curves, strict=True)
        ],
        2,
    )
    member_count, test_count = len(labels), 2 * len(member_curves)
    parametric_threshold = -stdtrit(
        max(member_count - labels.max() - 1, 3), _FALSE_POSITIVE_RATE / 2 / test_count
    )
    member_scores = np.sort(abs(deviations[:member_count]).max(axis=(2, 3)).min(axis=1))
    empirical_threshold = member_scores[
        min(int(np.ceil((member_count + 1) * (1 - _FALSE_POSITIVE_RATE))), member_count) - 1
    ]
    return NoveltyScores(
        deviations[member_count:],
        float(
            np.clip(
                empirical_threshold,
                parametric_threshold,
                _MAX_THRESHOLD_FACTOR * parametric_threshold,
            )
        ),
    )


def _compute_deviations(
    member_curves: FloatArray, new_curves: FloatArray, labels: IntArray
) -> FloatArray:
    """Return one variable's deviations `[subject, cluster, level or shape]`, members first."""
    table, member_count, k = np.vstack((member_curves, new_curves)), len(labels), labels.max() + 1
    statistics = [
        _compute_median_and_rms(
            table - _compute_leave_one_out_means(member_curves, labels == cluster, len(table))
        )
        for cluster in range(k)
    ]
    levels, shape_rms = np.transpose(statistics, (1, 2, 0))
    member_index = np.arange(member_count), labels
    # The square root of an RMS is approximately normal.
    roots = np.sqrt(np.maximum(shape_rms, _MIN_SHAPE_RMS))
    mean_roots = _compute_shrunk_cluster_means(roots[member_index], labels, 1.0)
    scales = np.sqrt(
        _compute_shrunk_cluster_means((roots[member_index] - mean_roots[labels]) ** 2, labels, 1.0)
    )
    shape_deviations = (roots - mean_roots).clip(0) / np.maximum(
        scales, _MIN_RELATIVE_SHAPE_STD * mean_roots
    )
    # A median of fewer observations than the members have has additional variance.
    median_variances = _VARIANCE_OF_MEDIAN / np.maximum((~np.isnan(table)).sum(axis=1), 1)
    excess_variances = np.outer(
        (median_variances - median_variances[:member_count].mean()).clip(0), mean_roots**4
    )
    variances = (
        _compute_shrunk_cluster_means(levels[member_index] ** 2, labels, 1.0)
        + excess_variances
        + _MIN_LEVEL_STD**2
    )
    return np.nan_to_num(np.stack((levels / np.sqrt(variances), shape_deviations), axis=2))


def _compute_leave_one_out_means(
    member_curves: FloatArray, cluster_mask: BoolArray, row_count: int
) -> FloatArray:
    """Return `row_count` copies of the cluster's mean curve, each member's excluding that member.

    The mean is kernel-smoothed over time, with a bandwidth that grows with the missing rate.
    """
    observed, time_indices = (
        ~np.isnan(member_curves[cluster_mask]),
        np.arange(member_curves.shape[1]),
    )
    bandwidth = 0.25 / max(observed.mean(), 1e-3)
    kernel = (1 + ((time_indices[:, None] - time_indices) / bandwidth) ** 2) ** -2.0
    sums, weights = np.nan_to_num(member_curves[cluster_mask]) @ kernel, observed @ kernel
    totals = [np.tile(array.sum(axis=0), (row_count, 1)) for array in (sums, weights)]
    for total, contributions in zip(totals, (sums, weights), strict=True):
        total[np.flatnonzero(cluster_mask)] -= contributions
    return totals[0] / np.where(totals[1] > 1e-13, totals[1], np.nan)


def _compute_median_and_rms(residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each row's median and its trimmed RMS about the median."""
    levels, counts = compute_row_quantiles(residuals, 0.5), (~np.isnan(residuals)).sum(axis=1)
    retained_counts = counts - np.ceil(_TRIM_FRACTION * counts)
    squares = np.sort((residuals - levels[:, None]) ** 2, axis=1)
    totals = np.where(np.arange(squares.shape[1]) < retained_counts[:, None], squares, 0).sum(
        axis=1
    )
    return levels, np.sqrt(
        totals / np.where(counts >= _MIN_SHAPE_OBSERVATIONS, retained_counts - 1, np.nan)
    )


def _compute_shrunk_cluster_means(
    values: FloatArray, labels: IntArray, default: float
) -> FloatArray:
    """Return per-cluster winsorized means of positive `values`, shrunk toward the pooled mean."""
    observed, k = ~np.isnan(values), labels.max() + 1
    if not observed.any():
        return np.full(k, default)
    winsorized = np.minimum(values[observed], 6 * np.quantile(values[observed], 0.8))
    totals = np.bincount(labels[observed], winsorized, k) + _POOLED_WEIGHT * winsorized.mean()
    return totals / (np.bincount(labels[observed], minlength=k) + _POOLED_WEIGHT)
