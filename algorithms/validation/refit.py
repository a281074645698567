"""Refitting of each clustering algorithm on a resample, for stability estimation.

With its leading arguments bound, each `refit_*` function is a `stability.RefitFunction`: it
clusters the subjects at `sample_indices`, and returns every subject's memberships, shape
(subjects, clusters). They take only arrays and fits, so that tasks for workers stay small.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist, squareform

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.consensus import compute_spectrum, fuse_views
from curvekin.algorithms.cluster.gaussian_mixture import fit_gaussian_mixture
from curvekin.algorithms.cluster.hierarchy import LinkageTree, build_ward_tree
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.distances import pairwise
from curvekin.algorithms.sparse.em import ModelSpec, SparseFit, run_em
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model import compute_posterior
from curvekin.algorithms.sparse.model_search import refit_with_rank
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

_NEIGHBOR_COUNT = 8
_TRIAL_ITERATIONS = 3


@dataclass(frozen=True)
class Landmarks:
    """Sampled subject `indices`, their square `distances`, and every subject's nearest ones."""

    indices: IntArray
    distances: FloatArray
    neighbor_indices: IntArray

    @classmethod
    def from_distances(cls, condensed: FloatArray, landmark_indices: IntArray) -> Landmarks:
        """Extract the landmarks from the condensed distances among all subjects."""
        all_indices = np.arange(pairwise.count_subjects(condensed))
        neighbor_count, nearest = min(_NEIGHBOR_COUNT, len(landmark_indices)), []
        for rows in np.array_split(all_indices, len(all_indices) // len(landmark_indices)):
            order = np.argpartition(
                pairwise.extract_submatrix(condensed, rows, landmark_indices), neighbor_count - 1
            )
            nearest.append(landmark_indices[order[:, :neighbor_count]])
        return cls(
            landmark_indices,
            pairwise.extract_submatrix(condensed, landmark_indices, landmark_indices),
            np.vstack(nearest),
        )

    def predict_memberships(
        self, tree: LinkageTree, k: int, sample_indices: IntArray
    ) -> FloatArray:
        """Label the resample by cutting `tree`, and others by a vote of resampled neighbors."""
        labels = tree.cut(min(k, len(sample_indices)))
        sample_memberships = np.zeros((len(self.neighbor_indices), k))
        sample_memberships[sample_indices, labels] = 1
        votes = sample_memberships[self.neighbor_indices].sum(axis=1)
        votes[sample_indices] = sample_memberships[sample_indices]
        return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)


def refit_ward(landmarks: Landmarks, k: int, sample_indices: IntArray, _seed: int) -> FloatArray:
    """Rebuild Ward's tree on a resample of the landmarks."""
    positions = np.searchsorted(landmarks.indices, sample_indices)
    distances = squareform(landmarks.distances[np.ix_(positions, positions)], checks=False)
    return landmarks.predict_memberships(
        build_ward_tree(distances, np.zeros(len(sample_indices))), k, sample_indices
    )


def refit_consensus(
    views: list[FloatArray], landmarks: Landmarks, k: int, sample_indices: IntArray, _seed: int
) -> FloatArray:
    """Fuse and cluster a resample of `views`, the condensed distances among the landmarks."""
    pairs = pairwise.make_pair_mask(np.isin(landmarks.indices, sample_indices))
    spectrum = compute_spectrum(fuse_views((view[pairs] for view in views), len(sample_indices)), k)
    return landmarks.predict_memberships(
        spectrum.build_tree(k, np.zeros(len(sample_indices))), k, sample_indices
    )


def refit_kmeans(rows: FloatArray, k: int, sample_indices: IntArray, seed: int) -> FloatArray:
    """Run k-means on a resample, and assign every row to its nearest center."""
    sample_rows = rows[sample_indices]
    labels = fit_kmeans(sample_rows, min(k, len(np.unique(sample_rows, axis=0))), seed)
    centers = [sample_rows[labels == cluster].mean(axis=0) for cluster in np.unique(labels)]
    return np.eye(k)[cdist(rows, centers).argmin(axis=1)]


def refit_gaussian_mixture(
    rows: FloatArray, k: int, sample_indices: IntArray, seed: int
) -> FloatArray:
    """Fit a Gaussian mixture to a resample of `rows`."""
    return fit_gaussian_mixture(rows, k, seed, sample_indices).memberships


def refit_sparse_model(
    statistics: SufficientStatistics,
    single_cluster_fit: SingleClusterFit,
    model_spec: ModelSpec,
    labels: IntArray,
    sample_indices: IntArray,
    seed: int,
) -> FloatArray:
    """Refit `model_spec` from the best of several new initializations and one from `labels`."""
    k, sample_statistics = int(labels.max()) + 1, statistics.take(sample_indices)
    sample_fit = replace(
        single_cluster_fit,
        coefficients=single_cluster_fit.coefficients[sample_indices],
        noise_scales=single_cluster_fit.noise_scales[sample_indices],
    )
    starts = (
        sample_fit.initialize_model(
            partition,
            k,
            model_spec.covariance_structure,
            per_cluster_scales=model_spec.per_cluster_scales,
        )
        for partition in (
            *sample_fit.iter_curve_partitions(k, np.random.default_rng(seed)),
            labels[sample_indices],
        )
    )
    full_rank_spec = replace(model_spec, rank=None)
    trials = (
        run_em(SparseFit(sample_statistics, full_rank_spec, start), _TRIAL_ITERATIONS)
        for start in starts
    )
    fit = refit_with_rank(
        run_em(max(trials, key=lambda trial: trial.objective)), model_spec.rank or k
    )
    return compute_posterior(statistics, fit.model).memberships.T
