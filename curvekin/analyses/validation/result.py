"""Input and result types of cluster validation and cluster profiling."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import numpy as np
from scipy.spatial.distance import cdist

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.validation.stability import RefitFunction

# Hennig's thresholds for a cluster's mean Jaccard index over resamples
STABLE_JACCARD, DISSOLVED_JACCARD = 0.75, 0.6
# Maximum number of subjects in separation tests and resampling
VALIDATION_SAMPLE_SIZE = 500


class ClusterStructure(StrEnum):
    """Overall strength of the cluster structure."""

    CLEAR = "clear"
    WEAK = "weak"
    NONE = "none"


class Separation(Enum):
    """Whether density valleys separate all adjacent clusters, some, only other partitions, or none.

    `ARTIFACT` valleys disappear once ties are jittered and isolated spikes are removed.
    """

    ALL = auto()
    SOME = auto()
    ELSEWHERE = auto()
    ARTIFACT = auto()
    NONE = auto()


@dataclass(frozen=True)
class DistanceMatrices:
    """Square distance matrices of the same subjects, one per representation, and `labels`."""

    distances: list[FloatArray]
    labels: IntArray

    @classmethod
    def from_features(
        cls, feature_sets: list[FloatArray], labels: IntArray, sample: IntArray
    ) -> DistanceMatrices:
        """Compute Euclidean distances among the `sample` rows of each feature matrix."""
        return cls([cdist(rows[sample], rows[sample]) for rows in feature_sets], labels[sample])

    def select_subjects(self, mask: BoolArray) -> DistanceMatrices:
        """Return the submatrices and labels of the subjects in `mask`."""
        return DistanceMatrices(
            [matrix[np.ix_(mask, mask)] for matrix in self.distances], self.labels[mask]
        )


@dataclass(frozen=True)
class ValidationInput:
    """What a method supplies for validation. `matrices` cover the member indices in `sample`.

    `refit` clusters a resample, and is called up to `resample_count` times. It must be picklable.
    """

    sample: IntArray
    matrices: DistanceMatrices
    refit: RefitFunction
    resample_count: int


class FeatureType(Enum):
    """The property of a curve in which a cluster differs from the others."""

    LEVEL = auto()
    PEAK = auto()
    TREND = auto()
    FLUCTUATION = auto()
    INTERVAL = auto()


@dataclass(frozen=True)
class ClusterFeature:
    """One difference between a cluster and the others, with means in the variable's unit.

    `direction` is 1 if the cluster is the highest, -1 if the lowest, and otherwise 0, in which case
    `reference_means` has the nearest cluster below and above. `effect_size` is the absolute Cliff's
    delta. `interval` is the time range of an `INTERVAL` feature, or of the largest level
    difference.
    """

    variable: str
    feature_type: FeatureType
    direction: int
    cluster_mean: float
    reference_means: tuple[float, ...]
    effect_size: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Association:
    """Association of the clusters with one attribute, among the `sample_size` members that have it.

    `table` has one row per cluster: the count of each of `categories`, or else the three quartiles.
    `p_value` is NaN for an attribute that was used to compute the curves.
    """

    attribute: str
    categories: tuple[str, ...]
    table: FloatArray
    sample_size: int
    effect_size: float
    p_value: float


@dataclass(frozen=True)
class ValidationResult:
    """`confidence` is per member; `stability`, `typical_members` and `features` per cluster."""

    separation: Separation
    stability: FloatArray
    confidence: FloatArray
    typical_members: list[IntArray]
    features: list[list[ClusterFeature]]
    associations: list[Association]

    @property
    def is_stable(self) -> bool:
        """Whether no cluster's stability is below `STABLE_JACCARD`."""
        return not np.any(self.stability < STABLE_JACCARD)

    @property
    def structure(self) -> ClusterStructure:
        """The overall strength, from the separation and the stability."""
        if self.separation in (Separation.ARTIFACT, Separation.NONE):
            return ClusterStructure.NONE
        return (
            ClusterStructure.CLEAR
            if self.separation is Separation.ALL and self.is_stable
            else ClusterStructure.WEAK
        )
