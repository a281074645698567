"""Result types for the screening of one exercise test."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from curvekin.algorithms.cpet.thresholds import VentilatoryThreshold
from curvekin.cohort.cpet.recording import Demographics, ExercisePhase
from curvekin.cohort.errors import Diagnostic


class ThresholdStatus(StrEnum):
    """Source and certainty of a threshold. The values appear in exports."""

    AGREED = "agreed"
    UNCERTAIN = "uncertain"
    MANUAL = "moved"
    NOT_FOUND = "not found"


@dataclass(frozen=True)
class ThresholdEstimate:
    """The threshold in effect. `time` is in recording seconds, or NaN with a `reason`."""

    status: ThresholdStatus
    time: float = np.nan
    suggestion: VentilatoryThreshold | None = None
    reason: Diagnostic | None = None


@dataclass(frozen=True)
class EffortCriteria:
    """Whether each criterion of maximal effort is met, or None if it is unknown."""

    plateau: bool | None
    rer: bool | None
    heart_rate: bool | None


@dataclass(frozen=True)
class ExerciseProtocol:
    """The load channel, and its increase per minute."""

    load: str
    rate: float


@dataclass(frozen=True)
class ScreeningResult:
    """Measures, thresholds and flags of one test.

    Each measure is in either `values` or `missing_reasons`, and a value may also be in
    `unreliable_reasons`. Duplicate tests have the same `fingerprint`.
    """

    subject: str
    person: Demographics
    phase: ExercisePhase
    values: dict[str, float]
    missing_reasons: dict[str, Diagnostic]
    unreliable_reasons: dict[str, Diagnostic]
    thresholds: dict[str, ThresholdEstimate]
    crossing_vo2: float | None
    effort: EffortCriteria
    flags: tuple[Diagnostic, ...]
    protocol: ExerciseProtocol | None
    fingerprint: bytes
    breath_count: int
    removed_count: int

    def get_reliable_value(self, measure: str) -> float:
        """Return the value of `measure`, or NaN if it is missing or unreliable."""
        return np.nan if measure in self.unreliable_reasons else self.values.get(measure, np.nan)
