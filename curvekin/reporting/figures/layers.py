"""Layers for faceted plots: subject curves, a highlighted subject, bands and means."""

from collections.abc import Sequence

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.model import CurveBand
from curvekin.reporting.figures import style
from curvekin.reporting.figures.facets import Layer, Polyline

_HOVER_TEMPLATE = "<br>%{customdata:.4~r}<extra></extra>"


def build_subjects_layer(
    times: FloatArray,
    matrices: Sequence[FloatArray],
    names: Sequence[str],
    color: str,
    width: float,
) -> Layer:
    """Build a line per subject, skipping NaN, from one (subjects, times) matrix per panel."""
    line = {"color": color, "width": width}
    layer = Layer({"line": line, "hovertemplate": "%{text}" + _HOVER_TEMPLATE})
    texts = np.array([style.escape_text(name) for name in names], dtype=object).repeat(
        len(times) + 1
    )
    for panel_index, matrix in enumerate(matrices):
        values = style.join_with_nan(matrix)
        row_times = style.join_with_nan(np.broadcast_to(times, matrix.shape))
        is_included = ~np.isnan(values) | np.isnan(row_times)
        layer.polylines[panel_index] = Polyline(
            row_times[is_included], values[is_included], texts[is_included].tolist()
        )
    return layer


def build_highlight_layers(
    times: FloatArray, matrices: Sequence[FloatArray], names: Sequence[str], selected: str | None
) -> list[Layer]:
    """Return a layer that highlights the `selected` subject, or none if it is not in `names`."""
    if selected is None or selected not in names:
        return []
    rows = [matrix[[names.index(selected)]] for matrix in matrices]
    layer = build_subjects_layer(times, rows, [selected], style.TEXT_COLOR, 1.8)
    if max(len(polyline.times) for polyline in layer.polylines.values()) < 20:
        layer.trace_style["mode"] = "lines+markers"
    return [layer]


def build_band_layer(bands: Sequence[CurveBand], color: str, opacity: float = 0.18) -> Layer:
    """Build a filled area between `low` and `high`, from one band per panel."""
    outlines = [
        Polyline(np.append(band.times, band.times[::-1]), np.append(band.high, band.low[::-1]))
        for band in bands
    ]
    trace_style = {"mode": "none", "fill": "toself", "fillcolor": style.to_rgba(color, opacity)}
    return Layer(trace_style, dict(enumerate(outlines)))


def build_mean_layer(
    bands: Sequence[CurveBand], name: str, color: str, width: float = 2.6, dash: str = "solid"
) -> Layer:
    """Build a line through `mean`, from one band per panel."""
    trace_style = {
        "name": style.escape_text(name),
        "line": {"color": color, "width": width, "dash": dash},
        "hovertemplate": "%{fullData.name}" + _HOVER_TEMPLATE,
    }
    return Layer(
        trace_style,
        {panel_index: Polyline(band.times, band.mean) for panel_index, band in enumerate(bands)},
    )
