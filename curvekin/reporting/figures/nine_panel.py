"""Wasserman's nine-panel plot of one exercise test, in the traditional order, with thresholds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.cpet.breaths import compute_moving_mean
from curvekin.analyses.screening.measures import THRESHOLDS
from curvekin.analyses.screening.result import ScreeningResult, ThresholdStatus
from curvekin.cohort.cpet.recording import Recording
from curvekin.cohort.errors import N_
from curvekin.cohort.vocabulary import QUANTITIES
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure, Trace
from curvekin.reporting.i18n.formatting import format_label
from curvekin.reporting.i18n.punctuation import append_parenthetical, join_items
from curvekin.reporting.i18n.translation import _

SMOOTHING_SECONDS = 20
THRESHOLD_COLORS = {"vt1": "#007a58", "vt2": "#b0407e"}
REMOVED_BREATH_COLOR = "#c2410c"

_HEIGHT, _MAX_POINTS, _MAX_BREATHS = 235, 240, 1_500
_BLUE, _ORANGE, _SLATE = "#0072b2", "#d97a00", "#44525e"
_CHANNEL_COLORS = {
    **dict.fromkeys(("vo2", "ve_vo2", "peto2", "o2_pulse"), _BLUE),
    **dict.fromkeys(("vco2", "ve_vco2", "petco2", "fetco2"), _ORANGE),
    **dict.fromkeys(("speed", "power"), style.FAINT_COLOR),
}
# Each ratio's label, unit, numerator channel, denominator channel and scale factor.
_RATIOS = {
    "o2_pulse": (N_("O₂ pulse"), "mL", "vo2", "hr", 1),
    "ve_vo2": (N_("VE/VO₂"), "", "ve", "vo2", 1000),
    "ve_vco2": (N_("VE/VCO₂"), "", "ve", "vco2", 1000),
    "rer": (N_("RER"), "", "vco2", "vo2", 1),
}
_CHANNELS_IN_LITERS = ("vo2", "vco2")


@dataclass(frozen=True)
class _PanelSpec:
    """The channels of one panel. An empty `x_channel` means time.

    Only the first recorded channel of `right_channels` is plotted, on a secondary axis.
    """

    left_channels: tuple[str, ...]
    right_channels: tuple[str, ...] = ()
    x_channel: str = ""


_PANELS = (
    _PanelSpec(("ve",)),
    _PanelSpec(("hr",), ("o2_pulse",)),
    _PanelSpec(("vo2", "vco2"), ("speed", "power")),
    _PanelSpec(("ve",), x_channel="vco2"),
    _PanelSpec(("vco2",), ("hr",), x_channel="vo2"),
    _PanelSpec(("ve_vo2", "ve_vco2")),
    _PanelSpec(("vt",), x_channel="ve"),
    _PanelSpec(("rer",)),
    _PanelSpec(("peto2",), ("petco2", "fetco2")),
)


def plot_nine_panels(recording: Recording, screening: ScreeningResult) -> list[Figure]:
    """Plot the nine panels from moving means over `SMOOTHING_SECONDS`.

    Each point has its time in seconds in `customdata`, so that a click can move a threshold.
    """
    curves = {
        name: compute_moving_mean(recording.resample_channel(name), SMOOTHING_SECONDS)
        for name in recording.channels
    }
    for name, (_label, _unit, numerator, denominator, factor) in _RATIOS.items():
        if numerator in curves and denominator in curves:
            divisor = np.where(curves[denominator] > 0, curves[denominator], np.nan)
            curves[name] = factor * curves[numerator] / divisor
    curves |= {name: curves[name] / 1000 for name in _CHANNELS_IN_LITERS if name in curves}
    if recording.load_channel == "power":
        curves.pop("speed", None)
    curves = {name: curve for name, curve in curves.items() if not np.isnan(curve).all()}
    return [_plot_panel(panel, recording, screening, curves) for panel in _PANELS]


def _plot_panel(
    panel: _PanelSpec,
    recording: Recording,
    screening: ScreeningResult,
    curves: dict[str, FloatArray],
) -> Figure:
    left = [name for name in panel.left_channels if name in curves]
    right = [name for name in panel.right_channels if name in curves][:1]
    left, right = (left, right) if left else (right, [])
    if not left or (panel.x_channel and panel.x_channel not in curves):
        return _plot_empty_panel(panel)
    exercise_mask = recording.phase.contains_times(recording.resampled_times)
    indices = np.flatnonzero(exercise_mask) if panel.x_channel else np.arange(len(exercise_mask))
    indices = indices[:: max(math.ceil(len(indices) / _MAX_POINTS), 5 if panel.x_channel else 1)]
    x = curves[panel.x_channel] if panel.x_channel else recording.resampled_times
    traces = _build_breath_traces(recording) if "vo2" in left else []
    for name in (*right, *left):
        color = _CHANNEL_COLORS.get(name, _SLATE)
        traces.append(
            {
                "x": style.encode_array(x[indices]),
                "y": style.encode_array(curves[name][indices]),
                "customdata": style.encode_array(recording.resampled_times[indices]),
                "yaxis": "y2" if name in right else "y",
                "mode": "markers" if panel.x_channel else "lines",
                "marker": {"color": color, "size": 3.5},
                "line": {"color": color, "width": 1.5},
                "hovertemplate": _format_channel_title(name)
                + "<br>%{y:.3~r} · %{customdata} s<extra></extra>",
            }
        )
    x_title = _format_channel_title(panel.x_channel) if panel.x_channel else _("Time (s)")
    layout: dict[str, Any] = {
        "xaxis": style.build_axis(
            x_title, showgrid=False, showline=True, linecolor=style.FAINT_COLOR
        ),
        "yaxis": style.build_axis(
            **_compute_axis_range([curves[name] for name in left], left[0], exercise_mask)
        ),
        "margin": {"l": 34, "r": 34 if right else 10, "t": 40, "b": 40},
    }
    if right:
        layout["yaxis2"] = style.build_axis(
            overlaying="y",
            side="right",
            showgrid=False,
            tickmode="auto",
            **_compute_axis_range([curves[right[0]]], right[0], exercise_mask),
        )
    shapes, labels = _build_threshold_markers(screening, recording.resampled_times, x)
    shapes += [] if panel.x_channel else _build_phase_shading(recording)
    labels += [
        _build_axis_heading(left, "left"),
        *([_build_axis_heading(right, "right")] if right else []),
    ]
    return style.build_figure(traces, _HEIGHT, shapes=shapes, annotations=labels, **layout)


def _format_channel_title(name: str) -> str:
    if name in _RATIOS:
        text, unit = _(_RATIOS[name][0]), _RATIOS[name][1]
    else:
        units = {"speed": "km/h", **dict.fromkeys(_CHANNELS_IN_LITERS, "L/min")}
        text, unit = format_label(name), units.get(name, QUANTITIES[name].unit)
    return append_parenthetical(text, unit)


def _build_axis_heading(names: list[str], side: str) -> dict[str, Any]:
    """Build the annotation above an axis, colored by channel to serve as its legend."""
    titles = [_format_channel_title(name) for name in names]
    if len(names) > 1 and names[0] in _CHANNELS_IN_LITERS:
        titles[0] = format_label(names[0])
    colors = [
        _CHANNEL_COLORS.get(name, _SLATE).replace(style.FAINT_COLOR, style.MUTED_COLOR)
        for name in names
    ]
    parts = [
        f"<span style='color:{color}'>{text}</span>"
        for color, text in zip(colors, titles, strict=True)
    ]
    return {
        "text": f"<b>{join_items(parts)}</b>",
        "xref": "paper",
        "yref": "paper",
        "x": int(side == "right"),
        "y": 1,
        "xanchor": side,
        "yanchor": "bottom",
        "xshift": 30 if side == "right" else -30,
        "yshift": 16,
        "showarrow": False,
        "font": {"size": 11},
    }


def _compute_axis_range(
    curves: list[FloatArray], name: str, exercise_mask: BoolArray
) -> dict[str, Any]:
    """Limit a ratio's axis to its range during exercise, because it varies widely at rest."""
    values = np.concatenate([curve[exercise_mask] for curve in curves])
    if name not in _RATIOS or np.isnan(values).all():
        return {}
    low, high = np.nanpercentile(values, (0.5, 99.5))
    return {"range": [low - 0.15 * (high - low), high + 0.15 * (high - low)]}


def _build_breath_traces(recording: Recording) -> list[Trace]:
    step = math.ceil(len(recording.times) / _MAX_BREATHS)
    outlier_indices = np.flatnonzero(np.isfinite(recording.removed_values["vo2"]))[:_MAX_BREATHS]
    valid_values = recording.channels["vo2"]
    valid_marker = {"color": style.to_rgba(_BLUE, 0.25), "size": 2.5}
    outlier_marker = {
        "symbol": "x-thin",
        "size": 5,
        "line": {"width": 1.2, "color": REMOVED_BREATH_COLOR},
    }
    # Clip extreme outliers, so that they do not determine the axis range.
    clipped_outliers = np.clip(
        recording.removed_values["vo2"][outlier_indices], 0, 1.15 * np.nanmax(valid_values)
    )
    return [
        {
            "x": style.encode_array(times),
            "y": style.encode_array(values / 1000),
            "mode": "markers",
            "marker": marker,
            "hoverinfo": "skip",
        }
        for times, values, marker in (
            (recording.times[::step], valid_values[::step], valid_marker),
            (recording.times[outlier_indices], clipped_outliers, outlier_marker),
        )
    ]


def _build_threshold_markers(
    screening: ScreeningResult, seconds: FloatArray, x: FloatArray
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    lines, labels = [], []
    for name, estimate in screening.thresholds.items():
        nearby_x = x[(np.abs(seconds - estimate.time) <= SMOOTHING_SECONDS) & ~np.isnan(x)]
        if not len(nearby_x):
            continue
        position, color = (
            estimate.time if x is seconds else float(nearby_x.mean()),
            THRESHOLD_COLORS[name],
        )
        is_uncertain = estimate.status is ThresholdStatus.UNCERTAIN
        line = {"color": color, "width": 1.4, "dash": "dot" if is_uncertain else "solid"}
        lines.append({"type": "line", "x0": position, "x1": position, "line": line, **_FULL_HEIGHT})
        labels.append(
            {
                "text": _(THRESHOLDS[name]) + "?" * is_uncertain,
                "x": position,
                "y": 1,
                "yref": "paper",
                "xanchor": "right" if name == "vt1" else "left",
                "xshift": 6 if name == "vt1" else -6,
                "yanchor": "bottom",
                "showarrow": False,
                "font": {"size": 10, "color": color},
            }
        )
    return lines, labels


_FULL_HEIGHT = {"yref": "paper", "y0": 0, "y1": 1}


def _build_phase_shading(recording: Recording) -> list[dict[str, Any]]:
    shade = {"type": "rect", "fillcolor": "#eef2f5", "line": {"width": 0}, "layer": "below"}
    spans = (recording.times[0], recording.phase.start), (recording.phase.end, recording.times[-1])
    return [
        {"x0": float(start), "x1": float(end), **shade, **_FULL_HEIGHT}
        for start, end in spans
        if end > start
    ]


def _plot_empty_panel(panel: _PanelSpec) -> Figure:
    channels = (*panel.left_channels, *panel.right_channels[:1])
    names = [_(_RATIOS[name][0]) if name in _RATIOS else format_label(name) for name in channels]
    title = join_items(names)
    if panel.x_channel:
        title = _("{names} against {other}").format(
            names=title, other=format_label(panel.x_channel)
        )
    annotation = {
        "text": f"<b>{title}</b><br>" + _("Not in this file"),
        "showarrow": False,
        "xref": "paper",
        "yref": "paper",
        "font": {"color": style.MUTED_COLOR},
    }
    hidden_axis = {"visible": False, "fixedrange": True}
    return style.build_figure(
        [],
        _HEIGHT,
        annotations=[annotation],
        xaxis=hidden_axis,
        yaxis=hidden_axis,
        plot_bgcolor="#f7f9fa",
        margin=dict.fromkeys("lrtb", 10),
    )
