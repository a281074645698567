"""Preprocessing: time windows, alignment, binning and the missingness limit."""

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import TimeKind
from tests.support.synthetic_data import make_long_table, make_three_cluster_table

HOUR = 3600


def make_wearable_table(*starts, hours=24):
    """Make an observation every 15 min, with a heart rate of 60 plus the hour of the day."""
    tables = []
    for subject, start in enumerate(starts):
        times = pd.date_range(start, periods=4 * hours, freq="15min")
        tables.append(
            pd.DataFrame({"subject": f"s{subject}", "time": times, "hr": 60 + times.hour})
        )
    return pd.concat(tables, ignore_index=True)


@pytest.fixture
def preprocess_data(make_analysis):
    return lambda *args, **settings: preprocess_cohort(*make_analysis(*args, **settings))


@pytest.mark.parametrize("start", ["13:00", "13", "13：00", "13:00:00"])
def test_a_clock_window_takes_the_same_hours_of_different_dates(preprocess_data, start):
    table = make_wearable_table("2026-03-01 08:00", "2026-07-19 00:00")
    cohort = preprocess_data(table, start=start, end="15:00", bin_width=60).cohort
    assert cohort.time_axis.kind is TimeKind.CLOCK
    assert (cohort.times / HOUR).tolist() == [13.5, 14.5] * 2
    assert cohort.get_values("hr").tolist() == [73, 74] * 2


def test_a_window_may_cross_midnight(preprocess_data):
    table = make_wearable_table("2026-03-01 12:00", "2026-03-09 12:00")
    cohort = preprocess_data(table, start="23:00", end="1:00", bin_width=60).cohort
    assert (cohort.times / HOUR).tolist() == [23.5, 24.5] * 2
    assert cohort.get_values("hr").tolist() == [83, 60] * 2


def test_several_days_are_overlaid_with_a_diagnostic(preprocess_data):
    table = make_wearable_table("2026-03-01", "2026-03-09", hours=48)
    table.loc[table["time"].dt.day == 2, "hr"] += 10
    preprocessed = preprocess_data(table, start="13:00", end="14:00", bin_width=60)
    assert preprocessed.cohort.get_values("hr").tolist() == [78, 73]
    assert diagnostics.DaysOverlaid(2) in preprocessed.diagnostics


def test_similar_hours_on_different_dates_are_aligned_by_clock(preprocess_data):
    preprocessed = preprocess_data(
        make_wearable_table("2026-03-01 23:00", "2026-03-09 00:15", "2026-04-01 23:30", hours=8)
    )
    assert (preprocessed.cohort.compute_time_ranges()[0] / HOUR).tolist() == [23, 24.25, 23.5]
    assert diagnostics.AlignedByClock() in preprocessed.diagnostics


def test_stays_that_begin_at_any_hour_are_aligned_at_start(preprocess_data):
    preprocessed = preprocess_data(
        make_wearable_table("2026-03-01 03:00", "2026-05-09 17:00", hours=48), bin_width=120
    )
    assert preprocessed.cohort.times[:2].tolist() == [1, 3]
    assert diagnostics.AlignedAtStart() in preprocessed.diagnostics


def make_dated_table(starts, offsets, fraction=1.0):
    days = np.add.outer(starts, offsets) if np.ndim(offsets) == 1 else starts[:, None] + offsets
    table = make_long_table(y=np.sin(days)).assign(time=np.datetime64("2020-01-01") + days.ravel())
    return table.drop_duplicates(["subject", "time"]).sample(frac=fraction, random_state=0)


def test_staggered_enrollment_is_aligned_at_start_and_a_common_period_by_calendar(preprocess_data):
    rng = np.random.default_rng(0)
    starts = rng.integers(600, size=60)
    visits = make_dated_table(starts, rng.integers(1100, size=(60, 9)) * (np.arange(9) > 0))
    assert diagnostics.AlignedAtStart() in preprocess_data(visits).diagnostics
    assert (
        diagnostics.AlignedAtStart()
        in preprocess_data(make_dated_table(starts // 30, np.arange(60))).diagnostics
    )
    concurrent = make_dated_table(0 * starts, 7 * np.arange(30), fraction=0.25)
    assert diagnostics.AlignedByCalendar() in preprocess_data(concurrent).diagnostics
    assert preprocess_data(visits, align="calendar").cohort.time_axis.kind is TimeKind.DATE
    assert preprocess_data(concurrent, align="start").cohort.time_axis.unit == "day"


def test_a_mostly_implausible_column_skips_the_range_check(preprocess_data):
    table = make_long_table(**{"temp (°C)": np.linspace(-5, 38, 200).reshape(4, 50)})
    preprocessed = preprocess_data(table)
    assert not np.isnan(preprocessed.cohort.values).any()
    assert diagnostics.RangeCheckSkipped("temp") in preprocessed.diagnostics


def test_windows_of_numbers_and_dates_include_both_ends(preprocess_data):
    assert np.unique(
        preprocess_data(make_three_cluster_table(), start="3", end="5").cohort.times
    ).tolist() == [3, 4, 5]
    days = preprocess_data(
        make_wearable_table("2026-03-01", "2026-03-01", hours=96),
        start="2026-03-02",
        end="2026-03-03",
    )
    assert days.cohort.count_observations("hr").tolist() == [192, 192]


@pytest.mark.parametrize(
    ("table", "start", "cause"),
    [
        (make_three_cluster_table(), "13:00", diagnostics.InvalidNumericTime("13:00")),
        (make_three_cluster_table(), "nan", diagnostics.InvalidNumericTime("nan")),
        (make_three_cluster_table(), "99", diagnostics.EmptyWindow()),
        (
            make_wearable_table("2026-03-01", "2026-03-09"),
            "noon",
            diagnostics.InvalidClockTime("noon"),
        ),
        (
            make_wearable_table("2026-03-01", "2026-03-09"),
            "13:75",
            diagnostics.InvalidClockTime("13:75"),
        ),
    ],
)
def test_an_invalid_window_raises_its_cause(preprocess_data, table, start, cause):
    with pytest.raises(InputError) as raised:
        preprocess_data(table, start=start)
    assert raised.value.cause == cause


def test_implausible_vitals_are_counted_and_masked_before_binning(preprocess_data):
    table = make_wearable_table("2026-03-01", "2026-03-01")
    table["temp"] = np.resize([36.5, 36.7], len(table))
    table.loc[[0, 1], "hr"], table.loc[2, "temp"] = 0, 0
    preprocessed = preprocess_data(table, bin_width=60)
    assert preprocessed.cohort.values[0] == pytest.approx([60, (36.5 + 2 * 36.7) / 3])
    assert {
        diagnostics.ImplausibleValuesMasked(2, "hr"),
        diagnostics.ImplausibleValuesMasked(1, "temp"),
    } <= {*preprocessed.diagnostics}


def test_a_subject_over_the_missing_limit_is_excluded_and_can_be_included(cluster_data):
    table = make_three_cluster_table().query(
        "(subject != 's0' or time < 2) and (subject != 's1' or time < 3)"
    )
    settings = {"method": "sparse", "k": 3, "max_missing": 90}
    [(subject, reason)] = cluster_data(table, **settings).excluded.items()
    assert (subject, reason.share) == ("s0", pytest.approx(28 / 30))
    assert not cluster_data(
        table, [Correction(CorrectionAction.INCLUDE, "s0")], **settings
    ).excluded


def test_bins_without_any_observation_count_as_missing(preprocess_data):
    table = make_wearable_table("2026-03-01 13:00", "2026-03-09 13:00", hours=1)
    assert preprocess_data(table, start="13:00", end="17:00", bin_width=15).missing_fraction == 0.75


def test_an_exercise_test_takes_another_bin_width_and_window(preprocess_data):
    cohort = preprocess_data("squad", bin_width=30, end="120").cohort
    assert np.unique(cohort.times).tolist() == [15, 45, 75, 105]


def test_unmarked_tests_are_cropped_to_the_phase_detected_from_the_load(preprocess_data):
    seconds, rests = np.arange(0, 900, 3), np.array([[60], [240]])
    power = np.where((seconds >= rests) & (seconds < rests + 480), 50 + (seconds - rests) / 2, 0)
    table = make_long_table(vo2=400 + 10 * power + seconds % 7, power=power)
    preprocessed = preprocess_data(table.assign(time=np.tile(seconds, 2)))
    first, second = preprocessed.cohort.split_by_subject("power")
    assert len(first) == len(second) in (31, 32)
    assert first == pytest.approx(second)
    assert diagnostics.NoExerciseMarkers(2) in preprocessed.diagnostics
