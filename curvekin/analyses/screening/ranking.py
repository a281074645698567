"""Comparisons across a squad: duplicates, protocols, ranks, tiers and retests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.screening.measures import MEASURES
from curvekin.analyses.screening.result import ScreeningResult
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.errors import Diagnostic

_MAX_RAMP_RATE_RATIO = 1.4
_MIN_REFERENCE_RATE_COUNT = 3
_BORDERLINE_SILHOUETTE, _BORDERLINE_PROBABILITY = 0.05, 0.8


@dataclass(frozen=True)
class Tier:
    """A cluster, with each measure's median over the members that have a reliable value."""

    cluster: int
    members: tuple[str, ...]
    medians: dict[str, float]
    min_score: float
    max_score: float


@dataclass(frozen=True)
class RetestChange:
    """Change in one measure between two tests of an athlete."""

    measure: str
    before: float
    after: float

    @property
    def relative_change(self) -> float:
        return self.after / self.before - 1

    @property
    def exceeds_noise(self) -> bool:
        """Whether the change exceeds the measure's day-to-day variation."""
        return abs(self.relative_change) > (MEASURES[self.measure].relative_noise or 0)


def iter_squad_flags(screenings: Sequence[ScreeningResult]) -> Iterator[tuple[str, Diagnostic]]:
    """Flag duplicate tests, and tests whose ergometer or ramp rate is atypical of the squad."""
    originals: dict[bytes, str] = {}
    for screening in screenings:
        original = originals.setdefault(screening.fingerprint, screening.subject)
        if screening.fingerprint and original != screening.subject:
            yield screening.subject, diagnostics.DuplicateTest(original)
    protocols = {
        screening.subject: screening.protocol for screening in screenings if screening.protocol
    }
    if not protocols:
        return
    modal_load = Counter(protocol.load for protocol in protocols.values()).most_common(1)[0][0]
    rates = [
        protocol.rate
        for protocol in protocols.values()
        if protocol.load == modal_load and protocol.rate > 0
    ]
    median_rate = float(np.median(rates)) if len(rates) >= _MIN_REFERENCE_RATE_COUNT else np.nan
    for subject, protocol in protocols.items():
        ratio = max(protocol.rate / median_rate, 0.0)
        if protocol.load != modal_load:
            yield subject, diagnostics.ErgometerMismatch()
        elif ratio > _MAX_RAMP_RATE_RATIO or ratio < 1 / _MAX_RAMP_RATE_RATIO:
            yield subject, diagnostics.RampRateMismatch(ratio)


def rank_subjects(scores: dict[str, float]) -> dict[str, int]:
    """Rank by decreasing score. Ties get the lowest rank.

    >>> rank_subjects({"a": 50, "b": 61, "c": 50})
    {'a': 2, 'b': 1, 'c': 2}
    """
    ordered = np.sort(list(scores.values()))
    return {
        subject: len(ordered) + 1 - int(np.searchsorted(ordered, score, "right"))
        for subject, score in scores.items()
    }


def build_tiers(
    clustering: ClusteringResult, screenings: dict[str, ScreeningResult], ranked_by: str
) -> list[Tier]:
    """Summarize each cluster, and sort by decreasing median of `ranked_by`."""
    tiers, names = [], np.array(clustering.member_names, dtype=object)
    for cluster in range(clustering.k):
        members = tuple(name for name in names[clustering.labels == cluster] if name in screenings)
        reliable_values = {
            name: _collect_reliable_values([screenings[member] for member in members], name)
            for name in MEASURES
        }
        medians = {
            name: float(np.median(values))
            for name, values in reliable_values.items()
            if len(values)
        }
        scores = reliable_values[ranked_by] if ranked_by in medians else np.array([np.nan])
        tiers.append(Tier(cluster, members, medians, float(scores.min()), float(scores.max())))
    return sorted(tiers, key=lambda tier: -tier.medians.get(ranked_by, -np.inf))


def _collect_reliable_values(screenings: list[ScreeningResult], measure: str) -> FloatArray:
    values = np.array([screening.get_reliable_value(measure) for screening in screenings])
    return values[~np.isnan(values)]


def find_borderline_subjects(
    clustering: ClusteringResult, sorted_tiers: list[Tier], scores: dict[str, float], ranked_by: str
) -> dict[str, Diagnostic]:
    """Find subjects that reach an adjacent tier's median, or fit another cluster about as well."""
    if clustering.k == 1:
        return {}
    weak_mask = clustering.silhouettes < _BORDERLINE_SILHOUETTE
    if clustering.memberships is not None:
        weak_mask = clustering.memberships.max(axis=1) < _BORDERLINE_PROBABILITY
    # A singleton's silhouette is 0 by definition.
    weak_mask &= clustering.sizes[clustering.labels] > 1
    names = np.array(clustering.member_names, dtype=object)
    reasons: dict[str, Diagnostic] = dict.fromkeys(
        names[weak_mask], diagnostics.WeakClusterMember()
    )
    noise = MEASURES[ranked_by].relative_noise or 0.05
    for upper, lower in pairwise(sorted_tiers):
        high, low = (tier.medians.get(ranked_by, np.nan) for tier in (upper, lower))
        # Closer tiers differ in shape, not level, and half of each would be listed.
        if high > (1 + noise) * low:
            above = (member for member in lower.members if scores.get(member, np.nan) >= high)
            below = (member for member in upper.members if scores.get(member, np.nan) <= low)
            reasons |= dict.fromkeys(above, diagnostics.AboveUpperClusterMedian(upper.cluster + 1))
            reasons |= dict.fromkeys(below, diagnostics.BelowLowerClusterMedian(lower.cluster + 1))
    return reasons


def link_retests(
    subjects: Sequence[str], athletes: Sequence[str], days: FloatArray
) -> dict[str, tuple[str, ...]]:
    """Map each test of a retested athlete to all their tests, sorted by date if all are dated."""
    indices_by_athlete = defaultdict(list)
    for index, athlete in enumerate(athletes):
        indices_by_athlete[athlete.strip().casefold()].append(index)
    linked: dict[str, tuple[str, ...]] = {}
    for indices in (
        indices for athlete, indices in indices_by_athlete.items() if athlete and len(indices) > 1
    ):
        order = (
            range(len(indices))
            if np.isnan(days[indices]).any()
            else days[indices].argsort(kind="stable")
        )
        tests = tuple(subjects[indices[position]] for position in order)
        linked |= dict.fromkeys(tests, tests)
    return linked


def compute_retest_changes(before: ScreeningResult, after: ScreeningResult) -> list[RetestChange]:
    """Compare the measures that have a known noise level and are reliable in both tests."""
    return [
        RetestChange(name, before.get_reliable_value(name), after.get_reliable_value(name))
        for name, measure in MEASURES.items()
        if measure.relative_noise
        and before.get_reliable_value(name) > 0
        and after.get_reliable_value(name) > 0
    ]
