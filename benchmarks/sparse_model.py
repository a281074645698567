"""Measures the sparse model's accuracy and speed on fresh simulations.

python -m benchmarks.sparse_model            accuracy, speed and scaling
python -m benchmarks.sparse_model study      the feasibility study at 1,000 repeats
"""

import argparse
import tracemalloc
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model import SparseMixture, compute_posterior
from curvekin.algorithms.sparse.model_search import (
    ModelSearchOptions,
    fit_best_model,
    fit_pooled_model,
)
from curvekin.algorithms.sparse.simulation import (
    BASIS,
    LABELS,
    PAPER_SEPARATION,
    SMALL_SEPARATION,
    TIMES,
    simulate_curves,
)
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.sparse.feasibility import DESIGNS, run_feasibility_study
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import EXAMPLE_SETTINGS, AnalysisSpec
from tests.support.harness import (
    make_context,
    make_table_analysis,
    measure_cpu_seconds,
    score_labels,
)


def make_curve_analysis(
    table: FloatArray, executor: Executor, **settings: object
) -> tuple[AnalysisSpec, ExecutionContext]:
    """Return the spec and context of the curves `table[subject, time]`, observed at `TIMES`."""
    subject_indices, time_indices = np.nonzero(~np.isnan(table))
    rows = pd.DataFrame(
        {
            "subject": subject_indices,
            "time": TIMES[time_indices],
            "value": table[subject_indices, time_indices],
        }
    )
    return make_table_analysis(rows, executor, **settings)


def fit_three_clusters(table: FloatArray) -> None:
    """Fit the sparse model once, at K = 3."""
    standardized = (table - np.nanmean(table)) / np.nanstd(table)
    statistics = SufficientStatistics.from_observations(
        Observations.from_table(TIMES, standardized), BASIS
    )
    pooled = SingleClusterFit.from_fit(fit_pooled_model(statistics, heavy_tails=True))
    fit_best_model(statistics, pooled, fit_kmeans(pooled.coefficients, 3, 0), ModelSearchOptions())


def measure_accuracy(executor: Executor, rng: np.random.Generator) -> None:
    """Print the adjusted Rand index on overlapping clusters, and how often K is recovered."""
    means = np.outer([-SMALL_SEPARATION, 0, SMALL_SEPARATION], np.ones(10))
    true_model = SparseMixture.from_shared_covariance(
        np.bincount(LABELS) / 100, means, 5 * np.eye(10), np.ones(1)
    )
    scores = []
    for table in (simulate_curves(SMALL_SEPARATION, 0.7, rng) for _ in range(30)):
        interpolated = [np.interp(TIMES, TIMES[~np.isnan(y)], y[~np.isnan(y)]) for y in table]
        oracle_posterior = compute_posterior(
            SufficientStatistics.from_observations(Observations.from_table(TIMES, table), BASIS),
            true_model,
        )
        labelings = (
            run_clustering(*make_curve_analysis(table, executor, k=3), evaluate_all_k=False).labels,
            oracle_posterior.memberships.argmax(axis=0),
            fit_kmeans(np.array(interpolated), 3, 0),
        )
        scores.append([score_labels(LABELS, labels) for labels in labelings])
    template = "Overlapping groups, ARI: model {:.3f}, true parameters {:.3f}, interpolation {:.3f}"
    print(template.format(*np.mean(scores, axis=0)))
    selected_ks = [
        run_clustering(
            *make_curve_analysis(simulate_curves(PAPER_SEPARATION, 0.7, rng), executor)
        ).k
        for _ in range(50)
    ]
    print(f"The paper's simulation at 70% missing: K = 3 in {selected_ks.count(3)} of 50 runs")


def measure_speed(executor: Executor, rng: np.random.Generator) -> None:
    """Print the time and memory of one fit and of a whole analysis, by cohort size."""
    fits = [
        measure_cpu_seconds(fit_three_clusters, simulate_curves(PAPER_SEPARATION, 0.7, rng))
        for _ in range(20)
    ]
    print(f"One fit of 100 × 60: median {np.median(fits):.3f} CPU s, slowest {max(fits):.3f}")
    example = AnalysisSpec(example="vitals", settings=Settings.parse(EXAMPLE_SETTINGS["vitals"]))
    context = make_context(executor)
    print(f"The zongqi analysis: {measure_cpu_seconds(run_clustering, example, context):.2f} CPU s")
    changed_spec = replace(example, settings=replace(example.settings, k=5))
    cached_context = replace(context, cached_only=True)
    print(
        f"Moving K: {measure_cpu_seconds(run_clustering, changed_spec, cached_context):.3f} CPU s"
    )
    print("\n| Subjects | One fit, CPU s | Its peak MB | Whole analysis, CPU s |")
    print("| --- " * 4 + "|")
    for count in (200, 2_000, 5_000, 10_000, 20_000):
        table = np.vstack(
            [simulate_curves(PAPER_SEPARATION, 0.7, rng) for _ in range(count // 100)]
        )
        spec, context = make_curve_analysis(table, executor, method="sparse")
        preprocess_cohort(spec, context)
        seconds = (
            measure_cpu_seconds(fit_three_clusters, table),
            measure_cpu_seconds(run_clustering, spec, context),
        )
        tracemalloc.start()
        fit_three_clusters(table)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"| {count:,} | {seconds[0]:.2f} | {peak:.0f} | {seconds[1]:.2f} |", flush=True)


def print_feasibility_study() -> None:
    """Print each design's feasibility study, at 1,000 replicates."""
    with ProcessPoolExecutor() as executor:
        for design in DESIGNS:
            print(f"\n{design}")
            for percent, cells in run_feasibility_study(
                design, 1000, make_context(executor)
            ).items():
                texts = (
                    f"{cell.ran:.1%}, {cell.accuracy:.2f}" if cell.ran else "0%"
                    for cell in cells.values()
                )
                print(f"| {percent}% | {' | '.join(texts)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["study"])
    if parser.parse_args().part:
        print_feasibility_study()
    else:
        with ThreadPoolExecutor(1) as main_executor:
            generator = np.random.default_rng(2027)
            measure_accuracy(main_executor, generator)
            measure_speed(main_executor, generator)
