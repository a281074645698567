"""The Squad page and an athlete's page, from cart exports to the exported table."""

import re

import pandas as pd
import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect

from curvekin.components.routing import render_page
from curvekin.components.view_request import ViewRequest
from tests.support.ramp_simulation import simulate_ramp

MARKUP_NAME = '<a href="x">y</a>'


def test_from_upload_to_export_with_a_corrected_mass_and_a_moved_threshold(
    dashboard, write_csv_file
):
    masses = {"ann": 70, "bo": 7, "cy": 75, "di": 80}
    files = [
        write_csv_file(simulate_ramp("lines", seed).breaths.assign(mass_kg=mass), f"{name}.csv")
        for seed, (name, mass) in enumerate(masses.items())
    ]
    page = dashboard.page
    dashboard.upload(files)
    dashboard.open("squad")
    expect(page.locator(".flags")).to_contain_text("A body mass of 7 kg does not fit")
    page.locator('.ag-row[row-id="bo"] .ag-cell.editable').click()
    with dashboard.expect_render():
        page.keyboard.press("Control+A")
        page.keyboard.type("71.5\n")
    expect(page.locator("#results")).not_to_contain_text("does not fit")
    before = pd.read_csv(dashboard.download("Download the table"), index_col="subject")

    with dashboard.expect_render():
        page.locator(".screening").get_by_role("button", name="cy", exact=True).click()
    moved = dashboard.get_number("VT1 at, s") - 40
    dashboard.enter_number("VT1 at, s", moved)
    dashboard.reload()
    assert dashboard.get_number("VT1 at, s") == moved
    expect(page.locator(".thresholds")).to_contain_text("Placed by you")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 2

    dashboard.open("squad")
    after = pd.read_csv(dashboard.download("Download the table"), index_col="subject")
    bo, cy = after.loc["bo"], after.loc["cy"]
    assert bo["vo2peak_ml_kg_min"] == pytest.approx(bo["vo2peak_ml_min"] / 71.5, abs=0.01)
    assert cy["vt1_status"] == "moved"
    assert cy["vt1_time_s"] == pytest.approx(before.loc["cy", "vt1_time_s"] - 40, abs=1.5)
    assert cy["vt1_ml_min"] < before.loc["cy", "vt1_ml_min"]
    pd.testing.assert_frame_equal(after.drop("cy"), before.drop("cy"))


def test_a_click_on_a_panel_moves_a_threshold_and_reset_reverts_it(dashboard, write_csv_file):
    dashboard.upload([write_csv_file(simulate_ramp("lines", 0).breaths, "ann.csv")])
    dashboard.open("subject")
    suggested = dashboard.get_number("VT2 at, s")
    dashboard.toggle_option("A click on a curve moves", "VT2")
    x, y = dashboard.get_chart("panel-1").evaluate(
        "plot => ['x', 'y'].map(axis => plot._fullData[0][axis][120])"
    )
    dashboard.click_chart("panel-1", x, y)
    assert dashboard.get_number("VT2 at, s") == pytest.approx(x, abs=15)
    dashboard.click("Reset")
    assert dashboard.get_number("VT2 at, s") == suggested


def test_charts_are_valid_and_names_are_escaped(make_analysis):
    tests = [
        simulate_ramp("lines", seed).breaths.assign(subject=name, athlete="Ann")
        for seed, name in enumerate((MARKUP_NAME, "b", "c"))
    ]
    analysis, context = make_analysis(pd.concat(tests))
    charts = {}
    for page in ("squad", "subject"):
        components = render_page(
            ViewRequest(analysis, page, {"selected": MARKUP_NAME}, 3), context
        ).results.dynamic_components
        charts |= {
            name: dynamic.content for name, dynamic in components.items() if dynamic.kind == "chart"
        }
    assert {"scores", "panel-9", "subject", "alignment"} <= charts.keys()
    for name, chart in charts.items():
        assert "<a href" not in str(go.Figure(chart).to_plotly_json()), name


def test_filters_select_rows_and_preserve_ranks(make_analysis):
    analysis, context = make_analysis("squad")
    view_options = {
        "squad sex": ["female"],
        "squad group": ["group 02", 5],
        "squad finding": "damaged",
    }
    rows = (
        render_page(ViewRequest(analysis, "squad", view_options, 3), context)
        .results.dynamic_components["squad"]
        .content
    )
    assert {(row["sex_rank"].split()[0], row["group"]) for row in rows} == {("female", "Group 3")}
    assert min(row["rank"] for row in rows) > 20
