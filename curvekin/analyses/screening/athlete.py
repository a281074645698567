"""Per-athlete views: nearest neighbors by DTW, pairwise alignment and training zones."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.dtw import compute_alignment
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.series import (
    compute_warping_radius,
    has_curve,
    standardize_series,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.screening.result import ScreeningResult

_MAX_SIMILAR_SUBJECTS = 5
# For each threshold measure that bounds a zone, the peak measure that ends the last zone
_ZONE_PEAK_MEASURES = {
    "hr_bpm": "hr_peak_bpm",
    "speed_km_h": "speed_peak_km_h",
    "power_w": "power_peak_w",
    "ml_min": "vo2peak_ml_min",
}


@dataclass(frozen=True)
class CurveAlignment:
    """Two curves of one variable in original units. Each row of `path` is a matched index pair."""

    name: str
    times: tuple[FloatArray, FloatArray]
    values: tuple[FloatArray, FloatArray]
    path: IntArray


def find_similar_subjects(
    clustering: ClusteringResult, subject: str, context: ExecutionContext
) -> dict[str, float]:
    """Return the nearest members and their mean DTW distance over the indicators both have."""
    problem = clustering.problem

    def compute_nearest_distances() -> dict[str, float]:
        subjects = problem.cohort.subjects
        query_index, sums, counts = subjects.index(subject), *np.zeros((2, len(subjects)))
        for name in (name for name in problem.indicators if has_curve(problem, name)[query_index]):
            curves = standardize_series(problem, name)
            indices = np.flatnonzero(curves.subject_mask)
            radius = compute_warping_radius(curves.series, problem.settings.window)
            query = curves.series[int(np.searchsorted(indices, query_index))]
            sums[indices] += [
                compute_alignment(query, curves.series[row], radius)[0]
                for row in range(len(indices))
            ]
            counts[indices] += 1
        candidates = [
            index for index in clustering.members if index != query_index and counts[index]
        ]
        distances = {subjects[index]: float(sums[index] / counts[index]) for index in candidates}
        return dict(sorted(distances.items(), key=lambda pair: pair[1])[:_MAX_SIMILAR_SUBJECTS])

    if subject not in problem.cohort.subjects:
        return {}
    key = make_cache_key(
        "similar", problem.key, problem.settings.window, clustering.member_names, subject
    )
    return context.get_or_compute(key, compute_nearest_distances)


def align_subject_pair(problem: ClusteringInput, pair: tuple[str, str]) -> CurveAlignment | None:
    """Align two subjects by DTW on the first indicator that both have, if there is one."""
    indices = list(map(problem.cohort.subjects.index, pair))
    name = next(
        (
            indicator
            for indicator in problem.indicators
            if has_curve(problem, indicator)[indices].all()
        ),
        None,
    )
    if name is None:
        return None
    curves, matrix = standardize_series(problem, name), problem.grid.to_matrix(problem.cohort, name)
    series, times, values = [], [], []
    for index in indices:
        observed_columns = np.flatnonzero(~np.isnan(matrix[index]))
        series.append(curves.series[int(curves.subject_mask[:index].sum())])
        times.append(problem.grid.times[observed_columns[0] : observed_columns[-1] + 1])
        values.append(
            np.interp(
                times[-1], problem.grid.times[observed_columns], matrix[index, observed_columns]
            )
        )
    path = compute_alignment(
        series[0], series[1], compute_warping_radius(curves.series, problem.settings.window)
    )[1]
    return CurveAlignment(name, (times[0], times[1]), (values[0], values[1]), path)


def get_zone_bounds(screening: ScreeningResult) -> dict[str, tuple[float, float, float]]:
    """Return (VT1, VT2, peak) for each measure in which the three are in increasing order."""
    bounds = {}
    for suffix, peak_measure in _ZONE_PEAK_MEASURES.items():
        vt1, vt2, peak = (
            screening.values.get(name, np.nan)
            for name in (f"vt1_{suffix}", f"vt2_{suffix}", peak_measure)
        )
        if (
            vt1 < vt2 <= peak
            and screening.thresholds["vt1"].time < screening.thresholds["vt2"].time
        ):
            bounds[suffix] = vt1, vt2, peak
    return bounds
