"""Card that lists the criteria behind the zongqi classification of the clusters."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.profiles.zongqi import (
    ZongqiCategory,
    ZongqiClassification,
    ZongqiFeatureType,
)
from curvekin.cohort.model import Cohort
from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_card, build_html_table, build_swatch
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.formatting import format_label_with_unit, format_significant
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import ZONGQI_LABELS
from curvekin.reporting.text.zongqi import describe_criterion, describe_pattern_fit


def build_zongqi_card(
    region: RegionBuilder, zongqi_result: ZongqiClassification, cohort: Cohort
) -> Component:
    """Return a table of each criterion's value per category, and whether it fits the pattern."""
    units = {variable.name: variable.unit for variable in cohort.variables}
    swatches = [
        build_swatch(
            _(ZONGQI_LABELS[category]), get_cluster_color(zongqi_result.categories.index(category))
        )
        for category in ZongqiCategory
    ]
    rows: list[list[Any]] = [
        [
            html.Strong(format_label_with_unit(criterion.variable, units[criterion.variable]))
            if criterion.feature_type is ZongqiFeatureType.LEVEL
            else "",
            _("Level") if criterion.feature_type is ZongqiFeatureType.LEVEL else _("Fluctuation"),
            *(format_significant(criterion.values[category]) for category in ZongqiCategory),
            [
                html.Span(text, className=f"finding {status}")
                for status, text in describe_criterion(criterion)
            ],
        ]
        for criterion in zongqi_result.criteria
    ]
    content = [
        html.P(describe_pattern_fit(zongqi_result), className="intro"),
        build_html_table(["", "", *swatches, _("Against the pattern")], rows),
    ]
    hint = _(
        "A reading of the groups in terms of traditional Chinese medicine, not a diagnosis. Level "
        "is the mean of a person’s readings and fluctuation their SD, averaged over the group."
    )
    return build_card(_("Zongqi reading"), hint, region.register_block("zongqi evidence", content))
