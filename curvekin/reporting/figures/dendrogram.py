"""Dendrogram colored by cluster, with clickable cut heights that carry the resulting K."""

from collections.abc import Sequence

import numpy as np

from curvekin.algorithms._typing import BoolArray, IntArray
from curvekin.algorithms.cluster.hierarchy import (
    DendrogramLayout,
    LinkageTree,
    compute_dendrogram_layout,
)
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure, Trace
from curvekin.reporting.i18n.translation import _

_MAX_LEAVES, _MAX_MARKERS, _MAX_LABELS = 300, 80, 45
_INVISIBLE_TRACE_STYLE = {"mode": "lines", "line": {"width": 0}}
_MAX_LABEL_LENGTH = 14


def plot_dendrogram(
    tree: LinkageTree,
    labels: IntArray,
    names: Sequence[str],
    max_clusters: int,
    selected: str | None = None,
) -> Figure:
    """Plot `tree`, truncated to `_MAX_LEAVES` leaves, with a dashed line at the current cut."""
    layout, k = compute_dendrogram_layout(tree, _MAX_LEAVES), int(labels.max()) + 1
    point_clusters = np.where(
        layout.merge_indices > len(tree.linkage) - k, -1, labels[layout.leaf_indices]
    )
    branch_traces = [
        _build_branch_trace(layout, point_clusters == cluster, cluster)
        for cluster in np.unique(point_clusters)
    ]
    leaf_names = [names[leaf] for leaf in layout.tip_leaves]
    leaf_count, max_height = len(leaf_names), float(tree.linkage[-1, 2]) * 1.08 or 1.0
    labeled_indices = [
        index
        for index, name in enumerate(leaf_names)
        if leaf_count <= _MAX_LABELS or name == selected
    ]
    ticks = [_truncate_label(leaf_names[index]) for index in labeled_indices]
    cut_line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1}
    cut_style = {"line": {"color": style.MUTED_COLOR, "width": 1, "dash": "dash"}}
    cut_height = tree.get_cut_height(k)
    return style.build_figure(
        [
            _build_cut_trace(tree, max_clusters, leaf_count, max_height),
            *branch_traces,
            *_build_leaf_traces(layout, labels, leaf_names, selected),
        ],
        320,
        xaxis=style.build_axis(
            range=[-1, leaf_count],
            showgrid=False,
            tickvals=labeled_indices,
            ticktext=[style.escape_text(tick) for tick in ticks],
            tickangle=-90 if leaf_count <= _MAX_LABELS else 0,
        ),
        yaxis=style.build_axis(_("Distance at merging"), range=[-0.03 * max_height, max_height]),
        hoverdistance=40,
        meta={"tickSubjects": [style.escape_text(leaf_names[index]) for index in labeled_indices]},
        shapes=[{**cut_line, **cut_style, "y0": cut_height, "y1": cut_height}],
        margin={
            "l": 52,
            "r": 12,
            "t": 10,
            "b": _estimate_label_margin(ticks) if leaf_count <= _MAX_LABELS else 26,
        },
    )


def _build_branch_trace(layout: DendrogramLayout, point_mask: BoolArray, cluster: int) -> Trace:
    """Build the links of one cluster. `cluster` is -1 for the links above the cut."""
    # A NaN point after each segment breaks the line.
    is_included = point_mask | np.roll(point_mask, 1)
    color = style.get_cluster_color(cluster) if cluster >= 0 else style.FAINT_COLOR
    return {
        "x": style.encode_array(layout.x[is_included]),
        "y": style.encode_array(np.where(point_mask, layout.y, np.nan)[is_included]),
        "mode": "lines",
        "line": {"color": color, "width": 1.5, "simplify": False},
        "hoverinfo": "skip",
    }


def _truncate_label(name: str) -> str:
    return name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"


def _estimate_label_margin(ticks: list[str]) -> int:
    return 14 + max(sum(6 if char.isascii() else 11 for char in tick) for tick in ticks)


def _build_leaf_traces(
    layout: DendrogramLayout, labels: IntArray, names: list[str], selected: str | None
) -> list[Trace]:
    """Build the leaves' hover targets: markers, or an invisible line above `_MAX_MARKERS`.

    Each marker costs as much to render as a whole line.
    """
    texts = [style.escape_text(name) for name in names]
    hover_texts = [
        text
        if size == 1
        else _("{subject} and {count:,} more").format(subject=text, count=size - 1)
        for text, size in zip(texts, layout.tip_sizes, strict=True)
    ]
    colors = [style.get_cluster_color(cluster) for cluster in labels[layout.tip_leaves]]
    marker_style = {"mode": "markers", "marker": {"color": colors, "size": 7}}
    leaf_trace = {
        "x": list(range(len(names))),
        "y": [0] * len(names),
        "text": texts,
        "hoverinfo": "text",
        **({} if hover_texts == texts else {"hovertext": hover_texts}),
        **(marker_style if len(names) <= _MAX_MARKERS else _INVISIBLE_TRACE_STYLE),
    }
    if selected is None or selected not in names:
        return [leaf_trace]
    highlight_style = {
        "mode": "markers",
        "marker": {"color": style.TEXT_COLOR, "size": 11},
        "hoverinfo": "skip",
    }
    return [leaf_trace, {"x": [names.index(selected)], "y": [0], **highlight_style}]


def _build_cut_trace(tree: LinkageTree, max_clusters: int, width: int, max_height: float) -> Trace:
    """Build an invisible grid of click targets, with the K of each height in `customdata`."""
    heights = np.linspace(0.06 * max_height, max_height, 30)
    cluster_counts = (
        1 + len(tree.linkage) - np.searchsorted(tree.linkage[:, 2], heights, side="right")
    )
    x_positions = np.linspace(-1, width, 16)
    return {
        "x": style.encode_array(np.tile(x_positions, (cluster_counts <= max_clusters).sum())),
        "y": style.encode_array(heights[cluster_counts <= max_clusters].repeat(len(x_positions))),
        "customdata": cluster_counts[cluster_counts <= max_clusters]
        .repeat(len(x_positions))
        .tolist(),
        "hovertemplate": _("Cut here: K = {k}").format(k="%{customdata}") + "<extra></extra>",
        **_INVISIBLE_TRACE_STYLE,
    }
