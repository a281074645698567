"""Simulated panels `[subject, time, variable]` with known clusters, and gross errors for them."""

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray


def simulate_factor_panel(
    cluster_sizes: tuple[int, ...], rng: np.random.Generator
) -> tuple[FloatArray, IntArray]:
    """Return a panel of 15 times and 6 variables, and its true labels.

    The variables load on one factor, whose level and slope differ by cluster.
    """
    labels, times = np.repeat(range(len(cluster_sizes)), cluster_sizes), np.linspace(-0.5, 0.5, 15)
    levels = 2.0 * labels + rng.normal(0, 0.25, len(labels))
    slopes = rng.uniform(-2, 2, len(cluster_sizes))[labels] + rng.normal(0, 0.25, len(labels))
    loadings = rng.uniform(0.5, 1, 6) * rng.choice([-1, 1], 6)
    panel = (levels[:, None] + np.outer(slopes, times))[:, :, None] * loadings
    panel += rng.normal(0, 0.25, (len(labels), 1, 6)) + rng.normal(0, 0.3, panel.shape)
    return (panel + 10) * 10 ** rng.uniform(-1, 3, 6), labels


def add_cell_outliers(panel: FloatArray, fraction: float, rng: np.random.Generator) -> FloatArray:
    """Shift `fraction` of the values by 5 to 15 SD, in either direction."""
    errors = rng.uniform(5, 15, panel.shape) * rng.choice([-1, 1], panel.shape)
    return panel + errors * panel.std(axis=(0, 1)) * (rng.random(panel.shape) < fraction)


def add_row_outliers(panel: FloatArray, fraction: float, rng: np.random.Generator) -> FloatArray:
    """Set all variables of `fraction` of the (subject, time) rows to about 8 SD above the mean."""
    outliers = rng.normal(8, 1, panel.shape) * panel.std(axis=(0, 1)) + panel.mean(axis=(0, 1))
    return np.where(rng.random((*panel.shape[:2], 1)) < fraction, outliers, panel)


def add_decimal_errors(panel: FloatArray, fraction: float, rng: np.random.Generator) -> FloatArray:
    """Multiply `fraction` of the values by 10."""
    return panel * np.where(rng.random(panel.shape) < fraction, 10, 1)
