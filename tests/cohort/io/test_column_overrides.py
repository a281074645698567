"""User-assigned column roles, names and units."""

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.io.base import ColumnOverride, ColumnRole
from tests.support.input_files import (
    convert_to_csv,
    get_rejection,
    get_values,
    list_diagnostics,
    parse_cohort,
    parse_upload,
)


def test_unknown_names_are_mapped_once_for_a_batch():
    files = dict.fromkeys(("a.txt", "b.txt"), "Aika;Happi;Syke\n0,5;0,6;80\n2,5;3;180\n")
    assert get_rejection(files) == diagnostics.NoTimeColumn(("Aika", "Happi", "Syke"))
    overrides = (
        ColumnOverride("aika", ColumnRole.TIME, unit="min"),
        ColumnOverride("Happi", ColumnRole.VARIABLE, "vo2", "L/min"),
        ColumnOverride("Syke", ColumnRole.VARIABLE, "hr"),
    )
    assert convert_to_csv(files, column_overrides=overrides) == (
        "subject,time,vo2,hr\na,30,600,80\na,150,3000,180\nb,30,600,80\nb,150,3000,180\n"
    )


def test_overrides_take_precedence_over_headings():
    text = "subject,time,bed,round,hr,year,junk\nx,9,007,1,60,2,5\nx,8,007,2,61,3,6\nx,7,7,1,70,4,7"
    roles = {"bed": ColumnRole.SUBJECT, "round": ColumnRole.TIME, "year": ColumnRole.ATTRIBUTE}
    roles |= {"junk": ColumnRole.IGNORED}
    merged = parse_upload(
        text, column_overrides=tuple(ColumnOverride(*pair) for pair in roles.items())
    )
    cohort = merged.cohort
    assert (cohort.subjects, cohort.times.tolist()) == (("007", "7"), [1, 2, 1])
    assert cohort.variable_names == ("other time", "hr")
    assert cohort.attributes.to_dict("list") == {"year": ["3", "4"], "other subject": ["x", "x"]}
    assert list_diagnostics(merged) == []


def test_unit_override_replaces_inference_in_a_cart_export():
    text = "Tid\tV'O2\n0:10\t3.5\n2:10\t5\n"
    assert get_values(parse_cohort(text), "vo2") == [3500, 5000]
    per_kg = (ColumnOverride("V'O2", ColumnRole.VARIABLE, unit="mL/kg/min"),)
    assert get_values(parse_cohort(text, column_overrides=per_kg), "vo2_kg") == [3.5, 5]


def test_overrides_apply_to_a_wide_table():
    overrides = (
        ColumnOverride("id", ColumnRole.ATTRIBUTE),
        ColumnOverride("99", ColumnRole.IGNORED),
    )
    output = convert_to_csv("id,who,1,2,3,99\nx,a,5,6,7,0\n", column_overrides=overrides)
    assert output == "subject,time,value,id\na,1,5,x\na,2,6,x\na,3,7,x\n"


def list_column_roles(merged):
    return [
        (column.heading, column.role.value, column.name, column.unit)
        for column in merged.files[0].columns
    ]


def test_each_column_is_reported_as_it_was_read():
    text = "Name,t (min),VO2,RR,team,dose,note\n" + "\n".join(
        f"{subject},{time},{time + 0.5},{20 + time},red,5,x{time}"
        for subject in "ab"
        for time in (0, 1, 2)
    )
    merged = parse_upload(text)
    assert list_column_roles(merged) == [
        ("Name", "subject", "", ""),
        ("t (min)", "time", "", "min"),
        ("VO2", "variable", "vo2", "L/min"),
        ("RR", "variable", "bf", "/min"),
        ("team", "attribute", "team", ""),
        ("dose", "attribute", "dose", ""),
        ("note", "ignored", "", ""),
    ]
    assert merged.files[0].columns[2].examples[:2] == ("0.5", "1.5")
    assert (
        "dose"
        in parse_cohort(
            text, column_overrides=(ColumnOverride("dose", ColumnRole.VARIABLE),)
        ).variable_names
    )


def test_rejected_file_lists_its_original_headings():
    override = ColumnOverride("Syke", ColumnRole.VARIABLE, "hr")
    assert list_column_roles(
        parse_upload("Aika;Syke\n0,5;80\n2,5;180\n", column_overrides=(override,))
    ) == [
        ("Aika", "variable", "Aika", ""),
        ("Syke", "variable", "hr", ""),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "id,puls_1,puls_2,x_1,x_2,x_3\na,,,60,61,\nb,70,71,62,63,64",
        "id,time,variable,value\na,1,x,60\na,2,x,61\nb,1,x,62\nb,1,puls,70",
    ],
    ids=["wide", "variable-value pairs"],
)
def test_pivoted_variable_is_overridden_by_name(text):
    overrides = (
        ColumnOverride("x", ColumnRole.VARIABLE, "hr"),
        ColumnOverride("puls", ColumnRole.IGNORED),
    )
    merged = parse_upload(text, column_overrides=overrides)
    assert merged.cohort.variable_names == ("hr",)
    assert get_values(merged.cohort, "hr")[:2] == [60, 61]
    assert {("x", "variable", "hr", "bpm"), ("puls", "ignored", "", "")} < set(
        list_column_roles(merged)
    )


def test_override_retains_an_unknown_cart_column():
    text = "Tid\tV'O2\tLaktat\n0:10\t500\t1.5\n2:10\t3000\t4\n"
    assert parse_cohort(text).variable_names == ("vo2",)
    assert get_values(
        parse_cohort(text, column_overrides=(ColumnOverride("Laktat", ColumnRole.VARIABLE),)),
        "Laktat",
    ) == [
        1.5,
        4,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "time,VO2\n0,3.4\n99,3.6",
            diagnostics.AmbiguousUnit("VO2", "vo2", ("L/min", "mL/kg/min")),
        ),
        ("Zeit,vo2\n0,400\n12,3000", diagnostics.AmbiguousUnit("Zeit", "time", ("s", "min"))),
    ],
)
def test_ambiguous_unit_is_reported_until_overridden(text, expected):
    assert list_diagnostics(parse_upload(text)) == [expected]
    role = ColumnRole.TIME if expected.meaning == "time" else ColumnRole.VARIABLE
    overridden = parse_upload(
        text, column_overrides=(ColumnOverride(expected.column, role, unit=expected.units[1]),)
    )
    assert overridden.cohort.is_exercise_test
    assert list_diagnostics(overridden) == []


@pytest.mark.parametrize("header", ["2018,2O19,2020,2021", "2018,oops,2020,2021", "1,2,3,4.o5"])
def test_mistyped_time_heading_is_reported(header):
    (diagnostic,) = list_diagnostics(parse_upload(f"id,{header},age\na,1,2,3,4,50\nb,5,6,7,8,60"))
    assert isinstance(diagnostic, diagnostics.InvalidTimeHeading)
    assert diagnostic.column in ("2O19", "oops", "4.o5")


def test_single_variable_file_is_overridden_by_file_name():
    files = {"syke.csv": "id,1,2\na,60,61", "lampo.csv": "id,1,2\na,98.6,96.8"}
    merged = parse_upload(
        files, column_overrides=(ColumnOverride("lampo", ColumnRole.VARIABLE, "temp", "°F"),)
    )
    assert merged.cohort.variable_names == ("temp", "syke")
    assert get_values(merged.cohort, "temp") == [37, 36]
    assert ("lampo", "variable", "temp", "°F") in list_column_roles(merged)
