"""Every page and tab is fully translated into Chinese, and the language can be switched."""

import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from dash import html
from dash.development.base_component import Component
from playwright.sync_api import expect

from curvekin.analyses.methods.registry import METHODS
from curvekin.components.layout.shell import build_shell
from curvekin.components.pages.groups import missingness
from curvekin.components.pages.imputation import evaluation
from curvekin.components.routing import PAGE_BUILDERS, render_page
from curvekin.components.view_request import ViewRequest
from curvekin.reporting.export import registry as export
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.server.config import ServerConfig
from tests.support.chinese_text import (
    find_english_words,
    find_punctuation_errors,
    mask_latin_letters,
)
from tests.support.synthetic_data import make_three_cluster_table

# Properties of components, columns and figures whose text is displayed
VISIBLE_PROPERTIES = {
    *"children title alt placeholder label labels aria-label localeText".split(),
    *"headerName text ticktext hovertext hovertemplate name".split(),
}
# Properties that contain visible properties
CONTAINER_PROPERTIES = {
    *"options columnDefs dashGridOptions figure data layout".split(),
    *"annotations shapes legend marker colorbar".split(),
}
DATA_NAMES = re.compile(r"(Runner|Adult|Region) \d+|table\.csv|sex=female|age>=32")
MARKUP = re.compile(r"<.*?>|%?{.*?}")
# A report's tags and code, and its references, which are cited as published
NOT_PROSE = re.compile(r"(?s)<script.*?</script>|<style.*?</style>|<ol.*?</ol>|<.*?>")
FAST_VIEW_OPTIONS = {"rivals": ["linear"], "studied": ["linear"], "against": "raw"}


def iter_texts(value, is_visible=False):
    if isinstance(value, Component):
        properties = value.to_plotly_json()["props"]
        yield from iter_texts(properties)
        if isinstance(children := properties.get("children"), list):
            # Adjacent strings render as one text.
            yield "".join(child if isinstance(child, str) else "|" for child in children)
        for row in properties.get("rowData") or ():
            for column in properties["columnDefs"]:
                # An editable cell contains the untranslated data.
                fields = () if column.get("editable") else ("field", "tooltipField")
                yield from iter_texts([row.get(column.get(name)) for name in fields], True)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in ("labels", "localeText"):
                yield from item.values()
            elif name in VISIBLE_PROPERTIES | CONTAINER_PROPERTIES or "axis" in name:
                yield from iter_texts(item, name in VISIBLE_PROPERTIES)
    elif isinstance(value, list | tuple | np.ndarray):
        for item in value:
            yield from iter_texts(item, is_visible)
    elif is_visible and isinstance(value, str):
        yield value


def find_localization_errors(components):
    stripped_texts = {DATA_NAMES.sub("0", MARKUP.sub("|", text)) for text in iter_texts(components)}
    return {
        text
        for text in stripped_texts
        if find_english_words(text) or find_punctuation_errors(text.replace(" |", "|"))
    }


def iter_tab_names(components):
    for root in components:
        for component in (root, *root._traverse()) if isinstance(root, Component) else ():
            if getattr(component, "data-action", None) == "setViewOption":
                name, value = json.loads(getattr(component, "data-arguments"))
                if name == "tab":
                    yield value


def crawl_pages(analysis, context, pages, follow_tabs=True):
    """Return the localization errors of `pages` and their tabs, and the views visited.

    Each view is first rendered in English, to expose any cached English text.
    """
    queue, visited, errors = [(page, None) for page in pages], set(), set()
    while queue:
        page, tab = view = queue.pop()
        visited.add(view)
        request = ViewRequest(analysis, page, {"tab": tab, **FAST_VIEW_OPTIONS}, 3)
        render_page(request, context)
        with mask_latin_letters():
            layout = render_page(request, context)
        components = [*layout.panel.render_children(), *layout.results.render_children()]
        errors |= find_localization_errors(components)
        queue += (
            {(page, tab) for tab in iter_tab_names(components) if follow_tabs} - visited - {*queue}
        )
    return errors, visited


@pytest.fixture(autouse=True)
def short_studies(monkeypatch):
    for module in (evaluation, missingness):
        monkeypatch.setattr(module, "_REPEAT_COUNTS", (1,))


def make_chinese_table():
    table = make_three_cluster_table(12, 12).replace({"left": "左", "right": "右"})
    table["丙"] = np.cos(table["lift"])
    return table.rename(
        columns={"subject": "编号", "time": "时间", "lift": "甲", "drift": "乙", "side": "侧"}
    )


def test_the_check_detects_english_in_components_tables_and_charts(make_analysis):
    analysis, context = make_analysis(make_chinese_table(), method="shape", k=3)
    errors = find_localization_errors(
        render_page(ViewRequest(analysis, "groups", {}, 3), context).results.render_children()
    )
    assert {"Dendrogram", "Silhouette", "Group 1", "Distance at merging", "Contains"} <= errors


def test_the_welcome_screen_has_no_english():
    with mask_latin_letters():
        assert find_localization_errors(build_shell(ServerConfig())) == {"English"}


def test_no_tab_of_any_method_shows_english(make_analysis):
    visited = set()
    for method in METHODS:
        analysis, context = make_analysis(make_chinese_table(), method=method, k=3, basis=4)
        analysis = replace(analysis, newcomers=analysis.uploads)
        pages = PAGE_BUILDERS if method == "shape" else ["groups", "subject"]
        errors, views = crawl_pages(analysis, context, pages)
        assert errors == set(), method
        visited |= views
    common_tabs = "groups", "compare", "placing", "holding", "study", "study 1"
    method_tabs = "points", "indicators", "model", "score", "classical", "views"
    assert {("groups", tab) for tab in [*common_tabs, *method_tabs]} | {
        ("gaps", "study 1")
    } <= visited


@pytest.mark.parametrize(
    ("example", "settings", "pages"),
    [
        ("squad", {"only": ["age>=32"], "k": 2}, ["data", "squad", "subject"]),
        ("vitals", {"only": ["sex=female"], "basis": 4, "k": 3, "zongqi": True}, ["groups"]),
        ("panel", {"k": 4}, ["groups"]),
    ],
)
def test_no_example_or_its_report_shows_english(make_analysis, example, settings, pages):
    analysis, context = make_analysis(example, **settings)
    assert crawl_pages(analysis, context, pages, follow_tabs=example == "squad")[0] == set()
    with mask_latin_letters():
        report = export.export_report(ExportBundle.from_spec(analysis, context)).decode()
    assert '<html lang="zh-Hans">' in report
    assert (
        find_localization_errors([html.P(unescape(text)) for text in NOT_PROSE.split(report)])
        == set()
    )


def test_the_language_defaults_to_the_browser_locale_and_can_be_switched(
    open_dashboard, write_csv_file
):
    dashboard = open_dashboard(locale="zh-CN")
    page, root = dashboard.page, dashboard.page.locator("html")
    expect(root).to_have_attribute("lang", "zh-Hans")
    expect(page.locator("#top")).to_contain_text("中文由模型翻译")
    dashboard.drop([write_csv_file(make_three_cluster_table(12))])
    dashboard.enter_number("组数K", 4)
    expect(page.locator("#results h1")).to_contain_text("12个个体分为4")
    dashboard.open("data")
    expect(page.locator(".dash-stepper-increment").first).to_have_attribute("aria-label", "增大")

    dashboard.click("English")
    dashboard.open("groups")
    for stage in ("switched", "reloaded"):
        expect(root).to_have_attribute("lang", "en")
        expect(page.locator("#results h1")).to_contain_text(re.compile("4 .* among 12 subjects"))
        assert re.findall("[\u4e00-\u9fff]+", page.locator("body").inner_text()) == ["中文"]
        expect(page.locator("#shell")).to_have_attribute("data-uploading", "Uploading")
        if stage == "switched":
            dashboard.reload()
