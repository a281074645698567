"""Standardization of `[subject, time]` curves with NaN for missing values."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray

# A smaller SD relative to the mean is rounding error, and must not be scaled to 1.
_MIN_RELATIVE_STD = 1e-12


@dataclass(frozen=True)
class CurveScaler:
    """A center and a scale per subject."""

    centers: FloatArray
    scales: FloatArray

    def transform(self, curves: FloatArray) -> FloatArray:
        """Center and scale each row of `curves`."""
        return (curves - self.centers[:, None]) / self.scales[:, None]


def fit_subject_scaler(curves: FloatArray) -> CurveScaler:
    """Fit a scaler to mean 0 and SD 1 per curve, which removes level. Constant curves map to 0.

    >>> curves = np.array([[0.0, 0.0], [1.0, 3.0]])
    >>> fit_subject_scaler(curves).transform(curves)
    array([[ 0.,  0.],
           [-1.,  1.]])
    """
    centers, scales = np.nanmean(curves, axis=1), np.nanstd(curves, axis=1)
    return CurveScaler(centers, np.where(scales > _MIN_RELATIVE_STD * abs(centers), scales, 1.0))


def fit_pooled_scaler(curves: FloatArray) -> CurveScaler:
    """Fit one center and scale for all curves, which preserves differences in level."""
    pooled = fit_subject_scaler(curves.reshape(1, -1))
    return CurveScaler(pooled.centers.repeat(len(curves)), pooled.scales.repeat(len(curves)))
