"""Simulated curves of unequal length whose clusters differ in shape."""

from collections.abc import Callable

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray

# Maps a cluster label and times in [0, 1] to a noise-free curve.
type ShapeFamily = Callable[[int, FloatArray, np.random.Generator], FloatArray]


def _compute_peak(times: FloatArray, center: float, width: float) -> FloatArray:
    return np.exp(-(((times - center) / width) ** 2))


SHAPE_FAMILIES: dict[str, ShapeFamily] = {
    "One, two or three peaks, anywhere": lambda label, times, rng: sum(
        _compute_peak(times, center, 0.03) for center in rng.permutation(7)[: label + 1] / 8 + 0.12
    ),
    "An early, middle or late peak": lambda label, times, rng: _compute_peak(
        times, rng.normal(0.3 + 0.2 * label, 0.03), 0.08
    ),
    "Three rhythms, at any phase": lambda label, times, rng: np.sin(
        2 * np.pi * (rng.normal(3 + label, 0.15) * times + rng.random())
    ),
    "Sine, square or sawtooth, warped": lambda label, times, rng: (
        np.sin,
        lambda phase: 0.7 * np.sign(np.sin(phase)),
        lambda phase: 1.2 - 2.4 * (phase / (2 * np.pi) % 1),
    )[label](6 * np.pi * times ** rng.lognormal(0, 0.25)),
    "A ramp that bends up, down or not": lambda label, times, rng: (
        times + 0.8 * (label - 1) * np.maximum(times - rng.uniform(0.5, 0.7), 0)
    ),
}


def simulate_shapes(
    family: ShapeFamily, cluster_sizes: tuple[int, ...], seed: int
) -> tuple[FloatArray, IntArray]:
    """Return NaN-padded curves `[subject, time]` and their true labels.

    Each curve has 80 to 120 points, and Gaussian noise of 0.3 times its SD.
    """
    rng, labels = np.random.default_rng(seed), np.repeat(range(len(cluster_sizes)), cluster_sizes)
    curves = np.full((len(labels), 120), np.nan)
    for curve, label in zip(curves, labels, strict=True):
        values = family(label, np.linspace(0, 1, rng.integers(80, 121)), rng)
        curve[: len(values)] = rng.normal(values, 0.3 * values.std())
    return curves, labels
