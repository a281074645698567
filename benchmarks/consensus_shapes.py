"""Compares the accuracy and speed of `consensus` with `shape`, Euclidean Ward and k-Shape.

python -m benchmarks.consensus_shapes             UCR sets in CURVEKIN_TEST_DATA; needs tslearn
python -m benchmarks.consensus_shapes simulated   simulated shapes
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.robust_panels import make_panel_analysis
from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.consensus_views import resample_series
from curvekin.algorithms.cluster.hierarchy import build_ward_tree
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.preprocessing.scaling import fit_subject_scaler
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from tests.support.harness import score_labels, time_call
from tests.support.reference_data import get_data_directory, load_ucr_datasets
from tests.support.shape_simulation import SHAPE_FAMILIES, simulate_shapes

CONFIGURATIONS = {
    "consensus": {"method": "consensus"},
    "consensus, automatic K": {"method": "consensus", "k": None},
    "shape": {"method": "shape", "keep_all": True},
    "shape as published": {
        "method": "shape",
        "points": "published",
        "epsilon": 0.05,
        "keep_all": True,
    },
}
_RUN_COUNT = 10


def resample_and_standardize(table: FloatArray) -> FloatArray:
    """Return standardized curves of equal length, which Euclidean distance and k-Shape require."""
    series = RaggedArray.from_table(table)
    length = int(np.median(series.lengths))
    resampled = resample_series(series, np.full(len(table), length)).values.reshape(-1, length)
    return fit_subject_scaler(resampled).transform(resampled)


def run_configurations(
    table: FloatArray, true_labels: IntArray, executor: Executor
) -> Iterator[tuple[IntArray, float]]:
    """Yield the labels and CPU seconds of each configuration, and then of Euclidean Ward.

    The times exclude preprocessing, and each run starts with an empty cache.
    """
    k = int(true_labels.max()) + 1
    for settings in CONFIGURATIONS.values():
        all_settings = {"scale": "subject", "k": k, **settings}
        spec, context = make_panel_analysis(table[:, :, None], executor, **all_settings)
        clustering, seconds = time_call(
            run_clustering, spec, context, preprocess_cohort(spec, context)
        )
        yield clustering.labels, seconds
    yield time_call(
        lambda: build_ward_tree(pdist(resample_and_standardize(table)), np.zeros(len(table))).cut(k)
    )


def run_k_shape(table: FloatArray, true_labels: IntArray) -> tuple[IntArray, float]:
    """Return the labels and CPU seconds of tslearn's k-Shape."""
    from tslearn.clustering import KShape

    model = KShape(int(true_labels.max()) + 1, random_state=0)
    return time_call(model.fit_predict, resample_and_standardize(table)[:, :, None])


def print_row(title: str, numbers: FloatArray) -> None:
    print(f"| {title} |" + "".join(f" {number:.2f} |" for number in numbers), flush=True)


def measure_ucr_datasets(executor: Executor) -> None:
    """Print the adjusted Rand indices and CPU seconds on each UCR data set."""
    print(
        "| Set",
        *CONFIGURATIONS,
        "Euclidean Ward",
        "k-Shape",
        "consensus s",
        "k-Shape s |",
        sep=" | ",
    )
    warm_up = simulate_shapes(SHAPE_FAMILIES["An early, middle or late peak"], (5, 5), 0)
    list(run_configurations(*warm_up, executor))
    run_k_shape(*warm_up)
    rows = []
    for name, (observations, true_labels) in load_ucr_datasets(get_data_directory()).items():
        table = observations.values.reshape(len(true_labels), -1)
        results = [
            *run_configurations(table, true_labels, executor),
            run_k_shape(table, true_labels),
        ]
        scores = [score_labels(true_labels, labels) for labels, _ in results]
        rows.append([*scores, results[0][1], results[-1][1]])
        print_row(name, rows[-1])
    for title, subset in (("Odd rows", rows[::2]), ("Even rows", rows[1::2]), ("All", rows)):
        print_row(f"{title}, mean", np.mean(subset, axis=0))


def measure_simulated_datasets(executor: Executor) -> None:
    """Print the mean adjusted Rand indices on each family of simulated shapes."""
    print("| Curves", *CONFIGURATIONS, "Euclidean Ward |", sep=" | ")
    for sizes in ((30, 30, 30), (60, 20, 10)):
        for name, family in SHAPE_FAMILIES.items():
            scores = [
                [
                    score_labels(true_labels, labels)
                    for labels, _ in run_configurations(table, true_labels, executor)
                ]
                for table, true_labels in (
                    simulate_shapes(family, sizes, seed) for seed in range(_RUN_COUNT)
                )
            ]
            print_row(f"{name} {sizes}", np.mean(scores, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="?", choices=["simulated"])
    measure = measure_simulated_datasets if parser.parse_args().sets else measure_ucr_datasets
    with ThreadPoolExecutor(1) as main_executor:
        measure(main_executor)
