"""Diagnostic tabs of the robust method: loadings, outliers and the classical PCA comparison."""

from functools import partial
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.robust.comparison import ClassicalComparison, compare_with_classical
from curvekin.analyses.methods.robust.fit import RobustModel
from curvekin.cohort.errors import N_
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.methods.dispatch import TabSpec, build_method_tabs
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.cluster_elements import build_cluster_swatches
from curvekin.components.widgets.elements import build_card
from curvekin.components.widgets.reassignments import build_reassignments_card
from curvekin.reporting.i18n.formatting import format_label_with_unit, format_message
from curvekin.reporting.i18n.punctuation import get_sentence_separator, join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods import robust
from curvekin.reporting.methods.robust import build_outlier_table
from curvekin.reporting.text.comparison import format_reassignment_headline
from curvekin.reporting.text.summary import format_cluster_names

_MAX_OUTLIER_ROWS = 2_000
_VARIABLE_DIAGNOSTICS = (
    diagnostics.CollinearVariablesDropped,
    diagnostics.ConstantVariablesDropped,
    diagnostics.LogTransformed,
)


@build_method_tabs.register
def _build_tabs(
    model: RobustModel, _full_model: RobustModel, _clusterings: DisplayedClustering
) -> dict[str, TabSpec]:
    return {
        "score": TabSpec(N_("Score and outliers"), partial(_render_score_tab, model)),
        "classical": TabSpec(N_("Against classical"), partial(_render_classical_tab, model)),
    }


def _render_score_tab(
    model: RobustModel,
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    _context: ExecutionContext,
) -> None:
    """Add the component loadings, the weights of the composite score and the outlier table."""
    clustering = clusterings.displayed
    loadings_hints = [_("How each variable goes with each component, and that component’s share.")]
    if len(model.names) > robust.MAX_COMPONENTS:
        loadings_hints.append(_("The first {count} are shown.").format(count=robust.MAX_COMPONENTS))
    if clustering.settings.fit != "pooled":
        loadings_hints.append(_("These are means over all the fits."))
    loadings_hints += [
        format_message(diagnostic)
        for diagnostic in clustering.diagnostics
        if isinstance(diagnostic, _VARIABLE_DIAGNOSTICS)
    ]
    loadings = region.register_chart("loadings", robust.plot_loadings(model))
    weights = region.register_chart("weights", robust.plot_score_weights(model))
    weights_hint = _("The score sums all components, each by its share. This is the net effect.")
    region.children += [
        build_card(
            _("Loadings"),
            region.register_block("loadings hint", join_sentences(loadings_hints)),
            loadings,
            width=7,
        ),
        build_card(_("Weights in the score"), weights_hint, weights, width=5),
        _build_outliers_card(region, view, clustering, model),
    ]


def _build_outliers_card(
    region: RegionBuilder, view: ViewRequest, clustering: ClusteringResult, model: RobustModel
) -> Component:
    cohort, table = clustering.problem.cohort, build_outlier_table(clustering, model)
    title, selected = _("Outlying readings"), view.get_option("selected", cohort.subjects)
    if table.empty:
        return build_card(title, _("No reading was found to break from its subject’s own trend."))
    hint = _(
        "Readings that break from their subject’s own trend, the farthest first. Some may be real "
        "events. Your data are not changed."
    )
    if len(table) > _MAX_OUTLIER_ROWS:
        hint += get_sentence_separator() + _("The first {count:,} are listed.").format(
            count=_MAX_OUTLIER_ROWS
        )
    labels = {
        variable.name: format_label_with_unit(variable.name, variable.unit)
        for variable in cohort.variables
    }
    rows = [
        {
            "id": f"{index} {subject}",
            "subject": subject,
            "time": time,
            "variable": labels[name],
            "value": float(f"{value:.12g}"),
            "trend": float(f"{trend:.4g}"),
            "selected": subject == selected,
        }
        for index, subject, time, name, value, trend in table.head(_MAX_OUTLIER_ROWS).itertuples()
    ]
    numeric_column = {"type": "rightAligned"}
    columns: list[dict[str, Any]] = [
        {"field": "subject", "headerName": _("Subject")},
        {"field": "time", "headerName": _("Time")},
        {"field": "variable", "headerName": _("Variable"), "flex": 2},
        {"field": "value", "headerName": _("Reading"), **numeric_column},
        {"field": "trend", "headerName": _("Own trend"), **numeric_column},
    ]
    return build_card(title, hint, region.register_table("outliers", columns, rows, len(rows)))


def _render_classical_tab(
    model: RobustModel,
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    _context: ExecutionContext,
) -> None:
    """Add the robust and classical score trends, and the subjects whose cluster differs."""
    clustering = clusterings.displayed
    comparison = compare_with_classical(clustering, model)
    selected = view.get_option("selected", clustering.problem.cohort.subjects)
    scores = {
        _("Robust score"): (model.robust.table, clustering.labels),
        _("Classical score"): (model.classical.table, comparison.labels),
    }
    swatches = build_cluster_swatches(format_cluster_names(clustering))
    chart = region.register_chart(
        "both", robust.plot_score_trends(clustering, scores, selected, view.chart_columns)
    )
    region.children += [
        region.register_block(
            "comparison summary",
            _build_comparison_summary(clustering, comparison),
            "card w12 overview",
        ),
        build_card(
            _("Score trends, side by side"),
            region.register_block("score legend", swatches, "chart-legend"),
            chart,
        ),
    ]
    names = clustering.member_names
    if rows := [
        [
            names[index],
            swatches[clustering.labels[index]],
            swatches[comparison.labels[index]],
            format_message(reason),
        ]
        for index, reason in comparison.reassignments.items()
    ]:
        headings = [_("Robust"), _("Classical"), _("Likely cause")]
        region.children.append(build_reassignments_card(region, headings, rows))


def _build_comparison_summary(
    clustering: ClusteringResult, comparison: ClassicalComparison
) -> Component:
    message = _(
        "The classical score takes every reading as it is, with the ordinary mean and covariance. "
        "At K = {k}, its groups agree with the robust ones by an adjusted Rand index of {rand:.2f}."
    ).format(k=clustering.k, rand=comparison.adjusted_rand_index)
    title = format_reassignment_headline(len(comparison.reassignments), len(clustering.members))
    return html.Div([html.H1(title), html.P(message)])
