"""Composite score: the eigenvalue-weighted sum of all principal components of a correlation.

The correlation matrix is classical or from the minimum covariance determinant (MCD). Eigenvector
signs are arbitrary but matter, since differences along two components can cancel in the sum;
`optimize_component_signs` chooses them.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial.distance import pdist

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.robust.mcd import fit_raw_mcd, reweight_mcd
from curvekin.algorithms.robust.scaling import estimate_center_and_scale
from curvekin.algorithms.sampling import select_stratified_indices

_MAX_MCD_ROWS = 3_000
# In robust SDs. Jitter keeps every subset's covariance invertible despite ties, and clipping keeps
# it well conditioned despite gross errors.
_JITTER_STD, _CLIP_LIMIT = 1e-3, 1e3
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class CompositeScorer:
    """A fitted composite score, with `eigenvectors[variable, component]` of `correlation`."""

    center: FloatArray
    scales: FloatArray
    correlation: FloatArray
    eigenvectors: FloatArray
    explained_variance_ratios: FloatArray

    @classmethod
    def from_covariance(cls, center: FloatArray, covariance: FloatArray) -> CompositeScorer:
        """Build a scorer whose eigenvectors have a positive sum, or else a positive first entry.

        >>> covariance = np.array([[1.0, -0.5], [-0.5, 1.0]])
        >>> CompositeScorer.from_covariance(np.zeros(2), covariance).eigenvectors.round(2)
        array([[ 0.71,  0.71],
               [-0.71,  0.71]])
        """
        scales = np.sqrt(covariance.diagonal())
        is_constant = scales < _ROUNDING_TOLERANCE
        scales = np.where(is_constant, 1.0, scales)
        correlation = covariance / np.outer(scales, scales)
        variances, eigenvectors = (array[..., ::-1] for array in np.linalg.eigh(correlation))
        sign_candidates = np.vstack((eigenvectors.sum(axis=0), eigenvectors))
        sign_references = sign_candidates[
            (abs(sign_candidates) > _ROUNDING_TOLERANCE).argmax(axis=0),
            np.arange(len(eigenvectors)),
        ]
        variance_ratios = variances.clip(0) / max(np.count_nonzero(~is_constant), 1)
        return cls(
            center, scales, correlation, eigenvectors * np.sign(sign_references), variance_ratios
        )

    @property
    def weights(self) -> FloatArray:
        """The coefficient of each standardized variable in the score."""
        return self.eigenvectors @ self.explained_variance_ratios

    @property
    def loadings(self) -> FloatArray:
        """Each variable's correlation with each component."""
        return self.eigenvectors * np.sqrt(
            self.explained_variance_ratios * self.correlation.trace()
        )

    def compute_scores(self, rows: FloatArray) -> FloatArray:
        """Score `rows[row, variable]`, imputing NaNs by regression. All-NaN rows score NaN."""
        standardized, observed = (rows - self.center) / self.scales, ~np.isnan(rows)
        scores = standardized @ self.weights
        incomplete_rows = np.flatnonzero(np.isnan(scores) & observed.any(axis=1))
        for pattern in np.unique(observed[incomplete_rows], axis=0):
            pattern_rows = incomplete_rows[(observed[incomplete_rows] == pattern).all(axis=1)]
            inverse = np.linalg.pinv(self.correlation[pattern][:, pattern], 1e-3, hermitian=True)
            scores[pattern_rows] = (
                standardized[pattern_rows][:, pattern]
                @ inverse
                @ self.correlation[pattern]
                @ self.weights
            )
        return scores


def has_enough_complete_rows(rows: FloatArray) -> bool:
    """Return whether there are more than `2 * (variables + 1)` complete rows, as MCD needs."""
    return int((~np.isnan(rows).any(axis=1)).sum()) > 2 * (rows.shape[1] + 1)


def fit_classical_composite(rows: FloatArray) -> CompositeScorer:
    """Fit a scorer to the sample mean and covariance, with mean imputation."""
    observed = ~np.isnan(rows)
    counts = np.maximum(observed.sum(axis=0), 1)
    center = np.nansum(rows, axis=0) / counts
    scaled = np.where(observed, rows - center, 0.0) / np.sqrt(counts)
    return CompositeScorer.from_covariance(center, scaled.T @ scaled)


@limit_blas_threads()
def fit_mcd_composite(rows: FloatArray, support_fraction: float | None) -> CompositeScorer:
    """Fit a scorer by Fast-MCD on the complete rows.

    If `support_fraction` is None, the support is about half and the estimate is reweighted. The
    randomized search uses sorted rows and a fixed seed, so the result depends only on the data.
    """
    complete = rows[~np.isnan(rows).any(axis=1)]
    medians, scales = np.transpose([estimate_center_and_scale(column) for column in complete.T])
    if len(medians) == 1:
        return CompositeScorer.from_covariance(medians, np.diag(scales**2))
    complete = ((complete - medians) / scales).clip(-_CLIP_LIMIT, _CLIP_LIMIT)
    order = np.lexsort(complete.round(7).T)
    sample = complete[order[select_stratified_indices(len(order), _MAX_MCD_ROWS)]]
    rng = np.random.default_rng(0)
    jittered = sample + rng.normal(0, _JITTER_STD, sample.shape)
    row_count, variable_count = sample.shape
    support_size = min(
        max(int((support_fraction or 0) * row_count), (row_count + variable_count + 2) // 2),
        row_count,
    )
    fit = fit_raw_mcd(jittered, support_size, rng)
    # Reweighting would reject the minority that a large support fraction is meant to include.
    center, covariance = (
        (fit.center, fit.covariance)
        if support_fraction
        else reweight_mcd(jittered, fit, support_size)
    )
    # A variable that is constant in the support has only the variance of the jitter.
    is_nonconstant = covariance.diagonal() > (3 * _JITTER_STD) ** 2
    return CompositeScorer.from_covariance(
        medians + scales * center,
        covariance * np.outer(scales * is_nonconstant, scales * is_nonconstant),
    )


_MAX_FLIPPED_COMPONENTS = 5
# The minimum gain in mean log distance to override the default signs, for stability
_MIN_SIGN_FLIP_GAIN = 0.05
_RELATIVE_DISTANCE_FLOOR = 1e-3


def optimize_component_signs(fit: CompositeScorer, panel: FloatArray) -> CompositeScorer:
    """Choose the eigenvector signs that best preserve the distances between subjects.

    The objective is the mean log distance between score series, weighted by the squared distance
    over all variables.
    """
    components = np.nan_to_num((panel - fit.center) / fit.scales) @ fit.eigenvectors
    full_distances = pdist(components.reshape(len(panel), -1), "sqeuclidean")
    if not full_distances.any():
        return fit
    flippable_count, sign_vectors, objectives = (
        min(_MAX_FLIPPED_COMPONENTS, len(fit.explained_variance_ratios) - 1),
        [],
        [],
    )
    for signs in product((1.0, -1.0), repeat=flippable_count):
        sign_vectors.append(
            np.concatenate(
                ([1.0], signs, np.ones(len(fit.explained_variance_ratios) - 1 - flippable_count))
            )
        )
        score_distances = pdist(components @ (sign_vectors[-1] * fit.explained_variance_ratios))
        objectives.append(
            np.average(
                np.log(score_distances + _RELATIVE_DISTANCE_FLOOR * np.sqrt(full_distances.mean())),
                weights=full_distances,
            )
        )
    best = int(np.argmax(np.round(objectives, 9)))
    return (
        replace(fit, eigenvectors=fit.eigenvectors * sign_vectors[best])
        if objectives[best] > objectives[0] + _MIN_SIGN_FLIP_GAIN
        else fit
    )
