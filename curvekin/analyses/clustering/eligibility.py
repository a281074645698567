"""Selection of the subjects and variables that pairwise distances can be computed for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.containers import RaggedArray
from curvekin.algorithms.distances import pairwise
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.series import has_curve
from curvekin.cohort.diagnostics.preprocessing import Resampled
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.limits import MEMORY_PER_PAIR, reserve_memory


@dataclass(frozen=True)
class EligibleSubjects:
    """The `mask` of included subjects, and by indicator the mask of those with a curve."""

    variable_masks: dict[str, BoolArray]
    mask: BoolArray

    @classmethod
    def from_input(
        cls, problem: ClusteringInput, names: Iterable[str] | None = None
    ) -> EligibleSubjects:
        """Select the subjects with a curve of any of `names`, by default of any indicator."""
        masks = {name: has_curve(problem, name) for name in names or problem.indicators}
        masks = {name: mask for name, mask in masks.items() if mask.sum() > 1}
        eligible_mask = ~problem.build_subject_mask(problem.excluded) & np.any(
            list(masks.values()), axis=0
        )
        if eligible_mask.sum() < 2:
            raise InputError(diagnostics.TooFewSubjects())
        return cls(masks, eligible_mask)

    @property
    def members(self) -> IntArray:
        """Cohort indices of the eligible subjects."""
        return np.flatnonzero(self.mask)

    def compute_mean_distances(
        self, variable_distances: Iterable[tuple[BoolArray, FloatArray]]
    ) -> FloatArray:
        """Average per-variable condensed distances, and return those among the eligible subjects.

        Each item is a subject mask and the condensed distances among the subjects in that mask.
        """
        reserve_memory(MEMORY_PER_PAIR * len(self.mask) ** 2 / 2)
        cohort_distances = pairwise.average_over_variables(len(self.mask), variable_distances)
        return pairwise.select_subjects_in_place(cohort_distances, self.mask)

    def iter_diagnostics(self, problem: ClusteringInput, members: IntArray) -> Iterator[Diagnostic]:
        """Yield diagnostics for missing variables, resampling and interpolation."""
        complete = np.all(list(self.variable_masks.values()), axis=0)
        if incomplete_names := tuple(
            problem.cohort.subjects[member] for member in members[~complete[members]]
        ):
            yield diagnostics.ComparedOnFewerVariables(len(incomplete_names), incomplete_names)
        if not problem.grid.is_exact:
            yield Resampled(len(problem.grid.times))
        span_count = missing_count = 0
        for name, mask in self.variable_masks.items():
            table = problem.grid.to_matrix(problem.cohort, name)[mask]
            span_length = len(RaggedArray.from_table(table).values)
            span_count, missing_count = (
                span_count + span_length,
                missing_count + span_length - np.isfinite(table).sum(),
            )
        if missing_count > 0.005 * span_count:
            yield diagnostics.MissingValuesInterpolated(float(missing_count / span_count))
