"""SIMD kernel for banded DTW: one series against `LANE_COUNT` others, several rows per pass."""

from typing import Any

import numpy as np
from numba import njit

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.distances.pairwise import compute_condensed_index
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.simd import (
    LANE_COUNT,
    add,
    add_squared_difference,
    broadcast,
    has_full_width_registers,
    load,
    minimum,
    store,
)

# Each cell depends on its left neighbor, so several rows are interleaved to hide the latency. Four
# rows fit in the registers of AVX-512, and three in those of AVX2 and Arm.
_MAX_ROWS_PER_PASS = 4
_PENALTY_MARGIN = _MAX_ROWS_PER_PASS - 1

_Vector = Any


@njit(forceinline=True)
def _compute_cell(
    value: _Vector, lane_values: _Vector, diagonal: _Vector, up: _Vector, left: _Vector
) -> _Vector:
    return add_squared_difference(value, lane_values, minimum(minimum(diagonal, up), left))


@njit(forceinline=True)
def _compute_column(
    values: tuple[_Vector, ...],
    left: tuple[_Vector, ...],
    lanes: FloatArray,
    row: FloatArray,
    j: int,
) -> tuple[_Vector, ...]:
    """Advance the cost cells `left` (previous row, then the rows of `values`) to column `j`."""
    other, up = load(lanes, j), load(row, j + 1)
    top = _compute_cell(values[0], other, left[0], up, left[1])
    second = _compute_cell(values[1], other, left[1], top, left[2])
    bottom = third = _compute_cell(values[2], other, left[2], second, left[3])
    if has_full_width_registers():
        bottom = _compute_cell(values[3], other, left[3], third, left[4])
    store(row, j + 1, bottom)
    return up, top, second, third, bottom


@njit(forceinline=True)
def _compute_edge_column(
    values: tuple[_Vector, ...],
    left: tuple[_Vector, ...],
    lanes: FloatArray,
    row: FloatArray,
    j: int,
    penalty: FloatArray,
    penalty_index: int,
) -> tuple[_Vector, ...]:
    """Advance one column at a band edge, adding `penalty[penalty_index - r]` to row `r`."""
    other, up = load(lanes, j), load(row, j + 1)
    top = add(_compute_cell(values[0], other, left[0], up, left[1]), load(penalty, penalty_index))
    second = add(
        _compute_cell(values[1], other, left[1], top, left[2]), load(penalty, penalty_index - 1)
    )
    third = add(
        _compute_cell(values[2], other, left[2], second, left[3]), load(penalty, penalty_index - 2)
    )
    bottom = third
    if has_full_width_registers():
        bottom = add(
            _compute_cell(values[3], other, left[3], third, left[4]),
            load(penalty, penalty_index - 3),
        )
    store(row, j + 1, bottom)
    return up, top, second, third, bottom


@njit(forceinline=True)
def _compute_last_row(
    series: FloatArray,
    lanes: FloatArray,
    penalty: FloatArray,
    band: tuple[int, int, int],
    row: FloatArray,
) -> None:
    """Write to `row[j + 1]` the minimum cost of aligning `series` with `lanes[: j + 1]`.

    Cell (i, j) is visited if `-lower_bandwidth <= j - i <= upper_bandwidth`. Each lane's narrower
    band is encoded in `penalty[j - i + lower_bandwidth + _PENALTY_MARGIN]`: zero inside, infinite
    outside. From `-common_bandwidth` to `upper_bandwidth` all lanes are in band, and skipping the
    penalty there saves one operation in five.
    """
    lower_bandwidth, common_bandwidth, upper_bandwidth = band
    infinity = broadcast(np.inf)
    for j in range(len(row)):
        store(row, j, infinity)
    rows_per_pass = _MAX_ROWS_PER_PASS if has_full_width_registers() else _MAX_ROWS_PER_PASS - 1
    remainder_rows = len(series) % rows_per_pass
    for i in range(remainder_rows):
        first, value, left = max(0, i - lower_bandwidth), broadcast(series[i]), infinity
        diagonal = load(row, first) if i else broadcast(0.0)
        for j in range(first, min(len(lanes), i + upper_bandwidth + 1)):
            up = load(row, j + 1)
            left = _compute_cell(value, load(lanes, j), diagonal, up, left)
            left, diagonal = add(left, load(penalty, j - i + lower_bandwidth + _PENALTY_MARGIN)), up
            store(row, j + 1, left)
    for i in range(remainder_rows, len(series), rows_per_pass):
        first, last = (
            max(0, i - lower_bandwidth),
            min(len(lanes), i + upper_bandwidth + rows_per_pass),
        )
        inner_first = min(max(first, i + rows_per_pass - 1 - common_bandwidth), last)
        inner_last = max(min(last, i + upper_bandwidth + 1), inner_first)
        values = (
            broadcast(series[i]),
            broadcast(series[i + 1]),
            broadcast(series[i + 2]),
            broadcast(series[i + rows_per_pass - 1]),
        )
        cells = load(row, first) if i else broadcast(0.0), infinity, infinity, infinity, infinity
        for j in range(first, inner_first):
            cells = _compute_edge_column(
                values, cells, lanes, row, j, penalty, j - i + lower_bandwidth + _PENALTY_MARGIN
            )
        for j in range(inner_first, inner_last):
            cells = _compute_column(values, cells, lanes, row, j)
        for j in range(inner_last, last):
            cells = _compute_edge_column(
                values, cells, lanes, row, j, penalty, j - i + lower_bandwidth + _PENALTY_MARGIN
            )


@compile_kernel()
def compute_dtw_tile(
    long_values: FloatArray,
    long_offsets: IntArray,
    short_values: FloatArray,
    short_offsets: IntArray,
    radius: int,
    is_diagonal: bool,
) -> FloatArray:
    """Compute DTW distances `[long, short]` between two sets of packed series.

    Each set is sorted by length, and no short series is longer than a long one. If `is_diagonal`,
    the sets are the same and only the strict lower triangle is valid.
    """
    long_count, short_count = len(long_offsets) - 1, len(short_offsets) - 1
    tile = np.zeros((long_count, short_count))
    max_length = long_offsets[-1] - long_offsets[-2]
    penalty = np.zeros(
        (2 * min(radius, max_length) + max_length + 2 * _PENALTY_MARGIN + 1, LANE_COUNT)
    )
    lengths = np.zeros(LANE_COUNT, np.int64)
    for lane_start in range(0, short_count, LANE_COUNT):
        active_lanes = min(LANE_COUNT, short_count - lane_start)
        for lane in range(active_lanes):
            lengths[lane] = short_offsets[lane_start + lane + 1] - short_offsets[lane_start + lane]
        lanes = np.zeros((lengths[active_lanes - 1], LANE_COUNT))
        row = np.zeros((len(lanes) + 1, LANE_COUNT))
        for lane in range(active_lanes):
            for j in range(lengths[lane]):
                lanes[j, lane] = short_values[short_offsets[lane_start + lane] + j]
        penalty_length = 0
        for index in range(lane_start + 1 if is_diagonal else 0, long_count):
            series = long_values[long_offsets[index] : long_offsets[index + 1]]
            upper_bandwidth = min(radius, len(series))
            lower_bandwidth = upper_bandwidth + len(series) - lengths[0]
            common_bandwidth = upper_bandwidth + len(series) - lengths[active_lanes - 1]
            if len(series) != penalty_length:
                penalty_length = len(series)
                for offset in range(
                    -lower_bandwidth - _PENALTY_MARGIN, upper_bandwidth + _PENALTY_MARGIN + 1
                ):
                    for lane in range(LANE_COUNT):
                        is_in_band = (
                            lengths[lane] - len(series) - upper_bandwidth
                            <= offset
                            <= upper_bandwidth
                        )
                        penalty[offset + lower_bandwidth + _PENALTY_MARGIN, lane] = (
                            0.0 if is_in_band else np.inf
                        )
            _compute_last_row(
                series, lanes, penalty, (lower_bandwidth, common_bandwidth, upper_bandwidth), row
            )
            for lane in range(active_lanes):
                tile[index, lane_start + lane] = np.sqrt(row[lengths[lane], lane])
    return tile


@compile_kernel()
def scatter_tile(
    tile: FloatArray,
    rows: IntArray,
    columns: IntArray,
    is_diagonal: bool,
    series_count: int,
    out: FloatArray,
) -> None:
    """Write `tile` to `out`, which is a flattened square matrix or a condensed matrix."""
    is_square = len(out) == series_count * series_count
    for i in range(len(rows)):
        for j in range(i if is_diagonal else len(columns)):
            row, column = rows[i], columns[j]
            if is_square:
                out[row * series_count + column] = out[column * series_count + row] = tile[i, j]
            else:
                out[compute_condensed_index(row, column, series_count)] = tile[i, j]
