"""Per-variable series for DTW: standardization, reduction to threshold points, and the ε sweep."""

import math
from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.preprocessing.scaling import CurveScaler
from curvekin.algorithms.preprocessing.threshold_points import (
    EpsilonSweep,
    ThresholdPoints,
    extract_threshold_points,
    sweep_epsilon,
)
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.cohort.errors import N_, InputError

MIN_CURVE_OBSERVATIONS = 2
_SWEEP_SAMPLE_SIZE = 1_000


@dataclass(frozen=True)
class StandardizedSeries:
    """`series` and `scaling` cover the subjects in `subject_mask`, in cohort order."""

    subject_mask: BoolArray
    series: RaggedArray
    scaling: CurveScaler


def has_curve(problem: ClusteringInput, name: str) -> BoolArray:
    """Return a mask of the subjects with at least `MIN_CURVE_OBSERVATIONS` values of `name`."""
    return problem.cohort.count_observations(name) >= MIN_CURVE_OBSERVATIONS


def standardize_series(problem: ClusteringInput, name: str) -> StandardizedSeries:
    """Standardize the variable `name` on the time grid, for the subjects with a curve of it."""
    subject_mask = has_curve(problem, name)
    table = problem.grid.to_matrix(problem.cohort, name)[subject_mask]
    scaling = problem.fit_scaling(table)
    return StandardizedSeries(
        subject_mask, RaggedArray.from_table(scaling.transform(table)), scaling
    )


def reduce_series(problem: ClusteringInput, series: RaggedArray, epsilon: float) -> ThresholdPoints:
    """Reduce each series to its threshold points, with `epsilon` in standard deviations."""
    return extract_threshold_points(
        series, epsilon, published=problem.settings.points == "published"
    )


def compute_warping_radius(series: RaggedArray, window_percent: int) -> int | None:
    """Convert a percentage of the median series length to a DTW radius, or None for 100."""
    if window_percent == 100:
        return None
    return math.ceil(window_percent * float(np.median(series.lengths)) / 100)


def run_epsilon_sweep(problem: ClusteringInput, context: ExecutionContext) -> EpsilonSweep:
    """Compute the mean reconstruction error and retained fraction at each ε.

    It uses the default indicators, so that selecting others changes neither ε nor cached distances.
    """
    settings = problem.settings

    def compute_mean_sweep() -> EpsilonSweep:
        names = [name for name in problem.default_indicators if has_curve(problem, name).any()]
        names = names or [
            name for name in problem.cohort.variable_names if has_curve(problem, name).any()
        ]
        if not names:
            raise InputError(diagnostics.TooFewSubjects())
        sweeps = []
        for index, name in enumerate(names):
            context.progress(N_("Choosing ε"), index / len(names))
            series = standardize_series(problem, name).series
            sample = series.take(select_stratified_indices(len(series), _SWEEP_SAMPLE_SIZE))
            sweeps.append(sweep_epsilon(sample, published=settings.points == "published"))
        errors: FloatArray = np.mean([sweep.errors for sweep in sweeps], axis=0)
        return EpsilonSweep(errors, np.mean([sweep.retained_fractions for sweep in sweeps], axis=0))

    return context.get_or_compute(
        make_cache_key("sweep", problem.cohort_key, settings.scale, settings.points),
        compute_mean_sweep,
    )
