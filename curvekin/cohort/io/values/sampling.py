"""Reproducible subsampling of long columns, for format and unit detection."""

import numpy as np

from curvekin.algorithms._typing import IntArray


def sample_indices(population_size: int, max_size: int) -> IntArray:
    """Return all indices, or a seeded random sample of `max_size`, with replacement.

    A fixed stride would be biased by rows that cycle through subjects or variables.
    """
    if population_size <= max_size:
        return np.arange(population_size)
    return np.random.default_rng(0).integers(population_size, size=max_size)
