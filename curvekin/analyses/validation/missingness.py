"""Sensitivity to missing data: mask observations, cluster again and compare the partitions."""

from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms.preprocessing.masking import sample_removal_mask
from curvekin.algorithms.validation.metrics import count_matched_subjects
from curvekin.analyses.clustering.agreement import compare_partitions
from curvekin.analyses.clustering.pipeline import run_method
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.settings.schema import MAX_MASKED_PERCENT
from curvekin.cohort.errors import N_, InputError

_PERCENT_STEP = 10


@dataclass(frozen=True)
class MaskingAgreement:
    """Of the baseline's `members`, `stay` keep their cluster and `lost` can no longer be clustered.

    `rand` is the adjusted Rand index among the subjects that are clustered in both runs.
    """

    members: int
    stay: int
    lost: int
    rand: float


def cluster_with_masking(
    baseline: ClusteringResult, percent: int, context: ExecutionContext
) -> ClusteringResult:
    """Cluster again with `percent` of the observed rows masked.

    Every automatic setting keeps its value from `baseline`, so that only the observations differ.
    """
    problem, settings = baseline.unimputed or baseline.problem, baseline.settings
    cohort, in_runs = problem.cohort, settings.missing_pattern == "runs"
    observed_rows = np.flatnonzero(~np.isnan(cohort.values).all(axis=1))
    rng, values = np.random.default_rng(settings.seed), cohort.values.copy(order="F")
    values[
        observed_rows[
            sample_removal_mask(
                cohort.subject_indices[observed_rows], percent / 100, rng, in_runs=in_runs
            )
        ]
    ] = np.nan
    masked_input = replace(
        problem,
        cohort=replace(cohort, values=values),
        cohort_key=make_cache_key(problem.cohort_key, "thinned", percent, in_runs, settings.seed),
        settings=settings,
        evaluate_all_k=False,
    )
    return run_method(masked_input, str(settings.method), context)


def compute_masking_agreement(
    baseline: ClusteringResult, masked: ClusteringResult
) -> MaskingAgreement:
    """Compare the clusters found after masking with those of `baseline`."""
    _, baseline_indices, masked_indices = np.intersect1d(
        baseline.members, masked.members, return_indices=True
    )
    agreement = compare_partitions(
        baseline.labels[baseline_indices], masked.labels[masked_indices], (baseline.k, masked.k)
    )
    return MaskingAgreement(
        members=len(baseline.members),
        stay=count_matched_subjects(agreement.contingency_table),
        lost=len(baseline.members) - len(baseline_indices),
        rand=agreement.adjusted_rand_index,
    )


def compute_missingness_sensitivity(
    baseline: ClusteringResult, context: ExecutionContext
) -> dict[int, MaskingAgreement | None]:
    """Compute the agreement at each masked percentage, or None where the method fails."""
    agreements: dict[int, MaskingAgreement | None] = {
        0: compute_masking_agreement(baseline, baseline)
    }
    for percent in range(_PERCENT_STEP, MAX_MASKED_PERCENT + 1, _PERCENT_STEP):

        def report_progress(_step: str, _fraction: float, percent: int = percent) -> None:
            context.progress(
                N_("Removing readings"), (percent - _PERCENT_STEP) / MAX_MASKED_PERCENT
            )

        def compute_agreement(percent: int = percent) -> tuple[MaskingAgreement | None]:
            try:
                step_context = replace(context, progress=report_progress)
                return (
                    compute_masking_agreement(
                        baseline, cluster_with_masking(baseline, percent, step_context)
                    ),
                )
            except InputError:
                return (None,)

        settings = replace(baseline.settings, missing=percent).get_result_settings()
        [agreements[percent]] = context.get_or_compute(
            make_cache_key("holding", baseline.problem.key, settings), compute_agreement
        )
    return agreements
