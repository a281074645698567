"""The Squad page: quality flags, clusters ranked as tiers, and the screening table."""

from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.screening.pipeline import SquadScreening, run_screening
from curvekin.analyses.screening.ranking import Tier
from curvekin.analyses.screening.result import ScreeningResult
from curvekin.cohort.diagnostics.screening import NotExerciseTests
from curvekin.cohort.errors import InputError
from curvekin.components.displayed_clustering import attach_validation
from curvekin.components.pages.squad.table import build_screening_card
from curvekin.components.rendering import PageLayout, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control, build_view_checklist
from curvekin.components.widgets.elements import (
    build_button,
    build_card,
    build_diagnostic_list,
    build_error_card,
)
from curvekin.components.widgets.retests import build_retests_card
from curvekin.components.widgets.scope_notice import build_row_filter_notice, build_scope_notice
from curvekin.reporting.figures.screening import plot_squad_scores
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import append_period, get_sentence_separator, prepend_title
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.reporting.text.screening import (
    VO2PEAK_METHOD,
    format_flag_title,
    format_measure_label,
    format_measure_unit,
    format_measure_value,
    format_squad_headline,
    format_tier_names,
    get_severity_rank,
)
from curvekin.reporting.text.summary import format_subject_count
from curvekin.reporting.text.validation import summarize_validation

_MAX_VISIBLE_FLAGS = 5
_TILE_MEASURES = ("vt2_ml_kg_min", "speed_peak_km_h", "power_peak_w")


def build_squad_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Screen the exercise tests and build the page, or an error card for other data."""
    page = PageLayout()
    try:
        squad = run_screening(view.spec, context)
    except InputError as error:
        if not isinstance(error.cause, NotExerciseTests):
            raise
        buttons = (
            build_button(_("See the groups"), "openPage", "groups"),
            build_button(_("See the data"), "openPage", "data"),
        )
        title = _("This step is for exercise tests")
        page.results.children.append(build_error_card(title, format_message(error.cause), *buttons))
        return page
    region = page.results
    screenings, active_filters = _add_panel_controls(page.panel, view, squad)
    if squad.clustering:
        squad = replace(
            squad, clustering=attach_validation(squad.clustering, region, view, context)
        )
    actions = [
        build_button(_("Print"), "printPage"),
        build_button(_("Download the table"), "downloadFile", "squad.csv", class_name="primary"),
    ]
    heading = html.Div(
        [
            region.register_block("squad headline", _build_headline(squad)),
            html.Div(actions, className="buttons"),
        ],
        className="overview",
    )
    excluded = squad.clustering.excluded if squad.clustering else {}
    filter_notice = build_row_filter_notice(
        region, active_filters, len(screenings), len(squad.screenings)
    )
    region.children += [
        build_scope_notice(region, view.spec, context, excluded, reports_rosters=True),
        html.Section(
            [
                heading,
                region.register_block("squad flags", _build_flag_list(squad)),
                region.register_block("squad diagnostics", _build_method_details(squad)),
            ],
            className="card w12",
        ),
        *([_build_tiers_card(region, view, squad)] if squad.tiers else []),
        build_screening_card(region, view, squad, screenings, filter_notice),
    ]
    if squad.retests:
        series = dict.fromkeys(squad.retests.values())
        region.children.append(
            region.register_block("retests", build_retests_card(squad, series), "w12")
        )
    return page


def _add_panel_controls(
    region: RegionBuilder, view: ViewRequest, squad: SquadScreening
) -> tuple[list[ScreeningResult], dict[str, list[str]]]:
    """Add the controls. Return the tests that pass their filters, and each filter's labels."""
    settings, clusters = view.spec.settings, squad.clusters
    ranking_hint = _("{measure}. Values in doubt are not ranked.").format(
        measure=format_measure_label(squad.ranked_by)
    )
    region.children.append(
        build_setting_control(region, "rank_by", settings, settings, hint=ranking_hint)
    )
    screenings = squad.ranked_screenings
    # The keys are stored in the view state, and do not depend on the language.
    tag_names = {
        **{
            screening.person.sex: translate_data_term(screening.person.sex)
            for screening in screenings
        },
        **{f"group {cluster:02}": name for cluster, name in enumerate(format_tier_names(squad))},
        "flagged": _("Flagged"),
        "sound": _("No flags"),
        "borderline": _("Borderline"),
    }
    filters: dict[str, tuple[str, list[set[str]]]] = {
        "squad sex": (
            _("List only, by sex"),
            [{screening.person.sex} - {""} for screening in screenings],
        ),
        "squad group": (
            _("List only, by group"),
            [
                {f"group {clusters[screening.subject]:02}"}
                if screening.subject in clusters
                else set()
                for screening in screenings
            ],
        ),
        "squad finding": (
            _("List only, by finding"),
            [
                {
                    "flagged" if screening.flags else "sound",
                    *["borderline"] * (screening.subject in squad.borderline),
                }
                for screening in screenings
            ],
        ),
    }
    mask, active_filters = [True] * len(screenings), {}
    for name, (title, tags) in filters.items():
        available, requested = sorted(set().union(*tags)), view.view_state.get(name)
        if len(available) > 1:
            selected = [
                tag for tag in available if isinstance(requested, list) and tag in requested
            ]
            options = {tag: tag_names[tag] for tag in available}
            region.children.append(build_view_checklist(region, name, title, options, selected))
            if selected:
                active_filters[name] = [options[tag] for tag in selected]
            passes = [not selected or not test_tags.isdisjoint(selected) for test_tags in tags]
            mask = [
                was_listed and is_match for was_listed, is_match in zip(mask, passes, strict=True)
            ]
    roster_hint = _(
        "A sheet with a row for each test adds mass, sex and age. Columns named “athlete” and "
        "“date” link retests."
    )
    region.children += [
        build_setting_control(region, "no_clean", settings, settings),
        html.Div(
            [
                build_button(_("Add a roster"), "chooseRoster"),
                html.P(roster_hint, className="hint"),
            ],
            className="field",
        ),
    ]
    return [
        screening for screening, is_listed in zip(screenings, mask, strict=True) if is_listed
    ], active_filters


def _build_headline(squad: SquadScreening) -> list[Component]:
    lead = _("This is evidence for your decision, not a verdict. One test is one day.")
    return [html.H1(format_squad_headline(squad)), html.P(lead)]


def _build_flag_list(squad: SquadScreening) -> list[Component]:
    flags = [
        (subject, flag)
        for subject, screening in squad.screenings.items()
        for flag in screening.flags
    ]
    items = [
        html.Li(
            [
                _build_subject_link(subject),
                " ",
                html.Strong(append_period(format_flag_title(flag))),
                get_sentence_separator(),
                format_message(flag),
            ]
        )
        for subject, flag in sorted(flags, key=lambda pair: get_severity_rank(pair[1]))
    ]
    missing_mass_count = sum(
        not screening.person.mass > 0 and bool(screening.fingerprint)
        for screening in squad.screenings.values()
    )
    if missing_mass_count:
        template = ngettext(
            "One test has no body mass. Type it into the table for its values per kg.",
            "{count:,} tests have no body mass. Type each into the table for its values per kg.",
            missing_mass_count,
        )
        items.insert(0, html.Li(template.format(count=missing_mass_count)))
    if not items:
        return []
    visible, collapsed = items[:_MAX_VISIBLE_FLAGS], items[_MAX_VISIBLE_FLAGS:]
    overflow_text = _("{count:,} more").format(count=len(collapsed))
    children: list[Any] = [html.H2(_("Check these before you rank")), html.Ul(visible)]
    children += (
        [html.Details([html.Summary(overflow_text), html.Ul(collapsed)])] if collapsed else []
    )
    return [html.Div(children, className="flags")]


def _build_method_details(squad: SquadScreening) -> Component:
    method = html.P(_(VO2PEAK_METHOD), className="hint")
    return html.Details(
        [
            html.Summary(_("How this was worked out")),
            method,
            build_diagnostic_list(squad.diagnostics),
        ]
    )


def _build_subject_link(subject: str) -> Component:
    return build_button(subject, "openSubject", subject, class_name="link")


def _build_tiers_card(region: RegionBuilder, view: ViewRequest, squad: SquadScreening) -> Component:
    hint = _("Athletes in a group have alike curves. The figures are the group’s medians.")
    if squad.clustering:
        hint += get_sentence_separator() + summarize_validation(squad.clustering).sentence
    chart = region.register_chart(
        "scores", plot_squad_scores(squad, view.get_option("selected", squad.screenings))
    )
    return build_card(
        _("Groups in order of endurance"),
        region.register_block("tiers hint", hint),
        region.register_block(
            "tiers", [_build_tier_tile(squad, tier) for tier in squad.tiers], "tiles"
        ),
        chart,
        region.register_block("borderline", _build_borderline_list(squad), "borderline"),
    )


def _build_tier_tile(squad: SquadScreening, tier: Tier) -> Component:
    name = squad.ranked_by
    low, high = (format_measure_value(name, score) for score in (tier.min_score, tier.max_score))
    score_range: list[Any] = [
        format_measure_unit(name),
        html.Br(),
        _("{low} to {high}").format(low=low, high=high),
    ]
    other_medians = [
        html.Div(
            prepend_title(
                format_measure_label(measure),
                f"{format_measure_value(measure, median)} {format_measure_unit(measure)}",
            )
        )
        for measure in _TILE_MEASURES
        if measure != name and (median := tier.medians.get(measure)) is not None
    ]
    return html.Div(
        [
            html.H3(
                [
                    format_tier_names(squad)[tier.cluster],
                    html.Span(format_subject_count(squad.tests, len(tier.members))),
                ]
            ),
            html.Div(
                [
                    html.Strong(format_measure_value(name, tier.medians.get(name))),
                    html.Span(score_range),
                ],
                className="level",
            ),
            html.Div(other_medians, className="hint"),
        ],
        className="tile",
        style={"borderColor": get_cluster_color(tier.cluster)},
    )


def _build_borderline_list(squad: SquadScreening) -> list[Any]:
    by_reason: dict[str, list[Any]] = {}
    for screening in squad.ranked_screenings:
        if reason := squad.borderline.get(screening.subject):
            by_reason.setdefault(format_message(reason), []).append(
                _build_subject_link(screening.subject)
            )
    if not by_reason:
        return [html.P(_("Nobody is borderline."), className="hint")]
    lines = [html.Div([html.Span(text), *links]) for text, links in by_reason.items()]
    return [html.H3(_("Borderline, drawn as rings")), *lines]
