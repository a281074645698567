"""Workbook reading: sheet selection, cell types and size limits."""

import datetime

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.io import excel
from tests.support.input_files import (
    convert_to_csv,
    get_rejection,
    get_values,
    make_xls,
    make_xlsx,
    make_zip,
    parse_cohort,
    parse_upload,
)

ROWS = [["编号", "时间", "体温"], ["007", 1, 36.5], ["007", 2, 37], [7, 1, 38.25]]
EXPECTED_CSV = "subject,time,temp\n007,1,36.5\n007,2,37\n7,1,38.25\n"


def make_subject_rows(level):
    return [["time", "hr"], [1, level], [2, level + 1]]


@pytest.mark.parametrize(
    "content",
    [
        make_xlsx({"Data": ROWS}),
        make_xlsx({"Read me": [["Recorded in March"]], "Empty": [], "Data": ROWS}),
        make_xlsx({"Data": [["Title"], [], *(["", "", *row] for row in ROWS)]}),
        make_xlsx({"Old": make_subject_rows(60), "Data": ROWS}, hidden=["Old"]),
        make_xls(ROWS),
        make_xls(ROWS, declared_rows=2**32 - 1),
        make_zip({"folder/data.xlsx": make_xlsx({"Data": ROWS})}),
    ],
    ids=["plain", "later sheet", "offset", "hidden sheet", "xls", "false size", "zipped"],
)
def test_workbook_variants_parse_to_the_same_table(content):
    assert convert_to_csv(content) == EXPECTED_CSV


def test_times_dates_and_durations():
    def convert_times(*cells):
        rows = [["time", "hr"], *([cell, 60] for cell in cells)]
        return [
            line.split(",")[1] for line in convert_to_csv(make_xlsx({"A": rows})).splitlines()[1:]
        ]

    day, hour = datetime.datetime(2026, 2, 1), datetime.timedelta(hours=1)
    assert convert_times(day, day + 1.5 * hour) == ["2026-02-01T00:00:00", "2026-02-01T01:30:00"]
    assert convert_times(hour / 2, 13 * hour) == ["1800", "46800"]
    assert convert_times(23 * hour, 25.5 * hour) == ["82800", "91800"]


def test_numbers_typed_as_text_keep_their_decimal_comma_beside_real_numbers():
    rows = [["time", "x"], [1, "0,5"], [2, "1,234"], [3, 1.234]]
    assert get_values(parse_cohort(make_xlsx({"A": rows})), "x") == [0.5, 1.234, 1.234]


def test_a_sheet_for_each_subject():
    merged = parse_upload(
        {
            "ward.xlsx": make_xlsx(
                {"Dr.Li": make_subject_rows(60), "Bo": make_subject_rows(70), "Notes": [["x"]]}
            )
        }
    )
    assert merged.cohort.subjects == ("Bo", "Dr.Li")
    assert [(file.name, file.subject_count) for file in merged.files] == [
        ("ward.xlsx/Bo", 1),
        ("ward.xlsx/Dr.Li", 1),
        ("ward.xlsx/Notes", 0),
    ]


def test_the_only_sheet_of_data_is_named_after_the_file():
    assert parse_cohort(
        {"ann.xlsx": make_xlsx({"Notes": [["x"]], "Sheet2": make_subject_rows(60)})}
    ).subjects == ("ann",)


def test_a_sheet_for_each_variable():
    def make_variable_rows(level):
        return [["编号", 1, 2], ["a", level, level + 1], ["b", level + 2, level + 3]]

    output = convert_to_csv(
        make_xlsx({"心率": make_variable_rows(60), "血氧": make_variable_rows(90)})
    )
    assert output == "subject,time,hr,spo2\na,1,60,90\na,2,61,91\nb,1,62,92\nb,2,63,93\n"


def test_format_only_cells_do_not_count_toward_the_limit():
    cells = '<c r="A1" t="str"><v>time</v></c><c r="B1" t="str"><v>hr</v></c>'
    rows = f'<row r="1">{cells}</row><row r="2"><c r="A2"><v>1</v></c><c r="B2"><v>60</v></c></row>'
    distant_row = '<row r="1048576"><c r="XFD1048576" s="1"/></row>'
    assert get_values(parse_cohort(make_xlsx({"A": rows + distant_row})), "hr") == [60]


UNREFERENCED_CELLS = (
    "<row>" + "<c><v>1</v></c>" * 5000 + "</row>" + "<row><c><v>1</v></c></row>" * 5000
)
DISTANT_CELLS = (
    '<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_xlsx({"A": []}), diagnostics.EmptyFile()),
        (make_xlsx({"A": ROWS})[:-200], diagnostics.CorruptWorkbook()),
        (make_xlsx({"A": "<row><c"}), diagnostics.CorruptWorkbook()),
        (make_xls(ROWS)[:700], diagnostics.CorruptWorkbook()),
        (make_xlsx({"A": DISTANT_CELLS}), diagnostics.TooManyCells(excel.MAX_WORKBOOK_CELLS)),
        (make_xlsx({"A": UNREFERENCED_CELLS}), diagnostics.TooManyCells(excel.MAX_WORKBOOK_CELLS)),
        (
            make_zip({"[Content_Types].xml": "", "word/document.xml": ""}),
            diagnostics.UnsupportedDocument(),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_rejection_reports_its_cause(content, cause):
    assert get_rejection(content) == cause


def test_xls_with_a_sector_cycle_is_rejected(monkeypatch):
    monkeypatch.setattr(excel, "_XLS_TIMEOUT_SECONDS", 0.5)
    content = bytearray(make_xls(ROWS))
    content[516:520] = (1).to_bytes(4, "little")
    assert get_rejection(bytes(content)) == diagnostics.CorruptWorkbook()


def test_uncompressed_size_is_limited(monkeypatch):
    monkeypatch.setattr(excel, "MAX_WORKBOOK_MEGABYTES", 1)
    assert get_rejection(make_xlsx({"A": " " * 1_100_000})) == diagnostics.WorkbookTooLarge(1)
