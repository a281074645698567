"""Writes tables and the pseudonym key atomically, without overwriting an input or another key."""

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from curvekin.analyses.diagnostics import WouldOverwrite
from curvekin.analyses.export_diagnostics import KeyInExportDirectory, WouldLoseKey
from curvekin.cohort.errors import InputError
from curvekin.reporting.export.diagnostics import UnsupportedExtension
from curvekin.reporting.export.omissions import Omissions
from curvekin.reporting.export.registry import Exporter
from curvekin.reporting.export.serialization import encode_csv

_CSV_EXTENSIONS = (".csv", ".txt")
_TABLE_EXTENSIONS = (*_CSV_EXTENSIONS, ".tsv", ".xlsx")


@dataclass(frozen=True)
class WrittenFiles:
    """The outputs that were written, what they omit, and the saved analysis's path, if any."""

    paths: tuple[Path, ...]
    omissions: Omissions
    saved_path: Path | None = None


@dataclass(frozen=True)
class OutputWriter:
    """Writes outputs that must not replace `input_paths`, and the pseudonym key to `key_path`."""

    input_paths: frozenset[Path]
    key_path: Path | None = None

    def check_paths(self, paths: Iterable[Path]) -> None:
        """Raise `InputError` if `paths`, the key and the inputs are not all distinct."""
        output_paths = {path.resolve() for path in paths}
        if self.key_path:
            if self.key_path.resolve() in output_paths:
                raise InputError(KeyInExportDirectory(str(self.key_path)))
            output_paths.add(self.key_path.resolve())
        if conflicts := self.input_paths & output_paths:
            raise InputError(WouldOverwrite(str(min(conflicts))))
        if self.key_path:
            _check_extension(self.key_path, _CSV_EXTENSIONS)

    def check_table_path(self, path: Path) -> None:
        """Raise `InputError` if a table cannot be written to `path`."""
        _check_extension(path, _TABLE_EXTENSIONS)
        self.check_paths([path])

    def write_files(self, files: Mapping[Path, bytes], exporter: Exporter) -> None:
        """Write the key and `files`, or nothing if a check fails."""
        self.check_paths(files)
        for path, content in {**self._prepare_key_file(exporter), **files}.items():
            _write_atomically(path, content)

    def _prepare_key_file(self, exporter: Exporter) -> dict[Path, bytes]:
        """Refuse to drop an existing key's entries, since their pseudonyms may have been shared."""
        if (path := self.key_path) is None:
            return {}
        content = exporter.encode_key()
        existing_entries = _parse_key_entries(path.read_bytes() if path.is_file() else b"")
        new_entries = _parse_key_entries(content)
        if existing_entries > new_entries:
            return {}
        if existing_entries - new_entries:
            raise InputError(WouldLoseKey(str(path)))
        return {path: content}


def encode_table(path: Path, sheet_name: str, table: pd.DataFrame, notes: Sequence[str]) -> bytes:
    """Encode `table` in the format of the path's extension. Only a workbook includes `notes`."""
    if path.suffix.lower() == ".xlsx":
        from curvekin.reporting.export.excel import build_table_workbook

        return build_table_workbook(sheet_name, table, notes)
    return encode_csv(table, separator="\t" if path.suffix.lower() == ".tsv" else ",")


def _check_extension(path: Path, extensions: tuple[str, ...]) -> None:
    """Accept a path without an extension too, such as /dev/stdout, which is written as CSV."""
    if path.suffix and path.suffix.lower() not in extensions:
        raise InputError(UnsupportedExtension(str(path), extensions))


def _parse_key_entries(key_content: bytes) -> set[tuple[str, ...]]:
    """Return the (pseudonym, name) pairs. The header is included, so only a key matches a key."""
    text = key_content.decode("utf-8-sig", errors="replace").replace("\0", "")
    try:
        return {tuple(row[:2]) for row in csv.reader(io.StringIO(text, newline=""))}
    except csv.Error:
        return {(text,)}


def _write_atomically(path: Path, content: bytes) -> None:
    """Write through a temporary file and a rename. A device or a pipe is written directly."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as temporary_directory:
        temporary_path = Path(temporary_directory) / path.name
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
