"""Parsing of wide tables, with one column per time."""

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.model import TimeKind, Variable
from tests.support.input_files import (
    convert_to_csv,
    get_rejection,
    get_values,
    list_diagnostics,
    parse_cohort,
    parse_upload,
)

TWO_VARIABLES = (
    "subject,time,hr,spo2\na,1,60,97\na,2,61,\na,3,62,99\nb,1,70,94\nb,2,71,95\nb,3,72,96\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "编号,心率_1,心率_2,心率_3,血氧_1,血氧_2,血氧_3\na,60,61,62,97,,99\nb,70,71,72,94,95,96",
        "id,HR1,SpO2_1,HR2,SpO2_2,HR3,SpO2_3\na,60,97,61,NA,62,99\nb,70,94,71,95,72,96",
        "id,hr_t1,hr_t2,hr_t3,spo2.1,spo2.2,spo2.3\na,60,61,62,97,,99\nb,70,71,72,94,95,96",
        "编号,心率,,,血氧,,\n,1,2,3,1,2,3\na,60,61,62,97,,99\nb,70,71,72,94,95,96",
        "id,variable,1,2,3\na,hr,60,61,62\na,spo2,97,,99\nb,hr,70,71,72\nb,spo2,94,95,96",
        "id,项目,t3,t2,t1\na,心率,62,61,60\n,血氧,99,,97\nb,心率,72,71,70\n,血氧,96,95,94",
    ],
)
def test_layouts_of_two_variables_give_one_table(text):
    assert convert_to_csv(text) == TWO_VARIABLES
    assert list_diagnostics(parse_upload(text)) == []


def test_a_statistical_yearbook_table():
    text = (
        "数据库：分省年度数据\n指标：粮食产量(万吨)\n时间：最近3年\n地区,2021年,2020年,2019年\n"
        "甲省,30.5,20,10\n乙省,3,,1\n合计,33.5,20,11\n注：2020年未调查。\n来源：统计局\n"
    )
    cohort = parse_cohort(text.encode("gbk"))
    assert cohort.subjects == ("乙省", "甲省")
    assert cohort.variables == (Variable("粮食产量", "万吨"),)
    assert cohort.times.tolist() == [2019, 2020, 2021] * 2
    assert get_values(cohort, "粮食产量") == [1, None, 3, 10, 20, 30.5]


def test_other_columns_are_attributes_and_ids_keep_their_spelling():
    cohort = parse_cohort("id;sex;mass;0;5;10\n007;f;60,5;1;2;3\n7;m;70;4;5;6\nNA;;;;;\n")
    assert cohort.subjects == ("007", "7", "NA")
    assert cohort.attributes.to_dict("list") == {"sex": ["f", "m", ""], "mass": ["60.5", "70", ""]}


def test_rows_of_variables_without_a_subject_are_one_subject():
    cohort = parse_cohort({"north.csv": "指标,2019年,2020年\n出生率,8,7\n死亡率,5,6\n"})
    assert (cohort.subjects, cohort.variable_names) == (("north",), ("出生率", "死亡率"))


def test_clock_headings_cross_midnight():
    cohort = parse_cohort("id,23:30,23:45,00:00,00:15\na,1,2,3,4\n")
    assert cohort.time_axis.kind is TimeKind.CLOCK
    assert cohort.times.tolist() == [84_600, 85_500, 86_400, 87_300]


def test_numbered_variables_beside_a_year_are_a_long_table():
    assert parse_cohort("id,year,x1,x2,x3\na,2019,1,2,3\na,2020,4,5,6").variable_names == (
        "x1",
        "x2",
        "x3",
    )


def test_unparsable_cells_are_counted():
    assert list_diagnostics(parse_upload("id,1,2,3\na,1,err,3\nb,4,5,err")) == [
        diagnostics.UnparsableCells(2, "value", "err")
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,1,2,3\na,1,2,3\na,4,5,6", diagnostics.DuplicateSubject("a")),
        ("id,variable,1,2\na,hr,60,61\na,hr,62,63", diagnostics.DuplicateSubject("a")),
        ("id,hr_1,hr_2,hr_02\na,60,61,62", diagnostics.DuplicateTimeColumn("02")),
        ("id,1,2,1e999\na,1,2,3", diagnostics.UnparsableTime("1e999")),
        ("id,1,2,3\na,,,", diagnostics.NoObservations()),
    ],
)
def test_rejection_reports_its_cause(text, cause):
    assert get_rejection(text) == cause


@pytest.mark.parametrize(
    "text",
    [
        "id,baseline,4,8,12\nA,1,2,3,4",
        "id,Baseline,week4,week8,week12\nA,1,2,3,4",
        "编号,基线,第4周,第8周,第12周\nA,1,2,3,4",
        "id,12,8,4,BL\nA,4,3,2,1",
        "id,pain_baseline,sex,pain_4,pain_8,pain_12\nA,1,f,2,3,4",
        "id,week,pain\nA,baseline,1\nA,4,2\nA,8,3\nA,12,4",
    ],
)
def test_a_baseline_is_time_zero(text):
    merged = parse_upload(text)
    assert merged.cohort.times.tolist() == [0, 4, 8, 12]
    assert merged.cohort.values.tolist() == [[1], [2], [3], [4]]
    assert list(map(type, list_diagnostics(merged))) == [diagnostics.BaselineAsZero]


@pytest.mark.parametrize("header", ["baseline,0,5", "baseline,2019,2020", "rest,5,10", "ca 1,5,10"])
def test_column_that_cannot_be_time_zero_is_reported(header):
    merged = parse_upload(f"id,{header}\nA,1,2,3")
    assert merged.cohort.values.tolist() == [[2], [3]]
    assert list_diagnostics(merged) == [diagnostics.InvalidTimeHeading(header.split(",")[0])]


def test_unnamed_column_is_reported():
    assert list_diagnostics(parse_upload("id,0,,10,15\nA,1,2,3,4\nB,1,2,3,4")) == [
        diagnostics.UnnamedColumns(1)
    ]
