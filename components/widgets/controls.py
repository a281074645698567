"""Controls for settings, view options and the `NAME=VALUE` entries of list settings.

A control's name tells `assets/controls.js` which part of the tab's state it edits.
"""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from curvekin.analyses.settings.fields import (
    AUTO,
    BooleanDomain,
    ChoiceDomain,
    NameListDomain,
    RangeDomain,
)
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS, Settings
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.elements import build_button
from curvekin.components.widgets.locale_text import get_dropdown_labels
from curvekin.reporting.i18n.translation import _


def build_assignment_control(
    region: RegionBuilder,
    widget: Component,
    value: Any,
    setting: str,
    name: str,
    value_template: str = "{}",
) -> Component:
    """Register `widget` as the editor of the entries for `name` in the list setting `setting`.

    The user's input is inserted into `value_template` to form each entry's value.
    """
    # The count makes the name unique for two columns with the same heading.
    target = json.dumps([setting, name, value_template, len(region.dynamic_components)])
    return region.register_component("control", f"assign {target}", widget, value)


def build_assignment_dropdown(labels: dict[str, str], placeholder: str = "") -> Component:
    """Return a dropdown for `build_assignment_control`. `labels` maps values to labels."""
    options: Any = [{"label": label, "value": value} for value, label in labels.items()]
    return dcc.Dropdown(
        options,
        clearable=False,
        searchable=len(options) > 10,
        placeholder=placeholder,
        maxHeight=320,
        labels=get_dropdown_labels(),
    )


_MAX_SLIDER_STEPS = 200
_MAX_OPTION_LIST_BYTES, _BYTES_PER_OPTION = 500_000, 24


def build_setting_control(
    region: RegionBuilder,
    name: str,
    requested: Settings,
    resolved: Settings,
    *,
    hint: str = "",
    options: Mapping[str, str] | None = None,
    max_value: float | None = None,
    placeholder: str = "",
    initial: Settings | None = None,
) -> Component:
    """Return the control of the setting `name`, with a widget chosen by its declared domain.

    `resolved` is `requested` with the automatic values filled in, and `hint` explains this one.
    `options` and `max_value` are the choices and upper limit that the data allow. `initial` holds
    the values that a reset restores, if not the defaults.
    """
    setting = SETTING_DECLARATIONS[name]
    requested_value, value = getattr(requested, name), getattr(resolved, name)
    widget: Component
    match setting.domain:
        case RangeDomain() as limits:
            widget = _build_number_input(limits, max_value, placeholder)
            value = limits.low if value is None and isinstance(widget, dcc.Slider) else value
        case NameListDomain():
            widget, value = (
                dcc.Checklist(_build_options(options or {}), className="chips"),
                list(value),
            )
        case BooleanDomain():
            widget = _build_radio_items({False: _("No"), True: _("Yes")})
        case ChoiceDomain(labels) if setting.default is not None and len(labels) == 2:
            widget = _build_radio_items({choice: _(text) for choice, text in labels.items()})
        case ChoiceDomain(labels):
            automatic = {AUTO: _("Automatic")} if setting.default is None else {}
            widget = _build_dropdown(
                automatic | {choice: _(text) for choice, text in labels.items()}
            )
            value = requested_value or AUTO
        case _ if options is None:
            widget = dcc.Input(type="text", debounce=True, placeholder=placeholder)
            value = requested_value or ""
        case _:
            widget, value = _build_dropdown(options or {}), requested_value or AUTO
    caption: Any = hint or _(setting.help)
    if requested_value != getattr(initial, name, setting.default) and isinstance(
        setting.domain, RangeDomain | NameListDomain
    ):
        caption = [
            _("Your choice."),
            " ",
            build_button(_("Reset"), "resetSetting", name, class_name="link"),
        ]
    return _build_fieldset(
        _(setting.label),
        region.register_component("control", name, widget, value),
        region.register_block(f"hint {name}", caption, "hint"),
        tooltip=_(setting.help),
    )


def build_view_dropdown(
    region: RegionBuilder, name: str, label: str, options: Mapping[str, str], value: str | None
) -> Component:
    """Return a dropdown that sets the view option `name`."""
    return _build_fieldset(
        label, region.register_component("control", f"view {name}", _build_dropdown(options), value)
    )


def build_view_checklist(
    region: RegionBuilder, name: str, label: str, options: Mapping[str, str], values: Sequence[str]
) -> Component:
    """Return a checklist that sets the view option `name`."""
    widget = dcc.Checklist(_build_options(options), className="chips")
    return _build_fieldset(
        label, region.register_component("control", f"view {name}", widget, list(values))
    )


def build_subject_picker(
    region: RegionBuilder, view: ViewRequest, subjects: Sequence[str], default: str | None = None
) -> Component:
    """Return the dropdown of the selected subject. Its options are truncated for a large cohort."""
    selected = view.get_option("selected", subjects, default)
    sizes = accumulate(2 * len(subject.encode()) + _BYTES_PER_OPTION for subject in subjects)
    listed = [
        subject
        for subject, size in zip(subjects, sizes, strict=True)
        if size < _MAX_OPTION_LIST_BYTES
    ]
    names = {subject: subject for subject in (*listed, selected) if subject is not None}
    widget = _build_dropdown(names, clearable=default is None)
    picker = region.register_component("control", "view selected", widget, selected)
    return _build_fieldset(_("Subject"), picker)


def _build_fieldset(label: str, *children: Component, tooltip: str | None = None) -> Component:
    return html.Fieldset([html.Legend(label, title=tooltip), *children], className="field")


def _build_options(labels: Mapping[Any, str]) -> Any:
    if all(value == label for value, label in labels.items()):
        return list(labels)  # one third of the JSON size
    return [{"label": label, "value": value} for value, label in labels.items()]


def _build_number_input(
    limits: RangeDomain, max_value: float | None, placeholder: str
) -> Component:
    high = (
        limits.high
        if max_value is None
        else max(min(limits.high, max_value), limits.low + limits.step)
    )
    if (high - limits.low) / limits.step > _MAX_SLIDER_STEPS:
        step: Any = limits.step if isinstance(limits.step, int) else "any"
        return dcc.Input(
            type="number",
            min=limits.low,
            max=high,
            step=step,
            debounce=True,
            placeholder=placeholder,
        )
    return dcc.Slider(limits.low, high, limits.step, marks=None)


def _build_radio_items(labels: Mapping[Any, str]) -> Component:
    return dcc.RadioItems(_build_options(labels), className="segmented")


def _build_dropdown(labels: Mapping[str, str], *, clearable: bool = False) -> Component:
    return dcc.Dropdown(
        _build_options(labels),
        clearable=clearable,
        searchable=len(labels) > 10,
        placeholder=_("Choose…"),
        labels=get_dropdown_labels(),
    )
