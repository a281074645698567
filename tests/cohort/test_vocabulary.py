"""Quantity aliases, unit spellings and heading normalization."""

import pytest

from curvekin.cohort.vocabulary import (
    PLAUSIBLE_RANGES,
    QUANTITIES,
    find_quantity,
    find_standard_unit,
    normalize_name,
    split_unit,
)


def test_no_alias_names_two_quantities():
    for quantity in QUANTITIES.values():
        for alias in (quantity.name, *quantity.aliases.split()):
            assert find_quantity(alias) is quantity


def test_standard_units_map_to_themselves():
    for quantity in QUANTITIES.values():
        for unit in filter(None, (quantity.unit, *quantity.conversion_factors)):
            assert find_standard_unit(unit) == unit


def test_vital_signs_have_limits_that_exclude_zero():
    for name in ("hr", "spo2", "sao2", "temp", "resp", "map"):
        assert 0 < PLAUSIBLE_RANGES[name][0] < QUANTITIES[name].typical_range[0]


@pytest.mark.parametrize("spelling", ["V'O₂", "V’O2", "ＶＯ２", "v̇o2", " vo_2 "])
def test_spelling_variants_normalize_to_one_name(spelling):
    assert normalize_name(spelling) == "vo2"


@pytest.mark.parametrize(
    ("heading", "parts"),
    [
        ("VO2 [(mL/min)/kg]", ("VO2", "mL/kg/min")),
        ("V'O2 (STPD) (l/min)", ("V'O2 (STPD)", "L/min")),
        ("人口数(抽样)(人)", ("人口数(抽样)", "人")),
        ("心率（次/分）", ("心率", "/min")),
        ("SpO2%", ("SpO2", "%")),
        ("VO2/kg", ("VO2/kg", "")),
        ("VO2%", ("VO2%", "")),
        ("Speed (m/s)", ("Speed", "m/s")),
        ("RER (---)", ("RER", "")),
        ("temp_c", ("temp_c", "")),
    ],
)
def test_units_are_split_from_names(heading, parts):
    assert split_unit(heading) == parts
