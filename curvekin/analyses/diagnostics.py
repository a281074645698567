"""Diagnostics of invalid settings, excluded subjects, method selection and fitting."""

from curvekin.cohort.errors import Diagnostic

# Errors that prevent an analysis


class NumberOutOfRange(Diagnostic):
    setting: str
    low: float
    high: float


class NotAnInteger(Diagnostic):
    setting: str


class UnknownChoice(Diagnostic):
    setting: str
    given: str
    choices: tuple[str, ...]


class UnknownSubject(Diagnostic):
    subject: str


class WouldOverwrite(Diagnostic):
    path: str


class InvalidSpec(Diagnostic):
    pass


class MissingUpload(Diagnostic):
    pass


class TooFewSubjects(Diagnostic):
    pass


class TooManySubjects(Diagnostic):
    subjects: int
    limit: int


class TooManyClusters(Diagnostic):
    k: int
    limit: int


class TooFewComplete(Diagnostic):
    complete: int
    subjects: int


class TooFewSolvable(Diagnostic):
    solvable: int
    subjects: int
    basis: int


class TooManyCoefficients(Diagnostic):
    indicators: int
    basis: int
    limit: int


class TooFewIndicators(Diagnostic):
    subject: str


# Reasons for excluding a subject from clustering


class OutsideSelection(Diagnostic):
    attribute: str
    value: str


class ExcludedByUser(Diagnostic):
    pass


class TooFewObservations(Diagnostic):
    pass


class IncompleteSubject(Diagnostic):
    pass


class UnsolvableSubject(Diagnostic):
    basis: int


class IsolatedSubject(Diagnostic):
    times_usual: float


# Method selection and preprocessing decisions


class ShapeSelected(Diagnostic):
    pass


class IndicatorsAbsent(Diagnostic):
    variables: tuple[str, ...]


class IndicatorsRare(Diagnostic):
    variables: tuple[str, ...]


class MetsRedundantWithVo2(Diagnostic):
    pass


class ComparedOnFewerVariables(Diagnostic):
    count: int
    subjects: tuple[str, ...]


class MissingValuesInterpolated(Diagnostic):
    share: float


class TruncatedToShortest(Diagnostic):
    minutes: float


class AllSubjectsIdentical(Diagnostic):
    pass


class OnlyTwoSubjects(Diagnostic):
    pass


class SparseSelectedForMissingness(Diagnostic):
    share: float


class SparseSelectedForFewObservations(Diagnostic):
    count: int


class SparseSelectedForSpacing(Diagnostic):
    pass


class SparseSelectedForSize(Diagnostic):
    limit: int


class LogTransformed(Diagnostic):
    variables: tuple[str, ...]


class SqrtTransformed(Diagnostic):
    variables: tuple[str, ...]


class ConstantVariablesDropped(Diagnostic):
    variables: tuple[str, ...]


class PerClusterCovariance(Diagnostic):
    pass


class SharedCovariance(Diagnostic):
    pass


class HeavyTails(Diagnostic):
    pass


class SingleClusterFitsBest(Diagnostic):
    pass


class EmptyClusters(Diagnostic):
    asked: int
    k: int


class SelectedOnSample(Diagnostic):
    count: int


class ExtremeExtrapolation(Diagnostic):
    count: int


class ZongqiNeedsThreeClusters(Diagnostic):
    pass


class ZongqiNeedsVitals(Diagnostic):
    pass


class ZongqiOverridesK(Diagnostic):
    k: int


class PaceSelected(Diagnostic):
    pass


class ComponentsUsed(Diagnostic):
    count: int


class MissingValuesImputed(Diagnostic):
    share: float
    filler: str


class RobustSelected(Diagnostic):
    readings: int


class CollinearVariablesDropped(Diagnostic):
    variables: tuple[str, ...]


class OutliersReplaced(Diagnostic):
    count: int
    readings: int


class OutliersKept(Diagnostic):
    count: int


class TooShortForTrends(Diagnostic):
    fewest: int


class TooFewForMcd(Diagnostic):
    indicators: int


class PooledAtSomeTimes(Diagnostic):
    count: int


class PooledForSomeSubjects(Diagnostic):
    count: int


# Reasons why a subject's classical and robust clusters differ


class ReassignedBySubjectOutliers(Diagnostic):
    count: int
    variable: str


class ReassignedAtBoundary(Diagnostic):
    pass


class ReassignedByCohortOutliers(Diagnostic):
    pass


class ReassignedByWeights(Diagnostic):
    pass


# Errors that prevent imputation


class NoObservationsForImputation(Diagnostic):
    pass


class InvalidStep(Diagnostic):
    text: str


class DrawsUnsupported(Diagnostic):
    filler: str


class TooManyDraws(Diagnostic):
    limit: int


class ImputerTooSlow(Diagnostic):
    filler: str
    minutes: int
