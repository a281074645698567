"""The result type of every clustering method, and helpers for labels and subsampling."""

from dataclasses import dataclass, field

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.model import FittedModel
from curvekin.analyses.methods.registry import METHODS, MethodSpec
from curvekin.analyses.profiles.zongqi import ZongqiClassification
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.validation.result import ClusterStructure, ValidationResult
from curvekin.cohort.errors import Diagnostic


@dataclass(frozen=True)
class ClusteringResult:
    """The clusters of one cohort, with the fitted `model` that produced them.

    `members` index the subjects of `problem.cohort`, and `labels` are their clusters, from 0.
    Every other subject is in `excluded`. `settings` has every automatic value resolved.
    `silhouette_by_k` is the mean silhouette at each K that was fitted. A probabilistic method also
    gives `memberships`, shape (members, clusters). `unimputed` is the input before imputation.
    `validate_clusters` adds `validation`.
    """

    problem: ClusteringInput
    settings: Settings
    members: IntArray
    labels: IntArray
    silhouettes: FloatArray
    silhouette_by_k: dict[int, float]
    model: FittedModel = field(repr=False)
    excluded: dict[str, Diagnostic]
    diagnostics: tuple[Diagnostic, ...] = ()
    memberships: FloatArray | None = None
    zongqi: ZongqiClassification | None = None
    unimputed: ClusteringInput | None = field(default=None, repr=False)
    validation: ValidationResult | None = field(default=None, repr=False)

    @property
    def structure(self) -> ClusterStructure | None:
        """Strength of the cluster structure, or None before validation."""
        return self.validation.structure if self.validation else None

    @property
    def k(self) -> int:
        """Number of non-empty clusters."""
        return int(self.labels.max()) + 1

    @property
    def fitted_k(self) -> int:
        """Number of clusters that were fitted. It exceeds `k` if some are empty."""
        return self.settings.k or self.k

    @property
    def method_spec(self) -> MethodSpec:
        """The registry entry of the method that was run."""
        return METHODS[str(self.settings.method)]

    @property
    def member_names(self) -> list[str]:
        """Subject name of each member."""
        return [self.problem.cohort.subjects[member] for member in self.members]

    @property
    def sizes(self) -> IntArray:
        """Number of members in each cluster."""
        return np.bincount(self.labels)


def relabel_by_mean(labels: IntArray, levels: FloatArray) -> IntArray:
    """Renumber clusters by descending mean level. Ties are ordered by their first member.

    >>> relabel_by_mean(np.array([0, 1, 1]), np.array([1.0, 5.0, 7.0]))
    array([1, 0, 0])
    """
    _, first_indices, compact_labels = np.unique(labels, return_index=True, return_inverse=True)
    means = np.bincount(compact_labels, levels) / np.bincount(compact_labels)
    return np.argsort(np.lexsort((first_indices, -means)))[compact_labels]
