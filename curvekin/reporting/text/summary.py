"""Summary text of a clustering: the headline, cluster names, levels and composition."""

from collections import Counter

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.corrections.cluster_naming import get_custom_cluster_names
from curvekin.analyses.profiles.zongqi import ZongqiCategory
from curvekin.analyses.validation.missingness import MaskingAgreement
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.errors import N_
from curvekin.cohort.model import Cohort, make_natural_sort_key
from curvekin.cohort.vocabulary import SEX_NAMES, normalize_name
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_cluster_name, format_label, format_significant
from curvekin.reporting.i18n.punctuation import append_parenthetical, join_sentences
from curvekin.reporting.i18n.translation import _, ngettext

ZONGQI_LABELS = {
    ZongqiCategory.SUFFICIENT: N_("Sufficient"),
    ZongqiCategory.AVERAGE: N_("Average"),
    ZongqiCategory.DEFICIENT: N_("Deficient"),
}


def format_subject_count(cohort: Cohort, count: int) -> str:
    """Format `count` with the noun for the cohort's members: tests or subjects."""
    if cohort.is_exercise_test:
        return ngettext("{count:,} test", "{count:,} tests", count).format(count=count)
    return ngettext("{count:,} subject", "{count:,} subjects", count).format(count=count)


def format_headline(clustering: ClusteringResult) -> str:
    """Return a headline with the cluster and member counts. Clusters of a continuum are tiers."""
    members = format_subject_count(clustering.problem.cohort, len(clustering.members))
    template = ngettext("One group of {members}", "{k} groups among {members}", clustering.k)
    if clustering.k > 1 and clustering.structure is ClusterStructure.NONE:
        template = _("{k} tiers among {members}")
    return template.format(k=clustering.k, members=members)


def format_cluster_names(clustering: ClusteringResult) -> list[str]:
    """Return each cluster's display name. A custom name keeps the number used in the tables."""
    names = zip(
        get_custom_cluster_names(clustering), format_default_cluster_names(clustering), strict=True
    )
    return [
        f"{number}. {custom}" if custom else default
        for number, (custom, default) in enumerate(names, 1)
    ]


def format_default_cluster_names(clustering: ClusteringResult) -> list[str]:
    """Return numbered cluster names, with the zongqi category if the clusters are classified."""
    if clustering.zongqi is None:
        return [format_cluster_name(cluster) for cluster in range(clustering.k)]
    return [
        _("{number}. {kind} zongqi").format(number=number, kind=_(ZONGQI_LABELS[category]))
        for number, category in enumerate(clustering.zongqi.categories, start=1)
    ]


def describe_masking_result(percent: int, agreement: MaskingAgreement) -> str:
    """Report how many members keep their cluster with `percent`% of the observations masked."""
    sentence = _(
        "With a further {percent}% of the readings removed, {stay:,} of {members:,} stay in their "
        "group (adjusted Rand index {rand:.2f})."
    )
    lost_template = ngettext(
        "One can no longer be grouped.", "{lost:,} can no longer be grouped.", agreement.lost
    )
    return join_sentences([sentence, lost_template] if agreement.lost else [sentence]).format(
        percent=percent, **vars(agreement)
    )


def format_level_label(clustering: ClusteringResult) -> str:
    """Return the label and unit of the level by which the clusters are ordered."""
    cohort, name = clustering.problem.cohort, clustering.problem.indicators[0]
    template = (
        _("Highest {variable}") if clustering.problem.is_ranked_by_peak else _("Mean of {variable}")
    )
    unit = cohort.variables[cohort.variable_names.index(name)].unit
    return append_parenthetical(
        template.format(variable=format_label(name)), translate_data_term(unit)
    )


def format_cluster_levels(clustering: ClusteringResult) -> list[tuple[str, str]]:
    """Return each cluster's formatted mean level and range of member levels."""
    levels = clustering.problem.levels[clustering.members]
    formatted = []
    for cluster in range(clustering.k):
        cluster_levels = levels[(clustering.labels == cluster) & ~np.isnan(levels)]
        if len(cluster_levels):
            level_range = _("{low} to {high}").format(
                low=format_significant(cluster_levels.min()),
                high=format_significant(cluster_levels.max()),
            )
            formatted.append((format_significant(cluster_levels.mean()), level_range))
        else:
            formatted.append(("–", ""))
    return formatted


def select_composition_attribute(cohort: Cohort) -> str | None:
    """Return the categorical attribute to show per cluster, or None if there is none.

    Sex is preferred, because it explains much of the variation in fitness.
    """
    return min(
        cohort.get_attribute_categories(),
        key=lambda name: normalize_name(name) not in SEX_NAMES,
        default=None,
    )


def count_attribute_values(clustering: ClusteringResult, attribute: str) -> list[dict[str, int]]:
    """Return, for each cluster, the member count per localized value of `attribute`."""
    values = clustering.problem.cohort.attributes[attribute].to_numpy()[clustering.members]
    categories = sorted(set(values), key=lambda value: (not value, make_natural_sort_key(value)))
    counters = [Counter(values[clustering.labels == cluster]) for cluster in range(clustering.k)]
    # Prefix a numeric category with the attribute, so that it is not mistaken for a count.
    labels = [
        f"{translate_data_term(attribute)} {category}"
        if category.isdecimal()
        else translate_data_term(category) or _("unknown")
        for category in categories
    ]
    return [
        dict(zip(labels, map(counter.__getitem__, categories), strict=True)) for counter in counters
    ]
