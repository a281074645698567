"""End-to-end ventilatory threshold detection, on simulated ramps and on real tests."""

import numpy as np
import pandas as pd
import pytest

from tests.support.ramp_simulation import RAMP_MODELS, simulate_ramp
from tests.support.screening_evaluation import (
    compute_threshold_errors,
    load_labeled_test,
    screen_breaths,
    screen_files,
)


def build_screening_table(tests):
    return screen_breaths([test.breaths for test in tests])[0]


def test_threshold_errors_are_small_and_under_half_those_of_a_fixed_fraction():
    tests = [simulate_ramp(model, seed) for model in RAMP_MODELS for seed in range(40)]
    table = build_screening_table(tests)
    errors = compute_threshold_errors(tests, table)
    assert (errors["error"] < [5, 3]).all()
    assert (errors["error"] < errors["fixed"] / 2).all()
    assert (errors["found"] > 97).all()
    assert np.abs(table["exercise_end_s"] - [test.end for test in tests]).max() < 5


def test_false_positive_rate_is_low_without_thresholds():
    table = build_screening_table(
        [simulate_ramp("lines", seed, has_thresholds=False) for seed in range(50)]
    )
    statuses = table[["vt1_status", "vt2_status"]]
    assert ((statuses == "agreed").mean() < 0.1).all()
    assert ((statuses == "not found").mean() > 0.3).all()


def test_rows_averaged_by_the_cart_and_without_a_load_give_the_same_thresholds():
    tests = [simulate_ramp("lines", seed) for seed in range(20)]
    averaged = [
        test.breaths.drop(columns="power").groupby(test.breaths["time"] // 15).mean()
        for test in tests
    ]
    errors = compute_threshold_errors(tests, screen_breaths(averaged)[0])
    assert (errors["error"] < [6, 3.5]).all()


def test_constant_load_has_no_threshold():
    times = np.arange(0, 600.0, 2)
    vo2 = (3000 - 2500 * np.exp(-times / 30)) * np.random.default_rng(0).normal(1, 0.05, 300)
    breaths = pd.DataFrame({"time": times, "vo2": vo2, "vco2": 0.9 * vo2, "ve": vo2 / 40})
    row = screen_breaths([breaths])[0].iloc[0]
    assert row["vt1_status"] == row["vt2_status"] == "not found"
    assert "does not climb gradually" in row["why_blank"]


def test_thresholds_match_the_labeled_test(reference_directory):
    breaths, expected_vt1, expected_vt2 = load_labeled_test(reference_directory / "cpet")
    row = screen_breaths([breaths])[0].iloc[0]
    assert row["vt1_ml_min"] == pytest.approx(expected_vt1, rel=0.12)
    assert row["vt2_ml_min"] == pytest.approx(expected_vt2, rel=0.08)


def test_runners_match_the_published_vo2peak(reference_directory):
    directory = reference_directory / "cpet"
    published = pd.read_csv(directory / "runners_vo2peak.csv")["tm_30"]
    files = [directory / "runners"], [directory / "runners_roster.csv"]
    raw, table = screen_files(*files, no_clean=True)[0], screen_files(*files)[0]
    assert raw["vo2peak_ml_kg_min"].tolist() == pytest.approx(published.tolist(), abs=0.01)
    assert ((table["vo2peak_ml_kg_min"] / published - 1).abs() <= 0.02).sum() >= 68
    ordered = table.eval("vt1_ml_min < vt2_ml_min < vo2peak_ml_min")
    assert ordered.sum() >= 50
    assert table.loc[~ordered, "why_blank"].str.contains("vt[12]_ml_min").all()
    flags = table.set_index("subject")["flags"]
    assert flags["28"].startswith("VCO₂ dead")
    assert flags["42"].startswith("VO₂ reads low")
    assert (flags != "").sum() <= 5
