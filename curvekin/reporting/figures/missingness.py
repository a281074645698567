"""Figures of the missingness pattern, and of the clustering's sensitivity to further masking."""

import numpy as np

from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.validation.missingness import MaskingAgreement
from curvekin.cohort.preprocessing.grid import build_time_grid
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.figures.ticks import compute_time_ticks, format_time_axis_title
from curvekin.reporting.i18n.translation import _

MAX_ROWS, _MAX_COLUMNS = 120, 160
_SELECTION_COLOR = "#e0218a"


def plot_missingness_heatmap(
    preprocessed: PreprocessedCohort, selected: str | None = None
) -> Figure:
    """Plot the observed fraction of indicators by subject and time, most complete subject first.

    Rows are subsampled to `MAX_ROWS`. Excluded subjects have a separate color scale.
    """
    order = np.argsort(preprocessed.coverage.missing_fractions, kind="stable")
    order = order[select_stratified_indices(len(order), MAX_ROWS)]
    if selected and (selected_index := preprocessed.cohort.subjects.index(selected)) not in order:
        order = np.append(order, selected_index)
        order = order[np.argsort(preprocessed.coverage.missing_fractions[order], kind="stable")]
    cohort = preprocessed.cohort.select_subjects(
        np.isin(range(len(preprocessed.cohort.subjects)), order)
    )
    if not len(cohort.times):
        cohort, order = preprocessed.cohort, np.arange(len(preprocessed.cohort.subjects))
    grid, rows = build_time_grid(cohort, _MAX_COLUMNS), order.argsort().argsort()
    observed_fractions = np.mean(
        [~np.isnan(grid.to_matrix(cohort, name)) for name in preprocessed.indicators], axis=0
    )
    names = [cohort.subjects[row] for row in rows]
    is_excluded = np.array([name in preprocessed.excluded for name in names])
    ticks = compute_time_ticks(cohort, grid.times[0], grid.times[-1], 10)
    heatmap = {
        "type": "heatmap",
        "x": grid.times,
        "y": list(map(style.escape_text, names)),
        "z": np.where(
            is_excluded[:, None], -0.15 - 0.85 * observed_fractions[rows], observed_fractions[rows]
        ).round(2),
        "zmin": -1,
        "zmax": 1,
        "colorscale": [
            [0, "#a8620a"],
            [0.425, "#fff4e0"],
            [0.5, "#f3f6f8"],
            [1, style.ACCENT_COLOR],
        ],
        "showscale": False,
        "hovertemplate": "%{y}<extra></extra>",
    }
    row_outline = {
        "type": "rect",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "line": {"color": _SELECTION_COLOR},
    }
    outlines = [
        row_outline | {"y0": row - 0.5, "y1": row + 0.5}
        for row, name in enumerate(names)
        if name == selected
    ]
    return style.build_figure(
        [heatmap],
        min(300, 70 + 12 * len(names)),
        xaxis=style.build_axis(
            format_time_axis_title(cohort),
            showgrid=False,
            tickvals=list(ticks),
            ticktext=list(ticks.values()),
        ),
        yaxis=style.build_axis(
            _("Subjects"),
            type="category",
            showgrid=False,
            showticklabels=False,
            ticks="",
            autorange="reversed",
        ),
        margin={"l": 28, "r": 12, "t": 4, "b": 44},
        shapes=outlines,
        meta={"rowsAreSubjects": True},
    )


def plot_missingness_sensitivity(
    agreement_by_percent: dict[int, MaskingAgreement | None], percent: int
) -> Figure:
    """Plot agreement with the unmasked clustering by masked percent, marking `percent`.

    Each point has its percent in `customdata`, for the click callback.
    """
    series_specs = (
        (
            _("Share who stay in their group"),
            style.ACCENT_COLOR,
            lambda agreement: agreement.stay / agreement.members,
        ),
        (_("Adjusted Rand index"), style.FAINT_COLOR, lambda agreement: agreement.rand),
    )
    traces = [
        {
            "x": list(agreement_by_percent),
            "y": style.encode_array(
                [
                    measure(agreement) if agreement else np.nan
                    for agreement in agreement_by_percent.values()
                ]
            ),
            "customdata": list(agreement_by_percent),
            "name": name,
            "mode": "lines+markers",
            "line": {"color": color, "width": 2},
            "hovertemplate": "%{y:.2f}<extra></extra>",
        }
        for name, color, measure in reversed(series_specs)
    ]
    min_score = np.nanmin(
        [0, *(agreement.rand for agreement in agreement_by_percent.values() if agreement)]
    )
    current_line = {"x0": percent, "x1": percent, "yref": "paper", "y0": 0, "y1": 1}
    return style.build_figure(
        traces,
        360,
        xaxis=style.build_axis(
            _("Further readings removed (%)"),
            showgrid=False,
            tickvals=list(agreement_by_percent),
            range=[-3, max(agreement_by_percent) + 3],
        ),
        yaxis=style.build_axis(_("Agreement with the full data"), range=[min_score - 0.05, 1.05]),
        shapes=[
            {"type": "line", **current_line, "line": {"color": style.TEXT_COLOR, "width": 1.5}}
        ],
        hovermode="x",
        **style.build_top_legend(),
    )
