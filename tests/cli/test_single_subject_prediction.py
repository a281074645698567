"""Prediction from a file with one new patient, identified by its patient column."""

import pandas as pd
import pytest

from curvekin.cli.parser import run_cli
from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture
def new_patients(tmp_path, monkeypatch):
    """Save three clusters in `saved/`, and return a table of the patients s0, s1 and s2."""
    monkeypatch.chdir(tmp_path)
    make_three_cluster_table(18).rename(columns={"subject": "patient"}).to_csv(
        "cohort.csv", index=False
    )
    assert run_cli("cluster cohort.csv --k 3 --out saved".split()) == 0
    return (
        make_three_cluster_table(3, seed=1)
        .rename(columns={"subject": "patient"})
        .drop(columns="side")
    )


def predict_patients(path, output_directory):
    command = f"cluster saved/analysis.curvekin --place {path} --no-report --out {output_directory}"
    assert run_cli(command.split()) == 0
    return pd.read_csv(f"{output_directory}/placed.csv").set_index("subject")["group"].to_dict()


def test_each_layout_is_predicted_under_its_patient_id(new_patients):
    pairs = new_patients.melt(["patient", "time"])
    wide = pairs.pivot_table("value", ["patient", "variable"], "time").reset_index()
    for index, table in enumerate((new_patients, pairs, wide)):
        patient = f"s{index}"
        table[table["patient"] == patient].to_csv("new.csv", index=False)
        assert predict_patients("new.csv", patient) == {patient: index + 1}


def test_a_new_patient_may_have_one_file_for_each_variable(new_patients, tmp_path):
    (tmp_path / "new").mkdir()
    patient_rows = new_patients[new_patients["patient"] == "s1"]
    for variable in ("lift", "drift"):
        patient_rows[["patient", "time", variable]].to_csv(f"new/{variable}.csv", index=False)
    assert predict_patients("new", "placed") == {"s1": 2}
