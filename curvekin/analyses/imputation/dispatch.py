"""Imputation of `Observations` by the name of a registered imputer, or by `auto`."""

from functools import partial
from pkgutil import resolve_name

# `limit_blas_threads` controls only the BLAS libraries that are loaded at its first call.
import scipy.linalg  # noqa: F401

from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import (
    ImputationFunction,
    ImputationOptions,
    ImputationResult,
    Imputer,
)
from curvekin.algorithms.imputation.preprocessing import impute_in_canonical_order, run_imputer
from curvekin.algorithms.imputation.selection import impute_auto
from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.analyses.settings.fields import AUTO


def load_imputer(method: str) -> Imputer:
    """Import and return the imputer registered as `method`."""
    imputer: Imputer = resolve_name(IMPUTERS[method].entry_point)
    return imputer


def build_imputation_function(method: str) -> ImputationFunction:
    """Return `method`, a key of `IMPUTERS` or `auto`, wrapped in the shared preprocessing."""
    impute = (
        partial(impute_auto, {name: load_imputer(name) for name in IMPUTERS})
        if method == AUTO
        else partial(run_imputer, method, load_imputer(method))
    )

    def impute_with_preprocessing(
        observations: Observations, options: ImputationOptions
    ) -> ImputationResult:
        with limit_blas_threads():
            return impute_in_canonical_order(impute, observations, options)

    return impute_with_preprocessing


def impute_observations(
    observations: Observations, method: str, options: ImputationOptions | None = None
) -> ImputationResult:
    """Impute every missing cell with `method`. A variable with no observations stays NaN.

    >>> import numpy as np
    >>> incomplete = Observations.from_table(np.array([0.0, 1, 4]), np.array([[2, np.nan, 10]]))
    >>> impute_observations(incomplete, "linear").values.ravel()
    array([ 2.,  4., 10.])
    """
    return build_imputation_function(method)(observations, options or ImputationOptions())
