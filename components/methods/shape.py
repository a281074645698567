"""Diagnostic tabs of the shape method: threshold points and the clustering of indicators."""

from functools import partial

from dash import html

from curvekin.algorithms.preprocessing.threshold_points import ERROR_TOLERANCE
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.shape.fit import ShapeModel
from curvekin.analyses.methods.shape.inspection import (
    MIN_INDICATORS,
    cluster_indicators,
    reduce_subject_series,
)
from curvekin.cohort.errors import N_, InputError
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.methods.dispatch import TabSpec, build_method_tabs
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_view_dropdown
from curvekin.components.widgets.elements import build_button, build_card, build_error_card
from curvekin.reporting.figures.dendrogram import plot_dendrogram
from curvekin.reporting.figures.scores import plot_silhouette_by_k
from curvekin.reporting.i18n.formatting import format_label, format_message
from curvekin.reporting.i18n.punctuation import join_items
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.shape import plot_epsilon_sweep, plot_reduced_series


@build_method_tabs.register
def _build_tabs(
    model: ShapeModel, _full_model: ShapeModel, clusterings: DisplayedClustering
) -> dict[str, TabSpec]:
    tabs = {"points": TabSpec(N_("Threshold points"), partial(_render_threshold_points_tab, model))}
    if len(clusterings.preprocessed.cohort.variable_names) >= MIN_INDICATORS:
        tabs["indicators"] = TabSpec(N_("Choosing indicators"), _render_indicators_tab)
    return tabs


def _get_displayed_subject(view: ViewRequest, clustering: ClusteringResult) -> str:
    """Return the selected subject, or the first cluster's member with the highest silhouette."""
    max_silhouette_index = (clustering.silhouettes - 2.0 * (clustering.labels > 0)).argmax()
    return str(
        view.get_option(
            "selected",
            clustering.problem.cohort.subjects,
            clustering.member_names[max_silhouette_index],
        )
    )


def _render_threshold_points_tab(
    model: ShapeModel,
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    _context: ExecutionContext,
) -> None:
    """Add one subject's series with its threshold points, and the error as a function of ε."""
    clustering = clusterings.displayed
    problem, epsilon = clustering.problem, clustering.settings.epsilon or 0.0
    cohort, subject = problem.cohort, _get_displayed_subject(view, clustering)
    variables = {name: format_label(name) for name in cohort.variable_names}
    name = view.get_option("variable", variables, problem.indicators[0])
    picker = build_view_dropdown(region, "variable", _("Variable"), variables, name)
    series = reduce_subject_series(problem, subject, name, epsilon)
    if series is None:
        hint, chart = (
            _("{subject} has no sound curve of this variable.").format(subject=subject),
            None,
        )
    else:
        hint = _(
            "{subject}: {points} points stand for {readings} readings, with an error of "
            "{error:.2f} SD. Choose another subject to see theirs."
        ).format(
            subject=subject,
            points=len(series.point_times),
            readings=len(series.times),
            error=series.error,
        )
        variable = cohort.variables[cohort.variable_names.index(name)]
        chart = region.register_chart(
            "threshold-points", plot_reduced_series(series, cohort, variable)
        )
    sweep_hint = _(
        "A larger ε keeps fewer points and follows the curves less closely. The automatic choice "
        "is the largest with a mean error of at most {error} (dotted). Click to set ε."
    ).format(error=ERROR_TOLERANCE)
    sweep = region.register_chart(
        "epsilon-sweep", plot_epsilon_sweep(model.sweep, epsilon), "epsilon"
    )
    title = _("The points that stand for one curve")
    region.children += [
        build_card(title, region.register_block("series hint", hint), chart, header_extra=picker),
        build_card(_("Choosing ε"), sweep_hint, sweep),
    ]


def _render_indicators_tab(
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    context: ExecutionContext,
) -> None:
    """Add the dendrogram of one subject's indicators, and the subset that it suggests."""
    clustering = clusterings.displayed
    problem, subject = clustering.problem, _get_displayed_subject(view, clustering)
    k = view.get_option("indicator_k", range(1, len(problem.cohort.variable_names)))
    try:
        result = cluster_indicators(
            problem, subject, clustering.settings.epsilon or 0.0, k, context
        )
    except InputError as error:
        region.children.append(
            build_error_card(_("Nothing to choose from"), format_message(error.cause))
        )
        return
    k, max_k = int(result.labels.max()) + 1, len(result.silhouette_by_k)
    suggested = join_items(map(format_label, result.suggested))
    explanation = _(
        "In the curves of “{subject}”, indicators in one cluster move together, and tell much the "
        "same story. This takes some from each cluster. Choose another subject to compare."
    )
    suggestion = [
        html.Div(
            [
                html.H1(_("Suggested: {indicators}").format(indicators=suggested)),
                html.P(explanation.format(subject=subject)),
            ]
        ),
        build_button(
            _("Use these indicators"), "useIndicators", result.suggested, class_name="primary"
        ),
    ]
    dendrogram = plot_dendrogram(
        result.tree, result.labels, [format_label(name) for name in result.names], max_k
    )
    region.children += [
        region.register_block("suggestion", suggestion, "card w12 overview"),
        build_card(
            _("Indicators that move together"),
            _("Click a height to cut there."),
            region.register_chart(
                "indicator-tree", dendrogram, "view indicator_k", selects_subject=False
            ),
            width=7,
        ),
        build_card(
            _("How many clusters?"),
            _("Higher is better. Click a point to choose."),
            region.register_chart(
                "indicator-k", plot_silhouette_by_k(result.silhouette_by_k, k), "view indicator_k"
            ),
            width=5,
        ),
    ]
