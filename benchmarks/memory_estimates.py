"""Compares the memory that tasks reserve on a shared server with their measured peaks."""

import multiprocessing
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.limits import use_memory_guard
from tests.support.harness import open_file_analysis

# File extension, subject count, curve length, missing fraction and method (None: load only)
CASES = [
    ("csv", 1000, 2000, 0, None),
    ("xlsx", 200, 1000, 0, None),
    ("csv", 4000, 20, 0, "shape"),
    ("csv", 500, 2000, 0, "raw"),
    ("csv", 500, 200, 0.3, "shape"),
    ("csv", 2000, 200, 0.7, "sparse"),
    ("csv", 3000, 12, 0, "robust"),
    ("csv", 1500, 20, 0, "consensus"),
]


def write_cohort(path: Path, subject_count: int, length: int, missing_fraction: float) -> None:
    """Write a simulated cohort of three variables, as CSV or Excel according to the suffix."""
    rng = np.random.default_rng(0)
    subject_indices, times = np.divmod(np.arange(subject_count * length), length)
    table = pd.DataFrame({"subject": subject_indices, "time": times})
    for name in ("lift", "drift", "sway"):
        means = 5 * (subject_indices % 3) * np.sin(4 * times / length)
        values = means + rng.normal(size=len(times))
        table[name] = np.where(rng.random(len(times)) < missing_fraction, np.nan, values.round(1))
    (table.to_csv if path.suffix == ".csv" else table.to_excel)(path, index=False)


def measure_memory(warmup_path: Path, path: Path, method: str | None) -> tuple[float, float]:
    """Return the largest reservation and the RSS growth, in MB. `warmup_path` loads the kernels."""

    def run_task(file: Path) -> None:
        with open_file_analysis([file], Settings.parse({"method": method, "k": 3})) as analysis:
            run_clustering(*analysis) if method else load_cohort(*analysis)

    def sample_rss() -> None:
        while not stop_event.wait(0.002):
            rss_samples.append(psutil.Process().memory_info().rss)

    run_task(warmup_path)
    reservations, rss_samples, stop_event = (
        [0.0],
        [psutil.Process().memory_info().rss],
        threading.Event(),
    )
    threading.Thread(target=sample_rss, daemon=True).start()
    with use_memory_guard(reservations.append):
        run_task(path)
    stop_event.set()
    return max(reservations) / 1e6, (max(rss_samples) - rss_samples[0]) / 1e6


def main() -> None:
    print("| File | Subjects × points | Missing | Task | Reserved | Peak |\n" + "| --- " * 6 + "|")
    for extension, subject_count, length, missing_fraction, method in CASES:
        with (
            tempfile.TemporaryDirectory() as directory,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
        ):
            write_cohort(
                warmup_path := Path(directory) / f"small.{extension}", 30, 30, missing_fraction
            )
            write_cohort(
                path := Path(directory) / f"large.{extension}",
                subject_count,
                length,
                missing_fraction,
            )
            reserved, peak = executor.submit(measure_memory, warmup_path, path, method).result()
        size = f"{subject_count:,} × {length:,}"
        case = f"| {extension} | {size} | {missing_fraction:.0%} | {method or 'reading'} |"
        print(case, f"{reserved:.0f} MB | {peak:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
