"""Parsing of long-format tables."""

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.model import TimeAxis, TimeKind, Variable
from curvekin.cohort.preprocessing.cleaning import average_duplicate_times, mask_implausible_values
from tests.support.input_files import (
    convert_to_csv,
    get_rejection,
    get_values,
    list_diagnostics,
    parse_cohort,
    parse_upload,
)

EXPECTED_CSV = "subject,time,hr,temp\na,1,60,36.5\na,2,62,\nb,1,70,37.25\nb,2,71,37\n"


@pytest.mark.parametrize(
    "text",
    [
        EXPECTED_CSV,
        "subject,time,hr,temp\nb,2,71,37\na,2,62,NA\nb,1,70,37.25\na,1,60,36.5",
        "sep=;\nsubject;time;hr;temp\na;1;60;36,5\na;2;62;-\nb;1;70;37,25\nb;2;71;37\n",
        "Ward 3, March\n\nsubject,time,hr,temp\n,,bpm,°C\na,1,60,36.5\n,,,\na,2,62,\n"
        "b,1,70,37.25\nb,2,71,37\n\nSource: ward, night shift, by hand, twice, checked\n",
        "subject,time,hr,temp\na,1,60,36.5\n,2,62,\nb,1,70,37.25\n,2,71,37\n",
        "subject,time,hr,temp\na,1,60,36.5\na,2,62,\nsubject,time,hr,temp\nb,1,70,37.25\nb,2,71,37",
        "subject time hr temp\na  1 60 36.5\na  2 62 NA\nb  1 70 37.25\nb  2 71 37\n",
        'subject, time, hr, temp\n "a", 1, 60, 36.5\na, 2, 62, NA\nb, 1, 70, "37.25"\nb, 2, 71, 37',
        "编号,时间,心率（次/分）,体温/℃\na,1,60,36.5\na,2,62,缺失\nb,1,70,37.25\nb,2,71,37\n",
        "Patient No,t,Heart Rate,Temperature\na,1,60 bpm,36.5°C\na,2,62 bpm,\nb,1,70 bpm,37.25°C\n"
        "b,2,71 bpm,37°C\n",
        "subject,time,pulse,temp (°F)\na,1,60,97.7\na,2,62,\nb,1,70,99.05\nb,2,71,98.6\n",
        ",subject,time,hr,temp\n0,a,1,60,36.5\n1,a,2,62,\n2,b,1,70,37.25\n3,b,2,71,37\n",
        "序号,姓名,时间,心率,体温\n1,a,1,60,36.5\n2,a,2,62,\n3,b,1,70,37.25\n4,b,2,71,37\n",
        "subject,time,hr,temp\na\0,1,60,36.5\n a\u00a0,2,62,\nb,1,70,37.25\nb,2,71,37\n\x1a",
        "id,time,variable,value\na,1,hr,60\na,1,temp,36.5\na,2,HR,62\nb,1,hr,70\nb,2,hr,71\n"
        "b,1,temp,37.25\nb,2,temp,37\n",
        "id,time,what,x\na,1,hr,60\na,1,temp,36.5\na,2,hr,62\nb,1,hr,70\nb,2,hr,71\n"
        "b,1,temp,37.25\nb,2,temp,37\n",
    ],
)
def test_dialects_parse_to_the_same_table(text):
    merged = parse_upload(text)
    assert convert_to_csv(text) == EXPECTED_CSV
    assert list_diagnostics(merged) == []


@pytest.mark.parametrize(
    "names", [["007", "7", "NA", "1e3"], ["=1+1", '<a href="x">y</a>', "-5", "'=x", "@a", "a,b"]]
)
def test_subjects_keep_their_spelling_through_a_round_trip(names):
    def quote_name(name):
        return '"' + ("'" if name[0] == "'" else "") + name.replace('"', '""') + '"'

    rows = [f"{quote_name(name)},{time},{60 + time},f" for name in names for time in (1, 2)]
    text = "\n".join(["subject,time,hr,sex", *rows])
    output = convert_to_csv(text)
    assert set(parse_cohort(text).subjects) == set(parse_cohort(output).subjects) == set(names)
    assert convert_to_csv(output) == output
    assert "\n=" not in output


@pytest.mark.parametrize(
    "text",
    [
        "id,date,glucose (mmol/L),age\na,2026-01-30,5.5,40\na,2026-02-01,6,40\nb,2026-01-30,7,51",
        "id,time,hr\na,2026-01-30 23:59:30.25,60\na,2026-01-31 00:00:30,61\nb,2026-01-30 08:00,70",
        "time,VO2 (L/min),speed (mph),weight\n0:10,0.5,3,70\n1:20,2.5,5,70\n3:00,3,6,70",
        "id,time,=cmd,note\na,1,2,+x\na,2,3,+x\nb,1,4,\nb,2,6,",
    ],
)
def test_conversion_is_idempotent(text):
    assert convert_to_csv(convert_to_csv(text)) == convert_to_csv(text)


def test_repeated_times_are_kept_and_later_averaged():
    cohort = parse_cohort("time,x\n1,1\n2,2\n3,3\n4,4\n4,5\n10,6\n")
    averaged, notices = average_duplicate_times(cohort)
    assert cohort.times.tolist() == [1, 2, 3, 4, 4, 10]
    assert get_values(averaged, "x") == [1, 2, 3, 4.5, 6]
    assert len(notices) == 1


def test_unparsable_cell_is_missing_and_reported():
    merged = parse_upload("time,rer\n1,0.8\n2,>.39\n3,0.9\n")
    assert get_values(merged.cohort, "rer") == [0.8, None, 0.9]
    assert list_diagnostics(merged) == [diagnostics.UnparsableCells(1, "rer", ">.39")]


def test_text_is_an_attribute_unless_it_changes():
    merged = parse_upload(
        "id,time,hr,sex,mood\na,1,60,Male,ok\na,2,61,male.,bad\na,3,61,Male,ok\nb,1,70,,"
    )
    assert merged.cohort.attributes.to_dict("list") == {"sex": ["Male", ""]}
    assert list_diagnostics(merged) == [diagnostics.IgnoredColumns(("mood",))]


def test_chinese_vital_signs_are_standardized_and_range_checked():
    rows = "a,1,70,98,36.5,16\na,2,0,0,0,0\na,3,72,97,36.6,18\n"
    cohort = parse_cohort(("编号,时间,心率,血氧%,体温,呼吸\n" + rows).encode("gbk"))
    units = {"hr": "bpm", "spo2": "%", "temp": "°C", "resp": "/min"}
    assert cohort.variables == tuple(Variable(*pair) for pair in units.items())
    masked, _ = mask_implausible_values(cohort)
    assert [get_values(masked, name)[1] for name in units] == [None] * 4


@pytest.mark.parametrize(
    ("heading", "cells", "variable", "first_value"),
    [
        ("RR", "14 18", Variable("resp", "/min"), 14),
        ("RR", "800 900", Variable("rr_interval", "ms"), 800),
        ("RR", "1.2 0.9", Variable("RR"), 1.2),
        ("HF", "60 70", Variable("hr", "bpm"), 60),
        ("HF (ms²)", "60 70", Variable("HF", "ms²"), 60),
        ("temp", "98.6 100.4", Variable("temp", "°C"), 37),
        ("temp", "-5 12", Variable("temp"), -5),
        ("hr_min", "50 52", Variable("hr_min"), 50),
        ("speed (m/s)", "2 3", Variable("speed", "m/s"), 2),
    ],
)
def test_values_resolve_an_ambiguous_heading(heading, cells, variable, first_value):
    cohort = parse_cohort("time,{}\n1,{}\n2,{}".format(heading, *cells.split()))
    assert (cohort.variables, cohort.values[0, 0]) == ((variable,), first_value)


def test_variable_value_pairs_support_units_attributes_and_duplicates():
    cohort = parse_cohort(
        "id,time,parameter,value,unit,age\na,0,sex,f,,40\na,0,glucose,5,mmol/L,40\n"
        "a,0,glucose,6,mmol/L,40\na,0,hr,60,,40\na,1,glucose,7,mmol/L,40\n"
    )
    assert cohort.variables == (Variable("glucose", "mmol/L"), Variable("hr", "bpm"))
    assert cohort.times.tolist() == [0, 0, 1]
    assert (get_values(cohort, "glucose"), get_values(cohort, "hr")) == (
        [5, 6, 7],
        [60, None, None],
    )
    assert cohort.attributes.to_dict("list") == {"sex": ["f"], "age": ["40"]}


def test_variable_value_pairs_need_no_subject_column():
    text = "time,variable,value\n1,hr,60\n2,hr,61\n1,spo2,97\n2,spo2,98\n"
    assert convert_to_csv({"ann.csv": text}) == "subject,time,hr,spo2\nann,1,60,97\nann,2,61,98\n"


@pytest.mark.parametrize(
    "text",
    [
        "station,time,x\nA,1,5\nA,2,6\nB,1,7\nB,2,9",
        "stay_id,charttime,x\nA,2026-01-01,5\nA,2026-01-02,6\nB,2026-02-01,7\nB,2026-02-02,9",
        "id,patient,time,x\n1,A,1,5\n2,A,2,6\n3,B,1,7\n4,B,2,9",
        "test,athlete,time,x\npre,A,1,5\npre,A,2,6\npre,B,1,7\npre,B,2,9",
        "患者编号,测量时间,x\nA,1,5\nA,2,6\nB,1,7\nB,2,9\n合计,6,27",
    ],
)
def test_the_subject_column_is_found_under_other_names(text):
    cohort = parse_cohort(text)
    assert (cohort.subjects, get_values(cohort, "x")) == (("A", "B"), [5, 6, 7, 9])


def test_single_subject_is_named_after_the_file():
    cohort = parse_cohort({"run 12.03": "name,time,hr\nAnna Berg,1,60\nAnna Berg,2,61\n"})
    assert cohort.subjects == ("run 12.03",)
    assert cohort.attributes.empty


def test_time_unit_is_inferred_from_the_heading():
    assert parse_cohort("id,visit_day,x\na,1,5\na,8,6").time_axis == TimeAxis(
        TimeKind.NUMBER, "day"
    )
    assert parse_cohort("id,time_min,x\na,1,5\na,8,6").time_axis == TimeAxis(TimeKind.NUMBER, "min")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", diagnostics.EmptyFile()),
        ("Hello.\n", diagnostics.NotATable()),
        ("Each time is in minutes.\n" * 5, diagnostics.NotATable()),
        ("subject,time,hr\n", diagnostics.NoObservations()),
        ("subject,hr\na,60\n", diagnostics.NoTimeColumn(("subject", "hr"))),
        ("who,x,y,z\nAnn,5,60,170\nBo,6,70,180", diagnostics.NoTimeColumn(("who", "x", "y", "z"))),
        ("id,age,mass\n1,15,50\n2,16,60\n", diagnostics.NoTimeColumn(("id", "age", "mass"))),
        ("time,hr\n1,60\n2,61\n1,70\n2,71\n1,80\n", diagnostics.NoSubjectColumn()),
        ("id,time,temp\na,1,36.5\na,2,36,6\n", diagnostics.OverlongRow(3)),
        ("time,x\n" + "1,5\n" * 900 + "2,3,6\n" + "3,5\n" * 2000, diagnostics.OverlongRow(902)),
        ('id,time,hr\na,1,60\n"a,2,61\nb,1,70\n', diagnostics.UnclosedQuote()),
        ('id,time,hr\na,1,60\n"a,2,61\nb,1,70\nb",2,71\n', diagnostics.UnclosedQuote()),
        ("id,time,hr\na,soon,60\na,later,61\n", diagnostics.UnparsableTime("soon")),
        ("time\tx\n1\t1,234\n2\t2,345\n", diagnostics.AmbiguousNumber("1,234")),
        ("time;steps\n1;1.234\n2;950\n", diagnostics.AmbiguousNumber("1.234")),
        (
            "id,time,leg,x,y\na,1,l,5,1\na,1,r,6,2\na,2,l,7,3\na,2,r,8,4",
            diagnostics.MixedSeries("leg"),
        ),
        (
            "id,time,variable,value,unit\na,1,glucose,5,mmol/L\na,2,glucose,90,mg/dL\n",
            diagnostics.MixedUnits("glucose", ("mmol/L", "mg/dL")),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_rejection_reports_its_cause(text, cause):
    assert get_rejection(text) == cause


def test_decimal_option_resolves_an_ambiguous_separator():
    text = "time\tx\n1\t1,234\n2\t2,345\n"
    assert get_values(parse_cohort(text, decimal="comma"), "x") == [1.234, 2.345]
    assert get_values(parse_cohort(text, decimal="point"), "x") == [1234, 2345]


def test_decimal_commas_after_the_head_rows_are_detected():
    text = "time;x\n" + "".join(f"{time};1\n" for time in range(600)) + "600;1,234\n601;0,5\n"
    assert get_values(parse_cohort(text), "x")[-2:] == [1.234, 0.5]


def test_decimal_separator_may_differ_by_column():
    cohort = parse_cohort("time;hr;x\n1;60,5;0.5\n2;61,5;1.234\n3;62,5;2\n")
    assert get_values(cohort, "x") == [0.5, 1.234, 2]


def test_text_in_a_later_chunk_preserves_earlier_numbers():
    text = "time;x\n" + "".join(f"{time};1,25\n" for time in range(70_000)) + "70000;off\n"
    assert set(get_values(parse_cohort(text), "x")) == {1.25, None}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,time,hr,temp\na,1,60,36.5\na,2,6136.6\na,3,62,36.7", diagnostics.ShortRows(1, 3)),
        ("id,time,hr\na,1,60\na,,61\na,3,62", diagnostics.SkippedRows(1)),
        ("id,time,hr,\na,1,60,5\na,2,61,6", diagnostics.UnnamedColumns(1)),
    ],
)
def test_omitted_data_is_reported(text, expected):
    assert list_diagnostics(parse_upload(text)) == [expected]


def test_an_id_that_counts_rows_is_not_the_subject():
    cohort = parse_cohort("id,time,hr\n" + "".join(f"{row},{5 * row},60\n" for row in range(1, 9)))
    assert (cohort.subjects, cohort.variable_names) == (("data",), ("hr",))


def test_chunked_parsing_handles_mixed_line_endings_and_long_ids():
    endings = ["\n", "\r\n", "\r"]
    rows = (
        f"{row % 35_000},{10**17 + row // 35_000},60{endings[row % 3]}" for row in range(70_000)
    )
    cohort = parse_cohort("time,device,hr\n" + "".join(rows))
    assert cohort.subjects == (str(10**17), str(10**17 + 1))
    assert cohort.count_observations("hr").tolist() == [35_000, 35_000]


def test_unit_row_may_contain_unknown_units():
    cohort = parse_cohort("id,time,glucose,score\nNA,NA,mmol/L,NA\na,1,5,2\na,2,6,4\n")
    assert cohort.variables == (Variable("glucose", "mmol/L"), Variable("score"))


def test_series_whose_time_restarts_are_rejected():
    rows = [
        f"a,{test},{3 * index + lag},{900 + index}"
        for test, lag in (("pre", 0), ("post", 1))
        for index in range(40)
    ]
    assert get_rejection("\n".join(["id,occasion,time,vo2", *rows])) == diagnostics.MixedSeries(
        "occasion"
    )


@pytest.mark.parametrize("months", ["1 9 10 11", "01 09 10 11", "01 09 1 11"])
def test_dotted_months_are_parsed_in_long_and_wide_tables(months):
    times = [f"2020.{month}" for month in months.split()]
    long_table = "subject,month,value\n" + "".join(
        f"a,{time},{index}\n" for index, time in enumerate(times)
    )
    expected = (
        "subject,time,value\na,2020-01-01,0\na,2020-09-01,1\na,2020-10-01,2\na,2020-11-01,3\n"
    )
    assert (
        convert_to_csv(long_table)
        == convert_to_csv(f"site,{','.join(times)}\na,0,1,2,3")
        == expected
    )
    assert list_diagnostics(parse_upload(long_table)) == [diagnostics.ParsedAsMonths(times[0])]
    assert convert_to_csv(long_table + "Total,8080.31,6\n") == expected


def test_ambiguous_dotted_month_is_rejected_and_decimal_years_are_not():
    assert (
        get_rejection("id,month,y\na,2020.9,1\na,2020.1,2\na,2020.11,3")
        == diagnostics.AmbiguousDottedMonth()
    )
    assert parse_cohort("id,year,y\na,2020.10,1\na,2020.25,2\n").times.tolist() == [2020.1, 2020.25]
    assert parse_cohort("id,year,y\na,2020.1,1\na,2020.5,2\n").times.tolist() == [2020.1, 2020.5]


@pytest.mark.parametrize(("vo2", "last_time"), [(2500, 590), (250, 590 * 60)])
def test_high_vo2_for_hours_from_midnight_implies_minutes_and_seconds(vo2, last_time):
    rows = [
        f"{seconds // 60}:{seconds % 60:02}:00,{vo2 + seconds / 10}"
        for seconds in range(0, 600, 10)
    ]
    assert parse_cohort("\n".join(["time,vo2 (mL/min)", *rows])).times[-1] == last_time
