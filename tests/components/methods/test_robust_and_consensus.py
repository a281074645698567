"""Browser tests of the robust and consensus methods' tabs."""

from playwright.sync_api import expect

from tests.components.methods.test_sparse import K, click_chart_point


def test_the_panel_example_shows_clusters_score_outliers_and_classical_comparison(dashboard):
    page = dashboard.page
    dashboard.click("Regional panel")
    expect(page.locator(".summary h1")).to_contain_text("4 groups among 36 subjects")
    expect(page.locator(".summary header")).to_contain_text("This is a short panel")
    expect(dashboard.get_chart("trends")).to_contain_text("Robust score")
    expect(dashboard.get_rows("members").first).to_contain_text("metropolitan")
    click_chart_point(dashboard, "scree", 5)
    assert dashboard.get_number(K) == 5
    dashboard.click("Score and outliers")
    expect(dashboard.get_chart("loadings")).to_contain_text("Life expectancy")
    expect(dashboard.get_rows("outliers").first).to_contain_text("Region")
    region = dashboard.get_rows("outliers").locator("[col-id=subject]").first
    with dashboard.expect_render():
        region.click()
    expect(page.locator(".tab-bar .dash-dropdown")).to_contain_text(region.inner_text())
    dashboard.click("Against classical")
    expect(page.locator(".overview h1")).to_contain_text("of 36 change group")
    reassignment_row = page.locator("table.data-table tbody tr").first
    expect(reassignment_row).to_contain_text("outlying reading")
    name = reassignment_row.get_by_role("button").inner_text()
    dashboard.click(name)
    expect(page.locator(".tab-bar .dash-dropdown")).to_contain_text(name)


def test_the_eigengap_chart_sets_k_and_the_views_tab_shows_support(clustered_dashboard):
    clustered_dashboard.page.get_by_text("More settings").click()
    clustered_dashboard.select_option("Method", "Consensus of five views")
    expect(clustered_dashboard.get_field("Method")).to_be_visible()
    expect(clustered_dashboard.page.locator(".summary h1")).to_contain_text(
        "3 groups among 12 subjects"
    )
    click_chart_point(clustered_dashboard, "eigengap", 2)
    assert clustered_dashboard.get_number(K) == 2
    clustered_dashboard.click("Where the views agree")
    expect(clustered_dashboard.get_chart("overlap")).to_contain_text("100%")
    name = clustered_dashboard.get_chart("support").evaluate("plot => plot.data[0].text[0][3]")
    clustered_dashboard.click_chart("support", 3, 1)
    expect(clustered_dashboard.page.locator(".tab-bar .dash-dropdown")).to_contain_text(name)
