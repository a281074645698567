"""Member names in the encodings that zip programs write."""

import io
import struct
import zipfile
import zlib

import pytest

from curvekin.cohort.io.sources import unpack_uploads

DOS, UNIX = 0, 3


def make_unicode_path_field(raw_name, name):
    data = struct.pack("<BL", 1, zlib.crc32(raw_name)) + name.encode()
    return struct.pack("<HH", 0x7075, len(data)) + data


def read_names(extra_by_raw_name, system=DOS):
    """Write a zip with these header names and extra fields, and return the names that are read."""
    buffer, placeholders = io.BytesIO(), {}
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, (raw_name, extra) in enumerate(extra_by_raw_name.items()):
            info = zipfile.ZipInfo(str(index).rjust(len(raw_name), "x"))
            info.extra, info.create_system = extra, system
            archive.writestr(info, "time,hr\n")
            placeholders[info.filename.encode()] = raw_name
    content = buffer.getvalue()
    for placeholder, raw_name in placeholders.items():
        content = content.replace(placeholder, raw_name)
    return [file.name.removeprefix("a.zip/") for file in unpack_uploads([("a.zip", content)])]


@pytest.mark.parametrize("system", [DOS, UNIX])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp437", ["Müller.csv"]),
        ("cp437", ["Läufer/Jörg Weiß.csv", "Läufer/Käthe.csv", "plain.csv"]),
        ("cp850", ["Größe.csv", "Søren.csv"]),
        ("gbk", ["张三.csv", "李四.csv"]),
        ("big5", ["受試者/陳怡君.csv", "受試者/許功蓋.csv"]),
        ("utf-8", ["张三.csv", "Müller.csv"]),
    ],
)
def test_names_without_a_declared_encoding(encoding, names, system):
    assert read_names({name.encode(encoding): b"" for name in names}, system) == names


@pytest.mark.parametrize(
    ("name", "encoding", "system"), [("Özil.csv", "cp850", DOS), ("Müller.csv", "cp1252", UNIX)]
)
def test_the_creating_system_limits_the_encodings(name, encoding, system):
    assert read_names({name.encode(encoding): b""}, system) == [name]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("张三.csv", "gbk"), ("张三.csv", "ascii"), ("趙磊.csv", "big5"), ("Özil.csv", "cp437")],
)
def test_a_unicode_path_field_gives_the_name(name, encoding):
    raw_name = name.encode(encoding, "replace")
    members = {raw_name: make_unicode_path_field(raw_name, name), "受试者.csv".encode("gbk"): b""}
    assert read_names(members, UNIX) == [name, "受试者.csv"]


def test_a_unicode_path_field_of_another_name_is_ignored():
    extra = make_unicode_path_field(b"before.csv", "before.csv")
    assert read_names({"受试者.csv".encode("gbk"): extra}) == ["受试者.csv"]
