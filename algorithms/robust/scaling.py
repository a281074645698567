"""Robust scaling, log transformation and collinearity detection before covariance estimation.

Results are invariant to each variable's unit and origin. NaNs are ignored without warnings.
"""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray

SD_PER_MAD = 1.4826


def compute_row_quantiles(table: FloatArray, quantile: float) -> FloatArray:
    """Return each row's quantile, ignoring NaNs; all-NaN rows give NaN.

    >>> compute_row_quantiles(np.array([[4.0, np.nan, 1.0]]), 0.5)
    array([2.5])
    """
    sorted_rows, rows = np.sort(table, axis=1), np.arange(len(table))
    positions = quantile * np.maximum((~np.isnan(table)).sum(axis=1) - 1, 0)
    below, above = (
        sorted_rows[rows, round_position(positions).astype(int)]
        for round_position in (np.floor, np.ceil)
    )
    return below + (above - below) * (positions % 1)


def compute_row_iqrs(table: FloatArray) -> FloatArray:
    """Return each row's interquartile range, ignoring NaNs."""
    return compute_row_quantiles(table, 0.75) - compute_row_quantiles(table, 0.25)


def estimate_center_and_scale(values: FloatArray) -> tuple[float, float]:
    """Return the median and the normal-consistent MAD. If that is 0, use the SD, and then 1."""
    observed_values = values[~np.isnan(values)]
    center = float(np.median(observed_values))
    scales = SD_PER_MAD * np.median(abs(observed_values - center)), observed_values.std()
    return center, next((float(scale) for scale in scales if scale > 1e-12 * abs(center)), 1.0)


_MIN_SKEW_RATIO = 3.0
_MIN_IQR_GROWTH = 2.0
# An eigenvalue of the correlation matrix. Dependence up to rounding gives far smaller values.
_COLLINEARITY_TOLERANCE = 1e-3
_INLIER_FRACTION = 0.95


@dataclass(frozen=True)
class RobustLogScaler:
    """A robust standardizer. If `log_scale` > 0, it is logarithmic above `log_threshold`."""

    center: float
    scale: float
    log_threshold: float = 0.0
    log_scale: float = 0.0

    def transform(self, values: FloatArray) -> FloatArray:
        """Convert `values` to robust SDs from the center."""
        if self.log_scale:
            above = (values - self.log_threshold) / self.log_scale
            values = np.minimum(above, 0) + np.log1p(np.maximum(above, 0))
        return (values - self.center) / self.scale

    def inverse_transform(self, scaled_values: FloatArray) -> FloatArray:
        """Convert `scaled_values` back to the original unit."""
        values = scaled_values * self.scale + self.center
        if self.log_scale:
            above = np.minimum(values, 0) + np.expm1(np.maximum(values, 0))
            return self.log_threshold + self.log_scale * above
        return values


def fit_robust_scaler(table: FloatArray, *, allow_log: bool) -> RobustLogScaler:
    """Fit a scaler to `table[subject, time]`, logarithmic if skewed and heteroscedastic.

    A distant cluster also causes skew, but not a within-subject IQR that grows with each tercile of
    level. The log transform puts the median midway between the first and ninth deciles.
    """
    table = table[~np.isnan(table).all(axis=1)]
    levels = compute_row_quantiles(table, 0.5)
    low, median, high = np.quantile(levels, [0.1, 0.5, 0.9]).tolist()
    if allow_log and high - median > _MIN_SKEW_RATIO * (median - low) > 0:
        iqrs = compute_row_iqrs(table)
        terciles = np.array_split(iqrs[np.lexsort((iqrs, levels))], 3)
        low_iqr, middle_iqr, high_iqr = map(np.median, terciles)
        if high_iqr > _MIN_IQR_GROWTH * middle_iqr > _MIN_IQR_GROWTH**2 * low_iqr:
            log_scale = (median - low) ** 2 / (high + low - 2 * median)
            return RobustLogScaler(
                *estimate_center_and_scale(RobustLogScaler(0, 1, low, log_scale).transform(table)),
                low,
                log_scale,
            )
    return RobustLogScaler(*estimate_center_and_scale(table))


def find_collinear_columns(rows: FloatArray) -> list[int]:
    """Return the columns to drop so that the rest are not nearly linearly dependent.

    From each dependency, the column with the largest standardized coefficient is dropped.

    >>> parts = np.random.default_rng(0).normal(size=(50, 2))
    >>> find_collinear_columns(np.column_stack((parts.sum(axis=1).round(2), parts)))
    [0]
    """
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) <= 2 * rows.shape[1]:
        return []
    # Drop extreme rows, which would make all columns highly correlated.
    max_scores = np.max(
        [
            abs(RobustLogScaler(*estimate_center_and_scale(column)).transform(column))
            for column in rows.T
        ],
        axis=0,
    )
    rows = rows[max_scores <= np.quantile(max_scores, _INLIER_FRACTION) + 1e-9]
    retained, dropped = np.flatnonzero(np.ptp(rows, axis=0)).tolist(), []
    while len(retained) > 1:
        eigenvalues, eigenvectors = np.linalg.eigh(np.corrcoef(rows[:, retained].T))
        if eigenvalues[0] > _COLLINEARITY_TOLERANCE:
            break
        # With several dependencies, only the null space is well defined, not its eigenvectors.
        null_space_weights = (eigenvectors[:, eigenvalues <= _COLLINEARITY_TOLERANCE] ** 2).sum(
            axis=1
        )
        dropped.append(
            retained.pop(len(retained) - 1 - int(null_space_weights.round(6)[::-1].argmax()))
        )
    return sorted(dropped)
