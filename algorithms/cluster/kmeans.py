"""k-means clustering with scikit-learn, k-means++ seeding and sampled Euclidean silhouettes."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.validation.metrics import compute_silhouettes

_INIT_SAMPLE_SIZE = 2_000
_ROWS_PER_CHUNK = 2_000
# Relative to the range of the data. `KMeans` expands squared distances, so it cannot separate rows
# that are much closer than this.
_DUPLICATE_TOLERANCE = 1e-7

# First called after scikit-learn is imported, so that the controller finds its OpenMP runtime.
_get_openmp_controller = cache(lambda: ThreadpoolController().select(user_api="openmp"))


def fit_kmeans(
    rows: FloatArray, k: int, seed: int | np.random.Generator, n_init: int = 10
) -> IntArray:
    """Cluster `rows[subject, feature]` and return the labels of the best of `n_init` runs.

    Unique rows are sorted and weighted by their counts, so row order does not affect the
    partition. With fewer than `k` unique rows, duplicates are split off to give `k` non-empty
    clusters, or one per row.

    >>> sorted(np.bincount(fit_kmeans(np.array([[0.0], [1.0], [9.0]]), 2, seed=0)).tolist())
    [1, 2]
    """
    if k == 1:
        return np.zeros(len(rows), dtype=np.int64)
    first_indices, inverse, counts = _find_unique_rows(rows)
    if len(counts) > k:
        return _fit_weighted_kmeans(rows[first_indices], counts, k, seed, n_init)[inverse]
    duplicates = np.setdiff1d(np.arange(len(rows)), first_indices)[: k - len(counts)]
    inverse[duplicates] = len(counts) + np.arange(len(duplicates))
    return inverse


def _find_unique_rows(rows: FloatArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return `np.unique`'s index, inverse and counts for the rows, up to rounding error."""
    offsets = rows - rows.min(axis=0)
    cells = np.rint(offsets / (offsets.max() or 1.0) / _DUPLICATE_TOLERANCE)
    # Big-endian bytes sort in numeric order, and much faster than `np.unique(axis=0)`.
    keys = cells.astype(">u4", order="C").view(f"V{4 * rows.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]


@limit_blas_threads()
def _fit_weighted_kmeans(
    rows: FloatArray, weights: IntArray, k: int, seed: int | np.random.Generator, n_init: int
) -> IntArray:
    """Compare the initializations on a sample of the rows, then refine the best on all rows."""
    from sklearn.cluster import KMeans  # deferred: slow import

    random_state = int(np.random.default_rng(seed).integers(2**32))
    sample = select_stratified_indices(len(rows), max(_INIT_SAMPLE_SIZE, k))
    # Callers already run on a thread pool, and a parallel reduction would not be reproducible.
    with _get_openmp_controller().limit(limits=1):
        model = KMeans(k, n_init=n_init, random_state=random_state)
        model.fit(rows[sample], sample_weight=weights[sample])
        if len(sample) < len(rows):
            model = KMeans(k, init=model.cluster_centers_).fit(rows, sample_weight=weights)
    return model.labels_.astype(np.int64)


def initialize_centers(
    rows: FloatArray, k: int, n_init: int, rng: np.random.Generator
) -> FloatArray:
    """Choose centers `[initialization, cluster, feature]` by greedy k-means++.

    Unlike scikit-learn's `kmeans_plusplus`, this seeds all `n_init` runs in one batch, and spares
    the Gaussian mixture a 0.6 s import in every worker process.
    """
    runs, candidate_count = np.arange(n_init), 2 + int(np.log(k))
    center_indices = [rng.integers(len(rows), size=n_init)]
    min_distances = compute_squared_distances(rows[center_indices[0]], rows)
    for _ in range(k - 1):
        cumulative = min_distances.cumsum(axis=1)[:, None]
        draws = rng.random((n_init, candidate_count, 1)) * cumulative[..., -1:]
        candidates = (cumulative < draws).sum(axis=2)
        distances = compute_squared_distances(rows[candidates], rows)
        distances = np.minimum(distances, min_distances[:, None])
        best = distances.sum(axis=2).argmin(axis=1)
        center_indices.append(candidates[runs, best])
        min_distances = distances[runs, best]
    return rows[np.transpose(center_indices)]


def compute_squared_distances(points: FloatArray, rows: FloatArray) -> FloatArray:
    """Return squared distances `[..., row]` from `points[..., feature]` to centered `rows`."""
    flat = points.reshape(-1, rows.shape[1])
    distances = -2 * flat @ rows.T
    distances += np.vecdot(rows, rows)
    distances += np.vecdot(flat, flat)[:, None]
    return np.maximum(distances, 0, out=distances).reshape(*points.shape[:-1], len(rows))


def compute_sampled_silhouettes(
    rows: FloatArray, partitions: IntArray, sample_indices: IntArray
) -> FloatArray:
    """Estimate silhouettes `[partition, row]` from distances to `rows[sample_indices]` only."""
    rows = rows - rows.mean(axis=0)
    chunks = (
        np.sqrt(
            compute_squared_distances(rows[start : start + _ROWS_PER_CHUNK], rows[sample_indices])
        )
        for start in range(0, len(rows), _ROWS_PER_CHUNK)
    )
    return compute_silhouettes(chunks, partitions, sample_indices)
