"""Diagnostics of cluster prediction for new subjects."""

from curvekin.cohort.errors import Diagnostic


class TooManyNewSubjects(Diagnostic):
    count: int
    limit: int


class MassRequiredForPrediction(Diagnostic):
    pass


class RequiredVariablesMissing(Diagnostic):
    variables: tuple[str, ...]


class OutsideTimeRange(Diagnostic):
    pass


class OutsideDateRange(Diagnostic):
    pass


class CurveTooShort(Diagnostic):
    pass


class PredictedWithoutVariables(Diagnostic):
    variables: tuple[str, ...]


class PartlyOutsideTimeRange(Diagnostic):
    share: float


class AtypicalForCluster(Diagnostic):
    variable: str


class LevelFarAbove(Diagnostic):
    variable: str


class LevelFarBelow(Diagnostic):
    variable: str


class AtypicalShape(Diagnostic):
    variable: str
