"""Locale-tolerant number parsing: decimal and thousands separators, units and missing values."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.vocabulary import find_standard_unit, parse_unit

COMMON_NA_VALUES = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "-", "."]
_NA_VALUES = {blank.casefold() for blank in COMMON_NA_VALUES} | set(
    "#n/a #nv #div/0! #value! #num! #null! #ref! <na> n.a. k.a. nil none missing ? -- --- – — —— "
    "－ / \\ \\n .. ... … 缺失 缺 无 空 未测".split()
)
_NUMERIC = re.compile(r"[+-]?(\d[\d., '’]*|[.,]\d+)([eE][+-]?\d+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_WITH_UNIT = re.compile(r"([+-]?\d[\d.,]{0,20})(\s?)((?:[^\W\d_]|[°℃℉])[^\s,.]{0,11})")
_MAX_VOTES = 5000
_MAX_EXAMPLE_LENGTH = 60
_THOUSANDS_PATTERNS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}


@dataclass(frozen=True)
class ParsedNumbers:
    """A parsed column. `values` is NaN for missing cells and for unparsable ones."""

    values: FloatArray
    unparsable_count: int = 0
    unparsable_example: str = ""
    unit: str = ""  # from a suffix in the cells

    @property
    def is_mostly_text(self) -> bool:
        return self.unparsable_count > np.isfinite(self.values).sum()


def _normalize_cell(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip().lstrip("'").rstrip("% ")


def is_missing_cell(cell: str) -> bool:
    """Return whether `cell` is empty or a missing-value marker, such as `N/A`."""
    return cell.strip().casefold() in _NA_VALUES


def is_numeric_cell(cell: str) -> bool:
    """Return whether `cell` has the format of a number, with either decimal separator."""
    return bool(_NUMERIC.fullmatch(_normalize_cell(cell)))


def detect_decimal_separator(columns: list[list[str]], delimiter: str, override: str | None) -> str:
    """Detect the decimal separator by a majority vote of the unambiguous cells.

    Raise `InputError` if there are none and a cell such as `1,234` cannot be resolved.
    """
    if override:
        return "," if override == "comma" else "."
    if voted := _select_separator_by_vote(cell for column in columns for cell in column):
        return voted
    separator = "."
    for column in columns:
        ambiguous_cell = next(
            (cell for cell in column if _AMBIGUOUS_NUMBER.fullmatch(_normalize_cell(cell))), ""
        )
        if not ambiguous_cell or delimiter == ",":
            continue
        # Three-digit integers among values with three decimals suggest a thousands separator.
        looks_grouped = any(re.fullmatch(r"\d{3}", cell) for cell in column)
        if ("," in ambiguous_cell and delimiter != ";") or (looks_grouped and delimiter == ";"):
            raise InputError(diagnostics.AmbiguousNumber(ambiguous_cell))
        separator = "," if "," in ambiguous_cell else separator
    return separator


def _select_separator_by_vote(cells: Iterable[str]) -> str | None:
    votes = {".": 0, ",": 0}
    candidate_cells = dict.fromkeys(cell for cell in cells if "," in cell or "." in cell)
    for cell in islice(candidate_cells, _MAX_VOTES):
        parses_with_point, parses_with_comma = (
            not math.isnan(parse_number(cell, separator, strict=True)) for separator in votes
        )
        votes["."] += parses_with_point and not parses_with_comma
        votes[","] += parses_with_comma and not parses_with_point
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse_number(cell: str, decimal: str, *, strict: bool = False) -> float:
    """Parse a number, or return NaN. Unless `strict`, the other separator is also accepted.

    >>> parse_number("1.234,5", ","), parse_number("1,234", "."), parse_number("1,5", ".")
    (1234.5, 1234.0, 1.5)
    """
    cell = _normalize_cell(cell)
    other_separator = "." if decimal == "," else ","
    if _THOUSANDS_PATTERNS[decimal].fullmatch(cell):
        cell = re.sub(f"[{other_separator} '’]", "", cell)
    elif not _NUMERIC.fullmatch(cell) or (strict and other_separator in cell):
        return math.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def parse_numeric_column(column: pd.Series, decimal: str) -> ParsedNumbers:
    """Parse a column as floats, counting unparsable and infinite cells."""
    if pd.api.types.is_integer_dtype(column):
        return ParsedNumbers(column.to_numpy(dtype=float))
    if pd.api.types.is_float_dtype(column):
        values = column.to_numpy(dtype=float)
        infinite = np.isinf(values)
        if not infinite.any():
            return ParsedNumbers(values)
        return ParsedNumbers(np.where(infinite, np.nan, values), int(infinite.sum()), "inf")
    codes, spellings = factorize_cells(column, decimal)
    stripped_cells, unit = _strip_unit_suffix(
        spellings, np.bincount(codes, minlength=len(spellings))
    )
    # A pasted column may use a different decimal separator from the rest of the file.
    decimal = _select_separator_by_vote(stripped_cells) or decimal
    parsed = np.array([parse_number(cell, decimal) for cell in stripped_cells])
    parsed[np.isinf(parsed)] = np.nan
    is_unparsable = np.isnan(parsed)
    is_unparsable[is_unparsable] = [
        not is_missing_cell(spellings[code]) for code in np.flatnonzero(is_unparsable)
    ]
    unparsable_codes = codes[is_unparsable[codes]]
    example = spellings[unparsable_codes[0]][:_MAX_EXAMPLE_LENGTH] if len(unparsable_codes) else ""
    return ParsedNumbers(parsed[codes], len(unparsable_codes), example, unit)


def _strip_unit_suffix(unique_cells: list[str], counts: IntArray) -> tuple[list[str], str]:
    """Strip and return a unit suffix that most cells have, as in `36.5 °C`."""
    suffix_counts, nonempty_count = Counter[str](), 0
    matches = [_NUMBER_WITH_UNIT.fullmatch(cell) for cell in unique_cells]
    for cell, match, count in zip(unique_cells, matches, counts.tolist(), strict=True):
        nonempty_count += 0 if is_missing_cell(cell) else count
        if match and (match[2] or find_standard_unit(match[3])):
            suffix_counts[match[3]] += count
    for unit, count in suffix_counts.most_common(1):
        if 2 * count > nonempty_count:
            pairs = zip(unique_cells, matches, strict=True)
            stripped_cells = [
                match[1] if match and match[3] == unit else cell for cell, match in pairs
            ]
            return stripped_cells, parse_unit(unit)
    return unique_cells, ""


def factorize_cells(column: pd.Series, decimal: str = ".") -> tuple[IntArray, list[str]]:
    """Encode a column as (codes, texts), so that each distinct text is parsed only once.

    Missing cells map to a final empty text.
    """
    cells = column.to_numpy()
    if cells.dtype == object and len(cells) > 1000 and (cells[1:100] == cells[:99]).mean() > 0.9:
        # For long runs of equal values, such as subject names, comparison is much faster than
        # hashing.
        starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
        codes, distinct = pd.factorize(cells[starts])
        codes = codes.repeat(np.diff(starts, append=len(cells)))
    else:
        codes, distinct = pd.factorize(cells)
    spellings = [
        format_number(cell).replace(".", decimal) if isinstance(cell, float) else str(cell).strip()
        for cell in distinct
    ]
    codes[codes < 0] = len(spellings)
    return codes, [*spellings, ""]


def format_number(value: float) -> str:
    """Format `value` with up to 15 significant digits, or NaN as an empty string."""
    return "" if math.isnan(value) else f"{value:.15g}"
