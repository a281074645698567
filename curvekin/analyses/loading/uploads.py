"""Unpacking, deduplication and parallel parsing of a spec's uploads."""

from collections import defaultdict
from collections.abc import Iterator

from curvekin.algorithms.parallel import run_tasks
from curvekin.analyses import diagnostics
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.loading.migration import list_version_1_spellings
from curvekin.analyses.spec import AnalysisSpec, Upload
from curvekin.cohort.diagnostics.reading import DuplicateFile, OutputFileSkipped
from curvekin.cohort.errors import N_, Diagnostic, InputError
from curvekin.cohort.io.base import ParsedFile, ReadOptions
from curvekin.cohort.io.output_detection import find_output_files
from curvekin.cohort.io.registry import read_file
from curvekin.cohort.io.sources import SourceFile, check_upload_limits, unpack_uploads
from curvekin.cohort.merge.pipeline import FileReport
from curvekin.cohort.merge.provenance import SourceTable
from curvekin.cohort.roster.uploads import UploadHistory

_BYTES_PER_BATCH = 1_000_000


def is_removed(file: SourceFile | ParsedFile, spec: AnalysisSpec) -> bool:
    """Return whether `file` is listed in `spec.removed_files`."""
    return bool(find_removal(file.name, spec.files[file.upload_index], spec))


def list_removed_tables(spec: AnalysisSpec) -> list[tuple[SourceTable, int]]:
    """Return each removed file, unread, with the batch number of its removal."""
    indices_by_digest = defaultdict(list)
    for upload_index, upload in enumerate(spec.uploads):
        indices_by_digest[upload.digest].append(upload_index)
    return [
        (SourceTable.from_path(removed.name, upload_index), removed.batch)
        for removed in spec.removed_files
        for upload_index in indices_by_digest[removed.digest]
        if f"{removed.name}/".startswith(f"{spec.uploads[upload_index].name}/")
    ]


def get_upload_history(spec: AnalysisSpec) -> UploadHistory:
    """Return the batch numbers of the uploads and removals in `spec`."""
    batches = {upload_index: upload.batch for upload_index, upload in enumerate(spec.files)}
    return UploadHistory(batches, tuple(list_removed_tables(spec)))


def find_removal(file_name: str, upload: Upload, spec: AnalysisSpec) -> Upload | None:
    """Return the entry of `removed_files` for this file of `upload`, if there is one."""
    spellings = list_version_1_spellings(file_name.removeprefix(upload.name))
    version_1_names = {upload.name + spelling for spelling in spellings}
    for removal in (entry for entry in spec.removed_files if entry.digest == upload.digest):
        if removal.name == file_name or (not removal.batch and removal.name in version_1_names):
            return removal
    return None


def build_removal_report(file: SourceFile | ParsedFile) -> FileReport:
    """Build the report of a file that the user removed."""
    return FileReport(file.name, file.upload_index, "", "", 0, 0, (), is_removed=True)


def collect_distinct_files(
    spec: AnalysisSpec, context: ExecutionContext
) -> tuple[list[SourceFile], list[FileReport]]:
    """Return the files to read, and a report for each removed, duplicate or output file."""
    # Equal content under one name is a repeated upload. Under two names it may be two subjects.
    originals: dict[tuple[str, bool, bytes | Diagnostic], SourceFile] = {}
    skipped_reports, files = [], unpack_uploads(_iter_upload_contents(spec, context))
    output_names = find_output_files(files)
    for file in files:
        key = file.name.rpartition("/")[2], file.upload_index < len(spec.uploads), file.content
        if is_removed(file, spec):
            skipped_reports.append(build_removal_report(file))
        elif file.name in output_names:
            skipped_reports.append(
                FileReport(file.name, file.upload_index, "", "", 0, 0, (OutputFileSkipped(),))
            )
        elif (original := originals.setdefault(key, file)) is not file:
            diagnostic = DuplicateFile(original.name)
            skipped_reports.append(
                FileReport(file.name, file.upload_index, "", "", 0, 0, (diagnostic,))
            )
    return list(originals.values()), skipped_reports


def _iter_upload_contents(
    spec: AnalysisSpec, context: ExecutionContext
) -> Iterator[tuple[str, bytes | Diagnostic]]:
    total_bytes, removed = 0, set(spec.removed_files)
    for upload in spec.files:
        try:
            content = b"" if upload in removed else context.open_upload(upload.digest)
        except FileNotFoundError:
            raise InputError(diagnostics.MissingUpload()) from None
        total_bytes += len(content)
        check_upload_limits(len(spec.files), total_bytes)
        yield upload.name, content


def read_tables(
    files: list[SourceFile], options: ReadOptions, context: ExecutionContext
) -> list[ParsedFile]:
    """Parse `files` into tables, in worker processes if they span several batches."""
    batches = [(batch, options) for batch in _iter_batches(files)]
    tables_by_file: list[list[ParsedFile]] = []
    results = (
        run_tasks(context.use_local_executors().process_executor, _read_batch, batches)
        if len(batches) > 1
        else (_read_batch(*batch) for batch in batches)
    )
    for result in results:
        tables_by_file += result
        context.progress(N_("Reading files"), len(tables_by_file) / len(files))
    return [table for tables in tables_by_file for table in tables]


def _iter_batches(files: list[SourceFile]) -> Iterator[list[SourceFile]]:
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += len(file.content) if isinstance(file.content, bytes) else 0
        if size >= _BYTES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_batch(files: list[SourceFile], options: ReadOptions) -> list[list[ParsedFile]]:
    return [read_file(file, options) for file in files]
