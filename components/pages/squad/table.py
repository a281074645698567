"""The screening table: one row per exercise test, with selectable column sets."""

from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.screening.measures import MEASURES, THRESHOLD_MEASURE_SUFFIXES, THRESHOLDS
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.screening.result import ScreeningResult
from curvekin.cohort.errors import N_
from curvekin.cohort.model import MASS_ATTRIBUTE
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.elements import build_tab_bar
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message, measure_text_width
from curvekin.reporting.i18n.punctuation import (
    append_unit,
    get_sentence_separator,
    join_items,
    join_sentences,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.screening import (
    EFFORT_CRITERION_LABELS,
    format_effort_status,
    format_flag_title,
    format_measure_label,
    format_measure_unit,
    format_tier_names,
)

_COLUMN_SETS = {
    "overview": (
        N_("Overview"),
        "vo2peak_ml_kg_min vo2peak_ml_min vt1_percent_of_peak vt2_percent_of_peak "
        "speed_peak_km_h power_peak_w".split(),
    ),
    "peak": (
        N_("Peak"),
        "vo2peak_ml_kg_min vo2peak_ml_min speed_peak_km_h power_peak_w duration_s "
        "speed_at_vo2max_km_h power_at_vo2max_w time_to_vo2max_s time_at_vo2max_s".split(),
    ),
    **{
        name: (text, [f"{name}_{part}" for part in THRESHOLD_MEASURE_SUFFIXES])
        for name, text in THRESHOLDS.items()
    },
    "efficiency": (
        N_("Efficiency"),
        "economy_ml_kg_km economy_speed_km_h o2_pulse_ml ve_vco2_slope_to_vt2 "
        "ve_vco2_slope_to_peak oues_ml_min".split(),
    ),
    "effort": (N_("Effort"), ["hr_peak_bpm", "rer_peak", "ve_peak_l_min"]),
}
_ROW_HEIGHT, _HEADER_HEIGHT, _MAX_VISIBLE_ROWS = 34, 64, 16
_WRAPPED_HEADER = {"wrapHeaderText": True}
_NUMERIC_COLUMN = {
    "type": "rightAligned",
    "comparator": {"function": "compareBlanksLast"},
    **_WRAPPED_HEADER,
}


def build_screening_card(
    region: RegionBuilder,
    view_request: ViewRequest,
    squad: SquadScreening,
    screenings: list[ScreeningResult],
    filter_notice: Component,
) -> Component:
    """Return the table of `screenings`, with the measures of the active column set."""
    column_set = view_request.get_tab(_COLUMN_SETS, "overview")
    requested = _COLUMN_SETS[column_set][1]
    if column_set == "overview":
        requested = list(dict.fromkeys([squad.ranked_by, *requested]))
    available = [
        name
        for name in requested
        if any(name in screening.values for screening in squad.screenings.values())
    ]
    clusters, selected = squad.clusters, view_request.view_state.get("selected")
    names = format_tier_names(squad)
    rows = [
        _build_row(squad, screening, clusters.get(screening.subject), names, available)
        | {"selected": screening.subject == selected}
        for screening in screenings
    ]
    table: Any = region.register_table(
        "squad",
        _build_column_definitions(squad, column_set, available),
        rows,
        len(squad.screenings),
    )
    visible_row_count = min(max(len(squad.screenings), 3), _MAX_VISIBLE_ROWS)
    table.style = {"height": visible_row_count * _ROW_HEIGHT + _HEADER_HEIGHT + 20}
    table.dashGridOptions |= {"headerHeight": _HEADER_HEIGHT, "tooltipShowDelay": 200}
    usage_hint = _(
        "Click a name to open that athlete, a heading to sort, or a mass to type over it. Point at "
        "a dash or a “?” for its reason."
    )
    hint: list[Any] = [
        _("A value with “?” is in doubt."),
        get_sentence_separator(),
        html.Span(usage_hint, className="screen-only"),
    ]
    print_data: dict[str, Any] = {
        "data-filter-caption": _("The table is filtered by name, and may not list every test.")
    }
    return html.Section(
        [
            build_tab_bar(
                {name: _(title) for name, (title, _names) in _COLUMN_SETS.items()}, column_set
            ),
            html.P(hint, className="hint"),
            filter_notice,
            table,
            html.P(
                _describe_missing_measures(
                    squad, [name for name in requested if name not in available]
                ),
                className="hint",
            ),
        ],
        className="card w12 screening",
        **print_data,
    )


def _describe_missing_measures(squad: SquadScreening, names: list[str]) -> str:
    """Explain why no test has the measures `names`, except those of another ergometer type."""
    screening = next(iter(squad.screenings.values()))
    has_protocol = any(other_screening.protocol for other_screening in squad.screenings.values())
    return join_sentences(
        _("No test gives “{measure}”. {reason}").format(
            measure=format_measure_label(name),
            reason=format_message(screening.missing_reasons[name]),
        )
        for name in names
        if name == "economy_ml_kg_km"
        or not (has_protocol and {"speed", "power"} & {*MEASURES[name].required_channels})
    )


def _build_column_definitions(
    squad: SquadScreening, column_set: str, measures: list[str]
) -> list[dict[str, Any]]:
    def build_fixed_column(field: str, title: str, width: int, **overrides: Any) -> dict[str, Any]:
        size = {"flex": 0, "width": width, "minWidth": width}
        return {"field": field, "headerName": title, **size, **_WRAPPED_HEADER, **overrides}

    max_name_width = max(map(measure_text_width, squad.screenings))
    columns = [
        build_fixed_column("rank", _("Rank"), 60, pinned="left", **_NUMERIC_COLUMN),
        build_fixed_column(
            "id",
            _("Athlete"),
            min(max(34 + 7 * max_name_width, 92), 190),
            pinned="left",
            cellRenderer="ButtonCell",
            comparator={"function": "compareNaturally"},
            tooltipField="flags_reason",
            cellClassRules={"flagged": "params.data.flags"},
            filter="agTextColumnFilter",
        ),
    ]
    if column_set == "overview":
        sex_rank_column = build_fixed_column("rank_in_sex", _("Rank in sex"), 80, **_NUMERIC_COLUMN)
        sex_rank_column["valueFormatter"] = {"function": "params.data.sex_rank"}
        columns += [sex_rank_column] if squad.ranks_within_sex else []
        columns.append(
            build_fixed_column(
                "mass",
                _("Mass, kg"),
                68,
                colId=f"type {MASS_ATTRIBUTE}",
                editable=True,
                **_NUMERIC_COLUMN,
            )
            | {"cellClass": "editable ag-right-aligned-cell"}
        )
    if squad.tiers:
        columns.insert(2, build_fixed_column("group", _("Group"), 88, cellRenderer="GroupCell"))
    columns += map(_build_measure_column, measures)
    if column_set == "effort":
        columns += [
            {"field": criterion, "headerName": _(text), **_WRAPPED_HEADER}
            for criterion, text in EFFORT_CRITERION_LABELS.items()
        ]
    flags = {"field": "flags", "headerName": _("Flags"), "tooltipField": "flags_reason"}
    return [*columns, flags | {"minWidth": 110, "flex": 1.5, "cellClass": "warning"}]


def _build_measure_column(name: str) -> dict[str, Any]:
    measure, unit = MEASURES[name], format_measure_unit(name)
    title = (
        _("{threshold}, % of peak") if name.endswith("percent_of_peak") else _("{label}, {unit}")
    )
    threshold = _(THRESHOLDS.get(name[:3], ""))
    # The unit already includes “per kg”.
    label = format_measure_label(name.replace("_ml_kg_min", "_ml_min"))
    digits = "null" if measure.unit == "s" else measure.decimals
    return {
        "field": name,
        "headerName": title.format(threshold=threshold, label=label, unit=unit)
        if unit
        else format_measure_label(name),
        "minWidth": max(
            84, 18 + 6 * measure_text_width(append_unit("", unit))
        ),  # a unit cannot wrap
        "tooltipField": f"{name}_reason",
        "context": {"printsTooltip": True},
        "valueFormatter": {"function": f"formatMeasure(params, {digits})"},
        "cellClassRules": {"unreliable": f"params.data.{name}_reason"},
        **_NUMERIC_COLUMN,
    }


def _build_row(
    squad: SquadScreening,
    screening: ScreeningResult,
    cluster: int | None,
    cluster_names: list[str],
    measures: list[str],
) -> dict[str, Any]:
    subject, reasons = screening.subject, screening.missing_reasons | screening.unreliable_reasons
    sex_rank = squad.ranks_within_sex.get(subject)
    return {
        "id": subject,
        "action": ["openSubject", subject],
        "rank": squad.ranks.get(subject),
        "rank_in_sex": sex_rank,
        "sex_rank": f"{translate_data_term(screening.person.sex)} {sex_rank}" if sex_rank else "",
        "group": "–" if cluster is None else cluster_names[cluster],
        "color": "transparent" if cluster is None else get_cluster_color(cluster),
        "mass": None if np.isnan(screening.person.mass) else round(screening.person.mass, 1),
        **{name: screening.values.get(name) for name in measures},
        **{f"{name}_reason": format_message(reasons[name]) for name in measures if name in reasons},
        **{
            criterion: format_effort_status(getattr(screening.effort, criterion))
            for criterion in EFFORT_CRITERION_LABELS
        },
        "flags": join_items(map(format_flag_title, screening.flags)),
        "flags_reason": join_sentences(map(format_message, screening.flags)),
    }
