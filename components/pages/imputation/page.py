"""The Gaps page: its tabs, and the imputed curves of one subject."""

from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.imputation.dispatch import load_imputer
from curvekin.analyses.imputation.evaluation import run_masking_experiment
from curvekin.analyses.imputation.pipeline import (
    ImputedCohort,
    build_imputation_input,
    impute_on_grid,
)
from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.errors import N_, InputError
from curvekin.cohort.model import Variable
from curvekin.cohort.preprocessing.missing_rows import has_dropout, has_short_follow_up
from curvekin.components.displayed_clustering import build_experiment_banner
from curvekin.components.pages.imputation import evaluation
from curvekin.components.rendering import PageLayout, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control, build_subject_picker
from curvekin.components.widgets.elements import (
    build_button,
    build_card,
    build_error_card,
    build_swatch,
    build_tab_bar,
)
from curvekin.components.widgets.scope_notice import build_scope_notice
from curvekin.reporting.figures import imputation, style
from curvekin.reporting.figures.subject import HELD_OUT_COLOR, plot_imputed_subject
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.imputation import (
    describe_imputation_errors,
    explain_imputer_selection,
    format_imputation_headline,
)

TAB_TITLES = {
    "fill": N_("Filled data"),
    "compare": N_("Compare methods"),
    "study": N_("The paper’s study"),
}


def build_imputation_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Build the active tab and its side panel."""
    page, problem = PageLayout(), build_imputation_input(view.spec, context)
    active_tab, page.is_exercise = view.get_tab(TAB_TITLES, "fill"), problem.cohort.is_exercise_test
    tab_controls = (
        [
            build_subject_picker(
                page.results, view, problem.cohort.subjects, _select_default_subject(problem)
            )
        ]
        if active_tab == "fill"
        else []
    )
    page.results.children.append(
        build_tab_bar(
            {name: _(title) for name, title in TAB_TITLES.items()}, active_tab, *tab_controls
        )
    )
    page.results.children.append(build_scope_notice(page.results, view.spec, context))
    renderers = {
        "fill": _render_imputation_tab,
        "compare": evaluation.render_comparison_tab,
        "study": evaluation.render_study_tab,
    }
    try:
        renderers[active_tab](page, view, problem, context)
    except InputError as error:
        reset_button = build_button(_("Reset all settings"), "resetAllSettings")
        page.results.children.append(
            build_error_card(_("Nothing was filled"), format_message(error.cause), reset_button)
        )
    return page


def _select_default_subject(problem: ClusteringInput) -> str:
    """Return the subject at the lower tercile of the nonzero observation counts."""
    counts = problem.cohort.count_observations(problem.indicators[0])
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) % len(counts) :]
    return problem.cohort.subjects[order[len(order) // 3]]


def _render_imputation_tab(
    page: PageLayout, view: ViewRequest, problem: ClusteringInput, context: ExecutionContext
) -> None:
    settings, region = problem.settings, page.results
    can_sample = settings.filler is None or load_imputer(settings.filler).is_probabilistic
    variable = _add_panel_controls(page.panel, view, problem, can_sample)
    full = displayed = impute_on_grid(problem, context)
    experiment_summary, masked_values, cards = "", None, []
    if variable:
        experiment = run_masking_experiment(problem, context)
        displayed, masked_values = (
            experiment.imputed,
            np.where(experiment.removed_mask, full.incomplete.values, np.nan),
        )
        experiment_summary = describe_imputation_errors(experiment, variable, settings.missing)
        pairs = experiment.compute_correlations(problem.cohort.variables.index(variable))
        if len(pairs.before):
            hint = _("Each dot is a pair of subjects. On the line, their correlation is unchanged.")
            cards.append(
                (
                    _("Do correlations survive?"),
                    hint,
                    region.register_chart(
                        "correlations", imputation.plot_correlation_recovery(pairs)
                    ),
                )
            )
    if full.imputation.selection and full.imputation.selection.errors:
        hint = _("The error on readings that were hidden like the real gaps. Lower is better.")
        cards.append(
            (
                _("Why this method?"),
                hint,
                region.register_chart("choice", imputation.plot_imputer_errors(full.imputation)),
            )
        )
    if displayed.imputation.elbow:
        hint = _("CMFP fills inside groups of alike curves, and takes their number at the bend.")
        cards.append(
            (
                _("CMFP’s elbow"),
                hint,
                region.register_chart(
                    "elbow", imputation.plot_elbow_curve(displayed.imputation.elbow)
                ),
            )
        )
    subject = view.get_option("selected", problem.cohort.subjects, _select_default_subject(problem))
    region.children += [
        build_experiment_banner(region, experiment_summary),
        region.register_block(
            "imputation overview",
            _build_overview(full, problem, settings, can_sample),
            "card w12 overview",
        ),
        _build_subject_card(region, displayed, problem, subject, masked_values, view.chart_columns),
        *(build_card(*card, width=6 if len(cards) == 2 else 12) for card in cards),
    ]


def _add_panel_controls(
    panel: RegionBuilder, view: ViewRequest, problem: ClusteringInput, can_sample: bool
) -> Variable | None:
    """Add the controls. In a masking experiment, return the variable whose errors are displayed."""

    def build_control(name: str, hint: str = "") -> Component:
        return build_setting_control(panel, name, problem.settings, problem.settings, hint=hint)

    panel.children += [
        build_control("filler"),
        *([build_control("draws")] if can_sample else []),
        build_control("missing", _("An experiment, to see how well known readings are restored.")),
        build_control("missing_pattern"),
    ]
    variable = evaluation.add_variable_selector(panel, view, problem)
    seed = build_control("seed", _("The same seed gives the same choice and draws."))
    panel.children.append(html.Details([html.Summary(_("More settings")), seed]))
    return variable if problem.settings.missing else None


def _build_overview(
    imputed: ImputedCohort, problem: ClusteringInput, settings: Settings, can_sample: bool
) -> list[Any]:
    if not imputed.cohort.imputed_mask.any():
        advice = _("Remove some readings with the slider to see how well they would be restored.")
        return [
            html.Div(
                [
                    html.H1(format_imputation_headline(imputed)),
                    html.P("" if settings.missing else advice),
                ]
            )
        ]
    sentences = [explain_imputer_selection(imputed.imputation)]
    if has_short_follow_up(problem.cohort):
        sentences.append(_("Each subject is filled only between its own first and last time."))
    elif has_dropout(problem.cohort):
        sentences.append(_("Subjects end at different times, and nothing is added after that."))
    actions = [build_button(_("Download filled data"), "downloadFile", "filled.csv")]
    if settings.draws and can_sample:
        actions.append(build_button(_("Download imputations"), "downloadFile", "imputations.csv"))
    if settings.use_filled:
        sentences.append(_("The other pages now use the filled data."))
        actions.append(build_button(_("Use measured values only"), "resetSetting", "use_filled"))
    else:
        actions.append(
            build_button(
                _("Use filled data"), "setSetting", "use_filled", True, class_name="primary"
            )
        )
    return [
        html.Div([html.H1(format_imputation_headline(imputed)), html.P(join_sentences(sentences))]),
        html.Div(actions, className="buttons"),
    ]


def _build_subject_card(
    region: RegionBuilder,
    imputed: ImputedCohort,
    problem: ClusteringInput,
    subject: str,
    masked_values: Any,
    chart_columns: int,
) -> Component:
    legend = [
        build_swatch(_("Readings"), style.TEXT_COLOR),
        build_swatch(_("Filled in"), style.ACCENT_COLOR, "ring"),
    ]
    if imputed.imputation.lower_bounds is not None:
        legend.append(
            build_swatch(_("95% interval for a reading"), style.to_rgba(style.ACCENT_COLOR, 0.2))
        )
    if masked_values is not None:
        legend.append(build_swatch(_("Removed readings"), HELD_OUT_COLOR))
    chart = region.register_chart(
        "filled", plot_imputed_subject(imputed, problem, subject, masked_values, chart_columns)
    )
    return build_card(
        _("One subject’s curves"),
        region.register_block("imputation legend", legend, "chart-legend"),
        chart,
    )
