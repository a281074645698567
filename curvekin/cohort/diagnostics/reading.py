"""Diagnostics of reading and merging files.

The command line imports this module at start-up, so it must not import pandas.
"""

from curvekin.cohort.errors import Diagnostic


class IdentifierColumn(Diagnostic):
    column: str


class FileDiagnostic(Diagnostic):
    file: str
    fact: Diagnostic


class FileRejected(Diagnostic):
    file: str
    fact: Diagnostic


# Causes of file rejection


class CannotOpenFile(Diagnostic):
    pass


class EmptyFile(Diagnostic):
    pass


class NotTextFile(Diagnostic):
    pass


class UnsupportedDocument(Diagnostic):
    pass


class SavedAnalysisAmongData(Diagnostic):
    pass


class CorruptWorkbook(Diagnostic):
    pass


class CorruptFile(Diagnostic):
    pass


class CorruptArchive(Diagnostic):
    pass


class NestedArchive(Diagnostic):
    pass


class InputTooLarge(Diagnostic):
    megabytes: int


class TooManyFiles(Diagnostic):
    limit: int


class TooManyRows(Diagnostic):
    limit: int


class TooManyColumns(Diagnostic):
    limit: int


class TooManySheets(Diagnostic):
    limit: int


class WorkbookTooLarge(Diagnostic):
    megabytes: int


class TooManyCells(Diagnostic):
    limit: int


class NotATable(Diagnostic):
    pass


class OverlongRow(Diagnostic):
    line: int


class MultiRowHeader(Diagnostic):
    line: int


class UnclosedQuote(Diagnostic):
    pass


class NoTimeColumn(Diagnostic):
    columns: tuple[str, ...]


class NoSubjectColumn(Diagnostic):
    pass


class NoObservations(Diagnostic):
    pass


class UnparsableTime(Diagnostic):
    example: str


class AmbiguousDottedMonth(Diagnostic):
    pass


class AmbiguousDate(Diagnostic):
    example: str


class AmbiguousNumber(Diagnostic):
    example: str


class DuplicateSubject(Diagnostic):
    subject: str


class DuplicateTimeColumn(Diagnostic):
    time: str


class MixedUnits(Diagnostic):
    column: str
    units: tuple[str, ...]


class MixedSeries(Diagnostic):
    column: str


class MissingChannel(Diagnostic):
    channel: str


class TimeKindMismatch(Diagnostic):
    pass


class UnitMismatch(Diagnostic):
    column: str
    unit: str
    usual: str


class NoReadableFiles(Diagnostic):
    causes: tuple[Diagnostic, ...]


# Conversions and omissions during reading


class UnparsableCells(Diagnostic):
    count: int
    column: str
    example: str


class SkippedRows(Diagnostic):
    count: int


class ShortRows(Diagnostic):
    count: int
    line: int


class UnnamedColumns(Diagnostic):
    count: int


class EmptyColumns(Diagnostic):
    names: tuple[str, ...]


class IgnoredColumns(Diagnostic):
    columns: tuple[str, ...]


class UnitInferred(Diagnostic):
    column: str
    unit: str


class UnknownUnit(Diagnostic):
    column: str


class AmbiguousUnit(Diagnostic):
    """`meaning` is the variable's name, or `time`."""

    column: str
    meaning: str
    units: tuple[str, ...]


class InvalidTimeHeading(Diagnostic):
    column: str


class ParsedAsMinutesAndSeconds(Diagnostic):
    example: str


class ParsedAsMonths(Diagnostic):
    example: str


class BaselineAsZero(Diagnostic):
    example: str


class SpreadsheetDates(Diagnostic):
    example: str


class HoursParsedAsMinutes(Diagnostic):
    pass


class NoBtpsFactor(Diagnostic):
    pass


class HeartRateFromIntervals(Diagnostic):
    pass


class LastValueKept(Diagnostic):
    column: str


class FirstValueKept(Diagnostic):
    column: str


class ColumnsAsSubjects(Diagnostic):
    count: int
    example: str


class JoinedTables(Diagnostic):
    count: int


class UnitAssumed(Diagnostic):
    column: str
    unit: str


class DuplicateSubjectNames(Diagnostic):
    count: int
    example: str


class SubjectNamesNormalized(Diagnostic):
    count: int
    example: str
    other: str


class SimilarSubjectNames(Diagnostic):
    count: int
    example: str
    other: str


class NoRosterMatches(Diagnostic):
    example: str


class RosterWithoutData(Diagnostic):
    pass


class UnmatchedRosterRows(Diagnostic):
    count: int
    names: tuple[str, ...]


class NotInRoster(Diagnostic):
    count: int
    names: tuple[str, ...]


class AmbiguousRosterRows(Diagnostic):
    count: int
    names: tuple[str, ...]


class RosterRowsOfRemovedFiles(Diagnostic):
    count: int
    names: tuple[str, ...]


class AmbiguousRosterKey(Diagnostic):
    heading: str
    other_heading: str


class RosterKeySelected(Diagnostic):
    heading: str


class RosterReplaced(Diagnostic):
    pass


class InactiveCorrections(Diagnostic):
    count: int


class OutputFileSkipped(Diagnostic):
    pass


class DuplicateFile(Diagnostic):
    original: str


# Diagnostics of user-supplied corrections and filters


class InvalidAssignment(Diagnostic):
    given: str
    form: str


class UnknownColumn(Diagnostic):
    column: str


class InvalidAttributeValue(Diagnostic):
    subject: str
    given: str
    low: float
    high: float


class UnknownFilter(Diagnostic):
    given: str
    attributes: tuple[str, ...]


class NoSubjectsRemaining(Diagnostic):
    pass


class SubjectsFilteredOut(Diagnostic):
    count: int
    total: int
