"""Figures of the sparse model: basis selection, the alpha projection and discriminant curves."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.methods.sparse.fit import SparseModel
from curvekin.cohort.model import Variable
from curvekin.reporting.figures import style
from curvekin.reporting.figures.captioned import CaptionedFigure
from curvekin.reporting.figures.curves import MAX_PANELS
from curvekin.reporting.figures.facets import Layer, Polyline, plot_facets
from curvekin.reporting.figures.scores import plot_score_curve, subsample_members
from curvekin.reporting.figures.style import Figure, Trace
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.dispatch import (
    build_report_charts,
)
from curvekin.reporting.text.summary import format_cluster_names

_MAX_POINTS = 2_000
AXIS_COLORS = style.ACCENT_COLOR, "#a8620a"


@build_report_charts.register
def _build_report_charts(model: SparseModel, clustering: ClusteringResult) -> list[CaptionedFigure]:
    if not len(model.solution.axes.directions):
        return []
    hint = _("Each subject on the directions that part the groups most.")
    figure = plot_projection(clustering, model, None)
    return [CaptionedFigure("projection", _("The α projection"), hint, figure)]


def plot_basis_errors(model: SparseModel) -> Figure:
    """Plot the standardized mean squared error by basis size, marking the selected size."""
    titles = _("Basis functions"), _("Mean squared error, standardised")
    return plot_score_curve(model.basis_errors, model.basis.size, *titles)


def plot_projection(
    clustering: ClusteringResult, model: SparseModel, selected: str | None
) -> Figure:
    """Plot subjects and cluster centers on the first two discriminant axes.

    With a single axis, each subject has its own row, and error bars if the sample is small.
    """
    solution, names = model.solution, np.array(clustering.member_names, dtype=object)
    projected_indices = np.flatnonzero(~np.isnan(solution.alphas[:, 0]))
    indices = subsample_members(
        projected_indices[np.argsort(clustering.labels[projected_indices], kind="stable")],
        names,
        selected,
        _MAX_POINTS,
    )
    centers, has_single_axis = solution.axes.centers, solution.alphas.shape[1] == 1
    x = solution.alphas[indices, 0]
    y = -np.arange(len(indices), dtype=float) if has_single_axis else solution.alphas[indices, 1]

    def build_scatter_trace(mask: np.ndarray, name: str, marker: dict[str, object]) -> Trace:
        trace = {
            "x": style.encode_array(x[mask]),
            "y": style.encode_array(y[mask]),
            "text": [style.escape_text(subject) for subject in names[indices[mask]]],
            "name": style.escape_text(name),
            "mode": "markers",
            "marker": marker,
            "hovertemplate": "%{text}<extra></extra>",
        }
        if has_single_axis and len(indices) <= 150:
            errors = style.encode_array(solution.alpha_errors[indices[mask], 0])
            trace["error_x"] = {
                "array": errors,
                "width": 0,
                "thickness": 1,
                "color": style.FAINT_COLOR,
            }
        return trace

    marker_size = 8 if len(indices) <= 150 else 5
    traces = [
        build_scatter_trace(
            clustering.labels[indices] == cluster,
            name,
            {"color": style.get_cluster_color(cluster), "size": marker_size},
        )
        for cluster, name in enumerate(format_cluster_names(clustering))
    ]
    if (is_selected := names[indices] == selected).any():
        highlight_marker = {
            "color": style.TEXT_COLOR,
            "size": 15,
            "symbol": "circle-open",
            "line": {"width": 2},
        }
        traces.append(build_scatter_trace(is_selected, str(selected), highlight_marker))
    center_lines = [
        {
            "type": "line",
            "x0": center,
            "x1": center,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": style.get_cluster_color(cluster), "width": 1.5},
        }
        for cluster, center in enumerate(centers[:, 0].tolist())
    ]
    if has_single_axis:
        y_axis = style.build_axis(_("Subjects"), showgrid=False, showticklabels=False)
    else:
        y_axis = style.build_axis("α₂", range=_compute_robust_range(y, centers[:, 1]))
        center_marker = {
            "symbol": "x-thin",
            "size": 11,
            "line": {"width": 2.5, "color": style.TEXT_COLOR},
        }
        traces.append(
            {
                "x": centers[:, 0].copy(),
                "y": centers[:, 1].copy(),
                "name": _("Group centres"),
                "mode": "markers",
                "marker": center_marker,
                "hoverinfo": "skip",
            }
        )
    return style.build_figure(
        traces,
        380,
        xaxis=style.build_axis("α₁", range=_compute_robust_range(x, centers[:, 0])),
        yaxis=y_axis,
        shapes=center_lines if has_single_axis else [],
        **style.build_top_legend(),
    )


def plot_discriminant_curves(
    clustering: ClusteringResult, model: SparseModel, max_columns: int
) -> Figure:
    """Plot discriminant weights over time, with one panel per variable and a common y range."""
    weights, times = (
        model.solution.axes.discriminant_weights[:, :MAX_PANELS],
        model.standardized.plot_times,
    )
    variables = [Variable(scaler.name) for scaler in model.standardized.scalers[:MAX_PANELS]]
    endpoints, max_weight = times[[0, -1]], abs(weights).max()

    def build_shared_layer(trace_style: Trace, values: list[float]) -> Layer:
        return Layer(
            trace_style, dict.fromkeys(range(len(variables)), Polyline(endpoints, np.array(values)))
        )

    layers = [
        build_shared_layer({"mode": "none"}, [-max_weight, max_weight]),
        build_shared_layer({"line": {"color": style.FAINT_COLOR, "width": 1}}, [0, 0]),
    ]
    for curves, color in zip(weights, AXIS_COLORS, strict=False):
        polylines = {
            panel_index: Polyline(times, curve) for panel_index, curve in enumerate(curves)
        }
        layers.append(Layer({"line": {"color": color, "width": 2.2}}, polylines))
    return plot_facets(clustering.problem.cohort, variables, layers, max_columns)


def _compute_robust_range(values: FloatArray, centers: FloatArray) -> list[float]:
    """Return an axis range that includes all `centers` and excludes extreme `values`.

    A subject with very few observations can project far away, and would compress the others.
    """
    quantiles = np.quantile(values, [0, 0.05, 0.95, 1]) if len(values) else np.zeros(4)
    margin = 0.6 * (quantiles[2] - quantiles[1])
    low = min(max(quantiles[0], quantiles[1] - margin), centers.min())
    high = max(min(quantiles[3], quantiles[2] + margin), centers.max())
    return [float(low - 0.06 * (high - low)), float(high + 0.06 * (high - low))]
