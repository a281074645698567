"""Collection of input files from paths and zip archives, subject to count and size limits."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.encoding import decode_member_names
from curvekin.cohort.limits import MEMORY_PER_FILE_BYTE, reserve_memory

MAX_FILES = 20_000
MAX_MEGABYTES = 1_000
MAX_BYTES = MAX_MEGABYTES * 1_000_000

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# The content of a saved analysis's first member, stored uncompressed after a 30-byte header
SAVED_ANALYSIS_MIME_TYPE = b"application/vnd.curvekin.analysis+zip"

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
_HIDDEN_NAME_PATTERN = re.compile(r"\.(?!\.$)|~\$")
_SYSTEM_FILE_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class SourceFile:
    """A file's content, or the cause if it is unreadable, and the index of its upload."""

    name: str
    content: bytes | Diagnostic
    upload_index: int = 0


def is_system_file(name: str) -> bool:
    """Return whether any component of the path `name` is hidden or operating system metadata."""
    parts = PurePosixPath(name).parts
    return any(
        _HIDDEN_NAME_PATTERN.match(part) or part.casefold() in _SYSTEM_FILE_NAMES for part in parts
    )


def collect_files(paths: Iterable[Path]) -> list[tuple[str, Path]]:
    """List (name, path) pairs recursively. A name starts at the last component of its root."""
    files: list[tuple[str, Path]] = []
    byte_count = 0
    for root in paths:
        for name, path in _walk_files(root):
            files.append((name, path))
            byte_count += path.stat().st_size
            check_upload_limits(len(files), byte_count)
    return files


def _walk_files(path: Path) -> Iterator[tuple[str, Path]]:
    if path.is_dir():
        for descendant in sorted(path.rglob("*")):
            relative = descendant.relative_to(path).as_posix()
            if descendant.is_file() and not is_system_file(relative):
                yield f"{path.resolve().name}/{relative}", descendant
    elif path.exists():
        yield path.name, path
    else:
        raise InputError(diagnostics.FileRejected(str(path), diagnostics.CannotOpenFile()))


def check_upload_limits(file_count: int, byte_count: int) -> None:
    """Raise `InputError` beyond `MAX_FILES` or `MAX_BYTES`, or else reserve memory."""
    if file_count > MAX_FILES:
        raise InputError(diagnostics.TooManyFiles(MAX_FILES))
    if byte_count > MAX_BYTES:
        raise InputError(diagnostics.InputTooLarge(MAX_MEGABYTES))
    reserve_memory(MEMORY_PER_FILE_BYTE * byte_count)


def unpack_uploads(uploads: Iterable[tuple[str, bytes | Diagnostic]]) -> list[SourceFile]:
    """Replace each zip with its members. The limits apply to the total uncompressed size."""
    files: list[SourceFile] = []
    byte_count = 0
    for upload_index, (name, content) in enumerate(uploads):
        members = [(name, content)]
        try:
            if isinstance(content, bytes) and (archive := _try_open_archive(content)):
                members = [
                    (f"{name}/{member}", data)
                    for member, data in _extract_members(archive, len(files), byte_count)
                ]
        except InputError as error:
            members = [(name, error.cause)]
        for member, data in members:
            byte_count += len(data) if isinstance(data, bytes) else 0
            files.append(SourceFile(member, data, upload_index))
    return files


def is_saved_analysis(content: bytes) -> bool:
    """Return whether `content` starts with the MIME type member of a saved analysis."""
    return content.startswith(b"mimetype" + SAVED_ANALYSIS_MIME_TYPE, 30)


def _try_open_archive(content: bytes) -> zipfile.ZipFile | None:
    """Open a zip archive, or return None for other content and zip-based documents (xlsx)."""
    if not content.startswith(ZIP_SIGNATURES):
        return None
    archive = open_zip(content)
    return None if is_office_document(archive) else archive


def open_zip(content: bytes) -> zipfile.ZipFile:
    """Open a zip in memory, raising `InputError` if it is corrupt or has too many members."""
    # Check the member count first: listing a million members takes seconds and much memory.
    check_upload_limits(content.count(b"PK\x01\x02") // 2, 0)
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except _ZIP_ERRORS as error:
        is_workbook = b"xl/workbook" in content or b"[Content_Types]" in content
        cause = diagnostics.CorruptWorkbook() if is_workbook else diagnostics.CorruptArchive()
        raise InputError(cause) from error


def is_office_document(archive: zipfile.ZipFile) -> bool:
    """Return whether `archive` is an Office Open XML or OpenDocument file."""
    return not _OFFICE_MEMBERS.isdisjoint(archive.namelist())


def _extract_members(
    archive: zipfile.ZipFile, previous_file_count: int, previous_byte_count: int
) -> list[tuple[str, bytes | Diagnostic]]:
    infos = [info for info in archive.infolist() if not info.filename.endswith("/")]
    members = [
        (name, info)
        for name, info in zip(decode_member_names(infos), infos, strict=True)
        if not is_system_file(name)
    ]
    if not members:
        raise InputError(diagnostics.EmptyFile())
    size = sum(info.file_size for _, info in members)
    check_upload_limits(previous_file_count + len(members), previous_byte_count + size)
    return [(name, extract_member(archive, info)) for name, info in members]


def extract_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes | Diagnostic:
    """Decompress a member up to its declared size, which guards against a false declaration."""
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return diagnostics.CorruptArchive()  # zipfile cannot limit other methods' output
    try:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except _ZIP_ERRORS:
        return diagnostics.CorruptArchive()
