"""Card of the subjects whose cluster differs between two clusterings."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_button, build_card, build_html_table
from curvekin.reporting.i18n.translation import _

_MAX_ROWS = 300


def build_reassignments_card(
    region: RegionBuilder, headings: list[str], rows: list[list[Any]]
) -> Component:
    """Return the card. Each row starts with its subject, a column that `headings` omits."""
    linked_rows = [
        [build_button(subject, "setViewOption", "selected", subject, class_name="link"), *cells]
        for subject, *cells in rows[:_MAX_ROWS]
    ]
    children = [build_html_table([_("Subject"), *headings], linked_rows)]
    if omitted_count := len(rows) - len(linked_rows):
        children.append(
            html.P(_("and {count:,} more").format(count=omitted_count), className="hint")
        )
    table = region.register_block("reassignments", children, "reassignments")
    return build_card(_("Who changes group"), _("Click a name to highlight it."), table)
