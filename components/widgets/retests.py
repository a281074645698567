"""Card of the changes between an athlete's consecutive tests, relative to day-to-day noise."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.screening.ranking import RetestChange, compute_retest_changes
from curvekin.components.widgets.elements import build_button, build_card, build_html_table
from curvekin.reporting.i18n.punctuation import append_unit, join_clauses
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.screening import (
    format_measure_label,
    format_measure_unit,
    format_measure_value,
)


def build_retests_card(squad: SquadScreening, series: Iterable[tuple[str, ...]]) -> Component:
    """Return one row per consecutive pair of tests. Each of `series` is one athlete's, in order."""
    unit = (
        "ml_kg_min"
        if any("vo2peak_ml_kg_min" in screening.values for screening in squad.screenings.values())
        else "ml_min"
    )
    measures = [f"{name}_{unit}" for name in ("vo2peak", "vt1", "vt2")]
    rows = []
    for before, after in (pair for tests in series for pair in pairwise(tests)):
        changes = {
            change.measure: change
            for change in compute_retest_changes(squad.screenings[before], squad.screenings[after])
        }
        first, second = (
            build_button(name, "openSubject", name, class_name="link") for name in (before, after)
        )
        rows.append(
            [[first, " → ", second], *(_render_change(changes.get(name)) for name in measures)]
        )
    headings = [
        append_unit(format_measure_label(name), format_measure_unit(name)) for name in measures
    ]
    hint = _(
        "From day to day VO₂peak varies by about 5%, and thresholds by about 10%. Tests are in "
        "order of date, or of name if a date is missing."
    )
    return build_card(_("Retests"), hint, build_html_table([_("Tests"), *headings], rows))


def _render_change(change: RetestChange | None) -> Any:
    if change is None:
        return html.Span(_("Not sound in both"), className="hint")
    before, after = (
        format_measure_value(change.measure, value) for value in (change.before, change.after)
    )
    label, class_name = _("within noise"), "unclear"
    if change.exceeds_noise:
        label, class_name = (
            (_("higher"), "fits") if change.relative_change > 0 else (_("lower"), "contrary")
        )
    description = html.Span(
        join_clauses((f"{change.relative_change:+.1%}", label)), className=f"finding {class_name}"
    )
    return [f"{before} → {after} ", description]
