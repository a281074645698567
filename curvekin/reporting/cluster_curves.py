"""Mean curves and interquartile bands of each cluster, in the variables' original units."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.model import CurveBand
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.cohort.model import Variable
from curvekin.cohort.preprocessing.grid import MAX_TIME_POINTS, build_time_grid


@dataclass(frozen=True)
class VariableCurves:
    """One variable on a time grid, with one band per cluster.

    `table` has shape (subjects, times), and covers the whole cohort, including non-members.
    """

    variable: Variable
    times: FloatArray
    table: FloatArray
    bands: list[CurveBand]


def compute_cluster_curves(
    clustering: ClusteringResult, max_times: int = MAX_TIME_POINTS
) -> list[VariableCurves]:
    """Compute each indicator's cluster bands on a grid of at most `max_times` points.

    Bands come from the fitted model if it provides them, otherwise from the observations.
    """
    cohort, grid = clustering.problem.cohort, clustering.problem.grid
    if len(grid.times) > max_times:
        grid = build_time_grid(cohort, max_times)
    members_by_cluster = [
        clustering.members[clustering.labels == cluster] for cluster in range(clustering.k)
    ]
    fitted_bands = clustering.model.compute_cluster_bands(clustering)
    curves = []
    for name in fitted_bands or clustering.problem.indicators:
        matrix = grid.to_matrix(cohort, name)
        bands = fitted_bands.get(name) or [
            _compute_interquartile_band(grid.times, matrix[members])
            for members in members_by_cluster
        ]
        curves.append(
            VariableCurves(
                cohort.variables[cohort.variable_names.index(name)], grid.times, matrix, bands
            )
        )
    return curves


def _compute_interquartile_band(times: FloatArray, matrix: FloatArray) -> CurveBand:
    """Compute the column means and quartiles of `matrix`, shape (members, times).

    Times with under 40% of the maximum count are omitted, because dropout makes the mean jump.
    """
    counts = (~np.isnan(matrix)).sum(axis=0)
    is_covered = (counts > 0) & (counts >= 0.4 * counts.max())
    sorted_values, counts = np.sort(matrix[:, is_covered], axis=0), counts[is_covered]
    columns = np.arange(len(counts))

    def compute_quantile(probability: float) -> FloatArray:
        # np.nanquantile loops over columns in Python, which is too slow for slider updates.
        position = probability * (counts - 1)
        lower = sorted_values[np.floor(position).astype(int), columns]
        upper = sorted_values[np.ceil(position).astype(int), columns]
        return np.asarray(lower + (upper - lower) * (position % 1))

    return CurveBand(
        times[is_covered],
        np.nansum(sorted_values, axis=0) / counts,
        compute_quantile(0.25),
        compute_quantile(0.75),
    )
