"""File collection from directories and zips, and input size limits."""

import pytest

from curvekin.cohort import limits
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io import sources
from curvekin.cohort.io.sources import collect_files, unpack_uploads
from tests.support.input_files import get_rejection, make_zip, parse_cohort, parse_upload

TABLE = "time,hr\n1,60\n2,61\n"


def test_directory_listing_excludes_system_files(tmp_path):
    for name in ("ward/a.csv", "ward/may/b.csv", "ward/.DS_Store", "ward/~$a.xlsx", "c.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(TABLE)
    files = collect_files([tmp_path / "ward", tmp_path / "c.csv"])
    assert [name for name, _ in files] == ["ward/a.csv", "ward/may/b.csv", "c.csv"]


def test_missing_path_is_reported(tmp_path):
    with pytest.raises(InputError) as raised:
        collect_files([tmp_path / "gone.csv"])
    assert raised.value.cause == diagnostics.FileRejected(
        str(tmp_path / "gone.csv"), diagnostics.CannotOpenFile()
    )


def test_zip_extraction_excludes_system_files():
    members = {"x/a.csv": TABLE, "x\\b.csv": TABLE, "./c.csv": TABLE, "__MACOSX/x/._a.csv": "?"}
    assert parse_cohort({"all.zip": make_zip(members)}).subjects == ("a", "b", "c")


def test_names_in_a_zip_from_chinese_windows():
    name = "受试者张三的心率.csv".encode("gbk")
    content = make_zip({"x" * len(name): TABLE}).replace(b"x" * len(name), name)
    assert parse_cohort({"all.zip": content}).subjects == ("受试者张三的心率",)


def test_corrupt_member_does_not_affect_other_members():
    content = bytearray(make_zip({"a.csv": TABLE, "b.csv": TABLE}))
    content[40] ^= 0xFF
    merged = parse_upload({"all.zip": bytes(content)})
    assert [file.diagnostics for file in merged.files] == [(diagnostics.CorruptArchive(),), ()]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_zip({}), diagnostics.EmptyFile()),
        (make_zip({"a.csv": TABLE})[:-30], diagnostics.CorruptArchive()),
        (make_zip({"inner.zip": make_zip({"a.csv": TABLE})}), diagnostics.NestedArchive()),
    ],
    ids=["empty", "truncated", "nested"],
)
def test_invalid_zip_reports_its_cause(content, cause):
    assert get_rejection({"all.zip": content}) == cause


def test_limits_apply_to_the_total_across_archives(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1500)
    monkeypatch.setattr(sources, "MAX_FILES", 3)
    large, many = make_zip({"a": "0" * 1000}), make_zip(dict.fromkeys("abc", "0"))
    files = unpack_uploads([("1.zip", large), ("2.zip", large), ("3.zip", many)])
    assert [type(file.content) for file in files] == [
        bytes,
        diagnostics.InputTooLarge,
        diagnostics.TooManyFiles,
    ]


def test_member_larger_than_its_declared_size_is_rejected():
    content = make_zip({"a.csv": "0" * 1_000_000})
    falsified = content.replace((1_000_000).to_bytes(4, "little"), (10).to_bytes(4, "little"))
    assert [file.content for file in unpack_uploads([("a.zip", falsified)])] == [
        diagnostics.CorruptArchive()
    ]


def test_tables_beyond_the_limits_are_rejected(monkeypatch):
    assert get_rejection("id" + ",1" * 200_000 + "\na,1") == diagnostics.TooManyColumns(
        limits.MAX_COLUMNS
    )
    sparse = "time" + ",x" * 2000 + "\n" + "1,2\n" * 200_000
    assert get_rejection(sparse) == diagnostics.TooManyCells(limits.MAX_CELLS)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    assert get_rejection(TABLE + "3,62\n" * 100) == diagnostics.TooManyRows(100)


def test_a_day_of_vitals_for_a_hundred_people_is_within_the_limits():
    seconds, subject_count, variable_count = 86_400, 100, 4
    assert seconds * subject_count * variable_count <= limits.MAX_ROWS  # as `variable,value` pairs
    assert seconds * subject_count * variable_count * 4 <= limits.MAX_CELLS
    assert seconds + 2 <= limits.MAX_COLUMNS
