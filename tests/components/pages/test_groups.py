"""Browser tests of the Groups page and of the shape method's tabs."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser_steps import TABLET_VIEWPORT
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

K, EPSILON, WINDOW = "Number of groups", "Smoothing", "Warping window"


def assert_k(dashboard, k):
    expect(dashboard.page.locator(".tile")).to_have_count(k)
    assert dashboard.get_number(K) == k


def get_layout(dashboard, chart):
    return dashboard.get_chart(chart).evaluate("plot => plot.layout")


def get_traces(dashboard, chart):
    return dashboard.get_chart(chart).evaluate(
        """plot => plot._fullData.map(({ x, y, text }) => ({ x: [...x], y: [...y], text }))"""
    )


def find_subject_point(dashboard, chart, subject):
    """Return x and y of an interior point of `subject` in `chart`."""
    for trace in get_traces(dashboard, chart):
        if indices := [index for index, text in enumerate(trace["text"] or ()) if text == subject]:
            return (trace[axis][indices[len(indices) // 3]] for axis in "xy")
    raise LookupError(subject)


def assert_selected(dashboard, subject):
    expect(dashboard.page.locator(".is-selected [col-id=id]")).to_have_text([subject])
    expect(dashboard.get_field("Subject")).to_contain_text(subject)
    for chart in ("curves", "silhouettes"):
        assert set(get_traces(dashboard, chart)[-1]["text"]) - {""} == {subject}
    *_, leaves, marker = get_traces(dashboard, "dendrogram")
    assert leaves["text"][marker["x"][0]] == subject


def test_a_subject_clicked_anywhere_is_selected_everywhere(clustered_dashboard):
    with clustered_dashboard.expect_render():
        clustered_dashboard.get_rows("members").get_by_text("s7", exact=True).click()
    assert_selected(clustered_dashboard, "s7")
    for chart, subject in (("dendrogram", "s3"), ("silhouettes", "s5"), ("curves", "s4")):
        clustered_dashboard.click_chart(
            chart, *find_subject_point(clustered_dashboard, chart, subject)
        )
        assert_selected(clustered_dashboard, subject)
    clustered_dashboard.click_chart(
        "curves", *find_subject_point(clustered_dashboard, "curves", "s4")
    )
    expect(clustered_dashboard.page.locator(".is-selected")).to_have_count(0)
    assert_k(clustered_dashboard, 3)


def test_the_slider_the_k_chart_and_the_dendrogram_each_set_k(clustered_dashboard):
    heights = {}
    for k in (3, 2):
        assert_k(clustered_dashboard, k)
        heights[k] = get_layout(clustered_dashboard, "dendrogram")["shapes"][0]["y0"]
        clustered_dashboard.move_slider(K, "ArrowLeft")
    assert_k(clustered_dashboard, 1)
    for k in (3, 2):
        clustered_dashboard.click_chart("dendrogram", 4.2, heights[k])
        assert_k(clustered_dashboard, k)
    for _ in range(2):
        clustered_dashboard.click_chart("by-k", 6, 0.5)
        assert_k(clustered_dashboard, 6)
        clustered_dashboard.click("Reset")
        assert_k(clustered_dashboard, 3)


def test_rapid_key_presses_end_on_the_last_value_and_the_slider_keeps_focus(clustered_dashboard):
    slider = clustered_dashboard.get_field(K).get_by_role("slider")
    slider.focus()
    for _ in range(5):
        clustered_dashboard.page.keyboard.press("ArrowRight")
    expect(clustered_dashboard.page.locator(".tile")).to_have_count(8)
    clustered_dashboard.wait_until_idle()
    assert_k(clustered_dashboard, 8)
    expect(slider).to_be_focused()


def test_a_late_reply_to_an_earlier_request_is_ignored(clustered_dashboard):
    page, pending_routes = clustered_dashboard.page, []
    page.route("**/_dash-update-component*", lambda route: pending_routes.append(route), times=1)
    clustered_dashboard.get_field(K).get_by_role("slider").press("ArrowRight")
    while not pending_routes:
        page.wait_for_timeout(20)
    clustered_dashboard.move_slider(K)
    with page.expect_request_finished():
        pending_routes[0].continue_()
    page.wait_for_timeout(500)  # lets a wrongly applied reply render
    assert_k(clustered_dashboard, 5)


def test_each_setting_changes_the_distances_and_leaves_k_automatic(clustered_dashboard):
    heights = []
    for change in (
        lambda: None,
        lambda: clustered_dashboard.move_slider(WINDOW, "Home"),
        lambda: clustered_dashboard.move_slider(EPSILON, "End"),
        lambda: clustered_dashboard.toggle_option("Compare by", "Shape only"),
        lambda: clustered_dashboard.toggle_option("Indicators", "drift"),
    ):
        change()
        heights.append(get_layout(clustered_dashboard, "dendrogram")["yaxis"]["range"][1])
    assert len(set(heights)) == len(heights)
    settings = clustered_dashboard.page.evaluate("curvekin.state.analysis.settings")
    assert settings == {"epsilon": 1, "window": 0, "scale": "subject", "indicators": ["lift"]}


def test_state_survives_a_reload_and_is_isolated_from_other_sessions(
    clustered_dashboard, open_dashboard
):
    clustered_dashboard.enter_number(K, 5)
    clustered_dashboard.select_option("Subject", "s7")
    clustered_dashboard.reload()
    assert_k(clustered_dashboard, 5)
    assert_selected(clustered_dashboard, "s7")
    expect(open_dashboard().page.locator("#welcome")).to_be_visible()


def test_the_download_matches_the_displayed_clusters(clustered_dashboard):
    groups = pd.read_csv(clustered_dashboard.download("Download groups"))
    assert (groups["group"] - 1).tolist() == get_true_labels(groups["subject"])
    clustered_dashboard.select_option("Group within", "side: left")
    clustered_dashboard.enter_number(K, 2)
    assert_k(clustered_dashboard, 2)
    groups = pd.read_csv(clustered_dashboard.download("Download groups"))
    assert groups.groupby("side")["group"].nunique().to_dict() == {"left": 2, "right": 0}
    clustered_dashboard.select_option("Group within", "Everyone")
    expect(clustered_dashboard.get_rows("members")).to_have_count(12)


def test_subjects_can_be_included_and_excluded(dashboard):
    def list_excluded_subjects():
        groups = pd.read_csv(dashboard.download("Download groups"))
        return groups["subject"][groups["group"].isna()].tolist()

    dashboard.click("Running squad")
    assert list_excluded_subjects() == ["Runner 36"]
    dashboard.click("Put back")
    dashboard.select_option("Subject", "Runner 02")
    dashboard.click("Set aside")
    assert list_excluded_subjects() == ["Runner 02"]
    with dashboard.expect_render():
        dashboard.page.locator("#results").get_by_role("button", name="Undo").first.click()
    assert list_excluded_subjects() == ["Runner 02", "Runner 36"]


def test_user_text_is_escaped(dashboard, write_csv_file):
    formula, link = "=1+1", '<a href="x">y</a>'
    table = make_three_cluster_table(12).replace({"s0": formula, "s1": link, "left": "<b>left</b>"})
    dashboard.upload([write_csv_file(table.rename(columns={"drift": "<a href='x'>drift</a>"}))])
    for name, escaped_name in ((formula, formula), (link, '&lt;a href="x"&gt;y&lt;/a&gt;')):
        dashboard.click_chart(
            "dendrogram", *find_subject_point(dashboard, "dendrogram", escaped_name)
        )
        expect(dashboard.page.locator(".is-selected [col-id=id]")).to_have_text([name])
    exported = pd.read_csv(dashboard.download("Download groups"))
    assert {f"'{formula}", link} < set(exported["subject"])
    expect(dashboard.page.locator(".tile").first).to_contain_text("<b>left</b>")
    links = dashboard.page.locator("#workspace a[*|href=x]")
    assert links.count() == 0
    dashboard.click("Threshold points")
    expect(dashboard.page.locator("#results")).to_contain_text(link)
    assert links.count() == 0
    dashboard.open("data")
    assert links.count() == 0


def test_the_threshold_points_follow_epsilon_the_subject_and_the_variable(clustered_dashboard):
    def get_reduced_series():
        observations, points = get_traces(clustered_dashboard, "threshold-points")
        return observations["y"], len(points["y"])

    clustered_dashboard.click("Threshold points")
    clustered_dashboard.select_option("Subject", "s2")
    clustered_dashboard.select_option("Variable", "drift")
    clustered_dashboard.click_chart("epsilon-sweep", 0.05, 0.05)
    observations, initial_point_count = get_reduced_series()
    assert observations == pytest.approx(
        make_three_cluster_table(12).query("subject == 's2'")["drift"].tolist()
    )
    clustered_dashboard.click_chart("epsilon-sweep", 0.9, 0.05)
    assert clustered_dashboard.get_number(EPSILON) == 0.9
    assert get_reduced_series()[1] < initial_point_count


def test_suggested_indicators_follow_the_chosen_cut_and_can_be_used(dashboard):
    dashboard.click("Running squad")
    dashboard.click("Choosing indicators")
    suggestion = dashboard.page.locator("#results h1")
    before = suggestion.inner_text()
    dashboard.click_chart("indicator-k", 7, get_traces(dashboard, "indicator-k")[0]["y"][0] / 2)
    after = suggestion.inner_text()
    assert after.count(",") >= 6 > before.count(",")
    dashboard.click("Use these indicators")
    checked = dashboard.get_field("Indicators").locator("label:has(:checked)").all_inner_texts()
    assert len(checked) == after.count(",") + 1
    assert all(name in after for name in checked)
    expect(dashboard.get_chart("dendrogram")).to_be_visible()


def test_a_tablet_has_no_horizontal_overflow_and_a_tap_sets_k(open_dashboard):
    def get_scroll_width():
        return tablet.page.evaluate("document.documentElement.scrollWidth")

    tablet = open_dashboard(viewport=TABLET_VIEWPORT, has_touch=True)
    assert get_scroll_width() == 768
    tablet.click("Running squad")
    with tablet.expect_render():
        tablet.get_chart("by-k").tap()
    assert tablet.get_number(K) > 5
    assert get_scroll_width() == 768
    for tab in ("Threshold points", "Choosing indicators"):
        tablet.click(tab)
        assert get_scroll_width() == 768
    tablet.open("data")
    assert get_scroll_width() == 768


def test_the_header_never_overflows_the_window(dashboard):
    dashboard.click("Running squad")
    for width in (1024, 1280, 1366):
        dashboard.page.set_viewport_size({"width": width, "height": 900})
        assert dashboard.page.locator("#top").evaluate("header => header.scrollWidth") == width
