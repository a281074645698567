"""Writes a clustering's output directory: keeps edited files, and deletes stale outputs.

`summary.json` lists each output with its checksum, which identifies it in a later run.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from curvekin.analyses import export_diagnostics
from curvekin.analyses.archive.serialization import ARCHIVE_SUFFIX
from curvekin.api.output_files import OutputWriter
from curvekin.cohort.errors import N_, InputError
from curvekin.cohort.io.output_detection import SUMMARY_FILE_NAME, parse_output_names
from curvekin.cohort.io.sources import is_system_file
from curvekin.reporting.export.registry import SAVED_ANALYSIS_FILENAME, Exporter
from curvekin.reporting.i18n.punctuation import join_items
from curvekin.server.errors import RequestRejectedError

_CHECKSUMS_KEY = "sha256"
# A run writes all its files within this time before its summary.
_MAX_WRITE_SECONDS = 60
_OVERWRITE_MESSAGE = N_(
    "Nothing was written, because these files would be overwritten and are not unedited results of "
    "an earlier run: {paths}. Move or rename them, or give --out another directory."
)


def check_output_directory(
    writer: OutputWriter,
    directory: Path,
    *,
    has_report: bool,
    is_pseudonymized: bool,
    has_prediction: bool,
    has_comparison: bool,
) -> None:
    """Check the outputs that do not depend on the data, which is possible before any analysis."""
    writer.check_paths([directory / SAVED_ANALYSIS_FILENAME] if has_report else [])
    if writer.key_path and writer.key_path.resolve().is_relative_to(directory.resolve()):
        raise InputError(export_diagnostics.KeyInExportDirectory(str(writer.key_path)))
    is_written = {
        "groups.csv": True,
        SUMMARY_FILE_NAME: True,
        "group_summary.csv": has_report,
        "group_curves.csv": has_report,
        "report.html": has_report,
        "results.xlsx": has_report,
        SAVED_ANALYSIS_FILENAME: has_report and not is_pseudonymized,
        "placed.csv": has_prediction,
        "compared.csv": has_comparison,
    }
    _check_overwrite(directory, filter(is_written.get, is_written))


def write_output_directory(
    writer: OutputWriter,
    directory: Path,
    contents: Mapping[str, bytes],
    saved_analysis: bytes | None,
    exporter: Exporter,
) -> Path | None:
    """Write `contents` by file name, and return the path of the saved analysis if it was written.

    A saved analysis holds real names. With pseudonyms it is written beside the key, or not at all.
    """
    saved_path: Path | None = directory / SAVED_ANALYSIS_FILENAME
    if exporter.is_pseudonymized:
        _check_no_other_files(directory, contents)
        saved_path = writer.key_path and writer.key_path.with_suffix(ARCHIVE_SUFFIX)
    files = {saved_path: saved_analysis} if saved_path and saved_analysis else {}
    if writer.key_path and not writer.key_path.exists() and any(map(Path.exists, files)):
        raise InputError(export_diagnostics.WouldLoseKey(str(saved_path)))
    files |= {directory / name: content for name, content in contents.items()}
    stale_paths = [
        path
        for path in _find_deletable_outputs(directory) - files.keys()
        if path.resolve() not in writer.input_paths
    ]
    _check_overwrite(directory, (path.name for path in files if path.parent == directory))
    writer.write_files(_add_checksums(directory, files), exporter)
    for path in stale_paths:
        path.unlink()
    return saved_path if saved_analysis else None


def find_previous_outputs(directory: Path) -> set[Path]:
    """Return the files in `directory` that the summary of an earlier run lists."""
    try:
        output_names = parse_output_names((directory / SUMMARY_FILE_NAME).read_bytes())
    except OSError:
        return set()
    return {path for path in directory.iterdir() if path.name in output_names and path.is_file()}


def _find_deletable_outputs(directory: Path) -> set[Path]:
    """Return the previous outputs that are unmodified, and no newer than their summary."""
    return {
        path
        for path in find_previous_outputs(directory) & _find_unmodified_outputs(directory)
        if path.stat().st_mtime_ns <= (directory / SUMMARY_FILE_NAME).stat().st_mtime_ns
    }


def _find_unmodified_outputs(directory: Path) -> set[Path]:
    """Return the files in `directory` whose content is what an earlier run wrote."""
    if not (previous_outputs := find_previous_outputs(directory)):
        return set()
    summary_path = directory / SUMMARY_FILE_NAME
    summary = json.loads(summary_path.read_bytes())
    checksums = summary.pop(_CHECKSUMS_KEY, None)
    if not isinstance(checksums, dict):
        # An older summary has no checksums, so modification times are the only evidence.
        summary_time = summary_path.stat().st_mtime
        return {
            path
            for path in (*previous_outputs, directory / SAVED_ANALYSIS_FILENAME)
            if path.is_file() and 0 <= summary_time - path.stat().st_mtime <= _MAX_WRITE_SECONDS
        }

    def read_content(path: Path) -> bytes:
        return _encode_summary(summary) if path == summary_path else path.read_bytes()

    return {
        path
        for path in directory.iterdir()
        if path.name in checksums
        and path.is_file()
        and _compute_checksum(read_content(path)) == checksums[path.name]
    }


def _check_overwrite(directory: Path, names: Iterable[str]) -> None:
    """Raise `RequestRejectedError` if one of `names` is a file that a user wrote or edited."""
    existing_paths = {path for name in names if (path := directory / name).is_file()}
    if conflicts := existing_paths - _find_unmodified_outputs(directory):
        raise RequestRejectedError(
            _OVERWRITE_MESSAGE, {"paths": join_items(map(str, sorted(conflicts)))}
        )


def _check_no_other_files(directory: Path, output_names: Iterable[str]) -> None:
    """Raise `InputError` for other files, which would be shared with the pseudonymized ones."""
    existing_names = {path.name for path in directory.glob("*") if not is_system_file(path.name)}
    if other_names := existing_names.difference(output_names):
        raise InputError(export_diagnostics.DirectoryNotEmpty(str(directory), min(other_names)))


def _add_checksums(directory: Path, files: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Add the checksums to the summary. Its own is that of its content without the checksums."""
    contents = {path.name: data for path, data in files.items() if path.parent == directory}
    saved_path = directory / SAVED_ANALYSIS_FILENAME
    if saved_path not in files and saved_path in _find_unmodified_outputs(directory):
        # A run without a report leaves the earlier saved analysis in the directory.
        contents[SAVED_ANALYSIS_FILENAME] = saved_path.read_bytes()
    summary = json.loads(contents[SUMMARY_FILE_NAME])
    contents[SUMMARY_FILE_NAME] = _encode_summary(summary)
    summary[_CHECKSUMS_KEY] = {name: _compute_checksum(contents[name]) for name in sorted(contents)}
    return {**files, directory / SUMMARY_FILE_NAME: _encode_summary(summary)}


def _encode_summary(summary: dict[str, Any]) -> bytes:
    return (json.dumps(summary, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
