"""Steps shared by the mixture methods: selecting K by BIC, and assembling the result."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.curve_model import CurveModel
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    KCriterion,
    check_requested_k,
)
from curvekin.analyses.clustering.result import ClusteringResult, relabel_by_mean
from curvekin.cohort.errors import N_, Diagnostic

MAX_CANDIDATE_K = 8
REFIT_COUNT = 24
_BIC_TOLERANCE = 6.0
_MIN_AUTOMATIC_CLUSTER_SIZE = 3


class MixtureSolution(Protocol):
    """The fit of a mixture at one K, with only its non-empty components."""

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""

    @property
    def memberships(self) -> FloatArray:
        """Posterior probabilities, shape (members, clusters)."""

    @property
    def silhouettes(self) -> FloatArray:
        """Each member's silhouette."""


def sort_components_by_mean(
    memberships: FloatArray, levels: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the non-empty components by descending level, and the renormalized memberships."""
    labels = memberships.argmax(axis=1)
    order = labels[np.unique(relabel_by_mean(labels, levels), return_index=True)[1]]
    return order, memberships[:, order] / memberships[:, order].sum(axis=1, keepdims=True)


def list_candidate_ks(problem: ClusteringInput, max_k: int) -> list[int]:
    """List the values of K to compare, or none if only the requested K is needed.

    Raise `InputError` if the requested K exceeds `max_k`.
    """
    check_requested_k(problem.settings.k, max_k)
    if problem.settings.k and not problem.evaluate_all_k:
        return []
    return list(range(1, min(max_k, MAX_CANDIDATE_K) + 1))


def filter_valid_bics(solutions: Mapping[int, MixtureSolution]) -> dict[int, float]:
    """Return the BIC of each K > 1 whose clusters all reach `_MIN_AUTOMATIC_CLUSTER_SIZE`."""
    return {
        k: solution.bic
        for k, solution in solutions.items()
        if k > 1
        and np.bincount(solution.memberships.argmax(axis=1), minlength=k).min()
        >= _MIN_AUTOMATIC_CLUSTER_SIZE
    }


def select_mixture_k(
    requested_k: int | None,
    solutions: Mapping[int, MixtureSolution],
    max_k: int,
    preferred_k: int = 0,
) -> int:
    """Return `requested_k`, or else 1 for two subjects, or else the K of `select_k_by_bic`."""
    if requested_k:
        return requested_k
    if len(solutions[1].memberships) == 2:
        return 1
    return select_k_by_bic(filter_valid_bics(solutions), solutions[1].bic, max_k, preferred_k)


def select_k_by_bic(
    valid_bics: dict[int, float], single_cluster_bic: float, max_k: int, preferred_k: int = 0
) -> int:
    """Select `preferred_k`, or else the smallest K, within `_BIC_TOLERANCE` of the best BIC.

    If one cluster is also within the tolerance, any preference is due to chance, and the smallest
    valid K is selected.

    >>> bics = {2: 50, 3: 14, 4: 10}
    >>> select_k_by_bic(bics, 90, 8), select_k_by_bic(bics, 90, 8, preferred_k=4)
    (3, 4)
    """
    if not valid_bics:
        return min(max_k, 2)
    bic_threshold = min(valid_bics.values()) + _BIC_TOLERANCE
    if single_cluster_bic <= bic_threshold:
        return min(valid_bics)
    supported = [k for k in valid_bics if valid_bics[k] <= bic_threshold]
    return preferred_k if preferred_k in supported else min(supported)


def build_bic_criterion(bics: dict[int, float]) -> KCriterion:
    """Describe the BIC at each K, plotted relative to that of one cluster."""
    return KCriterion(
        "bic",
        "bic_by_k",
        bics,
        N_("BIC, relative to K = 1"),
        title=N_("How many groups? BIC"),
        hint=N_("Lower is better. Above zero, one group fits better."),
        min_plotted_k=1,
        baseline=bics.get(1, 0.0),
    )


def build_mixture_result(
    problem: ClusteringInput,
    model: CurveModel,
    solutions: Mapping[int, MixtureSolution],
    *,
    k: int,
    max_k: int,
    model_diagnostics: Iterable[Diagnostic],
) -> ClusteringResult:
    """Build the result of `solutions[k]`, which must cover all members of `model`."""
    members, memberships = model.standardized.members, solutions[k].memberships
    k_diagnostics = _iter_k_diagnostics(
        problem.settings.k, memberships.shape[1], max_k, model.bics, len(members)
    )
    return ClusteringResult(
        problem=problem,
        settings=replace(problem.settings, k=k),
        members=members,
        labels=memberships.argmax(axis=1),
        silhouettes=solutions[k].silhouettes,
        silhouette_by_k={
            candidate_k: float(solution.silhouettes.mean())
            for candidate_k, solution in solutions.items()
        },
        model=model,
        excluded=problem.exclude_nonmembers(members, diagnostics.TooFewObservations()),
        diagnostics=(*k_diagnostics, *model_diagnostics, *model.standardized.diagnostics),
        memberships=memberships,
    )


def _iter_k_diagnostics(
    requested_k: int | None, k: int, max_k: int, bics: dict[int, float], subject_count: int
) -> Iterator[Diagnostic]:
    if max_k == 1:
        yield diagnostics.AllSubjectsIdentical()
    elif requested_k is None and subject_count == 2:
        yield diagnostics.OnlyTwoSubjects()
    elif k > 1 and min(bics, key=bics.__getitem__) == 1:
        yield diagnostics.SingleClusterFitsBest()
    if requested_k is not None and k < requested_k:
        yield diagnostics.EmptyClusters(requested_k, k)
