"""Parsing of date strings to seconds since 1970-01-01."""

import re

import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.values.numbers import is_numeric_cell, parse_number

DOTTED_MONTH_PATTERN = re.compile(r"((?:19|20)\d\d)[.,](0?[1-9]|1[0-2])")

# A totals row may contain the sum of the year.month column.
_MIN_TOTAL = 2 * 1900
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})(?:[-/月]|\.(?=\d)|(?<=-\d\d)$)(\d{1,2})?日?(.*)")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)(?!\d)(.*)")
_MONTHS = (
    "january february march april may june july august september sept october november december"
).split()
_MONTH_NAME = re.compile(
    rf"(?<![a-z])({'|'.join(f'{month}|{month[:3]}' for month in _MONTHS)})(?![a-z])", re.I
)
_ZONE = re.compile(r"(?<=:\d\d)(?:\.\d+)?\s*(Z|UTC|[+-]\d\d:?\d\d)$")
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC").as_unit("us")


def to_epoch_seconds(timestamps: pd.Series) -> FloatArray:
    """Convert timezone-aware timestamps to seconds since 1970-01-01 UTC, NaN for NaT."""
    return (timestamps.dt.as_unit("us") - _EPOCH).dt.total_seconds().to_numpy().astype(float)


def is_date(cell: str) -> bool:
    """Return whether `cell` has a year-first, year-last or month-name date format."""
    has_month_name = (
        len(cell) < 40 and _MONTH_NAME.search(cell) and re.search(r"\d{4}|\d+\D+\d\d", cell)
    )
    return bool(has_month_name or _YEAR_FIRST.fullmatch(cell) or _YEAR_LAST.fullmatch(cell))


def parse_dates(cells: list[str], options: ReadOptions) -> FloatArray:
    """Parse `cells` to epoch seconds, NaN where invalid. Ambiguous order raises `InputError`."""
    year_last = [match for match in map(_YEAR_LAST.fullmatch, cells) if match]
    day_first = bool(year_last) and _is_day_first(year_last, options)
    iso_texts = pd.Series([_to_iso_format(cell, day_first) for cell in cells], dtype=object)
    # A single time zone is dropped, to keep local clock times. Mixed zones are converted to UTC.
    zones = iso_texts.str.extract(_ZONE)[0].dropna().unique()
    if len(zones) == 1:
        iso_texts = iso_texts.str.removesuffix(zones[0]).str.strip()
    timestamps = pd.to_datetime(iso_texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit(
        "us"
    )
    is_unparsed = timestamps.isna() & (iso_texts != "")
    if is_unparsed.any():
        timestamps[is_unparsed] = pd.to_datetime(
            iso_texts[is_unparsed], format="mixed", errors="coerce", utc=True
        ).dt.as_unit("us")
    return to_epoch_seconds(timestamps)


def _is_day_first(dates: list[re.Match[str]], options: ReadOptions) -> bool:
    if options.date_order:
        return options.date_order == "day-first"
    could_be_month = [all(int(date[group]) <= 12 for date in dates) for group in (1, 3)]
    if sum(could_be_month) == 1:
        return could_be_month[1]
    ambiguous_dates = [date for date in dates if date[2] != "." and int(date[1]) != int(date[3])]
    if ambiguous_dates:
        raise InputError(diagnostics.AmbiguousDate(ambiguous_dates[0][0]))
    return True


def _to_iso_format(cell: str, day_first: bool) -> str:
    if match := _YEAR_FIRST.fullmatch(cell):
        year, month, day, rest = match.groups()
    elif match := _YEAR_LAST.fullmatch(cell):
        month, _, day, year, rest = match.groups()
        month, day = (day, month) if day_first else (month, day)
        year = year if len(year) == 4 else ("19" if int(year) > 68 else "20") + year
        if int(month) > 12:
            return ""
    else:
        return cell if is_date(cell) else ""
    return f"{year}-{int(month):02}-{int(day or 1):02} {rest.lstrip('T ,')}".strip()


def is_dotted_month_column(cells: list[str]) -> bool:
    """Return whether the numbers are year.month. With one decimal throughout, they are years."""
    months, has_total = [], False
    for cell in filter(is_numeric_cell, cells):
        if match := DOTTED_MONTH_PATTERN.fullmatch(cell):
            months.append(match[2])
        elif not has_total and parse_number(cell, ".") > _MIN_TOTAL:
            has_total = True
        else:
            return False
    return len(months) > has_total and any(len(month) == 2 for month in months)


def convert_dotted_months(cells: list[str]) -> list[str]:
    """Convert year.month cells to ISO format.

    Spreadsheets shorten `2020.10` to `2020.1`, so that is October if months are zero-padded, and
    January if `2020.10` also occurs.

    >>> convert_dotted_months(["2020.1", "2020.10"]), convert_dotted_months(["2020.09", "2020.1"])
    (['2020-01', '2020-10'], ['2020-09', '2020-10'])
    """
    matches = list(map(DOTTED_MONTH_PATTERN.fullmatch, cells))
    months = {match[2]: match[2].zfill(2) for match in matches if match}
    if "1" in months and "10" not in months:
        if not any(month[0] == "0" for month in months) or months.keys() & set("23456789"):
            raise InputError(diagnostics.AmbiguousDottedMonth())
        months["1"] = "10"
    return [f"{match[1]}-{months[match[2]]}" if match else "" for match in matches]
