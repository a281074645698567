"""Prompts for ambiguities in the files that only the user can resolve."""

from collections.abc import Iterator
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.diagnostics.preprocessing import MassMissing
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.merge.pipeline import FileReport
from curvekin.components.widgets.elements import build_button
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import _, ngettext

_MAX_FILE_PROMPTS = 4
_SETTING_BY_DIAGNOSTIC: dict[type[Diagnostic], str] = {
    diagnostics.AmbiguousDate: "date_order",
    diagnostics.AmbiguousNumber: "decimal",
}
_COLUMN_DIAGNOSTICS = (
    diagnostics.NoTimeColumn,
    diagnostics.NoSubjectColumn,
    diagnostics.UnparsableTime,
    diagnostics.MixedSeries,
)


def needs_user_input(diagnostic: Diagnostic) -> bool:
    """Return whether `diagnostic` reports an ambiguous date, number or unit."""
    return type(diagnostic) in _SETTING_BY_DIAGNOSTIC or isinstance(
        diagnostic, diagnostics.AmbiguousUnit
    )


def build_prompts(
    files: tuple[FileReport, ...], preprocessed: PreprocessedCohort | None, tab: str
) -> list[Any]:
    """Return one prompt per ambiguity, for all files that share it, and one for missing masses."""
    occurrences_by_topic: dict[object, list[tuple[FileReport, Diagnostic]]] = {}
    for file in files:
        for diagnostic in file.diagnostics:
            if needs_user_input(diagnostic) or (
                isinstance(diagnostic, _COLUMN_DIAGNOSTICS) and file.columns
            ):
                topic = (
                    type(diagnostic) if type(diagnostic) in _SETTING_BY_DIAGNOSTIC else diagnostic
                )
                occurrences_by_topic.setdefault(topic, []).append((file, diagnostic))
    prompts = [
        _build_file_prompt(occurrences)
        for occurrences in list(occurrences_by_topic.values())[:_MAX_FILE_PROMPTS]
    ]
    return [*prompts, *_build_mass_prompts(preprocessed, tab)]


def _build_file_prompt(occurrences: list[tuple[FileReport, Diagnostic]]) -> Component:
    (file, diagnostic), other_count = occurrences[0], len(occurrences) - 1
    template = ngettext("{name} and one more file", "{name} and {count:,} more files", other_count)
    if isinstance(diagnostic, diagnostics.AmbiguousUnit):
        buttons = [
            build_button(
                unit,
                "assignSetting",
                "columns",
                diagnostic.column,
                [f"{diagnostic.meaning} ({unit})"],
            )
            for unit in diagnostic.units
        ]
    elif name := _SETTING_BY_DIAGNOSTIC.get(type(diagnostic)):
        labels: dict[str, str] = vars(SETTING_DECLARATIONS[name].domain)["labels"]
        buttons = [
            build_button(_(text), "setSetting", name, value) for value, text in labels.items()
        ]
    else:
        view_options = {"tab": "columns", "file": file.name}
        buttons = [build_button(_("Match the columns"), "setViewOptions", view_options)]
    title = template.format(name=file.name, count=other_count) if other_count else file.name
    return _build_prompt(title, format_message(diagnostic), buttons)


def _build_mass_prompts(preprocessed: PreprocessedCohort | None, tab: str) -> Iterator[Component]:
    for diagnostic in preprocessed.diagnostics if preprocessed else ():
        if isinstance(diagnostic, MassMissing):
            buttons = [build_button(_("Type them in"), "setViewOption", "tab", "subjects")] * (
                tab != "subjects"
            )
            buttons.append(build_button(_("Add a roster"), "chooseRoster"))
            yield _build_prompt(_("Body masses are needed"), format_message(diagnostic), buttons)


def _build_prompt(title: str, message: str, buttons: list[Component]) -> Component:
    text = html.Div([html.Strong(title), html.P(message)])
    return html.Div([text, html.Div(buttons, className="buttons")], className="prompt")
