"""Fitting of James and Sugar's mixture model, with selection of the basis size and K."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import override

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.basis import Basis
from curvekin.algorithms.blas_threads import limit_blas_threads
from curvekin.algorithms.cluster.kmeans import fit_kmeans
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.preprocessing.artifacts import has_flatline_subjects
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.algorithms.sparse.em import ModelSpec, SparseFit, run_em
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model import (
    FittedCurves,
    SparseMixture,
    compute_cluster_curves,
    compute_posterior,
    predict_subject_curve,
)
from curvekin.algorithms.sparse.model_search import (
    ModelSearchOptions,
    fit_best_model,
    fit_pooled_model,
    refit_with_rank,
)
from curvekin.algorithms.sparse.model_selection import compute_jump_statistics
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics
from curvekin.algorithms.validation.refit import refit_sparse_model
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.curve_model import CurveModel
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.k_selection import (
    KCriterion,
    KSelection,
)
from curvekin.analyses.clustering.mixture import (
    MAX_CANDIDATE_K,
    REFIT_COUNT,
    build_bic_criterion,
    build_mixture_result,
    filter_valid_bics,
    list_candidate_ks,
    select_mixture_k,
)
from curvekin.analyses.clustering.model import round_scores
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.clustering.standardization import (
    StandardizedObservations,
    standardize_observations,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.methods.sparse.basis_selection import (
    cross_validate_bases,
    list_basis_sizes,
    select_best_basis_size,
)
from curvekin.analyses.methods.sparse.solution import (
    EvaluationContext,
    SparseSolution,
    build_feature_sets,
    build_solution,
)
from curvekin.analyses.settings.schema import MAX_CLUSTERS
from curvekin.analyses.validation.result import (
    VALIDATION_SAMPLE_SIZE,
    DistanceMatrices,
    ValidationInput,
)
from curvekin.cohort.errors import N_, Diagnostic

_HEAVY_TAIL_MAX_DOF = 30
# Model selection uses a sample of at most this many curves (subjects times variables).
_MAX_SAMPLE_CURVES = 2_000
_MIN_SAMPLE_SUBJECTS = 400
_MAX_FINAL_ITERATIONS = 15


@dataclass(frozen=True)
class SparseModel(CurveModel):
    """The `solution` at the selected K, for all members, and the scores of the model selection.

    `jump_k` is the valid K with the largest jump statistic. `pooled_spec` and `pooled_model` are
    the single-cluster model, from which validation computes its distances.
    """

    basis: Basis
    solution: SparseSolution
    basis_errors: dict[int, float]
    jumps: dict[int, float]
    jump_k: int
    pooled_spec: ModelSpec
    pooled_model: SparseMixture

    @override
    def compute_memberships(self, observations: Observations) -> FloatArray:
        statistics = SufficientStatistics.from_observations(observations, self.basis)
        return compute_posterior(statistics, self.solution.model).memberships.T

    @override
    def compute_cluster_curves(self, cluster: int, members: IntArray) -> FittedCurves:
        basis_matrix = self.basis.evaluate(self.standardized.plot_times)
        curves = compute_cluster_curves(self.solution.model, basis_matrix)
        return FittedCurves(curves.means[cluster], curves.stds[cluster])

    @override
    def compute_subject_curves(self, member: int) -> FittedCurves:
        observations = self.standardized.select_members(np.array([member]))
        return predict_subject_curve(
            SufficientStatistics.from_observations(observations, self.basis),
            self.solution.model,
            self.basis.evaluate(self.standardized.plot_times),
        )

    @override
    def build_validation_input(self, clustering: ClusteringResult) -> ValidationInput:
        labels, model_spec = clustering.labels, self.solution.model_spec
        statistics = SufficientStatistics.from_observations(
            self.standardized.observations, self.basis
        )
        pooled = SingleClusterFit.from_fit(
            SparseFit(statistics, self.pooled_spec, self.pooled_model)
        )
        sample = select_stratified_indices(len(labels), VALIDATION_SAMPLE_SIZE)
        matrices = DistanceMatrices.from_features(
            build_feature_sets(pooled, model_spec), labels, sample
        )
        refit = partial(refit_sparse_model, statistics, pooled, model_spec, labels)
        return ValidationInput(sample, matrices, refit, REFIT_COUNT)

    @override
    def describe_k_selection(self, clustering: ClusteringResult) -> KSelection:
        beats_single_cluster = self.bics.get(clustering.k, math.inf) < self.bics.get(1, math.inf)
        if clustering.k == self.jump_k and beats_single_cluster:
            hint = N_("Automatic: the largest jump.")
        elif clustering.k > 2 or beats_single_cluster:
            hint = N_("Automatic: the fewest that BIC supports, over the largest jump.")
        else:
            hint = N_("Automatic: the fewest, since BIC finds no need for groups.")
        jump = KCriterion(
            "jump",
            "jump_by_k",
            self.jumps,
            N_("Jump, relative to K = 1"),
            title=N_("How many groups? Jump"),
            min_plotted_k=1,
        )
        return KSelection(
            (jump, build_bic_criterion(self.bics)),
            hint,
            N_("K = {k} was chosen by the jump statistic {sugar}, checked by BIC."),
        )

    @override
    def build_summary(self, clustering: ClusteringResult) -> dict[str, object]:
        return {
            "error_by_basis": round_scores(self.basis_errors),
            **super().build_summary(clustering),
        }


@dataclass(frozen=True)
class _InitialFit:
    """The single-cluster fit of the sample. `partitions[k - 1]` are its k-means labels at K."""

    model_spec: ModelSpec
    single_cluster_fit: SingleClusterFit
    partitions: IntArray
    jumps: FloatArray
    max_k: int


@limit_blas_threads()
def cluster_subjects(problem: ClusteringInput, context: ExecutionContext) -> ClusteringResult:
    """Fit the mixture model, with K selected by the jump statistic and checked by BIC."""
    settings, fitter = problem.settings, _build_fitter(problem, context)
    initial_fit = fitter.fit_initial_model()
    max_k = initial_fit.max_k
    solutions = fitter.fit_solutions(initial_fit, list_candidate_ks(problem, max_k))
    # The jump statistic uses only distances and misses overlapping clusters, so BIC checks it.
    jumps = dict(enumerate(initial_fit.jumps, 1))
    jump_k = max(filter_valid_bics(solutions), key=jumps.__getitem__, default=1)
    k = select_mixture_k(settings.k, solutions, max_k, jump_k)
    if k not in solutions:
        solutions = solutions | fitter.fit_solutions(initial_fit, [k])
    solution, rank = solutions[k], min(settings.dimensions or k, k - 1)
    is_sampled = len(fitter.sample) < len(fitter.standardized.members)
    if rank < k - 1 or is_sampled:
        solution = fitter.fit_final_solution(initial_fit, solution, k, rank)
    model = SparseModel(
        standardized=fitter.standardized,
        bics={candidate_k: candidate.bic for candidate_k, candidate in solutions.items()},
        basis=fitter.basis,
        solution=solution,
        basis_errors=fitter.basis_errors,
        jumps=jumps,
        jump_k=jump_k,
        pooled_spec=initial_fit.model_spec,
        pooled_model=initial_fit.single_cluster_fit.model,
    )
    clustering = build_mixture_result(
        problem,
        model,
        solutions | {k: solution},
        k=k,
        max_k=max_k,
        model_diagnostics=_iter_model_diagnostics(solution),
    )
    sampling_diagnostics = [diagnostics.SelectedOnSample(len(fitter.sample))] if is_sampled else []
    return replace(
        clustering,
        settings=replace(clustering.settings, basis=fitter.basis.size, dimensions=rank or None),
        diagnostics=(*clustering.diagnostics, *sampling_diagnostics),
    )


def _build_fitter(problem: ClusteringInput, context: ExecutionContext) -> _SparseFitter:
    """Standardize the observations, and select the sample, the basis and the search options."""
    settings, key = problem.settings, make_cache_key("sparse", problem.key)
    standardized = context.get_or_compute(
        key, lambda: standardize_observations(problem, for_model=True)
    )
    variable_count, times = len(standardized.scalers), standardized.observations.unique_times
    sample = select_stratified_indices(
        len(standardized.members), max(_MIN_SAMPLE_SUBJECTS, _MAX_SAMPLE_CURVES // variable_count)
    )
    observations = standardized.select_members(sample)
    bases = [
        Basis.from_quantile_knots(times, size)
        for size in list_basis_sizes(variable_count, settings.basis)
    ]
    errors = {}
    if problem.evaluate_all_k or not settings.basis:
        errors = context.get_or_compute(
            make_cache_key(key, "basis", len(bases), settings.seed),
            lambda: cross_validate_bases(observations, bases, settings.seed, context),
        )
    basis = Basis.from_quantile_knots(times, settings.basis or select_best_basis_size(errors))
    per_cluster_scales = None if settings.spread is None else settings.spread == "group"
    # Curves that are constant from quantization or a floor would form a cluster without noise.
    if per_cluster_scales is None and has_flatline_subjects(
        observations.subject_indices, observations.values
    ):
        per_cluster_scales = False
    options = ModelSearchOptions(per_cluster_scales, settings.tails == "default", settings.seed)
    return _SparseFitter(problem, standardized, basis, errors, options, sample, context)


@dataclass(frozen=True)
class _SparseFitter:
    """The cached fitting steps, from the single-cluster fit of `sample` to one K on all members."""

    problem: ClusteringInput
    standardized: StandardizedObservations
    basis: Basis
    basis_errors: dict[int, float]
    options: ModelSearchOptions
    sample: IntArray
    context: ExecutionContext

    def make_key(self, *step: object) -> str:
        return make_cache_key(
            "sparse", self.problem.key, self.basis.size, vars(self.options), *step
        )

    def fit_initial_model(self) -> _InitialFit:
        def compute_initial_fit() -> _InitialFit:
            self.context.progress(N_("Fitting the model"), 0.0)
            fit = fit_pooled_model(
                self._compute_statistics(self.sample), heavy_tails=self.options.heavy_tails
            )
            pooled = SingleClusterFit.from_fit(fit)
            max_k = min(MAX_CLUSTERS, len(np.unique(pooled.coefficients.round(6), axis=0)))
            k_values = range(1, min(max_k, MAX_CANDIDATE_K) + 1)
            partitions = np.array(
                [fit_kmeans(pooled.coefficients, k, self.options.seed) for k in k_values]
            )
            return _InitialFit(
                fit.model_spec,
                pooled,
                partitions,
                compute_jump_statistics(pooled.coefficients, partitions),
                max_k,
            )

        return self.context.get_or_compute(self.make_key("survey"), compute_initial_fit)

    def fit_solutions(
        self, initial_fit: _InitialFit, k_values: list[int]
    ) -> dict[int, SparseSolution]:
        def get_initial_labels(k: int) -> IntArray:
            if k <= len(initial_fit.partitions):
                return initial_fit.partitions[k - 1]
            return fit_kmeans(initial_fit.single_cluster_fit.coefficients, k, self.options.seed)

        def compute_solutions() -> dict[int, SparseSolution]:
            evaluation_context = self._build_evaluation_context(
                initial_fit.single_cluster_fit, self.sample
            )
            shared_arguments = (
                self._compute_statistics(self.sample),
                initial_fit.single_cluster_fit,
                self.options,
                evaluation_context,
            )
            results = run_tasks(
                self.context.process_executor,
                _fit_solution,
                [(*shared_arguments, get_initial_labels(k)) for k in k_values],
            )
            solutions: dict[int, SparseSolution] = {}
            for k in k_values:
                self.context.progress(N_("Fitting the model"), sum(solutions) / sum(k_values))
                solutions[k] = next(results)
            return solutions

        return (
            self.context.get_or_compute(self.make_key("solutions", k_values), compute_solutions)
            if k_values
            else {}
        )

    def fit_final_solution(
        self, initial_fit: _InitialFit, solution: SparseSolution, k: int, rank: int
    ) -> SparseSolution:
        def compute_solution() -> SparseSolution:
            all_indices = np.arange(len(self.standardized.members))
            statistics = self._compute_statistics(all_indices)
            fit = SparseFit(statistics, solution.model_spec, solution.model)
            for iteration in range(
                _MAX_FINAL_ITERATIONS if len(all_indices) > len(self.sample) else 0
            ):
                self.context.progress(N_("Fitting everyone"), iteration / _MAX_FINAL_ITERATIONS)
                fit, previous_labels = run_em(fit, 1), fit.labels
                if (fit.labels != previous_labels).mean() < 1e-3:
                    break
            pooled = SingleClusterFit.from_fit(
                SparseFit(statistics, initial_fit.model_spec, initial_fit.single_cluster_fit.model)
            )
            return build_solution(
                refit_with_rank(fit, rank), self._build_evaluation_context(pooled, all_indices)
            )

        return self.context.get_or_compute(self.make_key("final", k, rank), compute_solution)

    def _compute_statistics(self, indices: IntArray) -> SufficientStatistics:
        return SufficientStatistics.from_observations(
            self.standardized.select_members(indices), self.basis
        )

    def _build_evaluation_context(
        self, single_cluster_fit: SingleClusterFit, indices: IntArray
    ) -> EvaluationContext:
        levels = self.problem.get_ranking_levels(self.standardized.members[indices])
        return EvaluationContext(
            single_cluster_fit, levels, self.basis.evaluate(self.standardized.plot_times)
        )


@limit_blas_threads()
def _fit_solution(
    statistics: SufficientStatistics,
    single_cluster_fit: SingleClusterFit,
    options: ModelSearchOptions,
    evaluation_context: EvaluationContext,
    initial_labels: IntArray,
) -> SparseSolution:
    return build_solution(
        fit_best_model(statistics, single_cluster_fit, initial_labels, options), evaluation_context
    )


def _iter_model_diagnostics(solution: SparseSolution) -> Iterator[Diagnostic]:
    if solution.model.k > 1:
        yield (
            diagnostics.PerClusterCovariance()
            if solution.model_spec.per_cluster_scales
            else diagnostics.SharedCovariance()
        )
    if solution.model.degrees_of_freedom < _HEAVY_TAIL_MAX_DOF:
        yield diagnostics.HeavyTails()
