"""Synthetic panel data: yearly population statistics of regions over 15 years.

There are four clusters, and the smallest has one sixth of the regions. Natural growth is the birth
rate minus the death rate, as in real yearbooks. Gross errors multiply some observations by 0.1,
0.5, 2 or 3.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort.model import Cohort, TimeAxis, TimeKind, Variable

_YEARS = np.arange(2010.0, 2025)


@dataclass(frozen=True)
class _ClusterSpec:
    """A cluster's size and latent development level (about 0 to 1) in the first and last year."""

    name: str
    subject_count: int
    initial_level: float
    final_level: float


@dataclass(frozen=True)
class _IndicatorSpec:
    """An indicator's values at development levels 0 and 1."""

    variable: Variable
    low_level_value: float
    high_level_value: float


_CLUSTER_SPECS = (
    _ClusterSpec("metropolitan", 6, 0.85, 1.05),
    _ClusterSpec("rising", 10, 0.25, 0.90),
    _ClusterSpec("settled", 11, 0.50, 0.50),
    _ClusterSpec("rural", 9, 0.00, 0.25),
)
_INDICATOR_SPECS = (
    _IndicatorSpec(Variable("Urban share", "%"), 32, 86),
    _IndicatorSpec(Variable("Income", "thousands"), 14, 62),
    _IndicatorSpec(Variable("Life expectancy", "years"), 71, 82),
    _IndicatorSpec(Variable("Schooling", "years"), 7, 12),
    _IndicatorSpec(Variable("Birth rate", "‰"), 16, 8),
    _IndicatorSpec(Variable("Death rate", "‰"), 5.4, 7.8),
)
_GROWTH = Variable("Natural growth", "‰")
# Standard deviations in development units: per region, per indicator and per observation
_REGION_SD, _INDICATOR_SD, _OBSERVATION_SD = 0.025, 0.05, 0.025


def make_panel_cohort(seed: int = 0, error_fraction: float = 0.03) -> Cohort:
    """Generate 36 regions, with gross errors in `error_fraction` of the observations."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(
        np.repeat(range(len(_CLUSTER_SPECS)), [spec.subject_count for spec in _CLUSTER_SPECS])
    )
    mean_levels = np.array(
        [
            (_CLUSTER_SPECS[label].initial_level, _CLUSTER_SPECS[label].final_level)
            for label in labels
        ]
    )
    initial_levels, final_levels = rng.normal(mean_levels, _REGION_SD).T
    development = np.linspace(initial_levels, final_levels, len(_YEARS), axis=1)
    tables = {}
    for indicator in _INDICATOR_SPECS:
        indicator_levels = development + rng.normal(0, _INDICATOR_SD, (len(labels), 1))
        noisy_levels = rng.normal(indicator_levels, _OBSERVATION_SD)
        tables[indicator.variable] = (
            indicator.low_level_value
            + (indicator.high_level_value - indicator.low_level_value) * noisy_levels
        )
    tables[_GROWTH] = tables[_INDICATOR_SPECS[-2].variable] - tables[_INDICATOR_SPECS[-1].variable]
    return Cohort.from_rows(
        [f"Region {index + 1:02}" for index in range(len(labels))],
        np.arange(len(labels)).repeat(len(_YEARS)),
        np.tile(_YEARS, len(labels)),
        TimeAxis(TimeKind.NUMBER, "year"),
        {
            variable: _add_gross_errors(table.ravel(), error_fraction, rng).round(2)
            for variable, table in tables.items()
        },
        pd.DataFrame(
            {"simulated_as": [_CLUSTER_SPECS[label].name for label in labels]}, dtype=object
        ),
    )


def _add_gross_errors(values: FloatArray, fraction: float, rng: np.random.Generator) -> FloatArray:
    factors = rng.choice([0.1, 0.5, 2, 3], len(values))
    return np.where(rng.random(len(values)) < fraction, values * factors, values)
