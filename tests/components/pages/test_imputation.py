"""Browser tests of the Gaps page."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture
def imputation_page(dashboard, tmp_path):
    make_three_cluster_table(18, 20).sample(frac=0.6, random_state=0).to_csv(
        tmp_path / "incomplete.csv", index=False
    )
    dashboard.upload([tmp_path / "incomplete.csv"])
    dashboard.open("gaps")
    return dashboard


def get_trace_names(dashboard, chart):
    return dashboard.get_chart(chart).evaluate("plot => plot.data.map(trace => trace.name)")


def test_imputed_values_are_downloadable_and_usable_on_other_pages(imputation_page):
    expect(imputation_page.page.locator("#results h1")).to_contain_text("288 of 720 values filled")
    expect(imputation_page.get_chart("choice")).to_contain_text("Gaussian process")
    imputed = pd.read_csv(imputation_page.download("Download filled data"))
    assert (len(imputed), imputed["lift_low"].count(), imputed["lift"].count()) == (360, 144, 360)
    imputation_page.enter_number("Multiple imputations", 3)
    assert len(pd.read_csv(imputation_page.download("Download imputations"))) == 3 * 360
    imputation_page.click("Use filled data")
    imputation_page.open("subject")
    assert "Filled" in get_trace_names(imputation_page, "subject")
    imputation_page.open("groups")
    expect(imputation_page.page.locator(".summary")).to_contain_text(
        "40% of the values are filled in"
    )
    imputation_page.click("Use measured values only")
    expect(imputation_page.page.locator(".summary")).not_to_contain_text("filled")


def test_the_masking_slider_evaluates_the_imputer_on_observed_values(imputation_page):
    imputation_page.select_option("Filling method", "CMFP")
    expect(imputation_page.get_chart("elbow")).to_be_visible()
    unmasked = pd.read_csv(imputation_page.download("Download filled data"))
    imputation_page.enter_number("Remove readings", 25)
    imputation_page.select_option("Measure errors on", "drift")
    expect(imputation_page.page.locator(".experiment")).to_contain_text(
        "drift is restored with an RMSE of"
    )
    expect(imputation_page.get_chart("correlations")).to_be_visible()
    assert pd.read_csv(imputation_page.download("Download filled data")).equals(unmasked)


def test_the_selected_imputers_are_compared(imputation_page):
    imputation_page.click("Compare methods")
    imputation_page.toggle_option("Methods", "Hot deck")
    imputation_page.toggle_option("Methods", "CMFP")
    names = ["Gaussian process", "missForest", "PACE", "Hot deck", "Straight lines"]
    for chart in ("rmse", "mae", "correlations", "groups"):
        assert get_trace_names(imputation_page, f"by-rate-{chart}") == names


def test_the_study_shows_partial_results_and_can_be_cancelled(imputation_page):
    imputation_page.click("The paper’s study")
    imputation_page.page.get_by_role("button", name="Run 100 repeats").click()
    imputation_page.get_chart("by-rate-truth").locator(".point").first.wait_for()
    expect(imputation_page.page.locator("#progress")).to_contain_text("Running the study")
    imputation_page.click("Cancel")
    imputation_page.click("Go back")
    expect(imputation_page.get_chart("filled")).to_be_visible()
