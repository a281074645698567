"""Subjects tab of the Data page: quality flags, editable attributes and subject filters."""

from collections import defaultdict
from typing import Any

import numpy as np
from dash import dcc, html
from dash.development.base_component import Component

from curvekin.analyses.spec import CorrectionAction
from curvekin.cohort.cpet.curves import get_body_masses
from curvekin.cohort.diagnostics.reading import InvalidAttributeValue
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    Cohort,
)
from curvekin.components.rendering import WRAPPED_COLUMN, RegionBuilder, build_button_column
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_assignment_control
from curvekin.components.widgets.elements import build_button, build_card
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message, format_significant
from curvekin.reporting.i18n.punctuation import get_sentence_separator, join_sentences
from curvekin.reporting.i18n.translation import _

_MAX_ROWS, _MAX_ATTRIBUTES, _MAX_FILTERS = 2_000, 12, 8
_NUMERIC_COMPARATOR = {"function": "compareNaturally"}
_IMPLIED_MASS_FORMATTER = {"function": "params.value || params.data.implied"}


def get_attribute_title(name: str) -> str:
    """Return the translated title of the attribute `name`, with the unit of a standard one."""
    titles = {
        MASS_ATTRIBUTE: _("Mass, kg"),
        "height_cm": _("Height, cm"),
        "sex": _("Sex"),
        "age": _("Age"),
        EXERCISE_START_ATTRIBUTE: _("Exercise starts, s"),
        EXERCISE_END_ATTRIBUTE: _("Exercise ends, s"),
    }
    return titles.get(name, translate_data_term(name))


def build_subjects_card(
    region: RegionBuilder,
    view: ViewRequest,
    full_cohort: Cohort,
    included: frozenset[str],
    flags: dict[str, list[Diagnostic]],
    diagnostics: tuple[Diagnostic, ...],
) -> Component:
    """Return the editable subject table.

    Of the cohort's `diagnostics`, those about an invalid attribute value join the subject's
    `flags`.
    """
    flags = defaultdict(list, flags)
    for diagnostic in (
        diagnostic for diagnostic in diagnostics if isinstance(diagnostic, InvalidAttributeValue)
    ):
        flags[diagnostic.subject] = [diagnostic, *flags[diagnostic.subject]]
    attributes, removed = (
        _list_editable_attributes(full_cohort),
        view.spec.get_corrected_subjects(CorrectionAction.REMOVE),
    )
    only_flagged = bool(flags) and view.view_state.get("flagged") is True
    indices = [
        index
        for index, subject in enumerate(full_cohort.subjects)
        if not only_flagged or subject in flags
    ]
    texts = full_cohort.attributes.reindex(columns=attributes, fill_value="").to_numpy()
    implied_masses = (
        get_body_masses(full_cohort)
        if full_cohort.is_exercise_test
        else np.full(len(texts), np.nan)
    )

    def build_row(index: int) -> dict[str, Any]:
        subject = full_cohort.subjects[index]
        exclusion_text = _("Removed.") if subject in removed else _("Filtered out.")
        return {
            "id": subject,
            # The parser accepts a sex in either language.
            **{
                f"a{position}": translate_data_term(text) if attributes[position] == "sex" else text
                for position, text in enumerate(texts[index])
            },
            "implied": "" if np.isnan(implied_masses[index]) else f"≈ {implied_masses[index]:.0f}",
            "flags": join_sentences(map(format_message, flags.get(subject, ())))
            if subject in included
            else exclusion_text,
            "removed": subject not in included,
            "selected": subject == view.view_state.get("selected"),
            "remove": _("Put back") if subject in removed else _("Remove"),
            "action": [
                "correctSubject",
                subject,
                None if subject in removed else CorrectionAction.REMOVE,
            ],
        }

    hint = _("Click a value to type over it. Emptying it brings back what the files say.")
    if full_cohort.is_exercise_test and "vo2_kg" in full_cohort.variable_names:
        hint += get_sentence_separator() + _("A mass with ≈ is worked out from VO₂ per kg.")
    if len(indices) > _MAX_ROWS:
        hint += get_sentence_separator() + _("The first {count:,} are listed.").format(
            count=_MAX_ROWS
        )
    rows = list(map(build_row, indices[:_MAX_ROWS]))
    table = region.register_table(
        "subjects", _build_column_definitions(attributes), rows, len(full_cohort.subjects) + 2
    )
    text = _("List everyone") if only_flagged else _("List only the flagged")
    toggle = build_button(text, "setViewOption", "flagged", not only_flagged) if flags else ""
    return build_card(
        _("Subjects"), hint, table, header_extra=region.register_block("flagged", toggle)
    )


def _list_attributes(cohort: Cohort) -> list[str]:
    return [
        str(name)
        for name in cohort.attributes
        if name not in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
    ]


def _list_editable_attributes(cohort: Cohort) -> list[str]:
    """List the attributes to edit. Exercise tests always have mass, sex and age."""
    present = _list_attributes(cohort)
    spellings = {name.casefold(): name for name in present}
    standard = [
        spellings.get(name, name) for name in (MASS_ATTRIBUTE, "sex", "age")
    ] * cohort.is_exercise_test
    return list(dict.fromkeys([*standard, *present]))[:_MAX_ATTRIBUTES]


def _build_column_definitions(attributes: list[str]) -> list[dict[str, Any]]:
    editable = [
        {
            "field": f"a{position}",
            "colId": f"type {name}",
            "headerName": get_attribute_title(name),
            "headerTooltip": name,
            "editable": True,
            "cellClass": "editable",
            "flex": 0,
            "width": 112 if name == "date" else 96,
            "valueFormatter": _IMPLIED_MASS_FORMATTER if name == MASS_ATTRIBUTE else None,
            "comparator": _NUMERIC_COMPARATOR,
        }
        for position, name in enumerate(attributes)
    ]
    subject = {"field": "id", "headerName": _("Subject"), "pinned": "left", "width": 150}
    flags = {"field": "flags", "headerName": _("Quality flags"), "minWidth": 210, **WRAPPED_COLUMN}
    return [
        subject | {"flex": 0, "comparator": _NUMERIC_COMPARATOR, "tooltipField": "id"},
        *editable[:3],
        flags,
        *editable[3:],
        build_button_column("remove") | {"pinned": "right"},
    ]


def build_roster_card() -> Component:
    """Return the card that downloads a roster template and uploads a roster."""
    hint = _(
        "A sheet with a row for each subject, which adds or corrects mass, sex, age and labels "
        "such as team. Download this list, fill it in, and add it."
    )
    actions = [
        build_button(_("Download the list"), "downloadFile", "roster.csv"),
        build_button(_("Add a roster"), "chooseRoster"),
    ]
    return build_card(_("Roster"), hint, header_extra=html.Div(actions, className="buttons"))


def build_filter_controls(
    region: RegionBuilder, view: ViewRequest, full_cohort: Cohort
) -> list[Component]:
    """Return a checklist per categorical attribute, and range inputs per numeric one."""
    entries, categories = view.spec.settings.only or (), full_cohort.get_attribute_categories()

    def get_filter_values(name: str) -> list[str]:
        return [entry.removeprefix(f"{name}=") for entry in entries if entry.startswith(f"{name}=")]

    def build_limit_input(name: str, placeholder: float) -> Component:
        widget = dcc.Input(type="text", debounce=True, placeholder=format_significant(placeholder))
        return build_assignment_control(
            region, widget, next(iter(get_filter_values(name)), ""), "only", name
        )

    fields = []
    for name in _list_attributes(full_cohort):
        numbers = full_cohort.get_numeric_attribute(name)
        is_numeric = np.isfinite(numbers).sum() == (full_cohort.attributes[name] != "").sum()
        control: Component
        if name in categories:
            options: Any = [
                {"label": translate_data_term(category), "value": category}
                for category in categories[name]
            ]
            chips = dcc.Checklist(options, className="chips")
            control = build_assignment_control(region, chips, get_filter_values(name), "only", name)
        elif is_numeric and np.isfinite(numbers).any() and np.nanmin(numbers) < np.nanmax(numbers):
            bounds = (
                build_limit_input(f"{name}>", np.nanmin(numbers)),
                build_limit_input(f"{name}<", np.nanmax(numbers)),
            )
            control = html.Div([bounds[0], _("to"), bounds[1]], className="range-inputs")
        else:
            continue
        fields.append(
            html.Fieldset([html.Legend(get_attribute_title(name)), control], className="field")
        )
        if len(fields) == _MAX_FILTERS:
            break
    return [html.Details([html.Summary(_("Filter subjects")), *fields])] if fields else []
