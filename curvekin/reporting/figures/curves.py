"""Faceted curve plots in original units: a cohort preview and the cluster curves."""

from collections.abc import Sequence

import numpy as np

from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import build_time_grid
from curvekin.cohort.preprocessing.time_alignment import apply_time_window
from curvekin.reporting.cluster_curves import compute_cluster_curves
from curvekin.reporting.figures import layers, style
from curvekin.reporting.figures.facets import plot_facets
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.text.summary import format_cluster_names

MAX_PANELS = 12
_MAX_TIMES = 300
_MAX_POINTS = 16_000
_MAX_LINES = 150
_PREVIEW_TIME_COUNT = 120


def plot_cohort_preview(cohort: Cohort, selected: str | None, max_columns: int) -> Figure:
    """Plot the curves of a stratified sample of subjects, including the `selected` one."""
    variables = cohort.variables[:MAX_PANELS]
    is_sampled = np.array([subject == selected for subject in cohort.subjects])
    observed_subjects = np.unique(cohort.subject_indices)
    max_line_count = min(_MAX_LINES, 2 * _MAX_POINTS // _PREVIEW_TIME_COUNT // len(variables))
    is_sampled[
        observed_subjects[select_stratified_indices(len(observed_subjects), max_line_count)]
    ] = True
    sample = apply_time_window(cohort.select_subjects(is_sampled), None, None).cohort
    grid, line_color = (
        build_time_grid(sample, _PREVIEW_TIME_COUNT),
        style.to_rgba(style.ACCENT_COLOR, 0.3),
    )
    matrices = [grid.to_matrix(sample, variable.name) for variable in variables]
    all_layers = [
        layers.build_subjects_layer(grid.times, matrices, sample.subjects, line_color, 1),
        *layers.build_highlight_layers(grid.times, matrices, sample.subjects, selected),
    ]
    return plot_facets(sample, variables, all_layers, max_columns)


def should_plot_member_curves(clustering: ClusteringResult) -> bool:
    """Return whether to plot individual curves instead of interquartile bands.

    Many curves overlap and slow the redraw, and sparse curves are illegible.
    """
    if clustering.model.fits_curves:
        return False
    problem = clustering.problem
    points_per_subject = min(len(problem.cohort.times) / len(problem.cohort.subjects), _MAX_TIMES)
    point_count = (
        points_per_subject * len(clustering.members) * min(len(problem.indicators), MAX_PANELS)
    )
    return point_count <= _MAX_POINTS and len(clustering.members) <= _MAX_LINES


def plot_cluster_curves(
    clustering: ClusteringResult,
    selected: str | None,
    max_columns: int,
    legend_entries: Sequence[tuple[str, str]] = (),
) -> Figure:
    """Plot each cluster's mean over its member curves or band, with one panel per variable.

    `legend_entries` overrides the (name, color) of each cluster.
    """
    legend_entries = legend_entries or [
        (name, style.get_cluster_color(cluster))
        for cluster, name in enumerate(format_cluster_names(clustering))
    ]
    cohort, names = clustering.problem.cohort, np.array(clustering.member_names, dtype=object)
    variables = compute_cluster_curves(clustering, _MAX_TIMES)[:MAX_PANELS]
    times, matrices = variables[0].times, [curves.table for curves in variables]
    background_layers, mean_layers = [], []
    for cluster, (name, color) in enumerate(legend_entries):
        mask = clustering.labels == cluster
        bands = [curves.bands[cluster] for curves in variables]
        if should_plot_member_curves(clustering):
            member_matrices, line_color = (
                [matrix[clustering.members[mask]] for matrix in matrices],
                style.to_rgba(color, 0.28),
            )
            background_layers.append(
                layers.build_subjects_layer(
                    times, member_matrices, list(names[mask]), line_color, 1
                )
            )
        else:
            background_layers.append(layers.build_band_layer(bands, color))
        mean_layers.append(layers.build_mean_layer(bands, name, color))
    all_layers = (
        background_layers
        + mean_layers
        + layers.build_highlight_layers(times, matrices, cohort.subjects, selected)
    )
    return plot_facets(cohort, [curves.variable for curves in variables], all_layers, max_columns)
