"""Tabs on missing data: sensitivity of the clustering to masking, and the feasibility study."""

import math
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.algorithms.sparse.simulation import APPROACHES
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.sparse.feasibility import FeasibilityScore, run_feasibility_study
from curvekin.analyses.validation.missingness import compute_missingness_sensitivity
from curvekin.cohort.errors import N_
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control
from curvekin.components.widgets.elements import build_card, build_html_table, build_repeat_buttons
from curvekin.reporting.figures.missingness import plot_missingness_sensitivity
from curvekin.reporting.i18n.punctuation import get_sentence_separator
from curvekin.reporting.i18n.translation import _

_REPEAT_COUNTS = (10, 100, 1000)
_APPROACH_NAMES = {
    "deletion_raw": N_("Deletion, then raw"),
    "deletion_filtering": N_("Deletion, then filtering"),
    "filtering": N_("Filtering"),
    "model": N_("Sparse model"),
}
_DESIGN_NAMES = {
    "paper": N_("The paper’s groups, with means 10 apart"),
    "close": N_("Overlapping groups, with means 2.5 apart"),
}


def render_sensitivity_tab(
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    context: ExecutionContext,
) -> None:
    """Add the agreement with the full-data clustering as a function of the masked percentage."""
    settings, curve = view.spec.settings, compute_missingness_sensitivity(clusterings.full, context)
    hint = _(
        "The groups are found again with ever fewer readings. Sound groups stay near 1. Click a "
        "point to see its groups."
    )
    if failed_percents := [percent for percent, agreement in curve.items() if agreement is None]:
        hint += get_sentence_separator() + _("At {percent}% the method can no longer run.").format(
            percent=failed_percents[0]
        )
    chart = region.register_chart(
        "holding", plot_missingness_sensitivity(curve, settings.missing), "missing"
    )
    pattern_control = build_setting_control(region, "missing_pattern", settings, settings, hint=" ")
    region.children.append(
        build_card(
            _("How the groups hold"),
            region.register_block("sensitivity hint", hint),
            chart,
            header_extra=pattern_control,
        )
    )


def render_feasibility_tab(
    region: RegionBuilder,
    view: ViewRequest,
    _clusterings: DisplayedClustering,
    context: ExecutionContext,
) -> None:
    """Add the simulation study of Gao et al., which runs once a repeat count is selected."""
    repeats = view.get_repeat_count(_REPEAT_COUNTS)
    hint = _(
        "This study uses simulated curves, not your data: 100 curves of 60 times in three groups, "
        "as in Gao et al. Deletion keeps only complete curves and needs 30 of them. Filtering "
        "needs enough readings in every curve. A thousand repeats take some minutes."
    )
    region.children.append(
        build_card(
            _("Which methods can run, and how well?"),
            hint,
            build_repeat_buttons(_REPEAT_COUNTS, repeats),
        )
    )
    if repeats is None:
        return
    for design, title in _DESIGN_NAMES.items():
        table = _build_feasibility_table(run_feasibility_study(design, repeats, context))
        hint = _(
            "The share of {count:,} repeats in which each method ran, and its mean adjusted Rand "
            "index (ARI) against the true groups."
        )
        region.children.append(build_card(_(title), hint.format(count=repeats), table))


def _build_feasibility_table(study: dict[int, dict[str, FeasibilityScore]]) -> Component:
    def format_cell(cell: FeasibilityScore) -> Any:
        if math.isnan(cell.accuracy):
            return html.Span(_("never ran"), className="finding contrary")
        return _("{ran:.0%} ran, ARI {accuracy:.2f}").format(**vars(cell))

    rows = [[f"{percent}%", *map(format_cell, cells.values())] for percent, cells in study.items()]
    return build_html_table(
        [_("Missing"), *(_(_APPROACH_NAMES[name]) for name in APPROACHES)], rows
    )
