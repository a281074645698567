"""Classification of numeric columns as identifiers or measurements."""

import numpy as np
import pytest

from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.cohort.diagnostics.reading import IdentifierColumn
from tests.support.synthetic_data import make_long_table

SHAPE = 12, 6
SUBJECT, VISIT = np.indices(SHAPE)
HAS_TYPO = (SUBJECT == 2) & (VISIT == 0)
RNG = np.random.default_rng(0)


def draw_levels(median, between_sd, within_sd):
    logs = RNG.normal(0, between_sd, (SHAPE[0], 1)) + RNG.normal(0, within_sd, SHAPE)
    return (median * np.exp(logs)).round()


IDENTIFIERS = {
    "one typo": 7_300_100 + 37 * SUBJECT + 900 * HAS_TYPO,
    "dropped digit": np.where(HAS_TYPO, 73_001, 730_010 + SUBJECT),
    "short with a typo": 410 + 7 * SUBJECT + 50 * HAS_TYPO,
    "decimals with a typo": 4021.17 + 13.01 * SUBJECT + HAS_TYPO,
    "shared by three tests": 550_321 + 1111 * (SUBJECT // 3) + HAS_TYPO,
    "counter": 1 + 6 * SUBJECT + VISIT,
    "counter by date": 640_000 + 12 * VISIT + SUBJECT,
    "year prefix": 20_240_000 + RNG.choice(90_000, SHAPE, replace=False),
    "random": RNG.integers(100_000, 999_999, SHAPE),
    "visit suffix": 100 * RNG.integers(10_000, 99_999, (12, 1)) + VISIT,
    "decimal suffix": RNG.integers(10_000, 99_999, (12, 1)) + VISIT / 10,
}
MEASUREMENTS = {
    "platelets": draw_levels(250_000, 0.2, 0.1),
    "red cells": draw_levels(4_600_000, 0.08, 0.03),
    "steps": draw_levels(9_000, 0.3, 0.4),
    "population": (draw_levels(40e6, 0.3, 0)[:, :1] * 1.005**VISIT).round(),
    "gdp": draw_levels(30_000, 0.5, 0.05) + RNG.random(SHAPE),
    "viral load": draw_levels(50_000, 2, 1),
    "dose": np.where((SUBJECT == 1) & (VISIT > 2) & (VISIT < 5), 250, 500),
}


def read_with_column(make_analysis, heading, values, **settings):
    table = make_long_table(lift=np.sin(SUBJECT + VISIT), **{heading: values})
    return load_cohort(*make_analysis(table, **settings))


@pytest.mark.parametrize("case", IDENTIFIERS)
def test_identifiers_under_an_unknown_heading_become_attributes(make_analysis, case):
    result = read_with_column(make_analysis, "tunniste", IDENTIFIERS[case])
    assert result.cohort.variable_names == ("lift",)
    assert "tunniste" in result.cohort.attributes
    assert IdentifierColumn("tunniste") in result.diagnostics


@pytest.mark.parametrize("case", MEASUREMENTS)
def test_measurements_under_an_unknown_heading_stay_curves(make_analysis, case):
    result = read_with_column(make_analysis, "mittaus", MEASUREMENTS[case])
    assert result.cohort.variable_names == ("lift", "mittaus")


@pytest.mark.parametrize("heading", ["record_no", "Accession", "Probennummer", "住院号"])
def test_identifier_heading_overrides_the_values(make_analysis, heading):
    assert read_with_column(
        make_analysis, heading, MEASUREMENTS["steps"]
    ).cohort.variable_names == ("lift",)


@pytest.mark.parametrize("heading", ["air pressure", "p0 (hPa)", "人口", "cell number"])
def test_measurement_heading_overrides_the_values(make_analysis, heading):
    assert (
        len(
            read_with_column(
                make_analysis, heading, IDENTIFIERS["year prefix"]
            ).cohort.variable_names
        )
        == 2
    )


def test_the_attribute_has_the_value_without_the_typo(make_analysis):
    cohort = read_with_column(make_analysis, "mrn", IDENTIFIERS["one typo"]).cohort
    assert cohort.attributes["mrn"][2] == "7300174"


def test_column_override_makes_an_identifier_a_variable(make_analysis):
    result = read_with_column(
        make_analysis, "mrn", IDENTIFIERS["random"], columns=("mrn=variable",)
    )
    assert result.cohort.variable_names == ("lift", "mrn")
