"""Output files of the robust and consensus methods."""

import json

import pandas as pd

from curvekin.cli.parser import run_cli
from curvekin.cohort.datasets.panel import make_panel_cohort
from curvekin.reporting.export.tables import build_tidy_table


def cluster_panel(tmp_path, *flags):
    table = build_tidy_table(make_panel_cohort(seed=3))
    table.to_csv(tmp_path / "panel.csv", index=False)
    assert (
        run_cli(["cluster", str(tmp_path / "panel.csv"), *flags, "--out", str(tmp_path / "out")])
        == 0
    )
    return table, json.loads((tmp_path / "out" / "summary.json").read_text())


def test_a_panel_is_clustered_by_default_with_scores_and_outliers(tmp_path, capsys):
    table, summary = cluster_panel(tmp_path)
    assert capsys.readouterr().err == ""
    assert (summary["method"], summary["k"], summary["settings"]["fit"]) == ("robust", 4, "pooled")
    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "out").glob("*.csv")}
    assert (tables["groups"].groupby("group")["simulated_as"].nunique() == 1).all()
    assert len(tables["scores"]) == len(table)
    assert tables["loadings"]["weight"].tolist() == list(summary["weights"].values())
    largest_outlier = tables["outlying_readings"].iloc[0]
    row = table[
        (table["subject"] == largest_outlier["subject"])
        & (table["time"] == largest_outlier["time"])
    ]
    assert row.filter(like=largest_outlier["variable"]).squeeze() == largest_outlier["value"]
    comparison = tables["classical_groups"]
    assert (
        comparison["reason"].notna() == (comparison["group"] != comparison["classical_group"])
    ).all()


def test_the_consensus_reports_each_views_support(tmp_path):
    _, summary = cluster_panel(tmp_path, "--method", "consensus", "--k", "4", "--no-report")
    assert list(summary["support_by_view"]) == ["warped", "slopes", "shifted", "edits", "patterns"]
    assert sum(summary["sizes"]) == 36
