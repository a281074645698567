"""Parsing of time values: numbers, clock times, durations and dates."""

import math
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.values.dates import (
    DOTTED_MONTH_PATTERN,
    convert_dotted_months,
    is_date,
    is_dotted_month_column,
    parse_dates,
    to_epoch_seconds,
)
from curvekin.cohort.io.values.numbers import format_number, parse_number
from curvekin.cohort.io.values.sampling import sample_indices
from curvekin.cohort.model import DATE_AXIS, SECONDS_AXIS, SECONDS_PER_DAY, TimeAxis, TimeKind
from curvekin.cohort.vocabulary import (
    BASELINE_NAMES,
    SECONDS_PER_UNIT,
    find_standard_unit,
    normalize_name,
)

_CLOCK = re.compile(
    r"(-?)(\d{1,3}):([0-5]?\d)(?::([0-5]?\d))?([.,]\d+)?\s*(?:([ap])\.?m\.?)?", re.I
)
_NUMBER_WITH_UNIT = re.compile(
    r"(-?[\d.,]+)\s*(年|ms|s|sec|min|h|days?|weeks?|秒|分钟|小时|天|周)", re.I
)
_QUARTER = re.compile(r"(\d{4})(?:[- ]?[Qq]([1-4])|年第?([1-4一二三四])季度)")
_CHINESE_CLOCK = re.compile(r"(\d\d?)[时点](\d\d?)分(?:(\d\d?)秒)?")
_ISO_TIMESTAMP = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?")
_SERIAL_DAY_RANGE, _EPOCH_SERIAL_DAY = (20_000, 70_000), 25_569
# Larger first times are years or dates, for which a baseline cannot be time 0.
_MAX_FIRST_FOLLOW_UP = 1000
_TIMESTAMP_SAMPLE_SIZE, _TIME_KIND_SAMPLE_SIZE = 20, 500


@dataclass(frozen=True)
class ParsedTimes:
    """Times on `time_axis`. `values` is NaN where a cell is not a time of that kind."""

    values: FloatArray
    time_axis: TimeAxis
    diagnostics: tuple[Diagnostic, ...] = ()


def _normalize_time_text(cell: str) -> str:
    """Normalize character width, quarters and Chinese time notation.

    >>> list(map(_normalize_time_text, ["2026/1/5 下午2时05分", "2019Q3", "第3天"]))
    ['2026/1/5 2:05 pm', '2019-07', '3天']
    """
    cell = unicodedata.normalize("NFKC", cell).strip()
    if quarter := _QUARTER.fullmatch(cell):
        number = int(unicodedata.numeric(quarter[2] or quarter[3]))
        return f"{quarter[1]}-{3 * number - 2:02}"
    if cell.isascii():
        return cell
    cell = _CHINESE_CLOCK.sub(lambda match: ":".join(filter(None, match.groups())), cell)
    cell = re.sub(r"上午\s*(.+)", r"\1 am", re.sub(r"下午\s*(.+)", r"\1 pm", cell))
    return cell.removeprefix("第")


def detect_time_kind(cell: str) -> TimeKind | None:
    """Return the kind of time that `cell` holds, or None."""
    cell = _normalize_time_text(cell)
    if not math.isnan(_parse_number_with_unit(cell, ".")[0]):
        return TimeKind.NUMBER
    return TimeKind.CLOCK if _CLOCK.fullmatch(cell) else TimeKind.DATE if is_date(cell) else None


def is_time_cell(cell: str) -> bool:
    """Return whether `cell` is a number, clock time or date."""
    return detect_time_kind(cell) is not None


def parse_iso_timestamps(column: pd.Series) -> ParsedTimes | None:
    """Parse a column of timestamps like `2026-03-01 08:00:00` in one call, or return None."""
    sample = column.iloc[sample_indices(len(column), _TIMESTAMP_SAMPLE_SIZE)]
    if not all(isinstance(cell, str) and _ISO_TIMESTAMP.fullmatch(cell) for cell in sample):
        return None
    try:
        timestamps = pd.to_datetime(column, format="ISO8601")
    except ValueError:
        return None
    return (
        None
        if timestamps.dt.tz
        else ParsedTimes(to_epoch_seconds(timestamps.dt.tz_localize("UTC")), DATE_AXIS)
    )


def parse_numeric_dates(numbers: FloatArray) -> ParsedTimes | None:
    """Parse numbers as YYYYMMDD or as spreadsheet serial days, or return None."""
    observed = numbers[~np.isnan(numbers)]
    if len(observed) and observed.min() >= 19_000_101 and observed.max() < 21_000_000:
        digits = pd.Series(numbers).astype(str).str.removesuffix(".0")
        timestamps = pd.to_datetime(digits, format="%Y%m%d", errors="coerce", utc=True)
        return ParsedTimes(to_epoch_seconds(timestamps), DATE_AXIS)
    if (
        len(observed)
        and observed.min() > _SERIAL_DAY_RANGE[0]
        and observed.max() < _SERIAL_DAY_RANGE[1]
    ):
        seconds = ((numbers - _EPOCH_SERIAL_DAY) * SECONDS_PER_DAY).round()
        diagnostic = diagnostics.SpreadsheetDates(format_number(observed[0]))
        return ParsedTimes(seconds, DATE_AXIS, (diagnostic,))
    return None


def is_serial_timestamp_column(numbers: FloatArray) -> bool:
    """Return whether `numbers` are serial days whose long fractions are whole seconds."""
    sample = numbers[:1000][np.isfinite(numbers[:1000])]

    def is_integral(scaled: FloatArray) -> bool:
        return bool((np.abs(scaled - scaled.round()) < 0.01).all())

    in_range = ((sample > _SERIAL_DAY_RANGE[0]) & (sample < _SERIAL_DAY_RANGE[1])).all()
    return (
        bool(in_range) and is_integral(sample * SECONDS_PER_DAY) and not is_integral(sample * 1000)
    )


def parse_times(cells: list[str], decimal: str, options: ReadOptions) -> ParsedTimes:
    """Parse `cells` as the kind of time that most of them have.

    >>> parse_times(["59:58", "01:00:01", "00:00:04,800"], ".", ReadOptions()).values.tolist()
    [3598.0, 3601.0, 4.8]
    """
    cells = list(map(_normalize_time_text, cells))
    if is_dotted_month_column(cells):
        diagnostic = diagnostics.ParsedAsMonths(next(filter(DOTTED_MONTH_PATTERN.fullmatch, cells)))
        return ParsedTimes(
            parse_dates(convert_dotted_months(cells), options), DATE_AXIS, (diagnostic,)
        )
    sample = [cells[index] for index in sample_indices(len(cells), _TIME_KIND_SAMPLE_SIZE)]
    clock_count = sum(bool(_CLOCK.fullmatch(cell)) for cell in sample)
    date_count = sum(map(is_date, sample))
    number_count = sum(not np.isnan(_parse_number_with_unit(cell, decimal)[0]) for cell in sample)
    if number_count >= max(clock_count, date_count):
        return _parse_numeric_times(cells, decimal)
    return (
        _parse_clock_times(cells, options)
        if clock_count >= date_count
        else ParsedTimes(parse_dates(cells, options), DATE_AXIS)
    )


def parse_attribute_dates(texts: list[str], options: ReadOptions) -> FloatArray:
    """Parse dates to epoch seconds or NaN. Formats may be mixed, as from carts and a roster."""
    cells = list(map(_normalize_time_text, texts))
    numeric_dates = parse_numeric_dates(np.array([parse_number(cell, ".") for cell in cells]))
    return np.fmax(parse_dates(cells, options), numeric_dates.values if numeric_dates else np.nan)


def _parse_number_with_unit(cell: str, decimal: str) -> tuple[float, str]:
    if match := _NUMBER_WITH_UNIT.fullmatch(cell):
        return parse_number(match[1], decimal), find_standard_unit(match[2]) or ""
    return parse_number(cell, decimal), ""


def _parse_numeric_times(cells: list[str], decimal: str) -> ParsedTimes:
    parsed = [_parse_number_with_unit(cell, decimal) for cell in cells]
    units = {unit for _, unit in parsed if unit}
    values = np.array([value for value, _ in parsed], dtype=float)
    baseline_indices = [
        index
        for index in np.flatnonzero(np.isnan(values))
        if normalize_name(cells[index]) in BASELINE_NAMES
    ]
    is_follow_up = 0 < np.fmin.reduce(values, initial=np.inf) < _MAX_FIRST_FOLLOW_UP
    axis = SECONDS_AXIS if len(units) > 1 else TimeAxis(unit="".join(units))
    if len(units) > 1:
        values *= [SECONDS_PER_UNIT.get(unit, np.nan) for _, unit in parsed]
    if not (baseline_indices and is_follow_up):
        return ParsedTimes(values, axis)
    values[baseline_indices] = 0
    return ParsedTimes(values, axis, (diagnostics.BaselineAsZero(cells[baseline_indices[0]]),))


def _parse_clock_times(cells: list[str], options: ReadOptions) -> ParsedTimes:
    matches = [_CLOCK.fullmatch(cell) for cell in cells]
    short_matches = [match for match in matches if match and match[4] is None]
    long_matches = [match for match in matches if match and match[4] is not None]
    short_format, is_certain = (
        (options.short_times, True)
        if options.short_times
        else _infer_short_time_format(short_matches, long_matches)
    )
    values = np.full(len(cells), np.nan)
    for index, match in enumerate(matches):
        if match is None:
            continue
        sign, first, second, third, fraction, meridiem = match.groups()
        hours, minutes, seconds = int(first), int(second), int(third or 0)
        if meridiem:
            hours = hours % 12 + 12 * (meridiem.casefold() == "p")
        elif third is None and short_format == "mm:ss":
            hours, minutes, seconds = 0, hours, minutes
        total = 3600 * hours + 60 * minutes + seconds + float("0." + (fraction or ".0")[1:])
        values[index] = -total if sign else total
    if short_matches and short_format == "mm:ss":
        return ParsedTimes(
            values,
            SECONDS_AXIS,
            () if is_certain else (diagnostics.ParsedAsMinutesAndSeconds(short_matches[-1][0]),),
        )
    within_a_day = np.nanmin(values) >= 0 and np.nanmax(values) <= SECONDS_PER_DAY
    return ParsedTimes(values, TimeAxis(TimeKind.CLOCK) if within_a_day else SECONDS_AXIS)


def _infer_short_time_format(
    short_matches: list[re.Match[str]], long_matches: list[re.Match[str]]
) -> tuple[str, bool]:
    """Infer whether `12:30` is hh:mm or mm:ss, and return whether the inference is certain."""
    leading_fields = [int(match[2]) for match in short_matches]
    if not short_matches or any(match[6] for match in short_matches):
        return "hh:mm", True
    if any(match[1] or match[5] for match in short_matches):
        return "mm:ss", True
    if max(leading_fields) > 24:
        return "mm:ss", bool(long_matches)  # or hours since admission
    if long_matches:
        return ("mm:ss" if min(int(match[2]) for match in long_matches) <= 1 else "hh:mm"), True
    # Elapsed time starts at zero, but so does the clock time of an overnight or 24-hour recording.
    return (
        ("mm:ss", False)
        if min(leading_fields) == 0 and max(leading_fields) < 23
        else ("hh:mm", True)
    )


def unwrap_midnight(clock_times: FloatArray, subject_indices: IntArray) -> FloatArray:
    """Add a day to `clock_times` (seconds) after each midnight, so that time is monotonic.

    Rows in ascending or descending order are unwrapped per subject. Unordered rows rely on the
    whole file: if its times cross midnight and have a long gap, the day starts after that gap.
    """
    distinct = np.unique(clock_times)
    gaps = np.diff(distinct, append=distinct[0] + SECONDS_PER_DAY)
    max_typical_gap = 3 * np.median(gaps[:-1]) if len(gaps) > 1 else np.inf
    crosses_midnight = gaps[-1] <= max_typical_gap < gaps.max() and gaps.max() > 2 * 3600
    day_start = distinct[gaps.argmax() + 1] if crosses_midnight else 0.0
    unwrapped = np.where(clock_times < day_start, clock_times + SECONDS_PER_DAY, clock_times)
    for rows in pd.Series(subject_indices).groupby(subject_indices).indices.values():
        if not (np.diff(unwrapped[rows]) < 0).any():
            continue
        for ordered_rows in (rows, rows[::-1]):
            steps = np.diff(unwrapped[ordered_rows])
            wrapped_steps = steps % SECONDS_PER_DAY
            if wrapped_steps.max() < SECONDS_PER_DAY / 2 or (steps < 0).mean() < 0.1:
                unwrapped[ordered_rows[1:]] += SECONDS_PER_DAY * np.cumsum(
                    steps < -SECONDS_PER_DAY / 2
                )
                break
    return unwrapped
