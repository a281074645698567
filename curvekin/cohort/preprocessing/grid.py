"""A common time grid for methods and charts that need a matrix, and its coverage statistics."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.preprocessing.binning import compute_bin_means
from curvekin.cohort.limits import MEMORY_PER_GRID_CELL, reserve_memory
from curvekin.cohort.model import Cohort

MAX_TIME_POINTS = 3_000
_MAX_CELLS = 40_000_000
_MIN_SHARED_DESIGN_DENSITY = 0.5


@dataclass(frozen=True)
class TimeGrid:
    """Grid `times`, shape (n_times,), and each cohort row's index into them, shape (n_rows,).

    `is_exact` is true if every observation lies on a grid time.
    """

    times: FloatArray
    time_indices: IntArray
    is_exact: bool

    def to_matrix(self, cohort: Cohort, name: str) -> FloatArray:
        """Average a variable per grid cell, shape (n_subjects, n_times), NaN where unobserved."""
        shape = len(cohort.subjects), len(self.times)
        reserve_memory(MEMORY_PER_GRID_CELL * shape[0] * shape[1])
        return compute_bin_means(
            cohort.subject_indices, self.time_indices, cohort.get_values(name), shape
        )


def build_time_grid(cohort: Cohort, max_time_points: int = MAX_TIME_POINTS) -> TimeGrid:
    """Build a grid from the subjects' shared times, or else a regular grid at the median step."""
    max_time_points = min(max_time_points, _MAX_CELLS // len(cohort.subjects))
    distinct, time_indices = np.unique(cohort.times, return_inverse=True)
    steps = np.diff(cohort.times)[np.diff(cohort.subject_indices) == 0]
    if len(distinct) < 2:
        return TimeGrid(distinct, time_indices, is_exact=True)
    base_step = float(np.median(steps if len(steps) else np.diff(distinct)))
    span = distinct[-1] - distinct[0]
    is_shared_design = len(cohort.times) >= _MIN_SHARED_DESIGN_DENSITY * len(distinct) * len(
        cohort.subjects
    )
    min_step = float(np.diff(distinct).min())
    if len(distinct) <= max_time_points and (
        is_shared_design or np.allclose(np.diff(distinct), min_step)
    ):
        return TimeGrid(distinct, time_indices, is_exact=True)
    if span < 2 * min_step * len(distinct) and np.allclose(
        np.sin(np.diff(distinct) / min_step * np.pi), 0, atol=1e-6
    ):
        base_step = (
            min_step if span / min_step < max_time_points else base_step
        )  # regular grid with unobserved times
    step = base_step * np.ceil(span / base_step / (max_time_points - 1) - 1e-9)
    positions = (cohort.times - distinct[0]) / step
    time_indices = np.floor(positions + 0.5).astype(np.int64)
    times = distinct[0] + step * np.arange(time_indices.max() + 1)
    return TimeGrid(
        times, time_indices, is_exact=bool(np.allclose(positions, time_indices, rtol=0, atol=1e-6))
    )


def snap_to_grid(times: FloatArray, new_subjects: Cohort) -> TimeGrid:
    """Assign each row of `new_subjects` to the nearest of an existing grid's `times`."""
    time_indices = np.searchsorted((times[1:] + times[:-1]) / 2, new_subjects.times, "right")
    return TimeGrid(
        times,
        time_indices,
        is_exact=bool(np.allclose(times[time_indices], new_subjects.times, rtol=1e-12)),
    )


@dataclass(frozen=True)
class GridCoverage:
    """Missingness of a cohort on a time grid.

    Attributes:
        missing_fractions: Unobserved fraction of the grid, averaged over variables, per subject.
        interior_missing_fraction: Unobserved fraction between curves' first and last values.
        median_observation_count: Median number of observations per nonempty curve.
        step_variation: Coefficient of variation of the grid's steps.
    """

    missing_fractions: FloatArray
    interior_missing_fraction: float
    median_observation_count: float
    step_variation: float


def compute_coverage(
    cohort: Cohort, grid: TimeGrid, variable_names: tuple[str, ...], bin_count: int = 0
) -> GridCoverage:
    """Compute grid coverage. `bin_count` is the expected number of times in a closed window."""
    counts, spans = [], []
    for name in variable_names:
        observed = ~np.isnan(grid.to_matrix(cohort, name))
        counts.append(observed.sum(axis=1))
        margin_counts = observed.argmax(axis=1) + observed[:, ::-1].argmax(axis=1)
        spans.append((len(grid.times) - margin_counts) * observed.any(axis=1))
    observation_counts, steps = np.array(counts), np.diff(grid.times)
    return GridCoverage(
        missing_fractions=1
        - observation_counts.mean(axis=0) / max(bin_count if grid.is_exact else 0, len(grid.times)),
        interior_missing_fraction=float(
            (np.sum(spans) - observation_counts.sum()) / max(np.sum(spans), 1)
        ),
        median_observation_count=float(np.median(observation_counts[observation_counts > 0]))
        if observation_counts.any()
        else 0.0,
        step_variation=float(steps.std() / steps.mean()) if len(steps) else 0.0,
    )
