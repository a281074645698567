"""Message templates for diagnostics about parsing and merging input files."""

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    diagnostics.FileDiagnostic: N_("{file}: {fact}"),
    diagnostics.FileRejected: N_("{file} was not read. {fact}"),
    diagnostics.CannotOpenFile: N_("It does not exist or cannot be opened."),
    diagnostics.EmptyFile: N_("The file is empty."),
    diagnostics.NotTextFile: N_("This is not a text file. Export the data as CSV."),
    diagnostics.UnsupportedDocument: N_(
        "This kind of document is not read. Save the table as xlsx or CSV."
    ),
    diagnostics.SavedAnalysisAmongData: N_(
        "This is a saved analysis. To open it, give it on its own."
    ),
    diagnostics.CorruptWorkbook: N_(
        "The workbook is damaged or needs a password. Open it and save it as xlsx or CSV."
    ),
    diagnostics.CorruptFile: N_("The file is damaged, or is not laid out in any known way."),
    diagnostics.CorruptArchive: N_(
        "The zip is damaged, needs a password or is packed in a rare way. Unpack it first."
    ),
    diagnostics.NestedArchive: N_("A zip inside a zip is not opened. Unpack it first."),
    diagnostics.InputTooLarge: N_("The files are over the limit of {megabytes:,} MB, unpacked."),
    diagnostics.TooManyFiles: N_("There are more than {limit:,} files, which is the limit."),
    diagnostics.TooManyRows: N_("The table has more than {limit:,} rows, which is the limit."),
    diagnostics.TooManyColumns: N_(
        "The table has more than {limit:,} columns, which is the limit."
    ),
    diagnostics.TooManySheets: N_(
        "The workbook has more than {limit:,} sheets, which is the limit."
    ),
    diagnostics.WorkbookTooLarge: N_(
        "The workbook is over the limit of {megabytes:,} MB, unpacked. Save it as CSV."
    ),
    diagnostics.TooManyCells: N_("The table has more than {limit:,} cells, which is the limit."),
    diagnostics.NotATable: N_("No table or cart export was found in this file."),
    diagnostics.OverlongRow: N_(
        "Line {line} has more cells than the header. Look for a decimal comma or a stray separator."
    ),
    diagnostics.MultiRowHeader: N_(
        "The header at line {line} spans several rows. Keep one row of names, and one of units."
    ),
    diagnostics.UnclosedQuote: N_("A quotation mark is opened and never closed."),
    diagnostics.NoTimeColumn: N_(
        "No time column was found among {columns}. Say which one is the time."
    ),
    diagnostics.NoSubjectColumn: N_(
        "No column says whose each row is. Say which one names the subject."
    ),
    diagnostics.NoObservations: N_("No readings were found."),
    diagnostics.UnparsableTime: N_("“{example}” cannot be read as a time like the others."),
    diagnostics.AmbiguousDottedMonth: N_(
        "The times look like months, but one such as 2020.1 could be January or October. Write "
        "them as 2020-01 and 2020-10."
    ),
    diagnostics.AmbiguousDate: N_(
        "“{example}” could have its day or its month first. Choose the date order."
    ),
    diagnostics.AmbiguousNumber: N_(
        "The mark in “{example}” could set off decimals or thousands. Choose the decimal mark."
    ),
    diagnostics.DuplicateSubject: N_(
        "“{subject}” has several rows in a table of one row per subject."
    ),
    diagnostics.DuplicateTimeColumn: N_("One variable has several columns for the time “{time}”."),
    diagnostics.MixedUnits: N_(
        "“{column}” is given in several units: {units}. Convert them to one."
    ),
    diagnostics.MixedSeries: N_(
        "Rows repeat a subject and time and differ in “{column}”. Give each series its own "
        "subject name or its own column."
    ),
    diagnostics.MissingChannel: N_("This cart export has no “{channel}” column."),
    diagnostics.TimeKindMismatch: N_(
        "Its times are of another kind (numbers, clock times or dates) than the other files’."
    ),
    diagnostics.UnitMismatch: N_(
        "“{column}” is in {unit} here, but in {usual} in the other files."
    ),
    diagnostics.NoReadableFiles: N_("Nothing could be read. {causes}"),
    diagnostics.UnparsableCells: ngettext_noop(
        "“{example}” in “{column}” is not a number, and counts as missing.",
        "{count:,} cells in “{column}”, such as “{example}”, are not numbers and count as missing.",
    ),
    diagnostics.SkippedRows: ngettext_noop(
        "One row was left out: it is a total, is damaged, or has no subject or time.",
        "{count:,} rows were left out: they are totals, are damaged, or have no subject or time.",
    ),
    diagnostics.ShortRows: ngettext_noop(
        "Line {line} has fewer cells than the header. Its last columns count as missing.",
        "{count:,} lines, such as line {line}, have fewer cells than the header. Their last "
        "columns count as missing.",
    ),
    diagnostics.UnnamedColumns: ngettext_noop(
        "A column without a heading was left out.",
        "{count:,} columns without a heading were left out.",
    ),
    diagnostics.EmptyColumns: N_("Left out because they hold no readings at all: {names}."),
    diagnostics.IgnoredColumns: N_("Text that changes within a subject was left out: {columns}."),
    diagnostics.UnitInferred: N_("“{column}” states no unit, and by its values is in {unit}."),
    diagnostics.UnknownUnit: N_("“{column}” is not used as body mass. Give that in kg, lb or 斤."),
    diagnostics.AmbiguousUnit: N_(
        "“{column}” states no unit, and its values do not settle which of these it is in: {units}. "
        "Choose one."
    ),
    diagnostics.InvalidTimeHeading: N_(
        "“{column}” stands with the times but is not one, so its numbers are not in the curves. "
        "To use them, head it with a time, such as 0 for a baseline."
    ),
    diagnostics.ParsedAsMinutesAndSeconds: N_(
        "“{example}” was read as minutes and seconds. If it is hours and minutes, say so under "
        "short times."
    ),
    diagnostics.ParsedAsMonths: N_("Times such as {example} were read as a year and a month."),
    diagnostics.BaselineAsZero: N_("“{example}” was read as time 0."),
    diagnostics.SpreadsheetDates: N_(
        "Numbers such as {example} were read as a spreadsheet’s dates."
    ),
    diagnostics.HoursParsedAsMinutes: N_(
        "A spreadsheet took this test’s minutes and seconds for hours and minutes. They were "
        "changed back."
    ),
    diagnostics.NoBtpsFactor: N_(
        "Ventilation was left out: it is given as STPD, without the factor that converts it."
    ),
    diagnostics.HeartRateFromIntervals: N_("Heart rate was computed from the beat intervals."),
    diagnostics.LastValueKept: N_(
        "“{column}” records an outcome, and is not a curve. Each subject’s last value was kept."
    ),
    diagnostics.FirstValueKept: N_(
        "“{column}” rises with time, and is not a curve. Each subject’s first value was kept."
    ),
    diagnostics.ColumnsAsSubjects: N_(
        "Its {count:,} columns, such as “{example}”, were read as subjects. If they are one "
        "person’s variables, add a column named “subject”."
    ),
    diagnostics.JoinedTables: N_(
        "{count:,} files or sheets hold different variables or periods of the same subjects, and "
        "were joined."
    ),
    diagnostics.UnitAssumed: N_(
        "“{column}” states no unit in some files, and was taken to be in {unit} as in the others."
    ),
    diagnostics.DuplicateSubjectNames: ngettext_noop(
        "The name “{example}” is used more than once. Its subjects are kept apart.",
        "{count:,} subjects share a name, such as “{example}”. They are kept apart.",
    ),
    diagnostics.SubjectNamesNormalized: ngettext_noop(
        "“{example}” was read as “{other}”, as another file spells it.",
        "{count:,} names were read as other files spell them, such as “{example}” as “{other}”.",
    ),
    diagnostics.SimilarSubjectNames: ngettext_noop(
        "“{example}” is kept apart from “{other}” in another file. To join them, spell them alike.",
        "{count:,} names are kept apart from similar ones in other files, such as “{example}” from "
        "“{other}”. To join them, spell them alike.",
    ),
    diagnostics.NoRosterMatches: N_(
        "No row of the roster matches a subject. Its first column needs names such as “{example}”."
    ),
    diagnostics.RosterWithoutData: N_(
        "This is a roster, and holds no readings. Add the data it describes."
    ),
    diagnostics.UnmatchedRosterRows: ngettext_noop(
        "One row of the roster matches no subject: {names}.",
        "{count:,} rows of the roster match no subject: {names}.",
    ),
    diagnostics.NotInRoster: ngettext_noop(
        "One subject is not in the roster: {names}.",
        "{count:,} subjects are not in the roster: {names}.",
    ),
    diagnostics.AmbiguousRosterRows: ngettext_noop(
        "One row of the roster fits several subjects, and is not used: {names}. Write the name as "
        "the list of subjects shows it.",
        "{count:,} rows of the roster each fit several subjects, and are not used: {names}. Write "
        "the names as the list of subjects shows them.",
    ),
    diagnostics.RosterRowsOfRemovedFiles: ngettext_noop(
        "One row of the roster belongs to a removed file: {names}. To apply it to a later file of "
        "that name, use “Add a roster” again.",
        "{count:,} rows of the roster belong to removed files: {names}. To apply them to later "
        "files of those names, use “Add a roster” again.",
    ),
    diagnostics.AmbiguousRosterKey: N_(
        "The roster’s columns “{heading}” and “{other_heading}” both hold subjects’ names, in "
        "different rows. Head the right one “subject”."
    ),
    diagnostics.RosterKeySelected: N_(
        "Several columns of the roster could name the subjects. “{heading}” is used."
    ),
    diagnostics.RosterReplaced: N_("It replaces the earlier roster of this name."),
    diagnostics.InactiveCorrections: ngettext_noop(
        "One correction is not in use, because its recording is no longer loaded.",
        "{count:,} corrections are not in use, because their recordings are no longer loaded.",
    ),
    diagnostics.OutputFileSkipped: N_(
        "It is one of Curvekin’s own results, and was not read as data."
    ),
    diagnostics.DuplicateFile: N_("It is a copy of {original}, which was read once."),
    diagnostics.InvalidAssignment: N_("“{given}” does not have the form {form}."),
    diagnostics.UnknownColumn: N_("No file has a column “{column}”."),
    diagnostics.InvalidAttributeValue: N_(
        "“{given}”, typed for {subject}, is not a number from {low:g} to {high:g}, and is not used."
    ),
    diagnostics.UnknownFilter: N_(
        "The filter “{given}” does not fit these data. It needs an attribute, and a number after "
        ">= or <=. Attributes: {attributes}."
    ),
    diagnostics.NoSubjectsRemaining: N_("Every subject is removed or filtered out."),
    diagnostics.SubjectsFilteredOut: ngettext_noop(
        "One of {total:,} subjects is removed or filtered out.",
        "{count:,} of {total:,} subjects are removed or filtered out.",
    ),
}
