"""Reading of rosters, and matching of their rows to subjects."""

import pytest

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.roster.table import join_roster, read_roster
from curvekin.reporting.i18n.formatting import format_message
from tests.support.input_files import make_xlsx, parse_cohort

COHORT = parse_cohort(
    "id,time,vo2,mass\n01,0,500,50\n01,99,900,50\n02,0,600,70\n02,99,900,70\nAnn,0,400,"
)


def apply_roster(content, cohort=COHORT):
    content = content.encode() if isinstance(content, str) else content
    cohort, notices = join_roster(cohort, read_roster(content, ReadOptions()))
    assert all(map(format_message, notices))
    return cohort.attributes.to_dict("list"), notices


@pytest.mark.parametrize(
    "content",
    [
        "p,Gender,Weight,team\n1,F,80.5,A\n2,m,,NA\nAnn,f,60,B\n",
        "Squad list\nTeam;Geschlecht;Proband;Gewicht [kg]\nB;W;Ann;60\nA;W;1;80,5\n;M;2;-\n",
        make_xlsx(
            {
                "A": [
                    ["编号", "性别", "体重", "team"],
                    [1, "女", 80.5, "A"],
                    [2, "男"],
                    ["Ann", "女", 60, "B"],
                ]
            }
        ),
    ],
    ids=["plain", "German", "workbook"],
)
def test_roster_adds_and_overwrites_attributes(content):
    attributes, notices = apply_roster(content)
    assert {name.casefold(): texts for name, texts in attributes.items()} == {
        "mass_kg": ["80.5", "70", "60"],
        "sex": ["female", "male", "female"],
        "team": ["A", "", "B"],
    }
    assert notices == ()


@pytest.mark.parametrize(
    "mass", ["weight (lb)\n01,220.462", "Weight (pounds)\n01,220.462", "体重(斤)\n01,200"]
)
def test_other_units_become_kilograms(mass):
    assert apply_roster(f"id,{mass}\n")[0]["mass_kg"][0] == "100"


def test_mass_in_an_unknown_unit_is_not_parsed_as_kilograms():
    attributes, notices = apply_roster("id,weight (stone)\n01,11\n")
    assert attributes["mass_kg"][0] == "50"
    assert diagnostics.UnknownUnit("weight (stone)") in notices
    table = parse_cohort("id,time,vo2,weight (stone)\n01,0,500,11\n01,99,900,11\n")
    assert "mass_kg" not in table.attributes


def test_unmatched_rows_and_subjects_are_reported():
    assert apply_roster("id,age\n1,20\n9,30\n")[1] == (
        diagnostics.UnmatchedRosterRows(1, ("9",)),
        diagnostics.NotInRoster(2, ("02", "Ann")),
    )


def test_a_number_that_two_subjects_share_matches_neither():
    cohort = parse_cohort("id,1,2\n01,5,6\n001,5,7\nb,5,8\n")
    assert apply_roster("id,age\n1,20\nb,30\n", cohort)[0] == {"age": ["", "", "30"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,age\nx,20\n", diagnostics.NoRosterMatches("01")),
        ("id,age\nAnn,20\nAnn,21\n", diagnostics.DuplicateSubject("Ann")),
    ],
)
def test_rejection_reports_its_cause(content, cause):
    with pytest.raises(InputError) as raised:
        apply_roster(content)
    assert raised.value.cause == cause


def test_the_runners_roster(reference_directory):
    directory = reference_directory / "cpet"
    runners = parse_cohort(
        {path.name: path.read_bytes() for path in (directory / "runners").iterdir()}
    )
    attributes, notices = apply_roster((directory / "runners_roster.csv").read_bytes(), runners)
    assert attributes["mass_kg"][:2] == ["60.1", "60.7"]
    assert notices == ()
