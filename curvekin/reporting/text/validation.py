"""Text for validation results: cluster structure, cluster stability and member confidence."""

from dataclasses import dataclass

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.validation.result import (
    DISSOLVED_JACCARD,
    STABLE_JACCARD,
    ClusterStructure,
    Separation,
)
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_cluster_names

# Below this mean cluster size, even a wide separation may not be significant.
_MIN_MEMBERS_PER_CLUSTER = 10


@dataclass(frozen=True)
class ValidationSummary:
    """The title and explanation of a clustering's structure."""

    title: str
    sentence: str


def summarize_validation(clustering: ClusteringResult) -> ValidationSummary:
    """Describe the structure as clear, weak or a continuum, or the validation as pending."""
    validation = clustering.validation
    if validation is None:
        return ValidationSummary(
            _("Testing…"), _("Looking for real gaps, and whether the groups survive resampling.")
        )
    if validation.structure is ClusterStructure.CLEAR:
        return ValidationSummary(
            _("Clear groups"), _("Real gaps lie between these groups, and they survive resampling.")
        )
    if validation.structure is ClusterStructure.WEAK:
        return ValidationSummary(_("Weak groups"), _explain_weak_structure(validation.separation))
    if clustering.k == 1:
        return ValidationSummary(_("No gaps"), _("No real gap was found among the subjects."))
    continuum = _(
        "No real gap was found: the subjects form a continuum. Read the groups as tiers, and their "
        "borders as approximate."
    )
    is_small_sample = len(clustering.members) < _MIN_MEMBERS_PER_CLUSTER * clustering.k
    caveat = _("With so few in each, a gap could go unproven.") if is_small_sample else ""
    if validation.separation is Separation.ARTIFACT:
        caveat = _("Only rounding, a limit of the scale or lone wild readings set them apart.")
    return ValidationSummary(_("A continuum"), join_sentences([continuum, caveat]))


def _explain_weak_structure(separation: Separation) -> str:
    if separation is Separation.ALL:
        return _("Gaps lie between these groups, but not every group survives resampling.")
    if separation is Separation.SOME:
        return _("A real gap parts some of these groups, but others shade into one another.")
    return _("There is a gap in the data, but not between these groups. Try another K or method.")


def describe_stability(clustering: ClusteringResult, cluster: int) -> str:
    """Grade the resampling stability (mean Jaccard index) of `cluster`.

    Tiers of a continuum get no grade: they are often stable, which is no evidence of clusters.
    """
    if clustering.validation is None or clustering.k == 1:
        return ""
    stability = clustering.validation.stability[cluster]
    if np.isnan(stability) or clustering.sizes[cluster] == 1:
        return _("Too small to resample")
    if clustering.structure is ClusterStructure.NONE:
        template = _("Tier {number} of {k}, stability {stability:.2f}")
    elif stability >= STABLE_JACCARD:
        template = _("Stable ({stability:.2f})")
    elif stability >= DISSOLVED_JACCARD:
        template = _("Shaky ({stability:.2f})")
    else:
        template = _("Unstable ({stability:.2f})")
    return template.format(number=cluster + 1, k=clustering.k, stability=stability)


def describe_confidence(clustering: ClusteringResult, subject: str) -> str:
    """Report how often `subject` keeps its cluster under resampling."""
    if clustering.k == 1 or subject in clustering.excluded:
        return ""
    if clustering.validation is None:
        return _("Testing…")
    member_index = clustering.member_names.index(subject)
    return _("Confidence in “{group}” when the cohort is resampled: {share:.0%}.").format(
        group=format_cluster_names(clustering)[clustering.labels[member_index]],
        share=clustering.validation.confidence[member_index],
    )
