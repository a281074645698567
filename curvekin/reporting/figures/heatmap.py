"""Annotated heatmaps of small matrices, and the row axis that they share with bar charts."""

from collections.abc import Sequence

from curvekin.algorithms._typing import FloatArray
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure

SEQUENTIAL_COLORSCALE = [[0, "#ffffff"], [1, "#5fb0b7"]]
DIVERGING_COLORSCALE = [[0, "#e8a15c"], [0.5, "#ffffff"], [1, "#5fb0b7"]]
_MAX_LABEL_LENGTH = 22


def build_row_axis(names: Sequence[str]) -> dict[str, object]:
    """Build a y axis with truncated `names` at 0, 1, 2 and so on, from top to bottom."""
    ticks = [
        name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"
        for name in names
    ]
    return style.build_axis(
        tickvals=list(range(len(names))),
        ticktext=[style.escape_text(tick) + " " for tick in ticks],
        range=[len(names) - 0.5, -0.5],
        showgrid=False,
        automargin=True,
    )


def compute_figure_height(row_count: int) -> int:
    """Return the height in pixels of a figure with `row_count` labeled rows."""
    return 70 + 32 * max(row_count, 4)


def plot_annotated_heatmap(
    values: FloatArray, row_labels: Sequence[str], column_labels: Sequence[str], *, signed: bool
) -> Figure:
    """Plot `values`, shape (rows, columns), in [0, 1] as percentages, or in [-1, 1] if `signed`.

    `column_labels` are not escaped, and may contain `<br>`.
    """
    trace = {
        "type": "heatmap",
        "z": values.round(2).tolist(),
        "zmin": -1 if signed else 0,
        "zmax": 1,
        "colorscale": DIVERGING_COLORSCALE if signed else SEQUENTIAL_COLORSCALE,
        "showscale": False,
        "texttemplate": "%{z:.2f}" if signed else "%{z:.0%}",
        "textfont": {"color": style.TEXT_COLOR, "size": 12},
        "hoverinfo": "skip",
        "xgap": 2,
        "ygap": 2,
    }
    column_indices = list(range(len(column_labels)))
    return style.build_figure(
        [trace],
        compute_figure_height(len(row_labels)),
        xaxis=style.build_axis(
            tickvals=column_indices, ticktext=list(column_labels), showgrid=False
        ),
        yaxis=build_row_axis(row_labels),
    )
