"""Tables of one athlete's key measures, thresholds, training zones and other measures."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.algorithms.cpet.thresholds import CriterionVote
from curvekin.analyses.screening.athlete import get_zone_bounds
from curvekin.analyses.screening.measures import MEASURES, THRESHOLD_MEASURE_SUFFIXES, THRESHOLDS
from curvekin.analyses.screening.result import ScreeningResult, ThresholdEstimate, ThresholdStatus
from curvekin.cohort.diagnostics.screening import NotRecorded
from curvekin.cohort.errors import N_
from curvekin.components.widgets.elements import build_html_table
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import (
    append_unit,
    join_items,
    join_sentences,
    prepend_title,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.screening import (
    CRITERION_LABELS,
    EFFORT_CRITERION_LABELS,
    THRESHOLD_STATUS_LABELS,
    format_effort_status,
    format_measure_label,
    format_measure_unit,
    format_measure_value,
)

_KEY_MEASURES = (
    "vo2peak_ml_kg_min vo2peak_ml_min speed_peak_km_h power_peak_w hr_peak_bpm rer_peak duration_s"
).split()
_ZONE_LABELS = N_("1. Easy, below VT1"), N_("2. Steady, up to VT2"), N_("3. Hard, above VT2")
_BADGE_CLASSES = {ThresholdStatus.AGREED: "badge clear", ThresholdStatus.UNCERTAIN: "badge weak"}


def _render_value(screening: ScreeningResult, name: str) -> Any:
    text = format_measure_value(name, screening.values.get(name))
    if name in screening.unreliable_reasons:
        return html.Span(
            f"{text}?",
            className="unreliable",
            title=format_message(screening.unreliable_reasons[name]),
        )
    return text


def describe_uncertain_values(screening: ScreeningResult) -> str | None:
    """Return the tooltips of the values marked “?” as text, for a printout."""
    measures_by_reason: dict[str, dict[str, None]] = {}
    for name, reason in screening.unreliable_reasons.items():
        label = _(THRESHOLDS[name[:3]]) if name[:3] in THRESHOLDS else format_measure_label(name)
        measures_by_reason.setdefault(format_message(reason), {})[label] = None
    if not measures_by_reason:
        return None
    reasons = (
        prepend_title(join_items(labels), text) for text, labels in measures_by_reason.items()
    )
    return join_sentences([_("A value with “?” is in doubt."), *reasons])


def _is_applicable(screening: ScreeningResult, name: str) -> bool:
    """Return False for a measure of another ergometer type, such as power on a treadmill."""
    other_load = {"speed": "power", "power": "speed"}.get(
        screening.protocol.load if screening.protocol else ""
    )
    return other_load is None or screening.missing_reasons.get(name) != NotRecorded(other_load)


def build_key_measures(screening: ScreeningResult) -> list[Component]:
    """Return one tile per key measure that the test provides."""
    return [
        html.Div(
            [
                html.Span(format_measure_label(name)),
                html.Strong(_render_value(screening, name)),
                format_measure_unit(name),
            ]
        )
        for name in _KEY_MEASURES
        if name in screening.values
    ]


def build_thresholds_table(screening: ScreeningResult) -> list[Component]:
    """Return the measures at VT1 and VT2, with each criterion's estimate of VO₂."""
    headings = [
        [
            _(THRESHOLDS[name]),
            " ",
            html.Span(
                _(THRESHOLD_STATUS_LABELS[estimate.status]),
                className=_BADGE_CLASSES.get(estimate.status, "badge"),
            ),
        ]
        for name, estimate in screening.thresholds.items()
    ]
    rows = [
        [
            append_unit(_(MEASURES[names[0]].label), format_measure_unit(names[0])),
            *(_render_value(screening, name) for name in names),
        ]
        for suffix in THRESHOLD_MEASURE_SUFFIXES
        if (names := [f"{name}_{suffix}" for name in THRESHOLDS])
        and screening.values.keys() & names
    ]
    criteria_row = [
        _("VO₂ by each criterion"),
        *map(_render_criteria, screening.thresholds.values()),
    ]
    table = build_html_table(["", *headings], [*rows, criteria_row])
    if screening.crossing_vo2 is None:
        return [table]
    crossing = _(
        "VCO₂ overtakes VO₂ at {vo2:,.0f} mL/min. That sign mostly comes late, and has no vote."
    )
    return [table, html.P(crossing.format(vo2=screening.crossing_vo2), className="hint")]


def _render_criteria(estimate: ThresholdEstimate) -> Component:
    if estimate.suggestion is None:
        return html.Div(
            format_message(estimate.reason) if estimate.reason else "–", className="hint"
        )
    return html.Div(list(map(_render_vote, estimate.suggestion.votes)), className="hint")


def _render_vote(vote: CriterionVote) -> Component:
    template = (
        _("{criterion}: {vo2:,.0f}")
        if vote.is_criterion_met
        else _("{criterion}: {vo2:,.0f}, weakly")
    )
    return html.Div(
        template.format(criterion=_(CRITERION_LABELS[vote.criterion]), vo2=round(vote.vo2, -1))
    )


def build_zones_table(screening: ScreeningResult) -> list[Component]:
    """Return the ranges of the three training zones that VT1 and VT2 delimit."""
    bounds = get_zone_bounds(screening)
    if not bounds:
        return [
            html.P(_("Zones need VT1 and then VT2. Place them with the sliders."), className="hint")
        ]
    # VO2 cannot be monitored in training, so it is listed only if no other measure exists.
    suffixes = [suffix for suffix in bounds if suffix != "ml_min"] or list(bounds)
    names = [f"vt1_{suffix}" for suffix in suffixes]
    ranges = []
    for name, suffix in zip(names, suffixes, strict=True):
        first, second, peak = (format_measure_value(name, bound) for bound in bounds[suffix])
        ranges.append([f"< {first}", f"{first}–{second}", f"{second}–{peak}"])
    table = build_html_table(
        [
            _("Zone"),
            *(append_unit(_(MEASURES[name].label), format_measure_unit(name)) for name in names),
        ],
        [[_(zone), *cells] for zone, *cells in zip(_ZONE_LABELS, *ranges, strict=True)],
    )
    cautions = []
    if any(f"{name}_time_s" in screening.unreliable_reasons for name in THRESHOLDS):
        cautions.append(_("A threshold is in doubt: check it before training by these."))
    if {"speed_km_h", "power_w"} & {*suffixes}:
        cautions.append(_("On a fast ramp, the load at a threshold is more than can be held."))
    return [table, html.P(join_sentences(cautions), className="hint")]


def build_effort_table(screening: ScreeningResult) -> Component:
    """Return the status of each criterion of a maximal effort."""
    rows = [
        [_(text), format_effort_status(getattr(screening.effort, criterion))]
        for criterion, text in EFFORT_CRITERION_LABELS.items()
    ]
    return build_html_table([_("Signs of a maximal effort"), ""], rows)


def build_other_measures(screening: ScreeningResult) -> list[Component]:
    """Return each measure that no other table lists, with its value or why it is missing."""
    entries: list[Component] = []
    for name in MEASURES:
        is_listed_elsewhere = name.partition("_")[0] in THRESHOLDS or (
            name in _KEY_MEASURES and name in screening.values
        )
        if is_listed_elsewhere or not _is_applicable(screening, name):
            continue
        if name in screening.values:
            value = html.Span([_render_value(screening, name), " ", format_measure_unit(name)])
        elif name == "economy_speed_km_h":
            continue
        else:
            value = html.Span(format_message(screening.missing_reasons[name]), className="hint")
        entries.append(html.Div([html.Span(format_measure_label(name)), value]))
    return entries
