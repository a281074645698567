"""Heatmaps of the consensus method: agreement of each distance view with the clusters and the other
views.
"""

import numpy as np

from curvekin.algorithms.cluster.consensus_views import DistanceView
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.methods.consensus import ConsensusModel
from curvekin.cohort.errors import N_
from curvekin.reporting.figures import style
from curvekin.reporting.figures.captioned import CaptionedFigure
from curvekin.reporting.figures.heatmap import (
    SEQUENTIAL_COLORSCALE,
    build_row_axis,
    plot_annotated_heatmap,
)
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.dispatch import (
    build_report_charts,
)

VIEW_LABELS = {
    DistanceView.DTW: N_("Warped"),
    DistanceView.DERIVATIVE_DTW: N_("Slopes"),
    DistanceView.CROSS_CORRELATION: N_("Shifted"),
    DistanceView.MSM: N_("Edits"),
    DistanceView.MINIROCKET: N_("Patterns"),
}
_MAX_COLUMNS = 300


@build_report_charts.register
def _build_report_charts(
    model: ConsensusModel, clustering: ClusteringResult
) -> list[CaptionedFigure]:
    hint = _("How many of a member’s nearest others, in each view, are in its own group.")
    figure = plot_view_support(clustering, model, None)
    return [CaptionedFigure("support", _("Which views back each member"), hint, figure)]


def plot_view_support(
    clustering: ClusteringResult, model: ConsensusModel, selected: str | None
) -> Figure:
    """Plot `model.support`, shape (views, members), as a heatmap under a strip of cluster colors.

    Columns are sorted by cluster, then by decreasing mean support. They are subsampled to
    `_MAX_COLUMNS`, and the `selected` subject is always included and outlined.
    """
    names = np.array(clustering.member_names, dtype=object)
    order = np.lexsort((-model.support.mean(axis=0), clustering.labels))
    is_displayed = names[order] == selected
    is_displayed[select_stratified_indices(len(order), _MAX_COLUMNS)] = True
    order = order[is_displayed]
    heatmap = {
        "type": "heatmap",
        "z": model.support[:, order].round(2).tolist(),
        "text": [[style.escape_text(name) for name in names[order]]] * len(DistanceView),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [SEQUENTIAL_COLORSCALE[0], [1, style.ACCENT_COLOR]],
        "colorbar": {"thickness": 10, "tickformat": ".0%", "outlinewidth": 0, "dtick": 0.5},
        "hovertemplate": "%{text}: %{z:.0%}<extra></extra>",
        "ygap": 3,
    }
    sizes = np.bincount(clustering.labels[order], minlength=clustering.k)
    right_edges = np.cumsum(sizes) - 0.5
    color_strip = {"type": "rect", "yref": "paper", "y0": 1.01, "y1": 1.06, "line": {"width": 0}}
    shapes = [
        {**color_strip, "x0": end - size, "x1": end, "fillcolor": style.get_cluster_color(cluster)}
        for cluster, (end, size) in enumerate(
            zip(right_edges.tolist(), sizes.tolist(), strict=True)
        )
    ]
    column_shape = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1}
    shapes += [
        {**column_shape, "x0": end, "x1": end, "line": {"color": "#fff", "width": 3}}
        for end in right_edges[:-1].tolist()
    ]
    shapes += [
        {
            **column_shape,
            "x0": column_index - 0.5,
            "x1": column_index + 0.5,
            "line": {"color": style.TEXT_COLOR, "width": 2},
        }
        for column_index in np.flatnonzero(names[order] == selected).tolist()
    ]
    cluster_ticks = {
        "tickvals": (right_edges - sizes / 2).tolist(),
        "ticktext": [str(cluster + 1) for cluster in range(clustering.k)],
    }
    return style.build_figure(
        [heatmap],
        290,
        xaxis=style.build_axis(
            _("Members by group, best supported first"), showgrid=False, **cluster_ticks
        ),
        yaxis=build_row_axis([_(VIEW_LABELS[view]) for view in DistanceView]),
        shapes=shapes,
        margin={"l": 52, "r": 12, "t": 22, "b": 44},
    )


def plot_view_overlap(model: ConsensusModel) -> Figure:
    """Plot the pairwise overlap of the distance views, shape (views, views), as a heatmap."""
    names = [_(VIEW_LABELS[view]) for view in DistanceView]
    return plot_annotated_heatmap(model.overlap, names, names, signed=False)
