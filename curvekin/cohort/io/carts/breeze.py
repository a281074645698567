"""Reader for MGC Breeze exports: one table with two `VO2` columns, often without units."""

from dataclasses import replace

import numpy as np

from curvekin.cohort.errors import N_
from curvekin.cohort.io.base import ReaderOutput, ReadOptions
from curvekin.cohort.io.carts import base
from curvekin.cohort.io.delimited import DelimitedText
from curvekin.cohort.io.tables.column_roles import find_columns_by_name
from curvekin.cohort.io.tables.parser import ParsedTable, parse_table


def read_export(source: DelimitedText, options: ReadOptions) -> ReaderOutput | None:
    """Read an MGC Breeze export, or return None for another format."""
    header = base.find_cart_header(source, _is_breeze_header)
    if header is None:
        return None
    builder = base.parse_breaths(_add_default_units(parse_table(source, header, options)), options)
    metadata_rows = base.get_metadata_rows(source, header)
    return base.build_reader_output(N_("MGC Breeze export"), builder, metadata_rows, options)


def _is_breeze_header(headings: list[str]) -> bool:
    return len(find_columns_by_name(headings, ["vo2"])) == 2 and bool(
        find_columns_by_name(headings, ["vtbtps", "vebtps"])
    )


def _add_default_units(table: ParsedTable) -> ParsedTable:
    """Add Breeze's fixed units. The `VO2` column with smaller values is per kg."""
    vo2_indices = find_columns_by_name(table.headings, ["vo2"])
    per_kg_index = min(vo2_indices, key=lambda index: np.nansum(table.parse_numbers(index).values))
    has_both = all(np.nansum(table.parse_numbers(index).values) > 0 for index in vo2_indices)
    default_units = {per_kg_index: "mL/kg/min"} if has_both else {}
    default_units |= dict.fromkeys(find_columns_by_name(table.headings, ["speed"]), "mph")
    default_units |= dict.fromkeys(find_columns_by_name(table.headings, ["grade"]), "%")
    return replace(
        table,
        units=[unit or default_units.get(index, "") for index, unit in enumerate(table.units)],
    )
