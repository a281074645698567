"""With `--codes`, no shareable file identifies a subject."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from curvekin.analyses.archive.serialization import pack_archive
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.corrections.cluster_naming import build_cluster_reference
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.cli.parser import run_cli
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.reporting.export.tables import build_tidy_table
from tests.support.export_readers import extract_all_text
from tests.support.synthetic_data import make_three_cluster_table

# Every identifying value in the inputs matches this pattern.
SENTINEL_PATTERN = re.compile(r"qz|龘|1987-|55501", re.IGNORECASE)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(arguments):
    return run_cli(arguments.split())


def find_leaks(path):
    """Return the sentinels in the file, ignoring base64 arrays, which can match any pattern."""
    text = re.sub(r'"bdata":"[^"]*"', "", extract_all_text(path.read_bytes()))
    return SENTINEL_PATTERN.findall(path.name + text)


def write_identifying_inputs():
    """Write names into cells, file names and a roster, and return the input arguments."""
    Path("qz clinic").mkdir()
    table = make_three_cluster_table(24, 12).astype({"lift": object})
    table["subject"] = table["subject"].replace({f"s{n}": f"Qz 龘{n:02}" for n in range(24)})
    table.loc[3, "lift"], table.loc[40, "drift"] = "ask Qzmother", 900
    table = table[(table["subject"] != "Qz 龘05") | (table["time"] < 8)]
    table.to_csv("qz clinic/qz ward.csv", index=False)
    Path("qz clinic/Qzlost.csv").touch()
    subject_numbers = range(1, 26)
    roster = {
        "subject": [f"Qz 龘{n:02}" for n in subject_numbers],
        "athlete": [f"Qzrunner {n % 3}" for n in subject_numbers],
        "date of birth": [f"1987-01-{n % 2 + 1:02}" for n in subject_numbers],
        "seen": [f"1987-02-{n % 2 + 1:02}" for n in subject_numbers],
        "Kennung": [f"qz-{n}" for n in subject_numbers],
        "Anschluss": [555010 + n for n in subject_numbers],
        "pair": [f"with qz_龘0{n % 2}" for n in subject_numbers],
        "weight": [60 + n for n in subject_numbers],
        "bmi": [20.5 + n / 10 for n in subject_numbers],
    }
    pd.DataFrame(roster).to_csv("qz people.csv", index=False)
    return ["qz clinic", "--roster", "qz people.csv"]


@pytest.mark.parametrize("method", ["shape", "robust", "pace"])
def test_no_export_has_a_name_and_the_key_recovers_the_same_clusters(method):
    flags = "--method", method, "--k", "3", "--set-aside", "Qz 龘07", "--put-back", "Qz 龘03"
    arguments = ["cluster", *write_identifying_inputs(), *flags, "--within", "athlete=Qzrunner 1"]
    arguments = arguments if method == "pace" else arguments[:-2]
    make_three_cluster_table(2, 12, seed=1).assign(
        subject=lambda rows: "Qznew " + rows["subject"]
    ).to_csv("qz.csv")
    arguments += ["--place", "qz.csv", "qz clinic/Qzlost.csv"]
    assert (
        run_cli([*arguments, "--out", "named"])
        == run_cli([*arguments, "--codes", "key.csv", "--out", "out"])
        == 0
    )
    output_paths = sorted(Path("out").iterdir())
    assert {"report.html", "results.xlsx", "summary.json"} < {path.name for path in output_paths}
    assert [(path.name, find_leaks(path)) for path in output_paths if find_leaks(path)] == []
    assert all(find_leaks(Path("named", name)) for name in ("report.html", "results.xlsx"))
    assert Path("key.curvekin").exists()

    pseudonymized, key = pd.read_csv("out/groups.csv"), pd.read_csv("key.csv", index_col="code")
    named = pd.read_csv("named/groups.csv", index_col="subject")
    names = key["subject"][pseudonymized["subject"]]
    assert pseudonymized["group"].equals(named["group"][names].reset_index(drop=True))
    assert {"side", "mass_kg", "bmi"} < set(pseudonymized)
    associated_attributes = set(pd.read_csv("out/associations.csv")["attribute"])
    assert "side" in associated_attributes and "athlete" not in associated_attributes
    assert {"athlete", "date of birth", "Kennung"} < set(key)
    assert abs(spearmanr(range(len(names)), names.rank()).statistic) < 0.6
    for path in Path("out").glob("*.csv"):
        table = pd.read_csv(path)
        assert "subject" not in table or table["subject"].is_monotonic_increasing
    new_pseudonyms = pd.read_csv("out/placed.csv")["subject"]
    assert sorted(key["subject"][new_pseudonyms]) == ["Qznew s0", "Qznew s1"]
    for name in ("report.html", "results.xlsx"):
        assert all(
            pseudonym in extract_all_text(Path("out", name).read_bytes())
            for pseudonym in new_pseudonyms
        )
    notes = json.loads(Path("out/summary.json").read_text(encoding="utf-8"))["notes"]
    assert any(re.fullmatch(r"S\d{5} was put back.", note) for note in notes)


def test_tidy_and_imputed_tables_share_pseudonyms_and_are_sorted_by_them():
    arguments = [*write_identifying_inputs(), "--only", "athlete=Qzrunner 1", "--codes", "key.csv"]
    assert run_cli(["convert", *arguments, "--out", "tidy.csv"]) == 0
    assert (
        run_cli(["impute", *arguments, "--method", "gp", "--draws", "2", "--out", "filled.csv"])
        == 0
    )
    paths = [Path(name) for name in ("tidy.csv", "filled.csv", "filled_draws.csv")]
    assert not any(map(find_leaks, paths))
    tidy, imputed, draws = map(pd.read_csv, paths)
    assert tidy["subject"].is_monotonic_increasing
    assert tidy[["subject", "time"]].equals(imputed[["subject", "time"]])
    assert draws["subject"].tolist() == 2 * tidy["subject"].tolist()


def test_squad_flags_and_corrections_are_pseudonymized(make_analysis):
    cohort = make_squad_cohort()
    table = build_tidy_table(cohort.select_subjects(np.arange(len(cohort.subjects)) < 6))
    table = table.assign(subject="Qz " + table["subject"].astype(str), athlete="Qzrunner")
    first = table["subject"].iloc[0]
    table = pd.concat([table, table[table["subject"] == first].assign(subject="Second Qztwin")])
    corrections = [
        Correction(CorrectionAction.SET_ATTRIBUTE, first, "mass_kg", "ask Qz"),
        Correction(CorrectionAction.MOVE_THRESHOLD, first, "vt1", "400"),
    ]
    subject, size = build_cluster_reference(run_clustering(*make_analysis(table, corrections)), 0)
    name_correction = Correction(
        CorrectionAction.NAME_CLUSTER, subject, size, f"Like {first.upper()} or Qztwin"
    )
    spec, context = make_analysis(table, [*corrections, name_correction])
    Path("saved.curvekin").write_bytes(pack_archive(spec, None, context.open_upload))
    assert run_command("cluster saved.curvekin --codes key.csv --out out") == 0
    assert run_command("squad saved.curvekin --codes key.csv --out squad.csv") == 0
    assert Path("squad.csv").read_bytes() == Path("out/squad.csv").read_bytes()
    assert not any(map(find_leaks, Path("out").iterdir()))
    report = extract_all_text(Path("out/report.html").read_bytes())
    assert re.search(r"1\. Like S\d{5} or …", report)
    assert re.search(r"Most typical: S\d{5}", report)
    assert re.search(r"same breaths as S\d{5}", report)
    assert re.search(r"S\d{5}: VT1 was moved to 400 s", report)


def test_different_inputs_give_different_pseudonyms():
    for seed in (0, 1):
        make_three_cluster_table(6, seed=seed).to_csv("table.csv", index=False)
        assert run_command(f"convert table.csv --codes key{seed}.csv --out tidy.csv") == 0
    assert set(pd.read_csv("key0.csv")["code"]).isdisjoint(pd.read_csv("key1.csv")["code"])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("cluster table.csv --codes new/key.csv --out new", "handed out"),
        ("convert table.csv --codes tidy.csv --out tidy.csv", "handed out"),
        ("convert table.csv --codes table.csv --out tidy.csv", "is an input"),
        ("cluster table.csv --codes key.csv --no-report --out old", "analysis.curvekin"),
    ],
)
def test_identifying_files_are_refused_among_pseudonymized_outputs(
    capsys, arguments, expected_message
):
    make_three_cluster_table(6).to_csv("table.csv", index=False)
    Path("old").mkdir()
    Path("old/analysis.curvekin").touch()
    before = set(Path().rglob("*"))
    assert run_command(arguments) == 1
    assert expected_message in capsys.readouterr().err
    assert set(Path().rglob("*")) == before
