"""The prediction and comparison tabs of the Groups page."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import expect

from curvekin.analyses.corrections.cluster_naming import build_cluster_reference
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.cohort.model import MASS_ATTRIBUTE
from curvekin.components.routing import render_page
from curvekin.components.view_request import ViewRequest
from curvekin.reporting.export.tables import build_tidy_table
from tests.support.synthetic_data import make_three_cluster_table

MARKUP_NAME = "=<img src=x>"


def test_names_are_escaped_and_a_corrupt_pinned_clustering_is_explained(
    make_analysis, cluster_data
):
    table = make_three_cluster_table(12).replace({"s0": MARKUP_NAME})
    naming = Correction(
        CorrectionAction.NAME_CLUSTER,
        *build_cluster_reference(cluster_data(table, k=3), 0),
        "<img src=y>",
    )
    analysis, context = make_analysis(table, [naming], k=3)
    analysis = replace(analysis, newcomers=analysis.uploads)

    def render_results(**view_options):
        return render_page(
            ViewRequest(analysis, "groups", {"selected": MARKUP_NAME, **view_options}, 3), context
        ).results

    prediction_tab, comparison_tab = (
        render_results(tab="placing"),
        render_results(tab="compare", against="raw"),
    )
    assert prediction_tab.dynamic_components["predictions"].content[0]["group"] == "1. <img src=y>"
    for chart in (
        prediction_tab.dynamic_components["newcomer curves"],
        comparison_tab.dynamic_components["other curves"],
    ):
        serialized = str(go.Figure(chart.content).to_plotly_json())
        assert "&lt;img" in serialized and "<img" not in serialized
    corrupt_tab = render_results(tab="compare", against="pinned", pinned={"settings": [1]})
    assert "There are no groups to compare with" in str(corrupt_tab.children)


def test_a_new_athlete_is_predicted_and_clusterings_are_compared(dashboard, write_csv_file):
    page, squad = dashboard.page, make_squad_cohort()
    table = build_tidy_table(squad.select_subjects(np.arange(len(squad.subjects)) < 12))
    copied = table[table["subject"] == squad.subjects[0]]
    dashboard.upload([write_csv_file(table)])
    before = pd.read_csv(dashboard.download("Download groups")).set_index("subject")["group"]

    dashboard.click("Place new subjects")
    dashboard.drop(
        [write_csv_file(copied.assign(subject=MARKUP_NAME).drop(columns=MASS_ATTRIBUTE), "new.csv")]
    )
    row = dashboard.get_rows("predictions")
    expect(row).to_contain_text("It has no body mass")
    with dashboard.expect_render():
        row.locator(".editable").click()
        row.locator("input").fill(copied[MASS_ATTRIBUTE].iloc[0])
        page.keyboard.press("Enter")
    expect(row).to_contain_text(f"Group {before.iloc[0]:.0f}Firm")
    expect(page.locator(".prediction-detail h2")).to_have_text(MARKUP_NAME)
    expect(dashboard.get_chart("newcomer curves")).to_be_visible()
    predictions = pd.read_csv(dashboard.download("Download"))
    assert predictions[["subject", "group"]].to_numpy().tolist() == [
        [f"'{MARKUP_NAME}", before.iloc[0]]
    ]

    dashboard.click("Compare")
    dashboard.click("Keep these groups for comparison")
    expect(page.locator("#results h1")).to_have_text("No one changes group")
    dashboard.move_slider("Number of groups")
    expect(page.locator("#results h1")).to_contain_text(f"of {before.count()} change")
    expect(page.locator(".card", has_text="What differs")).to_contain_text("Number of groups")
    assert page.locator(".reassignments tbody tr").count() > 0
    dashboard.click("k-means on the values")
    expect(page.locator(".card", has_text="What differs")).to_contain_text("Curve shape (DTW)")
    tab_offsets = page.locator(".tab-bar nav button").evaluate_all(
        "tabs => tabs.map(tab => tab.offsetTop)"
    )
    assert len(set(tab_offsets)) == 1
