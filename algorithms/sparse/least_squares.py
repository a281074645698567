"""Per-subject least squares on a basis: the first step of the filtering method."""

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

_SINGULARITY_TOLERANCE = 1e-12


def fit_subject_coefficients(statistics: SufficientStatistics) -> tuple[BoolArray, FloatArray]:
    """Return a mask of full-rank subjects, and their coefficients `[subject, variable, basis]`."""
    eigenvalues = np.linalg.eigvalsh(statistics.gram_matrices)
    full_rank_mask = (eigenvalues[..., 0] > _SINGULARITY_TOLERANCE * eigenvalues[..., -1]).all(
        axis=1
    )
    coefficients = np.linalg.solve(
        statistics.gram_matrices[full_rank_mask],
        statistics.cross_products[full_rank_mask, ..., None],
    )
    return np.asarray(full_rank_mask), np.asarray(coefficients[..., 0], dtype=float)
