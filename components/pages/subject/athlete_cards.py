"""Cards of an athlete's Subject page: header, nine-panel plot, thresholds and similar athletes."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.diagnostics import OutsideSelection
from curvekin.analyses.screening.athlete import align_subject_pair, find_similar_subjects
from curvekin.analyses.screening.measures import THRESHOLDS
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.screening.result import ScreeningResult
from curvekin.analyses.spec import CorrectionAction
from curvekin.cohort.cpet.recording import Recording
from curvekin.cohort.diagnostics.screening import DuplicateTest
from curvekin.cohort.errors import Diagnostic
from curvekin.components.pages.subject import athlete_tables
from curvekin.components.pages.subject.athlete_controls import make_edit_control_name
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.elements import (
    build_button,
    build_card,
    build_html_table,
    build_print_alternative,
    build_swatch,
)
from curvekin.components.widgets.retests import build_retests_card
from curvekin.reporting.figures.nine_panel import SMOOTHING_SECONDS, plot_nine_panels
from curvekin.reporting.figures.screening import plot_dtw_alignment
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import (
    append_period,
    get_sentence_separator,
    join_clauses,
    join_sentences,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.screening import (
    VO2PEAK_METHOD,
    format_flag_title,
    format_measure_label,
    format_measure_unit,
    format_measure_value,
    format_tier_names,
)


def build_athlete_header(
    region: RegionBuilder, squad: SquadScreening, screening: ScreeningResult, title: Component
) -> Component:
    """Return the card with the athlete's rank, quality flags and key measures."""
    summary = region.register_block(
        "subject summary", [title, html.P(_describe_athlete(squad, screening))]
    )
    flags = [
        html.Li(
            [
                html.Strong(append_period(format_flag_title(flag))),
                get_sentence_separator(),
                *_describe_flag(flag),
            ]
        )
        for flag in screening.flags
    ]
    return html.Section(
        [
            html.Div([summary, build_button(_("Print"), "printPage")], className="overview"),
            region.register_block(
                "athlete flags", html.Ul(flags, className="flags") if flags else None
            ),
            region.register_block(
                "key measures", athlete_tables.build_key_measures(screening), "key-measures"
            ),
            region.register_block(
                "unreliable values",
                athlete_tables.describe_uncertain_values(screening),
                "hint print-only",
            ),
        ],
        className="card w12",
    )


def _describe_flag(flag: Diagnostic) -> list[Component]:
    print_text = format_message(flag)
    if isinstance(flag, DuplicateTest):
        print_text = _("It has the same breaths as another test, and is not ranked.")
    return build_print_alternative(format_message(flag), print_text)


def _describe_athlete(squad: SquadScreening, screening: ScreeningResult) -> str:
    subject, person, sentences = screening.subject, screening.person, []
    demographics = [
        translate_data_term(person.sex).capitalize(),
        _("{age:.0f} years").format(age=person.age) if person.age > 0 else "",
        f"{person.mass:.4g} kg" if person.mass > 0 else "",
    ]
    if any(demographics):
        sentences.append(append_period(join_clauses(demographics)))
    if subject in squad.ranks and len(squad.ranks) > 1:
        template = _("Ranked {rank} of {count} by {measure}.")
        if subject in squad.ranks_within_sex:
            template = _("Ranked {rank} of {count} by {measure}, and {in_sex} within that sex.")
        sentences.append(
            template.format(
                rank=squad.ranks[subject],
                count=len(squad.ranks),
                measure=format_measure_label(squad.ranked_by),
                in_sex=squad.ranks_within_sex.get(subject),
            )
        )
    if subject in (clusters := squad.clusters):
        sentences.append(
            _("In “{group}”.").format(group=format_tier_names(squad)[clusters[subject]])
        )
    elif squad.clustering and (reason := squad.clustering.excluded.get(subject)):
        explanation = "" if reason in screening.flags else format_message(reason)
        if isinstance(reason, OutsideSelection):
            # The selected value may be a teammate's name.
            explanation = _("“Group within” leaves it out.")
        sentences.append(_("Set aside from the groups. {reason}").format(reason=explanation))
    if subject in squad.borderline:
        sentences.append(
            _("Borderline. {reason}").format(reason=format_message(squad.borderline[subject]))
        )
    return join_sentences(sentences)


def build_athlete_cards(
    region: RegionBuilder, view: ViewRequest, squad: SquadScreening, recording: Recording
) -> list[Component]:
    """Return the cards of the nine-panel plot, thresholds, zones, other measures and retests."""
    screening = squad.screenings[recording.subject]
    series = squad.retests.get(recording.subject)
    return [
        _build_nine_panel_card(region, view, recording, screening),
        build_card(
            _("Thresholds"),
            _("Automatic thresholds are suggestions. Check them against the panels."),
            region.register_block(
                "thresholds", athlete_tables.build_thresholds_table(screening), "thresholds"
            ),
            width=7,
        ),
        build_card(
            _("Training zones"),
            "",
            region.register_block("zones", athlete_tables.build_zones_table(screening)),
            region.register_block("effort", athlete_tables.build_effort_table(screening), "effort"),
            width=5,
        ),
        build_card(
            _("Other measures"),
            _(VO2PEAK_METHOD),
            region.register_block(
                "measures", athlete_tables.build_other_measures(screening), "measures"
            ),
        ),
        region.register_block(
            "retests", build_retests_card(squad, [series]) if series else None, "w12 hide-if-empty"
        ),
    ]


def _build_nine_panel_card(
    region: RegionBuilder, view: ViewRequest, recording: Recording, screening: ScreeningResult
) -> Component:
    threshold = view.get_option("placing", THRESHOLDS, "")
    target_control = (
        make_edit_control_name(CorrectionAction.MOVE_THRESHOLD, recording.subject, threshold)
        if threshold
        else None
    )
    charts = [
        region.register_chart(f"panel-{number}", figure, target_control, selects_subject=False)
        for number, figure in enumerate(plot_nine_panels(recording, screening), start=1)
    ]
    choices: Any = [
        {"label": text, "value": name}
        for name, text in {
            "": _("Nothing"),
            **{name: _(text) for name, text in THRESHOLDS.items()},
        }.items()
    ]
    switch = region.register_component(
        "control", "view placing", dcc.RadioItems(choices, className="segmented"), threshold
    )
    hint = _(
        "Means over {seconds} s. Grey is outside exercise, and crosses are errant breaths that "
        "were left out."
    )
    return build_card(
        _("Nine panels"),
        hint.format(seconds=SMOOTHING_SECONDS),
        html.Div(charts, className="nine-panels"),
        header_extra=html.Fieldset(
            [html.Legend(_("A click on a curve moves")), switch], className="field"
        ),
    )


def build_similarity_cards(
    region: RegionBuilder,
    view: ViewRequest,
    squad: SquadScreening,
    subject: str,
    context: ExecutionContext,
) -> list[Component]:
    """Return the nearest athletes by DTW distance, and the alignment with the selected one."""
    if not squad.clustering or not (
        nearest := find_similar_subjects(squad.clustering, subject, context)
    ):
        return []
    neighbor, problem = (
        view.get_option("beside", nearest, next(iter(nearest))),
        squad.clustering.problem,
    )
    clusters, names, measure = squad.clusters, format_tier_names(squad), squad.ranked_by
    rows = [
        [
            build_button(
                name,
                "setViewOption",
                "beside",
                name,
                class_name="link current" if name == neighbor else "link",
            ),
            build_swatch(names[clusters[name]], get_cluster_color(clusters[name])),
            format_measure_value(measure, squad.scores.get(name)),
            f"{distance:.2f}",
        ]
        for name, distance in nearest.items()
    ]
    table = build_html_table(
        [_("Athlete"), _("Group"), format_measure_unit(measure), _("Distance")], rows
    )
    hint = _("By the DTW distance over all indicators. Click one to lay the curves side by side.")
    cards = [
        build_card(
            _("Most similar athletes"),
            hint,
            region.register_block("similar", table, "similar"),
            width=5,
        )
    ]
    if alignment := align_subject_pair(problem, (subject, neighbor)):
        variable = problem.cohort.variables[problem.cohort.variable_names.index(alignment.name)]
        chart = region.register_chart(
            "alignment", plot_dtw_alignment(alignment, variable, (subject, neighbor))
        )
        hint = _(
            "Grey ties join the moments that match. A long tie is the same state at another time."
        )
        cards.append(build_card(_("How the curves align"), hint, chart, width=7))
    return cards
