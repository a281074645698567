"""Gaussian conditional-mean imputation of new subjects from a reference cohort."""

import numpy as np

from curvekin.algorithms._typing import FloatArray

# The fraction of the mean variance that is treated as independent noise
_NUGGET = 0.1


def impute_conditional_mean(member_curves: FloatArray, new_curves: FloatArray) -> FloatArray:
    """Impute each row of `new_curves` under the mean and covariance of `member_curves`.

    Both are `[subject, time]`. Residuals that the members' covariance does not explain are
    interpolated, scaled by their lag-1 autocorrelation. All-NaN rows are unchanged.

    >>> members = np.array([[0.0, 4, 0], [2, 6, 2], [4, 8, 4]])
    >>> impute_conditional_mean(members, np.array([[2, np.nan, 2]]))
    array([[2., 6., 2.]])
    """
    counts, time_indices = (~np.isnan(member_curves)).sum(axis=0), np.arange(member_curves.shape[1])
    if not counts.any():
        return new_curves
    mean = np.interp(
        time_indices,
        time_indices[counts > 0],
        (np.nansum(member_curves, 0) / counts.clip(1))[counts > 0],
    )
    factors = np.nan_to_num(member_curves - mean) / np.sqrt(counts.clip(1))
    nugget, imputed = _NUGGET * (factors**2).sum(axis=0).mean() or 1.0, new_curves.copy()
    for row in imputed:
        observed = ~np.isnan(row)
        if observed.all() or not observed.any():
            continue
        observed_factors, deviations = factors[:, observed], (row - mean)[observed]
        weights = np.linalg.solve(
            observed_factors @ observed_factors.T + nugget * np.eye(len(observed_factors)),
            observed_factors @ deviations,
        )
        residuals = deviations - weights @ observed_factors
        autocorrelation = np.clip(
            residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1.0), 0, 1
        )
        estimates = (
            mean
            + weights @ factors
            + autocorrelation * np.interp(time_indices, time_indices[observed], residuals)
        )
        row[~observed] = estimates[~observed]
    return imputed
