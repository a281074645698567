"""`cluster --out` replaces its own unedited results, and nothing else."""

import json
import os
import shutil
from pathlib import Path

import pytest

from curvekin.cli import commands
from curvekin.cli.parser import run_cli
from tests.support.synthetic_data import make_three_cluster_table

OUTPUT_DIRECTORY = Path("out")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_three_cluster_table(12).to_csv("curves.csv", index=False)


def run_cluster(*options):
    return run_cli(["cluster", "curves.csv", "--out", str(OUTPUT_DIRECTORY), *options])


def read_outputs():
    return {path.name: path.read_bytes() for path in OUTPUT_DIRECTORY.iterdir()}


def set_age(path, seconds):
    """Set the modification time of `path` to `seconds` before that of the summary."""
    time = (OUTPUT_DIRECTORY / "summary.json").stat().st_mtime - seconds
    os.utime(path, (time, time))


def remove_checksums():
    summary = json.loads((OUTPUT_DIRECTORY / "summary.json").read_bytes())
    del summary["sha256"]
    (OUTPUT_DIRECTORY / "summary.json").write_text(json.dumps(summary))


def assert_refused(name, capsys, *options):
    before = read_outputs()
    capsys.readouterr()
    assert run_cluster(*options) == 1
    message = capsys.readouterr().err
    assert f": {OUTPUT_DIRECTORY / name}. Move or rename" in message
    assert read_outputs() == before


@pytest.mark.parametrize("name", ["groups.csv", "summary.json", "report.html", "analysis.curvekin"])
def test_a_file_of_the_user_is_refused_before_any_work(name, capsys, monkeypatch):
    OUTPUT_DIRECTORY.mkdir()
    (OUTPUT_DIRECTORY / name).write_text("mine")
    monkeypatch.delattr(commands, "cluster_cohort")
    assert_refused(name, capsys)


@pytest.mark.parametrize("name", ["groups.csv", "scores.csv", "results.xlsx", "analysis.curvekin"])
def test_an_edited_result_is_refused_whatever_its_time(name, capsys):
    assert run_cluster("--method", "robust") == 0
    (OUTPUT_DIRECTORY / name).write_bytes((OUTPUT_DIRECTORY / name).read_bytes() + b"note\n")
    set_age(OUTPUT_DIRECTORY / name, 1)
    assert_refused(name, capsys, "--method", "robust")
    (OUTPUT_DIRECTORY / name).rename(OUTPUT_DIRECTORY / "mine")
    assert run_cluster("--method", "robust") == 0


def test_an_edited_summary_is_refused(capsys):
    assert run_cluster("--no-report") == 0
    summary = json.loads((OUTPUT_DIRECTORY / "summary.json").read_bytes())
    (OUTPUT_DIRECTORY / "summary.json").write_text(json.dumps(summary | {"comment": "mine"}))
    assert_refused("summary.json", capsys, "--no-report")


def test_an_edited_result_that_is_not_written_again_is_kept():
    assert run_cluster() == 0
    (OUTPUT_DIRECTORY / "group_curves.csv").write_text("mine")
    set_age(OUTPUT_DIRECTORY / "group_curves.csv", 1)
    assert run_cluster("--no-report") == 0
    assert (OUTPUT_DIRECTORY / "group_curves.csv").read_text() == "mine"


def test_unedited_results_are_replaced_even_after_copying():
    assert [run_cluster(), run_cluster("--no-report"), run_cluster("--k", "3")] == [0, 0, 0]
    shutil.copytree(
        OUTPUT_DIRECTORY.rename("original"), OUTPUT_DIRECTORY, copy_function=shutil.copy
    )
    set_age(OUTPUT_DIRECTORY / "groups.csv", -5)
    assert run_cluster("--k", "2") == 0
    assert json.loads((OUTPUT_DIRECTORY / "summary.json").read_bytes())["k"] == 2


@pytest.mark.parametrize("age_seconds", [-5, 3600], ids=["edited", "replaced by an old file"])
def test_without_checksums_modification_times_decide(age_seconds, capsys):
    assert run_cluster() == 0
    remove_checksums()
    assert run_cluster("--k", "2") == 0
    remove_checksums()
    set_age(OUTPUT_DIRECTORY / "groups.csv", age_seconds)
    assert_refused("groups.csv", capsys)
