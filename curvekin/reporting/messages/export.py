"""Message templates for diagnostics about the contents of exports."""

from curvekin.cohort.diagnostics.reading import IdentifierColumn
from curvekin.cohort.errors import N_
from curvekin.reporting.export import diagnostics
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    IdentifierColumn: N_(
        "“{column}” holds identifiers, and is not a curve. It was kept as an attribute."
    ),
    diagnostics.SubjectsFiltered: ngettext_noop(
        "The filter {filters} leaves out one of {total:,} subjects.",
        "The filter {filters} leaves out {count:,} of {total:,} subjects.",
    ),
    diagnostics.RemovedSubjects: ngettext_noop(
        "One subject was removed: {subjects}.", "{count:,} subjects were removed: {subjects}."
    ),
    diagnostics.ClusteredWithinSelection: ngettext_noop(
        "The groups are found within {selection}, which leaves out one subject.",
        "The groups are found within {selection}, which leaves out {count:,} subjects.",
    ),
    diagnostics.WithheldCurveInUse: N_(
        "These results are computed from “{column}”, which is withheld from coded exports. "
        "Keep that column, or leave it out of the analysis."
    ),
    diagnostics.UnknownExportColumn: N_(
        "No attribute or curve has the heading “{column}”. Choose from: {choices}."
    ),
    diagnostics.WithholdingNeedsPseudonyms: N_(
        "--withhold-column applies only together with --codes."
    ),
    diagnostics.UnsupportedExtension: N_(
        "{path} has an extension that cannot be written. Use one of: {extensions}."
    ),
    diagnostics.TooLargeForWorkbook: N_(
        "The table exceeds Excel’s {row_limit:,} rows or {column_limit:,} columns. Write a .csv "
        "file instead."
    ),
}
