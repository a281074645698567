"""Diagnostics of exercise test screening."""

from curvekin.cohort.errors import Diagnostic

# Per-test flags


class MaskLeak(Diagnostic):
    loss: float
    start: float
    end: float


class LongGap(Diagnostic):
    start: float
    end: float


class UnlikelyMass(Diagnostic):
    mass: float


class SubmaximalByRer(Diagnostic):
    rer: float


class SubmaximalByHeartRate(Diagnostic):
    rate: float
    share: float


class ShortTest(Diagnostic):
    seconds: float


class NoGasExchangeData(Diagnostic):
    pass


class DuplicateTest(Diagnostic):
    subject: str


class ErgometerMismatch(Diagnostic):
    pass


class RampRateMismatch(Diagnostic):
    ratio: float


class ThresholdsOutOfOrder(Diagnostic):
    pass


# Causes of a missing or uncertain metric


class NotRecorded(Diagnostic):
    variable: str


class MassRequired(Diagnostic):
    pass


class TooFewBreaths(Diagnostic):
    pass


class NotIncremental(Diagnostic):
    pass


class NoBreakpoint(Diagnostic):
    pass


class CriteriaDisagree(Diagnostic):
    pass


class NoSteadyStage(Diagnostic):
    pass


# Squad-level notices


class NotExerciseTests(Diagnostic):
    pass


class SpeedUnitAssumed(Diagnostic):
    pass


class OutlierBreathsRemoved(Diagnostic):
    share: float


class PhasesDetected(Diagnostic):
    count: int


class MixedProtocols(Diagnostic):
    count: int


class NotClustered(Diagnostic):
    cause: Diagnostic


# Causes of borderline cluster membership


class WeakClusterMember(Diagnostic):
    pass


class AboveUpperClusterMedian(Diagnostic):
    group: int


class BelowLowerClusterMedian(Diagnostic):
    group: int
