"""Saving, reopening and exporting from the page."""

import re
from xml.etree import ElementTree

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser_steps import assert_accessible, download_chart_image, download_export
from tests.support.export_readers import SPECIAL_CHARACTER_NAMES, extract_all_text, read_worksheets
from tests.support.synthetic_data import make_three_cluster_table


def extract_svg_texts(svg):
    root = ElementTree.fromstring(svg)
    assert not root.findall(".//{*}a")
    return {"".join(text.itertext()) for text in root.findall(".//{*}text")}


def test_exports_escape_or_pseudonymize_names(dashboard, write_csv_file, tmp_path):
    names = [*SPECIAL_CHARACTER_NAMES, "Qz Ann", "<b>Qz</b>", "Qz Constantinopolitan"]
    table = make_three_cluster_table(12).replace(
        {"subject": {f"s{index}": name for index, name in enumerate(names)}}
    )
    dashboard.upload([write_csv_file(table.rename(columns={"drift": "<i>drift</i>"}))])
    assert {"=1+1", "<b>Qz</b>"} < extract_svg_texts(
        download_chart_image(dashboard, "dendrogram", "svg")
    )
    assert {"Group 3", "<i>drift</i> "} < extract_svg_texts(
        download_chart_image(dashboard, "curves", "svg")
    )
    png = download_chart_image(dashboard, "curves", "png")
    assert png.startswith(b"\x89PNG")
    assert int.from_bytes(png[16:20]) > 3000
    assert (
        len(
            read_worksheets(download_export(dashboard, "Workbook", tmp_path).read_bytes())["groups"]
        )
        == 13
    )

    path, requests = download_export(dashboard, "Report", tmp_path), []
    with dashboard.page.context.browser.new_context(offline=True) as offline:
        report, errors = offline.new_page(), []
        report.on("request", lambda request: requests.append(request.url))
        report.on("console", lambda message: errors.append(message.text))
        report.on("pageerror", errors.append)
        report.goto(path.as_uri())
        expect(report.locator("figure .main-svg .trace").first).to_be_attached()
        assert report.locator("figure:has(.main-svg)").count() == report.locator("figure").count()
        assert set(names) < set(report.locator("td").all_text_contents())
        assert "<b>Qz</b>" in report.locator("[data-name=dendrogram] text").all_text_contents()
        assert report.locator("a, img").count() == 0
        assert report.title().endswith("among 12 subjects · Curvekin")
        assert (requests, errors) == ([path.as_uri()], [])

    dashboard.page.locator("#export summary").click()
    with dashboard.expect_render():
        dashboard.page.get_by_role("switch", name="Replace names").click()
    expect(dashboard.page.get_by_role("switch", name="Replace names")).to_be_checked()
    dashboard.page.keyboard.press("Escape")
    key = pd.read_csv(download_export(dashboard, "Key", tmp_path), dtype=str)
    for item in ("Report", "Workbook", "Tables"):
        path = download_export(dashboard, item, tmp_path)
        text = re.sub(r'"bdata":"[^"]*"', "", extract_all_text(path.read_bytes()))
        assert path.name.startswith("coded_")
        assert all(code in text for code in key["code"])
        assert not re.search("Qz|example.invalid", text)
    labels = extract_svg_texts(download_chart_image(dashboard, "dendrogram", "svg"))
    assert set(key["code"]) < labels
    assert not any("Qz" in label for label in labels)


def test_the_menu_keeps_and_withholds_columns_by_keyboard(dashboard, write_csv_file, tmp_path):
    page, table = dashboard.page, make_three_cluster_table(6, 8)
    table = table.rename(columns={"drift": "Qzrater Berg"})
    dashboard.upload([write_csv_file(table.assign(Läufer="Qz " + table["subject"].str[1]))])
    page.locator("#export summary").click()
    with dashboard.expect_render():
        page.get_by_role("switch", name="Replace names").press("Space")
    runner, side = (page.get_by_role("switch", name=name) for name in ("Läufer", "side"))
    expect(runner).not_to_be_checked()
    expect(side).to_be_checked()
    for keys, column_switch, is_kept in ((["Tab"], runner, True), (["ArrowDown"] * 2, side, False)):
        for key in keys:
            page.keyboard.press(key)
        with dashboard.expect_render():
            page.keyboard.press("Space")
        expect(column_switch).to_be_checked(checked=is_kept)
        expect(column_switch).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("Escape")
    workbook = read_worksheets(download_export(dashboard, "Workbook", tmp_path).read_bytes())
    assert {"Läufer", "side"} & set(workbook["groups"][0]) == {"Läufer"}
    assert ["Withheld columns: side."] in workbook["summary"]
    assert {"lift ", "variable_2 "} < extract_svg_texts(
        download_chart_image(dashboard, "curves", "svg")
    )


def test_an_analysis_is_saved_and_reopened_after_its_data_are_deleted(
    clustered_dashboard, tmp_path, browser_errors
):
    page = clustered_dashboard.page
    clustered_dashboard.move_slider("Number of groups")
    before = clustered_dashboard.download("Download groups").read_bytes()
    saved = download_export(clustered_dashboard, "Save", tmp_path)
    page.once("dialog", lambda dialog: dialog.accept())
    clustered_dashboard.click("Delete my data")

    clustered_dashboard.drop([saved])
    expect(page.locator("#alert-text")).to_contain_text("same as when they were saved")
    expect(page.locator(".tile")).to_have_count(4)
    assert clustered_dashboard.download("Download groups").read_bytes() == before

    (damaged := tmp_path / "cut.curvekin").write_bytes(saved.read_bytes()[:-100])
    clustered_dashboard.start_drop([damaged])
    expect(page.locator("#alert-text")).to_contain_text("cut.curvekin was not read")
    assert "status of 4" in browser_errors.pop()

    clustered_dashboard.move_slider("Number of groups")
    clustered_dashboard.drop([saved])
    expect(page.locator(".tile")).to_have_count(4)
    clustered_dashboard.click("Undo")
    expect(page.locator(".tile")).to_have_count(5)
