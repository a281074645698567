"""Features that distinguish each cluster: level, peak, trend, fluctuation and time intervals.

They are computed from observed values only, in original units, and ranked by Cliff's delta.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.preprocessing.binning import compute_bin_means
from curvekin.algorithms.validation.effect_size import compute_cliffs_delta
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.validation.result import ClusterFeature, FeatureType

# A Cliff's delta of 0.47 is conventionally large: a member is higher about three times in four.
_MIN_EFFECT_SIZE = 0.47
_WINDOW_COUNT = 8
# A feature must be observed in this fraction of the cluster, and of the other clusters.
_MIN_OBSERVED_FRACTION = 0.4
_MIN_TREND_OBSERVATIONS, _MIN_FLUCTUATION_OBSERVATIONS = 3, 5
# A curve whose trend exceeds this multiple of its fluctuation is summarized by its peak.
_MIN_TREND_TO_NOISE_RATIO = 6
_LOCALIZED_DIFFERENCE_RATIO = 1.5
_MIN_OBSERVED_CHANGE_RATIO = 0.5
_RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class _SubjectSummaries:
    """Per-subject statistics of one variable.

    `trend` is the change in the fitted line from the first to the last observation, `change` that
    in the observations, and `fluctuation` the residual standard deviation about the line.
    `window_means` is `[subject, window]`, and `window_bounds` holds each window's first and last
    time.
    """

    level: FloatArray
    trend: FloatArray
    change: FloatArray
    fluctuation: FloatArray
    window_means: FloatArray
    window_bounds: FloatArray


def compute_cluster_features(clustering: ClusteringResult) -> list[list[ClusterFeature]]:
    """Return each cluster's features, by decreasing effect size."""
    features_by_cluster: list[list[ClusterFeature]] = [[] for _ in range(clustering.k)]
    for name in clustering.problem.indicators if clustering.k > 1 else ():
        for cluster, feature in _iter_variable_features(clustering, name):
            features_by_cluster[cluster].append(feature)
    # Near-ties keep the order of the variables, which has the main ones first.
    return [
        sorted(features, key=lambda feature: -round(feature.effect_size, 1))
        for features in features_by_cluster
    ]


def _iter_variable_features(
    clustering: ClusteringResult, name: str
) -> Iterator[tuple[int, ClusterFeature]]:
    problem, cohort, labels = clustering.problem, clustering.problem.cohort, clustering.labels
    member_indices = np.full(len(cohort.subjects), -1)
    member_indices[clustering.members] = np.arange(len(labels))
    subject_indices, values = (
        member_indices[cohort.subject_indices],
        cohort.get_observed_values(name),
    )
    observed_mask = (subject_indices >= 0) & ~np.isnan(values)
    if not observed_mask.any():
        return
    summaries = _summarize_subjects(
        subject_indices[observed_mask],
        cohort.times[observed_mask],
        values[observed_mask],
        len(labels),
    )
    is_increasing = (
        summaries.trend > _MIN_TREND_TO_NOISE_RATIO * summaries.fluctuation
    ).mean() > 0.5
    primary = FeatureType.LEVEL, summaries.level
    if (problem.is_ranked_by_peak and name == problem.indicators[0]) or (
        cohort.is_exercise_test and is_increasing
    ):
        primary = FeatureType.PEAK, cohort.compute_subject_maxima(name)[clustering.members]
    statistics = [
        primary,
        (FeatureType.TREND, summaries.trend),
        (FeatureType.FLUCTUATION, summaries.fluctuation),
    ]
    tolerance = _RELATIVE_TOLERANCE * np.abs(values[observed_mask]).max()
    # In a ramp test, trend and fluctuation are redundant with the peak.
    overall_contrasts = [
        _compute_contrasts(name, feature_type, summary, labels, tolerance)
        for feature_type, summary in statistics[: 1 if cohort.is_exercise_test else None]
    ]
    window_contrasts = [
        _compute_contrasts(name, FeatureType.INTERVAL, window, labels, tolerance)
        for window in summaries.window_means.T
    ]
    for cluster in range(clustering.k):
        level, *other_features = (contrasts.get(cluster) for contrasts in overall_contrasts)
        interval_features = {
            tuple(span): contrasts[cluster]
            for span, contrasts in zip(
                summaries.window_bounds.tolist(), window_contrasts, strict=True
            )
            if cluster in contrasts and contrasts[cluster].direction
        }
        yield from (
            (cluster, feature) for feature in _iter_localized_features(level, interval_features)
        )
        for feature in (feature for feature in other_features if feature and feature.direction):
            verified = (
                _verify_trend(feature, summaries.change, labels == cluster)
                if feature.feature_type is FeatureType.TREND
                else feature
            )
            if verified:
                yield cluster, verified


def _verify_trend(
    trend: ClusterFeature, change: FloatArray, cluster_mask: BoolArray
) -> ClusterFeature | None:
    """Restate `trend` as the observed change, or return None if that does not confirm it.

    An oscillation can also give the fitted line a slope.
    """
    cluster_change, other_change = (
        float(np.nanmean(change[cluster_mask])),
        float(np.nanmean(change[~cluster_mask])),
    )
    is_confirmed = (cluster_change - other_change) / (
        trend.cluster_mean - trend.reference_means[0]
    ) >= _MIN_OBSERVED_CHANGE_RATIO
    return (
        replace(trend, cluster_mean=cluster_change, reference_means=(other_change,))
        if is_confirmed
        else None
    )


def _iter_localized_features(
    level: ClusterFeature | None, interval_features: dict[tuple[float, float], ClusterFeature]
) -> Iterator[ClusterFeature]:
    """Yield `level` with its most pronounced interval, and the largest opposing interval."""

    def compute_difference(feature: ClusterFeature) -> float:
        return abs(feature.cluster_mean - feature.reference_means[0])

    def find_max_difference_interval(intervals: list[tuple[float, float]]) -> tuple[float, float]:
        return max(intervals, key=lambda times: compute_difference(interval_features[times]))

    concordant = [
        times
        for times, feature in interval_features.items()
        if level and feature.direction == level.direction
    ]
    if level and level.feature_type is FeatureType.LEVEL and concordant:
        is_uneven = compute_difference(
            interval_features[find_max_difference_interval(concordant)]
        ) > _LOCALIZED_DIFFERENCE_RATIO * compute_difference(level)
        level = replace(
            level, interval=find_max_difference_interval(concordant) if is_uneven else None
        )
    if level:
        yield level
    if discordant := [times for times in interval_features if times not in concordant]:
        yield replace(
            interval_features[find_max_difference_interval(discordant)],
            interval=find_max_difference_interval(discordant),
        )


def _compute_contrasts(
    name: str, feature_type: FeatureType, summary: FloatArray, labels: IntArray, tolerance: float
) -> dict[int, ClusterFeature]:
    """Return a feature for each cluster that differs strongly in both ranks and means."""
    observed_mask, cluster_sizes = ~np.isnan(summary), np.bincount(labels)
    sizes = np.bincount(labels[observed_mask], minlength=len(cluster_sizes))
    if observed_mask.mean() < _MIN_OBSERVED_FRACTION or np.ptp(summary[observed_mask]) <= tolerance:
        return {}
    totals = np.bincount(labels[observed_mask], summary[observed_mask], len(sizes))
    means, features = totals / np.maximum(sizes, 1), {}
    deltas = compute_cliffs_delta(summary[observed_mask], labels[observed_mask], len(sizes))
    is_observed: BoolArray = sizes >= _MIN_OBSERVED_FRACTION * cluster_sizes
    # Without one of the clusters, the reference population would differ between windows.
    if feature_type is FeatureType.INTERVAL and not is_observed.all():
        return {}
    for cluster in np.flatnonzero(is_observed):
        others = is_observed & (np.arange(len(sizes)) != cluster)
        if not others.any():
            continue
        cluster_mean, signs = means[cluster], np.sign(means[cluster] - means[others])
        effect_size = float(np.average(deltas[cluster, others] * signs, weights=sizes[others]))
        direction = int(signs[0]) if (signs == signs[0]).all() else 0
        reference_means: tuple[float, ...] = (totals[others].sum() / sizes[others].sum(),)
        if not direction:
            if not (signs.min() < 0 < signs.max()):
                continue
            reference_means = means[others][signs > 0].max(), means[others][signs < 0].min()
            effect_size = min(effect_size, float(np.abs(deltas[cluster, others]).min()) + 0.1)
        if effect_size >= _MIN_EFFECT_SIZE:
            features[int(cluster)] = ClusterFeature(
                name, feature_type, direction, cluster_mean, reference_means, effect_size
            )
    return features


def _summarize_subjects(
    subject_indices: IntArray, times: FloatArray, values: FloatArray, subject_count: int
) -> _SubjectSummaries:
    sizes = np.bincount(subject_indices, minlength=subject_count)

    def compute_subject_means(column: FloatArray, min_count: int = 1) -> FloatArray:
        return np.bincount(subject_indices, column, subject_count) / np.where(
            sizes >= min_count, sizes, np.nan
        )

    level, centered_times = (
        compute_subject_means(values),
        times - compute_subject_means(times)[subject_indices],
    )
    centered_values = values - level[subject_indices]
    slopes = compute_subject_means(
        centered_times * centered_values, _MIN_TREND_OBSERVATIONS
    ) / np.maximum(compute_subject_means(centered_times**2), 1e-300)
    mean_squares = compute_subject_means(
        (centered_values - slopes[subject_indices] * centered_times) ** 2,
        _MIN_FLUCTUATION_OBSERVATIONS,
    )
    last_rows = sizes.cumsum() - 1
    first_rows = np.minimum(last_rows + 1 - sizes, len(times) - 1)
    # Windows are quantiles of the times, and never split the observations of one time.
    starts = np.unique(np.quantile(times, np.arange(_WINDOW_COUNT) / _WINDOW_COUNT, method="lower"))
    window_indices = np.searchsorted(starts, times, "right") - 1
    ends = starts.copy()
    np.maximum.at(ends, window_indices, times)
    return _SubjectSummaries(
        level=level,
        trend=slopes * (times[last_rows] - times[first_rows]),
        change=np.where(np.isnan(slopes), np.nan, values[last_rows] - values[first_rows]),
        fluctuation=np.sqrt(mean_squares * sizes / np.maximum(sizes - 2, 1)),
        window_means=compute_bin_means(
            subject_indices, window_indices, values, (subject_count, len(starts))
        ),
        window_bounds=np.column_stack((starts, ends)),
    )
