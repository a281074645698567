"""Rejects a malformed callback request with status 400, before Dash dispatches it."""

from collections.abc import Mapping
from typing import Any

from flask import Flask, abort, request

_CALLBACK_PATH = "/_dash-update-component"
_MAX_INTEGER = 2**53  # the largest that JavaScript represents exactly

_VIEW_FIELDS: dict[str, type] = {
    "serial": int,
    "tab": str,
    "cancelled": bool,
    "analysis": dict,
    "page": str,
    "looks": dict,
    "columns": int,
}
# The required fields of each store, by component id. `AnalysisSpec.parse` validates `analysis`.
_STORE_FIELDS = {"request": _VIEW_FIELDS, "download-request": _VIEW_FIELDS | {"file": str}}


def validate_callbacks(server: Flask, callback_map: Mapping[str, Any]) -> None:
    """Check each callback request against its declaration in Dash's `callback_map`."""

    @server.before_request
    def reject_malformed_callback() -> None:
        if request.method != "POST" or request.path != _CALLBACK_PATH:
            return
        if request.content_encoding:
            abort(400, "a callback's body must have no Content-Encoding")
        try:
            _validate_body(request.get_json(silent=True), callback_map)
        except RecursionError:
            abort(400, "a callback's body is nested too deeply")


def _validate_body(body: Any, callback_map: Mapping[str, Any]) -> None:
    if not isinstance(body, dict):
        abort(400, "a callback's body must be a JSON object")
    if any(key.startswith("stream") for key in body):  # Dash dispatches on these before `output`
        abort(400, "streaming callbacks are not supported")
    output = body.get("output")
    callback = callback_map.get(output, {}) if isinstance(output, str) else {}
    if "callback" not in callback:
        abort(400, "output must name a server-side callback")
    outputs = callback["output"]
    expected_outputs = (
        [item.to_dict() for item in outputs] if isinstance(outputs, list) else outputs.to_dict()
    )
    if body.get("outputs") != expected_outputs:
        abort(400, "outputs must match the callback's declaration")
    changed_ids = body.get("changedPropIds", [])
    if not isinstance(changed_ids, list) or not all(isinstance(id_, str) for id_ in changed_ids):
        abort(400, "changedPropIds must be a list of strings")
    for name in ("inputs", "state"):
        arguments = body.get(name, [])
        if not isinstance(arguments, list) or [*map(_get_dependency, arguments)] != callback[name]:
            abort(400, f"{name} must match the callback's declaration")
        for argument in arguments:
            _validate_store(argument["id"], argument.get("value"))


def _get_dependency(argument: Any) -> dict[str, Any] | None:
    """Return the id and property of `argument`, in the form that `callback_map` declares."""
    if not isinstance(argument, dict):
        return None
    return {key: argument.get(key) for key in ("id", "property")}


def _validate_store(component_id: str, value: Any) -> None:
    if component_id == "shown" and not isinstance(value, dict | None):
        abort(400, "shown must be an object or null")
    for name, expected_type in _STORE_FIELDS.get(component_id, {}).items():
        field = value.get(name) if isinstance(value, dict) else None
        if type(field) is not expected_type:
            abort(400, f"{component_id}.{name} must be of type {expected_type.__name__}")
        if isinstance(field, int) and abs(field) > _MAX_INTEGER:
            abort(400, f"{component_id}.{name} must be at most {_MAX_INTEGER} in magnitude")
