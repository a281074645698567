"""Naming of single-subject tables after their ID column."""

import pytest

from curvekin.cohort.io.base import ColumnOverride, ColumnRole
from tests.support.input_files import get_values, parse_cohort, parse_upload


def make_table(heading, subject_id, variable="hr", first_value=60):
    rows = (f"{subject_id},{time},{first_value + time}" for time in (1, 2))
    return "\n".join([f"{heading},time,{variable}", *rows])


def make_exercise_test(heading, subject_id):
    rows = (f"{subject_id},{time},{1000 + 5 * time}" for time in range(0, 300, 30))
    return "\n".join([f"{heading},time (s),vo2 (mL/min)", *rows])


@pytest.mark.parametrize(
    "text",
    [
        "patient,time,hr\n007,1,60\n007,2,61",
        "patient,time,hr\n007,1,60\n,2,61",
        "patient,time,variable,value\n007,1,hr,60\n007,2,hr,61",
        "patient,hr_1,hr_2\n007,60,61",
        "patient,variable,1,2\n007,hr,60,61",
        "id,patient,time,hr\n1,007,1,60\n2,007,2,61",
        "id,patient,time,hr\n1,007,1,60\n1,007,2,61",
        "name,patient_no,time,hr\nAnna Berg,007,1,60\nAnna Berg,007,2,61",
    ],
    ids=["long", "merged", "paired", "wide", "by variable", "row ID", "device ID", "name"],
)
def test_every_layout_takes_the_name_from_the_patient_column(text):
    merged = parse_upload({"new.csv": text})
    assert merged.cohort.subjects == ("007",)
    assert get_values(merged.cohort, "hr") == [60, 61]
    assert "Anna Berg" not in merged.cohort.attributes.to_numpy()
    [heading] = (
        column.heading for column in merged.files[0].columns if column.role is ColumnRole.SUBJECT
    )
    assert heading.startswith("patient")


def test_a_single_visit_takes_the_name_from_the_patient_column():
    assert parse_cohort({"new.csv": "patient,time,hr\nP7,0,60"}).subjects == ("P7",)


@pytest.mark.parametrize("heading", ["id", "Patient ID", "stay_id", "RecordID", "编号", "患者编号"])
def test_id_headings_name_the_subject(heading):
    assert parse_cohort({"new.csv": make_table(heading, "P7")}).subjects == ("P7",)


@pytest.mark.parametrize(
    "heading", ["device_id", "设备编号", "city", "test", "姓名", "patient name"]
)
def test_other_headings_do_not_name_the_subject(heading):
    assert parse_cohort({"new.csv": make_table(heading, "X1")}).subjects == ("new",)


@pytest.mark.parametrize(
    ("subject_ids", "expected"),
    [
        (("P9", "P8", "P7"), {"P9": 1, "P8": 11, "P7": 21}),
        (("1", "1", "1"), {"a": 1, "b": 11, "c": 21}),
        (("1", "1", "2"), {"a": 1, "b": 11, "c": 21}),
        (("1", "1", "2", "3"), {"a": 1, "b": 11, "2": 21, "3": 31}),
        (("b", "NA", "P7"), {"a": 1, "b": 11, "P7": 21}),
    ],
    ids=["unique", "constant", "mostly repeated", "partly repeated", "another file's label"],
)
def test_only_unambiguous_ids_replace_file_names(subject_ids, expected):
    files = {
        f"{'abcd'[index]}.csv": make_table("id", subject_id, "score", 10 * index)
        for index, subject_id in enumerate(subject_ids)
    }
    cohort = parse_cohort(files)
    assert dict(zip(cohort.subjects, get_values(cohort, "score")[::2], strict=True)) == expected


def test_an_id_never_renames_a_subject_of_another_table():
    files = {"all.csv": "id,time,hr\n1,1,60\n1,2,61\n2,1,70\n2,2,71", "a.csv": make_table("id", 1)}
    assert parse_cohort(files).subjects == ("1", "2", "a")


def test_subject_override_merges_files_with_a_repeated_id():
    files = {f"{name}.csv": make_table("id", "P7", name) for name in ("hr", "spo2")}
    assert parse_cohort(
        files, column_overrides=(ColumnOverride("id", ColumnRole.SUBJECT),)
    ).subjects == ("P7",)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [("ID", "ramp"), ("Patient ID", "ramp"), ("Name", "ramp"), ("athlete", "4711")],
)
def test_an_exercise_test_never_takes_an_id_that_a_cart_may_have_written(heading, expected):
    cohort = parse_cohort({"ramp.csv": make_exercise_test(heading, 4711)})
    assert cohort.is_exercise_test
    assert cohort.subjects == (expected,)
    assert "4711" not in cohort.attributes.to_numpy()


def test_retests_of_one_athlete_keep_their_file_names():
    files = {f"{month}.csv": make_exercise_test("athlete", "Ann") for month in ("june", "may")}
    assert parse_cohort(files).subjects == ("june", "may")
