"""A pseudonymized export keeps only recognized or requested columns, and lists the others."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.cli.parser import run_cli
from curvekin.reporting.pseudonyms.allowlist import is_allowlisted_attribute
from curvekin.reporting.pseudonyms.redaction import Redactor
from tests.support.export_readers import extract_all_text
from tests.support.synthetic_data import make_three_cluster_table

PSEUDONYM_FLAGS = "--codes", "key.csv"


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(table=None, **attributes):
    """Each attribute's values are repeated over the 12 subjects."""
    table = make_three_cluster_table(12, 8) if table is None else table
    columns = {name: np.resize(values, 12).repeat(8) for name, values in attributes.items()}
    table.assign(**columns).to_csv("data.csv", index=False)


def read_text(path):
    """Return the file's name and text, without base64 arrays, which can match any pattern."""
    return path.name + re.sub(r'"bdata":"[^"]*"', "", extract_all_text(path.read_bytes()))


def convert_pseudonymized(*flags, source="data.csv"):
    assert run_cli(["convert", source, *PSEUDONYM_FLAGS, *flags, "--out", "tidy.csv"]) == 0
    return pd.read_csv("tidy.csv")


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("Geschlecht", "m w", True),
        ("sukupuoli", "mies nainen", True),
        ("age", "31 47 unknown", True),
        ("ferritin (µg/L)", "31.5 470", True),
        ("复发", "是 否", True),
        ("dem", "0 1", True),
        ("status", "0 1 2 3 4", True),
        ("stage", "I IIa III", True),
        ("sport", "rowing fencing", True),
        ("Körpergröße", "171 183", True),
        ("bed_weight_no", "7300 7311", False),
        ("juoksija", "Aino Eero", False),
        ("队员", "张伟 李娜", False),
        ("runner", "1 2 3 4", False),
        ("group", "Smith Jones", False),
        ("sex", "female Jones", False),
        ("Läufer", "Winter White", False),
        ("chip", "12.345 67.891", False),
        ("weight", "70 8800123", False),
        ("seen", "2024-01-01 2024-01-02", False),
    ],
)
def test_attributes_pass_only_if_recognized(heading, cells, expected):
    assert is_allowlisted_attribute(heading, cells.split() * 3) is expected


def test_every_export_names_the_withheld_columns_and_a_flag_keeps_one(capsys):
    write_table(futime=range(400, 412), Sportler=["Qa Ax", "Qb Bx"], Gewicht=range(60, 72))
    assert run_cli(["cluster", "data.csv", *PSEUDONYM_FLAGS, "--out", "out"]) == 0
    message = "Withheld columns: Sportler, futime."
    assert message in capsys.readouterr().out
    for name in ("report.html", "results.xlsx", "summary.json"):
        assert message in read_text(Path("out", name))
    flags = "--keep-column", "FUTIME", "--withhold-column", "Gewicht", "--withhold-column", "drift"
    tidy = convert_pseudonymized(*flags)
    assert list(tidy) == ["subject", "time", "lift", "side", "futime"]
    assert set(tidy["futime"]) == set(range(400, 412))


def test_choices_are_saved_and_a_flag_overrides_them():
    write_table(futime=range(400, 412))
    flags = "--keep-column", "futime", "--withhold-column", "side"
    assert run_cli(["cluster", "data.csv", *PSEUDONYM_FLAGS, *flags, "--out", "out"]) == 0
    assert list(convert_pseudonymized(source="key.curvekin"))[4:] == ["futime"]
    tidy = convert_pseudonymized("--keep-column", "side", source="key.curvekin")
    assert list(tidy)[4:] == ["side", "futime"]


def test_choices_do_not_invalidate_cached_results(make_analysis, monkeypatch):
    spec, context = make_analysis(make_three_cluster_table(6))
    keys, cached = [], type(context).get_or_compute
    monkeypatch.setattr(
        type(context), "get_or_compute", lambda *args: keys.append(args[1]) or cached(*args)
    )
    run_clustering(spec, context)
    first_keys = set(keys)
    changed = replace(spec.settings, keep_columns=("side",), withhold_columns=("lift",))
    run_clustering(replace(spec, settings=changed), context)
    assert set(keys) == first_keys
    assert changed.get_result_settings() == spec.settings.get_result_settings()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("convert --codes key.csv --keep-column sid", "“sid”. Choose from: side, lift, drift"),
        ("impute --withhold-column side", "only together with --codes"),
        ("cluster --codes key.csv --withhold-column lift", "computed from “lift”"),
    ],
)
def test_invalid_choices_are_refused(capsys, arguments, message):
    write_table()
    assert run_cli([*arguments.split(), "data.csv", "--out", "out"]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_withheld_curve_leaves_no_bounds_or_draws():
    write_table(
        make_three_cluster_table(12, 8).assign(
            lift=lambda rows: rows["lift"].mask(rows.index % 7 == 3)
        )
    )
    flags = "--withhold-column", "lift", "--method", "gp", "--draws", "2", "--mark-filled"
    assert run_cli(["impute", "data.csv", *PSEUDONYM_FLAGS, *flags, "--out", "filled.csv"]) == 0
    for path in (Path("filled.csv"), Path("filled_draws.csv")):
        assert "lift" not in read_text(path)
        assert pd.read_csv(path)["drift"].max() < 10


def test_headings_that_are_personal_names_are_replaced():
    pd.DataFrame({"time": range(5), "Aino": range(70, 75), "Eero": range(80, 85)}).to_csv(
        "data.csv", index=False
    )
    tidy = convert_pseudonymized()
    assert list(tidy) == ["subject", "time", "variable_1", "variable_2"]
    assert tidy["variable_2"].tolist() == list(range(80, 85))
    assert pd.read_csv("key.csv", index_col="code")["subject"]["variable_2"] == "Eero"
    assert list(convert_pseudonymized("--keep-column", "Aino"))[2:] == ["Aino", "variable_2"]


def test_names_beside_a_measurement_word_are_removed_from_headings():
    table = make_three_cluster_table(12, 8)
    curves = {"HR Aino": 1, "HR Eero": 1.1, "Power Aino": 9, "Mass of Qa Berg": 4, "Serum Zinc": 30}
    table = table.assign(**{name: factor * table["lift"] for name, factor in curves.items()})
    write_table(table, seen_by_virtanen=[0, 1])
    expected = ["lift", "drift", *(f"variable_{number}" for number in range(3, 7)), "Serum Zinc"]
    assert list(convert_pseudonymized())[2:] == [*expected, "side"]


@pytest.mark.parametrize("heading", ["glucose_sample", "Glucose Auftrag", "lab_count"])
def test_accession_numbers_are_not_curves_under_a_heading_with_a_measurement_word(heading):
    numbers = np.random.default_rng(0).integers(10**7, 10**8, 96)
    write_table(make_three_cluster_table(12, 8).assign(**{heading: numbers}))
    assert list(convert_pseudonymized())[2:] == ["lift", "drift", "side"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("like Anna Berg", "like … …"),
        ("Müllers Gruppe", "… Gruppe"),
        ("группа Петрова", "группа …"),
        ("Li ok", "… ok"),
        ("娜娜", "…"),
        ("BergMüller", "…"),
        ("Fast lively runners 高", "Fast lively runners 高"),
    ],
)
def test_frequent_inflected_and_short_name_parts_are_removed_from_cluster_names(name, expected):
    subjects = [f"Anna_Berg_{number}" for number in range(5)]
    subjects += ["Jürgen Müller", "Иван Петров", "Wei Li", "欧阳娜娜", "Runner 1"]
    redactor = Redactor.build(dict.fromkeys(subjects, "S12345"), ())
    assert redactor.redact_cluster_name(name) == expected


def test_cluster_names_are_redacted_and_new_subject_pseudonyms_are_stable():
    ids = {f"s{index}": str(index + 10) for index in range(12)} | {"s0": "132539"}
    write_table(make_three_cluster_table(12, 8).replace({"subject": ids}))
    for name in ("Qa", "Qb"):
        make_three_cluster_table(1, 8).assign(
            subject=f"{name} Constantinopolitan", side="left"
        ).to_csv(f"{name}.csv", index=False)
    names = "1=Like 132539 or 17", "2=Much the same course as for Qa Constantinopolitan"
    arguments = [
        "cluster",
        "data.csv",
        "--k",
        "3",
        "--name",
        names[0],
        "--name",
        names[1],
        *PSEUDONYM_FLAGS,
    ]
    assert run_cli([*arguments, "--out", "first", "--place", "Qa.csv"]) == 0
    pseudonyms = pd.read_csv("key.csv", index_col="subject")["code"]
    assert pd.read_csv("first/group_summary.csv")["name"].tolist()[:2] == [
        f"1. Like {pseudonyms['132539']} or …",
        f"2. Much the same course as for {pseudonyms['Qa Constantinopolitan']}",
    ]
    assert run_cli([*arguments, "--out", "second", "--place", "Qa.csv", "Qb.csv"]) == 0
    later_pseudonyms = pd.read_csv("key.csv", index_col="subject")["code"]
    assert later_pseudonyms.drop("Qb Constantinopolitan").equals(pseudonyms)


# Every sentinel text contains a marker, and every sentinel number starts with 7319.
SENTINEL_PATTERN = re.compile(r"qz|щъ|龘|(?<![\d.])7319\d{3}", re.IGNORECASE)
NAMES = st.one_of(
    st.from_regex(r"Qz[a-zäé]{2,6}( [A-Z][a-z]{2,6})?", fullmatch=True),
    st.from_regex(r"Щъ[а-я]{2,6}", fullmatch=True),
    st.from_regex(r"龘[一-丟]{1,2}", fullmatch=True),
)
HEADINGS = st.one_of(
    st.sampled_from(["runner", "Sportler", "队员", "group", "label", "status", "score", "team"]),
    st.from_regex(r"[b-h]{5,8}|[а-и]{4,7}|[㐀-㐟]{2,3}", fullmatch=True),
)


@seed(0)
@settings(
    max_examples=12,
    phases=[Phase.generate],
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    names=st.lists(NAMES, min_size=12, max_size=12, unique_by=str.casefold),
    headings=st.lists(HEADINGS, min_size=3, max_size=3, unique=True),
    number_heading=st.sampled_from(["mrn", "tunniste", "Auftrag", "检验单", "x"]),
    person_count=st.integers(1, 12),
    number_kind=st.sampled_from(["constant", "typo", "per visit", "decimal"]),
    method=st.sampled_from(["shape", "robust", "pace", "sparse"]),
    selection_flag=st.sampled_from(["--only", "--within"]),
)
def test_no_sentinel_name_or_identifier_is_in_any_pseudonymized_output(
    tmp_path_factory,
    monkeypatch,
    names,
    headings,
    number_heading,
    person_count,
    number_kind,
    method,
    selection_flag,
):
    monkeypatch.chdir(tmp_path_factory.mktemp("example"))
    table = make_three_cluster_table(15, 12)
    index, time = table["subject"].str[1:].astype(int), table["time"]
    numbers = {
        "constant": 7_319_000 + index,
        "typo": 7_319_000 + index + 500 * (table.index == 5),
        "per visit": 7_319_000 + table.index,
        "decimal": 7_319_000 + index + time / 100,
    }
    subjects = [f"{names[subject_index % 12]} {subject_index}" for subject_index in range(15)]
    table = table.assign(
        subject=[subjects[subject_index] for subject_index in index],
        time=60 * time,
        vo2=(100 * table["lift"] + 100 * time).round(),
        lift=table["lift"].astype(object).mask(table.index == 3, f"ask {names[0]}x"),
        **{
            headings[0]: [names[subject_index % person_count] + "a" for subject_index in index],
            headings[1]: np.where(index < 13, "Qzward", "Qzannex"),
            number_heading: numbers[number_kind],
        },
    ).rename(columns={"drift": "Qzobserver Berg"})
    table[index < 14].to_csv(f"{names[1]}.csv", index=False)
    table[index == 14].assign(subject="Qznew").to_csv("Qznew.csv", index=False)
    roster = {"subject": [*subjects[:13], "Qzstray"], "weight": 70, headings[2]: names[2] + "b"}
    pd.DataFrame(roster | {"Qzcoach Lund": "yes"}).to_csv("Qzroster.csv", index=False)

    common = [
        f"{names[1]}.csv",
        "--roster",
        "Qzroster.csv",
        "--remove",
        subjects[0],
        *PSEUDONYM_FLAGS,
    ]
    selection = f"{headings[1]}=Qzward"
    cluster_flags = [
        *("--method", method, "--k", "2", "--compare", "pace", "--place", "Qznew.csv"),
        *("--indicators", "lift,Qzobserver Berg", selection_flag, selection),
        *("--name", f"1=Like {subjects[3]}", "--name", f"2={names[0]}a, Qznew, 7319004"),
    ]
    for command, output, flags in (
        ("cluster", "cluster", cluster_flags),
        ("convert", "tidy.xlsx", ["--only", selection]),
        ("impute", "filled.csv", ["--method", "linear", "--mark-filled"]),
        ("squad", "squad.csv", []),
    ):
        assert run_cli([command, *common, *flags, "--out", f"out/{output}"]) == 0
    paths = [path for path in Path("out").rglob("*") if path.is_file()]
    assert {"report.html", "placed.csv", "compared.csv"} < {path.name for path in paths}
    assert [
        (path.name, leaks) for path in paths if (leaks := SENTINEL_PATTERN.findall(read_text(path)))
    ] == []
    omitted = json.loads(Path("out/cluster/summary.json").read_bytes())["omitted"]
    assert {*headings, number_heading} <= set(omitted["withheld_columns"])
