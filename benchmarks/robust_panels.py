"""Measures the robust method on simulated panels with known groups and gross errors.

python -m benchmarks.robust_panels [RUNS]
"""

import argparse
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.robust.comparison import compare_with_classical
from curvekin.analyses.spec import AnalysisSpec
from tests.support.harness import make_table_analysis, score_clustering
from tests.support.panel_simulation import (
    add_cell_outliers,
    add_decimal_errors,
    add_row_outliers,
    simulate_factor_panel,
)

PERCENTS = (0, 2, 5, 10, 15, 20)
Contaminator = Callable[[FloatArray, float, np.random.Generator], FloatArray]


def simulate_profile_panel(
    sizes: tuple[int, ...], rng: np.random.Generator
) -> tuple[FloatArray, IntArray]:
    """Simulate clusters with their own level and slope per variable, which no one factor fits."""
    true_labels, times = np.repeat(range(len(sizes)), sizes), np.linspace(-0.5, 0.5, 15)[:, None]
    levels, slopes = rng.normal(0, 1.5, (2, len(sizes), 1, 6))[:, true_labels]
    return rng.normal(rng.normal(levels + 20, 0.3) + slopes * times, 0.3), true_labels


def make_panel_analysis(
    table: FloatArray, executor: Executor, **settings: object
) -> tuple[AnalysisSpec, ExecutionContext]:
    """Return the spec and context of `table[subject, time, variable]`, with numbered subjects."""
    subject_indices, times = np.nonzero(~np.isnan(table).all(axis=2))
    columns = {f"v{index}": column for index, column in enumerate(table[subject_indices, times].T)}
    return make_table_analysis(
        pd.DataFrame({"subject": subject_indices, "time": times, **columns}), executor, **settings
    )


def score_defaults(table: FloatArray, true_labels: IntArray, executor: Executor) -> list[float]:
    """Return the adjusted Rand index of the default method, with automatic and with true K."""
    spec, context = make_panel_analysis(table, executor)
    true_k_spec = replace(spec, settings=replace(spec.settings, k=int(true_labels.max()) + 1))
    return [
        score_clustering(true_labels, run_clustering(variant, context))
        for variant in (spec, true_k_spec)
    ]


def score_variants(table: FloatArray, true_labels: IntArray, executor: Executor) -> list[float]:
    """Return the adjusted Rand index for the defaults, true K, published fits and classical fit."""
    spec, context = make_panel_analysis(table, executor, method="robust")

    def cluster_with(**changes: object) -> ClusteringResult:
        return run_clustering(replace(spec, settings=replace(spec.settings, **changes)), context)

    true_k = {"k": int(true_labels.max()) + 1, "keep_all": True}
    published = {"outliers": "published", "window": 100, **true_k}
    clustering = cluster_with(**true_k)
    clusterings = (
        cluster_with(),
        clustering,
        *(cluster_with(fit=fit, **published) for fit in ("pooled", "time", "subject")),
    )
    return [
        *(score_clustering(true_labels, variant) for variant in clusterings),
        score_clustering(
            true_labels, clustering, compare_with_classical(clustering, clustering.model).labels
        ),
    ]


def main(run_count: int, executor: Executor) -> None:
    def format_scores(
        score_panel: Callable,
        simulate: Callable,
        sizes: tuple[int, ...],
        contaminate: Contaminator,
        percent: int,
    ) -> str:
        scores = []
        for run in range(run_count):
            rng = np.random.default_rng([2027, run])
            table, true_labels = simulate(sizes, rng)
            scores.append(
                score_panel(contaminate(table, percent / 100, rng), true_labels, executor)
            )
        return "".join(f" {score:.2f} |" for score in np.mean(scores, axis=0))

    print("At 5%, with automatic and true K | cell outliers | row outliers | decimal errors")
    for name, simulate in (("factor", simulate_factor_panel), ("profiles", simulate_profile_panel)):
        for sizes in ((10, 10, 10), (25, 5), (20, 20, 20, 20)):
            contaminators = add_cell_outliers, add_row_outliers, add_decimal_errors
            row = "".join(
                format_scores(score_defaults, simulate, sizes, contaminate, 5)
                for contaminate in contaminators
            )
            print(f"| {name} {sizes} |{row}", flush=True)
    print("Errors | defaults | true K | published: pooled | time | subject | classical")
    for percent in PERCENTS:
        row = format_scores(
            score_variants, simulate_factor_panel, (15, 10, 5), add_cell_outliers, percent
        )
        print(f"| {percent}% |{row}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=int, default=20)
    with ThreadPoolExecutor(1) as main_executor:
        main(parser.parse_args().runs, main_executor)
