"""A tab's state in the browser: validation, undo, several tabs, and format version 1."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard
from tests.support.ramp_simulation import simulate_ramp


@pytest.fixture
def write_test(write_csv_file):
    def write(name, seed, mass):
        return write_csv_file(simulate_ramp("lines", seed).breaths.assign(mass_kg=mass), name)

    return write


def get_mass_input(dashboard):
    return dashboard.get_field("Body mass").get_by_role("textbox")


def enter_mass(dashboard, text):
    with dashboard.expect_render():
        get_mass_input(dashboard).fill(text)
        dashboard.page.keyboard.press("Enter")


def get_mass_cell(dashboard, subject):
    return dashboard.page.locator(f'.ag-row[row-id="{subject}"] .ag-cell.editable')


def test_invalid_entries_are_explained_and_keep_the_earlier_correction(dashboard, write_test):
    page = dashboard.page
    dashboard.upload([write_test("ben.csv", 1, 70)])
    dashboard.open("subject")
    enter_mass(dashboard, "68,5")
    enter_mass(dashboard, "700")
    expect(page.locator("#alert")).to_contain_text("“700”, typed for ben")
    expect(get_mass_input(dashboard)).to_have_value("68.5")
    dashboard.enter_number("Exercise ends, s", 600)
    expect(page.locator("#alert")).to_be_hidden()
    for invalid_end in (20, 9999):
        dashboard.enter_number("Exercise ends, s", invalid_end)
        expect(page.locator("#alert")).to_contain_text(f"“{invalid_end}”, typed for ben")
        assert dashboard.get_number("Exercise ends, s") == 600

    dashboard.open("squad")
    get_mass_cell(dashboard, "ben").click()
    with dashboard.expect_render():
        page.keyboard.press("Control+A")
        page.keyboard.type("heavy\n")
    expect(page.locator("#alert")).to_contain_text("“heavy”, typed for ben")
    expect(get_mass_cell(dashboard, "ben")).to_have_text("68.5")
    # Rejected entries are not undo steps.
    dashboard.click("Undo the last change")
    dashboard.click("Undo the last change")
    expect(get_mass_cell(dashboard, "ben")).to_have_text("70")


def test_a_version_1_state_is_migrated_and_its_corrections_follow_the_recording(
    dashboard, write_test
):
    dashboard.drop([write_test("march/ben.csv", 1, 70).parent])
    [upload] = dashboard.page.evaluate("curvekin.state.analysis.uploads")
    analysis = {
        "uploads": [{"name": upload["name"], "digest": upload["digest"]}],
        "rosters": [],
        "removed_files": [],
        "newcomers": [],
        "example": None,
        "corrections": [
            {"action": "type_in", "subject": "ben", "attribute": "mass_kg", "value": 68.4}
        ],
        "settings": {},
    }
    dashboard.page.evaluate(
        "text => { sessionStorage.clear(); localStorage.setItem('curvekin', text) }",
        json.dumps({"analysis": analysis, "page": "squad", "looks": {}}),
    )
    dashboard.reload()
    dashboard.drop([write_test("june/ben.csv", 2, 76.5).parent])
    expect(get_mass_cell(dashboard, "ben (march)")).to_have_text("68.4")
    expect(get_mass_cell(dashboard, "ben (june)")).to_have_text("76.5")
    dashboard.open("data")
    with dashboard.expect_render():
        dashboard.get_rows("files").filter(has_text="march/ben.csv").get_by_role("button").click()
    dashboard.open("squad")
    expect(get_mass_cell(dashboard, "ben")).to_have_text("76.5")


def test_an_older_tab_adopts_and_never_overwrites_newer_changes(clustered_dashboard, server):
    older = Dashboard(clustered_dashboard.page.context.new_page(), server.address)
    session = older.page.evaluate("({ ...sessionStorage })")
    clustered_dashboard.enter_number("Number of groups", 4)
    expect(older.page.locator(".tile")).to_have_count(4)
    # A discarded tab receives no storage events, and reloads from its session storage.
    older.page.evaluate("session => Object.assign(sessionStorage, session)", session)
    older.reload()
    older.open("data")
    older.open("groups")
    newest = Dashboard(clustered_dashboard.page.context.new_page(), server.address)
    for tab in (clustered_dashboard, older, newest):
        expect(tab.page.locator(".tile")).to_have_count(4)


def test_a_second_tab_neither_takes_over_an_edit_nor_loses_one_to_undo(
    dashboard, server, write_test
):
    dashboard.upload([write_test("ben.csv", 1, 70)])
    dashboard.open("subject")
    second = Dashboard(dashboard.page.context.new_page(), server.address)
    for text in ("61", "62", "63", "700"):
        enter_mass(dashboard, text)
    expect(dashboard.page.locator("#alert")).to_contain_text("“700”")
    expect(second.page.locator("#alert")).to_be_hidden()
    dashboard.click("Undo the last change")
    expect(get_mass_input(second)).to_have_value("62")

    dashboard.page.once("dialog", lambda dialog: dialog.accept())
    dashboard.click("Start over")
    enter_mass(second, "77")
    second.page.close()
    dashboard.click("Undo the last change")
    expect(get_mass_input(dashboard)).to_have_value("77")


def test_every_change_can_be_undone_and_redone_including_start_over(clustered_dashboard):
    page, tiles = clustered_dashboard.page, clustered_dashboard.page.locator(".tile")
    clustered_dashboard.enter_number("Number of groups", 4)
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Start over").click()
    expect(tiles).to_have_count(4)
    page.once("dialog", lambda dialog: dialog.accept())
    clustered_dashboard.click("Start over")
    clustered_dashboard.reload()
    expect(page.locator("#welcome")).to_be_visible()
    clustered_dashboard.click("Undo the last change")
    expect(tiles).to_have_count(4)
    with clustered_dashboard.expect_render():
        page.keyboard.press("Control+Z")
    expect(tiles).to_have_count(3)
    clustered_dashboard.click("Redo the change")
    expect(tiles).to_have_count(4)
    clustered_dashboard.enter_number("Number of groups", 2)
    expect(page.get_by_role("button", name="Redo the change")).to_be_disabled()


def test_a_rejected_roster_and_a_failed_download_are_reported(
    clustered_dashboard, tmp_path, browser_errors
):
    alert = clustered_dashboard.page.locator("#alert")
    (roster := tmp_path / "roster.csv").write_text("name,mass\nnobody,70\nnone,80\n")
    clustered_dashboard.drop([roster])
    expect(alert).to_contain_text("roster.csv was not read. No row of the roster matches")
    clustered_dashboard.page.route(
        "**/_dash-update-component*", lambda route: route.fulfill(status=502)
    )
    clustered_dashboard.page.locator("#export summary").first.click()
    with clustered_dashboard.page.expect_console_message(
        lambda message: "Callback error" in message.text
    ):
        clustered_dashboard.page.get_by_role("button", name="Save the analysis").click()
    expect(alert).to_contain_text("No file was downloaded")
    assert all(error.startswith("console") for error in browser_errors)
    browser_errors.clear()
