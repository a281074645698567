"""Deferred rendering of validation results, and renaming a cluster."""

from playwright.sync_api import expect

from curvekin.components.rendering import compute_fingerprint
from curvekin.components.routing import render_page
from curvekin.components.view_request import ViewRequest
from tests.support.synthetic_data import make_three_cluster_table


def test_the_first_render_skips_uncached_validation(make_analysis):
    analysis, context = make_analysis(make_three_cluster_table())
    first, full, cached = (
        render_page(ViewRequest(analysis, "groups", {}, 3, skip_validation), context).results
        for skip_validation in (True, False, True)
    )
    assert [region.is_validation_pending for region in (first, full, cached)] == [
        True,
        False,
        False,
    ]
    assert "Testing" in str(first.dynamic_components["headline"].content)
    assert "Clear groups" in str(cached.dynamic_components["headline"].content)
    assert compute_fingerprint(first.children) == compute_fingerprint(full.children)
    assert first.dynamic_components["curves"].content == full.dynamic_components["curves"].content


def test_validation_is_displayed_and_a_cluster_name_is_escaped(dashboard, write_csv_file):
    dashboard.upload([write_csv_file(make_three_cluster_table())])
    page = dashboard.page
    expect(page.locator(".summary .badge")).to_have_text("Clear groups")
    expect(page.locator(".profiles")).to_contain_text("lift is higher")
    expect(page.locator(".associations")).to_contain_text("Could be chance")
    page.get_by_role("button", name="Group 1").click()
    with dashboard.expect_render():
        page.get_by_role("textbox", name="A name for").fill("<b>Top</b>")
        page.keyboard.press("Enter")
    expect(page.locator(".tile h3").first).to_contain_text("1. <b>Top</b>")
    trace_names = dashboard.get_chart("curves").evaluate(
        "plot => plot.data.map(trace => trace.name)"
    )
    assert "1. &lt;b&gt;Top&lt;/b&gt;" in trace_names
    expect(dashboard.get_rows("members").first).to_contain_text("1. <b>Top</b>")
