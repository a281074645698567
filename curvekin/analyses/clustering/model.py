"""`FittedModel`, the interface through which every layer uses a fitted clustering method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.cluster.hierarchy import LinkageTree
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.k_selection import KSelection
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.validation.result import ValidationInput
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort

if TYPE_CHECKING:
    from curvekin.analyses.clustering.result import ClusteringResult


@dataclass(frozen=True)
class CurveBand:
    """A mean curve with the lower and upper limit of a band, in the variable's unit."""

    times: FloatArray
    mean: FloatArray
    low: FloatArray
    high: FloatArray


class FittedModel(ABC):
    """The fitted state of a clustering method. Subclasses are frozen, picklable dataclasses.

    A `clustering` argument is the result whose `model` this is. Three methods are abstract, and
    the others have defaults.
    """

    # Whether `compute_cluster_bands` and `compute_subject_bands` return curves
    fits_curves: ClassVar[bool] = False

    @abstractmethod
    def predict_proba(
        self, clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
    ) -> FloatArray:
        """Compute cluster probabilities of new subjects, shape (subjects, clusters).

        A row is NaN if the subject cannot be assigned. No row may depend on another new subject.
        """

    @abstractmethod
    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        """Return the distances for the separation tests, and the function that refits a resample.

        That function is sent to worker processes, so bind it to arrays and not to the model.
        """

    @abstractmethod
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        """Return the criteria by which the method selects K."""

    def explain_unassigned(self) -> Diagnostic:
        """Return the reason for a NaN row of `predict_proba`."""
        return diagnostics.TooFewObservations()

    def get_tree(self) -> LinkageTree | None:
        """Return the linkage tree of the members, if the method cuts one."""
        return None

    def get_setting_hints(self) -> dict[str, str]:
        """Return the hints that depend on the data, in addition to `MethodSpec.setting_hints`."""
        return {}

    def build_summary(self, clustering: ClusteringResult) -> dict[str, object]:
        """Return the method's entries of `summary.json`: by default, the criteria for K."""
        criteria = self.describe_k_selection(clustering).criteria
        return {criterion.summary_key: round_scores(criterion.scores) for criterion in criteria}

    def rename_variables(self, rename: Callable[[str], str]) -> Self:
        """Apply `rename` to the model's variable names, for a pseudonymized export.

        A model whose charts, tables or summary include stored variable names must override this.
        """
        return self

    def compute_cluster_bands(self, clustering: ClusteringResult) -> dict[str, list[CurveBand]]:
        """Compute each cluster's fitted mean curve and interquartile band, by variable."""
        return {}

    def compute_subject_bands(self, member: int) -> dict[str, CurveBand]:
        """Compute a member's fitted curve and its 95% interval, by variable."""
        return {}


def round_scores[Key](scores: Mapping[Key, float]) -> dict[Key, float]:
    """Round each score to the four decimals of `summary.json`."""
    return {key: round(score, 4) for key, score in scores.items()}
