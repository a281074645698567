"""Compilation or loading of the common numba kernels ahead of the first analysis.

The imputation and consensus kernels load on first use, since many sessions never need them.
"""

import atexit
from concurrent.futures import Executor

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from curvekin.algorithms.basis import Basis
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.cluster.ward import compute_ward_linkage
from curvekin.algorithms.containers import Observations, RaggedArray
from curvekin.algorithms.dtw import compute_condensed_distances
from curvekin.algorithms.preprocessing.threshold_points import extract_threshold_points
from curvekin.algorithms.robust.outliers import find_outliers
from curvekin.algorithms.sparse.model_search import fit_single_cluster
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics


def warm_up_kernels(executor: Executor) -> None:
    """Run the kernels of the shape, sparse and robust methods on minimal inputs."""
    points = extract_threshold_points(RaggedArray.from_series([[0.0, 1.0], [1.0, 0.0]]), 0.1)
    compute_ward_linkage(compute_condensed_distances(points.levels, executor=executor))
    warm_up_sparse_model()
    curves = np.eye(6)
    find_outliers(np.arange(6.0), curves, np.isfinite(curves))


def warm_up_sparse_model() -> None:
    """Run the sparse model's kernels on a minimal input, and import scikit-learn for k-means."""
    times = np.arange(2.0)
    statistics = SufficientStatistics.from_observations(
        Observations.from_table(times, np.eye(2)), Basis.from_quantile_knots(times, 4)
    )
    fit_single_cluster(statistics, heavy_tails=False)
    fit_kmeans(np.eye(3), 2, seed=0)


def finish_compilation_at_exit() -> None:
    """Make the interpreter's exit wait for a running compilation, and block further ones.

    Otherwise LLVM's global state is destroyed while a daemon thread uses it, which aborts it.
    """
    atexit.register(global_compiler_lock.acquire)
