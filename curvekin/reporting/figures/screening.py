"""Screening figures: a squad's scores by cluster, and the DTW alignment of two athletes."""

from collections.abc import Sequence

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.screening.athlete import CurveAlignment
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.cohort.model import Variable
from curvekin.reporting.figures import style
from curvekin.reporting.figures.style import Figure, Trace
from curvekin.reporting.i18n.formatting import format_label_with_unit
from curvekin.reporting.i18n.punctuation import append_parenthetical
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.screening import (
    format_measure_label,
    format_measure_unit,
    format_tier_names,
)

_ROW_HEIGHT, _MAX_CONNECTORS = 40, 60


def plot_squad_scores(squad: SquadScreening, selected: str | None) -> Figure:
    """Plot a row of scores per tier, highest first. Borderline athletes have open markers."""
    cluster_by_subject, tier_names = squad.clusters, format_tier_names(squad)
    rows = [
        (
            style.escape_text(tier_names[tier.cluster]),
            style.get_cluster_color(tier.cluster),
            tier.members,
        )
        for tier in squad.tiers
    ]
    if unclustered := tuple(name for name in squad.scores if name not in cluster_by_subject):
        rows.append((_("No group"), style.MUTED_COLOR, unclustered))
    traces = []
    for row, (_name, color, members) in enumerate(rows):
        names = sorted(squad.scores.keys() & members, key=lambda name: (squad.scores[name], name))
        marker = {
            "color": [style.TEXT_COLOR if name == selected else color for name in names],
            "size": [13 if name == selected else 8 for name in names],
            "symbol": ["circle-open" if name in squad.borderline else "circle" for name in names],
            "line": {"width": [2 * (name in squad.borderline) for name in names]},
        }
        traces.append(
            {
                "x": [squad.scores[name] for name in names],
                "y": (row + 0.22 * np.resize([0, 1, -1], len(names))).tolist(),
                "text": list(map(style.escape_text, names)),
                "mode": "markers",
                "marker": marker,
                "hovertemplate": "%{text}<br>%{x:.4~r}<extra></extra>",
            }
        )
    return style.build_figure(
        traces,
        _ROW_HEIGHT * len(rows) + 50,
        xaxis=style.build_axis(
            append_parenthetical(
                format_measure_label(squad.ranked_by), format_measure_unit(squad.ranked_by)
            )
        ),
        yaxis=style.build_axis(
            tickvals=list(range(len(rows))),
            ticktext=[name for name, *_rest in rows],
            range=[len(rows) - 0.5, -0.5],
            showgrid=False,
        ),
        margin={
            "l": min(24 + 7 * max((len(row[0]) for row in rows), default=0), 220),
            "r": 12,
            "t": 4,
            "b": 44,
        },
    )


def plot_dtw_alignment(
    alignment: CurveAlignment, variable: Variable, names: tuple[str, str]
) -> Figure:
    """Plot two curves, with connectors between a subsample of the points that DTW matched."""
    path = alignment.path[:: max(len(alignment.path) // _MAX_CONNECTORS, 1)]
    minutes = [times / 60 for times in alignment.times]

    def encode_connectors(pair: Sequence[FloatArray]) -> dict[str, str]:
        endpoints = np.column_stack((pair[0][path[:, 0]], pair[1][path[:, 1]]))
        return style.encode_array(style.join_with_nan(endpoints))

    traces: list[Trace] = [
        {
            "x": encode_connectors(minutes),
            "y": encode_connectors(alignment.values),
            "mode": "lines",
            "line": {"color": style.FAINT_COLOR, "width": 1},
            "hoverinfo": "skip",
            "showlegend": False,
        },
        *(
            {
                "x": style.encode_array(times),
                "y": style.encode_array(values),
                "name": style.escape_text(name),
                "mode": "lines",
                "line": {"color": color, "width": 2},
                "hovertemplate": "%{y:.3~r}<extra></extra>",
            }
            for times, values, name, color in zip(
                minutes, alignment.values, names, (style.TEXT_COLOR, "#d97a00"), strict=True
            )
        ),
    ]
    return style.build_figure(
        traces,
        250,
        xaxis=style.build_axis(_("Minutes of exercise"), showgrid=False),
        yaxis=style.build_axis(format_label_with_unit(variable.name, variable.unit)),
        **style.build_top_legend(),
    )
