"""Binding of corrections to their recordings, and rejection of invalid entries."""

import io
import json
import zipfile
from dataclasses import asdict, replace

import pytest

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.corrections import cluster_naming
from curvekin.analyses.corrections.resolution import resolve_corrections
from curvekin.analyses.diagnostics import UnknownSubject
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.screening.pipeline import run_screening
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction
from curvekin.cohort.diagnostics import reading as diagnostics
from tests.support.ramp_simulation import simulate_ramp
from tests.support.synthetic_data import make_three_cluster_table


def make_test(seed, mass):
    return simulate_ramp("lines", seed).breaths.assign(mass_kg=mass).to_csv(index=False)


MARCH, JUNE, ANN = make_test(1, 70), make_test(2, 76.5), make_test(3, 60)
BEN_CORRECTIONS = (
    Correction(CorrectionAction.SET_ATTRIBUTE, "ben", "mass_kg", "68.4"),
    Correction(CorrectionAction.MOVE_THRESHOLD, "ben", "vt1", "400"),
    Correction(CorrectionAction.SET_ATTRIBUTE, "ben", "exercise_end_s", "600"),
)


@pytest.fixture
def march(editor):
    editor.add_files({"march/ben.csv": MARCH, "march/ann.csv": ANN})
    assert editor.submit(*BEN_CORRECTIONS) == ()
    return editor


def get_corrected_values(editor, subject):
    screening = run_screening(editor.spec, editor.context).screenings[subject]
    return screening.person.mass, screening.thresholds["vt1"].time, screening.phase.end


@pytest.mark.parametrize(
    ("june_path", "march_name"), [("june/ben.csv", "ben (march)"), ("ben.csv", "ben (march)")]
)
def test_corrections_follow_a_recording_and_no_namesake_inherits_them(march, june_path, march_name):
    march.add_files({june_path: JUNE})
    assert get_corrected_values(march, march_name) == (68.4, 400, 600)
    assert sorted(march.get_attribute("mass_kg").values()) == ["60", "68.4", "76.5"]

    march.remove_file("march/ben.csv")
    mass, vt1, end = get_corrected_values(march, "ben")
    assert (mass, vt1 == 400, end == 600) == (76.5, False, False)
    assert diagnostics.InactiveCorrections(3) in load_cohort(march.spec, march.context).diagnostics

    march.update(removed_files=())
    assert get_corrected_values(march, march_name) == (68.4, 400, 600)


def test_files_with_identical_paths_are_distinct_recordings(editor):
    editor.add_files({"ben.csv": MARCH})
    editor.submit(BEN_CORRECTIONS[0])
    editor.add_files({"ben.csv": JUNE})
    editor.remove_file("ben.csv")
    assert editor.get_attribute("mass_kg") == {"ben": "76.5"}


def test_a_corrected_export_keeps_the_corrections_of_unchanged_subjects(editor):
    table = make_three_cluster_table(6)
    editor.add_files({"ward.csv": table.to_csv(index=False)})
    editor.submit(
        Correction(CorrectionAction.EXCLUDE, "s1"), Correction(CorrectionAction.EXCLUDE, "s2")
    )
    editor.remove_file("ward.csv")
    table.loc[table["subject"] == "s2", "lift"] += 1
    editor.add_files({"ward final.csv": table.to_csv(index=False, sep=";")})
    assert editor.spec.get_corrected_subjects(CorrectionAction.EXCLUDE) == {"s1"}


def test_a_correction_survives_joining_respelling_and_removal_of_its_first_file(editor):
    editor.add_files({"a.csv": "地区,time,x\n上海,0,1\n上海,1,2\n北京,0,3\n北京,1,5\n"})
    editor.submit(Correction(CorrectionAction.SET_ATTRIBUTE, "上海", "coast", "yes"))
    editor.add_files({"b.csv": "地区,time,y\n上海市,0,1\n上海市,1,2\n北京市,0,3\n北京市,1,5\n"})
    assert editor.get_attribute("coast") == {"上海市": "yes", "北京市": ""}
    editor.remove_file("a.csv")
    assert editor.get_attribute("coast") == {"上海市": "yes", "北京市": ""}


def test_overrides_for_a_new_subject_follow_its_recording(march):
    def set_new_subjects(files):
        march.update(newcomers=tuple(march.uploads.add(n, t.encode()) for n, t in files.items()))

    set_new_subjects({"june/cy.csv": JUNE})
    march.submit(Correction(CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE, "cy", "mass_kg", "80"))
    set_new_subjects({"june/cy.csv": JUNE, "july/cy.csv": make_test(4, 70)})
    assert march.spec.corrections[-1].subject == "cy (june)"


@pytest.mark.parametrize(
    ("action", "attribute", "text"),
    [
        (CorrectionAction.SET_ATTRIBUTE, "mass_kg", "700"),
        (CorrectionAction.SET_ATTRIBUTE, "mass_kg", "heavy"),
        (CorrectionAction.SET_ATTRIBUTE, "exercise_end_s", "5"),
        (CorrectionAction.SET_ATTRIBUTE, "exercise_end_s", "99999"),
        (CorrectionAction.SET_ATTRIBUTE, "exercise_start_s", "650"),
        (CorrectionAction.MOVE_THRESHOLD, "vt1", "700"),
    ],
)
def test_an_invalid_entry_is_explained_and_keeps_the_earlier_value(march, action, attribute, text):
    before = march.spec
    [cause] = march.submit(Correction(action, "ben", attribute, text))
    assert (type(cause), cause.given) == (diagnostics.InvalidAttributeValue, text)
    assert asdict(march.spec) == asdict(before)


def test_a_decimal_comma_is_accepted_and_a_blank_restores_the_files_value(march):
    march.submit(Correction(CorrectionAction.SET_ATTRIBUTE, "ben", "mass_kg", "68,5"))
    assert march.get_attribute("mass_kg")["ben"] == "68.5"
    march.submit(Correction(CorrectionAction.SET_ATTRIBUTE, "ben", "mass_kg", ""))
    assert march.get_attribute("mass_kg")["ben"] == "70"


def test_an_ambiguous_name_is_rejected(march):
    march.add_files({"june/ben.csv": JUNE})
    assert march.submit(Correction(CorrectionAction.REMOVE, "ben")) == (UnknownSubject("ben"),)


def test_resolution_is_idempotent_through_json(march):
    march.add_files({"june/ben.csv": JUNE})
    march.remove_file("march/ann.csv")
    parsed = AnalysisSpec.parse(json.loads(json.dumps(asdict(march.spec))))
    assert asdict(resolve_corrections(parsed, march.context)[0]) == asdict(march.spec)


@pytest.mark.parametrize("has_june", [False, True])
def test_version_1_corrections_bind_to_the_recording_that_first_had_the_name(editor, has_june):
    files = {"march/ben.csv": MARCH} | ({"june/ben.csv": JUNE} if has_june else {})
    uploads = tuple(editor.uploads.add(name, text.encode()) for name, text in files.items())
    editor.update(uploads=uploads, corrections=BEN_CORRECTIONS)
    editor.add_files({"july/ben.csv": ANN})
    assert get_corrected_values(editor, "ben (march)") == (68.4, 400, 600)


def test_version_1_corrections_of_a_removed_file_are_not_inherited(editor):
    files = {"march/ben.csv": MARCH, "march/ann.csv": ANN}
    uploads = tuple(editor.uploads.add(name, text.encode()) for name, text in files.items())
    editor.update(uploads=uploads, removed_files=uploads[:1], corrections=BEN_CORRECTIONS)
    editor.add_files({"june/ben.csv": JUNE})
    assert editor.get_attribute("mass_kg")["ben"] == "76.5"
    editor.update(removed_files=())
    assert editor.get_attribute("mass_kg")["ben (march)"] == "68.4"


def set_first_cluster_name(editor, table):
    editor.add_files({"may.csv": table.to_csv(index=False)})
    editor.update(settings=replace(editor.spec.settings, k=3))
    reference = cluster_naming.build_cluster_reference(
        run_clustering(editor.spec, editor.context), 0
    )
    editor.submit(Correction(CorrectionAction.NAME_CLUSTER, *reference, "High"))
    return reference[0]


@pytest.mark.parametrize("action", [CorrectionAction.EXCLUDE, CorrectionAction.REMOVE])
def test_a_cluster_keeps_its_name_without_its_most_typical_members(editor, action):
    typical = set_first_cluster_name(editor, make_three_cluster_table(15))
    for subject in (typical, "s0" if typical != "s0" else "s3"):
        editor.submit(Correction(action, subject))
        assert cluster_naming.get_custom_cluster_names(
            run_clustering(editor.spec, editor.context)
        ) == ["High", "", ""]


def test_a_cluster_keeps_its_name_when_its_members_are_renamed(editor):
    set_first_cluster_name(editor, make_three_cluster_table(15))
    editor.add_files(
        {"june.csv": make_three_cluster_table(15, seed=1).assign(visit="2").to_csv(index=False)}
    )
    editor.submit(
        *(Correction(CorrectionAction.REMOVE, f"s{number} (june)") for number in range(15))
    )
    clustering = run_clustering(editor.spec, editor.context)
    assert (clustering.member_names[0], cluster_naming.get_custom_cluster_names(clustering)) == (
        "s0 (may)",
        ["High", "", ""],
    )


def test_version_1_names_of_misdecoded_zip_members_still_apply(editor):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, text in {"Jörg.csv": MARCH, "Müller.csv": JUNE, "ann.csv": ANN}.items():
            writer.writestr(name, text)
    upload = editor.uploads.add("März.zip", archive.getvalue())
    editor.update(
        uploads=(upload,),
        removed_files=(replace(upload, name="März.zip/M\ufffdller.csv"),),
        corrections=(Correction(CorrectionAction.SET_ATTRIBUTE, "J”rg", "mass_kg", "68.4"),),
    )
    assert editor.get_attribute("mass_kg") == {"ann": "60", "Jörg": "68.4"}
