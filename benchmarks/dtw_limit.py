"""Compares the throughput of the DTW kernel with the peak of this processor's vector units.

The peak is measured on a cell's four operations, with no memory access or dependency stall. The
clock rate is derived from a chain of dependent integer multiplications (3 cycles each on x86).
"""

import time
from collections.abc import Callable

import numpy as np
from numba import njit

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.distances.dtw_kernel import compute_dtw_tile
from curvekin.algorithms.simd import (
    LANE_COUNT,
    add_squared_difference,
    has_full_width_registers,
    load,
    minimum,
    store,
)

_REPEAT_COUNT = 40
_STEP_COUNT = 200_000
_CYCLES_PER_MULTIPLICATION = 3
_CASES = {
    "128 points, full": (32, 128, 128, 128),
    "128 points, 10% window": (64, 128, 128, 12),
    "400–600 points, full": (24, 400, 600, 600),
    "400–600 points, 10% window": (24, 400, 600, 50),
    "10–32 points, radius 2": (256, 10, 32, 2),
}


@njit
def _multiply_serially(number: int, steps: int) -> int:
    for _ in range(steps):
        number *= number
    return number


@njit
def _update_cell(x: FloatArray, y: FloatArray, cost: FloatArray) -> FloatArray:
    return add_squared_difference(cost, x, minimum(minimum(cost, x), y))


@njit
def _update_independent_cells(table: FloatArray, steps: int) -> int:
    """Return the number of cells updated.

    With narrow registers each chain spans several of them, so half as many chains are run.
    """
    x, y, a, b, c = load(table, 0), load(table, 1), load(table, 2), load(table, 3), load(table, 4)
    d, e, f, g = load(table, 5), load(table, 6), load(table, 7), load(table, 8)
    h, i, j = load(table, 9), load(table, 10), load(table, 11)
    for _ in range(steps):
        a, b, c = _update_cell(x, y, a), _update_cell(x, y, b), _update_cell(x, y, c)
        d, e = _update_cell(x, y, d), _update_cell(x, y, e)
        if has_full_width_registers():
            f, g, h = _update_cell(x, y, f), _update_cell(x, y, g), _update_cell(x, y, h)
            i, j = _update_cell(x, y, i), _update_cell(x, y, j)
    for row, chain in enumerate((a, b, c, d, e, f, g, h, i, j)):
        store(table, row + 2, chain)
    return steps * LANE_COUNT * (10 if has_full_width_registers() else 5)


def _measure_min_seconds(function: Callable[..., object], *arguments: object) -> float:
    seconds = []
    for _ in range(_REPEAT_COUNT):
        start = time.thread_time()
        function(*arguments)
        seconds.append(time.thread_time() - start)
    return min(seconds)


def _count_band_cells(long: int, short: int, radius: int) -> int:
    rows = np.arange(long)
    first, last = np.maximum(rows - radius - long + short, 0), np.minimum(rows + radius + 1, short)
    return int((last - first).sum())


def main() -> None:
    clock_hz = (
        _CYCLES_PER_MULTIPLICATION
        * _STEP_COUNT
        / _measure_min_seconds(_multiply_serially, 3, _STEP_COUNT)
    )
    ones = np.ones((12, LANE_COUNT))
    limit = (
        _update_independent_cells(ones, _STEP_COUNT)
        / _measure_min_seconds(_update_independent_cells, ones, _STEP_COUNT)
        / clock_hz
    )
    print(f"At {clock_hz / 1e9:.2f} GHz, the limit is {limit:.2f} cells a cycle.\n")
    print("| Series | Cells a cycle | Of the limit |\n| --- | --- | --- |")
    rng = np.random.default_rng(0)
    for name, (count, min_length, max_length, radius) in _CASES.items():
        lengths = np.sort(rng.integers(min_length, max_length + 1, 2 * count))
        short, long = (
            RaggedArray.from_series([rng.normal(size=length).cumsum() for length in half])
            for half in np.split(lengths, 2)
        )
        cells = sum(_count_band_cells(a, b, radius) for a in long.lengths for b in short.lengths)
        tile = long.values, long.offsets, short.values, short.offsets, radius, False
        rate = cells / _measure_min_seconds(compute_dtw_tile, *tile) / clock_hz
        print(f"| {name} | {rate:.2f} | {rate / limit:.0%} |")


if __name__ == "__main__":
    main()
