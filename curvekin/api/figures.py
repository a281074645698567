"""Converts `reporting`'s figure dictionaries to Plotly `Figure` objects."""

from base64 import b64decode
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.diagnostics import UnknownSubject
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import Cohort
from curvekin.reporting.export.registry import Exporter
from curvekin.reporting.figures import style
from curvekin.reporting.report.blocks import Swatch

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_PANEL_COLUMNS = 3


def convert_figure(figure: style.Figure, legend: Iterable[Swatch] = ()) -> Figure:
    """Return a Plotly figure with `legend` below the axes, and no button that uploads its data.

    The button is removed in the layout, which every renderer and HTML export keeps.
    """
    from plotly.graph_objects import Figure

    result = Figure(_decode_arrays(figure))
    result.update_layout(template="none", modebar_remove=["sendChartToCloud"])
    if swatches := list(legend):
        result.update_traces(showlegend=False)
        for name, color in ((swatch.text, swatch.color) for swatch in swatches):
            result.add_scatter(
                x=[None], y=[None], mode="markers", marker_color=color, name=style.escape_text(name)
            )
        result.update_layout(
            showlegend=True,
            legend={"orientation": "h", "yref": "container", "y": 0, "itemclick": False},
        )
    return result


def _decode_arrays(value: Any) -> Any:
    """Replace Plotly's base64 arrays by NumPy arrays, which callers can read and edit."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return list(map(_decode_arrays, value))
    if not isinstance(value, dict):
        return value
    if "bdata" not in value:
        return {key: _decode_arrays(item) for key, item in value.items()}
    array = np.frombuffer(b64decode(value["bdata"]), f"<{value['dtype']}")
    return array.reshape([int(size) for size in value.get("shape", "-1").split(",")])


def check_subject(subject: object, subjects: Collection[str]) -> str:
    """Return `subject` as a string, or raise `InputError` if it is not in `subjects`."""
    if str(subject) not in subjects:
        raise InputError(UnknownSubject(str(subject)))
    return str(subject)


def plot_cohort(cohort: Cohort, exporter: Exporter, subject: object) -> Figure:
    """Plot a sample of the cohort's curves, and highlight `subject` unless it is None."""
    from curvekin.reporting.figures.curves import plot_cohort_preview

    if exporter.pseudonyms:
        cohort = exporter.pseudonyms.pseudonymize_cohort(cohort)
    selected = None if subject is None else check_subject(subject, cohort.subjects)
    return convert_figure(plot_cohort_preview(cohort, selected, MAX_PANEL_COLUMNS))


def plot_clusters(clustering: ClusteringResult, subject: object) -> Figure:
    """Plot the clusters' curves with a legend, and highlight `subject` unless it is None."""
    from curvekin.reporting.figures.subject import plot_subject
    from curvekin.reporting.report import charts

    if subject is None:
        figure = next(charts.iter_curve_charts(clustering)).figure
    else:
        selected = check_subject(subject, clustering.problem.cohort.subjects)
        figure = plot_subject(clustering, selected, MAX_PANEL_COLUMNS)
    return convert_figure(figure, charts.build_cluster_legend(clustering))


def plot_report_charts(clustering: ClusteringResult) -> dict[str, Figure]:
    """Plot the report's charts of `clustering`, by name."""
    from curvekin.reporting.report import charts

    report_charts = *charts.iter_curve_charts(clustering), *charts.iter_fit_charts(clustering)
    return {chart.name: convert_figure(chart.figure, chart.legend) for chart in report_charts}
