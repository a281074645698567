"""Automatic imputer selection (`auto`) by the error on held-out observations."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import (
    ImputationOptions,
    ImputationResult,
    Imputer,
    ImputerSelection,
)
from curvekin.algorithms.imputation.preprocessing import (
    impute_in_canonical_order,
    infer_value_bounds,
    run_imputer,
)
from curvekin.algorithms.preprocessing.masking import sample_holdout_mask

DEFAULT_IMPUTER = "gp"

# Maximum estimated CPU seconds of one candidate
_CANDIDATE_BUDGET_SECONDS = 1.0
_MIN_HOLDOUT_COUNT = 10
# A candidate must beat `DEFAULT_IMPUTER` by this many standard errors, since one of nine often does
# so by one standard error through chance.
_MIN_T_STATISTIC = 2.5
_ROWS_PER_TEST_UNIT = 100


def impute_auto(
    imputers: Mapping[str, Imputer], observations: Observations, options: ImputationOptions
) -> ImputationResult:
    """Impute with the imputer that `select_imputer` chooses.

    If it is not probabilistic, the intervals and draws of `DEFAULT_IMPUTER` are shifted to its
    values.
    """
    selection_options, fit_options = options.split_progress([3, 2 + options.draw_count / 5])
    method, selection = select_imputer(imputers, observations, selection_options)
    if imputers[method].is_probabilistic:
        return replace(
            run_imputer(method, imputers[method], observations, fit_options), selection=selection
        )
    result = run_imputer(method, imputers[method], observations, fit_options.slice_progress(0, 0.3))
    default_result = run_imputer(
        DEFAULT_IMPUTER, imputers[DEFAULT_IMPUTER], observations, fit_options.slice_progress(0.3, 1)
    )
    lower_limits, upper_limits = infer_value_bounds(observations)

    def shift_to_selected(cells: FloatArray) -> FloatArray:
        return np.clip(cells - default_result.values + result.values, lower_limits, upper_limits)

    return replace(
        default_result.map_arrays(shift_to_selected, shift_to_selected),
        method=method,
        values=result.values,
        elbow=result.elbow,
        selection=selection,
    )


def select_imputer(
    imputers: Mapping[str, Imputer], observations: Observations, options: ImputationOptions
) -> tuple[str, ImputerSelection]:
    """Return the name of the best imputer on a holdout sample, and the scores of all candidates.

    `DEFAULT_IMPUTER` is selected unless another is significantly better.
    """
    holdout_mask = sample_holdout_mask(observations, np.random.default_rng(options.seed))
    if holdout_mask.sum() < _MIN_HOLDOUT_COUNT:
        return DEFAULT_IMPUTER, ImputerSelection()
    training = observations.mask_cells(holdout_mask)
    costs = {name: imputer.estimate_cost(training, options) for name, imputer in imputers.items()}
    candidates = [
        name
        for name in imputers
        if name in (DEFAULT_IMPUTER, "linear") or costs[name] <= _CANDIDATE_BUDGET_SECONDS
    ]
    squared_errors = {}
    for name, step_options in zip(
        candidates,
        replace(options, draw_count=0).split_progress([costs[name] for name in candidates]),
        strict=True,
    ):
        values = impute_in_canonical_order(
            partial(run_imputer, name, imputers[name]), training, step_options
        ).values
        squared_errors[name] = np.where(holdout_mask, values - observations.values, 0) ** 2

    counts = holdout_mask.sum(axis=0)
    # Weight each evaluated variable by its fraction of the cells that are really missing.
    missing_counts = (~observations.observed_mask).sum(axis=0) * (counts > 0)
    weights = (
        missing_counts
        / missing_counts.sum()
        / np.maximum(counts, 1)
        / np.nanvar(observations.values, axis=0)
    )
    losses = {name: cell_errors @ weights for name, cell_errors in squared_errors.items()}
    errors = {name: float(np.sqrt(loss.sum())) for name, loss in losses.items()}
    holdout_rows = np.asarray(holdout_mask.any(axis=1))
    significant = [
        name
        for name in candidates
        if _is_significant_gain(losses[DEFAULT_IMPUTER] - losses[name], holdout_rows, observations)
    ]
    method = min([DEFAULT_IMPUTER, *significant], key=errors.__getitem__)
    return method, ImputerSelection(
        holdout_count=int(counts.sum()),
        errors=errors,
        variable_errors={
            name: np.sqrt(cell_errors.sum(axis=0) / np.where(counts, counts, np.nan))
            for name, cell_errors in squared_errors.items()
        },
        skipped=tuple(name for name in imputers if name not in candidates),
        insignificantly_better=tuple(name for name in candidates if errors[name] < errors[method]),
    )


def _is_significant_gain(
    gains: FloatArray, holdout_rows: BoolArray, observations: Observations
) -> bool:
    """Run a paired t-test over subjects or long row segments, as adjacent errors are correlated."""
    positions = np.arange(len(gains)) - observations.offsets[observations.subject_indices]
    units = np.cumsum(positions % _ROWS_PER_TEST_UNIT == 0)[holdout_rows]
    totals = np.bincount(units, gains[holdout_rows])[np.unique(units)]
    if len(totals) < 2:
        return False
    return bool(totals.mean() > _MIN_T_STATISTIC * totals.std(ddof=1) / np.sqrt(len(totals)))
