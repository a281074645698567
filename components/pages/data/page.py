"""The Data page: its tabs, its overview and previews of the loaded cohort."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.loading.pipeline import load_files, select_included_subjects
from curvekin.analyses.loading.scope import SubjectScope, get_subject_scope
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort, preprocess_cohort
from curvekin.analyses.preprocessing.quality import collect_subject_flags
from curvekin.analyses.settings.fields import ChoiceDomain, Stage
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS, get_setting_names
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.base import get_file_stem
from curvekin.cohort.io.values.numbers import format_number
from curvekin.cohort.merge.pipeline import MergeResult
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.subject_filters import subset_cohort
from curvekin.components.pages.data.columns import (
    build_columns_card,
    get_selected_layout,
    group_files_by_layout,
)
from curvekin.components.pages.data.files import build_files_card
from curvekin.components.pages.data.preprocessing import (
    build_preprocessing_card,
    build_preprocessing_controls,
)
from curvekin.components.pages.data.prompts import build_prompts
from curvekin.components.pages.data.subjects import (
    build_filter_controls,
    build_roster_card,
    build_subjects_card,
    get_attribute_title,
)
from curvekin.components.rendering import PageLayout, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control
from curvekin.components.widgets.elements import (
    build_button,
    build_card,
    build_diagnostic_list,
    build_drop_zone,
    build_html_table,
    build_tab_bar,
)
from curvekin.components.widgets.scope_notice import build_scope_notice, describe_roster_matches
from curvekin.reporting.export.tables import build_tidy_table
from curvekin.reporting.figures.curves import MAX_PANELS, plot_cohort_preview
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import (
    format_label,
    format_label_with_unit,
    format_message,
    format_significant,
    format_truncated_list,
)
from curvekin.reporting.i18n.punctuation import append_parenthetical, get_sentence_separator
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.reporting.text.summary import format_subject_count

_MAX_VARIABLES, _PREVIEW_ROW_COUNT, _MAX_SCANNED_ROWS = 60, 5, 10_000


@dataclass
class _PageData:
    """Results of the loading stages that succeeded, and the `error` of the one that failed.

    `cohort` contains only the included subjects.
    """

    merged: MergeResult
    cohort: Cohort | None = None
    preprocessed: PreprocessedCohort | None = None
    flags: dict[str, list[Diagnostic]] = field(default_factory=dict)
    error: Diagnostic | None = None


def build_data_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Build the page, as far as loading and preprocessing succeed."""
    page, data = PageLayout(), _load_page_data(view, context)
    page.is_exercise = data.merged.cohort.is_exercise_test if data.merged.cohort else None
    _add_panel_controls(page.panel, view, data)
    region, titles = page.results, {"summary": _("Summary"), "columns": _("Columns")}
    titles |= {"subjects": _("Subjects")} if data.merged.cohort else {}
    tab = view.get_tab(titles, "summary")
    scope = get_subject_scope(view.spec, context)
    prompts = build_prompts(data.merged.files, data.preprocessed, tab)
    region.children += [
        region.register_block("overview", _build_overview(scope, data), "card w12 overview"),
        # The summary tab already lists every file.
        build_scope_notice(region, view.spec, context, reports_files=tab != "summary"),
        region.register_block("prompts", prompts, "w12 prompts"),
        build_tab_bar(titles, tab),
    ]
    build_cards = {
        "summary": _build_summary_cards,
        "columns": _build_column_cards,
        "subjects": _build_subject_cards,
    }[tab]
    region.children += [card for card in build_cards(region, view, data) if card is not None]
    return page


def _load_page_data(view: ViewRequest, context: ExecutionContext) -> _PageData:
    data = _PageData(load_files(view.spec, context))
    if data.merged.cohort:
        try:
            data.cohort = select_included_subjects(data.merged.cohort, view.spec)
            data.preprocessed = preprocess_cohort(view.spec, context)
            data.flags = collect_subject_flags(data.cohort, data.preprocessed, view.spec, context)
        except InputError as error:
            data.error = error.cause
    return data


def _add_panel_controls(region: RegionBuilder, view: ViewRequest, data: _PageData) -> None:
    settings, full_cohort = view.spec.settings, data.merged.cohort
    links = [
        build_button(_("Add a roster"), "chooseRoster", class_name="link"),
        build_button(_("Download a template"), "downloadFile", "template.csv", class_name="link"),
    ]
    region.children += [build_drop_zone(compact=True), html.Div(links, className="upload-links")]
    if full_cohort:
        region.children += build_preprocessing_controls(region, view, full_cohort)
        region.children += build_filter_controls(region, view, full_cohort)
    if view.spec.uploads:
        loading_controls = [
            build_setting_control(region, name, settings, settings)
            for name in get_setting_names(Stage.LOADING)
            if isinstance(SETTING_DECLARATIONS[name].domain, ChoiceDomain)
        ]
        region.children.append(
            html.Details([html.Summary(_("How files are read")), *loading_controls])
        )


def _build_summary_cards(
    region: RegionBuilder, view: ViewRequest, data: _PageData
) -> Iterator[Component | None]:
    if data.merged.files:
        yield build_files_card(region, view.spec, data.merged.files)
    if data.preprocessed:
        yield build_preprocessing_card(region, view, data.preprocessed)
    if cohort := data.cohort:
        hint = _("A spread of subjects, before any cleaning. Click a curve to select its subject.")
        if len(cohort.variables) > MAX_PANELS:
            hint += get_sentence_separator() + _("The first {count} variables are shown.").format(
                count=MAX_PANELS
            )
        figure = plot_cohort_preview(
            cohort, view.get_option("selected", cohort.subjects), view.chart_columns
        )
        yield build_card(_("Curves as read"), hint, region.register_chart("preview", figure))


def _build_column_cards(
    region: RegionBuilder, view: ViewRequest, data: _PageData
) -> Iterator[Component | None]:
    layouts = group_files_by_layout(data.merged.files)
    layout_files = get_selected_layout(view, layouts)
    yield build_columns_card(region, view, layouts, layout_files) if layout_files else None
    build_preview = partial(
        _build_preview_table, get_file_stem(layout_files[0].name) if layout_files else ""
    )
    for name, title, hint, build_table, width in (
        ("first", _("First rows"), _("As read, in the standard units."), build_preview, 12),
        ("variables", _("Variables"), _("Measured over time."), _build_variables_table, 7),
        (
            "attributes",
            _("Attributes"),
            _("Constant for each subject."),
            _build_attributes_table,
            5,
        ),
    ):
        content = (
            build_table(data.cohort) if data.cohort else html.P(_("None yet."), className="hint")
        )
        yield build_card(
            title, hint, region.register_block(f"read {name}", content, "data-preview"), width=width
        )


def _build_subject_cards(
    region: RegionBuilder, view: ViewRequest, data: _PageData
) -> Iterator[Component | None]:
    if full_cohort := data.merged.cohort:
        included = frozenset(data.cohort.subjects if data.cohort else ())
        yield build_subjects_card(
            region, view, full_cohort, included, data.flags, data.merged.diagnostics
        )
        yield build_roster_card()


def _build_overview(scope: SubjectScope, data: _PageData) -> list[Any]:
    full_cohort = data.merged.cohort
    if full_cohort is None:
        if all(file.is_removed for file in data.merged.files):
            title, advice = _("Every file is removed"), _("Put one back, or add others.")
        else:
            title = _("No readings yet")
            advice = _("No file could be read. Each file’s row below says why.")
        return [html.Div([html.H1(title), html.P(advice)])]
    title = _("{subjects} loaded").format(
        subjects=format_subject_count(full_cohort, len(full_cohort.subjects))
    )
    children = [html.H1(title), html.P(list(_describe_loaded_data(scope, data, full_cohort)))]
    if data.error:
        children.append(html.P(format_message(data.error), className="warning", role="alert"))
    actions = [
        build_button(_("Download as one table"), "downloadFile", "tidy.csv"),
        build_button(_("Find groups"), "openPage", "groups", class_name="primary"),
    ]
    return [
        html.Div([*children, build_diagnostic_list(data.merged.diagnostics)]),
        html.Div(actions if data.cohort else [], className="buttons"),
    ]


def _describe_loaded_data(
    scope: SubjectScope, data: _PageData, full_cohort: Cohort
) -> Iterator[Any]:
    """Yield the overview's sentences, and a link to any flagged subjects."""
    count = len(full_cohort.variables)
    variables = ngettext("{count} variable", "{count} variables", count).format(count=count)
    yield _("{rows:,} rows of {variables}.").format(
        rows=len(full_cohort.times), variables=variables
    )
    if rejected_count := sum(file.is_rejected for file in data.merged.files):
        warning = ngettext(
            "One file was not read.", "{count:,} files were not read.", rejected_count
        )
        yield from (
            get_sentence_separator(),
            html.Strong(warning.format(count=rejected_count), className="warning"),
        )
    for message in describe_roster_matches(scope):
        yield get_sentence_separator() + message
    if flagged_count := len(data.flags):
        text = _("Quality flags on {subjects}.").format(
            subjects=format_subject_count(full_cohort, flagged_count)
        )
        view_options = {"tab": "subjects", "flagged": True}
        yield from (
            get_sentence_separator(),
            build_button(text, "setViewOptions", view_options, class_name="link"),
        )


def _build_preview_table(subject: str, cohort: Cohort) -> Component:
    """Return the first non-empty rows of `subject`, or of the cohort if it has no such subject."""
    if subject in cohort.subjects:
        cohort = subset_cohort(cohort, np.array(cohort.subjects) == subject)
    has_observations = ~np.isnan(cohort.values[:_MAX_SCANNED_ROWS]).all(axis=1)
    preview = build_tidy_table(
        cohort.select_rows(np.flatnonzero(has_observations)[:_PREVIEW_ROW_COUNT])
    )
    preview = preview.iloc[:, : 2 + min(len(cohort.variables), _MAX_VARIABLES)]
    headings = [
        _("Subject"),
        format_label_with_unit(_("Time"), cohort.time_axis.unit),
        *(
            format_label_with_unit(variable.name, variable.unit)
            for variable in cohort.variables[:_MAX_VARIABLES]
        ),
    ]
    rows = [
        [cell if isinstance(cell, str) else format_number(round(cell, 3)) for cell in row]
        for row in preview.itertuples(index=False)
    ]
    return html.Div(build_html_table(headings, rows), className="preview-rows")


def _build_variables_table(cohort: Cohort) -> Component:
    rows = []
    for variable, values in list(zip(cohort.variables, cohort.values.T, strict=True))[
        :_MAX_VARIABLES
    ]:
        value_range = _("{low} to {high}").format(
            low=format_significant(np.nanmin(values)), high=format_significant(np.nanmax(values))
        )
        subject_count = int(np.count_nonzero(cohort.count_observations(variable.name)))
        missing = f"{np.isnan(values).mean():.0%}"
        rows.append(
            [
                format_label(variable.name),
                translate_data_term(variable.unit),
                value_range,
                f"{subject_count:,}",
                missing,
            ]
        )
    return build_html_table(
        [_("Variable"), _("Unit"), _("Range"), _("Subjects"), _("Blank cells")], rows
    )


def _build_attributes_table(cohort: Cohort) -> Component:
    if not len(cohort.attributes.columns):
        return html.P(_("None. A column such as sex or team would appear here."), className="hint")
    rows, categories = [], cohort.get_attribute_categories()
    for name in list(map(str, cohort.attributes))[:_MAX_VARIABLES]:
        counts, numbers = cohort.attributes[name].value_counts(), cohort.get_numeric_attribute(name)
        if not any(counts.index):
            continue
        if name in categories:
            values = [
                append_parenthetical(translate_data_term(value), f"{counts[value]:,}")
                for value in categories[name]
            ]
        elif np.isfinite(numbers).sum() == counts.drop("", errors="ignore").sum():
            low, high = (
                format_significant(np.nanmin(numbers)),
                format_significant(np.nanmax(numbers)),
            )
            values = [low if low == high else _("{low} to {high}").format(low=low, high=high)]
        else:
            values = [str(value) for value in counts.index if value]
        rows.append([get_attribute_title(name), format_truncated_list(values, len(values))])
    return build_html_table([_("Attribute"), _("Values")], rows)
