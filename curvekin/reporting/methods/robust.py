"""Figures and export tables of the robust method: loadings, score weights, scores and outliers.

Column headings of the tables are identifiers, and are not translated.
"""

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.model import CurveBand
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.methods.robust.comparison import compare_with_classical
from curvekin.analyses.methods.robust.fit import RobustModel
from curvekin.cohort.model import Variable
from curvekin.reporting.export.tables import format_export_times
from curvekin.reporting.figures import layers, style
from curvekin.reporting.figures.captioned import CaptionedFigure
from curvekin.reporting.figures.facets import plot_facets
from curvekin.reporting.figures.heatmap import (
    build_row_axis,
    compute_figure_height,
    plot_annotated_heatmap,
)
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.i18n.formatting import format_label, format_message
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.dispatch import (
    build_method_tables,
    build_overview_charts,
    build_report_charts,
)
from curvekin.reporting.text.summary import format_cluster_names

MAX_COMPONENTS = 8
_MAX_POINTS, _MAX_LINES = 16_000, 200


@build_overview_charts.register
def _build_overview_charts(
    model: RobustModel, clustering: ClusteringResult, selected: str | None
) -> list[CaptionedFigure]:
    # The model's rows are in cohort order, which `clustering.members` may not be.
    scores = model.robust.table[clustering.members.argsort().argsort()]
    figure = plot_score_trends(
        clustering, {_("Robust score"): (scores, clustering.labels)}, selected, 3
    )
    hint = _("One score stands for all the variables, and the groups are found on its course.")
    return [CaptionedFigure("trends", _("Score trends"), hint, figure)]


@build_report_charts.register
def _build_report_charts(
    model: RobustModel, _clustering: ClusteringResult
) -> list[CaptionedFigure]:
    hint = _("How each variable goes with each component, and that component’s share.")
    return [CaptionedFigure("loadings", _("Loadings"), hint, plot_loadings(model))]


def plot_loadings(model: RobustModel) -> Figure:
    """Plot the loadings of the first `MAX_COMPONENTS` robust principal components as a heatmap."""
    column_labels = [
        _("PC{number}").format(number=number) + f"<br>{variance_ratio:.0%}"
        for number, variance_ratio in enumerate(
            model.robust.explained_variance_ratios[:MAX_COMPONENTS], start=1
        )
    ]
    loadings = model.robust.loadings[:, :MAX_COMPONENTS]
    return plot_annotated_heatmap(
        loadings, [format_label(name) for name in model.names], column_labels, signed=True
    )


def plot_score_weights(model: RobustModel) -> Figure:
    """Plot each variable's weight in the robust and classical scores, per standard deviation."""
    series = (
        (_("Robust"), model.robust, style.ACCENT_COLOR),
        (_("Classical"), model.classical, style.FAINT_COLOR),
    )
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": style.encode_array(scores.weights),
            "marker": {"color": color},
            "hovertemplate": "%{fullData.name}: %{x:.2f}<extra></extra>",
        }
        for name, scores, color in series
    ]
    return style.build_figure(
        bars,
        compute_figure_height(len(model.names)),
        xaxis=style.build_axis(_("Score per SD"), zeroline=True, zerolinecolor=style.FAINT_COLOR),
        yaxis=build_row_axis([format_label(name) for name in model.names]),
        **style.build_top_legend(),
    )


def plot_score_trends(
    clustering: ClusteringResult,
    scores: dict[str, tuple[FloatArray, IntArray]],
    selected: str | None,
    max_columns: int,
) -> Figure:
    """Plot member and cluster-mean score curves, with one panel per entry of `scores`.

    `scores` maps a panel title to a score matrix, shape (members, times), and its cluster labels.
    Member curves are subsampled.
    """
    times, names = clustering.problem.grid.times, np.array(clustering.member_names, dtype=object)
    max_line_count = min(_MAX_LINES, _MAX_POINTS // len(times))
    is_displayed = np.isin(
        np.arange(len(names)), select_stratified_indices(len(names), max_line_count)
    )
    member_layers, mean_layers = [], []
    for cluster, name in enumerate(format_cluster_names(clustering)):
        color, bands = style.get_cluster_color(cluster), []
        for panel_index, (matrix, labels) in enumerate(scores.values()):
            mask = is_displayed & (labels == cluster)
            layer = layers.build_subjects_layer(
                times, [matrix[mask]], list(names[mask]), style.to_rgba(color, 0.35), 1
            )
            layer.polylines = {panel_index: layer.polylines[0]}
            member_layers.append(layer)
            bands.append(_compute_mean_band(times, matrix[labels == cluster]))
        mean_layers.append(layers.build_mean_layer(bands, name, color))
    matrices = [matrix for matrix, _labels in scores.values()]
    all_layers = (
        member_layers
        + mean_layers
        + layers.build_highlight_layers(times, matrices, clustering.member_names, selected)
    )
    return plot_facets(
        clustering.problem.cohort, list(map(Variable, scores)), all_layers, max_columns
    )


def _compute_mean_band(times: FloatArray, matrix: FloatArray) -> CurveBand:
    """Return the column means as a zero-width band, omitting columns that are all NaN."""
    is_observed = ~np.isnan(matrix).all(axis=0)
    mean = np.nanmean(matrix[:, is_observed], axis=0)
    return CurveBand(times[is_observed], mean, mean, mean)


@build_method_tables.register
def _build_tables(model: RobustModel, clustering: ClusteringResult) -> dict[str, pd.DataFrame]:
    return {
        "scores": _build_scores_table(clustering, model),
        "loadings": _build_loadings_table(model),
        "outlying_readings": build_outlier_table(clustering, model),
        "classical_groups": _build_classical_comparison_table(clustering, model),
    }


def build_outlier_table(clustering: ClusteringResult, model: RobustModel) -> pd.DataFrame:
    """Tabulate outlying observations and their trend values, by decreasing deviation."""
    problem, outliers = clustering.problem, model.outliers
    columns = {
        "subject": [
            problem.cohort.subjects[subject_index] for subject_index in outliers.subject_indices
        ],
        "time": format_export_times(problem.grid.times, problem.cohort.time_axis)[
            outliers.time_indices
        ],
        "variable": list(outliers.variables),
        "value": outliers.values,
        "trend": [float(f"{value:.6g}") for value in outliers.expected],
    }
    return pd.DataFrame(columns)


def _build_scores_table(clustering: ClusteringResult, model: RobustModel) -> pd.DataFrame:
    problem = clustering.problem
    member_indices, time_indices = np.nonzero(~np.isnan(model.robust.table))
    columns = {
        "subject": np.array(clustering.member_names, dtype=object)[member_indices],
        "time": format_export_times(problem.grid.times, problem.cohort.time_axis)[time_indices],
        "robust": model.robust.table[member_indices, time_indices].round(4),
        "classical": model.classical.table[member_indices, time_indices].round(4),
    }
    return pd.DataFrame(columns)


def _build_loadings_table(model: RobustModel) -> pd.DataFrame:
    columns = {
        "variable": model.names,
        "weight": model.robust.weights,
        "classical_weight": model.classical.weights,
        **{
            f"pc{number}": loadings
            for number, loadings in enumerate(model.robust.loadings.T, start=1)
        },
    }
    return pd.DataFrame(columns).round(4)


def _build_classical_comparison_table(
    clustering: ClusteringResult, model: RobustModel
) -> pd.DataFrame:
    comparison = compare_with_classical(clustering, model)
    reasons = map(comparison.reassignments.get, range(len(clustering.members)))
    columns = {
        "subject": clustering.member_names,
        "group": clustering.labels + 1,
        "classical_group": comparison.labels + 1,
        "reason": [format_message(reason) if reason else "" for reason in reasons],
    }
    return pd.DataFrame(columns)
