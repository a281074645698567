"""The `impute` command: imputers, regular grids, intervals and multiple imputation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.cli.parser import run_cli
from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_impute(table, flags=""):
    Path("in.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
    assert run_cli(f"impute in.csv --out out.csv {flags}".split()) == 0
    return pd.read_csv("out.csv")


def make_incomplete_table():
    table = make_three_cluster_table(12, 20).round(6)
    table[["lift", "drift"]] = table[["lift", "drift"]].mask(
        np.random.default_rng(0).random((240, 2)) < 0.3
    )
    return table


@pytest.mark.parametrize("method", ["auto", *IMPUTERS])
def test_missing_values_are_imputed_and_observations_are_unchanged(method):
    table = make_incomplete_table()
    imputed = run_impute(table, f"--method {method}")
    bounds = ["lift_low", "lift_high", "drift_low", "drift_high"] * (
        method in ("auto", "gp", "pace")
    )
    assert list(imputed) == ["subject", "time", "lift", "drift", *bounds, "side"]
    assert imputed[list(table)].notna().all(axis=None)
    assert imputed[list(table)].mask(table.isna()).equals(table)
    if bounds:
        assert imputed["lift_low"].notna().equals(table["lift"].isna())
        assert imputed.dropna().eval("lift_low < lift < lift_high").all()


def test_impossible_values_are_missing_and_duplicates_are_averaged():
    text = "id,time,hr\na,1,60\na,2,0\na,3,70\na,3,74\na,4,\na,5,80\nb,1,61\nb,2,62\n"
    assert run_impute(text, "--method linear")["hr"].tolist() == [60, 66, 72, 76, 80, 61, 62]


def test_an_empty_variable_does_not_prevent_imputing_the_others(capsys):
    imputed = run_impute(make_incomplete_table().assign(nothing=np.nan), "--method gp")
    assert imputed["lift"].notna().all()
    assert "no readings at all: nothing" in capsys.readouterr().err


def test_step_gives_a_regular_grid_that_uses_off_grid_observations():
    text = "id,time,y\na,0,0\na,0.3,3\na,1,3\nb,0.1,1\nb,1,10\n"
    imputed = run_impute(text, "--method linear --step 0.25")
    assert imputed["time"].tolist() == [0, 0.25, 0.5, 0.75, 1] * 2
    assert imputed["y"].tolist() == pytest.approx([0, 2.5, 3, 3, 3, 1, 2.5, 5, 7.5, 10])


@pytest.mark.parametrize("step", ["30min", "1800", "0.5 h"])
def test_subjects_keep_their_own_dates(step):
    rows = [
        f"{subject},2026-03-{day} {hour}:00,{hour}"
        for subject, day in (("a", 11), ("b", 25))
        for hour in (13, 14)
    ]
    Path("in.csv").write_text("\n".join(["id,time,y", *rows]))
    assert (
        run_cli(["impute", "in.csv", "--out", "out.csv", "--method", "linear", "--step", step]) == 0
    )
    imputed = pd.read_csv("out.csv")
    assert imputed["time"][[1, 4]].tolist() == ["2026-03-11T13:30:00", "2026-03-25T13:30:00"]
    assert imputed["y"].tolist() == [13, 13.5, 14] * 2


def test_absent_rows_are_reported_with_a_suggested_step(capsys):
    table = (
        make_three_cluster_table(12, 20)
        .sample(frac=0.5, random_state=0)
        .assign(time=lambda rows: rows["time"] / 3)
        .round(5)
    )
    assert len(run_impute(table, "--method linear")) == 120
    step = capsys.readouterr().err.rpartition("--step ")[2].strip(".\n")
    assert len(run_impute(table, f"--method linear --step {step}")) == 240
    assert capsys.readouterr().err == ""


def test_short_follow_ups_are_imputed_only_between_their_visits(capsys):
    visits = [(age, age + offset + age / 200) for age in range(8, 28) for offset in (0.8, 3.2)]
    rows = [f"s{age},{time},{time}" for age, time in visits]
    imputed = run_impute("\n".join(["id,time,y", *rows]), "--method linear --step 1")
    assert imputed.query("subject == 's8'")[["time", "y"]].to_numpy().tolist() == [
        [9, 9],
        [10, 10],
        [11, 11],
    ]
    assert "40 rows lie between the steps" in capsys.readouterr().err


def test_draws_differ_only_in_missing_values_and_depend_on_the_seed():
    table, outputs = make_incomplete_table(), []
    for seed in (1, 1, 2):
        run_impute(table, f"--method gp --draws 4 --seed {seed}")
        outputs.append(Path("out_draws.csv").read_bytes())
    assert outputs[0] == outputs[1] != outputs[2]
    draws = pd.read_csv("out_draws.csv")
    assert draws["imputation"].tolist() == np.repeat([1, 2, 3, 4], 240).tolist()
    varies = np.ptp(draws["lift"].to_numpy().reshape(4, -1), axis=0) > 0
    assert varies.tolist() == table["lift"].isna().tolist()


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--method magic", "not a choice"),
        ("--step 0", "not a step"),
        ("--step 5min", "not a step"),
        ("--step 1e-9", "the limit is"),
        ("--method mean --draws 2", "no model to draw from"),
    ],
)
def test_invalid_options_print_an_error_and_write_no_file(capsys, flags, expected_message):
    make_incomplete_table().to_csv("in.csv", index=False)
    assert run_cli(f"impute in.csv --out out.csv {flags}".split()) == 1
    assert expected_message in capsys.readouterr().err
    assert not Path("out.csv").exists()


def test_imputed_cells_can_be_marked_without_intervals():
    text = "id,time,hr,rr\na,1,60,10\na,2,,\na,3,70,\na,4,80,16\nb,1,61,11\nb,2,62,12\n"
    imputed = run_impute(text, "--method linear --mark-filled")
    assert list(imputed)[:4] == list(run_impute(text, "--method linear"))
    both, second = "; ".join(imputed.columns[2:4]), imputed.columns[3]
    assert imputed["filled"].fillna("").tolist() == ["", both, second, "", "", ""]
