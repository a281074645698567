"""Matching of roster rows to subjects, as files and rosters are added and removed."""

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics


def make_recording(seed, mass=""):
    return "time,vo2,mass\n" + "".join(f"{t},{900 + seed + t},{mass}\n" for t in range(0, 200, 10))


@pytest.mark.parametrize("field", ["uploads", "rosters"])
def test_a_row_stays_with_the_recording_that_it_matched(editor, field):
    editor.add_files({"march/ben.csv": make_recording(1), "march/ann.csv": make_recording(2)})
    editor.add_files({"roster.csv": "name,mass\nben,68.4\nann,60\ncy,81\n"}, field)
    editor.add_files({"june/ben.csv": make_recording(3, 76.5), "june/cy.csv": make_recording(4)})
    expected = {"ann": "60", "ben (june)": "76.5", "ben (march)": "68.4", "cy": "81"}
    assert editor.get_attribute("mass_kg") == expected

    editor.remove_file("march/ben.csv")
    assert editor.get_attribute("mass_kg")["ben"] == "76.5"
    assert diagnostics.RosterRowsOfRemovedFiles(1, ("ben",)) in editor.get_file_diagnostics()

    editor.add_files({"roster.csv": "name,mass\nben,77\n"}, "rosters")
    assert editor.get_attribute("mass_kg")["ben"] == "77"


def test_a_qualified_name_still_matches_after_its_namesake_is_removed(editor):
    editor.add_files({"march/ben.csv": make_recording(1), "june/ben.csv": make_recording(2)})
    editor.add_files({"list.csv": "name,mass\nben (march),68\nben (june),76\n"}, "rosters")
    editor.remove_file("march/ben.csv")
    assert editor.get_attribute("mass_kg") == {"ben": "76"}


def test_a_row_that_matches_two_subjects_is_reported_and_not_used(editor):
    files = {"march/ben.csv": 1, "june/ben.csv": 2, "ann.csv": 3}
    editor.add_files({name: make_recording(seed) for name, seed in files.items()})
    editor.add_files({"roster.csv": "name,mass\nben,68\nann,60\n"}, "rosters")
    assert editor.get_attribute("mass_kg") == {"ann": "60", "ben (june)": "", "ben (march)": ""}
    assert diagnostics.AmbiguousRosterRows(1, ("ben",)) in editor.get_file_diagnostics()


@pytest.mark.parametrize("is_single_batch", [False, True])
def test_a_roster_applies_to_the_files_of_its_directory(editor, is_single_batch):
    march, june = (
        {
            f"{month}/ben.csv": make_recording(mass),
            f"{month}/roster.csv": f"name,mass\nben,{mass}\nabsent,50\n",
        }
        for month, mass in (("march", 68), ("june", 76))
    )
    for files in [march | june] if is_single_batch else [march, june]:
        editor.add_files(files)
    assert editor.get_attribute("mass_kg") == {"ben (june)": "76", "ben (march)": "68"}


@pytest.mark.parametrize("first_field", ["uploads", "rosters"])
@pytest.mark.parametrize("second_field", ["uploads", "rosters"])
def test_an_edited_roster_of_the_same_name_replaces_the_old_one(editor, first_field, second_field):
    editor.add_files({"ann.csv": make_recording(1, 61), "ben.csv": make_recording(2, 70)})
    editor.add_files({"roster.csv": "name,mass,team\nann,6,A\nben,72,B\n"}, first_field)
    editor.add_files({"roster.csv": "name,mass\nann,\nben,73\n"}, second_field)
    assert editor.get_attribute("mass_kg") == {"ann": "61", "ben": "73"}
    assert editor.get_attribute("team") == {"ann": "", "ben": ""}
    assert diagnostics.RosterReplaced() in editor.get_file_diagnostics()


def test_an_edited_roster_does_not_replace_another_directorys(editor):
    files = {"men/al.csv": make_recording(1), "women/di.csv": make_recording(2)}
    files["men/roster.csv"] = "name,mass\nal,80\nbo,81\n"
    files["women/roster.csv"] = "name,mass,team\ndi,60,A\neva,61,B\n"
    editor.add_files(files)
    editor.add_files({"roster.csv": "name,mass\ndi,62\neva,61\n"}, "rosters")
    assert editor.get_attribute("mass_kg") == {"al": "80", "di": "62"}
    assert editor.get_attribute("team") == {"al": "", "di": ""}


def test_an_unusable_edit_leaves_the_old_roster_in_force(editor):
    editor.add_files({"ann.csv": make_recording(1)})
    editor.add_files({"roster.csv": "name,mass\nann,62\n"}, "rosters")
    editor.add_files({"roster.csv": "name,mass\nnobody,63\n"}, "rosters")
    assert editor.get_attribute("mass_kg") == {"ann": "62"}


@pytest.mark.parametrize(
    ("file_masses", "roster", "key"),
    [
        (("", "", ""), "p,athlete,mass\n1,2,61\n2,3,62\n3,1,63\n4,1,64\n", None),
        (("", "", ""), "p,athlete,mass\n1,2,61\n2,3,62\n3,1,63\n4,4,64\n5,4,65\n", "p"),
        ((61.2, 62, 63), "p,athlete,mass\n1,2,61\n2,3,62\n3,1,63\n", "p"),
        ((61.2, 62, 63), "row,athlete,mass\n1,3,63\n2,1,61\n3,2,62\n", "athlete"),
        (("", "", ""), "row,id,mass\n1,3,63\n2,1,61\n3,2,62\n", "id"),
        (("", "", ""), "athlete,test,mass\n1,3,63\n2,1,61\n3,2,62\n", "test"),
    ],
)
def test_the_key_column_is_selected_by_evidence_and_named(editor, file_masses, roster, key):
    masses = enumerate(file_masses, start=1)
    editor.add_files({f"0{number}.csv": make_recording(number, mass) for number, mass in masses})
    editor.add_files({"roster.csv": roster}, "rosters")
    assert editor.get_attribute("mass_kg") == {"01": "61", "02": "62", "03": "63"}
    assert editor.get_file_diagnostics().count(diagnostics.RosterKeySelected(key)) == bool(key)


def test_two_equally_likely_key_columns_are_rejected(editor):
    editor.add_files({f"{number}.csv": make_recording(number) for number in (1, 2)})
    editor.add_files({"roster.csv": "p,athlete,mass\n1,2,61\n2,1,62\n"}, "rosters")
    assert editor.get_attribute("mass_kg") == {"1": "", "2": ""}
    assert diagnostics.AmbiguousRosterKey("athlete", "p") in editor.get_file_diagnostics()


def test_real_runners_are_not_matched_on_a_numeric_athlete_column(editor, reference_directory):
    directory, names = reference_directory / "cpet", [str(number) for number in range(47, 53)]
    editor.add_files({name: (directory / "runners" / name).read_text("latin-1") for name in names})
    roster = (directory / "runners_roster.csv").read_text()
    editor.add_files({"roster.csv": roster.replace("overall_id", "athlete")}, "rosters")
    rows = [line.split(",") for line in roster.splitlines()]
    expected = {row[0]: float(row[2]) for row in rows if row[0] in names}
    assert {name: float(mass) for name, mass in editor.get_attribute("mass_kg").items()} == expected
