"""Tabs that compare the imputers, on the user's masked data and in a simulation study."""

from collections.abc import Callable, Sequence
from functools import partial

from dash.development.base_component import Component

from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.imputation import evaluation
from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.analyses.partial_results import collect_partial_results
from curvekin.cohort.errors import N_
from curvekin.cohort.model import Variable
from curvekin.components.rendering import PageLayout, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import (
    build_setting_control,
    build_view_checklist,
    build_view_dropdown,
)
from curvekin.components.widgets.elements import build_card, build_repeat_buttons, build_swatch
from curvekin.reporting.figures.imputation import get_imputer_color, plot_scores_by_missing_rate
from curvekin.reporting.i18n.formatting import format_label, format_label_with_unit
from curvekin.reporting.i18n.punctuation import get_sentence_separator
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.imputation import format_imputer_name

_DEFAULT_IMPUTERS = ("gp", "cmfp", "missforest", "pace", "linear")
_REPEAT_COUNTS = (3, 20, 100)


def add_variable_selector(
    panel: RegionBuilder, view: ViewRequest, problem: ClusteringInput
) -> Variable:
    """Add a dropdown of the variable whose errors are displayed, and return that variable."""
    cohort, names = (
        problem.cohort,
        {name: format_label(name) for name in problem.cohort.variable_names},
    )
    name = view.get_option("variable", names, problem.indicators[0])
    if len(names) > 1:
        panel.children.append(
            build_view_dropdown(panel, "variable", _("Measure errors on"), names, name)
        )
    return cohort.variables[cohort.variable_names.index(name)]


def render_comparison_tab(
    page: PageLayout, view: ViewRequest, problem: ClusteringInput, context: ExecutionContext
) -> None:
    """Add each selected imputer's scores on the cohort, by masked percentage."""
    methods, settings = (
        _add_imputer_selector(page.panel, view, "rivals", _DEFAULT_IMPUTERS),
        problem.settings,
    )
    variable = add_variable_selector(page.panel, view, problem)
    page.panel.children.append(
        build_setting_control(page.panel, "missing_pattern", settings, settings)
    )
    scores = _collect_scores(
        page,
        evaluation.sort_imputers_by_cost(methods, problem),
        partial(evaluation.score_imputer, problem),
        N_("Comparing methods"),
        context,
    )
    variable_index, sample_size = (
        problem.cohort.variables.index(variable),
        evaluation.get_evaluation_sample_size(problem),
    )
    hint = _("Readings are removed from your data and filled in again by each method.")
    if sample_size < len(problem.cohort.subjects):
        hint += get_sentence_separator() + _("A spread of {count:,} subjects is used.").format(
            count=sample_size
        )
    variable_label = format_label_with_unit(variable.name, variable.unit)
    agreement_hint = _("Agreement of {k} k-means groups with those of all readings. 1 is perfect.")
    metrics: dict[str, tuple[str, str, str, Callable[[evaluation.ImputerScore], float]]] = {
        "rmse": (
            _("RMSE"),
            _("Root mean squared error. Lower is better."),
            variable_label,
            lambda score: score.rmse[variable_index],
        ),
        "mae": (
            _("MAE"),
            _("Mean absolute error. Lower is better."),
            variable_label,
            lambda score: score.mae[variable_index],
        ),
        "correlations": (
            _("Do correlations survive?"),
            _("How far the correlation between two subjects moves. Lower is better."),
            _("Mean change in r"),
            lambda score: score.correlation_change[variable_index],
        ),
        "groups": (
            _("Do the groups survive?"),
            agreement_hint.format(k=evaluation.EVALUATION_CLUSTER_COUNT),
            _("Adjusted Rand index"),
            lambda score: score.cluster_agreement,
        ),
    }
    page.results.children += [
        build_card(
            _("Which method can be trusted here?"), hint, _build_legend(page.results, methods)
        ),
        *_build_metric_cards(page.results, scores, metrics),
    ]


def render_study_tab(
    page: PageLayout, view: ViewRequest, problem: ClusteringInput, context: ExecutionContext
) -> None:
    """Add the simulation study of Gao, Li and Ma, which runs once a repeat count is selected."""
    methods, repeats = (
        _add_imputer_selector(page.panel, view, "studied", tuple(IMPUTERS)),
        view.get_repeat_count(_REPEAT_COUNTS),
    )
    hint = _(
        "This study uses simulated curves, not your data: 50 smooth curves of 100 times under "
        "heavy noise, as in Gao, Li and Ma. A hundred repeats take some minutes."
    )
    region, title = page.results, _("Eight methods of the paper, and two more")
    if repeats is None:
        region.children.append(build_card(title, hint, build_repeat_buttons(_REPEAT_COUNTS, None)))
        return
    scores = _collect_scores(
        page,
        evaluation.sort_imputers_by_cost(methods, problem),
        lambda method, percent, context: evaluation.score_imputer_on_simulation(
            method, percent, repeats, context
        ),
        N_("Running the study"),
        context,
    )
    metric_hint = _("Against the removed readings, as in the paper. Noise is most of it.")
    metrics: dict[str, tuple[str, str, str, Callable[[evaluation.SimulationScore], float]]] = {
        "rmse": (_("RMSE"), metric_hint, _("RMSE"), lambda score: score.rmse),
        "mae": (_("MAE"), metric_hint, _("MAE"), lambda score: score.mae),
        "truth": (
            _("RMSE against the true curves"),
            _("Without the noise, the methods lie much further apart."),
            _("RMSE"),
            lambda score: score.true_rmse,
        ),
    }
    region.children += [
        build_card(
            title,
            hint,
            build_repeat_buttons(_REPEAT_COUNTS, repeats),
            _build_legend(region, methods),
        ),
        *_build_metric_cards(region, scores, metrics),
    ]


def _add_imputer_selector(
    panel: RegionBuilder, view: ViewRequest, option_name: str, defaults: Sequence[str]
) -> list[str]:
    requested = view.view_state.get(option_name)
    methods = [
        method
        for method in IMPUTERS
        if method in (requested if isinstance(requested, list) else defaults)
    ]
    options = {method: format_imputer_name(method) for method in IMPUTERS}
    panel.children.append(build_view_checklist(panel, option_name, _("Methods"), options, methods))
    return methods


def _collect_scores[Result](
    page: PageLayout,
    methods: list[str],
    compute_score: Callable[[str, int, ExecutionContext], Result],
    title: str,
    context: ExecutionContext,
) -> dict[tuple[str, int], Result]:
    steps = {
        (method, percent): partial(compute_score, method, percent)
        for method in methods
        for percent in evaluation.MASKED_PERCENTS
    }
    scores = collect_partial_results(steps, title, context)
    if len(scores) < len(steps):
        page.progress = _(title), len(scores) / len(steps)
    return scores


def _build_legend(region: RegionBuilder, methods: list[str]) -> Component:
    swatches = [
        build_swatch(format_imputer_name(method), get_imputer_color(method)) for method in methods
    ]
    return region.register_block("imputer legend", swatches, "chart-legend pending")


def _build_metric_cards[Result](
    region: RegionBuilder,
    scores: dict[tuple[str, int], Result],
    metrics: dict[str, tuple[str, str, str, Callable[[Result], float]]],
) -> list[Component]:
    cards: list[Component] = []
    for name, (title, hint, y_title, get_metric) in metrics.items():
        figure = plot_scores_by_missing_rate(
            {key: get_metric(score) for key, score in scores.items()}, y_title
        )
        is_unpaired = len(cards) == len(metrics) - 1 and len(metrics) % 2
        cards.append(
            build_card(
                title,
                hint,
                region.register_chart(f"by-rate-{name}", figure),
                width=12 if is_unpaired else 6,
            )
        )
    return cards
