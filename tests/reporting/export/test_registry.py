"""Contents of the HTML report, the workbook and the CSV exports, tested without a browser."""

import gettext
import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest

from curvekin.analyses.settings.schema import METHOD_LABELS
from curvekin.reporting.export import excel
from curvekin.reporting.export import registry as exports
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.export.serialization import encode_summary_json
from curvekin.reporting.i18n.translation import current_catalog
from curvekin.reporting.pseudonyms.figure_labels import pseudonymize_figure_labels
from curvekin.reporting.pseudonyms.mapping import PseudonymMap
from curvekin.reporting.report import tables
from curvekin.reporting.report.methods import build_methods_section
from curvekin.reporting.text.profiles import describe_clusters
from tests.support.export_readers import SPECIAL_CHARACTER_NAMES, extract_all_text, read_worksheets
from tests.support.synthetic_data import make_three_cluster_table

FIRST_CITATION_BY_METHOD = {
    "shape": "Li H",
    "sparse": "James GM",
    "robust": "Tang T",
    "consensus": "Sakoe H",
    "pace": "Yao F",
    "filtering": "Abraham C",
    "raw": "Rousseeuw PJ",
}


@pytest.mark.parametrize("method", METHOD_LABELS)
def test_every_method_has_a_report_that_cites_it_and_a_workbook(make_analysis, method):
    bundle = ExportBundle.from_spec(*make_analysis(make_three_cluster_table(12, 12), method=method))
    methods_text, references = build_methods_section(bundle)
    assert references[0].startswith(FIRST_CITATION_BY_METHOD[method])
    assert {*re.findall(r"\[(\d+)]", methods_text)} == {
        str(index + 1) for index in range(len(references))
    }
    assert f"K = {bundle.clustering.k} was chosen" in methods_text
    report = extract_all_text(exports.export_report(bundle))
    assert all(
        text in report for text in (methods_text, *references, METHOD_LABELS[method], ">s11<")
    )
    descriptions = [
        sentence for sentences in describe_clusters(bundle.clustering) for sentence in sentences
    ]
    assert all(
        text in report for text in ("Most typical", *descriptions, "Effect size", "Confidence")
    )
    assert report.count("<figure") >= 3
    workbook = read_worksheets(exports.export_workbook(bundle))
    assert list(workbook) == ["summary", *bundle.tables, "settings"]
    summary = json.loads(encode_summary_json(bundle, []), parse_constant=pytest.fail)
    assert [cluster["stability"] for cluster in summary["groups"]] == [
        row[3] for row in workbook["group_summary"][1:]
    ]
    assert [row[1] for row in workbook["groups"][1:]] == bundle.assignment_table["group"].tolist()


def test_methods_paragraph_reflects_the_settings(make_analysis):
    table = make_three_cluster_table(12, 12)
    table.loc[::7, "lift"] = None
    settings = {"k": 2, "window": 25, "scale": "subject", "points": "published", "filler": "mfp"}
    methods_text, references = build_methods_section(
        ExportBundle.from_spec(*make_analysis(table, method="shape", **settings))
    )
    assert all(part in methods_text for part in ("K was set to 2", "25%", "alone", "(MFP [1])"))
    assert "Unlike the published" not in methods_text
    assert references[0].startswith("Gao H")


def test_user_text_is_not_exported_as_a_formula_or_link(make_analysis):
    names = {f"s{index}": name for index, name in enumerate(SPECIAL_CHARACTER_NAMES)}
    table = make_three_cluster_table(len(names)).replace(
        {"subject": names, "side": {"left": "=2+2"}}
    )
    table = table.rename(columns={"lift": "=A1"}).assign(code="007", age="31")
    exporter = exports.Exporter(*make_analysis(table))
    content = exports.SHAREABLE_EXPORTS["results.xlsx"](exporter)
    assert not re.search("<f[ >]|<hyperlink", extract_all_text(content))
    headings, *rows = read_worksheets(content)["groups"]
    groups = pd.DataFrame(rows, columns=headings)
    assert set(groups["subject"].str.rstrip("\u200b")) == set(SPECIAL_CHARACTER_NAMES)
    assert (set(groups["side"]), set(groups["age"])) == ({"=2+2", "right"}, {31})
    csv_table = pd.read_csv(
        io.BytesIO(exports.SHAREABLE_EXPORTS["groups.csv"](exporter)), dtype=str
    )
    assert {"'=1+1", "'@SUM(A1)", "007"} < set(csv_table["subject"])


def test_unreadable_new_subjects_omit_only_the_prediction_table(make_analysis):
    spec, context = make_analysis(make_three_cluster_table(6))
    unreadable = make_analysis(pd.DataFrame({"words": ["only"]}))[0].uploads
    bundle = ExportBundle.from_spec(replace(spec, newcomers=unreadable), context)
    assert "placed" not in bundle.tables
    assert "Nothing could be read" in extract_all_text(exports.export_report(bundle))


def test_pseudonymized_figure_has_no_name_in_its_legend_or_axes(make_analysis):
    pseudonyms = PseudonymMap.from_spec(
        *make_analysis(make_three_cluster_table(2).replace({"s0": "A & B", "s1": "7"}))
    )
    y_axis = {"ticktext": ["1. Like A &amp; B", "Group 7"]}
    figure = {"data": [{"name": "7"}, {}], "layout": {"yaxis": y_axis, "meta": {}}}
    assert pseudonymize_figure_labels(figure, pseudonyms) == {
        "axes": {"yaxis": {"ticktext": [f"1. Like {pseudonyms.by_subject['A & B']}", "Group 7"]}},
        "texts": {},
        "names": [pseudonyms.by_subject["7"], ""],
    }
    figure["layout"]["meta"]["rowsAreSubjects"] = True
    assert pseudonymize_figure_labels(figure, pseudonyms)["axes"] == {
        "yaxis": {"showticklabels": False}
    }


def test_long_tables_are_truncated_or_omitted_with_a_notice(make_analysis, monkeypatch):
    monkeypatch.setattr(excel, "MAX_CELLS", 200)
    monkeypatch.setattr(tables, "MAX_ROWS", 5)
    bundle = ExportBundle.from_spec(*make_analysis(make_three_cluster_table(12)))
    workbook = read_worksheets(exports.export_workbook(bundle))
    assert "group_curves" not in workbook
    assert any("group_curves is too large" in line for [line] in workbook["summary"])
    members = tables.build_members_table(bundle.clustering)
    assert (len(members.rows), "The first 5" in members.hint) == (5, True)


def test_report_uses_the_current_locale(make_analysis):
    class BracketTranslations(gettext.NullTranslations):
        def gettext(self, message):
            return f"⟦{message}⟧"

        def info(self):
            return {"language": "zh_CN"}

    bundle, token = (
        ExportBundle.from_spec(*make_analysis(make_three_cluster_table(6))),
        current_catalog.set(BracketTranslations()),
    )
    try:
        report = extract_all_text(exports.export_report(bundle))
    finally:
        current_catalog.reset(token)
    assert '<html lang="zh-CN">' in report
    titles = re.findall("<h[23]>(.)", report)
    assert set(titles) == {"⟦"}
