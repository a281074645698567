"""The `.curvekin` format: a zip of a JSON manifest and the uploads. See docs/exports.md."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from typing import Any

from curvekin.analyses import diagnostics, export_diagnostics
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.settings.schema import EXPERIMENT_SETTINGS, SETTING_DECLARATIONS, Settings
from curvekin.analyses.spec import AnalysisSpec, Upload, compute_digest
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.sources import (
    SAVED_ANALYSIS_MIME_TYPE,
    check_upload_limits,
    extract_member,
    is_saved_analysis,
    open_zip,
)

FORMAT_VERSION = 2
ARCHIVE_SUFFIX = ".curvekin"

_MANIFEST_NAME = "analysis.json"
_MAX_MANIFEST_BYTES = 50_000_000
_PARSE_ERRORS = ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError
_TRANSIENT_FIELDS = "pending_corrections", "reopened"
_SAVED_FIELDS = [
    field.name for field in fields(AnalysisSpec) if field.name not in _TRANSIENT_FIELDS
]


@dataclass(frozen=True)
class SavedAnalysis:
    """Parsed manifest of a saved analysis.

    `resolved_settings` holds the values that automatic settings took, and `cluster_numbers` each
    subject's 1-based cluster, or None if it was excluded.
    """

    spec: AnalysisSpec
    resolved_settings: dict[str, object]
    cluster_numbers: dict[str, int | None]


def get_cluster_numbers(clustering: ClusteringResult) -> dict[str, int | None]:
    """Return each subject's 1-based cluster number, or None if it is excluded."""
    numbers = zip(clustering.member_names, (clustering.labels + 1).tolist(), strict=True)
    return dict(numbers) | dict.fromkeys(sorted(clustering.excluded))


def serialize_spec(spec: AnalysisSpec) -> dict[str, Any]:
    """Convert `spec` to its saved form, including defaults, which a later release may change."""
    record = asdict(spec)
    for name in EXPERIMENT_SETTINGS:
        del record["settings"][name]
    return {name: record[name] for name in _SAVED_FIELDS}


def pack_archive(
    spec: AnalysisSpec, clustering: ClusteringResult | None, open_upload: Callable[[str], bytes]
) -> bytes:
    """Return the bytes of a `.curvekin` file for `spec` and, if present, its clusters."""
    requested, resolved = vars(spec.settings), vars(clustering.settings) if clustering else {}
    manifest = {
        "version": FORMAT_VERSION,
        "release": version("curvekin"),
        "analysis": serialize_spec(spec),
        "chosen": {name: value for name, value in resolved.items() if value != requested[name]},
        "groups": get_cluster_numbers(clustering) if clustering else {},
    }
    buffer, total_bytes = io.BytesIO(), 0
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("mimetype"), SAVED_ANALYSIS_MIME_TYPE)
        add_zip_member(archive, _MANIFEST_NAME, json.dumps(manifest, indent=1).encode())
        for count, digest in enumerate(_list_upload_digests(spec), start=1):
            try:
                content = open_upload(digest)
            except FileNotFoundError:
                raise InputError(diagnostics.MissingUpload()) from None
            # Apply the upload limits, so that the saved file can be reopened.
            check_upload_limits(count, total_bytes := total_bytes + len(content))
            add_zip_member(archive, f"files/{digest}", content)
    return buffer.getvalue()


def add_zip_member(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """Add a compressed member with a fixed timestamp, so that the zip is reproducible."""
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def is_analysis_archive(name: str, leading_bytes: bytes) -> bool:
    """Detect a saved analysis by its suffix or, if it was renamed, by its first 100 bytes."""
    return name.casefold().endswith(ARCHIVE_SUFFIX) or is_saved_analysis(leading_bytes)


def unpack_archive(content: bytes, store: Callable[[bytes], str]) -> tuple[SavedAnalysis, str]:
    """Verify and store the uploads and the manifest. Return the analysis and the manifest's digest.

    `store` saves bytes and returns their digest.
    """
    try:
        archive = open_zip(content)
        manifest = _read_zip_member(archive, _MANIFEST_NAME, _MAX_MANIFEST_BYTES)
    except InputError as error:
        raise InputError(export_diagnostics.SavedFileDamaged()) from error
    saved = parse_manifest(manifest)
    names = {f"files/{digest}": digest for digest in _list_upload_digests(saved.spec)}
    sizes = {info.filename: info.file_size for info in archive.infolist()}
    check_upload_limits(len(names), sum(sizes.get(name, 0) for name in names))
    for name, digest in names.items():
        upload = _read_zip_member(archive, name, sizes.get(name, 0))
        if compute_digest(upload) != digest:
            raise InputError(export_diagnostics.SavedFileDamaged())
        store(upload)
    return saved, store(manifest)


def parse_manifest(content: bytes) -> SavedAnalysis:
    """Parse a manifest. Raise `InputError` if it is damaged or from a newer release."""
    try:
        manifest = json.loads(content)
        is_newer = (
            manifest["version"] > FORMAT_VERSION
            or manifest["analysis"].keys() - _SAVED_FIELDS
            or manifest["analysis"]["settings"].keys() - SETTING_DECLARATIONS.keys()
        )
        if not is_newer:
            resolved = Settings.parse(manifest["chosen"])
            return SavedAnalysis(
                AnalysisSpec.parse(manifest["analysis"]),
                {name: getattr(resolved, name) for name in manifest["chosen"]},
                {name: number and int(number) for name, number in manifest["groups"].items()},
            )
    except (InputError, *_PARSE_ERRORS) as error:
        raise InputError(export_diagnostics.SavedFileDamaged()) from error
    raise InputError(export_diagnostics.SavedFileTooNew(str(manifest.get("release", "?"))[:20]))


def _read_zip_member(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    info = archive.NameToInfo.get(name)
    content = extract_member(archive, info) if info and info.file_size <= max_bytes else None
    if not isinstance(content, bytes):
        raise InputError(export_diagnostics.SavedFileDamaged())
    return content


def _list_upload_digests(spec: AnalysisSpec) -> list[str]:
    """List the distinct digests of the uploads that `spec` needs."""
    lists = (getattr(spec, name) for name in _SAVED_FIELDS if name != "removed_files")
    entries = (entry for value in lists if isinstance(value, tuple) for entry in value)
    return list(dict.fromkeys(entry.digest for entry in entries if isinstance(entry, Upload)))
