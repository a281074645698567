"""Loading of a cohort: rosters, attribute overrides, removals, filters and quality flags."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses.loading.pipeline import load_cohort, load_files
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.preprocessing.quality import collect_subject_flags
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction, Upload
from curvekin.cohort.diagnostics import preprocessing as preprocessing_diagnostics
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import MASS_ATTRIBUTE
from curvekin.reporting.export.serialization import encode_csv
from curvekin.reporting.export.templates import build_data_template, build_roster_template
from tests.support.input_files import make_xlsx
from tests.support.synthetic_data import make_long_table, make_three_cluster_table

SECONDS = np.arange(0, 300, 5)
ROSTER = "p,sex,weight,team\n1,f,50,red\n2,m,80,red\n3,m,70,blue\n9,f,60,blue\n"


@pytest.fixture
def squad(tmp_path):
    """Directory of three exercise tests without a body mass."""
    for number in (1, 2, 3):
        test = pd.DataFrame({"time": SECONDS, "vo2": 900 + number + 8 * SECONDS})
        test.to_csv(tmp_path / f"0{number}.csv", index=False)
    return tmp_path


def make_override(subject, value, attribute=MASS_ATTRIBUTE):
    return Correction(CorrectionAction.SET_ATTRIBUTE, subject, attribute, value)


def test_a_roster_among_the_tests_is_joined_and_unmatched_rows_are_reported(make_analysis, squad):
    (squad / "who.csv").write_text(ROSTER)
    loaded = load_cohort(*make_analysis(squad))
    assert loaded.cohort.attributes[MASS_ATTRIBUTE].tolist() == ["50", "80", "70"]
    assert [diagnostic.fact for diagnostic in loaded.diagnostics] == [
        diagnostics.UnmatchedRosterRows(1, ("9",))
    ]


def test_a_roster_is_found_on_a_sheet_beside_the_data(make_analysis, tmp_path):
    sheets = {
        "data": [
            ["id", "time", "hr"],
            *([subject, time, 60 + time] for subject in "ab" for time in (1, 2)),
        ],
        "people": [["id", "team"], ["a", "red"], ["b", "blue"]],
    }
    (tmp_path / "book.xlsx").write_bytes(make_xlsx(sheets))
    assert load_cohort(*make_analysis(tmp_path)).cohort.attributes["team"].tolist() == [
        "red",
        "blue",
    ]


def test_a_recording_with_unknown_headings_is_not_read_as_a_roster(make_analysis, squad):
    (squad / "odd.csv").write_text("Aika,Happi,weight\n1,500,70\n2,600,70\n3,700,70\n")
    (diagnostic,) = load_cohort(*make_analysis(squad)).diagnostics
    assert isinstance(diagnostic.fact, diagnostics.NoTimeColumn)


def test_a_roster_without_matches_is_rejected_and_changes_nothing(make_analysis, squad):
    (squad / "who.csv").write_text("name,weight\nAnn,50\nBo,60\n")
    loaded = load_cohort(*make_analysis(squad))
    assert [diagnostic.fact for diagnostic in loaded.diagnostics] == [
        diagnostics.NoRosterMatches("01")
    ]
    assert MASS_ATTRIBUTE not in loaded.cohort.attributes


def test_the_real_runners_take_their_rosters_masses(make_analysis, reference_directory):
    roster = reference_directory / "cpet" / "runners_roster.csv"
    loaded = load_cohort(*make_analysis([reference_directory / "cpet" / "runners", roster]))
    assert loaded.cohort.get_numeric_attribute(MASS_ATTRIBUTE).tolist() == list(
        pd.read_csv(roster)["bodymass"]
    )
    assert loaded.diagnostics == ()


def test_overrides_take_precedence_unless_empty_or_invalid(make_analysis, squad):
    (squad / "who.csv").write_text(ROSTER)
    overrides = [
        make_override("01", "55,5"),
        make_override("02", "1"),
        make_override("02", ""),
        make_override("03", "heavy"),
    ]
    merged = load_files(*make_analysis(squad, [*overrides, make_override("03", "W", "sex")]))
    assert merged.cohort.attributes[MASS_ATTRIBUTE].tolist() == ["55.5", "80", "70"]
    assert merged.cohort.attributes["sex"].tolist() == ["female", "male", "female"]
    assert [(diagnostic.subject, diagnostic.given) for diagnostic in merged.diagnostics] == [
        ("03", "heavy")
    ]


def test_a_file_without_gas_data_does_not_disable_mass_checks(make_analysis, squad):
    pd.DataFrame({"time (s)": SECONDS, "hr": 90 + SECONDS / 5}).to_csv(squad / "strap.csv")
    masses = [make_override("01", "50"), make_override("02", "80"), make_override("03", "300")]
    preprocessed = preprocess_cohort(*make_analysis(squad, masses))
    assert preprocessing_diagnostics.NormalizedByMass() in preprocessed.diagnostics
    assert [fault.subject for fault in preprocessed.faults] == ["03"]
    assert (
        preprocessing_diagnostics.MassMissing(1, ("03",))
        in preprocess_cohort(*make_analysis(squad, masses[:2])).diagnostics
    )


@pytest.mark.parametrize(
    ("only", "subjects"),
    [
        (["Sex=Male"], ("02", "03")),
        (["team=red", "team=blue", "sex=female"], ("01",)),
        (["mass_kg>=60", "mass_kg<=70"], ("03",)),
    ],
)
def test_filters(make_analysis, squad, only, subjects):
    (squad / "who.csv").write_text(ROSTER)
    loaded = load_cohort(*make_analysis(squad, only=only))
    assert loaded.cohort.subjects == subjects
    assert diagnostics.SubjectsFilteredOut(3 - len(subjects), 3) in loaded.diagnostics


@pytest.mark.parametrize(
    ("only", "cause"),
    [
        ("shoe=44", diagnostics.UnknownFilter),
        ("mass_kg>=big", diagnostics.UnknownFilter),
        ("team=green", diagnostics.NoSubjectsRemaining),
        ("team", diagnostics.InvalidAssignment),
    ],
)
def test_an_invalid_or_unmatched_filter_raises_its_cause(make_analysis, squad, only, cause):
    (squad / "who.csv").write_text(ROSTER)
    with pytest.raises(InputError) as raised:
        load_cohort(*make_analysis(squad, only=[only]))
    assert isinstance(raised.value.cause, cause)


def test_one_member_of_a_zip_and_one_subject_can_be_removed(make_analysis, squad):
    with zipfile.ZipFile(squad / "all.zip", "w") as archive:
        for path in squad.glob("*.csv"):
            archive.write(path, path.name)
    spec, context = make_analysis(squad / "all.zip", [Correction(CorrectionAction.REMOVE, "03")])
    assert load_cohort(spec, context).cohort.subjects == ("01", "02")
    reduced_spec = replace(spec, removed_files=(Upload("all.zip/01.csv", spec.uploads[0].digest),))
    assert load_cohort(reduced_spec, context).cohort.subjects == ("02",)


def test_flags_are_collected_per_subject(make_analysis):
    table = make_long_table(hr=60.0 + np.arange(30).reshape(3, 10), spo2=np.full((3, 10), 97.0))
    table.loc[[0, 1], "hr"], table.loc[11, "time"], table.loc[20:, "spo2"] = 0, 0, np.nan
    table = pd.concat([table, table[2:].assign(subject=lambda rows: rows["subject"] + "x")[:18]])
    spec, context = make_analysis(table)
    raw_cohort, preprocessed = load_cohort(spec, context).cohort, preprocess_cohort(spec, context)
    assert collect_subject_flags(raw_cohort, preprocessed, spec, context) == {
        "s0": [preprocessing_diagnostics.SubjectImplausibleValues(2, ("hr",))],
        "s1": [preprocessing_diagnostics.SubjectDuplicateTimes(1)],
        "s1x": [preprocessing_diagnostics.SubjectDuplicateTimes(1)],
        "s2": [preprocessing_diagnostics.SubjectVariablesMissing(("spo2",))],
    }


def test_the_data_template_loads_without_diagnostics(make_analysis, tmp_path):
    (tmp_path / "template.csv").write_bytes(encode_csv(build_data_template()))
    loaded = load_cohort(*make_analysis(tmp_path))
    assert (loaded.cohort.variable_names, loaded.cohort.time_axis.unit) == (
        ("hr", "spo2", "temp"),
        "min",
    )
    assert loaded.diagnostics == ()


@pytest.mark.parametrize("ages", [["", "", ""], ["30", "", ""], ["30", "31", "32"]])
def test_the_roster_template_loads_as_a_roster(make_analysis, squad, ages):
    template = build_roster_template(load_cohort(*make_analysis(squad)).cohort)
    roster = template.assign(mass_kg=[50, 60, 70], age=ages, height=[160, 170, 180])
    (squad / "roster.csv").write_bytes(encode_csv(roster))
    loaded = load_cohort(*make_analysis(squad))
    assert (loaded.cohort.attributes[MASS_ATTRIBUTE].tolist(), loaded.diagnostics) == (
        ["50", "60", "70"],
        (),
    )


@pytest.mark.parametrize(
    "invalid_fields",
    [
        {"rosters": [{"name": "a", "digest": "../secret"}]},
        {"removed_files": 3},
        {"newcomers": [{"name": "a", "digest": "../secret"}]},
        {"corrections": [{"action": "type_in", "subject": "a", "attribute": "", "value": 1}]},
    ],
)
def test_an_invalid_spec_is_rejected(invalid_fields):
    with pytest.raises(InputError):
        AnalysisSpec.parse(
            {"uploads": [], "example": None, "corrections": [], "settings": {}} | invalid_fields
        )


def test_earlier_output_in_an_uploaded_directory_is_skipped(make_analysis, tmp_path):
    (output_directory := tmp_path / "study" / "out").mkdir(parents=True)
    make_three_cluster_table(6).to_csv(output_directory.parent / "data.csv", index=False)
    make_three_cluster_table(9).to_csv(output_directory / "scores.csv", index=False)
    (output_directory / "summary.json").write_text('{"structure": "none", "files": ["scores.csv"]}')
    assert len(load_cohort(*make_analysis(output_directory.parent)).cohort.subjects) == 6
