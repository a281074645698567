"""Selection of the report's charts for a clustering or a squad screening."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.reporting.figures import captioned
from curvekin.reporting.figures.curves import should_plot_member_curves
from curvekin.reporting.figures.screening import plot_squad_scores
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.dispatch import (
    build_overview_charts,
    build_report_charts,
)
from curvekin.reporting.report.blocks import ReportChart, Swatch
from curvekin.reporting.text.summary import format_cluster_names

_PANEL_COLUMN_COUNT = 3


def build_cluster_legend(clustering: ClusteringResult) -> list[Swatch]:
    """Return the name and color of each cluster."""
    return [
        Swatch(name, get_cluster_color(cluster))
        for cluster, name in enumerate(format_cluster_names(clustering))
    ]


def iter_curve_charts(clustering: ClusteringResult) -> Iterator[ReportChart]:
    """Yield the cluster curves and the method's overview charts."""
    # Sort by exported name: the trace order must not reveal the order of the real names.
    order = np.argsort(clustering.member_names)
    ordered = replace(
        clustering, members=clustering.members[order], labels=clustering.labels[order]
    )
    # A third row of panels would push the chart off the first page.
    column_count = _PANEL_COLUMN_COUNT + (
        len(clustering.problem.indicators) > 2 * _PANEL_COLUMN_COUNT
    )
    plotted, legend = (
        ordered if should_plot_member_curves(clustering) else clustering,
        build_cluster_legend(clustering),
    )
    yield _to_report_chart(captioned.build_curves_chart(plotted, None, column_count), legend)
    for chart in build_overview_charts(clustering.model, ordered, None):
        yield _to_report_chart(chart, legend)


def iter_fit_charts(clustering: ClusteringResult) -> Iterator[ReportChart]:
    """Yield the dendrogram, K-selection, member-fit and method-specific charts that apply."""
    model, legend = clustering.model, build_cluster_legend(clustering)
    if (tree := model.get_tree()) is not None:
        yield _to_report_chart(captioned.build_dendrogram_chart(clustering, tree, None, 0), legend)
    selection_charts = (
        list(captioned.iter_k_selection_charts(clustering))
        if len(clustering.silhouette_by_k) > 2
        else []
    )
    yield from (_to_report_chart(chart, [], is_half_width=True) for chart in selection_charts)
    yield _to_report_chart(
        captioned.build_member_fit_chart(clustering, None),
        [],
        is_half_width=len(selection_charts) == 1,
    )
    yield from (_to_report_chart(chart, []) for chart in build_report_charts(model, clustering))


def _to_report_chart(
    chart: captioned.CaptionedFigure, legend: list[Swatch], *, is_half_width: bool = False
) -> ReportChart:
    return ReportChart(chart.name, chart.title, chart.hint, chart.figure, legend, is_half_width)


def iter_squad_charts(squad: SquadScreening) -> Iterator[ReportChart]:
    """Yield the chart of scores by tier, if the squad has both."""
    if squad.tiers and squad.scores:
        hint = _("Each dot is a test. Rings are borderline between groups.")
        yield ReportChart("squad", _("Scores by group"), hint, plot_squad_scores(squad, None))
