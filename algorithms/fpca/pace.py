"""Functional PCA of sparse curves by conditional expectation, PACE (Yao, Müller and Wang 2005).

The mean and the off-diagonal covariance are smoothed by local linear fits with a Gaussian kernel,
and the scores are diag(lambda) Phi_i' (Phi_i diag(lambda) Phi_i' + noise I)^-1 (y_i - mu_i).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.local_polynomial import smooth_curve, smooth_diagonal, smooth_surface
from curvekin.algorithms.imputation.base import NoObservationsError

# Times are binned to this many nodes, so the smoothing cost is independent of the sample size.
_MAX_NODES, _MAX_MEAN_NODES = 301, 5_001
# Lower bound of the noise variance, as a fraction of the total variance
_MIN_NOISE_FRACTION = 1e-6


@dataclass(frozen=True)
class PaceOptions:
    """PACE parameters. Bandwidths are fractions of the time range; defaults follow R's fdapace.

    The noise variance is the excess of the diagonal over the smoothed covariance, as published, or
    with `use_mle_noise` the maximum-likelihood estimate given the components. The excess is often
    negative for precise observations.
    """

    mean_bandwidth: float = 0.05
    covariance_bandwidth: float = 0.1
    grid_size: int = 51
    explained_variance_fraction: float = 0.99
    use_mle_noise: bool = False


@dataclass(frozen=True)
class PaceFit:
    """Fitted PACE model. `eigenfunctions[time, component]` on `grid` have unit L2 norm.

    `scores[subject, component]` and `score_covariances[subject]` are the conditional means and
    covariances given each subject's observations.
    """

    grid: FloatArray
    mean: FloatArray
    eigenfunctions: FloatArray
    eigenvalues: FloatArray
    noise_variance: float
    scores: FloatArray
    score_covariances: FloatArray

    def evaluate_mean(self, times: FloatArray) -> FloatArray:
        """Interpolate the mean function at `times`."""
        return np.interp(times, self.grid, self.mean)

    def evaluate_eigenfunctions(self, times: FloatArray) -> FloatArray:
        """Interpolate the eigenfunctions at `times`, as `[time, component]`."""
        return np.column_stack(
            [np.interp(times, self.grid, column) for column in self.eigenfunctions.T]
        )

    def predict_values(self, subject_indices: IntArray, times: FloatArray) -> FloatArray:
        """Predict the value for each pair of `subject_indices` and `times`."""
        return self.evaluate_mean(times) + np.vecdot(
            self.evaluate_eigenfunctions(times), self.scores[subject_indices]
        )


def fit_pace(
    observations: Observations, options: PaceOptions, weights: FloatArray | None = None
) -> PaceFit:
    """Fit PACE to the first variable, with optional per-subject `weights`."""
    observed_mask = observations.observed_mask[:, 0]
    if not observed_mask.any():
        raise NoObservationsError
    subject_indices, times, values = (
        observations.subject_indices[observed_mask],
        observations.times[observed_mask],
        observations.values[observed_mask, 0],
    )
    subject_count = observations.subject_count
    weights = np.ones(subject_count) if weights is None else weights
    start_time, span = times.min(), np.ptp(times) or 1.0
    grid = np.linspace(0, 1, options.grid_size)
    normalized_times, ones = (times - start_time) / span, np.ones(len(values))
    nodes, row_nodes = _quantize_times(normalized_times, _MAX_NODES)

    def sum_by_node(terms: FloatArray, node_indices: IntArray = row_nodes) -> FloatArray:
        return np.bincount(node_indices, terms * weights[subject_indices]).astype(np.float64)

    def sum_by_node_pair(terms: FloatArray) -> FloatArray:
        sparse_matrix = csr_array(
            (terms * np.sqrt(weights[subject_indices]), (subject_indices, row_nodes)),
            (subject_count, len(nodes)),
        )
        matrix = (
            sparse_matrix.toarray()
            if len(terms) > 0.05 * subject_count * len(nodes)
            else sparse_matrix
        )
        return matrix.T @ matrix - np.diag(sum_by_node(terms**2))

    fine_nodes, fine_indices = _quantize_times(normalized_times, _MAX_MEAN_NODES)
    mean = smooth_curve(
        fine_nodes,
        sum_by_node(ones, fine_indices),
        sum_by_node(values, fine_indices),
        grid,
        options.mean_bandwidth,
    )
    # With sparse data, a local line can extrapolate far outside the observed range.
    mean = np.clip(mean, values.min(), values.max())
    residuals = values - np.interp(normalized_times, grid, mean)
    pairs, products = sum_by_node_pair(ones), sum_by_node_pair(residuals)
    bandwidth = options.covariance_bandwidth
    variances = smooth_curve(nodes, sum_by_node(ones), sum_by_node(residuals**2), grid, bandwidth)
    min_noise = _MIN_NOISE_FRACTION * (float(values.var()) or 1.0)
    if np.bincount(subject_indices).max() > 1:
        pairs = np.where(pairs > 1e-9, pairs, 0)
        products = np.where(pairs > 0, products, 0)
        covariance = smooth_surface(nodes, pairs, products, grid, bandwidth)
        covariance = np.clip(covariance, -(residuals**2).max(), (residuals**2).max())
        central_mask = (grid > 0.25) & (grid < 0.75)
        diagonal = smooth_diagonal(nodes, pairs, products, grid[central_mask], bandwidth)
        noise = max(float(np.mean(variances[central_mask] - diagonal)), min_noise)
    else:
        # With one observation per subject, level and noise are confounded: split the variance
        # equally.
        noise = max(float(residuals.var()) / 2, min_noise)
        covariance = np.full((len(grid), len(grid)), noise)

    grid = start_time + span * grid
    eigenvalues, eigenfunctions = _compute_leading_eigenpairs(
        covariance, grid, options.explained_variance_fraction, min_noise
    )
    unscored = PaceFit(grid, mean, eigenfunctions, eigenvalues, noise, np.empty(0), np.empty(0))
    loadings = unscored.evaluate_eigenfunctions(times) * np.sqrt(eigenvalues)
    membership = csr_array(
        (ones, (subject_indices, np.arange(len(subject_indices)))),
        (subject_count, len(subject_indices)),
    )
    grams = np.stack([membership @ (loadings * column[:, None]) for column in loadings.T], axis=1)
    gram_eigenvalues, eigenvectors = np.linalg.eigh(grams)
    gram_eigenvalues = np.maximum(gram_eigenvalues, 0)
    projections = np.vecmat(membership @ (loadings * residuals[:, None]), eigenvectors)
    if options.use_mle_noise:
        noise = _estimate_noise_variance(gram_eigenvalues, projections, residuals, min_noise)
    eigenvectors *= np.sqrt(eigenvalues)[:, None]
    return replace(
        unscored,
        noise_variance=float(noise),
        scores=np.matvec(eigenvectors, projections / (gram_eigenvalues + noise)),
        score_covariances=eigenvectors
        * (noise / (gram_eigenvalues + noise))[:, None]
        @ eigenvectors.mT,
    )


def _quantize_times(normalized_times: FloatArray, max_nodes: int) -> tuple[FloatArray, IntArray]:
    """Return the distinct times, rounded to at most `max_nodes`, and each row's node index."""
    if len(np.unique(normalized_times)) > max_nodes:
        normalized_times = np.rint(normalized_times * (max_nodes - 1)) / (max_nodes - 1)
    return np.unique(normalized_times, return_inverse=True)


def _compute_leading_eigenpairs(
    covariance: FloatArray, grid: FloatArray, variance_fraction: float, min_eigenvalue: float
) -> tuple[FloatArray, FloatArray]:
    """Return the leading eigenpairs that explain `variance_fraction` of the positive spectrum."""
    eigenvalues, vectors = np.linalg.eigh((covariance + covariance.T) / 2)
    eigenvalues, vectors = np.maximum(eigenvalues[::-1], 0), vectors[:, ::-1]
    eigenvalues[0] = max(eigenvalues[0], min_eigenvalue)
    count = min(
        int(np.searchsorted(np.cumsum(eigenvalues), variance_fraction * eigenvalues.sum())) + 1,
        (eigenvalues > 0).sum(),
    )
    vectors = vectors[:, :count]
    vectors = vectors * np.where(vectors.sum(axis=0) < 0, -1, 1)
    return eigenvalues[:count] * (grid[1] - grid[0]), vectors / np.sqrt(
        np.trapezoid(vectors**2, grid, axis=0)
    )


def _estimate_noise_variance(
    eigenvalues: FloatArray, projections: FloatArray, residuals: FloatArray, min_variance: float
) -> float:
    """Maximize the likelihood over a logarithmic grid of noise variances."""
    sum_of_squares = float(residuals @ residuals)

    def compute_deviance(noise_variance: float) -> float:
        unexplained = sum_of_squares - (projections**2 / (eigenvalues + noise_variance)).sum()
        return (
            unexplained / noise_variance
            + np.log1p(eigenvalues / noise_variance).sum()
            + len(residuals) * np.log(noise_variance)
        )

    return min(
        np.geomspace(min_variance, max(2 * sum_of_squares / len(residuals), min_variance), 80),
        key=compute_deviance,
    )
