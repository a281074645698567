"""Labeling of three clusters as sufficient, average and deficient zongqi, with its evidence.

After Gao et al.: the deficient have a higher heart and breathing rate, lower oxygen saturation and
temperature, and more fluctuation in all four. The sufficient have the lowest and steadiest heart
and breathing rate. The average lie between, nearer the sufficient.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.analyses import model_diagnostics as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort

# Each vital sign's variables in order of preference, and the sign of deficiency's effect on it
_VITAL_SIGNS = ((("hr",), 1), (("spo2", "sao2"), -1), (("temp",), -1), (("resp", "bf"), 1))
_MIN_FLUCTUATION_OBSERVATIONS = 3
# Minimum conclusive difference, in between-subject standard deviations
_MIN_EFFECT_SIZE = 0.2


class ZongqiCategory(StrEnum):
    """Category assigned to one of the three clusters."""

    SUFFICIENT = "sufficient"
    AVERAGE = "average"
    DEFICIENT = "deficient"


class ZongqiFeatureType(StrEnum):
    """Per-subject statistic: the mean, or the standard deviation about it."""

    LEVEL = "level"
    FLUCTUATION = "fluctuation"


class CriterionStatus(StrEnum):
    """Whether the data support a criterion. The values appear in exports."""

    MET = "fits"
    INCONCLUSIVE = "unclear"
    CONTRADICTED = "contrary"


@dataclass(frozen=True)
class ZongqiCriterion:
    """One feature of one variable, with its mean in each category.

    `direction` is 1 if the deficient should be highest and -1 if lowest. `statuses` holds the
    outcome for each category whose position the pattern predicts.
    """

    variable: str
    feature_type: ZongqiFeatureType
    direction: int
    values: dict[ZongqiCategory, float]
    statuses: dict[ZongqiCategory, CriterionStatus]


@dataclass(frozen=True)
class ZongqiClassification:
    """`categories` has one entry per cluster. `missing_signs` are the vital signs not observed."""

    categories: tuple[ZongqiCategory, ...]
    criteria: tuple[ZongqiCriterion, ...]
    is_average_nearer_sufficient: bool
    missing_signs: tuple[str, ...]

    @property
    def statuses(self) -> list[CriterionStatus]:
        """Status of every criterion, then that of the average lying nearer the sufficient."""
        proximity_status = (
            CriterionStatus.MET
            if self.is_average_nearer_sufficient
            else CriterionStatus.CONTRADICTED
        )
        return [
            *(status for criterion in self.criteria for status in criterion.statuses.values()),
            proximity_status,
        ]

    @property
    def diagnostic(self) -> Diagnostic:
        """Summary of the support, which is poor if under two thirds of the criteria are met."""
        met_count, total_count = self.statuses.count(CriterionStatus.MET), len(self.statuses)
        if met_count < 2 / 3 * total_count:
            return diagnostics.ZongqiPoorlySupported(met_count, total_count)
        return diagnostics.ZongqiFit(
            met_count, total_count, self.statuses.count(CriterionStatus.CONTRADICTED)
        )


@dataclass(frozen=True)
class _VitalSignFeature:
    """`scores` are the cluster `means` in standard deviations, increasing with deficiency."""

    variable: str
    feature_type: ZongqiFeatureType
    direction: int
    is_rate: bool
    means: FloatArray
    scores: FloatArray


def has_vitals(cohort: Cohort) -> bool:
    """Return whether `cohort` has heart or breathing rate and is not of exercise tests."""
    rates = {name for names, direction in _VITAL_SIGNS if direction > 0 for name in names}
    return not cohort.is_exercise_test and not rates.isdisjoint(cohort.variable_names)


def classify_zongqi(
    cohort: Cohort, members: IntArray, labels: IntArray
) -> ZongqiClassification | None:
    """Assign a category to each of the three clusters in `labels`.

    Return None if neither heart nor breathing rate is observed in all three.
    """
    names_by_sign = {
        signs: next((name for name in signs[0] if name in cohort.variable_names), None)
        for signs in _VITAL_SIGNS
    }
    features = [
        feature
        for (_, direction), name in names_by_sign.items()
        if name
        for feature in _iter_vital_sign_features(cohort, name, direction, members, labels)
    ]
    if not any(feature.is_rate for feature in features):
        return None
    scores = np.array([feature.scores for feature in features])
    deficient = int(scores.sum(axis=0).argmax())
    rate_order = np.argsort(
        scores[[feature.is_rate for feature in features]].sum(axis=0), kind="stable"
    )
    sufficient, average = (int(cluster) for cluster in rate_order if cluster != deficient)
    clusters = {
        ZongqiCategory.SUFFICIENT: sufficient,
        ZongqiCategory.AVERAGE: average,
        ZongqiCategory.DEFICIENT: deficient,
    }

    def evaluate_criterion(feature: _VitalSignFeature) -> ZongqiCriterion:
        low, middle, high = feature.scores[[sufficient, average, deficient]]
        margins = {ZongqiCategory.SUFFICIENT: min(middle, high) - low} if feature.is_rate else {}
        margins[ZongqiCategory.DEFICIENT] = high - max(low, middle)
        return ZongqiCriterion(
            feature.variable,
            feature.feature_type,
            feature.direction,
            {category: float(feature.means[cluster]) for category, cluster in clusters.items()},
            {category: _classify_margin(margin) for category, margin in margins.items()},
        )

    distances = np.linalg.norm(scores - scores[:, [average]], axis=0)
    used_variables = {feature.variable for feature in features}
    return ZongqiClassification(
        categories=tuple(sorted(clusters, key=clusters.__getitem__)),
        criteria=tuple(map(evaluate_criterion, features)),
        is_average_nearer_sufficient=bool(distances[sufficient] < distances[deficient]),
        missing_signs=tuple(
            names[0] for names, _ in _VITAL_SIGNS if used_variables.isdisjoint(names)
        ),
    )


def _iter_vital_sign_features(
    cohort: Cohort, name: str, direction: int, members: IntArray, labels: IntArray
) -> Iterator[_VitalSignFeature]:
    """Yield the features for the subjects' means (level) and standard deviations (fluctuation)."""
    statistics = (
        pd.Series(cohort.get_observed_values(name))
        .groupby(cohort.subject_indices)
        .agg(["mean", "std", "count"])
    )
    statistics = statistics.reindex(members)
    summaries = (
        (ZongqiFeatureType.LEVEL, direction, statistics["mean"]),
        (
            ZongqiFeatureType.FLUCTUATION,
            1,
            statistics["std"].where(statistics["count"] >= _MIN_FLUCTUATION_OBSERVATIONS),
        ),
    )
    for feature_type, sign, values in summaries:
        means = values.groupby(labels).mean().to_numpy()
        if not np.isnan(means).any():
            scores = sign * (means - means.mean()) / (values.std() or 1.0)
            yield _VitalSignFeature(name, feature_type, sign, direction > 0, means, scores)


def _classify_margin(margin: float) -> CriterionStatus:
    if abs(margin) < _MIN_EFFECT_SIZE:
        return CriterionStatus.INCONCLUSIVE
    return CriterionStatus.MET if margin > 0 else CriterionStatus.CONTRADICTED
