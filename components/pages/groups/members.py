"""Table of each subject's cluster, confidence and attributes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE
from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_button, build_card
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message, measure_text_width
from curvekin.reporting.i18n.punctuation import get_sentence_separator
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_cluster_names, format_level_label

_MAX_ROWS = 2_000
_MAX_ATTRIBUTES = 8
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,8})(\.\d{1,6})?)?")


def build_members_card(
    region: RegionBuilder, clustering: ClusteringResult, selected: str | None
) -> Component:
    """Return the member table, with buttons that act on the `selected` subject."""
    cohort = clustering.problem.cohort
    attributes = [
        str(name)
        for name in cohort.attributes
        if name not in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
    ][:_MAX_ATTRIBUTES]
    numeric_column = {"type": "rightAligned"}
    columns: list[dict[str, Any]] = [
        {"field": "id", "headerName": _("Subject"), "minWidth": 110},
        {
            "field": "group",
            "headerName": _("Group"),
            "minWidth": max(110, 24 + _compute_column_width(*format_cluster_names(clustering))),
            "cellRenderer": "GroupCell",
        },
        {
            "field": "level",
            "headerName": format_level_label(clustering),
            "flex": 2,
            "minWidth": max(130, _compute_column_width(format_level_label(clustering))),
            **numeric_column,
        },
        {
            "field": "confidence",
            "headerName": _("Confidence (%)"),
            "minWidth": 135,
            "headerTooltip": _(
                "How often the subject stays in its group when the cohort is resampled."
            ),
            **numeric_column,
        },
        *(
            {
                "field": f"a{position}",
                "headerName": translate_data_term(name),
                "minWidth": _compute_column_width(
                    translate_data_term(name), *cohort.attributes[name].tolist()[:50]
                ),
            }
            for position, name in enumerate(attributes)
        ),
        {
            "field": "reason",
            "headerName": _("Why set aside"),
            "flex": 2,
            "minWidth": 130,
            "tooltipField": "reason",
        },
    ]
    hint = _("Click a row to highlight that subject in every chart.")
    if len(cohort.subjects) > _MAX_ROWS:
        hint += get_sentence_separator() + _(
            "The first {count:,} are listed; the download has all."
        ).format(count=_MAX_ROWS)
    table = region.register_table(
        "members", columns, _build_rows(clustering, attributes, selected), len(cohort.subjects)
    )
    return build_card(
        _("Members"),
        hint,
        table,
        header_extra=region.register_block(
            "selection actions", _build_selection_actions(clustering, selected)
        ),
    )


def _compute_column_width(*texts: str) -> int:
    return min(200, 34 + 7 * max(map(measure_text_width, texts)))


def _build_rows(
    clustering: ClusteringResult, attributes: list[str], selected: str | None
) -> list[dict[str, Any]]:
    cohort, levels = clustering.problem.cohort, clustering.problem.levels
    labels, confidences = np.full(len(levels), clustering.k), np.full(len(levels), np.nan)
    labels[clustering.members] = clustering.labels
    if clustering.validation:
        confidences[clustering.members] = clustering.validation.confidence
    order = np.lexsort((-levels[:_MAX_ROWS], labels[:_MAX_ROWS]))
    columns = {
        f"a{position}": _to_sortable_values(
            list(map(translate_data_term, cohort.attributes[name].tolist()[:_MAX_ROWS]))
        )
        for position, name in enumerate(attributes)
    }
    rows, names = [], format_cluster_names(clustering)
    for index in order.tolist():
        subject, label = cohort.subjects[index], int(labels[index])
        is_member = label < clustering.k
        rows.append(
            {
                "id": subject,
                "group": names[label] if is_member else _("Set aside"),
                "color": get_cluster_color(label) if is_member else "transparent",
                "level": None if np.isnan(levels[index]) else float(f"{levels[index]:.3g}"),
                "confidence": None
                if np.isnan(confidences[index])
                else round(100 * confidences[index]),
                "reason": "" if is_member else format_message(clustering.excluded[subject]),
                "selected": subject == selected,
                **{field: cells[index] for field, cells in columns.items()},
            }
        )
    return rows


def _to_sortable_values(texts: list[str]) -> Sequence[str | float | None]:
    """Convert a column of plain numbers to floats. An id such as `007` stays text."""
    if all(_PLAIN_NUMBER.fullmatch(text) for text in texts):
        return [float(text) if text else None for text in texts]
    return texts


def _build_selection_actions(clustering: ClusteringResult, selected: str | None) -> Any:
    if selected is None or selected not in clustering.problem.cohort.subjects:
        return None
    if selected in clustering.excluded:
        correction_button = build_button(_("Put back"), "correctSubject", selected, "put_back")
    else:
        correction_button = build_button(_("Set aside"), "correctSubject", selected, "set_aside")
    subject_link = build_button(_("Look closer"), "openPage", "subject")
    return html.Div([html.Strong(selected), subject_link, correction_button], className="buttons")
