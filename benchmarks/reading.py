"""Times the readers beside `pandas.read_csv`, in CPU seconds.

python -m benchmarks.reading [--people 100] [--tests DIRECTORY]
"""

import argparse
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.registry import read_file
from curvekin.cohort.io.sources import collect_files, unpack_uploads
from curvekin.cohort.merge.pipeline import merge_files
from curvekin.cohort.model import SECONDS_PER_DAY, Cohort
from tests.support.harness import measure_cpu_seconds

_REPEAT_COUNT = 5


def simulate_vitals(subject_count: int, name_prefix: str = "p") -> pd.DataFrame:
    """Return one day of four vital signs, sampled once per second."""
    rng, row_count = np.random.default_rng(0), subject_count * SECONDS_PER_DAY
    table = {
        "subject": np.repeat(
            [f"{name_prefix}{number:03}" for number in range(subject_count)], SECONDS_PER_DAY
        ),
        "time": np.tile(np.arange(SECONDS_PER_DAY), subject_count),
        "hr": rng.integers(50, 120, row_count),
        "spo2": rng.integers(90, 100, row_count),
        "temp": rng.normal(36.8, 0.4, row_count).round(1),
        "resp": rng.integers(10, 25, row_count),
    }
    return pd.DataFrame(table)


def read_cohort(uploads: list[tuple[str, bytes]]) -> Cohort:
    """Parse and merge `uploads`, or exit if none is readable."""
    merged = merge_files(
        [table for file in unpack_uploads(uploads) for table in read_file(file, ReadOptions())]
    )
    if merged.cohort is None:
        raise SystemExit(f"Nothing was read: {merged.files[0].diagnostics}")
    return merged.cohort


def measure_median_seconds(*tasks: Callable[[], object]) -> list[float]:
    """Return each task's median CPU time. Runs are interleaved, so load affects all equally."""
    return np.median(
        [list(map(measure_cpu_seconds, tasks)) for _ in range(_REPEAT_COUNT)], axis=0
    ).tolist()


def compare_with_pandas(title: str, table: bytes, encoding: str) -> None:
    """Print the time to read the CSV `table`, and its ratio to that of `pandas.read_csv`."""
    seconds, pandas_seconds = measure_median_seconds(
        lambda: read_cohort([("vitals.csv", table)]),
        lambda: pd.read_csv(io.BytesIO(table), encoding=encoding),
    )
    ratio = seconds / pandas_seconds
    print(f"{title}, {len(table) / 1e6:.0f} MB: {seconds:.2f} s, {ratio:.2f} times pandas")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--tests", type=Path, help="a directory of exercise tests")
    arguments = parser.parse_args()
    plain, chinese = simulate_vitals(arguments.people), simulate_vitals(arguments.people, "老人")
    for title, rows, encoding in (
        ("Plain", plain, "utf-8"),
        ("Ordered by time", plain.sort_values("time", kind="stable"), "utf-8"),
        ("Chinese names", chinese, "utf-8"),
        ("Chinese names in GBK", chinese, "gbk"),
    ):
        compare_with_pandas(title, rows.to_csv(index=False).encode(encoding), encoding)
    if arguments.tests:
        uploads = [(name, path.read_bytes()) for name, path in collect_files([arguments.tests])]
        [seconds] = measure_median_seconds(lambda: read_cohort(uploads))
        print(f"{len(read_cohort(uploads).subjects)} tests: {seconds:.2f} s")


if __name__ == "__main__":
    main()
