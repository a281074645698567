"""Tab that predicts the clusters of new subjects from the fitted model."""

from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.prediction.pipeline import (
    PredictionResult,
    PredictionStatus,
    SubjectPrediction,
    predict_new_subjects,
)
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.diagnostics.reading import FileRejected, InvalidAttributeValue
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import MASS_ATTRIBUTE
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.rendering import WRAPPED_COLUMN, RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.cluster_elements import (
    build_cluster_swatches,
    build_probability_bars,
)
from curvekin.components.widgets.elements import (
    build_button,
    build_diagnostic_list,
    build_error_card,
)
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.figures.subject import plot_new_subject
from curvekin.reporting.i18n.formatting import format_message, measure_text_width
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.prediction import (
    describe_prediction,
    describe_unassigned_subjects,
    format_prediction_headline,
    summarize_prediction,
)
from curvekin.reporting.text.summary import format_cluster_names

_MAX_LISTED_FILES = 40
# While an element has this attribute, dropped files are added to `spec.newcomers`.
_DROP_TARGET_ATTRIBUTES: dict[str, Any] = {"data-drop-target": "newcomers"}


def render_prediction_tab(
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    context: ExecutionContext,
) -> None:
    """Add the drop zone for new files and, if there are any, their predictions."""
    spec, clustering = view.spec, clusterings.full
    region.children.append(_build_drop_zone(compact=bool(spec.newcomers)))
    if not spec.newcomers:
        return
    try:
        result = predict_new_subjects(spec, clusterings.preprocessed, clustering, context)
    except InputError as error:
        title = _("The new files cannot be placed")
        region.children.append(
            build_error_card(title, format_message(error.cause), _build_remove_all_button())
        )
        return
    subjects = result.new_subjects.cohort.subjects
    default_subject = next(
        (prediction.subject for prediction in result.predictions if prediction.ranked_clusters),
        subjects[0],
    )
    selected = result.predictions[
        subjects.index(view.get_option("newcomer", subjects, default_subject))
    ]
    region.children += [
        _build_predictions_card(region, spec, clustering, result, selected),
        _build_curves_card(region, view, clustering, result, selected),
    ]


def _build_drop_zone(*, compact: bool) -> Component:
    hint = _(
        "They are read and prepared just as the cohort was. Each is held against the groups on its "
        "own, and the groups do not move."
    )
    buttons = [
        build_button(
            _("Choose new files"),
            "chooseNewSubjects",
            False,
            class_name="" if compact else "primary",
        ),
        build_button(_("Choose a folder"), "chooseNewSubjects", True),
    ]
    return html.Div(
        [
            html.Div(className="drop-icon"),
            html.Strong(_("Drop new subjects’ files here")),
            html.Span(hint),
            html.Div(buttons, className="buttons"),
        ],
        className="drop-zone w12 new-subjects" + " inline" * compact,
        **_DROP_TARGET_ATTRIBUTES,
    )


def _build_remove_all_button() -> Component:
    return build_button(_("Remove the new files"), "removeNewSubjects")


def _build_predictions_card(
    region: RegionBuilder,
    spec: AnalysisSpec,
    clustering: ClusteringResult,
    prediction: PredictionResult,
    selected: SubjectPrediction,
) -> Component:
    masses, names = prediction.new_subjects.masses, format_cluster_names(clustering)
    hints = [describe_unassigned_subjects(prediction), _("Click a row to see its curves.")]
    if masses is not None and np.isnan(masses).any():
        hints.append(_("Type a missing body mass into the table, or drop a roster here."))
    headline = html.Div(
        [html.H1(format_prediction_headline(prediction)), html.P(join_sentences(hints))]
    )
    buttons = [
        _build_remove_all_button(),
        build_button(_("Download"), "downloadFile", "placed.csv", class_name="primary"),
    ]
    caveat = _(
        "“How sure” takes the groups as given. The Groups tab says how far they can be trusted."
    )
    warnings = [
        diagnostic
        for diagnostic in prediction.new_subjects.diagnostics
        if isinstance(diagnostic, FileRejected | InvalidAttributeValue)
    ]
    other_diagnostics = [
        diagnostic
        for diagnostic in prediction.new_subjects.diagnostics
        if diagnostic not in warnings
    ]
    return html.Section(
        [
            html.Header(
                [
                    region.register_block("prediction headline", headline),
                    html.Div(buttons, className="toolbar"),
                ]
            ),
            region.register_block(
                "rejected files", [build_diagnostic_list(warnings)] if warnings else None, "notices"
            ),
            region.register_table(
                "predictions",
                _build_column_definitions(prediction, names),
                _build_rows(prediction, names, selected),
                sum(
                    1 + len(subject_prediction.diagnostics)
                    for subject_prediction in prediction.predictions
                ),
            ),
            html.P(caveat, className="hint"),
            html.Details(
                [
                    html.Summary(_("The new files, and notes on them")),
                    region.register_block(
                        "new files",
                        [_build_file_list(spec), build_diagnostic_list(other_diagnostics)],
                    ),
                ]
            ),
        ],
        className="card w12 summary predictions",
    )


def _build_file_list(spec: AnalysisSpec) -> Component:
    items = [
        html.Li(
            [
                upload.name,
                " ",
                build_button(_("Remove"), "removeNewSubjects", index, class_name="link"),
            ]
        )
        for index, upload in enumerate(
            spec.newcomers[-_MAX_LISTED_FILES:], max(len(spec.newcomers) - _MAX_LISTED_FILES, 0)
        )
    ]
    if omitted_count := len(spec.newcomers) - len(items):
        items.append(html.Li(_("and {count:,} more").format(count=omitted_count)))
    return html.Ul(items, className="diagnostics")


def _build_column_definitions(
    prediction: PredictionResult, cluster_names: list[str]
) -> list[dict[str, Any]]:
    width = min(220, 58 + 7 * max(map(measure_text_width, cluster_names)))
    mass_column = {
        "field": "mass",
        "colId": f"type {MASS_ATTRIBUTE}",
        "headerName": _("Mass, kg"),
        "editable": True,
        "cellClass": "editable",
        "flex": 0,
        "width": 96,
    }
    return [
        {"field": "id", "headerName": _("Subject"), "minWidth": 100},
        *([] if prediction.new_subjects.masses is None else [mass_column]),
        {
            "field": "group",
            "headerName": _("Group"),
            "cellRenderer": "GroupCell",
            "minWidth": max(width, 155),
        },
        {
            "field": "confidence",
            "headerName": _("How sure"),
            "minWidth": 130,
        },
        {
            "field": "diagnostics",
            "headerName": _("Remarks"),
            "flex": 3,
            "minWidth": 270,
            **WRAPPED_COLUMN,
        },
        {"field": "other", "headerName": _("Next nearest"), "minWidth": max(width - 15, 115)},
    ]


def _build_rows(
    prediction: PredictionResult, cluster_names: list[str], selected: SubjectPrediction
) -> list[dict[str, Any]]:
    """Return one row per new subject, with unassigned subjects first."""
    masses = prediction.new_subjects.masses
    return [
        {
            "id": subject_prediction.subject,
            "mass": "" if masses is None or np.isnan(masses[index]) else f"{masses[index]:.4g}",
            "color": "transparent"
            if subject_prediction.cluster is None
            else get_cluster_color(subject_prediction.cluster),
            "selected": subject_prediction is selected,
            "rejected": subject_prediction.status is not PredictionStatus.ASSIGNED
            and subject_prediction is not selected,
            **vars(summarize_prediction(subject_prediction, cluster_names)),
        }
        for index, subject_prediction in sorted(
            enumerate(prediction.predictions), key=lambda pair: pair[1].cluster is not None
        )
    ]


def _build_curves_card(
    region: RegionBuilder,
    view: ViewRequest,
    clustering: ClusteringResult,
    prediction: PredictionResult,
    selected: SubjectPrediction,
) -> Component:
    names = format_cluster_names(clustering)
    headline = html.Div([html.H2(selected.subject), html.P(describe_prediction(selected, names))])
    hint = _("Black is the new subject. Bands hold the middle half of each group.")
    legend = [*build_cluster_swatches(names), html.Span(hint)]
    figure = plot_new_subject(
        clustering, prediction.new_subjects.cohort, selected.subject, view.chart_columns
    )
    bars = (
        [build_probability_bars(names, selected.probabilities)]
        if selected.cluster is not None and clustering.k > 1
        else []
    )
    return html.Section(
        [
            region.register_block("prediction summary", [headline, *bars], "overview"),
            region.register_block("prediction legend", legend, "chart-legend hint"),
            region.register_chart("newcomer curves", figure, selects_subject=False),
        ],
        className="card w12 prediction-detail",
    )
