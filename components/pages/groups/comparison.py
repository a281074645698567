"""Tab that compares the current clustering with another method's or with a pinned one."""

from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.comparison import (
    PartitionComparison,
    apply_pinned_settings,
    compare_clusterings,
    find_differing_settings,
    replace_method,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.settings.schema import METHOD_LABELS, SETTING_DECLARATIONS
from curvekin.analyses.spec import AnalysisSpec, CorrectionAction
from curvekin.cohort.errors import InputError
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.cluster_elements import build_cluster_swatches
from curvekin.components.widgets.elements import (
    build_button,
    build_card,
    build_error_card,
    build_html_table,
    build_swatch,
)
from curvekin.components.widgets.reassignments import build_reassignments_card
from curvekin.reporting.figures.curves import plot_cluster_curves
from curvekin.reporting.figures.style import get_cluster_color, to_rgba
from curvekin.reporting.i18n.formatting import (
    format_message,
    format_setting_value,
    format_truncated_list,
)
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.comparison import (
    describe_agreement,
    describe_unmatched_subjects,
    format_comparison_headline,
)
from curvekin.reporting.text.summary import format_cluster_names

PINNED_OPTION = "pinned"

_CLUSTERING_ACTIONS = (
    CorrectionAction.INCLUDE,
    CorrectionAction.EXCLUDE,
    CorrectionAction.REMOVE,
    CorrectionAction.SET_ATTRIBUTE,
)

# Cluster swatches of the current clustering and of the baseline
_SwatchPair = tuple[list[Component], list[Component]]


def render_comparison_tab(
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    context: ExecutionContext,
) -> None:
    """Add the baseline selector and, once a baseline is selected, the comparison with it."""
    current, pinned = clusterings.displayed, view.view_state.get(PINNED_OPTION)
    methods = [method for method in METHOD_LABELS if method != current.settings.method]
    baseline_name = view.get_option("against", [*methods, *[PINNED_OPTION] * bool(pinned)])
    region.children.append(
        _build_baseline_selector(region, methods, baseline_name, has_pinned=bool(pinned))
    )
    if baseline_name is None:
        return
    try:
        spec = (
            apply_pinned_settings(view.spec, pinned, context)
            if baseline_name == PINNED_OPTION
            else replace_method(view.spec, clusterings.full, baseline_name)
        )
        baseline_view = replace(view, spec=spec)
        baseline = DisplayedClustering.from_view(
            baseline_view, preprocess_cohort(spec, context), context
        ).displayed
    except InputError as error:
        region.children.append(
            build_error_card(_("There are no groups to compare with"), format_message(error.cause))
        )
        return
    titles = _("Now"), _("Kept") if baseline_name == PINNED_OPTION else _("Other method")
    comparison = compare_clusterings(current, baseline)
    description = join_sentences(
        [
            describe_agreement(comparison.adjusted_rand_index),
            describe_unmatched_subjects(comparison),
        ]
    )
    summary = html.Div([html.H1(format_comparison_headline(comparison)), html.P(description)])
    # Baseline clusters are lettered, to tell them from the numbered current ones, and take the
    # color of their matched cluster.
    baseline_styles = [
        (_("Group {letter}").format(letter=letter), get_cluster_color(matched_cluster))
        for letter, matched_cluster in zip(
            ascii_uppercase, comparison.inverse_matches.tolist(), strict=False
        )
    ]
    swatches = (
        build_cluster_swatches(format_cluster_names(current)),
        [build_swatch(*style) for style in baseline_styles],
    )
    contingency_table = region.register_block(
        "contingency", _render_contingency_table(comparison, swatches, titles), "contingency"
    )
    differences = _build_differences_table(current, baseline, (view.spec, spec), titles)
    hint = _(
        "Shaded cells hold those who stay together, when the groups are paired in the best way."
    )
    selected = view.get_option("selected", baseline.problem.cohort.subjects)
    curves = region.register_chart(
        "other curves", plot_cluster_curves(baseline, selected, view.chart_columns, baseline_styles)
    )
    legend = region.register_block("baseline legend", swatches[1], "chart-legend")
    reassignment_rows = _build_reassignment_rows((current, baseline), comparison, swatches)
    region.children += [
        region.register_block("comparison summary", summary, "card w12 overview"),
        build_card(_("Group by group"), hint, contingency_table, width=7),
        build_card(
            _("What differs"), "", region.register_block("differences", differences), width=5
        ),
        *(
            [build_reassignments_card(region, list(titles), reassignment_rows)]
            if reassignment_rows
            else []
        ),
        build_card(_("Curves of the other groups"), legend, curves),
    ]


def _build_baseline_selector(
    region: RegionBuilder, methods: list[str], baseline: str | None, has_pinned: bool
) -> Component:
    def build_choice_button(title: str, name: str) -> Component:
        button = build_button(
            title,
            "setViewOption",
            "against",
            name,
            class_name="selected" if name == baseline else "",
        )
        vars(button)["aria-pressed"] = str(name == baseline).lower()
        return button

    pin_button = build_button(_("Keep these groups for comparison"), "pinClustering")
    pin_controls: list[Any] = [
        pin_button,
        html.Span(_("Then change any setting."), className="hint"),
    ]
    if has_pinned:
        repin_button = build_button(
            _("Keep the present ones instead"), "pinClustering", class_name="link"
        )
        unpin_button = build_button(
            _("Forget them"), "setViewOption", PINNED_OPTION, None, class_name="link"
        )
        pin_controls = [
            build_choice_button(_("The groups that you kept"), PINNED_OPTION),
            repin_button,
            unpin_button,
        ]
    rows = (
        (_("Other settings"), pin_controls),
        (
            _("Another method"),
            [build_choice_button(_(METHOD_LABELS[method]), method) for method in methods],
        ),
    )
    cells = [
        cell
        for title, buttons in rows
        for cell in (html.Strong(title), html.Div(buttons, className="buttons"))
    ]
    hint = _("Groups that hold under other choices deserve more trust. Methods run at the same K.")
    return build_card(
        _("Compare with"), hint, region.register_block("baseline", cells, "baseline-selector")
    )


def _render_contingency_table(
    comparison: PartitionComparison, swatches: _SwatchPair, titles: tuple[str, str]
) -> Component:
    def build_cell(first_cluster: int, second_cluster: int) -> Component:
        count = int(comparison.contingency_table[first_cluster, second_cluster])
        if count and comparison.matched_clusters[first_cluster] == second_cluster:
            style = {"background": to_rgba(get_cluster_color(first_cluster), 0.22)}
            return html.Td(f"{count:,}", style=style, className="matched")
        return html.Td(f"{count:,}") if count else html.Td("·", className="empty")

    columns = [html.Th(swatch, scope="col") for swatch in swatches[1]]
    head = [
        html.Tr([html.Td(), html.Th(titles[1], colSpan=len(columns), className="axis-title")]),
        html.Tr([html.Th(titles[0], className="axis-title"), *columns]),
    ]
    rows = [
        html.Tr(
            [
                html.Th(swatch, scope="row"),
                *(
                    build_cell(row_cluster, column_cluster)
                    for column_cluster in range(len(columns))
                ),
            ]
        )
        for row_cluster, swatch in enumerate(swatches[0])
    ]
    return html.Table([html.Thead(head), html.Tbody(rows)])


def _build_differences_table(
    first: ClusteringResult,
    second: ClusteringResult,
    specs: tuple[AnalysisSpec, AnalysisSpec],
    titles: tuple[str, str],
) -> Component:
    rows = [
        [
            _(SETTING_DECLARATIONS[name].label),
            *(
                format_setting_value(name, getattr(clustering.settings, name))
                for clustering in (first, second)
            ),
        ]
        for name in find_differing_settings(first, second)
    ]
    corrections = [
        {correction for correction in spec.corrections if correction.action in _CLUSTERING_ACTIONS}
        for spec in specs
    ]
    if corrections[0] != corrections[1]:
        shared = corrections[0] & corrections[1]
        subjects = (
            sorted({correction.subject for correction in spec_corrections - shared})
            for spec_corrections in corrections
        )
        rows.append(
            [
                _("Corrected by you"),
                *(format_truncated_list(names, len(names)) for names in subjects),
            ]
        )
    if not rows:
        return html.P(_("Nothing yet. Change a setting to see who moves."), className="hint")
    return build_html_table([_("Setting"), *titles], rows)


def _build_reassignment_rows(
    clusterings: tuple[ClusteringResult, ClusteringResult],
    comparison: PartitionComparison,
    swatches: _SwatchPair,
) -> list[list[Any]]:
    """Return rows for the reassigned subjects, then for those in only one clustering."""
    swatch_lookups = [
        {
            name: cluster_swatches[label]
            for name, label in zip(clustering.member_names, clustering.labels, strict=True)
        }
        for clustering, cluster_swatches in zip(clusterings, swatches, strict=True)
    ]
    order = np.lexsort((comparison.second_labels, comparison.first_labels))
    reassigned = [comparison.subjects[index] for index in order[comparison.reassigned_mask[order]]]
    return [
        [name, *(lookup.get(name, _("Not grouped")) for lookup in swatch_lookups)]
        for name in (*reassigned, *comparison.only_in_first, *comparison.only_in_second)
    ]
