"""Conversion between long-format observations and a `[subject, variable x time]` matrix."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.preprocessing.binning import compute_bin_means

# Below this density, a matrix over the exact observation times is too sparse to use.
_MIN_DENSITY = 0.05
_MIN_BINS = 10


def has_shared_times(observations: Observations) -> bool:
    """Return whether a subject-by-time matrix over the exact times is dense enough to use."""
    cell_count = observations.subject_count * len(observations.unique_times)
    return len(observations.times) >= _MIN_DENSITY * cell_count


def choose_time_grid(observations: Observations, max_times: int) -> FloatArray:
    """Return the observation times if they are shared and few enough, or else a uniform grid."""
    times = observations.unique_times
    if len(times) <= _MIN_BINS or (len(times) <= max_times and has_shared_times(observations)):
        return times
    count = np.clip(2 * int(np.median(observations.lengths)), _MIN_BINS, max(max_times, _MIN_BINS))
    return np.linspace(times[0], times[-1], min(count, len(times)))


@dataclass(frozen=True)
class WideMatrix:
    """`cells[subject, column]`, with one block of `times` per variable and NaN where unobserved."""

    observations: Observations
    times: FloatArray
    cells: FloatArray

    @classmethod
    def from_observations(cls, observations: Observations, times: FloatArray) -> WideMatrix:
        """Bin the observations by the nearest of `times`, averaging within each bin."""
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, observations.times)
        shape = (observations.subject_count, len(times))
        cells = [
            compute_bin_means(observations.subject_indices, nearest, column, shape)
            for column in observations.values.T
        ]
        return cls(observations, times, np.hstack(cells))

    def compute_column_means(self) -> FloatArray:
        """Compute the column means, interpolating linearly over columns with no observations."""
        observed_mask = ~np.isnan(self.cells)
        counts = observed_mask.sum(axis=0)
        means = np.where(observed_mask, self.cells, 0).sum(axis=0) / np.maximum(counts, 1)
        return self.interpolate_empty_columns(means[None])[0]

    def interpolate_empty_columns(self, completed: FloatArray) -> FloatArray:
        """Interpolate `completed[row, column]` linearly in time over unobserved columns."""
        nonempty_mask = (~np.isnan(self.cells)).any(axis=0).reshape(-1, len(self.times))
        curves = completed.reshape(len(completed), *nonempty_mask.shape).copy()
        for variable in np.flatnonzero(~nonempty_mask.all(axis=1)):
            time_mask = nonempty_mask[variable]
            before, after, fraction = _find_bracketing_knots(self.times[time_mask], self.times)
            knot_values = curves[:, variable, time_mask]
            curves[:, variable] = (
                knot_values[:, before] * (1 - fraction) + knot_values[:, after] * fraction
            )
        return curves.reshape(completed.shape)

    def to_observation_rows(self, completed: FloatArray) -> FloatArray:
        """Interpolate `completed[subject, column]` at the observation times: `[row, variable]`."""
        curves = completed.reshape(len(completed), -1, len(self.times))
        before, after, fraction = _find_bracketing_knots(self.times, self.observations.times)
        subject_indices, fraction = self.observations.subject_indices, fraction[:, None]
        return (
            curves[subject_indices, :, before] * (1 - fraction)
            + curves[subject_indices, :, after] * fraction
        )


def _find_bracketing_knots(
    knots: FloatArray, times: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the indices of the knots before and after each time, and its interpolation weight."""
    positions = np.interp(times, knots, np.arange(len(knots)))
    before = positions.astype(np.int64)
    return before, np.minimum(before + 1, len(knots) - 1), positions - before
