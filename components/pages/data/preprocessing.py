"""Preprocessing on the Data page: time window, bin width and missingness limit."""

from typing import Any

from dash.development.base_component import Component

from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.settings.schema import get_setting_names
from curvekin.cohort.cpet.curves import BIN_SECONDS
from curvekin.cohort.model import Cohort, TimeKind
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control
from curvekin.components.widgets.elements import build_card, build_diagnostic_list
from curvekin.reporting.figures.missingness import MAX_ROWS, plot_missingness_heatmap
from curvekin.reporting.i18n.punctuation import get_sentence_separator
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_subject_count


def build_preprocessing_controls(
    region: RegionBuilder, view: ViewRequest, cohort: Cohort
) -> list[Component]:
    """Return the preprocessing controls, with hints in the units of the cohort's time axis."""
    if cohort.is_exercise_test:
        time_hint, unit_hint = _("Seconds since the start of exercise."), _("In seconds.")
    elif cohort.time_axis.kind is TimeKind.NUMBER:
        time_hint = unit_hint = _("In the time column’s own unit.")
    else:
        time_hint, unit_hint = _("A time of day such as 13:00, on any date."), _("In minutes.")
    control_options: dict[str, dict[str, Any]] = {
        "start": {"hint": time_hint, "placeholder": _("The first reading")},
        "end": {"placeholder": _("The last reading")},
        "bin_width": {
            "hint": unit_hint,
            "placeholder": str(BIN_SECONDS) if cohort.is_exercise_test else _("No bins"),
        },
    }
    settings, initial = view.spec.settings, view.spec.initial_settings
    return [
        build_setting_control(
            region, name, settings, settings, initial=initial, **control_options.get(name, {})
        )
        for name in get_setting_names(Stage.PREPROCESSING)
        if name != "align" or cohort.time_axis.kind is TimeKind.DATE
    ]


def build_preprocessing_card(
    region: RegionBuilder, view: ViewRequest, preprocessed: PreprocessedCohort
) -> Component:
    """Return the missingness heatmap of the preprocessed cohort, with its diagnostics."""
    cohort, excluded_count = preprocessed.cohort, len(preprocessed.excluded)
    if excluded_count:
        template = _(
            "{kept:,} of {subjects} remain, with {missing:.0%} of their readings missing. Dark "
            "cells are readings, and orange rows are set aside."
        )
    elif cohort.is_exercise_test:
        template = _("{subjects}, one in each row, dark for as long as its exercise was measured.")
    else:
        template = _("{subjects}, with {missing:.0%} of the times unread. Dark cells are readings.")
    hint = template.format(
        kept=len(cohort.subjects) - excluded_count,
        subjects=format_subject_count(cohort, len(cohort.subjects)),
        missing=preprocessed.missing_fraction,
    )
    if len(cohort.subjects) > MAX_ROWS:
        hint += get_sentence_separator() + _("A spread of {count} is shown.").format(count=MAX_ROWS)
    hint += get_sentence_separator() + _("Click a row to select its subject.")
    if view.spec.settings.use_filled:
        hint += get_sentence_separator() + _(
            "The empty cells are filled in before grouping, as set on the Gaps page."
        )
    return build_card(
        _("Ready for grouping"),
        region.register_block("preprocessing hint", hint),
        region.register_chart(
            "missing-map",
            plot_missingness_heatmap(preprocessed, view.get_option("selected", cohort.subjects)),
        ),
        region.register_block(
            "preprocessing diagnostics", build_diagnostic_list(preprocessed.diagnostics)
        ),
    )
