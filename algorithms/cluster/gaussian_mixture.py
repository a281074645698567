"""Gaussian mixture clustering of whitened PACE scores, with feature selection by BIC.

Unlike scikit-learn's `GaussianMixture`, per-cluster covariances are shrunk toward the pooled
covariance.
"""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.kmeans import compute_squared_distances, initialize_centers
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.pace import PaceFit
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.pace import fit_pace_per_variable
from curvekin.algorithms.imputation.preprocessing import (
    find_nonconstant_variables,
    validate_observations,
)
from curvekin.algorithms.log_weights import normalize_log_weights
from curvekin.algorithms.sampling import select_stratified_indices

_EXPLAINED_VARIANCE_FRACTION = 0.95
_MAX_FEATURES = 8

_N_INIT = 8
_MAX_ITERATIONS = 200
# EM stops when the log-likelihood gain per subject is below this.
_TOLERANCE = 1e-5
_INIT_SAMPLE_SIZE = 1_000
# Added to the covariance diagonals, in units of the cohort variance.
_MIN_VARIANCE = 1e-3
# The weight of the pooled covariance in each cluster's covariance, in pseudo-subjects.
_POOLED_COVARIANCE_WEIGHT = 2.0


class TooManyClustersError(ValueError):
    """Raised when `k` is not between 1 and `subject_count`."""

    def __init__(self, k: int, subject_count: int) -> None:
        super().__init__(k, subject_count)
        self.k, self.subject_count = k, subject_count


@dataclass(frozen=True)
class PaceScores:
    """Whitened principal component `scores[subject, feature]`, by decreasing variance.

    `pace_fits` holds each variable's PACE fit in its original unit, or None for a constant
    variable.
    """

    scores: FloatArray
    explained_variance_ratios: FloatArray
    pace_fits: tuple[PaceFit | None, ...]


@dataclass(frozen=True)
class GaussianMixtureFit:
    """Posterior `memberships[subject, cluster]` and `bic` (lower is better, comparable across K).

    Clusters differ only in the first `feature_count` features.
    """

    memberships: FloatArray
    bic: float
    feature_count: int
    has_cluster_covariances: bool

    def compute_log_joint(self, train_rows: FloatArray, new_rows: FloatArray) -> FloatArray:
        """Return log(weight * density) as `[new row, cluster]` for the fit to `train_rows`."""
        train_rows, new_rows = (rows[:, : self.feature_count] for rows in (train_rows, new_rows))
        return _compute_log_densities(
            train_rows, self.memberships.T[None], self.has_cluster_covariances, new_rows
        )[0].T


def compute_score_scale(fit: PaceFit) -> float:
    """Return the divisor of a variable's scores that gives all variables equal weight."""
    return float(np.sqrt(fit.eigenvalues.sum() + fit.noise_variance * np.ptp(fit.grid)))


@limit_blas_threads()
def compute_pace_scores(
    observations: Observations, options: ImputationOptions | None = None
) -> PaceScores:
    """Compute multivariate functional principal component scores (Happ and Greven 2018).

    Variables have equal weight. There is one row per subject index, and a subject without
    observations scores 0. There are no columns if every variable is constant.
    """
    observations = validate_observations(observations)
    nonconstant_mask = find_nonconstant_variables(observations)
    fits = fit_pace_per_variable(
        observations.select_variables(nonconstant_mask), options or ImputationOptions()
    )
    scores = np.hstack(
        [np.empty((observations.subject_count, 0))]
        + [fit.scores / compute_score_scale(fit) for fit in fits]
    )
    rows, singular_values, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    variances = singular_values[singular_values > 1e-4] ** 2
    variance_ratios = variances / variances.sum()
    variance_ratios = variance_ratios[
        np.cumsum(variance_ratios) - variance_ratios < _EXPLAINED_VARIANCE_FRACTION
    ][:_MAX_FEATURES]
    rows = rows[:, : len(variance_ratios)] * np.sqrt(len(rows))
    signs = np.where((rows**3).sum(axis=0) < 0, -1, 1)
    fit_iterator = iter(fits)
    return PaceScores(
        rows * signs,
        variance_ratios,
        tuple(
            next(fit_iterator) if is_nonconstant else None for is_nonconstant in nonconstant_mask
        ),
    )


@limit_blas_threads()
def fit_gaussian_mixture(
    rows: FloatArray, k: int, seed: int, train_indices: IntArray | None = None
) -> GaussianMixtureFit:
    """Fit the `k`-component mixture of minimum BIC to whitened `rows[subject, feature]`.

    Uninformative features mask clusters, so components differ only in the leading features and are
    standard normal in the rest (Raftery and Dean 2006). If `train_indices` is set, only those rows
    are used to estimate the parameters.
    """
    subject_count, feature_count = rows.shape
    if not 1 <= k <= subject_count:
        raise TooManyClustersError(k, subject_count)
    if not feature_count:
        return GaussianMixtureFit(
            np.full((subject_count, k), 1 / k), 0.0, 0, has_cluster_covariances=False
        )
    # Sort so that the result does not depend on subject order.
    order = np.lexsort(rows.T[::-1])
    if train_indices is None:
        train_indices = order[select_stratified_indices(subject_count, _INIT_SAMPLE_SIZE)]
    sample = rows[train_indices]
    rng = np.random.default_rng(seed)
    candidates = []
    for selected_count in range(1, feature_count + 1) if k > 1 else [1]:
        initial_memberships = _initialize_memberships(sample[:, :selected_count], k, rng)
        for has_cluster_covariances in (False, True):
            # Per-cluster covariances need enough subjects, and start from the tied solution.
            if has_cluster_covariances and (k == 1 or subject_count < 3 * k * (selected_count + 1)):
                continue
            initial_memberships, log_likelihoods = _run_mixture_em(
                sample[:, :selected_count], initial_memberships, has_cluster_covariances
            )
            log_densities = _compute_log_densities(
                sample[:, :selected_count],
                initial_memberships[[log_likelihoods.argmax()]],
                has_cluster_covariances,
                rows[:, :selected_count],
            )
            memberships, log_likelihood = _normalize_log_densities(log_densities)
            unselected_deviance = (rows[:, selected_count:] ** 2).sum() + subject_count * (
                feature_count - selected_count
            ) * np.log(2 * np.pi)
            parameter_count = (k - 1) * (
                1
                + selected_count
                + has_cluster_covariances * selected_count * (selected_count + 1) / 2
            ) + feature_count * (feature_count + 3) / 2
            bic = float(
                unselected_deviance
                - 2 * log_likelihood[0]
                + parameter_count * np.log(subject_count)
            )
            candidates.append(
                GaussianMixtureFit(memberships[0].T, bic, selected_count, has_cluster_covariances)
            )
    return min(candidates, key=lambda mixture: mixture.bic)


def _initialize_memberships(rows: FloatArray, k: int, rng: np.random.Generator) -> FloatArray:
    """Return one-hot assignments to k-means++ centers, as `[initialization, cluster, row]`."""
    squared_distances = compute_squared_distances(initialize_centers(rows, k, _N_INIT, rng), rows)
    return 1.0 * (squared_distances.argmin(axis=1)[:, None] == np.arange(k)[:, None])


def _run_mixture_em(
    rows: FloatArray, memberships: FloatArray, has_cluster_covariances: bool
) -> tuple[FloatArray, FloatArray]:
    """Run EM on all initializations as a batch; return memberships and log-likelihoods."""
    memberships, log_likelihoods = memberships.copy(), np.full(len(memberships), -np.inf)
    active = np.arange(len(memberships))
    for _ in range(_MAX_ITERATIONS):
        previous = log_likelihoods[active]
        log_densities = _compute_log_densities(
            rows, memberships[active], has_cluster_covariances, rows
        )
        memberships[active], log_likelihoods[active] = _normalize_log_densities(log_densities)
        active = active[np.abs(log_likelihoods[active] - previous) > _TOLERANCE * len(rows)]
        if not len(active):
            break
    return memberships, log_likelihoods


def _compute_log_densities(
    rows: FloatArray, memberships: FloatArray, has_cluster_covariances: bool, query_rows: FloatArray
) -> FloatArray:
    """Run an M step on `rows` and return log(weight * density) at `query_rows`."""
    (n_init, k, _), feature_count = memberships.shape, rows.shape[1]
    # Moments and log densities are both linear in these products: one matmul each.
    products = _compute_feature_products(rows)
    moments = (memberships.reshape(n_init * k, -1) @ products.T).reshape(
        n_init, k, feature_count + 1, -1
    )
    sizes = moments[..., -1:, -1:] + 1e-9
    means = moments[..., -1:, :-1] / sizes
    scatters = moments[..., :-1, :-1] - sizes * means.mT * means
    covariances = scatters.sum(axis=1, keepdims=True) / len(rows)
    if has_cluster_covariances:
        covariances = (scatters + _POOLED_COVARIANCE_WEIGHT * covariances) / (
            sizes + _POOLED_COVARIANCE_WEIGHT
        )
    cholesky_factors = np.linalg.cholesky(covariances + _MIN_VARIANCE * np.eye(feature_count))
    inverses = np.broadcast_to(np.linalg.inv(cholesky_factors), scatters.shape)
    whitening = np.concatenate((inverses, -inverses @ means.mT), axis=3)
    quadratic_forms = -0.5 * whitening.mT @ whitening
    log_normalizers = np.log(np.sqrt(2 * np.pi) * np.linalg.diagonal(cholesky_factors)).sum(axis=2)
    quadratic_forms[..., -1, -1] += np.log(sizes[..., 0, 0] / len(rows)) - log_normalizers
    log_densities = quadratic_forms.reshape(n_init * k, -1) @ (
        products if query_rows is rows else _compute_feature_products(query_rows)
    )
    return log_densities.reshape(n_init, k, -1)


def _compute_feature_products(rows: FloatArray) -> FloatArray:
    """Return all pairwise products of the features and a trailing constant, as `[pair, row]`."""
    columns = np.vstack((rows.T, np.ones(len(rows))))
    return (columns[:, None] * columns).reshape(-1, len(rows))


def _normalize_log_densities(log_densities: FloatArray) -> tuple[FloatArray, FloatArray]:
    memberships, log_likelihoods = normalize_log_weights(log_densities, axis=1)
    return memberships, log_likelihoods.sum(axis=1)
