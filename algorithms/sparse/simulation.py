"""The simulation study of Gao et al.: feasibility and accuracy of methods by missing rate.

There are 100 curves of 60 time points, in clusters of 20, 30 and 50. Each has ten B-spline
coefficients with variance 5 and mean `-separation`, 0 or `separation`, plus noise of variance 1.
The paper's separation is 10.
"""

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.basis import Basis
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.least_squares import fit_subject_coefficients
from curvekin.algorithms.sparse.model_search import (
    ModelSearchOptions,
    fit_best_model,
    fit_pooled_model,
)
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics
from curvekin.algorithms.validation.metrics import (
    compute_adjusted_rand_index,
    compute_contingency_table,
)

TIMES = np.linspace(0, 1, 60)
BASIS = Basis.from_quantile_knots(TIMES, 10)
LABELS = np.repeat([0, 1, 2], [20, 30, 50])
PAPER_SEPARATION, SMALL_SEPARATION = 10.0, 2.5
APPROACHES = ("deletion_raw", "deletion_filtering", "filtering", "model")
_MIN_COMPLETE_SUBJECTS = 30


def simulate_curves(separation: float, missing_rate: float, rng: np.random.Generator) -> FloatArray:
    """Simulate a `[subject, time]` table whose values are NaN with probability `missing_rate`."""
    coefficients = separation * (LABELS[:, None] - 1) + rng.normal(
        0, 5**0.5, (len(LABELS), BASIS.size)
    )
    table = rng.normal(coefficients @ BASIS.evaluate(TIMES).T)
    return np.where(rng.random(table.shape) < missing_rate, np.nan, table)


@limit_blas_threads()
def score_approaches(separation: float, missing_rate: float, seed: int) -> FloatArray:
    """Return one replicate's adjusted Rand index for each of `APPROACHES`, or NaN if infeasible.

    The deletion approaches are scored on the complete subjects only.
    """
    table = simulate_curves(separation, missing_rate, np.random.default_rng(seed))
    table = (table - np.nanmean(table)) / np.nanstd(table)
    statistics = SufficientStatistics.from_observations(
        Observations.from_table(TIMES, table), BASIS
    )
    complete = ~np.isnan(table).any(axis=1)
    full_rank_mask, coefficients = fit_subject_coefficients(statistics)

    def score_labels(labels: IntArray, subset: BoolArray | slice = slice(None)) -> float:
        return compute_adjusted_rand_index(compute_contingency_table(LABELS[subset], labels))

    scores = np.full(len(APPROACHES), np.nan)
    if complete.sum() >= _MIN_COMPLETE_SUBJECTS:
        scores[0] = score_labels(fit_kmeans(table[complete], 3, seed), complete)
        scores[1] = score_labels(
            fit_kmeans(coefficients[complete[full_rank_mask], 0], 3, seed), complete
        )
    if full_rank_mask.all():
        scores[2] = score_labels(fit_kmeans(coefficients[:, 0], 3, seed))
    pooled = SingleClusterFit.from_fit(fit_pooled_model(statistics, heavy_tails=True))
    initial_labels = fit_kmeans(pooled.coefficients, 3, seed)
    scores[3] = score_labels(
        fit_best_model(statistics, pooled, initial_labels, ModelSearchOptions(seed=seed)).labels
    )
    return scores
