"""Figures of the shape method: the epsilon sweep, and a series reduced to its threshold points."""

from curvekin.algorithms.preprocessing.threshold_points import (
    EPSILON_GRID,
    ERROR_TOLERANCE,
    EpsilonSweep,
)
from curvekin.analyses.methods.shape.inspection import ReducedSeries
from curvekin.cohort.model import Cohort, Variable
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.figures.ticks import compute_time_ticks, format_time_axis_title
from curvekin.reporting.i18n.formatting import format_label_with_unit
from curvekin.reporting.i18n.translation import _

_HEIGHT = 340
_FRACTION_COLOR = "#a8620a"


def plot_epsilon_sweep(sweep: EpsilonSweep, epsilon: float) -> Figure:
    """Plot the fitting RMSE (in SD) and the retained fraction of points over `EPSILON_GRID`.

    Each point has its epsilon in `customdata`, for the click callback.
    """
    series_specs = (
        (_("Fitting error"), sweep.errors, style.ACCENT_COLOR, "y", ".3f"),
        (_("Points kept"), sweep.retained_fractions, _FRACTION_COLOR, "y2", ".0%"),
    )
    traces = [
        {
            "x": EPSILON_GRID,
            "y": style.encode_array(values),
            "customdata": EPSILON_GRID.tolist(),
            "name": name,
            "yaxis": axis,
            "mode": "lines+markers",
            "line": {"color": color, "width": 2},
            "hovertemplate": f"%{{y:{number_format}}}<extra></extra>",
        }
        for name, values, color, axis, number_format in series_specs
    ]
    epsilon_line = {"x0": epsilon, "x1": epsilon, "yref": "paper", "y0": 0, "y1": 1}
    tolerance_line = {
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": ERROR_TOLERANCE,
        "y1": ERROR_TOLERANCE,
    }
    return style.build_figure(
        traces,
        _HEIGHT,
        xaxis=style.build_axis(_("ε (standard deviations)"), showgrid=False),
        yaxis=style.build_axis(_("Fitting error (RMSE, in SD)"), rangemode="tozero"),
        yaxis2=style.build_axis(
            _("Points kept"),
            overlaying="y",
            side="right",
            tickformat=".0%",
            tickmode="auto",
            range=[0, 1.05],
            showgrid=False,
        ),
        shapes=[
            {"type": "line", **epsilon_line, "line": {"color": style.TEXT_COLOR, "width": 1.5}},
            {
                "type": "line",
                **tolerance_line,
                "line": {"color": style.ACCENT_COLOR, "width": 1, "dash": "dot"},
            },
        ],
        hovermode="x",
        margin={"l": 56, "r": 60, "t": 30, "b": 44},
        **style.build_top_legend(),
    )


def plot_reduced_series(series: ReducedSeries, cohort: Cohort, variable: Variable) -> Figure:
    """Plot the observations of one series together with its threshold points."""
    ticks = compute_time_ticks(cohort, series.times[0], series.times[-1], 10)
    series_specs = (
        (_("Readings"), series.times, series.values, style.FAINT_COLOR, 4),
        (_("Threshold points"), series.point_times, series.point_values, style.ACCENT_COLOR, 8),
    )
    traces = [
        {
            "x": times,
            "y": style.encode_array(values),
            "name": name,
            "mode": "lines+markers" if len(times) <= 400 else "lines",
            "line": {"color": color, "width": size / 4},
            "marker": {"size": size},
            "hovertemplate": "%{y:.4~r}<extra></extra>",
        }
        for name, times, values, color, size in series_specs
    ]
    return style.build_figure(
        traces,
        _HEIGHT,
        xaxis=style.build_axis(
            format_time_axis_title(cohort),
            showgrid=False,
            tickvals=list(ticks),
            ticktext=list(ticks.values()),
        ),
        yaxis=style.build_axis(format_label_with_unit(variable.name, variable.unit)),
        margin={"l": 60, "r": 12, "t": 30, "b": 44},
        **style.build_top_legend(),
    )
