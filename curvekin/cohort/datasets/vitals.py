"""Synthetic wearable vital signs of older adults, each recorded for one day on a random date.

An observation is the sum of a subject mean, a circadian rhythm, slow drift and white noise. Values
are missing in runs, and the sensor occasionally reports zero. Six subjects have almost no afternoon
data.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray
from curvekin.cohort.model import SECONDS_PER_DAY, Cohort, TimeAxis, TimeKind, Variable
from curvekin.cohort.vocabulary import QUANTITIES

_VARIABLE_NAMES = ("hr", "spo2", "temp", "resp")
_DECIMALS = (0, 0, 2, 0)
_BETWEEN_SUBJECT_SD = np.array([2.2, 0.35, 0.07, 0.6])
_CIRCADIAN_AMPLITUDE = np.array([4.0, 0.3, 0.25, 0.8])
_WITHIN_SUBJECT_SD = np.array([2.6, 0.45, 0.07, 0.9])
_HOURS = np.arange(0, 24, 2.5 / 60)
_AFTERNOON_MASK = (_HOURS >= 13) & (_HOURS < 18)
_FIRST_DAY = 20_514
_ZERO_PROBABILITY = 0.004
_LOW_COVERAGE_COUNT = 6


@dataclass(frozen=True)
class _ClusterSpec:
    """`means` follows `_VARIABLE_NAMES`. `noise_scale` multiplies within-subject variation."""

    name: str
    subject_count: int
    means: tuple[float, ...]
    noise_scale: float


_CLUSTER_SPECS = (
    _ClusterSpec("sufficient", 19, (59, 98.2, 36.6, 13.0), 1.0),
    _ClusterSpec("average", 24, (71, 96.8, 36.45, 17.0), 1.3),
    _ClusterSpec("deficient", 15, (86, 94.4, 36.0, 22.0), 2.3),
)


def make_vitals_cohort(seed: int = 0, scale: int = 1) -> Cohort:
    """Generate `58 * scale` subjects in three clusters."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(
        np.repeat(
            range(len(_CLUSTER_SPECS)), [spec.subject_count * scale for spec in _CLUSTER_SPECS]
        )
    )
    has_low_coverage = rng.permutation(len(labels)) < _LOW_COVERAGE_COUNT * scale
    subject_indices, times, values = [], [], []
    for subject_index, label in enumerate(labels):
        wear_mask = _simulate_wear_mask(has_low_coverage[subject_index], rng)
        midnight = (_FIRST_DAY + rng.integers(28)) * SECONDS_PER_DAY
        subject_indices.append(np.full(wear_mask.sum(), subject_index))
        times.append(midnight + np.round(_HOURS[wear_mask] * 3600))
        values.append(_simulate_vitals(_CLUSTER_SPECS[label], rng)[wear_mask])
    columns = {
        Variable(name, QUANTITIES[name].unit): column.round(decimals)
        for name, decimals, column in zip(
            _VARIABLE_NAMES, _DECIMALS, np.vstack(values).T, strict=True
        )
    }
    attributes = {
        "sex": rng.choice(["female", "male"], len(labels)),
        "age": rng.integers(65, 89, len(labels)).astype(str),
        "simulated_as": [_CLUSTER_SPECS[label].name for label in labels],
    }
    return Cohort.from_rows(
        [f"Adult {index + 1:02}" for index in range(len(labels))],
        np.concatenate(subject_indices),
        np.concatenate(times),
        TimeAxis(TimeKind.DATE),
        columns,
        pd.DataFrame(attributes, dtype=object),
    )


def _simulate_vitals(cluster_spec: _ClusterSpec, rng: np.random.Generator) -> FloatArray:
    knots = np.arange(0, 24.1, 0.75)
    drift = [np.interp(_HOURS, knots, rng.normal(size=len(knots))) for _ in _VARIABLE_NAMES]
    fluctuation = np.transpose(drift) + rng.normal(size=(len(_HOURS), len(_VARIABLE_NAMES)))
    # The response to the midday meal scales with the cluster's `noise_scale`.
    fluctuation += np.outer(np.exp(-(((_HOURS - 13.6) / 0.5) ** 2)), [1.6, -0.8, 0.6, 1.2])
    rhythm = np.outer(np.cos((_HOURS - 16) / 24 * 2 * np.pi), _CIRCADIAN_AMPLITUDE)
    fluctuation *= _WITHIN_SUBJECT_SD * cluster_spec.noise_scale * rng.lognormal(0, 0.12)
    vitals = rng.normal(cluster_spec.means, _BETWEEN_SUBJECT_SD) + rhythm + fluctuation
    vitals[:, 1] = vitals[:, 1].clip(max=100)
    vitals[:, ::2] *= rng.random((len(_HOURS), 2)) > _ZERO_PROBABILITY
    return vitals


def _simulate_wear_mask(has_low_coverage: bool, rng: np.random.Generator) -> BoolArray:
    """Simulate sensor contact in runs of about 15 minutes that cover 30% of the day."""
    is_run_start = rng.random(len(_HOURS) // 2) < 1 / 3
    run_scores = rng.random(len(is_run_start) + 1)[np.cumsum(is_run_start)].repeat(2)
    afternoon_count = rng.integers(3) * 2 if has_low_coverage else 2 * rng.integers(12, 25)
    wear_mask = (run_scores < 0.3) & ~_AFTERNOON_MASK
    selected_indices = np.argsort(run_scores[_AFTERNOON_MASK], kind="stable")[:afternoon_count]
    wear_mask[np.flatnonzero(_AFTERNOON_MASK)[selected_indices]] = True
    return wear_mask
