"""The Groups page: its tabs and the overview tab."""

from dataclasses import replace

from dash.development.base_component import Component

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.diagnostics import OutsideSelection
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.cohort.errors import N_, InputError
from curvekin.components.displayed_clustering import (
    DisplayedClustering,
    attach_validation,
    build_clustering_error_card,
    build_experiment_banner,
)
from curvekin.components.methods.dispatch import TabSpec, build_method_tabs
from curvekin.components.pages.groups import missingness
from curvekin.components.pages.groups.comparison import render_comparison_tab
from curvekin.components.pages.groups.members import build_members_card
from curvekin.components.pages.groups.prediction import render_prediction_tab
from curvekin.components.pages.groups.profiles import build_associations_card, build_profiles_card
from curvekin.components.pages.groups.settings import add_clustering_controls
from curvekin.components.pages.groups.summary import build_summary_card
from curvekin.components.pages.groups.zongqi import build_zongqi_card
from curvekin.components.rendering import PageLayout, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_subject_picker
from curvekin.components.widgets.elements import build_card, build_tab_bar
from curvekin.components.widgets.scope_notice import build_scope_notice
from curvekin.reporting.figures import captioned
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.dispatch import (
    build_overview_charts,
)


def build_groups_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Cluster the cohort, and build the settings panel and the active tab."""
    page, preprocessed = PageLayout(), preprocess_cohort(view.spec, context)
    region, page.is_exercise = page.results, preprocessed.cohort.is_exercise_test
    try:
        clusterings = DisplayedClustering.from_view(view, preprocessed, context)
    except InputError as error:
        add_clustering_controls(page.panel, view, preprocessed, None)
        region.children += [
            build_scope_notice(region, view.spec, context),
            build_clustering_error_card(error),
        ]
        return page
    tabs = build_tabs(clusterings)
    active_tab = view.get_tab(tabs, "groups")
    add_clustering_controls(
        page.panel, view, preprocessed, clusterings.full, tabs[active_tab].controls
    )
    picker = build_subject_picker(region, view, clusterings.full.problem.cohort.subjects)
    region.children.append(
        build_tab_bar({name: _(tab.title) for name, tab in tabs.items()}, active_tab, picker)
    )
    # On the overview tab, the summary card lists the other exclusion reasons.
    excluded = {
        subject: reason
        for subject, reason in clusterings.displayed.excluded.items()
        if active_tab != "groups" or isinstance(reason, OutsideSelection)
    }
    region.children += [
        build_scope_notice(region, view.spec, context, excluded),
        build_experiment_banner(region, clusterings.experiment_summary),
    ]
    tabs[active_tab].render(region, view, clusterings, context)
    return page


def build_tabs(clusterings: DisplayedClustering) -> dict[str, TabSpec]:
    """Return the tabs that apply to `clusterings`, by name, in display order."""
    tabs = {
        "groups": TabSpec(N_("Groups"), _render_overview_tab),
        "compare": TabSpec(N_("Compare"), render_comparison_tab),
        "placing": TabSpec(N_("Place new subjects"), render_prediction_tab),
        **build_method_tabs(clusterings.displayed.model, clusterings.full.model, clusterings),
        "holding": TabSpec(
            N_("With fewer readings"), missingness.render_sensitivity_tab, ("missing_pattern",)
        ),
    }
    if clusterings.full.method_spec.is_in_feasibility_study:
        tabs["study"] = TabSpec(N_("Feasibility study"), missingness.render_feasibility_tab)
    return tabs


def _render_overview_tab(
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    context: ExecutionContext,
) -> None:
    clusterings = replace(
        clusterings, displayed=attach_validation(clusterings.displayed, region, view, context)
    )
    clustering, cohort = clusterings.displayed, clusterings.displayed.problem.cohort
    selected = view.get_option("selected", cohort.subjects)
    model = clustering.model

    def build_chart_card(
        chart: captioned.CaptionedFigure, target_control: str | None = None, width: int = 12
    ) -> Component:
        hint = region.register_block(
            f"{chart.name} hint", join_sentences([chart.hint, chart.click_hint])
        )
        return build_card(
            chart.title,
            hint,
            region.register_chart(chart.name, chart.figure, target_control),
            width=width,
        )

    region.children.append(build_summary_card(region, view, clusterings))
    region.children += [
        *map(build_chart_card, build_overview_charts(model, clustering, selected)),
        build_chart_card(captioned.build_curves_chart(clustering, selected, view.chart_columns)),
        build_profiles_card(region, clustering),
        build_associations_card(region, clustering),
    ]
    if clustering.zongqi:
        region.children.append(build_zongqi_card(region, clustering.zongqi, cohort))
    if (tree := model.get_tree()) is not None:
        max_k = len(clustering.silhouette_by_k)
        region.children.append(
            build_chart_card(
                captioned.build_dendrogram_chart(clustering, tree, selected, max_k), "k"
            )
        )
    # K is selected on the full data, even during a masking experiment.
    k_selection_charts = list(captioned.iter_k_selection_charts(clusterings.full))
    widths = (5, 7) if len(k_selection_charts) == 1 else (6, 12)
    region.children += [
        *(build_chart_card(chart, "k", widths[0]) for chart in k_selection_charts),
        build_chart_card(captioned.build_member_fit_chart(clustering, selected), width=widths[1]),
        build_members_card(region, clustering, selected),
    ]
