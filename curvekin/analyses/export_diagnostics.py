"""Diagnostics of saved analyses, output directories, key files and manual corrections."""

from curvekin.cohort.errors import Diagnostic


class SavedFileDamaged(Diagnostic):
    pass


class SavedFileTooNew(Diagnostic):
    release: str


class MultipleSavedFiles(Diagnostic):
    pass


class MatchesSaved(Diagnostic):
    pass


class SavedSettingsRestored(Diagnostic):
    pass


class DiffersFromSaved(Diagnostic):
    count: int
    total: int
    subjects: tuple[str, ...]


class DirectoryNotEmpty(Diagnostic):
    path: str
    file: str


class WouldLoseKey(Diagnostic):
    path: str


class UnknownCluster(Diagnostic):
    given: str
    k: int


class KeyInExportDirectory(Diagnostic):
    path: str


# Manual corrections, as listed in a report


class AttributeOverridden(Diagnostic):
    subject: str
    attribute: str
    value: str


class ThresholdMoved(Diagnostic):
    subject: str
    threshold: str
    seconds: float


class IncludedByUser(Diagnostic):
    subject: str
