"""Reader for Cortex MetaSoft exports: metadata, a per-channel summary, then the breaths."""

from curvekin.cohort.errors import N_
from curvekin.cohort.io.base import ReaderOutput, ReadOptions
from curvekin.cohort.io.carts import base
from curvekin.cohort.io.delimited import DelimitedText


def read_export(source: DelimitedText, options: ReadOptions) -> ReaderOutput | None:
    """Read a Cortex export, or return None for another format."""
    return base.read_table_below_metadata(N_("Cortex export"), _is_cortex_header, source, options)


def _is_cortex_header(headings: list[str]) -> bool:
    return headings[0].casefold() == "t" and base.has_flow_notation(headings)
