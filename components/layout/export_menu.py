"""The header's Export menu, with its switches for pseudonyms and exported columns."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_button
from curvekin.reporting.export.registry import SAVED_ANALYSIS_FILENAME
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.pseudonyms.column_policy import (
    ColumnDecision,
    ColumnPolicy,
    ColumnTreatment,
)


def build_export_menu() -> Component:
    """Return the menu. `assets/export.js` sets the state of its pseudonym switch."""
    pseudonym_switch = _build_menu_item(
        _("Replace names with codes"),
        _("In every download and picture. Only the kept columns are included."),
        "togglePseudonyms",
        class_name="switch",
    )
    vars(pseudonym_switch).update({"role": "switch", "aria-checked": "false"})
    items = [
        _build_menu_item(
            _("Report"), _("One page to read, print or send (HTML)"), "downloadFile", "report.html"
        ),
        _build_menu_item(
            _("Workbook"), _("Every table, for Excel"), "downloadFile", "results.xlsx"
        ),
        _build_menu_item(
            _("Tables"), _("The same as CSV files, in a zip"), "downloadFile", "tables.zip"
        ),
        html.P(_("For a chart, point at it and choose SVG or PNG."), className="hint"),
        html.Hr(),
        pseudonym_switch,
        html.Div(id="export-columns"),
        _build_menu_item(
            _("Key to the codes"),
            _("Who is who. Keep it to yourself."),
            "downloadFile",
            "key.csv",
            class_name="pseudonym-key",
        ),
        html.Hr(),
        _build_menu_item(
            _("Save the analysis"),
            _("Drop it on this page to go on later. It holds your original files, names included."),
            "downloadFile",
            SAVED_ANALYSIS_FILENAME,
        ),
    ]
    title = html.Summary(
        [_("Export"), html.Span(_("Coded"), className="badge")], className="button primary"
    )
    return html.Details([title, html.Div(items, className="menu")], id="export")


def add_column_switches(region: RegionBuilder, policy: ColumnPolicy) -> None:
    """Add one switch per column of a pseudonymized export, those withheld by default first.

    The order depends only on the defaults, so that toggling a switch keeps its position and focus.
    """
    decisions = sorted(
        policy.decisions, key=lambda decision: decision.default is ColumnTreatment.KEPT
    )
    switches = [
        region.register_component(
            "switch",
            f"export column {index}",
            _build_column_switch(decision),
            "true" if decision.treatment is ColumnTreatment.KEPT else "false",
        )
        for index, decision in enumerate(decisions)
    ]
    title = _("Columns in coded exports")
    label: dict[str, Any] = {"aria-label": title}
    hint = _("A column that is not recognised as harmless is withheld until you keep it.")
    region.children += [
        html.P([html.Strong(title), html.Span(hint, className="hint")]),
        html.Div(switches, className="column-switches", role="group", **label),
    ]


def _build_column_switch(decision: ColumnDecision) -> Component:
    """`assets/export.js` handles the click."""
    is_renamed = decision.default is ColumnTreatment.RENAMED
    properties: dict[str, Any] = {
        "data-column": decision.name,
        "data-kept-by-default": "true" if decision.default is ColumnTreatment.KEPT else "false",
        "aria-label": decision.name,
        "aria-checked": "false",
    }
    children = [
        html.Span(decision.name, className="heading", title=decision.name),
        html.Span(_("Kept"), className="hint if-kept"),
        html.Span(
            _("Heading withheld") if is_renamed else _("Withheld"), className="hint if-withheld"
        ),
    ]
    return html.Button(children, type="button", role="switch", className="button", **properties)


def _build_menu_item(title: str, hint: str, *action: str, class_name: str = "") -> Component:
    children = [html.Strong(title), html.Span(hint, className="hint")]
    return build_button(children, *action, class_name=f"item {class_name}")
