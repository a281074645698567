"""Legend swatches and membership probability bars, in the clusters' colors."""

from collections.abc import Iterable, Sequence

from dash import html
from dash.development.base_component import Component

from curvekin.components.widgets.elements import build_swatch
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.prediction import format_probability


def build_cluster_swatches(names: Sequence[str]) -> list[Component]:
    """Return one swatch per cluster name, in label order."""
    return [build_swatch(name, get_cluster_color(cluster)) for cluster, name in enumerate(names)]


def build_probability_bars(names: Sequence[str], probabilities: Iterable[float]) -> Component:
    """Return one bar per cluster with a subject's membership probability."""
    bars = [
        html.Div(
            [
                html.Span(name),
                html.Progress(value=f"{probability:.3f}", max=1),
                html.Strong(format_probability(probability)),
            ],
            style={"--swatch": get_cluster_color(cluster)},
        )
        for cluster, (name, probability) in enumerate(zip(names, probabilities, strict=True))
    ]
    return html.Div(bars, className="probabilities", title=_("Membership probabilities"))
