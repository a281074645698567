"""Browser tests of the Data page."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser_steps import assert_accessible, open_tab
from tests.support.synthetic_data import make_three_cluster_table

SECONDS = np.arange(0, 300, 5)


@pytest.fixture
def squad(write_csv_file):
    """Three exercise tests without a body mass."""
    return [
        write_csv_file(pd.DataFrame({"time": SECONDS, "vo2": 900 + n * SECONDS}), f"0{n}.csv")
        for n in (4, 6, 8)
    ]


def get_results(dashboard):
    return dashboard.page.locator("#results")


def download_tidy_table(dashboard):
    return pd.read_csv(dashboard.download("Download as one table"), dtype={"subject": str})


def get_cell(dashboard, table, row, column):
    return dashboard.get_rows(table).locator(
        f"xpath=self::*[@row-id='{row}']/*[@col-id='{column}']"
    )


def test_unknown_columns_are_matched_once_for_the_batch(dashboard, write_csv_file):
    recording = pd.DataFrame({"Aika": [0, 2, 4], "Happi": [0.5, 2, 3.5]})
    dashboard.upload([write_csv_file(recording, "a.csv"), write_csv_file(recording * 1.5, "b.csv")])
    expect(dashboard.page.locator(".prompt")).to_contain_text("No time column")
    dashboard.click("Match the columns")
    dashboard.select_option("What Aika holds", "Time")
    dashboard.select_option("Unit of Aika", "min")
    dashboard.select_option("What Happi holds", "VO₂")
    expect(dashboard.get_field("Unit of Happi")).to_contain_text("L/min")
    dashboard.reload()
    table = download_tidy_table(dashboard)
    assert table["time"].tolist() == [0, 120, 240, 0, 180, 360]
    assert table["vo2"].tolist() == [500, 2000, 3500, 750, 3000, 5250]
    with dashboard.expect_render():
        dashboard.page.locator("#results").get_by_role("button", name="Undo").first.click()
    expect(get_results(dashboard)).to_contain_text("No readings yet")


def test_an_unknown_variable_accepts_a_free_text_unit(clustered_dashboard):
    clustered_dashboard.open("data")
    open_tab(clustered_dashboard, "Columns")
    assert_accessible(clustered_dashboard.page)
    with clustered_dashboard.expect_render():
        clustered_dashboard.get_field("Unit of lift").get_by_role("textbox").fill("cm")
        clustered_dashboard.page.keyboard.press("Enter")
    assert "lift (cm)" in download_tidy_table(clustered_dashboard)


def test_ambiguous_dates_and_units_raise_prompts(dashboard, write_csv_file):
    dates = pd.DataFrame({"date": ["01/02/2026", "03/04/2026"], "VO2": [3.4, 3.6]})
    dashboard.upload([write_csv_file(dates)])
    expect(dashboard.page.locator(".prompt")).to_contain_text("“01/02/2026” could have")
    dashboard.click("Day first")
    expect(dashboard.page.locator(".prompt")).to_contain_text("“VO2” states no unit")
    dashboard.click("mL/kg/min")
    expect(dashboard.page.locator(".prompt")).to_have_count(0)
    table = download_tidy_table(dashboard)
    assert table["time"].tolist() == ["2026-02-01", "2026-04-03"]
    assert table["vo2_kg"].tolist() == [3.4, 3.6]


def test_missing_masses_raise_a_prompt_and_are_editable(dashboard, squad):
    dashboard.upload(squad)
    dashboard.open("data")
    dashboard.click("Type them in")
    get_cell(dashboard, "subjects", "04", "type mass_kg").click()
    for entry in ("61,5", "heavy", "80"):
        expect(dashboard.page.locator("#alert")).to_be_visible(visible=entry == "80")
        with dashboard.expect_render():
            dashboard.page.keyboard.type(entry, delay=50)
            dashboard.page.keyboard.press("Enter")
    expect(get_cell(dashboard, "subjects", "06", "flags")).to_contain_text("No body mass")
    expect(get_cell(dashboard, "subjects", "06", "type mass_kg")).to_have_text("")
    get_cell(dashboard, "subjects", "06", "type mass_kg").click()
    with dashboard.expect_render():
        dashboard.page.keyboard.type("70")
        dashboard.page.keyboard.press("Enter")
    expect(dashboard.page.locator(".prompt")).to_have_count(0)
    assert download_tidy_table(dashboard)["mass_kg"].unique().tolist() == [61.5, 70, 80]


def test_a_roster_adds_attributes_to_filter_by(dashboard, squad, write_csv_file):
    roster = pd.DataFrame({"nr": [4, 6, 8, 9], "weight": [50, 60, 70, 80]})
    dashboard.upload(squad)
    dashboard.open("data")
    with dashboard.expect_render(), dashboard.page.expect_file_chooser() as chooser:
        dashboard.page.locator("#panel").get_by_role("button", name="Add a roster").click()
        chooser.value.set_files(write_csv_file(roster, "who.csv"))
    expect(get_results(dashboard)).to_contain_text("matches no subject: 9")
    dashboard.page.get_by_text("Filter subjects").click()
    with dashboard.expect_render():
        dashboard.get_field("Mass, kg").get_by_role("textbox").first.fill("55")
        dashboard.page.keyboard.press("Enter")
    assert set(download_tidy_table(dashboard)["subject"]) == {"06", "08"}
    with dashboard.expect_render():
        dashboard.get_rows("files").filter(has_text="who.csv").get_by_role("button").click()
    expect(get_results(dashboard)).to_contain_text("does not fit these data")
    dashboard.click("Clear the filters")
    assert download_tidy_table(dashboard)["subject"].nunique() == 3


def test_subjects_and_files_can_be_removed_and_restored(clustered_dashboard):
    clustered_dashboard.open("data")
    for expected in ("Every file is removed", "12 subjects loaded"):
        with clustered_dashboard.expect_render():
            clustered_dashboard.get_rows("files").get_by_role("button").click()
        expect(get_results(clustered_dashboard)).to_contain_text(expected)
    open_tab(clustered_dashboard, "Subjects")
    clustered_dashboard.page.get_by_text("Filter subjects").click()
    clustered_dashboard.toggle_option("side", "left")
    with clustered_dashboard.expect_render():
        get_cell(clustered_dashboard, "subjects", "s1", "remove").press("Enter")
    assert set(download_tidy_table(clustered_dashboard)["subject"]) == {
        "s3",
        "s5",
        "s7",
        "s9",
        "s11",
    }
    clustered_dashboard.click("Put back")
    clustered_dashboard.open("groups")
    expect(clustered_dashboard.get_rows("members")).to_have_count(6)


def test_a_click_on_the_missingness_heatmap_selects_a_subject(dashboard, write_csv_file):
    table = make_three_cluster_table(6).replace({"s4": "007"})
    dashboard.upload([write_csv_file(table[(table["subject"] != "007") | (table["time"] < 15)])])
    dashboard.open("data")
    dashboard.click_chart("missing-map", 5, 5)
    dashboard.open("subject")
    expect(dashboard.get_field("Subject")).to_contain_text("007")


def test_an_upload_shows_progress_and_a_failure_changes_nothing(
    clustered_dashboard, squad, browser_errors
):
    page, pending_routes = clustered_dashboard.page, []
    clustered_dashboard.open("data")
    before = download_tidy_table(clustered_dashboard)
    page.route("**/uploads", lambda route: pending_routes.append(route))
    failures = {
        "Over the limit": lambda route: route.fulfill(status=413, json={"error": "Over the limit"}),
        "broke off": lambda route: route.abort(),
    }
    for expected, fail_request in failures.items():
        with page.expect_request("**/uploads"):
            clustered_dashboard.start_drop(squad)
        expect(page.locator("#progress")).to_contain_text("Uploading")
        expect(page.locator("#progress-bar")).to_be_visible()
        fail_request(pending_routes.pop())
        expect(page.locator("#alert")).to_contain_text(expected)
    assert all(re.search("413|ERR_FAILED", error) for error in browser_errors)
    browser_errors.clear()
    clustered_dashboard.reload()
    assert download_tidy_table(clustered_dashboard).equals(before)


def test_an_upload_that_exceeds_the_merged_size_limit_is_reverted(
    clustered_dashboard, write_csv_file
):
    clustered_dashboard.open("data")
    before = download_tidy_table(clustered_dashboard)
    long_file = write_csv_file(pd.DataFrame({"time": np.arange(110_000), "hr": 60}), "long.csv")
    columns = {
        f"{a}{b}{c}q": [1, 2]
        for a in "bcdfghjklmn"
        for b in "bcdfghjklmnpqr"
        for c in "abcdefghijklmn"
    }
    wide_file = write_csv_file(
        pd.DataFrame({"subject": "w", "time": [0, 1], **columns}), "wide.csv"
    )
    clustered_dashboard.upload([long_file, wide_file])
    expect(clustered_dashboard.page.locator("#alert")).to_contain_text("not added")
    clustered_dashboard.reload()
    assert download_tidy_table(clustered_dashboard).equals(before)
