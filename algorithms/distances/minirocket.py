"""Shift-invariant MiniRocket features of series (Dempster, Schmidt and Webb).

Each convolution kernel has nine weights, six of -1 and three of 2, and is applied at several
dilations. A feature is the proportion of responses above a bias, which is a quantile of the
cohort's responses.
"""

import math
from concurrent.futures import Executor
from itertools import combinations

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.dtw import ProgressCallback
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.parallel import run_tasks

_KERNEL_LENGTH, _DILATION_COUNT = 9, 5
_POSITIVE_WEIGHT_INDICES = np.array(list(combinations(range(_KERNEL_LENGTH), 3)))
_RESPONSE_SAMPLE_SIZE = 3_000
# The golden-ratio sequence gives evenly distributed, deterministic quantiles.
_GOLDEN_RATIO_STEP = (3 - math.sqrt(5)) / 2
_ROUNDING_TOLERANCE = 1e-9


def compute_minirocket_features(
    table: FloatArray,
    executor: Executor,
    progress: ProgressCallback,
    reference_count: int | None = None,
) -> FloatArray:
    """Compute standardized features `[series, feature]` from `table[series, time]`.

    Biases and standardization are fitted to the first `reference_count` series, by default all.
    """
    max_dilation = max(1.0, (table.shape[1] - 1) / (_KERNEL_LENGTH - 1))
    dilations = np.unique(np.geomspace(1, max_dilation, _DILATION_COUNT).astype(int)).tolist()
    steps = np.arange(1, len(dilations) * len(_POSITIVE_WEIGHT_INDICES) + 1).reshape(
        len(dilations), -1
    )
    quantiles = steps * _GOLDEN_RATIO_STEP % 1
    tasks = (
        (table, *parameters, reference_count)
        for parameters in zip(dilations, quantiles, strict=True)
    )
    feature_chunks = []
    for feature_chunk in run_tasks(executor, compute_dilation_features, tasks):
        feature_chunks.append(feature_chunk)
        progress(len(feature_chunks) / len(dilations))
    proportions = np.hstack(feature_chunks)
    return (proportions - proportions[:reference_count].mean(axis=0)) / (
        proportions[:reference_count].std(axis=0) + _ROUNDING_TOLERANCE
    )


def compute_dilation_features(
    table: FloatArray, dilation: int, quantiles: FloatArray, reference_count: int | None = None
) -> FloatArray:
    """Compute the proportions of positive responses `[series, kernel]` at one dilation.

    Biases use the same time points of every series, so series order has no effect.
    """
    count, length = table[:reference_count].shape
    padded = np.pad(table, ((0, 0), (_KERNEL_LENGTH // 2 * dilation,) * 2))
    sample_count = min(length, max(_RESPONSE_SAMPLE_SIZE // count, _KERNEL_LENGTH))
    times = ((np.arange(sample_count) + 0.5) * length / sample_count).astype(int)
    taps = np.array(
        [padded[:count, times + tap * dilation].ravel() for tap in range(_KERNEL_LENGTH)]
    )
    responses = np.sort(
        (3 * np.eye(_KERNEL_LENGTH)[_POSITIVE_WEIGHT_INDICES].sum(axis=1) - 1) @ taps, axis=1
    )
    biases = responses[
        np.arange(len(_POSITIVE_WEIGHT_INDICES)), (quantiles * taps.shape[1]).astype(int)
    ]
    return (
        _count_positive_responses(
            padded, dilation, _POSITIVE_WEIGHT_INDICES, biases + _ROUNDING_TOLERANCE
        )
        / length
    )


@compile_kernel()
def _count_positive_responses(
    padded: FloatArray, dilation: int, weight_indices: IntArray, biases: FloatArray
) -> FloatArray:
    length = padded.shape[1] - (_KERNEL_LENGTH - 1) * dilation
    counts, window_sums = np.empty((len(padded), len(weight_indices))), np.empty(length)
    for row in range(len(padded)):
        curve = padded[row]
        window_sums[:] = 0.0
        for tap in range(_KERNEL_LENGTH):
            shifted = curve[tap * dilation :]
            for index in range(length):
                window_sums[index] += shifted[index]
        for kernel in range(len(weight_indices)):
            first = curve[weight_indices[kernel, 0] * dilation :]
            second = curve[weight_indices[kernel, 1] * dilation :]
            third = curve[weight_indices[kernel, 2] * dilation :]
            count, bias = 0, biases[kernel]
            for index in range(length):
                count += (
                    3 * (first[index] + second[index] + third[index]) - window_sums[index] > bias
                )
            counts[row, kernel] = count
    return counts
