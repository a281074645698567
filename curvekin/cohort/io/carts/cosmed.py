"""Reader for COSMED exports: metadata on the left of a table whose first column is `t`."""

from curvekin.cohort.errors import N_
from curvekin.cohort.io.base import ReaderOutput, ReadOptions
from curvekin.cohort.io.carts import base
from curvekin.cohort.io.delimited import DelimitedText
from curvekin.cohort.io.tables.parser import parse_table
from curvekin.cohort.vocabulary import normalize_heading

_HEADER_SEARCH_ROWS = 30


def read_export(source: DelimitedText, options: ReadOptions) -> ReaderOutput | None:
    """Read a COSMED export, or return None for another format."""
    first_column = _find_first_column(source)
    header = (
        None
        if first_column is None
        else base.find_cart_header(source, _is_cosmed_header, first_column)
    )
    if first_column is None or header is None:
        return None
    full_table = parse_table(source, header, options)
    table = full_table.select_columns(list(range(first_column, len(full_table.headings))))
    metadata_rows = (
        [row.cells[:first_column] for row in source.head_rows]
        if first_column
        else base.get_metadata_rows(source, header)
    )
    return base.build_reader_output(
        N_("COSMED export"), base.parse_breaths(table, options), metadata_rows, options
    )


def _find_first_column(source: DelimitedText) -> int | None:
    """Return the index of the `t` column, which is first or follows an empty column."""
    for row in source.head_rows[:_HEADER_SEARCH_ROWS]:
        for index, cell in enumerate(row.cells):
            if cell.casefold() == "t" and not (index and row.cells[index - 1]):
                return index
    return None


def _is_cosmed_header(headings: list[str]) -> bool:
    has_plain_vo2 = any(heading.casefold() == "vo2" for heading in headings)
    return has_plain_vo2 and not {"rf", "af"}.isdisjoint(map(normalize_heading, headings))
