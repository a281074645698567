"""Dispatch of input files to format readers, by content and never by file name."""

from collections.abc import Callable
from dataclasses import replace

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.base import ParsedFile, ReaderOutput, ReadOptions, get_file_stem
from curvekin.cohort.io.carts import breeze, cortex, cosmed, parvo, vyntus, zan
from curvekin.cohort.io.delimited import DelimitedText
from curvekin.cohort.io.sources import SourceFile
from curvekin.cohort.io.tables import reader
from curvekin.cohort.io.text_extraction import extract_delimited_texts
from curvekin.cohort.limits import QuotaError

# Tried in order. Each returns None for another format, and the fallback is the generic table
# reader.
CART_READERS: tuple[Callable[[DelimitedText, ReadOptions], ReaderOutput | None], ...] = (
    zan.read_export,
    cosmed.read_export,
    cortex.read_export,
    vyntus.read_export,
    parvo.read_export,
    breeze.read_export,
)
_NO_DATA_DIAGNOSTICS = (diagnostics.NotATable, diagnostics.NoTimeColumn, diagnostics.NoObservations)


def read_file(file: SourceFile, options: ReadOptions) -> list[ParsedFile]:
    """Parse a file into one `ParsedFile`, or one per sheet. Only `QuotaError` propagates."""
    base_file = ParsedFile(
        file.name, file.upload_index, get_file_stem(file.name), file.name.rpartition("/")[0]
    )
    if isinstance(file.content, Diagnostic):
        return [base_file.mark_rejected(file.content)]
    try:
        return _read_sources(base_file, extract_delimited_texts(file.content, options), options)
    except InputError as error:
        return [base_file.mark_rejected(error.cause)]
    except QuotaError:
        raise
    except Exception:
        # An unexpected error rejects only this file. It is not logged, because its message may
        # contain health data.
        return [base_file.mark_rejected(diagnostics.CorruptFile())]


def _read_sources(
    base_file: ParsedFile, sources: list[DelimitedText], options: ReadOptions
) -> list[ParsedFile]:
    results = [(source, *_read_source(base_file, source, options)) for source in sources]
    if any(from_cart for _, _, from_cart in results):
        # The other sheets of a cart's workbook are summaries.
        results = [result for result in results if result[2]]
    data_flags = [
        bool(file.cohort) or not isinstance(file.diagnostics[0], _NO_DATA_DIAGNOSTICS)
        for _, file, _ in results
    ]
    if len(results) == 1 or not any(data_flags):
        return [results[0][1]]
    return [
        file
        if has_data and sum(data_flags) == 1
        else replace(
            file,
            name=f"{base_file.name}/{source.sheet_name}",
            label=source.sheet_name,
            container=base_file.name,
        )
        for (source, file, _), has_data in zip(results, data_flags, strict=True)
    ]


def _read_source(
    base_file: ParsedFile, source: DelimitedText, options: ReadOptions
) -> tuple[ParsedFile, bool]:
    """Return the parsed table, and whether it is a cart export."""
    file = replace(base_file, encoding=source.encoding)
    try:
        cart_output = next(
            (result for read in CART_READERS if (result := read(source, options))), None
        )
        output = cart_output or reader.read_table(source, options)
    except InputError as error:
        return replace(file, columns=reader.describe_rejected_columns(source)).mark_rejected(
            error.cause
        ), False
    return replace(file, **vars(output)), cart_output is not None
