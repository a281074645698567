import numpy as np
import pytest

from curvekin.algorithms.cpet.breaths import (
    detect_outlier_breaths,
    find_peak_window,
    interpolate_per_second,
)
from curvekin.algorithms.cpet.metrics import find_steady_state_intervals, has_plateau
from curvekin.algorithms.cpet.phases import detect_phase_from_load, detect_phase_from_vo2

SECONDS = np.arange(900.0)


def test_large_outlier_does_not_mask_smaller_outlier():
    times = 2.0 * np.arange(300)
    values = 1000 + 4 * times + np.random.default_rng(0).normal(0, 60, 300)
    values[[50, 200]] += 90_000, -700
    assert np.flatnonzero(detect_outlier_breaths(times, values)).tolist() == [50, 200]


def test_averaged_rows_and_constant_channels_have_no_outliers():
    values = np.where(np.arange(60) == 30, 4000.0, 1000.0)
    assert not detect_outlier_breaths(30.0 * np.arange(60), values).any()
    assert not detect_outlier_breaths(np.arange(60.0), np.full(60, 0.1)).any()


def test_peak_window_matches_naive_search():
    values = np.random.default_rng(1).normal(size=900)
    means = [values[start : start + 30].mean() for start in range(871)]
    peak = find_peak_window(SECONDS, values)
    assert (peak.value, peak.start) == (pytest.approx(max(means)), np.argmax(means))


def test_long_gap_is_not_interpolated_into_a_peak():
    times = np.r_[0:100, 400:500].astype(float)
    values = np.where((times == 99) | (times == 400), 5000.0, 1000.0)
    assert find_peak_window(SECONDS, interpolate_per_second(times, values, SECONDS)).value < 1200


def test_phase_is_detected_from_load_unless_constant():
    load = np.interp(SECONDS, [119, 120, 700, 701], [0, 50, 350, 40])
    assert detect_phase_from_load(SECONDS, load) == pytest.approx((120, 700), abs=3)
    assert detect_phase_from_load(SECONDS, np.full(900, 10.0)) is None


@pytest.mark.parametrize(("duration", "end"), [(900, 720), (700, 699)], ids=["recovery", "none"])
def test_phase_is_detected_from_vo2(duration, end):
    vo2 = np.interp(SECONDS, [150, 710, 850], [600, 4000, 1000])
    assert detect_phase_from_vo2(SECONDS[:duration], vo2[:duration]) == pytest.approx(
        (130, end), abs=12
    )


@pytest.mark.parametrize(
    ("max_vo2", "load", "expected"),
    [(3400, SECONDS, True), (9000, SECONDS, False), (3400, np.minimum(SECONDS, 700), None)],
    ids=["plateau", "still rising", "constant load"],
)
def test_plateau_requires_increasing_load(max_vo2, load, expected):
    assert has_plateau(SECONDS, np.minimum(1000 + 3 * SECONDS, max_vo2), [load]) is expected


def test_steady_state_requires_long_stage_and_stable_vo2():
    speed = np.select([SECONDS < 120, SECONDS < 420, SECONDS < 720], [8, 10, 12], 0).astype(float)
    vo2 = np.interp(SECONDS, [420, 720], [2000, 4000])
    assert find_steady_state_intervals(SECONDS[:730], speed[:730], vo2[:730]) == [(359, 419)]
