"""Malformed callback requests get status 400, and nothing is logged."""

import copy
import json

import pytest

from tests.support.http_client import CALLBACK_PATH, build_view_request

PAGE_BODY = {
    "output": "reply.data",
    "outputs": {"id": "reply", "property": "data"},
    "inputs": [{"id": "request", "property": "data", "value": build_view_request([])}],
    "state": [{"id": "shown", "property": "data", "value": {}}],
    "changedPropIds": ["request.data"],
}
DOWNLOAD_BODY = {
    "output": "..download.data...download-reply.data..",
    "outputs": [{"id": name, "property": "data"} for name in ("download", "download-reply")],
    "inputs": [
        {
            "id": "download-request",
            "property": "data",
            "value": build_view_request([], file="groups.csv"),
        }
    ],
}
MISSING = object()
REPLACEMENTS = (MISSING, None, True, 7, 10**400, 1.5, float("inf"), "x", [], [[]], {}, {"x": []})
REQUIRED_FIELDS = ("serial", "tab", "cancelled", "analysis", "page", "looks", "columns")

each_body = pytest.mark.parametrize("body", [PAGE_BODY, DOWNLOAD_BODY], ids=["page", "download"])


def list_paths(node):
    """Yield the keys and indices that lead to each descendant of `node`."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (key,)
            yield from ((key, *path) for path in list_paths(node[key]))


def post_mutation(tab, body, path, replacement):
    parent = body = copy.deepcopy(body)
    for key in path[:-1]:
        parent = parent[key]
    if replacement is MISSING:
        del parent[path[-1]]
    else:
        parent[path[-1]] = replacement
    return tab.client.post(CALLBACK_PATH, json=body).status_code


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"\xff", b"null", b"[]", b"7", b"{}", b'{"streamCancel": 1}', b"[" * 200_000],
    ids=lambda content: repr(content[:20]),
)
def test_a_body_that_is_no_callback_is_rejected(tab, caplog, content):
    response = tab.client.post(CALLBACK_PATH, data=content, content_type="application/json")
    assert (response.status_code, caplog.text) == (400, "")


@pytest.mark.parametrize("headers", [{"Content-Encoding": "gzip"}, {"Content-Type": "text/plain"}])
def test_a_wrongly_labelled_body_is_rejected(tab, caplog, headers):
    headers = {"Content-Type": "application/json"} | headers
    response = tab.client.post(CALLBACK_PATH, data=json.dumps(PAGE_BODY), headers=headers)
    assert (response.status_code, caplog.text) == (400, "")


@each_body
def test_a_required_field_must_be_present_and_of_its_type(tab, body):
    assert tab.client.post(CALLBACK_PATH, json=body).status_code == 200
    store = ("inputs", 0, "value")
    for path in (store, *((*store, name) for name in REQUIRED_FIELDS)):
        for replacement in (MISSING, None, [], 1.5):
            assert post_mutation(tab, body, path, replacement) == 400, (path, replacement)


@each_body
def test_no_mutation_of_a_valid_body_is_a_server_error(tab, caplog, body):
    for path in list_paths(body):
        for replacement in REPLACEMENTS:
            status = post_mutation(tab, body, path, replacement)
            assert status in (200, 400) and not caplog.text, (path, replacement, caplog.text)
