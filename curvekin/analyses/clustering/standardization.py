"""Standardization of irregularly timed observations, for the methods that fit curves."""

from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.gp.power_transform import PowerTransform
from curvekin.algorithms.preprocessing.artifacts import detect_spikes
from curvekin.analyses import diagnostics, model_diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.cleaning import average_by_time, get_plausible_range

_MAX_PLOT_TIMES = 150
_DENSE_OBSERVATION_COUNT, _AVERAGING_BIN_COUNT = 80, 61
_LIMIT_MARGIN_FRACTION = 0.1
_MIN_SCALE_OBSERVATIONS = 3


@dataclass(frozen=True)
class VariableScaler:
    """Standardization of one variable: a power transform, then each member's center and scale.

    `limits` bound fitted curves to values that are plausible and near the observed range. With
    per-subject scaling, `fallback_scale` is used for subjects with too few observations.
    """

    name: str
    power_transform: PowerTransform
    centers: FloatArray
    scales: FloatArray
    limits: tuple[float, float]
    fallback_scale: float | None

    def inverse_transform(self, standardized_values: FloatArray, members: IntArray) -> FloatArray:
        """Convert to the variable's unit, with the mean center and scale of `members`."""
        transformed = (
            self.centers[members].mean() + self.scales[members].mean() * standardized_values
        )
        return self.power_transform.inverse_transform(transformed).clip(*self.limits)


@dataclass(frozen=True)
class StandardizedObservations:
    """Observations of the cohort's `members`. The other subjects have no usable observation.

    If dense observations were averaged, `averaging_grid` is the start time and the step.
    """

    members: IntArray
    observations: Observations
    scalers: tuple[VariableScaler, ...]
    diagnostics: tuple[Diagnostic, ...]
    averaging_grid: tuple[float, float] | None = None

    @property
    def plot_times(self) -> FloatArray:
        """The observed times, or a uniform grid if there are more than `_MAX_PLOT_TIMES`."""
        times = self.observations.unique_times
        if len(times) <= _MAX_PLOT_TIMES:
            return times
        return np.linspace(times[0], times[-1], _MAX_PLOT_TIMES)

    def select_members(self, indices: IntArray) -> Observations:
        """Return the observations of the members at `indices`."""
        return self.observations.select_rows(np.isin(self.observations.subject_indices, indices))


def standardize_observations(
    problem: ClusteringInput, *, for_model: bool
) -> StandardizedObservations:
    """Standardize the indicators of the subjects that are not excluded.

    `for_model` also adapts them to a Gaussian model with independent noise: spikes are removed,
    dense observations are averaged, and skewed variables get a square-root or log transform.
    """
    cohort, per_subject = problem.cohort, problem.settings.scale == "subject"
    indicator_variables = (
        variable for variable in cohort.variables if variable.name in problem.indicators
    )
    cohort = cohort.replace_variables(
        {variable: cohort.get_values(variable.name) for variable in indicator_variables}
    )
    cohort = cohort.select_rows(
        ~problem.build_subject_mask(problem.excluded)[cohort.subject_indices]
    )
    cleaning_diagnostics, averaging_grid = list[Diagnostic](), None
    if for_model and len(cohort.times):
        cohort, cleaning_diagnostics, averaging_grid = _clean_for_model(
            cohort, keep_all=problem.settings.keep_all
        )
    columns = {name: cohort.get_values(name) for name in problem.indicators}
    columns = {name: column for name, column in columns.items() if not np.isnan(column).all()}
    constant = tuple(
        name for name, column in columns.items() if np.nanmin(column) == np.nanmax(column)
    )
    if len(constant) < len(columns):
        columns = {name: column for name, column in columns.items() if name not in constant}
    rows = ~np.isnan(list(columns.values()) or [np.full(len(cohort.times), np.nan)]).all(axis=0)
    members, subject_indices = np.unique(cohort.subject_indices[rows], return_inverse=True)
    if len(members) < 2:
        raise InputError(diagnostics.TooFewSubjects())

    scalers, values = [], np.empty((len(subject_indices), len(columns)))
    for index, (name, column) in enumerate(columns.items()):
        column = column[rows]
        transform = PowerTransform(1.0, float(np.nanmean(column)), float(np.nanstd(column)) or 1.0)
        if for_model and not per_subject and name not in constant:
            transform = PowerTransform.fit(subject_indices, column)
        transformed = transform.transform(column)
        centers, scales, fallback_scale = np.zeros(len(members)), np.ones(len(members)), None
        if per_subject:
            centers, scales, fallback_scale = _compute_subject_scales(subject_indices, transformed)
        values[:, index] = (transformed - centers[subject_indices]) / scales[subject_indices]
        scalers.append(
            VariableScaler(
                name, transform, centers, scales, _compute_limits(name, column), fallback_scale
            )
        )
    variable_diagnostics = (
        diagnostics.LogTransformed(
            tuple(scaler.name for scaler in scalers if scaler.power_transform.power == 0)
        ),
        diagnostics.SqrtTransformed(
            tuple(scaler.name for scaler in scalers if scaler.power_transform.power == 0.5)
        ),
        diagnostics.ConstantVariablesDropped(
            tuple(name for name in constant if name not in columns)
        ),
    )
    observations = Observations(subject_indices, cohort.times[rows], values)
    return StandardizedObservations(
        members,
        observations,
        tuple(scalers),
        (
            *cleaning_diagnostics,
            *(diagnostic for diagnostic in variable_diagnostics if diagnostic.variables),
        ),
        averaging_grid,
    )


def apply_standardization(
    standardized: StandardizedObservations, new_subjects: Cohort
) -> Observations:
    """Standardize new subjects with the fitted scalers. Each needs a row, and keeps its index."""
    if standardized.averaging_grid:
        new_subjects = _average_on_grid(new_subjects, *standardized.averaging_grid)
    subject_indices, values = (
        new_subjects.subject_indices,
        np.empty((len(new_subjects.times), len(standardized.scalers))),
    )
    for index, scaler in enumerate(standardized.scalers):
        column = new_subjects.get_values(scaler.name)
        if scaler.power_transform.power < 1:
            # The transform needs positive values, so others become half of the members' minimum.
            minimum = scaler.power_transform.inverse_transform(
                np.nanmin(standardized.observations.values[:, [index]], axis=0)
            )
            column = np.where(column <= 0, minimum / 2, column)
        transformed = scaler.power_transform.transform(column)
        if scaler.fallback_scale is not None:
            centers, scales, _ = _compute_subject_scales(
                subject_indices, transformed, scaler.fallback_scale
            )
            transformed = (transformed - centers[subject_indices]) / scales[subject_indices]
        values[:, index] = transformed
    return Observations(subject_indices, new_subjects.times, values)


def _clean_for_model(
    cohort: Cohort, *, keep_all: bool
) -> tuple[Cohort, list[Diagnostic], tuple[float, float] | None]:
    values, cleaning_diagnostics = cohort.values.copy(order="F"), list[Diagnostic]()
    for name, column in zip(cohort.variable_names, values.T, strict=True):
        if not keep_all and (spike_mask := detect_spikes(cohort.subject_indices, column)).any():
            column[spike_mask] = np.nan
            cleaning_diagnostics.append(
                model_diagnostics.OutliersRemoved(int(spike_mask.sum()), name)
            )
    cohort = replace(cohort, values=values).select_rows(
        np.flatnonzero(~np.isnan(values).all(axis=1))
    )
    counts = np.bincount(cohort.subject_indices)
    if not counts.any() or np.quantile(counts[counts > 0], 0.9) <= _DENSE_OBSERVATION_COUNT:
        return cohort, cleaning_diagnostics, None
    # Dense observations are autocorrelated, and would overstate the precision of a curve.
    averaging_grid = cohort.times.min(), np.ptp(cohort.times) / (_AVERAGING_BIN_COUNT - 1)
    cleaning_diagnostics.append(model_diagnostics.AveragedForModel(_AVERAGING_BIN_COUNT))
    return _average_on_grid(cohort, *averaging_grid), cleaning_diagnostics, averaging_grid


def _average_on_grid(cohort: Cohort, start_time: float, step: float) -> Cohort:
    return average_by_time(cohort, start_time + np.round((cohort.times - start_time) / step) * step)


def _compute_subject_scales(
    subject_indices: IntArray, column: FloatArray, fallback_scale: float | None = None
) -> tuple[FloatArray, FloatArray, float]:
    """Return each subject's mean and SD, and the fallback SD for those with too few values."""
    observed_mask = ~np.isnan(column)
    counts = np.bincount(subject_indices, observed_mask)
    centers = np.bincount(subject_indices, np.nan_to_num(column)) / np.maximum(counts, 1)
    squares = np.bincount(subject_indices, np.nan_to_num(column - centers[subject_indices]) ** 2)
    scales = np.sqrt(squares / np.maximum(counts, 1))
    is_valid = (counts >= _MIN_SCALE_OBSERVATIONS) & (scales > 1e-9)
    fallback_scale = fallback_scale or (
        float(np.median(scales[is_valid])) if is_valid.any() else 1.0
    )
    return centers, np.where(is_valid, scales, fallback_scale), fallback_scale


def _compute_limits(name: str, column: FloatArray) -> tuple[float, float]:
    minimum, maximum = float(np.nanmin(column)), float(np.nanmax(column))
    (low, high), margin = (
        get_plausible_range(name, column),
        _LIMIT_MARGIN_FRACTION * (maximum - minimum),
    )
    return max(minimum - margin, low), min(maximum + margin, high)
