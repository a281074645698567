"""Summary card of the Groups page: headline, one tile per cluster, and exclusion notices."""

from itertools import cycle
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses import diagnostics, model_diagnostics
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.corrections import cluster_naming
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.cohort.diagnostics.preprocessing import MostlyMissing
from curvekin.cohort.diagnostics.reading import FileRejected, SubjectsFilteredOut
from curvekin.cohort.model import make_natural_sort_key
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_view_dropdown
from curvekin.components.widgets.elements import build_button, build_diagnostic_list, build_swatch
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import (
    get_sentence_separator,
    join_clauses,
    join_sentences,
    prepend_title,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text import summary, validation

_MAX_LISTED_EXCLUSIONS = 3
_IRREVERSIBLE_EXCLUSIONS = (
    diagnostics.TooFewObservations,
    diagnostics.IncompleteSubject,
    diagnostics.UnsolvableSubject,
)
_HEADLINE_DIAGNOSTICS = (
    diagnostics.SparseSelectedForMissingness,
    diagnostics.SparseSelectedForFewObservations,
    diagnostics.SparseSelectedForSpacing,
    diagnostics.SparseSelectedForSize,
    diagnostics.RobustSelected,
    diagnostics.CollinearVariablesDropped,
    diagnostics.OutliersReplaced,
    diagnostics.OutliersKept,
    diagnostics.TooShortForTrends,
    diagnostics.TooFewForMcd,
    diagnostics.PooledAtSomeTimes,
    diagnostics.PooledForSomeSubjects,
    diagnostics.MissingValuesImputed,
    diagnostics.SingleClusterFitsBest,
    diagnostics.EmptyClusters,
    diagnostics.ExtremeExtrapolation,
    diagnostics.ZongqiNeedsThreeClusters,
    diagnostics.ZongqiNeedsVitals,
    diagnostics.ZongqiOverridesK,
    model_diagnostics.ZongqiPoorlySupported,
)
_COMPOSITION_COLORS = ("#2f4858", "#b9c7d2", "#6f8797", "#dfe6eb", "#4f6878", "#94a7b5")


def build_summary_card(
    region: RegionBuilder, view: ViewRequest, clusterings: DisplayedClustering
) -> Component:
    """Return the summary card of the displayed clustering."""
    clustering, preprocessed = clusterings.displayed, clusterings.preprocessed
    cohort = clustering.problem.cohort
    categories = {name: translate_data_term(name) for name in cohort.get_attribute_categories()}
    attribute = view.get_option("mix", categories, summary.select_composition_attribute(cohort))
    toolbar = [build_button(_("Download groups"), "downloadFile", "groups.csv")]
    if len(categories) > 1:
        toolbar.insert(0, build_view_dropdown(region, "mix", _("Mix of"), categories, attribute))
    diagnostic_list = region.register_block(
        "diagnostics", build_diagnostic_list(clusterings.full.diagnostics)
    )
    return html.Section(
        [
            html.Header(
                [
                    region.register_block(
                        "headline", _build_headline(clustering, clusterings.full)
                    ),
                    html.Div(toolbar, className="toolbar"),
                ]
            ),
            region.register_block("tiles", _build_cluster_tiles(clustering, attribute), "tiles"),
            region.register_block(
                "exclusions", _build_exclusion_notices(clustering, preprocessed), "notices"
            ),
            html.Details([html.Summary(_("How these groups were found")), diagnostic_list]),
        ],
        className="card w12 summary",
    )


def _build_headline(clustering: ClusteringResult, full_clustering: ClusteringResult) -> list[Any]:
    validation_summary = validation.summarize_validation(clustering)
    badge = html.Span(
        validation_summary.title, className=f"badge {clustering.structure or 'pending'}"
    )
    caveats = [
        format_message(diagnostic)
        for diagnostic in full_clustering.diagnostics
        if isinstance(diagnostic, _HEADLINE_DIAGNOSTICS)
    ]
    description = join_sentences([validation_summary.sentence, *caveats])
    return [html.H1([summary.format_headline(clustering), badge]), html.P(description)]


def _build_cluster_tiles(clustering: ClusteringResult, attribute: str | None) -> list[Any]:
    compositions = (
        summary.count_attribute_values(clustering, attribute) if attribute else [{}] * clustering.k
    )
    level_name, buttons, tiles = (
        summary.format_level_label(clustering),
        _build_rename_buttons(clustering),
        [],
    )
    for cluster, (level, level_range) in enumerate(summary.format_cluster_levels(clustering)):
        size = summary.format_subject_count(clustering.problem.cohort, clustering.sizes[cluster])
        lines = [
            html.H3([buttons[cluster], html.Span(size)]),
            html.Div(
                [
                    html.Strong(level),
                    join_clauses((level_name, level_range)) if level_range else "",
                ],
                className="level",
            ),
        ]
        if compositions[cluster]:
            lines.append(_build_composition_bar(compositions[cluster]))
        lines.append(
            html.Div(
                validation.describe_stability(clustering, cluster),
                className="stability",
                title=_(
                    "From 0 to 1: how much of the group comes back when two thirds of the cohort "
                    "are grouped again."
                ),
            )
        )
        tiles.append(
            html.Div(lines, className="tile", style={"borderColor": get_cluster_color(cluster)})
        )
    return tiles


def _build_rename_buttons(clustering: ClusteringResult) -> list[Component]:
    displayed_names, custom_names, buttons = (
        summary.format_cluster_names(clustering),
        cluster_naming.get_custom_cluster_names(clustering),
        [],
    )
    for cluster, default_name in enumerate(summary.format_default_cluster_names(clustering)):
        dialog_options = {
            "label": _("A name for “{group}”").format(group=default_name),
            "placeholder": default_name,
            "save": _("Save"),
            "cancel": _("Cancel"),
            "maxLength": cluster_naming.MAX_CLUSTER_NAME_LENGTH,
        }
        arguments = (
            dialog_options,
            custom_names[cluster],
            *cluster_naming.build_cluster_reference(clustering, cluster),
        )
        buttons.append(
            build_button(displayed_names[cluster], "renameCluster", *arguments, class_name="rename")
        )
    return buttons


def _build_composition_bar(category_counts: dict[str, int]) -> Component:
    stops, swatches, end = [], [], 0.0
    for color, (category, count) in zip(cycle(_COMPOSITION_COLORS), category_counts.items()):
        start, end = end, end + 100 * count / sum(category_counts.values())
        stops.append(f"{color} {start:.1f}% {end:.1f}%")
        if count:
            swatches.append(build_swatch(prepend_title(category, f"{count:,}"), color))
    style = {"backgroundImage": f"linear-gradient(90deg, {', '.join(stops)})"}
    return html.Div(swatches, className="composition", style=style)


def _build_exclusion_notices(
    clustering: ClusteringResult, preprocessed: PreprocessedCohort
) -> list[Any]:
    excluded = [
        name
        for name, reason in clustering.excluded.items()
        if not isinstance(reason, diagnostics.OutsideSelection)
    ]
    lines = []
    incomplete = [name for name in excluded if isinstance(clustering.excluded[name], MostlyMissing)]
    if len(incomplete) > 1:
        excluded = sorted(set(excluded).difference(incomplete))
        message = _("{subjects} lack over {limit}% of their readings, and are set aside.").format(
            subjects=summary.format_subject_count(preprocessed.cohort, len(incomplete)),
            limit=clustering.settings.max_missing,
        )
        limit_link = build_button(_("Change the limit"), "openPage", "data", class_name="link")
        lines.append(html.P([message, " ", limit_link]))
    for name in sorted(excluded, key=make_natural_sort_key)[:_MAX_LISTED_EXCLUSIONS]:
        reason = clustering.excluded[name]
        message = _("{subject} is set aside. {reason}").format(
            subject=name, reason=format_message(reason)
        )
        include_button = build_button(
            _("Put back"), "correctSubject", name, "put_back", class_name="link"
        )
        if isinstance(reason, diagnostics.ExcludedByUser):
            include_button = build_button(
                _("Put back"), "correctSubject", name, None, class_name="link"
            )
        is_reversible = not isinstance(reason, _IRREVERSIBLE_EXCLUSIONS)
        lines.append(html.P([message, " ", include_button] if is_reversible else message))
    if len(excluded) > _MAX_LISTED_EXCLUSIONS:
        overflow_text = _("{count:,} more are set aside; the member table says why.")
        lines.append(html.P(overflow_text.format(count=len(excluded) - _MAX_LISTED_EXCLUSIONS)))
    for name in sorted(
        clustering.problem.force_included.intersection(clustering.member_names),
        key=make_natural_sort_key,
    ):
        undo = build_button(_("Undo"), "correctSubject", name, None, class_name="link")
        lines.append(html.P([_("{subject} was put back.").format(subject=name), " ", undo]))
    if clustering.settings.use_filled:
        reset_button = build_button(
            _("Use measured values only"), "resetSetting", "use_filled", class_name="link"
        )
        lines.append(html.P([_("These groups are of the filled data."), " ", reset_button]))
    # The scope notice reports excluded subjects and unread files.
    file_diagnostics = [
        diagnostic
        for diagnostic in preprocessed.load_diagnostics
        if not isinstance(diagnostic, SubjectsFilteredOut | FileRejected)
    ]
    if file_diagnostics:
        overflow_text = _("More notes on the files: {count:,}.").format(
            count=len(file_diagnostics) - 1
        )
        data_link = build_button(_("See the Data page"), "openPage", "data", class_name="link")
        lines.append(
            html.P(
                [
                    format_message(file_diagnostics[0]),
                    get_sentence_separator(),
                    overflow_text if len(file_diagnostics) > 1 else "",
                    " ",
                    data_link,
                ]
            )
        )
    return lines
