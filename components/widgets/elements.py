"""Stateless HTML elements that pages share: buttons, cards, tables and tab bars."""

import json
from collections.abc import Iterable
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import _


def build_button(text: Any, action: str, *arguments: object, class_name: str = "") -> Component:
    """Return a button that calls the handler `action` of `assets/actions.js` with `arguments`."""
    data: dict[str, Any] = {"data-action": action, "data-arguments": json.dumps(arguments)}
    return html.Button(text, type="button", className=f"button {class_name}", **data)


def build_image_export_buttons() -> Component:
    """Return SVG and PNG buttons, with which `assets/export.js` saves the adjacent chart."""

    def build_save_button(image_format: str) -> Component:
        label = _("Save this chart as {format}").format(format=image_format.upper())
        data: dict[str, Any] = {"data-image-format": image_format, "aria-label": label}
        return html.Button(
            image_format.upper(), type="button", className="button", title=label, **data
        )

    return html.Div([build_save_button("svg"), build_save_button("png")], className="image-export")


def build_card(
    title: str, hint: Any, *children: Any, width: int = 12, header_extra: Any = None
) -> Component:
    """Return a titled card that spans `width` of the 12 grid columns."""
    heading = html.Div([html.H2(title), html.Div(hint, className="hint")])
    return html.Section(
        [html.Header(heading if header_extra is None else [heading, header_extra]), *children],
        className=f"card w{width}",
    )


def build_error_card(title: str, message: str, *actions: Component) -> Component:
    """Return an alert card with the buttons `actions`."""
    return html.Section(
        [html.H2(title), html.P(message), html.Div(list(actions), className="buttons")],
        className="card w12 error-card",
        role="alert",
    )


def build_diagnostic_list(diagnostics: Iterable[Diagnostic], max_items: int = 40) -> Component:
    """Return a list of the first `max_items` messages, and the count of the remainder."""
    items = list(diagnostics)
    overflow = (
        [_("and {count:,} more").format(count=len(items) - max_items)]
        if len(items) > max_items
        else []
    )
    return html.Ul(
        [html.Li(text) for text in [*map(format_message, items[:max_items]), *overflow]],
        className="diagnostics",
    )


def build_drop_zone(*, compact: bool) -> Component:
    """Return the upload prompt with its file dialog buttons. The whole page accepts drops."""
    return html.Div(
        [
            html.Div(className="drop-icon"),
            html.Strong(_("Drop more files here") if compact else _("Drop your files here")),
            html.Span(_("Cart exports, CSV or Excel tables: many files, a folder or a zip")),
            html.Div(
                [
                    build_button(
                        _("Choose files"), "chooseFiles", class_name="" if compact else "primary"
                    ),
                    build_button(_("Choose a folder"), "chooseDirectory"),
                ],
                className="buttons",
            ),
        ],
        className="drop-zone compact" if compact else "drop-zone",
    )


def build_html_table(headings: list[Any], rows: list[list[Any]]) -> Component:
    """Return a static table with one header row."""
    head = html.Thead(html.Tr([html.Th(heading) for heading in headings]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Table([head, body], className="data-table")


def build_swatch(text: str, color: str, shape: str = "") -> Component:
    """Return a legend entry. `shape` is an additional CSS class, such as `ring`."""
    return html.Span(text, className=f"swatch {shape}".strip(), style={"--swatch": color})


def build_tab_bar(titles: dict[str, str], active_tab: str, *controls: Component) -> Component:
    """Return one button per tab name in `titles`, followed by `controls`."""
    buttons = [
        build_button(
            title,
            "setViewOption",
            "tab",
            name,
            class_name="tab-button current" if name == active_tab else "tab-button",
        )
        for name, title in titles.items()
    ]
    return html.Div([html.Nav(buttons), *controls], className="tab-bar w12")


def build_repeat_buttons(counts: tuple[int, ...], selected_count: int | None) -> Component:
    """Return buttons that start a simulation study with each repeat count.

    The count is stored in the tab's name, so that leaving the tab cancels the study.
    """
    buttons = [
        build_button(
            _("Run {count:,} repeats").format(count=count),
            "setViewOption",
            "tab",
            f"study {count}",
            class_name="primary" if count == (selected_count or counts[0]) else "",
        )
        for count in counts
    ]
    return html.Div(buttons, className="buttons")


def build_print_alternative(screen_text: str, print_text: str) -> list[Component]:
    """Return text that differs between screen and print, as switched by `assets/printing.css`."""
    if screen_text == print_text:
        return [html.Span(screen_text)]
    return [
        html.Span(screen_text, className="screen-only"),
        html.Span(print_text, className="print-only"),
    ]
