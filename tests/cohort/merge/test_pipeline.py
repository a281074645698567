"""Merging of multiple files into one cohort."""

import pytest

from curvekin.cohort import limits
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import Variable
from tests.support.input_files import (
    convert_to_csv,
    get_values,
    list_diagnostics,
    make_xlsx,
    parse_cohort,
    parse_upload,
)

EXPECTED_CSV = "subject,time,hr,spo2\np1,1,60,97\np1,2,61,98\np2,1,70,94\np2,2,71,95\n"


@pytest.mark.parametrize(
    "files",
    [
        {"p1.csv": "time,hr,spo2\n1,60,97\n2,61,98", "p2.txt": "t;HR;SpO2\n1;70;94\n2;71;95"},
        {"hr.csv": "id,1,2\np1,60,61\np2,70,71", "spo2.csv": "id,2,1\np2,95,94\np1,98,97"},
        {"心率.csv": "时间,p1,p2\n1,60,70\n2,61,71", "血氧.csv": "时间,p2,p1\n1,94,97\n2,95,98"},
        {
            "a.csv": "id,time,hr\np1,1,60\np1,2,61\np2,1,70\np2,2,71",
            "spo2.csv": "id,time,value\np1,1,97\np1,2,98\np2,1,94\np2,2,95",
        },
        {
            "p1/hr.csv": "time,value\n1,60\n2,61",
            "p1/spo2.csv": "time,value\n1,97\n2,98",
            "p2.xlsx": make_xlsx(
                {"HR": [["t", "hr"], [1, 70], [2, 71]], "SpO2": [["t", "spo2"], [1, 94], [2, 95]]}
            ),
        },
    ],
    ids=["per subject", "per variable", "column per subject", "long", "per subject and variable"],
)
def test_file_partitions_merge_to_the_same_table(files):
    assert convert_to_csv(files) == EXPECTED_CSV
    assert convert_to_csv(dict(reversed(files.items()))) == EXPECTED_CSV


def test_files_of_unknown_variables_are_joined_under_their_names():
    merged = parse_upload(
        {"births.csv": "id,2019,2020\na,1,2\nb,3,4", "deaths.csv": "id,2020,2021\na,5,6"}
    )
    assert get_values(merged.cohort, "births") == [1, 2, None, 3, 4]
    assert get_values(merged.cohort, "deaths") == [None, 5, 6, None, None]
    assert list_diagnostics(merged) == [diagnostics.JoinedTables(2)]


def test_files_with_disjoint_subjects_share_the_unnamed_variable():
    cohort = parse_cohort({"men.csv": "id,1,2\na,1,2", "women.csv": "id,1,2\nb,3,4"})
    assert (cohort.subjects, cohort.variable_names) == (("a", "b"), ("value",))


def test_same_name_with_different_attributes_is_not_merged():
    cohort = parse_cohort({"x.csv": "id,sex,1,2\na,f,1,2", "y.csv": "id,sex,1,2\na,m,3,4"})
    assert cohort.subjects == ("a (x)", "a (y)")


@pytest.mark.parametrize(
    ("names", "subjects"),
    [
        (("may/a.csv", "june/a.csv"), ("a (june)", "a (may)")),
        (("a.csv", "a.txt"), ("a", "a (2)")),
    ],
)
def test_two_files_with_one_stem_stay_two_subjects(names, subjects):
    merged = parse_upload(dict(zip(names, ("time,hr\n1,60", "time,spo2\n1,97"), strict=True)))
    assert merged.cohort.subjects == subjects
    assert list_diagnostics(merged) == [diagnostics.DuplicateSubjectNames(2, "a")]


@pytest.mark.parametrize(
    ("text", "subjects"),
    [
        ("time,S01,S02\n1,5,500\n2,6,600", ("S01", "S02")),
        ("date,007,7\n2026-01-01,5,500\n2026-01-02,6,600", ("007", "7")),
        ("时间,张三,李四,王五\n1,60,70,80\n2,61,71,81", ("张三", "李四", "王五")),
        ("time,glucose,insulin,lactate\n1,5,60,1\n2,6,90,2", ("data",)),
        ("time,hr,sbp,dbp\n1,80,120,80\n2,81,121,81", ("data",)),
    ],
)
def test_columns_are_subjects_when_named_or_sized_alike(text, subjects):
    assert parse_cohort(text).subjects == subjects


def test_the_same_unknown_columns_in_every_file_are_variables():
    cohort = parse_cohort(
        {f"{subject}.csv": "time,x,y,z\n1,1,1.1,1.2\n2,1.3,1.2,1.1" for subject in "ab"}
    )
    assert (cohort.subjects, cohort.variable_names) == (("a", "b"), ("x", "y", "z"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("date,x (g)\n2026-01-01,1\n2026-01-02,2", diagnostics.TimeKindMismatch()),
        ("time,x (kg)\n1,1\n2,2", diagnostics.UnitMismatch("x", "kg", "g")),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), diagnostics.NotTextFile()),
    ],
    ids=["time", "unit", "picture"],
)
def test_incompatible_file_is_rejected_and_the_rest_load(content, cause):
    merged = parse_upload(
        {"a.csv": "time,x (g)\n1,1\n2,2", "b.csv": "time,X [g]\n1,3\n2,4", "c": content}
    )
    assert merged.cohort.subjects == ("a", "b")
    assert (merged.files[2].name, merged.files[2].diagnostics) == ("c", (cause,))


def test_unit_assumed_from_other_files_is_reported():
    merged = parse_upload({"a.csv": "time,x (g)\n1,1\n2,2", "b.csv": "time,x\n1,3\n2,4"})
    assert merged.cohort.variables == (Variable("x", "g"),)
    assert list_diagnostics(merged) == [diagnostics.UnitAssumed("x", "g")]


def make_table_with_column(heading, first_cells, second_cells):
    rows = [
        f"{subject},{time},{60 + time},{cell}"
        for subject, cells in (("a", first_cells), ("b", second_cells))
        for time, cell in enumerate(cells.split())
    ]
    return "\n".join([f"id,time,hr,{heading}", *reversed(rows)])


@pytest.mark.parametrize(
    ("heading", "first_cells", "second_cells", "expected", "diagnostic_type"),
    [
        ("dose", "5 5 5", "NA 2.5 2.5", ["5", "2.5"], None),
        ("grade", "3 3 3", "4 4 4", ["3", "4"], None),
        ("shock", "0 0 1", "0 0 0", ["1", "0"], diagnostics.LastValueKept),
        ("alive", "1 1 1", "1 0 0", ["1", "0"], diagnostics.LastValueKept),
        ("relapse", "no no yes", "no no no", ["yes", "no"], diagnostics.LastValueKept),
        ("status", "0 0 2", "0 1 1", ["2", "1"], diagnostics.LastValueKept),
        ("Outcome", "ill ill home", "ill dead dead", ["home", "dead"], diagnostics.LastValueKept),
        ("age", "48 48 49", "70 70 70", ["48", "70"], diagnostics.FirstValueKept),
        ("age_at_visit", "8.5 9.5 10.5", "7 8 9", ["8.5", "7"], diagnostics.FirstValueKept),
    ],
)
def test_constants_outcomes_and_ages_become_attributes(
    heading, first_cells, second_cells, expected, diagnostic_type
):
    merged = parse_upload(make_table_with_column(heading, first_cells, second_cells))
    assert merged.cohort.variable_names == ("hr",)
    assert merged.cohort.attributes[heading].tolist() == expected
    assert list_diagnostics(merged) == ([diagnostic_type(heading)] if diagnostic_type else [])


@pytest.mark.parametrize(
    ("heading", "first_cells", "second_cells"),
    [
        ("asleep", "0 1 0", "0 0 1"),
        ("pain", "3 3 1", "2 2 0"),
        ("weight", "70 71 72", "80 80 80"),
        ("dosage", "1 2 3", "1 2 4"),
        ("spo2", "98 98 98", "97 97 97"),
    ],
)
def test_measurements_stay_curves(heading, first_cells, second_cells):
    assert parse_cohort(
        make_table_with_column(heading, first_cells, second_cells)
    ).variable_names == ("hr", heading)


def test_files_that_together_exceed_the_limit_are_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 20)
    with pytest.raises(InputError) as raised:
        parse_upload({f"{name}.csv": f"time,{name}\n1,1\n2,2" for name in "abcd"})
    assert raised.value.cause == diagnostics.TooManyCells(20)


DAILY_FILES = {
    f"day{day}.csv": f"id,time,hr\na,2026-03-{day:02} 08:00,{day}0\nb,2026-03-{day:02} 09:00,{day}5"
    for day in (6, 10, 7)
}


def test_named_subjects_are_merged_across_disjoint_periods():
    merged = parse_upload(DAILY_FILES)
    assert merged.cohort.subjects == ("a", "b")
    assert get_values(merged.cohort, "hr") == [60, 70, 100, 65, 75, 105]
    assert list_diagnostics(merged) == [diagnostics.JoinedTables(3)]


def test_unnamed_values_of_successive_periods_are_one_variable():
    files = {"week1.csv": "id,1,2\na,5,6", "week2.csv": "id,8,9\na,7,8"}
    assert convert_to_csv(files) == "subject,time,value\na,1,5\na,2,6\na,8,7\na,9,8\n"


@pytest.mark.parametrize(
    "texts",
    [
        ("subject,time,hr\na,1,60\na,3,61", "subject,time,hr\na,2,60\na,4,61"),
        ("subject,time,vo2\na,0,600\na,99,900", "subject,time,vo2\na,100,600\na,200,900"),
        ("time,hr\n1,60\n2,61", "time,hr\n3,60\n4,61"),
    ],
    ids=["overlapping", "exercise tests", "named by their files"],
)
def test_other_subjects_of_the_same_name_are_not_merged(texts):
    assert len(parse_cohort(dict(zip(("x/a.csv", "y/a.csv"), texts, strict=True))).subjects) == 2


def make_yearbook_files(*region_lists):
    """Make a `births` and a `deaths` file, one for each list of regions."""
    return {
        f"{variable}.csv": "地区,2019,2020\n" + "".join(f"{name},1,2\n" for name in names)
        for variable, names in zip(("births", "deaths"), region_lists, strict=True)
    }


def test_region_is_one_subject_with_or_without_its_suffix():
    merged = parse_upload(make_yearbook_files(["上 海", "广西"], ["上海市", "广西壮族自治区"]))
    assert merged.cohort.subjects == ("上海市", "广西壮族自治区")
    assert merged.cohort.variable_names == ("births", "deaths")
    assert merged.cohort.values.tolist() == [[1, 1], [2, 2]] * 2
    assert diagnostics.SubjectNamesNormalized(2, "上 海", "上海市") in list_diagnostics(merged)


def test_similar_but_ambiguous_names_are_not_merged():
    for first_name, second_name in (("吉林市", "吉林省"), ("P1", "p1")):
        merged = parse_upload(make_yearbook_files([first_name, "x"], [second_name, "x"]))
        assert set(merged.cohort.subjects) == {first_name, second_name, "x"}
        assert diagnostics.SimilarSubjectNames(1, first_name, second_name) in list_diagnostics(
            merged
        )
    assert parse_cohort(make_yearbook_files(["吉林", "吉林市"], ["吉林"])).subjects == (
        "吉林",
        "吉林市",
    )
