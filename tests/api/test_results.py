"""The entry functions and their results: tables, figures, files, display, pickling and errors."""

import inspect
import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

import curvekin
from curvekin.analyses.export_diagnostics import MatchesSaved
from curvekin.analyses.settings.schema import METHOD_LABELS, SETTING_DECLARATIONS
from curvekin.cli.parser import run_cli
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.reporting.export.serialization import encode_csv
from curvekin.reporting.export.tables import build_tidy_table
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

FUNCTIONS = "read_cohort", "cluster_cohort", "impute_cohort", "screen_squad"
MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def exercise_tests():
    table = build_tidy_table(make_squad_cohort(6))
    table.loc[::17, "hr"] = np.nan
    return table.astype({"subject": str})


def run_function(name, data, **keywords):
    settings = {"method": "linear"} if name == "impute_cohort" else {}
    return getattr(curvekin, name)(data, **settings, **keywords)


def test_the_command_and_the_api_write_the_same_files(table):
    table.to_csv("table.csv", index=False)
    flags = "--k 3 --set-aside s4 --remove s5 --name 1=Elite --compare raw --place table.csv"
    assert run_cli(f"cluster table.csv --out command {flags}".split()) == 0
    result = curvekin.cluster_cohort(
        curvekin.read_cohort("table.csv", remove="s5"),
        k=3,
        set_aside=["s4"],
        names={1: "Elite"},
        new_subjects="table.csv",
    )
    written = result.write_files("api", comparison=result.compare("raw"))
    for path in (path for path in written.paths if path.suffix in (".csv", ".html")):
        assert path.read_bytes() == Path("command", path.name).read_bytes()
    assert encode_csv(result.to_frame()) == Path("command/groups.csv").read_bytes()
    assert encode_csv(result.predict(table)) == Path("command/placed.csv").read_bytes()
    assert {"groups", "group_curves", "placed"} <= result.get_tables().keys()


@pytest.mark.parametrize("method", METHOD_LABELS)
def test_every_method_pickles_predicts_and_plots(method, table):
    result = pickle.loads(pickle.dumps(curvekin.cluster_cohort(table, method=method, k=3)))
    groups = result.to_frame()
    assert (result.method, result.k, result.settings["k"]) == (method, 3, 3)
    assert (
        pd.crosstab(groups["group"], np.array(get_true_labels(groups["subject"]))).max().sum() == 18
    )
    predictions = result.predict(make_three_cluster_table(6, 16, seed=1))
    assert predictions["nearest_group"].tolist() == groups["group"].tolist()[:6]
    for figure in (result.plot_curves(), result.plot_curves("s1"), *result.plot_all().values()):
        assert isinstance(figure, Figure)
        assert figure.data
        assert figure.layout.modebar.remove == ("sendChartToCloud",)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_pickle_and_escape_names(name, exercise_tests):
    result = run_function(name, exercise_tests.assign(subject=MARKUP + exercise_tests["subject"]))
    restored = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(restored.to_frame(), result.to_frame())
    assert repr(restored) == repr(result)
    assert len(repr(result).splitlines()) > 1
    assert "&lt;img" in result._repr_html_()
    assert MARKUP not in result._repr_html_()
    figure = result.plot_scores() if name == "screen_squad" else result.plot_curves()
    assert not any(MARKUP in str(trace.text) + str(trace.name) for trace in figure.data)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_pseudonymized_results_show_no_name(name, exercise_tests):
    data = exercise_tests.assign(subject="Private" + exercise_tests["subject"])
    result = run_function(name, data, pseudonymize=True, remove=data["subject"][0])
    result.write_table("table.csv", key_path="key.csv")
    figure = result.plot_scores() if name == "screen_squad" else result.plot_curves()
    outputs = repr(result), result._repr_html_(), Path("table.csv").read_text(), figure.to_json()
    assert "Private" not in "".join([*outputs, *result.get_messages()])
    assert encode_csv(result.get_key()) == Path("key.csv").read_bytes()
    assert set(result.to_frame()["subject"]) < set(result.get_key().iloc[:, 0])


def test_every_setting_is_a_keyword():
    signatures = (inspect.signature(getattr(curvekin, name)) for name in FUNCTIONS)
    keywords = {keyword for signature in signatures for keyword in signature.parameters}
    assert keywords >= SETTING_DECLARATIONS.keys()
    assert SETTING_DECLARATIONS["window"].help in curvekin.cluster_cohort.__doc__


def test_settings_take_natural_python_values(table):
    result = curvekin.cluster_cohort(
        table.rename(columns={"lift": "raw, unscaled"}),
        method="auto",
        k=np.int64(3),
        epsilon=None,
        keep_all=np.True_,
        indicators=np.array(["lift"]),
        within={"side": "left"},
        columns={"raw, unscaled": "lift"},
        missing=20,
    )
    expected = {"k": 3, "keep_all": True, "indicators": ("lift",), "within": "side=left"}
    assert result.settings.items() >= expected.items()
    assert result.masking_agreement.members == 9


def test_an_unknown_keyword_suggests_the_closest(table):
    with pytest.raises(TypeError, match=r"cluster_cohort\(\).*'metod'. Did you mean 'method'\?"):
        curvekin.cluster_cohort(table, metod="raw")
    with pytest.raises(TypeError, match=r"'draws'.*Valid keywords: data, roster"):
        curvekin.read_cohort(table, draws=2)


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"k": 99}, "“k” takes a number from 1 to 20."),
        ({"set_aside": 7}, "There is no subject “7”."),
        ({"set_aside": 7, "language": "zh"}, "没有"),
        ({"language": "fr"}, "language must be one of"),
        ({"roster": "absent.csv"}, "absent.csv"),
    ],
)
def test_errors_are_formatted_and_pickle(keywords, expected, table):
    with pytest.raises(curvekin.CurvekinError) as raised:
        curvekin.cluster_cohort(table, **keywords)
    restored = pickle.loads(pickle.dumps(raised.value))
    assert expected in str(restored)
    assert restored.diagnostic == raised.value.diagnostic


def test_a_saved_analysis_restores_its_settings_and_names(table):
    result = curvekin.cluster_cohort(table, method="raw", k=2, names={2: "Low"})
    result.save("a.curvekin")
    reopened = curvekin.cluster_cohort(curvekin.read_cohort("a.curvekin"))
    pd.testing.assert_frame_equal(reopened.to_frame(), result.to_frame())
    assert reopened.saved_comparison == MatchesSaved()
    assert curvekin.cluster_cohort("a.curvekin", k=None).k == 3


def test_predict_applies_a_cohorts_reading_settings_and_removals(table):
    result = curvekin.cluster_cohort(table, k=3)
    new_table = make_three_cluster_table(4, 16, seed=1).rename(columns={"lift": "other"})
    new_table.to_csv("new.csv", index=False)
    cohort = curvekin.read_cohort("new.csv", columns={"other": "lift"}, remove="s0")
    predictions = result.predict(cohort).set_index("subject")["nearest_group"]
    assert predictions.to_dict() == {"s1": 2, "s2": 3, "s3": 1}


def test_outputs_never_replace_an_input(table):
    table.to_csv("table.csv", index=False)
    result = curvekin.cluster_cohort("table.csv", method="raw")
    for write in (result.save, result.write_report, result.write_workbook, result.write_table):
        with pytest.raises(curvekin.CurvekinError, match="is an input"):
            write("table.csv")
    with pytest.raises(curvekin.CurvekinError, match="requires pseudonymize=True"):
        result.write_files("out", key_path="key.csv")


def test_a_cohorts_language_reaches_its_analyses(table):
    result = curvekin.cluster_cohort(curvekin.read_cohort(table, language="zh"), method="raw")
    result.write_report("report.html")
    assert "各组曲线" in Path("report.html").read_text("utf-8")
    assert "组" in repr(result)


def test_imputation_gives_marks_draws_and_a_regular_grid(table):
    table = table.assign(time=pd.to_timedelta(table["time"], "min")).drop(index=[3, 20])
    result = curvekin.impute_cohort(table, method="gp", draws=2, step=timedelta(minutes=1))
    completed = result.to_frame(mark_filled=True)
    assert completed.index[completed["filled"] != ""].tolist() == [3, 20]
    assert len(result.get_draws()) == 2 * len(completed)
    assert [path.name for path in result.write_table("f.tsv").paths] == ["f.tsv", "f_draws.tsv"]


def test_a_runtime_reports_progress_and_rejected_files(table):
    Path("empty.csv").touch()
    steps, diagnostics = [], []
    with curvekin.open_runtime(
        on_progress=lambda step, _fraction: steps.append(step), on_diagnostic=diagnostics.append
    ):
        cohort = curvekin.read_cohort([table, "empty.csv"])
    assert "Reading files" in steps
    assert tuple(diagnostics) == cohort.diagnostics
    assert "empty.csv" in repr(cohort)
