"""Translations of the built-in labels of AG Grid and of Dash's dropdown."""

from typing import Any

from curvekin.reporting.i18n.translation import _


def get_dropdown_labels() -> Any:
    """Return the `labels` property of `dcc.Dropdown` in the current language."""
    return {
        "search": _("Search"),
        "clear_search": _("Clear the search"),
        "clear_selection": _("Clear"),
        "no_options_found": _("Nothing matches"),
        "select_all": _("Select all"),
        "deselect_all": _("Select none"),
        "selected_count": _("{num_selected} selected"),
    }


def get_grid_locale_text() -> dict[str, str]:
    """Return AG Grid's `localeText` option in the current language."""
    return {
        "noRowsToShow": _("Nothing to show"),
        "noMatchingRows": _("Nothing matches"),
        "loadingOoo": _("Loading…"),
        "filterOoo": _("Filter…"),
        "contains": _("Contains"),
        "notContains": _("Does not contain"),
        "equals": _("Equals"),
        "notEqual": _("Does not equal"),
        "startsWith": _("Begins with"),
        "endsWith": _("Ends with"),
        "blank": _("Is blank"),
        "notBlank": _("Is not blank"),
        "andCondition": _("And"),
        "orCondition": _("Or"),
        "ariaSortableColumn": _("Press Enter to sort"),
        "ariaFilterColumn": _("Press Ctrl+Enter to filter"),
        "ariaColumnFiltered": _("The column is filtered"),
        "ariaFilterActive": _("The column is filtered"),
        "ariaFilterMenuOpen": _("Open the filter"),
        "ariaLabelColumnFilter": _("Column filter"),
        "ariaFilteringOperator": _("Kind of match"),
        "ariaLabelSelectField": _("Kind of match"),
        "ariaFilterValue": _("Text to match"),
        "ariaFilterInput": _("Text to match"),
        "ariaInputEditor": _("Cell value"),
        "ariaLabelCellEditor": _("Cell value"),
        "ariaLabelTooltip": _("Tooltip"),
    }
