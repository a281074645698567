"""Figures of fit quality: scores by parameter value, silhouettes and memberships."""

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.k_selection import KCriterion, build_silhouette_selection
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure, Trace
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_cluster_names

_MAX_SILHOUETTE_BARS = 400
_MAX_MEMBERSHIP_BARS = 300
_HEIGHT = 320


def plot_score_curve(
    scores: dict[int, float], selected_value: int, x_title: str, y_title: str
) -> Figure:
    """Plot `scores` by parameter value, marking `selected_value`.

    Each point has its parameter value in `customdata`, for the click callback.
    """
    parameter_values = list(scores)
    line = {
        "x": parameter_values,
        "y": style.encode_array(list(scores.values())),
        "customdata": parameter_values,
        "mode": "lines+markers",
        "line": {"color": style.FAINT_COLOR, "width": 1.5},
        "marker": {
            "color": [
                style.ACCENT_COLOR if value == selected_value else style.FAINT_COLOR
                for value in parameter_values
            ],
            "size": [14 if value == selected_value else 7 for value in parameter_values],
            "opacity": 1,
        },
        "hovertemplate": "%{y:.3~r}<extra></extra>",
    }
    return style.build_figure(
        [line],
        _HEIGHT,
        xaxis=style.build_axis(
            x_title, showgrid=False, dtick=1 if len(parameter_values) <= 12 else 2
        ),
        yaxis=style.build_axis(y_title),
        hovermode="x",
    )


def plot_k_criterion(criterion: KCriterion, k: int) -> Figure:
    """Plot the scores of `criterion` by cluster count, marking `k`."""
    scores = {
        cluster_count: score - criterion.baseline
        for cluster_count, score in criterion.scores.items()
        if cluster_count >= criterion.min_plotted_k
    }
    return plot_score_curve(scores, k, _("Number of groups, K"), _(criterion.label))


def plot_silhouette_by_k(scores: dict[int, float], k: int) -> Figure:
    """Plot the mean silhouette for K >= 2, marking `k`."""
    [criterion] = build_silhouette_selection(scores).criteria
    return plot_k_criterion(criterion, k)


def plot_subject_silhouettes(clustering: ClusteringResult, selected: str | None) -> Figure:
    """Plot silhouettes as bars, in decreasing order per cluster, for a subsample."""
    names, scores = clustering.member_names, clustering.silhouettes
    order = np.lexsort((-scores, clustering.labels))
    order = subsample_members(order, np.array(names, dtype=object), selected, _MAX_SILHOUETTE_BARS)
    labels = clustering.labels[order]
    positions = np.arange(len(order)) + labels * max(1, len(order) // 60)

    def build_bar_trace(mask: np.ndarray, color: str, width: float) -> Trace:
        # A filled outline renders as one SVG path, instead of hundreds of bars.
        left, right, top = (
            positions[mask] - width / 2,
            positions[mask] + width / 2,
            scores[order[mask]],
        )
        return {
            "x": style.encode_array(np.column_stack((left, left, right, right)).ravel()),
            "y": style.encode_array(np.outer(top, [0, 1, 1, 0]).ravel()),
            "text": np.repeat(
                [style.escape_text(names[member]) for member in order[mask]], 4
            ).tolist(),
            "customdata": style.encode_array(top.repeat(4)),
            "mode": "lines",
            "line": {"width": 0, "simplify": False},
            "fill": "toself",
            "fillcolor": color,
            "hoveron": "points",
            "hovertemplate": "%{text}<br>%{customdata:.2f}<extra></extra>",
        }

    width = 0.8 if len(order) <= 80 else 1.0
    traces = [
        build_bar_trace(labels == cluster, style.get_cluster_color(cluster), width)
        for cluster in np.unique(labels)
    ]
    is_selected = np.array([names[member] == selected for member in order])
    if is_selected.any():
        traces.append(build_bar_trace(is_selected, style.TEXT_COLOR, max(width, len(order) / 150)))
    mean = float(scores.mean())
    line = {"color": style.MUTED_COLOR, "width": 1, "dash": "dash"}
    return style.build_figure(
        traces,
        _HEIGHT,
        xaxis=style.build_axis(_("Members, best fit first"), showgrid=False, showticklabels=False),
        yaxis=style.build_axis(_("Silhouette"), zeroline=True, zerolinecolor=style.FAINT_COLOR),
        shapes=[
            {
                "type": "line",
                "xref": "paper",
                "x0": 0,
                "x1": 1,
                "y0": mean,
                "y1": mean,
                "line": line,
            }
        ],
        hoverdistance=400,
    )


def plot_memberships(
    clustering: ClusteringResult, memberships: FloatArray, selected: str | None
) -> Figure:
    """Plot `memberships`, shape (members, clusters), as one stacked bar per subject.

    Bars are sorted by cluster, then by decreasing maximum probability.
    """
    names = np.array(clustering.member_names, dtype=object)
    order = subsample_members(
        np.lexsort((-memberships.max(axis=1), clustering.labels)),
        names,
        selected,
        _MAX_MEMBERSHIP_BARS,
    )
    positions = np.arange(len(order)) + clustering.labels[order] * max(1, len(order) // 60)
    traces: list[Trace] = [
        {
            "type": "bar",
            "x": style.encode_array(positions[probabilities > 1e-3]),
            "y": style.encode_array(probabilities[probabilities > 1e-3]),
            "text": [style.escape_text(subject) for subject in names[order[probabilities > 1e-3]]],
            "textposition": "none",
            "name": style.escape_text(name),
            "width": 0.8 if len(order) <= 80 else 1.0,
            "marker": {"color": style.get_cluster_color(cluster), "line": {"width": 0}},
            "hovertemplate": "%{text}<br>%{fullData.name}: %{y:.0%}<extra></extra>",
        }
        for cluster, (name, probabilities) in enumerate(
            zip(format_cluster_names(clustering), memberships[order].T, strict=True)
        )
    ]
    outline = {"type": "rect", "y0": 0, "y1": 1, "line": {"color": style.TEXT_COLOR, "width": 2}}
    return style.build_figure(
        traces,
        200,
        barmode="stack",
        xaxis=style.build_axis(_("Members, surest first"), showgrid=False, showticklabels=False),
        yaxis=style.build_axis(_("Probability"), tickformat=".0%", range=[0, 1.02]),
        shapes=[
            {**outline, "x0": position - 0.5, "x1": position + 0.5}
            for position in positions[names[order] == selected].tolist()
        ],
    )


def subsample_members(
    order: IntArray, names: np.ndarray, selected: str | None, max_count: int
) -> IntArray:
    """Return a stratified subsample of `order` that includes the `selected` subject."""
    is_displayed = names[order] == selected
    is_displayed[select_stratified_indices(len(order), max_count)] = True
    return order[is_displayed]
