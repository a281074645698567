"""Appends to a diagnostic's message the flags that resolve it. The page has controls instead."""

from collections.abc import Iterator

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.diagnostics.reading import IdentifierColumn
from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.export.diagnostics import WithheldCurveInUse
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_items, join_sentences
from curvekin.reporting.i18n.translation import _

_FLAG_HINTS: dict[type[Diagnostic], str] = {
    diagnostics.AmbiguousDate: "--date-order",
    diagnostics.AmbiguousNumber: "--decimal",
    diagnostics.ParsedAsMinutesAndSeconds: "--short-times",
    diagnostics.AmbiguousUnit: "--column 'HEADING=NAME (UNIT)'",
    diagnostics.NoTimeColumn: "--column HEADING=time",
    diagnostics.NoSubjectColumn: "--column HEADING=subject",
    IdentifierColumn: "--column HEADING=variable",
    WithheldCurveInUse: "--keep-column, --indicators",
}


def format_with_flag_hints(diagnostic: Diagnostic) -> str:
    """Format `diagnostic`, followed by the flags that resolve it or its nested causes."""
    flags = join_items(dict.fromkeys(_iter_flag_hints(diagnostic)))
    return join_sentences(
        [format_message(diagnostic), *([_("See {flags}.").format(flags=flags)] if flags else [])]
    )


def _iter_flag_hints(diagnostic: Diagnostic) -> Iterator[str]:
    if isinstance(diagnostic, diagnostics.NoReadableFiles):
        for cause in diagnostic.causes:
            yield from _iter_flag_hints(cause)
    elif isinstance(diagnostic, diagnostics.FileDiagnostic | diagnostics.FileRejected):
        yield from _iter_flag_hints(diagnostic.fact)
    elif type(diagnostic) in _FLAG_HINTS:
        yield _FLAG_HINTS[type(diagnostic)]
