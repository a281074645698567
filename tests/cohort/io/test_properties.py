"""Property tests of the readers, on random dialects and randomly corrupted files."""

import csv
import io
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cart_exports import EXPORTS
from tests.support.input_files import (
    convert_to_csv,
    list_diagnostics,
    make_xlsx,
    make_zip,
    parse_cohort,
    parse_upload,
    to_tidy_csv,
)

NAMES = ["007", "7", "NA", "1e3", "Anna Berg", "O'Neil", "a,b", 'say "x"', "张三", "Jörg", "=1+1"]
# (heading, expected variable name, minimum, maximum)
VARIABLES = [("心率", "hr", 50, 150), ("Temp", "temp", 36, 40), ("glucose", "glucose", -5, 3000)]


def generate_observations(rng):
    subjects = rng.sample(NAMES, rng.randint(2, 5))
    times = sorted(rng.sample(range(200), rng.randint(3, 8)))
    variables = rng.sample(VARIABLES, rng.randint(1, 3))
    table = np.array(
        [
            [[round(rng.uniform(low, high), 2) for *_, low, high in variables] for _ in times]
            for _ in subjects
        ]
    )
    missing_mask = np.array([rng.random() < 0.3 for _ in range(table.size)]).reshape(table.shape)
    missing_mask[:, :2] = False
    return subjects, times, variables, np.where(missing_mask, np.nan, table)


def build_layout(layout, subjects, times, headings, table):
    subject_values = list(zip(subjects, table, strict=True))
    if layout == "long":
        rows = [
            [subject, t, *values[index]]
            for subject, values in subject_values
            for index, t in enumerate(times)
        ]
        return ["subject", "time", *headings], rows
    if layout == "pairs":
        rows = [
            [subject, time, heading, values[index, column_index]]
            for subject, values in subject_values
            for index, time in enumerate(times)
            for column_index, heading in enumerate(headings)
        ]
        return ["ID", "Time", "variable", "value"], rows
    if layout == "row per subject":
        names = [f"{heading}_{time}" for heading in headings for time in times]
        return ["编号", *names], [
            [subject, *values.T.ravel()] for subject, values in subject_values
        ]
    rows = [
        [subject, name, *values[:, index]]
        for subject, values in subject_values
        for index, name in enumerate(headings)
    ]
    return ["id", "指标", *times], rows


def serialize_random_dialect(rng, headings, rows):
    """Serialize a table with a random delimiter, decimal separator, encoding and decoration."""
    separator = rng.choice(",;\t|")
    decimal = rng.choice(".,")
    missing_marker = rng.choice(["", "NA", "-", "n/a", "#N/A", "NaN", "缺失"])
    rng.shuffle(rows)
    for _ in range(rng.randint(0, 2)):
        rows.insert(rng.randrange(len(rows)), rng.choice([[], [""] * len(headings)]))
    titles = rng.choice([[], [["Readings, March"]], [["Exported:", "2026-03-01"], []]])
    footnotes = rng.choice([[], [[], ["Note: taken at rest; seated."]]])

    def format_cell(value):
        if not isinstance(value, float):
            return value
        return missing_marker if np.isnan(value) else str(value).replace(".", decimal)

    lines = [[*map(format_cell, row)] for row in [*titles, headings, *rows, *footnotes]]
    if rng.random() < 0.2:
        return make_xlsx({"Sheet1": lines})
    text = io.StringIO()
    ending, quoting = rng.choice(["\n", "\r\n", "\r"]), rng.choice([csv.QUOTE_ALL, 0, 0])
    padding = [""] * rng.choice([0, 0, 1])
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(line + padding if line else [] for line in lines)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("layout", ["long", "pairs", "row per subject", "row per variable"])
@given(seed=st.integers(0, 2**32))
def test_observations_survive_any_common_dialect(layout, seed):
    rng = random.Random(seed)
    subjects, times, variables, table = generate_observations(rng)
    headings, names, *_ = zip(*variables, strict=True)
    merged = parse_upload(
        serialize_random_dialect(rng, *build_layout(layout, subjects, times, headings, table))
    )
    assert list_diagnostics(merged) == []
    cohort = merged.cohort
    assert (set(cohort.subjects), set(cohort.variable_names)) == (set(subjects), set(names))
    assert cohort.times.tolist() == times * len(subjects)
    order = [subjects.index(subject) for subject in cohort.subjects]
    for column_index, name in enumerate(names):
        np.testing.assert_array_equal(
            cohort.get_values(name), table[order, :, column_index].ravel()
        )
    assert convert_to_csv(to_tidy_csv(cohort)) == to_tidy_csv(cohort)


LONG_TABLE = "id,time,hr,temp,sex\n" + "".join(
    f"{subject},2026-01-{day} 08:00,{50 + day},36.{day},f\n"
    for subject in "ab"
    for day in range(13, 19)
)
SAMPLES = [
    *(content for _, content, _ in EXPORTS.values()),
    LONG_TABLE,
    LONG_TABLE.encode("utf-16"),
    make_zip({"a.csv": LONG_TABLE}),
    "id;variable;13:00;13:05;13:10\na;hr;60;61;62\na;temp;36,5;;37\nb;hr;70;71;72\n",
    "id,time,variable,value,unit\na,1,hr,60,bpm\na,1,x,5,g\na,2,hr,61,bpm\nb,1,x,6,g\n",
    "指标：产量(吨)\n地区,2021年,2020年,2019年\n甲,3,2,1\n乙,6,5,4\n注：估计。\n",
    "date,time,p1,p2,p3\n30.01.2026,23:00,1,2,3\n31.01.2026,01:00,4,5,6\n",
]
CORRUPTION_TOKENS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t ,;":-.e9'),
    b"1e999",
    b"9" * 400,
    b"\n\n",
    b"",
]


def corrupt_content(rng, content):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.choice([1, 1, 3, 10])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 5, 40, len(content)])
        copied = bytes(content[rng.randrange(start + 1) :][:30])
        content[start:end] = rng.choice([*CORRUPTION_TOKENS, copied, rng.randbytes(3)])
    return bytes(content)


@settings(max_examples=200)
@given(seed=st.integers(0, 2**32))
def test_corrupt_file_gives_a_valid_cohort_or_a_diagnostic(seed):
    rng = random.Random(seed)
    merged = parse_upload(corrupt_content(rng, rng.choice(SAMPLES)))
    cohort = merged.cohort
    if cohort is None:
        assert list_diagnostics(merged)
        return
    assert np.isfinite(cohort.times).all()
    assert not np.isinf(cohort.values).any()
    assert (
        np.lexsort((cohort.times, cohort.subject_indices)) == np.arange(len(cohort.times))
    ).all()
    assert len(set(cohort.subjects)) == len(cohort.subjects) == len(cohort.attributes)
    assert to_tidy_csv(cohort)


@given(
    line=st.integers(1, 12),
    column_index=st.integers(0, 3),
    replacement=st.sampled_from(["", ",,", ',"']),
)
def test_missing_or_extra_delimiter_is_always_reported(line, column_index, replacement):
    lines = LONG_TABLE.splitlines()
    cells = lines[line].split(",")
    lines[line] = (
        ",".join(cells[: column_index + 1]) + replacement + ",".join(cells[column_index + 1 :])
    )
    assert parse_cohort(LONG_TABLE).values.shape == (12, 2)
    assert list_diagnostics(parse_upload("\n".join(lines)))
