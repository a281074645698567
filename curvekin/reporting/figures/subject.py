"""Faceted plots of one subject: against the cluster curves, or with its imputed values."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.model import CurveBand
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.imputation.pipeline import ImputedCohort
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import TimeGrid, snap_to_grid
from curvekin.reporting.cluster_curves import compute_cluster_curves
from curvekin.reporting.figures import layers, style
from curvekin.reporting.figures.curves import MAX_PANELS
from curvekin.reporting.figures.facets import Layer, Polyline, plot_facets
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_cluster_names

_MAX_TIMES = 300
_MAX_OBSERVATIONS = 2_000
_MAX_MARKERS = 150
_HOVER_TEMPLATE = "%{customdata:.4~r}<extra></extra>"
HELD_OUT_COLOR = "#c2410c"


def plot_subject(clustering: ClusteringResult, subject: str, max_columns: int) -> Figure:
    """Plot the observations of `subject` over the cluster means and its fitted curve, if any."""
    curves = compute_cluster_curves(clustering, _MAX_TIMES)[:MAX_PANELS]
    variables = [variable_curves.variable for variable_curves in curves]
    all_layers = [
        layers.build_mean_layer(
            [variable_curves.bands[cluster] for variable_curves in curves],
            name,
            style.get_cluster_color(cluster),
            1.8,
            "dash",
        )
        for cluster, name in enumerate(format_cluster_names(clustering))
    ]
    if subject in clustering.member_names and (
        fitted_bands := clustering.model.compute_subject_bands(
            clustering.member_names.index(subject)
        )
    ):
        bands = [fitted_bands[variable.name] for variable in variables]
        all_layers = [
            layers.build_band_layer(bands, style.MUTED_COLOR, 0.14),
            *all_layers,
            layers.build_mean_layer(bands, _("Fitted curve"), style.MUTED_COLOR, 2.2),
        ]
    cohort, names = clustering.problem.cohort, [variable.name for variable in variables]
    all_layers += build_observation_layers(cohort, clustering.problem.grid, subject, names)
    return plot_facets(cohort, variables, all_layers, max_columns, wide_panels=max_columns > 2)


def plot_imputed_subject(
    imputed: ImputedCohort,
    problem: ClusteringInput,
    subject: str,
    held_out_values: FloatArray | None,
    max_columns: int,
) -> Figure:
    """Plot the imputed curves of `subject`, with intervals and `held_out_values` if available."""
    cohort, imputation = imputed.cohort, imputed.imputation
    names = list(problem.indicators[:MAX_PANELS])
    rows = np.flatnonzero(cohort.subject_indices == cohort.subjects.index(subject))
    rows, variable_indices = (
        rows[select_stratified_indices(len(rows), _MAX_OBSERVATIONS)],
        list(map(cohort.variable_names.index, names)),
    )
    all_layers, times = [], cohort.times[rows]
    if imputation.lower_bounds is not None and imputation.upper_bounds is not None:
        # At an observation, the band has zero width.
        band_arrays = [
            np.where(np.isnan(values), imputation.values, values)[rows]
            for values in (imputation.values, imputation.lower_bounds, imputation.upper_bounds)
        ]
        bands = [
            CurveBand(times, *(values[:, variable_index] for values in band_arrays))
            for variable_index in variable_indices
        ]
        all_layers.append(layers.build_band_layer(bands, style.ACCENT_COLOR, 0.13))
    imputed_lines = {
        panel_index: Polyline(times, cohort.values[rows, variable_index])
        for panel_index, variable_index in enumerate(variable_indices)
    }
    all_layers.append(
        Layer(
            {"line": {"color": style.to_rgba(style.ACCENT_COLOR, 0.6), "width": 1.2}}, imputed_lines
        )
    )
    all_layers += build_observation_layers(cohort, problem.grid, subject, names)
    if held_out_values is not None:
        held_out_marker = {
            "symbol": "x-thin",
            "size": 6,
            "line": {"width": 1.4, "color": HELD_OUT_COLOR},
        }
        held_out_points = {
            panel_index: Polyline(times, held_out_values[rows, variable_index])
            for panel_index, variable_index in enumerate(variable_indices)
        }
        all_layers.append(
            Layer(
                {"mode": "markers", "marker": held_out_marker, "hovertemplate": _HOVER_TEMPLATE},
                held_out_points,
            )
        )
    variables = [cohort.variables[variable_index] for variable_index in variable_indices]
    return plot_facets(cohort, variables, all_layers, max_columns, wide_panels=max_columns > 2)


def build_observation_layers(
    cohort: Cohort, grid: TimeGrid, subject: str, variable_names: list[str]
) -> list[Layer]:
    """Build layers of imputed values (open markers) and observations (lines broken at gaps)."""
    rows = np.flatnonzero(cohort.subject_indices == cohort.subjects.index(subject))
    open_marker = {"symbol": "circle-open", "size": 5, "color": style.ACCENT_COLOR}
    imputed_layer = Layer(
        {
            "name": _("Filled"),
            "mode": "markers",
            "marker": open_marker,
            "hovertemplate": _HOVER_TEMPLATE,
        }
    )
    line = {"color": style.TEXT_COLOR, "width": 1.2}
    observed_layer = Layer({"line": line, "marker": {"size": 5}, "hovertemplate": _HOVER_TEMPLATE})
    max_step = 1.5 * np.diff(grid.times).max(initial=0)
    for panel_index, name in enumerate(variable_names):
        column, is_imputed = (
            cohort.get_values(name),
            cohort.imputed_mask[rows, cohort.variable_names.index(name)],
        )
        if is_imputed.any():
            displayed_rows = rows[is_imputed][
                select_stratified_indices(is_imputed.sum(), _MAX_OBSERVATIONS)
            ]
            imputed_layer.polylines[panel_index] = Polyline(
                cohort.times[displayed_rows], column[displayed_rows]
            )
        observed_rows = rows[~np.isnan(column[rows]) & ~is_imputed]
        segment_ids = np.cumsum(np.diff(cohort.times[observed_rows], prepend=np.nan) > max_step)
        sample_indices = select_stratified_indices(len(observed_rows), _MAX_OBSERVATIONS)
        breaks, displayed_rows = (
            np.flatnonzero(np.diff(segment_ids[sample_indices])) + 1,
            observed_rows[sample_indices],
        )
        if len(displayed_rows) <= _MAX_MARKERS or len(breaks) > 0.2 * len(displayed_rows):
            observed_layer.trace_style["mode"] = "lines+markers"
        times, values = (
            np.insert(array[displayed_rows], breaks, np.nan) for array in (cohort.times, column)
        )
        observed_layer.polylines[panel_index] = Polyline(times, values)
    return [imputed_layer, observed_layer]


def plot_new_subject(
    clustering: ClusteringResult, new_subjects: Cohort, subject: str, max_columns: int
) -> Figure:
    """Plot the observations of a new subject over each cluster's mean and band."""
    curves = compute_cluster_curves(clustering, _MAX_TIMES)[:MAX_PANELS]
    variables, bands, means = [variable_curves.variable for variable_curves in curves], [], []
    for cluster, name in enumerate(format_cluster_names(clustering)):
        cluster_bands, color = (
            [variable_curves.bands[cluster] for variable_curves in curves],
            style.get_cluster_color(cluster),
        )
        bands.append(layers.build_band_layer(cluster_bands, color))
        means.append(layers.build_mean_layer(cluster_bands, name, color, 1.8))
    grid = snap_to_grid(clustering.problem.grid.times, new_subjects)
    observations = build_observation_layers(
        new_subjects, grid, subject, [variable.name for variable in variables]
    )
    all_layers = [*bands, *means, *observations]
    return plot_facets(
        clustering.problem.cohort, variables, all_layers, max_columns, wide_panels=max_columns > 2
    )
