"""Diagnostics of cleaning before a fit, the zongqi classification and the imputation grid."""

from curvekin.cohort.errors import Diagnostic


class OutliersRemoved(Diagnostic):
    count: int
    variable: str


class AveragedForModel(Diagnostic):
    count: int


class SparseSelectedForZongqi(Diagnostic):
    pass


class ZongqiFit(Diagnostic):
    fits: int
    points: int
    contrary: int


class ZongqiPoorlySupported(Diagnostic):
    fits: int
    points: int


class MissingRows(Diagnostic):
    share: float
    step: str


class OffGridObservations(Diagnostic):
    count: int


class UnobservedSubjects(Diagnostic):
    count: int
    subjects: tuple[str, ...]
