"""Loading of published datasets with default settings."""

import numpy as np
import pandas as pd
import pytest

from curvekin.cohort.preprocessing.cleaning import mask_implausible_values
from tests.support.input_files import convert_to_csv, parse_cohort, to_tidy_csv


@pytest.mark.parametrize(
    ("name", "curves", "attributes"),
    [
        ("icu_vitals_hourly", "hr spo2 temp resp map", "sepsis age gender"),
        ("icu_vitals_irregular", "hr sao2 temp resp", "died"),
        ("bone_density", "spnbmd", "sex ethnic"),
        ("cd4", "cd4", ""),
        ("liver_labs", "bili albumin protime ast platelet alk.phos chol", "status futime trt sex"),
    ],
)
def test_outcomes_and_demographics_are_attributes(reference_directory, name, curves, attributes):
    path = reference_directory / "longitudinal" / f"{name}.csv"
    cohort, table = parse_cohort(path.read_bytes()), pd.read_csv(path)
    assert cohort.variable_names == tuple(curves.split())
    assert set(cohort.attributes) == set(attributes.split())
    np.testing.assert_allclose(np.nansum(cohort.values, axis=0), table[curves.split()].sum())
    assert convert_to_csv(to_tidy_csv(cohort)) == to_tidy_csv(cohort)


@pytest.mark.parametrize("name", ["icu_vitals_hourly", "icu_vitals_irregular"])
def test_sensor_artifacts_are_masked(reference_directory, name):
    cohort, _ = mask_implausible_values(
        parse_cohort((reference_directory / "longitudinal" / f"{name}.csv").read_bytes())
    )
    assert np.nanmin(cohort.get_values("hr")) >= 15
    assert np.nanmin(cohort.get_values("temp")) >= 25


def test_yearbook_tables(reference_directory):
    directory = reference_directory / "panels" / "as_saved"
    for path in filter(lambda path: path.is_file(), directory.iterdir()):
        cohort = parse_cohort(path.read_bytes())
        assert (len(cohort.subjects), len(cohort.variable_names), cohort.time_axis.unit) == (
            31,
            1,
            "year",
        )
    files = {
        path.name: path.read_bytes() for path in (directory / "one_file_per_variable").iterdir()
    }
    panel = parse_cohort(files)
    assert (len(panel.subjects), len(panel.variable_names)) == (31, 6)
    row = (panel.subject_indices == panel.subjects.index("北京")) & (panel.times == 2005)
    assert sorted(panel.values[row].ravel()) == [1.09, 5.2, 6.29, 252, 1286, 1538]


def test_cyclists(reference_directory):
    cohort = parse_cohort((reference_directory / "cpet" / "cyclists.csv").read_bytes())
    assert (len(cohort.subjects), cohort.is_exercise_test) == (18, True)
    assert cohort.get_values("vo2")[0] == pytest.approx(302.007609)
