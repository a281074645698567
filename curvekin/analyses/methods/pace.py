"""The method `pace`: a Gaussian mixture on functional principal component (PACE) scores."""

from dataclasses import dataclass, replace
from functools import partial
from typing import override

import numpy as np
from scipy.special import softmax

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.cluster.gaussian_mixture import (
    GaussianMixtureFit,
    PaceScores,
    compute_pace_scores,
    compute_score_scale,
    fit_gaussian_mixture,
)
from curvekin.algorithms.cluster.kmeans import compute_sampled_silhouettes
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.pace import PaceFit
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.sparse.model import FittedCurves
from curvekin.algorithms.validation.refit import refit_gaussian_mixture
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.curve_model import CurveModel
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    KSelection,
)
from curvekin.analyses.clustering.mixture import (
    REFIT_COUNT,
    build_bic_criterion,
    build_mixture_result,
    list_candidate_ks,
    select_mixture_k,
    sort_components_by_mean,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.standardization import (
    StandardizedObservations,
    standardize_observations,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.imputation.pipeline import build_imputation_options
from curvekin.analyses.settings.schema import MAX_CLUSTERS
from curvekin.analyses.validation.result import (
    VALIDATION_SAMPLE_SIZE,
    DistanceMatrices,
    ValidationInput,
)
from curvekin.cohort.errors import N_


@dataclass(frozen=True)
class PaceModel(CurveModel):
    """The members' scores, and the `mixture` on them, with its components in cluster order."""

    features: PaceScores
    mixture: GaussianMixtureFit

    @override
    def compute_memberships(self, observations: Observations) -> FloatArray:
        features = self.features
        if not features.scores.size:
            return np.ones((1, 1))  # one cluster, broadcast to every subject
        fits = {variable: fit for variable, fit in enumerate(features.pace_fits) if fit}
        member_scores = np.hstack([fit.scores / compute_score_scale(fit) for fit in fits.values()])
        new_scores = np.hstack(
            [
                _compute_expected_scores(fit, observations, variable) / compute_score_scale(fit)
                for variable, fit in fits.items()
            ]
        )
        # The features are a projection of the centered scores, which least squares recovers.
        center = member_scores.mean(axis=0)
        projection = np.linalg.lstsq(member_scores - center, features.scores, rcond=1e-9)[0]
        log_joint = self.mixture.compute_log_joint(
            features.scores, (new_scores - center) @ projection
        )
        return softmax(log_joint, axis=1)

    @override
    def compute_cluster_curves(self, cluster: int, members: IntArray) -> FittedCurves:
        return self._compute_mean_curves(members)

    @override
    def compute_subject_curves(self, member: int) -> FittedCurves:
        return self._compute_mean_curves(np.array([member]))

    @override
    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        scores = self.features.scores
        sample = select_stratified_indices(len(scores), VALIDATION_SAMPLE_SIZE)
        matrices = DistanceMatrices.from_features(
            [_select_used_features(scores, self.mixture)], clustering.labels, sample
        )
        refit = partial(refit_gaussian_mixture, scores, clustering.fitted_k)
        return ValidationInput(sample, matrices, refit, REFIT_COUNT)

    @override
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        return KSelection(
            (build_bic_criterion(self.bics),),
            N_("Automatic: the fewest that BIC supports."),
            N_("K = {k} was chosen by BIC."),
        )

    def _compute_mean_curves(self, members: IntArray) -> FittedCurves:
        """Compute the mean curves of `members`. The SD includes the scores' posterior variance."""
        times = self.standardized.plot_times
        curves = FittedCurves(*np.zeros((2, len(self.standardized.scalers), len(times))))
        for variable, fit in enumerate(self.features.pace_fits):
            if fit is not None:
                eigenfunctions = fit.evaluate_eigenfunctions(times)
                center = fit.scores[members].mean(axis=0)
                offsets = fit.scores[members] - center
                posterior_covariance = fit.score_covariances[members].mean(axis=0)
                covariance = offsets.T @ offsets / len(members) + posterior_covariance
                variances = np.vecdot(eigenfunctions @ covariance, eigenfunctions)
                curves.means[variable] = fit.evaluate_mean(times) + eigenfunctions @ center
                curves.stds[variable] = np.sqrt(variances.clip(0))
        return curves


@dataclass(frozen=True)
class _PaceSolution:
    mixture: GaussianMixtureFit
    bic: float
    memberships: FloatArray
    silhouettes: FloatArray


def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Fit Gaussian mixtures to the PACE scores, with K selected by BIC."""
    settings, key = problem.settings, make_cache_key("pace", problem.key)

    def compute_scores() -> tuple[StandardizedObservations, PaceScores, int]:
        standardized = standardize_observations(problem, for_model=True)
        features = compute_pace_scores(
            standardized.observations, build_imputation_options(context, settings.seed)
        )
        unique_count = (
            len(np.unique(features.scores.round(6), axis=0)) if features.scores.size else 1
        )
        return standardized, features, min(unique_count, MAX_CLUSTERS)

    standardized, features, max_k = context.get_or_compute(key, compute_scores)
    k_values = sorted({*list_candidate_ks(problem, max_k), settings.k or 1})

    def fit_solutions() -> dict[int, _PaceSolution]:
        levels = problem.get_ranking_levels(standardized.members)
        solutions: dict[int, _PaceSolution] = {}
        for k in k_values:
            context.progress(N_("Fitting the model"), sum(solutions) / sum(k_values))
            solutions[k] = _fit_solution(features.scores, k, levels, settings.seed)
        return solutions

    solutions = context.get_or_compute(make_cache_key(key, k_values, settings.seed), fit_solutions)
    bics = {k: solution.bic for k, solution in solutions.items()}
    k = select_mixture_k(settings.k, solutions, max_k)
    return build_mixture_result(
        problem,
        PaceModel(standardized, bics, features, solutions[k].mixture),
        solutions,
        k=k,
        max_k=max_k,
        model_diagnostics=[diagnostics.ComponentsUsed(len(features.explained_variance_ratios))],
    )


def _fit_solution(rows: FloatArray, k: int, levels: FloatArray, seed: int) -> _PaceSolution:
    mixture = fit_gaussian_mixture(rows, k, seed)
    memberships = sort_components_by_mean(mixture.memberships, levels)[1]
    [silhouettes] = compute_sampled_silhouettes(
        _select_used_features(rows, mixture),
        memberships.argmax(axis=1)[None],
        select_stratified_indices(len(rows), VALIDATION_SAMPLE_SIZE),
    )
    return _PaceSolution(
        replace(mixture, memberships=memberships), mixture.bic, memberships, silhouettes
    )


def _select_used_features(rows: FloatArray, mixture: GaussianMixtureFit) -> FloatArray:
    return rows[:, : mixture.feature_count] if rows.size else np.zeros((len(rows), 1))


def _compute_expected_scores(fit: PaceFit, observations: Observations, variable: int) -> FloatArray:
    """Compute each subject's conditional expectation of the scores, given its observations."""
    observed_mask, stds = observations.observed_mask[:, variable], np.sqrt(fit.eigenvalues)
    loadings = fit.evaluate_eigenfunctions(observations.times) * stds * observed_mask[:, None]
    residuals = np.nan_to_num(
        observations.values[:, variable] - fit.evaluate_mean(observations.times)
    )
    grams = np.stack(
        [observations.sum_by_subject(loadings * column[:, None]) for column in loadings.T], axis=1
    )
    moments = observations.sum_by_subject(loadings * residuals[:, None])[..., None]
    return np.linalg.solve(grams + fit.noise_variance * np.eye(len(stds)), moments)[..., 0] * stds
