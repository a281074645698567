"""Dash callbacks that render views and serve downloads.

The browser holds a tab's state and sends all of it with each request. One callback replies with the
page updates, which `assets/callbacks.js` applies.
"""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import orjson
from dash import ALL, ClientsideFunction, Dash, Input, Output, State, no_update
from dash.dcc.express import send_bytes

from curvekin.analyses.context import ExecutionContext, make_cache_key
from curvekin.analyses.corrections.resolution import resolve_corrections
from curvekin.analyses.diagnostics import MissingUpload
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import N_, InputError
from curvekin.cohort.limits import MEMORY_PER_FILE_BYTE, reserve_memory
from curvekin.components.input_checks import (
    InputCheckResult,
    check_corrections,
    check_upload,
    reject_upload,
)
from curvekin.components.layout.shell import build_locale_updates
from curvekin.components.pages.groups.comparison import PINNED_OPTION
from curvekin.components.pages.missing_files import build_missing_files_page
from curvekin.components.rendering import PageLayout, compute_updates, serialize_json
from curvekin.components.routing import (
    DOWNLOAD_NAMES,
    build_download,
    build_download_name,
    build_message_page,
    render_page,
)
from curvekin.components.view_request import ViewRequest
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import _, get_language_tag
from curvekin.server.errors import RequestRejectedError
from curvekin.server.jobs.shared_state import JobProgress
from curvekin.server.logs import log_failure
from curvekin.server.services import Services
from curvekin.server.storage.sessions import Session


def _match_all_ids(kind: str) -> dict[str, Any]:
    return {"kind": kind, "name": ALL}


def register_callbacks(app: Dash, services: Services) -> None:
    """Register the two server-side callbacks and the clientside ones."""
    app.renderer = (
        "var renderer = new DashRenderer({callback_resolved: curvekin.handleCallbackError});"
    )

    # The reply store is the only output, and a script applies it. With pattern-matching outputs,
    # Dash would apply a superseded reply even after a newer one.
    @app.callback(
        Output("reply", "data"),
        Input("request", "data"),
        State("shown", "data"),
        prevent_initial_call=True,
    )
    @services.priority_gate.acquire()
    def render_view(
        request: dict[str, Any], client_fingerprints: dict[str, str] | None
    ) -> dict[str, Any]:
        page, reply = _handle_view_request(request, services), {"serial": request["serial"]}
        if request.get("language") != get_language_tag():
            reply |= {
                "language": get_language_tag(),
                "localeUpdates": build_locale_updates(services.config),
            }
        if isinstance(page, JobProgress):
            return reply | _serialize_progress(page)
        if isinstance(page, InputCheckResult):
            return reply | {"checked": asdict(page)}
        reply |= {
            "isValidationPending": page.results.is_validation_pending,
            "isExercise": page.is_exercise,
        }
        if page.progress:
            reply |= dict(zip(("step", "fraction"), page.progress, strict=True))
        # Dash's own JSON encoder is several times slower.
        updates = orjson.Fragment(serialize_json(compute_updates(page, client_fingerprints or {})))
        return reply | {"updates": updates, "values": page.get_control_values()}

    @app.callback(
        Output("download", "data"),
        Output("download-reply", "data"),
        Input("download-request", "data"),
        prevent_initial_call=True,
    )
    def send_download(request: dict[str, Any]) -> Any:
        reply = {"serial": request["serial"]}
        try:
            file = _handle_download_request(request, services)
        except Exception as error:
            is_expired = isinstance(error, InputError) and isinstance(error.cause, MissingUpload)
            return no_update, reply | {"refusal": _format_error(error), "isExpired": is_expired}
        if isinstance(file, JobProgress):
            return no_update, reply | _serialize_progress(file)
        return file or no_update, reply

    for function, *dependencies in (
        ("initialize", Input("shell", "id")),
        ("applyReply", Input("reply", "data")),
        ("handleControlChange", Input(_match_all_ids("control"), "value")),
        (
            "handleChartClick",
            Input(_match_all_ids("chart"), "clickData"),
            State(_match_all_ids("chart"), "figure"),
        ),
        ("handleDownloadReply", Input("download-reply", "data")),
        ("handleCellEdit", Input(_match_all_ids("table"), "cellValueChanged")),
        ("handleCellClick", Input(_match_all_ids("table"), "cellClicked")),
    ):
        app.clientside_callback(ClientsideFunction("curvekin", function), *dependencies)


def _serialize_progress(progress: JobProgress) -> dict[str, Any]:
    return {"step": _(progress.step or N_("Working")), "fraction": progress.fraction}


def _handle_download_request(
    request: dict[str, Any], services: Services
) -> dict[str, Any] | JobProgress | None:
    """Return the file, or its job's progress, or None if the request cancels it.

    A download has a separate job key, so that a view request does not cancel it.
    """
    tab = f"{request['tab']} download"
    if request["cancelled"]:
        services.cancel_job(tab)
        return None
    name = request["file"] if request["file"] in DOWNLOAD_NAMES else "groups.csv"
    spec = ViewRequest.parse(request).spec

    def build_payload(context: ExecutionContext) -> dict[str, Any]:
        context.progress(N_("Preparing the download"), 0.0)
        resolved = resolve_corrections(spec, context)[0]
        content = build_download(name, resolved, context)
        reserve_memory(MEMORY_PER_FILE_BYTE * len(content))
        return send_bytes(content, build_download_name(name, resolved, context))

    key = make_cache_key(request["analysis"], name, get_language_tag())
    return services.run_task(tab, key, spec, build_payload, allow_inline=False)


def _handle_view_request(
    request: dict[str, Any], services: Services
) -> PageLayout | JobProgress | InputCheckResult:
    tab = str(request["tab"])
    try:
        view = ViewRequest.parse(request)
        if view.spec.is_empty:
            services.cancel_job(tab)
            return PageLayout()
        if request["cancelled"]:
            services.cancel_job(tab)
            message = _("The work was stopped. Your data and settings are as they were.")
            # The panel is kept, so that the setting that caused the long job can be changed.
            return replace(
                build_message_page(
                    _("Cancelled"), message, in_tab=bool(view.view_state.get("tab"))
                ),
                keeps_panel=True,
            )
        # The key includes the language, since a job's result is a translated page.
        key_fields = (request[name] for name in ("analysis", "page", "looks", "columns"))
        key = make_cache_key(*key_fields, view.skip_validation, get_language_tag())
        if upload := request.get("upload"):
            check = partial(check_upload, view.spec, can_undo=upload == "further")
            return services.run_task(tab, f"{key} upload", view.spec, check)
        # A pinned clustering carries settings and corrections that are not in `view.spec`.
        is_private = PINNED_OPTION in view.view_state
        render = partial(_check_and_render, view)
        return services.run_task(tab, key, view.spec, render, is_private=is_private)
    except InputError as error:
        if isinstance(error.cause, MissingUpload):
            return _list_missing_files(view.spec, services.get_session())
        return build_message_page(_("These data cannot be shown"), _format_error(error))
    except RequestRejectedError as error:
        if request.get("upload") == "further":
            return reject_upload(error.message)
        # The panel is kept, since cheaper settings may fit the limits.
        title, in_tab = _("This is over the server’s limits"), bool(request["looks"].get("tab"))
        return replace(build_message_page(title, error.message, in_tab=in_tab), keeps_panel=True)
    except Exception as error:
        return build_message_page(_("Something went wrong"), _format_error(error))


def _check_and_render(
    view: ViewRequest, context: ExecutionContext
) -> PageLayout | InputCheckResult:
    return check_corrections(view.spec, context) or render_page(view, context)


def _list_missing_files(spec: AnalysisSpec, session: Session) -> PageLayout:
    missing = []
    for upload in (*spec.files, *spec.newcomers):
        try:
            session.open_upload(upload.digest)
        except FileNotFoundError:
            missing.append(upload)
    can_continue = bool(spec.example or set(spec.uploads).difference(missing))
    return build_missing_files_page(missing, can_continue=can_continue and bool(missing))


def _format_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return format_message(error.cause)
    if isinstance(error, RequestRejectedError):
        return error.message
    log_failure(error)
    if isinstance(error, OSError):
        return _("The server’s disk is full or failing. Your data and settings are as they were.")
    return _("This is a fault in Curvekin, not in your data, which are still here.")
