"""The prediction pipeline: assign new subjects to clusters, and flag novel ones."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from curvekin.algorithms._typing import IntArray
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.containers import compute_observed_span_mask
from curvekin.algorithms.prediction.conditional_mean import impute_conditional_mean
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.loading.pipeline import make_new_subjects_key
from curvekin.analyses.prediction.diagnostics import AtypicalForCluster
from curvekin.analyses.prediction.novelty import explain_novelty, score_new_subjects
from curvekin.analyses.prediction.preprocessing import NewSubjects, preprocess_new_subjects
from curvekin.analyses.prediction.references import select_references
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import N_, Diagnostic
from curvekin.cohort.model import Cohort
from curvekin.cohort.preprocessing.grid import snap_to_grid

_BATCH_SIZE = 200
_MAX_IMPUTATION_REFERENCES = 200


class PredictionStatus(StrEnum):
    """Outcome for one new subject. The values are written to exported files."""

    ASSIGNED = "placed"
    NOVEL = "like_none"
    UNASSIGNED = "not_placed"


@dataclass(frozen=True)
class SubjectPrediction:
    """Prediction for one new subject. `ranked_clusters` starts with the nearest, or is empty.

    `probabilities` are indexed by cluster, and are conditional on membership of some cluster.
    `novelty_score` is above 1 for a novel subject. The first of `diagnostics` explains any status
    other than `ASSIGNED`.
    """

    subject: str
    status: PredictionStatus
    diagnostics: tuple[Diagnostic, ...]
    ranked_clusters: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    novelty_score: float = np.nan

    @property
    def cluster(self) -> int | None:
        """The assigned cluster, or None."""
        return self.ranked_clusters[0] if self.status is PredictionStatus.ASSIGNED else None


@dataclass(frozen=True)
class PredictionResult:
    """`predictions` is in the order of the subjects in `new_subjects.cohort`."""

    new_subjects: NewSubjects
    predictions: tuple[SubjectPrediction, ...]

    def count_subjects(self, status: PredictionStatus) -> int:
        """Count the predictions with `status`."""
        return sum(prediction.status is status for prediction in self.predictions)


def predict_new_subjects(
    spec: AnalysisSpec,
    preprocessed: PreprocessedCohort,
    clustering: ClusteringResult,
    context: ExecutionContext,
) -> PredictionResult:
    """Load, preprocess and assign the new subjects of `spec`, for every interface."""

    def compute_predictions() -> PredictionResult:
        new_subjects = preprocess_new_subjects(spec, preprocessed, clustering, context)
        cohort = new_subjects.cohort
        predictions = {
            subject: SubjectPrediction(subject, PredictionStatus.UNASSIGNED, (reason,))
            for subject, reason in new_subjects.rejected.items()
        }
        pending_indices = np.flatnonzero(
            [subject not in predictions for subject in cohort.subjects]
        )
        for first in range(0, len(pending_indices), _BATCH_SIZE):
            context.progress(N_("Placing new subjects"), first / len(pending_indices))
            batch_mask = np.isin(
                np.arange(len(cohort.subjects)), pending_indices[first : first + _BATCH_SIZE]
            )
            for prediction in predict_clusters(
                clustering, cohort.select_subjects(batch_mask), context
            ):
                combined = (
                    *prediction.diagnostics,
                    *new_subjects.subject_diagnostics.get(prediction.subject, ()),
                )
                predictions[prediction.subject] = replace(prediction, diagnostics=combined)
        return PredictionResult(
            new_subjects, tuple(predictions[subject] for subject in cohort.subjects)
        )

    settings = clustering.settings.get_result_settings()
    key = make_cache_key("placing", make_new_subjects_key(spec), clustering.problem.key, settings)
    return context.get_or_compute(key, compute_predictions)


@limit_blas_threads()
def predict_clusters(
    clustering: ClusteringResult, cohort: Cohort, context: ExecutionContext
) -> list[SubjectPrediction]:
    """Predict the cluster of each preprocessed subject, independently of the other new subjects.

    Each subject must have at least one observation.
    """
    imputed = _impute_from_members(clustering, cohort)
    probabilities = clustering.model.predict_proba(clustering, imputed, context)
    novelty, predictions = score_new_subjects(clustering, cohort), []
    for subject, subject_probabilities, novelty_scores, deviations in zip(
        cohort.subjects,
        probabilities,
        novelty.max_deviations / novelty.threshold,
        novelty.deviations,
        strict=True,
    ):
        is_predicted, is_novel = not np.isnan(subject_probabilities).any(), novelty_scores.min() > 1
        if not is_predicted and not is_novel:
            predictions.append(
                SubjectPrediction(
                    subject, PredictionStatus.UNASSIGNED, (clustering.model.explain_unassigned(),)
                )
            )
            continue
        # If a model discards all of a subject's values as outliers, only novelty ranks the
        # clusters.
        ranked: IntArray = np.lexsort((novelty_scores, -np.nan_to_num(subject_probabilities)))
        status, reasons = PredictionStatus.ASSIGNED, tuple[Diagnostic, ...]()
        if is_novel:
            status = PredictionStatus.NOVEL
            reasons = (explain_novelty(deviations[ranked[0]], clustering.problem.indicators),)
        elif novelty_scores[ranked[0]] > 1:
            # One outlier can move a subject into a cluster that the rest of its curve does not
            # match.
            worst_variable = abs(deviations[ranked[0]]).max(axis=1).argmax()
            reasons = (AtypicalForCluster(clustering.problem.indicators[worst_variable]),)
        predictions.append(
            SubjectPrediction(
                subject,
                status,
                reasons,
                tuple(ranked.tolist()),
                tuple(subject_probabilities.tolist()),
                novelty_scores.min(),
            )
        )
    return predictions


def _impute_from_members(clustering: ClusteringResult, cohort: Cohort) -> Cohort:
    """Impute as for the members: inside each curve, or with `use_filled` at all their times."""
    problem, impute_all = clustering.problem, clustering.settings.use_filled
    if not impute_all and not clustering.method_spec.requires_imputation:
        return cohort
    grid, references = (
        snap_to_grid(problem.grid.times, cohort),
        select_references(clustering, _MAX_IMPUTATION_REFERENCES),
    )
    observed_values = np.array([grid.to_matrix(cohort, name) for name in cohort.variable_names])
    tables = observed_values.copy()
    for name in problem.indicators:
        members = problem.grid.to_matrix(problem.cohort, name)[clustering.members[references]]
        table = tables[cohort.variable_names.index(name)]
        observed_mask = ~np.isnan(table)
        target_mask = compute_observed_span_mask(observed_mask)
        target_mask |= impute_all & ~np.isnan(members).any(axis=0)
        # A time at which no member is observed, such as a year between censuses, is not imputed.
        target_mask &= ~np.isnan(members).all(axis=0) & ~observed_mask
        incomplete = target_mask.any(axis=1)
        table[incomplete] = np.where(
            target_mask[incomplete],
            impute_conditional_mean(members, table[incomplete]),
            table[incomplete],
        )
    subject_indices, time_indices = np.nonzero(~np.isnan(tables).all(axis=0))
    values = np.asfortranarray(tables[:, subject_indices, time_indices].T)
    imputed_mask = np.isnan(observed_values[:, subject_indices, time_indices].T) & ~np.isnan(values)
    return replace(
        cohort,
        subject_indices=subject_indices,
        times=grid.times[time_indices],
        values=values,
        imputed_mask=imputed_mask,
    )
