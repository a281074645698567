"""Flask routes outside Dash: upload, deletion and health check.

Uploads stream to disk without passing through a callback. An uploaded saved analysis is unpacked
into its uploads and its spec.
"""

import io
import os
from dataclasses import asdict
from typing import Any

from flask import Flask, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from curvekin.analyses.archive.serialization import (
    is_analysis_archive,
    serialize_spec,
    unpack_archive,
)
from curvekin.analyses.export_diagnostics import MultipleSavedFiles
from curvekin.analyses.spec import Upload, compute_digest
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.sources import MAX_FILES, is_system_file
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import _
from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.errors import RequestRejectedError
from curvekin.server.jobs.memory_quota import MemoryUnavailableError
from curvekin.server.logs import log_failure
from curvekin.server.services import Services
from curvekin.server.storage.uploads import get_max_upload_mb
from curvekin.server.web.security import MAX_CALLBACK_BYTES


def is_saved_analysis_upload(file: FileStorage) -> bool:
    """Return whether `file` is a saved analysis to reopen.

    One inside a directory is not: it is assumed to be earlier output stored next to the data.
    """
    name, header = str(file.filename), file.stream.read(100)
    file.stream.seek(0)
    return "/" not in name and is_analysis_archive(name, header)


def unpack_saved_upload(files: list[FileStorage]) -> tuple[dict[str, Any], list[bytes]]:
    """Return the serialized spec of a saved analysis, and the contents of its uploads."""
    contents: list[bytes] = []

    def store_content(content: bytes) -> str:
        contents.append(content)
        return compute_digest(content)

    if len(files) > 1:
        raise InputError(MultipleSavedFiles())
    try:
        saved, manifest = unpack_archive(files[0].stream.read(), store_content)
    except InputError as error:
        raise InputError(diagnostics.FileRejected(str(files[0].filename), error.cause)) from error
    return serialize_spec(saved.spec) | {"reopened": manifest}, contents


def get_max_request_bytes(config: ServerConfig) -> int:
    """Return the size limit of an upload request, including its multipart headers."""
    return int(get_max_upload_mb(config) * MEGABYTE) + MAX_CALLBACK_BYTES


def _store_uploads(received_files: list[FileStorage], services: Services) -> dict[str, object]:
    session = services.get_session()
    files = [file for file in received_files if file.filename and not is_system_file(file.filename)]
    saved_spec = None
    if archives := list(filter(is_saved_analysis_upload, files)):
        files = [file for file in files if file not in archives]
        with services.memory_quota.open_reservation(session):
            saved_spec, contents = unpack_saved_upload(archives)
            services.uploads.save(session, list(map(io.BytesIO, contents)))
    digests = services.uploads.save(session, [file.stream for file in files])
    uploads = map(Upload, (str(file.filename) for file in files), digests, strict=True)
    return {"uploads": list(map(asdict, uploads)), "saved": saved_spec}


def register_routes(server: Flask, services: Services) -> None:
    """Add the routes and the error handler to `server`."""

    @server.post("/uploads")
    def upload_files() -> ResponseReturnValue:
        request.max_content_length = limit = get_max_request_bytes(services.config)
        request.max_form_parts = MAX_FILES
        try:
            return _store_uploads(request.files.getlist("files"), services)
        except RequestEntityTooLarge:
            if (request.content_length or 0) <= limit:
                return {"error": format_message(diagnostics.TooManyFiles(MAX_FILES))}, 413
            limit_mb = round(get_max_upload_mb(services.config))
            return {"error": format_message(diagnostics.InputTooLarge(limit_mb))}, 413
        except InputError as error:
            return {"error": format_message(error.cause)}, 413
        except RequestRejectedError as error:
            return {"error": error.message}, 413
        except MemoryUnavailableError:
            return {"error": _("The server is busy. Try again in a minute.")}, 503
        except OSError as error:
            log_failure(error)
            return {"error": _("The files could not be stored. The disk may be full.")}, 507

    @server.delete("/uploads")
    def delete_uploads() -> ResponseReturnValue:
        services.delete_session()
        return "", 204

    @server.get("/health")
    def get_health() -> ResponseReturnValue:
        """Report 503 only if storage is unwritable, since Redis and Dask have fallbacks."""
        checks = {"storage": os.access(services.sessions.root, os.W_OK)}
        if services.redis:
            checks["redis"] = services.redis.is_available()
        if services.pools.dask_client:
            checks["dask"] = bool(services.pools.dask_client.thread_count)
        status = "ok" if all(checks.values()) else "degraded" if checks["storage"] else "failed"
        return {"status": status, **checks}, 200 if checks["storage"] else 503

    @server.before_request
    def reject_unknown_paths() -> None:
        # Dash would serve the page at any path, where its relative URLs would be wrong.
        if request.url_rule and request.url_rule.rule == "/<path:path>":
            abort(404)

    @server.errorhandler(Exception)
    def handle_error(error: Exception) -> ResponseReturnValue:
        if isinstance(error, HTTPException):
            return error
        log_failure(error)
        return {"error": _("Something went wrong in Curvekin.")}, 500
