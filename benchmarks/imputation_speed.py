"""Measures the imputers' CPU seconds on one core, and compares the forests with other tools.

R's missForest is included if the argument is the path of an `Rscript` that has it installed.
"""

import argparse
import subprocess
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation import evaluation
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.random_forest import RankedPredictors
from curvekin.analyses.imputation.dispatch import impute_observations
from curvekin.analyses.imputation.registry import IMPUTERS
from tests.support.harness import measure_cpu_seconds

R_PROGRAM = """
cells <- as.matrix(read.table(file("stdin")))
for (backend in c("ranger", "randomForest")) {
  set.seed(1)
  timing <- system.time(missForest::missForest(cells, ntree = 100, backend = backend))
  cat(backend, timing[["user.self"]] + timing[["sys.self"]], "\\n")
}
"""


def measure_min_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    return min(measure_cpu_seconds(function) for _ in range(repeat_count))


def simulate_cohort(
    subject_count: int, time_count: int, variable_count: int = 1, missing_rate: float = 0.25
) -> Observations:
    """Return incomplete observations whose variables are correlated with the first."""
    parts = [
        evaluation.simulate_observations(
            evaluation.SimulationDesign(subject_count, time_count), seed
        )[0]
        for seed in range(variable_count)
    ]
    observations = parts[0].replace_values(
        np.hstack([part.values for part in parts]) + parts[0].values
    )
    return observations.mask_cells(
        evaluation.sample_removed_cells(observations, missing_rate, 0, in_runs=False)
    )


def compare_forests(rscript: str | None) -> None:
    """Print each imputer's time, and compare the forest with scikit-learn's and R's."""
    observations = simulate_cohort(50, 100)
    timings = {
        name: measure_min_seconds(partial(impute_observations, observations, name), 3)
        for name in IMPUTERS
    }
    print(
        "50 x 100, 25% missing:",
        ", ".join(f"{name} {seconds:.2f}" for name, seconds in timings.items()),
    )

    cells = observations.values.reshape(50, 100)
    is_observed, imputed = ~np.isnan(cells[:, 0]), np.nan_to_num(cells)
    forest = RandomForestRegressor(max_features="sqrt", min_samples_split=6)
    peer_seconds = measure_min_seconds(
        lambda: forest.fit(imputed[is_observed, 1:], imputed[is_observed, 0]).predict(
            imputed[~is_observed, 1:]
        ),
        3,
    )
    forest_seconds = measure_min_seconds(
        partial(
            RankedPredictors(imputed.T).impute_column,
            0,
            is_observed,
            np.random.default_rng(0),
            ImputationOptions(),
        ),
        3,
    )
    print(f"one forest: {1e3 * forest_seconds:.2f} ms, scikit-learn {1e3 * peer_seconds:.0f} ms")
    if rscript:
        table = "\n".join(" ".join(map(str, row)) for row in cells).replace("nan", "NA")
        process = subprocess.run(
            [rscript, "-e", R_PROGRAM], input=table, text=True, capture_output=True, check=True
        )
        for backend, peer_seconds in map(str.split, process.stdout.splitlines()):
            ratios = (
                f"{float(peer_seconds) / timings[name]:.0f}x {name}"
                for name in ("missforest", "cmfp")
            )
            print(f"R's missForest with {backend}: {peer_seconds} s,", ", ".join(ratios))


def measure_scaling() -> None:
    """Print the times of `gp` and `auto` for several cohort sizes."""
    for shape in [(50, 100), (500, 100), (5_000, 100), (50_000, 100), (52, 60, 4, 0.7),
                  (300, 48, 5), (2_000, 60, 4, 0.7), (20, 3_000, 2), (72, 40, 20)]:  # fmt: skip
        observations = simulate_cohort(*shape)
        timings = (
            f"{name} {measure_min_seconds(partial(impute_observations, observations, name)):.2f}"
            for name in ("gp", "auto")
        )
        print(shape, ", ".join(timings), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rscript", nargs="?")
    rscript = parser.parse_args().rscript
    impute_observations(simulate_cohort(10, 10), "auto")
    compare_forests(rscript)
    measure_scaling()
