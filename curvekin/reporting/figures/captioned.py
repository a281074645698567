"""Captioned summary figures of a clustering, shared by the dashboard and the report."""

from collections.abc import Iterator
from dataclasses import dataclass

from curvekin.algorithms.cluster.hierarchy import LinkageTree
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.diagnostics import OutliersReplaced
from curvekin.reporting.figures.curves import (
    MAX_PANELS,
    plot_cluster_curves,
    should_plot_member_curves,
)
from curvekin.reporting.figures.dendrogram import plot_dendrogram
from curvekin.reporting.figures.scores import (
    plot_k_criterion,
    plot_memberships,
    plot_subject_silhouettes,
)
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _


@dataclass(frozen=True)
class CaptionedFigure:
    """A figure with its title and caption. `click_hint` describes its dashboard click action."""

    name: str
    title: str
    hint: str
    figure: Figure
    click_hint: str = ""


def build_curves_chart(
    clustering: ClusteringResult, selected: str | None, max_columns: int
) -> CaptionedFigure:
    """Build the chart of cluster mean curves, with member curves or interquartile bands."""
    hints, click_hint = [_("Lines are group means. Bands hold the middle half of each group.")], ""
    if should_plot_member_curves(clustering):
        hints = [_("Thick lines are group means, and thin lines are members.")]
        click_hint = _("Click a member to highlight it.")
    if len(clustering.problem.indicators) > MAX_PANELS:
        hints.append(_("The first {count} variables are shown.").format(count=MAX_PANELS))
    if any(isinstance(diagnostic, OutliersReplaced) for diagnostic in clustering.diagnostics):
        hints.append(_("Outlying readings are drawn at their trend."))
    figure = plot_cluster_curves(clustering, selected, max_columns)
    return CaptionedFigure("curves", _("Group curves"), join_sentences(hints), figure, click_hint)


def build_dendrogram_chart(
    clustering: ClusteringResult, tree: LinkageTree, selected: str | None, max_clusters: int
) -> CaptionedFigure:
    """Build the dendrogram chart, with clickable cut heights for up to `max_clusters`."""
    figure = plot_dendrogram(
        tree, clustering.labels, clustering.member_names, max_clusters, selected
    )
    hint = _("Alike subjects join low down. The dashed line is the cut.")
    click_hint = _("Click a height to cut there, or a tip to highlight.")
    return CaptionedFigure("dendrogram", _("Dendrogram"), hint, figure, click_hint)


def iter_k_selection_charts(clustering: ClusteringResult) -> Iterator[CaptionedFigure]:
    """Yield a chart for each criterion that the method uses to select K."""
    for criterion in clustering.model.describe_k_selection(clustering).criteria:
        yield CaptionedFigure(
            criterion.chart_name,
            _(criterion.title),
            _(criterion.hint),
            plot_k_criterion(criterion, clustering.fitted_k),
            _("Click a point to set K."),
        )


def build_member_fit_chart(clustering: ClusteringResult, selected: str | None) -> CaptionedFigure:
    """Build the chart of membership probabilities if available, otherwise of silhouettes."""
    title, click_hint = _("How well each member fits"), _("Click a member to highlight it.")
    if clustering.memberships is None:
        hint = _("Near 1 is a firm member. Below 0, another group is closer.")
        return CaptionedFigure(
            "silhouettes", title, hint, plot_subject_silhouettes(clustering, selected)
        )
    hint = _("Each bar is one subject’s probability of each group.")
    figure = plot_memberships(clustering, clustering.memberships, selected)
    return CaptionedFigure("memberships", title, hint, figure, click_hint)
