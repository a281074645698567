"""`cluster --place`: prediction of the clusters of new subjects."""

import pandas as pd

from curvekin.cli.parser import run_cli
from tests.support.synthetic_data import make_three_cluster_table


def test_new_subjects_are_assigned_without_changing_the_saved_clusters(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    make_three_cluster_table(18).to_csv("old.csv", index=False)
    new_table = make_three_cluster_table(4, seed=1).replace({"s1": "=Ann"})
    new_table.loc[new_table["subject"] == "s3", "lift"] *= 10
    new_table.rename(columns={"lift": "Hub"}).to_csv("new.csv", index=False)
    assert run_cli("cluster old.csv --k 3 --out first".split()) == 0
    flags = "cluster first/analysis.curvekin --place new.csv --column Hub=lift --no-report"
    assert run_cli(f"{flags} --compare raw --out second".split()) == 0
    stdout = capsys.readouterr().out
    assert "3 of 4 new subjects are placed. One is like none" in stdout
    assert "No one changes group. The groups are the same." in stdout
    before, after = (
        pd.read_csv(f"{directory}/groups.csv")["group"] for directory in ("first", "second")
    )
    assert before.tolist() == after.tolist()
    predictions = pd.read_csv("second/placed.csv").set_index("subject")
    assert predictions["group"].fillna(0).to_dict() == {"'=Ann": 2, "s0": 1, "s2": 3, "s3": 0}
    assert predictions.loc["s3", "outcome"] == "like_none"
    assert pd.read_csv("second/compared.csv")["moved"].tolist() == [0] * 18

    assert run_cli(f"{flags} --compare raw --codes key.csv --out coded".split()) == 0
    key = pd.read_csv("key.csv").set_index("code")["subject"]
    pseudonymized = pd.read_csv("coded/placed.csv")
    assert pseudonymized["subject"].is_monotonic_increasing
    assert (
        predictions.loc[key[pseudonymized["subject"]], "outcome"].tolist()
        == pseudonymized["outcome"].tolist()
    )
    assert set(pd.read_csv("coded/compared.csv")["subject"]) == set(key.index) - set(
        pseudonymized["subject"]
    )


def test_unreadable_new_subjects_fail_the_command_and_write_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_three_cluster_table(6).to_csv("old.csv", index=False)
    (tmp_path / "new.csv").write_text("nothing")
    assert run_cli("cluster old.csv --place new.csv --no-report --out out".split()) == 1
    assert "new.csv" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
