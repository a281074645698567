"""Browser tests of the sparse model on the zongqi example, from preprocessing to one subject."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.synthetic_data import make_three_cluster_table

K = "Number of groups"


@pytest.fixture
def vitals(dashboard):
    dashboard.click("Afternoon vitals")
    return dashboard


def click_chart_point(dashboard, chart, x):
    y_script = "(plot, x) => plot._fullData[0].y[plot._fullData[0].x.indexOf(x)]"
    dashboard.click_chart(chart, x, dashboard.get_chart(chart).evaluate(y_script, x))


def test_the_vitals_example_shows_three_zongqi_clusters_and_their_criteria(vitals):
    page = vitals.page
    expect(page.locator(".summary h1")).to_contain_text("3 groups among 52 subjects")
    expect(page.locator(".summary header")).to_contain_text("70% of the readings are missing")
    expect(page.locator(".tile h3")).to_contain_text(["Deficient", "Average", "Sufficient"])
    expect(page.locator(".finding")).to_have_count(12)
    expect(page.locator("#top .simulated")).to_be_visible()
    click_chart_point(vitals, "jump", 4)
    assert vitals.get_number(K) == 4
    expect(page.locator(".summary header")).to_contain_text("need three groups")
    expect(page.locator(".finding")).to_have_count(0)
    click_chart_point(vitals, "bic", 3)
    vitals.toggle_option("Zongqi reading", "No")
    expect(page.locator(".tile h3")).to_contain_text(["Group 1", "Group 2", "Group 3"])


def test_the_model_tab_sets_dimensions_and_basis_size(vitals):
    vitals.click("Inside the model")
    y_title = "plot => plot.layout.yaxis.title.text"
    assert vitals.get_chart("projection").evaluate(y_title) == "α₂"
    vitals.move_slider("Dimensions", "ArrowLeft")
    assert vitals.get_chart("projection").evaluate(y_title) == "Subjects"
    expect(vitals.get_chart("separation")).to_contain_text("Breathing rate")
    click_chart_point(vitals, "basis-errors", 5)
    assert vitals.get_number("Basis functions") == 5
    with vitals.expect_render():
        vitals.page.locator(".tab-bar").get_by_role("button", name="Groups").click()
    vitals.page.get_by_text("More settings").click()
    assert vitals.get_number("Dimensions") == 1


def test_the_data_page_sets_the_time_window_and_the_missingness_limit(vitals):
    vitals.open("data")
    results = vitals.page.locator("#results")
    expect(results).to_contain_text("52 of 58 subjects remain, with 70%")
    expect(results).to_contain_text("impossible readings count as missing")
    for entry, expected in (
        ("teatime", "“teatime” does not fit"),
        ("9:00", "from 9:00 until 18:00"),
    ):
        with vitals.expect_render():
            vitals.get_field("From").get_by_role("textbox").fill(entry)
            vitals.page.keyboard.press("Enter")
        expect(results).to_contain_text(expected)
    vitals.enter_number("Bin width", 30)
    expect(results).to_contain_text("over 30 min steps")
    vitals.enter_number("Most missing", 100)
    vitals.open("groups")
    expect(vitals.page.locator(".summary h1")).to_contain_text("58 subjects")


def test_the_subject_page_compares_the_selected_subject_with_the_clusters(vitals):
    vitals.select_option("Subject", "Adult 02")
    vitals.click("Look closer")
    expect(vitals.page.locator("#results h1")).to_have_text("Adult 02")
    expect(vitals.page.locator(".probabilities progress")).to_have_count(3)
    names = vitals.get_chart("subject").evaluate("plot => plot.data.map(trace => trace.name)")
    assert {"Fitted curve", "1. Deficient zongqi"} <= set(names)
    vitals.click("Next")
    vitals.open("groups")
    expect(vitals.get_field("Subject")).to_contain_text("Adult 03")


def test_masking_is_marked_as_an_experiment_and_does_not_affect_the_download(dashboard, tmp_path):
    make_three_cluster_table().to_csv(tmp_path / "table.csv", index=False)
    dashboard.upload([tmp_path / "table.csv"])
    banner = dashboard.page.locator(".experiment")
    expect(banner).to_be_hidden()
    unmasked = pd.read_csv(dashboard.download("Download groups"))
    dashboard.enter_number("Remove readings", 90)
    expect(banner).to_contain_text("a further 90%")
    assert pd.read_csv(dashboard.download("Download groups")).equals(unmasked)
    dashboard.click("With fewer readings")
    dashboard.toggle_option("How readings are removed", "At random")
    click_chart_point(dashboard, "holding", 20)
    expect(banner).to_contain_text("a further 20%")
    dashboard.click("End it")
    expect(banner).to_be_hidden()


def test_the_feasibility_study_runs_from_the_page(vitals):
    vitals.click("Feasibility study")
    vitals.click("Run 10 repeats")
    row = vitals.page.locator("table.data-table tr", has_text="70%").first.locator("td")
    expect(row).to_have_text(["70%", *["never ran"] * 3, "100% ran, ARI 1.00"])
