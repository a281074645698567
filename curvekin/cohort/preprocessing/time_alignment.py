"""Time windowing, alignment of dated observations to a common origin, and binning."""

import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import SECONDS_PER_DAY, Cohort, TimeAxis, TimeKind
from curvekin.cohort.preprocessing.cleaning import average_by_time

_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-4])(?:[:：.]([0-5]\d)(?:[:：]([0-5]\d))?)?")
_MIN_STAGGER_FRACTION, _MIN_SHARED_DATE_FRACTION = 0.1, 0.1
_CLOCK_AXIS = TimeAxis(TimeKind.CLOCK)


@dataclass(frozen=True)
class TimeOrigin:
    """The alignment of dated observations: "calendar", "clock" or "start".

    With "clock", a first observation before `day_boundary` (seconds since midnight) belongs to the
    previous day. With "start", time is in days if `is_multiday` is true, and otherwise in hours.
    """

    alignment: str
    day_boundary: float
    is_multiday: bool


@dataclass(frozen=True)
class WindowedCohort:
    """A cohort restricted to a time window.

    `bounds` are on the cohort's time axis, and infinite where open. `bin_width_unit` converts a bin
    width to that axis: widths are in minutes, or in axis units for numeric times.
    """

    cohort: Cohort
    bounds: tuple[float, float]
    diagnostics: tuple[Diagnostic, ...] = ()
    bin_width_unit: float = 60.0
    origin: TimeOrigin | None = None


def apply_time_window(
    cohort: Cohort, start: str | None, end: str | None, align: str | TimeOrigin | None = None
) -> WindowedCohort:
    """Select the rows between the user-entered `start` and `end`, and align dated times.

    `align` is an alignment name, None to infer it, or another cohort's `TimeOrigin` to reuse.
    """
    bound_texts = [text for text in (start, end) if text]
    if (
        bound_texts
        and cohort.time_axis.kind is not TimeKind.NUMBER
        and all(map(_TIME_OF_DAY.fullmatch, bound_texts))
    ):
        windowed = _apply_daily_window(
            cohort, _parse_time_of_day(start or "0"), _parse_time_of_day(end or "24")
        )
    else:
        low = _parse_window_bound(start, cohort.time_axis) if start else -math.inf
        high = _parse_window_bound(end, cohort.time_axis) if end else math.inf
        if cohort.time_axis.kind is TimeKind.DATE and end and ":" not in end:
            high += SECONDS_PER_DAY - 1e-3
        selected = (
            cohort.select_rows((cohort.times >= low) & (cohort.times <= high))
            if bound_texts
            else cohort
        )
        windowed = WindowedCohort(
            selected, (low, high), (), 1.0 if cohort.time_axis.kind is TimeKind.NUMBER else 60.0
        )
    if not len(windowed.cohort.times):
        raise InputError(diagnostics.EmptyWindow())
    if bound_texts:
        windowed = replace(
            windowed,
            diagnostics=(
                diagnostics.WindowApplied(start or "…", end or "…"),
                *windowed.diagnostics,
            ),
        )
    if windowed.cohort.time_axis.kind is not TimeKind.DATE:
        return windowed
    origin = align if isinstance(align, TimeOrigin) else _infer_origin(windowed.cohort, align)
    return replace(_align_to_origin(windowed, origin), origin=origin)


def bin_by_time(windowed_cohort: WindowedCohort, bin_width: float) -> tuple[Cohort, int]:
    """Average rows per time bin, placing each mean at the bin's center.

    Bins start at the window's start, or else at zero. Also return the number of bins in a closed
    window, or 0 for an open one.
    """
    (low, high), bin_width = windowed_cohort.bounds, bin_width * windowed_cohort.bin_width_unit
    origin = low if math.isfinite(low) else 0.0
    bin_indices = np.floor((windowed_cohort.cohort.times - origin) / bin_width + 1e-9)
    bin_count = math.ceil((high - low) / bin_width - 1e-6) if math.isfinite(high - low) else 0
    return average_by_time(
        windowed_cohort.cohort, origin + (bin_indices + 0.5) * bin_width
    ), bin_count


def _parse_time_of_day(time_of_day: str) -> float:
    match = _TIME_OF_DAY.fullmatch(time_of_day)
    assert match
    return float(
        sum(int(part) * unit for part, unit in zip(match.groups(0), (3600, 60, 1), strict=True))
    )


def _parse_window_bound(text: str, time_axis: TimeAxis) -> float:
    try:
        if time_axis.kind is TimeKind.DATE:
            return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
        if time_axis.kind is TimeKind.NUMBER and math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    diagnostic_type = (
        diagnostics.InvalidNumericTime
        if time_axis.kind is TimeKind.NUMBER
        else diagnostics.InvalidClockTime
    )
    raise InputError(diagnostic_type(text))


def _apply_daily_window(cohort: Cohort, start: float, end: float) -> WindowedCohort:
    """Select the same clock hours of every day and overlay them. The window may cross midnight."""
    length = (end - start) % SECONDS_PER_DAY or SECONDS_PER_DAY
    days, elapsed = np.divmod(cohort.times - start, SECONDS_PER_DAY)
    in_window = elapsed < length
    selected = replace(cohort, times=start + elapsed, time_axis=_CLOCK_AXIS).select_rows(in_window)
    is_new_day = (np.diff(days[in_window]) > 0) & (np.diff(selected.subject_indices) == 0)
    multiday_count = len(np.unique(selected.subject_indices[1:][is_new_day]))
    order = np.lexsort((selected.times, selected.subject_indices))
    overlaid = average_by_time(selected.select_rows(order), selected.times[order])
    return WindowedCohort(
        overlaid,
        (start, start + length),
        (diagnostics.DaysOverlaid(multiday_count),) * bool(multiday_count),
    )


def _infer_origin(cohort: Cohort, align: str | None) -> TimeOrigin:
    first, last = cohort.compute_time_ranges()
    day_boundary, is_multiday = (
        _find_day_boundary(first),
        bool(np.nanmedian(last - first) > 3 * SECONDS_PER_DAY),
    )
    align = align or _infer_alignment(cohort, _to_clock_times(cohort, first, day_boundary))
    return TimeOrigin(align, day_boundary, is_multiday)


def _align_to_origin(windowed_cohort: WindowedCohort, origin: TimeOrigin) -> WindowedCohort:
    cohort, open_bounds = windowed_cohort.cohort, (-math.inf, math.inf)
    first = cohort.compute_time_ranges()[0]
    if origin.alignment == "calendar":
        notices = (diagnostics.AlignedByCalendar(),) if np.nanmax(first) > np.nanmin(first) else ()
        return replace(windowed_cohort, diagnostics=(*windowed_cohort.diagnostics, *notices))
    if origin.alignment == "clock":
        clock_aligned = replace(
            cohort, times=_to_clock_times(cohort, first, origin.day_boundary), time_axis=_CLOCK_AXIS
        )
        return WindowedCohort(
            clock_aligned, open_bounds, (*windowed_cohort.diagnostics, diagnostics.AlignedByClock())
        )
    unit, seconds = ("day", SECONDS_PER_DAY) if origin.is_multiday else ("h", 3600)
    elapsed = (cohort.times - first[cohort.subject_indices]) / seconds
    start_aligned = replace(cohort, times=elapsed, time_axis=TimeAxis(unit=unit))
    return WindowedCohort(
        start_aligned,
        open_bounds,
        (*windowed_cohort.diagnostics, diagnostics.AlignedAtStart()),
        60 / seconds,
    )


def _infer_alignment(cohort: Cohort, clock_times: FloatArray) -> str:
    """Infer "calendar" for concurrent recordings, "clock" for similar hours, or else "start"."""
    first, last = (ends[~np.isnan(ends)] for ends in cohort.compute_time_ranges())
    median_span = np.median(last - first)
    if median_span <= SECONDS_PER_DAY:
        # With one observation per subject, time since the start is always zero.
        if median_span == 0 or median_span >= 0.5 * np.ptp(cohort.times):
            return "calendar"
        has_hours = (cohort.times % SECONDS_PER_DAY).any()
        has_similar_hours = median_span >= 0.6 * np.ptp(np.quantile(clock_times, [0.01, 0.99]))
        return "clock" if has_hours and has_similar_hours else "start"
    if np.ptp(np.quantile(first, [0.1, 0.9])) < _MIN_STAGGER_FRACTION * median_span:
        return "calendar"
    # Missing data in a common period also staggers first times, but there the dates are shared and
    # last times do not correlate with first times.
    days = cohort.times // SECONDS_PER_DAY
    subject_days = 1 + ((np.diff(days) != 0) | (np.diff(cohort.subject_indices) != 0)).sum()
    has_shared_dates = subject_days >= _MIN_SHARED_DATE_FRACTION * len(np.unique(days)) * len(first)
    are_ends_correlated = np.ptp(last) > 0 and np.corrcoef(first, last)[0, 1] > 0.6
    return "calendar" if has_shared_dates and not are_ends_correlated else "start"


def _find_day_boundary(start_times: FloatArray) -> float:
    """Return the midpoint of the longest time-of-day interval in which no recording starts."""
    starts = np.sort(start_times[~np.isnan(start_times)] % SECONDS_PER_DAY)
    gaps = np.diff(starts, prepend=starts[-1] - SECONDS_PER_DAY)
    return float(starts[gaps.argmax()] - gaps.max() / 2)


def _to_clock_times(cohort: Cohort, start_times: FloatArray, day_boundary: float) -> FloatArray:
    """Convert to seconds since each subject's first midnight.

    A recording that starts before `day_boundary`, such as at 00:10, counts from the previous
    midnight.
    """
    return (
        cohort.times
        - ((start_times - day_boundary) // SECONDS_PER_DAY * SECONDS_PER_DAY)[
            cohort.subject_indices
        ]
    )
