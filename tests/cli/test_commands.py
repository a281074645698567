"""Input, output, error handling and shared options of `convert`, `impute` and `cluster`."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from curvekin.cli import console
from curvekin.cli.parser import run_cli
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_three_cluster_table().to_csv("table.csv", index=False)


def run_command(arguments):
    return run_cli(arguments.split())


def test_convert_writes_observations_before_cleaning():
    Path("a.csv").write_text(
        "id,time,hr,sex\n007,2,0,F\n007,1,60,F\n007,1,62,F\n7,1,70,M\n7,2,,M\n"
    )
    assert run_command("convert a.csv --out new/tidy.csv") == 0
    tidy = pd.read_csv("new/tidy.csv", dtype={"subject": str})
    assert list(tidy) == ["subject", "time", "hr", "sex"]
    assert tidy[tidy["subject"] == "007"][["time", "hr"]].to_numpy().tolist() == [
        [1, 60],
        [1, 62],
        [2, 0],
    ]
    assert set(tidy["subject"]) == {"007", "7"}


def test_files_directory_and_zip_give_the_same_table_with_subjects_named_by_stem():
    Path("squad").mkdir()
    with zipfile.ZipFile("squad.zip", "w") as archive:
        for name, rows in make_three_cluster_table(2).groupby("subject"):
            rows.drop(columns="subject").to_csv(f"squad/{name}.csv", index=False)
            archive.write(f"squad/{name}.csv")
    outputs = set()
    for inputs in ("squad/s1.csv squad/s0.csv", "squad", "squad.zip", "tidy.csv"):
        assert run_command(f"convert {inputs} --out next.csv") == 0
        outputs.add(Path("next.csv").replace("tidy.csv").read_bytes())
    assert len(outputs) == 1
    assert set(pd.read_csv("tidy.csv")["subject"]) == {"s0", "s1"}


def test_cluster_writes_a_row_for_every_subject_and_a_summary():
    assert run_command("cluster table.csv --k auto --set-aside s5 --no-report --out out") == 0
    assert {path.name for path in Path("out").iterdir()} == {"groups.csv", "summary.json"}
    groups = pd.read_csv("out/groups.csv")
    clustered, excluded = groups.dropna(subset="group"), groups.dropna(subset="reason")
    assert list(groups)[:2] == ["subject", "group"]
    assert (len(clustered), excluded["subject"].tolist()) == (35, ["s5"])
    assert (clustered["group"] - 1).tolist() == get_true_labels(clustered["subject"])
    summary = json.loads(Path("out/summary.json").read_text(encoding="utf-8"))
    assert (summary["method"], summary["k"], summary["structure"]) == ("shape", 3, "clear")
    assert summary["notes"]


def test_flags_are_applied_and_a_rerun_is_byte_identical():
    for output_path in ("first", "second"):
        flags = "--method shape --k 4 --scale subject --seed 3 --window 25 --indicators drift"
        assert run_command(f"cluster table.csv {flags} --out {output_path}") == 0
    settings = json.loads(Path("first/summary.json").read_text(encoding="utf-8"))["settings"]
    expected = {"k": 4, "scale": "subject", "window": 25, "indicators": ["drift"]}
    assert {name: settings[name] for name in expected} == expected
    assert len(list(Path("first").iterdir())) > 2
    for name in ("groups.csv", "summary.json"):
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes()


def test_an_unreadable_file_is_reported_and_the_rest_are_clustered(capsys):
    Path("broken.csv").write_bytes(bytes(range(256)))
    assert run_command("cluster broken.csv table.csv --no-report --out out") == 0
    assert "broken.csv" in capsys.readouterr().err
    assert len(pd.read_csv("out/groups.csv")) == 36


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cluster absent.csv --out out", "absent.csv"),
        ("cluster empty.csv --out out", "empty.csv"),
        ("convert empty.csv --out out", "empty.csv"),
        ("cluster table.csv --k 0 --out out", "k"),
        ("cluster table.csv --k 2.5 --out out", "whole"),
        ("cluster table.csv --k 19 --within side=left --method shape --out out", "18"),
        ("cluster table.csv --epsilon nan --out out", "epsilon"),
        ("cluster table.csv --method magic --out out", "magic"),
        ("cluster table.csv --indicators lift,height --out out", "height"),
        ("cluster table.csv --within side=up --out out", "side=left"),
        ("cluster table.csv --put-back nobody --out out", "nobody"),
        ("cluster table.csv --no-report --out empty.csv", "empty.csv"),
        ("convert table.csv --out table.csv", "table.csv"),
        ("convert table.csv --out ..", ".."),
    ],
)
def test_an_error_is_one_message_that_names_its_cause_and_writes_nothing(capsys, arguments, cause):
    Path("empty.csv").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run_command(arguments) == 1
    printed = capsys.readouterr()
    [message] = printed.err.splitlines()
    assert cause in message.removeprefix("curvekin")
    assert printed.out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def run_python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, encoding="utf-8"
    )


def test_the_process_exits_non_zero_without_a_traceback():
    result = run_python("-m", "curvekin", "convert", "absent.csv", "--out", "absent/tidy.csv")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)


def test_help_lists_the_settings_and_imports_nothing_numerical():
    result = run_python("-X", "importtime", "-m", "curvekin", "cluster", "--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert imported.isdisjoint({"numpy", "pandas", "scipy", "numba", "sklearn", "dash", "plotly"})
    assert all(f"--{name}" in result.stdout for name in ("method", "k", "scale", "seed"))


def test_an_ascii_console_does_not_fail_on_unicode_paths(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("表.csv").write_bytes(Path("table.csv").read_bytes())
    output_path = str(Path("ε.csv").resolve())
    result = run_python("-m", "curvekin", "convert", Path("表.csv").resolve(), "--out", output_path)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("is_tty", "delay_seconds", "expected"),
    [(True, 0, True), (True, 999, False), (False, 0, False)],
)
def test_progress_bar_is_displayed_on_a_terminal_after_a_delay(
    monkeypatch, is_tty, delay_seconds, expected
):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_tty
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(console, "_PROGRESS_DELAY_SECONDS", delay_seconds)
    monkeypatch.setattr(console, "_PROGRESS_INTERVAL_SECONDS", 0)
    assert run_command("cluster table.csv --method shape --no-report --out out") == 0
    assert (" 50%" in stderr.getvalue(), bool(stderr.getvalue())) == (expected, expected)


@pytest.mark.parametrize(
    ("command", "output_path"),
    [("convert", "out"), ("impute --method linear", "out"), ("cluster --k 2", "out/groups.csv")],
)
def test_every_command_takes_columns_a_roster_filters_and_removals(command, output_path):
    make_three_cluster_table(12).rename(columns={"time": "Aika"}).to_csv("odd.csv", index=False)
    Path("who.csv").write_text("id,team\n" + "".join(f"s{n},{'ab'[n < 8]}\n" for n in range(12)))
    flags = "--column Aika=time --column drift=ignored --roster who.csv --only team=b --remove s0"
    assert run_command(f"{command} odd.csv {flags} --out out") == 0
    table = pd.read_csv(output_path)
    assert set(table["subject"]) == {f"s{n}" for n in range(1, 8)}
    assert (set(table["team"]), "drift" in table) == ({"b"}, False)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("table.csv --roster who.csv", "No row of the roster matches"),
        ("table.csv --column lfit=hr", "No file has a column “lfit”"),
        ("table.csv --remove nobody", "no subject “nobody”"),
        ("dates.csv", "--date-order"),
    ],
)
def test_a_missing_or_unmatched_flag_is_reported(capsys, arguments, expected_message):
    Path("who.csv").write_text("id,team\nAnn,red\n")
    Path("dates.csv").write_text("date,hr\n01/02/2026,60\n03/04/2026,61\n")
    assert run_command(f"convert {arguments} --out out.csv") == 1
    assert expected_message in capsys.readouterr().err
