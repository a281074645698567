"""Dynamic time warping (DTW): pairwise distance matrices and warping paths.

The distance is the square root of the minimum sum of squared differences along a path of
horizontal, vertical and diagonal steps. `radius` is the Sakoe-Chiba band radius, in samples. The
band is widened by the length difference, on the longer series' side only, so a path always exists.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
from numpy.typing import ArrayLike

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.distances.dtw_kernel import compute_dtw_tile, scatter_tile
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.parallel import get_cpu_count, run_tasks
from curvekin.algorithms.simd import LANE_COUNT

MAX_SERIES = 10_000

# About 15 ms per task: enough to amortize scheduling, and short enough to cancel promptly.
_CELLS_PER_TILE = 40_000_000
_MAX_TILE_SIDE = 256

ProgressCallback = Callable[[float], None]


def compute_distance_matrix(series: Iterable[ArrayLike], radius: int | None = None) -> FloatArray:
    """Compute the square DTW distance matrix of univariate or multivariate series, on all cores.

    `series` is a `[subject, time]` array or DataFrame, a `[subject, time, variable]` array, or a
    list of `[time]` or `[time, variable]` arrays of any lengths. `radius` is the band radius in
    samples, or None for no constraint. Leading and trailing NaNs are trimmed, and interior NaNs
    are interpolated linearly.

    Each variable is warped independently, and the distances are averaged (DTW_Sim of Li, Xia and
    Zou). Values are not scaled, so standardize variables that have different units first.

    >>> compute_distance_matrix([[0, 1, 2], [0, 0, 1, 5]])
    array([[0., 3.],
           [3., 0.]])
    """
    variables = _split_variables(series)
    total = compute_pairwise_distances(variables[0], radius)
    for variable in variables[1:]:
        total += compute_pairwise_distances(variable, radius)
    total /= len(variables)
    return total


def _split_variables(series: Iterable[ArrayLike]) -> list[list[FloatArray]]:
    """Validate the shapes of `series`, and return its 1-D series as `[variable][subject]`."""
    # Iterating over a DataFrame would yield its column names.
    subjects = np.asarray(series) if hasattr(series, "__array__") else series
    arrays = [np.asarray(subject, dtype=np.float64) for subject in subjects]
    for index, array in enumerate(arrays):
        if array.ndim not in (1, 2) or not array.size:
            raise ValueError(
                f"series {index} must be a non-empty array of shape (times,) or (times, variables),"
                f" got shape {array.shape}"
            )
    tables = [array.reshape(len(array), -1) for array in arrays]
    variable_count = tables[0].shape[1] if tables else 1
    for index, table in enumerate(tables):
        if table.shape[1] != variable_count:
            raise ValueError(
                f"series {index} must have {variable_count} variables like series 0,"
                f" got {table.shape[1]}"
            )
        if (is_missing := np.isnan(table).all(axis=0)).any():
            raise ValueError(f"series {index} is all NaN in variable {is_missing.argmax()}")
    return [[table[:, variable] for table in tables] for variable in range(variable_count)]


def compute_pairwise_distances(
    series: Iterable[ArrayLike],
    radius: int | None = None,
    *,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> FloatArray:
    """Compute the square DTW distance matrix of 1-D series of any lengths.

    Leading and trailing NaNs are trimmed, and interior NaNs are interpolated linearly. Tasks run on
    `executor`, or by default on all cores. `progress` receives the completed fraction and may raise
    to cancel.

    >>> compute_pairwise_distances([[0, 1, 2], [0, 0, 1, 5]])
    array([[0., 3.],
           [3., 0.]])
    """
    packed = RaggedArray.from_series(series)
    series_count = _validate_series_count(packed)
    flat = np.zeros(series_count * series_count)
    _write_distances(flat, packed, radius, executor, progress)
    return flat.reshape(series_count, series_count)


def compute_condensed_distances(
    series: RaggedArray,
    radius: int | None = None,
    *,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> FloatArray:
    """Compute pairwise DTW distances in the condensed form of `scipy.spatial.distance.pdist`."""
    series_count = _validate_series_count(series)
    condensed = np.zeros(series_count * (series_count - 1) // 2)
    _write_distances(condensed, series, radius, executor, progress)
    return condensed


def compute_alignment(
    first: FloatArray, second: FloatArray, radius: int | None = None
) -> tuple[float, IntArray]:
    """Return the DTW distance of two NaN-free series, and the warping path as index pairs.

    >>> distance, path = compute_alignment(np.array([0.0, 1, 2]), np.array([0.0, 0, 1, 5]))
    >>> distance, path.tolist()
    (3.0, [[0, 0], [0, 1], [1, 2], [2, 3]])
    """
    _validate_radius(radius)
    if not len(first) or not len(second):
        raise ValueError(f"series must be non-empty, got lengths {len(first)} and {len(second)}")
    band_radius = len(first) + len(second) if radius is None else radius
    cost, path = _find_warping_path(
        np.array(first, dtype=float), np.array(second, dtype=float), band_radius
    )
    return float(np.sqrt(cost)), path


@compile_kernel()
def _find_warping_path(
    first: FloatArray, second: FloatArray, radius: int
) -> tuple[float, IntArray]:
    rows, columns = len(first), len(second)
    lower_bandwidth, upper_bandwidth = (
        radius + max(rows - columns, 0),
        radius + max(columns - rows, 0),
    )
    costs = np.full((rows + 1, columns + 1), np.inf)
    costs[0, 0] = 0.0
    for i in range(rows):
        for j in range(max(i - lower_bandwidth, 0), min(i + upper_bandwidth + 1, columns)):
            min_predecessor = min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
            costs[i + 1, j + 1] = (first[i] - second[j]) ** 2 + min_predecessor
    path = np.empty((rows + columns, 2), dtype=np.int64)
    i, j, path_start = rows, columns, len(path)
    while i and j:
        path_start -= 1
        path[path_start, 0], path[path_start, 1] = i - 1, j - 1
        diagonal, up, left = costs[i - 1, j - 1], costs[i - 1, j], costs[i, j - 1]
        if diagonal <= min(up, left):
            i, j = i - 1, j - 1
        elif up <= left:
            i -= 1
        else:
            j -= 1
    return costs[rows, columns], path[path_start:]


def _validate_radius(radius: int | None) -> None:
    if not isinstance(radius, int | np.integer | None):
        raise TypeError(f"radius must be an integer number of samples or None, got {radius!r}")
    if radius is not None and radius < 0:
        raise ValueError(f"radius must be >= 0, got {radius}")


def _validate_series_count(series: RaggedArray) -> int:
    if len(series) > MAX_SERIES:
        raise ValueError(f"the series count must be <= {MAX_SERIES:,}, got {len(series):,}")
    return len(series)


def _write_distances(
    out: FloatArray,
    series: RaggedArray,
    radius: int | None,
    executor: Executor | None,
    progress: ProgressCallback | None,
) -> None:
    _validate_radius(radius)
    if len(series) < 2:
        return
    lengths = series.lengths
    if lengths.min() < 1:
        raise ValueError(f"series {lengths.argmin()} must be non-empty")
    max_length = int(lengths.max())
    radius = max_length if radius is None else min(int(radius), max_length)
    order = np.argsort(lengths, kind="stable")
    tile_side = _choose_tile_side(lengths.mean(), lengths.std(), radius)
    tile_indices = [order[start : start + tile_side] for start in range(0, len(order), tile_side)]
    tile_series = [series.take(indices) for indices in tile_indices]
    # Schedule the longest series first to balance the load.
    pairs = [
        (long, short) for long in reversed(range(len(tile_series))) for short in range(long + 1)
    ]
    tasks = (
        (
            tile_series[a].values,
            tile_series[a].offsets,
            tile_series[b].values,
            tile_series[b].offsets,
            radius,
            a == b,
        )
        for a, b in pairs
    )
    with nullcontext(executor) if executor else ThreadPoolExecutor(get_cpu_count()) as pool:
        for task_index, tile in enumerate(run_tasks(pool, compute_dtw_tile, tasks)):
            long, short = pairs[task_index]
            scatter_tile(
                tile, tile_indices[long], tile_indices[short], long == short, len(series), out
            )
            if progress:
                progress((task_index + 1) / len(pairs))


def _choose_tile_side(mean_length: float, length_std: float, radius: int) -> int:
    cells_per_pair = mean_length * min(mean_length, 2 * radius + 1 + length_std)
    tile_side = int(np.sqrt(_CELLS_PER_TILE / cells_per_pair)) // LANE_COUNT * LANE_COUNT
    return min(max(tile_side, LANE_COUNT), _MAX_TILE_SIDE)
