"""Model search for fixed K: multiple EM initializations, and model structure chosen by BIC."""

from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.sparse.covariance_structures import (
    CovarianceStructure,
    build_random_walk_covariance,
    build_shape_scaling_matrix,
)
from curvekin.algorithms.sparse.em import ModelSpec, SparseFit, reduce_mean_rank, run_em
from curvekin.algorithms.sparse.initialization import SingleClusterFit
from curvekin.algorithms.sparse.model import SparseMixture
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

_TRIAL_ITERATIONS = 4
_MIN_OBJECTIVE_GAIN = 3.0
_MAX_REASSIGNED_FRACTION = 0.2
_MIN_MEAN_MEMBERSHIP = 0.97
_HEAVY_TAIL_DEGREES_OF_FREEDOM = 30
# Tightens the prior on the means, for clusters that differ only in noise.
_EQUAL_MEANS_PRECISION_FACTOR = 256
_SHAPE_DAMPING_FACTORS = (1, 2, 4, 8, 16)
# Shrinkage weights as multiples of the subject count, in decreasing order
_SHRINKAGE_WEIGHTS = (1.5, 0.3, 0.05)


@dataclass(frozen=True)
class ModelSearchOptions:
    """Options of `fit_best_model`. If `per_cluster_scales` is None, BIC decides."""

    per_cluster_scales: bool | None = None
    heavy_tails: bool = True
    seed: int = 0


def fit_single_cluster(statistics: SufficientStatistics, *, heavy_tails: bool) -> SparseFit:
    """Fit the K = 1 model with a structured Gamma."""
    prior_covariance = build_random_walk_covariance(
        statistics.basis_size, statistics.variable_count
    )
    center, noise = np.zeros(len(prior_covariance)), np.full(statistics.variable_count, 0.2)
    spec = ModelSpec(
        center,
        np.linalg.inv(prior_covariance).astype(float),
        CovarianceStructure.LINKED,
        heavy_tails=heavy_tails,
    )
    return run_em(
        SparseFit(
            statistics,
            spec,
            SparseMixture.from_shared_covariance(
                np.ones(1), center[None], prior_covariance / 12, noise
            ),
        )
    )


def fit_pooled_model(statistics: SufficientStatistics, *, heavy_tails: bool) -> SparseFit:
    """Fit the K = 1 model with an unstructured Gamma, which absorbs between-cluster variance."""
    fit = fit_single_cluster(statistics, heavy_tails=heavy_tails)
    weight = float(len(fit.model.gamma))
    return run_em(
        replace(
            fit,
            model_spec=replace(
                fit.model_spec, shrinkage_target=fit.model.gamma, shrinkage_weight=weight
            ),
        )
    )


def fit_best_model(
    statistics: SufficientStatistics,
    single_cluster_fit: SingleClusterFit,
    labels: IntArray,
    options: ModelSearchOptions,
) -> SparseFit:
    """Fit the model of minimum BIC; `labels` is an initial partition, which also sets K."""
    k, rng = int(labels.max()) + 1, np.random.default_rng(options.seed)
    partitions = [labels, *(single_cluster_fit.iter_curve_partitions(k, rng) if k > 1 else ())]
    # The prior covariance of a cluster mean is the between-subject covariance.
    prior = single_cluster_fit.model.means[0], single_cluster_fit.model.precision
    fits = []
    for structure in (CovarianceStructure.ISOTROPIC, CovarianceStructure.SMOOTH):
        spec = ModelSpec(*prior, structure, heavy_tails=options.heavy_tails)
        fits.append(
            _optimize_mean_prior(
                _fit_best_initialization(statistics, spec, single_cluster_fit, partitions)
            )
        )
    if statistics.variable_count > 1:
        fits.append(
            run_em(
                replace(
                    fits[-1],
                    model_spec=replace(
                        fits[-1].model_spec, covariance_structure=CovarianceStructure.LINKED
                    ),
                )
            )
        )
    fit = min(fits, key=lambda candidate: candidate.bic)
    if k > 1 and options.per_cluster_scales is not False:
        fit = _fit_per_cluster_scales(
            fit, single_cluster_fit, rng, forced=bool(options.per_cluster_scales)
        )
    return _relax_covariance_structure(fit)


def _fit_best_initialization(
    statistics: SufficientStatistics,
    model_spec: ModelSpec,
    single_cluster_fit: SingleClusterFit,
    partitions: list[IntArray],
) -> SparseFit:
    """Run EM from the best partition, preferring the first (dominant variance) in a near tie."""
    k = 1 + max(int(labels.max()) for labels in partitions)
    # Deduplicate partitions that are equal up to a permutation of labels.
    unique_partitions = {
        _canonicalize_labels(labels).tobytes(): labels for labels in partitions
    }.values()
    starts = (
        single_cluster_fit.initialize_model(
            labels, k, model_spec.covariance_structure, per_cluster_scales=False
        )
        for labels in unique_partitions
    )
    trials = [
        run_em(SparseFit(statistics, model_spec, start), _TRIAL_ITERATIONS) for start in starts
    ]
    best = max(trials, key=lambda trial: trial.objective)
    return run_em(best if best.objective > trials[0].objective + _MIN_OBJECTIVE_GAIN else trials[0])


def _fit_per_cluster_scales(
    shared_fit: SparseFit,
    single_cluster_fit: SingleClusterFit,
    rng: np.random.Generator,
    *,
    forced: bool,
) -> SparseFit:
    """Return a fit with per-cluster Gamma and noise scales if acceptable, else `shared_fit`.

    Noise varies continuously between real subjects, and BIC alone would split that continuum into
    clusters with equal means. So the labels must also be nearly unchanged, or the memberships
    nearly certain.
    """

    def is_acceptable(fit: SparseFit) -> bool:
        is_stable = (fit.labels != shared_fit.labels).mean() <= _MAX_REASSIGNED_FRACTION
        is_confident = fit.posterior.memberships.max(axis=0).mean() >= _MIN_MEAN_MEMBERSHIP
        return forced or bool(fit.bic < shared_fit.bic and (is_stable or is_confident))

    spec, k = replace(shared_fit.model_spec, per_cluster_scales=True), shared_fit.model.k
    starts = [replace(shared_fit, model_spec=spec)]
    if forced or shared_fit.model.degrees_of_freedom < _HEAVY_TAIL_DEGREES_OF_FREEDOM:
        noise_labels, joint_labels = single_cluster_fit.iter_noise_partitions(k, rng)
        smooth_spec = replace(spec, covariance_structure=CovarianceStructure.SMOOTH)
        equal_means_spec = replace(
            smooth_spec,
            prior_precision=_EQUAL_MEANS_PRECISION_FACTOR * single_cluster_fit.model.precision,
        )
        for start_spec, labels in ((equal_means_spec, noise_labels), (smooth_spec, joint_labels)):
            start = single_cluster_fit.initialize_model(
                labels, k, start_spec.covariance_structure, per_cluster_scales=True
            )
            starts.append(SparseFit(shared_fit.statistics, start_spec, start))
    trials = (run_em(start, _TRIAL_ITERATIONS) for start in starts)
    if not (accepted := list(filter(is_acceptable, trials))):
        return shared_fit
    scaled_fit = run_em(min(accepted, key=lambda candidate: candidate.bic))
    return scaled_fit if is_acceptable(scaled_fit) else shared_fit


def refit_with_rank(fit: SparseFit, rank: int) -> SparseFit:
    """Refit with the means confined to `rank` dimensions."""
    model = fit.model
    if rank >= model.k - 1:
        return fit
    hessians = fit.information + fit.model_spec.prior_precision
    means = reduce_mean_rank(model.means, hessians, model.means, rank)
    return run_em(
        SparseFit(fit.statistics, replace(fit.model_spec, rank=rank), replace(model, means=means))
    )


def _canonicalize_labels(labels: IntArray) -> IntArray:
    _, first_indices, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first_indices[inverse]


def _optimize_mean_prior(fit: SparseFit) -> SparseFit:
    """Choose, by marginal likelihood, how much more to shrink the means' shapes than levels."""
    spec, information = fit.model_spec, fit.information
    weighted_means = (information + spec.prior_precision) @ (fit.model.means - spec.prior_mean)[
        ..., None
    ]

    def compute_log_evidence(precision: FloatArray) -> float:
        total = information + precision
        log_det_ratios = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(total)[1]
        return float(
            log_det_ratios.sum() + (weighted_means * np.linalg.solve(total, weighted_means)).sum()
        )

    shape = fit.statistics.basis_size, fit.statistics.variable_count
    dampings = (build_shape_scaling_matrix(*shape, factor) for factor in _SHAPE_DAMPING_FACTORS)
    precision = max(
        (damping @ spec.prior_precision @ damping for damping in dampings), key=compute_log_evidence
    )
    return run_em(replace(fit, model_spec=replace(spec, prior_precision=precision)))


def _relax_covariance_structure(fit: SparseFit) -> SparseFit:
    """Reduce the shrinkage of Gamma toward its structured estimate while BIC decreases."""
    shrinkage_target = fit.model.gamma
    for weight in _SHRINKAGE_WEIGHTS:
        spec = replace(
            fit.model_spec,
            shrinkage_target=shrinkage_target,
            shrinkage_weight=weight * fit.statistics.subject_count,
        )
        relaxed_fit = run_em(replace(fit, model_spec=spec))
        if relaxed_fit.bic >= fit.bic:
            break
        fit = relaxed_fit
    return fit
