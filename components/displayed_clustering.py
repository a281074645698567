"""The clustering that a page displays: of the full data, or of a masking experiment."""

from dataclasses import dataclass, replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import CacheMissError, ExecutionContext
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.validation.missingness import cluster_with_masking, compute_masking_agreement
from curvekin.analyses.validation.pipeline import validate_clusters
from curvekin.cohort.errors import InputError
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.elements import build_button, build_error_card
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import describe_masking_result


@dataclass(frozen=True)
class DisplayedClustering:
    """The `full` clustering, and the `displayed` one, which differs in a masking experiment.

    `experiment_summary` describes their agreement, and is empty if no observations are masked.
    """

    preprocessed: PreprocessedCohort
    full: ClusteringResult
    displayed: ClusteringResult
    experiment_summary: str = ""

    @classmethod
    def from_view(
        cls, view: ViewRequest, preprocessed: PreprocessedCohort, context: ExecutionContext
    ) -> DisplayedClustering:
        """Cluster the cohort, and again with masking if the `missing` setting is positive."""
        full, percent = (
            run_clustering(view.spec, context, preprocessed),
            view.spec.settings.missing,
        )
        if not percent:
            return cls(preprocessed, full, full)
        try:
            masked = cluster_with_masking(full, percent, context)
        except InputError as error:
            template = _(
                "With a further {percent}% of the readings removed, the method cannot run, so the "
                "full data are shown. {cause}"
            )
            return cls(
                preprocessed,
                full,
                full,
                template.format(percent=percent, cause=format_message(error.cause)),
            )
        return cls(
            preprocessed,
            full,
            masked,
            describe_masking_result(percent, compute_masking_agreement(full, masked)),
        )


def attach_validation(
    clustering: ClusteringResult,
    region: RegionBuilder,
    view: ViewRequest,
    context: ExecutionContext,
) -> ClusteringResult:
    """Return `clustering` with its validation result.

    If `view.skip_validation` and the result is not cached, mark `region` as pending and return
    `clustering` unchanged.
    """
    if not view.skip_validation:
        return validate_clusters(clustering, context)
    try:
        return validate_clusters(clustering, replace(context, cached_only=True))
    except CacheMissError:
        region.is_validation_pending = True
        return clustering


def build_experiment_banner(region: RegionBuilder, summary: str) -> Component:
    """Return the banner of a masking experiment, which is hidden if `summary` is empty."""
    children: list[Any] = [
        html.Span(_("Experiment"), className="badge weak"),
        html.Span(join_sentences([summary, _("Downloads keep all the readings.")])),
        build_button(_("End it"), "resetSetting", "missing"),
    ]
    return region.register_block("experiment", children if summary else None, "w12 experiment")


def build_clustering_error_card(error: InputError) -> Component:
    """Return a card with the cause of `error` and buttons to recover from it."""
    buttons = (
        build_button(_("Reset all settings"), "resetAllSettings"),
        build_button(_("See the data"), "openPage", "data"),
    )
    return build_error_card(_("No groups yet"), format_message(error.cause), *buttons)
