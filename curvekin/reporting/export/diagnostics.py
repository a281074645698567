"""Diagnostics of an export's omitted subjects, withheld columns, file extension and size limit."""

from curvekin.cohort.errors import Diagnostic

# Omissions


class SubjectsFiltered(Diagnostic):
    """`count` of `total` subjects do not match `filters`."""

    count: int
    total: int
    filters: tuple[str, ...]


class RemovedSubjects(Diagnostic):
    """The user removed `subjects` from the cohort."""

    count: int
    subjects: tuple[str, ...]


class ClusteredWithinSelection(Diagnostic):
    """`count` subjects are outside `selection`, and are not clustered."""

    count: int
    selection: str


# Errors


class WithheldCurveInUse(Diagnostic):
    """The exported results depend on `column`, which the column policy withholds."""

    column: str


class UnknownExportColumn(Diagnostic):
    """`column` is not one of the columns that can be kept or withheld."""

    column: str
    choices: tuple[str, ...]


class WithholdingNeedsPseudonyms(Diagnostic):
    """A column was withheld from an export that is not pseudonymized."""


class UnsupportedExtension(Diagnostic):
    """The output `path` has none of the supported `extensions`."""

    path: str
    extensions: tuple[str, ...]


class TooLargeForWorkbook(Diagnostic):
    """A table exceeds the row or column limit of an Excel worksheet."""

    row_limit: int
    column_limit: int
