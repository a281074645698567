"""Handling of existing output files, and custom cluster names."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from curvekin.cli.parser import run_cli
from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    make_three_cluster_table(12).to_csv("data/curves.csv", index=False)


def run_command(arguments):
    return run_cli(arguments.split())


def test_reused_directory_drops_stale_results_and_keeps_user_files():
    assert run_command("cluster data --compare raw --out out") == 0
    Path("out/mine.txt").write_text("notes")
    modified_time = Path("out/summary.json").stat().st_mtime + 5
    os.utime("out/results.xlsx", (modified_time, modified_time))
    assert run_command("cluster data --k 2 --no-report --out out") == 0
    expected = {"groups.csv", "summary.json", "mine.txt", "results.xlsx", "analysis.curvekin"}
    assert {path.name for path in Path("out").iterdir()} == expected


@pytest.mark.parametrize("output_directory", ["data", "data/results"])
def test_results_inside_the_input_directory_are_not_read_as_data(output_directory, capsys):
    summaries = []
    for _run in range(2):
        assert run_command(f"cluster data --method robust --out {output_directory}") == 0
        summaries.append(json.loads(Path(output_directory, "summary.json").read_bytes()))
    assert summaries[0] == summaries[1]
    assert "not read" not in capsys.readouterr().err


def test_a_file_inside_an_input_directory_is_never_overwritten(capsys):
    before = Path("data/curves.csv").read_bytes()
    assert run_command("convert data --out data/curves.csv") == 1
    assert run_command("convert data --codes data/curves.csv --out tidy.csv") == 1
    assert capsys.readouterr().err.count("is an input") == 2
    assert Path("data/curves.csv").read_bytes() == before


def test_the_key_to_other_data_is_never_overwritten(capsys):
    make_three_cluster_table(9).to_csv("other.csv", index=False)
    for _run in range(2):
        assert run_command("convert data --codes key.csv --out first.csv") == 0
    key = Path("key.csv").read_bytes()
    assert run_command("convert other.csv --codes key.csv --out second.csv") == 1
    assert "would be lost" in capsys.readouterr().err
    assert Path("key.csv").read_bytes() == key
    assert not Path("second.csv").exists()


def test_custom_cluster_names_persist_when_saved_and_pseudonymized(capsys):
    assert run_command("cluster data --k 3 --name 2==Steady --out out") == 0
    assert run_command("cluster out/analysis.curvekin --codes key.csv --no-report --out coded") == 0
    for directory in "out", "coded":
        named = pd.read_csv(f"{directory}/groups.csv").dropna(subset="group_name")
        assert {*zip(named["group"], named["group_name"], strict=True)} == {(2, "'=Steady")}
    assert run_command("cluster data --k 3 --name 4=None --no-report --out out") == 1
    assert "from 1 to 3" in capsys.readouterr().err
