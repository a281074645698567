"""Compares the speed of pairwise DTW with dtaidistance, aeon and augurs, and checks agreement.

Each library gets the same series. Times are the minimum CPU seconds of several interleaved runs.
"""

import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import augurs
import numpy as np
from aeon.distances import dtw_pairwise_distance
from dtaidistance import dtw as dtaidistance

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.dtw import compute_pairwise_distances
from curvekin.algorithms.parallel import get_cpu_count
from curvekin.algorithms.preprocessing.threshold_points import extract_threshold_points

REPEAT_COUNT = 3


def make_cases() -> dict[str, tuple[list[FloatArray], int | None]]:
    """Return the series and the window radius of each case, by name."""
    rng = np.random.default_rng(0)

    def simulate_walks(count: int, min_length: int, max_length: int) -> list[FloatArray]:
        lengths = rng.integers(min_length, max_length + 1, count)
        return [rng.normal(size=length).cumsum() for length in lengths]

    ramps = [np.linspace(-2, 2, len(walk)) + 0.15 * walk for walk in simulate_walks(600, 24, 48)]
    levels = extract_threshold_points(RaggedArray.from_series(ramps), 0.3).levels
    points = [levels[index] for index in range(len(levels))]
    name = f"600 x {levels.lengths.min()}-{levels.lengths.max()} threshold points"
    return {
        "300 x 128, full": (simulate_walks(300, 128, 128), None),
        "300 x 128, 10% window": (simulate_walks(300, 128, 128), 12),
        "100 x 400-600, full": (simulate_walks(100, 400, 600), None),
        "100 x 400-600, 10% window": (simulate_walks(100, 400, 600), 50),
        f"{name}, full": (points, None),
        f"{name}, radius 2": (points, 2),
    }


def make_runners(series: list[FloatArray], radius: int | None) -> dict[str, Callable[[], object]]:
    """Return a function for each library that computes the distance matrix on one core."""
    lengths = [len(values) for values in series]
    has_equal_lengths = len(set(lengths)) == 1
    aeon_series = np.array(series) if has_equal_lengths else [values[None] for values in series]
    window_fraction = None if radius is None else radius / float(np.mean(lengths))
    window = None if radius is None else radius + 1
    executor = ThreadPoolExecutor(1)
    return {
        "curvekin": lambda: compute_pairwise_distances(series, radius, executor=executor),
        "dtaidistance": lambda: dtaidistance.distance_matrix_fast(
            np.array(series) if has_equal_lengths else series, window=window, parallel=False
        ),
        "aeon": lambda: dtw_pairwise_distance(aeon_series, window=window_fraction),
        "augurs": lambda: augurs.Dtw(window=radius).distance_matrix(series),
    }


def time_with_clock(function: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    function()
    return clock() - start


def compare_libraries() -> None:
    """Print each library's time, and the largest difference from dtaidistance's distances."""
    print("| Series | Curvekin | dtaidistance | aeon | augurs | Speed-up | Max difference |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name, (series, radius) in make_cases().items():
        for warm_up in make_runners(series[:4], radius).values():
            warm_up()
        runs = make_runners(series, radius)
        max_difference = np.abs(np.subtract(runs["curvekin"](), runs["dtaidistance"]())).max()
        timings = [
            [time_with_clock(run, time.process_time) for run in runs.values()]
            for _ in range(REPEAT_COUNT)
        ]
        best = np.min(timings, axis=0)
        times = " | ".join(f"{1000 * seconds:,.0f} ms" for seconds in best)
        print(
            f"| {name} | {times} | {best[1:].min() / best[0]:.1f}x | {max_difference:.0e} |",
            flush=True,
        )


def measure_scaling() -> None:
    """Print the parallel speed-up and the memory overhead on 3,000 series."""
    series = list(np.random.default_rng(1).normal(size=(3000, 100)))
    executor = ThreadPoolExecutor(1)
    serial_seconds = time_with_clock(
        lambda: compute_pairwise_distances(series, 10, executor=executor), time.perf_counter
    )
    parallel_seconds = time_with_clock(
        lambda: compute_pairwise_distances(series, 10), time.perf_counter
    )
    tracemalloc.start()
    matrix = compute_pairwise_distances(series, 10)
    overhead_bytes = tracemalloc.get_traced_memory()[1] - matrix.nbytes
    speedup = serial_seconds / parallel_seconds
    print(f"\n3,000 x 100, 10% window: {speedup:.2f}x as fast on {get_cpu_count()} cores,")
    print(f"with {overhead_bytes / 1e6:.0f} MB beyond the matrix of {matrix.nbytes / 1e6:.0f} MB.")


if __name__ == "__main__":
    compare_libraries()
    measure_scaling()
