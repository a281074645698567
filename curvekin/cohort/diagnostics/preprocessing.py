"""Diagnostics of preprocessing: applied steps, invalid windows and data quality flags."""

from curvekin.cohort.errors import Diagnostic

# Applied preprocessing steps


class DuplicateTimesAveraged(Diagnostic):
    count: int


class ImplausibleValuesMasked(Diagnostic):
    count: int
    variable: str


class ExerciseBinned(Diagnostic):
    seconds: float


class NoExerciseMarkers(Diagnostic):
    count: int


class NormalizedByMass(Diagnostic):
    pass


class MassMissing(Diagnostic):
    count: int
    subjects: tuple[str, ...]


class Resampled(Diagnostic):
    count: int


class AlignedAtStart(Diagnostic):
    pass


class AlignedByCalendar(Diagnostic):
    pass


class RangeCheckSkipped(Diagnostic):
    variable: str


class AlignedByClock(Diagnostic):
    pass


class WindowApplied(Diagnostic):
    start: str
    end: str


class DaysOverlaid(Diagnostic):
    count: int


class BinnedByMinutes(Diagnostic):
    width: float


class Binned(Diagnostic):
    width: float


class MostlyMissing(Diagnostic):
    share: float
    limit: int


# Invalid time windows


class EmptyWindow(Diagnostic):
    pass


class InvalidClockTime(Diagnostic):
    text: str


class InvalidNumericTime(Diagnostic):
    text: str


# Channel faults


class DeadChannel(Diagnostic):
    variable: str
    share: float


class StuckChannel(Diagnostic):
    variable: str
    share: float


class GasAnalyzerFault(Diagnostic):
    variable: str
    rer: float
    minutes: float


class ImplausibleMass(Diagnostic):
    mass: float


# Per-subject quality flags


class SubjectImplausibleValues(Diagnostic):
    count: int
    variables: tuple[str, ...]


class SubjectDuplicateTimes(Diagnostic):
    count: int


class SubjectMassMissing(Diagnostic):
    pass


class SubjectVariablesMissing(Diagnostic):
    variables: tuple[str, ...]


class SingleTimePoint(Diagnostic):
    pass


# Imputation errors


class TooManyRowsToImpute(Diagnostic):
    rows: int
    limit: int
