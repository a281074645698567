"""Imputer evaluation figures: holdout errors, correlation recovery and scores by missing rate."""

import numpy as np

from curvekin.algorithms.imputation.base import ElbowCurve, ImputationResult
from curvekin.algorithms.imputation.evaluation import CorrelationComparison
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.imputation.evaluation import MASKED_PERCENTS
from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.reporting.figures import style
from curvekin.reporting.figures.scores import plot_score_curve
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.imputation import format_imputer_name

_HEIGHT = 320
_MAX_PAIRS = 3_000


def get_imputer_color(method: str) -> str:
    """Return the fixed color of the imputer named `method`."""
    return style.get_cluster_color(list(IMPUTERS).index(method))


def plot_imputer_errors(imputation: ImputationResult) -> Figure:
    """Plot each candidate imputer's holdout RMSE in standard deviations, lowest on top."""
    assert imputation.selection
    ranked = sorted(imputation.selection.errors.items(), key=lambda item: -item[1])
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [error for _method, error in ranked],
        "y": [style.escape_text(format_imputer_name(method)) for method, _error in ranked],
        "marker": {
            "color": [
                style.ACCENT_COLOR if method == imputation.method else style.FAINT_COLOR
                for method, _error in ranked
            ]
        },
        "texttemplate": "%{x:.3~r}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    return style.build_figure(
        [bars],
        70 + 25 * len(ranked),
        xaxis=style.build_axis(_("RMSE, in standard deviations")),
        yaxis=style.build_axis(showgrid=False, ticksuffix=" "),
        margin={"l": 120, "r": 44, "t": 4, "b": 44},
    )


def plot_elbow_curve(elbow: ElbowCurve) -> Figure:
    """Plot the within-cluster sum of squares by cluster count, marking the elbow."""
    inertia_by_k = dict(enumerate(elbow.inertias.tolist(), start=1))
    return plot_score_curve(
        inertia_by_k, elbow.k, _("Number of groups"), _("Sum of squares within groups")
    )


def plot_correlation_recovery(pairs: CorrelationComparison) -> Figure:
    """Plot correlations after masking and imputation against the original correlations."""
    indices = select_stratified_indices(len(pairs.before), _MAX_PAIRS)
    points = {
        "x": style.encode_array(pairs.before[indices]),
        "y": style.encode_array(pairs.after[indices]),
        "mode": "markers",
        "marker": {"color": style.to_rgba(style.ACCENT_COLOR, 0.35), "size": 4},
        "hoverinfo": "skip",
    }
    limits = [float(min(pairs.before.min(), pairs.after.min())), 1.0]
    identity_line = {
        "x": limits,
        "y": limits,
        "mode": "lines",
        "line": {"color": style.TEXT_COLOR, "width": 1},
    }
    return style.build_figure(
        [points, identity_line | {"hoverinfo": "skip"}],
        _HEIGHT,
        xaxis=style.build_axis(_("Correlation with all readings")),
        yaxis=style.build_axis(_("After removing and filling")),
    )


def plot_scores_by_missing_rate(scores: dict[tuple[str, int], float], y_title: str) -> Figure:
    """Plot a line per imputer from the available `scores`, keyed by (imputer, masked percent)."""
    traces = [
        {
            "x": list(MASKED_PERCENTS),
            "y": style.encode_array(
                [scores.get((method, percent), np.nan) for percent in MASKED_PERCENTS]
            ),
            "name": style.escape_text(format_imputer_name(method)),
            "mode": "lines+markers",
            "line": {"color": get_imputer_color(method), "width": 2},
            "hovertemplate": "%{fullData.name}: %{y:.3~r}<extra></extra>",
        }
        for method in IMPUTERS
        if (method, MASKED_PERCENTS[0]) in scores
    ]
    x_range = [MASKED_PERCENTS[0] - 3, MASKED_PERCENTS[-1] + 3]
    return style.build_figure(
        traces,
        _HEIGHT,
        xaxis=style.build_axis(
            _("Readings removed (%)"), showgrid=False, tickvals=MASKED_PERCENTS, range=x_range
        ),
        yaxis=style.build_axis(y_title),
    )
