"""Rank- and count-based effect sizes between clusters, robust to skew and outliers."""

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray

_MAX_PERMUTATIONS, _MIN_PERMUTATIONS = 1999, 199
_PERMUTATION_CELL_BUDGET = 1_000_000


def compute_cliffs_delta(values: FloatArray, labels: IntArray, k: int) -> FloatArray:
    """Compute Cliff's delta, P(x > y) - P(x < y), as `[cluster of x, cluster of y]`.

    >>> compute_cliffs_delta(np.array([1.0, 3.0, 2.0, 4.0]), np.array([0, 0, 1, 1]), 2)
    array([[ 0. , -0.5],
           [ 0.5,  0. ]])
    """
    unique_values, value_indices = np.unique(values, return_inverse=True)
    counts = np.bincount(value_indices * k + labels, minlength=len(unique_values) * k).reshape(
        -1, k
    )
    dominance_counts, sizes = counts.T @ counts.cumsum(axis=0, dtype=float), counts.sum(axis=0)
    return (dominance_counts - dominance_counts.T) / np.maximum(np.outer(sizes, sizes), 1)


def compute_rank_scores(values: FloatArray) -> FloatArray:
    """Return standardized average ranks as `[subject, 1]`.

    `scipy.stats.rankdata` would add a 0.3 s import to every analysis with a numeric attribute.
    """
    _, value_indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[value_indices]
    return ((ranks - ranks.mean()) / ranks.std())[:, None]


def compute_category_scores(category_codes: IntArray) -> FloatArray:
    """Return indicator columns, scaled so that the between-cluster sum of squares is χ²."""
    indicators = np.eye(category_codes.max() + 1)[category_codes]
    return (indicators - indicators.mean(axis=0)) / np.sqrt(indicators.mean(axis=0))


def measure_association(scores: FloatArray, labels: IntArray, seed: int) -> tuple[float, float]:
    """Return a bias-corrected effect size in [0, 1] and a permutation p-value.

    The effect size is Cramér's V for `compute_category_scores`, and the square root of epsilon
    squared for `compute_rank_scores`.
    """
    subject_count, degrees_of_freedom = len(labels), max(scores.shape[1] - 1, 1)
    indicators = np.eye(labels.max() + 1)[labels]
    weights = indicators / np.sqrt(indicators.sum(axis=0))
    statistic = ((weights.T @ scores) ** 2).sum()
    null_mean = (weights.shape[1] - 1) * degrees_of_freedom * subject_count / (subject_count - 1)
    max_statistic = subject_count * min(degrees_of_freedom, weights.shape[1] - 1)
    effect = (
        np.sqrt(np.clip((statistic - null_mean) / (max_statistic - null_mean), 0, 1))
        if max_statistic > null_mean
        else 0.0
    )
    rng = np.random.default_rng(seed)
    permutation_count = int(
        np.clip(_PERMUTATION_CELL_BUDGET // subject_count, _MIN_PERMUTATIONS, _MAX_PERMUTATIONS)
    )
    extreme_count = sum(
        ((weights.T @ scores[rng.permutation(subject_count)]) ** 2).sum() >= statistic - 1e-9
        for _ in range(permutation_count)
    )
    return float(effect), float(1 + extreme_count) / (1 + permutation_count)
