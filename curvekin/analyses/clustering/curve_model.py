"""`CurveModel`, the base class of the mixture models that fit a curve to each subject."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np
from scipy.special import ndtri

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.preprocessing.artifacts import detect_spikes
from curvekin.algorithms.sparse.model import FittedCurves
from curvekin.analyses.clustering.model import CurveBand, FittedModel
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.standardization import (
    StandardizedObservations,
    apply_standardization,
)
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.prediction.references import select_references
from curvekin.cohort.model import Cohort

_TIME_RANGE_QUANTILE = 0.05
_MAX_REFERENCE_OBSERVATIONS = 10_000


@dataclass(frozen=True)
class CurveModel(FittedModel):
    """A mixture model of the `standardized` observations. `bics` has the BIC of each fitted K."""

    fits_curves = True

    standardized: StandardizedObservations
    bics: dict[int, float]

    @abstractmethod
    def compute_memberships(self, observations: Observations) -> FloatArray:
        """Compute posterior probabilities of standardized subjects, shape (subjects, clusters)."""

    @abstractmethod
    def compute_cluster_curves(self, cluster: int, members: IntArray) -> FittedCurves:
        """Compute the standardized mean and SD of a cluster's curves at `plot_times`."""

    @abstractmethod
    def compute_subject_curves(self, member: int) -> FittedCurves:
        """Compute the standardized posterior mean and SD of a member's curves at `plot_times`."""

    @override
    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        observations = apply_standardization(self.standardized, _remove_spikes(clustering, cohort))
        counts = observations.sum_by_subject(observations.observed_mask)
        return np.where(
            counts.any(axis=1, keepdims=True), self.compute_memberships(observations), np.nan
        )

    @override
    def rename_variables(self, rename: Callable[[str], str]) -> Self:
        scalers = tuple(
            replace(scaler, name=rename(scaler.name)) for scaler in self.standardized.scalers
        )
        return replace(self, standardized=replace(self.standardized, scalers=scalers))

    @override
    def compute_cluster_bands(self, clustering: ClusteringResult) -> dict[str, list[CurveBand]]:
        """Limit each band to the time range of the cluster's members, to avoid extrapolation."""
        times, observations = self.standardized.plot_times, self.standardized.observations
        bands: dict[str, list[CurveBand]] = {
            scaler.name: [] for scaler in self.standardized.scalers
        }
        for cluster in range(clustering.k):
            members = np.flatnonzero(clustering.labels == cluster)
            start_times = observations.times[observations.offsets[members]]
            end_times = observations.times[observations.offsets[members + 1] - 1]
            start = np.quantile(start_times, _TIME_RANGE_QUANTILE, method="lower")
            end = np.quantile(end_times, 1 - _TIME_RANGE_QUANTILE, method="higher")
            window = slice(
                np.searchsorted(times, start, "right") - 1, np.searchsorted(times, end) + 1
            )
            curves = self.compute_cluster_curves(cluster, members)
            for name, band in self._build_bands(members, curves, 0.5).items():
                bands[name].append(CurveBand(*(array[window] for array in vars(band).values())))
        return bands

    @override
    def compute_subject_bands(self, member: int) -> dict[str, CurveBand]:
        return self._build_bands(np.array([member]), self.compute_subject_curves(member), 0.95)

    def _build_bands(
        self, members: IntArray, curves: FittedCurves, coverage: float
    ) -> dict[str, CurveBand]:
        half_widths = ndtri((1 + coverage) / 2) * curves.stds
        return {
            scaler.name: CurveBand(
                self.standardized.plot_times,
                *(
                    scaler.inverse_transform(curve, members)
                    for curve in (mean, mean - half_width, mean + half_width)
                ),
            )
            for scaler, mean, half_width in zip(
                self.standardized.scalers, curves.means, half_widths, strict=True
            )
        }


def _remove_spikes(clustering: ClusteringResult, cohort: Cohort) -> Cohort:
    """Mask each new subject's spikes, detected against the members and no other new subject."""
    problem = clustering.problem
    if problem.settings.keep_all:
        return cohort
    clustered, values = problem.cohort, cohort.values.copy(order="F")
    reference_count = (
        _MAX_REFERENCE_OBSERVATIONS * len(clustered.subjects) // len(clustered.times) + 1
    )
    reference_members = clustering.members[select_references(clustering, reference_count)]
    references = clustered.select_rows(np.isin(clustered.subject_indices, reference_members))
    offsets = np.searchsorted(cohort.subject_indices, np.arange(1, len(cohort.subjects)))
    for name in problem.indicators:
        column = references.get_values(name)
        for series in np.split(values[:, cohort.variable_names.index(name)], offsets):
            subject_indices = np.append(
                references.subject_indices, np.full(len(series), len(clustered.subjects))
            )
            spike_mask = detect_spikes(subject_indices, np.append(column, series))
            series[spike_mask[len(column) :]] = np.nan
    return replace(cohort, values=values)
