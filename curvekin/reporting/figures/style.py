"""Shared figure primitives: colors, axes, layout, array encoding and text escaping."""

import html
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from curvekin.algorithms._typing import FloatArray

Figure = dict[str, Any]
Trace = dict[str, Any]

TEXT_COLOR, MUTED_COLOR, FAINT_COLOR, GRID_COLOR, ACCENT_COLOR = (
    "#16232e",
    "#5b6b78",
    "#9aa8b3",
    "#e8edf1",
    "#0b6e78",
)
# An exported image has no language tag, and could otherwise use Japanese glyphs for Chinese text.
FONT_FAMILY = (
    "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, 'Noto Sans', "
    "'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"
)

# The Okabe-Ito palette, then Paul Tol's. Both are colorblind-safe.
_CLUSTER_COLORS = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #332288 #999933 #882255 #44aa99 "
    "#aa4499 #117733 #cc6677 #6699cc #997700 #661100 #777777 #ee8866 #004488 #bbcc33"
).split()


def get_cluster_color(cluster: int) -> str:
    """Return the hex color of the zero-based `cluster`. The palette repeats."""
    return _CLUSTER_COLORS[cluster % len(_CLUSTER_COLORS)]


def to_rgba(color: str, opacity: float) -> str:
    """Convert a `#rrggbb` color and an opacity to a CSS `rgba()` string."""
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def escape_text(text: str) -> str:
    """Escape `text` for a Plotly label, which would otherwise render tags and links."""
    return html.escape(text, quote=False)


def encode_array(values: ArrayLike) -> dict[str, str]:
    """Encode `values` as a Plotly typed array, which is faster to parse than a JSON list.

    Float32 precision exceeds the resolution of a screen.
    """
    return {"dtype": "f4", "bdata": b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def join_with_nan(rows: FloatArray) -> FloatArray:
    """Flatten `rows`, shape (lines, points), with NaN after each, to draw them as one trace."""
    return np.column_stack((rows, np.full(len(rows), np.nan))).ravel()


def build_axis(title: str = "", **overrides: Any) -> dict[str, Any]:
    """Return the default axis layout with an escaped `title`, updated by `overrides`."""
    return {
        "title": {
            "text": escape_text(title),
            "font": {"size": 12, "color": MUTED_COLOR},
            "standoff": 6,
        },
        "tickfont": {"size": 11, "color": MUTED_COLOR},
        "gridcolor": GRID_COLOR,
        "zeroline": False,
        "fixedrange": True,
        "tickangle": 0,
        "ticklabeloverflow": "allow",  # The overflow check forces a browser reflow.
        **overrides,
    }


def build_figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    """Return a figure of `height` pixels with the default layout, updated by `layout`."""
    return {
        "data": traces,
        "layout": {
            "height": height,
            "margin": {"l": 52, "r": 12, "t": 10, "b": 44},
            "font": {"family": FONT_FAMILY, "color": TEXT_COLOR, "size": 12},
            "paper_bgcolor": "#fff",
            "plot_bgcolor": "#fff",
            "showlegend": False,
            "hovermode": "closest",
            "dragmode": False,
            "hoverlabel": {
                "bgcolor": "#fff",
                "bordercolor": FAINT_COLOR,
                "font": {"color": TEXT_COLOR},
            },
            **layout,
        },
    }


def build_top_legend() -> dict[str, Any]:
    """Return the layout entries of a horizontal legend above the plot area."""
    return {"showlegend": True, "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"}}
