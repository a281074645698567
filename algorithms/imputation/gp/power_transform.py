"""Box-Cox transform that makes the increments of a skewed nonnegative variable nearly normal."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray

_MIN_OBSERVATIONS = 20
_MIN_SKEWNESS = 0.5
_QUADRATURE_NODES, _QUADRATURE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
# Cap on z-scores under the log transform, applied before exponentiation
_MAX_LOG_Z_SCORE = 12.0


@dataclass(frozen=True)
class PowerTransform:
    """z = (y^power - center) / scale, where power 0 denotes the logarithm (Box and Cox)."""

    power: float
    center: float
    scale: float

    @classmethod
    def fit(cls, subject_indices: IntArray, column: FloatArray) -> PowerTransform:
        """Select the power from 1, 1/2 and 0 by the likelihood of within-subject increments."""
        observed_mask = ~np.isnan(column)
        values, same_subject_mask = (
            column[observed_mask],
            np.diff(subject_indices[observed_mask]) == 0,
        )
        skewness = np.mean(((values - values.mean()) / values.std()) ** 3)
        power = 1.0
        if len(values) >= _MIN_OBSERVATIONS and values.min() >= 0 and skewness > _MIN_SKEWNESS:
            if values.min() == 0:
                power = 0.5
            else:
                power = min(
                    (1.0, 0.5, 0.0),
                    key=lambda candidate: _compute_power_loss(values, same_subject_mask, candidate),
                )
        powered = _apply_power(values, power)
        return cls(power, powered.mean(), powered.std())

    def transform(self, values: FloatArray) -> FloatArray:
        """Map values from the original unit to z-scores."""
        return (_apply_power(values, self.power) - self.center) / self.scale

    def inverse_transform(self, transformed: FloatArray) -> FloatArray:
        """Map z-scores to the original unit."""
        if self.power == 0:
            return np.exp(self.center + self.scale * np.minimum(transformed, _MAX_LOG_Z_SCORE))
        powered = self.center + self.scale * transformed
        return powered if self.power == 1 else np.maximum(powered, 0) ** (1 / self.power)

    def compute_original_mean(self, means: FloatArray, variances: FloatArray) -> FloatArray:
        """Compute the mean in the original unit of normal z-scores, by Gauss-Hermite quadrature.

        This mean, not the back-transformed one, minimizes the squared error in the original unit.
        """
        if self.power == 1:
            return self.inverse_transform(means)
        stds = np.sqrt(variances)
        node_values = [self.inverse_transform(means + node * stds) for node in _QUADRATURE_NODES]
        return np.average(node_values, axis=0, weights=_QUADRATURE_WEIGHTS)


def _apply_power(values: FloatArray, power: float) -> FloatArray:
    return values**power if power else np.log(values)


def _compute_power_loss(values: FloatArray, same_subject_mask: BoolArray, power: float) -> float:
    """Return the increments' standard deviation over the transform's geometric mean derivative."""
    powered = _apply_power(values, power)
    increments = (
        np.diff(powered)[same_subject_mask]
        if same_subject_mask.sum() >= _MIN_OBSERVATIONS
        else powered
    )
    return increments.std() / ((power or 1) * np.exp((power - 1) * np.log(values).mean()))
