"""SIMD kernel for the move-split-merge (MSM) distance (Stefan, Athitsos and Das).

A move costs the absolute difference. A split or merge costs `split_merge_cost` plus the value's
distance from the interval between its predecessor and the other series' value. Unlike in DTW,
warping is never free, so noise cannot be aligned away.
"""

import numpy as np
from numba import njit

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.simd import (
    LANE_COUNT,
    absolute_difference,
    add,
    broadcast,
    load,
    maximum,
    minimum,
    multiply_add,
    store,
)


@compile_kernel()
def _compute_cost_coefficients(series: FloatArray, split_merge_cost: float) -> FloatArray:
    """Return rows a, b, c: splitting or merging against y costs clip(a y + b, split_merge_cost, c).

    Precomputing them saves a third of the work per cell.
    """
    coefficients = np.empty((3, len(series)))
    for i, value in enumerate(series):
        step = value - series[max(i - 1, 0)]
        sign = 1.0 if step > 0 else -1.0
        coefficients[0, i], coefficients[1, i], coefficients[2, i] = (
            -sign,
            sign * value + split_merge_cost,
            abs(step) + split_merge_cost,
        )
    return coefficients


@njit(inline="always")
def _compute_last_row(
    series: FloatArray,
    series_coefficients: FloatArray,
    lanes: FloatArray,
    lane_coefficients: FloatArray,
    split_merge_cost: float,
    row: FloatArray,
) -> None:
    """Write to `row[j]` the minimum cost of transforming `series` into `lanes[: j + 1]`."""
    min_cost, infinity = broadcast(split_merge_cost), broadcast(np.inf)
    slopes, offsets, caps = lane_coefficients[0], lane_coefficients[1], lane_coefficients[2]
    for j in range(len(row)):
        store(row, j, infinity)
    for i in range(len(series)):
        value, slope = broadcast(series[i]), broadcast(series_coefficients[0, i])
        offset, cap = broadcast(series_coefficients[1, i]), broadcast(series_coefficients[2, i])
        diagonal, left = infinity if i else broadcast(0.0), infinity
        for j in range(len(lanes)):
            other, up = load(lanes, j), load(row, j)
            split = minimum(maximum(multiply_add(slope, other, offset), min_cost), cap)
            merge = multiply_add(load(slopes, j), value, load(offsets, j))
            merge = minimum(maximum(merge, min_cost), load(caps, j))
            from_above = minimum(add(diagonal, absolute_difference(value, other)), add(up, split))
            left, diagonal = minimum(from_above, add(left, merge)), up
            store(row, j, left)


@compile_kernel()
def compute_msm_rows(
    values: FloatArray, offsets: IntArray, split_merge_cost: float, start_row: int, stop_row: int
) -> FloatArray:
    """Compute the block `[start_row:stop_row, start_row:]` of the MSM matrix of packed series."""
    series_count, lengths = len(offsets) - 1, offsets[1:] - offsets[:-1]
    # The first value of a series is never split or merged, so the difference across a series
    # boundary is unused.
    packed_coefficients, out = (
        _compute_cost_coefficients(values, split_merge_cost),
        np.zeros((stop_row - start_row, series_count - start_row)),
    )
    for lane_start in range(start_row, series_count, LANE_COUNT):
        active_lanes = min(LANE_COUNT, series_count - lane_start)
        max_length = lengths[lane_start : lane_start + active_lanes].max()
        lanes, row = np.zeros((max_length, LANE_COUNT)), np.zeros((max_length, LANE_COUNT))
        coefficients = np.zeros((3, max_length, LANE_COUNT))
        for lane in range(active_lanes):
            for j in range(lengths[lane_start + lane]):
                lanes[j, lane] = values[offsets[lane_start + lane] + j]
                for term in range(3):
                    coefficients[term, j, lane] = packed_coefficients[
                        term, offsets[lane_start + lane] + j
                    ]
        for index in range(start_row, stop_row):
            start, end = offsets[index], offsets[index + 1]
            _compute_last_row(
                values[start:end],
                packed_coefficients[:, start:end],
                lanes,
                coefficients,
                split_merge_cost,
                row,
            )
            for lane in range(active_lanes):
                out[index - start_row, lane_start + lane - start_row] = row[
                    lengths[lane_start + lane] - 1, lane
                ]
    return out
