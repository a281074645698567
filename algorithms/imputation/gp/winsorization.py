"""Winsorization that limits the influence of isolated outliers on nearby imputed values."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations

_MAX_DEVIATION_SDS = 3.5


def winsorize_spikes(
    observations: Observations, means: FloatArray, variances: FloatArray
) -> FloatArray:
    """Clip values to `_MAX_DEVIATION_SDS` around their leave-one-out predictions (Huber).

    No value is moved past the previous or next observation, so real steps and ramps are preserved.
    """
    half_widths = _MAX_DEVIATION_SDS * np.sqrt(variances)
    winsorized = observations.values.copy()
    for variable, observed_mask in enumerate(observations.observed_mask.T):
        values, same_subject_mask = (
            winsorized[observed_mask, variable],
            np.diff(observations.subject_indices[observed_mask]) == 0,
        )
        before = np.append(np.nan, np.where(same_subject_mask, values[:-1], np.nan))
        after = np.append(np.where(same_subject_mask, values[1:], np.nan), np.nan)
        low = np.fmin((means - half_widths)[observed_mask, variable], np.fmin(before, after))
        high = np.fmax((means + half_widths)[observed_mask, variable], np.fmax(before, after))
        winsorized[observed_mask, variable] = np.clip(values, low, high)
    return winsorized
