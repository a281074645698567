"""A method that is one module and one registry entry works in every interface.

Each interface runs in its own process, which adds the entry before any other import. That is
equivalent to writing the entry in `registry.py`.
"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, start_server
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

PROJECT_ROOT = Path(__file__).parents[2]
REGISTRATION = """
from curvekin.analyses.methods.registry import METHODS, MethodSpec

METHODS["gaps"] = MethodSpec(
    label="Largest gaps",
    entry_point="tests.support.toy_method:cluster_subjects",
    description="Levels were split at their largest gaps {toy}, with a window of {window}%.",
    references={"toy": "A reference for the toy method."},
    settings=("window",),
)
"""
CURVEKIN_COMMAND = (
    sys.executable,
    "-c",
    f"{REGISTRATION}\nfrom curvekin.__main__ import main\nmain()",
)
API_SCRIPT = """
import json, pickle, sys
import curvekin

result = pickle.loads(pickle.dumps(curvekin.cluster_cohort(sys.argv[1], method="gaps")))
frames = result.to_frame(), result.predict(sys.argv[1])
groups = [dict(zip(frame["subject"], frame["group"].tolist())) for frame in frames]
print(json.dumps([*groups, list(result.plot_all())]))
"""
EXPECTED_GROUPS = {f"s{index}": get_true_labels([f"s{index}"])[0] + 1 for index in range(36)}


@pytest.fixture
def csv_path(write_csv_file):
    return write_csv_file(make_three_cluster_table().drop(columns="drift"))


def run_process(*command):
    process = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def test_the_command_line_clusters_predicts_and_reports(csv_path, tmp_path):
    output_directory = tmp_path / "out"
    flags = "--method", "gaps", "--place", csv_path, "--out", output_directory
    run_process(*CURVEKIN_COMMAND, "cluster", csv_path, *flags)
    for name in ("groups.csv", "placed.csv"):
        table = pd.read_csv(output_directory / name, index_col="subject")
        assert table["group"].to_dict() == EXPECTED_GROUPS
    summary = json.loads((output_directory / "summary.json").read_text("utf-8"))
    assert (summary["method"], summary["structure"]) == ("gaps", "clear")
    assert max(summary["gap_ratio_by_k"], key=summary["gap_ratio_by_k"].get) == "3"
    assert summary["settings"].keys() & {"window", "epsilon"} == {"window"}
    report = (output_directory / "report.html").read_text("utf-8")
    assert "largest gaps [1], with a window of 10%. K = 3 had the best gap ratio." in report
    assert "A reference for the toy method." in report


def test_the_api_clusters_pickles_predicts_and_plots(csv_path):
    output = run_process(sys.executable, "-c", REGISTRATION + API_SCRIPT, csv_path)
    groups, predicted_groups, chart_names = json.loads(output)
    assert groups == predicted_groups == EXPECTED_GROUPS
    assert "gap-ratio" in chart_names


def test_the_page_offers_the_method_and_explains_its_k(browser, csv_path, tmp_path):
    command = (*CURVEKIN_COMMAND, "serve", "--no-browser", "--port", "0")
    (data_directory := tmp_path / "server").mkdir()
    with (
        start_server(data_directory, command, PROJECT_ROOT) as address,
        browser.new_context() as context,
    ):
        dashboard = Dashboard(context.new_page(), address)
        dashboard.upload([csv_path])
        dashboard.page.get_by_text("More settings").click()
        dashboard.select_option("Method", "Largest gaps")
        expect(dashboard.get_field("Number of groups")).to_contain_text("the best gap ratio")
        expect(dashboard.get_chart("gap-ratio")).to_be_visible()
        expect(dashboard.get_field("Warping window")).to_be_visible()
        expect(dashboard.get_field("Smoothing")).to_have_count(0)
        groups = pd.read_csv(dashboard.download("Download groups"), index_col="subject")["group"]
        assert groups.to_dict() == EXPECTED_GROUPS
    assert (data_directory / "log.txt").read_text() == ""
