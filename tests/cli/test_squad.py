"""The `squad` command: the screening table of exercise tests."""

import pandas as pd
import pytest

from curvekin.cli.parser import run_cli
from tests.support.ramp_simulation import simulate_ramp
from tests.support.synthetic_data import make_three_cluster_table


def test_table_has_a_row_per_test_and_uses_the_roster_mass(tmp_path, capsys):
    tests = {"=1+1": simulate_ramp("lines", 0), "007": simulate_ramp("lines", 1)}
    breaths = pd.concat(test.breaths.assign(subject=name) for name, test in tests.items())
    breaths.to_csv(tmp_path / "tests.csv", index=False)
    (tmp_path / "roster.csv").write_text("subject,weight,team\n007,80,B\n")
    files = [tmp_path / "tests.csv", "--roster", tmp_path / "roster.csv"]
    assert (
        run_cli(["squad", *map(str, files), "--no-clean", "--out", str(tmp_path / "out.csv")]) == 0
    )
    table = pd.read_csv(tmp_path / "out.csv", dtype={"subject": str}).set_index("subject")
    with_mass, without_mass = table.loc["007"], table.loc["'=1+1"]
    assert with_mass["vo2peak_ml_kg_min"] == pytest.approx(tests["007"].peak_vo2 / 80, rel=0.05)
    assert (with_mass["team"], with_mass["errant_breaths"]) == ("B", 0)
    assert without_mass["why_blank"].startswith("vo2peak_ml_kg_min")
    assert "highest 30 s moving mean" in capsys.readouterr().out


def test_non_exercise_data_are_rejected(tmp_path, capsys):
    make_three_cluster_table().to_csv(tmp_path / "curves.csv", index=False)
    assert run_cli(["squad", str(tmp_path / "curves.csv"), "--out", str(tmp_path / "out.csv")]) == 1
    assert "needs exercise tests" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()
