"""Builds the summary lines that the commands print and that results display."""

from curvekin.analyses.clustering.comparison import PartitionComparison
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.imputation.pipeline import ImputedCohort
from curvekin.analyses.prediction.pipeline import PredictionResult
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.settings.schema import METHOD_LABELS
from curvekin.analyses.validation.missingness import MaskingAgreement
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import (
    append_period,
    join_items,
    join_sentences,
    prepend_title,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text import comparison as comparison_text
from curvekin.reporting.text import imputation as imputation_text
from curvekin.reporting.text import prediction as prediction_text
from curvekin.reporting.text import screening as screening_text
from curvekin.reporting.text import summary, validation

_INDENT = "  "
_MAX_LISTED_PREDICTIONS = 20


def summarize_clustering(
    clustering: ClusteringResult, masking_agreement: MaskingAgreement | None
) -> list[str]:
    """Return the headline, each cluster's size, the exclusions and the masking result."""
    cohort = clustering.problem.cohort
    headline = append_period(summary.format_headline(clustering))
    lines = [join_sentences([headline, validation.summarize_validation(clustering).sentence])]
    for name, size in zip(summary.format_cluster_names(clustering), clustering.sizes, strict=True):
        lines.append(_INDENT + prepend_title(name, summary.format_subject_count(cohort, size)))
    if clustering.excluded:
        subjects = summary.format_subject_count(cohort, len(clustering.excluded))
        template = _("Set aside: {subjects}; groups.csv says why")
        lines.append(_INDENT + template.format(subjects=subjects))
    if clustering.zongqi:
        lines.append(format_message(clustering.zongqi.diagnostic))
    if masking_agreement:
        percent = clustering.settings.missing
        lines.append(summary.describe_masking_result(percent, masking_agreement))
    return lines


def summarize_prediction(prediction: PredictionResult, clustering: ClusteringResult) -> list[str]:
    """Return the headline and, for a small number of new subjects, a line for each."""
    headline = append_period(prediction_text.format_prediction_headline(prediction))
    lines = [join_sentences([headline, prediction_text.describe_unassigned_subjects(prediction)])]
    if len(prediction.predictions) <= _MAX_LISTED_PREDICTIONS:
        cluster_names = summary.format_cluster_names(clustering)
        for subject_prediction in prediction.predictions:
            description = prediction_text.describe_prediction(subject_prediction, cluster_names)
            lines.append(_INDENT + prepend_title(subject_prediction.subject, description))
    return lines


def summarize_comparison(comparison: PartitionComparison, method: str) -> list[str]:
    """Return the agreement with the clusters that `method` gives at the same K."""
    title = _("Against “{method}” at the same K").format(method=_(METHOD_LABELS[method]))
    sentences = [
        append_period(comparison_text.format_comparison_headline(comparison)),
        comparison_text.describe_agreement(comparison.adjusted_rand_index),
        comparison_text.describe_unmatched_subjects(comparison),
    ]
    return [prepend_title(title, join_sentences(sentences))]


def summarize_imputation(imputed: ImputedCohort) -> list[str]:
    """Return the number of imputed values and the reason for the imputer."""
    headline = append_period(imputation_text.format_imputation_headline(imputed))
    reason = imputation_text.explain_imputer_selection(imputed.imputation)
    return [join_sentences([headline, reason])]


def summarize_screening(squad: SquadScreening) -> list[str]:
    """Return the headline and the flags of each flagged test."""
    headline = append_period(screening_text.format_squad_headline(squad))
    lines = [join_sentences([headline, _(screening_text.VO2PEAK_METHOD)])]
    for screening in squad.screenings.values():
        if titles := join_items(map(screening_text.format_flag_title, screening.flags)):
            lines.append(_INDENT + prepend_title(screening.subject, titles))
    return lines
