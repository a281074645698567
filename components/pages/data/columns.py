"""Columns tab of the Data page: the inferred role and unit of each column, and overrides."""

import re
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from curvekin.cohort.io.base import ColumnInfo, ColumnRole
from curvekin.cohort.io.values.numbers import is_numeric_cell
from curvekin.cohort.io.values.units import get_supported_units
from curvekin.cohort.merge.pipeline import FileReport
from curvekin.cohort.vocabulary import QUANTITIES
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import (
    build_assignment_control,
    build_assignment_dropdown,
    build_view_dropdown,
)
from curvekin.components.widgets.elements import build_button, build_card, build_html_table
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_label
from curvekin.reporting.i18n.translation import _, ngettext

_MAX_COLUMNS, _MAX_LAYOUTS, _MAX_VISIBLE_UNUSED = 150, 200, 6
_LONG_DECIMALS = re.compile(r"(\d[.,]\d{3})\d{3,}$")
# Variables that share a dropdown option with another, and are told apart by unit or test type
_MENU_ALIASES = {"vo2_kg": "vo2", "bf": "resp"}


def get_selected_layout(view: ViewRequest, layouts: list[list[FileReport]]) -> list[FileReport]:
    """Return the files of the layout that contains the selected file, or of the first layout."""
    selected_name = view.view_state.get("file")
    return max(
        layouts, key=lambda files: any(file.name == selected_name for file in files), default=[]
    )


def build_columns_card(
    region: RegionBuilder,
    view: ViewRequest,
    layouts: list[list[FileReport]],
    layout_files: list[FileReport],
) -> Component:
    """Return the editable column table of `layout_files`, with a dropdown of all `layouts`."""
    columns, shows_unused = layout_files[0].columns, view.view_state.get("unused") is True
    used = [
        column
        for column in columns
        if column.role is not ColumnRole.IGNORED or column.is_overridden
    ]
    unused_count = len(columns) - len(used)
    displayed = columns if shows_unused or unused_count <= _MAX_VISIBLE_UNUSED else used
    table = build_html_table(
        [_("Column"), _("First values"), _("Holds"), _("Unit in the file"), ""],
        [
            _build_column_row(region, index, column)
            for index, column in enumerate(displayed[:_MAX_COLUMNS])
        ],
    )
    footer: list[Any] = []
    if len(displayed) > _MAX_COLUMNS:
        footer.append(html.P(_("The first {count} are listed.").format(count=_MAX_COLUMNS)))
    if unused_count > _MAX_VISIBLE_UNUSED:
        text = _("Hide the unused columns") if shows_unused else _("Show {count:,} unused columns")
        footer.append(
            build_button(
                text.format(count=unused_count), "setViewOption", "unused", not shows_unused
            )
        )
    undo = build_button(_("Undo all corrections"), "resetSetting", "columns", class_name="link")
    footer.append(region.register_block("undo all", undo if view.spec.settings.columns else ""))
    hint = _("A correction applies to every file that has a column with that heading.")
    if all(column.is_fixed for column in columns):
        hint = _("This cart always writes the same channels, so there is nothing to correct.")
    titles = {files[0].name: _format_layout_title(files) for files in layouts[:_MAX_LAYOUTS]}
    picker = (
        build_view_dropdown(region, "file", _("Files"), titles, layout_files[0].name)
        if layouts[1:]
        else None
    )
    return build_card(
        _("Columns of {files}").format(files=_format_layout_title(layout_files)),
        hint,
        html.Div([table, *footer], className="columns"),
        header_extra=picker,
    )


def group_files_by_layout(files: tuple[FileReport, ...]) -> list[list[FileReport]]:
    """Group files by their headings. Overridden layouts come first, then rejected, then largest."""
    layouts: dict[tuple[str, ...], list[FileReport]] = {}
    for file in sorted(files, key=lambda file: not file.is_rejected):
        if file.columns:
            layouts.setdefault(tuple(column.heading for column in file.columns), []).append(file)

    def get_priority(layout_files: list[FileReport]) -> tuple[bool, bool, int]:
        return (
            any(column.is_overridden for column in layout_files[0].columns),
            layout_files[0].is_rejected,
            len(layout_files),
        )

    return sorted(layouts.values(), key=get_priority, reverse=True)


def _format_layout_title(layout_files: list[FileReport]) -> str:
    name, other_count = layout_files[0].name.rpartition("/")[2], len(layout_files) - 1
    if not other_count:
        return name
    text = ngettext("{name} and one like it", "{name} and {count:,} like it", other_count)
    return text.format(name=name, count=other_count)


def _get_role_labels() -> dict[str, str]:
    return {
        ColumnRole.SUBJECT: _("Subject’s name"),
        ColumnRole.TIME: _("Time"),
        ColumnRole.ATTRIBUTE: _("Fact about the subject"),
        ColumnRole.IGNORED: _("Not used"),
        ColumnRole.VARIABLE: _("Other measurement"),
        **{name: format_label(name) for name in QUANTITIES if name not in _MENU_ALIASES},
    }


def _build_column_row(region: RegionBuilder, index: int, column: ColumnInfo) -> list[Any]:
    role_labels, meaning = _get_role_labels(), str(column.role)
    if column.role is ColumnRole.VARIABLE and column.name in QUANTITIES:
        meaning = _MENU_ALIASES.get(column.name, column.name)
    cells = (_LONG_DECIMALS.sub(r"\1…", cell) for cell in column.examples if cell)
    examples = html.Span(" · ".join(cells), className="hint")
    leading_cells = [html.Strong(column.heading), examples]
    if column.is_fixed:
        is_phase = column.role is ColumnRole.ATTRIBUTE
        return [
            *leading_cells,
            _("Phase of the test") if is_phase else role_labels[meaning],
            column.unit,
            "",
        ]
    if column.role is ColumnRole.SUBJECT and column.name:
        role_labels[ColumnRole.SUBJECT] = _("One subject’s readings")
    if column.index is None:
        for role in (ColumnRole.SUBJECT, ColumnRole.TIME, ColumnRole.ATTRIBUTE):
            del role_labels[role]
    role_control = build_assignment_control(
        region, build_assignment_dropdown(role_labels), meaning, "columns", column.heading
    )
    undo = build_button(
        _("Undo"), "assignSetting", "columns", column.heading, [], class_name="link"
    )
    return [
        *leading_cells,
        _add_aria_label(role_control, _("What {column} holds").format(column=column.heading)),
        region.register_block(f"unit {index}", _build_unit_control(region, column, meaning)),
        region.register_block(f"undo {index}", undo if column.is_overridden else ""),
    ]


def _build_unit_control(region: RegionBuilder, column: ColumnInfo, meaning: str) -> Any:
    units = get_supported_units(meaning)
    if column.role is ColumnRole.TIME and not any(map(is_numeric_cell, column.examples)):
        units = ()  # clock times and dates need no unit
    if not units and meaning != ColumnRole.VARIABLE:
        return ""
    widget: Component = dcc.Input(type="text", debounce=True, placeholder=_("Not stated"))
    if units:
        options = filter(None, (*units, column.unit))
        widget = build_assignment_dropdown(
            {unit: translate_data_term(unit) for unit in options}, _("Not stated")
        )
    value_template = f"{meaning} ({{}})"
    widget.value = column.unit  # type: ignore[attr-defined]
    control = build_assignment_control(
        region, widget, column.unit, "columns", column.heading, value_template
    )
    return _add_aria_label(control, _("Unit of {column}").format(column=column.heading))


def _add_aria_label(control: Component, name: str) -> Component:
    """Wrap `control` in a labeled group, since a table heading does not label it."""
    attributes: dict[str, Any] = {"aria-label": name}
    return html.Div(control, className="field", role="group", **attributes)
