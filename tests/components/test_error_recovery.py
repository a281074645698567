"""Recovery from cancellation, errors, and deleted or expired data."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect

from curvekin.analyses import diagnostics
from curvekin.analyses.settings.schema import METHOD_LABELS
from curvekin.reporting.i18n.formatting import format_message
from tests.support.dashboard import Dashboard
from tests.support.synthetic_data import make_long_table, make_three_cluster_table


def get_error_card(dashboard):
    return dashboard.page.locator("#results").get_by_role("alert")


def start_upload(dashboard, path):
    with dashboard.page.expect_file_chooser() as chooser:
        dashboard.page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files(path)


def test_a_long_job_shows_progress_and_can_be_cancelled(clustered_dashboard, write_csv_file):
    # A minute or more of DTW
    noise = np.random.default_rng(0).integers(99, size=(2000, 500))
    large_file = write_csv_file(
        make_long_table(lift=noise).replace({"subject": r"^s"}, "t", regex=True), "big.csv"
    )
    clustered_dashboard.move_slider("Warping window", "End")
    clustered_dashboard.page.get_by_text("More settings").click()
    clustered_dashboard.select_option("Method", METHOD_LABELS["shape"])
    clustered_dashboard.start_drop([large_file])
    expect(clustered_dashboard.page.locator("#progress-step")).to_have_text("Comparing curves")
    expect(clustered_dashboard.page.locator("#progress-bar[value]")).to_be_visible()
    clustered_dashboard.click("Cancel")
    expect(get_error_card(clustered_dashboard)).to_be_visible()
    expect(clustered_dashboard.page.locator("#progress")).to_be_hidden()
    serial = clustered_dashboard.page.locator("body").get_attribute("data-answered")
    clustered_dashboard.page.evaluate("addEventListener('resize', () => (window.isResized = true))")
    clustered_dashboard.page.set_viewport_size({"width": 700, "height": 900})
    clustered_dashboard.page.wait_for_function("() => window.isResized")
    clustered_dashboard.wait_until_idle()
    assert clustered_dashboard.page.locator("body").get_attribute("data-answered") == serial
    # The setting that caused the long job can still be changed.
    clustered_dashboard.move_slider("Warping window", "Home")
    expect(clustered_dashboard.get_chart("dendrogram")).to_be_visible()


def test_an_upload_can_be_cancelled(dashboard, write_csv_file):
    dashboard.page.route("**/uploads", lambda _route: None)
    start_upload(dashboard, write_csv_file(make_three_cluster_table()))
    dashboard.page.get_by_role("button", name="Cancel").click()
    expect(dashboard.page.locator("#progress")).to_be_hidden()
    expect(dashboard.page.locator("#alert")).to_be_hidden()
    dashboard.page.unroute("**/uploads")
    dashboard.upload([write_csv_file(make_three_cluster_table())])
    expect(dashboard.get_chart("dendrogram")).to_be_visible()


def test_an_impossible_setting_is_explained_and_can_be_changed(clustered_dashboard):
    clustered_dashboard.enter_number("Number of groups", 9)
    clustered_dashboard.select_option("Group within", "side: left")
    expect(get_error_card(clustered_dashboard)).to_contain_text(
        format_message(diagnostics.TooManyClusters(9, 6))
    )
    clustered_dashboard.enter_number("Number of groups", 2)
    expect(clustered_dashboard.page.locator(".tile")).to_have_count(2)
    clustered_dashboard.toggle_option("Indicators", "lift")
    clustered_dashboard.toggle_option("Indicators", "drift")
    expect(get_error_card(clustered_dashboard)).to_be_visible()
    clustered_dashboard.click("Reset all settings")
    expect(clustered_dashboard.page.locator(".tile")).to_have_count(3)


def test_deletion_clears_the_disk_and_every_tab_and_expiry_is_explained(
    clustered_dashboard, server, write_csv_file
):
    def list_session_directories():
        return set((server.data_directory / "visitors").iterdir())

    page, storage_script = (
        clustered_dashboard.page,
        "JSON.stringify([sessionStorage, localStorage])",
    )
    other_tab = Dashboard(page.context.new_page(), server.address)
    expect(other_tab.page.locator(".tile")).to_have_count(3)
    before, closed_tab_storage = (
        list_session_directories(),
        page.evaluate("({ ...sessionStorage })"),
    )
    assert ".csv" in page.evaluate(storage_script)
    other_tab.page.once("dialog", lambda dialog: dialog.accept())
    other_tab.click("Delete my data")
    for tab in (other_tab.page, page):
        expect(tab.locator("#welcome")).to_be_visible()
        assert ".csv" not in tab.evaluate(storage_script)
    assert len(before - list_session_directories()) == 1
    page.evaluate(
        "saved => { Object.assign(sessionStorage, saved); curvekin.restoreState() }",
        closed_tab_storage,
    )
    assert ".csv" not in page.evaluate(storage_script)

    before = list_session_directories()
    clustered_dashboard.drop([path := write_csv_file(make_three_cluster_table(12))])
    os.utime(*(list_session_directories() - before), (0, 0))
    page.get_by_role("button", name="Download groups").click()
    expect(page.locator("#alert-text")).to_have_text(format_message(diagnostics.MissingUpload()))
    expect(get_error_card(clustered_dashboard)).to_contain_text(
        format_message(diagnostics.MissingUpload())
    )
    expect(get_error_card(clustered_dashboard)).to_contain_text(path.name)
    clustered_dashboard.upload([path])
    expect(page.locator(".tile")).to_have_count(3)


def test_a_response_timeout_is_reported_until_the_server_responds(
    clustered_dashboard, browser_errors
):
    clustered_dashboard.page.clock.install()
    pending_routes = []
    clustered_dashboard.page.route(
        "**/_dash-update-component*", lambda route: pending_routes.append(route)
    )
    with clustered_dashboard.page.expect_request("**/_dash-update-component*"):
        clustered_dashboard.get_field("Number of groups").get_by_role("slider").press("ArrowRight")
    clustered_dashboard.page.clock.fast_forward(30_000)
    expect(clustered_dashboard.page.locator("#alert")).to_be_visible()
    clustered_dashboard.page.get_by_role("button", name="Close").click()
    pending_routes[0].abort()
    expect(clustered_dashboard.page.locator("#alert")).to_be_visible()
    clustered_dashboard.page.unroute("**/_dash-update-component*")
    clustered_dashboard.move_slider("Number of groups")
    expect(clustered_dashboard.page.locator(".tile")).to_have_count(5)
    expect(clustered_dashboard.page.locator("#alert")).to_be_hidden()
    assert all(error.startswith("console") for error in browser_errors)
    browser_errors.clear()


@pytest.mark.parametrize("stored", ["{cut short", '{"analysis": 3}'])
def test_corrupt_storage_falls_back_to_the_welcome_screen(dashboard, stored):
    dashboard.page.evaluate("text => sessionStorage.setItem('curvekin', text)", stored)
    dashboard.reload()
    expect(dashboard.page.locator("#welcome")).to_be_visible()


def test_the_page_works_if_storage_is_unwritable(dashboard):
    dashboard.page.add_init_script(
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }"
    )
    dashboard.reload()
    dashboard.click("Running squad")
    expect(dashboard.get_chart("dendrogram")).to_be_visible()
