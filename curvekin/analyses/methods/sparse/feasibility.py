"""The sparse-clustering paper's simulation study of accuracy against the missing rate."""

from dataclasses import dataclass

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.sparse.simulation import (
    APPROACHES,
    PAPER_SEPARATION,
    SMALL_SEPARATION,
    score_approaches,
)
from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.cohort.errors import N_

# The paper's simulated rates, and the missing rate of its real data
MISSING_PERCENTS = (1, 2, 5, 10, 20, 70)
DESIGNS = {"paper": PAPER_SEPARATION, "close": SMALL_SEPARATION}
_REPEATS_PER_TASK = 2


@dataclass(frozen=True)
class FeasibilityScore:
    """The fraction of repeats that `ran`, and their mean adjusted Rand index (NaN if none ran)."""

    ran: float
    accuracy: float


def run_feasibility_study(
    design: str, repeat_count: int, context: ExecutionContext
) -> dict[int, dict[str, FeasibilityScore]]:
    """Simulate `design` `repeat_count` times. Return scores by missing percentage and approach."""

    def compute_scores() -> dict[int, dict[str, FeasibilityScore]]:
        seeds = range(repeat_count)
        tasks = [
            (DESIGNS[design], seeds[first : first + _REPEATS_PER_TASK])
            for first in seeds[::_REPEATS_PER_TASK]
        ]
        scores: list[FloatArray] = []
        context.progress(N_("Running the study"), 0.0)
        for task_scores in run_tasks(context.process_executor, _run_repeats, tasks):
            scores += task_scores
            context.progress(N_("Running the study"), len(scores) / repeat_count)
        run_counts, sums = (~np.isnan(scores)).sum(axis=0), np.nansum(scores, axis=0)
        means = sums / np.where(run_counts, run_counts, np.nan)
        return {
            percent: {
                name: FeasibilityScore(run_counts[row, column] / repeat_count, means[row, column])
                for column, name in enumerate(APPROACHES)
            }
            for row, percent in enumerate(MISSING_PERCENTS)
        }

    return context.get_or_compute(
        make_cache_key("feasibility", design, repeat_count), compute_scores
    )


def _run_repeats(separation: float, seeds: range) -> list[FloatArray]:
    return [
        np.array(
            [score_approaches(separation, percent / 100, seed) for percent in MISSING_PERCENTS]
        )
        for seed in seeds
    ]
