"""End-to-end workflows of a coach, a researcher and an analyst, from upload to export.

The host's workflow is in `test_shared_server.py`.
"""

import json

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from curvekin.algorithms.validation.metrics import (
    compute_adjusted_rand_index,
    compute_contingency_table,
)
from curvekin.cli.parser import run_cli
from tests.support.browser_steps import (
    TABLET_VIEWPORT,
    assert_accessible,
    download_chart_image,
    download_export,
    open_tab,
)
from tests.support.export_readers import read_worksheets

OTHER_CARTS = "cosmed_omnia.xlsx", "parvo_breaths.CSV", "vyntus.txt"


def test_the_coach_screens_a_squad_and_predicts_tests_from_other_carts(
    dashboard, reference_directory, tmp_path
):
    page, tests = dashboard.page, reference_directory / "cpet"
    assert_accessible(page)
    dashboard.drop([tests / "runners"])
    expect(page.locator(".summary h1")).to_contain_text("tiers among 70 tests")
    expect(page.locator(".notices")).to_contain_text("28 is set aside")
    expect(page.locator(".profiles")).to_contain_text("VO₂ peaks higher")
    assert_accessible(page)

    open_tab(dashboard, "Place new subjects")
    dashboard.upload([tests / "carts" / name for name in OTHER_CARTS], "Choose new files")
    expect(page.locator(".predictions h1")).to_contain_text("of 3 new subjects")
    assert_accessible(page)

    dashboard.open("squad")
    assert_accessible(page)
    squad = pd.read_csv(dashboard.download("Download the table"), dtype={"subject": str})
    best = squad.loc[squad["vo2peak_ml_kg_min"].idxmax(), "subject"]
    with dashboard.expect_render():
        dashboard.get_rows("squad").get_by_text(best, exact=True).first.click()
    expect(page.locator("#results")).to_contain_text("Ranked 1 of")
    assert_accessible(page)
    report = download_export(dashboard, "Report", tmp_path).read_text()
    assert len(squad) == 72
    assert all(f">{name}<" in report for name in (best, "vyntus"))


def write_chinese_vitals(path):
    """Write a titled worksheet of 60 subjects in three clusters, with 70% of values missing."""
    rng, true_labels, time_count = np.random.default_rng(4), np.arange(60) % 3, 30
    columns = {
        "姓名": np.repeat([f"受试者{number}" for number in range(60)], time_count),
        "时间": np.tile([f"{13 + index // 6}:{index % 6}0" for index in range(time_count)], 60),
    }
    for name, levels, scale in (
        ("心率（次/分）", [64, 76, 92], 2),
        ("血氧（%）", [98.3, 96.8, 94.6], 0.3),
        ("体温（℃）", [36.8, 36.6, 36.3], 0.06),
        ("呼吸频率", [14, 17, 21], 0.6),
    ):
        subject_levels = rng.normal(np.take(levels, true_labels), scale)[:, None]
        observations = rng.normal(
            subject_levels, scale * (1 + true_labels[:, None] / 2), (60, time_count)
        ).round(1)
        columns[name] = np.where(rng.random(observations.shape) < 0.7, np.nan, observations).ravel()
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame(columns).to_excel(workbook, sheet_name="数据", index=False, startrow=1)
        workbook.sheets["数据"].write(0, 0, "社区老年人可穿戴监测记录")
    return path


def test_the_researcher_exports_figures_and_a_reproducible_analysis(open_dashboard, tmp_path):
    dashboard = open_dashboard(locale="zh-CN", viewport=TABLET_VIEWPORT)
    page = dashboard.page
    dashboard.drop([write_chinese_vitals(tmp_path / "宗气.xlsx")])
    dashboard.toggle_option("宗气", "是")
    expect(page.locator(".tile h3")).to_contain_text(["不足", "一般", "充足"])
    expect(page.locator(".summary .badge.clear")).to_be_visible()
    expect(page.locator("#top .step-squad")).to_be_hidden()
    assert_accessible(page)
    assert "心率" in download_chart_image(dashboard, "curves", "svg").decode()
    for step in ("data", "subject", "gaps"):
        dashboard.open(step)
        assert_accessible(page)

    saved = download_export(dashboard, "保存", tmp_path)
    assert run_cli(["cluster", str(saved), "--no-report", "--out", str(tmp_path / "again")]) == 0
    groups = pd.read_csv(tmp_path / "again" / "groups.csv")
    true_labels = groups["subject"].str[3:].astype(int).to_numpy() % 3
    assert (
        compute_adjusted_rand_index(
            compute_contingency_table(true_labels, groups["group"].to_numpy())
        )
        == 1
    )
    assert set(groups.loc[true_labels == 2, "zongqi"]) == {"deficient"}
    assert json.loads((tmp_path / "again" / "summary.json").read_text())["structure"] == "clear"


def test_the_analyst_relates_trajectories_to_outcome(dashboard, reference_directory, tmp_path):
    page = dashboard.page
    dashboard.upload([reference_directory / "longitudinal" / "liver_labs.csv"])
    expect(page.locator(".profiles li").first).to_contain_text("bili is higher")
    expect(page.locator(".associations tbody", has_text="status")).to_contain_text("link")
    expect(page.locator(".associations tbody", has_text="trt")).to_contain_text("Could be chance")
    page.locator("#export summary").click()
    assert_accessible(page)
    page.keyboard.press("Escape")

    headings, *rows = read_worksheets(
        download_export(dashboard, "Workbook", tmp_path).read_bytes()
    )["groups"]
    groups = pd.DataFrame(rows, columns=headings)
    mortality = groups["status"].astype(int).eq(2).groupby(groups["group"]).mean()
    assert len(groups) == 312
    assert mortality.iloc[0] > 3 * mortality.iloc[-1]
