"""Tick positions and labels for numeric, clock and date axes, and formatting of time spans."""

import math

import numpy as np

from curvekin.cohort.errors import N_
from curvekin.cohort.model import SECONDS_PER_DAY, Cohort, TimeKind
from curvekin.reporting.i18n.translation import _

Ticks = dict[float, str]

_TIME_AXIS_TITLES = {
    "year": N_("Year"),
    "month": N_("Month"),
    "week": N_("Week"),
    "day": N_("Day"),
    "visit": N_("Visit"),
    "age": N_("Age"),
    "": N_("Time"),
}
_TIME_SPAN_TEMPLATES = {
    "year": N_("year {span}"),
    "month": N_("month {span}"),
    "week": N_("week {span}"),
    "day": N_("day {span}"),
    "visit": N_("visit {span}"),
    "age": N_("age {span}"),
    "": N_("time {span}"),
}
_CLOCK_STEP_SECONDS = [60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)]
_SI_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))


def compute_number_ticks(low: float, high: float, max_count: int) -> Ticks:
    """Return up to about `max_count` ticks, at a step of 1, 2 or 5 times a power of ten."""
    if high <= low:
        return {low: f"{low:g}"}
    power = 10.0 ** math.floor(math.log10((high - low) / max_count))
    step = next(
        power * multiplier
        for multiplier in (1, 2, 5, 10, 20)
        if (high - low) / (power * multiplier) <= max_count
    )
    is_large = max(abs(low), abs(high)) >= 10_000
    divisor, prefix = next(
        (entry for entry in _SI_PREFIXES if is_large and step >= entry[0] / 10), (1.0, "")
    )
    return {
        value: f"{round(value / step) * step / divisor:.10g}{prefix}" if value else "0"
        for value in _list_multiples(low, high, step)
    }


def compute_time_ticks(cohort: Cohort, low: float, high: float, max_count: int) -> Ticks:
    """Return up to about `max_count` ticks in [low, high], for the cohort's time kind."""
    if cohort.is_exercise_test:
        return {
            60 * time: text
            for time, text in compute_number_ticks(low / 60, high / 60, max_count).items()
        }
    if cohort.time_axis.kind is TimeKind.NUMBER:
        return compute_number_ticks(low, high, max_count)
    step = next(
        (seconds for seconds in _CLOCK_STEP_SECONDS if (high - low) / seconds <= max_count), None
    )
    if step:
        return {
            time: _format_timestamp(time, "m")[11:] for time in _list_multiples(low, high, step)
        }
    days = (high - low) / SECONDS_PER_DAY
    if cohort.time_axis.kind is TimeKind.CLOCK:
        midnights = _list_multiples(low, high, SECONDS_PER_DAY * math.ceil(days / max_count))
        return {
            time: _("Day {number}").format(number=int(time // SECONDS_PER_DAY) + 1)
            for time in midnights
        }
    unit = "Y" if days > 1000 else "M" if days > 90 else "D"
    first, last = (
        np.datetime64(int(time), "s").astype(f"datetime64[{unit}]") for time in (low, high)
    )
    period_starts = np.arange(first, last + 1).astype("datetime64[s]").astype(float)
    period_starts = period_starts[period_starts >= low]
    # A date label is as wide as two numeric labels.
    tick_times = period_starts[
        :: math.ceil(len(period_starts) / max(2, max_count if unit == "Y" else max_count // 2))
    ]
    return {float(time): _format_timestamp(time, unit) for time in tick_times}


def format_time_span(cohort: Cohort, first: float, last: float) -> str:
    """Format the interval from `first` to `last` for use in a sentence."""
    kind, unit = cohort.time_axis.kind, cohort.time_axis.unit

    def format_time(time: float) -> str:
        if kind is TimeKind.NUMBER:
            scale = 60 if cohort.is_exercise_test else 1
            decimals = 1 - math.floor(math.log10(np.ptp(cohort.times) / scale / 2 or 1))
            return f"{round(time / scale, max(decimals, 0)):z.10g}"
        if kind is TimeKind.DATE:
            return (
                _format_timestamp(time, "D" if last - first > 2 * SECONDS_PER_DAY else "m")
                .removesuffix("T00:00")
                .replace("T", " ")
            )
        if cohort.times.max() < SECONDS_PER_DAY:
            return _format_timestamp(time, "m")[11:]
        day = _("Day {number}").format(number=int(time // SECONDS_PER_DAY) + 1)
        return f"{day} {_format_timestamp(time, 'm')[11:]}"

    span = ("–" if kind is TimeKind.NUMBER else " – ").join(
        dict.fromkeys(map(format_time, (first, last)))
    )
    if kind is not TimeKind.NUMBER:
        return span
    if cohort.is_exercise_test:
        return _("{span} min").format(span=span)
    return (
        _(_TIME_SPAN_TEMPLATES[unit]).format(span=span)
        if unit in _TIME_SPAN_TEMPLATES
        else f"{span} {unit}"
    )


def format_time_axis_title(cohort: Cohort) -> str:
    """Return the localized title of the cohort's time axis, with its unit."""
    kind, unit = cohort.time_axis.kind, cohort.time_axis.unit
    if kind is not TimeKind.NUMBER:
        return _("Time of day") if kind is TimeKind.CLOCK else _("Date and time")
    if cohort.is_exercise_test:
        return _("Time (min)")
    return (
        _(_TIME_AXIS_TITLES[unit])
        if unit in _TIME_AXIS_TITLES
        else _("Time ({unit})").format(unit=unit)
    )


def _list_multiples(low: float, high: float, step: float) -> list[float]:
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [step * count for count in range(first, last + 1)]


def _format_timestamp(seconds: float, unit: str) -> str:
    return str(np.datetime64(int(seconds), "s").astype(f"datetime64[{unit}]"))
