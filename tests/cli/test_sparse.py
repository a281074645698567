"""The published sparse-model analysis of vital signs, run from the command line."""

import json

import pandas as pd

from curvekin.cli.parser import run_cli
from curvekin.cohort.datasets.vitals import make_vitals_cohort
from curvekin.reporting.export.tables import build_tidy_table


def test_published_analysis_runs_from_flags_and_masking_changes_no_file(tmp_path, capsys):
    table = build_tidy_table(make_vitals_cohort(seed=5))
    names = {"subject": "编号", "time": "时间", "hr": "心率", "spo2": "血氧", "temp": "体温"}
    table.rename(columns=names).to_csv(tmp_path / "day.csv", index=False)
    flags = "--start 13:00 --end 18:00 --bin-width 5 --max-missing 95 --zongqi".split()
    for directory, extra_flags in (("full", []), ("masked", ["--missing", "50"])):
        assert (
            run_cli(
                [
                    "cluster",
                    str(tmp_path / "day.csv"),
                    *flags,
                    *extra_flags,
                    "--out",
                    str(tmp_path / directory),
                ]
            )
            == 0
        )
    assert capsys.readouterr().out.count("a further 50%") == 1
    for file in (tmp_path / "full").iterdir():
        assert file.read_bytes() == (tmp_path / "masked" / file.name).read_bytes()

    groups = pd.read_csv(tmp_path / "full" / "groups.csv")
    clustered = groups.dropna(subset="group")
    assert (len(groups), len(clustered)) == (58, 52)
    assert groups["reason"].notna().sum() == 6
    assert (clustered["zongqi"] == clustered["simulated_as"]).all()
    assert (clustered.filter(like="probability").sum(axis=1).round(2) == 1).all()
    summary = json.loads((tmp_path / "full" / "summary.json").read_text())
    assert (summary["method"], summary["k"]) == ("sparse", 3)
    assert list(summary["error_by_basis"]) == list(map(str, range(4, 11)))
    assert summary["zongqi"]["groups"] == ["deficient", "average", "sufficient"]
    released_keys = ["variable", "aspect", "direction", "values", "outcomes"]
    assert list(summary["zongqi"]["evidence"][0]) == released_keys
