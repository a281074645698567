"""New subjects are loaded and preprocessed with the parameters fitted on the cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.diagnostics import OutsideSelection
from curvekin.analyses.prediction import diagnostics, preprocessing
from curvekin.analyses.prediction.preprocessing import preprocess_new_subjects
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.cohort.diagnostics.reading import FileRejected, UnitMismatch
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import MASS_ATTRIBUTE
from curvekin.reporting.export.tables import build_tidy_table
from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture
def load(make_analysis, tmp_path):
    """Return `load(cohort, {name: table})`, which gives the new subjects and the cohort."""

    def make_uploads(tables):
        for name, table in tables.items():
            table.to_csv(tmp_path / name, index=False)
        return make_analysis([tmp_path / name for name in tables])[0].uploads

    def build(table, new, corrections=(), rosters=None, **settings):
        spec, context = make_analysis(table, corrections, **{"method": "shape", **settings})
        spec = replace(spec, newcomers=make_uploads(new), rosters=make_uploads(rosters or {}))
        preprocessed = preprocess_cohort(spec, context)
        return preprocess_new_subjects(
            spec, preprocessed, run_clustering(spec, context), context
        ), preprocessed.cohort

    return build


def make_dated_table(starts, step, length=12):
    table = make_three_cluster_table(len(starts), length)
    times = pd.to_datetime(starts).repeat(length) + table["time"].to_numpy() * pd.Timedelta(step)
    return table.assign(time=times)


def test_time_from_the_start_keeps_the_cohorts_unit(load):
    table = make_dated_table([f"2026-0{month}-01" for month in range(1, 7)], "1D")
    brief = make_dated_table(["2027-05-05"], "6h")
    new, cohort = load(table, {"new.csv": brief})
    assert new.cohort.time_axis == cohort.time_axis
    assert new.cohort.times.tolist() == [step / 4 for step in range(12)]


def test_a_night_that_starts_after_midnight_lies_in_the_cohorts_night(load):
    table = make_dated_table(
        [f"2026-01-{day:02} 23:{day % 2}0" for day in range(1, 13, 2)], "30min"
    )
    new, _ = load(table, {"new.csv": make_dated_table(["2027-05-05 00:10"], "30min", 8)})
    assert new.cohort.times[0] == 24 * 3600 + 600


def test_dates_outside_a_calendar_aligned_cohort_are_rejected(load):
    table, later = (
        make_dated_table(["2026-01-01"] * 6, "1D"),
        {"new.csv": make_dated_table(["2027-01-01"], "1D")},
    )
    assert load(table, later)[0].rejected == {"s0": diagnostics.OutsideDateRange()}
    assert load(table, later, align="start")[0].rejected == {}


def test_columns_window_bins_and_cleaning_are_the_cohorts(load):
    table = make_three_cluster_table(6).assign(pulse=lambda rows: rows.pop("lift") * 4)
    settings = {"columns": ["pulse=hr"], "start": "3", "end": "20", "bin_width": 3}
    subject_table = table.query("subject == 's1'")
    # Without the cohort's parameters, so many implausible values would skip the range check.
    corrupted = subject_table.assign(
        subject="x",
        pulse=subject_table["pulse"].mask(subject_table["time"] > 11, subject_table["time"] / 9),
    )
    new, cohort = load(table, {"a.csv": subject_table, "b.csv": corrupted}, **settings)
    assert new.cohort.variables == cohort.variables
    assert (
        new.cohort.split_by_subject("hr")[0].tolist() == cohort.split_by_subject("hr")[1].tolist()
    )
    assert new.cohort.count_observations("hr").tolist() == [6, 3]


def test_the_cohorts_unit_prevails_over_a_majority_of_new_subjects(load):
    def add_unit(table, unit):
        return table.rename(columns={"lift": f"lift ({unit})"})

    table = make_three_cluster_table(6)
    files = {"one.csv": add_unit(table[:30], "cm"), "many.csv": add_unit(table[30:], "mm")}
    new, _ = load(add_unit(table, "cm"), files)
    assert new.cohort.subjects == ("s0",)
    assert new.diagnostics[0] == FileRejected("many.csv", UnitMismatch("lift", "mm", "cm"))


def test_a_flat_variable_stays_a_curve(load):
    new, _ = load(
        make_three_cluster_table(6), {"new.csv": make_three_cluster_table(1).assign(drift=5)}
    )
    assert (new.rejected, new.cohort.count_observations("drift").tolist()) == ({}, [30])


@pytest.mark.parametrize("names", [["Ann"], ["Ann", "Bo"]])
def test_a_column_for_each_subject_is_read_as_the_cohorts_was(load, names):
    wide = (
        make_three_cluster_table(9)
        .pivot(index="time", columns="subject", values="lift")
        .reset_index()
    )
    new, _ = load(
        wide, {"new.csv": wide.iloc[:, : len(names) + 1].set_axis(["time", *names], axis=1)}
    )
    assert (new.cohort.subjects, new.rejected) == (tuple(names), {})


def test_subjects_outside_the_selection_are_rejected(load):
    new, _ = load(
        make_three_cluster_table(8), {"new.csv": make_three_cluster_table(2)}, within="side=left"
    )
    assert new.rejected == {"s0": OutsideSelection("side", "left")}


def test_a_mass_is_required_and_not_taken_from_a_member_of_the_same_name(load):
    squad = make_squad_cohort()
    table = build_tidy_table(squad.select_subjects(np.arange(len(squad.subjects)) < 4))
    member = squad.subjects[0]
    test = table[table["subject"] == member].drop(columns=MASS_ATTRIBUTE)
    names = [member, "listed", "typed", "with roster"]
    files = {
        "new.csv": pd.concat(test.assign(subject=name) for name in names),
        "people.csv": pd.DataFrame({"subject": ["with roster", "absent"], "mass (kg)": [63, 64]}),
    }
    roster = pd.DataFrame({"subject": [member, "listed"], "mass (kg)": [60, 61]})
    overrides = [
        Correction(CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE, "typed", MASS_ATTRIBUTE, "62"),
        Correction(CorrectionAction.SET_ATTRIBUTE, member, MASS_ATTRIBUTE, "60"),
    ]
    new, cohort = load(table, files, overrides, {"roster.csv": roster})
    masses = dict(zip(new.cohort.subjects, np.nan_to_num(new.masses), strict=True))
    assert masses == dict(zip(names, [0, 61, 62, 63], strict=True))
    assert new.rejected == {member: diagnostics.MassRequiredForPrediction()}
    per_kg = new.cohort.split_by_subject("vo2")[new.cohort.subjects.index("typed")]
    assert per_kg * 62 == pytest.approx(cohort.split_by_subject("vo2")[0] * 60)


def test_too_many_new_subjects_are_rejected(load, monkeypatch):
    monkeypatch.setattr(preprocessing, "MAX_NEW_SUBJECTS", 2)
    with pytest.raises(InputError) as raised:
        load(make_three_cluster_table(6), {"new.csv": make_three_cluster_table(3)})
    assert raised.value.cause == diagnostics.TooManyNewSubjects(3, 2)
