"""Random masking of observations, for imputer evaluation and missingness sensitivity."""

import numpy as np

from curvekin.algorithms._typing import BoolArray, IntArray
from curvekin.algorithms.containers import Observations

_HOLDOUT_FRACTION = 0.2
_DONOR_ITERATIONS = 8


def sample_holdout_mask(observations: Observations, rng: np.random.Generator) -> BoolArray:
    """Sample a `[row, variable]` mask of about 20% of each incomplete variable's observations.

    Each subject copies a random donor's missingness pattern at the same relative position, which
    preserves runs and dropout. Missingness common to all subjects would mask nothing, so later
    iterations shift the pattern in time. Every subject keeps at least one observation of each
    variable that it has.
    """
    observed = observations.observed_mask
    target_counts = np.where(observed.all(axis=0), 0, _HOLDOUT_FRACTION * observed.sum(axis=0))
    holdout_mask = np.zeros_like(observed)
    for iteration in range(_DONOR_ITERATIONS):
        donor_rows = _sample_donor_rows(
            observations, rng, shift_times=iteration >= _DONOR_ITERATIONS // 2
        )
        # Runs with the same start row use the same draw, so jointly missing variables stay so.
        draws = rng.random(len(observed))
        for variable in np.flatnonzero(holdout_mask.sum(axis=0) < 0.9 * target_counts):
            remaining = observed[:, variable] & ~holdout_mask[:, variable]
            donor_missing = ~observed[donor_rows, variable]
            is_run_start = donor_missing & ~np.roll(donor_missing, 1)
            is_run_start[observations.offsets[:-1]] = True
            run_starts = np.flatnonzero(is_run_start)[np.cumsum(is_run_start) - 1]
            candidates = donor_missing & remaining
            probability = (target_counts[variable] - holdout_mask[:, variable].sum()) / max(
                candidates.sum(), 1
            )
            selected = candidates & (draws[run_starts] < probability)
            has_remaining = np.bincount(observations.subject_indices, remaining & ~selected) > 0
            holdout_mask[:, variable] |= selected & has_remaining[observations.subject_indices]
    return holdout_mask


def _sample_donor_rows(
    observations: Observations, rng: np.random.Generator, *, shift_times: bool
) -> IntArray:
    """Map each row to the row at the same relative position in a random donor's series."""
    subject_indices, offsets, lengths = (
        observations.subject_indices,
        observations.offsets,
        observations.lengths,
    )
    donors = rng.permutation(observations.subject_count)[subject_indices]
    relative_positions = (
        np.arange(len(subject_indices)) - offsets[subject_indices] + 0.5
    ) / lengths[subject_indices]
    if shift_times:
        relative_positions = (
            relative_positions + rng.random(observations.subject_count)[subject_indices]
        ) % 1
    return offsets[donors] + (relative_positions * lengths[donors]).astype(np.int64)


# The mean length of a removed run, as a fraction of the subject's rows
_MEAN_RUN_FRACTION = 0.1


def sample_removal_mask(
    subject_indices: IntArray, fraction: float, rng: np.random.Generator, *, in_runs: bool
) -> BoolArray:
    """Sample a mask of rows to remove. Rows must be sorted by subject and time.

    Each subject loses `fraction` of its rows, rounded stochastically, and keeps at least one. For a
    fixed seed, the masks are nested in `fraction`.

    >>> rng = np.random.default_rng(0)
    >>> int(sample_removal_mask(np.repeat([0, 1], 10), 0.3, rng, in_runs=True).sum())
    6
    """
    counts = np.bincount(subject_indices)
    offsets = np.cumsum(counts) - counts
    removal_counts = np.minimum(
        (fraction * counts + rng.random(len(counts))).astype(np.int64), counts - 1
    )
    draws = rng.random(len(subject_indices))
    if in_runs:
        # All rows of a run use the same draw, so they are removed together.
        is_run_start = (
            rng.random(len(subject_indices))
            * np.maximum(_MEAN_RUN_FRACTION * counts[subject_indices], 2)
            < 1
        )
        is_run_start[offsets[counts > 0]] = True
        draws = draws[is_run_start][np.cumsum(is_run_start) - 1]
    ranks = np.empty(len(subject_indices), dtype=np.int64)
    ranks[np.lexsort((draws, subject_indices))] = (
        np.arange(len(subject_indices)) - offsets[subject_indices]
    )
    return ranks < removal_counts[subject_indices]
