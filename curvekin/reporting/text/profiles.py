"""Text profile of each cluster: its distinguishing features, and typical and borderline members."""

import math

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.validation.result import ClusterFeature, FeatureType
from curvekin.cohort.errors import N_
from curvekin.cohort.model import Cohort
from curvekin.reporting.figures.ticks import format_time_span
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_label, format_truncated_list
from curvekin.reporting.i18n.punctuation import join_items
from curvekin.reporting.i18n.translation import _, ngettext

# Below this confidence a member is borderline.
BORDERLINE_CONFIDENCE = 0.7

_MAX_FEATURES, _MAX_TYPICAL_MEMBERS, _MAX_BORDERLINE_MEMBERS = 3, 2, 4
_FLAT_TREND_RATIO = 0.15

_FEATURE_TEMPLATES = {
    FeatureType.LEVEL: {
        1: N_("{variable} is higher: {own} on average, against {others} in the rest."),
        0: N_("{variable} is in the middle: {own} on average, between {others} and {above}."),
        -1: N_("{variable} is lower: {own} on average, against {others} in the rest."),
    },
    FeatureType.PEAK: {
        1: N_("{variable} peaks higher: {own} on average, against {others} in the rest."),
        0: N_("{variable} peaks in the middle: {own} on average, between {others} and {above}."),
        -1: N_("{variable} peaks lower: {own} on average, against {others} in the rest."),
    },
    FeatureType.FLUCTUATION: {
        1: N_("{variable} fluctuates more: an SD of {own} about its trend, against {others}."),
        -1: N_("{variable} is steadier: an SD of {own} about its trend, against {others}."),
    },
    FeatureType.INTERVAL: {
        1: N_("{variable} is higher at {when}: {own}, against {others} in the rest."),
        -1: N_("{variable} is lower at {when}: {own}, against {others} in the rest."),
    },
}
# Keyed by whether the cluster's trend is positive, and its direction relative to the others.
_TREND_TEMPLATES = {
    (True, 1): N_("{variable} rises more: {own} from first reading to last, against {others}."),
    (True, -1): N_("{variable} rises less: {own} from first reading to last, against {others}."),
    (False, 1): N_("{variable} falls less: {own} from first reading to last, against {others}."),
    (False, -1): N_("{variable} falls more: {own} from first reading to last, against {others}."),
}
_FLAT_TREND_TEMPLATE = N_(
    "{variable} changes less: {own} from first reading to last, against {others}."
)


def describe_clusters(clustering: ClusteringResult) -> list[list[str]]:
    """Return the sentences for each cluster: none before validation, or if K is 1."""
    if clustering.validation is None or clustering.k == 1:
        return [[] for _cluster in range(clustering.k)]
    cohort, names, validation = (
        clustering.problem.cohort,
        np.array(clustering.member_names),
        clustering.validation,
    )
    descriptions = []
    for cluster, features in enumerate(validation.features):
        borderline = np.flatnonzero(
            (clustering.labels == cluster) & (validation.confidence < BORDERLINE_CONFIDENCE)
        )
        borderline = borderline[np.argsort(validation.confidence[borderline], kind="stable")]
        typical = validation.typical_members[cluster][
            ~np.isin(validation.typical_members[cluster], borderline)
        ]
        member_sentences = _describe_members(
            names[typical[:_MAX_TYPICAL_MEMBERS]].tolist(), names[borderline].tolist()
        )
        descriptions.append([*_describe_features(features, cohort), *member_sentences])
    return descriptions


def _describe_features(features: list[ClusterFeature], cohort: Cohort) -> list[str]:
    if not features:
        return [_("No single variable sets it clearly apart in level, trend or fluctuation.")]
    # Prefer distinct feature types, so that the levels of many variables do not displace a trend.
    feature_types = [feature.feature_type for feature in features]
    selected_indices = sorted(
        range(len(features)), key=lambda index: feature_types[index] in feature_types[:index]
    )[:_MAX_FEATURES]
    sentences = [
        sentence
        for index in sorted(selected_indices)
        for sentence in _describe_feature(features[index], cohort)
    ]
    described_variables = {features[index].variable for index in selected_indices}
    other_variables = [
        name
        for name in dict.fromkeys(feature.variable for feature in features)
        if name not in described_variables
    ]
    if other_variables:
        variables = format_truncated_list(
            [format_label(name) for name in other_variables], len(other_variables)
        )
        sentences.append(_("It also differs in {variables}.").format(variables=variables))
    return sentences


def _describe_feature(feature: ClusterFeature, cohort: Cohort) -> list[str]:
    if feature.feature_type is not FeatureType.TREND:
        template = _FEATURE_TEMPLATES[feature.feature_type][feature.direction]
    elif abs(feature.cluster_mean) < _FLAT_TREND_RATIO * abs(feature.reference_means[0]):
        template = _FLAT_TREND_TEMPLATE
    else:
        template = _TREND_TEMPLATES[feature.cluster_mean > 0, feature.direction]
    cluster_value, *reference_values = format_distinct_numbers(
        feature.cluster_mean,
        *feature.reference_means,
        signed=feature.feature_type is FeatureType.TREND,
    )
    unit = translate_data_term(cohort.variables[cohort.variable_names.index(feature.variable)].unit)
    time_span = format_time_span(cohort, *feature.interval) if feature.interval else ""
    sentence = _(template).format(
        variable=format_label(feature.variable),
        own=f"{cluster_value}\N{NO-BREAK SPACE}{unit}" if unit else cluster_value,
        others=reference_values[0],
        above=reference_values[-1],
        when=time_span,
    )
    if time_span and feature.feature_type is FeatureType.LEVEL:
        return [sentence, _("The gap is widest at {when}.").format(when=time_span)]
    return [sentence]


def format_distinct_numbers(value: float, *other_values: float, signed: bool = False) -> list[str]:
    """Format numbers with three digits, or as many as distinguish `value` from the others.

    >>> format_distinct_numbers(36.52, 36.48), format_distinct_numbers(1234.5, 310.2)
    (['36.52', '36.48'], ['1,234', '310'])
    >>> format_distinct_numbers(2.04, -0.5, signed=True)
    ['+2.04', '−0.50']
    >>> format_distinct_numbers(5.571e-13, 5e-13)
    ['5.57e−13', '5.00e−13']
    """
    largest, min_difference = (
        max(map(abs, (value, *other_values))),
        min(abs(value - other) for other in other_values),
    )
    decimals = max(
        0,
        *(
            -math.floor(math.log10(magnitude))
            for magnitude in (largest / 100, min_difference or largest)
        ),
    )
    format_spec = f"{'+' if signed else ''}z,.{decimals}f"
    if not 1e-5 < largest < 1e15:
        digits = math.floor(math.log10(largest)) - math.floor(math.log10(min_difference or largest))
        format_spec = f"{'+' if signed else ''}z.{max(2, digits)}e"
    return [format(number, format_spec).replace("-", "−") for number in (value, *other_values)]


def _describe_members(typical: list[str], borderline: list[str]) -> list[str]:
    sentences = []
    if typical:
        sentences.append(_("Most typical: {subjects}.").format(subjects=join_items(typical)))
    listed_names, omitted_count = (
        join_items(borderline[:_MAX_BORDERLINE_MEMBERS]),
        len(borderline) - _MAX_BORDERLINE_MEMBERS,
    )
    if omitted_count > 0:
        template = ngettext(
            "Borderline: {subjects} and one more.",
            "Borderline: {subjects} and {count:,} more.",
            omitted_count,
        )
        return [*sentences, template.format(subjects=listed_names, count=omitted_count)]
    if borderline:
        return [*sentences, _("Borderline: {subjects}.").format(subjects=listed_names)]
    return [*sentences, _("No member is borderline.")]
