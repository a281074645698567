"""Squad screening: measures, flags, missing values, ranks and retests."""

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses.screening.athlete import (
    align_subject_pair,
    find_similar_subjects,
    get_zone_bounds,
)
from curvekin.analyses.screening.measures import MEASURES
from curvekin.analyses.screening.pipeline import run_screening
from curvekin.analyses.screening.ranking import compute_retest_changes
from curvekin.analyses.screening.result import ThresholdStatus
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction
from curvekin.cohort.diagnostics import preprocessing as preprocessing_diagnostics
from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.components.routing import render_page
from curvekin.components.view_request import ViewRequest
from curvekin.reporting.text.screening import format_flag_title
from tests.support.ramp_simulation import simulate_ramp
from tests.support.synthetic_data import make_three_cluster_table

RAMP = simulate_ramp("lines", 3)
GASES = ["vo2", "vco2", "ve"]


def make_test_table(name="a", seed=3, **columns):
    return simulate_ramp("lines", seed).breaths.assign(subject=name, **{"mass_kg": 70} | columns)


def make_faulty_table(names, factor, first, last):
    """Scale the channels `names` by `factor` between two fractions of the exercise phase."""
    table = make_test_table()
    phase_fractions = (table["time"] - RAMP.start) / (RAMP.end - RAMP.start)
    table.loc[phase_fractions.between(first, last), names] *= factor
    return table


@pytest.fixture
def screen_squad(make_analysis):
    def screen(*tables, corrections=(), **settings):
        return run_screening(*make_analysis(pd.concat(tables), corrections, **settings))

    return screen


@pytest.fixture
def screen_subject(screen_squad):
    return lambda table, *corrections: screen_squad(table, corrections=corrections).screenings["a"]


def test_measures_match_a_worked_example(screen_subject):
    time = np.arange(841.0)
    speed = np.interp(time, [59, 60, 360, 840], [0, 10, 10, 18])
    vo2 = np.where(time < 60, 300, 200 * 60 * speed / 60)
    table = pd.DataFrame({"time": time, "speed (km/h)": speed, "vo2": vo2, "vco2": 0.9 * vo2})
    table = table.assign(ve=0.027 * vo2, hr=60 + vo2 / 30, subject="a", mass_kg=60, age=30)
    screening = screen_subject(table)
    expected = {
        "vo2peak_ml_min": 3552,
        "vo2peak_ml_kg_min": 59.2,
        "rer_peak": 0.9,
        "speed_peak_km_h": 17.9,
        "duration_s": 780,
        "o2_pulse_ml": 3552 / 178.4,
        "economy_ml_kg_km": 200,
        "ve_vco2_slope_to_peak": 30,
    }
    assert {name: screening.values[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert (screening.effort.plateau, screening.effort.rer, screening.effort.heart_rate) == (
        False,
        False,
        True,
    )
    assert screening.missing_reasons["power_peak_w"] == diagnostics.NotRecorded("power")
    assert screening.values.keys() ^ screening.missing_reasons.keys() == MEASURES.keys()


@pytest.mark.parametrize(
    ("table", "flag", "missing", "unreliable", "reliable"),
    [
        (
            make_faulty_table("vco2", 0, 0.3, 2),
            preprocessing_diagnostics.DeadChannel,
            "vt1_ml_min",
            None,
            "vo2peak_ml_min",
        ),
        (
            make_faulty_table("vo2", 0, 0.5, 2),
            preprocessing_diagnostics.DeadChannel,
            "vo2peak_ml_min",
            None,
            "hr_peak_bpm",
        ),
        (
            make_faulty_table("hr", 0, 0.3, 2),
            preprocessing_diagnostics.DeadChannel,
            "o2_pulse_ml",
            None,
            "vt2_ml_min",
        ),
        (
            make_faulty_table("vo2", 0.5, 0.2, 0.5),
            preprocessing_diagnostics.GasAnalyzerFault,
            "oues_ml_min",
            "vo2peak_ml_min",
            "ve_peak_l_min",
        ),
        (
            make_faulty_table(GASES, 0.6, 0.4, 0.55),
            diagnostics.MaskLeak,
            None,
            "oues_ml_min",
            "vo2peak_ml_min",
        ),
        (
            make_faulty_table(GASES, 0.6, 0.8, 2),
            diagnostics.MaskLeak,
            None,
            "vo2peak_ml_min",
            "power_peak_w",
        ),
        (
            make_faulty_table(GASES, np.nan, 0.4, 0.55),
            diagnostics.LongGap,
            None,
            "oues_ml_min",
            "vo2peak_ml_min",
        ),
        (
            make_test_table(mass_kg=7),
            preprocessing_diagnostics.ImplausibleMass,
            "vo2peak_ml_kg_min",
            None,
            "vo2peak_ml_min",
        ),
        (
            make_test_table(mass_kg=200),
            diagnostics.UnlikelyMass,
            None,
            "vo2peak_ml_kg_min",
            "vo2peak_ml_min",
        ),
        (
            make_test_table(mass_kg=52, height_cm=192),
            diagnostics.UnlikelyMass,
            None,
            "vo2peak_ml_kg_min",
            "rer_peak",
        ),
        (
            make_test_table().query(f"time < {RAMP.start + 200}"),
            diagnostics.SubmaximalByRer,
            None,
            None,
            "rer_peak",
        ),
    ],
    ids=lambda value: value.__name__ if isinstance(value, type) else "",
)
def test_a_fault_is_flagged_and_affects_only_dependent_measures(
    screen_subject, table, flag, missing, unreliable, reliable
):
    screening = screen_subject(table)
    assert [type(actual) for actual in screening.flags] == [flag]
    assert missing is None or screening.missing_reasons[missing] == screening.flags[0]
    assert unreliable is None or screening.unreliable_reasons[unreliable] == screening.flags[0]
    assert screening.get_reliable_value(reliable) > 0


def test_a_pause_is_not_flagged_as_a_leak(screen_subject):
    assert screen_subject(make_faulty_table([*GASES, "power"], 0.5, 0.4, 0.55)).flags == ()


def test_a_stuck_heart_rate_is_not_evidence_of_a_leak(screen_subject):
    table = make_faulty_table(GASES, 0.5, 0.4, 0.55).drop(columns="power")
    table["hr"] = table["hr"].clip(upper=110)
    assert list(map(type, screen_subject(table).flags)) == [preprocessing_diagnostics.StuckChannel]


def test_a_trimmed_start_and_a_last_minute_without_gas_preserve_the_peak(screen_subject):
    complete = make_test_table()
    tail = complete.tail(30).assign(time=complete["time"].max() + 2 * np.arange(1, 31), power=0)
    trimmed = pd.concat([complete[complete["time"] > 120], tail.drop(columns=GASES)])
    for name in ("vo2peak_ml_min", "rer_peak", "ve_peak_l_min"):
        assert screen_subject(trimmed).get_reliable_value(name) == pytest.approx(
            screen_subject(complete).get_reliable_value(name), rel=0.005
        )


def test_a_mass_is_required_and_an_override_is_reliable(screen_subject):
    table = make_test_table().drop(columns="mass_kg")
    assert screen_subject(table).missing_reasons["vo2peak_ml_kg_min"] == diagnostics.MassRequired()
    screening = screen_subject(
        table, Correction(CorrectionAction.SET_ATTRIBUTE, "a", "mass_kg", "190")
    )
    assert (
        screening.get_reliable_value("vo2peak_ml_kg_min")
        == screening.values["vo2peak_ml_min"] / 190
    )


def test_an_invalid_mass_override_is_flagged_and_confirms_nothing(screen_subject):
    screening = screen_subject(
        make_test_table(mass_kg=200),
        Correction(CorrectionAction.SET_ATTRIBUTE, "a", "mass_kg", "7o"),
    )
    assert list(map(format_flag_title, screening.flags)) == ["Check mass", "Entry not used"]
    assert "vo2peak_ml_kg_min" in screening.unreliable_reasons


def test_oxygen_per_kg_alone_is_still_ranked(screen_squad):
    table = make_test_table().eval("vo2_kg = vo2 / 70")[["subject", "time", "vo2_kg"]]
    squad = screen_squad(table)
    assert squad.scores["a"] == pytest.approx(RAMP.peak_vo2 / 70, rel=0.05)
    assert squad.screenings["a"].missing_reasons["vo2peak_ml_min"] == diagnostics.MassRequired()


def test_a_corrected_window_confines_the_peak(screen_subject):
    end = (RAMP.start + RAMP.end) // 2
    screening = screen_subject(
        make_test_table(),
        Correction(CorrectionAction.SET_ATTRIBUTE, "a", "exercise_end_s", str(end)),
    )
    assert screening.phase.end == end
    assert screening.values["vo2peak_ml_min"] < 0.75 * RAMP.peak_vo2


def test_a_moved_threshold_moves_its_values_and_zones(screen_subject):
    before = screen_subject(make_test_table())
    time = before.thresholds["vt1"].time - 45
    after = screen_subject(
        make_test_table(), Correction(CorrectionAction.MOVE_THRESHOLD, "a", "vt1", str(time))
    )
    assert after.thresholds["vt1"].status is ThresholdStatus.MANUAL
    assert after.values["vt1_time_s"] == pytest.approx(before.values["vt1_time_s"] - 45)
    assert after.values["vt1_ml_min"] < before.values["vt1_ml_min"]
    assert after.values["vt2_ml_min"] == before.values["vt2_ml_min"]
    assert get_zone_bounds(after)["hr_bpm"][0] < get_zone_bounds(before)["hr_bpm"][0]
    crossed = screen_subject(
        make_test_table(), Correction(CorrectionAction.MOVE_THRESHOLD, "a", "vt1", "1e9")
    )
    assert (crossed.flags, get_zone_bounds(crossed)) == ((diagnostics.ThresholdsOutOfOrder(),), {})


@pytest.mark.parametrize(
    ("name", "value"), [("vt3", 5), ("vt1", "nan"), ("vt1", "x"), ("vt1", None)]
)
def test_an_invalid_threshold_correction_is_rejected(name, value):
    correction = {"action": "move", "subject": "a", "attribute": name, "value": value}
    with pytest.raises(InputError):
        AnalysisSpec.parse(
            {"uploads": [], "example": "squad", "corrections": [correction], "settings": {}}
        )


def test_ranks_omit_duplicates_and_unreliable_values_and_are_given_by_sex(screen_squad):
    squad = screen_squad(
        make_test_table("a", sex="f"),
        make_test_table("copy", sex="f"),
        make_test_table("heavy", 4, sex="m", mass_kg=200),
        make_test_table("b", 5, sex="m", mass_kg=150),
        make_test_table("c", 6, sex="w", mass_kg=170),
    )
    assert diagnostics.DuplicateTest("a") in squad.screenings["copy"].flags
    assert list(squad.ranks) == ["a", "b", "c"]
    assert squad.ranks["a"] == 1
    assert squad.ranks_within_sex == {"a": 1, "b": 1, "c": 2}


def test_another_ramp_rate_or_ergometer_is_flagged(screen_squad):
    typical = [
        make_test_table(name).assign(vo2=RAMP.breaths["vo2"] + offset)
        for offset, name in enumerate("abc")
    ]
    steep = make_test_table("steep").eval("power = 2 * power").eval("vo2 = vo2 - 5")
    runner = make_test_table("runner", 5).eval("speed = power / 20").drop(columns="power")
    screenings = screen_squad(*typical, steep, runner).screenings
    flags = {
        name: list(map(type, screening.flags))
        for name, screening in screenings.items()
        if screening.flags
    }
    assert flags == {
        "runner": [diagnostics.ErgometerMismatch],
        "steep": [diagnostics.RampRateMismatch],
    }


def test_retests_are_sorted_by_date_and_compared_with_noise(screen_squad):
    later = make_test_table("a", athlete="Ann", date="3/1/2026")
    later[GASES] *= 1.07
    squad = screen_squad(
        later,
        make_test_table("b", athlete="Ann", date="1/5/2026"),
        make_test_table("c", 5, athlete="Bo", date="1/31/2026"),
    )
    assert squad.retests == dict.fromkeys("ab", ("b", "a"))
    exceeds_noise = {
        change.measure: change.exceeds_noise
        for change in compute_retest_changes(squad.screenings["b"], squad.screenings["a"])
    }
    assert (exceeds_noise["vo2peak_ml_min"], exceeds_noise["vt2_ml_min"]) == (True, False)


def test_the_example_has_ordered_tiers_and_neighbors_of_the_same_discipline(make_analysis):
    spec, context = make_analysis("squad")
    squad = run_screening(spec, context)
    events = dict(zip(squad.tests.subjects, squad.tests.attributes["discipline"], strict=True))
    order = [events[tier.members[0]] for tier in squad.tiers]
    assert order == ["long distance", "middle distance", "recreational"]
    assert [name for name, screening in squad.screenings.items() if screening.flags] == [
        "Runner 36"
    ]
    nearest = find_similar_subjects(squad.clustering, "Runner 01", context)
    assert {events[name] for name in nearest} == {events["Runner 01"]}
    alignment = align_subject_pair(squad.clustering.problem, ("Runner 01", next(iter(nearest))))
    assert alignment.path[-1].tolist() == [len(times) - 1 for times in alignment.times]


def test_non_exercise_data_are_rejected(make_analysis):
    with pytest.raises(InputError, match="NotExerciseTests"):
        run_screening(*make_analysis(make_three_cluster_table()))


@pytest.mark.parametrize(
    "degenerate",
    [
        make_test_table().head(1),
        make_test_table().head(12),
        make_test_table().assign(vo2=0),
        make_test_table().assign(vo2=1500, vco2=1200, ve=40),
        make_test_table().assign(exercise_start_s=5000, exercise_end_s=10),
        make_test_table().assign(time=RAMP.breaths["time"] - 5000),
        make_test_table()[["subject", "time", "hr"]],
    ],
    ids=["one row", "twelve rows", "zeros", "constant", "markers", "all rest", "no gas"],
)
@pytest.mark.parametrize("other_count", [0, 2])
def test_degenerate_recordings_are_rendered(make_analysis, degenerate, other_count):
    is_valid_alone = len(degenerate) > 1 and "vo2" in degenerate and degenerate["vo2"].any()
    other_tables = [
        make_test_table(f"s{seed}", seed) for seed in range(other_count or not is_valid_alone)
    ]
    spec, context = make_analysis(pd.concat([degenerate, *other_tables]))
    requests = (ViewRequest(spec, page, {"selected": "a"}, 3) for page in ("squad", "subject"))
    squad, subject = (
        render_page(request, context).results.dynamic_components for request in requests
    )
    assert "a" in [row["id"] for row in squad["squad"].content]
    assert subject["measures"].content


def test_overrides_do_not_leak_through_the_screening_cache(make_analysis):
    def get_masses(*corrections):
        screenings = run_screening(*make_analysis("squad", corrections)).screenings
        return [screening.person.mass for screening in screenings.values()]

    first, second = (
        Correction(CorrectionAction.SET_ATTRIBUTE, f"Runner 0{n}", "mass_kg", "99") for n in (1, 2)
    )
    with_first, uncorrected, with_second = get_masses(first), get_masses(), get_masses(second)
    assert 99 not in uncorrected
    assert (with_first, with_second) == (
        [99, *uncorrected[1:]],
        [uncorrected[0], 99, *uncorrected[2:]],
    )
