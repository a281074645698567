"""The five distance measures (views) of consensus clustering, as condensed matrices."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from enum import StrEnum

import numpy as np
import scipy
from scipy.spatial.distance import pdist

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.distances.minirocket import compute_minirocket_features
from curvekin.algorithms.distances.msm import compute_msm_rows
from curvekin.algorithms.dtw import ProgressCallback, compute_condensed_distances
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.parallel import run_tasks

# Longer series are downsampled by averaging, which also denoises their derivatives.
_MAX_SERIES_LENGTH = 128
# MSM has no band constraint, and would otherwise dominate the run time.
_MAX_MSM_LENGTH = 64
_DTW_WINDOW_FRACTION = 0.1
_MSM_SPLIT_MERGE_COST = 1.0
_ROWS_PER_TASK = 8


class DistanceView(StrEnum):
    """A distance measure between series. The values are stored in results."""

    DTW = "warped"
    DERIVATIVE_DTW = "slopes"
    CROSS_CORRELATION = "shifted"
    MSM = "edits"
    MINIROCKET = "patterns"


def compute_view_distances(
    view: DistanceView,
    series: RaggedArray,
    executor: Executor,
    progress: ProgressCallback,
    reference_count: int | None = None,
) -> FloatArray:
    """Compute the condensed pairwise distances of `series` under `view`.

    All views except MSM resample the series to their median length. Only the first
    `reference_count` series determine that length and the feature scaling, so later series do not
    change the distances among them.
    """
    series_count, median_length = len(series), float(np.median(series.lengths[:reference_count]))

    def compute_in_row_chunks(
        function: Callable[..., FloatArray], *arguments: object
    ) -> FloatArray:
        start_rows = range(0, series_count, _ROWS_PER_TASK)
        tasks = (
            (*arguments, start_row, min(start_row + _ROWS_PER_TASK, series_count))
            for start_row in start_rows
        )
        return _assemble_condensed(run_tasks(executor, function, tasks), series_count, progress)

    if view is DistanceView.MSM:
        lengths = np.ceil(series.lengths * min(median_length, _MAX_MSM_LENGTH) / median_length)
        resampled = resample_series(series, lengths.astype(np.int64))
        return compute_in_row_chunks(
            compute_msm_rows, resampled.values, resampled.offsets, _MSM_SPLIT_MERGE_COST
        )
    length = int(np.clip(median_length, 2, _MAX_SERIES_LENGTH))
    table = resample_series(series, np.full(series_count, length)).values.reshape(
        series_count, length
    )
    if view is DistanceView.CROSS_CORRELATION:
        fft_length = scipy.fft.next_fast_len(2 * length, real=True)
        return compute_in_row_chunks(
            _compute_cross_correlation_rows,
            scipy.fft.rfft(table, fft_length),
            fft_length,
            (table**2).sum(axis=1),
        )
    if view is DistanceView.MINIROCKET:
        return pdist(compute_minirocket_features(table, executor, progress, reference_count))
    if view is DistanceView.DERIVATIVE_DTW:
        table = np.asarray(np.gradient(table, axis=1))
    compared, radius = RaggedArray.from_table(table), math.ceil(_DTW_WINDOW_FRACTION * length)
    return compute_condensed_distances(compared, radius, executor=executor, progress=progress)


def resample_series(series: RaggedArray, lengths: IntArray) -> RaggedArray:
    """Resample each series to `lengths`: up by linear interpolation, down by averaging.

    >>> resample_series(RaggedArray.from_series([[0, 2, 4, 8], [0, 2]]), np.array([2, 3])).values
    array([1., 6., 0., 1., 2.])
    """
    offsets = np.append(0, np.cumsum(lengths))
    return RaggedArray(_resample_packed(series.values, series.offsets, offsets), offsets)


@compile_kernel()
def _resample_packed(values: FloatArray, offsets: IntArray, new_offsets: IntArray) -> FloatArray:
    out = np.zeros(new_offsets[-1])
    for index in range(len(offsets) - 1):
        source, target = (
            values[offsets[index] : offsets[index + 1]],
            out[new_offsets[index] : new_offsets[index + 1]],
        )
        for target_index in range(len(target)):
            if len(source) <= len(target):
                position = target_index * (len(source) - 1) / max(len(target) - 1, 1)
                below, above = source[int(position)], source[math.ceil(position)]
                target[target_index] = below + (above - below) * (position % 1)
                continue
            start, end = (
                target_index * len(source) / len(target),
                (target_index + 1) * len(source) / len(target),
            )
            for source_index in range(int(start), math.ceil(end)):
                target[target_index] += (
                    source[source_index]
                    * (min(end, source_index + 1) - max(start, source_index))
                    / (end - start)
                )
    return out


def _compute_cross_correlation_rows(
    spectra: np.ndarray, fft_length: int, energies: FloatArray, start_row: int, stop_row: int
) -> FloatArray:
    """Compute Euclidean distances at the best lag; for z-scored series they rank as k-Shape's."""
    products = (spectrum.conj() * spectra[start_row:] for spectrum in spectra[start_row:stop_row])
    max_correlations = [scipy.fft.irfft(product, fft_length).max(axis=1) for product in products]
    energy_sums = energies[start_row:stop_row, None] + energies[start_row:]
    squared_distances = energy_sums - 2 * np.array(max_correlations)
    return np.sqrt(np.where(squared_distances > 1e-13 * energy_sums, squared_distances, 0.0))


def _assemble_condensed(
    row_chunks: Iterable[FloatArray], series_count: int, progress: ProgressCallback
) -> FloatArray:
    """Join row chunks of the square matrix, each starting at its first row's diagonal entry."""
    condensed, offset = np.empty(series_count * (series_count - 1) // 2), 0
    for chunk in row_chunks:
        upper_triangle = chunk[np.triu_indices(len(chunk), 1, chunk.shape[1])]
        condensed[offset : offset + len(upper_triangle)] = upper_triangle
        offset += len(upper_triangle)
        progress(offset / max(len(condensed), 1))
    return condensed
