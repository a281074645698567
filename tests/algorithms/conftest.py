"""Simulated cohorts with missing values."""

import numpy as np
import pytest

from curvekin.algorithms.containers import Observations


@pytest.fixture(scope="session")
def make_observations():
    """Return a factory of two correlated sinusoidal variables and their unmasked values."""

    def simulate_observations(subjects=24, length=14, missing=0.3, irregular=False, seed=0):
        rng = np.random.default_rng(seed)
        subject_indices = np.repeat(np.arange(subjects), length)
        times = np.tile(np.arange(length, dtype=float), subjects)
        if irregular:
            times += rng.uniform(0, 0.9, len(times))
        level, amplitude = rng.normal(size=(2, subjects))[:, subject_indices]
        curve = level + (1 + amplitude) * np.sin(5 * times / length) + times / length
        true_values = np.column_stack([70 + 8 * curve, -curve])
        true_values += rng.normal(size=true_values.shape) * [1.5, 0.2]
        values = np.where(rng.random(true_values.shape) < missing, np.nan, true_values)
        return Observations(subject_indices, times, values), true_values

    return simulate_observations
