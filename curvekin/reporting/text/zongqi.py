"""Text for the zongqi classification: the status of each criterion and the overall fit."""

from curvekin.analyses.profiles.zongqi import (
    CriterionStatus,
    ZongqiCategory,
    ZongqiClassification,
    ZongqiCriterion,
    ZongqiFeatureType,
)
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.formatting import format_label, format_message
from curvekin.reporting.i18n.punctuation import join_items, join_sentences
from curvekin.reporting.i18n.translation import _

_EXPECTATION_LABELS = {
    (ZongqiCategory.DEFICIENT, ZongqiFeatureType.LEVEL, 1): N_("highest in the deficient"),
    (ZongqiCategory.DEFICIENT, ZongqiFeatureType.LEVEL, -1): N_("lowest in the deficient"),
    (ZongqiCategory.DEFICIENT, ZongqiFeatureType.FLUCTUATION, 1): N_("largest in the deficient"),
    (ZongqiCategory.SUFFICIENT, ZongqiFeatureType.LEVEL, 1): N_("lowest in the sufficient"),
    (ZongqiCategory.SUFFICIENT, ZongqiFeatureType.FLUCTUATION, 1): N_("smallest in the sufficient"),
}
_STATUS_TEMPLATES = {
    CriterionStatus.MET: N_("✓ {expected}"),
    CriterionStatus.INCONCLUSIVE: N_("≈ not clearly {expected}"),
    CriterionStatus.CONTRADICTED: N_("✗ not {expected}"),
}


def describe_criterion(criterion: ZongqiCriterion) -> list[tuple[CriterionStatus, str]]:
    """Return the status and localized description of each expectation of `criterion`."""
    return [
        (
            status,
            _(_STATUS_TEMPLATES[status]).format(
                expected=_(
                    _EXPECTATION_LABELS[category, criterion.feature_type, criterion.direction]
                )
            ),
        )
        for category, status in criterion.statuses.items()
    ]


def describe_pattern_fit(zongqi_result: ZongqiClassification) -> str:
    """Describe how well the clusters match the zongqi pattern, and list unmeasured signs."""
    sentences = [format_message(zongqi_result.diagnostic)]
    if zongqi_result.is_average_nearer_sufficient:
        sentences.append(_("The average group is nearer the sufficient, as expected."))
    else:
        sentences.append(_("The average group is nearer the deficient, which is not expected."))
    if zongqi_result.missing_signs:
        missing_labels = join_items(map(format_label, zongqi_result.missing_signs))
        sentences.append(_("Not measured: {lacking}.").format(lacking=missing_labels))
    return join_sentences(sentences)
