"""Parsing of clock times, durations and dates."""

import math

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.values.times import parse_attribute_dates
from curvekin.cohort.model import TimeKind
from tests.support.input_files import (
    convert_to_csv,
    get_rejection,
    list_diagnostics,
    parse_cohort,
    parse_upload,
)


def make_table(*times, heading="time"):
    return "\n".join(
        [f"{heading}\thr", *(f"{time}\t{60 + index}" for index, time in enumerate(times))]
    )


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (("59:58", "01:00:01"), [3598, 3601]),
        ((" 0:31", " 1:01"), [31, 61]),
        (("00:00:04,800", "00:00:07,9"), [4.8, 7.9]),
        (("13:05", "13:10"), [47_100, 47_400]),
        (("11:59 AM", "12:01 pm"), [43_140, 43_260]),
        (("23:58", "23:59", "00:00", "00:01"), [86_280, 86_340, 86_400, 86_460]),
        (("00:01", "00:00", "23:59", "23:58"), [86_280, 86_340, 86_400, 86_460]),
        (("2020年", "2019年"), [2019, 2020]),
        (("第1分钟", "第2分钟"), [1, 2]),
        (("上午11:59", "下午12时01分"), [43_140, 43_260]),
        (("30 s", "2 min"), [30, 120]),
        (("-1,5", "0,5"), [-1.5, 0.5]),
    ],
)
def test_times_become_numbers(times, expected):
    assert parse_cohort(make_table(*times)).times.tolist() == expected


@pytest.mark.parametrize(
    "dates",
    [
        ("2026-01-30", "2026-02-01"),
        ("2026/1/30", "2026/2/1"),
        ("2026年1月30日", "2026年2月1日"),
        ("30.01.2026", "01.02.2026"),
        ("30/01/26", "01/02/26"),
        ("1/30/2026", "2/1/2026"),
        ("30 Jan 2026", "February 1, 2026"),
        ("20260130", "20260201"),
        ("46052", "46054"),
        ("2026-01-30T00:00:00+08:00", "2026-02-01T00:00:00+08:00"),
    ],
)
def test_dates_become_iso(dates):
    output = convert_to_csv(make_table(*dates, heading="date"))
    assert output == "subject,time,hr\ndata,2026-01-30,60\ndata,2026-02-01,61\n"


def test_ambiguous_date_order_requires_the_option():
    text = make_table("01/02/2026", "02/02/2026")
    assert get_rejection(text) == diagnostics.AmbiguousDate("01/02/2026")
    assert "2026-02-01" in convert_to_csv(text, date_order="day-first")
    assert "2026-01-02" in convert_to_csv(text, date_order="month-first")


@pytest.mark.parametrize("last", ["05:30", "47:30"])
def test_inferred_mm_ss_is_reported_and_can_be_overridden(last):
    text = make_table("00:30", last)
    assert list_diagnostics(parse_upload(text)) == [diagnostics.ParsedAsMinutesAndSeconds(last)]
    assert parse_cohort(text, short_times="hh:mm").times[0] == 1800


def test_a_date_column_completes_clock_times():
    text = "subject,date,time,hr\na,2026-01-30,23:00,60\na,,23:30,61\na,2026-02-01,08:00,62\n"
    assert parse_cohort(text).time_axis.kind is TimeKind.DATE
    assert convert_to_csv(text).splitlines()[2:] == [
        "a,2026-01-30T23:30:00,61",
        "a,2026-02-01T08:00:00,62",
    ]


def test_a_date_above_the_table_is_not_its_header():
    assert parse_cohort("Date,2026-01-30\ntime,hr\n1,60\n2,61\n").times.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("headings", "rows", "times"),
    [
        ("year,month", "2025,12 2026,1", "2025-12-01 2026-01-01"),
        ("day,month,year", "31,1,2026 1,2,2026", "2026-01-31 2026-02-01"),
        ("date,hour", "2026-01-30,23 2026-01-31,1", "2026-01-30T23:00:00 2026-01-31T01:00:00"),
        ("day,hour", "1,23 2,1", "47 49"),
        ("hour,minute", "8,50 9,5", "530 545"),
        ("day,time", "1,08:00 3,09:00", "28800 205200"),
        ("hours,minutes", "1,60 2,120", "60 120"),
        ("visit,time", "1,0.5 2,7", "0.5 7"),
    ],
)
def test_time_components_in_several_columns_are_combined(headings, rows, times):
    text = "\n".join([f"{headings},hr", *(f"{row},60" for row in rows.split())])
    assert parse_cohort(text).variable_names == ("hr",)
    assert [line.split(",")[1] for line in convert_to_csv(text).splitlines()[1:]] == times.split()


def test_invalid_timestamp_skips_only_its_row():
    timestamps = [f"2026-01-30 08:{minute:02}" for minute in range(60)]
    merged = parse_upload(make_table(timestamps[0], "2026-13-45 08:00", *timestamps[1:]))
    assert len(merged.cohort.times) == 60
    assert list_diagnostics(merged) == [diagnostics.SkippedRows(1)]


def test_minutes_in_a_diary_are_a_variable():
    rows = (f"2026-01-{day},{minutes}" for day, minutes in enumerate((30, 0, 45, 20, 60), 10))
    cohort = parse_cohort("\n".join(["date,minutes", *rows]))
    assert (cohort.time_axis.kind, cohort.variable_names) == (TimeKind.DATE, ("minutes",))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (("2025Q4", "2026年第一季度"), ["2025-10-01", "2026-01-01"]),
        (
            ("2026/1/5 上午8:05:00", "2026年1月5日 14时05分"),
            ["2026-01-05T08:05:00", "2026-01-05T14:05:00"],
        ),
        (("46052.3368055556", "46052.5"), ["2026-01-30T08:05:00", "2026-01-30T12:00:00"]),
        (("46052.25", "46053"), ["46052.25", "46053"]),
    ],
)
def test_dates_are_detected_without_a_date_heading(times, expected):
    assert [
        line.split(",")[1] for line in convert_to_csv(make_table(*times)).splitlines()[1:]
    ] == expected


@pytest.mark.parametrize(
    "dates",
    [
        ("3/1/2024", "1/5/2024", "1/31/2024"),
        ("1.3.24", "5.1.24", "31.1.24"),
        ("1 Mar 2024", "2024年1月5日", "2024-01-31"),
        ("45352", "45296", "2024-01-31"),
    ],
)
def test_attribute_date_format_is_inferred_per_column(dates):
    *days, blank = parse_attribute_dates([*dates, ""], ReadOptions()) / 86_400
    assert days == [19_783, 19_727, 19_753]
    assert math.isnan(blank)
