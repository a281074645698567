"""Every page and printout reports the subjects and files that it excludes."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dash.development.base_component import Component
from playwright.sync_api import expect

from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.components.routing import build_download, render_page
from curvekin.components.view_request import ViewRequest
from tests.support.ramp_simulation import simulate_ramp
from tests.support.synthetic_data import make_three_cluster_table

ATHLETES = ("Abebe", "Birgit", "Chiara", "Dmitri", "Esther", "Farouk", "Gudrun", "Hamish")


def iterate_nodes(node):
    yield node
    children = getattr(node, "children", None) if isinstance(node, Component) else node
    if isinstance(children, list):
        for child in children:
            yield from iterate_nodes(child)
    elif isinstance(node, Component):
        yield from iterate_nodes(children)


def get_block_text(page, name="scope"):
    nodes = iterate_nodes(page.results.dynamic_components[name].content)
    return "".join(node for node in nodes if isinstance(node, str))


def get_button_actions(page):
    return [
        (getattr(node, "data-action"), *json.loads(getattr(node, "data-arguments")))
        for node in iterate_nodes(page.results.dynamic_components["scope"].content)
        if hasattr(node, "data-action")
    ]


def write_exercise_tests(directory, count):
    paths = [directory / f"{name}.csv" for name in ATHLETES[:count]]
    for seed, path in enumerate(paths):
        simulate_ramp("lines", seed).breaths.assign(mass_kg=70).to_csv(path, index=False)
    return paths


@pytest.mark.parametrize(
    ("page_name", "tab", "shows_clusters"),
    [
        ("data", None, False),
        ("gaps", None, False),
        ("groups", "compare", True),
        ("groups", "placing", True),
        ("subject", None, True),
    ],
)
def test_each_page_reports_what_it_excludes(make_analysis, page_name, tab, shows_clusters):
    table = make_three_cluster_table(18).assign(age=np.arange(18).repeat(30))
    corrections = [
        Correction(CorrectionAction.REMOVE, "s0"),
        Correction(CorrectionAction.EXCLUDE, "s5"),
    ]
    analysis, context = make_analysis(table, corrections, only=["age>=2"], within="side=left")
    page = render_page(ViewRequest(analysis, page_name, {"tab": tab}, 3), context)
    text, actions = get_block_text(page), get_button_actions(page)
    assert "A filter on the Data page (age ≥ 2) leaves out 1 of 18 subjects." in text
    assert "You removed 1 of 18 subjects: s0." in text
    assert actions[:2] == [("resetSetting", "only"), ("correctSubject", "s0", None)]
    assert ("“Group within” (side = left) leaves 8 of 18 subjects out" in text) == shows_clusters
    assert ("Grouping sets aside 1 of 18 subjects: s5." in text) == shows_clusters
    assert (("resetSetting", "within") in actions) == shows_clusters


def test_an_athlete_header_does_not_quote_the_value_of_group_within(make_analysis):
    tests = [
        simulate_ramp("lines", seed).breaths.assign(subject=f"t{seed}", athlete=name)
        for seed, name in enumerate(("Abebe", "Birgit", "Birgit", "Birgit"))
    ]
    analysis, context = make_analysis(pd.concat(tests), within="athlete=Birgit")
    page = render_page(ViewRequest(analysis, "subject", {"selected": "t0"}, 3), context)
    assert get_block_text(page, "subject summary").endswith("groups. “Group within” leaves it out.")


def test_the_notice_is_empty_if_nothing_is_excluded(make_analysis):
    analysis, context = make_analysis(make_three_cluster_table(12))
    assert not get_block_text(render_page(ViewRequest(analysis, "groups", {}, 3), context))


def test_group_within_does_not_limit_the_imputation_page(make_analysis):
    table = make_three_cluster_table(12).drop(index=range(3, 360, 7))
    analysis, context = make_analysis(table, within="side=left", filler="linear")
    page = render_page(ViewRequest(analysis, "gaps", {}, 3), context)
    assert len(page.results.dynamic_components["view selected"].component.options) == 12


def test_group_within_does_not_limit_the_imputation_downloads(make_analysis):
    table = make_three_cluster_table(12).drop(index=range(3, 360, 7))
    analysis, context = make_analysis(table, within="side=left", filler="pace", draws=1)
    for name in ("filled.csv", "imputations.csv"):
        downloaded = pd.read_csv(io.BytesIO(build_download(name, analysis, context)))
        assert downloaded.groupby("subject")["lift"].count().tolist() == [30] * 12


def test_the_squad_page_reports_rejected_files_and_partial_rosters(make_analysis, tmp_path):
    other_files = {
        "empty.csv": "",
        "partial.csv": "name,sex\nAbebe,male\nZelda,female",
        "wrong.csv": "name,sex\nXavier,male\nYvonne,female",
    }
    for name, text in other_files.items():
        (tmp_path / name).write_text(text)
    paths = [*write_exercise_tests(tmp_path, 3), *(tmp_path / name for name in other_files)]
    analysis, context = make_analysis(paths)
    analysis = replace(analysis, uploads=analysis.uploads[:4], rosters=analysis.uploads[4:])
    text = get_block_text(render_page(ViewRequest(analysis, "squad", {}, 3), context))
    assert "empty.csv was not read. The file is empty." in text
    assert "wrong.csv was not read. No row of the roster matches a subject." in text
    assert "The roster “partial.csv” matches 1 of 3 tests." in text
    assert "not in the roster: Birgit, Chiara." in text
    overview = get_block_text(
        render_page(ViewRequest(analysis, "data", {}, 3), context), "overview"
    )
    assert "2 files were not read. The roster “partial.csv” matches 1 of 3 tests." in overview


def get_printed_text(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    text = page.locator("body").inner_text()
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    return text


def test_printouts_include_collapsed_flags_and_omit_teammates(dashboard, tmp_path):
    paths, page = write_exercise_tests(tmp_path, 8), dashboard.page
    for path in paths[2:]:
        pd.read_csv(path).assign(mass_kg=7).to_csv(path, index=False)
    (tmp_path / "Zainab.csv").write_bytes(paths[0].read_bytes())
    (tmp_path / "Yusuf.csv").write_text("")
    dashboard.upload([*paths, tmp_path / "Zainab.csv", tmp_path / "Yusuf.csv"])
    dashboard.open("squad")
    dashboard.toggle_option("List only, by finding", "Flagged")
    text = get_printed_text(page)
    assert page.locator(".flags li").count() >= 7
    assert all(flag in text for flag in page.locator(".flags li").all_text_contents())
    assert "Yusuf.csv was not read. The file is empty." in text
    assert "The table lists only 8 of 9 tests (Flagged)." in text
    assert "] A body mass of 7 kg does not fit" in text
    expect(page.locator("#results details[open], .print-table")).to_have_count(0)

    with dashboard.expect_render():
        page.locator(".screening").get_by_role("button", name="Zainab", exact=True).click()
    expect(page.locator(".similar")).to_contain_text("Abebe")
    text = get_printed_text(page)
    assert "Zainab" in text
    assert "the same breaths as another test" in text
    assert "One file was not read." in text
    assert [name for name in (*ATHLETES, "Yusuf") if name in text] == []
