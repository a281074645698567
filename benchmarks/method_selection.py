"""Compares the accuracy of `sparse`, `pace` and `auto` on simulated curves, by noise level."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from benchmarks.sparse_model import make_curve_analysis
from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.sparse.simulation import LABELS, TIMES
from curvekin.analyses.clustering.pipeline import run_clustering
from tests.support.harness import score_labels

TRUE_LABELS = np.arange(len(LABELS)) % 2
METHODS = ("sparse", "pace", "auto")


def simulate_families(rng: np.random.Generator) -> list[FloatArray]:
    """Simulate two clusters each of maturation, drug level, tumor growth, a cycle and a spurt."""

    def sample(mean: float | FloatArray, std: float) -> FloatArray:
        return rng.normal(mean, std, len(TRUE_LABELS))[:, None]

    t = TIMES
    elimination_rate = np.exp(sample(0.7 + 0.6 * TRUE_LABELS, 0.15))
    absorption_rate = np.exp(sample(2.8, 0.2))
    spurt = sample(0.5, 0.08) / (
        1 + np.exp(-sample(25, 3) * (t - sample(0.55 + 0.15 * TRUE_LABELS, 0.05)))
    )
    return [
        sample(1, 0.08)
        / (1 + np.exp(-sample(10, 1) * (t - sample(0.42 + 0.14 * TRUE_LABELS, 0.04)))),
        np.exp(sample(0, 0.15)) * (np.exp(-t * elimination_rate) - np.exp(-t * absorption_rate)),
        sample(1 + 0.3 * TRUE_LABELS, 0.09) * np.exp(-sample(4, 0.5) * np.exp(-sample(5, 0.6) * t)),
        sample(1, 0.2) * np.sin(6 * t + sample(0.8 * TRUE_LABELS, 0.22)) + sample(0, 0.3),
        sample(3, 0.15) * t + sample(0, 0.1) + spurt,
    ]


def main() -> None:
    rng, rows = np.random.default_rng(41), []
    with ThreadPoolExecutor(1) as executor:
        for curves in (curves for _ in range(6) for curves in simulate_families(rng)):
            for noise in (0.02, 0.1, 0.3):
                table = rng.normal(curves, noise * curves.std())
                table[rng.random(table.shape) < 0.7] = np.nan
                scores = []
                for method in METHODS:
                    spec, context = make_curve_analysis(table, executor, method=method, k=2)
                    labels = run_clustering(spec, context, evaluate_all_k=False).labels
                    scores.append(score_labels(TRUE_LABELS, labels))
                rows.append([noise, *scores])
    for noise, means in pd.DataFrame(rows).groupby(0).mean().iterrows():
        print(f"| {noise:.0%} | " + " | ".join(f"{mean:.2f}" for mean in means) + " |")


if __name__ == "__main__":
    main()
