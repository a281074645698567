"""Localized formatting of diagnostics, variable labels, setting values and numbers."""

from collections.abc import Callable, Sequence
from unicodedata import east_asian_width

from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.analyses.settings.fields import ChoiceDomain
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.vocabulary import QUANTITIES
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.punctuation import append_parenthetical, join_items, join_sentences
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.reporting.messages.registry import MESSAGES

_MAX_LISTED_ITEMS = 8


def format_message(diagnostic: Diagnostic) -> str:
    """Format `diagnostic` with its translated template. `count` selects the plural form."""
    message, fields = MESSAGES[type(diagnostic)], vars(diagnostic)
    template = _(message) if isinstance(message, str) else ngettext(*message, fields["count"])
    return template.format(**{name: _format_field(name, value) for name, value in fields.items()})


def _format_field(field: str, value: object) -> object:
    if isinstance(value, Diagnostic):
        return format_message(value)
    if isinstance(value, tuple):
        items = [str(_format_field(field, item)) for item in value[: _MAX_LISTED_ITEMS + 1]]
        return format_truncated_list(
            items, len(value), join_sentences if field == "causes" else join_items
        )
    if field == "filler":
        return _(IMPUTERS[str(value)].label)
    return format_label(str(value)) if field in ("variable", "variables") else value


def format_truncated_list(
    items: Sequence[str], total_count: int, join: Callable[[Sequence[str]], str] = join_items
) -> str:
    """Join up to `_MAX_LISTED_ITEMS` items, and state how many of `total_count` are omitted."""
    if total_count <= _MAX_LISTED_ITEMS:
        return join(items) or _("none")
    listed_items = join(items[:_MAX_LISTED_ITEMS])
    return _("{items} and {count:,} more").format(
        items=listed_items, count=total_count - _MAX_LISTED_ITEMS
    )


def format_label(name: str) -> str:
    """Return the localized label of a variable or attribute."""
    return _(QUANTITIES[name].label) if name in QUANTITIES else translate_data_term(name)


def format_label_with_unit(name: str, unit: str) -> str:
    """Return the localized label, with the unit in parentheses if there is one."""
    return append_parenthetical(format_label(name), translate_data_term(unit))


def format_setting_value(name: str, value: object) -> str:
    """Format the value of the setting `name` for display."""
    if value is None:
        return _("Not set")
    if isinstance(domain := SETTING_DECLARATIONS[name].domain, ChoiceDomain):
        return _(domain.labels[str(value)])
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, tuple):
        return join_items(map(format_label, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def format_cluster_name(cluster: int) -> str:
    """Return the default display name of the zero-based `cluster`."""
    return _("Group {number}").format(number=cluster + 1)


def measure_text_width(text: str) -> int:
    """Return the width of `text` in cells. A wide East Asian character counts as two."""
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def format_significant(value: float) -> str:
    """Format `value` with three significant digits, or as an integer if 999 < |value| < 1e15."""
    return f"{value:,.0f}" if 999 < abs(value) < 1e15 else f"{value:.3g}"
