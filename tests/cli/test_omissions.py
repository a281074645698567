"""Every export reports its omitted subjects, and has the format of its extension."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.cli.parser import run_cli
from curvekin.components.routing import build_download, build_download_name
from curvekin.reporting.export import excel
from tests.support.export_readers import extract_all_text, read_worksheets
from tests.support.synthetic_data import make_three_cluster_table

REMOVED = "One subject was removed: s1."
FILTERED = "The filter side=left leaves out 6 of 12 subjects."


@pytest.fixture(autouse=True)
def write_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = make_three_cluster_table(12, 12)
    table.assign(time=60 * table["time"], vo2=100 * (table["lift"] + table["time"])).to_csv(
        "data.csv", index=False
    )


@pytest.mark.parametrize(
    ("flag", "message", "counts"),
    [
        ("--only", FILTERED, (6, 0)),
        ("--within", "The groups are found within side=left, which leaves out 6 subjects.", (0, 6)),
    ],
)
def test_cluster_states_omitted_subjects(capsys, flag, message, counts):
    assert run_cli(f"cluster data.csv --remove s1 {flag} side=left --out out".split()) == 0
    paths = (Path("out", name) for name in ("report.html", "results.xlsx", "summary.json"))
    for text in (capsys.readouterr().out, *(extract_all_text(path.read_bytes()) for path in paths)):
        assert REMOVED in text and message in text
    omitted = json.loads(Path("out/summary.json").read_bytes())["omitted"]
    assert (omitted["filtered_count"], omitted["outside_count"]) == counts


@pytest.mark.parametrize("command", ["convert", "impute --method linear", "squad"])
def test_a_table_has_the_format_of_its_extension_and_states_omitted_subjects(capsys, command):
    for name in ("out.csv", "out.tsv", "out.XLSX"):
        assert run_cli(f"{command} data.csv --remove s1 --only side=left --out {name}".split()) == 0
        assert f"{REMOVED}\n{FILTERED}" in capsys.readouterr().out
    expected = pd.read_csv("out.csv")
    assert pd.read_csv("out.tsv", sep="\t").equals(expected)
    [headings, *rows], notes = read_worksheets(Path("out.XLSX").read_bytes()).values()
    assert headings == list(expected)
    assert [row[0] for row in rows] == expected["subject"].tolist()
    assert [row[1] or 0 for row in rows] == expected.iloc[:, 1].fillna(0).tolist()
    assert notes[1:] == [[REMOVED], [FILTERED]]


def test_a_converted_workbook_reads_back_as_the_same_data():
    for source, output in (("data.csv", "a.csv"), ("data.csv", "a.xlsx"), ("a.xlsx", "b.csv")):
        assert run_cli(["convert", source, "--out", output]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.read_csv("b.csv"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out tidy.xls", "Use one of: .csv, .txt, .tsv, .xlsx."),
        ("--out tidy.csv --codes key.xlsx", "Use one of: .csv, .txt."),
        ("--out tidy.xlsx", "exceeds Excel’s 100 rows"),
    ],
)
def test_a_file_that_cannot_be_written_is_refused(capsys, monkeypatch, flags, message):
    monkeypatch.setattr(excel, "_MAX_SHEET_ROWS", 100)
    assert run_cli(["convert", "data.csv", *flags.split()]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tidy.csv", "tidy_11-of-12-subjects.csv"),
        ("groups.csv", "groups_11-of-12-subjects_within-side-left.csv"),
        ("coded_filled.csv", "coded_filled_11-of-12-subjects_without_runner.csv"),
        ("coded_report.html", "coded_report.html"),
        ("key.csv", "key.csv"),
    ],
)
def test_a_csv_downloads_name_states_its_omissions(make_analysis, name, expected):
    table, corrections = (
        make_three_cluster_table(12).assign(runner="Aino"),
        [Correction(CorrectionAction.REMOVE, "s1")],
    )
    assert (
        build_download_name(name, *make_analysis(table, corrections, within="side=left"))
        == expected
    )


def test_the_imputed_download_is_not_limited_by_within(make_analysis):
    spec, context = make_analysis(make_three_cluster_table(12), within="side=left", filler="linear")
    table = pd.read_csv(io.BytesIO(build_download("filled.csv", spec, context)))
    assert table["subject"].nunique() == 12
