"""The report's header content: caveats, one summary card per cluster, and the data size."""

from dataclasses import dataclass

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text import summary
from curvekin.reporting.text.profiles import describe_clusters
from curvekin.reporting.text.validation import describe_stability


@dataclass(frozen=True)
class ClusterCard:
    """The formatted summary of one cluster."""

    name: str
    color: str
    size: str
    stability: str
    sentences: list[str]


def list_caveats(bundle: ExportBundle) -> list[str]:
    """Return notices about simulated, pseudonymized, imputed or omitted data."""
    conditions = {
        _("These data are simulated."): bundle.is_simulated,
        _("Names are replaced by codes."): bundle.is_pseudonymized,
        _("These groups are of the filled data."): bundle.requested_settings.use_filled,
    }
    sentences = [sentence for sentence, applies in conditions.items() if applies]
    return [*sentences, *bundle.omissions.format_messages()]


def build_cluster_cards(clustering: ClusteringResult) -> list[ClusterCard]:
    """Return a summary card for each cluster."""
    return [
        ClusterCard(
            name,
            get_cluster_color(cluster),
            summary.format_subject_count(clustering.problem.cohort, clustering.sizes[cluster]),
            describe_stability(clustering, cluster),
            sentences,
        )
        for cluster, (name, sentences) in enumerate(
            zip(
                summary.format_cluster_names(clustering), describe_clusters(clustering), strict=True
            )
        )
    ]


def describe_data_size(bundle: ExportBundle) -> list[str]:
    """Return sentences with the subject count, observation count and missing fraction."""
    cohort = bundle.cohort
    sentences = [
        _("The data hold {subjects}, with {readings:,} readings after preparation.").format(
            subjects=summary.format_subject_count(cohort, len(cohort.subjects)),
            readings=np.isfinite(cohort.values).sum(),
        )
    ]
    # Exercise tests differ in duration, which does not count as missing data.
    if not cohort.is_exercise_test and bundle.missing_fraction >= 0.005:
        template = _("{share:.0%} of the indicators’ readings are missing.")
        sentences.append(template.format(share=bundle.missing_fraction))
    return sentences
