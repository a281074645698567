"""Controls that correct an exercise test's thresholds, exercise phase and body mass."""

import json
import math
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from curvekin.analyses.screening.measures import THRESHOLDS
from curvekin.analyses.screening.result import ScreeningResult, ThresholdStatus
from curvekin.analyses.spec import AnalysisSpec, CorrectionAction
from curvekin.cohort.cpet.recording import Recording
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, MASS_ATTRIBUTE
from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_button
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.screening import PHASE_SOURCE_LABELS, THRESHOLD_STATUS_LABELS


def make_edit_control_name(action: CorrectionAction, subject: str, attribute: str) -> str:
    """Return the name of a control whose value `assets/controls.js` submits as a correction."""
    return "edit " + json.dumps([action, subject, attribute])


def build_athlete_controls(
    region: RegionBuilder, spec: AnalysisSpec, recording: Recording, screening: ScreeningResult
) -> list[Component]:
    """Return a slider for each threshold and phase boundary, and an input for the body mass."""

    def build_field(
        title: str,
        action: CorrectionAction,
        attribute: str,
        widget: Component,
        value: Any,
        caption: Any,
    ) -> Component:
        name = make_edit_control_name(action, screening.subject, attribute)
        if caption is None:
            reset = build_button(
                _("Reset"),
                "resetCorrection",
                action,
                screening.subject,
                attribute,
                class_name="link",
            )
            caption = [_("Your choice."), " ", reset]
        children = (
            region.register_component("control", name, widget, value),
            region.register_block(f"hint {attribute}", caption, "hint"),
        )
        return html.Fieldset([html.Legend(title), *children], className="field")

    def build_time_slider() -> Component:
        first = math.floor(recording.times[0])
        return dcc.Slider(first, max(math.ceil(recording.times[-1]), first + 1), 1, marks=None)

    def is_overridden(attribute: str) -> bool:
        return bool(spec.attribute_overrides.get((screening.subject, attribute)))

    fields, phase = [], screening.phase
    for name, estimate in screening.thresholds.items():
        caption: str | None = _("{status}. Drag to place it yourself.").format(
            status=_(THRESHOLD_STATUS_LABELS[estimate.status])
        )
        threshold_time = round(
            phase.start if estimate.status is ThresholdStatus.NOT_FOUND else estimate.time
        )
        title = _("{threshold} at, s").format(threshold=_(THRESHOLDS[name]))
        caption = None if estimate.status is ThresholdStatus.MANUAL else caption
        fields.append(
            build_field(
                title,
                CorrectionAction.MOVE_THRESHOLD,
                name,
                build_time_slider(),
                threshold_time,
                caption,
            )
        )
    for title, attribute, time, source in (
        (_("Exercise starts, s"), EXERCISE_START_ATTRIBUTE, phase.start, phase.start_source),
        (_("Exercise ends, s"), EXERCISE_END_ATTRIBUTE, phase.end, phase.end_source),
    ):
        caption = None if is_overridden(attribute) else _(PHASE_SOURCE_LABELS[source])
        fields.append(
            build_field(
                title,
                CorrectionAction.SET_ATTRIBUTE,
                attribute,
                build_time_slider(),
                round(time),
                caption,
            )
        )
    mass = screening.person.mass
    # A number input would discard a decimal comma before the server could parse it.
    mass_input = dcc.Input(type="text", debounce=True)
    caption = _("From the file or the roster.") if mass > 0 else _("Needed for values per kg.")
    value = f"{round(mass, 1):g}" if mass > 0 else ""
    caption = None if is_overridden(MASS_ATTRIBUTE) else caption
    return [
        *fields,
        build_field(
            _("Body mass, kg"),
            CorrectionAction.SET_ATTRIBUTE,
            MASS_ATTRIBUTE,
            mass_input,
            value,
            caption,
        ),
    ]
