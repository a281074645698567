"""Small-multiple plots: one panel per variable, over a common time range.

All panels share one pair of hidden axes, and their gridlines and labels are traces. Plotly's cost
grows with the number of subplots and traces, and real subplots take three times as long to redraw.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort.model import Cohort, Variable
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure, Trace
from curvekin.reporting.figures.ticks import (
    compute_number_ticks,
    compute_time_ticks,
    format_time_axis_title,
)
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_label

_TITLE_HEIGHT, _TICK_LABEL_HEIGHT, _BOTTOM_MARGIN = 30, 24, 20
_LABEL_WIDTH_FRACTION = 0.17  # Of a panel's width at `max_columns` panels per row.


@dataclass(frozen=True)
class Polyline:
    """Points in data units, with NaN between segments. `subjects` names each point's subject."""

    times: FloatArray
    values: FloatArray
    subjects: list[str] | None = None


@dataclass
class Layer:
    """Polylines that share a trace style, keyed by panel index."""

    trace_style: Trace
    polylines: dict[int, Polyline] = field(default_factory=dict)


@dataclass(frozen=True)
class _PanelBox:
    """A panel's bounds (x in columns, y in pixels upward) and its data ranges."""

    left: float
    right: float
    bottom: float
    top: float
    time_range: tuple[float, float]
    value_range: tuple[float, float]

    def transform_x(self, times: Any) -> FloatArray:
        """Map times to figure coordinates."""
        return np.interp(times, self.time_range, (self.left, self.right))

    def transform_y(self, values: Any) -> FloatArray:
        """Map values to figure coordinates."""
        return np.interp(values, self.value_range, (self.bottom, self.top))


def plot_facets(
    cohort: Cohort,
    variables: Sequence[Variable],
    layers: Sequence[Layer],
    max_columns: int,
    *,
    wide_panels: bool = False,
) -> Figure:
    """Plot `layers` in up to `max_columns` panels per row, or one fewer with `wide_panels`."""
    row_count = math.ceil(len(variables) / max(max_columns - wide_panels, 1))
    column_count = math.ceil(len(variables) / row_count)
    height = 165 if row_count > 1 else 320 - 25 * column_count
    row_pitch, label_width = (
        height + _TITLE_HEIGHT + _TICK_LABEL_HEIGHT,
        _LABEL_WIDTH_FRACTION * column_count / max(max_columns, 2),
    )
    time_range = _compute_padded_range(
        [polyline.times for layer in layers for polyline in layer.polylines.values()], 0.01
    )
    boxes = []
    for panel_index in range(len(variables)):
        row, column = divmod(panel_index, column_count)
        values = [
            layer.polylines[panel_index].values
            for layer in layers
            if panel_index in layer.polylines
        ]
        top = -row * row_pitch - _TITLE_HEIGHT
        boxes.append(
            _PanelBox(
                column + label_width,
                column + 0.98,
                top - height,
                top,
                time_range,
                _compute_padded_range(values, 0.04),
            )
        )
    max_time_ticks = min(10, 5 * max(max_columns, 2) // column_count)
    traces = _build_axis_traces(cohort, variables, boxes, column_count, max_time_ticks)
    traces += [_build_layer_trace(layer, boxes) for layer in layers if layer.polylines]
    total_height, hidden_axis = (
        row_count * row_pitch + _BOTTOM_MARGIN,
        {"visible": False, "fixedrange": True},
    )
    return style.build_figure(
        traces,
        total_height,
        xaxis={"range": [0, column_count], **hidden_axis},
        yaxis={"range": [-total_height, 0], **hidden_axis},
        margin=dict.fromkeys("lrtb", 0),
    )


def _compute_padded_range(arrays: list[FloatArray], margin: float) -> tuple[float, float]:
    values = np.concatenate([np.empty(0), *arrays])
    if np.isnan(values).all():
        return 0.0, 1.0
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    is_constant = high - low <= 1e-9 * abs(high)
    padding = max(1.0, 1e-6 * abs(high)) if is_constant else margin * (high - low)
    return low - padding, high + padding


def _build_layer_trace(layer: Layer, boxes: list[_PanelBox]) -> Trace:
    """Merge a layer into one trace, with data values in `customdata` and subjects in `text`."""

    def encode_segments(segments: list[FloatArray]) -> dict[str, str]:
        return style.encode_array(np.concatenate([np.append(part, np.nan) for part in segments]))

    polylines = layer.polylines.items()
    trace = {
        "x": encode_segments(
            [boxes[panel_index].transform_x(polyline.times) for panel_index, polyline in polylines]
        ),
        "y": encode_segments(
            [boxes[panel_index].transform_y(polyline.values) for panel_index, polyline in polylines]
        ),
        "mode": "lines",
        **layer.trace_style,
    }
    if "hovertemplate" in trace:
        trace["customdata"] = encode_segments([polyline.values for _, polyline in polylines])
    else:
        trace["hoverinfo"] = "skip"
    if any(polyline.subjects for _, polyline in polylines):
        trace["text"] = [
            name for _, polyline in polylines for name in (*(polyline.subjects or ()), "")
        ]
    return trace


def _build_axis_traces(
    cohort: Cohort,
    variables: Sequence[Variable],
    boxes: list[_PanelBox],
    column_count: int,
    max_ticks: int,
) -> list[Trace]:
    gridlines, axis_lines, titles, y_labels, x_labels = [], [], [], [], []
    first, last = boxes[0].time_range
    # A label at the right edge would be clipped.
    ticks = compute_time_ticks(cohort, first, last - 0.03 * (last - first), max_ticks)
    for panel_index, (variable, box) in enumerate(zip(variables, boxes, strict=True)):
        name, unit = (
            style.escape_text(format_label(variable.name)),
            style.escape_text(translate_data_term(variable.unit)),
        )
        titles.append((box.left, box.top + 5, f"<b>{name}</b> {unit}"))
        axis_lines.append((box.left, box.right, box.bottom))
        for value, text in compute_number_ticks(*box.value_range, 6).items():
            y = float(box.transform_y(value))
            gridlines.append((box.left, box.right, y))
            y_labels.append((box.left - 0.004 * column_count, y, text))
        for time, text in ticks.items():
            x = float(box.transform_x(time))
            axis_lines += [
                (x - 0.0005 * column_count, x + 0.0005 * column_count, box.bottom - offset)
                for offset in (1, 2, 3)
            ]
            x_labels.append((x, box.bottom - 5, text))
        if panel_index + column_count >= len(boxes):
            middle = (box.left + box.right) / 2
            x_labels.append(
                (middle, box.bottom - 23, style.escape_text(format_time_axis_title(cohort)))
            )
    return [
        _build_gridline_trace(gridlines, style.GRID_COLOR),
        _build_gridline_trace(axis_lines, style.FAINT_COLOR),
        _build_text_trace(titles, "top right", 12, style.TEXT_COLOR),
        _build_text_trace(y_labels, "middle left", 11, style.MUTED_COLOR),
        _build_text_trace(x_labels, "bottom center", 11, style.MUTED_COLOR),
    ]


def _build_gridline_trace(gridlines: list[tuple[float, float, float]], color: str) -> Trace:
    """Draw horizontal lines as 1 px filled rectangles, which Plotly renders as one path."""
    left, right, y = np.array(gridlines).reshape(-1, 3).T
    return {
        "x": style.encode_array(style.join_with_nan(np.column_stack((left, right, right, left)))),
        "y": style.encode_array(style.join_with_nan(y.round()[:, None] + [0, 0, 1, 1])),
        "mode": "none",
        "fill": "toself",
        "fillcolor": color,
        "hoverinfo": "skip",
    }


def _build_text_trace(
    labels: list[tuple[float, float, str]], position: str, size: int, color: str
) -> Trace:
    return {
        "x": style.encode_array([x for x, _, _ in labels]),
        "y": style.encode_array([y for _, y, _ in labels]),
        "text": [text for _, _, text in labels],
        "mode": "text",
        "textposition": position,
        "textfont": {"size": size, "color": color},
        "hoverinfo": "skip",
    }
