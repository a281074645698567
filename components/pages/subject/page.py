"""The Subject page: one subject's curves and membership, or an athlete's screening results."""

from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.screening.pipeline import get_subject_recording, run_screening
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, Cohort
from curvekin.components.displayed_clustering import (
    DisplayedClustering,
    attach_validation,
    build_clustering_error_card,
    build_experiment_banner,
)
from curvekin.components.pages.subject.athlete_cards import (
    build_athlete_cards,
    build_athlete_header,
    build_similarity_cards,
)
from curvekin.components.pages.subject.athlete_controls import build_athlete_controls
from curvekin.components.rendering import PageLayout, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.cluster_elements import build_probability_bars
from curvekin.components.widgets.controls import build_subject_picker
from curvekin.components.widgets.elements import (
    build_button,
    build_card,
    build_html_table,
    build_swatch,
)
from curvekin.components.widgets.scope_notice import build_scope_notice
from curvekin.reporting.figures import style
from curvekin.reporting.figures.subject import plot_subject
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import (
    format_label_with_unit,
    format_message,
    format_significant,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_cluster_names
from curvekin.reporting.text.validation import describe_confidence

_MAX_ATTRIBUTES = 12
_MIN_CONFIDENT_PROBABILITY = 0.9


def build_subject_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Build the page of the selected subject. Exercise tests get the athlete's layout."""
    if load_cohort(view.spec, context).cohort.is_exercise_test:
        return _build_athlete_page(view, context)
    page = PageLayout(is_exercise=False)
    try:
        clusterings = DisplayedClustering.from_view(
            view, preprocess_cohort(view.spec, context), context
        )
    except InputError as error:
        notice = build_scope_notice(page.results, view.spec, context)
        page.results.children += [notice, build_clustering_error_card(error)]
        return page
    region = page.results
    clustering = attach_validation(clusterings.displayed, region, view, context)
    cohort = clustering.problem.cohort
    subject = _add_subject_selector(page.panel, view, cohort.subjects, clustering.member_names[0])
    page.panel.children.append(
        page.panel.register_block("attributes", _build_attributes_table(cohort, subject))
    )
    region.children += [
        build_scope_notice(region, view.spec, context, clustering.excluded, is_personal=True),
        build_experiment_banner(region, clusterings.experiment_summary),
        region.register_block(
            "subject summary", _build_membership_summary(clustering, subject), "card w12 overview"
        ),
        _build_cluster_means_card(region, view, clustering, subject),
        build_card(
            _("Readings"),
            _("After preparation."),
            region.register_block("observations", _build_observations_table(clustering, subject)),
        ),
    ]
    return page


def _build_athlete_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Build an exercise test's page, which needs neither other subjects nor a clustering."""
    page, spec = PageLayout(is_exercise=True), view.spec
    squad, region = run_screening(spec, context), page.results
    subjects = tuple(squad.screenings)
    subject = _add_subject_selector(
        page.panel,
        view,
        subjects,
        squad.clustering.member_names[0] if squad.clustering else subjects[0],
    )
    recording, screening = (
        get_subject_recording(squad.tests, subject, spec),
        squad.screenings[subject],
    )
    page.panel.children += [
        *build_athlete_controls(page.panel, spec, recording, screening),
        page.panel.register_block("attributes", _build_attributes_table(squad.tests, subject)),
    ]
    excluded = squad.clustering.excluded if squad.clustering else {}
    region.children += [
        build_scope_notice(region, spec, context, excluded, is_personal=True),
        build_athlete_header(region, squad, screening, _build_title(subject)),
        *build_athlete_cards(region, view, squad, recording),
    ]
    if squad.clustering and subject in squad.clustering.problem.cohort.subjects:
        clusterings = DisplayedClustering.from_view(view, preprocess_cohort(spec, context), context)
        region.children += [
            build_experiment_banner(region, clusterings.experiment_summary),
            _build_cluster_means_card(
                region,
                view,
                attach_validation(clusterings.displayed, region, view, context),
                subject,
            ),
            # These cards name teammates and show their results.
            html.Div(
                build_similarity_cards(region, view, squad, subject, context),
                className="card-group screen-only",
            ),
        ]
    return page


def _add_subject_selector(
    panel: RegionBuilder, view: ViewRequest, subjects: tuple[str, ...], default: str
) -> str:
    """Add the subject dropdown and navigation buttons to `panel`, and return the selection."""
    subject: str = view.get_option("selected", subjects, default)
    panel.children += [
        build_subject_picker(panel, view, subjects, subject),
        panel.register_block(
            "subject navigation",
            _build_navigation_buttons(subjects, subject),
            "buttons equal-width",
        ),
    ]
    return subject


def _build_cluster_means_card(
    region: RegionBuilder, view: ViewRequest, clustering: ClusteringResult, subject: str
) -> Component:
    legend = [build_swatch(_("Readings"), style.TEXT_COLOR)]
    if clustering.problem.cohort.imputed_mask.any():
        replaces_outliers = clustering.method_spec.replaces_outliers
        legend.append(
            build_swatch(
                _("Filled in, or replaced as outlying") if replaces_outliers else _("Filled in"),
                style.ACCENT_COLOR,
                "ring",
            )
        )
    if clustering.model.fits_curves and subject in clustering.member_names:
        legend.append(build_swatch(_("Fitted curve, with its 95% interval"), style.FAINT_COLOR))
    legend += [
        build_swatch(name, style.get_cluster_color(cluster))
        for cluster, name in enumerate(format_cluster_names(clustering))
    ]
    chart = region.register_chart("subject", plot_subject(clustering, subject, view.chart_columns))
    confidence_text = describe_confidence(clustering, subject)
    hint = [
        region.register_block(
            "confidence",
            html.P(confidence_text, className="" if clustering.validation else "pending"),
        ),
        region.register_block("subject legend", legend, "chart-legend"),
    ]
    return build_card(_("Against the group means"), hint, chart)


def _build_title(subject: str) -> Component:
    return html.H1(_("Subject {number}").format(number=subject) if subject.isdecimal() else subject)


def _build_navigation_buttons(subjects: tuple[str, ...], subject: str) -> list[Component]:
    index = subjects.index(subject)
    return [
        build_button(text, "setViewOption", "selected", subjects[(index + step) % len(subjects)])
        for text, step in ((_("Previous"), -1), (_("Next"), 1))
    ]


def _build_attributes_table(cohort: Cohort, subject: str) -> Component | None:
    attributes = cohort.attributes.iloc[cohort.subjects.index(subject)]
    rows = [
        [translate_data_term(str(name)), translate_data_term(value)]
        for name, value in attributes.items()
        if value and name not in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
    ]
    return build_html_table([_("Attribute"), _("Value")], rows[:_MAX_ATTRIBUTES]) if rows else None


def _build_membership_summary(clustering: ClusteringResult, subject: str) -> list[Any]:
    title = _build_title(subject)
    if subject in clustering.excluded:
        message = _("Set aside. {reason}").format(
            reason=format_message(clustering.excluded[subject])
        )
        return [html.Div([title, html.P(message)])]
    member_index, names = clustering.member_names.index(subject), format_cluster_names(clustering)
    cluster_name = names[clustering.labels[member_index]]
    if clustering.memberships is None:
        message = _(
            "In “{group}”, with a silhouette of {score:.2f}. Near 1 is firm; below 0, another "
            "group is closer."
        )
        description = message.format(group=cluster_name, score=clustering.silhouettes[member_index])
        return [html.Div([title, html.P(description)])]
    probabilities = clustering.memberships[member_index]
    message = (
        _("Firmly in “{group}”, by the model.")
        if probabilities.max() >= _MIN_CONFIDENT_PROBABILITY
        and clustering.structure is ClusterStructure.CLEAR
        else _("Most likely in “{group}”, by the model.")
    )
    if clustering.structure is ClusterStructure.NONE:
        message = _("Placed in “{group}”. No clear gaps part the groups, so borders are rough.")
    return [
        html.Div([title, html.P(message.format(group=cluster_name))]),
        build_probability_bars(names, probabilities),
    ]


def _build_observations_table(clustering: ClusteringResult, subject: str) -> Component:
    cohort = clustering.problem.cohort
    subject_mask, rows = cohort.subject_indices == cohort.subjects.index(subject), []
    for name in clustering.problem.indicators:
        variable_index = cohort.variable_names.index(name)
        values = cohort.get_observed_values(name)[subject_mask]
        values = values[~np.isnan(values)]
        statistics = [
            format_significant(statistic(values)) if len(values) else "–"
            for statistic in (np.min, np.mean, np.max)
        ]
        rows.append(
            [
                format_label_with_unit(name, cohort.variables[variable_index].unit),
                f"{len(values):,}",
                *statistics,
            ]
        )
    return build_html_table(
        [_("Variable"), _("Readings"), _("Lowest"), _("Mean"), _("Highest")], rows
    )
