"""Simulated cohorts whose subjects differ in level, with or without cluster structure.

A curve is a common shape, plus its subject's level, a half cosine of random amplitude and AR(1)
noise. Cluster centers are multiples of the within-cluster SD of the level.
"""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.validation.pipeline import validate_clusters
from tests.support.harness import make_table_analysis

type LevelSampler = Callable[[np.random.Generator, int], FloatArray]


def _make_mixture_sampler(*centers: float) -> LevelSampler:
    return lambda rng, count: rng.normal(np.resize(centers, count))


UNIMODAL_LEVELS: dict[str, LevelSampler] = {
    "Gaussian": lambda rng, count: rng.normal(size=count),
    "uniform": lambda rng, count: rng.uniform(0, 12**0.5, count),
    "exponential": lambda rng, count: rng.exponential(size=count),
    "log-normal": lambda rng, count: rng.lognormal(size=count) / 2,
}
CLUSTERED_LEVELS = {
    "two groups": _make_mixture_sampler(0, 6),
    "one in five": _make_mixture_sampler(6, 0, 0, 0, 0),
    "three groups": _make_mixture_sampler(0, 6, 12),
    "three, one small": _make_mixture_sampler(0, 0, 6, 12, 12),
    "five groups": _make_mixture_sampler(0, 6, 12, 18, 24),
}
# The numbers of variables and of time points for each method.
COHORT_DIMENSIONS = {"shape": (2, 40), "sparse": (1, 24), "robust": (4, 10)}


def simulate_level_cohort(
    sample_levels: LevelSampler, subject_count: int, method: str, seed: int
) -> pd.DataFrame:
    """Return a long table suited to `method`; for `sparse`, a random third of its rows.

    An odd `seed` doubles the noise.
    """
    rng, (variable_count, length) = np.random.default_rng(seed), COHORT_DIMENSIONS[method]
    times, levels = np.linspace(0, 1, length), sample_levels(rng, subject_count)
    noise_scale = 0.3 * (1 + seed % 2)
    columns = {
        "subject": np.arange(subject_count).repeat(length),
        "time": np.tile(np.arange(length), subject_count),
    }
    for variable in range(variable_count):
        trend = rng.normal(size=(subject_count, 1)) * np.cos(np.pi * times)
        ar_noise = lfilter([0.6], [1, -0.8], rng.normal(size=(subject_count, length)))
        means = 50 + 3 * np.sin(3 * times + variable) + levels[:, None]
        columns[f"v{variable}"] = (means + noise_scale * (trend + ar_noise)).ravel()
    return pd.DataFrame(columns).sample(frac=1 / 3 if method == "sparse" else 1, random_state=seed)


def count_verdicts(
    sample_levels: LevelSampler, subject_count: int, method: str, seeds: range
) -> Counter[str]:
    """Count each `ClusterStructure` value over one cohort per seed, with automatic settings."""
    counts = Counter[str]()
    with ThreadPoolExecutor(1) as executor:
        for seed in seeds:
            table = simulate_level_cohort(sample_levels, subject_count, method, seed)
            spec, context = make_table_analysis(table, executor, method=method)
            counts[str(validate_clusters(run_clustering(spec, context), context).structure)] += 1
    return counts
