"""Input and output types shared by all file readers."""

import unicodedata
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import PurePosixPath

from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.model import Cohort

# Placeholder for the subject of a single-subject table. Merging replaces it with the `SubjectId`
# value, or else the file's label.
UNNAMED_SUBJECT = ""
# Placeholder for the variable of a table that does not name it
UNNAMED_VARIABLE = "value"


class ColumnRole(StrEnum):
    """The role of an input column in the cohort."""

    SUBJECT = "subject"
    TIME = "time"
    VARIABLE = "variable"
    ATTRIBUTE = "attribute"
    IGNORED = "ignored"


@dataclass(frozen=True)
class ColumnOverride:
    """A user-assigned role for `heading` in every file. `name` renames a variable."""

    heading: str
    role: ColumnRole
    name: str = ""
    unit: str = ""


@dataclass(frozen=True)
class ColumnInfo:
    """An input column and its assigned role. `unit` is the file's unit, before conversion.

    A variable that is named in cells or spans many columns has one `ColumnInfo`, with `index` None.
    `is_fixed` is true if the format determines the role.
    """

    heading: str
    index: int | None = None
    examples: tuple[str, ...] = ()
    role: ColumnRole = ColumnRole.IGNORED
    name: str = ""
    unit: str = ""
    is_overridden: bool = False
    is_fixed: bool = False


@dataclass(frozen=True)
class SubjectId:
    """The constant `value` of the ID `column` in a one-subject table."""

    column: ColumnInfo
    value: str


@dataclass(frozen=True)
class ReadOptions:
    """User settings that resolve ambiguous formats. None means automatic detection."""

    encoding: str | None = None
    decimal: str | None = None  # "point" or "comma"
    date_order: str | None = None  # "day-first" or "month-first"
    short_times: str | None = None  # "hh:mm" or "mm:ss"
    column_overrides: tuple[ColumnOverride, ...] = ()


@dataclass(frozen=True)
class ReaderOutput:
    """The result of reading one table.

    `columns_may_be_subjects` is true if the table has no subject column, so that each column could
    be a subject. Merging resolves this.
    """

    format: str
    cohort: Cohort
    diagnostics: tuple[Diagnostic, ...] = ()
    columns_may_be_subjects: bool = False
    columns: tuple[ColumnInfo, ...] = ()
    subject_id: SubjectId | None = None


@dataclass(frozen=True)
class ParsedFile:
    """The result of reading a file or sheet. If rejected, `cohort` is None.

    Attributes:
        label: The file's stem or the sheet's name, used for unnamed subjects and variables.
        container: The path of the enclosing directory, zip or workbook.
        diagnostics: Notices from reading, or only the cause if the file was rejected.
        is_named_by_id: Whether `subject_id` has replaced `UNNAMED_SUBJECT`.
    """

    name: str
    upload_index: int
    label: str
    container: str
    cohort: Cohort | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    format: str = ""
    encoding: str = ""
    columns_may_be_subjects: bool = False
    columns: tuple[ColumnInfo, ...] = ()
    subject_id: SubjectId | None = None
    is_named_by_id: bool = False

    def mark_rejected(self, cause: Diagnostic) -> ParsedFile:
        """Return a copy with no cohort, and `cause` as the only diagnostic."""
        return replace(self, cohort=None, diagnostics=(cause,))


def get_file_stem(path: str) -> str:
    """Return the file name without an alphabetic extension, so `test 12.03` is unchanged."""
    name = PurePosixPath(unicodedata.normalize("NFC", path))
    return name.stem if name.suffix[1:].isalpha() and len(name.suffix) <= 5 else name.name
