"""Readers of metabolic cart exports."""

import json

import numpy as np
import pytest

from curvekin.cohort.cpet.curves import get_body_masses
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.model import SECONDS_AXIS
from tests.support.cart_exports import (
    BREATHS,
    EXPORTS,
    format_minutes_seconds,
    join_rows,
    make_breeze_export,
    make_cortex_export,
    make_cosmed_rows,
    make_parvo_export,
    make_vyntus_export,
    make_zan_export,
)
from tests.support.input_files import (
    convert_to_csv,
    get_first_attributes,
    get_rejection,
    get_values,
    list_diagnostics,
    parse_cohort,
    parse_upload,
    to_tidy_csv,
)


@pytest.mark.parametrize("export_name", EXPORTS)
def test_all_formats_parse_to_the_same_cohort(export_name):
    expected_format, content, attributes = EXPORTS[export_name]
    merged = parse_upload({"test 1": content})
    cohort = merged.cohort
    assert [file.format for file in merged.files] == [expected_format]
    assert (cohort.subjects, cohort.time_axis, cohort.is_exercise_test) == (
        ("test 1",),
        SECONDS_AXIS,
        True,
    )
    table = np.column_stack([cohort.times, *map(cohort.get_values, ("vo2", "vco2", "ve", "hr"))])
    np.testing.assert_allclose(table, np.array(BREATHS)[:, :5])
    assert get_first_attributes(cohort) == {name: text for name, text in attributes.items() if text}
    assert all(
        isinstance(diagnostic, diagnostics.UnitInferred) for diagnostic in list_diagnostics(merged)
    )
    assert "Berg" not in to_tidy_csv(cohort)
    assert "1996" not in to_tidy_csv(cohort)
    assert convert_to_csv(to_tidy_csv(cohort)) == to_tidy_csv(cohort)


def test_mixed_formats_share_variable_names_and_units():
    cohort = parse_cohort({name: content for name, (_, content, _) in EXPORTS.items()})
    assert len(cohort.subjects) == len(EXPORTS)
    assert cohort.compute_subject_maxima("vo2").tolist() == [3000] * len(EXPORTS)
    assert set(cohort.variable_names) == {*"vo2 vo2_kg vco2 ve hr rer bf vt speed power".split()}


def test_channels_are_identified_by_unit():
    assert get_values(parse_cohort(make_vyntus_export()), "power") == [30, 90, 150, 210]
    assert get_values(parse_cohort(make_breeze_export()), "speed") == [8.04672] * 4
    assert get_values(parse_cohort(make_breeze_export()), "vt") == [1.5] * 4
    assert get_values(parse_cohort(make_parvo_export()), "bf") == [25] * 4
    assert (
        "power"
        not in parse_cohort(make_zan_export()).variable_names
        + parse_cohort(make_cortex_export()).variable_names
    )


def test_missing_mass_is_nan_unless_derivable():
    assert np.isnan(get_body_masses(parse_cohort(make_vyntus_export()))).all()
    assert get_body_masses(parse_cohort(make_breeze_export())).tolist() == [60]


def test_stpd_ventilation_without_btps_factor_is_dropped():
    merged = parse_upload(make_parvo_export(factor=""))
    assert "ve" not in merged.cohort.variable_names
    assert list_diagnostics(merged) == [diagnostics.NoBtpsFactor()]


def test_minutes_stored_as_hours_are_corrected():
    merged = parse_upload(
        make_breeze_export(lambda seconds: format_minutes_seconds(seconds * 5) + ":00")
    )
    assert merged.cohort.times.tolist() == [150, 450, 750, 1050]
    assert diagnostics.HoursParsedAsMinutes() in list_diagnostics(merged)


def test_empty_rows_and_trailing_missing_values_preserve_the_peak():
    rows = make_cosmed_rows(int)
    rows[3:5] = [[""] * 10, [120, *rows[4][1:]], [""] * 10]
    rows[-1][1:6] = [""] * 5
    cohort = parse_cohort(join_rows(rows))
    assert cohort.times.tolist() == [120, 150, 210]
    assert (get_values(cohort, "vo2"), get_values(cohort, "hr")) == (
        [1500, 3000, None],
        [120, 180, 150],
    )


def test_heart_rate_is_derived_from_rr_intervals():
    rows = [
        [subject, time, 600 - time, 1 + time / 100] for subject in (1, 2) for time in (-100, 0, 100)
    ]
    cohort = parse_cohort(join_rows([["ID", "time", "RR", "VO2"], *rows]))
    assert (cohort.subjects, cohort.is_exercise_test) == (("1", "2"), True)
    assert (get_values(cohort, "vo2")[:3], get_values(cohort, "hr")[1:3]) == (
        [0, 1000, 2000],
        [100, 120],
    )


def test_cart_headings_with_a_subject_column_preserve_subjects():
    rows = [[time, 20, 900 + time, subject] for subject in "ab" for time in (10, 100)]
    assert parse_cohort(join_rows([["t", "Rf", "VO2", "athlete"], *rows])).subjects == ("a", "b")


def test_malformed_breath_is_skipped_and_reported():
    merged = parse_upload(make_zan_export().replace(b",1350,", b",13#0,"))
    assert get_values(merged.cohort, "vo2") == [600, 3000, 1200]
    assert list_diagnostics(merged) == [diagnostics.SkippedRows(1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_zan_export([]), diagnostics.NoObservations()),
        (make_zan_export().replace(b",VO2", b",O2"), diagnostics.MissingChannel("VO2")),
        ("Tid\tV'O2\tHF\n0:10\t0\t60\n2:10\t0\t90\n", diagnostics.MissingChannel("VO2")),
        (make_cortex_export()[:-300], diagnostics.CorruptWorkbook()),
        (make_cortex_export().replace('"4"', '"999999999"'), diagnostics.TooManyCells(20_000_000)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_rejection_reports_its_cause(content, cause):
    assert get_rejection(content) == cause


def test_real_exports_match_their_reference_values(reference_directory):
    directory = reference_directory / "cpet"
    for name, expected in json.loads((directory / "expected.json").read_text()).items():
        cohort = parse_cohort((directory / name).read_bytes())
        assert len(cohort.times) == expected["n_rows"], name
        assert cohort.is_exercise_test == (expected["max_vo2_ml_min"] is not None), name
        if not cohort.is_exercise_test:
            continue
        actual = {
            "first_time_s": cohort.times[0],
            "last_time_s": cohort.times[-1],
            "body_mass_kg": cohort.get_numeric_attribute("mass_kg")[0],
            "first_vo2_ml_min": cohort.get_values("vo2")[0],
            "max_vo2_ml_min": cohort.compute_subject_maxima("vo2")[0],
            "max_hr": cohort.compute_subject_maxima("hr")[0]
            if "hr" in cohort.variable_names
            else np.nan,
            "first_ve_btps_l_min": cohort.get_values("ve")[0],
        }
        expected_values = {
            key: np.nan if expected[key] is None else expected[key] for key in actual
        }
        assert actual == pytest.approx(expected_values, abs=0.006, nan_ok=True), name
