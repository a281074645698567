"""Exercise phase cropping, breath binning and fault detection."""

import numpy as np
import pandas as pd
import pytest

from curvekin.cohort.cpet import curves as cpet_curves
from curvekin.cohort.cpet import quality
from curvekin.cohort.cpet.recording import iter_recordings
from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    SECONDS_AXIS,
    Cohort,
    Variable,
)
from curvekin.cohort.vocabulary import QUANTITIES

TIMES = np.arange(0.0, 602, 2)
VO2 = 1000 + 5 * TIMES


def make_exercise_cohort(times=TIMES, attributes=(), **columns):
    return Cohort.from_rows(
        ["Ada"],
        np.zeros(len(times), int),
        times,
        SECONDS_AXIS,
        {Variable(name, QUANTITIES[name].unit): values for name, values in columns.items()},
        pd.DataFrame([{name: str(value) for name, value in dict(attributes).items()}]),
    )


def make_interval_mask(start, end):
    return (start <= TIMES) & (end > TIMES)


@pytest.mark.parametrize(
    ("markers", "first", "last"),
    [
        ({EXERCISE_START_ATTRIBUTE: 120, EXERCISE_END_ATTRIBUTE: 430}, 120, 418),
        ({EXERCISE_START_ATTRIBUTE: 120}, 120, 598),
        ({EXERCISE_END_ATTRIBUTE: 300}, 0, 298),
        ({EXERCISE_START_ATTRIBUTE: 900, EXERCISE_END_ATTRIBUTE: 9000}, 0, 598),
        ({EXERCISE_START_ATTRIBUTE: 300, EXERCISE_END_ATTRIBUTE: 100}, 300, 598),
    ],
)
def test_phase_is_the_complete_bins_between_valid_markers(markers, first, last):
    phase = cpet_curves.crop_to_exercise_phase(
        make_exercise_cohort(attributes=markers, vo2=TIMES), 15
    )
    assert phase.get_values("vo2")[[0, -1]].tolist() == [first, last]
    assert phase.times[0] == 0


@pytest.mark.parametrize(("shift", "first"), [(-60, 60), (120, 0)])
def test_without_markers_exercise_starts_at_zero_or_the_first_breath(shift, first):
    phase = cpet_curves.crop_to_exercise_phase(make_exercise_cohort(TIMES + shift, vo2=TIMES), 15)
    assert (phase.times[0], phase.get_values("vo2")[0]) == (0, first)


def test_bins_hold_means_and_rer_is_the_ratio_of_means():
    gases = {"vo2": np.array([1e3, 3e3, 0]), "vco2": np.array([1e3, 2e3, 5])}
    bins = cpet_curves.bin_breaths(make_exercise_cohort(np.array([1.0, 14, 15]), **gases), 15)
    assert bins.times.tolist() == [7.5, 22.5]
    assert bins.get_values("vo2").tolist() == [2000, 0]
    np.testing.assert_equal(bins.get_values("rer"), [0.75, np.nan])


@pytest.mark.parametrize(
    "cohort",
    [
        make_exercise_cohort(attributes={MASS_ATTRIBUTE: 50}, vo2=VO2, hr=TIMES),
        make_exercise_cohort(attributes={MASS_ATTRIBUTE: 50}, vo2_kg=VO2 / 50, hr=TIMES),
        make_exercise_cohort(vo2=VO2, vo2_kg=VO2 / 50, hr=TIMES),
    ],
)
def test_gas_volumes_are_per_kg_for_stated_and_derived_mass(cohort):
    curves, notices = cpet_curves.normalize_by_mass(cpet_curves.bin_breaths(cohort, 1))
    assert set(curves.variables) == {Variable("vo2", "mL/kg/min"), cohort.variables[-1]}
    assert curves.get_values("vo2") == pytest.approx(VO2 / 50)
    assert np.array_equal(curves.get_values("hr"), TIMES)
    assert notices == (diagnostics.NormalizedByMass(),)


@pytest.mark.parametrize("mass", ["", 0, "heavy"])
def test_without_a_mass_volumes_stay_absolute(mass):
    curves, notices = cpet_curves.normalize_by_mass(
        make_exercise_cohort(attributes={MASS_ATTRIBUTE: mass}, vo2=VO2)
    )
    assert np.array_equal(curves.get_values("vo2"), VO2)
    assert notices == (diagnostics.MassMissing(1, ("Ada",)),)


@pytest.mark.parametrize(
    ("heart_rate", "causes"),
    [
        ((100 + TIMES / 7).round(), []),
        (0 * TIMES, []),
        (np.where(make_interval_mask(0, 60), 0, 100 + TIMES / 7), []),
        (np.where(make_interval_mask(100, 300), 0, 100 + TIMES / 7), [diagnostics.DeadChannel]),
        (np.minimum(100 + TIMES / 7, 130), [diagnostics.StuckChannel]),
    ],
    ids=["valid", "no strap", "late contact", "dead", "stuck"],
)
def test_channel_fault_includes_dependent_variables(heart_rate, causes):
    faults = quality.detect_channel_faults(make_exercise_cohort(vo2=VO2, hr=heart_rate))
    assert [type(fault.cause) for fault in faults] == causes
    assert all(fault.variables == ("hr", "sv") for fault in faults)


@pytest.mark.parametrize(
    ("halved_channel", "span", "expected"),
    [("vo2", (120, 300), ["vo2"]), ("vco2", (120, 300), ["vco2"]), ("vco2", (120, 150), [])],
)
def test_sustained_low_gas_values_identify_the_faulty_analyzer(halved_channel, span, expected):
    gases = {"vo2": VO2, "vco2": 0.9 * VO2}
    gases[halved_channel] = np.where(
        make_interval_mask(*span), gases[halved_channel] / 2, gases[halved_channel]
    )
    faults = quality.detect_gas_faults(
        cpet_curves.bin_breaths(make_exercise_cohort(**gases), 15), 15
    )
    assert [fault.cause.variable for fault in faults] == expected


def test_high_rer_in_recovery_is_not_a_fault():
    vo2 = np.where(make_interval_mask(450, 999), 1500, VO2)
    cohort = make_exercise_cohort(
        vo2=vo2, vco2=vo2 * np.where(make_interval_mask(450, 999), 1.9, 1)
    )
    assert quality.detect_gas_faults(cpet_curves.bin_breaths(cohort, 15), 15) == []


@pytest.mark.parametrize(("mass", "count"), [(70, 0), (7, 1), (30, 1), (700, 1)])
def test_an_implausible_mass_is_a_fault(mass, count):
    faults = quality.detect_mass_faults(
        make_exercise_cohort(attributes={MASS_ATTRIBUTE: mass}, vo2=VO2)
    )
    assert [fault.cause for fault in faults] == [diagnostics.ImplausibleMass(mass)] * count


def test_gap_at_the_peak_is_detected_without_markers():
    vo2 = np.interp(TIMES, [60, 460, 600], [500, 4000, 700])
    mask = ~make_interval_mask(400, 520)
    [recording] = iter_recordings(
        make_exercise_cohort(TIMES[mask], vo2=vo2[mask]), remove_artifacts=False
    )
    assert vars(quality.detect_long_gap(recording)) == {"start": 398, "end": 520}
