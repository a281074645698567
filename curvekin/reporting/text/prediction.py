"""Text and export table for the cluster predictions of new subjects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.prediction.diagnostics import AtypicalForCluster
from curvekin.analyses.prediction.pipeline import (
    PredictionResult,
    PredictionStatus,
    SubjectPrediction,
)
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.reporting.text.summary import format_cluster_names

_HIGH_PROBABILITY, _MODERATE_PROBABILITY = 0.9, 0.7
_STATUS_LABELS = {
    PredictionStatus.NOVEL: N_("Like none of them"),
    PredictionStatus.UNASSIGNED: N_("Not placed"),
}


@dataclass(frozen=True)
class PredictionSummary:
    """The formatted prediction for one subject.

    `other` names the second-nearest cluster, or the nearest for a subject that has no cluster.
    """

    group: str
    confidence: str
    other: str
    diagnostics: str


def format_probability(probability: float) -> str:
    """Format a probability as a percentage, avoiding 0% and 100%, which imply certainty."""
    return (
        ">99%" if probability >= 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"
    )


def format_prediction_headline(prediction: PredictionResult) -> str:
    """Return a headline with the number of new subjects that were assigned to a cluster."""
    count, total = prediction.count_subjects(PredictionStatus.ASSIGNED), len(prediction.predictions)
    if total == 1:
        return _("The new subject is placed") if count else _("The new subject is not placed")
    if count == total:
        return _("All {total:,} new subjects are placed").format(total=total)
    return ngettext(
        "One of {total:,} new subjects is placed",
        "{count:,} of {total:,} new subjects are placed",
        count,
    ).format(count=count, total=total)


def describe_unassigned_subjects(prediction: PredictionResult) -> str:
    """Report the numbers of novel and of unassignable subjects, omitting zero counts."""
    novel_count, unassigned_count = (
        prediction.count_subjects(PredictionStatus.NOVEL),
        prediction.count_subjects(PredictionStatus.UNASSIGNED),
    )
    novel_template = ngettext(
        "One is like none of the groups.", "{count:,} are like none of the groups.", novel_count
    )
    unassigned_template = ngettext(
        "One cannot be compared.", "{count:,} cannot be compared.", unassigned_count
    )
    return join_sentences(
        sentence.format(count=count)
        for sentence, count in (
            (novel_template, novel_count),
            (unassigned_template, unassigned_count),
        )
        if count
    )


def summarize_prediction(
    prediction: SubjectPrediction, cluster_names: list[str]
) -> PredictionSummary:
    """Format one subject's cluster, confidence, alternative cluster and diagnostics."""
    diagnostics_text = join_sentences(map(format_message, prediction.diagnostics))
    if prediction.cluster is None:
        nearest = cluster_names[prediction.ranked_clusters[0]] if prediction.ranked_clusters else ""
        return PredictionSummary(
            _(_STATUS_LABELS[prediction.status]), "", nearest, diagnostics_text
        )
    if len(cluster_names) == 1:
        return PredictionSummary(cluster_names[0], "", "", diagnostics_text)
    if any(isinstance(diagnostic, AtypicalForCluster) for diagnostic in prediction.diagnostics):
        return PredictionSummary(
            cluster_names[prediction.cluster],
            _("Doubtful"),
            cluster_names[prediction.ranked_clusters[1]],
            diagnostics_text,
        )
    probability = prediction.probabilities[prediction.cluster]
    confidence_template = (
        _("Firm, {share}")
        if probability >= _HIGH_PROBABILITY
        else _("Likely, {share}")
        if probability >= _MODERATE_PROBABILITY
        else _("Borderline, {share}")
    )
    return PredictionSummary(
        cluster_names[prediction.cluster],
        confidence_template.format(share=format_probability(probability)),
        cluster_names[prediction.ranked_clusters[1]],
        diagnostics_text,
    )


def describe_prediction(prediction: SubjectPrediction, cluster_names: list[str]) -> str:
    """Describe one subject's prediction and diagnostics in sentences."""
    summary = summarize_prediction(prediction, cluster_names)
    if prediction.status is PredictionStatus.UNASSIGNED:
        sentence = _("It cannot be compared with the groups.")
    elif prediction.status is PredictionStatus.NOVEL:
        sentence = _("It is like none of the groups. The nearest is “{other}”.")
    elif summary.other:
        sentence = _("It belongs with “{group}”. The next nearest is “{other}”.")
    else:
        sentence = _("It is like the members of “{group}”.")
    return join_sentences([sentence.format(**vars(summary)), summary.diagnostics])


def build_prediction_table(
    prediction: PredictionResult, clustering: ClusteringResult
) -> pd.DataFrame:
    """Build the export table with a row per new subject, and clusters numbered from 1."""
    names = format_cluster_names(clustering)

    def get_cluster_number(subject_prediction: SubjectPrediction, rank: int) -> int | None:
        return (
            subject_prediction.ranked_clusters[rank] + 1
            if rank < len(subject_prediction.ranked_clusters)
            else None
        )

    rows = [
        {
            "subject": subject_prediction.subject,
            "outcome": subject_prediction.status.value,
            "group": None if subject_prediction.cluster is None else subject_prediction.cluster + 1,
            "group_name": ""
            if subject_prediction.cluster is None
            else names[subject_prediction.cluster],
            "probability": np.nan
            if subject_prediction.cluster is None
            else round(subject_prediction.probabilities[subject_prediction.cluster], 4),
            "nearest_group": get_cluster_number(subject_prediction, 0),
            "next_group": get_cluster_number(subject_prediction, 1),
            "strangeness": round(float(subject_prediction.novelty_score), 3),
            "reason": join_sentences(map(format_message, subject_prediction.diagnostics)),
        }
        for subject_prediction in prediction.predictions
    ]
    integer_dtypes = dict.fromkeys(("group", "nearest_group", "next_group"), "Int64")
    return pd.DataFrame(rows).astype(integer_dtypes)
